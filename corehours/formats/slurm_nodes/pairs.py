"""Finds the values of `Key=value` in scontrol's records, on one line or on several, without touching each record."""

import numpy as np
import pyarrow as pa

from corehours.formats.format import Reading
from corehours.formats.tokens import Buffer, Indices, expand, from_numpy
from corehours.problems import kinds

FIRST_KEY = b"NodeName="
FREE_TEXT = ("Reason", "Comment", "Extra")  # these come last, and may hold anything
WORD = 8  # keys are told apart by their last bytes, compared as one number


class Pairs:
    def __init__(self, text: bytes, reading: Reading) -> None:
        self.buffer = buffer = Buffer(text + b"\n" * len(FIRST_KEY))
        self.words = np.ndarray(len(buffer.text) - WORD + 1, ">u8", buffer.text, strides=(1,))
        unindented = np.flatnonzero(buffer.bytes[buffer.line_starts] > ord(" "))
        starts = buffer.line_starts[unindented]
        heads = buffer.bytes[expand(starts, np.full(len(starts), len(FIRST_KEY)))].reshape(-1, len(FIRST_KEY))
        is_record = (heads == np.frombuffer(FIRST_KEY, np.uint8)).all(axis=1)
        reading.reject(unindented[~is_record] + 1, "this line is not part of a node's record", kinds.STRAY_LINE)
        self.lines = unindented[is_record] + 1
        self.starts, self.ends = starts[is_record], np.append(starts[1:], len(text))[: len(starts)][is_record]
        signs = buffer.find("=")
        self.signs = signs[signs >= WORD]
        self.keys = self.words[self.signs - WORD].astype(np.uint64)
        self.blanks = np.flatnonzero(buffer.bytes <= ord(" "))
        self.fixed_ends = np.minimum.reduce([self._first(key, self.ends) for key in FREE_TEXT])

    def names(self) -> pa.Array:
        return self._cut(self.starts + len(FIRST_KEY), self.blanks, np.ones(len(self.starts), bool))

    def word(self, key: str) -> pa.Array:
        """The value up to the next blank; null in records that lack the key."""
        starts = self._first(key, self.fixed_ends)
        return self._cut(starts, self.blanks, starts < self.fixed_ends)

    def rest_of_line(self, key: str) -> pa.Array:
        starts = self._first(key, self.ends)
        return self._cut(starts, self.buffer.line_ends, starts < self.ends)

    def _first(self, key: str, limits: Indices) -> Indices:
        """Where the key's value begins in each record, else the limit."""
        tail = f" {key}".encode()[-WORD:]
        found = self.signs[self.keys & np.uint64(256 ** len(tail) - 1) == np.uint64(int.from_bytes(tail))] + 1
        first: Indices = np.append(found, len(self.buffer.text))[np.searchsorted(found, self.starts)]
        return np.minimum(first, limits)

    def _cut(self, starts: Indices, stops: Indices, is_found: np.ndarray) -> pa.Array:
        starts = starts[is_found]
        found = self.buffer.cut(starts, stops[np.searchsorted(stops, starts)])
        return found.take(from_numpy(np.cumsum(is_found) - 1, is_found))
