"""Reads and writes Parquet files, with the encodings that measured fastest to write and read."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corehours.engine import checksums
from corehours.engine.checksums import signature_of
from corehours.engine.database import Row
from corehours.engine.files import FOOTER_KEY, Footer
from corehours.tables import FLAG, INSTANT, INTEGER, NUMBER, TEXT, TEXTS, Table

ROW_GROUP = 64 * 1024
ENCODINGS = {INTEGER: "DELTA_BINARY_PACKED", INSTANT: "DELTA_BINARY_PACKED", NUMBER: "BYTE_STREAM_SPLIT", FLAG: "PLAIN"}
# Quicker, but not every reader of Parquet knows it for whole numbers.
CACHE_ENCODINGS = ENCODINGS | dict.fromkeys((INTEGER, INSTANT), "BYTE_STREAM_SPLIT")
SELDOM_REPEATED = ("job_id", "job_id_raw", "global_job_id", "job_file", "cwd", "subcwd")


def write_rows(path: Path, table: Table, parts: Sequence[pa.Table | pa.RecordBatch], fingerprint: str) -> None:
    with writer(path, table, table.schema) as file:
        for part in parts:
            file.write(part, row_group_size=ROW_GROUP)
        finish(file, fingerprint, sum(map(len, parts)))


def writer(path: Path, table: Table, schema: pa.Schema) -> pq.ParquetWriter:
    texts = [each.name for each in table.columns if each.type == TEXT and each.name not in SELDOM_REPEATED]
    lists = [f"{each.name}.list.element" for each in table.columns if each.type == TEXTS]
    encodings = CACHE_ENCODINGS if table.is_cache else ENCODINGS
    return pq.ParquetWriter(
        path,
        schema,
        compression="lz4" if table.is_cache else "zstd",  # in the cache, time matters more than size
        compression_level=1,
        use_dictionary=texts + lists,
        column_encoding={each.name: encodings[each.type] for each in table.columns if each.type in encodings},
        write_statistics=[each.name for each in table.columns if each.type == INSTANT or each.name == "month"],
        store_schema=False,
        max_rows_per_page=ROW_GROUP,  # each page sets up the compressor anew
    )


def finish(file: pq.ParquetWriter, fingerprint: str, rows: int, digests: Mapping[str, str] | None = None) -> None:
    with Path(file.where).open("rb") as pages:  # so far it has no footer
        content = hashlib.file_digest(pages, lambda: hashlib.sha256(str(file.schema.names).encode())).hexdigest()[:32]
    footer = json.dumps(Footer(fingerprint, digests, rows, content)._asdict()).encode()
    file.add_key_value_metadata({FOOTER_KEY: footer, checksums.KEY: checksums.unsigned(footer)})
    file.close()
    checksums.sign(file.where)


def read_rows(path: Path) -> pa.Table:
    checksums.check(path)
    with pq.ParquetFile(path) as file:
        return file.read(use_threads=False).replace_schema_metadata()


def total_of(path: Path, column: str) -> float:
    with pq.ParquetFile(path) as file:
        return float(pc.sum(file.read([column], use_threads=False)[column]).as_py() or 0)


def small_rows(path: Path) -> list[Row]:
    """Instants are epoch seconds, as everywhere in Python."""
    return _small_rows(path, *signature_of(path))


@lru_cache(maxsize=16384)
def _small_rows(path: Path, *_version: int) -> list[Row]:
    rows = read_rows(path)
    for place, column in enumerate(rows.schema):
        if pa.types.is_timestamp(column.type):
            microseconds = rows[place].cast(pa.int64()).cast(pa.float64(), safe=False)
            rows = rows.set_column(place, column.name, pc.divide(microseconds, 1e6))
    listed: list[Row] = rows.to_pylist()
    return listed


def conformed(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """With the schema's columns and types. Those that the rows lack are null."""
    if rows.schema == schema:
        return rows
    present = set(rows.schema.names)
    if undeclared := present - set(schema.names):
        raise ValueError(f"the table declares no {', '.join(sorted(undeclared))}")
    columns = [
        rows[each.name].cast(each.type, safe=False) if each.name in present else pa.nulls(len(rows), each.type)
        for each in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)
