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
from corehours.formats.tokens import Buffer, from_numpy
from corehours.problems import kinds

OPENING = rb"mmrepquota:[^:\n]*:(?:HEADER|0):|\*\*\* Report for [\w ]+ quotas on | +Block Limits +\|"
ADVICE = "take it with `mmrepquota -Y DEVICE`, and no --block-size"
KINDS = {"USR": fields.USER, "GRP": fields.GROUP, "FILESET": fields.FILESET}
NEEDED = ("filesystemName", "quotaType", "id", "name", "blockUsage", "blockQuota", "blockLimit", "filesUsage")


def listed(chunk: Chunk, reading: Reading) -> list[Listed]:
    if re.search(rb"quotas on device ", chunk.text[:1000]):
        raise Refusal("this is the table of repquota; turn it into CSV with the recipe in the manual's page on storage")
    lines = Buffer(chunk.text).lines()
    is_ours = values.mask(pc.starts_with(lines, "mmrepquota:"))
    is_header = values.mask(pc.starts_with(lines, "mmrepquota::HEADER:"))
    headers = pc.unique(lines.filter(from_numpy(is_header))).to_pylist()
    if len(headers) != 1 or not {*NEEDED} <= {*(names := headers[0].split(":"))}:
        raise Refusal(f"the listing needs one kind of HEADER line, with the sizes in KiB; {ADVICE}")
    others = np.flatnonzero(~is_ours)
    is_stray = values.matches(lines.take(others), r"^\s*[^*\s]")
    reading.reject(others[is_stray] + 1, "this line is not mmrepquota's", kinds.STRAY_LINE)
    rows = np.flatnonzero(is_ours & ~is_header)
    cells = pc.split_pattern(lines.take(rows), ":")
    is_whole = pc.list_value_length(cells).to_numpy() == len(names)
    reading.reject(rows[~is_whole] + 1, "the line does not have the header's fields")
    firsts, rows = cells.offsets.to_numpy()[:-1][is_whole], rows[is_whole]

    def column(name: str) -> pa.Array:
        return values.unless(cells.values.take(firsts + names.index(name)), "")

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
