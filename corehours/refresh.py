"""One pass over some of the steps. Whoever makes one holds the site's lock."""

import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event

from corehours.billing.inputs import check_sheets
from corehours.engine.files import listing
from corehours.engine.models import Model
from corehours.engine.plans import plan
from corehours.engine.runner import is_current
from corehours.engine.store import Store
from corehours.engine.workers import Workers, local_workers
from corehours.errors import Failure
from corehours.graph import BY_NAME, RAW, STAGES, STEPS, Step, upstream
from corehours.integrity.checks import check_store
from corehours.site.directory import BUILT_FOLDERS, CONFIGURATION, SiteDirectory
from corehours.site.sheets import refuse_misnamed_sheets


def prepare(site: SiteDirectory) -> None:
    """Finds faults in the site's own files before any work is done, and clears what no step keeps."""
    refuse_misnamed_sheets(site.root, CONFIGURATION)
    site.memberships, site.groups  # noqa: B018 - reading them checks them
    check_store(site)
    check_sheets(site)
    shutil.rmtree(site.limits.spill_folder, ignore_errors=True)
    kept = {site.store.folder(step.table) for step in STEPS if step.table}
    for folder in (*listing(site.cache, "*"), *listing(site.cache / "spans", "*")):
        if folder not in kept and folder.is_dir() and listing(folder, "*.parquet"):
            shutil.rmtree(folder)


@dataclass
class Refresh:
    site: SiteDirectory
    workers: Workers
    public: Collection[str] = ()  # these are built only when asked for; any other, as soon as something needs it
    done: set[str] = field(default_factory=set)
    found_whole: set[str] = field(default_factory=set)
    failure: Exception | None = None  # after one, nothing more is built
    ahead: dict[str, Future[None]] = field(default_factory=dict)

    @contextmanager
    def running_ahead(self, steps: Sequence[Step]) -> Iterator[None]:
        """Starts each step as soon as it can. `build` then waits for it, and raises its failure."""
        is_over = Event()

        def in_turn(step: Step, earlier: list[Future[None]]) -> None:
            for each in earlier:
                each.result()
            if not is_over.is_set():
                step.update(self.site, self.workers, ())

        with ThreadPoolExecutor(len(steps)) as runner:  # these only plan and wait; the workers bound the load
            try:
                for step in steps:
                    # Parsing may start processes of its own, so it goes alone.
                    awaited = [name for name in self.ahead if name in step.reads or BY_NAME[name].stage == "parsed"]
                    self.ahead[step.name] = runner.submit(in_turn, step, [self.ahead[name] for name in awaited])
                yield
            finally:
                is_over.set()

    def build(self, step: Step, force: Collection[str] = ()) -> None:
        """With the caches that it needs."""
        for earlier in (each for each in STEPS if each.name in upstream(step.name) - self.done):
            if earlier.name in self.public:
                self._require_whole(earlier, step)
            else:
                self._update(earlier, ())
        if step.name not in self.done:
            self._update(step, force)

    def build_caches(self, stage: str) -> None:
        """Once every public step up to that stage is done, all the others follow. Unused tables are so emptied."""
        steps = [step for step in STEPS if STAGES.index(step.stage) <= STAGES.index(stage) and step is not RAW]
        if all(step.name in self.done for step in steps if step.name in self.public):
            for step in steps:
                self.build(step)

    def _require_whole(self, earlier: Step, step: Step) -> None:
        """Or a file that is gone would be taken for a month with no usage."""
        if earlier.name not in self.found_whole and not earlier.is_whole(self.site):
            cure = "materialize both, or run `refresh`"
            raise Failure(f"{step.name} is built from {earlier.name}, which lacks files; {cure}")
        self.found_whole.add(earlier.name)

    def _update(self, step: Step, force: Collection[str]) -> None:
        if self.failure:
            raise self.failure
        if force:
            wait(self.ahead.values())  # they may be reading its files
        try:
            if step.name in self.ahead and not force:
                self.ahead[step.name].result()
            else:
                step.update(self.site, self.workers, force)
        except Exception as failure:
            self.failure = failure
            raise
        self.done.add(step.name)

    @property
    def is_complete(self) -> bool:
        """Every table agrees with the archive."""
        return self.done | {RAW.name} == BY_NAME.keys()

    def is_current(self, name: str) -> bool:
        """The table, and every model that it is built from, agrees with what is stored upstream."""
        for step in (BY_NAME[each] for each in {name, *upstream(name)} - self.done):
            if isinstance(model := step.table, Model):
                builds = plan(model, self.site)
                is_left_over = self.site.store.footers(model).keys() - {build.name for build in builds}
                if is_left_over or not all(is_current(self.site.store, model, build) for build in builds):
                    return False
        return True


@contextmanager
def tried_out(site: SiteDirectory, wanted: str, repricings: dict[str, str]) -> Iterator[Store]:
    """The tables as they would be, up to the one that is wanted. The caller holds the site's lock."""
    trial, folder = SiteDirectory(site.root), site.limits.spill_folder / "trial"
    trial.store, trial.tried_repricings = Store(folder), repricings
    try:
        for name in BUILT_FOLDERS:  # a file that is built again replaces its link, and not what that points to
            skipped = shutil.ignore_patterns(site.limits.spill_folder.name)
            shutil.copytree(site.root / name, folder / name, ignore=skipped, copy_function=os.symlink)
        with local_workers(site.config.compute.workers) as workers:
            Refresh(trial, workers, done={RAW.name}).build(BY_NAME[wanted])
        yield trial.store
    finally:
        shutil.rmtree(folder, ignore_errors=True)
