"""Looks after a site's runs in Dagster. The instance may be shared, so it changes only runs of the site's own jobs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from corehours.assets import internals
from corehours.assets.location import CATCH_UP_TAG, Location, current_month
from corehours.assets.materializations import latest_by_month
from corehours.site.config import Config

REFRESH = "refresh"

COMMAND_LINE_TAG = "corehours/command_line"
MONTH_TAG = "dagster/partition"
FIRST_MONTH_TAG, LAST_MONTH_TAG = "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"

UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")]
FINISHED = [dg.DagsterRunStatus[name] for name in ("SUCCESS", "FAILURE", "CANCELED")]
UNSUCCESSFUL = [dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]

LAUNCH_SECONDS = 300  # how long the daemon may take to get a run going, once it has left the queue
MOST_PRUNED = 100  # at one time, to keep a sensor's tick short
MOST_FAILED = 1000  # runs that are looked at; in a shared instance most are others'


def refresh_unless_running(
    instance: dg.DagsterInstance, location: Location, config: Config
) -> dg.RunRequest | dg.SkipReason:
    if any(run.job_name == location.name(REFRESH) for run in live_runs(instance, location)):
        return dg.SkipReason("A refresh is already running.")
    prune_runs(instance, location, config.automation.keep_runs_days)
    return dg.RunRequest(tags=refresh_tags(instance, location))


def refresh_tags(instance: dg.DagsterInstance, location: Location) -> dict[str, str]:
    """The tags of a run of `refresh`, which builds whatever is stale, whichever months it is launched for.

    It is launched for the current month, or for the months of runs that have failed. Dagster shows "Run failed" for a
    month until another run is launched for that very month.
    """
    months = _failed_months(instance, location) or {current_month(location.months.timezone)}
    first, last = min(months), max(months)
    return {CATCH_UP_TAG: "true"} | (
        {MONTH_TAG: first} if first == last else {FIRST_MONTH_TAG: first, LAST_MONTH_TAG: last}
    )


def _failed_months(instance: dg.DagsterInstance, location: Location) -> set[str]:
    """The months of the runs of the site's assets that have failed since the last good refresh was launched."""
    good = dg.RunsFilter(statuses=[dg.DagsterRunStatus.SUCCESS], tags={**location.tags, CATCH_UP_TAG: "true"})
    since = next((record.create_timestamp for record in instance.get_run_records(good, limit=1)), None)
    keys, months = set(map(location.key, location.assets)), set[str]()
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNSUCCESSFUL, updated_after=since), MOST_FAILED):
        run = record.dagster_run
        if location.tags.items() <= run.tags.items() or keys.intersection(run.asset_selection or ()):
            first, last = (
                run.tags.get(tag) or run.tags.get(MONTH_TAG, "") for tag in (FIRST_MONTH_TAG, LAST_MONTH_TAG)
            )
            months |= {month for month in location.month_keys if first <= month <= last}
    return months


@contextmanager
def alive(location: Location, run_id: str) -> Iterator[None]:
    """Shows that a run's process lives, also while it waits for the site."""
    with FileLock(_sign_of_life(location, run_id), is_singleton=True):
        yield
    _sign_of_life(location, run_id).unlink(missing_ok=True)


def _sign_of_life(location: Location, run_id: str) -> Path:
    return location.root / "cache" / "runs" / run_id


def live_runs(instance: dg.DagsterInstance, location: Location) -> list[dg.DagsterRun]:
    """The site's unfinished runs. Killed ones are marked as failed, or the sensor would wait for them for ever."""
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


def prune_runs(instance: dg.DagsterInstance, location: Location, keep_days: float) -> None:
    """Deletes old runs, but none that holds the latest materialization of an asset or of one of its months."""
    cutoff = datetime.now(UTC) - timedelta(days=keep_days)
    old = instance.get_run_records(dg.RunsFilter(statuses=FINISHED, created_before=cutoff, tags=location.tags))
    if not old:
        return
    kept, months = set[str](), location.month_keys
    for step in location.assets.values():
        key = location.key(step.name)
        if step.is_monthly:
            kept |= {record.run_id for record in latest_by_month(instance, key, months).values()}
        else:
            kept |= {record.run_id for record in instance.fetch_materializations(key, 1).records}
    for record in [record for record in old if record.dagster_run.run_id not in kept][-MOST_PRUNED:]:
        internals.delete_run(instance, record.dagster_run.run_id)
