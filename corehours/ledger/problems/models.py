"""Gathers what every stage set aside or doubted into one table."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from corehours.archive.catalog import LOST, START, Catalog, acknowledged_in, open_catalog
from corehours.archive.migrations.problem_ids import former_wordings
from corehours.coverage.models import COVERAGE
from corehours.engine.calendar import calendar
from corehours.engine.inputs import Months, Part, Parts, Stored, given
from corehours.engine.models import Model
from corehours.engine.store import WHOLE
from corehours.formats import registry
from corehours.ledger.storage.cut_readings import CUT_READINGS
from corehours.months import month_of
from corehours.parsed.files import beside, parsed_files
from corehours.parsed.summaries import PARSE_PROBLEMS, Summary
from corehours.problems import kinds
from corehours.runs.inputs import SPANS_WITH_PROBLEMS
from corehours.runs.runaways import RUNAWAYS
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, FLAG, INTEGER, MONTH, SOURCE, TEXT, flags, numbers, texts, types_of

NAMING_CLUSTERS = ("slurm_sacct", "slurm_events", "slurm_reservations")


class FileProblem(NamedTuple):
    cluster: str | None
    source_id: str | None
    source_file: str
    code: str
    detail: str | None
    source_line: int | None = None
    file_version: str | None = None  # so that another file in the same place is another problem


@given(*NAMING_CLUSTERS, **types_of(FileProblem))
def of_files(site: SiteDirectory, months: Months) -> Iterator[FileProblem]:
    """The problems of whole files: unreadable, lost from the archive, grown since forgotten, or of mixed clusters."""
    with open_catalog(site.archive) as catalog:
        yield from _in_archive(catalog)
    yield from _mixed_clusters(site)


def _in_archive(catalog: Catalog) -> Iterator[FileProblem]:
    for seen in catalog.seen_files("problem is not null and not is_forgotten"):
        version = f"{seen.size} {seen.mtime_ns}"
        yield FileProblem(
            seen.cluster or None, None, seen.path, kinds.UNREADABLE_FILE.code, seen.problem, None, version
        )
    for format_name in sorted({segment.format for segment in catalog.segments("pack = ?", LOST)}):
        for each in catalog.live_segments(format_name):
            if each.pack == LOST:
                lines = f"{each.lines:,}"
                yield FileProblem(
                    each.cluster, each.source_id, each.file, kinds.LOST_LINES.code, lines, each.first_line
                )
    for source in catalog.sources("head <> forgotten_head"):
        yield FileProblem(source.cluster, source.id, source.file, kinds.GROWN_SINCE_FORGOTTEN.code, source.id)


def _mixed_clusters(site: SiteDirectory) -> Iterator[FileProblem]:
    """A problem for each cluster that holds the records of several, without having been told to."""
    cluster_of_name = site.config.cluster_of_name
    first_seen: dict[str, dict[str, tuple[Summary, int]]] = defaultdict(dict)
    for format_name in NAMING_CLUSTERS:
        segments = [each for file in parsed_files(site.store, format_name) for each in file.segments]
        for summary in sorted(segments, key=lambda each: each.source_segment):
            for name, line in zip(summary.scheduler_names, summary.first_lines_by_name, strict=True):
                first_seen[cluster_of_name.get(name, summary.cluster)].setdefault(name, (summary, line))
    for cluster, names in first_seen.items():
        unlisted = sorted(name for name in names if name not in cluster_of_name)
        if unlisted and len(names) > 1:
            quoted = [json.dumps(name, ensure_ascii=False) for name in unlisted]
            lines = " and ".join(f"`[clusters.{name}]` with `scheduler_names = [{name}]`" for name in quoted)
            summary, line = names[unlisted[-1]]
            detail = f"{cluster}; in corehours.toml, put {lines}"
            yield FileProblem(cluster, summary.source_id, summary.source_file, kinds.MIXED_CLUSTERS.code, detail, line)


def _files_of_lines(site: SiteDirectory, months: Months) -> Parts:
    parts = []
    for name in registry.NAMES:
        for file in parsed_files(site.store, name):
            if keys := [each.key for each in file.segments if each.problems]:
                parts.append(Part(beside(file.path, PARSE_PROBLEMS), keys))
    return {WHOLE: parts}


@given(*registry.NAMES, source_segment=INTEGER, nearby_month=TEXT)
def nearby(site: SiteDirectory, months: Months) -> Iterator[tuple[int, str]]:
    """The month of each segment that has bad lines and no time of its own, taken from the segments around it.

    Such a segment comes from a bad line that was appended on its own.
    """
    segments = [each for name in registry.NAMES for file in parsed_files(site.store, name) for each in file.segments]
    times = {each.source_segment: each.last_at for each in segments}
    with open_catalog(site.archive) as catalog:
        for number in sorted(each.source_segment for each in segments if each.problems and not each.last_at):
            if at := _time_near(catalog, number, times):
                yield number, month_of(at, site.zone)


def _time_near(catalog: Catalog, segment_id: int, times: dict[int, float | None]) -> float | None:
    segment = catalog.segment(segment_id)
    while segment.parent != START and not times.get(segment.id):
        segment = catalog.segment(segment.parent)
    following = catalog.children(segment.cluster, segment.format, segment.stamp, segment_id)
    return times.get(segment.id) or next((times[each.id] for each in following if times.get(each.id)), None)


@given(code=TEXT, severity=TEXT, wording=TEXT, has_hours_at_stake=FLAG)
def problem_kinds(site: SiteDirectory, months: Months) -> list[tuple[str, str, str, bool]]:
    """Every kind of problem: its code, its severity, the wording of its message, and whether it bears on hours."""
    return [(each.code, each.severity, each.wording, each.has_hours_at_stake) for each in kinds.BY_CODE.values()]


@given(problem_id=TEXT, reason=TEXT)
def acknowledged(site: SiteDirectory, months: Months) -> list[tuple[str, str]]:
    """The id of each problem that was acknowledged, with the reason given."""
    return sorted(acknowledged_in(site.archive).items())


PROBLEMS = Model(
    "problems",
    "ledger",
    "a line or file that was set aside or doubted",
    (
        CLUSTER,
        MONTH.meaning("The month of its neighbours, if it has any."),
        *SOURCE,
        *texts(
            severity="`rejected`: set aside and not counted. `warning`: doubted, or still to be completed.",
            message="The cause, and what to do where something can be done. Its wording may change.",
            problem_id="Names the problem, for `corehours acknowledge`.",
        ),
        *flags(is_acknowledged="Someone has looked at it, so it no longer fails `--strict`, checks or `close`."),
        *texts(acknowledged_reason="What they said.", code="The [kind of problem](problems.md)."),
        *numbers(core_hours_at_stake="The hours that are lost or doubted; null if it is unknown how many."),
    ),
    reads=(
        Stored("of_lines", lambda: PARSE_PROBLEMS, _files_of_lines, registry.NAMES),
        *(of_files, SPANS_WITH_PROBLEMS, RUNAWAYS, CUT_READINGS, COVERAGE, nearby, calendar),
        *(problem_kinds, acknowledged, former_wordings),
    ),
    sql=("ledger/problems/found_problems", "archive/migrations/acknowledgements", "ledger/problems/problems"),
)
