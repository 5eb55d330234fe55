"""Reads many small segments as one, since a reader costs milliseconds however little it is given."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from corehours.archive import stamps
from corehours.archive.catalog import Segment
from corehours.formats import registry, text, values
from corehours.formats.format import MEBIBYTE, STORAGE, Chunk, Format, Reading, Refusal
from corehours.formats.tokens import from_numpy
from corehours.parsed.segments import RecordTimes, as_table, check_times, read_bytes, summary_of, with_file_systems
from corehours.parsed.summaries import Summary

# Of a segment. Snapshots gain for longer, since each repeats the names in the one before.
MOST_LOG_BYTES, MOST_SNAPSHOT_BYTES = MEBIBYTE // 4, MEBIBYTE


def can_join(segment: Segment) -> bool:
    extract_format = registry.load(segment.format)
    if extract_format.looks_back or (extract_format.evidence == STORAGE and segment.stamp):
        is_dated = not segment.stamp.startswith(stamps.MODIFIED)  # else it gets a warning
        return is_dated and segment.first_line == 1 and 0 < segment.size < MOST_SNAPSHOT_BYTES
    return extract_format.has_lone_lines and not segment.is_open and segment.size < MOST_LOG_BYTES


def parse_together(
    segments: Sequence[Segment], contents: Sequence[bytes], keys: Sequence[str], zone: str
) -> tuple[pa.Table, list[Summary]] | None:
    """The records and summaries that `parse` would give for these segments, from one reading.

    It gives None if any has something to remark on, which only `parse` can do.
    """
    extract_format = registry.load(segments[0].format)
    if not all(each.endswith(b"\n") for each in contents):
        return None
    if extract_format.has_lone_lines:
        reading = _read_lines(extract_format, contents, zone)
    else:
        reading = _read_snapshots(extract_format, segments, contents, zone)
    if reading is None or reading.problems:
        return None
    earliest_read = min(segments, key=lambda segment: segment.read_at)
    records = check_times(as_table(extract_format.table, reading, segments[0]), reading, earliest_read, extract_format)
    above = np.cumsum([0, *(segment.lines for segment in segments)])
    lines = records["source_line"].to_numpy()
    segment_places = np.searchsorted(above, lines) - 1
    if reading.problems or (np.diff(segment_places) < 0).any():
        return None
    if extract_format.is_log and (len(records) + reading.ignored != above[-1] or (np.diff(lines) <= 0).any()):
        return None
    firsts = np.searchsorted(segment_places, np.arange(len(above)))
    times = RecordTimes.of(records, extract_format)
    is_detail = values.mask(records[extract_format.detail].combine_chunks()) if extract_format.detail else lines < 0
    summaries = []
    for place, (segment, key) in enumerate(zip(segments, keys, strict=True)):
        first, end = firsts[place : place + 2]
        if is_detail[first:end].all():
            return None
        summary = summary_of(segment, key, times.rows(first, end))
        if extract_format.is_log:
            summary = summary._replace(details=int(is_detail[first:end].sum()), ignored=segment.lines - summary.records)
        else:
            summary = summary._replace(covers=[reading.covers[place]], is_dateless=False)
        is_storage = extract_format.evidence == STORAGE
        summaries.append(with_file_systems(summary, records[first:end]) if is_storage else summary)
    first_lines = np.array([segment.first_line for segment in segments])
    origin = {
        "source_line": from_numpy(lines - above[segment_places] + first_lines[segment_places] - 1),
        "source_id": pa.array([segment.source_id for segment in segments]).take(segment_places),
        "source_file": pa.array([segment.file for segment in segments]).take(segment_places),
        "source_segment": pa.array([segment.id for segment in segments]).take(segment_places),
    }
    for name, column in origin.items():
        records = records.set_column(records.schema.get_field_index(name), name, column)
    return records, summaries


def _read_lines(extract_format: Format, contents: Sequence[bytes], zone: str) -> Reading | None:
    if not all(re.match(extract_format.opening, each) for each in contents):
        return None
    return read_bytes(extract_format, b"".join(contents), Chunk(b"", zone), is_first=False)


def _read_snapshots(
    extract_format: Format, segments: Sequence[Segment], contents: Sequence[bytes], zone: str
) -> Reading | None:
    """A reader of snapshots takes several chunks, and refuses them unless each is one snapshot."""
    chunks = [
        Chunk(text.without_banner(text.clean(data), extract_format), zone, stamp=stamps.time_of(segment.stamp, zone))
        for segment, data in zip(segments, contents, strict=True)
    ]
    if any(extract_format.begins_at(chunk.text) is None for chunk in chunks):
        return None
    try:
        return extract_format.read(*chunks)
    except Refusal:
        return None
