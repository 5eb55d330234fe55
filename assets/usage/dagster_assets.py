"""The ledger, for Dagster."""

import dagster as dg

from assets.formats import registry
from assets.materialize import Results, Work, forced_months, report_months, report_whole, selected, spec
from assets.usage.ledger import Ledger
from assets.usage.problems import problem_builds
from assets.usage.tables import JOBS, PROBLEMS, USAGE


def usage_assets(months: dg.PartitionsDefinition) -> list[dg.AssetsDefinition]:
    job_logs = [each.name for each in registry.formats() if each.is_log]
    specs = [spec(JOBS, "usage", job_logs, months), spec(USAGE, "usage", registry.NAMES, months)]

    @dg.multi_asset(specs=specs, can_subset=True, backfill_policy=dg.BackfillPolicy.single_run())
    def ledger(context: dg.AssetExecutionContext, work: dg.ResourceParam[Work]) -> Results:
        plan = work.once(Ledger.prepare)
        for table in selected(context, (JOBS, USAGE)):
            builds = plan.job_builds() if table == JOBS else plan.usage_builds()
            outcome = work.site.update(table, builds, work.workers, forced_months(context))
            yield report_months(context, work.site, table, outcome)

    @dg.multi_asset(specs=[spec(PROBLEMS, "usage", registry.NAMES)])
    def problems(work: dg.ResourceParam[Work]) -> Results:
        work.once(Ledger.prepare)  # de-duplication finds problems of its own
        work.site.update(PROBLEMS, problem_builds(work.site), work.workers)
        yield report_whole(work.site, PROBLEMS)

    return [ledger, problems]
