"""The archive's bytes: files of zstd frames, one for each segment, never changed once written. `zstdcat` reads them."""

import hashlib
import uuid
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from assets.errors import Failure
from assets.months import local_time, now
from assets.raw.catalog import Segment
from assets.storage.files import commit, draft_of


class Place(NamedTuple):
    pack: str
    offset: int
    size: int


def digest_of(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def compress(data: bytes) -> bytes:
    frame: bytes = pa.Codec("zstd", compression_level=1).compress(data, asbytes=True)
    return frame


def read_segment(archive: Path, segment: Segment) -> bytes:
    pack = archive / segment.pack
    try:
        with pack.open("rb") as file:
            file.seek(segment.pack_offset)
            data: bytes = pa.Codec("zstd").decompress(file.read(segment.pack_size), segment.size, asbytes=True)
        if digest_of(data) != segment.digest:
            raise OSError("its content has changed")
    except OSError as error:
        raise Failure(f"{pack}: the archive is damaged ({error}); restore this file from a backup") from None
    return data


class PackWriter:
    """Gathers frames in a draft. The catalog may commit to their places only after `finish`."""

    def __init__(self, archive: Path) -> None:
        self.archive = archive
        self.size = 0
        self._name = ""
        self._file: BinaryIO | None = None

    def add(self, frame: bytes) -> Place:
        if self._file is None:
            self._name = f"{local_time(now(), 'UTC'):%Y/%m-%dT%H%M%S}-{uuid.uuid4().hex[:8]}.zst"
            self._file = draft_of(self.archive / "pack").open("wb")
        self._file.write(frame)
        self.size += len(frame)
        return Place(self._name, self.size - len(frame), len(frame))

    def finish(self) -> None:
        if self._file:
            self._file.close()
            (self.archive / self._name).parent.mkdir(exist_ok=True)
            commit(Path(self._file.name), self.archive / self._name)
        self._file, self.size = None, 0

    def close(self) -> None:
        if self._file:
            Path(self._file.name).unlink(missing_ok=True)
            self._file.close()
