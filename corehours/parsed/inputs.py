"""Parsed files as the inputs of models."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from corehours.engine.files import fingerprint
from corehours.engine.inputs import Months, Part, Parts, Stored
from corehours.formats import registry
from corehours.months import UNDATED, bounds, month_of, month_range
from corehours.parsed.files import ParsedFile, beside, parsed_files
from corehours.parsed.summaries import SEGMENTS, Summary
from corehours.site.directory import SiteDirectory

KeysByFile = dict[str, dict[Path, list[str]]]  # by month: the keys of the segments that each file has for it


def all_records(format_name: str, view: str | None = None) -> Stored:
    def choose(site: SiteDirectory, months: Months) -> Parts:
        files = parsed_files(site.store, format_name)
        parts = [Part(file.path, [each.key for each in file.segments]) for file in files]
        return dict.fromkeys(months, parts)

    return _input(format_name, view, choose)


def records_by_month(format_name: str, view: str | None = None) -> Stored:
    """An input that gives each month the parsed files with a record whose dedupe time is in it.

    If the format looks back, it gives the earlier ones too.
    """
    return _input(format_name, view, lambda site, months: _parts_by_month(site, format_name))


def segments_by_month(format_name: str) -> Stored:
    """An input that gives each month the segments' summaries of the files that `records_by_month` gives it."""

    def choose(site: SiteDirectory, months: Months) -> Parts:
        chosen = _parts_by_month(site, format_name)
        return {month: [Part(beside(path, SEGMENTS), keys) for path, keys in chosen[month]] for month in chosen}

    return Stored("segments", lambda: SEGMENTS, choose, (format_name,))


def _input(format_name: str, view: str | None, choose: Callable[[SiteDirectory, Months], Parts]) -> Stored:
    return Stored(view or format_name, lambda: registry.load(format_name).table, choose, (format_name,))


def has_records(*format_names: str) -> Callable[[SiteDirectory], bool]:
    return lambda site: any(parsed_files(site.store, name) for name in format_names)


def months_of_records(*format_names: str) -> Callable[[SiteDirectory], Iterable[str]]:
    return lambda site: {month for name in format_names for month in _keys(parsed_files(site.store, name), site.zone)}


def _parts_by_month(site: SiteDirectory, format_name: str) -> Parts:
    files = parsed_files(site.store, format_name)
    keys = _keys(files, site.zone, registry.load(format_name).needed_for_seconds if files else 0)
    if files and registry.load(format_name).looks_back:
        return _with_earlier_months(keys)
    if UNDATED in keys and registry.load(format_name).has_undated_copies:
        _share_dateless(keys, files, site.zone)
    return {month: [Part(path, own) for path, own in keys[month].items()] for month in keys}


def _keys(files: list[ParsedFile], zone: str, later_by: float = 0) -> KeysByFile:
    keys: KeysByFile = defaultdict(lambda: defaultdict(list))
    for file in files:
        for summary in file.segments:
            for month in months_of(summary, zone, later_by):
                keys[month][file.path].append(summary.key)
    return keys


def months_of(summary: Summary, zone: str, later_by: float = 0) -> set[str]:
    months = {UNDATED} if summary.is_dateless else set()
    for start, end in summary.covers:
        first = month_of(start, zone)
        months.update([first] if start == end + later_by else month_range(first, month_of(end + later_by, zone)))
    return months


def _with_earlier_months(keys: KeysByFile) -> Parts:
    """For each month, its own files and those of all earlier months.

    One version stands for all segments so far, which may be very many.
    """
    parts, paths, so_far = {}, dict[Path, None](), ""
    for month in sorted(keys):
        paths |= dict.fromkeys(keys[month])
        so_far = fingerprint(so_far, sorted(key for own in keys[month].values() for key in own))
        first, *others = paths
        parts[month] = [Part(first, so_far), *(Part(path, []) for path in others)]
    return parts


def _share_dateless(keys: KeysByFile, files: list[ParsedFile], zone: str) -> None:
    """Adds to `keys` the segments that bring records with no dedupe time together with their copies.

    Such a record may have a copy whose dedupe time is in any month up to its own last time.
    """
    segments = [(file.path, each) for file in files for each in file.segments]
    dateless = [(path, each) for path, each in segments if each.is_dateless]
    last = max(each.last_at or 0 for _, each in dateless)
    for month, own in keys.items():
        if month == UNDATED:
            shared = [(path, each) for path, each in segments if each.covers and each.covers[0][0] <= last]
        else:
            start, _ = bounds(month, zone)
            shared = [(path, each) for path, each in dateless if (each.last_at or start) >= start]
        for path, each in shared:
            own[path].append(each.key)
