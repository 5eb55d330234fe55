"""The table of runs."""

from corehours.engine.calendar import calendar
from corehours.engine.models import Model
from corehours.engine.sql import script
from corehours.ledger.columns import FORMAT, GROUP, GROUP_SOURCE, JOB, RUN, USER
from corehours.ledger.feed_facts import SPANS_WITH_SUBTASKS
from corehours.ledger.feeds import survey
from corehours.ledger.grouping import GROUPED, GROUPING
from corehours.ledger.spans.table import REACHING_SPANS
from corehours.measures import DIMENSIONS
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONTH, SOURCE


def months_with_runs(site: SiteDirectory) -> list[str]:
    return [month for month, held in survey(site).contributions.items() if any(each.has_runs for each in held)]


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
    sql=(script("ledger/runs_by_month", "ungrouped"), GROUPED, "ledger/jobs"),
    digests="ledger/job_digests",
)
