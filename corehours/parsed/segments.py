"""Reads one archived segment. The result depends only on it, the cluster's zone and columns, and the reader."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.archive import stamps
from corehours.archive.catalog import Segment
from corehours.formats import registry, text, values
from corehours.formats.format import MEBIBYTE, MOST_REJECTIONS, STORAGE, Chunk, Format, Problem, Reading, Refusal
from corehours.formats.listings import Listing
from corehours.formats.times import by_quarter_hour
from corehours.formats.tokens import from_numpy
from corehours.formats.values import times_of
from corehours.months import DAY, EARLIEST, HOUR, Stretch, clip, local_time
from corehours.parsed import mistakes
from corehours.parsed.problems import placed_in_time, rejections
from corehours.parsed.summaries import FINEST_SILENCE, Summary
from corehours.problems import kinds
from corehours.tables import Table

LONGEST_RUN = 3 * 365.25 * DAY
CHECKED_TIMES = ("submitted_at", "started_at", "ended_at", "snapshot_at")


@dataclass(frozen=True)
class Parsed:
    records: pa.Table
    problems: list[Problem]  # with the file's line numbers, and the time of their neighbours
    summary: Summary


class RecordTimes(NamedTuple):
    """The times of each record that a summary is made from, in epoch seconds."""

    latest: values.Floats
    dedupe_time: values.Floats
    start: values.Floats  # of a job
    end: values.Floats
    ready: values.Floats  # when it was submitted, or became eligible if that is later

    @classmethod
    def of(cls, records: pa.Table, extract_format: Format) -> "RecordTimes":
        start, end = (times_of(records, [name] if extract_format.is_log else []) for name in ("started_at", "ended_at"))
        ready = np.fmax(times_of(records, ["submitted_at"]), times_of(records, ["eligible_at"]))
        if extract_format.detail and len(records):
            is_detail = values.mask(records[extract_format.detail].combine_chunks())
            start, end, ready = (np.where(is_detail, np.nan, each) for each in (start, end, ready))
        latest, dedupe_time = times_of(records, CHECKED_TIMES[::-1]), times_of(records, extract_format.dedupe_time)
        return cls(latest, dedupe_time, start, end, ready)

    def rows(self, first: int, end: int) -> "RecordTimes":
        return RecordTimes(*(each[first:end] for each in self))


def parse(segment: Segment, data: bytes, header: bytes, zone: str, key: str, columns: Mapping[str, str]) -> Parsed:
    extract_format = registry.load(segment.format)
    stamp = stamps.time_of(segment.stamp, zone)
    context = Chunk(b"", zone, header, stamp, columns)
    reading = read_bytes(extract_format, data, context, is_first=segment.first_line == 1)
    records = as_table(extract_format.table, reading, segment)
    if segment.first_line == 1:
        mistakes.warn_of_no_jobs(extract_format, records, reading, segment.file)
    if segment.is_open and extract_format.is_log:
        records = _hold_back_unfinished(records, reading, data)
    records = check_times(records, reading, segment, extract_format)
    if segment.stamp.startswith(stamps.MODIFIED) and reading.covers:
        reading.warn([1], kinds.DATED_BY_MODIFICATION)
    times = RecordTimes.of(records, extract_format)
    problems = placed_in_time(reading, records["source_line"].to_numpy(), times.latest, stamp, zone)
    details = pc.sum(records[extract_format.detail]).as_py() or 0 if extract_format.detail else 0
    summary = summary_of(segment, key, times)._replace(
        details=details,
        ignored=reading.ignored,
        rejected=rejections(reading),
        problems=len(problems),
        capacity=reading.capacity,
        windows=clip(reading.windows, (EARLIEST, segment.read_at)),
    )
    if not extract_format.is_log:
        covers = sorted({(float(start), float(end)) for start, end in reading.covers})
        summary = summary._replace(covers=covers, is_dateless=False, last_at=summary.last_at or stamp)
    if extract_format.evidence == STORAGE:
        summary = with_file_systems(summary, records)
    above = segment.first_line - 1
    lines = from_numpy(records["source_line"].to_numpy() + above)
    records = records.set_column(records.schema.get_field_index("source_line"), "source_line", lines)
    if extract_format.cluster_column:
        summary = _with_scheduler_names(summary, records, extract_format.cluster_column, extract_format.detail)
    return Parsed(records, [replace(problem, line=problem.line + above) for problem in problems], summary)


def _with_scheduler_names(summary: Summary, records: pa.Table, column: str, detail: str | None) -> Summary:
    named = records.select([column, "source_line"])
    if detail:
        named = named.filter(pc.invert(records[detail]))
    counted = pc.value_counts(named[column].drop_null())
    names = counted.field("values").to_pylist()
    first_lines = [named["source_line"][pc.index(named[column], name).as_py()].as_py() for name in names]
    return summary._replace(
        scheduler_names=names, records_by_name=counted.field("counts").to_pylist(), first_lines_by_name=first_lines
    )


def with_file_systems(summary: Summary, records: pa.Table) -> Summary:
    """A summary of readings in which each of `covers` is of one file system."""
    names = records["file_system"].fill_null("")
    if len(different := names.unique().to_pylist()) == 1:
        return summary._replace(file_systems=different * len(summary.covers))
    times = times_of(records, ["snapshot_at"])
    read = [(name, at) for name in different for at in by_quarter_hour(times[pc.equal(names, name).to_numpy()])]
    return summary._replace(covers=[(at, at) for _, at in read], file_systems=[name for name, _ in read])


def summary_of(segment: Segment, key: str, times: RecordTimes) -> Summary:
    """A segment's summary, as for a job log that holds nothing but sound runs. Callers fill in what differs."""
    return Summary(
        cluster=segment.cluster,
        source_segment=segment.id,
        key=key,
        source_id=segment.source_id,
        source_file=segment.file,
        digest=segment.digest[:16],
        size=segment.size,
        records=len(times.latest),
        details=0,
        ignored=0,
        rejected=0,
        problems=0,
        covers=_stretches(times.dedupe_time, 7 * DAY),  # close enough to tell which months have any
        ends=_stretches(times.end, FINEST_SILENCE),
        starts=_stretches(times.start, HOUR),
        ready_at=_latest(times.ready[times.ready <= segment.read_at + DAY]),
        capacity=[],
        is_dateless=bool(np.isnan(times.dedupe_time).any()),
        last_at=_latest(times.latest),
    )


def read_bytes(extract_format: Format, data: bytes, context: Chunk, *, is_first: bool) -> Reading:
    """The reader's answer for bytes as they are on disk. A refusal is one rejection, on the first line."""
    try:
        return read_or_refuse(extract_format, data, context, is_first=is_first)
    except Refusal as refusal:
        if isinstance(refusal, Listing) and not is_first:
            return Reading(ignored=1)
        return Reading(problems=[Problem(1, kinds.WRONG_CONTENT, str(refusal))])


def read_or_refuse(extract_format: Format, data: bytes, context: Chunk, *, is_first: bool) -> Reading:
    if len(data) > extract_format.record_limit and b"\n" not in data:
        raise Refusal(f"a record is larger than the limit of {extract_format.record_limit // MEBIBYTE} MiB")
    cleaned = text.clean(data)
    is_table = extract_format.takes_columns or extract_format.evidence == STORAGE  # its rows look like nothing
    if not ((is_table and context.header) or (extract_format.takes_columns and context.columns)):
        mistakes.refuse_other_content(extract_format, cleaned)
    if is_first:
        cleaned = text.without_banner(cleaned, extract_format)
    reading = extract_format.read(replace(context, text=cleaned, header=text.clean(context.header)))
    if 0 < len(reading.problems) <= MOST_REJECTIONS:
        lines = cleaned.split(b"\n")
        reading.problems = [each for each in reading.problems if not _is_prompt(extract_format, lines[each.line - 1])]
    return reading


def _is_prompt(extract_format: Format, line: bytes) -> bool:
    return text.is_prompt(line) and extract_format.begins_at(line) is None


def as_table(table: Table, reading: Reading, segment: Segment) -> pa.Table:
    count = len(reading.records.get("source_line", ()))
    origin = {"cluster": segment.cluster, "source_id": segment.source_id, "source_file": segment.file}
    columns = reading.records | {name: pa.repeat(value, count) for name, value in origin.items()}
    columns["source_segment"] = pa.repeat(segment.id, count)
    arrays = [columns[each.name] if each.name in columns else pa.nulls(count, each.type) for each in table.schema]
    return pa.Table.from_arrays(arrays, schema=table.schema)


def _hold_back_unfinished(records: pa.Table, reading: Reading, data: bytes) -> pa.Table:
    """Drops a live log's half-written last record, with a warning in place of its rejection.

    Once the file grows, this segment is replaced.
    """
    last_line = None if data.endswith(b"\n") else data.count(b"\n") + 1
    for (kind, cause), lines in reading.unlisted.items():
        if lines[-1] == last_line:
            reading.problems.append(Problem(lines.pop(), kind, cause))
    waiting = {
        problem.line
        for problem in reading.problems
        if problem.is_unfinished or (problem.severity == "rejected" and problem.line == last_line)
    }
    if not waiting:
        return records
    causes = {problem.line: problem.detail.partition(";")[0] for problem in reading.problems if problem.line in waiting}
    reading.problems = [problem for problem in reading.problems if problem.line not in waiting]
    reading.problems += [Problem(line, kinds.UNFINISHED_RECORD, cause) for line, cause in causes.items()]
    return records.filter(from_numpy(~np.isin(records["source_line"].to_numpy(), list(waiting))))


def check_times(records: pa.Table, reading: Reading, segment: Segment, extract_format: Format) -> pa.Table:
    latest = segment.read_at + DAY
    times = {name: times_of(records, [name]) for name in CHECKED_TIMES}
    causes: dict[int, str] = {}
    for name, each in times.items():
        for row in np.flatnonzero((each < EARLIEST) | (each > latest)).tolist():
            causes[row] = f"{name} {_implausible(each[row])}"
    if extract_format.is_log:
        lasted = times["ended_at"] - times["started_at"]
        causes = dict.fromkeys(np.flatnonzero(lasted < 0).tolist(), "the run ends before it starts") | causes
        causes = dict.fromkeys(np.flatnonzero(lasted > LONGEST_RUN).tolist(), "the run lasts over three years") | causes
    wrong = [at for stretch in reading.covers for at in stretch if not EARLIEST <= at <= latest]
    reading.covers = [
        (max(start, EARLIEST), min(end, latest)) for start, end in reading.covers if start <= latest and end >= EARLIEST
    ]
    if wrong and not causes:
        reading.reject([1], f"its time {_implausible(wrong[0])}", kinds.IMPLAUSIBLE_TIME)
    if not causes:
        return records
    lines = records["source_line"].to_numpy()
    reading.problems += [Problem(int(lines[row]), kinds.IMPLAUSIBLE_TIME, cause) for row, cause in causes.items()]
    return records.filter(from_numpy(~np.isin(np.arange(len(records)), list(causes))))


def _implausible(at: float) -> str:
    return "is before 1990" if at < EARLIEST else f"is in the future, in {local_time(min(at, 2.5e11), 'UTC'):%Y-%m}"


def _stretches(times: values.Floats, silence: float) -> list[Stretch]:
    """The stretches that these times form, joined unless they are further apart than `silence`."""
    if not len(times := np.sort(times[~np.isnan(times)])):
        return []
    is_apart = times[1:] - times[:-1] > silence
    firsts, lasts = [times.item(0), *times[1:][is_apart].tolist()], [*times[:-1][is_apart].tolist(), times.item(-1)]
    return list(zip(firsts, lasts, strict=True))


def _latest(times: values.Floats) -> float | None:
    return float(np.nanmax(times)) if np.isfinite(times).any() else None
