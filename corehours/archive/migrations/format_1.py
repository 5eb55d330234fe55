"""Opens what format 1 stored. Its packs had no manifests, and its closed months no digests, lines or funds.

No stored file is rewritten. One more pack describes all the others, which keep the number 0. The `format_1_*.sql`
files convert its closed months' bills, which billing keeps in caches.
"""

from collections.abc import Iterator
from pathlib import Path

from corehours.archive.catalog import LOST, Catalog, Pack
from corehours.archive.manifest import read_manifest
from corehours.archive.packs import digest_of_frames, packs_on_disk
from corehours.archive.writer import ArchiveWriter

ALWAYS_FROZEN = ("charges.parquet", "group_hours.parquet", "user_hours.parquet", "history.parquet")


def awaits_migration(catalog: Catalog) -> bool:
    return not catalog.last_pack_number() and bool(catalog.rows())


def packs(archive: Path, catalog: Catalog) -> list[Pack]:
    """The packs of format 1 as the catalog will list them, less their digests.

    A missing one has no size, so a repair replaces it.
    """
    sizes = {name: size for name, size in packs_on_disk(archive).items() if read_manifest(archive, name) is None}
    names = {*sizes, *(segment.pack for segment in catalog.segments())} - {LOST}
    return [Pack(name, 0, sizes.get(name, 0), "", sizes.get(name, 0)) for name in sorted(names)]


def migrate(archive: ArchiveWriter) -> None:
    if not awaits_migration(archive.catalog):
        return
    for pack in packs(archive.archive, archive.catalog):
        digest = digest_of_frames(archive.archive / pack.name, pack.size) if pack.size else ""
        archive.catalog.save(pack._replace(digest=digest))
    archive.commit(is_checkpoint=True)


def closed_month_faults(folder: Path) -> Iterator[str]:
    """A message for each file of a month closed in format 1 that cannot be read.

    With no digests, that is all that can be asked of them.
    """
    import pyarrow.parquet as pq

    for path in (folder / name for name in ALWAYS_FROZEN):
        try:
            pq.ParquetFile(path).read()
        except (OSError, ValueError):
            yield f"{path} is missing or damaged; restore it from a backup, as the archive has no copy yet"
