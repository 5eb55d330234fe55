"""Makes a Parquet file from SQL, and again only when the fingerprint in its footer no longer matches its inputs."""

import json
import shutil
import uuid
from collections.abc import Collection, Mapping, Sequence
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
    spill = limits.spill_folder / uuid.uuid4().hex
    spill.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(folder / build.name)
    try:
        with db.connect(threads=threads, memory_limit=f"{limits.memory_bytes}B", temp_directory=str(spill)) as database:
            footer = _compute(database, build)
            options = f"format parquet, compression zstd, compression_level 1, kv_metadata {{{FOOTER_KEY}: $footer}}"
            database.execute(f"copy result to $draft ({options})", {"draft": str(draft), "footer": json.dumps(footer)})
    finally:
        shutil.rmtree(spill, ignore_errors=True)
    return draft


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
