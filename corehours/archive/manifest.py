"""The end of every pack: the catalog's rows that changed with it. So the catalog can be made again from the packs.

A manifest is a frame that zstd skips. It holds deflated JSON, then its own offset in the pack, and a checksum.
"""

import json
import struct
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from corehours.archive.catalog import TABLES, Catalog, Pack, Row, Segment

SKIPPABLE = 0x184D2A5C
HEAD, TAIL = struct.Struct("<II"), struct.Struct("<QI")
KINDS = {table: kind for kind, table in TABLES.items()}


class Manifest(NamedTuple):
    pack: Pack
    is_checkpoint: bool  # it holds all rows, so no earlier manifest is needed
    rows: list[Row]


def encode(manifest: Manifest) -> bytes:
    rows = [(TABLES[type(row)], row) for row in manifest.rows]
    text = json.dumps([manifest.pack, manifest.is_checkpoint, rows], default=bytes.hex)
    body = zlib.compress(text.encode(), 1)
    frame = HEAD.pack(SKIPPABLE, len(body) + TAIL.size) + body
    return frame + TAIL.pack(manifest.pack.frames_size, zlib.crc32(frame))


def read_manifest(archive: Path, name: str) -> Manifest | None:
    """The manifest at the end of a pack; None if it is damaged, or the pack is of format 1."""
    size = (archive / name).stat().st_size
    with (archive / name).open("rb") as file:
        file.seek(max(size - TAIL.size, 0))
        offset, checksum = TAIL.unpack(file.read().rjust(TAIL.size, b"\xff"))
        if offset + HEAD.size + TAIL.size > size:
            return None
        file.seek(offset)
        frame = file.read(size - offset - TAIL.size)
    if zlib.crc32(frame) != checksum:
        return None
    pack, is_checkpoint, rows = json.loads(zlib.decompress(frame[HEAD.size :]))
    if Pack._make(pack).name != name:
        return None
    return Manifest(Pack._make(pack)._replace(size=size), is_checkpoint, [_row(*each) for each in rows])


def _row(table: str, values: list[object]) -> Row:
    row = KINDS[table]._make(values)
    return row._replace(header=bytes.fromhex(str(row.header))) if isinstance(row, Segment) else row


def replay(archive: Path, names: Iterable[str], catalog: Catalog) -> None:
    """Fills an empty catalog, from the latest checkpoint to the last manifest that follows without a gap."""
    manifests = {each.pack.number: each for name in names if (each := read_manifest(archive, name))}
    number = max((each.pack.number for each in manifests.values() if each.is_checkpoint), default=1)
    while number in manifests:
        for row in (*manifests[number].rows, manifests[number].pack):
            catalog.save(row)
        catalog.commit()
        number += 1
