"""The cache `feeds`: what each feed holds and which time it covers. Later steps plan from it, and judge nothing."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from corehours.formats import registry
from corehours.formats.format import Format
from corehours.months import Stretch
from corehours.site.directory import SiteDirectory
from corehours.tables import NUMBER_PAIRS, TEXT, TEXTS, Column, Table, types_of

Months = Annotated[Sequence[str], TEXTS]
Texts = Annotated[Sequence[str], TEXTS]
Stretches = Annotated[Sequence[Stretch], NUMBER_PAIRS]


class Lack(NamedTuple):
    """A time whose extracts seem to hold only some of its jobs."""

    started_at: float
    ended_at: float
    what: str  # the queues or users, in words


class FeedCoverage(NamedTuple):
    """A row of `feeds`. Times are epoch seconds."""

    cluster: str
    format: Annotated[Format, TEXT]  # stored by its name
    months: Months  # that its spans reach
    run_months: Months  # in which it has runs of jobs
    usage_months: Months  # in which it has core-hours
    capacity_months: Months  # in which it has the machine's size (Moab)
    capacity: Annotated[Sequence[tuple[float, float]], NUMBER_PAIRS]  # since when, and how many cores, if stated
    first_at: float = 0  # its first record
    last_at: float = 0
    covered: Stretches = ()  # in order; empty if no record has a time
    strictly_covered: Stretches = ()  # without regular silences and stated windows. Holes have their ids from this
    rests_until: float = 0  # the end of a regular silence that begins with its latest record
    gaps: Stretches = ()  # long silences within an extract. They count as idle time
    tolerance: float = 0  # a stretch outside its extracts is a hole if it is longer
    settle_seconds: float = 0  # how far past a month's end it must reach
    recent_spacing: float = 0  # the longest time between two of its last four snapshots or intervals
    is_sparse: bool = False  # it has too few records to tell a hole from a quiet time
    scheduler: str = ""  # whose jobs it tells of. Its feeds come best first, and the best has the fields below
    holes: Stretches = ()
    hole_ids: Texts = ()
    hole_lacks: Texts = ()  # what the extracts of each hole seem to lack; empty where there are none
    excused: Stretches = ()  # holes that were acknowledged
    has_ended: bool = False  # while the cluster goes on

    @property
    def start(self) -> float:
        return self.covered[0][0]

    @property
    def latest_record_at(self) -> float:
        return self.covered[-1][1]


COLUMNS = tuple(Column(name, kind, "As in `FeedCoverage`.") for name, kind in types_of(FeedCoverage).items())
FEEDS = Table("feeds", "cache", "one format on one cluster", COLUMNS)


def stored_feeds(site: SiteDirectory) -> list[FeedCoverage]:
    rows = site.store.rows(FEEDS)
    return [FeedCoverage._make(_as_field(column, row[column.name]) for column in FEEDS.columns) for row in rows]


def _as_field(column: Column, value: Any) -> object:
    if column.name == "format":
        return registry.load(value)
    return list(map(tuple, value)) if column.type == NUMBER_PAIRS else value


def months_reached(site: SiteDirectory) -> set[str]:
    """The months that any span reaches."""
    return {month for feed in stored_feeds(site) for month in feed.months}
