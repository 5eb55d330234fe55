"""Spans as the inputs of models. The tables of `feed_stats` say which files a month needs."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from corehours.engine.database import Row
from corehours.engine.inputs import Months, Part, Parts, Stored
from corehours.engine.store import WHOLE
from corehours.formats import registry
from corehours.runs.feed_stats.tables import FEED_MONTHS_OF
from corehours.runs.kinds.table import KINDS_OF
from corehours.runs.spans.table import SPAN, SPANS_OF
from corehours.site.directory import SiteDirectory
from corehours.tables import Table


def _feed_months(site: SiteDirectory, formats: Collection[str] = registry.OF_USAGE) -> list[Row]:
    return site.store.rows(*(FEED_MONTHS_OF[name] for name in formats))


def reaching_spans(view: str, *formats: str, tables: Mapping[str, Table] = SPANS_OF) -> Stored:
    """For each month, the files with spans of these formats that bear on it, whichever month's they are."""

    def choose(site: SiteDirectory, months: Months) -> Parts:
        parts = defaultdict(list)
        for row in _feed_months(site, formats):
            if row["reached_month"]:
                path = site.store.path(tables[row["format"]], row["month"])
                parts[row["reached_month"]].append(Part(path, row["digest"]))
        return parts

    upstream = tuple(each[name].name for each in (tables, FEED_MONTHS_OF) for name in formats)
    return Stored(view, lambda: tables[formats[0]], choose, upstream)


REACHING_SPANS = reaching_spans("spans", *registry.OF_USAGE)
REACHING_KINDS = reaching_spans("kinds", *registry.OF_USAGE, tables=KINDS_OF)


def _all_spans(site: SiteDirectory, months: Months) -> Parts:
    return {WHOLE: [Part(path) for table in SPANS_OF.values() for path in site.store.files(table).paths]}


def _files_with(digest: str, site: SiteDirectory) -> list[Part]:
    """The files of spans that hold some rare kind of span, each with a digest of those spans alone."""
    rows = [row for row in _feed_months(site) if row[digest]]
    return [Part(site.store.path(SPANS_OF[row["format"]], row["month"]), row[digest]) for row in rows]


def _with_problems(site: SiteDirectory, months: Months) -> Parts:
    return {WHOLE: _files_with("problems_digest", site)}


def _with_subtasks(site: SiteDirectory, months: Months) -> Parts:
    """For each month, the files of spans that may hold sub-tasks of its runs.

    A sub-task starts between its run's dedupe time and its run's end.
    """
    files = _files_with("subtasks_digest", site)
    first_dedupe_months: dict[str, str] = {}
    for row in sorted(_feed_months(site), key=lambda row: row["month"]):
        if row["has_runs"]:
            first_dedupe_months.setdefault(row["reached_month"], row["month"])
    return {
        month: [each for each in files if first <= each.path.stem <= month]
        for month, first in first_dedupe_months.items()
    }


ALL_SPANS = Stored("spans", lambda: SPAN, _all_spans, REACHING_SPANS.upstream)
SPANS_WITH_PROBLEMS = Stored("spans", lambda: SPAN, _with_problems, REACHING_SPANS.upstream)
SPANS_WITH_SUBTASKS = Stored("subtasks", lambda: SPAN, _with_subtasks, REACHING_SPANS.upstream)
