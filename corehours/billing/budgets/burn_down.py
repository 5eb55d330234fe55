"""The budgets that allocations give, and the use that is foreseen for them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from corehours.billing.allocation_credits.balances import Account
from corehours.billing.daily_group_costs.uses import Stream, Use
from corehours.months import first_and_last_day, month_range
from corehours.site.allocations import EVERY_GROUP, Allocation

PACE_DAYS = 30
MOST_DAYS_AHEAD = 30 * 365


class Records(NamedTuple):
    """What a cluster's records cover of the last 30 days."""

    latest_record_at: datetime
    days: set[date]  # that they cover, wholly or in part
    length_in_days: float


class Budget(NamedTuple):
    account: Account
    groups: list[str]  # that can draw on it


def budgets_of(
    allocations: Sequence[Allocation], today: date, uses: Iterable[Use], listed: Iterable[str]
) -> list[Budget]:
    """A budget for each period of each allocation, other than owned cores or GPUs. One for `*` has one for each group.

    `listed` are groups that may have used nothing yet. A cluster's `*` is shown only for those that use it.
    """
    budgets, uses = [], list(uses) if any(each.groups is None for each in allocations) else []
    for each in (each for each in allocations if not each.is_owned):
        pieces = (piece for use in uses if each.groups is None for piece in use.cut_for(each))
        users = {piece.stream.group_name for piece in pieces if piece.draws_on(each)} if each.groups is None else set()
        for period in each.periods(today):
            if each.holder == EVERY_GROUP:
                groups = sorted(users if each.cluster else users.union(listed))
                budgets += [Budget(Account(period, group), [group]) for group in groups]
            else:
                budgets.append(Budget(Account(period), each.groups or sorted(users)))
    return budgets


def foreseen_use(
    budgets: Iterable[Budget], recent: Iterable[Use], latest: datetime, records: Mapping[str, Records]
) -> Iterator[tuple[str, list[Use]]]:
    """Each coming month with each group's use, until the last of the group's budgets ends.

    Use goes on from where each cluster's records end, at its pace in as many of the last 30 days as they cover.
    """
    in_order = sorted(budgets, key=lambda budget: budget.account.period.ends_on)
    last_days = {group: budget.account.period.ends_on for budget in in_order for group in budget.groups}
    by_month = defaultdict(list)
    for stream, pace in _paces((use for use in recent if use.stream.group_name in last_days), latest, records).items():
        records_end = records[stream.cluster].latest_record_at
        first = records_end.date()
        last = min(last_days[stream.group_name], first + timedelta(MOST_DAYS_AHEAD))
        for month in month_range(f"{first:%Y-%m}", f"{last:%Y-%m}") if first <= last else ():
            start, end = first_and_last_day(month)
            days = list(map(date.fromordinal, range(max(start, first).toordinal(), min(end, last).toordinal() + 1)))
            part = _rest_of_day(records_end) if days[0] == first else 1
            daily = {name: [round(amount * part), *[round(amount)] * (len(days) - 1)] for name, amount in pace.items()}
            by_month[month].append(Use(stream, days, daily))
    return iter(sorted(by_month.items()))


def _paces(uses: Iterable[Use], latest: datetime, records: Mapping[str, Records]) -> dict[Stream, dict[str, float]]:
    """The average recent day's use of each stream."""
    weights = {
        cluster: {
            day: (1 if (latest.date() - day).days < PACE_DAYS else _rest_of_day(latest)) / each.length_in_days
            for day in each.days
            if (latest.date() - day).days <= PACE_DAYS
        }
        for cluster, each in records.items()
    }
    paces: dict[Stream, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for use in uses:
        if any(own := [weights.get(use.stream.cluster, {}).get(day, 0) for day in use.days]):
            for name, amounts in use.daily.items():
                paces[use.stream][name] += sum(amount * weight for amount, weight in zip(amounts, own, strict=True))
    return paces


def _rest_of_day(at: datetime) -> float:
    return 1 - (at - at.replace(hour=0, minute=0, second=0, microsecond=0)) / timedelta(1)
