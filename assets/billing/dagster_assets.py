"""Charges and restatements, for Dagster. Only a site that has rates or closed months gets them."""

import dagster as dg

from assets.billing.charges import update_billing
from assets.billing.tables import BILLING, CHARGES, ISSUED_GROUP_HOURS, RESTATEMENTS
from assets.materialize import Results, forced_months, report_months, selected, spec
from assets.reports.monthly import update_report
from assets.reports.tables import GROUP_HOURS
from assets.work import Work

DEPENDENCIES = {CHARGES: ["usage"], ISSUED_GROUP_HOURS: [], RESTATEMENTS: ["group_hours", "issued_group_hours"]}


def billing_assets(months: dg.PartitionsDefinition) -> list[dg.AssetsDefinition]:
    specs = [spec(table, "billing", DEPENDENCIES[table], months) for table in BILLING]

    @dg.multi_asset(specs=specs, can_subset=True, backfill_policy=dg.BackfillPolicy.single_run())
    def billing(context: dg.AssetExecutionContext, work: dg.ResourceParam[Work]) -> Results:
        update_report(work, GROUP_HOURS, ())  # in case these are asked for alone
        for table in selected(context, BILLING):
            changed = update_billing(work.site, table, work.workers, forced_months(context))
            yield report_months(context, work.site, table, changed)

    return [billing]
