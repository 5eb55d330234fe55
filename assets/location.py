"""A site as Dagster sees it: its asset keys, its months, and the tag that tells its runs from all others."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import dagster as dg

from corehours.ledger.usage.models import USAGE
from corehours.months import EARLIEST, UNDATED, month_of, month_range, shift
from corehours.site.directory import SiteDirectory

REFRESH = "refresh"

# A run with this tag rebuilds only what is stale. Without it, the run's own months are rebuilt whatever their state.
CATCH_UP_TAG = "corehours/catch_up"

MOST_IDLE_MONTHS = 3  # a longer stretch has no partitions, since each costs an event for every monthly asset


@dataclass(frozen=True)
class Location:
    root: Path
    key_prefix: tuple[str, ...] = ()

    def key(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([*self.key_prefix, name])

    @property
    def tags(self) -> dict[str, str]:
        return {"corehours/site": str(self.root)}


def site_months(site: SiteDirectory, unbuilt: Iterable[str] = ()) -> list[str]:
    """Up to now by the machine's clock, without long stretches that have no usage. None while nothing has been read."""
    stored = {*site.store.months(USAGE), *unbuilt} - {UNDATED}
    if not stored:
        return []
    latest = current_month(site.zone)
    used = sorted({latest, *(month for month in stored if month < latest)})
    months = list(used)
    for earlier, later in pairwise(used):
        idle = month_range(shift(earlier, 1), shift(later, -1))
        months += idle if len(idle) <= MOST_IDLE_MONTHS else []
    return sorted(months)


def current_month(zone: str) -> str:
    return month_of(time.time(), zone)


def monthly_partitions(site: SiteDirectory) -> dg.MonthlyPartitionsDefinition:
    shown = site_months(site) or month_range(month_of(EARLIEST, "UTC"), current_month(site.zone))  # any a log may hold
    idle = [datetime.strptime(month, "%Y-%m") for month in month_range(shown[0], shown[-1]) if month not in shown]
    return dg.MonthlyPartitionsDefinition(
        start_date=shown[0], fmt="%Y-%m", end_offset=1, timezone=site.zone, exclusions=idle or None
    )
