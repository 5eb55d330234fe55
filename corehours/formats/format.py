"""What a format declares, what its reader is given, and what it gives back."""

import re
from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from corehours.formats.personal import Personal
from corehours.months import Stretch
from corehours.problems import kinds
from corehours.problems.kind import ProblemKind
from corehours.tables import CLUSTER, SOURCE, Column, Table

EVIDENCE = ("jobs", "profiles", "counters", "snapshots")  # best first
CAPACITY = "capacity"  # in place of a kind of evidence: the format tells of machines, not of usage
STORAGE = "storage"  # likewise: it tells of the space that is held on a file system

MEBIBYTE = 2**20
HEAD_BYTES = 256 * 1024  # how far into a file its format must show
MOST_REJECTIONS = 1000  # that a segment lists one by one


class Refusal(Exception):
    """Raised when the whole chunk cannot be read. The message says why, and what to do instead."""


@dataclass(frozen=True)
class Chunk:
    """Whole records from one file: valid UTF-8, with plain newlines, and ending in one unless it is empty."""

    text: bytes
    zone: str = "UTC"  # for stamps that name none
    header: bytes = b""  # what `Format.header` kept from the earlier part of the file
    stamp: float | None = None  # the time in the file's name, else when it was modified, if the format `needs_stamp`
    columns: Mapping[str, str] = field(default_factory=dict)  # the cluster's headings, if the format `takes_columns`


@dataclass(frozen=True)
class Problem:
    line: int  # from 1, within the chunk
    kind: ProblemKind
    detail: str = ""  # for the kind's wording
    at: float | None = None  # when it happened, if neighbouring records can't tell
    is_unfinished: bool = False  # a record whose end may not have been written yet
    core_hours: float | None = None  # at stake

    @property
    def severity(self) -> str:
        return self.kind.severity

    @property
    def message(self) -> str:
        """The problem's message, as the table of problems will have it."""
        hours = "its hours" if self.core_hours is None else f"{self.core_hours:.2f} core-hours"
        return self.kind.wording.format(detail=self.detail, hours=hours)


@dataclass
class Reading:
    records: dict[str, Any] = field(default_factory=dict)  # declared columns and `source_line`; absent ones are null
    ignored: int = 0  # records of a type that holds no usage, and that are not in `records`
    problems: list[Problem] = field(default_factory=list)
    covers: list[Stretch] = field(default_factory=list)  # for all but job logs; a snapshot starts and ends at its time
    windows: list[Stretch] = field(default_factory=list)  # the time that a job log says it covers
    capacity: list[tuple[float, float]] = field(default_factory=list)  # since when, and how many cores, if stated
    rejected: int = 0  # lines that were given to `reject`
    # Those that came when there were too many to list already, by kind and cause. Junk has millions.
    unlisted: dict[tuple[ProblemKind, str], "array[int]"] = field(default_factory=dict)

    def reject(self, lines: Any, cause: str, kind: ProblemKind = kinds.DAMAGED_RECORD) -> None:
        """Rejects lines, which are given as a list or a NumPy array."""
        room = max(MOST_REJECTIONS + 1 - self.rejected, 0)
        self.rejected += len(lines)
        self.problems += [Problem(int(line), kind, cause) for line in lines[:room]]
        if len(rest := lines[room:]):
            numbers = array("q", rest if isinstance(rest, list) else rest.astype("int64").tobytes())
            self.unlisted.setdefault((kind, cause), array("q")).extend(numbers)

    def reject_faulty(self, lines: Any, faults: Mapping[str, Any], among: Any = True) -> Any:
        """Rejects each row for the first of its faults, which are masks by cause. Returns the mask of those left."""
        for cause, is_faulty in faults.items():
            self.reject(lines[among & is_faulty], cause, kinds.BAD_VALUE)
            among = among & ~is_faulty
        return among

    def warn(self, lines: Any, kind: ProblemKind, detail: str = "") -> None:
        self.problems += [Problem(int(line), kind, detail) for line in lines]


def after_last_line(data: bytes, header: bytes) -> int:
    return data.rfind(b"\n") + 1


def no_boundary(data: bytes, header: bytes) -> int:
    return 0


def no_header(data: bytes, header: bytes) -> bytes:
    return b""


def never(data: bytes) -> bool:
    return False


def one_line(lines: Sequence[str], index: int) -> Sequence[str]:
    return lines[index : index + 1]


@dataclass(frozen=True)
class Format:
    name: str
    scheduler: str
    evidence: str
    row: str
    columns: tuple[Column, ...]
    read: Callable[[Chunk], Reading]  # one that `looks_back`, or of storage, also takes several snapshots

    # Matches at the start of the first line of this format's output, in layouts that are refused too.
    opening: bytes

    # From `records` to spans, as paths within `formats/`; and the views of `runs/spans/settings.py` they read.
    sql: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    reads_node_sizes: bool = False  # through host_sizes.sql

    group_by: tuple[str, ...] = ()
    chosen_by_users: tuple[str, ...] = ()  # attributes in which a user may write any name
    cluster_column: str | None = None  # where a record names its own cluster, for `scheduler_names`

    # Job logs: the first of these columns that has a value places a run in a month for de-duplication,
    # so every copy of a run must agree on it.
    dedupe_time: tuple[str, ...] = ()
    needed_for_seconds: float = (
        0  # a record is in the view `parsed` of those that have a dedupe time up to this much later
    )
    has_only_ended_jobs: bool = False
    omits_deleted_jobs: bool = False  # one that is deleted while it waits has no run
    hides_array_limits: bool = False  # a task looks eligible while its array's own limit holds it back
    has_lone_lines: bool = False  # each line is a record that needs no other, so small files can be read together
    detail: str | None = None  # the flag of rows that only detail another row, and count as ignored
    # A record with no dedupe time may be the copy of one that has. The view `parsed` then has both.
    has_undated_copies: bool = False
    counts_equal_rows: bool = False  # those of one file are different runs, so its SQL reads `shared_segments`
    # A site names the headings, so `opening` may not match. The reader finds the header below any title itself.
    takes_columns: bool = False
    when_copies_disagree: ProblemKind = kinds.COPIES_DISAGREE

    # These three see the bytes as they are on disk: CRLF, byte-order marks and all. `boundary` is the offset after the
    # last record that more bytes cannot change. `header` is what later chunks need to know of those before.
    boundary: Callable[[bytes, bytes], int] = after_last_line
    header: Callable[[bytes, bytes], bytes] = no_header
    needs_stamp: Callable[[bytes], bool] = never

    # The lines of the record that begins at an index.
    excerpt: Callable[[Sequence[str], int], Sequence[str]] = one_line

    personal: Personal = field(default_factory=Personal)

    # What `collect` runs by default. In arguments, {start} and {end} are local times, {start_epoch} and {end_epoch}
    # the same in epoch seconds.
    command: tuple[str, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    private_data: tuple[str, ...] = ()  # the words of Slurm's PrivateData that hide what the command lists

    # Capacity formats. `collect` fetches them beside the jobs of the same `scheduler`, but no more often than this.
    rest_seconds: float = 0
    omits_down_nodes: bool = False  # a machine that is down is missing from the snapshot

    @property
    def is_log(self) -> bool:
        return self.evidence == "jobs"

    @property
    def looks_back(self) -> bool:
        """Whether a record means something only against those before it, as a snapshot or a running total does."""
        return self.evidence in ("snapshots", "counters")

    @property
    def record_limit(self) -> int:
        """The most bytes that one record may have. A snapshot or a profile document is one record."""
        return (16 if self.is_log else 256) * MEBIBYTE

    @cached_property
    def table(self) -> Table:
        return Table(self.name, "parsed", self.row, (CLUSTER, *self.columns, *SOURCE))

    def begins_at(self, text: bytes) -> int | None:
        found = re.search(b"^(?:%b)" % self.opening, text[:HEAD_BYTES], re.MULTILINE)
        return found.start() if found else None
