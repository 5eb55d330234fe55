"""Accounting lines with colons between fields. Nothing is quoted, and names, accounts and categories may hold them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from corehours.formats import values
from corehours.formats.format import Reading
from corehours.formats.gridengine_acct.fields import FIELDS, NEEDED, PLACES, raw_type
from corehours.formats.tokens import Buffer, Indices, Mask, from_numpy
from corehours.formats.values import lines_matching
from corehours.problems import kinds
from corehours.tables import INSTANT, INTEGER, TEXT

MOST_NAME_COLONS = 8
MOST_CATEGORY_COLONS = 64
BLOCK_BYTES = 512 * 1024  # Arrow converts a block column by column, which is faster if it stays in the cache

NAME, ACCOUNT, CATEGORY = PLACES["job_name"], PLACES["account"], PLACES["category"]
MOST_LINES = 20  # of one record whose text has line breaks

# What follows the name, from the job number to `failed`; and what follows the category, up to `maxvmem`.
AFTER_ACCOUNT = r"-?\d+(?::(?:0|\d{9,16})){3}:-?\d{1,4}"
AFTER_NAME = rf"\d+:[^:]*:{AFTER_ACCOUNT}"
TIMES_OF_A_RUN = r":-?\d+(?::[12]\d{9,15}){3}:"
PE_TASK = r"\d+\.[^:\s,=]+"
TWO_RECORDS = rf":{AFTER_NAME}:.{{60,}}:{AFTER_NAME}:-?\d+:\d|{TIMES_OF_A_RUN}(?:.*:)?{TIMES_OF_A_RUN[1:]}"
ONE_RECORD = rf"^(?:[^:]*:){{{NAME + 1}}}{AFTER_NAME}:"
TAIL = f":{AFTER_ACCOUNT}:"
AMOUNT = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
AFTER_CATEGORY = rf"{AMOUNT}:(?:NONE|{PE_TASK})?:{AMOUNT}(?:#.*)?"
# The same as Grid Engine itself writes it. A category may hold the like, but not at the end of the line.
WRITTEN_AFTER_CATEGORY = rf"\d+\.\d+:(?:NONE|\d+\.[^:\s,=]*[A-Za-z][^:\s,=]*):{AMOUNT}"
FIELDS_AFTER_MEMORY = (0, 2, 3)  # in the versions that give times in seconds


@dataclass(frozen=True)
class Lines:
    buffer: Buffer
    colons: Indices
    rows: Indices  # line numbers, from 0
    first: Indices  # each line's first colon
    counts: Indices  # of its fields

    def where(self, keep: Mask | Indices) -> "Lines":
        return Lines(self.buffer, self.colons, self.rows[keep], self.first[keep], self.counts[keep])

    def end_of(self, places: Indices) -> Indices:
        """Where a field of each line ends. Those that a line lacks end with it."""
        colons = self.colons.take(self.first + places, mode="clip")
        return np.where(places < self.counts - 1, colons, self.buffer.line_ends[self.rows])

    def cut(self, first: Indices, last: Indices) -> pa.Array:
        ends = self.end_of(last)
        starts = np.where(first > 0, self.end_of(first - 1) + 1, self.buffer.line_starts[self.rows])
        return self.buffer.cut(np.minimum(starts, ends), ends)


def read(buffer: Buffer, rows: Indices, reading: Reading) -> Iterator[dict[str, pa.Array]]:
    counts = buffer.count_by_line(":")[rows] + 1
    is_left = _is_plausible(buffer, rows, counts, reading)
    for count in np.flatnonzero(np.bincount(counts[is_left]) > len(rows) // 10):
        is_alike = is_left & (counts == count)
        if columns := _read_plain(buffer, rows[is_alike], int(count)):
            is_in_place = _is_in_place(columns)
            if count > PLACES["ar_submitted_at"] + 1:  # in a shorter line, the types would show it
                is_in_place &= ~_may_end_later(buffer, rows[is_alike], columns)
            is_left[is_alike] = ~is_in_place
            yield values.rows_where(columns, is_in_place)
    if is_left.any():
        colons = buffer.find(":")
        first = np.searchsorted(colons, buffer.line_starts[rows[is_left]])
        yield from _read_odd(Lines(buffer, colons, rows[is_left], first, counts[is_left]), reading)


def _may_end_later(buffer: Buffer, rows: Indices, columns: dict[str, pa.Array]) -> Mask:
    """Which rows `_last_reading` must look at, for columns already typed."""
    ends = values.floats(columns["ended_at"])
    is_open: Mask = ((ends > 0) & (ends < 1e10)) | values.mask(pc.not_equal(columns["pe_taskid"], "NONE"))
    pattern = rf"^(?:[^:]*:){{{CATEGORY + 2},}}{WRITTEN_AFTER_CATEGORY}"
    is_open[is_open] = lines_matching(buffer, rows[is_open], pattern)
    return is_open


def _is_plausible(buffer: Buffer, rows: Indices, counts: Indices, reading: Reading) -> Mask:
    is_short = counts < len(NEEDED)
    for count in np.unique(counts[is_short]):
        message = f"the line has {count} fields, and an accounting record at least {len(NEEDED)}"
        reading.reject(rows[counts == count] + 1, message)
    # A second record would pass for the extra fields of a later version.
    is_joined = counts > CATEGORY + len(NEEDED) - 2
    is_joined[is_joined] = lines_matching(buffer, rows[is_joined], TWO_RECORDS)
    reading.reject(rows[is_joined] + 1, "two records run together on this line; put a line break between them")
    is_sound = ~is_short & ~is_joined
    if (is_head := is_short & (counts > NAME)).any():
        is_inside = is_sound & _inside_free_text(buffer, rows, is_head, is_joined)
        reading.reject(rows[is_inside] + 1, kinds.INSIDE_FREE_TEXT)
        is_sound &= ~is_inside
    return is_sound


def _inside_free_text(buffer: Buffer, rows: Indices, is_head: Mask, is_joined: Mask) -> Mask:
    """Which lines follow one that breaks off in its free text, up to the last that may be the rest of that record."""
    is_head = is_head.copy()
    is_head[is_head] = ~lines_matching(buffer, rows[is_head], f":{AFTER_NAME}:.{{60,}}")
    is_near = np.convolve(is_head, np.arange(MOST_LINES) > 0)[: len(rows)]  # enough below a head to be of its record
    is_tail = is_near.copy()
    is_tail[is_tail] = lines_matching(buffer, rows[is_tail], f"{TWO_RECORDS}|{TAIL}")
    is_tail[is_tail] = ~lines_matching(buffer, rows[is_tail], ONE_RECORD)
    is_inside = np.zeros(len(rows), bool)
    for tail in np.flatnonzero((is_tail | is_joined) & is_near).tolist():
        first = max(tail - MOST_LINES + 1, 0)
        is_inside[first + is_head[first:tail].argmax() + 1 : tail + 1] = True
    return is_inside


def _is_in_place(columns: dict[str, pa.Array]) -> Mask:
    """Which rows have values in the ranges that `AFTER_NAME` and `AFTER_CATEGORY` allow, for columns already typed."""
    number, priority, failed, iow, maxvmem = (
        values.floats(columns[name]) for name in ("job_number", "priority", "failed", "iow_seconds", "maxvmem_bytes")
    )
    fits = (number >= 0) & (np.abs(failed) < 1e4) & np.isfinite(priority + iow + maxvmem)
    for name in ("submitted_at", "started_at", "ended_at"):
        stated = values.floats(columns[name])
        fits &= (stated == 0) | ((stated >= 1e8) & (stated < 1e16))
    tasks = values.unless(columns["pe_taskid"], "NONE")
    return fits & ~values.mask(pc.invert(pc.match_substring_regex(tasks, f"^{PE_TASK}$")))


def _read_odd(lines: Lines, reading: Reading) -> Iterator[dict[str, pa.Array]]:
    """Reads the lines that have colons in their text, a value of the wrong type, or a rare length."""
    has_two_readings = lines_matching(lines.buffer, lines.rows, TWO_RECORDS)
    reading.reject(lines.rows[has_two_readings] + 1, "the line holds the times of two runs, so it has two readings")
    lines = lines.where(~has_two_readings)
    after_name = np.full(len(lines.rows), NAME + 1)
    in_name = _surplus(lines, after_name, AFTER_NAME, 7, MOST_NAME_COLONS)
    has_number = _surplus(lines, after_name, r"\d+", 1, 0) == 0
    in_account = _surplus(lines, after_name + 2, AFTER_ACCOUNT, 5, MOST_NAME_COLONS)
    is_in_account = has_number & (in_account >= 0) & ((in_name < 0) | (in_name > in_account))
    surplus = {NAME: np.where(is_in_account, 0, in_name), ACCOUNT: np.where(is_in_account, in_account, 0)}
    has_times = surplus[NAME] >= 0
    reading.reject(lines.rows[~has_times] + 1, "no job number and three times follow the job's name")
    after_category = surplus[NAME] + surplus[ACCOUNT] + CATEGORY + 1
    surplus[CATEGORY] = _surplus(lines, after_category, AFTER_CATEGORY, 3, MOST_CATEGORY_COLONS)
    fits = has_times & (surplus[CATEGORY] >= 0)
    reading.reject(lines.rows[has_times & ~fits] + 1, "iow, pe_taskid and maxvmem do not follow the category")
    surplus[CATEGORY], is_unclear = _last_reading(lines, after_category, surplus[CATEGORY])
    reading.reject(
        lines.rows[fits & is_unclear] + 1, "the category could end in two places, so the line has two readings"
    )
    fits &= ~is_unclear
    if fits.any():
        yield _read_any(lines.where(fits), {place: colons[fits] for place, colons in surplus.items()}, reading)


def _last_reading(lines: Lines, places: Indices, surplus: Indices) -> tuple[Indices, Mask]:
    """The colons in each category, if more than `surplus` can be; and where that cannot be told.

    Univa's times are in milliseconds since it ends the line with a user's text and more numbers. There the last reading
    is no surer than the first, which is doubted only if it makes the run a sub-task, with no hours.
    """
    ends, tasks = places - (CATEGORY + 1) + PLACES["ended_at"], places + np.maximum(surplus, 0) + 1
    is_in_seconds = values.matches(lines.cut(ends, ends), r"^\d{9,10}$")
    is_unclear = (surplus >= 0) & (is_in_seconds | values.matches(lines.cut(tasks, tasks), f"^{PE_TASK}$"))
    rest = lines.cut(tasks, lines.counts - 1)
    is_unclear &= values.matches(rest, rf"(?:^|:){WRITTEN_AFTER_CATEGORY}(?:$|:\d+:\d+\b)")
    for more in FIELDS_AFTER_MEMORY:
        place = np.maximum(lines.counts - 3 - more, places)
        is_last = is_unclear & is_in_seconds & (place > places + surplus)
        is_last &= values.matches(lines.cut(place, place + 2), f"^{WRITTEN_AFTER_CATEGORY}$")
        surplus, is_unclear = np.where(is_last, place - places, surplus), is_unclear & ~is_last
    return surplus, is_unclear


def _surplus(lines: Lines, places: Indices, pattern: str, width: int, most: int) -> Indices:
    """How many fields late the pattern first fits; -1 if it never does."""
    found = np.full(len(places), -1)
    left = np.arange(len(places))
    for late in range(most + 1):
        left = left[places[left] + late + width <= lines.counts[left]]
        if not len(left):
            break
        text = lines.where(left).cut(places[left] + late, places[left] + late + width - 1)
        fits = values.matches(text, f"^{pattern}$")
        found[left[fits]] = late
        left = left[~fits]
    return found


def _read_plain(buffer: Buffer, rows: Indices, count: int) -> dict[str, pa.Array] | None:
    """Reads lines of one length with no stray colon, as most are. It gives None if any value is not of its type."""
    fields = FIELDS[:count]
    starts, ends = buffer.line_starts[rows], buffer.line_ends[rows] + 1
    if rows[-1] - rows[0] == len(rows) - 1:
        text = pa.py_buffer(buffer.text)[starts[0] : ends[-1]]
    else:
        text = buffer.cut(starts, ends).buffers()[2][: int((ends - starts).sum())]
    names = [column.name for column in fields]
    try:
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(
                use_threads=False,
                block_size=BLOCK_BYTES,
                column_names=names + [str(place) for place in range(len(names), count)],
            ),
            csv.ParseOptions(delimiter=":", quote_char=False),
            csv.ConvertOptions(
                check_utf8=False,
                column_types={each.name: pa.int64() if each.type == INSTANT else each.arrow_type for each in fields},
                include_columns=names,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(rows):
        return None
    columns = {each.name: table[each.name].combine_chunks().cast(raw_type(each), safe=False) for each in fields}
    return columns | {"source_line": from_numpy(rows + 1)}


def _read_any(lines: Lines, surplus: dict[int, Indices], reading: Reading) -> dict[str, pa.Array]:
    """Reads lines field by field, whatever their length.

    `surplus` counts the colons within the fields that may have some.
    """
    columns = {"source_line": from_numpy(lines.rows + 1)}
    is_kept = np.ones(len(lines.rows), bool)
    first = np.zeros_like(lines.rows)
    for place, column in enumerate(FIELDS[: int(lines.counts.max())]):
        last = first + surplus.get(place, 0)
        columns[column.name] = text = lines.cut(first, last)
        first = last + 1
        if column.type != TEXT:
            columns[column.name] = values.integers(text) if column.type == INTEGER else values.numbers(text)
            if place <= CATEGORY:
                is_unread = values.unread(text, columns[column.name]) & is_kept
                reading.reject(lines.rows[is_unread] + 1, f"the field {column.name} is not a number", kinds.BAD_VALUE)
                is_kept &= ~is_unread
    # The stump of a record, with the next one written on to it, looks just the same.
    reading.warn(lines.rows[(surplus[NAME] > 0) & is_kept] + 1, kinds.EXTRA_COLONS)
    return values.rows_where(columns, is_kept)
