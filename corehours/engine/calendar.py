"""Months and days in the site's zone, as rows that SQL can join."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from corehours.engine.inputs import Months, given
from corehours.engine.sql import script
from corehours.months import UNDATED, bounds, days_of, month_range
from corehours.tables import DATE, INSTANT, TEXT

if TYPE_CHECKING:
    from corehours.site.directory import SiteDirectory


@given(calendar_month=TEXT, calendar_from=INSTANT, calendar_to=INSTANT)
def calendar(site: "SiteDirectory", months: Months) -> list[tuple[str, int, int]]:
    """Every month that a record may reach."""
    return _all_months(site.zone)


@cache
def _all_months(zone: str) -> list[tuple[str, int, int]]:
    months = {month: bounds(month, zone) for month in month_range("1989-12", "2099-12")}
    return [(month, int(start), int(end)) for month, (start, end) in months.items()]


@given(month=TEXT, day=DATE, day_from=INSTANT, day_to=INSTANT)
def days(site: "SiteDirectory", months: Months) -> Iterator[tuple[str, str, float, float]]:
    for month in months:
        for day, start, end in days_of(month, site.zone) if month != UNDATED else ():
            yield month, day.isoformat(), start, end


DAYS_BY_UTC_DAYS = script("engine/by_utc_days", parts="days", since="day_from", until="day_to")
