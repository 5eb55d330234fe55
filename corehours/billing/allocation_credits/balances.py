"""Draws use on allocations: budgets, those that cover charges, owners' shares and monthly allowances.

All figures are whole numbers, in the units of `daily_group_costs`.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import accumulate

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

UsesByGroup = dict[str, list[Use]]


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
    """What one account took of one use."""

    account: Account
    use: Use
    wanted: int
    drawn: int
    costs: dict[str, int] = field(default_factory=dict)  # of what it took, by measure
    cents: int = 0  # that come off the bill
    remaining: int = 0  # of the account, after all of the month's draws


@dataclass
class Balances:
    """What has been drawn so far on each balance, by the last day of each use. Months must come in order."""

    entitlements: Entitlements
    drawn: dict[str, dict[date, int]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(int)))

    def draw_on_budgets(self, month: str, uses: list[Use], budgets: Iterable[Allocation]) -> Iterator[Draw]:
        """All use draws on budgets, whatever covers it. What none has room for overdraws the one that ends last."""
        periods = sorted(self._periods(budgets, month), key=lambda period: (period.ends_on, period.name))
        by_group = _copies_by_group(uses if periods else ())
        accounts = list(_accounts(periods, by_group))
        for may_overdraw, in_turn in ((False, accounts), (True, reversed(accounts))):
            for account in in_turn:
                if wanted := _wanted(account, by_group):
                    left = sum(wanted.values()) if may_overdraw else self.left(account)
                    draws = [draw for draw in _earliest(account, by_group, wanted, left) if draw.drawn]
                    _take(account.period, draws)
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
        units = {period.unit for period in periods} - {MONEY_UNIT}
        if (SERVICE_UNITS.name in units and len(units) > 1) or (units and not terms.is_by_day):  # these take parts
            uses = [piece for use in uses for piece in use.cut((day, day) for day in use.days)]
        by_group = _copies_by_group(uses if periods or terms.allowances else ())
        if charged is None:
            charged = {group: in_cents(sum(use.left[MONEY_UNIT] for use in own)) for group, own in by_group.items()}
        owed = defaultdict(int, charged)
        for account in (*_accounts(periods, by_group), *_allowances(terms, month)):
            if wanted := _wanted(account, by_group):
                draws = _covered(account, self.left(account), wanted, by_group, owed, is_by_day=terms.is_by_day)
                yield from self._recorded(account, draws)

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
                yield from each.periods(until=last, since=first)

    def left(self, account: Account) -> int:
        period, days = account.period, self.drawn[account.balance]
        drawn = sum(amount for day, amount in days.items() if period.starts_on <= day <= period.ends_on)
        return max(as_whole(period.granted, period.unit) - drawn, 0)

    def _recorded(self, account: Account, draws: list[Draw]) -> list[Draw]:
        if draws:
            days = self.drawn[account.balance]
            for draw in draws:
                days[draw.use.days[-1]] += draw.drawn
            remaining = self.left(account)
            for draw in draws:
                draw.remaining = remaining
        return draws


def _copies_by_group(uses: Iterable[Use]) -> UsesByGroup:
    by_group = defaultdict(list)
    for use in uses:
        by_group[use.stream.group_name].append(use.copy())
    return by_group


def _accounts(periods: Iterable[Allocation], groups: Iterable[str]) -> Iterator[Account]:
    for period in periods:
        yield from (Account(period, group) for group in (groups if period.holder == EVERY_GROUP else [None]))


def _allowances(terms: BillingSnapshot, month: str) -> Iterator[Account]:
    """A monthly allowance is money that covers charges for one month. It has no holder."""
    first, last = first_and_last_day(month)
    for group, amount in terms.allowances.items():
        period = Allocation(
            place="",
            holder="",
            name=MONTHLY_ALLOWANCE,
            cluster=None,
            unit=MONEY_UNIT,
            starts_on=first,
            ends_on=last,
            granted=float(amount),
            covers=True,
        )
        yield Account(period, group)


def _wanted(account: Account, by_group: UsesByGroup) -> dict[str, int]:
    """What each group could still draw on the account. Their uses are cut for it."""
    period, wanted = account.period, {}
    for group in [account.own_group] if account.own_group else by_group if period.groups is None else period.groups:
        if group in by_group:
            own = by_group[group] = [piece for use in by_group[group] for piece in use.cut_for(period)]
            if total := sum(use.left[period.unit] for use in own if use.draws_on(period)):
                wanted[group] = total
    return wanted


def _covered(
    account: Account, left: int, wanted: dict[str, int], by_group: UsesByGroup, owed: dict[str, int], *, is_by_day: bool
) -> list[Draw]:
    """One covering account's draws. Their cents come off what each group has `owed` so far.

    If too little is left, every group has the same part of its use covered.
    """
    period = account.period
    quotas = dict(zip(wanted, in_proportion(min(left, sum(wanted.values())), wanted.values()), strict=True))
    draws = {group: _earliest(account, by_group, [group], quota) for group, quota in quotas.items()}
    cents = {}
    for group, own in draws.items():
        _take(period, own, at_average_price=not is_by_day)
        is_all_covered = not any(use.left[MONEY_UNIT] for use in by_group[group])
        takes_the_rest = is_all_covered and (is_by_day or not period.holder)  # even a cent of rounding
        cents[group] = owed[group] if takes_the_rest else _worth_in_cents(own)
    # Money that is spent goes to its last cent, and never beyond.
    if period.unit == MONEY_UNIT and (quotas != wanted or sum(cents.values()) > in_cents(left)):
        cents = dict(zip(quotas, in_proportion(in_cents(left), quotas.values()), strict=True))
    for group, own in draws.items():
        owed[group] -= _credit(own, min(cents[group], owed[group]))
    return [draw for own in draws.values() for draw in own]


def _earliest(account: Account, by_group: UsesByGroup, groups: Collection[str], quota: int) -> list[Draw]:
    """The draws of these groups' uses, the earliest first, until the quota is gone. Uses are cut around that day."""
    period, unit = account.period, account.period.unit

    def drawing() -> list[Use]:
        return [use for group in groups for use in by_group[group] if use.left[unit] and use.draws_on(period)]

    if 0 < quota < sum(use.left[unit] for use in drawing()):
        by_day: dict[date, int] = defaultdict(int)
        for use in drawing():
            for day, amount in zip(use.days, use.left_by_day(unit), strict=True):
                by_day[day] += amount
        days = sorted(by_day)
        last = days[bisect_left(list(accumulate(map(by_day.__getitem__, days))), quota)]
        for group in groups:
            by_group[group] = [piece for use in by_group[group] for piece in use.cut([(last, last)])]
    uses = sorted(drawing(), key=lambda use: use.days[0])
    wanted = [use.left[unit] for use in uses]
    return [Draw(account, *each) for each in zip(uses, wanted, earliest_first(quota, wanted), strict=True)]


def _take(period: Allocation, draws: Sequence[Draw], *, at_average_price: bool = False) -> None:
    """Takes draws off their uses, with what they cost."""
    unit = period.unit
    pays_for_all = unit == MONEY_UNIT or (period.covers and unit == SERVICE_UNITS.name)
    for name in COSTS.values() if pays_for_all else [COSTS[unit]] if period.covers and unit in COSTS else ():
        if not any(costs := [draw.use.left.get(name, 0) for draw in draws]):
            continue
        if at_average_price:
            drawn, wanted = sum(draw.drawn for draw in draws), sum(draw.wanted for draw in draws)
            taken = earliest_first(sum(costs) * drawn // wanted, costs)
        else:
            taken = [cost * draw.drawn // draw.wanted for cost, draw in zip(costs, draws, strict=True)]
        for draw, cost in zip(draws, taken, strict=True):
            draw.costs[name] = cost
            draw.use.left[name] -= cost
    for draw in draws:
        left, before = draw.use.left, draw.use.left[MONEY_UNIT]
        left[unit] -= draw.drawn
        if unit != MONEY_UNIT and before:
            left[MONEY_UNIT] -= sum(draw.costs.values())
            if unit != SERVICE_UNITS.name:  # no service unit is spent on what is free by now
                left[SERVICE_UNITS.name] = left[SERVICE_UNITS.name] * left[MONEY_UNIT] // before


def _worth_in_cents(draws: Iterable[Draw]) -> int:
    """Rounded for each cluster, as charges are."""
    by_cluster: dict[str, int] = defaultdict(int)
    for draw in draws:
        by_cluster[draw.use.stream.cluster] += sum(draw.costs.values())
    return sum(map(in_cents, by_cluster.values()))


def _credit(draws: Sequence[Draw], cents: int) -> int:
    """Spreads a group's credit over its draws, and says how much that came to."""
    for draw, own in zip(draws, in_proportion(cents, [sum(draw.costs.values()) for draw in draws]), strict=True):
        draw.cents = own
        if draw.account.period.unit == MONEY_UNIT:
            draw.drawn = own * CENT
    return sum(draw.cents for draw in draws)
