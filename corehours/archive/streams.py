"""Reads an extract's content, compressed or not, with room to look ahead."""

import bz2
import codecs
import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from corehours.formats.format import HEAD_BYTES, MEBIBYTE

# Logs shrink 5 to 50 times.
MOST_EXPANSION = 1000
ALWAYS_ALLOWED_BYTES = 256 * MEBIBYTE

DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
}


class Unreadable(Exception):
    """Raised when a file cannot be read, so that it is set aside whole."""


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise Unreadable(f"the file cannot be read: {error.strerror}") from None
        raise Unreadable(f"the compressed file is cut off or damaged ({error})") from None


class Stream:
    def __init__(self, file: BinaryIO) -> None:
        self.status = os.fstat(file.fileno())
        magic = file.read(6)
        file.seek(0)
        decompress = next((opener for start, opener in DECOMPRESSORS.items() if magic.startswith(start)), None)
        self.is_plain = decompress is None
        self._file = file
        self._content = decompress(file) if decompress else file
        self._ahead = b""
        self._expanded = 0

    def peek(self, size: int) -> bytes:
        """The bytes ahead, without taking them: at least `size`, unless the content ends first."""
        with _reading():
            while len(self._ahead) < size and (more := self._content.read(size - len(self._ahead))):
                self._ahead += more
                self._expanded += len(more)
                if self._expanded > max(ALWAYS_ALLOWED_BYTES, MOST_EXPANSION * self.bytes_read):
                    raise Unreadable(f"the compressed file expands more than {MOST_EXPANSION} times, which no log does")
        return self._ahead

    def take(self, size: int) -> bytes:
        taken, self._ahead = self._ahead[:size], self._ahead[size:]
        if self.is_plain and len(self._ahead) < size:  # reading the rest again is quicker than joining more to it
            self.seek(self.bytes_read - len(self._ahead))
        return taken

    def seek(self, offset: int) -> None:
        """Moves to an offset. It works only in a file that is not compressed."""
        self._file.seek(offset)
        self._ahead = b""

    @property
    def bytes_read(self) -> int:
        return self._file.tell()


@contextmanager
def open_stream(path: Path) -> Iterator[Stream]:
    with ExitStack() as stack:
        with _reading():
            stream = Stream(stack.enter_context(path.open("rb")))
        head = stream.peek(HEAD_BYTES)
        if b"\n" not in head and b"\r" in head.rstrip():
            raise Unreadable("this file's lines end in a carriage return alone; save it with Unix or Windows line ends")
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise Unreadable("this file is UTF-16; save it as UTF-8")
        yield stream
