"""The months that Dagster offers."""

import time

import dagster as dg

from assets.months import EARLIEST, UNDATED, month_of
from assets.site.directory import Site
from assets.storage.builds import EMPTY
from assets.usage.tables import USAGE


def current_month(site: Site) -> str:
    """By the machine's clock, as Dagster's own months are."""
    return month_of(time.time(), site.zone)


def first_month(site: Site) -> str:
    """An empty site offers every month that a log may hold."""
    stored = [path.stem for path in site.files(USAGE).paths if path.stem not in (EMPTY, UNDATED)]
    return min([*stored, current_month(site)]) if stored else month_of(EARLIEST, "UTC")


def monthly_partitions(site: Site) -> dg.MonthlyPartitionsDefinition:
    return dg.MonthlyPartitionsDefinition(start_date=first_month(site), fmt="%Y-%m", end_offset=1, timezone=site.zone)
