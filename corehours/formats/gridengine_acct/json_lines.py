"""Open Cluster Scheduler's accounting: one JSON object on each line."""

import json
import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from corehours.formats import values
from corehours.formats.format import Reading
from corehours.formats.gridengine_acct.fields import FIELDS, raw_type
from corehours.formats.tokens import Buffer, Indices, from_numpy
from corehours.problems import kinds

KEYS = {
    "queue": "qname",
    "unix_group": "group",
    "user_name": "owner",
    "submitted_at": "submission_time",
    "started_at": "start_time",
    "ended_at": "end_time",
    "ar_submitted_at": "ar_submission_time",
    "submit_cmd": "submit_cmd_line",
}
USAGE = ("wallclock", "cpu", "mem", "io", "iow", "maxvmem", "maxrss", "maxpss", "ioops")
_UNIT = re.compile(r"_(gb_seconds|seconds|bytes|kb|gb)$")

Path = tuple[str, ...]


def _paths(name: str) -> list[Path]:
    """Where a column's value may be. Version 9.0.6 renamed `usage.usage`."""
    key = KEYS.get(name) or _UNIT.sub("", name)
    if key.startswith("ru_"):
        return [("usage", "rusage", key)]
    if key in USAGE:
        return [("usage", "eusage", key), ("usage", "usage", key)]
    return [(key,), ("pe_task_id",)] if key == "pe_taskid" else [(key,)]


def _nested(types: dict[Path, pa.DataType]) -> pa.DataType:
    if () in types:
        return types[()]
    keys = dict.fromkeys(path[0] for path in types)
    return pa.struct({key: _nested({path[1:]: each for path, each in types.items() if path[0] == key}) for key in keys})


PATHS = {column.name: _paths(column.name) for column in FIELDS}
RECORD = _nested({path: raw_type(column) for column in FIELDS for path in PATHS[column.name]})
WHOLE_NUMBERS = [field.name for field in RECORD if field.type == pa.int64()]


def read(buffer: Buffer, rows: Indices, reading: Reading) -> Iterator[dict[str, pa.Array]]:
    """Reads the JSON lines into columns.

    If they fail together, it halves them a few times, so that one bad line sends few others down the slow path.
    """
    pending = [rows]
    while pending:
        rows = pending.pop()
        lines = buffer.cut(buffer.line_starts[rows], buffer.line_ends[rows] + 1)
        records = _read_all(lines)
        if records is None and len(rows) > 200:
            pending += [rows[len(rows) // 2 :], rows[: len(rows) // 2]]
            continue
        if records is None:
            records = pa.array(
                [_read_one(line, row, reading) for line, row in zip(lines.to_pylist(), rows, strict=True)], RECORD
            )
        columns = {name: pc.coalesce(*(pc.struct_field(records, list(path)) for path in PATHS[name])) for name in PATHS}
        yield values.rows_where(columns | {"source_line": from_numpy(rows + 1)}, values.mask(records.is_valid()))


def _read_all(lines: pa.Array) -> pa.Array | None:
    text = lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(text),
            pyarrow.json.ReadOptions(use_threads=False, block_size=text.size + 1),
            pyarrow.json.ParseOptions(pa.schema(RECORD), unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
    except pa.ArrowInvalid:
        return None
    return table.to_struct_array().combine_chunks() if len(table) == len(lines) else None


def _read_one(line: str, row: int, reading: Reading) -> object:
    # A byte that was not UTF-8 has become `\xff`, which is no escape in JSON.
    line = re.sub(r"\\.", lambda found: r"\\x" if found[0] == r"\x" else found[0], line)
    try:
        record = json.loads(line, strict=False)
        _check_types(record)
    except json.JSONDecodeError as error:
        reading.reject([row + 1], f"the line is not one JSON object ({error.msg}, column {error.pos + 1})")
    except (ValueError, TypeError, OverflowError, RecursionError):
        reading.reject([row + 1], "a value in the line's JSON is not of its field's type", kinds.BAD_VALUE)
    else:
        return record
    return None


def _check_types(record: dict[str, object]) -> None:
    pa.scalar(record, RECORD)
    # Arrow drops a fraction without a word.
    if any(isinstance(value := record.get(key), float) and not value.is_integer() for key in WHOLE_NUMBERS):
        raise ValueError
