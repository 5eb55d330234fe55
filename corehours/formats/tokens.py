"""Cuts a buffer into columns of text without touching its records one by one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Indices = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]

NEWLINE = ord("\n")
BLOCK = 64 * 1024  # bytes whose offsets fit in the processor's cache


@dataclass(frozen=True)
class Buffer:
    text: bytes

    @cached_property
    def bytes(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.text, np.uint8)

    def find(self, character: str) -> Indices:
        return np.flatnonzero(self.bytes == ord(character))

    def find_word(self, word: str) -> Indices:
        """The offsets at which a word begins. It is quick where the first letter is rare."""
        found = self.find(word[0])
        found = found[found + len(word) <= len(self.text)]
        for place, byte in enumerate(word.encode()):
            found = found[self.bytes[found + place] == byte]
        return found

    def count_by_line(self, character: str) -> Indices:
        """How often a character is on each line.

        It counts bits, 64 at a time, which is several times faster than finding each place.
        """
        words = as_words(self.bytes == ord(character))
        word, bit = np.divmod(self.line_ends, 64)
        later = np.bitwise_count(words[word] >> bit.astype(np.uint64))
        before: Indices = np.cumsum(np.bitwise_count(words), dtype=np.int64)[word] - later
        return np.diff(before, prepend=0)

    @cached_property
    def line_ends(self) -> Indices:
        return self.find("\n")

    @cached_property
    def line_starts(self) -> Indices:
        return np.concatenate(([0], self.line_ends + 1))[:-1]

    def line_of(self, offsets: Indices) -> Indices:
        """The line on which each offset lies, from 1."""
        return np.searchsorted(self.line_ends, offsets) + 1

    def lines(self) -> pa.Array:
        return self.cut(self.line_starts, self.line_ends)

    def cut(self, starts: Indices, ends: Indices) -> pa.Array:
        """The text between each start and its end, which must be in order. Nothing at all is null.

        Given a matrix with a row for each record, it returns one column after the other.
        """
        lengths = ends - starts
        has_text = (lengths > 0).T.ravel()
        if not has_text.any():
            return pa.nulls(starts.size, pa.string())
        # Every other string of this array is wanted; those between, and the last, are never read.
        offsets = np.empty(2 * starts.size + 1, np.int32)
        pairs = offsets[:-1].reshape(*starts.shape, 2)
        pairs[..., 0], pairs[..., 1] = starts, ends
        # `take` reserves memory by the last offset. Room for the whole segment each time would double a worker's.
        offsets[-1] = min(offsets[0] + 2 * max(lengths.sum() + 2 * starts.size, 0), len(self.text))
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.text)]
        pieces = pa.Array.from_buffers(pa.string(), offsets.size - 1, buffers)
        wanted = np.arange(0, offsets.size - 1, 2, dtype=np.int32).reshape(starts.shape).T.ravel()
        return pieces.take(from_numpy(wanted, has_text))


def as_words(flags: Mask) -> NDArray[np.uint64]:
    """The flags packed into 64-bit words: one bit for each, the first in the lowest."""
    packed = np.packbits(flags, bitorder="little")
    return np.concatenate((packed, np.zeros(-len(packed) % 8, np.uint8))).view("<u8")


def places_of(words: NDArray[np.uint64]) -> Indices:
    """The places of the bits that are set. Where many are, that is twice as quick in blocks as all at once."""
    places, packed, done = np.empty(np.bitwise_count(words).sum(), np.int32), words.view(np.uint8), 0
    for start in range(0, 64 * len(words), BLOCK):
        (found,) = np.unpackbits(packed[start // 8 : (start + BLOCK) // 8], bitorder="little").view(bool).nonzero()
        np.add(found, start, out=places[done : done + len(found)], casting="unsafe")
        done += len(found)
    return places


def from_numpy(values: NDArray[Any], is_known: Mask | None = None) -> pa.Array:
    """Numbers as an Arrow array, without a copy."""
    validity = None if is_known is None or is_known.all() else pa.py_buffer(np.packbits(is_known, bitorder="little"))
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(data)])


def offsets_of(counts: Indices) -> Indices:
    return np.concatenate(([0], np.cumsum(counts)))


def expand(firsts: Indices, counts: Indices, step: int | Indices = 1) -> Indices:
    """For each first, `count` indices from it on."""
    offsets = offsets_of(counts)
    within = np.arange(offsets[-1]) - np.repeat(offsets[:-1], counts)
    indices: Indices = np.repeat(firsts, counts) + within * (step if isinstance(step, int) else np.repeat(step, counts))
    return indices


def sum_by(values: NDArray[np.generic], counts: Indices) -> NDArray[np.float64]:
    """Adds up consecutive groups of the given sizes."""
    groups = np.repeat(np.arange(len(counts)), counts)
    return np.bincount(groups, values.astype(np.float64), minlength=len(counts)).astype(np.float64)


def as_lists(values: pa.Array, counts: Indices, is_known: Mask | None = None) -> pa.Array:
    missing = None if is_known is None else from_numpy(~is_known)
    return pa.ListArray.from_arrays(from_numpy(offsets_of(counts).astype(np.int32)), values, mask=missing)


def as_map(keys: pa.Array, items: pa.Array, counts: Indices) -> pa.Array:
    return pa.MapArray.from_arrays(from_numpy(offsets_of(counts).astype(np.int32)), keys, items)
