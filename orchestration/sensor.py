"""The sensor, which asks for a refresh when a site's extracts or configuration have changed."""

import json
import time

import dagster as dg

from corehours.archive.extracts import find_extracts
from corehours.assets.location import Location
from corehours.engine.files import fingerprint
from corehours.errors import Failure
from corehours.monitoring.last_build import changed_inputs, inputs_now, read_last_build
from corehours.months import local_time
from corehours.orchestration.dagster_runs import REFRESH, refresh_unless_running
from corehours.site.directory import SiteDirectory


def new_extracts(location: Location) -> dg.SensorDefinition:
    @dg.sensor(
        name=location.name("new_extracts"),
        job_name=location.name(REFRESH),
        minimum_interval_seconds=60,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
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
    answer = refresh_unless_running(context.instance, location, site.config)
    if isinstance(answer, dg.RunRequest):
        context.update_cursor(json.dumps([time.time(), state]))
    return answer
