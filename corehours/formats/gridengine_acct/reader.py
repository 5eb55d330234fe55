"""Grid Engine's `accounting` file, with colons or as JSON lines: one record for each run that ended."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.format import Chunk, Format, Reading, Refusal
from corehours.formats.gridengine_acct import colon_lines, json_lines
from corehours.formats.gridengine_acct.fields import FIELDS
from corehours.formats.listings import refuse_listing
from corehours.formats.losses import lost_hours
from corehours.formats.personal import AT_A_CELLS_START, Personal
from corehours.formats.tokens import Buffer, Indices, Mask
from corehours.problems import kinds
from corehours.tables import INSTANT, NUMBER, TEXT

REPORTING_TYPES = "acct|new_job|job_log|job_done|queue|queue_consumable|host|host_consumable|sharelog|new_ar|ar_[a-z]+"
REPORTING = rf'\d{{9,16}}:(?:{REPORTING_TYPES}):|\{{ ?"time": ?\d+, ?"type":'
USE_ACCOUNTING = "Grid Engine's reporting file, which repeats the accounting file's records; use common/accounting"
QACCT = r"[A-Z ]{0,200}WALLCLOCK +UTIME +STIME |qname +\S+ *\r?\nhostname |jobnumber +\d+ *\r?\ntaskid "
USE_NO_QACCT = "this is the output of qacct; use the file that it reads, $SGE_ROOT/$SGE_CELL/common/accounting"
OPENING = "|".join(
    (
        r"# Version: .{0,40}\n#.?\n# DO NOT MODIFY THIS FILE",
        rf"(?:[^:\s<|;]*:){{4}}[^\n|;]{{0,512}}?:{colon_lines.AFTER_NAME}:-?\d+:[\d.]+:",
        r'\{(?=.{0,4000}"job_number":)(?=.{0,4000}"(?:qname|submission_time)":)',
        REPORTING,
        QACCT,
    )
)
REQUIRED = ("job_number", "user_name", "started_at", "ended_at", "slots")
DISPATCH_SECONDS = 60


def read(chunk: Chunk) -> Reading:
    reading = Reading()
    buffer = Buffer(chunk.text)
    rows = _record_rows(buffer, reading)
    is_json = buffer.bytes[buffer.line_starts[rows]] == ord("{")
    parts = [
        pa.table(part)
        for reader, own in ((colon_lines, rows[~is_json]), (json_lines, rows[is_json]))
        if len(own)
        for part in reader.read(buffer, own, reading)
    ]
    if parts:
        table = (
            parts[0] if len(parts) == 1 else pa.concat_tables(parts, promote_options="default").sort_by("source_line")
        )
        if len(table):
            reading.records = _finished(table.combine_chunks().to_batches()[0], reading)
    if not reading.records:
        refuse_listing(chunk.text, QACCT.encode(), USE_NO_QACCT)
    return reading


def _record_rows(buffer: Buffer, reading: Reading) -> Indices:
    """The lines that may be records, from 0: not comments, nor those of one character, which the format allows."""
    first = buffer.bytes[buffer.line_starts]
    is_record = (buffer.line_ends - buffer.line_starts > 1) & (first != ord("#"))
    is_record &= ~_matches(buffer, is_record & (first <= ord(" ")), r"\s*$")
    is_digit = (first >= ord("0")) & (first <= ord("9"))
    is_reporting = _matches(buffer, is_record & (is_digit | (first == ord("{"))), REPORTING)
    if is_reporting.any() and is_reporting.sum() == is_record.sum():
        raise Refusal(f"this is {USE_ACCOUNTING}")
    reading.reject(np.flatnonzero(is_reporting) + 1, f"the line is from {USE_ACCOUNTING}", kinds.WRONG_CONTENT)
    is_hidden = _matches(buffer, first == ord("#"), f".*:{colon_lines.AFTER_NAME}:")
    reading.ignored += int(is_hidden.sum())  # a record that was commented out
    return np.flatnonzero(is_record & ~is_reporting)


def _matches(buffer: Buffer, among: Mask, pattern: str) -> Mask:
    found = among.copy()
    found[among] = values.lines_matching(buffer, among, f"^(?:{pattern})")
    return found


def _finished(raw: pa.RecordBatch, reading: Reading) -> dict[str, pa.Array]:
    columns = dict(zip(raw.schema.names, raw.columns, strict=True))
    lines = columns["source_line"].to_numpy()
    is_kept = np.ones(len(lines), bool)
    for name in REQUIRED:
        if columns[name].null_count:
            is_missing = values.mask(columns[name].is_null()) & is_kept
            reading.reject(lines[is_missing], f"the record has no {name}", kinds.BAD_VALUE)
            is_kept &= ~is_missing
    for column in FIELDS:
        if column.name in columns:
            columns[column.name] = _cleaned(columns[column.name], column.name, column.type)
    _doubt_times(columns, lines, is_kept, reading)
    return values.rows_where(columns, is_kept)


def _cleaned(raw: pa.Array, name: str, kind: str) -> pa.Array:
    if kind == INSTANT:
        # Seconds, milliseconds or microseconds, told value by value: an upgrade leaves two units in one file.
        stated = values.floats(raw)
        return values.instants(stated / np.where(stated > 1e14, 1e6, np.where(stated > 1e11, 1e3, 1)))
    if kind == NUMBER:
        return values.only(raw, pc.is_finite(raw))
    if kind == TEXT and name not in ("user_name", "job_name"):
        return values.only(raw, pc.invert(pc.is_in(raw, _fillers(name))))
    return values.unless(raw, 0) if name in ("task_number", "arid") else raw


def _fillers(name: str) -> pa.Array:
    return pa.array(["NONE", "", *(("UNKNOWN", "(null)") if name in ("queue", "hostname") else ())])


def _doubt_times(columns: dict[str, pa.Array], lines: Indices, is_kept: Mask, reading: Reading) -> None:
    has_start, has_end = (values.mask(columns[name].is_valid()) for name in ("started_at", "ended_at"))
    unknown = pa.nulls(len(lines), pa.float64())
    on_host = values.floats(columns.get("wallclock_seconds", unknown))
    lasted = np.fmax(values.floats(columns["ru_wallclock_seconds"]), on_host)
    # Univa times a job that is sent back on dispatch too. Elsewhere, a start with a time of 0 tells nothing.
    is_lost = is_kept & ~(has_start & has_end) & ((lasted > DISPATCH_SECONDS) | (has_start & ~(lasted > 0)))
    core_seconds = (lasted * values.floats(columns["slots"]))[is_lost]
    reading.problems += lost_hours(lines[is_lost], core_seconds, "the job ran, but its start or end was lost")


PERSONAL = Personal(
    names=("user_name",),
    groups=("unix_group", "account", "project", "department"),
    texts=("job_name", "cwd", "submit_cmd", "submit_host"),
    mentions=("category",),
    actors=("deleted_by",),
    since=("submitted_at", "ended_at"),
    sign=AT_A_CELLS_START,
)

FORMAT = Format(
    name="gridengine_acct",
    personal=PERSONAL,
    scheduler="Grid Engine",
    evidence="jobs",
    row="a record of Grid Engine's accounting file, as read",
    columns=tuple(FIELDS),
    read=read,
    sql=(
        *("gridengine_acct/consumables", "gridengine_acct/requests", "gridengine_acct/host_lists", "host_sizes"),
        *("gridengine_acct/spans", "gridengine_acct/with_whole_hosts"),
    ),
    settings=("reader_settings",),
    reads_node_sizes=True,
    opening=OPENING.encode(),
    chosen_by_users=("account",),
    group_by=("unix_group",),
    dedupe_time=("started_at", "ended_at", "submitted_at"),
    has_only_ended_jobs=True,
    omits_deleted_jobs=True,
)
