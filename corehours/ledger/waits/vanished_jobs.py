"""Slurm jobs that were last seen pending, though later exports lack them. From then on their wait is an upper bound."""

from collections import defaultdict
from collections.abc import Iterator

from corehours.engine.inputs import Months, Part, Parts, Stored, given
from corehours.engine.models import Model
from corehours.engine.store import WHOLE
from corehours.formats import registry
from corehours.ledger.jobs.models import JOBS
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
    pending = months_with_pending_jobs(site)
    by_month = records_by_month(SACCT).choose(site, pending)
    return {WHOLE: [Part(path) for path in sorted({part.path for each in pending for part in by_month.get(each, ())})]}


@given(SACCT, source_id=TEXT, export_end=INSTANT, last_export_end=INSTANT)
def export_ends(site: SiteDirectory, months: Months) -> Iterator[tuple[str, float, float]]:
    """For each sacct export, how far it reaches, and how far the latest export in its folder does.

    An export reaches to its latest submission.
    """
    by_folder: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for each in (each for file in parsed_files(site.store, SACCT) for each in file.segments):
        by_folder[each.cluster][each.source_id] = max(by_folder[each.cluster][each.source_id], each.ready_at or 0)
    for ends in by_folder.values():
        last = max(ends.values())
        yield from sorted((source_id, end, last) for source_id, end in ends.items())


def _files_of_those_months(site: SiteDirectory, months: Months) -> Parts:
    return {WHOLE: [Part(site.store.path(JOBS, month)) for month in months_with_pending_jobs(site)]}


JOBS_THAT_WAIT = Stored("jobs", lambda: JOBS, _files_of_those_months, (JOBS.name,))

VANISHED_JOBS = Model(
    "vanished_jobs",
    "cache",
    "a job that was pending, and that the latest export does not list so",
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
        *(scheduler_names, export_ends, JOBS_THAT_WAIT),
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
