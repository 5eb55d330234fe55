"""Checks the archive and the closed months against their digests, and every built file against its checksum."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from corehours.archive.catalog import CLOSED, Catalog, Pack, Segment, open_catalog
from corehours.archive.closed import closed_faults
from corehours.archive.packs import is_whole, read_segment
from corehours.engine import checksums
from corehours.engine.workers import Progress, no_progress
from corehours.errors import LOG, Failure
from corehours.integrity.checks import archive_faults, listed_packs
from corehours.integrity.edits import edited_logs
from corehours.site.directory import BUILT_FOLDERS, SiteDirectory


def verify(site: SiteDirectory, progress: Progress = no_progress) -> list[str]:
    """Messages that say what is damaged, and what would be lost. The caller holds the site's lock."""
    if not any(path.exists() for path in (site.archive, site.closed, site.cache, site.root / "parsed")):
        return [f"{site.archive} is missing, so there is nothing to verify"]
    faults: list[str] = []
    try:
        faults += archive_faults(site, is_thorough=True)
        with open_catalog(site.archive) as catalog:
            for pack in damaged_packs(site.archive, catalog, progress):
                if not any(pack.name in fault for fault in faults):
                    faults.append(f"{site.archive / pack.name} is damaged")
                faults += describe_loss(unreadable(site.archive, catalog.segments("pack = ?", pack.name)), catalog)
            faults += closed_faults(site.closed, catalog)
        for seen, line in edited_logs(site).items():
            faults.append(f"{seen.path} was edited at or below line {line:,}, and the archive has it as it was before")
    except Failure as failure:
        faults.append(str(failure))
    return faults


def damaged_packs(archive: Path, catalog: Catalog, progress: Progress) -> Iterator[Pack]:
    packs = [pack for pack in listed_packs(archive, catalog) if not pack.is_retired]
    done, total = 0, sum(pack.size for pack in packs)
    for pack in packs:
        if pack.number:
            is_damaged = not is_whole(archive, pack)
        else:  # any digest was taken by a migration, so it vouches for no earlier damage
            is_changed = bool(pack.digest) and not is_whole(archive, pack)
            is_damaged = is_changed or bool(unreadable(archive, catalog.segments("pack = ?", pack.name)))
        if is_damaged:
            yield pack
        done += pack.size
        progress("Verifying the archive", done, total)


def unreadable(archive: Path, segments: list[Segment]) -> list[Segment]:
    found = []
    for segment in segments:
        try:
            read_segment(archive, segment)
        except Failure:
            found.append(segment)
    return found


def needed(segments: list[Segment], catalog: Catalog) -> list[Segment]:
    """Those of the segments that a source still holds, which leaves out the former ends of files that have grown."""
    formats = {segment.format for segment in segments}
    sources = [source for source in catalog.sources() if source.format in formats]
    held = {segment.id for source in sources for segment in catalog.chain(source.head)}
    return [segment for segment in segments if segment.id in held]


def describe_loss(segments: list[Segment], catalog: Catalog) -> list[str]:
    lines: Counter[tuple[str, str]] = Counter()
    for segment in needed(segments, catalog):
        lines[segment.file, segment.cluster] += segment.lines
    months = sorted({segment.stamp for segment in segments if segment.format == CLOSED})
    return [
        *(f"  at stake: {count:,} line(s) of {file}, for {cluster}" for (file, cluster), count in lines.items()),
        *(f"  at stake: the spare copy of closed/{month}" for month in months),
    ]


def damaged_built_files(site: SiteDirectory) -> list[Path]:
    built = (path for folder in BUILT_FOLDERS for path in sorted((site.root / folder).rglob("*.parquet")))
    return [path for path in built if not checksums.is_intact(path)]


def discard_damaged_built_files(site: SiteDirectory) -> None:
    for path in damaged_built_files(site):
        LOG.warning(f"{path} is damaged, so a run builds it again")
        path.unlink()
