"""What is known of each cluster in each month besides its usage: whether hours are missing, or may still come."""

from collections.abc import Iterator
from typing import NamedTuple

from corehours.coverage.evidence import windows_of
from corehours.coverage.models import COVERAGE
from corehours.coverage.of_clusters import ClusterCoverage, Hole, coverage, latest_record_of_site, used_months
from corehours.engine.inputs import Months, given
from corehours.engine.models import BY_OWN_MONTH, Model
from corehours.ledger.source_overlaps.models import SOURCE_OVERLAPS
from corehours.months import (
    DAY,
    Stretch,
    bounds,
    clip,
    describe,
    joined,
    length,
    local_time,
    month_of,
    month_range,
    subtract,
)
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONTH, flags, numbers, texts, types_of


class State(NamedTuple):
    month: str
    cluster: str
    coverage_pct: float | None
    is_provisional: bool
    is_partial: bool
    has_job_log: bool
    missing: str | None


@given(COVERAGE.name, SOURCE_OVERLAPS.name, **types_of(State))
def states(site: SiteDirectory, months: Months) -> Iterator[State]:
    """For each cluster and month, how much of the month its records cover, and whether hours are missing or to come.

    The months run from its first usage to its latest evidence; and on to that of the others, if it lags behind.
    """
    records_end = latest_record_of_site(site) or 0
    outweighed = {(row["month"], row["cluster"]): row["evidence"] for row in outweighing(site)}
    for cluster in coverage(site).values():
        if not (used := used_months(cluster.all_feeds)):
            continue
        without_gaps = [stretch for each in cluster.feeds for stretch in subtract(each.covered, each.gaps)]
        known = joined([*without_gaps, *(stretch for each in cluster.feeds for stretch in each.excused)])
        last = max(_last_month(cluster, site.zone), used[-1])
        for month in month_range(used[0], max(last, month_of(records_end - 1, site.zone))):
            whole = bounds(month, site.zone)
            missing = describe_missing(cluster, records_end, whole, site.zone)
            if month > last:
                yield from [State(month, cluster.name, None, True, False, False, missing)] if missing else ()
                continue
            holes = clip((hole.stretch for hole in cluster.holes), whole)
            coverage_pct = 100 * length(subtract(clip(known, whole), holes)) / length([whole])
            if rival := outweighed.get((month, cluster.name)):
                missing = missing or f"{cluster.name} has more hours by its {rival} than are counted in {month}"
            is_partial = bool(holes or rival)
            has_job_log = any(month in each.run_months for each in cluster.all_feeds)
            is_provisional = is_partial or any(awaited(site, cluster, month))
            yield State(month, cluster.name, coverage_pct, is_provisional, is_partial, has_job_log, missing)


CLUSTER_MONTHS = Model(
    "cluster_months",
    "cache",
    "a cluster in a month",
    (
        *(MONTH, CLUSTER, *numbers(coverage_pct="As in `utilization`. Null after the month of its latest record.")),
        *flags(is_provisional="More hours may still arrive.", is_partial="Some are known to be missing."),
        *flags(has_job_log="The month has a job log, so its jobs can be counted."),
        *texts(missing="What a total with other clusters lacks, in words. Null if the month is only unfinished."),
    ),
    reads=(states,),
    sql=("reports/cluster_months/cluster_months",),
    digests=BY_OWN_MONTH,
)


def outweighing(site: SiteDirectory) -> list[dict[str, str]]:
    """The rows of `source_overlaps` in which evidence that is not counted has clearly more hours than that which is."""
    factor = 1 + site.config.checks.reconciliation_pct / 100
    return [
        row
        for row in site.store.rows(SOURCE_OVERLAPS)
        if row["displaced_core_hours"] > factor * row["counted_core_hours"]
    ]


class Awaited(NamedTuple):
    """Records that a month waits for: how far they reach, and how far they must."""

    latest_record_at: float
    needed: float
    hole: Hole | None = None  # at which they break off


def awaited(site: SiteDirectory, cluster: ClusterCoverage, month: str) -> Iterator[Awaited]:
    """The records that a cluster's month still waits for, scheduler by scheduler.

    A job is logged when it ends, so a hole soon after a month may hold hours of that month.
    """
    end = bounds(month, site.zone)[1]
    has_ended = cluster.latest_record_at >= cluster.retired_at - site.config.checks.gap_days * DAY
    counted = {each.format for each in windows_of(site, cluster, month) if each.is_counted}
    begun = [each for each in cluster.schedulers if each.start < end] or cluster.schedulers
    for scheduler in begun:
        feeds = [each for each in scheduler.feeds if each.format.name in counted] or scheduler.feeds
        needed = end + max(each.settle_seconds for each in feeds)
        later_holes = [hole for hole in scheduler.holes if end < hole.ended_at and hole.started_at < needed]
        own_ends = [each.latest_record_at for each in feeds if each.settle_seconds and not each.is_sparse]
        records_end = (
            cluster.latest_record_at if scheduler.has_ended else max(own_ends, default=scheduler.latest_record_at)
        )
        if needed > end and later_holes:
            first = min(later_holes, key=lambda hole: hole.started_at)
            yield Awaited(first.started_at, needed, first)
        elif records_end < needed and not has_ended:
            yield Awaited(records_end, needed)


def describe_missing(cluster: ClusterCoverage, records_end: float, within: Stretch, zone: str) -> str | None:
    """A sentence that says in which parts of `within` the cluster lacks records; None if it lacks none."""
    holes = [hole for hole in cluster.holes if clip([hole.stretch], within)]
    times = [describe(hole.stretch, zone) for hole in holes if not hole.lacks]
    if lags(cluster, records_end, within):
        times.append(f"since {local_time(cluster.latest_record_at, zone):%Y-%m-%d}")
    parts = [f"has no records {', and '.join(times)}"] if times else []
    parts += [f"seems to have only some of its records {describe(hole.stretch, zone)}" for hole in holes if hole.lacks]
    return f"{cluster.name} {', and '.join(parts)}" if parts else None


def lags(cluster: ClusterCoverage, records_end: float, within: Stretch) -> bool:
    """Whether other clusters' records reach clearly further into `within`."""
    return length(clip(cluster.lag(records_end), within)) > (DAY if cluster.latest_record_at > within[0] else 0)


def _last_month(cluster: ClusterCoverage, zone: str) -> str:
    """The last month that the cluster's records tell of.

    An interval or a window that ends as a month begins says nothing of that month.
    """
    months = [month_of(cluster.latest_record_at - 1, zone)]
    for each in cluster.feeds:
        if each.format.evidence != "profiles":
            months.append(month_of(each.last_at, zone))
    return max(months)
