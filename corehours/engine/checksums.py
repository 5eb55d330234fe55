"""Every built Parquet file carries checksums in its footer: of the whole file, and of the rest of the footer."""

import mmap
import zlib
from functools import lru_cache
from pathlib import Path

from corehours.errors import Failure

KEY = "corehours_checksums"
MARK = b"crc32 of this file:"
DIGITS = 8


class Damaged(Failure):
    """A built file is not as it was written."""


def unsigned(footer: bytes) -> bytes:
    """The footer's value, with room for the file's checksum."""
    return b"%08x %b%b" % (zlib.crc32(footer), MARK, b"0" * DIGITS)


def has_intact_footer(footer: bytes, checksums: bytes) -> bool:
    return checksums[:DIGITS] == unsigned(footer)[:DIGITS]


def sign(path: Path) -> None:
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            place = content.rfind(MARK) + len(MARK)
            checksum = _around(content, place)
        file.seek(place)
        file.write(checksum)


def is_intact(path: Path) -> bool:
    status = path.stat()
    return bool(status.st_size) and _is_intact(path, status.st_ino, status.st_size, status.st_ctime_ns)


def check(path: Path) -> None:
    if not is_intact(path):
        raise Damaged(f"{path} is damaged; `corehours verify --repair` builds it again")


@lru_cache(maxsize=16384)
def _is_intact(path: Path, *_version: int) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content[-4:] != b"PAR1":
            return False
        place = content.rfind(MARK) + len(MARK)
        if place < len(MARK):  # a closed month's, which has digests of its own, or an earlier release's
            return content.rfind(KEY.encode()) < 0
        return content[place : place + DIGITS] == _around(content, place)


def _around(content: mmap.mmap, place: int) -> bytes:
    with memoryview(content) as view:
        return b"%08x" % zlib.crc32(view[place + DIGITS :], zlib.crc32(view[:place]))
