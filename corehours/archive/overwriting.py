"""A segment's text, the rows that it gives, and edits that keep its length."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa

from corehours.formats import text, values
from corehours.formats.format import Chunk, Format, Reading, Refusal
from corehours.formats.personal import Record

BLANK = b"x"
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
        return table.sort_by("source_line").combine_chunks()

    @cached_property
    def row_lines(self) -> list[int]:
        found: list[int] = self.rows["source_line"].to_pylist()
        return found

    @cached_property
    def times(self) -> values.Floats:
        """The time of each row, to compare with `Person.until`. A row that has none is taken to be old."""
        times = np.full(len(self.rows), np.nan)
        for name in (each for each in self.format.personal.since if each in self.rows.column_names):
            times = np.where(np.isnan(times), values.epoch_seconds(self.rows[name].combine_chunks()), times)
        return np.where(np.isnan(times), 0, times)

    @property
    def earliest(self) -> float:
        return float(self.times.min()) if len(self.rows) else 0

    def rows_on(self, first: int, last: int) -> range:
        return range(bisect_right(self.row_lines, first - 1), bisect_right(self.row_lines, last))

    def records(self, ranges: Sequence[range]) -> list[list[Record]]:
        """The records of each range of rows. Taking them from Arrow all at once is several times quicker."""
        taken = self.rows.take(pa.array([row for rows in ranges for row in rows], pa.int64()))
        filled = [name for name in taken.column_names if taken[name].null_count < len(taken)]
        lacking = dict.fromkeys([*(column.name for column in self.format.columns), *taken.column_names])
        records = (self.format.personal.derive(lacking | row) for row in taken.select(filled).to_pylist())
        return [list(islice(records, len(rows))) for rows in ranges]

    def edited(self, edits: Iterable[Edit]) -> "Text":
        data = bytearray(self.data)
        blanks_last = sorted(edits, key=lambda edit: not edit.text.strip(BLANK + b"\r\n"))
        for start, replacement, _ in blanks_last:
            data[start : start + len(replacement)] = replacement
        return replace(self, data=bytes(data))


def blanked(value: bytes) -> bytes:
    return re.sub(rb"[^\r\n]", BLANK, value)


@lru_cache(maxsize=4096)
def spellings(value: str) -> frozenset[bytes]:
    """The ways in which formats write a text."""
    quoted = [json.dumps(value, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False)]
    spelled = [
        value,
        value.replace('"', '""'),
        value.replace('"', '\\"'),
        *quoted,
        *(each.replace("/", "\\/") for each in quoted),
    ]
    spelled += [escape(value), escape(value, {'"': "&quot;", "'": "&apos;"})]
    found = {each.encode() for each in spelled if each}
    return frozenset(found | {ESCAPED_BYTE.sub(lambda byte: bytes.fromhex(byte[1].decode()), each) for each in found})
