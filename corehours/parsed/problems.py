"""Gives a segment's problems a time, and sums up its rejections if they are too many to list."""

from dataclasses import replace

import numpy as np

from corehours.formats.format import Problem
from corehours.formats.values import Floats
from corehours.months import month_of
from corehours.problems import kinds

MOST_REJECTIONS = 1000  # that a segment lists one by one


def placed_in_time(
    problems: list[Problem], lines: Floats, times: Floats, stamp: float | None, zone: str
) -> list[Problem]:
    """Each problem with the time of the record before it, given the records' `lines` and `times`."""
    if not problems:
        return problems
    order = np.argsort(lines[~np.isnan(times)], kind="stable")
    lines, times = lines[~np.isnan(times)][order], times[~np.isnan(times)][order]
    before = np.maximum(np.searchsorted(lines, [problem.line for problem in problems], side="right") - 1, 0)
    nearby = times[before].tolist() if len(times) else [stamp] * len(problems)
    rejected: dict[float | None, list[Problem]] = {}
    placed = []
    for problem, at in zip(problems, nearby, strict=True):
        if problem.severity == "rejected":
            rejected.setdefault(problem.at or at, []).append(problem)
        else:
            placed.append(replace(problem, at=problem.at or at))
    if len(problems) - len(placed) > MOST_REJECTIONS:
        placed += _one_a_month(rejected, zone)
    else:
        placed += [replace(problem, at=at) for at, own in rejected.items() for problem in own]
    return sorted(placed, key=lambda problem: problem.line)


def _one_a_month(rejected: dict[float | None, list[Problem]], zone: str) -> list[Problem]:
    """Each month keeps one, since it may lack hours. Its detail begins with their count."""
    by_month: dict[str | None, list[float | None]] = {}
    for at in rejected:
        by_month.setdefault(None if at is None else month_of(at, zone), []).append(at)
    summed = []
    for times in by_month.values():
        own = [problem for at in times for problem in rejected[at]]
        first = min(own, key=lambda problem: problem.line)
        detail = f"{len(own)} lines from here on are not read; this one because: {first.message}"
        summed.append(Problem(first.line, kinds.MANY_REJECTIONS, detail, times[0]))
    return summed
