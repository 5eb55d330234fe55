"""Looks after a site's runs in Dagster. The instance may be shared, so only those with the site's tag."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from corehours.assets.location import REFRESH, Location
from corehours.graph import STEPS
from corehours.orchestration import internals

COMMAND_LINE_TAG = "corehours/command_line"
UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")]
FINISHED = [dg.DagsterRunStatus[name] for name in ("SUCCESS", "FAILURE", "CANCELED")]
UNSUCCESSFUL = [dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]

LAUNCH_SECONDS = 300  # how long the daemon may take to get a run going, once it has left the queue
MOST_PRUNED = 100  # at one time, to keep a sensor's tick short


@contextmanager
def claimed(instance: dg.DagsterInstance, run: dg.DagsterRun, location: Location) -> Iterator[None]:
    """A run that was launched through none of the site's jobs has no tag yet."""
    with alive(location, run.run_id):
        if not location.tags.items() <= run.tags.items():
            internals.tag_run(instance, run.run_id, location.tags)
        yield


@contextmanager
def alive(location: Location, run_id: str) -> Iterator[None]:
    """Shows that a run's process lives, also while it waits for the site."""
    with FileLock(_sign_of_life(location, run_id), is_singleton=True):
        yield
    _sign_of_life(location, run_id).unlink(missing_ok=True)


def _sign_of_life(location: Location, run_id: str) -> Path:
    return location.root / "cache" / "runs" / run_id


def live_runs(instance: dg.DagsterInstance, location: Location) -> list[dg.DagsterRun]:
    """Killed runs are marked as failed. They would look unfinished for ever, and the sensor would wait for them."""
    live = []
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED, tags=location.tags)):
        run, sign = record.dagster_run, _sign_of_life(location, record.dagster_run.run_id)
        is_late = (
            run.status != dg.DagsterRunStatus.QUEUED
            and time.time() - record.update_timestamp.timestamp() > LAUNCH_SECONDS
        )
        if (sign.exists() or COMMAND_LINE_TAG in run.tags or is_late) and not _is_held(sign):
            internals.fail_run(
                instance, run, "The run's process ended before it finished. The next run makes up for it."
            )
            sign.unlink(missing_ok=True)
        else:
            live.append(run)
    return live


def _is_held(sign: Path) -> bool:
    try:
        with FileLock(sign, blocking=False):
            return False
    except Timeout:
        return True


def has_failed_since_refresh(instance: dg.DagsterInstance, location: Location) -> bool:
    """Whether any month may be shown as failed. Asking for each asset's takes much longer."""
    failed = instance.get_run_records(dg.RunsFilter(statuses=UNSUCCESSFUL, tags=location.tags), limit=1)
    if not failed:
        return False
    good = dg.RunsFilter(job_name=REFRESH, statuses=[dg.DagsterRunStatus.SUCCESS], tags=location.tags)
    latest = instance.get_run_records(good, limit=1)
    return not latest or latest[0].create_timestamp <= failed[0].update_timestamp


def prune_runs(instance: dg.DagsterInstance, location: Location, keep_days: float) -> None:
    """Deletes old runs, but none that holds the latest materialization of an asset or of one of its months."""
    cutoff = datetime.now(UTC) - timedelta(days=keep_days)
    old = instance.get_run_records(dg.RunsFilter(statuses=FINISHED, created_before=cutoff, tags=location.tags))
    kept = set()
    for step in STEPS if old else ():
        is_cache = step.table and step.table.is_cache
        latest = (
            [] if is_cache else internals.latest_records(instance, location.key(step.name), is_monthly=step.is_monthly)
        )
        kept |= {record.run_id for record in latest}
    for record in [record for record in old if record.dagster_run.run_id not in kept][-MOST_PRUNED:]:
        internals.delete_run(instance, record.dagster_run.run_id)
