"""The sheets that billing reads: credits, extras, funding, and the allowances in `groups.csv`."""

from collections import defaultdict
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from corehours.months import bounds, first_and_last_day, instant
from corehours.site.directory import SiteDirectory
from corehours.site.organisation import ALWAYS, Timeline, value_at
from corehours.site.sheets import SheetRow, read_sheet

MOST_MONEY = 10**11


class Credit(NamedTuple):
    place: str
    month: str
    group_name: str
    reason: str | None
    amount: Decimal | None  # None for a refund of what a job was charged
    cluster: str | None
    job_id: str | None
    ran_at: datetime | None = None  # a moment within the one run that is refunded

    @property
    def refunded_job(self) -> str | None:
        return f"{self.job_id} at {self.ran_at:%Y-%m-%d %H:%M:%S}" if self.ran_at else self.job_id


class Extra(NamedTuple):
    place: str
    group_name: str
    starts_on: date
    ends_on: date
    description: str
    quantity: Decimal
    unit_price: Decimal

    @property
    def first(self) -> str:
        return f"{self.starts_on:%Y-%m}"

    @property
    def last(self) -> str | None:
        return None if self.ends_on == date.max else f"{self.ends_on:%Y-%m}"


class Share(NamedTuple):
    place: str
    group_name: str
    fund: str
    share_pct: Decimal
    starts_on: date
    ends_on: date


def read_credits(site: SiteDirectory) -> list[Credit]:
    credits = []
    for row in read_sheet(
        site.root / "credits.csv", ["month", "group_name"], ["amount", "reason", "cluster", "job_id", "ran_at"]
    ):
        if row.text("cluster") and not row.text("job_id"):
            raise row.refuse("cluster", "only a refund of a `job_id` has one; quote a cell that holds the delimiter")
        is_refund = row.text("job_id") and not row.text("amount")
        amount = None if is_refund else _credible(row, "amount", row.amount("amount", site.config.currency or ""))
        if amount == 0 and row.text("job_id"):
            raise row.refuse("amount", "leave it empty to refund the job")
        cluster = row.required("cluster") and site.respelled.cluster_of(row) if is_refund else None
        job = (cluster, row.text("job_id"), row.date("ran_at")) if is_refund else (None, None, None)
        credits.append(Credit(row.place, row.month("month"), site.group_of(row), row.text("reason"), amount, *job))
    return credits


def read_extras(site: SiteDirectory) -> list[Extra]:
    extras = []
    needed = ["group_name", "from", "description", "quantity", "unit_price"]
    for row in read_sheet(site.root / "extras.csv", needed, ["to"]):
        month, (first, last) = row.month("from"), row.days()
        if first == last:  # it is charged once
            first, last = first_and_last_day(month)
        elif first.day == last.day == 1:  # a spreadsheet saves a month as its first day
            last = first_and_last_day(row.month("to"))[1]
        figures = row.number("quantity"), row.number("unit_price", site.config.currency or "")
        _credible(row, "quantity", max(*figures, figures[0] * figures[1]))
        extras.append(Extra(row.place, site.group_of(row), first, last, row.required("description"), *figures))
    return extras


def read_funding(site: SiteDirectory) -> list[Share]:
    by_group: dict[str, list[Share]] = defaultdict(list)
    for row in read_sheet(site.root / "funding.csv", ["group_name", "fund", "share_pct"], ["from", "to"]):
        shares = by_group[group := site.group_of(row)]
        shares.append(Share(row.place, group, row.required("fund"), row.number("share_pct", "%"), *row.days()))
        for day in (each.starts_on for each in shares):
            if (total := sum(each.share_pct for each in shares if each.starts_on <= day <= each.ends_on)) > 100:
                raise row.refuse("share_pct", f"the shares of {group!r} come to {total}%, which is over 100")
    return [share for shares in by_group.values() for share in shares]


def read_allowances(site: SiteDirectory) -> dict[str, Timeline[Decimal | None]]:
    timelines: dict[str, Timeline[Decimal | None]] = defaultdict(dict)
    for row in read_sheet(site.root / "groups.csv", ["group_name"]):
        since = row.date("from")
        amount = row.amount("monthly_allowance", site.config.currency or "") if row.text("monthly_allowance") else None
        timelines[site.group_of(row)][instant(since, site.zone) if since else ALWAYS] = amount
    return timelines


def allowances_in(month: str, timelines: dict[str, Timeline[Decimal | None]], zone: str) -> dict[str, Decimal]:
    """Each group's monthly allowance as it stands at the month's end."""
    end = bounds(month, zone)[1] - 1
    return {group: amount for group, timeline in timelines.items() if (amount := value_at(timeline, end))}


def _credible(row: SheetRow, column: str, amount: Decimal) -> Decimal:
    if amount >= MOST_MONEY:
        raise row.refuse(column, f"{amount:,} is too large to be meant")
    return amount
