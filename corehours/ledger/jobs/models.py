"""The table `jobs`, which has a row for each run of a job."""

from corehours.engine.calendar import calendar
from corehours.engine.models import Model
from corehours.engine.sql import script
from corehours.ledger.groups.grouping import GROUPED, GROUPING
from corehours.measures import DIMENSIONS
from corehours.runs.columns import FORMAT, GROUP, GROUP_SOURCE, JOB, RUN, USER
from corehours.runs.feed_stats.models import SPANS_WITH_SUBTASKS
from corehours.runs.feed_stats.stats import feed_stats
from corehours.runs.spans.table import REACHING_SPANS
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONTH, SOURCE


def months_with_runs(site: SiteDirectory) -> list[str]:
    return [month for month, held in feed_stats(site).month_contents.items() if any(each.has_runs for each in held)]


JOBS = Model(
    "jobs",
    "ledger",
    "a run of a job, after de-duplication",
    (
        MONTH.meaning("The month it ended in, or was last seen in. Null if the record has no time at all."),
        *(CLUSTER, JOB, USER, GROUP, *DIMENSIONS, *RUN, GROUP_SOURCE, FORMAT, *SOURCE),
    ),
    key=("cluster", "job_id", "run_id"),
    is_monthly=True,
    months=months_with_runs,
    reads=(REACHING_SPANS, SPANS_WITH_SUBTASKS, *GROUPING, calendar),
    sql=(script("ledger/jobs/runs_by_month", "ungrouped"), GROUPED, "ledger/jobs/jobs"),
    digests="ledger/jobs/job_digests",
)
