"""What is left of each budget over time, and when it runs out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import NamedTuple

from corehours.billing.allocation_credits.balances import Account
from corehours.billing.daily_group_costs.uses import COSTS, Use, in_unit
from corehours.site.allocations import EVERY_GROUP, MONEY_UNIT, Allocation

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

    @property
    def balance(self) -> str:
        return Account(self.period, self.own_group).balance

    def take(self, drawn: Mapping[date, int], *, is_foreseen: bool = False) -> None:
        """Takes in what was drawn on its balance on each of its own days."""
        for day in sorted(day for day in drawn if self.period.starts_on <= day <= self.period.ends_on and drawn[day]):
            self.used += in_unit(drawn[day], self.period.unit)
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


def foreseen_use(budgets: list[Budget], uses: list[Use], latest: datetime, records: Mapping[str, Records]) -> list[Use]:
    """Each group's use until the last of its budgets that has not run out ends, earliest first.

    Use goes on from where each cluster's records end, at its pace in as many of the last 30 days as they cover.
    """
    lasting = sorted((each for each in budgets if not each.runs_out_on), key=lambda budget: budget.period.ends_on)
    last_days = {group: budget.period.ends_on for budget in lasting for group in budget.groups}
    foreseen = []
    for pace in _paces([use for use in uses if use.group_name in last_days], latest, records):
        records_end = records[pace.cluster].latest_record_at
        rest = _scaled(pace.amounts, _rest_of_day(records_end))
        for days in range(min((last_days[pace.group_name] - records_end.date()).days + 1, MOST_DAYS_AHEAD)):
            foreseen.append(Use(*pace.stream, records_end.date() + timedelta(days), pace.amounts if days else rest))
    return sorted(foreseen, key=lambda use: use.day)


def _paces(uses: list[Use], latest: datetime, records: Mapping[str, Records]) -> Iterable[Use]:
    """The average recent day's use of each group, by cluster, type of GPU and top account."""
    paces: dict[object, Use] = {}
    for use in uses:
        days_ago = (latest.date() - use.day).days
        if days_ago <= PACE_DAYS and use.cluster in records and use.day in records[use.cluster].days:
            weight = (1 if days_ago < PACE_DAYS else _rest_of_day(latest)) / records[use.cluster].length_in_days
            pace = paces.setdefault(use.stream, replace(use, amounts=defaultdict(int)))
            for unit, amount in _scaled(use.amounts, weight).items():
                pace.amounts[unit] += amount
    return paces.values()


def _scaled(amounts: Mapping[str, int], factor: float) -> defaultdict[str, int]:
    scaled = defaultdict(int, {name: round(amount * factor) for name, amount in amounts.items()})
    scaled[MONEY_UNIT] = sum(scaled.get(name, 0) for name in COSTS.values())
    return scaled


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
