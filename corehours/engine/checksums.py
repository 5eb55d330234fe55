"""Every built Parquet file carries checksums in its footer: of the whole file, and of the rest of the footer."""

import mmap
import zlib
from contextlib import nullcontext
from pathlib import Path

from corehours.errors import Failure

KEY = "corehours_checksums"
MARK = b"crc32 of this file:"
DIGITS = 8

_found_intact: dict[Path, tuple[int, int, int]] = {}  # with their signatures


class Damaged(Failure):
    """A built file is not as it was written."""


def signature_of(path: Path) -> tuple[int, int, int]:
    """The file's size, and what else changes when it is written or replaced."""
    status = path.stat()
    return status.st_size, status.st_ino, status.st_ctime_ns


def unsigned(footer: bytes) -> bytes:
    """The footer's value, with room for the file's checksum."""
    return b"%08x %b%b" % (zlib.crc32(footer), MARK, b"0" * DIGITS)


def has_intact_footer(content: mmap.mmap, footer: bytes) -> bool:
    return content[-4:] == b"PAR1" and content.rfind(unsigned(footer)[:-DIGITS]) >= 0


def sign(path: Path) -> None:
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            place = content.rfind(MARK) + len(MARK)
            checksum = _around(content, place)
        file.seek(place)
        file.write(checksum)


def mapped(path: Path) -> mmap.mmap:
    """The bytes of a file that is not empty."""
    with path.open("rb", buffering=0) as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def is_intact(path: Path, content: mmap.mmap | None = None) -> bool:
    """A caller that has mapped the file gives its `content`."""
    size, *_ = version = signature_of(path)
    if size and _found_intact.get(path) != version:
        with nullcontext(content) if content else mapped(path) as own:
            if _matches_its_checksum(own):
                _found_intact[path] = version
    return _found_intact.get(path) == version


def check(path: Path) -> None:
    if not is_intact(path):
        raise Damaged(f"{path} is damaged; `corehours verify --repair` builds it again")


def _matches_its_checksum(content: mmap.mmap) -> bool:
    if content[-4:] != b"PAR1":
        return False
    place = content.rfind(MARK) + len(MARK)
    if place < len(MARK):  # a closed month's, which has digests of its own, or an earlier release's
        return content.rfind(KEY.encode()) < 0
    return content[place : place + DIGITS] == _around(content, place)


def _around(content: mmap.mmap, place: int) -> bytes:
    with memoryview(content) as view:
        return b"%08x" % zlib.crc32(view[place + DIGITS :], zlib.crc32(view[:place]))
