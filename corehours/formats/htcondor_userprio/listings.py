"""Sorts the lines of `condor_userprio -l` into records, and the records into snapshots."""

import string
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import classads, values
from corehours.formats.classads import Attributes, run_starts
from corehours.formats.htcondor_userprio.fields import FIELDS
from corehours.formats.tokens import Buffer, Indices, Mask, as_map, from_numpy

KNOWN = (*FIELDS, "NumSubmittors")
NAME, LAST_UPDATE, COUNT = (KNOWN.index(name) for name in ("Name", "LastUpdate", "NumSubmittors"))
CYCLE_SECONDS = 60


@dataclass(frozen=True)
class Listings:
    """Records of one layout, numbered from 0 in the order of their snapshots."""

    attributes: Attributes
    chosen: Indices  # among the attributes; the next three say more of each
    names: pa.Array  # without a record's number
    places: Indices  # in KNOWN
    records: Indices
    firsts: Indices  # each snapshot's first record, and then the number of records
    numbers: Indices | None = None  # each record's, in the numbered shape

    @property
    def count(self) -> int:
        return int(self.firsts[-1])

    @cached_property
    def snapshots(self) -> Indices:
        return np.repeat(np.arange(len(self.firsts) - 1), np.diff(self.firsts))

    @cached_property
    def lines(self) -> Indices:
        return self.attributes.lines[self.chosen]

    @cached_property
    def snapshot_lines(self) -> Indices:
        return self.lines[run_starts(self.snapshots[self.records])]

    @cached_property
    def record_lines(self) -> Indices:
        """The line of each record: its first, or that of its name if it is numbered, and so scattered."""
        lines = np.full(self.count, self.lines[-1])
        np.minimum.at(lines, self.records, self.lines)
        if self.numbers is not None:
            lines[self.records[self.places == NAME]] = self.lines[self.places == NAME]
        return lines

    @cached_property
    def raw(self) -> dict[str, pa.Array]:
        known = self.places >= 0
        text = self.attributes.values(self.chosen[known])
        return classads.spread(text, self.records[known], self.places[known], KNOWN, self.count)

    def others(self, files: Indices) -> pa.Array:
        """The attributes that have no column, in the order in which each record's file first names them."""
        unknown = np.flatnonzero(self.places < 0)
        names = self.names.take(from_numpy(unknown)).dictionary_encode()
        in_file = files[self.records[unknown]] * len(names.dictionary) + names.indices.to_numpy()
        order = from_numpy(in_file).dictionary_encode().indices.to_numpy()
        keys = self.records[unknown] * len(unknown) + order
        _, from_end = np.unique(keys[::-1], return_index=True)
        last = len(unknown) - 1 - from_end
        text = self.attributes.values(self.chosen[unknown]).take(from_numpy(last))
        counts = np.bincount(self.records[unknown[last]], minlength=self.count)
        return as_map(self.names.take(from_numpy(unknown[last])), text, counts)


def arrange(attributes: Attributes) -> list[Listings]:
    """Sorts attributes into records, with one `Listings` for each stretch of numbered or of unnumbered output.

    An upgrade changes the shape in mid-file.
    """
    if not len(attributes.lines):
        return []
    stems = pc.ascii_rtrim(attributes.names, string.digits)
    numbers = _numbers(attributes.names, stems)[attributes.name_of]
    places = classads.codes(stems, KNOWN)[attributes.name_of]
    blocks = attributes.blocks
    is_numbered = _fill((numbers > 0) | (places == COUNT), (places >= 0) & (places != LAST_UPDATE), blocks)
    found = []
    for start, end in pairwise([*np.flatnonzero(run_starts(is_numbered)), len(places)]):
        chosen = np.arange(start, end)
        name_of = from_numpy(attributes.name_of[chosen])
        names = attributes.names.take(name_of)
        if is_numbered[start]:
            names = pc.if_else(from_numpy(numbers[chosen] > 0), stems.take(name_of), names)
            found.append(_numbered(attributes, chosen, names, places[chosen], numbers[chosen]))
        else:
            found.append(_in_blocks(attributes, chosen, names, places[chosen], blocks[chosen]))
    return found


def _numbers(names: pa.Array, stems: pa.Array) -> Indices:
    """The record's number at the end of each name, else 0."""
    buffer, starts, ends = as_buffer(names)
    starts = starts + pc.binary_length(stems).to_numpy()
    is_limit = values.mask(pc.starts_with(pc.ascii_lower(stems), "concurrencylimit"))
    digits = buffer.cut(np.where(is_limit | (ends - starts > 9), ends, starts), ends)
    found: Indices = digits.cast(pa.int64()).fill_null(0).to_numpy()
    return found


def as_buffer(text: pa.Array) -> tuple[Buffer, Indices, Indices]:
    """A column's bytes with each string's start and end, for cutting each string at a place of its own."""
    _, offsets, data = text.buffers()
    edges = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1].astype(np.int64)
    return Buffer(data.to_pybytes() if data else b""), edges[:-1], edges[1:]


def _fill(flags: Mask, is_telling: Mask, blocks: Indices) -> Mask:
    """The flags, filled in for the lines that both shapes have.

    Such a line goes with the telling line above it in its block, else with the one below.
    """
    telling = np.flatnonzero(is_telling)
    if flags[telling].all() or not flags[telling].any():
        return np.full(len(flags), flags[telling].any())
    count = np.cumsum(is_telling)
    above, below = telling[np.maximum(count - 1, 0)], telling[np.minimum(count, len(telling) - 1)]
    return flags[np.where(blocks[above] == blocks, above, below)]


def _before_repeats(keys: Indices) -> list[int]:
    """Where to cut so that no key is twice in a piece, with both ends."""
    if np.bincount(keys).max() == 1:
        return [0, len(keys)]
    order = np.argsort(keys, kind="stable")
    is_again = ~run_starts(keys[order])[1:]
    again_at = np.full(len(keys), len(keys))
    again_at[order[:-1][is_again]] = order[1:][is_again]
    soonest = np.minimum.accumulate(again_at[::-1])[::-1]
    cuts = [0]
    while cuts[-1] < len(keys):
        cuts.append(int(soonest[cuts[-1]]))
    return cuts


def _numbered(attributes: Attributes, chosen: Indices, names: pa.Array, places: Indices, numbers: Indices) -> Listings:
    cuts = _before_repeats(attributes.name_of[chosen])
    counts = np.flatnonzero(places == COUNT)
    stated = values.floats(values.numbers(attributes.values(chosen[counts])))
    # In an unsorted listing, the first lines of a longer snapshot repeat nothing.
    for line, count in zip(counts, stated, strict=True):
        after = int(np.searchsorted(cuts, line, side="right"))
        while after < len(cuts) - 1 and numbers[cuts[after] - 1] > max(count, 0):
            cuts[after] -= 1
    snapshots = np.repeat(np.arange(len(cuts) - 1), np.diff(cuts))
    keys = snapshots << 32 | np.maximum(numbers, 1)  # pool-wide lines go to the first record
    distinct, records = np.unique(keys, return_inverse=True)
    firsts = np.searchsorted(distinct >> 32, np.arange(len(cuts)))
    return Listings(attributes, chosen, names, places, records, firsts, distinct & 0xFFFFFFFF)


def _in_blocks(attributes: Attributes, chosen: Indices, names: pa.Array, places: Indices, blocks: Indices) -> Listings:
    is_first = run_starts(blocks)
    named = blocks[places == NAME]
    for joined in np.unique(named[~run_starts(named)]):  # two listings, with no blank line between them
        start, end = np.searchsorted(blocks, [joined, joined + 1])
        is_first[start + np.array(_before_repeats(attributes.name_of[chosen[start:end]])[:-1])] = True
    records = np.cumsum(is_first) - 1
    whole = Listings(attributes, chosen, names, places, records, np.array([0, records[-1] + 1]))
    submitters = whole.raw["Name"].dictionary_encode().indices.fill_null(-1).to_numpy()
    keys = np.where(submitters < 0, whole.count + np.arange(whole.count), submitters)
    cuts = _before_repeats(keys)
    if len(cuts) == 2:
        return whole
    _move_newcomers(cuts, keys, whole.raw)
    return Listings(attributes, chosen, names, places, records, np.array(cuts))


def _move_newcomers(cuts: list[int], keys: Indices, raw: dict[str, pa.Array]) -> None:
    """Moves the cuts between listings, so that a new submitter at the head of one belongs to it.

    Such a submitter repeats no name, but is younger than the root group above it.
    """
    times = values.floats(values.numbers(raw["LastUpdate"]))
    for root in np.flatnonzero(values.mask(pc.equal(raw["Name"], '"<none>"'))):
        after = int(np.searchsorted(cuts, root, side="right"))
        while (
            after < len(cuts) - 1
            and times[cuts[after] - 1] > times[root] + CYCLE_SECONDS
            and keys[cuts[after] - 1] not in keys[cuts[after] : cuts[after + 1]]
        ):
            cuts[after] -= 1
