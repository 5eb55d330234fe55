"""Draws a group's use on its allocations, and works out when each runs out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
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


def history(budgets: list[Budget], uses: list[Use], latest: datetime, known_days: float) -> Iterator[Sequence[object]]:
    """Of one group's allocations in one unit."""
    budgets.sort(key=lambda budget: budget.allocation.ends_on)
    for use in uses:
        for budget in _draw(budgets, use):
            budget.history[use.day] = budget.used
    for budget in budgets:
        budget.history.setdefault(budget.allocation.starts_on, 0)
        budget.history.setdefault(max(min(latest.date(), budget.allocation.ends_on), max(budget.history)), budget.used)
    for use in _ahead(uses, latest, known_days, budgets[-1].allocation.ends_on):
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


def _ahead(uses: list[Use], latest: datetime, known_days: float, last_day: date) -> Iterator[Use]:
    """The rest of the latest day and those after it, at the pace of the last 30 days, or of as many as are known."""
    today = latest.date()
    part_of_today = (latest - latest.replace(hour=0, minute=0, second=0, microsecond=0)) / timedelta(1)
    pace: dict[str, float] = defaultdict(float)
    for use in uses:
        days_ago = (today - use.day).days
        counted = 1 if days_ago < PACE_DAYS else 1 - part_of_today if days_ago == PACE_DAYS else 0
        pace[use.cluster] += use.used * counted / known_days
    for days in range(min((last_day - today).days + 1, MOST_DAYS_AHEAD) if any(pace.values()) else 0):
        part_left = 1 if days else 1 - part_of_today
        yield from (Use(today + timedelta(days), cluster, each * part_left) for cluster, each in pace.items())
