"""The table `covered_use`: what allocations take off each group's bill."""

from corehours.archive.closed import has_billing
from corehours.billing.allocation_credits.draws import DRAWS, NAMED, REMAINING
from corehours.billing.allocation_credits.models import inexact_use
from corehours.billing.budgets.models import BUDGET_HISTORY
from corehours.billing.prices.models import PRICED
from corehours.engine.models import Model
from corehours.engine.sql import script
from corehours.marks import MARKS
from corehours.reports.hours.models import GROUP_HOURS
from corehours.reports.rollup.recipe import marked
from corehours.reports.storage.models import STORAGE
from corehours.runs.columns import GROUP
from corehours.tables import MONEY, MONTH, Column, integers, numbers

COVERED_USE = Model(
    "covered_use",
    "reports",
    "what one allocation, or the monthly allowance, covers of a group's use in a month, as now known",
    (
        *(MONTH, GROUP, *NAMED),
        *numbers(
            used="What the group used that it could cover, less refunds and what earlier ones covered.",
            covered="The part of that which it covered: the earliest.",
        ),
        REMAINING,
        *numbers(unit_price="The average price of what it covered."),
        Column("amount", MONEY, "What is taken off the bill, so 0 or negative."),
        *integers(draw_order="Its place among those of the group and month."),
        MARKS,
    ),
    key=("month", "group_name", "draw_order"),
    is_monthly=True,
    is_frozen=True,
    is_needed=has_billing,
    months=lambda site: {*site.store.months(DRAWS)} & {*site.store.months(PRICED)},
    reads=(DRAWS, GROUP_HOURS, STORAGE, BUDGET_HISTORY),
    sql=(
        *inexact_use(GROUP_HOURS),
        "billing/covered_use/covered_use",
        marked(("used", "covered", "remaining"), "covered_use"),
        script("engine/in_order", rows="marked", order="month, group_name, draw_order"),
    ),
)
