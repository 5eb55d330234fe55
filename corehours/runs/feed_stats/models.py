"""Small tables that sum up each cluster's spans, so that later steps can plan without reading the spans."""

from corehours.engine.calendar import calendar
from corehours.engine.inputs import Months, Part, Parts, Stored
from corehours.engine.models import Model
from corehours.engine.store import WHOLE
from corehours.problems.kinds import REJECTIONS
from corehours.runs.columns import FORMAT
from corehours.runs.spans.table import SPAN, SPANS_BY_DEDUPE_MONTH, SPANS_OF
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONTH, flags, instants, integers, numbers, texts

LEAST_SETTLE_DAYS = 7

FEED = (MONTH.meaning("The month of the spans' dedupe times."), CLUSTER, FORMAT)


def dedupe_months(site: SiteDirectory) -> set[str]:
    """The months for which any format has a file of spans."""
    return {month for table in SPANS_OF.values() for month in site.store.footers(table)}


FEED_DAYS = Model(
    "feed_days",
    "cache",
    "the runs of a job log that ended on one day, and lasted about as long",
    (
        *FEED,
        *integers(days="The runs' length in days, rounded up; a week at least.", runs="How many runs."),
        *numbers(core_seconds="The core-seconds that the runs held."),
        *instants(first_at="When the first of the runs ended.", last_at="When the last of them ended."),
    ),
    is_monthly=True,
    months=dedupe_months,
    reads=(SPANS_BY_DEDUPE_MONTH,),
    sql=("runs/feed_stats/feed_days",),
    variables={"least_days": LEAST_SETTLE_DAYS},
)

FEED_MONTHS = Model(
    "feed_months",
    "cache",
    "what a feed's spans of one month hold for a month that they reach; and one more, with their counts",
    (
        *FEED,
        *texts(reached_month="Null in the row of counts."),
        *flags(has_runs="Runs of jobs.", has_usage="Any core-hours.", has_capacity="The machine's size (Moab)."),
        *integers(duplicates="Copies dropped.", rejected="Records set aside.", running="Runs that have not ended."),
        *texts(
            problems_digest="A hash of the spans with a problem, if any.",
            subtasks_digest="A hash of the sub-tasks, if any.",
        ),
    ),
    is_monthly=True,
    months=dedupe_months,
    reads=(SPANS_BY_DEDUPE_MONTH, calendar),
    sql=("runs/feed_stats/feed_months",),
    variables={"rejections": REJECTIONS},
)


def _files_with(digest: str, site: SiteDirectory) -> list[Part]:
    """The files of spans that hold some rare kind of span, each with a digest of those spans alone."""
    parts: dict[tuple[str, str], list[str]] = {}
    for row in site.store.rows(FEED_MONTHS):
        if row[digest]:
            parts.setdefault((row["format"], row["month"]), []).append(row[digest])
    return [Part(site.store.path(SPANS_OF[name], month), digests) for (name, month), digests in parts.items()]


def _with_problems(site: SiteDirectory, months: Months) -> Parts:
    return {WHOLE: _files_with("problems_digest", site)}


def _with_subtasks(site: SiteDirectory, months: Months) -> Parts:
    """For each month, the files of spans that may hold sub-tasks of its runs.

    A sub-task starts between its run's dedupe time and its run's end.
    """
    files = _files_with("subtasks_digest", site)
    first_dedupe_months: dict[str, str] = {}
    for row in site.store.rows(FEED_MONTHS):
        if row["has_runs"]:
            first_dedupe_months.setdefault(row["reached_month"], row["month"])
    return {
        month: [each for each in files if first <= each.path.stem <= month]
        for month, first in first_dedupe_months.items()
    }


SPANS_WITH_PROBLEMS = Stored("spans", lambda: SPAN, _with_problems, (FEED_MONTHS.name, *SPANS_BY_DEDUPE_MONTH.upstream))
SPANS_WITH_SUBTASKS = Stored("subtasks", lambda: SPAN, _with_subtasks, SPANS_WITH_PROBLEMS.upstream)
