"""The resource through which assets and checks reach their site. It holds the site's lock, and keeps its record."""

from collections.abc import Iterator
from contextlib import ExitStack

import dagster as dg

from corehours.assets.location import CATCH_UP_TAG, Location
from corehours.errors import Failure
from corehours.monitoring.attempts import RUN, record_failure, record_success
from corehours.monitoring.publishing import publish
from corehours.monitoring.recording import recorded
from corehours.orchestration.dagster_runs import REFRESH, alive
from corehours.refresh import Refresh, prepare
from corehours.site.directory import SiteDirectory


def site_resource(location: Location) -> dg.ResourceDefinition:
    """A resource that lasts for a run; or for one step, under an executor that gives each a process of its own."""

    @dg.resource(description=f"The site at {location.root}, locked, and the workers that build for it.")
    def open_site(context: dg.InitResourceContext) -> Iterator[Refresh]:
        assert context.run and context.log
        run, is_refresh = context.run, context.run.job_name == location.name(REFRESH)
        site = SiteDirectory.open(location.root)  # afresh, since the configuration may have changed since it was loaded
        with alive(location, run.run_id), site.lock(context.log.info), ExitStack() as stack:
            try:
                prepare(site)
                refresh = Refresh(site, stack.enter_context(site.workers()), location.assets)
                with recorded(refresh, run.run_id):
                    yield refresh
            except Exception as failure:
                context.log.error(str(failure))  # a line of its own, above Dagster's traceback
                if is_refresh:
                    record_failure(site, RUN, failure)
                publish(site, is_built=False)
                raise
            if is_refresh and refresh.is_complete:
                record_success(site, RUN)
            elif is_refresh and (refresh.failure or CATCH_UP_TAG in run.tags):
                record_failure(site, RUN, refresh.failure or Failure(f"the Dagster run {run.run_id} did not finish"))
            publish(site, is_built=refresh.is_complete)

    return open_site
