"""Withdraws a mistaken file's records, and restores them. The archived bytes stay either way."""

import os
from pathlib import Path

from corehours.archive.catalog import LOST, Catalog, SeenFile, Segment, Source
from corehours.archive.extracts import name_in
from corehours.archive.packs import read_segment
from corehours.archive.writer import open_archive
from corehours.errors import UsageError
from corehours.formats import registry
from corehours.site.directory import SiteDirectory


def forget(site: SiteDirectory, targets: list[str], cluster: str | None, *, undo: bool) -> list[str]:
    """Withdraws the targets' records, or with `undo` restores them, and returns what was touched, in words.

    Targets are paths or sources' ids; with none, the whole cluster.
    """
    with open_archive(site) as archive:
        catalog = archive.catalog
        found = [_find(site.root, catalog, target, cluster) for target in targets] or [_whole_cluster(catalog, cluster)]
        touched = []
        for contents, unreadable in found:
            for source_id, head in contents:
                (source,) = catalog.sources("id = ?", source_id)
                forgotten = None if undo else max(head, source.forgotten_head or head)
                if forgotten != source.forgotten_head:
                    catalog.save_source(source._replace(forgotten_head=forgotten))
                    _end_for_good(site.archive, catalog, catalog.segment(head))
                    touched.append(_describe(source))
            for seen in unreadable:
                if seen.is_forgotten == undo:
                    catalog.save(seen._replace(is_forgotten=not undo))
                    touched.append(f"the problem with {seen.path}")
    return touched


Found = tuple[list[tuple[str, int]], list[SeenFile]]  # sources, each up to a segment; and unreadable files


def _end_for_good(archive: Path, catalog: Catalog, last: Segment) -> None:
    """Closes a log's last segment, if it ends with a whole line.

    Growth replaces an open segment, which would bring the log's last forgotten record back.
    """
    is_open_log = last.is_open and registry.load(last.format).is_log
    if is_open_log and last.pack != LOST and read_segment(archive, last).endswith(b"\n"):
        catalog.save(last._replace(is_open=False))


def _describe(source: Source) -> str:
    return f"source {source.id} of {source.cluster}, first read as {source.file}"


def _whole_cluster(catalog: Catalog, cluster: str | None) -> Found:
    sources = catalog.sources("cluster = ?", cluster)
    unreadable = catalog.seen_files("cluster = ? and problem is not null", cluster)
    if not sources and not unreadable:
        raise UsageError(f"nothing has been read for a cluster named {cluster!r}; `corehours status` lists them")
    return [(source.id, source.head) for source in sources], unreadable


def _find(root: Path, catalog: Catalog, target: str, cluster: str | None) -> Found:
    in_cluster = "cluster = coalesce(?, cluster)"
    given = Path(os.path.normpath(Path(target).absolute()))
    locations = (given, given.parent.resolve() / given.name, Path(os.path.normpath(root / target)))
    for name in (name_in(root, str(location)) for location in locations):
        if seen := catalog.seen_files(f"path = ? and {in_cluster}", name, cluster):
            if len({each.cluster for each in seen}) > 1:
                raise UsageError(f"{target} was read for several clusters; say which with --cluster")
            readable = [
                (each.source_id, each.head) for each in seen if each.source_id and each.head and not each.problem
            ]
            return readable, [each for each in seen if each.problem]
    if sources := catalog.sources(f"id = ? and {in_cluster}", name_in(root, target), cluster):
        return [(source.id, source.head) for source in sources], []
    raise UsageError(
        f"{target} is neither a file that was read nor a source's id. `corehours status --all` lists them; "
        "a file given to `add` is known by its copy under raw/"
    )
