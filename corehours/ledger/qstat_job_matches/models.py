"""What a scheduler's job log tells about its snapshots: users' Unix groups, and which tasks are still running."""

from collections.abc import Iterator

from corehours.engine.calendar import calendar
from corehours.engine.inputs import Months, given
from corehours.engine.models import BY_OWN_MONTH, Model
from corehours.runs.columns import JOB, USER
from corehours.runs.feed_stats.stats import FEED_STATS_INPUTS, feed_stats
from corehours.runs.inputs import ALL_SPANS
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, INSTANT, MONTH, TEXT, instants, texts


@given(*FEED_STATS_INPUTS, cluster=TEXT, log_format=TEXT, latest_snapshot_at=INSTANT)
def clusters_with_both(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, float]]:
    """The clusters that have both snapshots and a job log of one scheduler, with the time of the latest snapshot."""
    for cluster, feeds in feed_stats(site).clusters.items():
        for snapshots in feeds:
            if snapshots.period and snapshots.format.evidence == "snapshots":
                logs = [each.format for each in feeds if each.format.is_log]
                own = [each.name for each in logs if each.scheduler == snapshots.format.scheduler]
                yield from ((cluster, name, snapshots.period[1]) for name in own)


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
