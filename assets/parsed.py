"""A table for each format that the site has, such as `lsf_acct`: one row for each record, with every field typed.

`parsed/batches.py` gives the archive's new bytes to the format's reader, such as `formats/lsf_acct/reader.py`. A job
that is in two overlapping logs still has two rows here.
"""

from collections.abc import Iterator

import dagster as dg

from corehours.assets.location import Location
from corehours.assets.materializations import Event, materialize
from corehours.assets.specs import asset_specs, step_options


def parsed_assets(location: Location) -> dg.AssetsDefinition:
    @dg.multi_asset(specs=asset_specs(location, "parsed"), **step_options(location, "parsed"))
    def parsed(context: dg.AssetExecutionContext) -> Iterator[Event]:
        """Parses the archived records that no table holds yet."""
        yield from materialize(context, location, "parsed")

    return parsed
