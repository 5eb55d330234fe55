"""Makes a Parquet file from SQL, and again only when the fingerprint in its footer no longer matches its inputs."""

import json
import threading
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import duckdb

from assets.storage import database as db
from assets.storage.database import Connection, Files, Rows
from assets.storage.files import FOOTER_KEY, Footer, commit, draft_of, fingerprint, prune, read_footer
from assets.storage.tables import Table
from assets.storage.workers import Workers

# The one file of a table that has no rows, so that a query of `*.parquet` still works.
EMPTY = "empty"

# Trying for a dictionary of times or job numbers, and bloom filters, double the time that writing takes.
PARQUET_OPTIONS = (
    "format parquet, parquet_version v2, compression zstd, compression_level 1, "
    "dictionary_size_limit 4096, write_bloom_filter false"
)
SCRATCH = """
create schema scratch; set search_path = 'scratch,main'; set timezone = 'UTC'; set enable_progress_bar = false
"""

_worker = threading.local()


@dataclass(frozen=True)
class Build:
    """The recipe for one file of a table."""

    table: Table
    name: str  # the file's: usually a month
    scripts: Sequence[tuple[str, str]]  # the last one's query gives the rows; columns that it lacks are null
    views: Mapping[str, Files | Rows] = field(default_factory=dict)
    variables: Mapping[str, object] = field(default_factory=dict)
    inputs: object = None  # stands for the content of the Files views
    notes: Mapping[str, str] = field(default_factory=dict)  # queries of `result`, answered in the footer

    @cached_property
    def fingerprint(self) -> str:
        rows = {name: view for name, view in self.views.items() if isinstance(view, Rows)}
        columns = [(column.name, column.type) for column in self.table.columns]
        code = (duckdb.__version__, db.script(db.__file__, "macros"), self.scripts, self.notes, columns)
        return fingerprint(code, rows, self.variables, self.inputs)


@dataclass(frozen=True)
class Limits:
    memory_bytes: int
    spill_folder: Path


@dataclass(frozen=True)
class Outcome:
    """What bringing a table up to date did. Files are named without their ending."""

    written: dict[str, Footer]
    removed: list[str]


def update(
    folder: Path, builds: Sequence[Build], workers: Workers, limits: Limits, force: Collection[str] = ()
) -> Outcome:
    """Makes the folder hold exactly these files. Workers write drafts; only this process commits them."""
    targets = {build.name: folder / f"{build.name}.parquet" for build in builds}
    stale = [
        build
        for build in builds
        if build.name in force or read_footer(targets[build.name]).get("fingerprint") != build.fingerprint
    ]
    threads = max(1, workers.count // max(1, len(stale)))
    written = {}
    drafts = workers.map(partial(write_draft, folder=folder, limits=limits, threads=threads), stale)
    for build, draft in zip(stale, drafts, strict=True):
        commit(draft, targets[build.name])
        written[build.name] = read_footer(targets[build.name])
        workers.progress(f"Building {build.table.name}", len(written), len(stale))
    return Outcome(written, [path.stem for path in prune(folder, targets.values())])


def or_empty(table: Table, builds: Sequence[Build]) -> Sequence[Build]:
    return builds or [Build(table, EMPTY, [("nothing", "from declared")])]


def write_draft(build: Build, folder: Path, limits: Limits, threads: int) -> Path:
    draft = draft_of(folder / build.name)
    with _scratch_database(limits, threads) as database:
        footer = json.dumps(_compute(database, build))
        options = f"{PARQUET_OPTIONS}, kv_metadata {{{FOOTER_KEY}: $footer}}"
        database.execute(f"copy result to $draft ({options})", {"draft": str(draft), "footer": footer})
    return draft


@contextmanager
def _scratch_database(limits: Limits, threads: int) -> Iterator[Connection]:
    """Starting DuckDB takes longer than most builds, so each worker thread keeps its own."""
    if getattr(_worker, "limits", None) != limits:
        _worker.limits, _worker.spill = limits, limits.spill_folder / uuid.uuid4().hex
        _worker.engine = db.connect(memory_limit=f"{limits.memory_bytes}B", temp_directory=str(_worker.spill))
    _worker.spill.mkdir(parents=True, exist_ok=True)
    try:
        with _worker.engine.cursor() as database:
            database.execute(SCRATCH)
            database.execute("set threads = $threads", {"threads": threads})
            yield database
    finally:
        _worker.engine.execute("drop schema if exists scratch cascade")


def _compute(database: Connection, build: Build) -> Footer:
    db.set_variables(database, build.variables)
    db.offer(database, {"declared": Files(build.table, []), **build.views})
    db.define(database, build.scripts)
    database.execute("create table result as from declared")
    database.execute(f"insert into result by name from {build.scripts[-1][0]}")
    footer: Footer = {
        "fingerprint": build.fingerprint,
        "rows": db.fetch(database, "select count(*) n from result")[0]["n"],
    }
    if build.table.key:
        repeats = f"select 1 from result group by {', '.join(build.table.key)} having count(*) > 1"
        footer["repeated_keys"] = db.fetch(database, f"select count(*) n from ({repeats})")[0]["n"]
    return footer | {name: db.fetch(database, query) for name, query in build.notes.items()}
