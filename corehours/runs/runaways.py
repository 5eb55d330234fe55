"""Slurm jobs that were last seen running, though a later export lacks them."""

from collections.abc import Iterator

from corehours.engine.inputs import Months, Part, Parts, Stored, given, stored
from corehours.engine.models import Model
from corehours.engine.sql import script
from corehours.formats import registry
from corehours.months import UNDATED, bounds, shift
from corehours.parsed.files import parsed_files
from corehours.parsed.inputs import records_by_month
from corehours.parsed.summaries import FOUND_PROBLEM
from corehours.runs.columns import JOB
from corehours.runs.feed_stats.tables import FEED_MONTHS_OF
from corehours.runs.spans.cluster_names import in_named_cluster, scheduler_names
from corehours.runs.spans.table import SPANS_OF
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, INSTANT, MONTH, SOURCE, TEXT, instants

SACCT = "slurm_sacct"


def months_with_running_jobs(site: SiteDirectory) -> set[str]:
    return {row["month"] for row in site.store.rows(FEED_MONTHS_OF[SACCT]) if row["running"]}


def _later_from(month: str, zone: str) -> float:
    return 0 if month == UNDATED else bounds(shift(month, -1), zone)[0]


@given(FEED_MONTHS_OF[SACCT].name, month=TEXT, later_from=INSTANT)
def horizons(site: SiteDirectory, months: Months) -> Iterator[tuple[str, float]]:
    """For each month, the instant from which exports are searched for its running jobs: the previous month's start."""
    yield from ((month, _later_from(month, site.zone)) for month in months)


def _later_exports(site: SiteDirectory, months: Months) -> Parts:
    """For each month, the parsed files of every sacct export that has a time in the month before, or since."""
    files, parts = parsed_files(site.store, SACCT), {}
    segments = [each for file in files for each in file.segments]
    for month in months:
        since = _later_from(month, site.zone)
        sources = {each.source_id for each in segments if (each.last_at or 0) >= since}
        keys = {file.path: [each.key for each in file.segments if each.source_id in sources] for file in files}
        parts[month] = [Part(path, own) for path, own in keys.items() if own]
    return parts


RUNAWAYS = Model(
    "runaways",
    "cache",
    "a running job that a later export lacks",
    (MONTH, CLUSTER, JOB, *FOUND_PROBLEM, *instants(filed_at="When it was last seen."), *SOURCE),
    is_monthly=True,
    months=months_with_running_jobs,
    reads=(
        records_by_month(SACCT, "parsed"),
        Stored("later", lambda: registry.load(SACCT).table, _later_exports, (SACCT,)),
        stored(SPANS_OF[SACCT], "spans"),
        scheduler_names,
        horizons,
    ),
    sql=(
        script("runs/spans/in_dedupe_month", "in_month", dedupe_time=("submitted_at",)),
        "formats/slurm_sacct/unfinished",
        in_named_cluster("unfinished", "slurm_cluster", "records"),
        *(f"formats/slurm_sacct/{name}" for name in ("submitted", "allocations", "with_keys", "believed")),
        *(f"formats/slurm_sacct/{name}" for name in ("spanned", "runaways")),
    ),
)
