"""Tells Dagster what has been built: each stored version once, and a month again only if it was built again."""

from collections.abc import Collection, Iterator

import dagster as dg

from corehours.assets.location import CATCH_UP_TAG, site_months
from corehours.engine.files import Footer
from corehours.engine.parquet import total_of
from corehours.graph import BY_NAME
from corehours.ledger.usage.models import USAGE
from corehours.months import HOUR
from corehours.orchestration import internals
from corehours.runs.feed_stats.stats import feed_stats
from corehours.site.directory import SiteDirectory
from corehours.tables import Table

NO_ROWS = Footer("no rows", None, 0)


def news(
    context: dg.AssetExecutionContext, site: SiteDirectory, spec: dg.AssetSpec, forced: Collection[str]
) -> Iterator[dg.AssetMaterialization]:
    step, inputs = BY_NAME[spec.key.path[-1]], [each.asset_key for each in spec.deps]
    footers = site.store.footers(step.table) if step.table else {}
    totals = {"dagster/row_count": sum(footer.rows for footer in footers.values())} if step.table else {}
    told = internals.latest_materializations(context.instance, spec.key, is_monthly=step.is_monthly)

    def is_news(month: str | None, version: str) -> bool:
        last = told.get(month)
        return not (last and internals.has_version(last, version, inputs))

    if not (step.table and step.is_monthly):
        if is_news(None, version := step.version(site)) or CATCH_UP_TAG not in context.run.tags:
            yield internals.materialization(spec.key, None, version, inputs, totals)
        return
    for month in sorted({*site_months(site, feed_stats(site).month_contents), *filter(None, told), *forced}):
        footer = footers.get(month, NO_ROWS)
        if month in forced or is_news(month, footer.fingerprint):
            figures = {"dagster/partition_row_count": footer.rows, **_core_hours(site, step.table, month, footer)}
            yield internals.materialization(spec.key, month, footer.fingerprint, inputs, totals | figures)


def _core_hours(site: SiteDirectory, table: Table, month: str, footer: Footer) -> dict[str, float]:
    if footer.rows and table is USAGE:
        return {"core_hours": total_of(site.store.path(table, month), "core_seconds") / HOUR}
    if footer.rows and table.adds_up_where == "true":
        return {"core_hours": total_of(site.store.path(table, month), "core_hours")}
    return {}
