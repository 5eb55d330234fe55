"""What the tables were last built from, kept in `status/`. It tells whether anything has changed since."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import duckdb

from corehours.archive.catalog import open_catalog
from corehours.archive.extracts import find_extracts
from corehours.archive.writer import catalog_checksum
from corehours.engine import checksums
from corehours.engine.files import ALWAYS_CHECKED_BYTES, fingerprint, listing, writing
from corehours.engine.sql import PACKAGE
from corehours.months import local_time, now
from corehours.site.directory import BUILT_FOLDERS, CONFIGURATION, SiteDirectory

EXTRACTS = "the extracts"


@dataclass
class LastBuild:
    inputs: dict[str, str] = field(default_factory=dict)  # a fingerprint of each settings file, and of the extracts
    files: dict[str, int] = field(default_factory=dict)  # how many it left in each table's folder
    dagster_run_id: str | None = None
    state: str | None = None  # of all else that a run depends on or leaves. None: the next one must not be skipped
    summary: dict[str, Any] | None = None  # what `run` printed


def _path(site: SiteDirectory) -> Path:
    return site.root / "status" / "last_build.json"


def read_last_build(site: SiteDirectory) -> LastBuild:
    with suppress(FileNotFoundError, ValueError, TypeError):
        return LastBuild(**json.loads(_path(site).read_bytes()))
    return LastBuild()


def save_last_build(site: SiteDirectory, last: LastBuild) -> None:
    with writing(_path(site)) as draft:
        draft.write_text(json.dumps(asdict(last)))


def settings_now(site: SiteDirectory) -> dict[str, str]:
    files = {name: site.root / name for name in CONFIGURATION}
    return {name: fingerprint(path.read_bytes()) for name, path in files.items() if path.exists()}


def inputs_now(site: SiteDirectory) -> dict[str, str]:
    files = [(*each.key, each.signature.size, each.signature.mtime_ns) for each in find_extracts(site)]
    return settings_now(site) | _of_extracts(files)


def extracts_as_read(site: SiteDirectory) -> dict[str, str]:
    with open_catalog(site.archive) as catalog:
        return _of_extracts(catalog.present_files())


def _of_extracts(files: Iterable[tuple[object, ...]]) -> dict[str, str]:
    """Not the inode or the change time, which a copy of the whole site would not keep."""
    return {EXTRACTS: fingerprint(sorted(files))}


def changed_inputs(last: LastBuild, current: dict[str, str]) -> list[str]:
    return sorted(name for name in {*current, *last.inputs} if current.get(name) != last.inputs.get(name))


def count_files(site: SiteDirectory) -> dict[str, int]:
    counts = {}
    for stage in ("cache", "ledger", "reports"):
        for folder in filter(Path.is_dir, listing(site.root / stage, "*")):
            counts[f"{stage}/{folder.name}"] = len(listing(folder, "*.parquet"))
    return counts


def circumstances(site: SiteDirectory) -> str:
    """What a run's result depends on, besides the site's files: the release and the day."""
    code = [(path, status.st_size, status.st_mtime_ns) for path, status in _files_in(PACKAGE)]
    return fingerprint(code, duckdb.__version__, local_time(now(), site.zone).date(), settings_now(site))


def state_now(site: SiteDirectory, under: str) -> str:
    """Changes with the circumstances, the archive, and any built file. Small ones are read, as a run would."""
    built = []
    for folder in (*BUILT_FOLDERS, "closed"):
        for path, status in _files_in(site.root / folder):
            is_checked = path.endswith(".parquet") and status.st_size <= ALWAYS_CHECKED_BYTES
            built.append((path, status.st_size, status.st_ctime_ns, is_checked and checksums.is_intact(Path(path))))
    return fingerprint(under, catalog_checksum(site.archive), built)


def _files_in(folder: Path | str) -> Iterator[tuple[str, os.stat_result]]:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda each: each.name):
            if not entry.is_dir():
                yield entry.path, entry.stat()
            elif entry.name not in ("__pycache__", "runs", "spill"):
                yield from _files_in(entry.path)
