"""`mmrepquota -Y`: the quotas of GPFS, in fields that a HEADER line names."""

import re
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.format import Chunk, Reading, Refusal
from corehours.formats.storage_quotas import fields
from corehours.formats.storage_quotas.fields import Listed
from corehours.formats.tokens import Buffer, offsets_of
from corehours.problems import kinds

OPENING = rb"mmrepquota:[^:\n]*:(?:HEADER|0):|\*\*\* Report for [\w ]+ quotas on | +Block Limits +\|"
ADVICE = "take it with `mmrepquota -Y DEVICE`, and no --block-size"
KINDS = {"USR": fields.USER, "GRP": fields.GROUP, "FILESET": fields.FILESET}
HEADER = "mmrepquota::HEADER:"
NEEDED = ("filesystemName", "quotaType", "id", "name", "blockUsage", "blockQuota", "blockLimit", "filesUsage")


def listed(chunk: Chunk, reading: Reading) -> list[Listed]:
    if re.search(rb"quotas on device ", chunk.text[:1000]):
        raise Refusal("this is the table of repquota; turn it into CSV with the recipe in the manual's page on storage")
    buffer = Buffer(chunk.text)
    starts, ends = buffer.line_starts, buffer.line_ends
    openings = buffer.cut(starts, np.minimum(starts + len(HEADER), ends))
    is_ours, is_header = (values.mask(pc.starts_with(openings, each)) for each in ("mmrepquota:", HEADER))
    headers = {chunk.text[start:end] for start, end in zip(starts[is_header], ends[is_header], strict=True)}
    if len(headers) != 1 or not {*NEEDED} <= {*(names := headers.pop().decode().split(":"))}:
        raise Refusal(f"the listing needs one kind of HEADER line, with the sizes in KiB; {ADVICE}")
    if len(others := np.flatnonzero(~is_ours)):
        is_stray = values.lines_matching(buffer, others, r"^\s*[^*\s]")
        reading.reject(others[is_stray] + 1, "this line is not mmrepquota's", kinds.STRAY_LINE)
    cell_ends = np.flatnonzero((buffer.bytes == ord(":")) | (buffer.bytes == ord("\n")))
    counts = buffer.count_by_line(":") + 1
    is_row, is_whole = is_ours & ~is_header, counts == len(names)
    reading.reject(np.flatnonzero(is_row & ~is_whole) + 1, "the line does not have the header's fields")
    rows = np.flatnonzero(is_row & is_whole)
    firsts = offsets_of(counts)[rows]

    def column(name: str) -> pa.Array:
        cells = firsts + names.index(name)
        return buffer.cut(cell_ends[cells - 1] + 1, cell_ends[cells])

    used, owners = column("blockUsage"), column("name")
    if values.matches(used.filter(pc.invert(pc.ascii_is_decimal(used))), fields.ROUNDED).any():
        raise Refusal(f"the sizes are rounded; {ADVICE}")
    if b"%" in chunk.text:
        owners = values.by_value(owners, lambda each: pa.array(map(unquote, each.to_pylist()), pa.string()))
    owner_kinds = pa.array(KINDS.values()).take(pc.index_in(column("quotaType"), pa.array(KINDS)))
    return [
        Listed(
            lines=rows + 1,
            times=np.full(len(rows), fields.time_of(chunk)),
            **fields.by_kind(owner_kinds, values.only(owners, owner_kinds.is_valid()), column("id")),
            used=used,
            limits=(column("blockQuota"), column("blockLimit")),
            files=column("filesUsage"),
            file_system=column("filesystemName"),
            part=column("fid") if "fid" in names else None,
            unit_bytes=fields.KIB,
        )
    ]
