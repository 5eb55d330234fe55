"""The monthly reports. Hours are added up from `usage`, by way of the cache in `ledger/daily_usage/models.py`.

group_hours, user_hours, efficiency                 `reports/hours/models.py`
utilization, queue_utilization, gpu_utilization     `reports/utilization/models.py`
queue_waits, demand                                 `reports/waits/models.py`, from the waits in `jobs`
storage                                             `reports/storage/models.py`
reconciliation, htcondor_lifetime_hours             `reports/models.py`
groups                                              `reports/groups/models.py`, from groups.csv
"""

from collections.abc import Iterator

import dagster as dg

from corehours.assets.location import Location
from corehours.assets.materializations import Event, materialize
from corehours.assets.specs import asset_specs, step_options


def report_assets(location: Location) -> dg.AssetsDefinition:
    @dg.multi_asset(specs=asset_specs(location, "reports"), **step_options(location, "reports"))
    def reports(context: dg.AssetExecutionContext) -> Iterator[Event]:
        """Builds the months of the reports whose part of the ledger has changed."""
        yield from materialize(context, location, "reports")

    return reports
