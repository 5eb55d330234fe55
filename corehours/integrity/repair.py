"""Mends the catalog from the packs, packs from the files at hand, and closed months from the archive."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from corehours.archive.catalog import (
    CLOSED,
    LOST,
    Catalog,
    Note,
    Rename,
    Segment,
    Source,
    catalog_at,
    catalog_path,
    open_catalog,
)
from corehours.archive.extracts import find_extracts
from corehours.archive.manifest import read_manifest, replay
from corehours.archive.migrations.format_1 import migrate
from corehours.archive.packs import Place, compress, packs_on_disk, read_frame, read_segment
from corehours.archive.scrubbing import frame_of
from corehours.archive.segments import SEGMENT_BYTES, Root, prefixes
from corehours.archive.streams import Stream, Unreadable, open_stream
from corehours.archive.writer import ArchiveWriter, finish_commit, open_archive, seal_path
from corehours.billing.charges.models import ISSUED_GROUP_HOURS
from corehours.engine.files import digest_of_file, listing, writing
from corehours.engine.workers import Progress
from corehours.errors import LOG, Failure
from corehours.integrity.checks import signs_of_loss, take_in_closed_months, unknown_packs
from corehours.integrity.verify import damaged_packs, needed
from corehours.site.directory import SiteDirectory
from corehours.site.privacy import make_read_only


def repair(site: SiteDirectory, progress: Progress, *, accepts_loss: bool) -> None:
    """Mends the catalog, the packs and the closed months, as far as it can.

    Nothing is deleted: what it replaces goes to `archive/damaged/`. The caller holds the site's lock.
    """
    _rebuild_catalog(site)
    try:
        with open_catalog(site.archive) as catalog:
            catalog.rows()
    except Failure:
        if not accepts_loss:
            cure = "restore it from a backup, or give up the archive with --accept-loss and start again from raw/"
            raise Failure(f"{catalog_path(site.archive)} cannot be made again from these packs; {cure}") from None
        _set_aside(site, catalog_path(site.archive))
        catalog_path(site.archive).touch()
    with open_catalog(site.archive) as catalog:
        unknown, is_behind = unknown_packs(site, catalog), any(signs_of_loss(site, catalog))
    if unknown or is_behind:
        for line in _what_is_cut_off(site, unknown):
            LOG.warning(line)
        if not accepts_loss:
            return
        for name in unknown:
            _set_aside(site, site.archive / name)
        shutil.rmtree(site.store.folder(ISSUED_GROUP_HOURS), ignore_errors=True)
        seal_path(site).unlink(missing_ok=True)
        shutil.rmtree(site.root / "parsed", ignore_errors=True)
    with open_archive(site) as archive:
        migrate(archive)
        _restore_closed_months(site, archive.catalog)
        _mend_packs(site, archive, progress, accepts_loss)
    take_in_closed_months(site)


def _what_is_cut_off(site: SiteDirectory, packs: list[str]) -> Iterator[str]:
    """Lines that say what would be lost with these packs, since manifests after a missing one cannot be replayed."""
    if packs:
        yield f"A pack from before {site.archive / packs[0]} is missing or damaged. These depend on it:"
    for manifest in filter(None, (read_manifest(site.archive, name) for name in packs)):
        for row in manifest.rows:
            if isinstance(row, Source):
                yield f"  at stake: what was read or forgotten of {row.file}"
            elif isinstance(row, Note):
                yield f"  at stake: the record of {row.kind}, for {row.subject[:60]}"
            elif isinstance(row, Rename):
                yield f"  at stake: the renaming of {row.old} to {row.new}"


def _rebuild_catalog(site: SiteDirectory) -> None:
    """Makes the catalog again from the packs, unless it is sound, or knows of more than the packs can still tell."""
    path, known, is_sound = catalog_path(site.archive), 0, False
    with catalog_at(None) as replayed:
        with suppress(Failure), open_catalog(site.archive) as stored:
            finish_commit(site.archive, stored.packs())
            known = len(stored.packs())
        replay(site.archive, packs_on_disk(site.archive), replayed)
        with suppress(Failure), open_catalog(site.archive) as stored:
            is_sound = stored.is_intact() and stored.has_same_rows(replayed)
        if is_sound or len(replayed.packs()) < max(known, 1):
            return
        content = replayed.connection.serialize()
    for leftover in listing(site.archive, f"{path.name}*"):
        _set_aside(site, leftover)
    with writing(path) as draft:
        draft.write_bytes(content)
    LOG.warning(f"{path} was made again from the packs")


def _restore_closed_months(site: SiteDirectory, catalog: Catalog) -> None:
    for segment in catalog.closed_files():
        path = site.closed / segment.stamp / segment.file
        if path.exists() and digest_of_file(path) == segment.digest:
            continue
        with suppress(Failure):
            content = read_segment(site.archive, segment)
            _set_aside(site, path)
            with writing(path) as draft:
                draft.write_bytes(content)
                make_read_only(draft)
            LOG.warning(f"{path} was restored from the archive")


def _mend_packs(site: SiteDirectory, archive: ArchiveWriter, progress: Progress, accepts_loss: bool) -> None:
    catalog = archive.catalog
    damaged = list(damaged_packs(site.archive, catalog, progress))
    names = [LOST, *(pack.name for pack in damaged)]
    stranded = [segment for name in names for segment in catalog.segments("pack = ?", name)]
    places: dict[str, Place] = {}
    for digest, frame in _found_again(site, catalog, stranded):
        if digest not in places:
            places[digest] = archive.add(frame)
    missed = [segment for segment in stranded if segment.digest not in places]
    kept = set() if accepts_loss else {segment.pack for segment in needed(missed, catalog)}
    for segment in stranded:
        place = places.get(segment.digest, Place(LOST, 0, 0))
        if place.pack != segment.pack and (place.pack != LOST or segment.pack not in kept):
            catalog.save(segment._replace(pack=place.pack, pack_offset=place.offset, pack_size=place.size))
    retired = [pack for pack in damaged if pack.name not in kept]
    for pack in retired:
        catalog.save(pack._replace(is_retired=True))
    if catalog.changes:
        archive.commit(is_checkpoint=True)
    for pack in retired:
        _set_aside(site, site.archive / pack.name)
        LOG.warning(f"{site.archive / pack.name} was replaced by a new pack")


def _found_again(site: SiteDirectory, catalog: Catalog, segments: list[Segment]) -> Iterator[tuple[str, bytes]]:
    """The digests and frames of those segments that can be found again: in their packs, closed months or extracts."""
    wanted: dict[str, dict[int, list[Segment]]] = defaultdict(lambda: defaultdict(list))  # by format and offset
    for segment in segments:
        try:
            read_segment(site.archive, segment)
            yield segment.digest, read_frame(site.archive, segment)
        except Failure:
            if segment.format == CLOSED:
                for path in listing(site.closed / segment.stamp, segment.file):
                    yield digest_of_file(path), compress(path.read_bytes())
            else:
                wanted[segment.format][sum(each.size for each in catalog.chain(segment.parent))].append(segment)
    for extract in find_extracts(site):
        if extract.format in wanted and not extract.problem:
            with suppress(Unreadable), open_stream(Path(extract.location)) as stream:
                for segment, content in _found_in(stream, wanted[extract.format]):
                    root = Root(segment.cluster, segment.format, segment.stamp)
                    yield segment.digest, frame_of(site, root, catalog.header_above(segment), content, segment.digest)


def _found_in(stream: Stream, by_offset: dict[int, list[Segment]]) -> Iterator[tuple[Segment, bytes]]:
    position = 0
    for offset in sorted(by_offset):
        while position < offset and stream.peek(min(offset - position, SEGMENT_BYTES)):
            position += len(stream.take(offset - position))
        for segment in prefixes(stream, by_offset[offset]):
            yield segment, stream.peek(segment.size)[: segment.size]


def _set_aside(site: SiteDirectory, path: Path) -> None:
    if path.exists():
        target = site.archive / "damaged" / f"{path.parent.name}-{path.name}.{digest_of_file(path)[:8]}"
        target.parent.mkdir(exist_ok=True)
        shutil.move(path, target)
