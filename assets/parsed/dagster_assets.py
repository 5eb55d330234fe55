"""The parsed tables, for Dagster."""

import dagster as dg

from assets.formats import registry
from assets.materialize import Results, selected, spec
from assets.parsed.batches import update_parsed
from assets.work import Work

TABLES = [each.table for each in registry.formats()]


@dg.multi_asset(specs=[spec(table, "parsed", ["raw_extracts"]) for table in TABLES], can_subset=True)
def parsed_tables(context: dg.AssetExecutionContext, work: dg.ResourceParam[Work]) -> Results:
    for table in selected(context, TABLES):
        outcome = update_parsed(work, table.name)
        metadata = {"dagster/row_count": outcome.rows, "parsed_segments": outcome.parsed_segments}
        yield dg.MaterializeResult(asset_key=table.name, metadata=metadata)
