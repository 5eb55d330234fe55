"""Gives a segment's problems a time, and sums up its rejections if they are too many to list."""

from dataclasses import replace

import numpy as np

from corehours.formats.format import MOST_REJECTIONS, Problem, Reading
from corehours.formats.values import Floats
from corehours.months import month_of
from corehours.problems import kinds


def rejections(reading: Reading) -> int:
    listed = sum(problem.severity == "rejected" for problem in reading.problems)
    return listed + sum(map(len, reading.unlisted.values()))


def placed_in_time(reading: Reading, lines: Floats, times: Floats, stamp: float | None, zone: str) -> list[Problem]:
    """Each problem with the time of the record before it, given the records' `lines` and `times`."""
    if not reading.problems:
        return []
    order = np.argsort(lines[~np.isnan(times)], kind="stable")
    starts, nearby = lines[~np.isnan(times)][order][1:], times[~np.isnan(times)][order].tolist() or [stamp]
    before = np.searchsorted(starts, [problem.line for problem in reading.problems], side="right").tolist()
    placed = [replace(each, at=each.at or nearby[row]) for each, row in zip(reading.problems, before, strict=True)]
    if rejections(reading) > MOST_REJECTIONS:
        counted = [(problem, 1) for problem in placed if problem.severity == "rejected"]
        for (kind, cause), unlisted in reading.unlisted.items():
            own = np.sort(unlisted)
            edges = np.concatenate(([0], np.searchsorted(own, starts), [len(own)]))  # of those below each record
            for row in np.flatnonzero(counts := np.diff(edges)):
                counted.append((Problem(int(own[edges[row]]), kind, cause, nearby[row]), int(counts[row])))
        placed = [problem for problem in placed if problem.severity != "rejected"] + _one_a_month(counted, zone)
    return sorted(placed, key=lambda problem: problem.line)


def _one_a_month(counted: list[tuple[Problem, int]], zone: str) -> list[Problem]:
    """Sums up rejections, of which each stands for so many lines. Each month keeps one, since it may lack hours."""
    months = {at: at and month_of(at, zone) for at in {problem.at for problem, _ in counted}}
    summed = []
    for month in set(months.values()):
        own = [(problem, count) for problem, count in counted if months[problem.at] == month]
        first = min((problem for problem, _ in own), key=lambda problem: problem.line)
        detail = f"{sum(count for _, count in own)} lines from here on are not read; this one because: {first.message}"
        summed.append(Problem(first.line, kinds.MANY_REJECTIONS, detail, first.at))
    return summed
