"""The time that a cluster's records cover. All code that needs to know whether a figure is complete asks here."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from corehours.archive.catalog import catalog_version, open_catalog
from corehours.coverage.of_feeds import FeedCoverage, feed_coverage, is_longer, outages
from corehours.formats.format import EVIDENCE, Format
from corehours.months import DAY, FOREVER, Stretch, between, bounds, clip, instant, joined, month_of, subtract
from corehours.runs.feed_stats.stats import FeedStats, MonthContents, feed_stats
from corehours.site.config import Config
from corehours.site.directory import SiteDirectory


class Hole(NamedTuple):
    """A time for which there are no records."""

    cluster: str
    format: Format  # that would best fill it
    started_at: float
    ended_at: float
    is_growing: bool = False  # its scheduler has fallen silent, while another on the cluster goes on

    @property
    def stretch(self) -> Stretch:
        return self.started_at, self.ended_at

    @property
    def id(self) -> str:
        named = f"{self.cluster}|{self.format.name}|{self.started_at:.0f}|{0 if self.is_growing else self.ended_at:.0f}"
        return hashlib.sha256(named.encode()).hexdigest()[:10]


@dataclass
class Scheduler:
    """The feeds that tell of one scheduler's jobs, the best first.

    Their hours compete, while those of two schedulers add up.
    """

    feeds: list[FeedCoverage]
    holes: list[Hole] = field(default_factory=list)
    has_ended: bool = False  # while the cluster goes on

    @cached_property
    def covered(self) -> list[Stretch]:
        """The time that any of its feeds covers. A lesser kind of evidence fills only holes of over a day."""
        unfilled = [(start, end) for start, end in between(self.feeds[0].covered) if end - start <= DAY]
        everything = joined(stretch for each in self.feeds for stretch in each.covered)
        return subtract(everything, unfilled) if len(self.feeds) > 1 and unfilled else everything

    @property
    def start(self) -> float:
        return min(each.start for each in self.feeds)

    @property
    def latest_record_at(self) -> float:
        return max(each.latest_record_at for each in self.feeds)


@dataclass
class ClusterCoverage:
    name: str
    schedulers: list[Scheduler]
    excused: list[Stretch]  # holes that were acknowledged
    retired_at: float  # when its last capacity, of no cores, begins
    held: dict[str, list[MonthContents]]  # by month

    @property
    def feeds(self) -> list[FeedCoverage]:
        return [each for scheduler in self.schedulers for each in scheduler.feeds]

    @cached_property
    def holes(self) -> list[Hole]:
        return sorted((hole for each in self.schedulers for hole in each.holes), key=lambda hole: hole.stretch)

    @cached_property
    def latest_record_at(self) -> float:
        return max(each.latest_record_at for each in self.schedulers)

    def known_within(self, within: Stretch) -> list[Stretch]:
        """The parts of `within` in which usage can be set against capacity: up to the latest record, less the holes."""
        return subtract(clip([(-FOREVER, self.latest_record_at)], within), [hole.stretch for hole in self.holes])

    def missing(self, until: float) -> list[Stretch]:
        """The cluster's holes, and the time by which it lags behind other clusters, whose records reach `until`."""
        lag = self.latest_record_at, min(until, self.retired_at)
        return [*(hole.stretch for hole in self.holes), *([lag] if lag[1] - lag[0] > DAY else [])]


def coverage(site: SiteDirectory) -> dict[str, ClusterCoverage]:
    """The time that each cluster's records cover, by the cluster's name."""
    return _coverage(site, feed_stats(site), catalog_version(site.archive))


def latest_record_of_site(site: SiteDirectory) -> float | None:
    return max((each.latest_record_at for each in coverage(site).values()), default=None)


@lru_cache(maxsize=1)  # most models ask
def _coverage(site: SiteDirectory, found: FeedStats, _catalog_version: object) -> dict[str, ClusterCoverage]:
    if not found.clusters:
        return {}
    with open_catalog(site.archive) as catalog:
        acknowledged = catalog.acknowledged()
    return {cluster: _of_cluster(site, found, cluster, acknowledged) for cluster in found.clusters}


def _of_cluster(site: SiteDirectory, found: FeedStats, cluster: str, acknowledged: Collection[str]) -> ClusterCoverage:
    feeds = [feed_coverage(site, feed, feed.period) for feed in found.clusters[cluster] if feed.period]
    schedulers, excused = _by_scheduler(feeds, site.config.cluster(cluster).evidence), []
    for scheduler in schedulers:
        holes = [*_before(site, found, scheduler, schedulers), *_inside(site.config, scheduler)]
        holes += _after(site.config, scheduler, schedulers)
        scheduler.holes = [hole for hole in holes if hole.id not in acknowledged]
        excused += [hole.stretch for hole in holes if hole.id in acknowledged]
        is_given_up = any(hole.is_growing and hole.id in acknowledged for hole in holes)
        scheduler.has_ended = is_given_up or any(_follows(site.config, each, scheduler) for each in schedulers)
    held = {
        month: [each for each in of_all if each.cluster == cluster] for month, of_all in found.month_contents.items()
    }
    return ClusterCoverage(cluster, schedulers, excused, _retired_at(site.config, cluster), held)


def _by_scheduler(feeds: Sequence[FeedCoverage], preferred: str | None) -> list[Scheduler]:
    """Groups a cluster's feeds by the scheduler whose jobs they tell of.

    Moab runs on top of another scheduler, so its profiles tell of the jobs in any log.
    """
    has_moab = any(each.feed.format.evidence == "profiles" for each in feeds)
    under_moab = {each.feed.format.scheduler for each in feeds if has_moab and each.feed.format.is_log}
    rivals = defaultdict(list)
    for each in sorted(feeds, key=lambda each: rank(each.feed.format.evidence, preferred)):
        own = each.feed.format
        rivals["Moab" if own.scheduler in under_moab or own.evidence == "profiles" else own.scheduler].append(each)
    return [Scheduler(own) for own in rivals.values()]


def rank(evidence: str, preferred: str | None) -> tuple[bool, int]:
    return evidence != preferred, EVIDENCE.index(evidence)


def _hole(scheduler: Scheduler, start: float, end: float, *, is_growing: bool = False) -> Hole:
    best = scheduler.feeds[0].feed
    return Hole(best.cluster, best.format, start, end, is_growing)


def _follows(config: Config, later: Scheduler, earlier: Scheduler) -> bool:
    """Whether `later` has replaced `earlier`, as when a cluster changes its scheduler.

    A sparse log does not show whether it still goes on.
    """
    is_sparse = all(each.is_sparse for each in earlier.feeds)
    overlap = earlier.latest_record_at - later.start
    has_taken_over = later.start > earlier.start and overlap < config.checks.gap_days * DAY
    return later.latest_record_at > earlier.latest_record_at and (has_taken_over or is_sparse)


def _before(site: SiteDirectory, found: FeedStats, scheduler: Scheduler, others: Sequence[Scheduler]) -> Iterator[Hole]:
    """The hole before a scheduler's first record, if there is one.

    It reaches back to the last record of the scheduler before; else to the start of the first month, or to the
    cluster's first configured size if that is in the month.
    """
    first = min(scheduler.feeds, key=lambda each: each.start)
    cluster, down = first.feed.cluster, outages(site.config, first.feed.cluster)
    if earlier := [each for each in others if each.start < first.start and _follows(site.config, scheduler, each)]:
        stretch = max(each.latest_record_at for each in earlier), first.start
        if is_longer(stretch, min(first.tolerance, site.config.checks.gap_days * DAY), down):
            yield _hole(scheduler, *stretch)
        return
    used = found.used_months(cluster, [each.feed.format for each in scheduler.feeds])
    if first.is_sparse or not used:
        return
    since, tolerance = bounds(used[0], site.zone)[0], 0.0
    born_at = min((instant(each.start, site.zone) for each in site.config.cluster(cluster).sizes), default=-FOREVER)
    if since < born_at <= first.start + DAY and month_of(born_at, site.zone) == used[0]:
        since, tolerance = born_at, min(first.tolerance, DAY)
    if is_longer((since, first.start), tolerance, down):
        yield _hole(scheduler, since, first.start)


def _inside(config: Config, scheduler: Scheduler) -> Iterator[Hole]:
    """The holes between a scheduler's first and last record.

    Each feed has judged its own. Left to judge is the time between one feed and the next.
    """
    cluster = scheduler.feeds[0].feed.cluster
    tolerance = min(config.checks.gap_days * DAY, *(each.tolerance for each in scheduler.feeds))
    for start, end in between(scheduler.covered):
        is_a_feeds_own = any(each.start <= start and end <= each.latest_record_at for each in scheduler.feeds)
        if is_a_feeds_own or is_longer((start, end), tolerance, outages(config, cluster)):
            yield _hole(scheduler, start, end)


def _after(config: Config, scheduler: Scheduler, others: Sequence[Scheduler]) -> Iterator[Hole]:
    records_end = max(each.latest_record_at for each in others)
    is_replaced = any(_follows(config, each, scheduler) for each in others)
    if not is_replaced and records_end - scheduler.latest_record_at > config.checks.silent_days * DAY:
        yield _hole(scheduler, scheduler.latest_record_at, records_end, is_growing=True)


def _retired_at(config: Config, cluster: str) -> float:
    sizes = sorted((instant(each.start, config.timezone), each.cores) for each in config.cluster(cluster).sizes)
    return sizes[-1][0] if sizes and not sizes[-1][1] else FOREVER
