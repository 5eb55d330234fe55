"""The time that a cluster's records cover. All code that needs to know whether a figure is complete asks here."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from corehours.coverage.feeds import FeedCoverage, stored_feeds
from corehours.formats.format import Format
from corehours.months import DAY, FOREVER, UNDATED, Stretch, between, clip, instant, joined, subtract
from corehours.site.config import Config
from corehours.site.directory import SiteDirectory


class Hole(NamedTuple):
    """A time for which there are no records, or only some."""

    cluster: str
    format: Format  # that would best fill it
    started_at: float
    ended_at: float
    id: str
    lacks: str = ""  # what its extracts seem to lack, if it has any

    @property
    def stretch(self) -> Stretch:
        return self.started_at, self.ended_at


@dataclass
class Scheduler:
    """The feeds that tell of one scheduler's jobs, the best first.

    Their hours compete, while those of two schedulers add up.
    """

    feeds: list[FeedCoverage]

    @cached_property
    def holes(self) -> list[Hole]:
        best = self.feeds[0]
        stored = zip(best.holes, best.hole_ids, best.hole_lacks, strict=True)
        return [Hole(best.cluster, best.format, *stretch, hole_id, lacks) for stretch, hole_id, lacks in stored]

    @property
    def has_ended(self) -> bool:
        return self.feeds[0].has_ended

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
    all_feeds: list[FeedCoverage]
    retired_at: float  # when its last capacity, of no cores, begins

    @property
    def feeds(self) -> list[FeedCoverage]:
        """The feeds whose records cover some time."""
        return [each for each in self.all_feeds if each.covered]

    @cached_property
    def schedulers(self) -> list[Scheduler]:
        return [Scheduler(list(own)) for _, own in groupby(self.feeds, lambda each: each.scheduler)]

    @cached_property
    def holes(self) -> list[Hole]:
        return sorted((hole for each in self.schedulers for hole in each.holes), key=lambda hole: hole.stretch)

    @cached_property
    def latest_record_at(self) -> float:
        return max(each.latest_record_at for each in self.schedulers)

    def known_within(self, within: Stretch) -> list[Stretch]:
        """The parts of `within` in which usage can be set against capacity: up to the latest record, less the holes."""
        return subtract(clip([(-FOREVER, self.latest_record_at)], within), [hole.stretch for hole in self.holes])

    def lag(self, until: float) -> list[Stretch]:
        """The time by which it lags behind other clusters, whose records reach `until`. A weekend's rest is no lag."""
        until = min(until, self.retired_at)
        due_at = max(self.latest_record_at, *(each.rests_until for each in self.feeds))
        return [(self.latest_record_at, until)] if until - due_at > DAY else []

    def missing(self, until: float) -> list[Stretch]:
        """The cluster's holes, and its lag."""
        return [*(hole.stretch for hole in self.holes), *self.lag(until)]


def used_months(feeds: Iterable[FeedCoverage]) -> list[str]:
    """The months in which any of these feeds has usage, in order."""
    return sorted({month for each in feeds for month in each.usage_months} - {UNDATED})


def coverage(site: SiteDirectory) -> dict[str, ClusterCoverage]:
    """The time that each cluster's records cover, by the cluster's name."""
    by_cluster = defaultdict(list)
    for feed in stored_feeds(site):
        by_cluster[feed.cluster].append(feed)
    clusters = (ClusterCoverage(name, feeds, _retired_at(site.config, name)) for name, feeds in by_cluster.items())
    return {cluster.name: cluster for cluster in clusters if cluster.feeds}


def latest_record_of_site(site: SiteDirectory) -> float | None:
    return max((each.latest_record_at for each in coverage(site).values()), default=None)


def _retired_at(config: Config, cluster: str) -> float:
    sizes = sorted((instant(each.start, config.timezone), each.cores) for each in config.cluster(cluster).sizes)
    return sizes[-1][0] if sizes and not sizes[-1][1] else FOREVER
