"""`raw_extracts`: the archive of every byte that was read from the schedulers' logs and snapshots.

`archive/ingest.py` finds the part of each file that is new, and stores it compressed. An exact copy of a file adds
nothing. All later stages read the archive and not the files, so a log may be rotated or deleted.
"""

from collections.abc import Iterator

import dagster as dg

from corehours.assets.location import Location
from corehours.assets.materializations import Event, materialize
from corehours.assets.specs import asset_specs, step_options


def raw_assets(location: Location) -> dg.AssetsDefinition:
    @dg.multi_asset(specs=asset_specs(location, "raw"), **step_options(location, "raw"))
    def raw(context: dg.AssetExecutionContext) -> Iterator[Event]:
        """Archives what is new in the site's logs and snapshots."""
        yield from materialize(context, location, "raw")

    return raw
