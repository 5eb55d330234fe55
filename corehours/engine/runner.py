"""Keeps a model's folder equal to its plan. A file is built again only when its fingerprint differs."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import accumulate, pairwise
from math import ceil
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from corehours.engine import drafts, sql
from corehours.engine.database import Files
from corehours.engine.files import commit_all, fingerprint, prune, read_footer, writing
from corehours.engine.models import Pass
from corehours.engine.parquet import write_rows
from corehours.engine.plans import Build, Planner
from corehours.engine.store import EMPTY, Store
from corehours.engine.workers import Workers
from corehours.months import UNDATED
from corehours.tables import Table

if TYPE_CHECKING:
    from corehours.site.directory import SiteDirectory

LEAST_SPLIT_BYTES, MOST_BATCH_BYTES = 5_000_000, 56_000_000  # of input files
MOST_BATCH_ROWS = 1_250_000  # snapshots repeat each other, so their files are small for their rows
FEW_MONTHS = 2

# Steps plan in turn. At once, they would hand each other the interpreter at every file, and all start late.
_PLANNING = Lock()


def update(models: Pass, site: "SiteDirectory", workers: Workers, forced: Mapping[str, Collection[str]]) -> None:
    """The `forced` months of a model are built even if they are current. Workers write drafts, which this commits."""
    with _PLANNING:
        planner = Planner(site)
        plans = {model: planner.builds_of(model) for model in models}
        stale = [
            build
            for model, builds in plans.items()
            for build in builds
            if build.name in forced.get(model.name, ()) or not is_current(site.store, model, build)
        ]
    weights = {model.name: model.weight for model in models}
    batches = in_batches(stale, workers.count, max((weights[build.table] for build in stale), default=1))
    threads = max(1, workers.count // max(1, len(batches)))
    if threads > 1:
        batches = _parted(batches, {model.name for model in models if model.may_go_ahead})
    write = partial(
        drafts.write,
        outputs=[
            drafts.Output(
                model.plain(), model.by_kind, model.digests and sql.text(model.digests), site.store.folder(model)
            )
            for model in models
        ],
        limits=site.limits,
        threads=threads,
    )
    shown = " and ".join(model.name for model in models if not model.is_cache)
    for done, written in enumerate(workers.map(write, batches), start=1):
        for model in models:
            commit_all(written[model.name], is_durable=not model.is_cache)
        workers.progress(f"Building {shown or stale[0].table}", done, len(batches))
    for model, builds in plans.items():
        folder, kept = site.store.folder(model), [site.store.path(model, build.name) for build in builds]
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


def in_batches(builds: Sequence[Build], workers: int = 1, weight: float = 1) -> list[list[Build]]:
    """Planning a query takes longer than running it on a small month, so months share one. Each worker gets as many."""
    by_month = defaultdict(list)
    for build in sorted(builds, key=lambda build: build.name):
        by_month[build.name].append(build)
    inputs = [_input_files(own) for own in by_month.values()]
    sizes = {path: path.stat().st_size for path in set().union(*inputs)}
    total, rows = sum(sizes.values()), sum(footer.rows for path in sizes if (footer := read_footer(path)))
    fullness = max(total / MOST_BATCH_BYTES, weight * rows / MOST_BATCH_ROWS)
    # Threads share the work of one table well, and that of a few months, which are mostly unequal. A pass writes more.
    is_long_pass = len(by_month) > FEW_MONTHS and len(builds) > len(by_month)
    is_split = fullness > 1 or (is_long_pass and total > LEAST_SPLIT_BYTES)
    count = workers * ceil(fullness / workers) if is_split else 1
    # Months that look back are offered all earlier files, but skip nearly all of them.
    look_back = all(earlier <= later for earlier, later in pairwise(inputs))
    shares = [1 if look_back else 1 + sum(map(sizes.__getitem__, paths)) for paths in inputs]
    batches: dict[object, list[Build]] = defaultdict(list)
    whole = sum(shares)
    for (month, own), share, so_far in zip(by_month.items(), shares, accumulate(shares), strict=True):
        number = int(count * (so_far - share / 2) / whole)
        batches[number, max(build.variant for build in own), month == UNDATED] += own
    return list(batches.values())


def _parted(batches: list[list[Build]], tables: Collection[str]) -> list[list[Build]]:
    """Gives these tables batches of their own. Much of a batch's work is writing, which only one thread can do."""
    own = [[build for build in batch if build.table in tables] for batch in batches]
    rest = [[build for build in batch if build.table not in tables] for batch in batches]
    return [batch for batch in own + rest if batch]


def _input_files(builds: Sequence[Build]) -> set[Path]:
    views = (view for build in builds for view in build.query.views.values())
    return {path for view in views if isinstance(view, Files) for path in view.paths}
