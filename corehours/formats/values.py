"""Turns columns of text into numbers and instants. What cannot be read becomes null; `unread` tells which."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corehours.formats.tokens import Buffer, Indices, Mask, from_numpy
from corehours.months import DAY, FOREVER

Floats = NDArray[np.float64]


def integers(text: pa.Array) -> pa.Array:
    return _cast(text, pa.int64(), r"^-?\d{1,18}$")


def numbers(text: pa.Array) -> pa.Array:
    read = _cast(text, pa.float64(), r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
    return only(read, pc.is_finite(read))


def _cast(text: pa.Array, kind: pa.DataType, pattern: str) -> pa.Array:
    try:
        return text.cast(kind)
    except pa.ArrowInvalid:
        return only(text, pc.match_substring_regex(text, pattern)).cast(kind)


def unread(text: pa.Array, read: pa.Array) -> Mask:
    if text.null_count == read.null_count:
        return np.zeros(len(text), bool)
    return mask(pc.and_(text.is_valid(), read.is_null()))


def only(values: pa.Array, keep: pa.Array | Mask) -> pa.Array:
    """The values, with null wherever `keep` is not true."""
    keep = from_numpy(keep) if isinstance(keep, np.ndarray) else keep
    if keep.true_count == len(values):
        return values
    return pc.if_else(keep, values, pa.nulls(len(values), values.type))


def unless(values: pa.Array, filler: object) -> pa.Array:
    """The values, with null in place of `filler`, which is what a format writes for no value."""
    return only(values, pc.not_equal(values, filler))


def rows_where(columns: dict[str, pa.Array], keep: Mask) -> dict[str, pa.Array]:
    return columns if keep.all() else {name: column.filter(from_numpy(keep)) for name, column in columns.items()}


def stacked(parts: Sequence[dict[str, pa.Array]]) -> dict[str, pa.Array]:
    """The rows of all parts, which have the same columns."""
    return {name: pa.concat_arrays([part[name] for part in parts]) for name in (parts[0] if parts else ())}


def mask(flags: pa.Array) -> Mask:
    """A column of flags as a NumPy mask, in which null is false."""
    found: Mask = flags.fill_null(False).to_numpy(zero_copy_only=False)
    return found


def lines_matching(buffer: Buffer, rows: Indices | Mask, pattern: str) -> Mask:
    """Which of the chosen lines hold a match of the pattern."""
    return matches(buffer.cut(buffer.line_starts[rows], buffer.line_ends[rows]), pattern)


def times_of(records: pa.Table, names: Iterable[str]) -> Floats:
    """For each record, the first of these columns that has a value."""
    times = np.full(len(records), np.nan)
    for name in names:
        if records.schema.get_field_index(name) >= 0 and records[name].null_count < len(records):
            times = np.where(np.isnan(times), epoch_seconds(records[name].combine_chunks()), times)
    return times


def matches(texts: pa.Array, pattern: str) -> Mask:
    """Which texts hold a match of the pattern."""
    return mask(pc.match_substring_regex(texts, pattern))


def floats(values: pa.Array) -> Floats:
    """A column as NumPy floats for arithmetic, in which null is NaN."""
    found: Floats = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return found


def number_column(values: Floats) -> pa.Array:
    return from_numpy(values, np.isfinite(values))


def integer_column(values: Floats) -> pa.Array:
    is_known = np.abs(values) < 2**62
    return from_numpy(np.where(is_known, values, 0).astype(np.int64), is_known)


def instants(seconds: Floats) -> pa.Array:
    """A column of instants, from epoch seconds.

    Zero and NaN mean never. Absurd values stay absurd, for the check of times to find.
    """
    is_known = ~np.isnan(seconds) & (seconds != 0)
    micros = np.rint(np.clip(np.where(is_known, seconds, 0), 0, FOREVER) * 1e6).astype(np.int64)
    return from_numpy(micros, is_known).view(pa.timestamp("us", "UTC"))


def epoch_seconds(times: pa.Array) -> Floats:
    return floats(times.cast(pa.int64())) / 1e6


def wall_clock(text: pa.Array, layout: str) -> Floats:
    """Seconds from 1970 to what a clock showed, in no zone."""
    return floats(pc.strptime(text, layout, "s", error_is_null=True).cast(pa.int64()))


def from_wall_clock(shown: Floats, zone: str, fold: int = 0) -> Floats:
    """Epoch seconds, from what a zone's clocks showed.

    In an hour that a clock change repeats, `fold` 0 is the earlier reading and 1 the later.
    """
    known = np.where((shown > DAY) & (shown < FOREVER - DAY), shown, DAY)
    midnights, day = _rounded_down(known, DAY)
    at_start, at_end = _lags(midnights, zone, fold), _lags(midnights + DAY, zone, fold)
    lags = at_start[day]
    if (at_start != at_end).any():  # on those days the clocks change
        rows = (at_start != at_end)[day]
        quarters, quarter = _rounded_down(known[rows], 900)
        lags[rows] = _lags(quarters, zone, fold)[quarter]
    shifted: Floats = shown + lags
    return shifted


def _rounded_down(times: Floats, step: float) -> tuple[Floats, Indices]:
    """The different multiples of `step` that the times round down to, and which of them each does."""
    encoded = from_numpy((times / step).astype(np.int32)).dictionary_encode()
    return floats(encoded.dictionary) * step, encoded.indices.to_numpy()


def _lags(shown: Floats, zone: str, fold: int) -> Floats:
    """How far the zone's clocks were behind UTC when they showed these times."""
    clocks = (datetime.fromtimestamp(at, UTC).replace(tzinfo=ZoneInfo(zone), fold=fold) for at in shown.tolist())
    lags: Floats = np.array([each.timestamp() for each in clocks]) - shown
    return lags


def by_value(text: pa.Array, convert: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Converts a column, doing the costly work only once for each different value."""
    encoded = text.dictionary_encode()
    return convert(encoded.dictionary).take(encoded.indices)


def extract(text: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """The pattern's named groups. Null where it does not match, or the group is empty."""
    found = pc.extract_regex(text, pattern)
    return {field.name: unless(group, "") for field, group in zip(found.type, found.flatten(), strict=True)}


def durations(text: pa.Array) -> Floats:
    """Seconds, from `S`, `M:S`, `H:M:S`, `D:H:M:S` or `D-H:M:S`."""
    parts = pc.split_pattern(pc.replace_substring(text.fill_null(""), "-", ":", max_replacements=1), ":")
    offsets = parts.offsets.to_numpy()
    flat = floats(numbers(unless(parts.values, "")))
    counts = np.diff(offsets)
    total = np.where(counts > 4, np.nan, 0.0)
    for place, unit in enumerate((1, 60, 3600, DAY), start=1):
        total[counts >= place] += unit * flat[offsets[1:][counts >= place] - place]
    return total


def sizes(text: pa.Array) -> pa.Array:
    """Whole numbers, from sizes with a suffix such as `K` or `mb`; each step is 1024."""

    def convert(each: pa.Array) -> pa.Array:
        size = pc.ascii_rtrim(pc.ascii_lower(each), "b")
        power = pc.index_in(pc.utf8_slice_codeunits(size, -1), pa.array(list("kmgtp"))).fill_null(-1).to_numpy() + 1
        amount = floats(numbers(pc.ascii_rtrim(size, "kmgtp")))
        return integer_column(np.rint(np.clip(amount, -1e30, 1e30) * 1024.0**power))

    return by_value(text, convert)
