"""`report_page`: the reports as one HTML file, written by `pages/writing.py`."""

from collections.abc import Iterator

import dagster as dg

from corehours.assets.location import Location
from corehours.assets.materializations import Event, materialize
from corehours.assets.specs import asset_specs, step_options


def page_assets(location: Location) -> dg.AssetsDefinition:
    @dg.multi_asset(specs=asset_specs(location, "page"), **step_options(location, "page"))
    def page(context: dg.AssetExecutionContext) -> Iterator[Event]:
        """Writes the report page, if anything that it shows has changed."""
        yield from materialize(context, location, "page")

    return page
