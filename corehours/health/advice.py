"""What a site lacks for a whole report, and how to get it; and names in its settings that match nothing."""

import shlex
from collections import Counter
from collections.abc import Iterator

from corehours.formats import registry
from corehours.health.findings import Finding, Health
from corehours.ledger.totals.models import LEDGER_TOTALS
from corehours.months import bounds
from corehours.parsed.files import parsed_files
from corehours.site.spelling import nearest, toml_key


def advice(health: Health) -> Iterator[Finding]:
    if not (health.coverage or health.file_systems):
        yield Finding("No usage has been read yet. Add an extract: corehours add FILE --cluster NAME")
        return
    if "timezone" not in health.config.model_fields_set:
        cure = 'If your scheduler\'s own reports use local time, set timezone = "Europe/Berlin", say, in corehours.toml'
        yield Finding(f"Months are cut in UTC. {cure}")
    for find in (_single_snapshots, _unknown_capacity, _left_out, _unknown_clusters, _without_jobs):
        yield from map(Finding, find(health))


def _single_snapshots(health: Health) -> Iterator[str]:
    for feed in health.feed_stats:
        if feed.format.evidence in ("counters", "snapshots") and len(set(feed.covers)) == 1:
            text = (
                f"{feed.cluster}: one snapshot is too few for a month's hours. Save `{shlex.join(feed.format.command)}`"
            )
            text += " regularly, or let `corehours collect` do it"
            if feed.format.evidence == "counters":
                text += "; `corehours report htcondor-lifetime-hours` has the totals so far"
            yield text


def _unknown_capacity(health: Health) -> Iterator[str]:
    rows = [
        row
        for row in health.months
        if row["capacity_core_hours"] is None
        and health.coverage[row["cluster"]].known_within(bounds(row["month"], health.site.zone))
    ]
    for cluster, count in Counter(row["cluster"] for row in rows).items():
        first = min(row["month"] for row in rows if row["cluster"] == cluster)
        example = f"under [clusters.{toml_key(cluster)}], set capacity = [{{ from = {first}-01, cores = 100 }}]"
        cure = f"Add the scheduler's record of its nodes, or in corehours.toml, {example}"
        yield f"{cluster}: {count} month(s) have no capacity, so no utilization. {cure}"


def _unknown_clusters(health: Health) -> Iterator[str]:
    known = {*health.coverage, *health.file_systems}
    in_users = {name for by_cluster in health.site.memberships.timelines.values() for name in by_cluster if name}
    for file, names in (("corehours.toml", set(health.config.clusters)), ("users.csv", in_users)):
        for name in sorted(names - known):
            yield f"{file} names the cluster {name!r}, for which nothing has been read{nearest(name, known)}"


def _without_jobs(health: Health) -> Iterator[str]:
    read = {
        summary.cluster
        for name in registry.OF_CAPACITY
        for file in parsed_files(health.store, name)
        for summary in file.segments
    }
    for name in sorted(read - health.coverage.keys() - health.config.clusters.keys()):
        cure = f"corehours add FILE --cluster {shlex.quote(name)}"
        yield f"{name} has records of its nodes, but none of its jobs. If that is its right name: {cure}"


def _left_out(health: Health) -> Iterator[str]:
    jobs: Counter[tuple[str, str]] = Counter()
    for row in health.store.rows(LEDGER_TOTALS):
        if row["left_out"]:
            jobs[row["cluster"], row["left_out"]] += row["jobs_left_out"]
    for (cluster, reason), count in sorted(jobs.items()):
        yield f"{cluster}: the hours of {count:,} job(s) are not counted here: {reason}"
