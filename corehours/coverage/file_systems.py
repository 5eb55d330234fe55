"""Which reading stands for each day of a file system, and which days are unknown.

A file system is judged by the clock alone. So it makes no cluster look late, and no cluster makes it look so.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, lru_cache
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from corehours.archive.catalog import open_catalog
from corehours.coverage.feeds import FeedCoverage
from corehours.engine.files import fingerprint
from corehours.formats import registry
from corehours.months import first_and_last_day, local_time, month_range, now
from corehours.parsed.files import parsed_files
from corehours.site.directory import SiteDirectory

READINGS = "storage_quotas"
LEAST_DAYS, SPACINGS = 7, 1.5  # a reading stands for so many days, or so many median spacings if that is longer
NEARBY = 7  # spacings on each side give the median. Of all, a change to daily readings would make holes in the past
ONE_DAY = timedelta(1)


class Unread(NamedTuple):
    """Days of a file system for which no reading stands."""

    cluster: str
    first: date
    last: date
    is_growing: bool = False  # no reading has come since

    @property
    def id(self) -> str:
        return fingerprint(self.cluster, READINGS, str(self.first), self.is_growing or str(self.last))[:10]

    @property
    def months(self) -> tuple[str, ...]:
        return tuple(month_range(f"{self.first:%Y-%m}", f"{self.last:%Y-%m}"))

    @property
    def in_words(self) -> str:
        days = f"since {self.first}" if self.is_growing else f"from {self.first} to {self.last}"
        return f"{self.cluster} has no readings for the days {days}"


@dataclass(frozen=True)
class FileSystem:
    name: str
    read_days: tuple[date, ...]  # in order
    today: date

    @cached_property
    def standing(self) -> dict[date, date]:
        """Each day up to today whose use is known, in order, with the day of the reading that stands for it."""
        spacings = [(later - earlier).days for earlier, later in pairwise(self.read_days)]
        found: dict[date, date] = {}
        for place, day in enumerate(self.read_days):
            nearby = spacings[max(place - NEARBY, 0) : place + NEARBY + 1] or [0]
            most = max(LEAST_DAYS, int(SPACINGS * median(nearby)))
            days = min(most, (self.today - day).days + 1, *spacings[place : place + 1])
            found |= {day + timedelta(count): day for count in range(days)}
        return found

    @cached_property
    def months(self) -> list[str]:
        """The months that have a known day."""
        return [f"{year}-{month:02}" for year, month in dict.fromkeys((day.year, day.month) for day in self.standing)]

    @cached_property
    def holes(self) -> list[Unread]:
        """The unknown days, from the start of its first month to yesterday. Today's reading may be still to come."""
        eve = first_and_last_day(self.months[0])[0] - ONE_DAY
        return [
            Unread(self.name, earlier + ONE_DAY, later - ONE_DAY, is_growing=later not in self.standing)
            for earlier, later in pairwise([eve, *self.standing, self.today])
            if later - earlier > ONE_DAY
        ]


def file_systems(site: SiteDirectory) -> dict[str, FileSystem]:
    """Each cluster that has readings of storage, by its name."""
    times: dict[str, set[float]] = defaultdict(set)
    for file in parsed_files(site.store, READINGS):
        times[file.cluster] |= {at for summary in file.segments for at, _ in summary.covers}
    today = local_time(now(), site.zone).date()
    found = (_file_system(name, frozenset(times[name]), site.zone, today) for name in sorted(times))
    return {each.name: each for each in found if each.standing}


@lru_cache(maxsize=64)  # a run asks many times
def _file_system(name: str, times: frozenset[float], zone: str, today: date) -> FileSystem:
    return FileSystem(name, tuple(sorted({local_time(at, zone).date() for at in times})), today)


def storage_feeds(site: SiteDirectory) -> Iterator[FeedCoverage]:
    """Each file system as a feed, for the rules that give groups. It is not among `feeds`, which tell of hours."""
    for name, each in file_systems(site).items():
        yield FeedCoverage(name, registry.load(READINGS), each.months, (), (), (), ())


def unread_days(site: SiteDirectory) -> Iterator[Unread]:
    return (hole for each in file_systems(site).values() for hole in each.holes)


def retired_file_systems(site: SiteDirectory) -> set[str]:
    """The file systems of which someone has acknowledged that their readings have ended."""
    with open_catalog(site.archive) as catalog:
        acknowledged = catalog.acknowledged()
    return {hole.cluster for hole in unread_days(site) if hole.is_growing and hole.id in acknowledged}
