"""Copies closed months without the people who are erased. No figure changes."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corehours.archive.closed import RECORD, closed_folders
from corehours.engine.files import digest_of_file, listing
from corehours.integrity.erasure.people import Subject
from corehours.integrity.erasure.wording import (
    NAMES,
    hidden,
    hidden_in_json,
    hidden_in_sheet,
    hidden_in_toml,
    hidden_within,
)
from corehours.site.privacy import make_read_only

OF_FREE_TEXT = ("note", "description", "name")
BY_SUFFIX = {".csv": hidden_in_sheet, ".toml": hidden_in_toml}


def copy_closed_months(closed: Path, target: Path, subjects: Sequence[Subject]) -> None:
    for folder in closed_folders(closed):
        (copies := target / folder.name).mkdir(parents=True)
        for path in listing(folder, "[!.]*"):
            if path.is_file() and path.name != RECORD:
                _keep(path, copies, _table(path, subjects) if path.suffix == ".parquet" else _text(path, subjects))
        record = hidden_in_json((folder / RECORD).read_text(encoding="utf-8"), subjects)
        for name, digest in json.loads(record).get("digests", {}).items():
            record = record.replace(f'"{name}": "{digest}"', f'"{name}": "{digest_of_file(copies / name)}"')
        _keep(folder / RECORD, copies, record.encode())


def _keep(path: Path, folder: Path, content: bytes) -> None:
    if content == path.read_bytes():
        (folder / path.name).symlink_to(path)
    else:
        (folder / path.name).write_bytes(content)
        make_read_only(folder / path.name)


def _text(path: Path, subjects: Sequence[Subject]) -> bytes:
    text = path.read_bytes().decode(errors="surrogateescape")
    text = BY_SUFFIX.get(path.suffix, hidden_within)(text, subjects)
    for each in subjects:
        if not each.login.isdigit() and re.search(each.pattern, text.partition("\n")[2]):  # below any header
            each.mentioned_in.add(f"closed/{path.parent.name}/{path.name}")
    return text.encode(errors="surrogateescape")


def _table(path: Path, subjects: Sequence[Subject]) -> bytes:
    table = before = pq.ParquetFile(path).read()
    for place, column in enumerate(table.schema):
        if column.name in (*NAMES, *OF_FREE_TEXT):
            values = hidden(column.name, table[place].to_pylist(), subjects)
            table = table.set_column(place, column, pa.array(values, column.type))
    if table.equals(before):
        return path.read_bytes()
    pq.write_table(table, written := pa.BufferOutputStream())
    content: bytes = written.getvalue().to_pybytes()
    return content
