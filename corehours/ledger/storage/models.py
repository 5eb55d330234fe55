"""The table `storage_usage`: what `usage` is for hours. It has the columns by which rate cards price a piece."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from corehours.coverage.file_systems import READINGS, file_systems
from corehours.engine.inputs import Months, Part, Parts, Stored, given, no_rows
from corehours.engine.models import ByKind, Model
from corehours.engine.sql import script
from corehours.formats import registry
from corehours.ledger.groups.grouping import GROUPED, GROUPING
from corehours.measures import STORAGE_MEASURES
from corehours.months import days_of, local_time, stretch_of
from corehours.parsed.files import parsed_files
from corehours.parsed.inputs import has_records
from corehours.runs.columns import GROUP, GROUP_SOURCE, USER
from corehours.runs.spans.table import SPAN
from corehours.site.directory import SiteDirectory
from corehours.tables import (
    CLUSTER,
    DATE,
    FLAG,
    INSTANT,
    INTEGER,
    MONTH,
    SOURCE,
    TEXT,
    Column,
    instants,
    integers,
    texts,
)


def months_with_storage(site: SiteDirectory) -> set[str]:
    return {month for each in file_systems(site).values() for month in each.months}


@given(
    READINGS,
    month=TEXT,
    cluster=TEXT,
    named=TEXT,
    takes_unnamed=FLAG,
    day=DATE,
    **dict.fromkeys(("day_from", "day_to", "read_from", "read_to"), INSTANT),
    days_in_month=INTEGER,
)
def known_days(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    """Each day of a file system whose use is known, with the bounds of the day whose readings stand for it."""
    for name, each in file_systems(site).items():
        for month in sorted({*months}.intersection(each.months)):
            for day, start, end in (days := days_of(month, site.zone)):
                for read_on, named, is_unnamed in each.standing.get(day, ()):
                    read = stretch_of(read_on, site.zone)
                    yield month, name, named, is_unnamed, str(day), start, end, *read, len(days)


def _standing_readings(site: SiteDirectory, months: Months) -> Parts:
    """For each month, the parsed files with a reading that stands for one of its days."""
    reached = defaultdict(set)
    for name, each in file_systems(site).items():
        for day, standing in each.standing.items():
            for listed in standing:
                reached[name, listed.day].add(day.isoformat()[:7])
    parts = defaultdict(list)
    for file in parsed_files(site.store, READINGS):
        keys = defaultdict(list)
        for summary in file.segments:
            read_days = {local_time(at, site.zone).date() for at, _ in summary.covers}
            for month in {month for day in read_days for month in reached[file.cluster, day]}:
                keys[month].append(summary.key)
        for month, own in keys.items():
            parts[month].append(Part(file.path, own))
    return parts


VIEWS = ByKind("storage_rows", "storage_owners", "owner")

READS = (
    Stored("readings", lambda: registry.load(READINGS).table, _standing_readings, (READINGS,)),
    *(known_days, no_rows("all_span_columns", SPAN), *GROUPING),
)
SQL = (
    "ledger/storage/standing_readings",
    script("ledger/storage/owners", "ungrouped"),
    GROUPED,
    script("ledger/storage/storage_usage", VIEWS.rows),
)
in_the_pass = partial(Model, is_monthly=True, is_needed=has_records(READINGS), months=months_with_storage, reads=READS)

STORAGE_USAGE = in_the_pass(
    "storage_usage",
    "ledger",
    "what one owner held on a file system on one day",
    (
        *(MONTH, CLUSTER, GROUP, USER),
        *texts(account="The fileset, project or group that the reading names, whatever became of the group."),
        *texts(file_system="The listing's own name for the file system, if it has one."),
        Column("held_on", DATE, "The day, in the site's zone."),
        *instants(started_at="Where the day begins.", ended_at="Where it ends.", read_at="When its reading was taken."),
        *integers(used_bytes="Space in use.", quota_bytes="Null if there is no limit.", files="Files in use."),
        *(each.in_usage for each in STORAGE_MEASURES),
        *(GROUP_SOURCE, *SOURCE),
    ),
    sql=(*SQL, VIEWS.joined("storage_usage")),
    by_kind=VIEWS,
)
