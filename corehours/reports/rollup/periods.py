"""Days, weeks and longer periods in the site's zone, as rows that a query can join."""

from collections.abc import Iterator
from datetime import date
from functools import cache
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
    fiscal_year_start = site.config.fiscal_year_start
    unfinished = latest and _name(date.fromisoformat(f"{shift(latest, 1)}-01"), period, fiscal_year_start)
    for month in (month for month in months if month != UNDATED):
        yield from _days_in(month, site.zone, period, fiscal_year_start, unfinished)


@cache
def _days_in(month: str, zone: str, period: str, fiscal_year_start: int, unfinished: str | None) -> list[Day]:
    named = ((day, start, end, _name(day, period, fiscal_year_start)) for day, start, end in days_of(month, zone))
    return [Day(month, day.isoformat(), start, end, name, name == unfinished) for day, start, end, name in named]


def _name(day: date, period: str, fiscal_year_start: int) -> str:
    if period == "day":
        return day.isoformat()
    if period == "week":
        return f"{day:%G-W%V}"
    return period_of(day.isoformat()[:7], period, fiscal_year_start)


def days(period: str, latest: str | None = None) -> Given:
    """The view `days`, which has each day with its bounds and the period that it lies in."""
    return Given("days", DAY, lambda site, months: days_by_period(site, months, period, latest))
