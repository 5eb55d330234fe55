"""Readings as CSV, with a header. A file may grow by a listing a day, with or without its header again."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from corehours.formats import text as extract_text
from corehours.formats import values
from corehours.formats.format import Chunk, Reading, Refusal
from corehours.formats.storage_quotas import fields
from corehours.formats.storage_quotas.fields import Columns, Listed
from corehours.formats.tokens import Buffer, Indices

OPENING = rb"(?=[^\n]{0,1000}?(?i:used[ _-]?bytes))[^\n]{0,1000}?(?i:read[ _-]?at)\b"
DELIMITERS = ",;\t|"
HEADINGS = {
    name.replace("_", ""): name
    for name in ("read_at", "group_name", "user_name", "used_bytes", "quota_bytes", "files", "file_system")
} | {"group": "group_name", "user": "user_name"}
NO_VALUE = pa.array(["none", "unlimited", "-"])  # as quota commands write it


def listed(chunk: Chunk, reading: Reading) -> list[Listed]:
    buffer = Buffer(chunk.text)
    lines = buffer.lines().fill_null("")
    is_broken = (buffer.count_by_line('"') % 2 == 1) | (buffer.count_by_line("\r") > 0)
    reading.reject(np.flatnonzero(is_broken) + 1, "the row has a quote that is not closed, or a stray line end")
    is_row = values.matches(lines, rf'[^\s"{DELIMITERS}]') & ~is_broken
    found = []
    for header, rows in _sections(lines, chunk.header.decode().strip("\n")):
        if header:
            found.append(_listed(*_cells(header, lines, rows[is_row[rows]], reading), chunk.zone))
        else:
            reading.reject(rows[is_row[rows]] + 1, "the row is above the header")
    return found


def last_header(data: bytes, earlier: bytes) -> bytes:
    if b"bytes" not in data.lower():
        return earlier
    lines = Buffer(extract_text.clean(data)).lines()
    return lines[int(places[-1])].as_py().encode() if len(places := _headers(lines)) else earlier


def last_column(header: bytes) -> str | None:
    with suppress(Refusal):
        return _names(text := header.decode(), max(DELIMITERS, key=text.count))[-1]
    return None


def _headers(lines: pa.Array) -> Indices:
    places = np.flatnonzero(values.matches(lines, "(?i)used[ _-]?bytes"))
    return places[values.matches(lines.take(places), "(?i)read[ _-]?at")]


def _sections(lines: pa.Array, earlier: str) -> Iterator[tuple[str, Indices]]:
    """Each header with the lines below it, down to one that differs."""
    places = _headers(lines)
    headers = [earlier, *lines.take(places).to_pylist()]
    below = (np.arange(start + 1, end) for start, end in pairwise([-1, *places, len(lines)]))
    for header, alike in groupby(zip(headers, below, strict=True), lambda each: each[0]):
        yield header, np.concatenate([rows for _, rows in alike])


def _names(header: str, delimiter: str) -> list[str]:
    if "\r" in header:
        raise Refusal("the lines end in carriage returns alone; save the file as CSV UTF-8")
    cells = next(csv.reader([header[:10_000]], delimiter=delimiter, skipinitialspace=True))
    names = [HEADINGS.get(re.sub(r"[\W_]", "", cell.lower()), str(place)) for place, cell in enumerate(cells)]
    if not {"read_at", "used_bytes"} <= {*names} or {"group_name", "user_name"}.isdisjoint(names):
        raise Refusal("the header needs read_at, used_bytes, and group_name or user_name")
    for name in (name for name in names if names.count(name) > 1):
        raise Refusal(f"the header has {name} twice")
    return names


def _cells(header: str, lines: pa.Array, rows: Indices, reading: Reading) -> tuple[Columns, Indices]:
    """The cells of these rows by column, and their lines. A row of another shape is rejected."""
    names = _names(header, delimiter := max(DELIMITERS, key=header.count))
    is_whole = np.ones(len(rows) + 1, bool)

    def note(row: arrow_csv.InvalidRow) -> str:
        is_whole[row.number - 1] = False
        return "skip"

    text = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], lines.take(rows)), "\n")[0].as_buffer()
    table = arrow_csv.read_csv(
        pa.BufferReader(b"".join([delimiter.join(names).encode(), b"\n", text, b"\n"])),
        arrow_csv.ReadOptions(use_threads=False, block_size=text.size + 100_000),  # threads lose the rows' numbers
        arrow_csv.ParseOptions(delimiter=delimiter, invalid_row_handler=note),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    if len(table) != is_whole[1:].sum():
        raise Refusal("a stray quote joins rows")
    reading.reject(rows[~is_whole[1:]] + 1, f"the row does not have the header's {len(names)} cells")
    cells = {name: pc.utf8_trim(table[name].combine_chunks(), ' \t"\u00a0') for name in names if not name.isdigit()}
    return {name: values.unless(each, "") for name, each in cells.items()}, rows[is_whole[1:]] + 1


def _listed(cells: Columns, lines: Indices, zone: str) -> Listed:
    text = dict.fromkeys(HEADINGS.values(), pa.nulls(len(lines), pa.string())) | cells
    quota, files = (
        values.only(text[name], pc.invert(pc.is_in(text[name], NO_VALUE))) for name in ("quota_bytes", "files")
    )
    return Listed(
        lines=lines,
        times=fields.times_in(text["read_at"], zone),
        owner_kind=pc.if_else(text["user_name"].is_valid(), fields.USER, fields.GROUP),
        group_name=text["group_name"],
        user_name=text["user_name"],
        used=text["used_bytes"],
        limits=(quota,),
        files=files,
        file_system=text["file_system"],
    )
