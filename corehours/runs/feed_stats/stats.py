"""What each feed (one format on one cluster) holds, and how many of its records were kept, ignored or rejected."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from corehours.engine.database import Row
from corehours.engine.store import Store
from corehours.formats import registry
from corehours.formats.format import Format
from corehours.months import DAY, FOREVER, HOUR, SHORTEST_DAY, Stretch, between
from corehours.parsed.files import parsed_files
from corehours.runs.feed_stats.tables import FEED_DAYS_OF, FEED_HOLDERS_OF, FEED_MONTHS_OF
from corehours.site.directory import SiteDirectory

# The tables that tell what feeds hold.
FEED_STATS_INPUTS = (
    *(table.name for tables in (FEED_DAYS_OF, FEED_MONTHS_OF, FEED_HOLDERS_OF) for table in tables.values()),
    *registry.OF_USAGE,
)

BUSY_RUNS_A_DAY = 100  # a log this busy is never silent for a whole day by chance


class RunLength(NamedTuple):
    ended_at: float
    days: int
    core_seconds: float


@dataclass
class Feed:
    """One format on one cluster, with the time that its records cover and counts of what became of them."""

    cluster: str
    format: Format
    covers: list[Stretch] = field(default_factory=list)  # days with job ends, intervals, or snapshots
    reaches: list[Row] = field(default_factory=list)  # its rows of `feed_months` that tell of a month
    runs_a_day: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    run_lengths: list[RunLength] = field(default_factory=list)
    capacity: list[tuple[float, float]] = field(default_factory=list)
    digests: set[str] = field(default_factory=set)  # of its segments that hold records
    read: int = 0
    duplicate: int = 0
    ignored: int = 0
    rejected: int = 0
    running: int = 0

    @property
    def kept(self) -> int:
        return self.read - self.duplicate - self.ignored - self.rejected

    @cached_property
    def period(self) -> Stretch | None:
        return (min(self.covers)[0], max(end for _, end in self.covers)) if self.covers else None

    @cached_property
    def silences(self) -> list[Stretch]:
        return between(self.covers)

    def months(self, flag: str = "reached_month") -> list[str]:
        """The months that its spans reach; or those for which `feed_months` has this flag."""
        return sorted({row["reached_month"] for row in self.reaches if row[flag]})

    def longest_silence(self, gap_days: int) -> float:
        """The longest time without a record that is normal for this feed, in seconds.

        In a longer one, usage may be missing.
        """
        match self.format.evidence:
            case "counters":
                return FOREVER  # the next total makes up for it
            case "profiles":
                return SHORTEST_DAY - HOUR  # Moab keeps, and loses, a day at a time
            case "snapshots":
                return DAY + HOUR
        days = sorted(self.runs_a_day)
        if len(days) < 2:
            return FOREVER
        if median(self.runs_a_day.values()) >= BUSY_RUNS_A_DAY:
            return DAY
        return max(gap_days, 3 * median(later - earlier for earlier, later in pairwise(days))) * DAY


def feed_stats(site: SiteDirectory) -> list[Feed]:
    """What every feed holds, from the parsed files' summaries, `feed_days` and `feed_months`."""
    feeds = {
        (feed.cluster, name): feed
        for name in registry.OF_USAGE
        for feed in parsed_feeds(site.store, name, site.config.cluster_of_name)
    }
    # Between two steps of a run, these tables may outlive their cluster's parsed files.
    for row in site.store.rows(*FEED_MONTHS_OF.values()):
        feed = feeds.get((row["cluster"], row["format"]))
        if feed and row["reached_month"]:
            feed.reaches.append(row)
        elif feed:
            feed.duplicate += row["duplicates"]
            feed.rejected += row["rejected"]
            feed.running += row["running"]
    for row in site.store.rows(*FEED_DAYS_OF.values()):
        if feed := feeds.get((row["cluster"], row["format"])):
            feed.covers.append((row["first_at"], row["last_at"]))
            feed.runs_a_day[int(row["first_at"] // DAY)] += row["runs"]
            feed.run_lengths.append(RunLength(row["last_at"], row["days"], row["core_seconds"]))
    return [feeds[key] for key in sorted(feeds)]


def parsed_feeds(store: Store, format_name: str, cluster_of_name: dict[str, str]) -> list[Feed]:
    """One format's feeds, with the counts that parsing alone gives.

    `cluster_of_name` has the cluster that each of the schedulers' own names stands for.
    """
    feeds: dict[str, Feed] = {}

    def feed_of(cluster: str) -> Feed:
        return feeds.get(cluster) or feeds.setdefault(cluster, Feed(cluster, registry.load(format_name)))

    for file in parsed_files(store, format_name):
        feed = feed_of(file.cluster)
        for summary in file.segments:
            feed.read += summary.records + summary.ignored + summary.rejected
            feed.ignored += summary.ignored + summary.details
            feed.rejected += summary.rejected
            feed.capacity += [(since, cores) for since, cores in summary.capacity]
            if summary.records:
                feed.digests.add(summary.digest)
            if not feed.format.is_log:
                feed.covers += [(start, end) for start, end in summary.covers]
            for name, records in zip(summary.scheduler_names, summary.records_by_name, strict=True):
                feed.read -= records
                feed_of(cluster_of_name.get(name, file.cluster)).read += records
    return list(feeds.values())
