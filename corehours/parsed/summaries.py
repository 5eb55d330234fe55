"""The two small tables that lie beside each parsed file: what each segment holds, and its problems."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from corehours.months import Stretch
from corehours.tables import (
    CLUSTER,
    INTEGERS,
    NUMBER_PAIRS,
    SOURCE,
    TEXTS,
    Column,
    Table,
    flags,
    integers,
    numbers,
    texts,
)

FINEST_SILENCE = 600  # seconds; shorter ones are not kept

SEGMENTS = Table(
    "segments",
    "parsed",
    "a segment of the archive, as parsed",
    (
        CLUSTER,
        *integers(source_segment="Its number."),
        *texts(
            key="Changes with all that its rows are made from.",
            source_id="Its source.",
            source_file="Where it was first read.",
            digest="Of its bytes.",
        ),
        *integers(
            size="In bytes.",
            records="Its rows in the parsed table.",
            details="Those rows that only detail another.",
            ignored="Records of a type that holds no usage, and has no row.",
            rejected="Records that were set aside.",
            problems="Rejections and warnings.",
        ),
        Column(
            "covers", NUMBER_PAIRS, "The stretches that hold its runs' dedupe times, its intervals or its snapshots."
        ),
        Column("capacity", NUMBER_PAIRS, "Since when, and how many cores, where the file states that."),
        *flags(is_dateless="Some record has no dedupe time."),
        *numbers(last_at="The latest time in it, in epoch seconds."),
        Column("ends", NUMBER_PAIRS, "The stretches in which its jobs ended, without a silence of ten minutes."),
        Column("starts", NUMBER_PAIRS, "The stretches in which its jobs began, without a silence of an hour."),
        Column("windows", NUMBER_PAIRS, "The time that a job log says it covers."),
        *numbers(ready_at="The latest time at which one of its jobs was submitted or became eligible."),
        Column("scheduler_names", TEXTS, "The clusters that its records name."),
        Column("records_by_name", INTEGERS, "How many name each."),
        Column("first_lines_by_name", INTEGERS, "Where each is first named."),
        Column("file_systems", TEXTS, "For readings of storage, the name in each of `covers`; empty if it has none."),
    ),
)


class Summary(NamedTuple):
    """A row of `segments`."""

    cluster: str
    source_segment: int
    key: str
    source_id: str
    source_file: str
    digest: str
    size: int
    records: int
    details: int
    ignored: int
    rejected: int
    problems: int
    covers: Sequence[Stretch]
    capacity: Sequence[tuple[float, float]]
    is_dateless: bool
    last_at: float | None
    ends: Sequence[Stretch] = ()
    starts: Sequence[Stretch] = ()
    windows: Sequence[Stretch] = ()
    ready_at: float | None = None
    scheduler_names: Sequence[str] = ()
    records_by_name: Sequence[int] = ()
    first_lines_by_name: Sequence[int] = ()
    file_systems: Sequence[str] = ()

    def clusters(self, cluster_of_name: Mapping[str, str]) -> set[str]:
        """The clusters that its records belong to: those that they name, else that of its folder."""
        return {cluster_of_name.get(name, self.cluster) for name in self.scheduler_names} or {self.cluster}


# What whoever finds a problem says of it. The rest is declared with its code.
FOUND_PROBLEM = (
    *texts(code="The kind of problem.", detail="For that kind's wording."),
    *numbers(core_hours_at_stake="Where that can be told."),
)

PARSE_PROBLEMS = Table(
    "problems",
    "parsed",
    "a line that a reader rejected or doubted",
    (CLUSTER, *numbers(nearby_at="Epoch seconds of the neighbouring record."), *FOUND_PROBLEM, *SOURCE),
)
