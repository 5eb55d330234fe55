"""The site's own Dagster instance, and its upkeep."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from assets.site.directory import Site
from assets.storage.files import commit, draft_of, writing

SETTINGS = Path(__file__).with_name("dagster.yaml")
COMMAND_LINE_TAG = "corehours/command_line"
UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")]
FINISHED = [dg.DagsterRunStatus[name] for name in ("SUCCESS", "FAILURE", "CANCELED")]

LAUNCH_SECONDS = 300  # how long the daemon may take to get a run going
MOST_PRUNED = 100  # at one time, to keep a sensor's tick short


def instance_home(site: Site) -> Path:
    """The caller holds the site's lock. The folder appears with its databases made, or not at all."""
    home = site.root / "dagster"
    if not home.exists():
        for leftover in site.root.glob(".*.draft"):
            shutil.rmtree(leftover)
        draft = draft_of(home)
        draft.mkdir()
        shutil.copyfile(SETTINGS, draft / SETTINGS.name)
        with dg.DagsterInstance.from_config(str(draft)) as instance:
            instance.get_runs_count()
        commit(draft, home)
    if not (home / SETTINGS.name).exists():  # `dagster dev` made the folder
        with writing(home / SETTINGS.name) as draft:
            shutil.copyfile(SETTINGS, draft)
    return home


def open_instance(site: Site) -> dg.DagsterInstance:
    return dg.DagsterInstance.from_config(str(instance_home(site)))


@contextmanager
def alive(site: Site, run_id: str) -> Iterator[None]:
    """Shows that a run's process lives, also while it waits for the site."""
    with FileLock(_sign_of_life(site, run_id), is_singleton=True):
        yield
    _sign_of_life(site, run_id).unlink(missing_ok=True)


def _sign_of_life(site: Site, run_id: str) -> Path:
    (site.cache / "runs").mkdir(parents=True, exist_ok=True)
    return site.cache / "runs" / run_id


def fail_orphans(instance: dg.DagsterInstance, site: Site) -> None:
    """A killed run would otherwise look unfinished for ever, and the sensor would wait for it."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED)):
        run = record.dagster_run
        sign = _sign_of_life(site, run.run_id)
        has_begun = sign.exists() or COMMAND_LINE_TAG in run.tags
        if (has_begun or time.time() - record.update_timestamp.timestamp() > LAUNCH_SECONDS) and not _is_held(sign):
            instance.report_run_failed(run, "The run's process ended before it finished. The next run makes up for it.")
            sign.unlink(missing_ok=True)


def _is_held(sign: Path) -> bool:
    try:
        with FileLock(sign, blocking=False):
            return False
    except Timeout:
        return True


def prune_runs(instance: dg.DagsterInstance, site: Site) -> None:
    """Deletes old runs, but none that holds the latest materialization of an asset or of one of its months."""
    cutoff = datetime.now(UTC) - timedelta(days=site.config.automation.keep_runs_days)
    old = instance.get_run_ids(dg.RunsFilter(statuses=FINISHED, created_before=cutoff))
    if not old:
        return
    keys = instance.all_asset_keys()
    kept = {event.run_id for event in instance.get_latest_materialization_events(keys).values() if event}
    for key in keys:
        by_month = instance.get_latest_storage_id_by_partition(key, dg.DagsterEventType.ASSET_MATERIALIZATION)
        if ids := list(by_month.values()):
            found = instance.fetch_materializations(dg.AssetRecordsFilter(key, storage_ids=ids), limit=len(ids))
            kept.update(record.run_id for record in found.records)
    for run_id in [run_id for run_id in old if run_id not in kept][-MOST_PRUNED:]:
        instance.delete_run(run_id)
        # Deleting a run empties its own SQLite file, but leaves it on disk.
        for shard in Path(instance.root_directory).glob(f"history/runs/{run_id}.db*"):
            shard.unlink(missing_ok=True)
