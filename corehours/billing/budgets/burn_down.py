"""Draws use on budgets, and works out when each runs out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import NamedTuple

from corehours.billing.daily_group_costs.models import Use
from corehours.site.allocations import EVERY_GROUP, Allocation

PACE_DAYS = 30
MOST_DAYS_AHEAD = 30 * 365
TOLERANCE = 1e-9


class Records(NamedTuple):
    """What a cluster's records cover of the last 30 days."""

    latest_record_at: datetime
    days: set[date]  # that they cover, wholly or in part
    length_in_days: float


@dataclass
class Budget:
    """One period of an allocation, and what was drawn on it. An allocation for `*` has a budget for each group."""

    period: Allocation
    groups: list[str]  # that can draw on it
    used: float = 0  # with what is foreseen
    runs_out_on: date | None = None
    history: dict[date, float] = field(default_factory=dict)  # what had been used by the end of a day

    @property
    def own_group(self) -> str | None:
        return self.groups[0] if self.period.holder == EVERY_GROUP else None

    def take(self, day: date, amount: float, *, is_foreseen: bool = False) -> None:
        self.used += amount
        if not is_foreseen:
            self.history[day] = self.used
        if self.runs_out_on is None and self.used >= self.period.granted * (1 - TOLERANCE):
            self.runs_out_on = day


def budgets_of(allocations: Sequence[Allocation], today: date, uses: list[Use], listed: Iterable[str]) -> list[Budget]:
    """A budget for each period of each allocation, other than owned cores or GPUs.

    `listed` are groups that may have used nothing yet. A cluster's `*` is shown only for those that use it.
    """
    budgets = []
    for each in (each for each in allocations if not each.is_owned):
        if each.holder == EVERY_GROUP:
            users = {use.group_name for use in uses if use.draws_on(each)}
            holders = [[group] for group in sorted(users if each.cluster else users.union(listed))]
        elif each.top_account:
            holders = [sorted({use.group_name for use in uses if use.draws_on(each)})]
        else:
            holders = [each.groups or []]
        budgets += [Budget(period, groups) for period in each.periods(today) for groups in holders]
    return budgets


def _rivals(budgets: Iterable[Budget]) -> dict[str, dict[str, list[Budget]]]:
    """The budgets that each group can draw on, by group and unit. Those that end first come first."""
    rivals: dict[str, dict[str, list[Budget]]] = defaultdict(lambda: defaultdict(list))
    for budget in sorted(budgets, key=lambda budget: budget.period.ends_on):
        for group in budget.groups:
            rivals[group][budget.period.unit].append(budget)
    return dict(rivals)


def draw(budgets: list[Budget], uses: Iterable[Use], *, is_foreseen: bool = False) -> None:
    """Draws each use on the budgets in force, beginning with the one that ends first.

    What none can cover is overdrawn on the one that ends last.
    """
    rivals = _rivals(budgets)
    for use in uses:
        for unit, own in rivals.get(use.group_name, {}).items():
            in_force, left = [budget for budget in own if use.draws_on(budget.period)], use.amounts[unit]
            for budget in in_force:
                if drawn := left if budget is in_force[-1] else min(left, max(budget.period.granted - budget.used, 0)):
                    budget.take(use.day, drawn, is_foreseen=is_foreseen)
                    left -= drawn


def look_ahead(budgets: list[Budget], uses: list[Use], latest: datetime, records: Mapping[str, Records]) -> None:
    """Draws foreseen use on the budgets, to find the day on which each runs out.

    Use goes on from where each cluster's records end, at its pace in as many of the last 30 days as they cover.
    """
    earliest = min((each.latest_record_at.date() for each in records.values()), default=latest.date())
    lasting = [budget for budget in budgets if budget.period.ends_on >= earliest]
    last_days = {
        group: max(own[-1].period.ends_on for own in units.values()) for group, units in _rivals(lasting).items()
    }
    foreseen = []
    for pace in _paces([use for use in uses if use.group_name in last_days], latest, records):
        records_end = records[pace.cluster].latest_record_at
        rest = {unit: amount * _rest_of_day(records_end) for unit, amount in pace.amounts.items()}
        for days in range(min((last_days[pace.group_name] - records_end.date()).days + 1, MOST_DAYS_AHEAD)):
            foreseen.append(Use(*pace.stream, records_end.date() + timedelta(days), pace.amounts if days else rest))
    draw(lasting, sorted(foreseen, key=lambda use: use.day), is_foreseen=True)


def _paces(uses: list[Use], latest: datetime, records: Mapping[str, Records]) -> Iterable[Use]:
    """The average recent day's use of each group, by cluster, type of GPU and top account."""
    paces: dict[object, Use] = {}
    for use in uses:
        days_ago = (latest.date() - use.day).days
        if days_ago <= PACE_DAYS and use.cluster in records and use.day in records[use.cluster].days:
            weight = (1 if days_ago < PACE_DAYS else _rest_of_day(latest)) / records[use.cluster].length_in_days
            pace = paces.setdefault(use.stream, replace(use, amounts=defaultdict(float)))
            for unit, amount in use.amounts.items():
                pace.amounts[unit] += amount * weight
    return paces.values()


def _rest_of_day(at: datetime) -> float:
    return 1 - (at - at.replace(hour=0, minute=0, second=0, microsecond=0)) / timedelta(1)


def history(budget: Budget, line: int, today: date) -> Iterator[Sequence[object]]:
    """A budget's rows of `budget_history`: its first day, each day on which it was drawn on, and its latest."""
    period, days = budget.period, {budget.period.starts_on: 0.0} | budget.history
    days.setdefault(max(min(today, period.ends_on), max(days)), days[max(days)])
    named = budget.own_group or period.holder, period.name, period.cluster, period.unit
    granted = str(period.starts_on), str(period.ends_on), period.granted
    kind = period.covers, period.renews, budget.groups if period.is_shared else None
    runs_out_on = budget.runs_out_on and str(budget.runs_out_on)
    for day, used in sorted(days.items()):
        used = min(round(used, 9), period.granted) if period.covers else used
        yield *named, *granted, used, period.granted - used, str(day), runs_out_on, line, *kind
