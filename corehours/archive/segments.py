"""Tells which part of a file the archive already holds, and cuts the rest into new segments."""

import hashlib
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from corehours.archive.catalog import START, Catalog, Segment
from corehours.archive.packs import digest_of
from corehours.archive.streams import Stream, Unreadable
from corehours.formats import registry
from corehours.formats.format import MEBIBYTE, Format

SEGMENT_BYTES = 8 * MEBIBYTE

# A file that grew in place is compared with the archive over this much of its former end, not from its start.
RECHECK_BYTES = 32 * MEBIBYTE


class Root(NamedTuple):
    """A file's cluster, format and time stamp. Files share segments only if they have the same root."""

    cluster: str
    format: str
    stamp: str


class Cut(NamedTuple):
    data: bytes
    header_above: bytes
    header: bytes  # for the cuts below
    is_open: bool


@dataclass
class Match:
    last: Segment | None = None  # the known content ends with this
    passed: set[int] = field(default_factory=set)  # every segment that is part of the file's content

    @property
    def head(self) -> int:
        return self.last.id if self.last else START


class Openings:
    """The first segments of one root's files. A log a day makes thousands, so they are sifted before any is hashed."""

    def __init__(self, catalog: Catalog, root: Root) -> None:
        self.catalog, self.root = catalog, root
        self.ids, self.sizes, self.lines = array("q"), array("q"), array("q")
        for segment in catalog.children(*root, START):
            self.add(segment)

    def add(self, segment: Segment) -> None:
        self.ids.append(segment.id)
        self.sizes.append(segment.size)
        self.lines.append(segment.lines)

    def possible(self, stream: Stream) -> list[Segment]:
        """The first segments that the stream may begin with: those with as many lines as it has in as many bytes."""
        if not self.ids:
            return []
        sizes = np.array(self.sizes)
        ahead = np.frombuffer(stream.peek(int(sizes.max())), np.uint8)
        lines = np.searchsorted(np.flatnonzero(ahead == ord("\n")), sizes)
        is_alike = (sizes <= len(ahead)) & (lines == np.array(self.lines))
        if registry.load(self.root.format).has_lone_lines and len(ahead):  # then a segment ends with a line
            is_alike &= (ahead[np.minimum(sizes, len(ahead)) - 1] == ord("\n")) | (sizes > SEGMENT_BYTES)
        return [self.catalog.segment(each) for each in np.array(self.ids)[is_alike].tolist()]


def match_known(openings: Openings, stream: Stream, displaced: list[Segment], former: list[Segment]) -> Match:
    """Finds how much of the stream the archive already holds, and leaves the stream at the first unseen byte.

    `displaced` are files of one segment that are no longer where they were, and may have grown into this one. `former`
    is what this same file held before it grew.
    """
    outgrown = prefixes(stream, displaced)
    match = _resume(stream, former) or Match()
    match.passed.update(segment.id for segment in outgrown)
    while True:
        candidates = openings.catalog.children(*openings.root, match.head) if match.last else openings.possible(stream)
        found = prefixes(stream, candidates)
        match.passed.update(segment.id for segment in found)
        if not (closed := [segment for segment in found if not segment.is_open]):
            return match
        match.last = closed[-1]
        stream.take(match.last.size)


def _resume(stream: Stream, former: list[Segment]) -> Match | None:
    closed = [segment for segment in former if not segment.is_open]
    offset = end = sum(segment.size for segment in closed)
    rechecked: list[Segment] = []
    while closed and end - offset < RECHECK_BYTES:
        rechecked.insert(0, closed.pop())
        offset -= rechecked[0].size
    if not closed or not stream.is_plain:
        return None
    stream.seek(offset)
    for segment in rechecked:
        stream.peek(segment.size)
        if digest_of(stream.take(segment.size)) != segment.digest:
            stream.seek(0)
            return None
    return Match(rechecked[-1], {segment.id for segment in closed + rechecked})


def prefixes(stream: Stream, candidates: list[Segment]) -> list[Segment]:
    """The candidate segments whose bytes the stream goes on with, shortest first."""
    ahead = memoryview(stream.peek(max((segment.size for segment in candidates), default=0)))
    running, hashed = hashlib.sha256(), 0
    found = []
    for segment in sorted(candidates, key=lambda segment: segment.size):
        if segment.size <= len(ahead):
            running.update(ahead[hashed : segment.size])
            hashed = segment.size
            if running.hexdigest() == segment.digest:
                found.append(segment)
    return found


def cut_up(stream: Stream, extract_format: Format, header: bytes) -> Iterator[Cut]:
    wanted = SEGMENT_BYTES
    limit = extract_format.record_limit
    while ahead := stream.peek(wanted)[:wanted]:
        size = extract_format.boundary(ahead, header)
        if not size and len(ahead) < wanted:
            yield Cut(stream.take(len(ahead)), header, header, is_open=True)
            return
        if not size and wanted <= limit:
            wanted = min(2 * wanted, limit + 1)
            continue
        if not size and not extract_format.is_log:
            raise Unreadable(f"one snapshot or document is larger than the limit of {limit // MEBIBYTE} MiB")
        # An overlong record is cut anyway, for the reader to reject, so that the records after it are not lost.
        data = stream.take(size or ahead.rfind(b"\n") + 1 or len(ahead))
        above, header, wanted = header, extract_format.header(data, header), SEGMENT_BYTES
        yield Cut(data, above, header, is_open=False)
