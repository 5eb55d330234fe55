"""Finds the lines of each row of a CSV text, which Arrow's reader does not tell. A quoted cell may hold line breaks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corehours.formats.tokens import NEWLINE, Buffer, Indices, Mask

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
    for line in _doubted_lines(buffer, delimiter).tolist():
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


def _doubted_lines(buffer: Buffer, delimiter: str) -> Indices:
    """The lines that may be no row by themselves: all but those whose quotes pair up around whole cells.

    A lone carriage return is doubted too, since Arrow would end a row there.
    """
    places = [np.empty(0, np.int64)]
    if b"\r" in buffer.text:
        returns = buffer.find("\r")
        places.append(returns[buffer.bytes[returns + 1] != NEWLINE])
    if b'"' in buffer.text:
        quotes = buffer.find('"')
        counts = np.diff(np.searchsorted(quotes, buffer.line_ends), prepend=0)
        is_odd = counts % 2 == 1
        quotes = quotes[~np.repeat(is_odd, counts)]
        is_edge = np.isin(np.arange(256), list(f'{delimiter}"\n'.encode()))
        outside = np.concatenate((quotes[::2] - 1, quotes[1::2] + 1))  # above the first line, that is the last newline
        places += [buffer.line_ends[is_odd], outside[~is_edge[buffer.bytes[outside]]]]
    return np.unique(buffer.line_of(np.concatenate(places))) - 1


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
