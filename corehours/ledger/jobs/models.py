"""The table `jobs`, which has a row for each run of a job."""

from corehours.coverage.feeds import stored_feeds
from corehours.engine.calendar import calendar
from corehours.engine.models import ByKind, Model
from corehours.engine.sql import script
from corehours.ledger.groups.models import GROUPED_KINDS, split_by_kind
from corehours.measures import DIMENSIONS
from corehours.runs.columns import FORMAT, GROUP, GROUP_SOURCE, JOB, RUN, USER
from corehours.runs.inputs import REACHING_SPANS, SPANS_WITH_SUBTASKS
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONTH, SOURCE


def months_with_runs(site: SiteDirectory) -> list[str]:
    return sorted({month for feed in stored_feeds(site) for month in feed.run_months})


COLUMNS = (
    MONTH.meaning("The month it ended in, or was last seen in. Null if the record has no time at all."),
    *(CLUSTER, JOB, USER, GROUP, *DIMENSIONS, *RUN, GROUP_SOURCE, FORMAT, *SOURCE),
)
VIEWS = ByKind("job_rows", "job_kinds", "run_kind")

JOBS = Model(
    "jobs",
    "ledger",
    "a run of a job, after de-duplication",
    COLUMNS,
    key=("cluster", "job_id", "run_id"),
    is_monthly=True,
    months=months_with_runs,
    reads=(REACHING_SPANS, GROUPED_KINDS, SPANS_WITH_SUBTASKS, calendar),
    sql=("ledger/jobs/runs", script("ledger/jobs/jobs", "job_rows", **split_by_kind(COLUMNS)), VIEWS.joined("jobs")),
    by_kind=VIEWS,
    may_go_ahead=True,
    digests="ledger/jobs/job_digests",
)
