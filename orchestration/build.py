"""Builds a site's definitions, for the UI, the command line and tests alike."""

from collections.abc import Iterator
from pathlib import Path

import dagster as dg

from assets.billing.closed import has_billing
from assets.billing.dagster_assets import billing_assets
from assets.parsed.dagster_assets import parsed_tables
from assets.pipeline import prepare, site_workers
from assets.raw.dagster_assets import raw_extracts
from assets.reports.dagster_assets import report_assets
from assets.site.directory import Site
from assets.usage.dagster_assets import usage_assets
from assets.work import Work
from orchestration.automation import REFRESH, collect_job, collect_schedules, daily_refresh, new_extracts
from orchestration.checks import accounts_balance, data_is_sound
from orchestration.instance import alive, fail_orphans
from orchestration.partitions import monthly_partitions


def build_definitions(site: Site) -> dg.Definitions:
    months = monthly_partitions(site)
    assets = [raw_extracts, parsed_tables, *usage_assets(months), *report_assets(months)]
    refresh = dg.define_asset_job(REFRESH, description="Reads what is new, and rebuilds every month that it affects.")
    return dg.Definitions(
        assets=[*assets, *(billing_assets(months) if has_billing(site) else ())],
        asset_checks=[accounts_balance, data_is_sound],
        jobs=[refresh, collect_job(site.root)],
        schedules=[daily_refresh(site), *collect_schedules(site)],
        sensors=[new_extracts(site.root)],
        resources={"work": work_resource(site.root)},
        executor=dg.in_process_executor,
    )


def work_resource(root: Path) -> dg.ResourceDefinition:
    @dg.resource(description="The site, locked for one run, and the workers that parse and build for it.")
    def work(context: dg.InitResourceContext) -> Iterator[Work]:
        assert context.instance and context.run and context.log
        site = Site.open(root)  # afresh, since the configuration may have changed since Dagster loaded this
        with alive(site, context.run.run_id), site.lock(context.log.info), site_workers(site) as workers:
            fail_orphans(context.instance, site)
            prepare(site)
            yield Work(site, workers)

    return work
