"""Archives the bytes that the site has not seen before."""

from collections import defaultdict
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from corehours.archive import stamps
from corehours.archive.catalog import START, SeenFile, Segment, Source
from corehours.archive.extracts import Extract, find_extracts
from corehours.archive.packs import compress, digest_of
from corehours.archive.scrubbing import frame_of
from corehours.archive.segments import Cut, Match, Openings, Root, cut_up, match_known
from corehours.archive.streams import Stream, Unreadable, open_stream
from corehours.archive.writer import ArchiveWriter, open_archive
from corehours.engine.files import fingerprint
from corehours.engine.workers import Progress, Workers, local_workers
from corehours.formats import registry
from corehours.formats.format import HEAD_BYTES, MEBIBYTE
from corehours.months import now
from corehours.site.directory import SiteDirectory

PACK_BYTES = 256 * MEBIBYTE
LEAST_SHARED_BYTES = MEBIBYTE // 2  # a smaller file is one segment or few, and not worth waking a worker for

# Below this, reading a file again is cheaper than the risk of mistaking it for another.
TRUSTED_RENAME_BYTES = MEBIBYTE


class Sealed(NamedTuple):
    cut: Cut
    digest: str
    frame: bytes
    lines: int


def ingest(site: SiteDirectory, progress: Progress) -> int:
    """Archives what is new in the site's extracts, and gives its size in bytes."""
    extracts = find_extracts(site)
    with open_archive(site) as archive, local_workers(site.config.compute.workers, progress) as workers:
        catalog = archive.catalog
        before = {seen.key: seen for seen in catalog.seen_files()}
        changed = [extract for extract in extracts if not _is_unchanged(extract, before.get(extract.key))]
        unchanged = {extract.key for extract in extracts} - {extract.key for extract in changed}
        gone = [seen for key, seen in before.items() if seen.is_present and key not in unchanged]
        archiver = Archiver(site, archive, workers, gone, sum(extract.signature.size for extract in changed))
        for extract in changed:
            seen = archiver.look_at(extract, before.get(extract.key))
            if seen != before.get(extract.key):
                catalog.save(seen)
            if archive.size > PACK_BYTES:
                archive.commit()
        for key in {seen.key for seen in gone} - {extract.key for extract in changed}:
            catalog.save(before[key]._replace(is_present=False, problem=None))
        return archiver.new_bytes


def _is_unchanged(extract: Extract, seen: SeenFile | None) -> bool:
    """Whether an extract is as it was last seen, and so need not be read.

    A file that could not be read is tried again every time: the cause may lie outside it.
    """
    return bool(
        seen and seen.is_present and not seen.problem and not extract.problem and seen.signature == extract.signature
    )


def _seal(site: SiteDirectory, root: Root, cut: Cut) -> Sealed:
    lines, digest = np.count_nonzero(np.frombuffer(cut.data, np.uint8) == ord("\n")), digest_of(cut.data)
    frame = frame_of(site, root, cut.header_above, cut.data, digest) if site.erased_people else compress(cut.data)
    return Sealed(cut, digest, frame, int(lines))


class Archiver:
    """Takes in one changed file after another. `gone` is what has left its path since the last run."""

    def __init__(
        self, site: SiteDirectory, archive: ArchiveWriter, workers: Workers, gone: list[SeenFile], bytes_to_read: int
    ) -> None:
        self.archive, self.catalog, self.workers = archive, archive.catalog, workers
        self.site, self.new_bytes = site, 0
        self.bytes_read, self.bytes_to_read = 0, bytes_to_read
        self.gone = {seen.key for seen in gone}
        self.by_inode = {
            (each.cluster, each.format, each.inode): each for each in gone if each.head and not each.problem
        }
        self.openings: dict[Root, Openings] = {}
        self.displaced: dict[Root, list[Segment]] = defaultdict(list)
        for segment in (self.catalog.segment(seen.head) for seen in gone if seen.head):
            if segment.is_open and segment.parent == START:
                self.displaced[Root(segment.cluster, segment.format, segment.stamp)].append(segment)

    def look_at(self, extract: Extract, seen: SeenFile | None) -> SeenFile:
        content = (seen.source_id, seen.head) if seen else (None, None)
        problem = extract.problem
        if not problem:
            try:
                with self.catalog.all_or_nothing(), open_stream(Path(extract.location)) as stream:
                    extract = extract._replace(status=stream.status)  # a rotation may have put another file there
                    content = self._read(extract, stream, seen)
            except Unreadable as error:
                problem = str(error)
        self.gone.discard(extract.key)
        self.bytes_read += extract.signature.size
        is_forgotten = bool(problem and seen and seen.is_forgotten and seen.signature == extract.signature)
        return SeenFile._make((*extract.key, *content, *extract.signature, True, problem, is_forgotten))

    def _read(self, extract: Extract, stream: Stream, seen: SeenFile | None) -> tuple[str | None, int | None]:
        extract_format = registry.load(extract.format)
        size, modified_ns, _, inode = extract.signature
        same_inode = self.by_inode.get((extract.cluster, extract.format, inode)) if extract_format.is_log else None
        was_renamed = (
            same_inode
            and same_inode.path != extract.name
            and (same_inode.size, same_inode.mtime_ns) == (size, modified_ns)
        )
        if same_inode and was_renamed and size > TRUSTED_RENAME_BYTES:
            return same_inode.source_id, same_inode.head
        former = (
            self.catalog.chain(same_inode.head) if same_inode and same_inode.head and size > same_inode.size else []
        )
        needs_stamp = extract_format.needs_stamp(stream.peek(HEAD_BYTES))
        stamp = stamps.stamp_of(Path(extract.name).name, modified_ns / 1e9) if needs_stamp else ""
        root = Root(extract.cluster, extract.format, stamp)
        openings = self.openings.get(root) or self.openings.setdefault(root, Openings(self.catalog, root))
        match = match_known(openings, stream, self.displaced[root], former)
        added = self._archive_rest(root, stream, match, extract.name)
        if match.head == START:
            return None, None
        if seen and seen.head == match.head:
            return seen.source_id, seen.head
        source = self._source_of(root, match, extract, seen)
        self.catalog.save_source(source)
        for segment in added:
            self.catalog.save(segment._replace(source_id=source.id))
            if segment.parent == START and not segment.is_open:
                openings.add(segment)
        self.new_bytes += sum(segment.size for segment in added)
        return source.id, match.head

    def _archive_rest(self, root: Root, stream: Stream, match: Match, file: str) -> list[Segment]:
        cuts = cut_up(stream, registry.load(root.format), match.last.header if match.last else b"")
        if root.stamp and not match.last and not stream.peek(1):
            cuts = iter([Cut(b"", b"", b"", is_open=True)])  # an empty snapshot says that nothing ran
        added = []
        seal = partial(_seal, self.site, root)
        is_small = stream.status.st_size < LEAST_SHARED_BYTES
        for cut, digest, frame, lines in map(seal, cuts) if is_small else self.workers.map(seal, cuts):
            condition = "+cluster = ? and +format = ? and stamp = ? and +parent = ? and digest = ? and is_open = ?"
            if known := self.catalog.segments(condition, *root, match.head, digest, cut.is_open):
                match.last = known[0]
            else:
                first_line = match.last.first_line + match.last.lines if match.last else 1
                place = self.archive.place_of(digest, frame)
                match.last = Segment(
                    self.catalog.last_segment_id() + 1,
                    *root,
                    parent=match.head,
                    digest=digest,
                    size=len(cut.data),
                    is_open=cut.is_open,
                    first_line=first_line,
                    lines=lines,
                    header=cut.header,
                    read_at=now(),
                    source_id="",  # known once the whole file is read
                    file=file,
                    pack=place.pack,
                    pack_offset=place.offset,
                    pack_size=place.size,
                )
                self.catalog.save(match.last)
                added.append(match.last)
            match.passed.add(match.head)
            self.workers.progress("Archiving", self.bytes_read + stream.bytes_read, self.bytes_to_read)
        return added

    def _source_of(self, root: Root, match: Match, extract: Extract, seen: SeenFile | None) -> Source:
        """The source that a file belongs to: a known one that it copies, a known one that has grown, or a new one."""
        for source in self.catalog.sources("id in (select source_id from versions where head = ?)", match.head):
            # What is left when a forgotten file's wrong end is cut off is a corrected file.
            if source.forgotten_head is None or source.forgotten_head in match.passed:
                return source
        ancestors = ", ".join(map(str, match.passed))
        shorter = self.catalog.sources(f"head in ({ancestors})")
        for source in sorted(shorter, key=lambda source: (seen is None or source.id != seen.source_id, -source.head)):
            holders = self.catalog.seen_files("source_id = ? and head = ? and is_present", source.id, source.head)
            if not holders or any(holder.key in self.gone for holder in holders):
                return source._replace(head=match.head)
        content = [segment.digest for segment in self.catalog.chain(match.head)]
        ids = (fingerprint(tuple(root), content, attempt)[:12] for attempt in count())
        unused = next(each for each in ids if not self.catalog.sources("id = ?", each))
        return Source(unused, root.cluster, root.format, extract.name, match.head, None)
