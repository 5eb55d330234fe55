"""Each day's use and its cost, of the groups that have an allocation or whose funds change within the month."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from corehours.billing.inputs import BillingInputs
from corehours.billing.prices.models import LOADED_USAGE, billing_rate_cards, refunds
from corehours.capacity.records.models import ACCOUNTS
from corehours.engine import database as db
from corehours.engine.calendar import days
from corehours.engine.inputs import Input, Months, given
from corehours.engine.models import Model, Recipe
from corehours.engine.sql import script
from corehours.ledger.daily_usage.models import DAILY_USAGE
from corehours.ledger.rate_cards.rating import RateCards, rating
from corehours.ledger.usage.models import USAGE, unit_rate_cards
from corehours.measures import MEASURES, PRICED_MEASURES
from corehours.months import first_and_last_day, shift
from corehours.runs.columns import GROUP
from corehours.site.allocations import EVERY_GROUP, MONEY_UNIT, Allocation
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, DATE, FLAG, MONTH, TEXT, Column, Table, numbers, texts

DAY_COLUMN = Column("day", DATE, "In the site's zone.")
COSTS = {each.name: f"cost_of_{each.name}" for each in PRICED_MEASURES}
AMOUNTS = (*(each.name for each in MEASURES), *COSTS.values(), MONEY_UNIT)


@dataclass
class Use:
    group_name: str
    cluster: str
    gpu_type: str | None
    top_account: str | None
    day: date
    amounts: dict[str, float]  # by unit; and each measure's cost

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


@given(month=TEXT, group_name=TEXT, needs_costs=FLAG)
def allocated(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, bool]]:
    """For each month, the groups whose use is needed day by day, or `*` for all, and whether its cost is needed too."""
    billing = BillingInputs(site)
    for month in months:
        first, snapshot = first_and_last_day(month)[0], billing.snapshot(month)
        last = first_and_last_day(shift(month, 2))[1]  # a new allocation's pace may come from the months before it
        needed = {(group, True) for group in snapshot.funding_by_day}
        for each in (*snapshot.allocations, *billing.allocations):
            if each.overlaps(first, last):
                groups = [EVERY_GROUP] if each.groups is None else each.groups
                needed |= {(group, each.covers or each.unit == MONEY_UNIT) for group in groups}
        yield from ((month, *each) for each in sorted(needed))


def allocated_months(site: SiteDirectory) -> set[str]:
    """The months of usage in which some group's use is needed day by day."""
    return {str(row[0]) for row in allocated.rows(site, site.store.months(USAGE))}


def _months_that_need_jobs(site: SiteDirectory) -> set[str]:
    """The months that need costs or have refunds, and so are built from `usage`. Both are known only job by job."""
    months = sorted(allocated_months(site))
    with_costs = {str(month) for month, _, needs_costs in allocated.rows(site, months) if needs_costs}
    return with_costs | {str(row[0]) for row in refunds.rows(site, months)}


def _cards(site: SiteDirectory, months: Months) -> RateCards:
    """Each month's rate cards for billing, else those for service units, which a month that is not billed may have."""
    of_units = unit_rate_cards(site, months)
    return {
        month: rate_cards or of_units.get(month, []) for month, rate_cards in billing_rate_cards(site, months).items()
    }


def from_jobs(*rate_cards: Table | Input) -> Recipe:
    """The recipe that builds `daily_group_costs` from `usage` at these rate cards, with costs and refunds."""
    return Recipe(
        months=_months_that_need_jobs,
        reads=(USAGE, refunds, *rate_cards, allocated, days, ACCOUNTS),
        sql=(
            *LOADED_USAGE,
            "engine/by_utc_day",
            script("billing/daily_group_costs/from_jobs", "drawn"),
            "billing/daily_group_costs/daily_group_costs",
        ),
    )


DAILY_GROUP_COSTS = Model(
    "daily_group_costs",
    "cache",
    "what a group used on one day, less refunds, with one type of GPU and under one top account",
    (
        MONTH,
        GROUP,
        CLUSTER,
        *texts(gpu_type="The type of GPU.", top_account="The account under `root`."),
        DAY_COLUMN,
        *numbers(
            **dict.fromkeys(AMOUNTS, "The day's total, less refunds."), charged="`money`, with that of refunded jobs."
        ),
    ),
    is_monthly=True,
    months=allocated_months,
    reads=(DAILY_USAGE, allocated, ACCOUNTS),
    sql=(script("billing/daily_group_costs/from_daily_usage", "drawn"), "billing/daily_group_costs/daily_group_costs"),
    variants=(from_jobs(*rating(_cards)),),
)


def uses_in(database: db.Connection) -> list[Use]:
    """The rows of the database's view `daily_group_costs` as uses, earliest first."""
    amounts = ", ".join(f"coalesce({name}, 0)" for name in AMOUNTS)
    columns = f"group_name, cluster, gpu_type, top_account, day, [{amounts}]"
    query = f"select {columns} from daily_group_costs order by day, 1, 2, 3, 4"
    return [
        Use(group, cluster, gpu_type, account, day, dict(zip(AMOUNTS, amounts, strict=True)))
        for group, cluster, gpu_type, account, day, amounts in database.execute(query).fetchall()
    ]


def stored_uses(site: SiteDirectory) -> list[Use]:
    """The rows of the site's `daily_group_costs` as uses, earliest first."""
    with db.opened(site.store.views(DAILY_GROUP_COSTS)) as database:
        return uses_in(database)
