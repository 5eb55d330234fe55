"""The Parallel Workloads Archive's Standard Workload Format: a header of comments, then 18 numbers for each job."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.format import Chunk, Format, Reading, Refusal, after_last_line
from corehours.formats.personal import Personal
from corehours.formats.tokens import Buffer, Mask, from_numpy
from corehours.formats.values import Floats
from corehours.months import DAY, EARLIEST, Stretch
from corehours.problems import kinds
from corehours.tables import INTEGER, flags, instants, integers, numbers

FIELDS = (
    *integers(job_number="A counter. The pieces of a checkpointed job share one."),
    *numbers(
        submit_seconds="Submit time, from the header's `UnixStartTime`.",
        wait_seconds="From submission to start.",
        run_seconds="Wall-clock time.",
    ),
    *integers(processors="Processors allocated."),
    *numbers(average_cpu_seconds="CPU time for each processor.", used_memory_kb="Memory used for each processor."),
    *integers(requested_processors="Processors requested."),
    *numbers(requested_seconds="Time requested.", requested_memory_kb="Memory requested for each processor."),
    *integers(
        status="1 completed, 0 failed, 5 cancelled; 2 a piece, 3 and 4 the last piece of a completed or failed job.",
        user_number="User.",
        group_number="Group.",
        application_number="Application.",
        queue_number="Queue; 0 is usually interactive.",
        partition_number="Partition.",
        preceding_job_number="The job that this one waited for.",
    ),
    *numbers(think_seconds="From that job's end to this submission."),
)
DERIVED = (
    *instants(
        submitted_at="When the job was submitted; the same for all its pieces.",
        started_at="Submission plus any known wait; null if the run time is unknown.",
        ended_at="The start plus the run time; without one, the end of the wait.",
    ),
    *flags(is_piece="One stretch of a job that was checkpointed or swapped out."),
)
PIECES, MORE_TO_COME = (2, 3, 4), 2
MOST_LINES_HELD_BACK = 10_000

TITLE = rb";[ \t]*(?:Version|Computer|Installation|UnixStartTime|MaxJobs|MaxRecords|MaxProcs|MaxNodes)[ \t]*:"
OPENING = TITLE + rb"|[ \t]*\d+(?:[ \t]+-?\d[\d.]*){10}[ \t]"
COMMENTS = re.compile(rb";[^\n]*+(?:\s*+;[^\n]*+)*+")
MONTHS = (b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec")
# As `date` prints it: Fri Oct 01 00:00:03 PDT 1993
DATE = rb"\w{3} +(%b) +(\d\d?) +(\d\d?):(\d\d):(\d\d) +(?:(\S+) +)?(\d{4})" % b"|".join(MONTHS)
EXTENDED = (
    "this is not standard SWF, but a trace whose lines have over 18 fields; if the first 18 are SWF's, keep those: "
    "awk '!/^;/ && NF > 18 { NF = 18 } 1' FILE"
)
NO_ORIGIN = (
    "the header does not say when the trace begins; add a line like `; UnixStartTime: 749458803` above the jobs, "
    "with the epoch seconds that submit times count from"
)


class Trace(NamedTuple):
    header: bytes
    line: int
    text: bytes


def read(chunk: Chunk) -> Reading:
    reading = Reading()
    traces = [trace for trace in _traces(chunk.text, chunk.header) if trace.text.strip()]
    batches = []
    for trace in traces:
        try:
            batches.append(_read_trace(trace, reading, chunk.zone))
        except Refusal as refusal:
            if len(traces) == 1:
                raise
            reading.reject([trace.line], str(refusal), kinds.WRONG_CONTENT)
    reading.records = values.stacked(batches)
    return reading


def _headers(data: bytes) -> list[re.Match[bytes]]:
    return [found for found in COMMENTS.finditer(data) if re.search(TITLE, found[0])]


def _traces(text: bytes, header: bytes) -> Iterator[Trace]:
    """The traces in a text: one for each header, since joined traces count from different origins."""
    line, position = 1, 0
    for found in _headers(text):
        yield Trace(header, line, text[position : found.start()] + b"\n")
        line, position, header = line + text.count(b"\n", position, found.end()), found.end(), found[0]
    yield Trace(header, line, text[position:])


def _stated(header: bytes, name: bytes) -> int | None:
    found = re.findall(rb";[ \t]*%b[ \t]*:[ \t]*(\d{1,11})(?!\S)" % name, header)
    return int(found[-1]) if found else None


def _stated_time(header: bytes, name: bytes) -> datetime | None:
    """A time as the trace's own clock showed it. It has a zone only if that is UTC: other short names are ambiguous."""
    if not (found := re.search(rb";[ \t]*%b[ \t]*:[ \t]*%b" % (name, DATE), header)):
        return None
    month, *numbers, zone, year = found.groups()
    day, hour, minute, second = map(int, numbers)
    try:
        stated = datetime(int(year), MONTHS.index(month) + 1, day, hour, minute, second)
    except ValueError:
        return None
    return stated.replace(tzinfo=UTC) if zone in (b"UTC", b"GMT") else stated


def _clock(header: bytes, start: datetime | None, origin: int, zone: str) -> tzinfo:
    """The zone of the header's times: the one that it names, else the one in which the trace starts at its origin."""
    if named := re.search(rb";[ \t]*TimeZoneString[ \t]*:[ \t]*([\w/+-]+)", header):
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(named[1].decode())
    if start and start.replace(tzinfo=ZoneInfo(zone)).timestamp() != origin:
        offset = start.replace(tzinfo=UTC).timestamp() - origin
        if abs(offset) < DAY and not offset % 900:
            return timezone(timedelta(seconds=offset))
    return ZoneInfo(zone)


def _window(header: bytes, origin: int, zone: str) -> Stretch | None:
    """The time from `StartTime` to `EndTime`. The origin alone states none: it may be any time before the jobs."""
    start, end = _stated_time(header, b"StartTime"), _stated_time(header, b"EndTime")
    if not start and (not end or origin < EARLIEST):
        return None
    clock = _clock(header, start, origin, zone)
    since = start.replace(tzinfo=start.tzinfo or clock).timestamp() if start else float(origin)
    return since, end.replace(tzinfo=end.tzinfo or clock).timestamp() if end else since + 1


def _read_trace(trace: Trace, reading: Reading, zone: str) -> dict[str, pa.Array]:
    text = pc.ascii_trim_whitespace(Buffer(re.sub(rb";[^\n]*", b"", trace.text)).lines())
    words = pc.ascii_split_whitespace(values.unless(text, ""))
    counts, lines = np.diff(words.offsets.to_numpy()), np.arange(len(text)) + trace.line
    is_job = counts == len(FIELDS)
    if not is_job.any() and (counts > len(FIELDS)).any():
        raise Refusal(EXTENDED)
    if (origin := _stated(trace.header, b"UnixStartTime")) is None:
        raise Refusal(NO_ORIGIN)
    if capacity := _stated(trace.header, b"MaxProcs"):
        reading.capacity.append((max(float(origin), EARLIEST), float(capacity)))
    if window := _window(trace.header, origin, zone):
        reading.windows.append(window)
    for count in np.unique(counts[~is_job & (counts > 0)]):
        reading.reject(lines[counts == count], f"the line has {count} fields, not {len(FIELDS)}")

    cells = values.floats(values.numbers(words.filter(from_numpy(is_job)).flatten())).reshape(-1, len(FIELDS))
    lines, is_whole = lines[is_job], np.array([column.type == INTEGER for column in FIELDS])
    is_unread = ~(np.abs(cells) < 1e15) | (is_whole & (cells != np.floor(cells)))
    first_unread = np.where(is_unread.any(axis=1), is_unread.argmax(axis=1), -1)
    for place, column in enumerate(FIELDS):
        cause = f"the field {column.name} is not a number of its kind"
        reading.reject(lines[first_unread == place], cause, kinds.BAD_VALUE)
    cells, lines = cells[~is_unread.any(axis=1)], lines[~is_unread.any(axis=1)]
    field = dict(zip((column.name for column in FIELDS), np.where(cells < 0, np.nan, cells).T, strict=True))

    is_piece = np.isin(field["status"], PIECES)
    submit, start = field["submit_seconds"].copy(), field["submit_seconds"] + np.nan_to_num(field["wait_seconds"])
    orphans = _place_pieces(field, submit, start, np.isin(field["job_number"], field["job_number"][is_piece]))
    reading.warn(lines[orphans], kinds.PIECE_ALONE)
    reading.reject(lines[np.isnan(submit)], "the job has no submit time", kinds.BAD_VALUE)
    columns = {
        column.name: (values.integer_column if column.type == INTEGER else values.number_column)(field[column.name])
        for column in FIELDS
    }
    # `instants` takes zero for never, which here would hide a time in 1970 from the check of times.
    start = np.maximum(origin + start, 1)
    columns |= {
        "submitted_at": values.instants(np.maximum(origin + submit, 1)),
        "started_at": values.instants(np.where(np.isnan(field["run_seconds"]), np.nan, start)),
        "ended_at": values.instants(start + np.nan_to_num(field["run_seconds"])),
        "is_piece": from_numpy(is_piece),
        "source_line": from_numpy(lines),
    }
    return values.rows_where(columns, ~np.isnan(submit))


def _place_pieces(field: dict[str, Floats], submit: Floats, start: Floats, has_pieces: Mask) -> list[int]:
    """Gives pieces their job's submit time, and puts each after the one before. Returns last pieces that have none."""
    status, wait, run = field["status"], np.nan_to_num(field["wait_seconds"]), np.nan_to_num(field["run_seconds"])
    latest: dict[float, int] = {}
    orphans = []
    for row in np.flatnonzero(has_pieces).tolist():
        before = latest.get(field["job_number"][row])
        latest[field["job_number"][row]] = row
        if status[row] not in PIECES:
            continue
        if before is None:
            orphans += [row] if status[row] != MORE_TO_COME and not np.isnan(submit[row]) else []
            continue
        end = start[before] + run[before]
        if status[before] == MORE_TO_COME:
            submit[row] = submit[before]
            start[row] = start[row] if start[row] >= end else end + wait[row]
        elif status[before] not in PIECES and not submit[row] > end:
            submit[row] = submit[before]
            start[row] = submit[row] + wait[row] if np.isnan(start[row]) else start[row]
    return orphans


def last_header(data: bytes, header: bytes) -> bytes:
    found = _headers(data)
    return found[-1][0] if found else header


def boundary(data: bytes, header: bytes) -> int:
    """The offset at which a trace may be cut: before the last job, and never inside a header.

    More of that job's pieces may follow.
    """
    start = end = after_last_line(data, header)
    if _stated(last_header(data, header), b"UnixStartTime") is None and COMMENTS.sub(b"", data[:end]).strip():
        return end
    job = None
    for _ in range(MOST_LINES_HELD_BACK):
        above = data.rfind(b"\n", 0, max(start - 1, 0)) + 1
        number = data[above:start].removeprefix(b"\xef\xbb\xbf").partition(b";")[0].split()[:1]
        job = job or number
        if not start or (number and number != job):
            return start
        start = above
    return end


PERSONAL = Personal(names=("user_number",), since=("submitted_at",))

FORMAT = Format(
    name="swf",
    personal=PERSONAL,
    scheduler="Standard Workload Format",
    evidence="jobs",
    row="a job, or a piece of one, in the Standard Workload Format",
    columns=(*FIELDS, *DERIVED),
    read=read,
    sql=("swf/spans",),
    opening=OPENING,
    group_by=("unix_group",),
    dedupe_time=("submitted_at",),
    has_only_ended_jobs=True,
    boundary=boundary,
    header=last_header,
)
