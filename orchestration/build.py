"""Builds a site's definitions, for the UI, the command line, a team's own deployment and tests alike."""

from collections.abc import Sequence

import dagster as dg

from corehours.assets.billing import billing_assets
from corehours.assets.checks import blocking_checks, warning_checks
from corehours.assets.dataframes import TableLoader
from corehours.assets.ledger import ledger_assets
from corehours.assets.location import Location
from corehours.assets.page import page_assets
from corehours.assets.parsed import parsed_assets
from corehours.assets.raw import raw_assets
from corehours.assets.reports import report_assets
from corehours.orchestration.jobs import asset_jobs, collect_job, verify_job
from corehours.orchestration.resource import site_resource
from corehours.orchestration.schedules import collect_schedules, daily_refresh, weekly_verify
from corehours.orchestration.sensor import new_extracts
from corehours.refresh import Refresh
from corehours.site.config import Config
from corehours.site.directory import SiteDirectory

STAGE_ASSETS = {
    "raw": raw_assets,
    "parsed": parsed_assets,
    "ledger": ledger_assets,
    "reports": report_assets,
    "billing": billing_assets,
    "page": page_assets,
}


def build_definitions(site: SiteDirectory, key_prefix: Sequence[str] = ()) -> dg.Definitions:
    """A site's definitions. They set no executor or logger, and each name has the prefix, so they merge with others."""
    location = Location.of(site, key_prefix)
    return definitions_of(location, site.config, site_resource(location))


def definitions_of(location: Location, config: Config, resource: dg.ResourceDefinition | Refresh) -> dg.Definitions:
    """The definitions with the site's resource given. A command, which has opened the site already, gives that."""
    stages = {step.stage for step in location.assets.values()}
    checks = [blocking_checks(location), warning_checks(location)]
    return dg.Definitions(
        assets=[assets_of(location) for stage, assets_of in STAGE_ASSETS.items() if stage in stages],
        asset_checks=checks,
        jobs=[*asset_jobs(location, checks), collect_job(location), verify_job(location)],
        schedules=[
            daily_refresh(location, config),
            weekly_verify(location, config),
            *collect_schedules(location, config),
        ],
        sensors=[new_extracts(location)],
        resources={location.resource_key: resource, location.io_manager_key: TableLoader(location)},
    )
