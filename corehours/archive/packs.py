"""The archive's bytes: files of zstd frames, one for each segment, never changed once written. `zstdcat` reads them."""

import hashlib
import struct
from pathlib import Path
from typing import NamedTuple

from corehours.archive.catalog import REPAIR, Pack, Segment
from corehours.archive.manifest import read_manifest
from corehours.engine.files import listing
from corehours.errors import Failure

DIGEST_BYTES = 32
ERASED = struct.pack("<II", 0x184D2A5D, 2 * DIGEST_BYTES)  # opens a frame that zstd skips, with two digests


class Place(NamedTuple):
    pack: str
    offset: int
    size: int


def digest_of(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def compress(data: bytes) -> bytes:
    import pyarrow as pa  # late, here and below: checking the store needs no Arrow

    frame: bytes = pa.Codec("zstd", compression_level=1).compress(data, asbytes=True)
    return frame


def erased_frame(content: bytes, digest_as_read: str) -> bytes:
    """The frame that stores a segment from which someone was erased.

    It keeps the digest of what was read, by which its log is known. A second one vouches for what is left.
    """
    return ERASED + bytes.fromhex(digest_as_read + digest_of(content)) + compress(content)


def read_frame(archive: Path, segment: Segment) -> bytes:
    with (archive / segment.pack).open("rb") as file:
        file.seek(segment.pack_offset)
        return file.read(segment.pack_size)


def read_segment(archive: Path, segment: Segment) -> bytes:
    import pyarrow as pa

    try:
        frame, digest = read_frame(archive, segment), segment.digest
        if frame.startswith(vouched := ERASED + bytes.fromhex(digest)):
            digest, frame = frame[len(vouched) :][:DIGEST_BYTES].hex(), frame[len(vouched) + DIGEST_BYTES :]
        data: bytes = pa.Codec("zstd").decompress(frame, segment.size, asbytes=True)
        if digest_of(data) != digest:
            raise OSError("its content has changed")
    except OSError as error:
        raise Failure(f"{archive / segment.pack}: the archive is damaged ({error}); {REPAIR}") from None
    return data


def packs_on_disk(archive: Path) -> dict[str, int]:
    """The size of each pack in the archive's folders, by its name."""
    years = listing(archive, "[0-9][0-9][0-9][0-9]")
    return {f"{year.name}/{path.name}": path.stat().st_size for year in years for path in listing(year, "[0-9]*.zst")}


def digest_of_frames(path: Path, size: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(min(size - file.tell(), 2**20)):
            digest.update(block)
    return digest.hexdigest()


def is_whole(archive: Path, pack: Pack) -> bool:
    """Whether a pack has its recorded size and digest, and a sound manifest. It reads every byte."""
    try:
        return (
            (archive / pack.name).stat().st_size == pack.size
            and digest_of_frames(archive / pack.name, pack.frames_size) == pack.digest
            and (not pack.number or read_manifest(archive, pack.name) is not None)
        )
    except PermissionError:
        raise
    except OSError:
        return False
