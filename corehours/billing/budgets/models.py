"""What is left of each allocation, and when it runs out. It needs no rates, unless the unit is money."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from corehours.billing.allocation_credits.balances import Balances
from corehours.billing.allocation_credits.models import DRAWS, draws_of
from corehours.billing.budgets.burn_down import PACE_DAYS, Records, budgets_of, foreseen_use, history
from corehours.billing.daily_group_costs.models import DAILY_GROUP_COSTS, DAY_COLUMN, stored_uses
from corehours.billing.daily_group_costs.uses import as_whole
from corehours.billing.inputs import BillingInputs
from corehours.billing.owner_shares.models import Entitlements
from corehours.capacity.models import AVAILABILITY
from corehours.coverage.models import COVERAGE
from corehours.coverage.of_clusters import coverage, latest_record_of_site
from corehours.engine import database as db
from corehours.engine.inputs import Months, given
from corehours.engine.models import Model
from corehours.ledger.usage.models import USAGE
from corehours.months import DAY, HOUR, instant, length, local_time, now, subtract
from corehours.reports.cluster_months.models import describe_missing
from corehours.runs.columns import GROUP
from corehours.site.allocations import read_allocations
from corehours.site.directory import SiteDirectory
from corehours.tables import DATE, TEXT, TEXTS, Column, flags, numbers, texts


def has_allocations(site: SiteDirectory) -> bool:
    return any(not each.is_owned for each in read_allocations(site))


def latest_evidence(site: SiteDirectory) -> datetime:
    """The time of the site's latest record, in its zone; without records, the start of today in UTC."""
    return local_time(latest_record_of_site(site) or int(now() // DAY) * DAY, site.zone)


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
    GROUP.meaning("The group, or `NAME=VALUE` for an allocation that groups share."),
    *texts(name="The allocation's name.", cluster="The cluster that it is for; null for all."),
    *texts(unit="A measure, or `money`."),
    *(Column("starts_on", DATE, "Its first day."), Column("ends_on", DATE, "Its last day.")),
    *numbers(granted="Its amount.", used="Drawn on it, less refunds.", remaining="Negative if it is overdrawn."),
)
RUNS_OUT = Column(
    "runs_out_on", DATE, "The day it ran out, else the day it will at the last 30 days' pace; null if it will last."
)
KIND = (
    *flags(covers="What is drawn on it is not charged."),
    *texts(renews="`month`, `quarter` or `year`; the row is then one such period."),
    Column("shared_by", TEXTS, "The groups that share it; null for a group's own."),
)
HISTORY = (*ALLOCATION, DAY_COLUMN, RUNS_OUT, *numbers(line="Its place among the budgets."), *KIND)


def _balances(site: SiteDirectory) -> Balances:
    """The balances as the stored draws leave them."""
    balances = Balances(Entitlements(site))
    with site.store.opened(DRAWS) as database:
        query = "select balance, unit, day, exact_sum(drawn) from draws where drawn > 0 group by all"
        for balance, unit, day, drawn in database.execute(query).fetchall():
            balances.drawn[balance][day] = as_whole(drawn, unit)
    return balances


@given(
    *(DRAWS.name, DAILY_GROUP_COSTS.name, USAGE.name, COVERAGE.name, AVAILABILITY.name),
    **{column.name: column.type for column in HISTORY},
)
def burn_down_rows(site: SiteDirectory, months: Months) -> Iterator[Sequence[object]]:
    """The rows of `budget_history`: what was used of each budget by each day, and when it runs out."""
    billing, latest, uses = BillingInputs(site), latest_evidence(site), stored_uses(site)
    budgets, balances = budgets_of(billing.allocations, latest.date(), uses, site.groups.timelines), _balances(site)
    for budget in budgets:
        budget.take(balances.drawn[budget.balance])
    ahead = foreseen_use(budgets, uses, latest, _recent_records(site, latest))
    foreseen = Balances(balances.entitlements)
    for _, draws in draws_of(balances, ahead, billing.budgets, billing.snapshot, charged=None):
        for draw in draws:
            foreseen.drawn[draw.account.balance][draw.use.day] += draw.drawn
    for budget in budgets:
        budget.take(foreseen.drawn[budget.balance], is_foreseen=True)
    for line, budget in enumerate(budgets):
        yield from history(budget, line, latest.date())


BUDGET_HISTORY = Model(
    "budget_history",
    "reports",
    "an allocation at the end of a day on which it was drawn on, of its first day, and of its latest",
    HISTORY,
    is_needed=has_allocations,
    reads=(burn_down_rows,),
    sql=("billing/budgets/budget_history",),
)


@given(COVERAGE.name, today=DATE)
def latest_day(site: SiteDirectory, months: Months) -> list[tuple[str]]:
    """One row: the day of the site's latest record, which budgets take for today."""
    return [(latest_evidence(site).date().isoformat(),)]


@given(COVERAGE.name, only_cluster=TEXT, starts_on=DATE, ends_on=DATE, missing_records=TEXT)
def missing_records_of(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, str, str]]:
    """For each period of an allocation in which records are missing, which those are, in words.

    It was drawn on in that time, or may have been.
    """
    records_end = latest_record_of_site(site) or 0
    today = latest_evidence(site).date()
    periods = (period for each in read_allocations(site) for period in each.periods(today))
    for only, first, last in sorted({(each.cluster or "", each.starts_on, each.ends_on) for each in periods}):
        within = instant(first, site.zone), instant(last, site.zone) + DAY
        clusters = [cluster for name, cluster in coverage(site).items() if only in ("", name)]
        if lacks := [
            text for cluster in clusters if (text := describe_missing(cluster, records_end, within, site.zone))
        ]:
            yield only, str(first), str(last), "; ".join(lacks)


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
        *KIND,
    ),
    is_needed=has_allocations,
    reads=(BUDGET_HISTORY, latest_day, missing_records_of),
    sql=("billing/budgets/budgets",),
)

BUDGETING = (BUDGETS, BUDGET_HISTORY)
