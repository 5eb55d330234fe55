"""HTCondor's `Name = value` text: which lines are attributes, and their values as typed columns."""

import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.text import IN_EVERY_PROMPT, is_prompt
from corehours.formats.tokens import Buffer, Indices, Mask, from_numpy
from corehours.tables import FLAG, INSTANT, INTEGER, TEXT, Column

NAME_CHARACTERS = string.ascii_letters + string.digits + "_."
STRAY = "this line is not of the form `Name = value`"


@dataclass(frozen=True)
class Attributes:
    """A buffer's attribute lines, in order. Lines are counted from 0."""

    buffer: Buffer
    lines: Indices
    equals: Indices  # where each one's first `=` is
    names: pa.Array  # every different name, as spelled
    name_of: Indices
    breaks: Indices  # blank lines, banners and prompts
    banners: Indices
    strays: Indices

    @property
    def blocks(self) -> Indices:
        """For each attribute, how many breaks are above it."""
        return self.block_of(self.lines)

    def block_of(self, lines: Indices) -> Indices:
        is_break = np.zeros(len(self.buffer.line_ends), np.int64)
        is_break[self.breaks] = 1
        return np.cumsum(is_break)[lines]

    def values(self, chosen: Indices) -> pa.Array:
        return pc.ascii_trim_whitespace(
            self.buffer.cut(self.equals[chosen] + 1, self.buffer.line_ends[self.lines[chosen]])
        )


def scan(buffer: Buffer, skipped: Mask | None = None) -> Attributes:
    lines = np.arange(len(buffer.line_ends)) if skipped is None else np.flatnonzero(~skipped)
    starts, ends = buffer.line_starts[lines], buffer.line_ends[lines]
    signs = np.append(buffer.find("="), len(buffer.text))
    equals = np.minimum(signs[np.searchsorted(signs, starts)], ends)
    encoded = buffer.cut(starts, equals).dictionary_encode(null_encoding="encode")
    names, name_of = pc.ascii_trim_whitespace(encoded.dictionary.fill_null("")), encoded.indices.to_numpy()
    is_name = values.mask(pc.and_(pc.equal(pc.ascii_ltrim(names, NAME_CHARACTERS), ""), pc.not_equal(names, "")))
    is_attribute = is_name[name_of] & (equals < ends)
    is_banner = values.mask(pc.starts_with(names, "***"))[name_of]
    is_break = is_banner | (values.mask(pc.equal(names, ""))[name_of] & (equals == ends))
    odd = np.flatnonzero(~is_attribute & ~is_break)
    for place in odd[values.lines_matching(buffer, lines[odd], IN_EVERY_PROMPT)]:
        is_break[place] = is_prompt(buffer.text[starts[place] : ends[place]])
    return Attributes(
        *(buffer, lines[is_attribute], equals[is_attribute], names, name_of[is_attribute].astype(np.int64)),
        breaks=lines[is_break],
        banners=lines[is_banner],
        strays=lines[~is_attribute & ~is_break],
    )


def codes(names: pa.Array, known: Sequence[str]) -> Indices:
    """Each name's place among the known ones, in any letter case; else -1."""
    places = pc.index_in(pc.ascii_lower(names), pa.array([name.lower() for name in known]))
    found: Indices = places.fill_null(-1).to_numpy().astype(np.int64)
    return found


def spread(text: pa.Array, records: Indices, places: Indices, known: Sequence[str], count: int) -> dict[str, pa.Array]:
    """A column of text for each known name. Where a name repeats in a record, the last value holds."""
    chosen = np.full(len(known) * count, -1)
    np.maximum.at(chosen, places * count + records, np.arange(len(places)))
    text = values.only(text, pc.invert(pc.is_in(text, pa.array(["undefined", "UNDEFINED", "null"]))))
    taken = text.take(from_numpy(chosen, chosen >= 0))
    return {name: taken.slice(place * count, count) for place, name in enumerate(known)}


def strings(text: pa.Array) -> pa.Array:
    r"""The contents of quoted ClassAd strings; null for any other value.

    Only `\"` is an escape, and the closing quote is one even after a backslash.
    """
    is_string = pc.and_(pc.starts_with(text, '"'), pc.ends_with(text, '"'))
    inner = pc.utf8_slice_codeunits(values.only(text, is_string), 1, -1)
    return values.unless(pc.replace_substring(inner, '\\"', '"'), "")


def typed(raw: Mapping[str, pa.Array], fields: Mapping[str, Column]) -> dict[str, pa.Array]:
    """The attributes' text as typed columns. Expressions, and values of another type, are null."""
    return {column.name: _convert(raw[name], column) for name, column in fields.items()}


def _convert(text: pa.Array, column: Column) -> pa.Array:
    if text.null_count == len(text):
        return pa.nulls(len(text), column.arrow_type)
    if column.type == TEXT:
        return strings(text)
    if column.type == FLAG:
        return pc.index_in(pc.ascii_lower(text), pa.array(["false", "true"])).cast(pa.bool_())
    numbers = values.numbers(text)
    if column.type == INSTANT:
        return values.instants(np.maximum(values.floats(numbers), 0))
    return values.integer_column(values.floats(numbers)) if column.type == INTEGER else numbers


def run_starts(*keys: Indices | Mask) -> Mask:
    """A mask that is true at the first item, and wherever a key differs from the one before."""
    changes = np.zeros(len(keys[0]), bool)
    changes[:1] = True
    for key in keys:
        changes[1:] |= key[1:] != key[:-1]
    return changes
