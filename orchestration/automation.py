"""When runs start by themselves: the sensor, the daily schedule, and the schedules that collect."""

import json
import re
import time
from collections.abc import Mapping

import dagster as dg

from corehours.archive.catalog import REPAIR
from corehours.archive.extracts import find_extracts
from corehours.archive.sources import collected_sources
from corehours.assets.location import CATCH_UP_TAG, REFRESH, Location, current_month
from corehours.engine.files import fingerprint
from corehours.errors import Failure
from corehours.integrity.verify import discard_damaged_built_files, verify
from corehours.monitoring.collecting import collect_source
from corehours.monitoring.last_build import changed_inputs, inputs_now, read_last_build
from corehours.months import local_time
from corehours.orchestration.dagster_runs import alive, live_runs, prune_runs
from corehours.site.config import Config, SourceEntry
from corehours.site.directory import SiteDirectory

COLLECT = "collect"
VERIFY = "verify"
SOURCE_TAG = "corehours/source"
ON = dg.DefaultScheduleStatus.RUNNING


def new_extracts(location: Location) -> dg.SensorDefinition:
    @dg.sensor(job_name=REFRESH, minimum_interval_seconds=60, default_status=dg.DefaultSensorStatus.RUNNING)
    def new_extracts(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Asks for a refresh when extracts or configuration have changed, at most once in `sensor_minutes`."""
        try:
            return _sense(context, location)
        except Failure as fault:
            return dg.SkipReason(str(fault))

    return new_extracts


def _sense(context: dg.SensorEvaluationContext, location: Location) -> dg.RunRequest | dg.SkipReason:
    site = SiteDirectory.open(location.root)
    last, inputs = read_last_build(site), inputs_now(site)
    if not last.inputs and not find_extracts(site):
        return dg.SkipReason("The site has no extracts yet.")
    changes = changed_inputs(last, inputs)
    built_elsewhere = last.dagster_run_id and not context.instance.get_run_by_id(last.dagster_run_id)
    if not changes and not built_elsewhere:
        return dg.SkipReason("No extract or configuration has changed.")
    asked_at, asked_for = json.loads(context.cursor or "[0, null]")
    state = fingerprint(inputs, built_elsewhere and last.dagster_run_id)
    if state == asked_for:
        return dg.SkipReason("A refresh was already asked for this change. If it fails, the daily one tries again.")
    if time.time() < (due_at := asked_at + 60 * site.config.automation.sensor_minutes):
        what = f"A change to {', '.join(changes)}" if changes else "What the command line built"
        return dg.SkipReason(f"{what} is waiting until {local_time(due_at, site.zone):%H:%M %Z} (`sensor_minutes`).")
    answer = _refresh_unless_running(context.instance, location, site.config)
    if isinstance(answer, dg.RunRequest):
        context.update_cursor(json.dumps([time.time(), state]))
    return answer


def daily_refresh(location: Location, config: Config) -> dg.ScheduleDefinition:
    at = config.automation.daily_at

    @dg.schedule(
        f"{at.minute} {at.hour} * * *", job_name=REFRESH, execution_timezone=config.timezone, default_status=ON
    )
    def daily_refresh(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Refreshes every day, which also notices feeds that have gone silent."""
        return _refresh_unless_running(context.instance, location, config)

    return daily_refresh


def verify_job(location: Location, run_config: Mapping[str, object]) -> dg.JobDefinition:
    @dg.op
    def read_everything(context: dg.OpExecutionContext) -> None:
        site = SiteDirectory.open(location.root)
        with alive(location, context.run.run_id), site.lock(context.log.info):
            if faults := verify(site):
                raise dg.Failure("\n".join([*faults, REPAIR]))
            discard_damaged_built_files(site)

    @dg.job(name=VERIFY, config=run_config, run_tags=location.tags)
    def job() -> None:
        """Reads the whole archive and every closed month against their digests."""
        read_everything()

    return job


def weekly_verify(config: Config) -> dg.ScheduleDefinition:
    """On Sundays, an hour before the daily refresh."""
    at = config.automation.daily_at
    cron = f"{at.minute} {(at.hour - 1) % 24} * * 0"
    return dg.ScheduleDefinition(
        "weekly_verify", cron_schedule=cron, job_name=VERIFY, execution_timezone=config.timezone, default_status=ON
    )


def _refresh_unless_running(
    instance: dg.DagsterInstance, location: Location, config: Config
) -> dg.RunRequest | dg.SkipReason:
    if any(run.job_name == REFRESH for run in live_runs(instance, location)):
        return dg.SkipReason("A refresh is already running.")
    prune_runs(instance, location, config.automation.keep_runs_days)
    return dg.RunRequest(partition_key=current_month(config.timezone), tags={CATCH_UP_TAG: "true"})


def collect_job(location: Location, run_config: Mapping[str, object]) -> dg.JobDefinition:
    @dg.op
    def run_commands(context: dg.OpExecutionContext) -> None:
        site = SiteDirectory.open(location.root)
        with alive(location, context.run.run_id):
            for name, (cluster, source) in _named_sources(site.config).items():
                if context.run.tags.get(SOURCE_TAG, name) == name:
                    for path in collect_source(site, cluster, source, context.log.warning):
                        context.log.info(f"Filed {path}")

    @dg.job(name=COLLECT, config=run_config, run_tags=location.tags)
    def job() -> None:
        """Runs the schedulers' own commands, and files their output under raw/."""
        run_commands()

    return job


def collect_schedules(location: Location, config: Config) -> list[dg.ScheduleDefinition]:
    return [
        _collect_schedule(location, config.timezone, name, minutes)
        for name, (_, source) in _named_sources(config).items()
        if (minutes := source.interval_minutes)
    ]


def _collect_schedule(location: Location, zone: str, name: str, minutes: int) -> dg.ScheduleDefinition:
    cron = f"*/{minutes} * * * *" if minutes < 60 else f"0 {','.join(map(str, range(0, 24, minutes // 60)))} * * *"

    @dg.schedule(cron, name=name, job_name=COLLECT, execution_timezone=zone, default_status=ON)
    def schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if any(run.tags.get(SOURCE_TAG) == name for run in live_runs(context.instance, location)):
            return dg.SkipReason("The previous collection is still running.")
        return dg.RunRequest(tags={SOURCE_TAG: name})

    return schedule


def _named_sources(config: Config) -> dict[str, tuple[str, SourceEntry]]:
    named: dict[str, tuple[str, SourceEntry]] = {}
    for cluster, source in collected_sources(config):
        name = re.sub(r"\W", "_", f"collect_{cluster}_{source.format}", flags=re.ASCII)
        named[f"{name}_{len(named)}" if name in named else name] = cluster, source
    return named
