"""A group's use on one day, as allocations see it. Its amounts are whole numbers, so that no bill rests on a float."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from corehours.engine import database as db
from corehours.measures import MEASURES, PRICED_MEASURES
from corehours.site.allocations import MONEY_UNIT, Allocation

COSTS = {each.name: f"cost_of_{each.name}" for each in PRICED_MEASURES}
AMOUNTS = (*(each.name for each in MEASURES), *COSTS.values(), MONEY_UNIT)

# The units of `in_cents` in engine/macros.sql: an hour in microseconds, and that times a price and a factor.
ONE_HOUR = 3_600_000_000
CENT = ONE_HOUR * 10**10 * 10**6 // 100


@dataclass(slots=True)
class Use:
    group_name: str
    cluster: str
    gpu_type: str | None
    top_account: str | None
    day: date
    amounts: defaultdict[str, int]  # by unit; and each measure's cost

    @property
    def stream(self) -> tuple[str, str, str | None, str | None]:
        """What tells this use from others on its day: its group, cluster, type of GPU and top account."""
        return self.group_name, self.cluster, self.gpu_type, self.top_account

    def draws_on(self, allocation: Allocation) -> bool:
        """Whether this use can be drawn on the allocation, given that its group can draw on it."""
        if not allocation.starts_on <= self.day <= allocation.ends_on:
            return False
        if allocation.members and not any(
            first <= self.day <= last for first, last in allocation.members[self.group_name]
        ):
            return False
        return (
            allocation.cluster in (None, self.cluster)
            and allocation.gpu_type in (None, self.gpu_type)
            and allocation.top_account in (None, self.top_account)
        )


def as_whole(amount: float, unit: str) -> int:
    return round(Decimal(repr(amount)) * _one(unit))


def in_unit(amount: int, unit: str) -> float:
    return amount / _one(unit)


def _one(unit: str) -> int:
    return 100 * CENT if unit == MONEY_UNIT else ONE_HOUR


def uses_in(database: db.Connection) -> list[Use]:
    """The rows of the database's view `daily_group_costs` as uses, earliest first."""
    sums = ", ".join(f"coalesce(sum({name}), 0) as {name}" for name in AMOUNTS)
    keys = "group_name, cluster, gpu_type, top_account, day"
    database.execute(f"create or replace table uses as select {keys}, {sums} from daily_group_costs group by all")
    (most,) = db.fetch(database, "select max(columns(*)) from uses")
    present = [name for name in AMOUNTS if most[name]]
    query = f"select {keys}, [{', '.join(present)}]::hugeint[] from uses order by day, {keys}"
    return [
        Use(group, cluster, gpu_type, account, day, defaultdict(int, zip(present, amounts, strict=True)))
        for group, cluster, gpu_type, account, day, amounts in database.execute(query).fetchall()
    ]
