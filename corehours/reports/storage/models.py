"""The report `storage`, and what is known of each file system's months."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from corehours.archive.catalog import acknowledged_in
from corehours.coverage.file_systems import READINGS, Unread, file_systems, retired_file_systems
from corehours.engine.inputs import Months, given, stored
from corehours.engine.models import BY_OWN_MONTH, Model
from corehours.ledger.problems.models import PROBLEMS
from corehours.ledger.storage.absences import ABSENCES, stored_absences
from corehours.ledger.storage.cut_readings import CUT_READINGS
from corehours.ledger.storage.models import STORAGE_USAGE, months_with_storage
from corehours.ledger.storage.repeated_readings import repeated
from corehours.ledger.storage.shared_readings import counted_twice
from corehours.measures import STORAGE_MEASURES
from corehours.months import first_and_last_day, local_time, month_range
from corehours.reports.cluster_months.models import CLUSTER_MONTHS, State
from corehours.reports.columns import IS_PARTIAL, IS_PROVISIONAL
from corehours.reports.rollup.recipe import Source
from corehours.reports.rollup.report import report
from corehours.runs.columns import GROUP
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONTH, integers, numbers, types_of

# A file that is refused whole gives no reading, so the one before stands. A rejected line leaves an owner out.
LOST_LINES = """
    select distinct cluster, month from problems
    where severity = 'rejected' and code not in ('wrong_content', 'unreadable_file') and not is_acknowledged
"""
CUT_LINES = """
    select cluster, nearby_at from cut_readings
    semi join (from problems where not is_acknowledged) using (source_segment, source_line, code)
"""


def _doubts(site: SiteDirectory, acknowledged: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Each file system and month whose readings may lack something, and what, until that is acknowledged."""
    for row in site.store.fetch(LOST_LINES, PROBLEMS):
        yield row["cluster"], row["month"], "{cluster} has readings that cannot be used in {month}".format(**row)
    known = file_systems(site)
    for name, file_system in known.items():
        for assumed, months in file_system.assumed.items():
            yield from ((name, month, assumed.in_words) for month in months if assumed.id not in acknowledged)
    for row in site.store.fetch(CUT_LINES, CUT_READINGS, PROBLEMS):
        name, cut_on = row["cluster"], local_time(row["nearby_at"], site.zone).date()
        for day, standing in known[name].standing.items() if name in known else ():
            if any(listed.day == cut_on for listed in standing):
                yield name, f"{day:%Y-%m}", f"{name} has a reading of {cut_on} that may be cut off"
    for each in stored_absences(site.store):
        if each.id not in acknowledged:
            yield each.cluster, each.month, each.in_words


def _is_retired(hole: Unread, month: str, acknowledged: Collection[str]) -> bool:
    """Whether a hole is only the end of one of a cluster's file systems, which had no day in this month."""
    return hole.is_growing and hole.id in acknowledged and hole.first <= first_and_last_day(month)[0]


@given(READINGS, PROBLEMS.name, CUT_READINGS.name, ABSENCES.name, **types_of(State))
def states(site: SiteDirectory, months: Months) -> Iterator[State]:
    """For each file system and month, whether some of its use is unknown, or may still come.

    A hole that is acknowledged is no longer waited for. Its days are still unknown, unless the readings have ended.
    """
    acknowledged = acknowledged_in(site.archive)
    doubts = defaultdict(set)
    for name, month, doubt in _doubts(site, acknowledged):
        doubts[name, month].add(doubt)
    latest, retired = max(months_with_storage(site), default=""), retired_file_systems(site)
    for name, each in file_systems(site).items():
        for month in month_range(each.months[0], each.months[-1] if name in retired else latest):
            holes = [hole for hole in each.holes if month in hole.months and not _is_retired(hole, month, acknowledged)]
            lacks = [hole.in_words for hole in holes] + sorted(doubts.get((name, month), ()))
            is_awaited = any(hole.id not in acknowledged for hole in holes) or (name, month) in doubts
            is_provisional = is_awaited or first_and_last_day(month)[1] >= each.today
            yield State(month, name, None, is_provisional, bool(lacks), False, "; ".join(lacks) or None)


STORAGE_MONTHS = Model(
    "storage_months",
    "cache",
    "a file system in a month",
    CLUSTER_MONTHS.columns,
    is_needed=STORAGE_USAGE.is_needed,
    reads=(states,),
    sql=CLUSTER_MONTHS.sql,
    digests=BY_OWN_MONTH,
)

STORAGE = report(
    "storage",
    "a group on a file system in a month, as now known",
    key=(MONTH, CLUSTER, GROUP),
    figures=(
        *(each.in_reports for each in STORAGE_MEASURES),
        *numbers(peak_tib="The most on one day."),
        *integers(files="Files on the last day on which it had a reading; null if that does not say."),
        IS_PROVISIONAL.meaning("More readings may still arrive for this month."),
        IS_PARTIAL.meaning("The use of some days or owners is unknown, so the figures are lower bounds."),
    ),
    source=Source(
        ("reports/storage/held",),
        (STORAGE_USAGE, counted_twice, repeated),
        ("cluster", "group_name", "user_name", "account"),
        states=stored(STORAGE_MONTHS, CLUSTER_MONTHS.name),
    ),
    sql=("reports/storage/storage",),
    order="cluster, tib_months desc, group_name",
    is_frozen=True,
    is_needed=STORAGE_USAGE.is_needed,
)
