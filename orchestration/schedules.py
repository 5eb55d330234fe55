"""A site's schedules: the daily refresh, the weekly verify, and one for each source that is collected."""

import dagster as dg

from corehours.assets.location import Location
from corehours.orchestration.dagster_runs import REFRESH, live_runs, refresh_unless_running
from corehours.orchestration.jobs import COLLECT, SOURCE_TAG, VERIFY, named_sources
from corehours.site.config import Config

ON = dg.DefaultScheduleStatus.RUNNING


def daily_refresh(location: Location, config: Config) -> dg.ScheduleDefinition:
    at = config.automation.daily_at

    @dg.schedule(
        f"{at.minute} {at.hour} * * *",
        name=location.name("daily_refresh"),
        job_name=location.name(REFRESH),
        execution_timezone=config.timezone,
        default_status=ON,
    )
    def schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Refreshes every day, which also notices feeds that have gone silent."""
        return refresh_unless_running(context.instance, location, config)

    return schedule


def weekly_verify(location: Location, config: Config) -> dg.ScheduleDefinition:
    """Verifies on Sundays, an hour before the daily refresh."""
    at = config.automation.daily_at
    return dg.ScheduleDefinition(
        location.name("weekly_verify"),
        cron_schedule=f"{at.minute} {(at.hour - 1) % 24} * * 0",
        job_name=location.name(VERIFY),
        execution_timezone=config.timezone,
        default_status=ON,
    )


def collect_schedules(location: Location, config: Config) -> list[dg.ScheduleDefinition]:
    return [
        _collect_schedule(location, config.timezone, name, minutes)
        for name, (_, source) in named_sources(config).items()
        if (minutes := source.interval_minutes)
    ]


def _collect_schedule(location: Location, zone: str, source: str, minutes: int) -> dg.ScheduleDefinition:
    cron = f"*/{minutes} * * * *" if minutes < 60 else f"0 {','.join(map(str, range(0, 24, minutes // 60)))} * * *"

    @dg.schedule(
        cron, name=location.name(source), job_name=location.name(COLLECT), execution_timezone=zone, default_status=ON
    )
    def schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if any(run.tags.get(SOURCE_TAG) == source for run in live_runs(context.instance, location)):
            return dg.SkipReason("The previous collection is still running.")
        return dg.RunRequest(tags={SOURCE_TAG: source})

    return schedule
