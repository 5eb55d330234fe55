"""Which reading stands for each day of a file system, and which days are unknown.

A file system is judged by the clock alone. So it makes no cluster look late, and no cluster makes it look so.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, lru_cache
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from corehours.archive.catalog import acknowledged_in
from corehours.coverage.feeds import FeedCoverage
from corehours.coverage.of_clusters import latest_record_of_site
from corehours.engine.files import fingerprint
from corehours.formats import registry
from corehours.months import instant, local_time, month_range, now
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
    of: tuple[str, ...] = ()  # the listings' names, if the cluster has others that lack nothing then

    @property
    def id(self) -> str:
        return fingerprint(self.cluster, READINGS, str(self.first), self.is_growing or str(self.last))[:10]

    @property
    def months(self) -> tuple[str, ...]:
        return tuple(month_range(f"{self.first:%Y-%m}", f"{self.last:%Y-%m}"))

    @property
    def in_words(self) -> str:
        days = f"since {self.first}" if self.is_growing else f"from {self.first} to {self.last}"
        readings = f"readings of {', '.join(self.of)}" if self.of else "readings"
        return f"{self.cluster} has no {readings} for the days {days}"


class ReadDay(NamedTuple):
    """A day's readings of one file system."""

    day: date
    name: str  # empty if no listing has given one
    is_unnamed: bool = False  # some of the readings name none, and are taken to be of this one


class Assumed(NamedTuple):
    """Readings that are taken to be of a file system which they do not name. If they are not, some use is missing."""

    cluster: str
    name: str  # that they have, if any
    taken_for: str

    @property
    def id(self) -> str:
        return fingerprint(READINGS, *self)[:10]

    @property
    def in_words(self) -> str:
        these, those = (f"of {each}" if each else "that name none" for each in (self.name, self.taken_for))
        return f"{self.cluster} takes the readings {these} for the same file system as those {those}"


@dataclass(frozen=True)
class Series:
    """The readings of one of a cluster's file systems, under one name after another."""

    read: tuple[ReadDay, ...]  # in order
    today: date

    @cached_property
    def standing(self) -> dict[date, ReadDay]:
        """Each day up to today whose use is known, in order, with the readings that stand for it."""
        spacings = [(later.day - earlier.day).days for earlier, later in pairwise(self.read)]
        found: dict[date, ReadDay] = {}
        for place, listed in enumerate(self.read):
            nearby = spacings[max(place - NEARBY, 0) : place + NEARBY + 1] or [0]
            most = max(LEAST_DAYS, int(SPACINGS * median(nearby)))
            days = min(most, (self.today - listed.day).days + 1, *spacings[place : place + 1])
            found |= {listed.day + timedelta(count): listed for count in range(days)}
        return found

    def assumed(self, cluster: str) -> Iterator[tuple[Assumed, date]]:
        """What was assumed in putting these readings together, with each day that depends on it."""
        names = list(dict.fromkeys(each.name for each in self.read))
        for day, listed in self.standing.items():
            for former, later in pairwise(names[: names.index(listed.name) + 1]):
                yield Assumed(cluster, later, former), day
            if listed.is_unnamed and listed.name:
                yield Assumed(cluster, "", listed.name), day

    def holes(self, cluster: str) -> Iterator[Unread]:
        """The unknown days, from the start of its first month to yesterday. Today's reading may be still to come."""
        eve = self.read[0].day.replace(day=1) - ONE_DAY
        for earlier, later in pairwise([eve, *self.standing, self.today]):
            if later - earlier > ONE_DAY:
                yield Unread(cluster, earlier + ONE_DAY, later - ONE_DAY, is_growing=later not in self.standing)


@dataclass(frozen=True)
class FileSystem:
    """A cluster that has readings. Most have one series."""

    name: str
    series: tuple[Series, ...]
    today: date

    @property
    def last_read_on(self) -> date:
        return max(each.read[-1].day for each in self.series)

    @cached_property
    def standing(self) -> dict[date, list[ReadDay]]:
        """Each day for which any readings stand, in order, with those."""
        found = defaultdict(list)
        for each in self.series:
            for day, listed in each.standing.items():
                found[day].append(listed)
        return dict(sorted(found.items()))

    @cached_property
    def months(self) -> list[str]:
        """The months that have a known day."""
        return [f"{year}-{month:02}" for year, month in dict.fromkeys((day.year, day.month) for day in self.standing)]

    @cached_property
    def assumed(self) -> dict[Assumed, list[str]]:
        """Each with the months that depend on it."""
        months = defaultdict(set)
        for each in self.series:
            for assumed, day in each.assumed(self.name):
                months[assumed].add(f"{day:%Y-%m}")
        return {assumed: sorted(own) for assumed, own in months.items()}

    @cached_property
    def holes(self) -> list[Unread]:
        names = defaultdict(list)
        for each in self.series:
            for hole in each.holes(self.name):
                names[hole].append(each.read[-1].name or "the unnamed one")
        return sorted(
            hole if len(own) == len(self.series) else hole._replace(of=tuple(own)) for hole, own in names.items()
        )


def file_systems(site: SiteDirectory) -> dict[str, FileSystem]:
    """Each cluster that has readings of storage, by its name."""
    read: dict[str, set[tuple[float, str]]] = defaultdict(set)
    for file in parsed_files(site.store, READINGS):
        for summary in file.segments:
            read[file.cluster].update(zip((at for at, _ in summary.covers), summary.file_systems, strict=True))
    today = local_time(now(), site.zone).date()
    found = (_file_system(name, frozenset(read[name]), site.zone, today) for name in sorted(read))
    return {each.name: each for each in found if each.standing}


@lru_cache(maxsize=64)  # a run asks many times
def _file_system(cluster: str, read: frozenset[tuple[float, str]], zone: str, today: date) -> FileSystem:
    names_by_day = defaultdict(set)
    for at, name in read:
        names_by_day[local_time(at, zone).date()].add(name)
    return FileSystem(cluster, series_of(names_by_day, today), today)


def series_of(names_by_day: Mapping[date, set[str]], today: date) -> tuple[Series, ...]:
    """Sorts a cluster's readings by file system. A name that begins after another's last reading takes its place."""
    by_name, usual = defaultdict(list), ""
    for day, names in sorted(names_by_day.items()):
        # A CSV file need not name its file system. It is taken to be of the one that was listed last.
        usual = min(names - {""}, default=usual)
        for name in sorted({each or usual for each in names}):
            by_name[name].append(ReadDay(day, name, "" in names and name == usual))
    found: list[list[ReadDay]] = []
    for read in by_name.values():
        if ended := [each for each in found if _goes_on_from(each, read)]:
            former = max(ended, key=lambda each: each[-1])
            former[:] = [each for each in former if each.day < read[0].day] + read
        else:
            found.append(read)
    return tuple(Series(tuple(each), today) for each in found if each[0].day <= today)


def _goes_on_from(former: list[ReadDay], later: list[ReadDay]) -> bool:
    """On the day of a change, there may be readings under both names."""
    return former[-1].day < later[0].day or former[0].day < former[-1].day == later[0].day < later[-1].day


def storage_feeds(site: SiteDirectory) -> Iterator[FeedCoverage]:
    """Each file system as a feed, for the rules that give groups. It is not among `feeds`, which tell of hours."""
    for name, each in file_systems(site).items():
        yield FeedCoverage(name, registry.load(READINGS), each.months, (), (), (), ())


def unread_days(site: SiteDirectory) -> Iterator[Unread]:
    return (hole for each in file_systems(site).values() for hole in each.holes)


def records_until(site: SiteDirectory) -> float | None:
    """The time of the latest record of hours; on a site with only storage, the day of the latest reading."""
    read_days = [each.last_read_on for each in file_systems(site).values()]
    return latest_record_of_site(site) or (instant(max(read_days), site.zone) + 1 if read_days else None)


def retired_file_systems(site: SiteDirectory) -> set[str]:
    """The file systems of which someone has acknowledged that their readings have ended."""
    acknowledged = acknowledged_in(site.archive)
    return {
        name
        for name, each in file_systems(site).items()
        for hole in each.holes
        if hole.is_growing and hole.id in acknowledged and hole.first > max(each.standing)
    }
