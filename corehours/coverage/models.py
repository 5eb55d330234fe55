"""The step that judges coverage, the table `coverage`, and a view of the time that no records cover."""

from collections.abc import Iterator
from itertools import groupby

from corehours.archive.catalog import open_catalog
from corehours.coverage.extracts import extracts_of
from corehours.coverage.feeds import FEEDS
from corehours.coverage.holes import with_holes
from corehours.coverage.of_clusters import coverage
from corehours.coverage.of_feeds import feed_coverage
from corehours.engine.files import fingerprint, prune, read_footer, writing
from corehours.engine.inputs import Months, given
from corehours.engine.models import Model
from corehours.engine.store import WHOLE
from corehours.months import UNDATED, bounds, subtract
from corehours.runs.columns import FORMAT
from corehours.runs.feed_stats.stats import feed_stats
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, INSTANT, TEXT, instants


def update_feeds(site: SiteDirectory) -> None:
    """Judges the coverage of every feed, and stores the rows unless they are the same."""
    import pyarrow as pa  # late: commands that only read reports never need Arrow

    from corehours.engine.parquet import write_rows

    with open_catalog(site.archive) as catalog:
        acknowledged = catalog.acknowledged()
    feeds = [feed_coverage(site.config, feed, extracts_of(site, feed)) for feed in feed_stats(site)]
    rows = [
        each._asdict() | {"format": each.format.name}
        for _, own in groupby(feeds, lambda feed: feed.cluster)
        for each in with_holes(site.config, list(own), acknowledged)
    ]
    path, made_from = site.store.path(FEEDS, WHOLE), fingerprint(FEEDS.types, rows)
    if not (footer := read_footer(path)) or footer.fingerprint != made_from:
        with writing(path) as draft:
            write_rows(draft, FEEDS, [pa.Table.from_pylist(rows, FEEDS.schema)], made_from)
    prune(path.parent, [path])


COVERAGE = Model(
    "coverage",
    "ledger",
    "a stretch of time that a feed's records cover. Time outside these is unknown, not idle",
    (CLUSTER, FORMAT, *instants(started_at="Where it begins.", ended_at="Where it ends.")),
    key=("cluster", "format", "started_at"),
    reads=(FEEDS,),
    sql=("coverage/coverage",),
)


@given(COVERAGE.name, month=TEXT, cluster=TEXT, uncovered_from=INSTANT, uncovered_to=INSTANT)
def uncovered(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, float, float]]:
    """The stretches that a cluster's records do not cover, in the months in which it has any."""
    for name, cluster in coverage(site).items():
        for month in sorted({month for each in cluster.all_feeds for month in each.months} - {UNDATED}):
            whole = bounds(month, site.zone)
            yield from ((month, name, *stretch) for stretch in subtract([whole], cluster.known_within(whole)))
