"""The time for which each cluster's capacity is worked out, and the records of it that each month needs."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from corehours.archive.catalog import open_catalog
from corehours.capacity.records.models import CAPACITY_PERIODS, EVENTS, NODE_STATES
from corehours.coverage.models import COVERAGE
from corehours.coverage.of_clusters import coverage, used_months
from corehours.engine.inputs import Months, Part, Parts, Stored, given
from corehours.months import DAY, Stretch, bounds, days_of, month_of, month_range, subtract
from corehours.parsed.files import parsed_files
from corehours.site.directory import SiteDirectory
from corehours.tables import FLAG, INSTANT, TEXT, Instant, types_of

EXTENDED_BY = (CAPACITY_PERIODS.name, COVERAGE.name)


class Extent(NamedTuple):
    """The part of a month that a cluster's evidence reaches."""

    month: str
    cluster: str
    since: Instant
    until: Instant
    usage_until: Instant | None

    @property
    def stretch(self) -> Stretch:
        return self.since, self.until


def all_extents(site: SiteDirectory) -> Iterator[Extent]:
    """An extent for each cluster and month, from its first usage, else its first capacity, to the latest of either."""
    clusters = coverage(site)
    reached: dict[str, list[float]] = defaultdict(list)
    for row in site.store.rows(CAPACITY_PERIODS):
        reached[row["cluster"]] += [row["first_at"], row["last_at"]]
    for cluster in sorted({*clusters, *reached}):
        used = used_months(clusters[cluster].all_feeds) if cluster in clusters else []
        usage_until = clusters[cluster].latest_record_at if used else None
        times = [*reached[cluster], *([usage_until] if usage_until else [])]
        if not times:
            continue
        first_month = used[0] if used else month_of(min(times), site.zone)
        for month in month_range(first_month, month_of(max(times), site.zone)):
            start, end = bounds(month, site.zone)
            until = max(min(end, max(times)), start + 1)
            yield Extent(month, cluster, start, until, usage_until and min(end, usage_until))


@given(*EXTENDED_BY, **types_of(Extent))
def extents(site: SiteDirectory, months: Months) -> Iterator[Extent]:
    """For each cluster and month, the time for which capacity is worked out, and where its usage records end."""
    return all_extents(site)


@given(*EXTENDED_BY, month=TEXT, day_cluster=TEXT, day_from=INSTANT, day_to=INSTANT)
def days_of_usage(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, float, float]]:
    """For each cluster, the parts of each day that its records of usage cover."""
    clusters = coverage(site)
    for each in all_extents(site):
        for _, start, end in days_of(each.month, site.zone) if each.usage_until else ():
            yield from (
                (each.month, each.cluster, *rated) for rated in clusters[each.cluster].known_within((start, end))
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


@given(*EXTENDED_BY, EVENTS.name, month=TEXT, cluster=TEXT, has_events=FLAG, outdated_at=INSTANT)
def exports(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, bool, float]]:
    """For each cluster and month, whether there are Slurm events, and when its latest export ceases to be believed."""
    exported_at, with_events = _events_exported_at(site), months_with_events(site)
    last_event_at = {row["cluster"]: row["last_at"] for row in site.store.rows(CAPACITY_PERIODS) if not row["month"]}
    for each in all_extents(site):
        outdated_at = max(exported_at[each.cluster], last_event_at.get(each.cluster, 0)) + DAY
        yield each.month, each.cluster, each.month in with_events, min(outdated_at, bounds(each.month, site.zone)[1])


def _events_exported_at(site: SiteDirectory) -> dict[str, float]:
    """When each cluster's events were last exported. One file may hold those of several clusters."""
    named: dict[str | None, set[str]] = defaultdict(set)
    for each in (each for file in parsed_files(site.store, "slurm_events") for each in file.segments):
        named[each.source_id] |= each.clusters(site.config.cluster_of_name)
    exported_at: dict[str, float] = defaultdict(float)
    with open_catalog(site.archive) as catalog:
        for seen in catalog.seen_files("format = 'slurm_events' and head is not null"):
            for cluster in named[seen.source_id] or [seen.cluster]:
                exported_at[cluster] = max(exported_at[cluster], seen.mtime_ns / 1e9)
    return exported_at
