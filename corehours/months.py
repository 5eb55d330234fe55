"""Calendar months, written `2024-03`, and instants, held as epoch seconds."""

import os
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from corehours.errors import UsageError

HOUR = 3600
DAY = 24 * HOUR
SHORTEST_DAY = DAY - HOUR  # when the clocks go forward
EARLIEST = datetime(1990, 1, 1, tzinfo=UTC).timestamp()
FOREVER = datetime(9999, 1, 1, tzinfo=UTC).timestamp()

# Stands in for a month where a record has no time at all.
UNDATED = "undated"

Stretch = tuple[float, float]


def now() -> float:
    """The present, or the instant that COREHOURS_NOW names."""
    stated = os.environ.get("COREHOURS_NOW")
    try:
        return instant(datetime.fromisoformat(stated) if stated else datetime.now(UTC), "UTC")
    except ValueError:
        raise UsageError(f"COREHOURS_NOW is {stated!r}; write it like 2024-03-31T12:00:00Z") from None


def instant(when: date, zone: str) -> float:
    """A date or a time as epoch seconds. A date is its midnight; a time that names no zone is read in `zone`."""
    moment = when if isinstance(when, datetime) else datetime.combine(when, time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone))).timestamp()


def local_time(at: float, zone: str) -> datetime:
    return datetime.fromtimestamp(at, ZoneInfo(zone))


def month_of(at: float, zone: str) -> str:
    local = local_time(at, zone)
    return f"{local.year:04}-{local.month:02}"


def read_month(text: str) -> str:
    if not (found := re.fullmatch(r"((?:19|2\d)\d\d)-(0?[1-9]|1[0-2])", text)):
        raise UsageError(f"{text!r} is not a month; write it like 2024-03")
    return f"{found[1]}-{int(found[2]):02}"


def shift(month: str, by: int) -> str:
    year, index = divmod(int(month[:4]) * 12 + int(month[5:]) - 1 + by, 12)
    return f"{year:04}-{index + 1:02}"


@cache
def bounds(month: str, zone: str) -> Stretch:
    """The month's first instant, and the next month's."""
    start, end = (instant(date.fromisoformat(f"{each}-01"), zone) for each in (month, shift(month, 1)))
    return start, end


@cache
def days_of(month: str, zone: str) -> list[tuple[date, float, float]]:
    """The days of a month, each with its first instant and the next day's."""
    first = date.fromisoformat(f"{month}-01")
    days = [day for day in (first + timedelta(count) for count in range(31)) if day.month == first.month]
    return [(day, instant(day, zone), instant(day + timedelta(1), zone)) for day in days]


def stretch_of(day: date, zone: str) -> Stretch:
    """The day's first instant, and the next day's."""
    return instant(day, zone), instant(day + timedelta(1), zone)


def first_and_last_day(month: str) -> tuple[date, date]:
    return date.fromisoformat(f"{month}-01"), date.fromisoformat(f"{shift(month, 1)}-01") - timedelta(1)


def month_range(first: str, last: str) -> list[str]:
    months = []
    while first <= last:
        months.append(first)
        first = shift(first, 1)
    return months


def clip(stretches: Iterable[Stretch], within: Stretch) -> list[Stretch]:
    clipped = ((max(start, within[0]), min(end, within[1])) for start, end in stretches)
    return [(start, end) for start, end in clipped if start < end]


def subtract(stretches: Iterable[Stretch], holes: Iterable[Stretch]) -> list[Stretch]:
    left = list(stretches)
    for start, end in holes:
        if start < end:
            left = sorted(clip(left, (-FOREVER, start)) + clip(left, (end, FOREVER)))
    return left


def between(stretches: Iterable[Stretch]) -> list[Stretch]:
    """The gaps between the stretches: the time from the first to the last that none of them covers."""
    holes, reached = [], None
    for start, end in sorted(stretches):
        if reached is not None and start > reached:
            holes.append((reached, start))
        reached = end if reached is None else max(reached, end)
    return holes


def joined(stretches: Iterable[Stretch]) -> list[Stretch]:
    """The stretches in order of time, merged where they touch or overlap."""
    found: list[Stretch] = []
    for start, end in sorted(stretches):
        if found and start <= found[-1][1]:
            found[-1] = found[-1][0], max(found[-1][1], end)
        else:
            found.append((start, end))
    return found


def describe(stretch: Stretch, zone: str) -> str:
    start, end = (f"{local_time(at, zone):%Y-%m-%d %H:%M}".removesuffix(" 00:00") for at in stretch)
    return f"from {start} to {end}"


def length(stretches: Iterable[Stretch]) -> float:
    return sum(end - start for start, end in stretches)


def period_of(month: str, period: str, fiscal_year_start: int) -> str:
    """The name of the month, quarter, year or fiscal year that a month lies in."""
    match period:
        case "quarter":
            return f"{month[:4]}-Q{(int(month[5:]) + 2) // 3}"
        case "year":
            return month[:4]
        case "fiscal-year":
            year = int(shift(month, 1 - fiscal_year_start)[:4])
            return f"FY{year}" if fiscal_year_start == 1 else f"FY{year}/{(year + 1) % 100:02}"
    return month
