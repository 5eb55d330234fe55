"""Makes a Parquet file from SQL, and again only when the fingerprint in its footer no longer matches its inputs."""

import math
import re
import threading
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from assets.errors import Failure
from assets.storage import database as db
from assets.storage.database import Connection, Files, Rows
from assets.storage.files import commit, draft_of, fingerprint, prune, read_footer
from assets.storage.store import EMPTY
from assets.storage.tables import Table
from assets.storage.workers import Workers

if TYPE_CHECKING:
    import pyarrow as pa

SCRATCH = """
create schema scratch; set search_path = 'scratch,main'; set timezone = 'UTC'; set enable_progress_bar = false
"""

MOST_ROWS_IN_ARROW = 400_000
ARROW_CHUNK = 8192  # rows; larger ones are copied again and again as they grow
MOST_BATCH_BYTES = 64_000_000

_worker = threading.local()


@dataclass(frozen=True)
class Build:
    """The recipe for one file of a table."""

    table: Table
    name: str  # the file's: usually a month
    scripts: Sequence[tuple[str, str]]  # the last one's query gives the rows; columns that it lacks are null
    views: Mapping[str, Files | Rows] = field(default_factory=dict)
    variables: Mapping[str, object] = field(default_factory=dict)
    inputs: object = None  # stands for the content of the Files views and the computed ones
    notes: Mapping[str, str] = field(default_factory=dict)  # queries of `result`, answered in the footer
    computed: Mapping[str, Callable[[], Rows]] = field(default_factory=dict)  # views that are made only if needed
    is_by_month: bool = (
        False  # its SQL and notes keep months apart and use no variables, so it can make several at once
    )

    @cached_property
    def fingerprint(self) -> str:
        rows = {name: view for name, view in self.views.items() if isinstance(view, Rows)}
        columns = [(column.name, column.type) for column in self.table.columns]
        code = (duckdb.__version__, db.MACROS, self.scripts, self.notes, columns)
        return fingerprint(code, rows, self.variables, self.inputs)


@dataclass(frozen=True)
class Limits:
    memory_bytes: int
    spill_folder: Path


def update(
    folder: Path, builds: Sequence[Build], workers: Workers, limits: Limits, force: Collection[str] = ()
) -> None:
    """Makes the folder hold exactly these files. Workers write drafts; only this process commits them."""
    targets = {build.name: folder / f"{build.name}.parquet" for build in builds}
    stale = [
        build
        for build in builds
        if build.name in force or read_footer(targets[build.name]).get("fingerprint") != build.fingerprint
    ]
    batches = list(_in_batches(stale, workers.count))
    threads = max(1, workers.count // max(1, len(batches)))
    results = workers.map(partial(write_drafts, folder=folder, limits=limits, threads=threads), batches)
    for done, (batch, drafts) in enumerate(zip(batches, results, strict=True), start=1):
        for build, draft in zip(batch, drafts, strict=True):
            commit(draft, targets[build.name])
        workers.progress(f"Building {batch[0].table.name}", done, len(batches))
    prune(folder, targets.values())


def _in_batches(builds: Sequence[Build], workers: int) -> Iterator[list[Build]]:
    """Planning a query takes longer than running it on a small month, so small months share one."""
    sizes = [_input_bytes(build) for build in builds]
    total = sum(sizes)
    count = workers * math.ceil(total / workers / MOST_BATCH_BYTES) if total > MOST_BATCH_BYTES else 1
    batch: list[Build] = []
    size = 0
    for build, own in zip(builds, sizes, strict=True):
        has_room = size + own / 2 <= total / count  # batches of one size end together
        if batch and not (build.is_by_month and build.scripts == batch[0].scripts and has_room):
            yield batch
            batch, size = [], 0
        batch.append(build)
        size += own
    if batch:
        yield batch


def _input_bytes(build: Build) -> int:
    return sum(path.stat().st_size for view in build.views.values() if isinstance(view, Files) for path in view.paths)


def _merged(batch: Sequence[Build]) -> Build:
    """With all the files and rows of each view."""
    views = dict(batch[0].views)
    for name, view in views.items() if len(batch) > 1 else ():
        others: list[Any] = [build.views[name] for build in batch]
        if isinstance(view, Files):
            views[name] = replace(view, paths=list(dict.fromkeys(path for each in others for path in each.paths)))
        else:
            views[name] = replace(view, values=[row for each in others for row in each.values])
    return replace(batch[0], views=views)


def of_table(table: Table, builds: Sequence[Build]) -> list[Build]:
    own = [build for build in builds if build.table == table]
    return own if own or table.is_cache else [Build(table, EMPTY, [("nothing", "from declared")])]


def write_drafts(batch: Sequence[Build], folder: Path, limits: Limits, threads: int) -> list[Path]:
    from assets.storage import parquet  # late: commands that only read never need Arrow

    whole, drafts = _merged(batch), []
    with _naming_lack_of_memory(whole), _scratch_database(limits, threads) as database:
        _define(database, whole)
        rows = _hold_as_result(database, whole)
        notes = {name: db.fetch(database, query) for name, query in whole.notes.items()}
        for build in batch:
            own = {
                name: _of_month(answer, build.name) if whole.is_by_month else answer for name, answer in notes.items()
            }
            if len(batch) > 1:
                parts = database.sql("from result where month = $month", params={"month": build.name}).to_arrow_reader()
            else:
                parts = [rows] if rows is not None else database.sql("from result").to_arrow_reader(parquet.ROW_GROUP)
            drafts.append(draft_of(folder / build.name))
            conformed = (parquet.conformed(part, build.table) for part in parts)
            parquet.write_rows(drafts[-1], build.table, conformed, own | {"fingerprint": build.fingerprint})
    return drafts


def _of_month(rows: list[db.Row], month: str) -> list[db.Row]:
    return [{name: value for name, value in row.items() if name != "month"} for row in rows if row["month"] == month]


def _hold_as_result(database: Connection, build: Build) -> "pa.Table | None":
    """The rows are read for the notes, and again for the file. Arrow holds them faster, but only DuckDB can spill."""
    from assets.storage import parquet

    query = f"from {build.scripts[-1][0]}"
    rows = parquet.conformed(
        database.sql(f"{query} limit {MOST_ROWS_IN_ARROW}").to_arrow_table(ARROW_CHUNK), build.table
    )
    if len(rows) < MOST_ROWS_IN_ARROW:
        database.register("result", rows)
        return rows
    del rows
    db.offer(database, {"all_columns": Files(build.table, [])})
    database.execute(f"create table result as from all_columns union all by name {query}")
    return None


@contextmanager
def _naming_lack_of_memory(build: Build) -> Iterator[None]:
    try:
        yield
    except (duckdb.OutOfMemoryException, OSError) as error:  # Arrow passes DuckDB's errors on as OSError
        if not str(error).startswith("Out of Memory"):
            raise
        cause = f"{build.table.name} {build.name} is too large to build in `memory_per_worker`"
        raise Failure(f"{cause}; raise that under [compute] in corehours.toml") from None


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


def opened(build: Build, zone: str = "UTC") -> Connection:
    """With the build's scripts as views, for a question that stores nothing."""
    database = db.connect(zone)
    _define(database, build)
    return database


def _define(database: Connection, build: Build) -> None:
    """Every statement takes milliseconds, so only the variables and views that the SQL names are made."""
    named = {word for script in (*dict(build.scripts).values(), *build.notes.values()) for word in _words(script)}
    variables = {"declared_columns": build.table.names, **build.variables}
    views = {"declared": Files(build.table, []), **build.views}
    db.set_variables(database, {name: value for name, value in variables.items() if name in named})
    db.offer(database, {name: _largest_first(view) for name, view in views.items() if name in named})
    db.offer(database, {name: compute() for name, compute in build.computed.items()})
    db.define(database, build.scripts)


def _largest_first(view: Files | Rows) -> Files | Rows:
    """DuckDB judges all files by the first. After a small one, it would hash the large side of a join."""
    if isinstance(view, Rows):
        return view
    return replace(view, paths=sorted(view.paths, key=lambda path: path.stat().st_size, reverse=True))


@cache
def _words(script: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", script))
