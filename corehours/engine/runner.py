"""Keeps a model's folder equal to its plan. A file is built again only when its fingerprint differs."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from itertools import accumulate
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

from corehours.engine import drafts, sql
from corehours.engine.database import Files
from corehours.engine.files import commit_all, fingerprint, prune, read_footer, writing
from corehours.engine.models import Model
from corehours.engine.parquet import write_rows
from corehours.engine.plans import Build, plan
from corehours.engine.store import EMPTY, Store
from corehours.engine.workers import Workers
from corehours.months import UNDATED
from corehours.tables import Table

if TYPE_CHECKING:
    from corehours.site.directory import SiteDirectory

LEAST_SPLIT_BYTES, MOST_BATCH_BYTES = 5_000_000, 50_000_000  # of input files


def update(model: Model, site: "SiteDirectory", workers: Workers, force: Collection[str] = ()) -> None:
    """The months in `force` are built even if they are current. Workers write drafts; the coordinator commits."""
    folder, builds = site.store.folder(model), plan(model, site)
    stale = [build for build in builds if build.name in force or not is_current(site.store, model, build)]
    batches = in_batches(stale, workers.count)
    write = partial(
        drafts.write,
        table=model.plain(),
        digests=model.digests and sql.text(model.digests),
        folder=folder,
        limits=site.limits,
        threads=max(1, workers.count // max(1, len(batches))),
    )
    for done, written in enumerate(workers.map(write, batches), start=1):
        commit_all(written, is_durable=not model.is_cache)
        workers.progress(f"Building {model.name}", done, len(batches))
    kept = [site.store.path(model, build.name) for build in builds]
    folder.mkdir(parents=True, exist_ok=True)  # even with no files, it shows that the table was built
    prune(folder, kept if kept or model.is_cache else [empty_file(site.store, model)])


def is_current(store: Store, table: Table, build: Build) -> bool:
    footer = read_footer(store.path(table, build.name))
    return footer is not None and footer.fingerprint == build.fingerprint


def empty_file(store: Store, table: Table) -> Path:
    """Keeps the folder of a table with no rows readable as a table."""
    path, wanted = store.path(table, EMPTY), fingerprint(table.types)
    footer = read_footer(path)
    if footer is None or footer.fingerprint != wanted:
        with writing(path) as draft:
            write_rows(draft, table, [], wanted)
    return path


def in_batches(builds: Sequence[Build], workers: int = 1) -> list[list[Build]]:
    """Planning a query takes longer than running it on a small month, so months share one. Each worker gets as many."""
    inputs = [_input_sizes(build) for build in builds]
    total = sum({path: size for sizes in inputs for path, size in sizes.items()}.values())
    count = workers * ceil(total / MOST_BATCH_BYTES / workers) if total > LEAST_SPLIT_BYTES else 1
    weights = [1 + sum(sizes.values()) for sizes in inputs]
    batches, whole = defaultdict(list), sum(weights)
    for build, weight, so_far in zip(builds, weights, accumulate(weights), strict=True):
        number = int(count * (so_far - weight / 2) / whole)
        batches[number, tuple(build.query.scripts), build.name == UNDATED].append(build)
    return list(batches.values())


def _input_sizes(build: Build) -> dict[Path, int]:
    files = [view for view in build.query.views.values() if isinstance(view, Files)]
    return {path: path.stat().st_size for view in files for path in view.paths}
