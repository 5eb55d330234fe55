"""LSF's and OpenLava's `lsb.acct`: one JOB_FINISH record for each run that ended."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.format import Chunk, Format, Problem, Reading
from corehours.formats.hosts import distinct_hosts
from corehours.formats.listings import refuse_listing
from corehours.formats.lsf_acct import fields, records
from corehours.formats.lsf_acct.cursor import ANY, NOWHERE, PLACES, Cursor
from corehours.formats.personal import Personal, Record
from corehours.formats.tokens import Indices, as_map, from_numpy, sum_by
from corehours.problems import kinds
from corehours.tables import INTEGER, TEXT

BACCT = (
    rb"Accounting information about jobs that are|SUMMARY: +\( time unit|Job <[\d\[\]]+>, (?:Job Name|User) <"
    rb"|U/UID +QUEUE +SUBMIT_TIME +CPU_T"
)
USE_LSB_ACCT = (
    "this is the output of bacct, bhist or bjobs; use the log itself, $LSB_SHAREDIR/<cluster>/logdir/lsb.acct"
)
USER_GROUP_KEY = "1075"
LAST_NEEDED = PLACES["command_spool"]  # a record that is whole this far keeps its hours


def read(chunk: Chunk) -> Reading:
    reading = Reading()
    tokens = records.tokenize(chunk.text, reading)
    if not len(tokens.lines):
        refuse_listing(chunk.text, BACCT, USE_LSB_ACCT)
        return reading
    cursor = Cursor(tokens)
    _read_fields(cursor)
    columns = cursor.columns | _allocation(cursor.columns) | _outcome(cursor.columns)
    columns["source_line"] = from_numpy(tokens.lines)
    is_rejected = np.minimum(cursor.misfit, cursor.stopped) <= LAST_NEEDED
    _report_damage(cursor, reading)
    reading.records = values.rows_where(columns, ~is_rejected)
    return reading


def _read_fields(cursor: Cursor) -> None:
    cursor.read(fields.SUBMISSION)
    cursor.read_list(fields.ASKED_HOSTS, TEXT)
    cursor.read_list(fields.EXEC_HOSTS, TEXT)
    cursor.read(fields.OUTCOME)
    cursor.read(fields.TIME_EVENT, where=~cursor.is_bare())  # OpenLava has the array index here
    cursor.read(fields.ARRAY_AND_MEMORY + fields.POLICY)
    # Records from lsb.stream lack three stretches of fields, which brings two counts forward.
    is_full = ~cursor.is_bare(2)
    cursor.read(fields.RESIZE, where=is_full)
    cursor.read(fields.DESCRIPTION)
    _read_submit_ext(cursor)
    # Versions write four or five numbers for each host. Three numbers follow the list, and then a string.
    hosts, _ = cursor.read_count(fields.HOST_RUSAGE)
    cursor.read_as_logged(fields.HOST_RUSAGE, np.where(hosts > 0, np.maximum(cursor.next_quoted() - 3, 0), 0))
    cursor.read(fields.LIMITS_AND_FORWARDING)
    cursor.read(fields.PROVISIONING, where=is_full)
    cursor.read(fields.RUN_TIME)
    networks, _ = cursor.read_count(fields.NETWORK_ALLOC, width=2)
    cursor.read_as_logged(fields.NETWORK_ALLOC, 2 * networks)
    cursor.read(fields.ENERGY, where=is_full)
    cursor.read_list(fields.ALLOC_SLOTS, TEXT)
    cursor.read(fields.PENDING)
    cursor.read_list(fields.INDEX_RANGES, INTEGER, width=3)
    cursor.read(fields.REQUEUE)
    cursor.read_as_logged(fields.SURPLUS, cursor.stop - cursor.position)
    cursor.columns["run_limit_seconds"] = values.unless(cursor.columns["run_limit_seconds"], 0)


def _read_submit_ext(cursor: Cursor) -> None:
    counts, _ = cursor.read_count(fields.SUBMIT_EXT, width=2)
    keys = cursor.entries(fields.SUBMIT_EXT, counts, INTEGER, width=2).cast(pa.string()).fill_null("")
    options = as_map(keys, cursor.entries(fields.SUBMIT_EXT, counts, ANY, offset=1, width=2), counts)
    cursor.columns[fields.SUBMIT_EXT.name] = options
    cursor.skip(2 * counts)


def _report_damage(cursor: Cursor, reading: Reading) -> None:
    versions = cursor.columns["version"].fill_null("")
    expected = values.by_value(versions, lambda each: pa.array([_last_place(text) for text in each.to_pylist()]))
    place = np.minimum(cursor.misfit, cursor.stopped)
    for record in np.flatnonzero((cursor.misfit < NOWHERE) | (cursor.stopped <= expected.to_numpy())):
        name = fields.COLUMNS[place[record]].name
        is_misfit = cursor.misfit[record] == place[record]
        cause = (
            f"the record does not fit at the field {name}" if is_misfit else f"the record ends before the field {name}"
        )
        line = int(cursor.tokens.lines[record])
        if place[record] <= LAST_NEEDED:
            reading.problems.append(Problem(line, kinds.DAMAGED_RECORD, cause))
        else:
            reading.problems.append(Problem(line, kinds.RECORD_ENDS_EARLY, cause, is_unfinished=True))


def _last_place(version: str) -> int:
    major, dot, _ = version.partition(".")
    name = fields.LAST_FIELDS.get(version) or (dot and fields.LAST_FIELDS_BY_MAJOR.get(major))
    return PLACES[name] if name else LAST_NEEDED


def _allocation(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    listed, allocated = _host_lists(columns["exec_hosts"]), _host_lists(columns["alloc_slots"])
    hosts, host_names = distinct_hosts(listed.names, listed.entries, listed.counts)
    ranges = columns["index_ranges"]
    first, last, step = values.floats(ranges.values).reshape(-1, 3).T
    elements = sum_by((last - first) // np.maximum(step, 1) + 1, np.diff(ranges.offsets.to_numpy()) // 3)
    return {
        "slots": values.integer_column(listed.slots),
        "hosts": from_numpy(hosts),
        "host_names": host_names,
        "allocated_slots": values.only(values.integer_column(allocated.slots), columns["alloc_slots"].is_valid()),
        "job_elements": values.integer_column(np.maximum(elements, 1)),
        "user_group": pc.coalesce(pc.map_lookup(columns["submit_ext"], USER_GROUP_KEY, "first"), _share_group(columns)),
    }


class HostLists(NamedTuple):
    slots: values.Floats  # of each list
    counts: Indices  # of its entries
    entries: Indices  # places in `names`
    names: pa.Array


def _host_lists(lists: pa.Array) -> HostLists:
    counts = np.diff(lists.offsets.to_numpy()).astype(np.int64)
    entries = lists.values.dictionary_encode(null_encoding="encode")
    parts = values.extract(entries.dictionary, r"(?s)^(?:(?P<slots>\d{1,9})\*)?(?P<host>.*)$")
    slots = values.floats(values.integers(parts["slots"]).fill_null(1))[entries.indices.to_numpy()]
    return HostLists(sum_by(slots, counts), counts, entries.indices.to_numpy(), parts["host"])


def _share_group(columns: dict[str, pa.Array]) -> pa.Array:
    """The fair-share path, less its last part where that is the user."""
    paths = columns["charged_saap"].dictionary_encode()
    parts = values.extract(paths.dictionary, r"^/?(?P<whole>(?:(?P<parent>.*)/)?(?P<leaf>[^/]*))$")
    whole, parent, leaf = (parts[name].take(paths.indices) for name in ("whole", "parent", "leaf"))
    return pc.if_else(pc.equal(leaf, columns["user_name"]), parent, whole)


def _outcome(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    submitted, started, ended = (
        values.epoch_seconds(columns[f"{step}_at"]) for step in ("submitted", "started", "ended")
    )
    has_started = started > 0
    status = columns["exit_status"].fill_null(0).to_numpy()
    has_status = has_started & values.mask(columns["exit_status"].is_valid())
    return {
        "run_seconds": values.integer_column(np.where(has_started, ended - started, 0)),
        "wait_seconds": values.integer_column(np.where(has_started, started, ended) - submitted),
        "exit_code": from_numpy(status >> 8 & 0xFF, has_status & (status & 0x7F == 0)),
        "exit_signal": from_numpy(status & 0x7F, has_status & (status & 0x7F != 0)),
        "termination_reason": values.by_value(columns["exit_info"], _reason_names),
    }


def _reason_names(codes: pa.Array) -> pa.Array:
    names = dict(enumerate(fields.TERMINATION_REASONS))
    return pa.array([names.get(code, str(code)) for code in codes.to_pylist()], pa.string())


def _groups_of(record: Record) -> Record:
    """The record with the groups added that `user_group` follows from, together with the login."""
    above = (record["charged_saap"] or "").rpartition("/")[0]
    return record | {"share_groups": above, "asked_group": dict(record["submit_ext"] or ()).get(USER_GROUP_KEY)}


PERSONAL = Personal(
    names=("user_name",),
    numbers=("user_id",),
    groups=("project_name", "share_groups", "asked_group"),
    texts=(
        *("job_name", "command", "job_description", "depend_cond", "mail_user", "from_host", "job_group_name"),
        *("cwd", "subcwd", "outdir", "in_file", "out_file", "err_file", "in_file_spool", "command_spool"),
        *("pre_exec_cmd", "post_exec_cmd", "resize_notify_cmd"),
    ),
    mentions=("charged_saap", "user_group", "submit_ext", "job_file", "additional_info", "later_fields"),
    since=("submitted_at", "ended_at"),
    sign=b'"$',
    derive=_groups_of,
)

FORMAT = Format(
    name="lsf_acct",
    personal=PERSONAL,
    scheduler="LSF",
    evidence="jobs",
    row="a JOB_FINISH record of LSF or OpenLava, as read",
    columns=fields.COLUMNS,
    read=read,
    sql=("lsf_acct/requests", "lsf_acct/host_lists", "host_sizes", "lsf_acct/spans"),
    settings=("reader_settings",),
    reads_node_sizes=True,
    opening=b"|".join((records.OPENING, BACCT)),
    chosen_by_users=("project",),
    group_by=("project", "user_group"),
    dedupe_time=("started_at", "ended_at"),
    has_only_ended_jobs=True,
    hides_array_limits=True,
    boundary=records.boundary,
    excerpt=records.excerpt,
)
