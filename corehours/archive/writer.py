"""Every change to the archive goes through here. The caller holds the site's lock, and has checked the archive.

A change is a pack under a draft's name, then the catalog's commit, then the pack's own name. So a kill never leaves a
pack that the catalog lacks, and such a pack always means that the catalog is an older one.
"""

import hashlib
import json
import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from corehours.archive.catalog import LOST, Catalog, Pack, catalog_at, catalog_path
from corehours.archive.manifest import Manifest, encode
from corehours.archive.packs import Place
from corehours.engine.files import commit, listing, remove_drafts, sync, writing
from corehours.months import local_time, now
from corehours.site.directory import SiteDirectory

SYNCED_BYTES = 16 * 2**20


class Seal(NamedTuple):
    """The catalog's checksum and last pack number, as a writer last left them."""

    checksum: int = -1
    last_pack_number: int = 0


class ArchiveWriter:
    def __init__(self, archive: Path, catalog: Catalog) -> None:
        self.archive, self.catalog = archive, catalog
        self._begin_pack()

    def _begin_pack(self) -> None:
        self.size = 0
        self._name = f"{local_time(now(), 'UTC'):%Y/%m-%dT%H%M%S}-{uuid.uuid4().hex[:8]}.zst"
        self._digest = hashlib.sha256()
        self._file: BinaryIO | None = None

    def _write(self, data: bytes) -> BinaryIO:
        self._file = self._file or _draft(self.archive, self._name).open("wb")
        self._file.write(data)
        return self._file

    def add(self, frame: bytes) -> Place:
        file = self._write(frame)
        if (self.size + len(frame)) // SYNCED_BYTES > self.size // SYNCED_BYTES:
            os.fsync(file.fileno())  # while workers compress, and not at the end, when all would wait for it
        self._digest.update(frame)
        self.size += len(frame)
        return Place(self._name, self.size - len(frame), len(frame))

    def place_of(self, digest: str, frame: bytes) -> Place:
        """Where the archive holds the content with this digest. The frame is added only if that content is new."""
        query = "select pack, pack_offset, pack_size from segments where digest = ? and pack <> ?"
        stored = self.catalog.connection.execute(query, (digest, LOST)).fetchone()
        return Place(*stored) if stored else self.add(frame)

    def commit(self, *, is_checkpoint: bool = False) -> None:
        if not (self.catalog.changes or is_checkpoint):
            return
        pack = Pack(self._name, self.catalog.last_pack_number() + 1, self.size, self._digest.hexdigest())
        manifest = encode(Manifest(pack, is_checkpoint, self.catalog.rows() if is_checkpoint else self.catalog.changes))
        self._write(manifest).close()
        sync(_draft(self.archive, pack.name))
        sync(self.archive)
        self.catalog.save(pack._replace(size=self.size + len(manifest)))
        self._begin_pack()  # from here on, the draft may be the only copy
        self.catalog.commit()
        finish_commit(self.archive, [pack])

    def close(self) -> None:
        if self._file:
            _draft(self.archive, self._name).unlink(missing_ok=True)
            self._file.close()


def _draft(archive: Path, name: str) -> Path:
    return archive / f".{Path(name).name}.draft"


def finish_commit(archive: Path, packs: list[Pack]) -> None:
    """Gives its name to a pack that the catalog has committed to."""
    for pack in packs[-1:]:
        if _draft(archive, pack.name) in listing(archive, ".*.draft"):
            (archive / pack.name).parent.mkdir(exist_ok=True)
            commit(_draft(archive, pack.name), archive / pack.name)


@contextmanager
def open_archive(site: SiteDirectory) -> Iterator[ArchiveWriter]:
    """Opens the archive for writing. It commits at the end, unless there is an error."""
    site.record_version()
    remove_drafts(site.archive)
    path = catalog_path(site.archive)
    if not path.exists():
        path.touch()  # SQLite would make it unwritable for the group, whatever the umask
    with catalog_at(path) as catalog, closing(ArchiveWriter(site.archive, catalog)) as writer:
        yield writer
        writer.commit()
        last_pack_number = catalog.last_pack_number()
    seal = Seal(catalog_checksum(site.archive), last_pack_number)
    if seal != read_seal(site):
        with writing(seal_path(site)) as draft:
            draft.write_text(json.dumps(seal))


def seal_path(site: SiteDirectory) -> Path:
    return site.cache / "catalog_seal.json"


def read_seal(site: SiteDirectory) -> Seal:
    with suppress(FileNotFoundError, ValueError, TypeError):
        return Seal(*map(int, json.loads(seal_path(site).read_bytes())))
    return Seal()


def catalog_checksum(archive: Path) -> int:
    """The checksum of the catalog's file.

    Take it only while no connection is open, since closing the file would drop SQLite's locks.
    """
    return zlib.crc32(b"".join(path.read_bytes() for path in listing(archive, catalog_path(archive).name)))
