"""HTCondor's job history: one record for each job that left the queue, with all its runs added up."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import classads, values
from corehours.formats.format import MEBIBYTE, Chunk, Format, Reading, Refusal
from corehours.formats.htcondor_history import as_json, as_text, fields
from corehours.formats.htcondor_history.fields import Jobs
from corehours.formats.listings import Listing, refuse_listing
from corehours.formats.personal import QUOTED, Personal, Record, json_objects
from corehours.formats.tokens import Buffer, Mask, from_numpy
from corehours.problems import kinds

ADVICE = "use the schedd's `history` files, or `condor_history -long`"
EPOCH = f"this is epoch history, which has a record for each run and leaves that run's time out; {ADVICE}"
BANNER = b"***"
TABLE = rb" *ID +OWNER +SUBMITTED "
CONDOR_Q = rb"-- (?:Schedd|Submitter): | *OWNER +BATCH_NAME +SUBMITTED | *ID +OWNER +SUBMITTED +RUN_TIME +ST +PRI "
QUEUED = f"the job has not ended, as in condor_q; {ADVICE}"
USE_NO_CONDOR_Q = f"this is the output of condor_q, which lists jobs that have not ended; {ADVICE}"
REMOVED, COMPLETED = 3, 4

# AccountingGroup, which sorts first, is no sign: condor_userprio has it too.
OPENING = (
    rb"(?i:AcctGroup|ActivationDuration|Args|Arguments|ClusterId|GlobalJobId|QDate) *=|\*\*\* (?:EPOCH|Offset|ProcId) "
    rb'|(?:\[\s*)?\{(?:\r?\n(?: .*\n){0,2000}? +|(?=").*?)"GlobalJobId":|' + b"|".join((TABLE, CONDOR_Q))
)
RECORD_END = re.compile(rb"^(?:\*\*\*.*|\w.*\n[ \t\r]*|(?:\{.*)?\},?\r?)\n", re.MULTILINE)
NEAR_END = 64 * 1024


def read(chunk: Chunk) -> Reading:
    reading = Reading()
    buffer = Buffer(chunk.text)
    is_json = as_json.lines_of(buffer)
    attributes = classads.scan(buffer, skipped=is_json)
    found = [as_text.read(attributes, bool(chunk.header), reading)]
    if is_json.any():
        found.append(as_json.read(buffer, is_json, reading))
    if not any(len(each.lines) for each in found):
        refuse_listing(chunk.text, CONDOR_Q, USE_NO_CONDOR_Q)
        if not len(attributes.lines) and not is_json.any() and len(attributes.strays) > 1:
            raise Refusal(f"this has no job attributes; the table of condor_history and `-af` are not read; {ADVICE}")
        return reading
    parts = [_keep_sound(each, reading) for each in found if len(each.lines)]
    reading.records = values.stacked(parts)
    if not len(reading.records["source_line"]):
        causes = {problem.detail for problem in reading.problems} | {cause for _, cause in reading.unlisted}
        if EPOCH in causes or b"\n*** EPOCH" in chunk.text:
            raise Refusal(EPOCH)
        if QUEUED in causes and not len(attributes.banners):
            raise Listing(USE_NO_CONDOR_Q)
    return reading


def _keep_sound(found: Jobs, reading: Reading) -> dict[str, pa.Array]:
    glidein = found.raw["MATCH_EXP_JOB_GLIDEIN_Cpus"]
    columns = classads.typed(found.raw | {"MATCH_EXP_JOB_GLIDEIN_Cpus": pc.ascii_trim(glidein, '"')}, fields.FIELDS)
    columns["started_at"] = pc.coalesce(columns["started_at"], columns["last_started_at"])
    columns["ended_at"] = pc.coalesce(columns["completed_at"], columns["entered_status_at"])
    columns["source_line"] = from_numpy(found.lines)
    status = values.floats(columns["job_status"])
    faults = {
        EPOCH: found.raw["EpochWriteDate"].is_valid(),
        "the record has no GlobalJobId": columns["global_job_id"].is_null(),
        "the record has no QDate": columns["submitted_at"].is_null(),
        "the record has no JobStatus": pc.and_(columns["job_status"].is_null(), columns["completed_at"].is_null()),
        QUEUED: from_numpy((status < REMOVED) | (status > COMPLETED)),
        "the record has neither CompletionDate nor EnteredCurrentStatus": columns["ended_at"].is_null(),
    }
    keep = reading.reject_faulty(found.lines, {cause: values.mask(each) for cause, each in faults.items()})
    _doubt_expressions(found, columns, keep & values.mask(columns["started_at"].is_valid()), reading)
    return values.rows_where(columns, keep)


def _doubt_expressions(found: Jobs, columns: dict[str, pa.Array], among: Mask, reading: Reading) -> None:
    """Warns of jobs whose RequestGPUs or AccountingGroup is an expression, since those are not worked out.

    An AccountingGroup that is made from AcctGroup says nothing new.
    """

    def is_expression(name: str, harmless: str) -> Mask:
        is_unread = values.unread(found.raw[name], columns[fields.FIELDS[name].name])
        return among & is_unread & ~values.mask(pc.match_substring_regex(found.raw[name], harmless, ignore_case=True))

    has_gpus = values.mask(pc.or_(columns["gpus_provisioned"].is_valid(), columns["assigned_gpus"].is_valid()))
    lacks_gpus = is_expression("RequestGPUs", "^(undefined|null)$") & ~has_gpus
    reading.warn(found.lines[lacks_gpus], kinds.GPUS_ARE_EXPRESSION)
    lacks_group = is_expression("AccountingGroup", '^(undefined|null|"")$|AcctGroup')
    reading.warn(found.lines[lacks_group], kinds.GROUP_IS_EXPRESSION)


def boundary(data: bytes, header: bytes) -> int:
    for start in (max(len(data) - NEAR_END, 0), 0):
        if ends := [found.end() for found in RECORD_END.finditer(data, start)]:
            return ends[-1]
    return _last_joined_record(data) if len(data) > MEBIBYTE else 0


def _last_joined_record(data: bytes) -> int:
    """The offset at which the last job begins, in per-job files that were joined with `cat`.

    They have no separator, and must still be cut between two jobs.
    """
    start = data.find(b"\n", len(data) - MEBIBYTE) + 1
    # Only names matter here, and as ASCII each byte keeps its place.
    buffer = Buffer(data[start : data.rfind(b"\n") + 1].decode("latin-1").encode("ascii", "replace"))
    attributes = classads.scan(buffer)
    places = classads.codes(attributes.names, fields.KNOWN)[attributes.name_of]
    lines = attributes.lines[as_text.record_starts(attributes, places)[0]]
    return start + int(buffer.line_starts[lines[-1]]) if len(lines) > 1 else 0


def header(data: bytes, earlier: bytes) -> bytes:
    """What the next chunk needs to know: the banner if records here end in one, and otherwise nothing."""
    last_line = data[-NEAR_END:].rstrip().rpartition(b"\n")[2]
    return BANNER if last_line.startswith(BANNER) else b""


def excerpt(lines: Sequence[str], index: int) -> Sequence[str]:
    for end in range(index, len(lines)):
        line = lines[end].rstrip()
        if line.startswith(("***", "}")) or (line.startswith(("{", "[")) and line.endswith(("}", "},", "]"))):
            return lines[index : end + 1]
        if not line:
            return lines[index : max(end, index + 1)]
    return lines[index:]


def _charged(record: Record) -> Record:
    """The record with its login added, and the group and the user that its AccountingGroup is made of."""
    whole = (record["accounting_group"] or "").partition("@")[0]
    group, _, user = whole.rpartition(".")
    if record["acct_group_user"]:
        group, user = whole[: len(record["acct_group"] or "")], ""
    return record | {
        "charged_group": group,
        "charged_user": user,
        "login": (record["owner_and_domain"] or "").partition("@")[0],
    }


UNKNOWN = rf"\b(?!(?:{'|'.join(fields.KNOWN)})\b)\w+"  # any such attribute can be a user's own
JSON_LIST = r'\[(?:[^]{"]|"(?:[^"\\\n]|\\.)*")*+'
PERSONAL = Personal(
    names=("owner", "acct_group_user", "charged_user", "login"),
    groups=("acct_group", "project_name", "charged_group"),
    mentions=("owner_and_domain", "accounting_group", "global_job_id"),
    since=("submitted_at",),
    keyed_text=rf"(?im)^{UNKNOWN} *=(?P<strings>.*)|{UNKNOWN}(?:{QUOTED}|\" *: *(?P<listed>{JSON_LIST}))",
    derive=_charged,
    pieces=json_objects("GlobalJobId"),
)

FORMAT = Format(
    name="htcondor_history",
    personal=PERSONAL,
    scheduler="HTCondor",
    evidence="jobs",
    row="a job in HTCondor's history, as read",
    columns=fields.COLUMNS,
    read=read,
    sql=("htcondor_history/spans",),
    opening=OPENING,
    chosen_by_users=("account",),
    group_by=("account",),
    dedupe_time=("submitted_at",),
    needed_for_seconds=3600,  # by the later parts of a parallel job
    has_only_ended_jobs=True,
    boundary=boundary,
    header=header,
    excerpt=excerpt,
)
