"""Days, weeks and longer periods in the site's zone, as rows that a query can join."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from corehours.engine.inputs import Given, Months
from corehours.months import UNDATED, days_of, period_of, shift
from corehours.site.directory import SiteDirectory
from corehours.tables import DATE, FLAG, INSTANT, TEXT

WITHIN_MONTHS = ("day", "week")
WHOLE_MONTHS = ("month", "quarter", "year", "fiscal-year")
NAMES = (*WITHIN_MONTHS, *WHOLE_MONTHS)


class Day(NamedTuple):
    month: str
    day: str
    day_from: float
    day_to: float
    period: str
    is_unfinished: bool  # the period goes on after the latest month that has data


DAY = dict(zip(Day._fields, (TEXT, DATE, INSTANT, INSTANT, TEXT, FLAG), strict=True))


def days_by_period(site: SiteDirectory, months: Months, period: str, latest: str | None = None) -> Iterator[Day]:
    """Each day of the months, with the name of the period that it lies in. `latest` is the latest month with data."""
    unfinished = latest and _name(site, date.fromisoformat(f"{shift(latest, 1)}-01"), period)
    for month in months:
        for day, start, end in days_of(month, site.zone) if month != UNDATED else ():
            name = _name(site, day, period)
            yield Day(month, day.isoformat(), start, end, name, name == unfinished)


def _name(site: SiteDirectory, day: date, period: str) -> str:
    if period == "day":
        return day.isoformat()
    if period == "week":
        return f"{day:%G-W%V}"
    return period_of(day.isoformat()[:7], period, site.config.fiscal_year_start)


def days(period: str, latest: str | None = None) -> Given:
    """The view `days`, which has each day with its bounds and the period that it lies in."""
    return Given("days", DAY, lambda site, months: days_by_period(site, months, period, latest))
