"""All that is fetched for one source, whether the command line or a schedule asks."""

from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb

from corehours.archive.collect import Collector, unlisted
from corehours.archive.sources import companions
from corehours.errors import Failure
from corehours.monitoring.attempts import attempt, collection_name
from corehours.output.tables import open_tables
from corehours.site.config import SourceEntry
from corehours.site.directory import SiteDirectory

UNENDED = r"""
    select job_id, epoch(min(coalesce(started_at, submitted_at))) as since, bool_and(started_at is null) from jobs
    where cluster = ? and format = ? and ended_at is null and tasks is distinct from 0
        and (started_at is not null or waiting_since is not null)
        and regexp_full_match(job_id, '[0-9]+([_+][0-9]+|_\[.*)?')
    group by job_id
    having since is not null
"""


def collect_source(
    site: SiteDirectory, cluster: str, source: SourceEntry, warn: Callable[[str], object], since: float | None = None
) -> Iterator[Path]:
    """Each file as it is filed. Only the source's own command can fail this; what is fetched beside it only warns."""
    with site.privately():
        own = Collector(site.raw, cluster, source)
        if since and not own.has_window:
            warn(f"{cluster}: --since does nothing for {source.format}, whose command has no {{start}}")
        fetched = []
        with attempt(site, collection_name(cluster, source)):
            for path in own.collect(since):
                fetched.append(path)
                yield path
        if own.runs_sacct:
            try:
                yield from own.ask_again(_jobs_to_ask_for(site, cluster, source.format, fetched))
            except Failure as failure:
                warn(f"{failure} for the jobs that are held as running or pending")
        for companion in companions(source, site.config.cluster(cluster).sources):
            try:
                if (collector := Collector(site.raw, cluster, companion)).is_due:
                    with attempt(site, collection_name(cluster, companion), is_optional=True):
                        yield from collector.collect()
            except Failure as failure:
                warn(f"{failure} for {companion.format}, which tells the cluster's capacity")


def _jobs_to_ask_for(site: SiteDirectory, cluster: str, format_name: str, fetched: list[Path]) -> dict[str, float]:
    """The jobs that were last seen running, and the pending ones that the files just `fetched` lack."""
    try:
        with open_tables(site, UNENDED) as database:
            jobs = database.execute(UNENDED, [cluster, format_name]).fetchall()
    except duckdb.Error as error:
        raise Failure(f"{cluster}: the table of jobs cannot be read ({error}); nothing was filed") from None
    vanished = unlisted((job_id for job_id, _, is_pending in jobs if is_pending), fetched)
    # A range of tasks is asked for by its array's id.
    return {
        job_id.partition("_[")[0]: since for job_id, since, is_pending in jobs if not is_pending or job_id in vanished
    }
