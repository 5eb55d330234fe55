"""The archive's index, `archive/catalog.sqlite`.

Content is cut into segments at record boundaries. Each segment names the one before it, so a file's content is a chain,
known by its last segment, its `head`. Files that begin alike share segments. A source is one file through its life:
its head moves on as it grows. Every change to the catalog is also written at the end of a pack: see `manifest.py`.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from corehours.engine.files import fingerprint, listing
from corehours.errors import Failure
from corehours.site.file_system import LOCKS_CURE

START = 0  # the parent of a file's first segment
LOST = ""  # the pack of a segment whose bytes were given up
CLOSED = "closed"  # in place of a format: the segment is a whole file of a closed month

# Kinds of note.
ACKNOWLEDGED, REPRICING, SENT = "acknowledged", "repricing", "sent"
ERASURE = "erasure"  # its subject says when and why
NOTICING, NOTICED = "noticing", "noticed"  # of a budget, before and after it is mailed
SENDING = "sending"  # a try at mailing a statement, recorded before it is made

REPAIR = "`corehours verify --repair` mends what it can"

SCHEMA = """
begin;
create table if not exists segments (
    id integer primary key, cluster text, format text, stamp text, parent integer, digest text, size integer,
    is_open integer, first_line integer, lines integer, header blob, read_at real, source_id text, file text,
    pack text, pack_offset integer, pack_size integer
);
create index if not exists segments_by_parent on segments (cluster, format, stamp, parent, is_open);
create index if not exists segments_by_digest on segments (digest, stamp);
create table if not exists sources (
    id text primary key, cluster text, format text, file text, head integer, forgotten_head integer
);
create index if not exists sources_by_head on sources (head);
create table if not exists versions (head integer, source_id text, primary key (head, source_id));
create table if not exists paths (
    cluster text, format text, path text, source_id text, head integer,
    size integer, mtime_ns integer, ctime_ns integer, inode text, is_present integer, problem text,
    is_forgotten integer,
    primary key (cluster, format, path)
);
create index if not exists paths_by_source on paths (source_id);
create table if not exists packs (
    name text primary key, number integer, frames_size integer, digest text, size integer, is_retired integer
);
create table if not exists renames (old text, new text, closed_months text);
create table if not exists notes (number integer primary key, kind text, subject text, content text);
commit;
"""


class Segment(NamedTuple):
    id: int
    cluster: str
    format: str
    stamp: str  # a snapshot's time, where its content has none
    parent: int
    digest: str
    size: int
    is_open: bool  # what followed the file's last boundary. Nothing follows it; growth replaces it
    first_line: int
    lines: int
    header: bytes  # what the segments after it need
    read_at: float
    source_id: str
    file: str
    pack: str
    pack_offset: int
    pack_size: int


class Source(NamedTuple):
    id: str
    cluster: str
    format: str
    file: str  # where it was first read
    head: int
    forgotten_head: int | None  # this segment and those before it are withdrawn


class Signature(NamedTuple):
    """A file's size, times and inode. The file is not read again while these stay the same."""

    size: int = 0
    mtime_ns: int = 0
    ctime_ns: int = 0
    inode: str = ""


class SeenFile(NamedTuple):
    """What was last seen at a path."""

    cluster: str
    format: str
    path: str
    source_id: str | None
    head: int | None
    size: int
    mtime_ns: int
    ctime_ns: int
    inode: str
    is_present: bool
    problem: str | None
    is_forgotten: bool = False  # said of an unreadable file, which has no content to withdraw

    @property
    def key(self) -> tuple[str, str, str]:
        return self.cluster, self.format, self.path

    @property
    def signature(self) -> Signature:
        return Signature(self.size, self.mtime_ns, self.ctime_ns, self.inode)


class Version(NamedTuple):
    """A head that a source has had."""

    head: int
    source_id: str


class Pack(NamedTuple):
    name: str
    number: int  # in the order of writing; 0 for those of format 1, which have no manifest
    frames_size: int
    digest: str  # of the frames
    size: int = 0  # with the manifest
    is_retired: bool = False  # it was damaged, and nothing refers to it now


class Rename(NamedTuple):
    old: str
    new: str
    closed_months: str  # those that were issued under the old name, with commas between


class Note(NamedTuple):
    """Something that was done and must not be forgotten, such as sending a statement."""

    number: int
    kind: str
    subject: str
    content: str


Row = Note | Rename | Segment | Source | Version | SeenFile | Pack
TABLES: dict[type[Row], str] = {
    Rename: "renames",  # first, so that replaying all rows in this order relabels nothing
    Segment: "segments",
    Source: "sources",
    Version: "versions",
    SeenFile: "paths",
    Pack: "packs",
    Note: "notes",
}


class Catalog:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.changes: list[Row] = []  # since the last commit

    def rows(self) -> list[Row]:
        """Every row of every table of the catalog."""
        return [
            kind._make(row)
            for kind, table in TABLES.items()
            for row in self.connection.execute(f"select * from {table} order by rowid")
        ]

    def is_intact(self) -> bool:
        return bool(self.connection.execute("pragma integrity_check(1)").fetchone()[0] == "ok")

    def has_same_rows(self, other: "Catalog") -> bool:
        return set(self.rows()) == set(other.rows()) and self._columns() == other._columns()

    def _columns(self) -> list[object]:
        return [self.connection.execute(f"pragma table_info({table})").fetchall() for table in TABLES.values()]

    def packs(self) -> list[Pack]:
        return list(map(Pack._make, self.connection.execute("select * from packs order by number, name")))

    def last_pack_number(self) -> int:
        return int(self.connection.execute("select coalesce(max(number), 0) from packs").fetchone()[0])

    def renames(self) -> list[Rename]:
        return list(map(Rename._make, self.connection.execute("select * from renames order by rowid")))

    def notes(self, kind: str) -> list[Note]:
        return list(map(Note._make, self.connection.execute("select * from notes where kind = ? order by 1", (kind,))))

    def acknowledged(self) -> dict[str, str]:
        """The reason given for each acknowledged problem or hole, by its id."""
        return {each: note.content for note in self.notes(ACKNOWLEDGED) for each in note.subject.split()}

    def note(self, kind: str, subject: str, content: str) -> None:
        (count,) = self.connection.execute("select count(*) from notes").fetchone()
        self.save(Note(count + 1, kind, subject, content))

    def closed_files(self) -> list[Segment]:
        return self.segments("cluster = '' and format = ?", CLOSED)

    def segments(self, where: str = "true", *parameters: object) -> list[Segment]:
        rows = self.connection.execute(f"select * from segments where {where} order by id", parameters)
        return list(map(Segment._make, rows))

    def sources(self, where: str = "true", *parameters: object) -> list[Source]:
        rows = self.connection.execute(f"select * from sources where {where} order by rowid", parameters)
        return list(map(Source._make, rows))

    def seen_files(self, where: str = "true", *parameters: object) -> list[SeenFile]:
        rows = self.connection.execute(f"select * from paths where {where} order by path", parameters)
        return list(map(SeenFile._make, rows))

    def present_files(self) -> list[tuple[object, ...]]:
        """The cluster, format, path, size and modification time of each file that was there at the last look.

        It is only what tells whether they have changed, since there may be very many.
        """
        return self.connection.execute(
            "select cluster, format, path, size, mtime_ns from paths where is_present"
        ).fetchall()

    def segment(self, segment_id: int) -> Segment:
        return self.segments("id = ?", segment_id)[0]

    def header_above(self, segment: Segment) -> bytes:
        return b"" if segment.parent == START else self.segment(segment.parent).header

    def children(self, cluster: str, format_name: str, stamp: str, parent: int) -> list[Segment]:
        """The known segments that may follow `parent`.

        Files of one open segment are left out: they can be too many to try in turn.
        """
        where = "cluster = ? and format = ? and stamp = ? and parent = ? and is_open in (0, ?)"
        return self.segments(where, cluster, format_name, stamp, parent, parent != START)

    def chain(self, head: int) -> list[Segment]:
        """The segments of a file, in order from its first to `head`."""
        chain = []
        while head != START:
            chain.append(self.segment(head))
            head = chain[-1].parent
        return chain[::-1]

    def formats(self) -> set[str]:
        return {name for (name,) in self.connection.execute("select distinct format from sources")}

    def last_segment_id(self) -> int:
        return int(self.connection.execute("select coalesce(max(id), 0) from segments").fetchone()[0])

    def withdrawn(self) -> list[Source]:
        return self.sources("forgotten_head is not null")

    def decisions(self) -> object:
        """A value that changes with what an operator has told the archive: forgotten files, renames and notes."""
        return self.withdrawn(), self.renames(), self.connection.execute("select count(*) from notes").fetchone()

    def fingerprint(self) -> str:
        return fingerprint(self.last_segment_id(), self.decisions())

    def save(self, row: Row) -> None:
        self.changes.append(row)
        values = f"{TABLES[type(row)]} values ({', '.join('?' * len(row))})"
        if isinstance(row, Source):  # in place, since the order of sources decides whose a shared segment is
            update = "set head = excluded.head, forgotten_head = excluded.forgotten_head"
            self.connection.execute(f"insert into {values} on conflict do update {update}", row)
        else:
            self.connection.execute(f"replace into {values}", row)
        if isinstance(row, Rename):
            self._relabel(row)

    def save_source(self, source: Source) -> None:
        self.save(source)
        self.save(Version(source.head, source.id))

    def _relabel(self, rename: Rename) -> None:
        for statement in (
            "update segments set cluster = :new where cluster = :old",
            "update sources set cluster = :new where cluster = :old",
            "update or ignore paths set cluster = :new, path = iif(instr(path, 'raw/' || :old || '/') = 1, "
            "'raw/' || :new || substr(path, length('raw/' || :old) + 1), path) where cluster = :old",
            "delete from paths where cluster = :old",
        ):
            self.connection.execute(statement, rename._asdict())

    def live_segments(self, format_name: str) -> list[Segment]:
        """The segments that count, each credited to the first source that holds it and has not forgotten it."""
        segments = {segment.id: segment for segment in self.segments("format = ?", format_name)}
        live: dict[int, Segment] = {}
        for source in self.sources("format = ?", format_name):
            forgotten = {segment.id for segment in self.chain(source.forgotten_head or START)}
            at = source.head
            while at != START and at not in forgotten:
                segment = segments[at]
                if segment.source_id == source.id:
                    live[at] = segment
                else:
                    live.setdefault(at, segment._replace(source_id=source.id, file=source.file))
                at = segment.parent
        return [live[segment_id] for segment_id in sorted(live)]

    def commit(self) -> None:
        self.connection.execute("commit")
        self.connection.execute("begin")
        self.changes.clear()

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        self.connection.execute("savepoint attempt")
        changes_before = len(self.changes)
        try:
            yield
        except Exception:
            del self.changes[changes_before:]
            if self.connection.in_transaction:
                self.connection.execute("rollback to attempt")
            raise
        finally:
            if self.connection.in_transaction:
                self.connection.execute("release attempt")


LOCK_FAULTS = ("SQLITE_BUSY", "SQLITE_IOERR_LOCK", "SQLITE_IOERR_RDLOCK", "SQLITE_IOERR_CHECKRESERVEDLOCK")


def catalog_path(archive: Path) -> Path:
    return archive / "catalog.sqlite"


@contextmanager
def open_catalog(archive: Path) -> Iterator[Catalog]:
    """Opens the catalog for reading. An archive that has none yet gets an empty one, in memory."""
    path = catalog_path(archive)
    is_there = path in listing(archive, path.name)
    if not is_there and any(archive.glob("*/*.zst")):
        raise Failure(f"{path} is missing; {REPAIR}")
    with catalog_at(path if is_there else None) as catalog:
        yield catalog


def acknowledged_in(archive: Path) -> dict[str, str]:
    with open_catalog(archive) as catalog:
        return catalog.acknowledged()


@contextmanager
def catalog_at(path: Path | None) -> Iterator[Catalog]:
    """Opens the catalog at a path, or an empty one in memory. Whatever is not committed is dropped."""
    try:
        with closing(sqlite3.connect(path or ":memory:", timeout=600, isolation_level=None)) as connection:
            connection.executescript(SCHEMA)
            connection.execute("begin")
            yield Catalog(connection)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # the second: SQLite quotes a damaged schema
        if str(getattr(error, "sqlite_errorname", "")).startswith(LOCK_FAULTS):
            raise Failure(f"{path} cannot be locked ({error}). If no other run is at work: {LOCKS_CURE}") from None
        raise Failure(f"{path}: {error}. If it is damaged, {REPAIR}") from None
