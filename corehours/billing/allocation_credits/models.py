"""What is not charged, because an allocation or the monthly allowance covers it."""

from collections.abc import Callable, Iterator

from corehours.archive.closed import BillingSnapshot, has_billing
from corehours.billing.allocation_credits.credits import AllocationBalances
from corehours.billing.daily_group_costs.models import DAILY_GROUP_COSTS, Use, stored_uses
from corehours.billing.inputs import BillingInputs
from corehours.billing.owner_shares.models import Entitlements
from corehours.billing.prices.models import PRICED
from corehours.capacity.models import AVAILABILITY
from corehours.engine.inputs import Given, Months
from corehours.engine.models import Model
from corehours.runs.columns import GROUP
from corehours.site.allocations import MONEY_UNIT
from corehours.site.directory import SiteDirectory
from corehours.tables import INTEGER, MONEY, MONTH, NUMBER, TEXT, Column, integers, numbers, texts

MONTHLY_ALLOWANCE = "Monthly allowance"
CREDIT_COLUMNS = {
    **dict.fromkeys(("month", "group_name", "name", "holder", "unit"), TEXT),
    **dict.fromkeys(("used", "covered", "remaining", "unit_price"), NUMBER),
    "worth": TEXT,
    "draw_order": INTEGER,
}


def credit_rows(
    site: SiteDirectory, months: Months, uses: list[Use], snapshot_of: Callable[[str], BillingSnapshot]
) -> Iterator[tuple[object, ...]]:
    """The rows of the view `allocation_credits`: what each allocation covers of each group's use in a month.

    The monthly allowance comes last, and has no holder. Its figures follow from what the others leave.
    """
    places: dict[tuple[str, str], int] = {}
    for credit in AllocationBalances(Entitlements(site)).credit(uses, lambda month: snapshot_of(month).allocations):
        places[credit.month, credit.group_name] = place = places.get((credit.month, credit.group_name), 0) + 1
        if credit.month in months:
            yield *credit[:-1], str(credit.worth), place
    for month in months:
        for group, amount in snapshot_of(month).allowances.items():
            place = places.get((month, group), 0) + 1
            yield month, group, MONTHLY_ALLOWANCE, None, MONEY_UNIT, None, None, None, 1, str(amount), place


def _credits(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    billing = BillingInputs(site)
    is_drawn = any(billing.snapshot(month).allocations for month in months)
    return credit_rows(site, months, stored_uses(site) if is_drawn else [], billing.snapshot)


def _covered_months(site: SiteDirectory) -> Iterator[str]:
    billing = BillingInputs(site)
    for month in site.store.months(PRICED):
        if (snapshot := billing.snapshot(month)).allocations or snapshot.allowances:
            yield month


COVERED_USE = Model(
    "covered_use",
    "reports",
    "what one allocation, or the monthly allowance, covers of a group's use in a month, as now known",
    (
        *(MONTH, GROUP),
        *texts(
            name="The allocation's name.",
            holder="As in `allocations.csv`; null for the monthly allowance.",
            unit="A measure, or `money`.",
        ),
        *numbers(
            used="What the group used that it could cover, less refunds and what earlier ones covered.",
            covered="The part of that which it covered.",
            remaining="What is left of it afterwards, for all who share it.",
            unit_price="The average price of what it covered.",
        ),
        Column("amount", MONEY, "What is taken off the bill, so 0 or negative."),
        *integers(draw_order="Its place among those of the group and month."),
    ),
    key=("month", "group_name", "draw_order"),
    is_monthly=True,
    is_frozen=True,
    is_needed=has_billing,
    months=_covered_months,
    reads=(PRICED, Given("allocation_credits", CREDIT_COLUMNS, _credits, (DAILY_GROUP_COSTS.name, AVAILABILITY.name))),
    sql=("billing/allocation_credits/covered_use",),
)
