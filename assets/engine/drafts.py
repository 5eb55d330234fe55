"""What a worker does: runs one query for a batch of months, and writes a draft of each month's file."""

import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from assets.engine import database as db
from assets.engine import parquet
from assets.engine.database import Connection, Files
from assets.engine.files import Draft, draft_of
from assets.engine.plans import Build, together
from assets.engine.workers import Limits
from assets.errors import Failure
from assets.tables import Table

# Rows are matched to their months, which are few, by comparing: a sorting join would first hold them all.
SCRATCH = """
create schema scratch; set search_path = 'scratch,main'; set timezone = 'UTC'; set enable_progress_bar = false;
set nested_loop_join_threshold = 2000
"""

MOST_ROWS_IN_ARROW = 400_000
ARROW_CHUNK = 8192  # rows; larger ones are copied again and again as they grow

_worker = threading.local()


def write(
    batch: Sequence[Build], table: Table, digests: str | None, folder: Path, limits: Limits, threads: int
) -> list[Draft]:
    query, drafts = together([build.query for build in batch]), []
    with _naming_the_table(table, batch), _scratch_database(limits, threads) as database:
        query.define_in(database)
        rows = _hold_as_result(database, table, query.scripts[-1][0])
        digests_of = _digests(database, digests, batch) if digests else {}
        for build in batch:
            target = folder / f"{build.name}.parquet"
            drafts.append(Draft(draft_of(target), target))
            parts = _rows_of(database, rows, build.name if len(batch) > 1 else None)
            conformed = (parquet.conformed(part, table) for part in parts)
            parquet.write_rows(drafts[-1].path, table, conformed, build.fingerprint, digests_of.get(build.name))
    return drafts


def _hold_as_result(database: Connection, table: Table, view: str) -> pa.Table | None:
    """The rows are read twice: for digests and for files. Arrow holds them faster, but only DuckDB can spill."""
    first_rows = database.sql(f"from {view} limit {MOST_ROWS_IN_ARROW}").to_arrow_table(ARROW_CHUNK)
    if len(first_rows) < MOST_ROWS_IN_ARROW:
        rows = parquet.conformed(first_rows, table)
        database.register("result", rows)
        return rows
    del first_rows
    db.offer(database, {"all_columns": Files(table, [])})
    database.execute(f"create table result as from all_columns union all by name from {view}")
    return None


def _rows_of(database: Connection, rows: pa.Table | None, month: str | None) -> Iterable[pa.Table | pa.RecordBatch]:
    """Of one month, or all."""
    if rows is not None:
        return [rows.filter(pc.equal(rows["month"], month)) if month else rows]
    chosen = database.sql("from result where $month is null or month = $month", params={"month": month})
    reader: Iterable[pa.RecordBatch] = chosen.to_arrow_reader(parquet.ROW_GROUP)
    return reader


def _digests(database: Connection, query: str, batch: Sequence[Build]) -> dict[str, dict[str, str]]:
    """For each file, by the month that is reached."""
    found: dict[str, dict[str, str]] = defaultdict(dict, {build.name: {} for build in batch})
    for row in db.fetch(database, f"from ({query}) where reached is not null order by reached"):
        found[row["month"] if len(batch) > 1 else batch[0].name][row["reached"]] = str(row["digest"])
    return found


@contextmanager
def _naming_the_table(table: Table, batch: Sequence[Build]) -> Iterator[None]:
    try:
        yield
    except (duckdb.ProgrammingError, duckdb.DataError) as error:
        if isinstance(error, duckdb.InvalidInputException):  # a damaged file, which the message names
            raise
        raise Failure(f"{table.name} {batch[0].name} cannot be built: {error}") from error
    except (duckdb.OutOfMemoryException, OSError) as error:  # Arrow passes DuckDB's errors on as OSError
        if not str(error).startswith("Out of Memory"):
            raise
        cause = f"{table.name} {batch[0].name} is too large to build in `memory_per_worker`"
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
