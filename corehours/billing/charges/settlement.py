"""What an open month's bill is made from, besides prices. A row is billed in one month, and may be for another."""

from collections.abc import Iterator
from typing import NamedTuple

from corehours.billing.charges.issued import settling_month
from corehours.billing.inputs import BillingInputs
from corehours.billing.prices.models import PRICED
from corehours.engine.inputs import Months, Part, Parts, Stored, given
from corehours.months import first_and_last_day, month_of, month_range, now
from corehours.site.directory import SiteDirectory
from corehours.tables import DATE, FLAG, INTEGER, NUMBER, TEXT, Table, types_of

Rows = Iterator[tuple[object, ...]]


class Listed(NamedTuple):
    """A credit or an extra. Figures are text, so that they stay exact."""

    for_month: str
    group_name: str
    for_kind: str
    description: str | None
    quantity: str
    unit_price: str


def open_months(site: SiteDirectory) -> set[str]:
    """The months that are not closed and may have a bill: for usage, credits or extras, or to adjust closed months."""
    billing = BillingInputs(site)
    months = {
        *site.store.months(PRICED),
        *(each.for_month for each in _listed(billing)),
        settling_month(billing.closed),
    }
    return {month for month in months if month and month not in billing.closed}


def unbilled_months(site: SiteDirectory) -> set[str]:
    """The open months before the first closed one, which can never be closed."""
    first = min(BillingInputs(site).closed, default="")
    return {month for month in open_months(site) if month < first}


@given(PRICED.name, month=TEXT)
def unbilled(site: SiteDirectory, months: Months) -> Rows:
    """The months that are never billed, because they lie before the first closed one."""
    return ((month,) for month in unbilled_months(site))


def _settled(billing: BillingInputs, months: Months) -> Iterator[tuple[str, str]]:
    """Each open month with those that it bills for. The one after the latest closed month adjusts all closed ones."""
    for month in months:
        yield from ((month, each) for each in billing.closed if month == settling_month(billing.closed))
        yield month, month


@given(month=TEXT, for_month=TEXT, is_repriced=FLAG, repriced_for=TEXT, is_by_day=FLAG)
def settled(site: SiteDirectory, months: Months) -> Rows:
    """For each month, the months that it bills for: itself, and any closed ones that it adjusts.

    Each comes with the reason if it was repriced since the latest close.
    """
    billing = BillingInputs(site)
    for month, for_month in _settled(billing, months):
        closing = billing.closed.get(for_month)
        repricing = closing.repricing if closing else None
        if repricing is None:
            reason = None
        elif repricing.adjusted_in:
            reason = repricing.reason if repricing.adjusted_in == month else None
        else:
            is_new = repricing.repriced_at >= billing.closed[max(billing.closed)].closed_at
            reason = repricing.reason if is_new else None
        yield month, for_month, bool(repricing), reason, not closing or closing.snapshot.is_by_day


def of_settled_months(table: Table) -> Stored:
    """A table as an input that gives each month the files of all the months that it bills for."""

    def choose(site: SiteDirectory, months: Months) -> Parts:
        stored = site.store.months(table)
        parts: dict[str, list[Part]] = {month: [] for month in months}
        for month, for_month in _settled(BillingInputs(site), months):
            if for_month in stored:
                parts[month].append(Part(site.store.path(table, for_month)))
        return parts

    return Stored(table.name, lambda: table, choose, (table.name,))


def _listed(billing: BillingInputs) -> Iterator[Listed]:
    """The credits of a fixed amount in credits.csv, and each extra in extras.csv once for each of its months.

    An extra with no end goes on to the latest month of usage, and none is charged ahead of time.
    """
    latest, today = max(billing.site.store.months(PRICED), default=""), month_of(now(), billing.site.zone)
    for credit in billing.credits:
        if credit.amount is not None:
            yield Listed(credit.month, credit.group_name, "credit", credit.reason, "1", f"{-credit.amount:f}")
    for extra in billing.extras:
        for month in month_range(extra.first, min(extra.last or latest, today)):
            description, quantity, (first, last) = extra.description, extra.quantity, first_and_last_day(month)
            days = (min(last, extra.ends_on) - max(first, extra.starts_on)).days + 1
            if days < last.day and (month not in billing.closed or billing.closed[month].snapshot.is_by_day):
                description, quantity = (
                    f"{description}, {days} of {last.day} days",
                    round(quantity * days / last.day, 10),
                )
            yield Listed(month, extra.group_name, "extra", description, f"{quantity:f}", f"{extra.unit_price:f}")


@given(PRICED.name, month=TEXT, **types_of(Listed), rounded_with=INTEGER)
def listed(site: SiteDirectory, months: Months) -> Rows:
    """For each month, the fixed credits and the extras of the months that it bills for, numbered within each."""
    billing = BillingInputs(site)
    entries = list(_listed(billing))
    for month, for_month in _settled(billing, months):
        own = [each for each in entries if each.for_month == for_month]
        yield from ((month, *each, number) for number, each in enumerate(own, start=1))


@given(month=TEXT, for_month=TEXT, cluster=TEXT, job_id=TEXT, reason=TEXT)
def refund_reasons(site: SiteDirectory, months: Months) -> Rows:
    """For each month, the refunded jobs of the months that it bills for, each with the reason in credits.csv."""
    billing = BillingInputs(site)
    for month, for_month in _settled(billing, months):
        yield from (
            (month, for_month, each.cluster, each.refunded_job, each.reason) for each in billing.refunds(for_month)
        )


@given(month=TEXT, for_month=TEXT, group_name=TEXT, fund=TEXT, share_pct=TEXT, is_kept=FLAG)
def shares(site: SiteDirectory, months: Months) -> Rows:
    """For each month that is billed for, the percentage that each fund pays of a group's charges.

    `is_kept` is false where a closed month had no funds for the group, and today's stand in.
    """
    billing = BillingInputs(site)
    for month, for_month in _settled(billing, months):
        kept = billing.snapshot(for_month).funding
        for group, funds in billing.funding(for_month).items():
            yield from ((month, for_month, group, fund, str(share), group in kept) for fund, share in funds.items())


@given(month=TEXT, for_month=TEXT, group_name=TEXT, day=DATE, fund=TEXT, share_pct=NUMBER)
def daily_shares(site: SiteDirectory, months: Months) -> Rows:
    """Each fund's percentage day by day, for the groups whose funding changes within a month."""
    billing = BillingInputs(site)
    for month, for_month in _settled(billing, months):
        for group, days in billing.snapshot(for_month).funding_by_day.items():
            for day, funds in days.items():
                yield from ((month, for_month, group, str(day), fund, float(share)) for fund, share in funds.items())
