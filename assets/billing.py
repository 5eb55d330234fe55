"""Bills and budgets. A site has these assets only if it has rates, extras or allocations, or has closed a month.

First `billing/prices/models.py` multiplies each row of `usage` by its rate, and adds the costs up by group. That table,
`priced`, is a cache and no asset. `charges` rounds its costs to cents, and takes off what is not to be paid.

    covered_use                         what allocations pay for       `billing/allocation_credits/models.py`
    charges, charge_lines               what each group owes           `billing/charges/models.py`
    journal                             which fund pays it             `billing/charges/models.py`
    issued_group_hours, restatements    closed months, then and now    `billing/charges/models.py`
    budgets, budget_history             what is left of allocations    `billing/budgets/models.py`
    owner_shares                        use of nodes that groups own   `billing/owner_shares/models.py`

All of them wait for the blocking checks on `group_hours`.
"""

from collections.abc import Iterator

import dagster as dg

from corehours.assets.location import Location
from corehours.assets.materializations import Event, materialize
from corehours.assets.specs import asset_specs, step_options


def billing_assets(location: Location) -> dg.AssetsDefinition:
    @dg.multi_asset(specs=asset_specs(location, "billing"), **step_options(location, "billing"))
    def billing(context: dg.AssetExecutionContext) -> Iterator[Event]:
        """Prices the months whose usage, rates or sheets have changed."""
        yield from materialize(context, location, "billing")

    return billing
