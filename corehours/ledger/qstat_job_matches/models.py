"""What a scheduler's job log tells about its snapshots: users' Unix groups, and which tasks are still running."""

from collections.abc import Iterator

from corehours.coverage.feeds import FEEDS
from corehours.coverage.of_clusters import coverage
from corehours.engine.calendar import calendar
from corehours.engine.inputs import Months, given
from corehours.engine.models import BY_OWN_MONTH, Model
from corehours.runs.columns import JOB, USER
from corehours.runs.inputs import ALL_SPANS
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, INSTANT, MONTH, TEXT, instants, texts


@given(FEEDS.name, cluster=TEXT, log_format=TEXT, latest_snapshot_at=INSTANT)
def clusters_with_both(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, float]]:
    """The clusters that have both snapshots and a job log of one scheduler, with the time of the latest snapshot."""
    for cluster in coverage(site).values():
        for snapshots in cluster.feeds:
            if snapshots.format.evidence == "snapshots":
                logs = [each.format for each in cluster.feeds if each.format.is_log]
                own = [each.name for each in logs if each.scheduler == snapshots.format.scheduler]
                yield from ((cluster.name, name, snapshots.last_at) for name in own)


QSTAT_JOB_MATCHES = Model(
    "qstat_job_matches",
    "cache",
    "a user's Unix group in a month of snapshots, or a task that is running in it and has no record yet",
    (MONTH, CLUSTER, USER, *texts(logged_unix_group="From the job log."), JOB, *instants(since="When it began.")),
    is_needed=lambda site: any(clusters_with_both.rows(site, ())),
    reads=(ALL_SPANS, clusters_with_both, calendar),
    sql=("ledger/qstat_job_matches/qstat_job_matches",),
    digests=BY_OWN_MONTH,
)
