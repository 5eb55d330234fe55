"""`allocations.csv`: what each group is given, be it a budget, something that covers its charges, or nodes it owns."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cache
from itertools import count

from dateutil.relativedelta import relativedelta

from corehours.measures import ALL_MEASURES, CORE_HOURS, GPU_HOURS
from corehours.months import DAY, EARLIEST, FOREVER, local_time
from corehours.site.directory import SiteDirectory
from corehours.site.organisation import stretches
from corehours.site.sheets import SheetRow, heading, read_sheet
from corehours.site.spelling import folded, nearest

MONEY_UNIT = "money"
UNITS = {each.name: each.label for each in ALL_MEASURES} | {MONEY_UNIT: "Money"}
OWNED_UNITS = {"cores": CORE_HOURS.name, "gpus": GPU_HOURS.name}  # and what owning them entitles to
EVERY_GROUP = "*"
TOP_ACCOUNT = "top_account"
RENEWALS = {"month": 1, "quarter": 3, "year": 12}
SPELLINGS = {"monthly": "month", "quarterly": "quarter", "yearly": "year", "annually": "year"}
ANSWERS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0", ""), False)


@dataclass(frozen=True)
class Allocation:
    place: str = field(compare=False)
    holder: str  # a group, `*`, or `NAME=VALUE`
    name: str
    cluster: str | None
    unit: str
    starts_on: date
    ends_on: date
    granted: float
    covers: bool = False
    renews: str | None = None
    gpu_type: str | None = None
    top_account: str | None = None  # if that is what shares it
    members: dict[str, list[tuple[date, date]]] | None = None  # if a column of groups.csv says who shares it, and when

    @property
    def is_shared(self) -> bool:
        return self.top_account is not None or self.members is not None

    @property
    def is_owned(self) -> bool:
        return self.unit in OWNED_UNITS

    @property
    def groups(self) -> list[str] | None:
        """The groups that can draw on the allocation; None if any can."""
        if self.members is not None:
            return list(self.members)
        return None if self.holder == EVERY_GROUP or self.top_account else [self.holder]

    @property
    def identity(self) -> tuple[str | None, ...]:
        """What tells this allocation from others. It stays the same when the amount or the dates are changed."""
        return self.holder, self.name, self.unit, self.cluster, self.gpu_type

    def overlaps(self, first: date, last: date) -> bool:
        return self.starts_on <= last and first <= self.ends_on

    def periods(self, until: date, since: date = date.min) -> Iterator["Allocation"]:
        """The allocation's first period, and each renewal that begins by `until`; but none that ends before `since`."""
        if not self.renews:
            yield from [self] if since <= self.ends_on else []
            return
        step, first = RENEWALS[self.renews], self.starts_on
        months_passed = 12 * (since.year - first.year) + since.month - first.month - 1
        for number in count(max(months_passed // step, 0)):
            starts_on = _months_later(first, step * number)
            if number and starts_on > min(until, self.ends_on):
                return
            ends_on = min(_months_later(first, step * (number + 1)) - timedelta(1), self.ends_on)
            if since <= ends_on:
                yield replace(self, starts_on=starts_on, ends_on=ends_on)


@cache  # allocations mostly share their dates
def _months_later(day: date, months: int) -> date:
    return day + relativedelta(months=months)


def read_allocations(site: SiteDirectory) -> list[Allocation]:
    allocations = []
    covering: dict[object, list[Allocation]] = defaultdict(list)
    needed = ["group_name", "name", "from", "to", "amount", "unit"]
    for row in read_sheet(site.root / "allocations.csv", needed, ["cluster", "covers", "renews", "gpu_type"]):
        allocations.append(each := _with_sharers(site, row, _allocation(site, row)))
        if each.covers:
            if any(other.overlaps(each.starts_on, each.ends_on) for other in covering[each.identity]):
                raise row.refuse("name", "an earlier row covers the same under this name; give this one another")
            covering[each.identity].append(each)
    return allocations


def _allocation(site: SiteDirectory, row: SheetRow) -> Allocation:
    if (unit := heading(row.required("unit"))) not in (units := (*UNITS, *OWNED_UNITS)):
        raise row.refuse("unit", f"{row.cells['unit']!r} is not a unit{nearest(unit, units)}")
    if (covers := (row.text("covers") or "").lower()) not in ANSWERS:
        raise row.refuse("covers", "write `yes`, or leave it empty")
    renews = (row.text("renews") or "").lower()
    if (renews := SPELLINGS.get(renews, renews)) not in (*RENEWALS, "", "no", "never"):
        raise row.refuse("renews", "write `month`, `quarter` or `year`, or leave it empty")
    if unit in OWNED_UNITS and not row.text("cluster"):
        raise row.refuse("cluster", f"say on which cluster these {unit} are owned")
    if unit in OWNED_UNITS and renews in RENEWALS:
        raise row.refuse("renews", "an owner is entitled afresh each month; leave it empty")
    if row.text("gpu_type") and unit not in ("gpus", GPU_HOURS.name):
        raise row.refuse("gpu_type", "it goes with the unit gpus or gpu_hours")
    row.required("from"), row.required("to")
    return Allocation(
        row.place,
        site.group_of(row),
        row.required("name"),
        site.respelled.cluster_of(row),
        unit,
        *row.days(),
        granted=float(row.number("amount", site.config.currency or "")),
        covers=ANSWERS[covers],
        renews=renews if renews in RENEWALS else None,
        gpu_type=(row.text("gpu_type") or "").lower() or None,
    )


def _with_sharers(site: SiteDirectory, row: SheetRow, allocation: Allocation) -> Allocation:
    name, sign, value = allocation.holder.partition("=")
    if not sign or allocation.holder in site.groups.timelines:
        return allocation
    column, value = heading(name), value.strip()
    allocation = replace(allocation, holder=f"{column}={value}")
    if column in site.groups.columns:
        return replace(allocation, members=_members(site, column, value))
    if column != TOP_ACCOUNT:
        hint = nearest(column, (*site.groups.columns, TOP_ACCOUNT))
        raise row.refuse(
            "group_name", f"groups.csv has no {f'column {column}{hint}' if site.groups.timelines else 'rows'}"
        )
    return replace(allocation, top_account=site.respelled.names.of("account").of(value))


def _members(site: SiteDirectory, column: str, value: str) -> dict[str, list[tuple[date, date]]]:
    """The groups that have this value in a column of groups.csv, each with the ranges of days on which they do.

    A group that moves within a day is a member of where it ends that day.
    """
    members = defaultdict(list)
    for group, timeline in site.groups.timelines.items():
        for cells, *stretch in stretches(timeline, (EARLIEST, FOREVER - DAY)):
            if cells and folded(cells[column]) == folded(value):
                first, following = (local_time(at, site.zone).date() for at in stretch)
                members[group].append((first, following - timedelta(1)))
    return dict(members)
