"""Keeps a format's parsed files equal to its live segments, parsing only those that no file holds yet."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from corehours.archive.catalog import LOST, START, Segment, open_catalog
from corehours.archive.packs import read_segment
from corehours.engine.files import Draft, commit_all, draft_of, fingerprint, prune
from corehours.engine.parquet import read_rows, write_rows
from corehours.engine.runner import empty_file
from corehours.engine.workers import Workers
from corehours.formats import registry
from corehours.formats.format import MEBIBYTE, Format, Problem
from corehours.parsed.files import ParsedFile, beside, parsed_files, reader_version, version_of
from corehours.parsed.segments import parse
from corehours.parsed.summaries import PARSE_PROBLEMS, SEGMENTS, Summary
from corehours.parsed.together import can_join, parse_together
from corehours.site.directory import SiteDirectory

BATCH_BYTES = 48 * MEBIBYTE  # of extracts, for one parsed file
SMALL_BYTES = BATCH_BYTES // 4
MOST_SMALL_FILES = 8  # for each cluster; more are merged
PROCESS_BYTES, PROCESS_SEGMENTS = 1024 * MEBIBYTE, 500  # less of both does not repay starting processes
FEWEST_TOGETHER, MOST_TOGETHER, TOGETHER_BYTES = 8, 64, 8 * MEBIBYTE
MOST_FAILURES = 5  # in a row, of reading together; one flawed segment causes fewer
LEAST_SEGMENT_COST = 16 * 1024  # tiny segments cost time and memory beyond their bytes


class Held(NamedTuple):
    path: Path
    summary: Summary


class Wanted(NamedTuple):
    """A live segment, whose rows some parsed file must hold."""

    segment: Segment
    key: str
    header: bytes
    held: Held | None  # where its rows already are


@dataclass(frozen=True)
class Batch:
    archive: Path
    target: Path
    zone: str
    columns: dict[str, str]
    segments: list[Wanted]


def update_parsed(extract_format: Format, site: SiteDirectory, workers: Workers) -> int:
    """Brings a format's parsed files up to date, and returns how many segments it had to parse."""
    folder = site.store.folder(extract_format.table)
    kept, loose = _sort_out(parsed_files(site.store, extract_format.name), _wanted(site, extract_format))
    batches = [
        Batch(
            site.archive,
            folder / f"{fingerprint([each.key for each in segments])[:16]}.parquet",
            site.config.zone_of(segments[0].segment.cluster),
            site.config.cluster(segments[0].segment.cluster).columns,
            segments,
        )
        for segments in _in_batches(loose, workers.count)
    ]
    unparsed = [each.segment.size for each in loose if each.held is None]
    is_long = sum(unparsed) > PROCESS_BYTES or (len(unparsed) > PROCESS_SEGMENTS and not extract_format.has_lone_lines)
    with workers.as_processes() if is_long else nullcontext(workers) as parsers:
        for done, drafts in enumerate(parsers.map(write_drafts, batches), start=1):
            commit_all(drafts)
            workers.progress(f"Parsing {extract_format.name}", done, len(batches))
    paths = [file.path for file in kept] + [batch.target for batch in batches]
    prune(folder, paths or [empty_file(site.store, extract_format.table)])
    for table in (SEGMENTS, PARSE_PROBLEMS):
        prune(site.store.folder(table) / extract_format.name, [beside(path, table) for path in paths])
    return len(unparsed)


def is_parsed(extract_format: Format, site: SiteDirectory) -> bool:
    _, loose = _sort_out(parsed_files(site.store, extract_format.name), _wanted(site, extract_format))
    return all(each.held for each in loose)


def _wanted(site: SiteDirectory, extract_format: Format) -> dict[str, Wanted]:
    with open_catalog(site.archive) as catalog:
        live = [each for each in catalog.live_segments(extract_format.name) if each.pack != LOST]
        headers = {segment.id: segment.header for segment in live} | {START: b""}
        headers |= {each.parent: catalog.segment(each.parent).header for each in live if each.parent not in headers}
    versions = {cluster: _version(site, extract_format, cluster) for cluster in {segment.cluster for segment in live}}
    segments = {}
    for segment in live:
        key = f"{versions[segment.cluster]}-{segment.id}-{segment.source_id}-{int(segment.read_at)}"
        segments[key] = Wanted(segment, key, headers[segment.parent], None)
    return segments


def _version(site: SiteDirectory, extract_format: Format, cluster: str) -> str:
    """Changes with all that a cluster's rows are made from, besides their segments."""
    columns = sorted(site.config.cluster(cluster).columns.items()) if extract_format.takes_columns else []
    return fingerprint(reader_version(extract_format.name), cluster, site.config.zone_of(cluster), *columns)[:12]


def _sort_out(files: list[ParsedFile], wanted: dict[str, Wanted]) -> tuple[list[ParsedFile], list[Wanted]]:
    """The files that stay as they are, and the segments that need a new one."""
    loose = dict(wanted)
    whole: dict[str, list[ParsedFile]] = defaultdict(list)
    # Largest first: a run killed while merging leaves the merged file beside those it was made from.
    for file in sorted(files, key=lambda file: -len(file.segments)):
        if all(summary.key in loose for summary in file.segments):
            whole[file.cluster].append(file)
            for summary in file.segments:
                del loose[summary.key]
        else:
            loose |= _held_by(file, loose)
    kept = []
    for of_cluster in whole.values():
        small = [file for file in of_cluster if sum(_cost(summary.size) for summary in file.segments) < SMALL_BYTES]
        merged = small if len(small) > MOST_SMALL_FILES else []
        kept += [file for file in of_cluster if file not in merged]
        for file in merged:
            loose |= _held_by(file, wanted)
    return kept, sorted(loose.values(), key=lambda each: (each.segment.cluster, each.segment.id))


def _held_by(file: ParsedFile, segments: dict[str, Wanted]) -> dict[str, Wanted]:
    return {
        each.key: segments[each.key]._replace(held=Held(file.path, each))
        for each in file.segments
        if each.key in segments
    }


def _cost(size: int) -> int:
    return max(size, LEAST_SEGMENT_COST)


def _in_batches(segments: list[Wanted], workers: int) -> Iterator[list[Wanted]]:
    """Divides segments into batches of one size, and as many for each worker, so that all finish together."""
    share = sum(_cost(each.segment.size) for each in segments) / workers
    batches_each = 1 + share // BATCH_BYTES
    full = max(2 * SMALL_BYTES, share / batches_each)  # so that even one that falls short needs no merging
    batch: list[Wanted] = []
    size = 0.0
    for each in segments:
        if batch and each.segment.cluster != batch[0].segment.cluster:
            yield batch
            batch, size = [], 0
        elif size >= full:
            yield batch
            batch, size = [], size % full  # the next one makes up for the surplus
        batch.append(each)
        size += _cost(each.segment.size)
    if batch:
        yield batch


def write_drafts(batch: Batch) -> list[Draft]:
    """Writes a batch's parsed files as drafts, and returns them in the order to commit them.

    The records come last, since their file vouches for the others.
    """
    records, problems, summaries = [], [], []
    for together, own in _small_ones_together(batch):
        records.append(together)
        summaries += own
    done = {summary.source_segment for summary in summaries}
    held: dict[Path, list[Summary]] = defaultdict(list)
    for each in batch.segments:
        if each.held:
            held[each.held.path].append(each.held.summary)
        elif each.segment.id not in done:
            data = read_segment(batch.archive, each.segment)
            parsed = parse(each.segment, data, each.header, batch.zone, each.key, batch.columns)
            records.append(parsed.records)
            summaries.append(parsed.summary)
            problems += [_problem_rows(each.segment, parsed.problems)] if parsed.problems else []
    format_name = batch.segments[0].segment.format
    table = registry.load(format_name).table
    for path, carried in held.items():
        records.append(_rows_of(path, carried).cast(table.schema))
        summaries += carried
        if any(summary.problems for summary in carried):
            problems.append(_rows_of(beside(path, PARSE_PROBLEMS), carried))
    summary_rows = pa.table(list(zip(*summaries, strict=True)), schema=SEGMENTS.schema)
    drafts = []
    for each_table, parts, target in (
        (PARSE_PROBLEMS, problems, beside(batch.target, PARSE_PROBLEMS)),
        (SEGMENTS, [summary_rows], beside(batch.target, SEGMENTS)),
        (table, records, batch.target),
    ):
        if parts:
            drafts.append(Draft(draft_of(target), target))
            write_rows(drafts[-1].path, each_table, [pa.concat_tables(parts)], version_of(format_name, batch.target))
    return drafts


def _problem_rows(segment: Segment, problems: list[Problem]) -> pa.Table:
    origin = {
        "cluster": segment.cluster,
        "source_id": segment.source_id,
        "source_file": segment.file,
        "source_segment": segment.id,
    }
    rows = [
        origin
        | {
            "source_line": each.line,
            "nearby_at": each.at,
            "code": each.kind.code,
            "detail": each.detail,
            "core_hours_at_stake": each.core_hours,
        }
        for each in problems
    ]
    return pa.Table.from_pylist(rows, PARSE_PROBLEMS.schema)


def _small_ones_together(batch: Batch) -> Iterator[tuple[pa.Table, list[Summary]]]:
    """The records and summaries of a batch's small segments, parsed many at a time.

    A group with a flaw is halved, until the flawed ones are few enough to be read one by one. Where all seem to have
    one, it gives up.
    """
    small = [each for each in batch.segments if not each.held and can_join(each.segment)]
    count = min(MOST_TOGETHER, TOGETHER_BYTES // max((_cost(each.segment.size) for each in small), default=1))
    groups = [small[start : start + count] for start in range(0, len(small), count)]
    failures = 0
    while groups and failures < MOST_FAILURES:
        if len(group := groups.pop(0)) >= FEWEST_TOGETHER:
            segments = [each.segment for each in group]
            contents = [read_segment(batch.archive, segment) for segment in segments]
            if parsed := parse_together(segments, contents, [each.key for each in group], batch.zone):
                failures = 0
                yield parsed
            else:
                failures += 1
                groups[:0] = group[: len(group) // 2], group[len(group) // 2 :]


def _rows_of(path: Path, summaries: list[Summary]) -> pa.Table:
    rows = read_rows(path)
    return rows.filter(pc.is_in(rows["source_segment"], pa.array([summary.source_segment for summary in summaries])))
