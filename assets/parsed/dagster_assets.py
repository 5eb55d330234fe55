"""The parsed tables, for Dagster."""

import dagster as dg

from assets.formats import registry
from assets.materialize import Results, Work, selected, spec
from assets.parsed.batches import ParseOutcome, update_parsed

TABLES = [each.table for each in registry.formats()]


def parse(work: Work, format_name: str) -> ParseOutcome:
    """Later assets call this too: run alone after an upgrade, they would find nothing parsed, and be emptied."""
    return work.once(update_parsed, extract_format=registry.load(format_name))


@dg.multi_asset(specs=[spec(table, "parsed", ["raw_extracts"]) for table in TABLES], can_subset=True)
def parsed_tables(context: dg.AssetExecutionContext, work: dg.ResourceParam[Work]) -> Results:
    for table in selected(context, TABLES):
        outcome = parse(work, table.name)
        metadata = {"dagster/row_count": outcome.rows, "parsed_segments": outcome.parsed_segments}
        yield dg.MaterializeResult(asset_key=table.name, metadata=metadata)
