"""Each day's use and its cost, of the groups with an allocation, an allowance or a change of funds in the month."""

from collections.abc import Iterator

from corehours.billing.daily_group_costs.uses import AMOUNTS, Use, uses_in
from corehours.billing.inputs import BillingInputs
from corehours.billing.prices.models import LOADED_USAGE, billing_rate_cards, refunds
from corehours.billing.prices.pieces import PIECES, months_of_pieces
from corehours.capacity.records.models import ACCOUNTS
from corehours.engine import database as db
from corehours.engine.calendar import DAYS_BY_UTC_DAYS, days
from corehours.engine.inputs import Input, Months, given
from corehours.engine.models import Model, Recipe
from corehours.engine.sql import script
from corehours.ledger.daily_usage.models import DAILY_USAGE
from corehours.ledger.rate_cards.rating import RateCards, rating
from corehours.ledger.storage.models import STORAGE_USAGE
from corehours.ledger.usage.models import unit_rate_cards
from corehours.months import first_and_last_day, shift
from corehours.runs.columns import GROUP, USER
from corehours.site.allocations import EVERY_GROUP, MONEY_UNIT
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, DATE, FLAG, HUGE_INTEGER, MONTH, TEXT, Column, Table, texts

DAY_COLUMN = Column("day", DATE, "In the site's zone.")
STREAM = (GROUP, CLUSTER, *texts(gpu_type="The type of GPU.", top_account="The account under `root`."))


@given(month=TEXT, group_name=TEXT, needs_costs=FLAG)
def allocated(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, bool]]:
    """For each month, the groups whose use is needed day by day, or `*` for all, and whether its cost is needed too."""
    billing = BillingInputs(site)
    for month in months:
        first, snapshot = first_and_last_day(month)[0], billing.snapshot(month)
        last = first_and_last_day(shift(month, 2))[1]  # a new allocation's pace may come from the months before it
        needed = {(group, True) for group in (*snapshot.funding_by_day, *snapshot.allowances)}
        needed |= {(group, True) for group, timeline in billing.allowances.items() if any(timeline.values())}
        for each in (*snapshot.allocations, *billing.allocations):
            if each.overlaps(first, last):
                groups = [EVERY_GROUP] if each.groups is None else each.groups
                needed |= {(group, each.covers or each.unit == MONEY_UNIT) for group in groups}
        yield from ((month, *each) for each in sorted(needed))


def allocated_months(site: SiteDirectory) -> set[str]:
    """The months of usage in which some group's use is needed day by day."""
    return {str(row[0]) for row in allocated.rows(site, months_of_pieces(site))}


def _months_that_need_jobs(site: SiteDirectory) -> set[str]:
    """The months that need costs, or have refunds or storage. `daily_usage` knows of none of those."""
    months = sorted(allocated_months(site))
    with_costs = {str(month) for month, _, needs_costs in allocated.rows(site, months) if needs_costs}
    with_storage = {*months}.intersection(site.store.months(STORAGE_USAGE))
    return with_costs | with_storage | {str(row[0]) for row in refunds.rows(site, months)}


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
        reads=(PIECES, refunds, *rate_cards, allocated, days, ACCOUNTS),
        sql=(
            *LOADED_USAGE,
            DAYS_BY_UTC_DAYS,
            script("billing/daily_group_costs/from_jobs", "drawn"),
            script("billing/daily_group_costs/by_day", keys=("resolved_rate", "dearest", "has_whole_job_price")),
            "billing/daily_group_costs/daily_group_costs",
        ),
    )


DAILY_GROUP_COSTS = Model(
    "daily_group_costs",
    "cache",
    "what a user of a group used on one day, less refunds, with one type of GPU and under one top account",
    (
        *(MONTH, DAY_COLUMN, *STREAM, USER),
        *(Column(name, HUGE_INTEGER, "The day's total, less refunds, in the units of `in_cents`.") for name in AMOUNTS),
    ),
    is_monthly=True,
    months=allocated_months,
    weight=4,  # with many users, nearly every run gives a row of thirty huge numbers
    reads=(DAILY_USAGE, allocated, ACCOUNTS),
    sql=(
        script("billing/daily_group_costs/from_daily_usage", "drawn"),
        script("billing/daily_group_costs/by_day", keys=()),
        script("billing/daily_group_costs/unpriced", "daily_group_costs"),
    ),
    variants=(from_jobs(*rating(_cards)),),
)


def stored_uses(site: SiteDirectory, *names: str, first: str | None = None) -> Iterator[tuple[str, list[Use]]]:
    """Each month of the site's `daily_group_costs` from the first, with its uses and those of their amounts."""
    with db.opened({DAILY_GROUP_COSTS.name: site.store.files(DAILY_GROUP_COSTS, first)}) as database:
        yield from uses_in(database, names)
