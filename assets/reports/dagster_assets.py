"""The reports, for Dagster."""

import dagster as dg

from assets.materialize import Results, forced_months, report_months, report_whole, selected, spec
from assets.reports.monthly import ledger_tables, update_lifetime_hours, update_report
from assets.reports.page import page_path, update_page
from assets.reports.tables import LIFETIME_HOURS, MONTHLY
from assets.work import Work


def report_assets(months: dg.PartitionsDefinition) -> list[dg.AssetsDefinition]:
    specs = [spec(table, "reports", [each.name for each in ledger_tables(table)], months) for table in MONTHLY]

    @dg.multi_asset(specs=specs, can_subset=True, backfill_policy=dg.BackfillPolicy.single_run())
    def monthly_reports(context: dg.AssetExecutionContext, work: dg.ResourceParam[Work]) -> Results:
        for table in selected(context, MONTHLY):
            changed = update_report(work, table, forced_months(context))
            yield report_months(context, work.site, table, changed)

    return [monthly_reports, htcondor_lifetime_hours, report_page]


@dg.multi_asset(specs=[spec(LIFETIME_HOURS, "reports", ["htcondor_userprio"])])
def htcondor_lifetime_hours(work: dg.ResourceParam[Work]) -> Results:
    update_lifetime_hours(work)
    yield report_whole(work.site, LIFETIME_HOURS)


@dg.asset(deps=[*(table.name for table in MONTHLY), "problems"], group_name="reports", kinds={"html"})
def report_page(work: dg.ResourceParam[Work]) -> dg.MaterializeResult[None]:
    """`reports/index.html`: one self-contained page for people who will not open Dagster."""
    was_rewritten = update_page(work.site)
    return dg.MaterializeResult(metadata={"path": str(page_path(work.site)), "was_rewritten": was_rewritten})
