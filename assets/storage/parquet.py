"""Writes Parquet files, with the encodings that measured fastest to write and read."""

import io
import json
import os
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from assets.storage.files import FOOTER_KEY, Footer
from assets.storage.tables import INSTANT, INTEGER, NUMBER, TEXT, TEXTS, Table

ROW_GROUP = 64 * 1024
MAGIC = b"PAR1"
ENCODINGS = {INTEGER: "DELTA_BINARY_PACKED", INSTANT: "DELTA_BINARY_PACKED", NUMBER: "BYTE_STREAM_SPLIT"}
SELDOM_REPEATED = ("job_id", "job_id_raw", "global_job_id")


def write_rows(path: Path, table: Table, parts: Iterable[pa.Table | pa.RecordBatch], footer: Footer) -> int:
    """Holds one part at a time. Returns the number of rows."""
    rows = 0
    with _writer(path, table, footer) as writer:
        for part in parts:
            writer.write(part, row_group_size=ROW_GROUP)
            rows += len(part)
    return rows


def replace_footer(draft: Path, table: Table, footer: Footer) -> None:
    """For notes that come from reading the file. Its rows stay where they are."""
    written = pq.read_metadata(draft)
    rowless, ending = io.BytesIO(), io.BytesIO()
    _writer(rowless, table, footer).close()
    metadata = pq.read_metadata(rowless)
    metadata.append_row_groups(written)
    metadata.write_metadata_file(ending)
    with draft.open("r+b") as file:
        file.seek(-(written.serialized_size + 4 + len(MAGIC)), os.SEEK_END)  # 4 bytes state the size
        file.write(ending.getvalue().removeprefix(MAGIC))
        file.truncate()


def _writer(target: Path | io.BytesIO, table: Table, footer: Footer) -> pq.ParquetWriter:
    texts = [each.name for each in table.columns if each.type == TEXT and each.name not in SELDOM_REPEATED]
    lists = [f"{each.name}.list.element" for each in table.columns if each.type == TEXTS]
    is_cache = table.stage.startswith("cache")  # where time matters more than size
    writer = pq.ParquetWriter(
        target,
        table.schema,
        compression="lz4" if is_cache else "zstd",
        compression_level=1,
        use_dictionary=texts + lists,
        column_encoding={each.name: ENCODINGS[each.type] for each in table.columns if each.type in ENCODINGS},
        write_statistics=[each.name for each in table.columns if each.type == INSTANT or each.name == "month"],
        store_schema=False,
    )
    writer.add_key_value_metadata({FOOTER_KEY: json.dumps(footer)})
    return writer
