"""Usage added up by day. The reports of hours and utilization start from here, and not from the runs."""

from collections.abc import Iterator

from corehours.capacity.models import AVAILABILITY
from corehours.capacity.records.models import ACCOUNTS
from corehours.coverage.models import uncovered
from corehours.engine.calendar import calendar, days
from corehours.engine.inputs import Months, given
from corehours.engine.models import BY_OWN_MONTH, ByKind, Model
from corehours.engine.sql import script
from corehours.ledger.daily_usage.doubts import CODES
from corehours.ledger.jobs.models import JOBS
from corehours.ledger.totals.models import SHARED_RUNS
from corehours.ledger.usage.models import PLAIN, USAGE, WITH_UNITS
from corehours.measures import DIMENSIONS, MEASURES
from corehours.months import instant, local_time
from corehours.runs.columns import EVIDENCE, GROUP, HAS_CAPACITY, IS_ESTIMATE, IS_FAILED, IS_RESERVED_IDLE, USER
from corehours.site.directory import SiteDirectory
from corehours.site.organisation import ALWAYS
from corehours.tables import CLUSTER, DATE, INSTANT, MONTH, TEXT, Column, flags, instants, integers, numbers, texts


@given(zone=TEXT)
def site_zone(site: SiteDirectory, months: Months) -> list[tuple[str]]:
    return [(site.zone,)]


DAY_CUTS = Model(
    "day_cuts",
    "cache",
    "an instant, other than midnight, at which capacity begins to be known or an account moves",
    (MONTH, *instants(cut_at="The instant at which the day is cut.")),
    is_needed=lambda site: bool(site.store.footers(AVAILABILITY) or site.store.footers(ACCOUNTS)),
    reads=(AVAILABILITY, ACCOUNTS, calendar, site_zone),
    sql=("ledger/daily_usage/day_cuts",),
    digests=BY_OWN_MONTH,
)


@given(month=TEXT, changed_at=INSTANT)
def changes(site: SiteDirectory, months: Months) -> Iterator[tuple[str, float]]:
    """The instants, other than midnight, at which a row of groups.csv, `power` or `carbon` takes effect."""
    clusters = site.config.clusters.values()
    dates = {entry.start for card in (site.config.carbon, *(each.carbon for each in clusters)) for entry in card}
    dates |= {entry.start for each in clusters for entry in each.power}
    starts = {instant(each, site.zone) for each in dates}
    for at in sorted(starts.union(*site.groups.timelines.values()) - {ALWAYS}):
        day = local_time(at, site.zone).date()
        if at != instant(day, site.zone):
            yield f"{day:%Y-%m}", at


SUMMED = (
    *(each.in_usage for each in MEASURES),
    *numbers(
        excess_seconds="CPU time beyond what was held.",
        peak_gib_seconds="Peak memory × time.",
        allocated_gib_seconds="Allocated memory × time, of the runs whose peak is known.",
        limited_seconds="Core-seconds of ended runs that had a time limit.",
        allowed_seconds="What those limits allowed.",
    ),
)

VIEWS = ByKind("daily_rows", "daily_kinds", "day_kind")
READS = (days, DAY_CUTS, changes, uncovered, SHARED_RUNS)
SQL = (
    *("ledger/jobs/runs", "ledger/daily_usage/slices"),
    script("engine/by_utc_days", parts="slices", since="slice_from", until="slice_to"),
    script("ledger/daily_usage/daily_usage", VIEWS.rows, summed=tuple(each.name for each in SUMMED), codes=CODES),
    VIEWS.joined("daily_usage"),
)

DAILY_USAGE = Model(
    "daily_usage",
    "cache",
    "what one user held on one day, with one value of each dimension",
    (
        *(MONTH, Column("day", DATE, "In the site's zone.")),
        *instants(placed_at="The start of the day, or of its part if a breakdown, capacity or coverage changes."),
        *(CLUSTER, GROUP, USER, EVIDENCE, *DIMENSIONS, *texts(job_size="The runs' band of cores.")),
        *(IS_ESTIMATE, IS_FAILED, *flags(is_measured="CPU time is known."), HAS_CAPACITY, IS_RESERVED_IDLE),
        *integers(
            present="The `BITS` of the measures of which it has some.", too_low="Of the figures that it makes so."
        ),
        *integers(too_high="Likewise.", estimated="Likewise."),
        *flags(is_covered="The cluster's records cover this time."),
        *instants(uneven_from="Where an uneven piece begins that was cut to get this row.", uneven_to="Its end."),
        *SUMMED,
        *integers(pieces="Rows of `usage` that have a part in it.", jobs="Runs that ended."),
    ),
    is_monthly=True,
    weight=2,  # with many users and queues, nearly every run is a kind of its own
    by_kind=VIEWS,
    follows=(USAGE, JOBS),
    months=PLAIN.months,
    reads=(*PLAIN.reads, *READS),
    sql=(*PLAIN.sql, *SQL),
    variants=(WITH_UNITS.then(*SQL, reads=READS),),
)
