"""When runs start by themselves: the sensor, the daily schedule, and the schedules that collect."""

import json
import re
import time
from pathlib import Path

import dagster as dg

from assets.billing.close import CONFIGURATION
from assets.materialize import CATCH_UP_TAG
from assets.raw.collect import collect, collected_sources
from assets.raw.extracts import find_extracts
from assets.site.config import Source
from assets.site.directory import Site
from assets.storage.files import fingerprint
from orchestration.instance import UNFINISHED, alive, fail_orphans, prune_runs
from orchestration.partitions import current_month

REFRESH = "refresh"
COLLECT = "collect"
SOURCE_TAG = "corehours/source"

# Keeps a run's events off the terminal. They are all in the instance, and so in the UI.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def new_extracts(root: Path) -> dg.SensorDefinition:
    @dg.sensor(job_name=REFRESH, minimum_interval_seconds=60, default_status=dg.DefaultSensorStatus.RUNNING)
    def new_extracts(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Asks for a refresh when extracts or configuration have changed, at most once in `sensor_minutes`."""
        site = Site.open(root)
        asked_at, seen = json.loads(context.cursor or "[0, null]")
        if time.time() - asked_at < 60 * site.config.automation.sensor_minutes:
            return dg.SkipReason("A refresh was asked for recently.")
        if (state := _state_of_inputs(site)) == seen:
            return dg.SkipReason("No extract or configuration has changed.")
        answer = _refresh_unless_running(context.instance, site)
        if isinstance(answer, dg.RunRequest):
            context.update_cursor(json.dumps([time.time(), state]))
        return answer

    return new_extracts


def daily_refresh(site: Site) -> dg.ScheduleDefinition:
    at = site.config.automation.daily_at

    @dg.schedule(
        f"{at.minute} {at.hour} * * *",
        job_name=REFRESH,
        execution_timezone=site.zone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def daily_refresh(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Refreshes every day, which also notices feeds that have gone silent."""
        return _refresh_unless_running(context.instance, Site.open(site.root))

    return daily_refresh


def _refresh_unless_running(instance: dg.DagsterInstance, site: Site) -> dg.RunRequest | dg.SkipReason:
    fail_orphans(instance, site)
    if instance.get_runs_count(dg.RunsFilter(job_name=REFRESH, statuses=UNFINISHED)):
        return dg.SkipReason("A refresh is already running.")
    prune_runs(instance, site)
    return dg.RunRequest(run_config=QUIET, partition_key=current_month(site), tags={CATCH_UP_TAG: "true"})


def _state_of_inputs(site: Site) -> str:
    extracts = [
        (each.key, each.status and (each.status.st_size, each.status.st_ctime_ns)) for each in find_extracts(site)
    ]
    settings = [path.read_bytes() if path.exists() else None for path in map(site.root.joinpath, CONFIGURATION)]
    return fingerprint(extracts, settings)


def collect_job(root: Path) -> dg.JobDefinition:
    @dg.op
    def run_commands(context: dg.OpExecutionContext) -> None:
        site = Site.open(root)
        with alive(site, context.run.run_id):
            for name, (cluster, source) in _named_sources(site).items():
                if context.run.tags.get(SOURCE_TAG, name) == name:
                    context.log.info(f"Filed {collect(site, cluster, source)}")

    @dg.job(name=COLLECT, description="Runs the schedulers' own commands, and files their output under raw/.")
    def job() -> None:
        run_commands()

    return job


def collect_schedules(site: Site) -> list[dg.ScheduleDefinition]:
    return [
        _collect_schedule(site, name, minutes)
        for name, (_, source) in _named_sources(site).items()
        if (minutes := source.interval_minutes)
    ]


def _collect_schedule(site: Site, name: str, minutes: int) -> dg.ScheduleDefinition:
    cron = f"*/{minutes} * * * *" if minutes < 60 else f"0 {','.join(map(str, range(0, 24, minutes // 60)))} * * *"

    @dg.schedule(
        cron, name=name, job_name=COLLECT, execution_timezone=site.zone, default_status=dg.DefaultScheduleStatus.RUNNING
    )
    def schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        fail_orphans(context.instance, site)
        if context.instance.get_runs_count(dg.RunsFilter(statuses=UNFINISHED, tags={SOURCE_TAG: name})):
            return dg.SkipReason("The previous collection is still running.")
        return dg.RunRequest(run_config=QUIET, tags={SOURCE_TAG: name})

    return schedule


def _named_sources(site: Site) -> dict[str, tuple[str, Source]]:
    named: dict[str, tuple[str, Source]] = {}
    for cluster, source in collected_sources(site):
        name = re.sub(r"\W", "_", f"collect_{cluster}_{source.format}", flags=re.ASCII)
        named[f"{name}_{len(named)}" if name in named else name] = cluster, source
    return named
