"""Finds the JOB_FINISH records of `lsb.acct` and their tokens, which are bare or in double quotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corehours.formats.format import Reading
from corehours.formats.tokens import NEWLINE, Buffer, Indices, Mask, as_words, places_of
from corehours.formats.values import lines_matching, mask, matches
from corehours.problems import kinds

QUOTE, BLANK = ord('"'), ord(" ")
STRAY = "this is not an lsb.acct record"

# A quote inside a string is doubled, so nothing in a string can look like this.
OPENING = rb'"[A-Z][A-Z0-9_]+" +"[\d.]+" '
JOB_OPENING = '"JOB_FINISH" '
RECORD_START = re.compile(OPENING)
# With the numbers that follow, since a job's name and its command could be the two strings.
GLUED_START = re.compile(rb'(?=%b"[\d.]+" +\d{9,10}(?: +\d+){3} )' % JOB_OPENING.encode())


@dataclass(frozen=True)
class Tokens:
    buffer: Buffer
    separators: Indices  # token i lies between separators i and i + 1
    first: Indices  # each record's first token
    stop: Indices  # and the one after its last
    lines: Indices


def boundary(data: bytes, header: bytes) -> int:
    if JOB_OPENING.encode() not in data and RECORD_START.search(data):
        return 0  # the piece stays open: a warning that the file has no job must go when it grows
    end = data.rfind(b"\n") + 1
    start = data.rfind(b"\n" + JOB_OPENING.encode(), 0, end) + 1
    last = data[start:end]
    is_inside_string = last.count(b'"') % 2 and len(RECORD_START.findall(last)) == 1
    return start if is_inside_string else end


def excerpt(lines: Sequence[str], index: int) -> Sequence[str]:
    end, quotes = index + 1, lines[index].count('"')
    while quotes % 2 and end < len(lines) and not RECORD_START.match(lines[end].encode()):
        end, quotes = end + 1, quotes + lines[end].count('"')
    return lines[index:end]


def tokenize(text: bytes, reading: Reading) -> Tokens:
    """Splits the JOB_FINISH records into tokens.

    Other record types are counted in `reading`, and damaged records rejected there.
    """
    buffer = Buffer(text)
    inside = _inside_quotes(buffer.bytes)
    is_inside_at_end = _bits_at(inside, buffer.line_ends)
    is_whole = is_inside_at_end == np.concatenate(([False], is_inside_at_end))[:-1]
    heads = buffer.cut(buffer.line_starts, np.minimum(buffer.line_starts + 64, buffer.line_ends)).view(pa.binary())
    is_glued = _holds_second_record(buffer)
    is_job = mask(pc.starts_with(heads, JOB_OPENING)) & is_whole & ~is_glued
    lines = np.arange(1, len(is_job) + 1)
    if not is_job.all():
        is_record = is_job | matches(heads, "^" + OPENING.decode())
        text, lines = _only_jobs(buffer, is_job, is_record, is_whole, is_glued, reading)
        buffer = Buffer(text)
        inside = _inside_quotes(buffer.bytes)
    return _split(buffer, inside, lines)


def _inside_quotes(data: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """One bit for each byte: whether an odd number of quotes has passed. A prefix XOR, 64 bytes at a time."""
    words = as_words(data == QUOTE)
    for distance in (1, 2, 4, 8, 16, 32):
        words ^= words << np.uint64(distance)
    carried = np.bitwise_xor.accumulate(words >> np.uint64(63))
    words[1:] ^= np.uint64(0) - carried[:-1]
    return words


def _bits_at(words: NDArray[np.uint64], offsets: Indices) -> Mask:
    found: Mask = (words.view(np.uint8)[offsets >> 3] >> (offsets & 7) & 1).astype(bool)
    return found


def _holds_second_record(buffer: Buffer) -> Mask:
    """Which lines have a record in their middle, as a torn write or files joined without a newline leave."""
    letters = buffer.find_word(JOB_OPENING[1:])
    letters = letters[(letters > 1) & (buffer.bytes[letters - 1] == QUOTE) & (buffer.bytes[letters - 2] != NEWLINE)]
    found = np.zeros(len(buffer.line_ends), bool)
    found[buffer.line_of(letters) - 1] = True
    return found


def _only_jobs(
    buffer: Buffer, is_job: Mask, is_record: Mask, is_whole: Mask, is_glued: Mask, reading: Reading
) -> tuple[bytes, Indices]:
    """The text of the whole JOB_FINISH records alone, and their line numbers.

    Python looks only at the lines on which a record begins that is not one such line.
    """
    text, starts, ends = buffer.text, buffer.line_starts, buffer.line_ends
    is_stray = ~is_record & ~is_glued & (buffer.bytes[starts] != ord("#"))
    is_stray[is_stray] = lines_matching(buffer, is_stray, r"[^\s\v]")
    stops = np.flatnonzero(is_record | ~is_whole)  # a string that is left open ends on the next of these, if at all
    found, done = [], -1
    for index in np.flatnonzero(~is_job & (is_record | is_glued)).tolist():
        if index <= done:
            continue
        *glued, last = GLUED_START.split(text[starts[index] : ends[index]])
        if last.count(b'"') % 2 and RECORD_START.match(last):
            following = stops[np.searchsorted(stops, index, "right") :]
            if len(following) and not is_record[following[0]]:
                done = following[0]
                last += text[ends[index] : ends[done]]
                is_stray[index : done + 1] = False
        found += [(index, record + b"\n") for record in (*glued, last) if _is_whole_job(record, index + 1, reading)]
    reading.reject(np.flatnonzero(is_stray) + 1, STRAY, kinds.STRAY_LINE)
    edges = np.flatnonzero(np.diff(is_job, prepend=False, append=False)).reshape(-1, 2)
    pieces = [(first, text[starts[first] : ends[stop - 1] + 1]) for first, stop in edges.tolist()] + found
    indices = np.append(np.flatnonzero(is_job), np.array([index for index, _ in found], int))
    return b"".join(piece for _, piece in sorted(pieces, key=itemgetter(0))), np.sort(indices) + 1


def _is_whole_job(record: bytes, line: int, reading: Reading) -> bool:
    if not record.strip() or record.startswith(b"#"):
        return False
    if not RECORD_START.match(record):
        reading.reject([line], STRAY, kinds.STRAY_LINE)
    elif not record.startswith(JOB_OPENING.encode()):
        reading.ignored += 1
    elif record.count(b'"') % 2:
        reading.reject([line], "the record is cut off inside a quoted string")
    else:
        return True
    return False


def _split(buffer: Buffer, inside: NDArray[np.uint64], lines: Indices) -> Tokens:
    record_ends = buffer.line_ends[~_bits_at(inside, buffer.line_ends)]
    outside = as_words(buffer.bytes == BLANK) & ~inside
    np.bitwise_or.at(outside, record_ends >> 6, np.uint64(1) << (record_ends & 63).astype(np.uint64))
    following = outside >> np.uint64(1)
    following[:-1] |= outside[1:] << np.uint64(63)
    if (spare := outside & following).any():
        tighter = Buffer(np.delete(buffer.bytes, places_of(spare)).tobytes())
        return _split(tighter, _inside_quotes(tighter.bytes), lines)
    separators = np.concatenate(([-1], places_of(outside)), dtype=np.int32)
    stop = np.searchsorted(separators, record_ends.astype(np.int32))
    return Tokens(buffer, separators, np.concatenate(([0], stop))[:-1], stop, lines)
