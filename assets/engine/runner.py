"""Keeps a model's folder equal to its plan. A file is built again only when its fingerprint differs."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from assets.engine import drafts, sql
from assets.engine.database import Files
from assets.engine.files import commit_all, fingerprint, prune, read_footer, writing
from assets.engine.models import Model
from assets.engine.parquet import write_rows
from assets.engine.plans import Build, plan
from assets.engine.store import EMPTY, Store
from assets.engine.workers import Workers
from assets.months import UNDATED
from assets.tables import Table

if TYPE_CHECKING:
    from assets.site.directory import SiteDirectory

MOST_BATCH_BYTES = 20_000_000  # of input files


def update(model: Model, site: "SiteDirectory", workers: Workers, force: Collection[str] = ()) -> None:
    """The months in `force` are built even if they are current. Workers write drafts; the coordinator commits."""
    folder, builds = site.store.folder(model), plan(model, site)
    stale = [build for build in builds if build.name in force or not is_current(site.store, model, build)]
    batches = list(in_batches(stale, workers.count))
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


def in_batches(builds: Sequence[Build], workers: int = 1) -> Iterator[list[Build]]:
    """Planning a query takes longer than running it on a small month, so small months share one."""
    total = sum({path: size for build in builds for path, size in _input_sizes(build).items()}.values())
    most = min(MOST_BATCH_BYTES, max(1.1 * total / workers, MOST_BATCH_BYTES / 4))  # so that each worker has one
    batch: list[Build] = []
    sizes: dict[Path, int] = {}
    for build in builds:
        own = _input_sizes(build)
        is_alike = batch and build.query.scripts == batch[0].query.scripts and build.name != UNDATED
        if batch and not (is_alike and sum((sizes | own).values()) <= most):
            yield batch
            batch, sizes = [], {}
        batch.append(build)
        sizes |= own
    if batch:
        yield batch


def _input_sizes(build: Build) -> dict[Path, int]:
    files = [view for view in build.query.views.values() if isinstance(view, Files)]
    return {path: path.stat().st_size for view in files for path in view.paths}
