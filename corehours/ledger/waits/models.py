"""How much work was waiting, and how much of the machine stood idle meanwhile."""

from collections.abc import Iterator
from dataclasses import replace

from corehours.capacity.models import AVAILABILITY, CAPACITY_SPANS, RESERVED_IDLE
from corehours.coverage.evidence import windows, windows_of
from corehours.coverage.models import COVERAGE
from corehours.coverage.of_clusters import coverage
from corehours.engine.calendar import DAYS_BY_UTC_DAYS, days
from corehours.engine.inputs import Months, Part, Parts, Stored, given, no_rows, stored
from corehours.engine.models import Model
from corehours.engine.sql import script
from corehours.ledger.groups.models import CHARGED_IDLE, GROUPED_KINDS
from corehours.ledger.jobs.models import JOBS
from corehours.ledger.qstat_job_matches.models import QSTAT_JOB_MATCHES
from corehours.ledger.usage.models import USAGE, windowed
from corehours.ledger.waits.vanished_jobs import LATER, months_with_pending_jobs, vanished
from corehours.months import UNDATED, bounds, month_of, month_range, subtract
from corehours.runs.inputs import reaching_spans
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, DATE, FLAG, INSTANT, MONTH, TEXT, Column, flags, integers, numbers, texts

DAY = Column("day", DATE, "In the site's zone.")
SNAPSHOT_SPANS = reaching_spans("spans", "gridengine_qstat")


def _kinds_with_snapshots(site: SiteDirectory, months: Months) -> Parts:
    with_snapshots = SNAPSHOT_SPANS.choose(site, months)
    return {
        month: parts for month, parts in stored(GROUPED_KINDS).choose(site, months).items() if month in with_snapshots
    }


SNAPSHOT_KINDS = replace(stored(GROUPED_KINDS), choose=_kinds_with_snapshots)


def _jobs_by_wait(site: SiteDirectory, months: Months) -> Parts:
    parts: dict[str, list[Part]] = {month: [] for month in months}
    for name, footer in site.store.footers(JOBS).items():
        digests = footer.digests or {}
        for month in months:
            keys = (month, LATER) if month > name else (month,)
            if own := [digests[key] for key in keys if key in digests]:
                parts[month].append(Part(site.store.path(JOBS, name), own))
    return parts


WAITING_JOBS = Stored("jobs", lambda: JOBS, _jobs_by_wait, (JOBS.name,))


def months_with_starts(site: SiteDirectory) -> set[str]:
    """The months in which a job started, or in which a job waited that has since started or been given up."""
    return {month for footer in site.store.footers(JOBS).values() for month in footer.digests or ()} - {LATER}


def months_with_waits(site: SiteDirectory) -> set[str]:
    months = months_with_starts(site) | set(SNAPSHOT_SPANS.choose(site, ()))
    if still := months_with_pending_jobs(site):
        months |= set(
            month_range(min(still), month_of(max(each.latest_record_at for each in coverage(site).values()), site.zone))
        )
    return months - {UNDATED}


@given(
    COVERAGE.name,
    month=TEXT,
    cluster=TEXT,
    format=TEXT,
    told_from=INSTANT,
    told_to=INSTANT,
    records_end=INSTANT,
    omits_deleted_jobs=FLAG,
    hides_array_limits=FLAG,
)
def log_windows(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    """For each month and job log, the time in which the log tells who waited.

    That is all but the time in which its scheduler's snapshots count.
    """
    for cluster in coverage(site).values():
        for month in sorted(set(months) - {UNDATED}):
            whole, counted = (
                bounds(month, site.zone),
                [each for each in windows_of(site, cluster, month) if each.is_counted],
            )
            for scheduler in cluster.schedulers:
                formats = [each.format for each in scheduler.feeds]
                rivals = {each.name for each in formats if each.evidence == "snapshots"}
                left = subtract(
                    [whole], [(each.window_from, each.window_to) for each in counted if each.format in rivals]
                )
                end = min(max(scheduler.latest_record_at, whole[0]), whole[1])
                for log in (each for each in formats if each.is_log):
                    lacks = log.omits_deleted_jobs, log.hides_array_limits
                    yield from ((month, cluster.name, log.name, *told, end, *lacks) for told in left)


# Up to the view `waits`.
WAITS_READ = (
    *(WAITING_JOBS, log_windows, vanished, SNAPSHOT_SPANS, SNAPSHOT_KINDS, windows, QSTAT_JOB_MATCHES),
    no_rows(CHARGED_IDLE.name, CHARGED_IDLE),
)
WAITS = (windowed("wait"), "ledger/waits/waits")
WAIT_BREAKDOWNS = ("queue", "qos", "gpu_type", "job_size")
WAIT_FLAGS = flags(
    is_upper_bound="Some waits may include holds, or time in which an array's own limit held its tasks back.",
    is_estimate="Some waits are from snapshots.",
    is_without_deleted_jobs="The log lacks jobs that were deleted while they waited, so the figures may be too low.",
)

DAILY_WAITS = Model(
    "daily_waits",
    "cache",
    "the work of one kind that waited on one day",
    (
        *(MONTH, DAY, CLUSTER, *texts(**dict.fromkeys(WAIT_BREAKDOWNS, "As asked for.")), *WAIT_FLAGS),
        *numbers(waiting_core_seconds="Cores waited for × time.", waiting_gpu_seconds="GPUs asked for × time."),
        *integers(jobs_never_started="Given up on this day; or submitted on it, and still pending."),
    ),
    is_monthly=True,
    months=months_with_waits,
    reads=(*WAITS_READ, days),
    sql=(*WAITS, DAYS_BY_UTC_DAYS, script("ledger/waits/daily_waits", breakdowns=WAIT_BREAKDOWNS, unused=())),
)

LEVELS = ("available", "used", "used_in_reservation", "reserved", "waiting")

IDLE_WHILE_WAITING = Model(
    "idle_while_waiting",
    "cache",
    "the cores or GPUs of a cluster, a queue or a type of GPU on one day",
    (
        *(
            MONTH,
            DAY,
            CLUSTER,
            *texts(scope="`cluster`, `queue` or `gpu_type`.", name="The queue or type.", resource="`cores` or `gpus`."),
        ),
        *numbers(seconds="Over its clock hours, the lesser of idle and waiting time."),
    ),
    is_monthly=True,
    months=lambda site: set(site.store.months(AVAILABILITY)) & months_with_waits(site),
    reads=(*WAITS_READ, RESERVED_IDLE, USAGE, AVAILABILITY, CAPACITY_SPANS, days),
    sql=(*WAITS, script("ledger/waits/idle_while_waiting", kinds=LEVELS)),
)
