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
from corehours.site.organisation import membership_rows
from corehours.site.privacy import make_read_only

OF_GROUPS = ("group_name", "account", "project", "holder", "shared_by")
OF_FREE_TEXT = ("note", "description", "name")


def copy_closed_months(closed: Path, target: Path, subjects: Sequence[Subject]) -> None:
    for folder in closed_folders(closed):
        (copies := target / folder.name).mkdir(parents=True)
        for path in listing(folder, "[!.]*"):
            if path.is_file() and path.name != RECORD:
                _keep(path, copies, _table(path, subjects) if path.suffix == ".parquet" else _sheet(path, subjects))
        record = hidden_within((folder / RECORD).read_text(encoding="utf-8"), subjects)
        for name, digest in json.loads(record).get("digests", {}).items():
            record = record.replace(f'"{name}": "{digest}"', f'"{name}": "{digest_of_file(copies / name)}"')
        _keep(folder / RECORD, copies, record.encode())


def hidden_within(text: str, subjects: Sequence[Subject]) -> str:
    for subject in subjects:
        text = subject.hide_within(text)
    return text


def _keep(path: Path, folder: Path, content: bytes) -> None:
    if content == path.read_bytes():
        (folder / path.name).symlink_to(path)
    else:
        (folder / path.name).write_bytes(content)
        make_read_only(folder / path.name)


def _sheet(path: Path, subjects: Sequence[Subject]) -> bytes:
    lines = path.read_bytes().decode(errors="surrogateescape").split("\n")
    for row in membership_rows(path, is_strict=False) if path.name == "users.csv" else ():
        for each in (each for each in subjects if each.is_named_by(row.cells["user_name"])):
            lines[row.line - 1] = re.sub(each.pattern, each.person.pseudonym, lines[row.line - 1], count=1)
    return hidden_within("\n".join(lines), subjects).encode(errors="surrogateescape")


def _table(path: Path, subjects: Sequence[Subject]) -> bytes:
    def hidden(name: str, value: str | list[str] | None) -> object:
        if not isinstance(value, str):
            return value and [hidden(name, each) for each in value]
        for each in subjects:
            if name == "user_name":
                value = each.person.pseudonym if value == each.login else value
            else:
                value = each.hide(value) if name in OF_GROUPS else each.hide_within(value)
        return value

    table = before = pq.ParquetFile(path).read()
    for place, column in enumerate(table.schema):
        if column.name in ("user_name", *OF_GROUPS, *OF_FREE_TEXT):
            values = [hidden(column.name, value) for value in table[place].to_pylist()]
            table = table.set_column(place, column, pa.array(values, column.type))
    if table.equals(before):
        return path.read_bytes()
    pq.write_table(table, written := pa.BufferOutputStream())
    content: bytes = written.getvalue().to_pybytes()
    return content
