"""Finds the headers of exports that were joined in one file, and tells them from free text that looks like one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from corehours.formats.format import HEAD_BYTES, Reading, Refusal
from corehours.formats.slurm_sacct import xdmod
from corehours.formats.slurm_sacct.layout import (
    DELIMITER,
    HAS_TIME,
    HEADER,
    KNOWN,
    SAVED_HEADER,
    Layout,
    Section,
    last_job,
    layout_of,
)
from corehours.formats.text import clean
from corehours.formats.tokens import Buffer
from corehours.problems import kinds

# After `cat`, if the file before had no final newline.
GLUED_HEADER = re.compile(rb"JobID(%b)(?:[A-Za-z]\w*+\1){6,300}+(?:[A-Za-z]\w*+)?\r?(?=\n)" % DELIMITER)
DASHES = re.compile(rb"\n-{3,}(?: -{3,})+ ?\r?(?=\n)")
# As far as a job's name of 1,024 characters can reach; then the rest of its record, and the next one.
WITHIN_REACH = re.compile(rb"(?s:.{0,4096})(?:[^\n]*\n){0,2}")


class Header(NamedTuple):
    start: int
    end: int
    text: bytes
    earlier: bytes  # the header in force above it
    above: Layout | None  # of the records above it, if their free text could hold it
    is_believed: bool


def sections(text: bytes, header: bytes, reading: Reading) -> Iterator[Section]:
    """The sections of a text, each with its header: one for each extract that was joined into it."""
    buffer = Buffer(text)
    if (buffer.bytes[buffer.line_ends - 1] == ord(" ")).any():  # as copied from a terminal
        buffer = Buffer(text := b"\n".join(line.rstrip(b" ") for line in text.split(b"\n")))
    line, position, header = 1, 0, header.strip(b"\r\n")
    for each in find(buffer, header):
        own_line = line + text.count(b"\n", position, each.start)
        if not each.is_believed:
            if _layout(each.text):
                reading.warn([own_line], kinds.HEADER_DOUBTED)
            continue
        if (before := text[position : each.start]).strip() or position:
            yield Section(header, line, before if before.endswith(b"\n") else before + b"\n", position > 0)
        line, position, header = own_line, each.end, each.text
    if position or text.strip():
        yield Section(header, line, text[position:], position > 0)


def find(buffer: Buffer, earlier: bytes) -> list[Header]:
    """All that looks like a header. A job's name may, but is none if the records go on as before."""
    data = buffer.text
    places = {start: (end, _header_at(data, start, end)) for start, end in _like_headers(buffer)}
    found, returns_at = [], None
    for start, (end, text) in places.items():
        above = _layout_with_free_text(data, start, earlier)
        is_believed = above is None or text == earlier or start == returns_at
        if above and not is_believed:
            reach = _reach(data, end)
            # Where the earlier header comes again, only the lines up to it are in doubt.
            again = next((at for at in places if end <= at < reach and places[at][1] == earlier), None)
            if below := data[end : again or reach].strip():
                is_believed = not _goes_on_as_before(below, text, earlier, above)
            else:
                is_believed = data[start - 1 : start] in (b"", b"\n")
            returns_at = again if is_believed and again else returns_at
        found.append(Header(start, end, text, earlier, above, is_believed))
        earlier = text if is_believed else earlier
    return found


def last(found: list[Header], earlier: bytes) -> bytes:
    """The header that is in force below all of these."""
    return next((each.text for each in reversed(found) if each.is_believed), earlier)


def clear_of(found: list[Header], data: bytes, cut: int) -> int:
    """Moves a cut up until it parts no header from the lines that it is judged by."""
    for each in reversed(found):
        if each.above and each.start <= cut:
            is_new = each.text != each.earlier
            if cut < _reach(data, each.end) if is_new else not HAS_TIME.search(data, each.end, cut):
                cut = last_job(data, data.rfind(b"\n", 0, each.start) + 1, each.above)
    return cut


def _reach(data: bytes, start: int) -> int:
    found = WITHIN_REACH.match(data, start)
    return found.end() if found else start


def _layout(header: bytes) -> Layout | None:
    try:
        return layout_of(header)
    except Refusal:
        return None


def _layout_with_free_text(data: bytes, end: int, header: bytes) -> Layout | None:
    found = _layout(header) if header else xdmod.last_order(data[max(end - HEAD_BYTES, 0) : end])
    return found if found and found.free and not found.extents else None


def _goes_on_as_before(below: bytes, header: bytes, earlier: bytes, layout: Layout) -> bool:
    if not earlier:
        return bool(xdmod.stretches(Section(b"", 1, clean(below))))
    fitting = [line for line in below.splitlines() if layout.fits(line)]
    if header.startswith(earlier.removesuffix(layout.delimiter) + layout.delimiter):  # it only adds columns
        return any(line.count(layout.delimiter) < header.count(layout.delimiter) for line in fitting)
    return bool(fitting)


def _like_headers(buffer: Buffer) -> list[tuple[int, int]]:
    if not (data := buffer.text):
        return []
    # This rules out most segments much faster than the patterns do.
    names_job_id = bool(len(buffer.find_word("JobID")))
    if not names_job_id and (buffer.bytes.take(np.append(buffer.line_ends + 1, 0), mode="clip") < ord("A")).all():
        return []
    padded = b"\n" + data
    starts = {found.end(): found.start() for found in GLUED_HEADER.finditer(data)} if names_job_id else {}
    for found in HEADER.finditer(padded):
        names = set(found[1].decode().lower().split(found[2].decode()))
        if "jobid" in names or len(names & KNOWN) > 2:
            starts[found.end() - 1] = found.start(1) - 1
    for found in SAVED_HEADER.finditer(padded) if names_job_id else ():
        starts[found.end() - 1] = found.start(1) - 1
    for found in DASHES.finditer(padded) if names_job_id else ():
        above = padded.rfind(b"\n", 0, max(found.start(), 1))
        if re.search(rb"JobID(?:Raw)?\b", padded[above : found.start()]):
            starts[found.start() - 1] = above
    return sorted((start, end) for end, start in starts.items())


def _header_at(data: bytes, start: int, end: int) -> bytes:
    """The text of the header at these offsets. In fixed-width output, the dashes below the titles belong to it."""
    dashes = DASHES.match(data, end)
    return data[start : dashes.end() if dashes else end].rstrip(b"\r")
