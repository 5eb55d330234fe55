"""The raw stage, for Dagster."""

import dagster as dg

from assets.raw.ingest import ingest
from assets.work import Work


@dg.asset(group_name="raw", kinds={"file"})
def raw_extracts(work: dg.ResourceParam[Work]) -> dg.MaterializeResult[None]:
    """Every byte read from the site's extracts, archived once, whatever becomes of the files."""
    return dg.MaterializeResult(metadata=vars(ingest(work)))
