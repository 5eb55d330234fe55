"""Runs the steps of `graph.py` in order. Whoever does so holds the site's lock."""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event

from corehours.billing.inputs import check_sheets
from corehours.engine.checksums import Damaged, is_intact
from corehours.engine.files import listing
from corehours.engine.models import Model
from corehours.engine.plans import plan
from corehours.engine.runner import is_current
from corehours.engine.store import Store
from corehours.engine.workers import Workers, local_workers
from corehours.errors import Failure
from corehours.graph import BY_NAME, RAW, STAGES, STEPS, Step, upstream
from corehours.integrity.checks import check_store
from corehours.integrity.verify import discard_damaged_built_files
from corehours.site.directory import BUILT_FOLDERS, CONFIGURATION, SiteDirectory
from corehours.site.emptied_sheets import note_sheets
from corehours.site.recorded_names import NAMES
from corehours.site.sheets import refuse_misnamed_sheets


def prepare(site: SiteDirectory) -> None:
    """Finds faults in the site's own files before any work is done, and clears what no step keeps."""
    refuse_misnamed_sheets(site.root, CONFIGURATION)
    for path in (path for path in site.store.files(NAMES).paths if not is_intact(path)):
        path.unlink()  # no sheet could be read
    site.memberships, site.groups  # noqa: B018 - reading them checks them
    check_store(site)
    check_sheets(site)
    note_sheets(site)
    shutil.rmtree(site.limits.spill_folder, ignore_errors=True)
    kept = {site.store.folder(step.table) for step in STEPS if step.table}
    for folder in (*listing(site.cache, "*"), *listing(site.cache / "spans", "*")):
        if folder not in kept and folder.is_dir() and listing(folder, "*.parquet"):
            shutil.rmtree(folder)


class MissingFiles(Failure):
    """A table that was not asked for is needed, and is not whole."""


@dataclass
class Refresh:
    """Builds steps, each at most once. Dagster's steps, `erase` and the tests all build through this."""

    site: SiteDirectory
    workers: Workers
    assets: Collection[str] = ()  # these are built only when asked for; any other step, as soon as one needs it
    done: set[str] = field(default_factory=set)
    found_whole: set[str] = field(default_factory=set)
    failure: Exception | None = None

    def build_stage(self, stage: str, assets: Collection[str] = (), months: Collection[str] = ()) -> Iterator[Step]:
        """Builds the chosen assets of a stage, and yields each as soon as it is written.

        `months` are built even if they are current. If all the stage's assets are chosen, so are its caches, and the
        tables that the site has no use for, which are emptied.
        """
        so_far = [step for step in STEPS if STAGES.index(step.stage) <= STAGES.index(stage)]
        left_out = [step for step in so_far if step.stage == stage and step.name in {*self.assets} - {*assets}]
        others = [] if left_out else [step.name for step in so_far if step.name not in self.assets]
        with self._started([*assets, *others], forced=dict.fromkeys(assets, months)) as builds:
            left = [step for step in so_far if step.name in assets]
            while left:
                running = {builds[step.name] for step in left if step.name in builds}
                running = wait(running, return_when=FIRST_COMPLETED).not_done
                for step in [step for step in left if builds.get(step.name) not in running]:
                    left.remove(step)
                    if not (step.name in builds and builds[step.name].exception()):  # leaving the block raises it
                        yield step

    def build(self, *names: str) -> None:
        """Builds these steps, and the caches that they need."""
        with self._started(names, forced={}):
            pass

    @contextmanager
    def _started(
        self, names: Collection[str], forced: Mapping[str, Collection[str]]
    ) -> Iterator[dict[str, Future[None]]]:
        """Starts each step as soon as those before it have ended. Leaving the block waits for them all."""
        needed = set(names).union(*map(upstream, names)) - self.done
        builds: dict[str, Future[None]] = {}
        is_given_up = Event()

        def in_turn(steps: list[Step], earlier: list[Future[None]]) -> None:
            for build in earlier:
                build.result()
            if is_given_up.is_set():
                return
            wanted = {}
            for step in steps:
                if step.name in self.assets and step.name not in names:
                    self._require_whole(step)
                else:
                    wanted[step.name] = forced.get(step.name, ())
            if wanted:
                steps[0].update(self.site, self.workers, wanted)
                self.done.update(wanted)

        # These threads only plan and wait; the workers bound the load.
        with self.keeping_failure(), ThreadPoolExecutor(len(STEPS)) as runner:
            try:
                for step in (step for step in STEPS if step.name in needed and step.name not in builds):
                    together = [name for name in step.built_with or [step.name] if name in needed]
                    read = set().union(*map(upstream, together))
                    # Parsing may start processes of its own, so it goes alone.
                    awaited = [builds[name] for name in builds if name in read or BY_NAME[name].stage == "parsed"]
                    build = runner.submit(in_turn, [BY_NAME[name] for name in together], awaited)
                    builds |= dict.fromkeys(together, build)
                yield builds
                for build in builds.values():
                    build.result()
            finally:
                is_given_up.set()

    def _require_whole(self, step: Step) -> None:
        """Refuses to read a table that lacks a file, which would be taken for a month with no usage."""
        if step.name not in self.found_whole and not step.is_whole(self.site):
            raise MissingFiles(f"{step.name} lacks files; materialize it too, or run `refresh`")
        self.found_whole.add(step.name)

    @contextmanager
    def keeping_failure(self) -> Iterator[None]:
        """Keeps the first failure for the site's record. A damaged file goes, so that the next run builds it again."""
        try:
            yield
        except Exception as failure:
            self.failure = self.failure or failure
            if isinstance(failure, Damaged):
                discard_damaged_built_files(self.site)
            raise

    @property
    def is_complete(self) -> bool:
        """Whether every table agrees with the archive."""
        return not self.failure and self.done | {RAW.name} == BY_NAME.keys()

    def is_current(self, name: str) -> bool:
        """Whether a table, and every model that it is built from, agrees with what is stored upstream."""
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
            Refresh(trial, workers, done={RAW.name}).build(wanted)
        yield trial.store
    finally:
        shutil.rmtree(folder, ignore_errors=True)
