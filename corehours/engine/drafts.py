"""What a worker does: runs a pass for a batch of months, and writes a draft of each table's file for each month."""

import threading
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import duckdb
import pyarrow as pa

from corehours.engine import database as db
from corehours.engine import parquet
from corehours.engine.database import Connection
from corehours.engine.files import Draft, draft_of
from corehours.engine.models import ByKind
from corehours.engine.plans import Build, Query, together
from corehours.engine.results import Result, ResultByKind
from corehours.engine.workers import Limits
from corehours.errors import Failure
from corehours.tables import Table

# Rows are matched to their months, which are few, by comparing: a sorting join would first hold them all.
# The `calendar` has more rows than this, and is quicker sorted.
SETTINGS = """
set search_path = 'scratch,main'; set timezone = 'UTC'; set enable_progress_bar = false;
set nested_loop_join_threshold = 1000
"""

_worker = threading.local()


class Output(NamedTuple):
    """A table that a pass writes."""

    table: Table
    by_kind: ByKind | None
    digests: str | None
    folder: Path


def write(batch: Sequence[Build], outputs: Sequence[Output], limits: Limits, threads: int) -> dict[str, list[Draft]]:
    """The drafts of each output, by its name."""
    drafts: dict[str, list[Draft]] = {output.table.name: [] for output in outputs}
    views, defined, months = together(batch), set(), {build.name for build in batch}
    with _scratch_database(limits, threads) as database:
        for output in outputs:
            if not (builds := [build for build in batch if build.table == output.table.name]):
                continue
            query = builds[0].query
            with _naming_the_table(builds[0]):
                scripts = [each for each in query.scripts if each not in defined]
                unoffered = {name: views.pop(name) for name in query.views if name in views}
                Query(scripts, unoffered, query.variables).define_in(database)
                defined.update(scripts)
                written = drafts[output.table.name] = _write_output(database, output, builds, len(months) > 1)
                if len(builds) == len(months) and output is not outputs[-1]:  # quicker than working them out again
                    db.read_back(database, query.view, [draft.path for draft in written])
    return drafts


def _write_output(database: Connection, output: Output, builds: Sequence[Build], is_mixed: bool) -> list[Draft]:
    """Holds one part of the rows at a time. Digests are sums, so those of the parts add up."""
    targets = {build.name: output.folder / f"{build.name}.parquet" for build in builds}
    drafts = {name: Draft(draft_of(target), target) for name, target in targets.items()}
    sums: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    counts: Counter[str] = Counter()
    if output.by_kind:
        result: Result = ResultByKind(database, output.table, output.by_kind)
    else:
        result = Result(database, output.table, builds[0].query.view)
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(parquet.writer(each.path, output.table, result.schema))
            for name, each in drafts.items()
        }
        for name, rows in result.parts(only_month=None if is_mixed else builds[0].name):
            if name in writers:
                writers[name].write(rows, row_group_size=parquet.ROW_GROUP)
                counts[name] += len(rows)
                for row in _digests(database, output.digests, rows) if output.digests else ():
                    sums[name][row["reached"]] += row["digest"]
        for build in builds:
            digests = {month: str(total) for month, total in sorted(sums[build.name].items())}
            parquet.finish(
                writers[build.name], build.fingerprint, counts[build.name], digests if output.digests else None
            )
    return list(drafts.values())


def _digests(database: Connection, query: str, rows: pa.Table) -> list[db.Row]:
    with database.cursor() as beside:  # a second query on the same one would end the first
        beside.execute(SETTINGS)
        beside.register("result", rows.__arrow_c_stream__())
        return db.fetch(beside, f"from ({query}) where reached is not null")


@contextmanager
def _naming_the_table(build: Build) -> Iterator[None]:
    try:
        yield
    except (duckdb.ProgrammingError, duckdb.DataError, duckdb.OutOfMemoryException, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # without one, it is DuckDB's, passed on by Arrow
            raise
        if not str(error).startswith("Out of Memory"):
            raise Failure(f"{build.table} {build.name} cannot be built: {error}") from error
        cause = f"{build.table} {build.name} is too large to build in `memory_per_worker`"
        raise Failure(f"{cause}; raise that under [compute] in corehours.toml") from None


@contextmanager
def _scratch_database(limits: Limits, threads: int) -> Iterator[Connection]:
    """Starting DuckDB takes longer than most builds, so each worker thread keeps its own."""
    if getattr(_worker, "limits", None) != limits:
        _worker.limits, _worker.spill = limits, limits.spill_folder / uuid.uuid4().hex
        _worker.engine = db.connect(
            memory_limit=f"{limits.memory_bytes}B",
            temp_directory=str(_worker.spill),
            async_threads=0,  # handing reads to other threads only costs memory
            # Packing short texts costs more than it saves, and so does copying all rows for one `distinct` sum.
            disabled_optimizers="compressed_materialization,distinct_aggregate_rewrite",
        )
    _worker.spill.mkdir(parents=True, exist_ok=True)
    try:
        with _worker.engine.cursor() as database:
            database.execute(f"create schema scratch; {SETTINGS}")
            database.execute("set threads = $threads", {"threads": threads})
            yield database
    finally:
        _worker.engine.execute("drop schema if exists scratch cascade")
