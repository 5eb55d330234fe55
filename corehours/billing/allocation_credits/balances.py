"""Draws use on allocations: budgets, those that cover charges, owners' shares and monthly allowances.

All figures are whole numbers, in the units of `daily_group_costs`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import groupby

from corehours.archive.closed import BillingSnapshot
from corehours.billing.allocation_credits.parts import earliest_first, in_cents, in_proportion
from corehours.billing.daily_group_costs.uses import CENT, COSTS, Use, as_whole
from corehours.billing.owner_shares.models import Entitlements
from corehours.engine.files import fingerprint
from corehours.measures import SERVICE_UNITS
from corehours.months import first_and_last_day
from corehours.site.allocations import EVERY_GROUP, MONEY_UNIT, OWNED_UNITS, Allocation

LATER_UNITS = {SERVICE_UNITS.name: 1, MONEY_UNIT: 2}  # each covers what those before it leave
MONTHLY_ALLOWANCE = "Monthly allowance"

UsesByGroup = Mapping[str, list[Use]]


@dataclass(frozen=True, eq=False)
class Account:
    """One period of an allocation. One for `*`, and the monthly allowance, has an account for each group."""

    period: Allocation
    own_group: str | None = None

    @cached_property
    def balance(self) -> str:
        """Names what it draws on. Budgets may share a name, so their rows tell them apart."""
        return fingerprint(self.period.identity, self.own_group, None if self.period.covers else self.period.place)


@dataclass(slots=True)
class Draw:
    """What one account took of one day's use."""

    account: Account
    use: Use
    wanted: int
    drawn: int
    costs: dict[str, int] = field(default_factory=dict)  # of what it took, by measure
    cents: int = 0  # that come off the bill
    remaining: int = 0  # of the account, after all of the month's draws


@dataclass
class Balances:
    """What has been drawn so far. Months must come in order."""

    entitlements: Entitlements
    drawn: dict[str, dict[date, int]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(int)))

    def draw_on_budgets(self, month: str, uses: list[Use], budgets: Iterable[Allocation]) -> Iterator[Draw]:
        """All use draws on budgets, whatever covers it. What none has room for overdraws the one that ends last."""
        periods = sorted(self._periods(budgets, month), key=lambda period: (period.ends_on, period.name))
        by_group = _copies_by_group(uses if periods else ())
        accounts = list(_accounts(periods, by_group))
        for may_overdraw, in_turn in ((False, accounts), (True, reversed(accounts))):
            for account in in_turn:
                own = sorted(_drawing_on(account, by_group), key=lambda use: use.day)
                wanted = [use.amounts[account.period.unit] for use in own]
                taken = wanted if may_overdraw or not own else earliest_first(self._left(account), wanted)
                draws = [Draw(account, *each) for each in zip(own, wanted, taken, strict=True) if each[-1]]
                _take(draws)
                yield from self._recorded(account, draws)

    def cover(
        self, month: str, uses: list[Use], terms: BillingSnapshot, charged: Mapping[str, int] | None
    ) -> Iterator[Draw]:
        """Draws use on what covers it: measures, then service units, then money, and the monthly allowance last.

        No group gets more back than the cents that it was `charged`. Use that is only foreseen has no bill yet.
        """
        periods = list(self._periods(terms.allocations, month))
        if terms.is_by_day:
            periods.sort(key=lambda period: (period.name, period.holder))
        periods.sort(key=lambda period: (LATER_UNITS.get(period.unit, 0), period.ends_on))
        by_group = _copies_by_group(uses if periods or terms.allowances else ())
        if charged is None:
            charged = {group: in_cents(sum(use.amounts[MONEY_UNIT] for use in own)) for group, own in by_group.items()}
        owed = defaultdict(int, charged)
        for account in (*_accounts(periods, by_group), *_allowances(terms, month)):
            if not (own := _drawing_on(account, by_group)):
                continue
            left = self._left(account)
            draws = _shared_out(account, own, left)
            for of_group in draws.values():
                _take(of_group, at_average_price=not terms.is_by_day)
            cents = {group: _worth_in_cents(of_group) for group, of_group in draws.items()}
            for group in draws if terms.is_by_day or not account.period.holder else ():
                if not any(use.amounts[MONEY_UNIT] for use in by_group[group]):
                    cents[group] = owed[group]  # so that rounding leaves no cent of what is all covered
            if account.period.unit == MONEY_UNIT:
                cents = _within(in_cents(left), cents, draws)
            for group, of_group in draws.items():
                owed[group] -= _credit(of_group, min(cents[group], owed[group]))
            yield from self._recorded(account, [draw for of_group in draws.values() for draw in of_group])

    def _periods(self, allocations: Iterable[Allocation], month: str) -> Iterator[Allocation]:
        """The periods that reach the month. What an owner is entitled to in it is one."""
        first, last = first_and_last_day(month)
        for each in (each for each in allocations if each.overlaps(first, last)):
            if each.is_owned:
                due = self.entitlements.entitlement(each, month)
                yield replace(
                    each, unit=OWNED_UNITS[each.unit], starts_on=due.first, ends_on=due.last, granted=due.hours
                )
            else:
                yield from (period for period in each.periods(last) if period.overlaps(first, last))

    def _left(self, account: Account) -> int:
        period, days = account.period, self.drawn[account.balance]
        drawn = sum(amount for day, amount in days.items() if period.starts_on <= day <= period.ends_on)
        return max(as_whole(period.granted, period.unit) - drawn, 0)

    def _recorded(self, account: Account, draws: list[Draw]) -> list[Draw]:
        if draws:
            days = self.drawn[account.balance]
            for draw in draws:
                days[draw.use.day] += draw.drawn
            remaining = self._left(account)
            for draw in draws:
                draw.remaining = remaining
        return draws


def by_month(uses: Iterable[Use]) -> Iterator[tuple[str, list[Use]]]:
    """`uses` come earliest first."""
    for first, own in groupby(uses, key=lambda use: use.day.replace(day=1)):
        yield f"{first:%Y-%m}", list(own)


def _copies_by_group(uses: Iterable[Use]) -> UsesByGroup:
    by_group = defaultdict(list)
    for use in uses:
        by_group[use.group_name].append(Use(*use.stream, use.day, use.amounts.copy()))
    return by_group


def _accounts(periods: Iterable[Allocation], groups: Iterable[str]) -> Iterator[Account]:
    for period in periods:
        yield from (Account(period, group) for group in (groups if period.holder == EVERY_GROUP else [None]))


def _allowances(terms: BillingSnapshot, month: str) -> Iterator[Account]:
    """A monthly allowance is money that covers charges for one month. It has no holder."""
    for group, amount in terms.allowances.items():
        period = Allocation(
            "", "", MONTHLY_ALLOWANCE, None, MONEY_UNIT, *first_and_last_day(month), float(amount), True
        )
        yield Account(period, group)


def _drawing_on(account: Account, by_group: UsesByGroup) -> list[Use]:
    """The uses that can still draw on the account, a group at a time."""
    period = account.period
    groups = [account.own_group] if account.own_group else by_group if period.groups is None else period.groups
    return [
        use for each in groups for use in by_group.get(each, ()) if use.amounts[period.unit] and use.draws_on(period)
    ]


def _shared_out(account: Account, uses: list[Use], left: int) -> dict[str, list[Draw]]:
    """Each group's draws. If too little is left, every group has the same part of its use covered: the earliest."""
    by_group = {group: list(own) for group, own in groupby(uses, key=lambda use: use.group_name)}
    wanted = [[use.amounts[account.period.unit] for use in own] for own in by_group.values()]
    totals = list(map(sum, wanted))
    quotas = in_proportion(min(left, sum(totals)), totals)
    return {
        group: [Draw(account, *each) for each in zip(own, amounts, earliest_first(quota, amounts), strict=True)]
        for (group, own), amounts, quota in zip(by_group.items(), wanted, quotas, strict=True)
    }


def _take(draws: Sequence[Draw], *, at_average_price: bool = False) -> None:
    """Takes one account's draws off their uses, with what they cost."""
    if not draws:
        return
    unit, covers = draws[0].account.period.unit, draws[0].account.period.covers
    pays_for_all = unit == MONEY_UNIT or (covers and unit == SERVICE_UNITS.name)
    for name in COSTS.values() if pays_for_all else [COSTS[unit]] if covers and unit in COSTS else ():
        if not any(costs := [draw.use.amounts.get(name, 0) for draw in draws]):
            continue
        if at_average_price:
            drawn, wanted = sum(draw.drawn for draw in draws), sum(draw.wanted for draw in draws)
            taken = earliest_first(sum(costs) * drawn // wanted, costs)
        else:
            taken = [cost * draw.drawn // draw.wanted for cost, draw in zip(costs, draws, strict=True)]
        for draw, cost in zip(draws, taken, strict=True):
            draw.costs[name] = cost
            draw.use.amounts[name] -= cost
    for draw in draws:
        amounts, before = draw.use.amounts, draw.use.amounts[MONEY_UNIT]
        amounts[unit] -= draw.drawn
        if unit != MONEY_UNIT and before:
            amounts[MONEY_UNIT] -= sum(draw.costs.values())
            if unit != SERVICE_UNITS.name:  # no service unit is spent on what is free by now
                amounts[SERVICE_UNITS.name] = amounts[SERVICE_UNITS.name] * amounts[MONEY_UNIT] // before


def _worth_in_cents(draws: Iterable[Draw]) -> int:
    """Rounded for each cluster, as charges are."""
    by_cluster: dict[str, int] = defaultdict(int)
    for draw in draws:
        by_cluster[draw.use.cluster] += sum(draw.costs.values())
    return sum(map(in_cents, by_cluster.values()))


def _within(left: int, cents: dict[str, int], draws: Mapping[str, list[Draw]]) -> dict[str, int]:
    """An allocation of money that is spent goes to its last cent, and never beyond."""
    is_spent = any(draw.drawn < draw.wanted for own in draws.values() for draw in own)
    if not is_spent and sum(cents.values()) <= left:
        return cents
    return dict(
        zip(draws, in_proportion(left, [sum(draw.drawn for draw in own) for own in draws.values()]), strict=True)
    )


def _credit(draws: Sequence[Draw], cents: int) -> int:
    """Spreads a group's credit over its draws, and says how much that came to."""
    for draw, own in zip(draws, in_proportion(cents, [sum(draw.costs.values()) for draw in draws]), strict=True):
        draw.cents = own
        if draw.account.period.unit == MONEY_UNIT:
            draw.drawn = own * CENT
    return sum(draw.cents for draw in draws)
