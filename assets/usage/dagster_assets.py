"""The ledger, for Dagster."""

import dagster as dg

from assets.formats import registry
from assets.materialize import Results, forced_months, report_months, report_whole, selected, spec
from assets.usage.ledger import update_ledger
from assets.usage.problems import update_problems
from assets.usage.tables import JOBS, PROBLEMS, USAGE
from assets.work import Work


def usage_assets(months: dg.PartitionsDefinition) -> list[dg.AssetsDefinition]:
    job_logs = [each.name for each in registry.formats() if each.is_log]
    specs = [spec(JOBS, "usage", job_logs, months), spec(USAGE, "usage", registry.NAMES, months)]

    @dg.multi_asset(specs=specs, can_subset=True, backfill_policy=dg.BackfillPolicy.single_run())
    def ledger(context: dg.AssetExecutionContext, work: dg.ResourceParam[Work]) -> Results:
        for table in selected(context, (JOBS, USAGE)):
            changed = update_ledger(work, table, forced_months(context))
            yield report_months(context, work.site, table, changed)

    @dg.multi_asset(specs=[spec(PROBLEMS, "usage", registry.NAMES)])
    def problems(work: dg.ResourceParam[Work]) -> Results:
        update_problems(work)
        yield report_whole(work.site, PROBLEMS)

    return [ledger, problems]
