"""Job records from `condor_history -json` and `-jsonl`.

A JSON parser would need the whole array, fail on one damaged job, and trip over keys whose type varies. Finding the
quotes and braces is enough, since no string spans lines and every job begins a line.
"""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import classads, values
from corehours.formats.classads import run_starts
from corehours.formats.format import Problem, Reading
from corehours.formats.htcondor_history.fields import KNOWN, Jobs
from corehours.formats.tokens import Buffer, Indices, Mask, from_numpy
from corehours.problems import kinds

ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


def lines_of(buffer: Buffer) -> Mask:
    """Which lines are JSON. No line of the other syntax begins with one of these."""
    firsts = buffer.bytes[buffer.line_starts]
    if not np.isin(firsts, list(b"{}[]")).any():
        return np.zeros(len(firsts), bool)
    return np.isin(firsts, list(b'{}[]," \t'))


def read(buffer: Buffer, is_json: Mask, reading: Reading) -> Jobs:
    quotes, broken = _quotes(buffer, is_json)
    braces = np.flatnonzero((buffer.bytes == ord("{")) | (buffer.bytes == ord("}")))
    braces = braces[(np.searchsorted(quotes, braces) % 2 == 0) & is_json[buffer.line_of(braces) - 1]]
    is_opening = buffer.bytes[braces] == ord("{")
    depths = _depths(buffer, braces, is_opening)
    is_start = is_opening & (depths == 1)
    starts = np.flatnonzero(is_start)
    ends = np.append(starts[1:], len(braces))[: len(starts)] - 1
    lines = buffer.line_of(braces[starts])
    last_lines = np.where(depths[ends] == 0, buffer.line_of(braces[ends]), np.append(lines[1:] - 1, len(is_json)))
    is_damaged = np.searchsorted(broken, lines) < np.searchsorted(broken, last_lines, side="right")
    keep = (depths[ends] == 0) & ~is_damaged
    for record in np.flatnonzero(~keep):
        is_unfinished = bool(record == len(starts) - 1 and depths[ends[record]] > 0)
        cause = "the JSON object is cut off or damaged"
        reading.problems.append(Problem(int(lines[record]), kinds.DAMAGED_RECORD, cause, is_unfinished=is_unfinished))
    _report_strays(buffer, is_json, lines, last_lines, reading)

    opens, closes = quotes[::2], quotes[1::2]
    keys = np.flatnonzero(buffer.bytes[closes + 1] == ord(":"))
    names = buffer.cut(opens[keys] + 1, closes[keys]).dictionary_encode(null_encoding="encode")
    places = classads.codes(names.dictionary, KNOWN)[names.indices.to_numpy()]
    keys, places = keys[places >= 0], places[places >= 0]
    passed = np.searchsorted(braces, opens[keys])
    records = np.append(0, np.cumsum(is_start))[passed] - 1
    is_own = (np.append(0, depths)[passed] == 1) & (records >= 0)
    keys, passed = keys[is_own], passed[is_own]
    next_brace = np.append(braces, len(buffer.text))[passed]
    text = _values(buffer, quotes, 2 * keys + 1, next_brace)
    raw = classads.spread(text, records[is_own], places[is_own], KNOWN, len(starts))
    return Jobs(lines[keep], values.rows_where(raw, keep))


def _quotes(buffer: Buffer, is_json: Mask) -> tuple[Indices, Indices]:
    """The quotes around strings, and the lines (from 1) that are left out because theirs don't pair up."""
    quotes, slashes = buffer.find('"'), buffer.find("\\")
    order = np.arange(len(slashes))
    run_from = np.maximum.accumulate(np.where(run_starts(slashes - order), order, 0))
    escaped = slashes[(order - run_from) % 2 == 0] + 1
    quotes = np.delete(quotes, np.searchsorted(quotes, escaped[buffer.bytes[escaped] == ord('"')]))
    counts = np.diff(np.searchsorted(quotes, buffer.line_ends), prepend=0)
    is_sound = is_json & (counts % 2 == 0)
    return quotes[np.repeat(is_sound, counts)], np.flatnonzero(is_json & ~is_sound) + 1


def _depths(buffer: Buffer, braces: Indices, is_opening: Mask) -> Indices:
    """How deeply the JSON is nested after each brace.

    One that opens a line begins a job whatever came before, so damage does not spread.
    """
    steps = np.where(is_opening, 1, -1)
    totals = np.cumsum(steps)
    is_fresh = is_opening & (buffer.bytes[braces - 1] == ord("\n"))
    latest = np.maximum.accumulate(np.where(is_fresh, np.arange(len(braces)), 0))
    depths: Indices = totals - (totals - steps)[latest]
    return depths


def _report_strays(buffer: Buffer, is_json: Mask, lines: Indices, last_lines: Indices, reading: Reading) -> None:
    size = len(is_json) + 1
    is_inside = np.cumsum(np.bincount(lines - 1, minlength=size) - np.bincount(last_lines, minlength=size))[:-1] > 0
    outside = np.flatnonzero(is_json & ~is_inside)
    text = pc.ascii_trim(buffer.cut(buffer.line_starts[outside], buffer.line_ends[outside]), "[], \t")
    strays = outside[values.mask(pc.not_equal(text, ""))]
    reading.reject(
        strays[run_starts(strays - np.arange(len(strays)))] + 1,
        "this line is not part of a JSON object",
        kinds.STRAY_LINE,
    )


def _values(buffer: Buffer, quotes: Indices, closers: Indices, next_brace: Indices) -> pa.Array:
    """What follows each key, whose closing quote is given, as the other syntax would write it."""
    padded = np.append(quotes, [len(buffer.text)] * 2)
    starts, next_quote = quotes[closers] + 2, padded[closers + 1]
    is_string = (next_quote == starts) | ((next_quote == starts + 1) & (buffer.bytes[starts] == ord(" ")))
    ends = np.where(is_string, padded[closers + 2] + 1, np.minimum(next_quote, next_brace))
    text = pc.ascii_trim(buffer.cut(starts, np.minimum(ends, len(buffer.text))), ", \t\n")
    slashes = buffer.find("\\")
    has_escape = from_numpy(is_string & (np.searchsorted(slashes, starts) < np.searchsorted(slashes, ends)))
    if not has_escape.true_count:
        return text
    return pc.replace_with_mask(text, has_escape, values.by_value(text.filter(has_escape), _unescape))


def _unescape(strings: pa.Array) -> pa.Array:
    def convert(string: str) -> str | None:
        if string.startswith('"\\/Expr('):
            return None
        # Only valid escapes are decoded: bytes that were not UTF-8 have left others.
        inner = ESCAPES.sub(lambda found: str(json.loads(f'"{found[0]}"')), string[1:-1])
        return '"{}"'.format(inner.encode(errors="backslashreplace").decode().replace('"', '\\"'))

    return pa.array([convert(string) for string in strings.to_pylist()], pa.string())
