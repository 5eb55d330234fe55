"""Steps through all records at once, field by field. Lists make each record's position its own."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corehours.formats import values
from corehours.formats.lsf_acct.fields import COLUMNS
from corehours.formats.lsf_acct.records import QUOTE, Tokens
from corehours.formats.tokens import Indices, Mask, as_lists, expand, sum_by
from corehours.tables import INSTANT, INTEGER, NUMBER, TEXT, Column

PLACES = {column.name: place for place, column in enumerate(COLUMNS)}
NOWHERE = len(COLUMNS)
ANY = "text, or a bare number"


class Cursor:
    """A position in each record's tokens, and the columns read so far.

    A record is read until its tokens run out (`stopped`) or one is of the wrong kind (`misfit`).
    """

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.count = len(tokens.first)
        self.position = tokens.first.copy()
        self.stop = tokens.stop.copy()
        self.stopped = np.full(self.count, NOWHERE)
        self.misfit = np.full(self.count, NOWHERE)
        self.columns: dict[str, pa.Array] = {}
        self._constants: dict[tuple[str, bytes], tuple[pa.Array, Mask]] = {}

    def is_bare(self, ahead: int | Indices = 0) -> Mask:
        """Whether the token so far ahead exists and has no quotes."""
        index = self.position + ahead
        found: Mask = (index < self.stop) & (self.first_byte(np.minimum(index, self.stop - 1)) != QUOTE)
        return found

    def first_byte(self, indices: Indices) -> Any:
        return self.tokens.buffer.bytes[self.tokens.separators[indices] + 1]

    def read(self, columns: Sequence[Column], where: Mask | None = None) -> None:
        """Reads the next fields into `columns`, of all records or of those in `where`."""
        wanted = len(columns) if where is None else len(columns) * where
        held = np.minimum(self.stop - self.position, wanted)
        read = list(self._fields(columns, self._edges(len(columns), held)))
        place, has_misfits = PLACES[columns[0].name], False
        self.position += held
        self.stopped = np.where(held < wanted, np.minimum(self.stopped, place + held), self.stopped)
        for field, (column, (converted, is_wrong)) in enumerate(zip(columns, read, strict=True), start=place):
            if is_wrong.any():
                self.give_up(is_wrong, field)
                has_misfits = True
            self.columns[column.name] = values.only(converted, self.misfit > field) if has_misfits else converted

    def _edges(self, fields: int, held: Indices) -> Indices:
        """The separators around the next fields: a row for each. Fields that a record lacks are empty."""
        separators = self.tokens.separators
        if (held == fields).all():  # then each record's are fetched as one item
            items: NDArray[np.void] = np.ndarray(len(separators) - fields, f"V{4 * fields + 4}", separators, strides=4)
            return np.ascontiguousarray(items[self.position].view(np.int32).reshape(self.count, -1).T)
        return separators.take(self.position + np.minimum(np.arange(fields + 1)[:, None], held))

    def _fields(self, columns: Sequence[Column], edges: Indices) -> Iterator[tuple[pa.Array, Mask]]:
        """Most fields are the same in every record, such as `""`, 0 or -1. Only the first record's is converted."""
        text, samples = self.tokens.buffer.text, edges[:, :: self.count // 8 + 1].tolist()
        seems_alike = [len({text[a:b] for a, b in zip(*around, strict=True)}) == 1 for around in pairwise(samples)]
        for seems, run in groupby(range(len(columns)), seems_alike.__getitem__):
            places = list(run)
            is_alike = seems and self._is_alike(edges[places[0]], edges[places[-1] + 1])
            for place in places:
                around = edges[place], edges[place + 1]
                is_constant = is_alike or (seems and self._is_alike(*around))
                yield (self._constant if is_constant else self._convert)(*around, columns[place].type)

    def _is_alike(self, before: Indices, after: Indices) -> bool:
        """Whether every record has the same text between these separators."""
        text, width = self.tokens.buffer.text, int(after[0] - before[0])
        if (after - before != width).any() or not width:
            return not (after - before).any()
        items: NDArray[np.void] = np.ndarray(len(text) - width + 1, f"V{width}", text, strides=1)
        return bool(items[before + 1].tobytes() == items[before[0] + 1].tobytes() * self.count)

    def _constant(self, before: Indices, after: Indices, kind: str) -> tuple[pa.Array, Mask]:
        if (token := (kind, self.tokens.buffer.text[before[0] + 1 : after[0]])) not in self._constants:
            converted, is_wrong = self._convert(before[:1], after[:1], kind)
            self._constants[token] = pa.repeat(converted[0], self.count), is_wrong.repeat(self.count)
        return self._constants[token]

    def _convert(self, before: Indices, after: Indices, kind: str) -> tuple[pa.Array, Mask]:
        """The tokens between these separators, and which are not of this kind."""
        starts = np.minimum(before + 1, after)
        if kind == TEXT:
            return self._unquote(starts, after)
        if kind == ANY:
            text, is_bare = self._unquote(starts, after)
            return text, is_bare & values.unread(text, values.numbers(text))
        text = self.tokens.buffer.cut(starts, after)
        read = values.numbers(text) if kind == NUMBER else values.integers(text)
        is_wrong = values.unread(text, read)
        if kind == INSTANT:
            return values.instants(np.maximum(values.floats(read), 0)), is_wrong
        return values.unless(read, -1), is_wrong

    def _unquote(self, starts: Indices, ends: Indices) -> tuple[pa.Array, Mask]:
        data = self.tokens.buffer.bytes
        is_quoted = (data.take(starts) == QUOTE) & (data.take(ends - 1) == QUOTE) & (ends > starts)
        text = self.tokens.buffer.cut(starts + is_quoted, ends - is_quoted)
        if (np.frombuffer(text.buffers()[2] or b"", np.uint8) == QUOTE).any():
            text = pc.replace_substring(text, '""', '"')
        return text, ~is_quoted & (ends > starts)

    def give_up(self, records: Mask, place: int | Indices) -> None:
        self.misfit = np.where(records, np.minimum(self.misfit, place), self.misfit)
        self.stop = np.where(records, self.position, self.stop)

    def read_count(self, column: Column, width: int = 1) -> tuple[Indices, Mask]:
        """The length of the list that follows, and whether the record has one."""
        self.read([Column(column.name, INTEGER, "")])
        stated = values.floats(self.columns[column.name])
        is_known = (stated >= 0) & (stated * width <= self.stop - self.position)
        self.give_up(~is_known & (self.stopped == NOWHERE), PLACES[column.name])
        return np.where(is_known, stated, 0).astype(np.int64), is_known

    def entries(self, column: Column, counts: Indices, kind: str, offset: int = 0, width: int = 1) -> pa.Array:
        """One token of every entry of every record's list."""
        indices = expand(np.minimum(self.position + offset, self.stop), counts, width)
        read, is_wrong = self._convert(self.tokens.separators[indices], self.tokens.separators[indices + 1], kind)
        if is_wrong.any():
            self.misfit = np.where(
                sum_by(is_wrong, counts) > 0, np.minimum(self.misfit, PLACES[column.name]), self.misfit
            )
        return read

    def skip(self, tokens: Indices) -> None:
        self.position += tokens
        self.stop = np.where(self.misfit < NOWHERE, self.position, self.stop)

    def read_list(self, column: Column, kind: str, width: int = 1) -> Indices:
        counts, is_known = self.read_count(column, width)
        entries = self.entries(column, counts * width, kind)
        self.columns[column.name] = as_lists(entries, counts * width, is_known & (self.misfit == NOWHERE))
        self.skip(counts * width)
        return counts

    def read_as_logged(self, column: Column, tokens: Indices) -> None:
        tokens = np.minimum(tokens, self.stop - self.position)
        before, after = self.tokens.separators[self.position], self.tokens.separators[self.position + tokens]
        self.columns[column.name] = self.tokens.buffer.cut(np.minimum(before + 1, after), after)
        self.skip(tokens)

    def next_quoted(self) -> Indices:
        """How far ahead each record's next quoted token is."""
        ahead = np.zeros(self.count, np.int64)
        searching = np.arange(self.count)
        window = 4
        while len(searching):
            stop = self.stop[searching, None]
            indices = (self.position + ahead)[searching, None] + np.arange(window)
            is_found = (indices >= stop) | (self.first_byte(np.minimum(indices, stop - 1)) == QUOTE)
            has_ended = is_found.any(axis=1)
            ahead[searching] += np.where(has_ended, is_found.argmax(axis=1), window)
            searching, window = searching[~has_ended], window * 2
        return ahead
