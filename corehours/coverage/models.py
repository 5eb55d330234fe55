"""The table `coverage`, and the views that tell other tables which time the records cover."""

from collections.abc import Iterator

from corehours.coverage.of_clusters import coverage
from corehours.engine.inputs import Months, given
from corehours.engine.models import Model
from corehours.months import UNDATED, bounds, subtract
from corehours.runs.columns import FORMAT
from corehours.runs.feed_stats.stats import FEED_STATS_INPUTS, feed_stats
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, INSTANT, TEXT, instants


@given(*FEED_STATS_INPUTS, cluster=TEXT, format=TEXT, started_at=INSTANT, ended_at=INSTANT)
def covered_by_feeds(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, float, float]]:
    """Each stretch of time that the records of one format on one cluster cover."""
    for cluster in coverage(site).values():
        for each in cluster.feeds:
            yield from ((cluster.name, each.feed.format.name, *stretch) for stretch in each.covered)


COVERAGE = Model(
    "coverage",
    "ledger",
    "a stretch of time that a feed's records cover. Time outside these is unknown, not idle",
    (CLUSTER, FORMAT, *instants(started_at="Where it begins.", ended_at="Where it ends.")),
    key=("cluster", "format", "started_at"),
    reads=(covered_by_feeds,),
    sql=("coverage/coverage",),
)


@given(COVERAGE.name, month=TEXT, cluster=TEXT, uncovered_from=INSTANT, uncovered_to=INSTANT)
def uncovered(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, float, float]]:
    """The stretches that a cluster's records do not cover, in the months in which it has any."""
    clusters = coverage(site)
    for month, held in feed_stats(site).month_contents.items():
        for name in sorted({each.cluster for each in held} & clusters.keys()) if month != UNDATED else ():
            whole = bounds(month, site.zone)
            yield from ((month, name, *stretch) for stretch in subtract([whole], clusters[name].known_within(whole)))
