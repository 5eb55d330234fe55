"""What the owner of some cores or GPUs is entitled to, and what it used."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, cached_property
from typing import NamedTuple

from corehours.billing.daily_group_costs.models import DAILY_GROUP_COSTS, stored_uses
from corehours.billing.daily_group_costs.uses import Use, in_unit
from corehours.capacity.models import AVAILABILITY
from corehours.coverage.of_clusters import ClusterCoverage, coverage
from corehours.engine import database as db
from corehours.engine import plans
from corehours.engine.calendar import days
from corehours.engine.inputs import Months, given
from corehours.engine.models import Model, Recipe
from corehours.engine.sql import script
from corehours.months import HOUR, first_and_last_day, instant, length, stretch_of
from corehours.reports.cluster_months.models import CLUSTER_MONTHS
from corehours.reports.columns import COMPLETENESS
from corehours.reports.rollup.periods import WHOLE_MONTHS
from corehours.reports.rollup.recipe import Source
from corehours.reports.rollup.report import Rollup
from corehours.runs.columns import GROUP
from corehours.site.allocations import EVERY_GROUP, OWNED_UNITS, Allocation
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, FLAG, MONTH, NUMBER, TEXT, flags, numbers, texts


class Entitlement(NamedTuple):
    first: date
    last: date
    hours: float
    is_upper_bound: bool


@dataclass(frozen=True)
class Entitlements:
    site: SiteDirectory

    @cached_property
    def _days(self) -> dict[tuple[str, str, str | None], list[db.Row]]:
        found = defaultdict(list)
        recipe = Recipe(reads=(AVAILABILITY, days), sql=("billing/owner_shares/available_by_day",))
        with plans.opened(recipe, self.site, self.site.store.months(AVAILABILITY)) as database:
            for row in db.fetch(database, "from available_by_day"):
                found[row["cluster"], row["resource"], row["gpu_type"]].append(row)
        return found

    def entitlement(self, owned: Allocation, month: str, records: ClusterCoverage | None = None) -> Entitlement:
        """The core-hours or GPU-hours that an owner is entitled to in a month, less its share of downtime.

        Where capacity is unknown, all of it is taken to have been available. With `records`, only their time counts.
        """
        first, last = first_and_last_day(month)
        first, last = max(first, owned.starts_on), min(last, owned.ends_on)
        in_force = instant(first, self.site.zone), instant(last + timedelta(1), self.site.zone)
        hours = length(records.known_within(in_force) if records else [in_force]) / HOUR
        known = self._days.get((str(owned.cluster), owned.unit, owned.gpu_type), [])
        installed, available = (
            sum(row[name] for row in known if first <= row["day"] <= last) for name in ("installed", "available")
        )
        share = available / installed if installed else 1
        return Entitlement(first, last, owned.granted * hours * share, hours > 0 and not installed)


def _owned(site: SiteDirectory) -> list[Allocation]:
    return [each for each in site.allocations if each.is_owned]


def _months_of(site: SiteDirectory, owned: Allocation) -> list[str]:
    rows = (row for row in site.store.rows(CLUSTER_MONTHS) if row["cluster"] == owned.cluster)
    return [row["month"] for row in rows if owned.overlaps(*first_and_last_day(row["month"]))]


def _used(
    owned: list[Allocation], uses: Iterable[tuple[str, list[Use]]], is_on_record: Callable[[str, date], bool]
) -> dict[tuple[int, str, str], float]:
    """The hours used of each purchase, by its place in `owned`, holder and month.

    Use that several purchases could claim is split by their sizes.
    """
    by_group = defaultdict(list)
    for place, each in enumerate(owned):
        for group in [None] if each.groups is None else each.groups:
            by_group[group, each.unit].append((place, each))
    used: dict[tuple[int, str, str], float] = defaultdict(float)
    for month, use in ((month, use) for month, own in uses for use in own):
        for unit, measure in OWNED_UNITS.items():
            group, pieces = use.stream.group_name, [use]
            for _, each in (rivals := (*by_group[group, unit], *by_group[None, unit])):
                pieces = [smaller for piece in pieces for smaller in piece.cut_for(each)]
            for piece in pieces:
                amounts = zip(piece.days, piece.daily.get(measure, ()), strict=False)
                amount = sum(each for day, each in amounts if is_on_record(use.stream.cluster, day))
                claims = [(place, each) for place, each in rivals if piece.draws_on(each) and each.granted]
                for place, each in claims:
                    share = each.granted / sum(other.granted for _, other in claims)
                    holder = group if each.holder == EVERY_GROUP else each.holder
                    used[place, holder, month] += in_unit(amount, measure) * share
    return used


@given(
    *(DAILY_GROUP_COSTS.name, AVAILABILITY.name, CLUSTER_MONTHS.name),
    **dict.fromkeys(("month", "cluster", "group_name", "name", "unit", "gpu_type"), TEXT),
    **dict.fromkeys(("owned", "entitled_hours", "used_hours"), NUMBER),
    is_upper_bound=FLAG,
)
def entitlements(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    """For each month, owner and purchase of cores or GPUs, the hours that the owner was entitled to and used."""
    owned, entitled, clusters = _owned(site), Entitlements(site), coverage(site)

    @cache
    def is_on_record(cluster: str, day: date) -> bool:
        return cluster in clusters and bool(clusters[cluster].known_within(stretch_of(day, site.zone)))

    used = _used(owned, stored_uses(site, *OWNED_UNITS.values()), is_on_record)
    for place, each in enumerate(owned):
        holders = sorted({key[1] for key in used if key[0] == place}) if each.holder == EVERY_GROUP else [each.holder]
        for month in _months_of(site, each):
            due = entitled.entitlement(each, month, clusters[str(each.cluster)])
            for holder in holders:
                named = month, each.cluster, holder, each.name, each.unit, each.gpu_type
                yield *named, each.granted, due.hours, used.get((place, holder, month), 0), due.is_upper_bound


OWNER_SHARES = Model(
    "owner_shares",
    "reports",
    "the cores or GPUs that a group owns, in a month",
    (
        *(MONTH, CLUSTER, GROUP.meaning("The owner, or `NAME=VALUE` for groups that own together.")),
        *texts(name="The allocation's name.", unit="`cores` or `gpus`."),
        *numbers(
            owned="How many. In a roll-up, the most at one time.",
            entitled_hours="`owned` × its hours that records cover × the share of capacity that was available.",
            used_hours="The core-hours or GPU-hours that the owner used there, on the days on record.",
            used_pct="Used over entitled. Under 100 it lends to others, and over 100 it borrows.",
        ),
        *texts(gpu_type="The type that is owned; null for any."),
        *flags(is_upper_bound="Capacity is unknown, so `entitled_hours` allows for no downtime."),
        *COMPLETENESS,
    ),
    is_monthly=True,
    is_needed=lambda site: bool(_owned(site)),
    months=lambda site: {month for each in _owned(site) for month in _months_of(site, each)},
    reads=(entitlements, CLUSTER_MONTHS),
    sql=("billing/owner_shares/owner_shares",),
)

ROLLUP_OF_SHARES = Rollup(
    Source(
        (script("billing/rollups/at_month_end", bills="owner_shares", for_month="month"),),
        (OWNER_SHARES,),
        ("cluster", "group_name", "name", "unit", "gpu_type"),
    ),
    sql=("billing/owner_shares/shares_added_up",),
    by=("cluster", "group_name", "name", "unit"),
    figures=("owned", "entitled_hours", "used_hours", "used_pct", "is_upper_bound", "is_provisional", "is_partial"),
    measure="used_pct",
    is_ranked=False,
    periods=WHOLE_MONTHS,
)
