"""Gathers what every stage set aside or doubted into one table."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from assets import sql
from assets.errors import UsageError
from assets.formats import registry
from assets.months import month_of
from assets.parsed.files import PARSE_PROBLEMS, parsed_files, problems_file
from assets.raw.archive import open_archive
from assets.raw.catalog import LOST, START, Catalog, open_catalog
from assets.site.directory import Site
from assets.storage import database as db
from assets.storage.builds import Build
from assets.storage.database import Files, Row, Rows
from assets.storage.store import Store
from assets.storage.tables import INTEGER, TEXT, Table
from assets.usage.feeds import noted_spans
from assets.usage.spans import calendar
from assets.usage.tables import PROBLEMS, spans_table

ACKNOWLEDGED = "acknowledged"  # a kind of note in the catalog


class FileProblem(NamedTuple):
    cluster: str | None
    source_id: str | None
    source_file: str
    severity: str
    message: str | None
    source_line: int | None = None
    file_version: str | None = None  # so that another file in the same place is another problem


FILE_PROBLEM = dict.fromkeys(FileProblem._fields, TEXT) | {"source_line": INTEGER}


def plan_problems(naming_clusters: Sequence[Table], site: Site) -> list[Build]:
    parsed = [file for each in registry.formats() for file in parsed_files(site.store, each)]
    troubled = [file for file in parsed if file.has_problems]
    doubted = noted_spans(site.store, "problems_digest")
    times = {each.segment: each.last_at for file in parsed for each in file.segments}
    timeless = [each.segment for file in troubled for each in file.segments if each.problems and not each.last_at]
    with open_catalog(site.archive) as catalog:
        of_files = [*_file_problems(catalog), *_mixed_clusters(site.store, naming_clusters, site.config.owners)]
        acknowledged = {each: note.content for note in catalog.notes(ACKNOWLEDGED) for each in note.subject.split()}
        nearby = [(each, month_of(at, site.zone)) for each in timeless if (at := _time_near(catalog, each, times))]
    views: dict[str, Files | Rows] = {
        "of_files": Rows(FILE_PROBLEM, of_files),
        "of_lines": Files(PARSE_PROBLEMS, [problems_file(file.path) for file in troubled]),
        "acknowledged": Rows({"problem_id": TEXT, "reason": TEXT}, sorted(acknowledged.items())),
        "spans": Files(spans_table(), list(doubted)),
        "nearby": Rows({"source_segment": INTEGER, "month": TEXT}, nearby),
        "calendar": calendar("1990-01", "2099-12", site.zone),
    }
    inputs = sorted(each.key for file in troubled for each in file.segments if each.problems), list(doubted.values())
    return [Build(PROBLEMS, "all", sql.views("usage/problems"), views, inputs=inputs)]


def acknowledge(site: Site, ids: list[str], reason: str, *, with_alike: bool) -> int:
    """Returns how many problems that was. The caller holds the site's lock, and has checked the site."""
    with db.opened(site.store.views(PROBLEMS)) as database:
        rows = db.fetch(database, "select problem_id, cluster, severity, cause_of(message) from problems")
    kinds = {row.pop("problem_id"): tuple(row.values()) for row in rows}
    for unknown in set(ids) - kinds.keys():
        raise UsageError(f"there is no problem {unknown!r}; `corehours report problems` lists them")
    alike = {kinds[each] for each in ids} if with_alike else set()
    chosen = sorted(each for each, kind in kinds.items() if each in ids or kind in alike)
    with open_archive(site) as archive:
        archive.catalog.note(ACKNOWLEDGED, " ".join(chosen), reason)
    return len(chosen)


def _time_near(catalog: Catalog, segment_id: int, times: dict[int, float | None]) -> float | None:
    """A bad line that was appended on its own has its neighbours in the segments before and after it."""
    segment = catalog.segment(segment_id)
    while segment.parent != START and not times.get(segment.id):
        segment = catalog.segment(segment.parent)
    following = catalog.children(segment.cluster, segment.format, segment.stamp, segment_id)
    return times.get(segment.id) or next((times[each.id] for each in following if times.get(each.id)), None)


def _file_problems(catalog: Catalog) -> Iterator[FileProblem]:
    for seen in catalog.seen_files("problem is not null and not is_forgotten"):
        version = f"{seen.size} {seen.mtime_ns}"
        yield FileProblem(seen.cluster or None, None, seen.path, "rejected", seen.problem, file_version=version)
    for name in {segment.format for segment in catalog.segments("pack = ?", LOST)}:
        for each in (segment for segment in catalog.live_segments(name) if segment.pack == LOST):
            message = f"{each.lines:,} lines were lost from the archive; add the file again, and `verify --repair`"
            yield FileProblem(each.cluster, each.source_id, each.file, "rejected", message, each.first_line)
    for source in catalog.sources("head <> forgotten_head"):
        advice = f"`corehours forget {source.id}` withdraws the rest too, and `--undo` restores all of it"
        message = f"this file has grown since it was forgotten, and only what was added counts; {advice}"
        yield FileProblem(source.cluster, source.id, source.file, "warning", message)


def _mixed_clusters(store: Store, others: Sequence[Table], owners: Mapping[str, str]) -> Iterator[FileProblem]:
    """Clusters that hold the records of several, without having been told to."""
    first_seen: dict[str, dict[str, Row]] = defaultdict(dict)
    for footer in (
        each for table in (*map(spans_table, registry.OF_USAGE), *others) for each in store.footers(table).values()
    ):
        for row in footer.get("names", ()):
            first_seen[row["cluster"]].setdefault(row["scheduler_name"], row)
    for cluster, names in first_seen.items():
        unlisted = [name for name in names if name not in owners]
        if unlisted and len(names) > 1:
            quoted = [json.dumps(name, ensure_ascii=False) for name in unlisted]
            lines = " and ".join(f"`[clusters.{name}]` with `scheduler_names = [{name}]`" for name in quoted)
            message = f"records of several clusters are all counted as {cluster}; in corehours.toml, put {lines}"
            row = names[unlisted[-1]]
            yield FileProblem(cluster, row["source_id"], row["source_file"], "warning", message, row["source_line"])
