"""Warnings that say how many core-hours are at stake, by which `status` ranks them."""

from assets.formats.format import Problem
from assets.formats.tokens import Indices
from assets.formats.values import Floats
from assets.months import HOUR
from assets.problems import kinds


def lost_hours(lines: Indices, core_seconds: Floats, cause: str) -> list[Problem]:
    return [
        Problem(int(line), kinds.HOURS_LOST, cause, core_hours=float(seconds) / HOUR if seconds > 0 else None)
        for line, seconds in zip(lines, core_seconds, strict=True)
    ]
