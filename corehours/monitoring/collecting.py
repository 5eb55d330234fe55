"""All that is fetched for one source, whether the command line or a schedule asks."""

from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb

from corehours.archive.collect import Collector
from corehours.archive.sources import companions
from corehours.errors import Failure
from corehours.monitoring.attempts import attempt, collection_name
from corehours.output.tables import open_tables
from corehours.site.config import SourceEntry
from corehours.site.directory import SiteDirectory

RUNNING = """
    select job_id, epoch(min(started_at)) from jobs
    where cluster = ? and format = ? and ended_at is null and started_at is not null
        and regexp_full_match(job_id, '[0-9]+([_+][0-9]+)?')
    group by job_id
"""


def collect_source(
    site: SiteDirectory, cluster: str, source: SourceEntry, warn: Callable[[str], object], since: float | None = None
) -> Iterator[Path]:
    """Each file as it is filed. Only the source's own command can fail this; what is fetched beside it only warns."""
    with site.privately():
        own = Collector(site.raw, cluster, source)
        if since and not own.has_window:
            warn(f"{cluster}: --since does nothing for {source.format}, whose command has no {{start}}")
        with attempt(site, collection_name(cluster, source)):
            yield from own.collect(since)
        if own.runs_sacct:
            try:
                yield from own.ask_again(_running_jobs(site, cluster, source.format))
            except Failure as failure:
                warn(f"{failure} for the jobs that are held as running")
        for companion in companions(source, site.config.cluster(cluster).sources):
            try:
                if (collector := Collector(site.raw, cluster, companion)).is_due:
                    with attempt(site, collection_name(cluster, companion), is_optional=True):
                        yield from collector.collect()
            except Failure as failure:
                warn(f"{failure} for {companion.format}, which tells the cluster's capacity")


def _running_jobs(site: SiteDirectory, cluster: str, format_name: str) -> dict[str, float]:
    try:
        with open_tables(site, RUNNING) as database:
            return dict(database.execute(RUNNING, [cluster, format_name]).fetchall())
    except duckdb.Error as error:
        raise Failure(f"{cluster}: the table of jobs cannot be read ({error}); nothing was filed") from None
