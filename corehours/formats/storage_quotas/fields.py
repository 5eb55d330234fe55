"""The columns of a reading of storage, and how every form's text becomes them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import times, values
from corehours.formats.format import Chunk, Reading, Refusal
from corehours.formats.tokens import Indices, from_numpy
from corehours.formats.values import Floats
from corehours.tables import instants, integers, texts

FILESET, PROJECT, GROUP, USER = "fileset", "project", "group", "user"
KIB = 1024
MOST_BYTES = 2**62  # a larger limit stands for none
GROUPED_DIGITS = "^\\d{1,3}([,.' \u00a0\u202f\u2019]\\d{3})+$"
ROUNDED = r"(?i)^[\d.,]+ ?([kmgtpe]i?b?|e\+?\d+)$"

COLUMNS = (
    *instants(snapshot_at="When the reading was taken."),
    *texts(
        file_system="The listing's own name for the file system, if it has one.",
        part="Which of an owner's several quotas it is: GPFS's `fid`, or XDMoD's `mountpoint`.",
        owner_kind="`fileset`, `project`, `group` or `user`.",
        group_name="The fileset, project or group; for a user, the group that the reading names, if any.",
        user_name="The user.",
    ),
    *integers(
        uid="The user's number, if the listing has it.",
        used_bytes="Space in use.",
        quota_bytes="The soft limit, else the hard one; null if there is none.",
        files="Files in use.",
    ),
)

Columns = dict[str, pa.Array]


class Listed(NamedTuple):
    """Owners as a listing has them. All but `lines` and `times` are columns of text."""

    lines: Indices
    times: Floats
    owner_kind: pa.Array
    group_name: pa.Array
    user_name: pa.Array
    used: pa.Array
    limits: tuple[pa.Array, ...]  # the first that is not 0 is the quota
    files: pa.Array
    file_system: pa.Array
    part: pa.Array | None = None
    uid: pa.Array | None = None
    unit_bytes: int = 1


def time_of(chunk: Chunk) -> float:
    if chunk.stamp is None:
        raise Refusal("the listing has no time; put one in the file's name, as in quotas-20240331T200000Z.txt")
    return chunk.stamp


def times_in(text: pa.Array, zone: str) -> Floats:
    """Epoch seconds; NaN where there is no time. All the rows of a listing share one, which is read once."""

    def convert(different: pa.Array) -> pa.Array:
        read = times.read(different, zone)
        return from_numpy(read.early, read.is_known)

    return values.floats(values.by_value(text, convert))


def by_kind(kinds: pa.Array, names: pa.Array, numbers: pa.Array) -> Columns:
    """The fields of `Listed` that say whose each row is, where one column names owners of every kind."""
    is_user = values.mask(pc.equal(kinds, USER))
    return {
        "owner_kind": kinds,
        "group_name": values.only(names, ~is_user),
        "user_name": values.only(names, is_user),
        "uid": values.only(numbers, is_user),
    }


def sound_rows(listed: Listed, reading: Reading) -> Columns:
    """The rows that can be read, as records. The others are rejected."""
    used, files, *limits = (_counts(text) for text in (listed.used, listed.files, *listed.limits))
    quota, is_bad_limit = np.zeros(len(used)), np.zeros(len(used), bool)
    for text, limit in zip(listed.limits, limits, strict=True):
        is_bad_limit |= values.mask(text.is_valid()) & ~(limit >= 0)
        quota = np.where(quota > 0, quota, limit * listed.unit_bytes)
    is_bad = ~((used >= 0) & (used * listed.unit_bytes < MOST_BYTES))
    faults = {
        "the time cannot be read; write it like 2024-03-31 or 2024-03-31T20:00:00Z": np.isnan(listed.times),
        "the reading names no owner": values.mask(pc.coalesce(listed.group_name, listed.user_name).is_null()),
        "the space in use is rounded; give every digit": is_bad.any() and is_bad & values.matches(listed.used, ROUNDED),
        "the space in use is not a whole number": is_bad,
        "the quota is not a whole number": is_bad_limit,
        "the count of files is not a whole number": values.mask(listed.files.is_valid()) & ~(files >= 0),
    }
    nothing = pa.nulls(len(used), pa.string())
    records = {
        "source_line": from_numpy(listed.lines.astype(np.int64)),
        "snapshot_at": values.instants(listed.times),
        **{name: getattr(listed, name) for name in ("file_system", "owner_kind", "group_name", "user_name")},
        "part": nothing if listed.part is None else listed.part,
        "uid": values.integers(nothing if listed.uid is None else listed.uid),
        "used_bytes": values.integer_column(used * listed.unit_bytes),
        "quota_bytes": values.integer_column(np.where(quota > 0, quota, np.nan)),
        "files": values.integer_column(files),
    }
    is_sound = reading.reject_faulty(listed.lines, faults, np.ones(len(used), bool))
    return values.rows_where(records, is_sound)


def _counts(text: pa.Array) -> Floats:
    """Whole numbers, also as spreadsheets group their digits. One with an exponent has lost digits, and is NaN."""
    if pc.all(pc.ascii_is_decimal(text), min_count=0).as_py():
        return values.floats(text.cast(pa.float64()))
    text = pc.replace_substring_regex(text, r"[.,]0{1,2}$|^\+", "")
    text = pc.if_else(pc.match_substring_regex(text, GROUPED_DIGITS), pc.replace_substring_regex(text, r"\D", ""), text)
    return values.floats(values.only(text, pc.ascii_is_decimal(text)).cast(pa.float64()))
