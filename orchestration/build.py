"""Builds a site's definitions, for the UI, the command line, a team's own deployment and tests alike."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress

import dagster as dg

from corehours.assets.checks import site_checks
from corehours.assets.location import REFRESH, Location, monthly_partitions
from corehours.assets.stages import stage_assets
from corehours.errors import Failure
from corehours.graph import BY_NAME, public_steps
from corehours.monitoring.attempts import RUN, attempt
from corehours.monitoring.recording import recorded
from corehours.orchestration import internals
from corehours.orchestration.automation import (
    collect_job,
    collect_schedules,
    daily_refresh,
    new_extracts,
    verify_job,
    weekly_verify,
)
from corehours.orchestration.dagster_runs import claimed
from corehours.refresh import Refresh, prepare
from corehours.site.directory import SiteDirectory

# The UI materializes through an asset's first job by name. With a capital, this one precedes Dagster's hidden job,
# which would split a range into a run for each stretch of monthly and other assets.
REBUILD = "Rebuild"

# Keeps a run's events off the terminal. They are all in the instance, and so in the UI.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class _StepFailed(Exception):
    """Dagster has reported it already. It is raised only so that the site's own record has it too."""


def build_definitions(
    site: SiteDirectory, key_prefix: Sequence[str] = (), opened: Refresh | None = None
) -> dg.Definitions:
    """A caller that holds the site's lock gives it as `opened`. Otherwise each run takes the lock."""
    location, months = Location(site.root, tuple(key_prefix)), monthly_partitions(site)
    steps = [BY_NAME[name] for name in opened.public] if opened else public_steps(site)
    public = {step.name for step in steps}
    jobs = {
        REFRESH: "Reads what is new, and rebuilds every month that it affects.",
        REBUILD: "Builds the chosen assets and months again, in one run.",
    }
    return dg.Definitions(
        assets=stage_assets(steps, location, months),
        asset_checks=[site_checks(location, public)],
        jobs=[
            *(
                dg.define_asset_job(name, description=text, config=QUIET, run_tags=location.tags)
                for name, text in jobs.items()
            ),
            collect_job(location, QUIET),
            verify_job(location, QUIET),
        ],
        schedules=[
            daily_refresh(location, site.config),
            weekly_verify(site.config),
            *collect_schedules(location, site.config),
        ],
        sensors=[new_extracts(location)],
        resources={
            "site": dg.ResourceDefinition.hardcoded_resource(opened) if opened else _site_resource(location, public)
        },
        executor=dg.in_process_executor,
    )


def _site_resource(location: Location, public: set[str]) -> dg.ResourceDefinition:
    @dg.resource(description=f"The site at {location.root}, locked for one run, and the workers that build for it.")
    def open_site(context: dg.InitResourceContext) -> Iterator[Refresh]:
        assert context.instance and context.run and context.log
        site = SiteDirectory.open(location.root)  # afresh, since the configuration may have changed since it was loaded
        with claimed(context.instance, context.run, location), site.lock(context.log.info), ExitStack() as stack:
            stack.enter_context(suppress(_StepFailed))
            if context.run.job_name == REFRESH:
                stack.enter_context(attempt(site, RUN))
            try:
                prepare(site)
                refresh = Refresh(site, stack.enter_context(site.workers()), public)
            except Failure as failure:
                context.log.error(str(failure))  # a line of its own, above Dagster's traceback
                raise
            with recorded(refresh, context.run.run_id):
                yield refresh
                if cause := internals.first_failure(context.instance, context.run.run_id):
                    raise _StepFailed(cause)

    return open_site


def definitions_of_fault(fault: Failure) -> dg.Definitions:
    """Stands in for a site that cannot be loaded, so that the UI shows why in words and not in a traceback."""
    advice = "Mend it. `corehours ui` then loads the site by itself; elsewhere, press Reload."
    description = f"```\n{str(fault).replace('```', '')}\n```\n\n{advice}"
    return dg.Definitions(assets=[dg.AssetSpec("site_cannot_be_loaded", description=description, group_name="fault")])
