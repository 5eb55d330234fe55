"""Finds a table's header, and those of tables that were joined to it.

A header is known by its shape alone: four cells or more, and no number. The archive cuts a file only once, so that must
not depend on a site's `columns`.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from corehours.formats import text as extract_text
from corehours.formats import values
from corehours.formats.format import HEAD_BYTES, after_last_line
from corehours.formats.job_table.rows import DELIMITERS, Rows, rows_of
from corehours.formats.tokens import Buffer

FEWEST_CELLS = 4  # cores, an owner and two times
FEWEST_SHARED = 3  # headings that a joined table has in common with the one above
MOST_TITLE_LINES = 200
NUMBER_OR_TIME = r"[-+]?\d[\d.,:/TZ +-]*"


@dataclass(frozen=True)
class Header:
    line: str
    delimiter: str
    number: int = 1  # among the file's headers

    @cached_property
    def cells(self) -> list[str]:
        with suppress(csv.Error):
            return [cell.strip() for cell in next(csv.reader([self.line], delimiter=self.delimiter), [])]
        return []

    @property
    def width(self) -> int:
        return len({*self.cells} - {""})

    @property
    def has_number(self) -> bool:
        return any(re.fullmatch(NUMBER_OR_TIME, cell) for cell in self.cells)

    def packed(self) -> bytes:
        """The header as the archive keeps it for a file's later segments."""
        return f"{self.number}\n{self.delimiter}\n{self.line}\n".encode()

    @classmethod
    def unpacked(cls, packed: bytes) -> "Header":
        number, delimiter, line, _ = packed.decode().split("\n")
        return cls(line, delimiter, int(number))


class Section(NamedTuple):
    """The rows below one header."""

    header: Header
    line: int | None  # of the header, from 1; None if that is in an earlier chunk
    rows: range


class Opening(NamedTuple):
    header: Header
    line_index: int
    has_rows: bool
    rows_above: list[int]  # lines, from 1, that are no title


def plain(heading: str) -> str:
    """The same for headings that differ only in letter case, or in what stands between their words."""
    return re.sub(r"[\s_-]+", "_", heading.strip().casefold())


def opening(text: bytes) -> Opening | None:
    """A file's first header: the widest line without a number, of those down to the first row."""
    best, numbered = None, list[tuple[int, Header]]()
    for index, line in enumerate(text[:HEAD_BYTES].decode(errors="ignore").split("\n")[:-1][:MOST_TITLE_LINES]):
        split = max((Header(line, delimiter) for delimiter in DELIMITERS), key=lambda each: len(each.cells))
        if (
            best
            and sum(map(bool, (row := Header(line, best.header.delimiter)).cells)) >= FEWEST_CELLS
            and row.has_number
        ):
            return best._replace(has_rows=True)
        if split.width < FEWEST_CELLS:
            continue
        if split.has_number:
            numbered.append((index + 1, split))
        elif not best or split.width > best.header.width:
            best = Opening(split, index, False, [at for at, each in numbered if len(each.cells) == len(split.cells)])
    return best


def sections(rows: Rows, header: Header, index: int | None) -> Iterator[Section]:
    """The sections of a text whose first header is on the line with this index, or above the text."""
    line, first = (None, 0) if index is None else (index + 1, int(np.searchsorted(rows.firsts, index, "right")))
    texts, delimiter = rows.texts(), f"[{header.delimiter}]"
    has_number = values.matches(texts, rf'(?:^|{delimiter})[ "]*{NUMBER_OR_TIME}"?(?:{delimiter}|\r?\n)')
    wordy = first + np.flatnonzero((~has_number & (rows.firsts == rows.lasts))[first:])
    for row in wordy[values.matches(texts.take(wordy), rf"(?:\pL[^{header.delimiter}]*{delimiter}.*){{2}}")].tolist():
        later = Header(texts[row].as_py().rstrip("\r\n"), header.delimiter, header.number + 1)
        if len({*map(plain, later.cells)} & {*map(plain, header.cells)} - {""}) >= FEWEST_SHARED:
            yield Section(header, line, range(first, row))
            header, line, first = later, int(rows.firsts[row]) + 1, row + 1
    yield Section(header, line, range(first, len(rows.firsts)))


def last_header(data: bytes, earlier: bytes) -> bytes:
    text = extract_text.clean(data)
    if earlier:
        header, index = Header.unpacked(earlier), None
    elif found := opening(text):
        header, index = found.header, found.line_index
    else:
        return b""
    *_, last = sections(rows_of(text, header.delimiter), header, index)
    return last.header.packed()


def boundary(data: bytes, earlier: bytes) -> int:
    """The offset at which a table may be cut: below its first row, and never within quotes."""
    end = after_last_line(data, earlier)
    if earlier:
        header = Header.unpacked(earlier)
    elif (found := opening(extract_text.clean(data[: min(end, HEAD_BYTES)]))) and found.has_rows:
        header = found.header
    else:
        return end if end > HEAD_BYTES else 0
    if b'"' not in data:
        return end
    settled = rows_of(extract_text.clean(data[:end]), header.delimiter).settled_lines
    return int(Buffer(data).line_ends[settled - 1]) + 1 if settled else 0
