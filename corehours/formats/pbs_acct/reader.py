"""The accounting logs of Torque, PBS Professional and OpenPBS: an E or R record for each run that ended."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.format import Chunk, Format, Reading
from corehours.formats.losses import lost_hours
from corehours.formats.pbs_acct import allocation, fields, records
from corehours.formats.personal import TEXT_KEYS, Personal
from corehours.formats.tokens import Mask, from_numpy
from corehours.problems import kinds

# A job's name or account can hold text like `start=1`, which would change the bill if it took the place of these.
CHARGED_BY = {"user", "group", "account", "project", "start", "end", "exec_host", "exec_vnode"}
CHARGED_BY |= {"total_execution_slots", "Resource_List.ncpus", "Resource_List.ngpus", "Resource_List.nodes"}
CHARGED_BY |= {"queue", "resvname", "resvID", allocation.TASKS, *allocation.GPU_COUNTS}
CHARGED_BY |= {f"Resource_List.{name}" for name in ("select", "procs", "mem", "pmem", "qos", "advres", "gpu_type")}


def read(chunk: Chunk) -> Reading:
    reading = Reading()
    runs = records.find_runs(chunk.text, reading)
    if not len(runs.lines):
        return reading
    pairs = records.Pairs(runs.messages)
    text = {key: pairs.take(key) for key in fields.KEYED}
    columns = {column.name: fields.typed(text[key], column) for key, column in fields.KEYED.items()}
    logged_at = values.from_wall_clock(values.wall_clock(runs.stamps, "%m/%d/%Y %H:%M:%S"), chunk.zone)
    held = allocation.held(columns, pairs)
    types = {letter: values.mask(pc.equal(runs.types, letter)) for letter in "ERSz"}
    is_run = types["E"] | types["R"]
    columns |= held.columns | {
        "logged_at": values.instants(logged_at),
        "record_type": runs.types,
        "job_id": runs.ids,
        "is_detail": from_numpy(~is_run),
        "has_whole_nodes": from_numpy(held.has_whole_nodes),
        "other_fields": pairs.rest(),
        "source_line": from_numpy(runs.lines),
    }
    # Records meet in the month of their start, so a suspension needs one too.
    running_since = values.instants(logged_at - np.nan_to_num(values.floats(columns["used_walltime_seconds"])))
    columns["started_at"] = pc.coalesce(columns["started_at"], values.only(running_since, types["z"]))

    is_sound = reading.reject_faulty(runs.lines, _faults(text, columns), is_run)
    _doubt(columns, pairs, is_sound, reading)
    reading.warn(runs.lines[is_sound & held.is_understated], kinds.COUNT_UNDERSTATED)
    adds_nothing = records.starts_that_end_that_day(
        runs.stamps, runs.ids, types["S"] & ~held.has_whole_nodes, types["E"]
    )
    is_detail = ~is_run & np.isfinite(logged_at) & ~adds_nothing
    reading.ignored += int((~is_run & ~is_detail).sum())
    reading.records = values.rows_where(columns, is_sound | is_detail)
    return reading


def _doubt(columns: dict[str, pa.Array], pairs: records.Pairs, among: Mask, reading: Reading) -> None:
    lines, has_start = columns["source_line"].to_numpy(), values.mask(columns["started_at"].is_valid())
    used = values.floats(columns["used_walltime_seconds"])
    is_lost = among & ~has_start & (used > 0)
    reading.problems += lost_hours(
        lines[is_lost], (used * values.floats(columns["cores"]))[is_lost], "the job used wall time but has no start"
    )
    lacks_gpus = allocation.asks_for_gpus(pairs) & values.mask(columns["gpus"].is_null())
    reading.warn(lines[among & has_start & lacks_gpus], kinds.GPUS_UNKNOWN)
    reading.warn(lines[among & pairs.quotes_fields], kinds.FIELDS_IN_QUOTES)
    for row, key in pairs.repeats:
        if key in CHARGED_BY and among[row]:
            which = "first" if key in records.FIRST_COUNTS else "last"
            reading.warn([lines[row]], kinds.KEY_REPEATED, f"{key}= more than once; the {which}")


def _faults(text: dict[str, pa.Array], columns: dict[str, pa.Array]) -> dict[str, Mask]:
    has_no_start = values.mask(text["start"].is_null()) & values.mask(text["exec_host"].is_valid())
    has_no_cores = values.mask(columns["started_at"].is_valid()) & values.mask(columns["cores"].is_null())
    return {
        "the record has no readable end= time; it may be cut off": values.mask(columns["ended_at"].is_null()),
        "the record has no readable start= time": has_no_start
        | values.unread(text["start"], values.integers(text["start"])),
        "the record does not say how many cores the job held": has_no_cores,
    }


PERSONAL = Personal(
    names=("user_name",),
    groups=("unix_group", "account", "project"),
    texts=("job_name",),
    mentions=("owner", "other_fields"),
    since=("submitted_at", "logged_at"),
    keyed_text=rf"""(?i)[ ;](?:(?!resvname)\w*(?:{TEXT_KEYS})\w*=|owner=[^\s@]*@)(?P<value>"[^"\n]*"|'[^'\n]*'|\S+)""",
)

FORMAT = Format(
    name="pbs_acct",
    personal=PERSONAL,
    scheduler="PBS",
    evidence="jobs",
    row="an E or R record of Torque, PBS Professional or OpenPBS, or a record that details one, as read",
    columns=fields.COLUMNS,
    read=read,
    sql=("pbs_acct/runs", "pbs_acct/spans", "pbs_acct/with_unended"),
    settings=("reader_settings",),
    opening=records.OPENING,
    chosen_by_users=("account", "project"),
    group_by=("unix_group",),
    dedupe_time=("started_at", "ended_at", "logged_at"),
    has_only_ended_jobs=True,
    hides_array_limits=True,
    omits_deleted_jobs=True,
    has_lone_lines=True,
    detail="is_detail",
    boundary=records.boundary,
)
