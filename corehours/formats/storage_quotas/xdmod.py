"""Open XDMoD's storage JSON: one array, with an object for each user on each mount point."""

import json
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.format import Chunk, Reading, Refusal
from corehours.formats.storage_quotas import fields
from corehours.formats.storage_quotas.fields import Listed
from corehours.formats.tokens import Buffer, Indices

OPENING = rb'\s{0,100}\[\s*\{[^{}]{0,2000}"logical_usage"'
TEXTS = ("resource", "mountpoint", "user", "pi", "dt")
COUNTS = ("logical_usage", "soft_threshold", "hard_threshold", "file_count")
RECORD = pa.struct([*((name, pa.string()) for name in TEXTS), *((name, pa.uint64()) for name in COUNTS)])


def listed(chunk: Chunk, reading: Reading) -> list[Listed]:
    try:
        records = pa.array(json.loads(chunk.text), RECORD)
    except json.JSONDecodeError as error:
        raise Refusal(f"the JSON is damaged or cut off on line {error.lineno}: {error.msg}") from None
    except (pa.ArrowException, OverflowError, RecursionError, ValueError) as error:
        raise Refusal(f"a value has another type than in XDMoD's schema ({str(error)[:200]})") from None
    if len(lines := _lines_of_objects(chunk.text)) != len(records):
        raise Refusal("the JSON is not one array of flat objects")
    text = {name: values.unless(pc.struct_field(records, name).cast(pa.string()), "") for name in (*TEXTS, *COUNTS)}
    return [
        Listed(
            lines=lines,
            times=fields.times_in(text["dt"], "UTC"),
            owner_kind=pa.repeat(fields.USER, len(lines)),
            group_name=text["pi"],
            user_name=text["user"],
            used=text["logical_usage"],
            limits=(text["soft_threshold"], text["hard_threshold"]),
            files=text["file_count"],
            file_system=text["resource"],
            part=text["mountpoint"],
        )
    ]


def _lines_of_objects(text: bytes) -> Indices:
    buffer = Buffer(re.sub(rb"\\.", b"__", text))
    braces = buffer.find("{")
    return buffer.line_of(braces[np.searchsorted(buffer.find('"'), braces) % 2 == 0])


def excerpt(lines: Sequence[str], index: int) -> Sequence[str]:
    """The lines of the object that begins on this one."""
    if lines[index].rfind("}") > lines[index].rfind("{"):
        return lines[index : index + 1]
    return lines[index : next((at for at in range(index + 1, len(lines)) if "}" in lines[at]), index) + 1]
