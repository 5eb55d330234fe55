"""Finds rows of `allocations.csv` that would change a bill without anyone noticing."""

from collections.abc import Iterator

from corehours.archive.closed import has_billing
from corehours.billing.charges.issued import settling_month
from corehours.billing.daily_group_costs.models import DAILY_GROUP_COSTS
from corehours.billing.inputs import BillingInputs
from corehours.health.findings import Finding, Health
from corehours.measures import ALL_MEASURES
from corehours.months import first_and_last_day
from corehours.reports.hours.models import GROUP_HOURS
from corehours.reports.storage.models import STORAGE
from corehours.site.allocations import MONEY_UNIT, OWNED_UNITS, Allocation
from corehours.site.spelling import nearest


def idle_allocations(health: Health, billing: BillingInputs) -> Iterator[Finding]:
    """A finding for each allocation that nothing can draw on."""
    if not billing.allocations:
        return
    query = "select count(columns(*)) from (from group_hours union all by name from storage)"
    (counts,) = health.fetch(query, GROUP_HOURS, STORAGE)
    query = (
        "select list(distinct gpu_type) as gpu_type, list(distinct top_account) as top_account from daily_group_costs"
    )
    (seen,) = health.fetch(query, DAILY_GROUP_COSTS)
    clusters = {*health.coverage, *health.file_systems}
    unmeasured = [each.name for each in ALL_MEASURES if not counts[each.name]]
    for each in billing.allocations:
        if each.cluster and each.cluster not in clusters:
            yield Finding(f"{each.place}: nothing has been read for {each.cluster!r}{nearest(each.cluster, clusters)}")
        if clusters and (unit := OWNED_UNITS.get(each.unit, each.unit)) in unmeasured:
            yield Finding(f"{each.place}: nothing draws on {unit}, since no usage has any")
        if each.unit == MONEY_UNIT and not has_billing(health.site):
            yield Finding(f"{each.place}: nothing draws on money, since the site has no rates")
        if each.members == {}:
            yield Finding(f"{each.place}: no row of groups.csv has {each.holder}", _open_months(health, billing, each))
        for name, values in seen.items():
            if (value := getattr(each, name)) and values and value not in values:
                yield Finding(f"{each.place}: the {name} {value!r} has no hours{nearest(value, filter(None, values))}")


def _open_months(health: Health, billing: BillingInputs, allocation: Allocation) -> tuple[str, ...]:
    """The open months whose bills the allocation would change."""
    months = sorted({row["month"] for row in health.months} - billing.closed.keys())
    return tuple(month for month in months if allocation.covers and allocation.overlaps(*first_and_last_day(month)))


def renamed_allocations(billing: BillingInputs) -> Iterator[Finding]:
    """A finding for each allocation that seems to have been renamed since closed months drew on it.

    Under a new name, what they have drawn would be granted a second time.
    """
    if not (month := settling_month(billing.closed)):
        return
    first = first_and_last_day(month)[0]
    todays = {each.identity: each for each in billing.allocations if each.covers}
    kept = {each.identity: each for closing in billing.closed.values() for each in closing.snapshot.allocations}
    gone = {(each.holder, each.unit): each for key, each in kept.items() if key not in todays and not each.is_owned}
    for new in (each for key, each in todays.items() if key not in kept):
        *_, period = new.periods(first)
        if (old := gone.get((new.holder, new.unit))) and period.starts_on < first <= min(period.ends_on, old.ends_on):
            cause = f"closed months drew on {old.name!r}, which is gone, so this would grant the same again"
            yield Finding(f"{new.place}: {cause}; restore that row, or `reprice` those months", (month,))
