"""What is left of each allocation, and when it runs out. It needs no rates, unless the unit is money."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from assets.billing.drawing import PACE_DAYS, Budget, Use, history
from assets.billing.priced import BILLED_USAGE, billing_cards, refunds
from assets.billing.sheets import MONEY_UNIT, read_allocations
from assets.engine import database as db
from assets.engine.calendar import days
from assets.engine.inputs import Months, given
from assets.engine.models import Model, Recipe
from assets.engine.sql import script
from assets.ledger.columns import GROUP
from assets.ledger.daily import DAILY_USAGE
from assets.ledger.feeds import SURVEYED, survey
from assets.ledger.pricing.rating import Cards, rating
from assets.ledger.usage import USAGE, unit_cards
from assets.months import DAY, local_time, now, shift
from assets.site.directory import SiteDirectory
from assets.tables import CLUSTER, DATE, MONTH, TEXT, Column, numbers, texts

DAY_COLUMN = Column("day", DATE, "In the site's zone.")


def has_allocations(site: SiteDirectory) -> bool:
    return bool(read_allocations(site))


@given(month=TEXT, group_name=TEXT, unit=TEXT)
def allocated(site: SiteDirectory, months: Months) -> list[tuple[str, str, str]]:
    rows = set()
    for each in read_allocations(site):
        first = shift(f"{each.starts_on:%Y-%m}", -2)  # the pace of a new allocation may come from the months before it
        rows |= {(month, each.group_name, each.unit) for month in months if first <= month <= f"{each.ends_on:%Y-%m}"}
    return sorted(rows)


def _allocated_months(site: SiteDirectory) -> set[str]:
    return {str(month) for month, _, _ in allocated.rows(site, site.store.months(USAGE))}


def _months_that_need_jobs(site: SiteDirectory) -> set[str]:
    """Money and refunds are known only job by job."""
    months = sorted(_allocated_months(site))
    with_money = {str(month) for month, _, unit in allocated.rows(site, months) if unit == MONEY_UNIT}
    return with_money | {str(row[0]) for row in refunds.rows(site, months)}


def _cards(site: SiteDirectory, months: Months) -> Cards:
    """A month that is not billed may still have service units."""
    of_units = unit_cards(site, months)
    return {month: cards or of_units.get(month, []) for month, cards in billing_cards(site, months).items()}


DAILY_USE = Model(
    "daily_use",
    "cache",
    "a group's use in one unit on one day",
    (*(MONTH, CLUSTER, GROUP, DAY_COLUMN), *texts(unit="As allocated."), *numbers(used="How much.")),
    is_monthly=True,
    months=_allocated_months,
    reads=(DAILY_USAGE, allocated),
    sql=(script("billing/drawn_by_day", "drawn"), "billing/daily_use"),
    variants=(
        Recipe(
            months=_months_that_need_jobs,
            reads=(USAGE, refunds, *rating(_cards), allocated, days),
            sql=(*BILLED_USAGE, script("billing/drawn_by_job", "drawn"), "billing/daily_use"),
        ),
    ),
)


def latest_evidence(site: SiteDirectory) -> datetime:
    found = survey(site)
    return local_time(max(map(found.latest, found.clusters), default=int(now() // DAY) * DAY), site.zone)


def _known_days(site: SiteDirectory, latest: datetime) -> float:
    """Of the last 30."""
    first_month = min(site.store.months(USAGE), default="")
    with db.opened({"usage": site.store.month_file(USAGE, first_month)}) as database:
        (first,) = db.fetch(database, "select epoch(min(started_at)) as used_at from usage")
    days_since_first: float = (latest.timestamp() - (first["used_at"] or 0)) / DAY
    return min(max(days_since_first, 1), PACE_DAYS)


ALLOCATION = (
    *(GROUP, *texts(name="The allocation's name.", cluster="The cluster that it is for; null for all.")),
    *texts(unit="A measure, or `money`."),
    *(Column("starts_on", DATE, "Its first day."), Column("ends_on", DATE, "Its last day.")),
    *numbers(granted="Its amount.", used="Drawn on it, less refunds.", remaining="Negative if it is overdrawn."),
)
RUNS_OUT = Column(
    "runs_out_on", DATE, "The day it ran out, else the day it will at the last 30 days' pace; null if it will last."
)
HISTORY = (*ALLOCATION, DAY_COLUMN, RUNS_OUT, *numbers(line="Its place among the allocations."))


@given(DAILY_USE.name, USAGE.name, *SURVEYED, **{column.name: column.type for column in HISTORY})
def drawn_down(site: SiteDirectory, months: Months) -> Iterator[Sequence[object]]:
    uses, budgets = defaultdict(list), defaultdict(list)
    with db.opened(site.store.views(DAILY_USE)) as database:
        query = "select group_name, unit, day, cluster, used from daily_use order by all"
        for group, unit, *use in database.execute(query).fetchall():
            uses[group, unit].append(Use(*use))
    for line, allocation in enumerate(read_allocations(site)):
        budgets[allocation.group_name, allocation.unit].append(Budget(line, allocation))
    latest = latest_evidence(site)
    known_days = _known_days(site, latest)
    for key, rivals in budgets.items():
        yield from history(rivals, uses[key], latest, known_days)


BUDGET_HISTORY = Model(
    "budget_history",
    "reports",
    "an allocation at the end of a day on which it was drawn on, of its first day, and of its latest",
    HISTORY,
    is_needed=has_allocations,
    reads=(drawn_down,),
    sql=("billing/budget_history",),
)


@given(*SURVEYED, today=DATE)
def latest_day(site: SiteDirectory, months: Months) -> list[tuple[str]]:
    return [(latest_evidence(site).date().isoformat(),)]


BUDGETS = Model(
    "budgets",
    "reports",
    "an allocation, as of the latest evidence",
    (
        *ALLOCATION,
        *numbers(used_pct="Used over granted.", elapsed_pct="The part of its days that has passed."),
        RUNS_OUT,
    ),
    is_needed=has_allocations,
    reads=(BUDGET_HISTORY, latest_day),
    sql=("billing/budgets",),
)

BUDGETING = (BUDGETS, BUDGET_HISTORY)
