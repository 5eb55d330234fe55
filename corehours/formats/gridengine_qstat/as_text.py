"""qstat's table. Wide numbers push a row to the right and some cells are blank, so words are taken in turn."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.format import Reading, Refusal
from corehours.formats.gridengine_qstat.fields import ADVICE, BY_HEADING, Listing
from corehours.formats.tokens import Buffer, Indices, Mask, from_numpy, offsets_of
from corehours.problems import kinds

HEADER = r"job-ID +prior "
DETAIL = r"^ {7,}(?:[A-Z][A-Za-z ()_-]+:|[^\s=]+=)"  # what `-r` adds below a job
NEEDED = {"user", "state", "queue", "slots", "ja-task-ID"}
TIMES = ("submitted_at", "deadline_at")
NOT_AVAILABLE = "NA"

WORDS_FROM_CPU = 11  # usage, tickets, share, queue and slots
QUEUE_WIDTH = 30


class Words:
    """A cursor in each of the lines that begin with a number."""

    def __init__(self, buffer: Buffer) -> None:
        self.bytes = buffer.bytes
        edges = np.flatnonzero(np.diff(buffer.bytes > ord(" "), prepend=False)).astype(np.int32)  # less to fetch
        self.starts, self.ends = edges[::2], edges[1::2]
        first, stop = np.searchsorted(self.starts, buffer.line_starts), np.searchsorted(self.starts, buffer.line_ends)
        self.is_row = (stop > first) & self._is_digit(self.starts.take(first, mode="clip"))
        self.position, self.stop = first[self.is_row], stop[self.is_row]

    def _is_digit(self, offsets: Indices) -> Mask:
        return self.bytes[offsets] - np.uint8(ord("0")) < 10

    @property
    def left(self) -> Indices:
        return self.stop - self.position

    @property
    def start(self) -> Indices:
        return self.starts.take(self.position, mode="clip")

    @property
    def end(self) -> Indices:
        return self.ends.take(self.position, mode="clip")

    @property
    def gap(self) -> Indices:
        return self.start - self.ends[self.position - 1]

    def has(self, character: str, offsets: Indices) -> Mask:
        found: Mask = self.bytes.take(offsets, mode="clip") == ord(character)
        return found

    def is_date(self) -> Mask:
        is_as_long: Mask = self.end - self.start == len("03/31/2024")
        return is_as_long & (self.has("/", self.start + 2) | self.has("-", self.start + 4))

    def is_number(self) -> Mask:
        return self._is_digit(self.start) & (self.end - self.start < 10)

    def take(self, where: Mask | bool = True, count: int = 1) -> tuple[Indices, Indices]:
        where = where & (self.left >= count)
        start = self.start
        self.position = self.position + count * where
        end = self.ends[self.position - 1]
        return np.where(where, start, end), end


def read(texts: Sequence[bytes], reading: Reading) -> Listing:
    buffer = Buffer(b"".join(texts))
    words = Words(buffer)
    headers, header_rows = _headers(buffer, words.is_row, reading)
    rows = np.flatnonzero(words.is_row)
    cells = _cells(buffer, words, [BY_HEADING[each] for each in headers[0].split() if each != "at"])
    starts = offsets_of(np.array([len(text) for text in texts]))
    firsts = np.searchsorted(buffer.line_starts[rows], starts)
    lengths, has_slots = (buffer.line_ends - buffer.line_starts)[rows], values.mask(cells["slots"].is_valid())
    for text, start, first, end, header in zip(texts, starts, firsts, firsts[1:], headers, strict=False):
        last_line = int(np.searchsorted(buffer.line_ends, start + len(text.rstrip())))
        ends_in_row = end > first and rows[end - 1] == last_line
        if last_line in header_rows or (ends_in_row and _is_cut_off(lengths[first:end], has_slots[end - 1], header)):
            raise Refusal(f"the snapshot is cut off at line {last_line + 1}, so it is not used")
    fits = (words.left == 0) & (rows > header_rows[0])
    reading.reject(rows[~fits] + 1, "the row does not fit the table's header")
    cells, rows = values.rows_where(cells, fits), rows[fits]
    documents = np.searchsorted(header_rows, rows) - 1
    files = np.repeat(np.arange(len(texts)), np.diff(firsts))[fits]
    return Listing(*_normalized(cells), rows + 1, files, documents, len(header_rows), np.zeros(len(rows), bool))


def _headers(buffer: Buffer, is_row: Mask, reading: Reading) -> tuple[list[str], Indices]:
    """Each table's header, and the line on which it stands. It also reports the lines that are no part of a table."""
    numbers = np.flatnonzero(~is_row)
    others = buffer.cut(buffer.line_starts[numbers], buffer.line_ends[numbers])
    is_header = values.matches(others, f"^{HEADER}")
    is_stray = values.mask(pc.invert(pc.match_substring_regex(others, rf"^\s*$|^-+\s*$|{DETAIL}")))
    headers = others.filter(from_numpy(is_header)).to_pylist()
    headings = headers[0].split()
    if "master" in headings:
        raise Refusal(f"this is qstat -g t, which lists a job once for each slot; {ADVICE}")
    if any(each.split() != headings for each in headers):
        raise Refusal(f"the file joins tables with different columns; keep one snapshot in each file, and {ADVICE}")
    if unknown := [each for each in headings if each not in BY_HEADING and each != "at"]:
        raise Refusal(f"qstat's column {unknown[0][:40]!r} is not known; {ADVICE}")
    if missing := sorted(NEEDED - set(headings)):
        raise Refusal(f"the table's header has no column {missing[0]!r}; {ADVICE}")
    if len(set(headings)) < len(headings):
        raise Refusal(f"the table's header repeats a column; {ADVICE}")
    reading.reject(numbers[is_stray & ~is_header] + 1, "the line is not a row of qstat's table", kinds.STRAY_LINE)
    return headers, numbers[is_header]


def _cells(buffer: Buffer, words: Words, names: list[str]) -> dict[str, pa.Array]:
    bounds = []
    has_usage: Mask | bool = False
    for name in names:
        if name in TIMES:
            bounds.append(words.take(words.is_date(), 2))
        elif name == "cpu_seconds":
            # A finished job has no usage, and `NA` for its tickets.
            is_unmeasured = words.has("N", words.start) & (words.left >= WORDS_FROM_CPU)
            has_usage = words.has(":", words.end - 3) | is_unmeasured
            bounds.append(words.take(has_usage))
        elif name in ("mem_gb_seconds", "io_gb"):
            bounds.append(words.take(has_usage))
        elif name == "queue":
            # Only its place tells a waiting job's class from a queue.
            bounds.append(words.take(~words.is_number() & ((words.gap < QUEUE_WIDTH) | ("job_class" not in names))))
        else:
            bounds.append(words.take(~words.is_number() if name == "job_class" else True))
    starts, ends = np.transpose(bounds, (1, 2, 0))
    cells = buffer.cut(starts, ends)
    return {name: cells.slice(index * len(starts), len(starts)) for index, name in enumerate(names)}


def _is_cut_off(lengths: Indices, has_slots: bool, header: str) -> bool:
    """Whether the last of a table's rows is cut off. Jobs missing from the end would pass for finished.

    qstat pads every row at least to the end of `slots`.
    """
    is_short = lengths < header.index("slots") + len("slots")
    return bool(is_short[-1] and (not has_slots or (len(lengths) > 1 and not is_short[:-1].any())))


def _normalized(cells: dict[str, pa.Array]) -> tuple[dict[str, pa.Array], dict[str, pa.Array]]:
    verbatim = ("job_name", "user_name", "job_number", "slots", "state", "queue", "tasks")
    filler = pa.scalar(NOT_AVAILABLE)
    text = {name: each if name in verbatim else values.unless(each, filler) for name, each in cells.items()}
    for name in set(TIMES) & set(text):
        if text[name].null_count < len(text[name]):
            text[name] = pc.replace_substring(text[name], " ", "T")
    if "submitted_at" in text:
        shown = text["submitted_at"]
        text["started_at"] = values.only(shown, text["queue"].is_valid())
        text["submitted_at"] = values.only(shown, text["queue"].is_null())
    if "cpu_seconds" not in text:
        return text, {}
    return text, {"cpu_seconds": values.number_column(values.durations(text["cpu_seconds"]))}
