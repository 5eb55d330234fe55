"""The raw stage, for Dagster."""

import dagster as dg

from assets.materialize import Work
from assets.raw.ingest import ingest


@dg.asset(group_name="raw", kinds={"file"})
def raw_extracts(work: dg.ResourceParam[Work]) -> dg.MaterializeResult[None]:
    """Every byte read from the site's extracts, archived once, whatever becomes of the files."""
    return dg.MaterializeResult(metadata=vars(ingest(work.site, work.workers.progress)))
