"""The cheap checks of the archive and the closed months, which come before all work."""

from collections.abc import Iterator
from pathlib import Path

from corehours.archive.catalog import (
    CLOSED,
    REPAIR,
    START,
    Catalog,
    Pack,
    Segment,
    catalog_at,
    catalog_path,
    open_catalog,
)
from corehours.archive.closed import closed_folders, closings, read_closing
from corehours.archive.manifest import read_manifest, replay
from corehours.archive.migrations import format_1
from corehours.archive.packs import compress, digest_of, packs_on_disk
from corehours.archive.writer import ArchiveWriter, catalog_checksum, finish_commit, open_archive, read_seal, seal_path
from corehours.engine.files import footers, listing
from corehours.errors import Failure
from corehours.formats import registry
from corehours.months import now
from corehours.parsed.summaries import SEGMENTS
from corehours.site.directory import SiteDirectory


def check_store(site: SiteDirectory) -> None:
    """Fails if the archive or a closed month is damaged.

    It also completes what a kill interrupted, and migrates from format 1. The caller holds the site's lock.
    """
    if faults := list(archive_faults(site)):
        raise Failure("\n".join([*faults, f"Nothing was changed. {REPAIR}"]))
    take_in_closed_months(site)


def take_in_closed_months(site: SiteDirectory) -> None:
    months = closings(site)
    with open_archive(site) as archive:
        format_1.migrate(archive)
        for month in sorted(months.keys() - {segment.stamp for segment in archive.catalog.closed_files()}):
            for path in listing(site.closed / month, "[!.]*"):
                if path.is_file():
                    _keep(archive, month, path.name, path.read_bytes())


def _keep(archive: ArchiveWriter, month: str, name: str, content: bytes) -> None:
    place = archive.place_of(digest_of(content), compress(content))
    segment = Segment(
        archive.catalog.last_segment_id() + 1,
        cluster="",
        format=CLOSED,
        stamp=month,
        parent=START,
        digest=digest_of(content),
        size=len(content),
        is_open=False,
        first_line=1,
        lines=0,
        header=b"",
        read_at=now(),
        source_id="",
        file=name,
        pack=place.pack,
        pack_offset=place.offset,
        pack_size=place.size,
    )
    archive.catalog.save(segment)


def archive_faults(site: SiteDirectory, *, is_thorough: bool = False) -> Iterator[str]:
    is_as_left = not is_thorough and catalog_checksum(site.archive) == read_seal(site).checksum
    with open_catalog(site.archive) as catalog:
        if not is_as_left and not catalog.is_intact():
            yield f"{catalog_path(site.archive)} is damaged"
            return
        finish_commit(site.archive, catalog.packs())
        on_disk = packs_on_disk(site.archive)
        yield from _missing_packs(site, catalog, on_disk)
        if unknown := unknown_packs(site, catalog):
            yield f"{catalog_path(site.archive)} is empty, or older than {site.archive / unknown[-1]}, which it lacks"
        elif not is_as_left:
            yield from _disagreements(site, catalog, list(on_disk))
            yield from signs_of_loss(site, catalog)


def listed_packs(archive: Path, catalog: Catalog) -> list[Pack]:
    return format_1.packs(archive, catalog) if format_1.awaits_migration(catalog) else catalog.packs()


def _missing_packs(site: SiteDirectory, catalog: Catalog, on_disk: dict[str, int]) -> Iterator[str]:
    for pack in listed_packs(site.archive, catalog):
        if not pack.is_retired and on_disk.get(pack.name) != pack.size:
            state = f"has {on_disk[pack.name]:,} bytes, not {pack.size:,}" if pack.name in on_disk else "is missing"
            yield f"{site.archive / pack.name} {state}"


def unknown_packs(site: SiteDirectory, catalog: Catalog) -> list[str]:
    return sorted(packs_on_disk(site.archive).keys() - {pack.name for pack in listed_packs(site.archive, catalog)})


def _disagreements(site: SiteDirectory, catalog: Catalog, on_disk: list[str]) -> Iterator[str]:
    with catalog_at(None) as replayed:
        replay(site.archive, on_disk, replayed)
        if not catalog.last_pack_number() or catalog.has_same_rows(replayed):
            return
        following = [pack for pack in catalog.packs() if pack.number > replayed.last_pack_number()]
    unread = [pack.name for pack in following if not pack.is_retired and not _has_manifest(site, pack, on_disk)]
    if not unread:
        yield f"{catalog_path(site.archive)} differs from what the packs say"
    yield from (f"{site.archive / name} is damaged" for name in unread if name in on_disk)


def _has_manifest(site: SiteDirectory, pack: Pack, on_disk: list[str]) -> bool:
    return pack.name in on_disk and read_manifest(site.archive, pack.name) is not None


def signs_of_loss(site: SiteDirectory, catalog: Catalog) -> Iterator[str]:
    """Messages about files elsewhere in the site that were made from more than the archive now holds."""
    from corehours.billing.charges.models import ISSUED_GROUP_HOURS  # late: a run with nothing new never gets here
    from corehours.engine.parquet import small_rows

    archived = {segment.stamp for segment in catalog.closed_files()}
    reached = {
        folder: read_closing(folder).last_segment
        for folder in closed_folders(site.closed)
        if folder.name not in archived
    }
    for name in registry.NAMES:
        for path in footers(site.store.folder(SEGMENTS) / name):
            reached[path] = max(row["source_segment"] for row in small_rows(path))
    ahead = [path for path, segment_id in reached.items() if segment_id > catalog.last_segment_id()]
    if read_seal(site).last_pack_number > catalog.last_pack_number():
        ahead.append(seal_path(site))
    issued = listing(site.store.folder(ISSUED_GROUP_HOURS), "[0-9]*.parquet")
    for path in (path for path in issued if path.stem not in archived and not (site.closed / path.stem).exists()):
        yield f"{site.closed / path.stem} is missing, though {path} shows that it was closed"
    if ahead:
        yield f"{site.archive} is missing, or is an older copy: {ahead[0]} was made from more than it holds"
