"""Warnings that say how many core-hours are at stake, by which `status` ranks them."""

from corehours.formats.format import Problem
from corehours.formats.tokens import Indices
from corehours.formats.values import Floats
from corehours.months import HOUR
from corehours.problems import kinds


def lost_hours(lines: Indices, core_seconds: Floats, cause: str) -> list[Problem]:
    return [
        Problem(int(line), kinds.HOURS_LOST, cause, core_hours=float(seconds) / HOUR if seconds > 0 else None)
        for line, seconds in zip(lines, core_seconds, strict=True)
    ]
