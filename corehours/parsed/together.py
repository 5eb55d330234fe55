"""Reads many small segments as one, since a reader costs milliseconds however little it is given."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from corehours.archive.catalog import Segment
from corehours.formats import registry, values
from corehours.formats.format import Chunk
from corehours.formats.tokens import from_numpy
from corehours.parsed.segments import RecordTimes, as_table, check_times, read_bytes, summary_of
from corehours.parsed.summaries import Summary


def parse_together(
    segments: Sequence[Segment], contents: Sequence[bytes], keys: Sequence[str], zone: str
) -> tuple[pa.Table, list[Summary]] | None:
    """The records and summaries that `parse` would give for these segments, from one reading.

    It gives None if any has something to remark on, which only `parse` can do.
    """
    extract_format = registry.load(segments[0].format)
    if not all(re.match(extract_format.opening, each) and each.endswith(b"\n") for each in contents):
        return None
    reading = read_bytes(extract_format, b"".join(contents), Chunk(b"", zone), is_first=False)
    earliest_read = min(segments, key=lambda segment: segment.read_at)
    records = check_times(as_table(extract_format.table, reading, segments[0]), reading, earliest_read, extract_format)
    above = np.cumsum([0, *(segment.lines for segment in segments)])
    lines = records["source_line"].to_numpy()
    if reading.problems or len(records) + reading.ignored != above[-1] or (np.diff(lines) <= 0).any():
        return None
    firsts = np.searchsorted(lines, above, side="right")
    times = RecordTimes.of(records, extract_format)
    is_detail = values.mask(records[extract_format.detail].combine_chunks()) if extract_format.detail else lines < 0
    summaries = []
    for segment, key, first, end in zip(segments, keys, firsts.tolist(), firsts[1:].tolist(), strict=False):
        if is_detail[first:end].all():
            return None
        summary = summary_of(segment, key, times.rows(first, end))
        summaries.append(
            summary._replace(details=int(is_detail[first:end].sum()), ignored=segment.lines - summary.records)
        )
    segment_places = np.repeat(np.arange(len(segments)), np.diff(firsts))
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
