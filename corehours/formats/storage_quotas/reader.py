"""Readings of a file system's quotas, in any of four forms."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from corehours.formats import text as extract_text
from corehours.formats import values
from corehours.formats.format import HEAD_BYTES, STORAGE, Chunk, Format, Reading, Refusal, after_last_line
from corehours.formats.personal import AT_A_CELLS_START, Personal, json_objects
from corehours.formats.storage_quotas import fields, lfs_quota, mmrepquota, table, xdmod
from corehours.formats.storage_quotas.fields import Columns, Listed
from corehours.formats.times import by_quarter_hour
from corehours.formats.tokens import NEWLINE, Buffer
from corehours.problems import kinds

Form = Callable[[Chunk, Reading], list[Listed]]

FORMS: dict[Form, bytes] = {each.listed: each.OPENING for each in (mmrepquota, lfs_quota, xdmod, table)}
OPENING = b"|".join(b"(%b)" % each for each in FORMS.values())
HEADED = rb"\n*(?:(?:\*\*\* Report for [\w ]+ quotas on \S+\n)?mmrepquota::HEADER:|Disk )"
NO_FORM = (
    "this is not the output of `mmrepquota -Y` or `lfs quota`, XDMoD's storage JSON, "
    "or CSV with a header like read_at,group_name,used_bytes"
)
KEY = ["snapshot_at", "file_system", "part", "owner_kind", "group_name", "user_name"]


def _form(data: bytes, header: bytes = b"") -> Form | None:
    if header:
        return table.listed
    found = re.search(b"^(?:%b)" % OPENING, extract_text.clean(data[:HEAD_BYTES]), re.MULTILINE)
    return list(FORMS)[found.lastindex - 1] if found and found.lastindex else None


def read(chunk: Chunk, *later: Chunk) -> Reading:
    if later:
        return _read_together([chunk, *later])
    if not (form := _form(chunk.text, chunk.header)):
        raise Refusal(NO_FORM)
    reading = Reading()
    reading.records = values.stacked([fields.sound_rows(each, reading) for each in form(chunk, reading)])
    if reading.records:
        _warn_of_repeats(reading.records, reading)
        times = values.epoch_seconds(reading.records["snapshot_at"].unique())
        reading.covers = [(at, at) for at in by_quarter_hour(times)]
    if form != table.listed and not (reading.covers or reading.problems):
        raise Refusal("the listing has no owner, so it is not used")
    return reading


def _read_together(chunks: list[Chunk]) -> Reading:
    """Reads listings of a command as one text. Each must have its own heading, so that it means the same there."""
    if not ((form := _form(chunks[0].text)) and all(re.match(HEADED, each.text) for each in chunks)):
        raise Refusal("these are not whole listings")
    stamps = [fields.time_of(each) for each in chunks]
    reading = Reading(covers=[(at, at) for at in stamps])
    (listed,) = form(replace(chunks[0], text=b"".join(each.text for each in chunks)), reading)
    if reading.ignored:
        raise Refusal("each listing must count its own rows of targets")
    last_lines = np.cumsum([np.count_nonzero(Buffer(each.text).bytes == NEWLINE) for each in chunks])
    times = np.array(stamps)[np.searchsorted(last_lines, listed.lines)]
    reading.records = fields.sound_rows(listed._replace(times=times), reading)
    _warn_of_repeats(reading.records, reading)
    return reading


def _warn_of_repeats(records: Columns, reading: Reading) -> None:
    """Warns once if an owner has different figures at one time. They may be parts that should have been added up."""
    key = [name for name in KEY if records[name].null_count < len(records[name])]
    owner = np.zeros(len(records["source_line"]), np.int64)
    for encoded in (records[name].dictionary_encode("encode") for name in key):
        owner = owner * len(encoded.dictionary) + encoded.indices.to_numpy()
    aggregates = [("used_bytes", "min"), ("used_bytes", "max"), ("source_line", "max")]
    if (np.diff(np.sort(owner)) == 0).any():
        owners = pa.table(records).group_by(key, use_threads=False).aggregate(aggregates)
        differs = owners["used_bytes_min"].to_numpy() != owners["used_bytes_max"].to_numpy()
        reading.warn(np.sort(owners["source_line_max"].to_numpy()[differs])[:1], kinds.OWNER_REPEATED)


def _boundary(data: bytes, header: bytes) -> int:
    """Only CSV grows. Any other file is one listing."""
    end = after_last_line(data, header)
    return end if _form(data[:end], header) == table.listed else 0


def _excerpt(lines: Sequence[str], index: int) -> Sequence[str]:
    if lines[index].startswith("Disk quotas for "):
        return lfs_quota.excerpt(lines, index)
    return xdmod.excerpt(lines, index) if re.match(r"[\s\[\],}]*\{", lines[index]) else lines[index : index + 1]


FORMAT = Format(
    name="storage_quotas",
    scheduler="storage",
    evidence=STORAGE,
    row="an owner in one reading of a file system",
    columns=fields.COLUMNS,
    read=read,
    opening=OPENING,
    group_by=("account",),
    boundary=_boundary,
    header=table.last_header,
    needs_stamp=lambda data: _form(data) in (mmrepquota.listed, lfs_quota.listed),
    excerpt=_excerpt,
    personal=Personal(
        names=("user_name",),
        numbers=("uid",),
        groups=("group_name",),
        mentions=("part",),
        sign=AT_A_CELLS_START,
        pieces=json_objects("logical_usage"),
        has_records_of_groups=True,
    ),
)
