"""Slurm jobs that were last seen pending, though later exports lack them. They waited until they were last listed."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from corehours.archive import stamps
from corehours.archive.catalog import open_catalog
from corehours.engine.inputs import Months, Part, Parts, Stored, given
from corehours.engine.models import Model
from corehours.engine.store import WHOLE
from corehours.formats import registry
from corehours.ledger.jobs.models import JOBS
from corehours.months import month_of
from corehours.parsed.files import parsed_files
from corehours.parsed.inputs import records_by_month
from corehours.runs.columns import JOB
from corehours.runs.runaways import SACCT
from corehours.runs.spans.cluster_names import scheduler_names
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, INSTANT, TEXT, instants

LATER = "later"  # the digest of a file's jobs that still wait


def months_with_pending_jobs(site: SiteDirectory) -> list[str]:
    return [month for month, footer in site.store.footers(JOBS).items() if LATER in (footer.digests or {})]


def _exports_of_those_months(site: SiteDirectory, months: Months) -> Parts:
    """The parsed files of every export that has a job submitted in a month with pending jobs."""
    pending, files = months_with_pending_jobs(site), parsed_files(site.store, SACCT)
    by_month = records_by_month(SACCT).choose(site, pending)
    paths = {part.path for month in pending for part in by_month.get(month, ())}
    sources = {each.source_id for file in files if file.path in paths for each in file.segments}
    return {WHOLE: [Part(file.path) for file in files if any(each.source_id in sources for each in file.segments)]}


class Export(NamedTuple):
    source_id: str
    clusters: set[str]
    made_after: float  # the latest time in it, or in its name
    window_end: float  # as far as is known; 0 if it lists only chosen jobs


def _exports(site: SiteDirectory) -> Iterator[Export]:
    """Each sacct export that could be read. Unless its name tells its window, that ends with its latest submission."""
    segments, names = defaultdict(list), defaultdict(list)
    for each in (each for file in parsed_files(site.store, SACCT) for each in file.segments):
        if each.records or not each.rejected:
            segments[each.source_id].append(each)
    with open_catalog(site.archive) as catalog:  # files with equal content are one source, with several names
        for seen in catalog.seen_files("format = ? and problem is null", SACCT):
            names[seen.source_id].append(PurePath(seen.path).name)
    for source_id, own in sorted(segments.items()):
        own_names = names[source_id] or [PurePath(own[0].source_file).name]
        named_ends = [end for _, end in filter(None, map(stamps.window_in, own_names))]
        window_end = max(named_ends or [each.ready_at or 0 for each in own])
        yield Export(
            source_id,
            {cluster for each in own for cluster in each.clusters(site.config.cluster_of_name)},
            max(window_end, *(each.last_at or 0 for each in own)),
            0 if all(map(stamps.lists_chosen_jobs, own_names)) else window_end,
        )


@given(SACCT, source_id=TEXT, export_end=INSTANT)
def export_ends(site: SiteDirectory, months: Months) -> list[tuple[str, float]]:
    """For each sacct export, the instant up to which a job that it lists as pending is known to have waited."""
    return [(each.source_id, each.made_after) for each in _exports(site)]


@given(SACCT, cluster=TEXT, window_end=INSTANT)
def latest_windows(site: SiteDirectory, months: Months) -> list[tuple[str, float]]:
    """For each cluster, the end of the latest window for which sacct listed its jobs."""
    ends: dict[str, float] = defaultdict(float)
    for each in _exports(site):
        for cluster in each.clusters:
            ends[cluster] = max(ends[cluster], each.window_end)
    return sorted(ends.items())


def _files_of_those_months(site: SiteDirectory, months: Months) -> Parts:
    return {WHOLE: [Part(site.store.path(JOBS, month)) for month in months_with_pending_jobs(site)]}


JOBS_THAT_WAIT = Stored("jobs", lambda: JOBS, _files_of_those_months, (JOBS.name,))

VANISHED_JOBS = Model(
    "vanished_jobs",
    "cache",
    "a job that was pending, and that a later export does not list so",
    (
        CLUSTER,
        JOB,
        *instants(
            submitted_at="When the job was submitted.",
            listed_until="The end of the last export that lists it as pending.",
        ),
    ),
    is_needed=lambda site: bool(months_with_pending_jobs(site)),
    reads=(
        Stored("parsed", lambda: registry.load(SACCT).table, _exports_of_those_months, (SACCT, JOBS.name)),
        *(scheduler_names, export_ends, latest_windows, JOBS_THAT_WAIT),
    ),
    sql=("ledger/waits/vanished_jobs",),
)


@given(VANISHED_JOBS.name, vanished_cluster=TEXT, vanished_job=TEXT, vanished_submit=INSTANT, listed_until=INSTANT)
def vanished(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    """The pending jobs that later exports lack, each with the end of the last export that listed it.

    They are given as rows, so that an export which changes none of them rebuilds no month.
    """
    for row in site.store.rows(VANISHED_JOBS):
        yield row["cluster"], row["job_id"], row["submitted_at"], row["listed_until"]


@given(VANISHED_JOBS.name, month=TEXT, vanished_cluster=TEXT, vanished_job=TEXT, vanished_submit=INSTANT)
def vanished_by_month(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    """The same jobs, each given only to the month of its submission."""
    for row in site.store.rows(VANISHED_JOBS):
        yield month_of(row["submitted_at"], site.zone), row["cluster"], row["job_id"], row["submitted_at"]
