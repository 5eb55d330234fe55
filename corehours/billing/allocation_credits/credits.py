"""Draws each month's use on the allocations that cover it, and says what that is worth.

A closed month is drawn on the allocations that it kept. So late records give what one close at the end would have.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from corehours.billing.daily_group_costs.models import COSTS, Use
from corehours.billing.owner_shares.models import Entitlements
from corehours.measures import SERVICE_UNITS
from corehours.months import first_and_last_day
from corehours.site.allocations import EVERY_GROUP, MONEY_UNIT, OWNED_UNITS, Allocation

CENT = Decimal("0.01")
LATER_UNITS = {SERVICE_UNITS.name: 1, MONEY_UNIT: 2}  # each covers what those before it leave


class AllocationCredit(NamedTuple):
    """What one allocation did for one group in one month."""

    month: str
    group_name: str
    name: str
    holder: str
    unit: str
    used: float
    covered: float
    remaining: float
    unit_price: float
    worth: Decimal


@dataclass
class AllocationBalances:
    entitlements: Entitlements
    # By an allocation's identity and, for `*`, the group: what was drawn on each day.
    drawn: dict[object, dict[date, float]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(float)))

    def drawn_on(self, period: Allocation, group: str | None) -> dict[date, float]:
        days = self.drawn.get((period.identity, group), {})
        return {day: amount for day, amount in days.items() if period.starts_on <= day <= period.ends_on}

    def credit(
        self, uses: Iterable[Use], allocations_of: Callable[[str], Sequence[Allocation]]
    ) -> list[AllocationCredit]:
        """Draws the uses on each month's allocations, and returns what each allocation covered for each group.

        `uses` come earliest first. Their amounts are left as what is not covered.
        """
        by_month: dict[str, dict[str, list[Use]]] = defaultdict(lambda: defaultdict(list))
        for use in uses:
            by_month[f"{use.day:%Y-%m}"][use.group_name].append(use)
        credits: list[AllocationCredit] = []
        for month, by_group in by_month.items():
            for period in self._in_order(allocations_of(month), month):
                if period.holder == EVERY_GROUP:
                    for group, own in by_group.items():
                        credits += self._draw(month, period, group, own)
                else:
                    groups = by_group if period.groups is None else period.groups
                    credits += self._draw(
                        month, period, None, [use for each in groups for use in by_group.get(each, ())]
                    )
        return credits

    def _in_order(self, allocations: Sequence[Allocation], month: str) -> list[Allocation]:
        first, last = first_and_last_day(month)
        periods = []
        for each in allocations:
            if each.is_owned:
                due = self.entitlements.entitlement(each, month)
                each = replace(
                    each, unit=OWNED_UNITS[each.unit], starts_on=due.first, ends_on=due.last, granted=due.hours
                )
            periods += [period for period in each.periods(last) if period.overlaps(first, last)]
        return sorted(periods, key=lambda period: (LATER_UNITS.get(period.unit, 0), period.ends_on))

    def _draw(self, month: str, period: Allocation, group: str | None, uses: list[Use]) -> Iterator[AllocationCredit]:
        """Draws a month's uses on one period of an allocation, and gives a credit for each group.

        If it is too little for the month, every group has the same part of its use covered.
        """
        uses = [use for use in uses if use.amounts[period.unit] > 0 and use.draws_on(period)]
        if not uses:
            return
        wanted = sum(use.amounts[period.unit] for use in uses)
        left = max(period.granted - sum(self.drawn_on(period, group).values()), 0)
        part = min(left / wanted, 1)
        days = [(use.day, use.amounts[period.unit]) for use in sorted(uses, key=lambda use: use.day)]
        used, worth = _take(uses, period.unit, part)
        amounts = _in_cents(worth, most=_rounded(left) if period.unit == MONEY_UNIT else None, is_spent=part < 1)
        drawn = float(sum(amounts.values())) if period.unit == MONEY_UNIT else min(left, wanted)
        self._record(period, group, days, drawn)
        for name, own in used.items():
            covered = float(amounts[name]) if period.unit == MONEY_UNIT else part * own
            price = round(sum(worth[name].values()) / (part * own), 10) if part else 0
            named = month, name, period.name, period.holder, period.unit
            yield AllocationCredit(*named, own, covered, round(max(left - drawn, 0), 9), price, amounts[name])

    def _record(self, period: Allocation, group: str | None, days: list[tuple[date, float]], drawn: float) -> None:
        for place, (day, wanted) in enumerate(days, start=1):
            if taken := drawn if place == len(days) else min(wanted, drawn):
                self.drawn[period.identity, group][day] += taken
                drawn -= taken


def _take(uses: list[Use], unit: str, part: float) -> tuple[dict[str, float], dict[str, dict[str, float]]]:
    """Takes `part` of the unit, and of what it cost, off the uses.

    Returns each group's use before that, and the cost taken off by group and cluster.
    """
    paid_for = list(COSTS.values()) if unit == SERVICE_UNITS.name else [COSTS[unit]] if unit in COSTS else []
    by_group = defaultdict(list)
    for use in uses:
        by_group[use.group_name].append(use)
    used: dict[str, float] = {}
    worth: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for group, own in by_group.items():
        used[group], costs = sum(use.amounts[unit] for use in own), [use.amounts[MONEY_UNIT] for use in own]
        for name in (unit, *paid_for):
            _take_earliest(own, name, part)
        for use, cost in zip(own, costs, strict=True):
            if paid_for:
                use.amounts[MONEY_UNIT] = sum(use.amounts[name] for name in COSTS.values())
            if cost and unit not in LATER_UNITS:  # no service unit is spent on what is free by now
                use.amounts[SERVICE_UNITS.name] *= use.amounts[MONEY_UNIT] / cost
            worth[group][use.cluster] += cost - use.amounts[MONEY_UNIT]
    return used, worth


def _take_earliest(uses: list[Use], name: str, part: float) -> None:
    left = part * sum(use.amounts[name] for use in uses)
    for use in uses:
        taken = use.amounts[name] if part == 1 else min(use.amounts[name], left)
        use.amounts[name] -= taken
        left -= taken


def _in_cents(worth: dict[str, dict[str, float]], most: Decimal | None, *, is_spent: bool) -> dict[str, Decimal]:
    """Each group's credit in whole cents, rounded for each cluster as charges are.

    An allocation of money that is spent goes to its last cent, and never beyond.
    """
    amounts = {group: sum(map(_rounded, own.values()), Decimal(0)) for group, own in worth.items()}
    if most is None or not (is_spent or sum(amounts.values()) > most):
        return amounts
    total, so_far, given = sum(sum(own.values()) for own in worth.values()), 0.0, Decimal(0)
    for group, own in worth.items():
        so_far += sum(own.values())
        amounts[group] = _rounded(float(most) * so_far / total if total else 0) - given
        given += amounts[group]
    return amounts


def _rounded(amount: float) -> Decimal:
    """The amount rounded to a cent, half up, also where a float falls just short of the half."""
    return Decimal(f"{amount:.7f}").quantize(CENT, ROUND_HALF_UP)
