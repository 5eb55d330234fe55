"""The cache `feeds`: what each feed holds and which time it covers. Later steps plan from it, and judge nothing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from corehours.formats import registry
from corehours.formats.format import Format
from corehours.months import Stretch
from corehours.runs.columns import FORMAT
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, NUMBER_PAIRS, TEXTS, Column, Table, flags, numbers, texts

FEEDS = Table(
    "feeds",
    "cache",
    "one format on one cluster. A scheduler's feeds come best first, and the best has its holes",
    (
        *(CLUSTER, FORMAT),
        Column("months", TEXTS, "Those that its spans reach."),
        Column("run_months", TEXTS, "Those in which it has runs of jobs."),
        Column("usage_months", TEXTS, "Those in which it has core-hours."),
        Column("capacity_months", TEXTS, "Those in which it has the machine's size (Moab)."),
        Column("capacity", NUMBER_PAIRS, "Since when, and how many cores, where its files state that."),
        *numbers(first_at="Its first record, in epoch seconds like all times here.", last_at="Its last record."),
        Column("covered", NUMBER_PAIRS, "The time that it covers, in order. Empty if no record has a time."),
        Column("gaps", NUMBER_PAIRS, "Long silences within an extract. They count as idle time."),
        *numbers(
            tolerance="A stretch outside its extracts is a hole if it is longer.",
            settle_seconds="How far past a month's end it must reach.",
            recent_spacing="The longest time between two of its last four snapshots or intervals; 0 for a job log.",
        ),
        *flags(is_sparse="It has too few records to tell a hole from a quiet time."),
        *texts(scheduler="Whose jobs it tells of."),
        Column("holes", NUMBER_PAIRS, "The times for which its scheduler has no records."),
        Column("excused", NUMBER_PAIRS, "Holes that were acknowledged."),
        *flags(has_ended="Its scheduler has ended, while the cluster goes on."),
    ),
)


class FeedCoverage(NamedTuple):
    """A row of `feeds`."""

    cluster: str
    format: Format
    months: Sequence[str]
    run_months: Sequence[str]
    usage_months: Sequence[str]
    capacity_months: Sequence[str]
    capacity: Sequence[tuple[float, float]]
    first_at: float = 0
    last_at: float = 0
    covered: Sequence[Stretch] = ()
    gaps: Sequence[Stretch] = ()
    tolerance: float = 0
    settle_seconds: float = 0
    recent_spacing: float = 0
    is_sparse: bool = False
    scheduler: str = ""
    holes: Sequence[Stretch] = ()
    excused: Sequence[Stretch] = ()
    has_ended: bool = False

    @property
    def start(self) -> float:
        return self.covered[0][0]

    @property
    def latest_record_at(self) -> float:
        return self.covered[-1][1]


def stored_feeds(site: SiteDirectory) -> list[FeedCoverage]:
    rows = site.store.rows(FEEDS)
    return [FeedCoverage._make(_as_field(column, row[column.name]) for column in FEEDS.columns) for row in rows]


def _as_field(column: Column, value: Any) -> object:
    if column == FORMAT:
        return registry.load(value)
    return list(map(tuple, value)) if column.type == NUMBER_PAIRS else value


def months_reached(site: SiteDirectory) -> set[str]:
    """The months that any span reaches."""
    return {month for feed in stored_feeds(site) for month in feed.months}
