"""Gives a cluster a new name, or joins it to another. Each step can be repeated, so after a kill it is run again."""

import tomllib
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit

from corehours.archive.catalog import ERASURE, Rename, open_catalog
from corehours.archive.closed import closings, issued
from corehours.archive.writer import open_archive
from corehours.engine import database as db
from corehours.engine.files import exporting, listing
from corehours.errors import Failure, UsageError
from corehours.reports.hours.models import GROUP_HOURS
from corehours.site.directory import CONFIGURATION, SiteDirectory
from corehours.site.erased import with_cluster_renamed
from corehours.site.sheets import read_sheet
from corehours.site.spelling import nearest

BYTE_ORDER_MARK = "\ufeff"


def rename(site: SiteDirectory, old: str, new: str) -> None:
    """Renames a cluster in the configuration, `raw/` and the archive.

    The caller holds the site's lock, and has checked the site.
    """
    with open_catalog(site.archive) as catalog:
        known = {source.cluster for source in catalog.sources()}
    known |= {*site.config.clusters, *(path.name for path in listing(site.raw, "*"))}
    if old not in known or old == new:
        raise UsageError(f"there is no cluster {old!r} to rename{nearest(old, known - {new})}")
    for name in (each for each in CONFIGURATION if each.endswith(".csv")):
        for row in read_sheet(site.root / name, ["group_name"]):
            if row.text("cluster") == old:
                raise row.refuse("cluster", f"write {new!r} for {old!r} in this file first; nothing was changed")
    months = list(_issued_under(site, old, new))
    if old in site.config.clusters:
        _rename_in_configuration(site.config_file, old, new)
    _move(site.raw / old, site.raw / new)
    with open_archive(site) as archive:
        archive.catalog.save(Rename(old, new, ",".join(months)))
        for note in archive.catalog.notes(ERASURE):
            archive.catalog.save(note._replace(content=with_cluster_renamed(note.content, old, new)))


def _issued_under(site: SiteDirectory, old: str, new: str) -> Iterator[str]:
    for month, closing in closings(site).items():
        with db.opened({"issued": issued(site.closed, GROUP_HOURS, [month])}) as database:
            clusters = [row["cluster"] for row in db.fetch(database, "select distinct cluster from issued")]
        names = {closing.renamed.get(cluster, cluster) for cluster in clusters}
        if {old, new} <= names:
            raise Failure(f"{month} was closed with hours of both {old} and {new}; `corehours forget` one instead")
        if new not in names:
            yield month


def _rename_in_configuration(path: Path, old: str, new: str) -> None:
    """Renames the cluster in corehours.toml. Comments and layout stay."""
    text = path.read_bytes().decode()
    mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
    document = tomlkit.parse(text.removeprefix(mark))
    wanted = document.unwrap()
    if new in wanted["clusters"]:
        raise UsageError(f"{path} has settings for both {old!r} and {new!r}; keep one, and rename again")
    wanted["clusters"][new] = wanted["clusters"].pop(old)
    for key, clusters in document.body:  # more than one, if other tables stand between the clusters'
        if key and key.key == "clusters":
            _rename_entry(clusters, old, new)
    if tomllib.loads(document.as_string()) != wanted:
        raise UsageError(f"{path}: write {new!r} for {old!r} in this file first; nothing was changed")
    with exporting(path) as draft:
        draft.write_bytes((mark + document.as_string()).encode())


def _rename_entry(table: Any, old: str, new: str) -> None:
    """Renames a key of a TOML table in its place.

    tomlkit adds only at the end, so the entries that follow are put back too.
    """
    names = list(table)
    moved = {name: table.pop(name) for name in names[names.index(old) :]} if old in names else {}
    for name, entry in moved.items():
        table[new if name == old else name] = entry


def _move(source: Path, target: Path) -> None:
    """Moves a file or a folder, merging it into what is there.

    A file whose name is taken goes into a numbered folder, since a name may hold a time.
    """
    if source.is_dir() and target.is_dir() and not source.is_symlink():
        for path in listing(source, "*"):
            _move(path, target / path.name)
        source.rmdir()
    elif source.exists() or source.is_symlink():
        places = (target.parent / f"copy-{number}" / target.name if number > 1 else target for number in count(1))
        free = next(place for place in places if not place.exists())
        free.parent.mkdir(exist_ok=True)
        source.rename(free)
