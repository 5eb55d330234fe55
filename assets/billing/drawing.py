"""Draws a group's use on its allocations, and works out when each runs out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import NamedTuple

from assets.billing.sheets import Allocation

PACE_DAYS = 30
MOST_DAYS_AHEAD = 30 * 365
TOLERANCE = 1e-9


class Use(NamedTuple):
    day: date
    cluster: str
    used: float


class Records(NamedTuple):
    """What a cluster's records cover of the last 30 days."""

    reach: datetime
    days: set[date]  # that they cover, wholly or in part
    length_in_days: float


@dataclass
class Budget:
    line: int
    allocation: Allocation
    used: float = 0
    runs_out_on: date | None = None
    history: dict[date, float] = field(default_factory=dict)  # what had been used by the end of a day

    def covers(self, use: Use) -> bool:
        allocation = self.allocation
        return allocation.starts_on <= use.day <= allocation.ends_on and allocation.cluster in (None, use.cluster)


def history(
    budgets: list[Budget], uses: list[Use], latest: datetime, records: Mapping[str, Records]
) -> Iterator[Sequence[object]]:
    """Of one group's allocations in one unit."""
    budgets.sort(key=lambda budget: budget.allocation.ends_on)
    for use in uses:
        for budget in _draw(budgets, use):
            budget.history[use.day] = budget.used
    for budget in budgets:
        budget.history.setdefault(budget.allocation.starts_on, 0)
        budget.history.setdefault(max(min(latest.date(), budget.allocation.ends_on), max(budget.history)), budget.used)
    for use in sorted(_ahead(uses, latest, records, budgets[-1].allocation.ends_on)):
        _draw(budgets, use)
    for budget in budgets:
        allocation, runs_out_on = budget.allocation, budget.runs_out_on and str(budget.runs_out_on)
        named = allocation.group_name, allocation.name, allocation.cluster, allocation.unit
        days = str(allocation.starts_on), str(allocation.ends_on)
        for day, used in sorted(budget.history.items()):
            yield *named, *days, allocation.granted, used, allocation.granted - used, str(day), runs_out_on, budget.line


def _draw(budgets: list[Budget], use: Use) -> list[Budget]:
    """On the one in force that ends first. What none can cover is overdrawn on the one that ends last."""
    in_force, left, drawn_on = [budget for budget in budgets if budget.covers(use)], use.used, []
    for budget in in_force:
        granted = budget.allocation.granted
        if drawn := left if budget is in_force[-1] else min(left, max(granted - budget.used, 0)):
            budget.used += drawn
            left -= drawn
            drawn_on.append(budget)
            if budget.runs_out_on is None and budget.used >= granted * (1 - TOLERANCE):
                budget.runs_out_on = use.day
    return drawn_on


def _ahead(uses: list[Use], latest: datetime, records: Mapping[str, Records], last_day: date) -> Iterator[Use]:
    """From where each cluster's records end, at its pace in as many of the last 30 days as they cover."""
    recent: dict[str, float] = defaultdict(float)
    for use in uses:
        days_ago = (latest.date() - use.day).days
        if days_ago <= PACE_DAYS and use.cluster in records and use.day in records[use.cluster].days:
            recent[use.cluster] += use.used * (1 if days_ago < PACE_DAYS else _rest_of_day(latest))
    for cluster, used in recent.items():
        reach, pace = records[cluster].reach, used / records[cluster].length_in_days
        for days in range(min((last_day - reach.date()).days + 1, MOST_DAYS_AHEAD) if pace else 0):
            yield Use(reach.date() + timedelta(days), cluster, pace * (1 if days else _rest_of_day(reach)))


def _rest_of_day(at: datetime) -> float:
    return 1 - (at - at.replace(hour=0, minute=0, second=0, microsecond=0)) / timedelta(1)
