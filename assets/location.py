"""A site as Dagster sees it: its assets' keys, its months, and the names and tag that tell it from other sites."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import dagster as dg

from corehours.billing.prices.pieces import months_of_pieces
from corehours.graph import Step, public_steps
from corehours.months import EARLIEST, UNDATED, month_of, month_range, shift
from corehours.refresh import Refresh
from corehours.site.directory import SiteDirectory

# A run with this tag rebuilds only what is stale. Without it, the run's own months are rebuilt whatever their state.
CATCH_UP_TAG = "corehours/catch_up"

MOST_IDLE_MONTHS = 3  # a longer stretch has no partitions, since each costs an event for every monthly asset


@dataclass(frozen=True)
class Location:
    """One site's place within a code location, which may hold other sites and a team's own assets."""

    root: Path
    key_prefix: tuple[str, ...]
    assets: Mapping[str, Step]  # by name, in the order in which data flows
    months: dg.MonthlyPartitionsDefinition

    @classmethod
    def of(cls, site: SiteDirectory, key_prefix: Sequence[str] = ()) -> "Location":
        assets = {step.name: step for step in public_steps(site)}
        return cls(site.root, tuple(key_prefix), assets, monthly_partitions(site))

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([*self.key_prefix, asset])

    def name(self, name: str) -> str:
        """The site's own name for a job, step, schedule or resource: `refresh`, or `refresh_physics` with a prefix."""
        return as_identifier(name, *self.key_prefix)

    @cached_property
    def month_keys(self) -> Sequence[str]:
        return self.months.get_partition_keys()

    @property
    def resource_key(self) -> str:
        return self.name("site")

    @property
    def io_manager_key(self) -> str:
        return self.name("site_tables")

    @property
    def tags(self) -> dict[str, str]:
        return {"corehours/site": str(self.root)}

    def refresh_of(self, context: dg.AssetExecutionContext | dg.AssetCheckExecutionContext) -> Refresh:
        """The site's resource in a step."""
        refresh: Refresh = getattr(context.resources, self.resource_key)
        return refresh


def as_identifier(*words: str) -> str:
    return re.sub(r"\W", "_", "_".join(words), flags=re.ASCII)


def site_months(site: SiteDirectory, unbuilt: Iterable[str] = ()) -> list[str]:
    """The months from the first usage up to now, by the machine's clock, without long stretches that have none."""
    stored = {*months_of_pieces(site), *unbuilt} - {UNDATED}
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
