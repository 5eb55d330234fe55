"""The `draws` on each allocation, by user and day."""

from corehours.archive.closed import has_billing
from corehours.billing.allocation_credits.draws import BALANCE, DRAWS, NAMED, PERIOD
from corehours.billing.daily_group_costs.models import DAILY_GROUP_COSTS, DAY_COLUMN
from corehours.engine import sql
from corehours.engine.models import Model
from corehours.marks import MARKS
from corehours.reports.hours.models import USER_HOURS
from corehours.reports.rollup.recipe import marked, unmarked
from corehours.reports.storage.models import STORAGE
from corehours.runs.columns import GROUP, USER
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONEY, MONTH, Column, numbers


def has_draws(site: SiteDirectory) -> bool:
    return bool(has_billing(site) or site.allocations)


def inexact_use(hours: Model) -> tuple[sql.Script, ...]:
    """The scripts that give the view `unmarked`: the rows of `hours` and `storage` that have marks, as bits."""
    return sql.script("billing/allocation_credits/marked_use", hours=hours.name), unmarked("marked_use")


BY_USER = "billing/allocation_credits/by_user"

ALLOCATION_USE = Model(
    "allocation_use",
    "reports",
    "what one user drew on one allocation, or on the monthly allowance, on one day and cluster, as now known",
    (
        *(MONTH, DAY_COLUMN, GROUP, USER, CLUSTER, *NAMED, *PERIOD),
        *numbers(drawn="In its unit. On the day on which it runs out, every user has the same part covered."),
        Column("amount", MONEY, "What is taken off the bill, so 0 or negative. Null for a plain budget."),
        MARKS,
    ),
    is_monthly=True,
    is_needed=has_draws,
    weight=2,  # most use draws on several allocations
    reads=(DRAWS, DAILY_GROUP_COSTS, USER_HOURS, STORAGE),
    sql=(
        BY_USER,
        *inexact_use(USER_HOURS),
        "billing/allocation_credits/doubted_draws",
        marked(("drawn",), "doubted_draws"),
        sql.script("engine/in_order", rows="marked", order="day, group_name, user_name, cluster, name, balance"),
    ),
)

DAILY_DRAWS = Model(
    "daily_draws",
    "cache",
    "what a group drew on one allocation on one day",
    (MONTH, DAY_COLUMN, GROUP, BALANCE, *numbers(drawn="In its unit.", covered_cost="Unrounded.")),
    is_monthly=True,
    reads=(DRAWS, DAILY_GROUP_COSTS),
    sql=(BY_USER, "billing/allocation_credits/daily_draws"),
)
