"""The time for which each cluster's capacity is worked out, and the records of it that each month needs."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from corehours.archive.catalog import open_catalog
from corehours.capacity.records.models import CAPACITY_PERIODS, EVENTS, NODE_STATES
from corehours.coverage.models import COVERAGE
from corehours.coverage.of_clusters import coverage
from corehours.engine.inputs import Months, Part, Parts, Stored, given
from corehours.months import DAY, Stretch, bounds, days_of, month_of, month_range, subtract
from corehours.runs.feed_stats.stats import feed_stats
from corehours.site.directory import SiteDirectory
from corehours.tables import FLAG, INSTANT, TEXT

EXTENDED_BY = (CAPACITY_PERIODS.name, COVERAGE.name)


class Extent(NamedTuple):
    """The part of a month that a cluster's evidence reaches."""

    month: str
    cluster: str
    since: float
    until: float
    usage_until: float | None

    @property
    def stretch(self) -> Stretch:
        return self.since, self.until


def all_extents(site: SiteDirectory) -> Iterator[Extent]:
    """An extent for each cluster and month, from its first usage, else its first capacity, to the latest of either."""
    found = feed_stats(site)
    reached: dict[str, list[float]] = defaultdict(list)
    for row in site.store.rows(CAPACITY_PERIODS):
        reached[row["cluster"]] += [row["first_at"], row["last_at"]]
    for cluster in sorted({*found.clusters, *reached}):
        used = found.used_months(cluster) if cluster in found.clusters else []
        usage_until = coverage(site)[cluster].latest_record_at if used else None
        times = [*reached[cluster], *([usage_until] if usage_until else [])]
        if not times:
            continue
        first_month = used[0] if used else month_of(min(times), site.zone)
        for month in month_range(first_month, month_of(max(times), site.zone)):
            start, end = bounds(month, site.zone)
            until = max(min(end, max(times)), start + 1)
            yield Extent(month, cluster, start, until, usage_until and min(end, usage_until))


@given(*EXTENDED_BY, month=TEXT, cluster=TEXT, since=INSTANT, until=INSTANT, usage_until=INSTANT)
def extents(site: SiteDirectory, months: Months) -> Iterator[Extent]:
    """For each cluster and month, the time for which capacity is worked out, and where its usage records end."""
    return all_extents(site)


@given(*EXTENDED_BY, month=TEXT, day_cluster=TEXT, day_from=INSTANT, day_to=INSTANT)
def days_of_usage(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, float, float]]:
    """For each cluster, the parts of each day that its records of usage cover."""
    for each in all_extents(site):
        for _, start, end in days_of(each.month, site.zone) if each.usage_until else ():
            yield from (
                (each.month, each.cluster, *rated) for rated in coverage(site)[each.cluster].rated((start, end))
            )


@given(*EXTENDED_BY, month=TEXT, cluster=TEXT, known_from=INSTANT, known_to=INSTANT)
def between_holes(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, float, float]]:
    """For each cluster and month, the stretches that lie in no hole of its records."""
    clusters = coverage(site)
    for each in all_extents(site):
        holes = [hole.stretch for hole in clusters[each.cluster].holes] if each.cluster in clusters else []
        yield from ((each.month, each.cluster, *known) for known in subtract([bounds(each.month, site.zone)], holes))


@given(CAPACITY_PERIODS.name, month=TEXT, seen_in=TEXT)
def near(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str]]:
    """For each month, the months whose node snapshots it needs: its own, and each cluster's nearest on either side."""
    by_cluster = defaultdict(list)
    for row in site.store.rows(CAPACITY_PERIODS):
        if row["month"]:
            by_cluster[row["cluster"]].append(row["month"])
    for month in months:
        found = set()
        for seen in by_cluster.values():
            if seen[0] <= month:
                earlier, later = [each for each in seen if each < month], [each for each in seen if each > month]
                found |= {*earlier[-1:], *later[:1], *({month} & set(seen))}
        yield from ((month, each) for each in sorted(found))


def _near_states(site: SiteDirectory, months: Months) -> Parts:
    parts = defaultdict(list)
    for month, seen_in in near.rows(site, months):
        parts[str(month)].append(Part(site.store.path(NODE_STATES, str(seen_in))))
    return parts


NEAR_STATES = Stored(NODE_STATES.name, lambda: NODE_STATES, _near_states, (NODE_STATES.name,))


@given(CAPACITY_PERIODS.name, month=TEXT, cluster=TEXT, purged_until=INSTANT)
def purges(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, float]]:
    """For each cluster and month, the instant before which Slurm may have purged its nodes' events."""
    for row in site.store.rows(CAPACITY_PERIODS):
        for month in months if row["month"] is None else ():
            start, end = bounds(month, site.zone)
            yield month, row["cluster"], max(start, min(row["kept_from"] or end, end))


def months_with_events(site: SiteDirectory) -> set[str]:
    return {month for footer in site.store.footers(EVENTS).values() for month in footer.digests or ()}


@given(CAPACITY_PERIODS.name, EVENTS.name, month=TEXT, has_events=FLAG, outdated_at=INSTANT)
def exports(site: SiteDirectory, months: Months) -> Iterator[tuple[str, bool, float]]:
    """For each month, whether it has Slurm events, and when the latest export of events ceases to be believed."""
    with open_catalog(site.archive) as catalog:
        exported = [seen.mtime_ns / 1e9 for seen in catalog.seen_files("format = 'slurm_events' and head is not null")]
    last_events = [row["last_at"] for row in site.store.rows(CAPACITY_PERIODS) if row["month"] is None]
    outdated_at, with_events = max([*exported, *last_events, 0]) + DAY, months_with_events(site)
    for month in months:
        yield month, month in with_events, min(outdated_at, bounds(month, site.zone)[1])
