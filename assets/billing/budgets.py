"""What is left of each allocation, and when it runs out. It needs no rates, unless the unit is money."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from assets.billing.drawing import PACE_DAYS, Budget, Records, Use, history
from assets.billing.priced import BILLED_USAGE, billing_cards, refunds
from assets.billing.sheets import MONEY_UNIT, read_allocations
from assets.engine import database as db
from assets.engine.calendar import days
from assets.engine.inputs import Months, given
from assets.engine.models import Model, Recipe
from assets.engine.sql import script
from assets.ledger.columns import GROUP
from assets.ledger.coverage.models import COVERAGE
from assets.ledger.coverage.of_clusters import coverage, site_reach
from assets.ledger.daily import DAILY_USAGE
from assets.ledger.pricing.rating import Cards, rating
from assets.ledger.usage import USAGE, unit_cards
from assets.months import DAY, HOUR, instant, length, local_time, now, shift, subtract
from assets.reports.clusters import describe_missing
from assets.site.directory import SiteDirectory
from assets.tables import CLUSTER, DATE, MONTH, NUMBER, TEXT, Column, flags, numbers, texts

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
    return local_time(site_reach(site) or int(now() // DAY) * DAY, site.zone)


def _recent_records(site: SiteDirectory, latest: datetime) -> dict[str, Records]:
    """What each cluster's records cover of the last 30 days. A sparse log cannot tell a hole from a quiet time."""
    first_month = min(site.store.months(USAGE), default="")
    with db.opened({"usage": site.store.month_file(USAGE, first_month)}) as database:
        (first,) = db.fetch(database, "select epoch(min(started_at)) as used_at from usage")
    recently = max(latest.timestamp() - PACE_DAYS * DAY, first["used_at"] or 0), latest.timestamp()
    found = {}
    for name, cluster in coverage(site).items():
        is_sparse = all(each.is_sparse for each in cluster.feeds)
        known = subtract([recently], [] if is_sparse else cluster.missing(recently[1]))
        days = {
            local_time(at, site.zone).date() for start, end in known for at in (*range(int(start), int(end), HOUR), end)
        }
        found[name] = Records(
            local_time(known[-1][1], site.zone) if known else latest, days, max(length(known) / DAY, 1)
        )
    return found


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


@given(DAILY_USE.name, USAGE.name, COVERAGE.name, **{column.name: column.type for column in HISTORY})
def drawn_down(site: SiteDirectory, months: Months) -> Iterator[Sequence[object]]:
    uses, budgets = defaultdict(list), defaultdict(list)
    with db.opened(site.store.views(DAILY_USE)) as database:
        query = "select group_name, unit, day, cluster, used from daily_use order by all"
        for group, unit, *use in database.execute(query).fetchall():
            uses[group, unit].append(Use(*use))
    for line, allocation in enumerate(read_allocations(site)):
        budgets[allocation.group_name, allocation.unit].append(Budget(line, allocation))
    latest = latest_evidence(site)
    records = _recent_records(site, latest)
    for key, rivals in budgets.items():
        yield from history(rivals, uses[key], latest, records)


BUDGET_HISTORY = Model(
    "budget_history",
    "reports",
    "an allocation at the end of a day on which it was drawn on, of its first day, and of its latest",
    HISTORY,
    is_needed=has_allocations,
    reads=(drawn_down,),
    sql=("billing/budget_history",),
)


@given(COVERAGE.name, today=DATE)
def latest_day(site: SiteDirectory, months: Months) -> list[tuple[str]]:
    return [(latest_evidence(site).date().isoformat(),)]


@given(COVERAGE.name, line=NUMBER, missing_records=TEXT)
def lacking(site: SiteDirectory, months: Months) -> Iterator[tuple[int, str]]:
    """The allocations that were drawn on in a time for which there are no records, or may have been."""
    reach = site_reach(site) or 0
    for line, each in enumerate(read_allocations(site)):
        within = instant(each.starts_on, site.zone), instant(each.ends_on, site.zone) + DAY
        clusters = [cluster for name, cluster in coverage(site).items() if each.cluster in (None, name)]
        if lacks := [text for cluster in clusters if (text := describe_missing(cluster, reach, within, site.zone))]:
            yield line, "; ".join(lacks)


BUDGETS = Model(
    "budgets",
    "reports",
    "an allocation, as of the latest evidence",
    (
        *ALLOCATION,
        *numbers(used_pct="Used over granted.", elapsed_pct="The part of its days that has passed."),
        RUNS_OUT,
        *flags(is_partial="Records are missing, so `used` is a lower bound, and `remaining` an upper one."),
        *texts(missing_records="Which, and since when."),
    ),
    is_needed=has_allocations,
    reads=(BUDGET_HISTORY, latest_day, lacking),
    sql=("billing/budgets",),
)

BUDGETING = (BUDGETS, BUDGET_HISTORY)
