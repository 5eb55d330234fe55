"""`report_page`: the reports as one HTML file, written by `pages/writing.py`."""

from collections.abc import Iterator

import dagster as dg

from corehours.assets.location import Location
from corehours.assets.materializations import Event, materialize
from corehours.assets.specs import asset_specs


def page_assets(location: Location) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=location.name("page"),
        specs=asset_specs(location, "page"),
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
        required_resource_keys={location.resource_key},
    )
    def page(context: dg.AssetExecutionContext) -> Iterator[Event]:
        """Writes the report page, if anything that it shows has changed."""
        yield from materialize(context, location, "page")

    return page
