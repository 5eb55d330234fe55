"""Who waited, for what, and for how long."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from corehours import measures
from corehours.capacity.models import AVAILABILITY
from corehours.coverage.models import COVERAGE
from corehours.coverage.of_clusters import coverage
from corehours.engine.calendar import DAYS_BY_UTC_DAYS
from corehours.engine.inputs import Months, given
from corehours.engine.sql import script
from corehours.ledger.waits.models import (
    DAILY_WAITS,
    WAIT_BREAKDOWNS,
    WAIT_FLAGS,
    WAITING_JOBS,
    WAITS,
    WAITS_READ,
    months_with_starts,
)
from corehours.ledger.waits.vanished_jobs import vanished_by_month
from corehours.months import UNDATED, bounds, clip
from corehours.reports.columns import COMPLETENESS, QUEUE, WAITING
from corehours.reports.rollup.breakdowns import OF_THE_LEDGER
from corehours.reports.rollup.recipe import Source
from corehours.reports.rollup.report import Rollup, report
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, INSTANT, MONTH, TEXT, integers, numbers, texts

(JOB_SIZE,) = texts(job_size=f"Cores: {', '.join(f'`{size.name}`' for size in measures.JOB_SIZES)}.")


@given(COVERAGE.name, month=TEXT, cluster=TEXT, covered_from=INSTANT, covered_to=INSTANT, records_end=INSTANT)
def covered(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, float, float, float]]:
    """For each month and cluster, the stretches that records of waits cover, and where those records end.

    That is no later than the month's end, so that new records leave earlier months alone.
    """
    for name, cluster in coverage(site).items():
        if feeds := [each for each in cluster.feeds if each.format.is_log or each.format.evidence == "snapshots"]:
            recorded = min(each.start for each in feeds), max(each.latest_record_at for each in feeds)
            for month in sorted(set(months) - {UNDATED}):
                for start, end in clip([recorded], bounds(month, site.zone)):
                    yield from ((month, name, *known, end) for known in cluster.known_within((start, end)))


QUEUE_WAITS = report(
    "queue_waits",
    "the jobs of one size that started in a queue in a month, or that never did",
    key=(MONTH, CLUSTER, QUEUE, JOB_SIZE),
    figures=(
        *integers(jobs_started="Runs that started in the month."),
        *numbers(
            median_wait_seconds="Median time from submission to start, holds and dependencies included.",
            p90_wait_seconds="Its 90th percentile, interpolated.",
            mean_wait_seconds="Its mean.",
            median_eligible_wait_seconds="Median time from eligibility to start, of the runs where that is known.",
            p90_eligible_wait_seconds="Its 90th percentile, interpolated.",
            mean_eligible_wait_seconds="Its mean.",
        ),
        *COMPLETENESS,
        *integers(
            jobs_given_up="Jobs that ended in the month without having started, or that were submitted in it and "
            "that later exports lack. Their size is what they asked for.",
            jobs_still_waiting="Jobs that were submitted in the month, and are pending where the records end.",
        ),
        *numbers(median_given_up_wait_seconds="Median time from submission until they were given up."),
    ),
    source=Source((DAYS_BY_UTC_DAYS, "reports/waits/starts"), (WAITING_JOBS, vanished_by_month), OF_THE_LEDGER),
    months=months_with_starts,
    sql=("reports/waits/queue_waits",),
    order="cluster, queue, fewest_cores",
)

DEMAND = report(
    "demand",
    "the work that waited in a queue in a month",
    key=(MONTH, CLUSTER, QUEUE),
    figures=(
        *WAITING,
        *integers(
            jobs_never_started="Given up in the month; or submitted in it, and still pending. Null from snapshots."
        ),
        *numbers(
            cores_waiting="On average, over the days on record; for a queue or a type of GPU, while it existed.",
            gpus_waiting="Likewise, over the days on which there were such GPUs.",
            waiting_cores_pct="Waiting core-hours over those that were available on the cluster, where that is known.",
            waiting_gpus_pct="Likewise. By type of GPU, it is over those of that type.",
        ),
        *(*WAIT_FLAGS, *COMPLETENESS),
    ),
    source=Source(("reports/waits/stored_waits",), (DAILY_WAITS, AVAILABILITY, covered), ("cluster", *WAIT_BREAKDOWNS)),
    sql=("reports/waits/recorded_days", "reports/waits/demand"),
    order="cluster, queue",
)

OF_PEOPLE = ("group_name", "user_name", "account", "project", *WAIT_BREAKDOWNS)


def demand_by_jobs(needed: Collection[str]) -> Rollup:
    """Who waited is not stored, and comes from the jobs when it is asked for. Only `needed` columns are told apart."""
    used = tuple(name for name in OF_PEOPLE if name in needed)
    unused = tuple(name for name in OF_PEOPLE if name not in needed)
    daily = script("ledger/waits/daily_waits", "waited", breakdowns=used, unused=unused)
    sql = (*WAITS, DAYS_BY_UTC_DAYS, daily, "reports/waits/placed_waits")
    return replace(DEMAND.rollup, source=Source(sql, (*WAITS_READ, AVAILABILITY, covered), ("cluster", *OF_PEOPLE)))
