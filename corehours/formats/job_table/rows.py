"""Finds the lines of each row of a CSV text, which Arrow's reader does not tell. A quoted cell may hold line breaks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corehours.formats import values
from corehours.formats.tokens import Buffer, Indices, Mask

DELIMITERS = ",;\t|"
MOST_LINES = 1000  # of one row


@dataclass(frozen=True)
class Rows:
    buffer: Buffer
    firsts: Indices  # each row's first line, from 0
    lasts: Indices
    is_broken: Mask  # its quotes do not pair up. It is taken for one line, so that it spoils no other row
    settled_lines: int  # below these is a quoted cell that more text may yet close

    def texts(self, chosen: Indices | slice = slice(None)) -> pa.Array:
        """The chosen rows, each with its final newline."""
        return self.buffer.cut(
            self.buffer.line_starts[self.firsts[chosen]], self.buffer.line_ends[self.lasts[chosen]] + 1
        )


def rows_of(text: bytes, delimiter: str) -> Rows:
    buffer = Buffer(text)
    count = settled = len(buffer.line_ends)
    lasts, is_first, is_broken = np.arange(count), np.ones(count, bool), np.zeros(count, bool)
    whole, unfinished = (re.compile(each.encode()) for each in _patterns(delimiter))
    for line in _incomplete_lines(buffer, delimiter).tolist():
        if not is_first[line]:
            continue
        start, reach = buffer.line_starts[line], buffer.line_ends[min(line + MOST_LINES, count) - 1] + 1
        if found := whole.match(text, start, reach):
            lasts[line] = line + found[0].count(b"\n") - 1
            is_first[line + 1 : lasts[line] + 1] = False
            continue
        is_broken[line] = True
        if line + MOST_LINES > count and unfinished.fullmatch(text, start):
            settled = min(settled, line)
    return Rows(buffer, np.flatnonzero(is_first), lasts[is_first], is_broken[is_first], settled)


def _incomplete_lines(buffer: Buffer, delimiter: str) -> Indices:
    """The lines that are no row by themselves. Arrow would end a row at a lone carriage return too."""
    marks = [buffer.count_by_line(mark) for mark in '"\r' if mark.encode() in buffer.text]
    if not marks:
        return np.empty(0, np.int64)
    doubted = np.flatnonzero(np.any(marks, axis=0))
    lines = buffer.cut(buffer.line_starts[doubted], buffer.line_ends[doubted] + 1)
    # RE2 never backtracks, so it has no possessive repeats.
    return doubted[~values.matches(lines, "^" + _patterns(delimiter)[0].replace("*+", "*"))]


def _patterns(delimiters: str) -> tuple[str, str]:
    """Patterns of a whole row, and of one that ends within quotes."""
    opened = '"[^"]*+(?:""[^"]*+)*+'
    cell = rf'(?:{opened}" *+|[^"{delimiters}\r\n][^{delimiters}\r\n]*+|)'
    cells = f"(?:{cell}[{delimiters}])*+"
    return rf"{cells}{cell}\r?\n", cells + opened


def excerpt(lines: Sequence[str], index: int) -> Sequence[str]:
    if '"' not in lines[index]:
        return lines[index : index + 1]
    below = "\n".join([*lines[index : index + MOST_LINES], ""])
    # The delimiter is not known here. Under any other, a quote is within a cell, and the row is one line or none.
    found = (re.match(_patterns(delimiter)[0], below) for delimiter in DELIMITERS)
    return lines[index : index + max((each[0].count("\n") for each in found if each), default=1)]
