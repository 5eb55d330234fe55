"""A segment's text, the rows that it gives, and edits that keep its length."""

import json
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import text, values
from corehours.formats.format import Chunk, Format, Reading, Refusal
from corehours.formats.personal import Record

BLANK = b"x"
PLAIN = re.compile(r"[\w ./%=:,+-]*", re.ASCII)  # of which only a slash is ever escaped
BLANKING = bytes(byte if byte in b"\r\n" else BLANK[0] for byte in range(256))
ESCAPED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")  # as `text.clean` writes those that are not UTF-8


class Edit(NamedTuple):
    start: int
    text: bytes
    kind: tuple[object, int]  # what it hides, and which occurrence of that in its record


@dataclass(frozen=True)
class Text:
    format: Format
    context: Chunk
    data: bytes

    @cached_property
    def reading(self) -> Reading:
        cleaned = text.without_banner(text.clean(self.data), self.format)
        try:
            return self.format.read(replace(self.context, text=cleaned, header=text.clean(self.context.header)))
        except Refusal:
            return Reading()

    @cached_property
    def rows(self) -> pa.Table:
        table = pa.table(self.reading.records or {"source_line": pa.array([], pa.int64())})
        is_in_order = (np.diff(table["source_line"]) >= 0).all()
        return (table if is_in_order else table.sort_by("source_line")).combine_chunks()

    @cached_property
    def row_lines(self) -> list[int]:
        found: list[int] = self.rows["source_line"].to_pylist()
        return found

    @cached_property
    def times(self) -> list[float]:
        """The time of each row, to compare with `Person.until`. A row that has none is taken to be old."""
        found: list[float] = np.nan_to_num(values.times_of(self.rows, self.format.personal.since)).tolist()
        return found

    @cached_property
    def steps(self) -> set[int]:
        """The rows that are job steps: they detail the record above them, and name no user of their own."""
        if self.format.detail not in self.rows.column_names:
            return set()
        is_detail, users = (self.rows[name].combine_chunks() for name in (self.format.detail, "user_name"))
        return set(np.flatnonzero(values.mask(is_detail) & ~values.mask(pc.not_equal(users, ""))).tolist())

    def rows_on(self, first: int, last: int) -> range:
        return range(bisect_right(self.row_lines, first - 1), bisect_right(self.row_lines, last))

    @cached_property
    def filled(self) -> list[str]:
        return [name for name in self.rows.column_names if self.rows[name].null_count < len(self.rows)]

    def differences(self, other: "Text") -> set[str]:
        """The columns in which the two differ."""
        both = set(self.filled).intersection(other.filled)
        return {*self.filled, *other.filled} - {name for name in both if self.rows[name].equals(other.rows[name])}

    def records(self, ranges: Sequence[range], names: Collection[str]) -> list[list[Record]]:
        """These columns of each range of rows. Taking them from Arrow all at once is several times quicker."""
        filled = [name for name in self.filled if name in names]
        taken = self.rows.select(filled).take(pa.array([row for rows in ranges for row in rows], pa.int64()))
        lacking, derive = dict.fromkeys(names), self.format.personal.derive
        records = (derive(lacking | row) for row in taken.to_pylist())
        return [list(islice(records, len(rows))) for rows in ranges]

    def edited(self, edits: Iterable[Edit]) -> "Text":
        data = bytearray(self.data)
        blanks_last = sorted(edits, key=lambda edit: not edit.text.strip(BLANK + b"\r\n"))
        for start, replacement, _ in blanks_last:
            data[start : start + len(replacement)] = replacement
        return replace(self, data=bytes(data))


def blanked(value: bytes) -> bytes:
    return value.translate(BLANKING)


@lru_cache(maxsize=4096)
def spellings(value: str) -> frozenset[bytes]:
    """The ways in which formats write a text."""
    spelled = [value, value.replace("/", "\\/")]
    if not PLAIN.fullmatch(value):
        quoted = [json.dumps(value, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False)]
        spelled += [*quoted, *(each.replace("/", "\\/") for each in quoted)]
        spelled += [value.replace('"', '""'), value.replace('"', '\\"')]
        spelled += [escape(value), escape(value, {'"': "&quot;", "'": "&apos;"})]
    found = {each.encode() for each in spelled if each}
    return frozenset(found | {ESCAPED_BYTE.sub(lambda byte: bytes.fromhex(byte[1].decode()), each) for each in found})
