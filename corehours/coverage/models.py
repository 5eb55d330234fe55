"""The step that judges coverage, the table `coverage`, and a view of the time that no records cover."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from corehours.archive.catalog import acknowledged_in
from corehours.coverage.extracts import extracts_of
from corehours.coverage.feeds import FEEDS, FeedCoverage
from corehours.coverage.holes import with_holes
from corehours.coverage.of_clusters import coverage
from corehours.coverage.of_feeds import feed_coverage
from corehours.engine.files import fingerprint, prune, read_footer, writing
from corehours.engine.inputs import Months, given
from corehours.engine.models import Model
from corehours.engine.store import WHOLE
from corehours.months import UNDATED, bounds, subtract
from corehours.runs.columns import FORMAT
from corehours.runs.feed_stats.stats import Feed, feed_stats
from corehours.runs.feed_stats.tables import FEED_HOLDERS_OF
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, INSTANT, TEXT, instants

if TYPE_CHECKING:
    import pyarrow as pa


def update_feeds(site: SiteDirectory) -> None:
    """Judges the coverage of every feed, and stores the rows unless they are the same."""
    import pyarrow as pa  # late: commands that only read reports never need Arrow

    from corehours.engine.parquet import write_rows

    acknowledged = acknowledged_in(site.archive)
    rows = [
        each._asdict() | {"format": each.format.name}
        for _, own in groupby(feed_stats(site), lambda feed: feed.cluster)
        for each in _judged(site, own, acknowledged)
    ]
    path, made_from = site.store.path(FEEDS, WHOLE), fingerprint(FEEDS.types, rows)
    if not (footer := read_footer(path)) or footer.fingerprint != made_from:
        with writing(path) as draft:
            write_rows(draft, FEEDS, [pa.Table.from_pylist(rows, FEEDS.schema)], made_from)
    prune(path.parent, [path])


def _judged(site: SiteDirectory, feeds: Iterable[Feed], acknowledged: Collection[str]) -> Iterator[FeedCoverage]:
    """One cluster's rows of `feeds`."""
    found = [feed_coverage(site.config, feed, extracts_of(site, feed), partial(_holders, site, feed)) for feed in feeds]
    lacks = {row.format.name: own for row, own in found}
    return with_holes(site.config, [row for row, _ in found], lacks, acknowledged)


def _holders(site: SiteDirectory, feed: Feed) -> "pa.Table":
    """A feed's rows of `feed_holders`. They are too many to become Python's objects."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from corehours.engine.parquet import read_rows

    table = FEED_HOLDERS_OF[feed.format.name]
    files = [*map(read_rows, site.store.files(table).paths)] or [table.schema.empty_table()]
    own = [rows.filter(pc.equal(rows["cluster"], feed.cluster)).drop_columns(["month", "cluster"]) for rows in files]
    return pa.concat_tables(own)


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
