"""The ledger, for Dagster."""

import dagster as dg

from assets.formats import registry
from assets.materialize import Results, Work, forced_months, report_months, report_whole, selected, spec
from assets.parsed.dagster_assets import parse
from assets.usage.ledger import Ledger
from assets.usage.problems import problem_builds
from assets.usage.tables import JOBS, PROBLEMS, USAGE


def prepared_ledger(work: Work) -> Ledger:
    for name in registry.NAMES:
        parse(work, name)
    return work.once(Ledger.prepare)


def usage_assets(months: dg.PartitionsDefinition) -> list[dg.AssetsDefinition]:
    job_logs = [each.name for each in registry.formats() if each.is_log]
    specs = [spec(JOBS, "usage", job_logs, months), spec(USAGE, "usage", registry.NAMES, months)]

    @dg.multi_asset(specs=specs, can_subset=True, backfill_policy=dg.BackfillPolicy.single_run())
    def ledger(context: dg.AssetExecutionContext, work: dg.ResourceParam[Work]) -> Results:
        plan = prepared_ledger(work)
        for table in selected(context, (JOBS, USAGE)):
            builds = plan.job_builds() if table == JOBS else plan.usage_builds()
            outcome = work.site.update(table, builds, work.workers, forced_months(context))
            yield report_months(context, work.site, table, outcome)

    @dg.multi_asset(specs=[spec(PROBLEMS, "usage", registry.NAMES)])
    def problems(work: dg.ResourceParam[Work]) -> Results:
        prepared_ledger(work)  # de-duplication finds problems of its own
        work.site.update(PROBLEMS, problem_builds(work.site), work.workers)
        yield report_whole(work.site, PROBLEMS)

    return [ledger, problems]
