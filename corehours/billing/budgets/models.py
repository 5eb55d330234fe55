"""What is left of each allocation, and when it runs out. It needs no rates, unless the unit is money."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta

from corehours.billing.allocation_credits.balances import Account
from corehours.billing.allocation_credits.draws import DRAWS, draws_of, stored_balances
from corehours.billing.allocation_credits.models import DAILY_DRAWS, inexact_use
from corehours.billing.budgets.burn_down import PACE_DAYS, Budget, Records, budgets_of, foreseen_use
from corehours.billing.daily_group_costs.models import DAILY_GROUP_COSTS, DAY_COLUMN, stored_uses
from corehours.billing.daily_group_costs.uses import AMOUNTS, in_unit
from corehours.billing.inputs import BillingInputs
from corehours.capacity.models import AVAILABILITY
from corehours.capacity.records.models import ACCOUNTS
from corehours.coverage.file_systems import READINGS, file_systems, unread_days
from corehours.coverage.models import COVERAGE
from corehours.coverage.of_clusters import coverage, latest_record_of_site
from corehours.engine import database as db
from corehours.engine.calendar import calendar
from corehours.engine.inputs import Months, given
from corehours.engine.models import Model
from corehours.ledger.usage.models import USAGE
from corehours.measures import STORAGE_MEASURES
from corehours.months import DAY, HOUR, instant, length, local_time, now, stretch_of, subtract
from corehours.reports.cluster_months.models import CLUSTER_MONTHS, describe_missing
from corehours.reports.hours.models import GROUP_HOURS
from corehours.reports.storage.models import STORAGE, STORAGE_MONTHS
from corehours.runs.columns import GROUP
from corehours.site.allocations import MONEY_UNIT
from corehours.site.directory import SiteDirectory
from corehours.tables import DATE, FLAG, NUMBER, TEXT, TEXTS, Column, flags, numbers, texts


def has_allocations(site: SiteDirectory) -> bool:
    return any(not each.is_owned for each in site.allocations)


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
    for name, each in file_systems(site).items():
        if days := {day for day in each.standing if 0 <= (latest.date() - day).days < PACE_DAYS}:
            found.setdefault(
                name, Records(local_time(stretch_of(max(each.standing), site.zone)[1], site.zone), days, len(days))
            )
    return found


TOLERANCE = 1e-9
GRANT = (
    GROUP.meaning("The group, or `NAME=VALUE` for an allocation that groups share."),
    *texts(name="The allocation's name.", cluster="The cluster that it is for; null for all."),
    *texts(unit="A measure, or `money`."),
    *(Column("starts_on", DATE, "Its first day."), Column("ends_on", DATE, "Its last day.")),
    *numbers(granted="Its amount."),
)
ALLOCATION = (*GRANT, *numbers(used="Drawn on it, less refunds.", remaining="Negative if it is overdrawn."))
RUNS_OUT = Column(
    "runs_out_on", DATE, "The day it ran out, else the day it will at the last 30 days' pace; null if it will last."
)
KIND = (
    *flags(covers="What is drawn on it is not charged."),
    *texts(renews="`month`, `quarter` or `year`; the row is then one such period."),
    Column("shared_by", TEXTS, "The groups that share it at any time; null for a group's own."),
)
IS_PARTIAL, IS_ESTIMATE = flags(
    is_partial="Records are missing, so `used` is a lower bound, and `remaining` an upper one.",
    is_estimate="Some of the use that draws on it is estimated.",
)
BOUNDS = flags(
    is_undercounted="Some of the use that draws on it is a lower bound.",
    is_overcounted="Some is an upper bound.",
)
MEMBERS = Column(
    "members", TEXTS, "The groups that draw on it on that day: its own, or those of `shared_by` that belong."
)
HISTORY = (
    *ALLOCATION,
    DAY_COLUMN,
    RUNS_OUT,
    *numbers(line="Its place among the budgets."),
    *KIND,
    IS_PARTIAL,
    IS_ESTIMATE,
    MEMBERS,
    *BOUNDS,
)


def _foreseen_ends(site: SiteDirectory, budgets: list[Budget], latest: datetime) -> dict[Account, date]:
    """The day on which each budget that has something left will run out, if it will."""
    billing, balances = BillingInputs(site), stored_balances(site, site.store.months(DRAWS))
    left = {each.account: balances.left(each.account) for each in budgets}
    lasting = [each for each in budgets if left[each.account]]
    first = f"{latest - timedelta(PACE_DAYS):%Y-%m}"
    recent = (use for _, own in stored_uses(site, *AMOUNTS, first=first) for use in own)
    ahead = foreseen_use(lasting, recent, latest, _recent_records(site, latest))
    drawn = defaultdict(list)
    for _, draws in draws_of(balances, ahead, billing.budgets, billing.snapshot, charged=None):
        for draw in draws:
            drawn[draw.account.balance, draw.account.period.starts_on].append((draw.use.days[-1], draw.drawn))
    ends = {}
    for account, _ in lasting:
        for day, amount in sorted(drawn.get((account.balance, account.period.starts_on), ())):
            left[account] -= amount
            if amount and in_unit(left[account], account.period.unit) <= TOLERANCE * account.period.granted:
                ends[account] = day
                break
    return ends


@given(
    *(DRAWS.name, DAILY_GROUP_COSTS.name, USAGE.name, COVERAGE.name, AVAILABILITY.name),
    **{column.name: column.type for column in (*GRANT, *KIND)},
    **{"line": NUMBER, "balance": TEXT, "foreseen_end": DATE},
)
def budget_rows(site: SiteDirectory, months: Months) -> Iterator[Sequence[object]]:
    """Each budget, with the day on which it is foreseen to run out."""
    latest, uses = latest_evidence(site), (use for _, own in stored_uses(site) for use in own)
    budgets = budgets_of(BillingInputs(site).allocations, latest.date(), uses, site.groups.timelines)
    ends = _foreseen_ends(site, budgets, latest)
    for line, (account, groups) in enumerate(budgets):
        period = account.period
        yield (
            *(account.own_group or period.holder, period.name, period.cluster, period.unit),
            *(str(period.starts_on), str(period.ends_on), period.granted),
            *(period.covers, period.renews, groups if period.is_shared else None),
            *(line, account.balance, str(ends[account]) if account in ends else None),
        )


@given(COVERAGE.name, today=DATE)
def latest_day(site: SiteDirectory, months: Months) -> list[tuple[str]]:
    """One row: the day of the site's latest record, which budgets take for today."""
    return [(latest_evidence(site).date().isoformat(),)]


@given(ACCOUNTS.name, group_name=TEXT, only_cluster=TEXT, member=TEXT, first_day=DATE, last_day=DATE, belongs=FLAG)
def memberships(site: SiteDirectory, months: Months) -> Iterator[Sequence[object]]:
    """For each shared allocation's holder, when groups.csv or the tree of accounts puts a group in or out."""
    places = site.store.rows(ACCOUNTS)
    shared = {(each.holder, each.cluster or ""): each for each in site.allocations if each.is_shared}
    for key, each in shared.items():
        for group, days in (each.members or {}).items():
            yield from ((*key, group, str(first), str(last), True) for first, last in days)
        for row in (row for row in places if each.top_account and each.cluster in (None, row["cluster"])):
            first, following = (local_time(row[end], site.zone).date() for end in ("accounts_from", "accounts_to"))
            belongs = row["lineage"][1:2] == [each.top_account]
            yield *key, row["account"], str(first), str(following - timedelta(1)), belongs


BUDGET_HISTORY = Model(
    "budget_history",
    "reports",
    "an allocation at the end of its first day, its latest, and each on which it was drawn on or its members changed",
    HISTORY,
    is_needed=has_allocations,
    reads=(
        *(budget_rows, memberships, DAILY_DRAWS, latest_day, calendar),
        *(GROUP_HOURS, STORAGE, CLUSTER_MONTHS, STORAGE_MONTHS),
    ),
    digests="billing/budgets/doubt_digests",
    sql=(*inexact_use(GROUP_HOURS), "billing/budgets/budget_history"),
    variables={"tolerance": TOLERANCE},
)


@given(COVERAGE.name, READINGS, only_cluster=TEXT, unit=TEXT, starts_on=DATE, ends_on=DATE, missing_records=TEXT)
def missing_records_of(site: SiteDirectory, months: Months) -> Iterator[tuple[str, ...]]:
    """For each period of an allocation in which records are missing, which those are, in words.

    It was drawn on in that time, or may have been.
    """
    records_end = latest_record_of_site(site) or 0
    today = latest_evidence(site).date()
    periods = (period for each in site.allocations for period in each.periods(today))
    holes, of_storage = list(unread_days(site)), [each.name for each in STORAGE_MEASURES]
    kinds = {(each.cluster or "", each.unit, each.starts_on, each.ends_on) for each in periods}
    for only, unit, first, last in sorted(kinds):
        within = instant(first, site.zone), instant(last, site.zone) + DAY
        clusters = [cluster for name, cluster in coverage(site).items() if only in ("", name)]
        lacks = [describe_missing(each, records_end, within, site.zone) for each in clusters if unit not in of_storage]
        if unit in (MONEY_UNIT, *of_storage):
            own = (each for each in holes if only in ("", each.cluster))
            lacks += [each.in_words for each in own if each.first <= min(last, today) and first <= each.last]
        if any(lacks):
            yield only, unit, str(first), str(last), "; ".join(filter(None, lacks))


BUDGETS = Model(
    "budgets",
    "reports",
    "an allocation, as of the latest evidence",
    (
        *ALLOCATION,
        *numbers(used_pct="Used over granted.", elapsed_pct="The part of its days that has passed."),
        RUNS_OUT,
        IS_PARTIAL,
        *texts(missing_records="Which, and since when."),
        *KIND,
        *flags(has_ended="Its last day is before the latest evidence."),
        IS_ESTIMATE,
        MEMBERS.meaning(
            "Who draws on it now, or on its nearest day: its own group, or those of `shared_by` that belong."
        ),
        *BOUNDS,
    ),
    is_needed=has_allocations,
    reads=(BUDGET_HISTORY, latest_day, missing_records_of),
    sql=("billing/budgets/budgets",),
)

BUDGETING = (BUDGETS, BUDGET_HISTORY)
