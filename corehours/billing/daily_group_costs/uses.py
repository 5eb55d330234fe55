"""A group's use as allocations see it. Its amounts are whole numbers, so that no bill rests on a float."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from itertools import groupby, pairwise
from typing import NamedTuple

from corehours.engine import database as db
from corehours.engine import sql
from corehours.measures import ALL_MEASURES, PRICED_MEASURES
from corehours.site.allocations import MONEY_UNIT, Allocation

COSTS = {each.name: f"cost_of_{each.name}" for each in PRICED_MEASURES}
AMOUNTS = (*(each.name for each in ALL_MEASURES), *COSTS.values())

# The units of `in_cents` in engine/macros.sql: an hour in microseconds, and that times a price and a factor.
ONE_HOUR = 3_600_000_000
CENT = ONE_HOUR * 10**10 * 10**6 // 100
HALF_BITS = 62  # DuckDB hands over two small numbers far more quickly than one huge one


class Stream(NamedTuple):
    """What tells one use from others at the same time."""

    group_name: str
    cluster: str
    gpu_type: str | None
    top_account: str | None


class Use:
    """One stream's use on some days of a month. It is cut only where an allocation begins, ends or runs out.

    Of a use of several days, each amount is taken whole or not at all.
    """

    __slots__ = ("daily", "days", "left", "stream", "whole")

    def __init__(self, stream: Stream, days: list[date], daily: Mapping[str, list[int]]) -> None:
        self.stream, self.days, self.daily = stream, days, daily
        self.whole = {name: sum(amounts) for name, amounts in daily.items()}  # by measure; and each one's cost
        self.whole[MONEY_UNIT] = sum(self.whole.get(name, 0) for name in COSTS.values())
        self.left = defaultdict(int, self.whole)

    def copy(self) -> "Use":
        return Use(self.stream, self.days, self.daily)

    def left_by_day(self, unit: str) -> Iterable[int]:
        if len(self.days) == 1:
            return [self.left[unit]]
        names = COSTS.values() if unit == MONEY_UNIT else [unit]
        return map(sum, zip(*(self.daily[name] for name in names if self.left.get(name)), strict=True))

    def cut(self, stretches: Iterable[tuple[date, date]]) -> list["Use"]:
        """Its pieces, none of which lies only partly within a stretch from a first to a last day."""
        places = {0, len(self.days)}
        for first, last in stretches:
            places |= {bisect_left(self.days, first), bisect_right(self.days, last)}
        if len(places) == 2:
            return [self]
        left = {name: amounts for name, amounts in self.daily.items() if self.left[name]}
        return [
            Use(self.stream, self.days[start:end], {name: amounts[start:end] for name, amounts in left.items()})
            for start, end in pairwise(sorted(places))
        ]

    def cut_for(self, allocation: Allocation) -> list["Use"]:
        as_member = allocation.members.get(self.stream.group_name, ()) if allocation.members else ()
        return self.cut([(allocation.starts_on, allocation.ends_on), *as_member])

    def draws_on(self, allocation: Allocation) -> bool:
        """Whether this use can be drawn on the allocation, given that its group can, and that it was cut for it."""
        day, stream = self.days[0], self.stream
        if not allocation.starts_on <= day <= allocation.ends_on:
            return False
        if allocation.members and not any(
            first <= day <= last for first, last in allocation.members[stream.group_name]
        ):
            return False
        return (
            allocation.cluster in (None, stream.cluster)
            and allocation.gpu_type in (None, stream.gpu_type)
            and allocation.top_account in (None, stream.top_account)
        )


def as_whole(amount: float, unit: str) -> int:
    return round(Decimal(repr(amount)) * _one(unit))


def in_unit(amount: int, unit: str) -> float:
    return amount / _one(unit)


def _one(unit: str) -> int:
    return 100 * CENT if unit == MONEY_UNIT else ONE_HOUR


def uses_in(database: db.Connection, names: tuple[str, ...] = AMOUNTS) -> Iterator[tuple[str, list[Use]]]:
    """Each month of the database's view `daily_group_costs`, in order, with its uses and those of their amounts."""
    database.execute(sql.text("billing/daily_group_costs/uses", names=names))
    (most,) = db.fetch(database, "select max(columns(*)) from uses")
    present = [name for name in names if most[name]]
    halves = [
        f"({name} >> {HALF_BITS})::bigint as high_{name}, ({name} & {2**HALF_BITS - 1})::bigint as low_{name}"
        for name in present
    ]
    keys = ", ".join(Stream._fields)
    for (month,) in database.execute("select distinct month from uses order by all").fetchall():
        query = f"select {keys}, day, {', '.join(halves)} from uses where month = $month order by {keys}, day"
        columns = database.execute(query, {"month": month}).fetchnumpy()
        days = columns["day"].astype("datetime64[D]").tolist()
        daily = {
            name: (columns[f"high_{name}"].astype(object) << HALF_BITS | columns[f"low_{name}"].astype(object)).tolist()
            for name in present
        }
        uses, end = [], 0
        for stream, rows in groupby(zip(*(columns[name].tolist() for name in Stream._fields), strict=True)):
            start, end = end, end + len(list(rows))
            uses.append(Use(Stream(*stream), days[start:end], {name: daily[name][start:end] for name in present}))
        yield month, uses
