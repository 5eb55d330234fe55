"""The ledger: who held what and when, in the same columns for every scheduler.

First each format's own SQL, such as `formats/lsf_acct/spans.sql`, turns its records into spans: a user held so many
cores from one instant to another. `runs/spans/each_run_once.sql` drops the copies. Spans are a cache, and no asset.
That is the runs pass, in `runs/models.py`. The ledger pass then writes `jobs` and `usage`, with their sums by day.

    coverage        the time that the records cover                             `coverage/models.py`
    problems        records that were rejected or doubted                       `ledger/problems/models.py`
    jobs            each run of a job with its group, in the month of its end   `ledger/jobs/models.py`
    capacity_spans  what was installed, down or reserved                        `capacity/models.py`
    usage           each span with its group, cut at the ends of months         `ledger/usage/models.py`
    storage_usage   what each owner held on a file system on each day           `ledger/storage/models.py`

Hours and their charges both come from `usage`.
"""

from collections.abc import Iterator

import dagster as dg

from corehours.assets.location import Location
from corehours.assets.materializations import Event, materialize
from corehours.assets.specs import asset_specs, step_options


def ledger_assets(location: Location) -> dg.AssetsDefinition:
    @dg.multi_asset(specs=asset_specs(location, "ledger"), **step_options(location, "ledger"))
    def ledger(context: dg.AssetExecutionContext) -> Iterator[Event]:
        """Builds the months of the ledger whose records or settings have changed."""
        yield from materialize(context, location, "ledger")

    return ledger
