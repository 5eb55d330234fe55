"""The time that each extract covers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import PurePath
from typing import NamedTuple

from corehours.archive import stamps
from corehours.archive.catalog import SeenFile, open_catalog
from corehours.formats.format import Format
from corehours.months import Stretch, joined
from corehours.parsed.files import parsed_files
from corehours.parsed.summaries import Summary
from corehours.runs.feed_stats.stats import Feed
from corehours.site.directory import SiteDirectory


class ExtractTimes(NamedTuple):
    started_at: float
    ended_at: float
    ends: Sequence[Stretch] = ()  # of its jobs
    day: date | None = None  # if it is named for one
    is_exact: bool = False  # its name tells its window
    starts: Sequence[Stretch] = ()  # of its jobs


class Extracts(NamedTuple):
    """The time that each extract of one feed covers, and the days that its files are named for."""

    each: list[ExtractTimes]
    days: set[date]  # that files are named for, even files in which no job ended
    stated: list[Stretch]  # the windows that extracts state themselves, each widened to its extract's records


def extracts_of(site: SiteDirectory, feed: Feed) -> Extracts:
    sources = _sources(site, feed)
    paths, found = defaultdict(list), Extracts([], set(), [])
    for seen in _seen_logs(site, feed):
        paths[seen.source_id].append(name := PurePath(seen.path).name)
        if seen.cluster == feed.cluster and seen.head is None and (day := stamps.day_in(name)):  # an empty file
            found.days.add(day)
    for source_id, segments in sources.items():
        names = paths[source_id] or [PurePath(segments[0].source_file).name]
        days = set(filter(None, map(stamps.day_in, names))) if feed.format.is_log else set()
        found.days.update(days)
        has_records = _has_records_of(site, feed, segments)
        if has_records or segments[0].cluster == feed.cluster:
            found.each.extend(filter(None, map(_by_name, names)))
        if has_records and not all(map(stamps.lists_chosen_jobs, names)):
            found.each.extend(_by_content(feed.format, segments, min(days, default=None)))
            if windows := [window for each in segments for window in each.windows]:
                found.stated.append(hull([*windows, *(stretch for each in segments for stretch in each.ends)]))
    return found


def _sources(site: SiteDirectory, feed: Feed) -> dict[str, list[Summary]]:
    """The segments of each extract that could be read, in every folder that has records of the feed's cluster."""
    segments = [each for file in parsed_files(site.store, feed.format.name) for each in file.segments]
    folders = {each.cluster for each in segments if _has_records_of(site, feed, [each])}
    sources = defaultdict(list)
    for each in segments:
        if each.cluster in folders and (each.records or not each.rejected):
            sources[each.source_id].append(each)
    return sources


def _has_records_of(site: SiteDirectory, feed: Feed, segments: Sequence[Summary]) -> bool:
    return any(feed.cluster in each.clusters(site.config.cluster_of_name) for each in segments)


def _seen_logs(site: SiteDirectory, feed: Feed) -> list[SeenFile]:
    """Every file of the feed's format that the catalog has seen, if the format is a job log.

    Files with equal content are one source, so only the catalog has all their names.
    """
    if not feed.format.is_log:
        return []
    with open_catalog(site.archive) as catalog:
        return catalog.seen_files("format = ? and problem is null", feed.format.name)


def _by_name(name: str) -> ExtractTimes | None:
    window = stamps.window_in(name)
    return window and ExtractTimes(*window, is_exact=True)


def _by_content(extract_format: Format, segments: Sequence[Summary], day: date | None) -> Iterator[ExtractTimes]:
    ends = [stretch for each in segments for stretch in (each.ends if extract_format.is_log else each.covers)]
    if not ends:
        return
    if extract_format.evidence == "profiles":  # they list idle time too, so what they leave out is unknown
        yield from (ExtractTimes(*stretch) for stretch in joined(ends))
        return
    first, last = hull(ends)
    if extract_format.is_log and not extract_format.has_only_ended_jobs:
        # sacct lists a job that overlaps the window with its true end, which may be long after.
        last = max((each.ready_at for each in segments if each.ready_at), default=last)
    if first <= last:
        yield ExtractTimes(first, last, ends, day, starts=[stretch for each in segments for stretch in each.starts])


def hull(stretches: Sequence[Stretch]) -> Stretch:
    return min(start for start, _ in stretches), max(end for _, end in stretches)
