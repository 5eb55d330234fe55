"""What a site lacks for a whole report, and how to get it; and names in its settings that match nothing."""

import shlex
from collections import Counter
from collections.abc import Iterator

from assets.capacity.tables import AVAILABILITY
from assets.health.findings import Finding, Health
from assets.html import month_name
from assets.months import instant, month_of
from assets.site.organisation import Memberships
from assets.site.spelling import nearest, toml_key
from assets.usage.tables import JOBS


def advice(health: Health, memberships: Memberships) -> Iterator[Finding]:
    if not health.survey.clusters:
        yield Finding("No usage has been read yet. Add an extract: corehours add FILE --cluster NAME")
        return
    if "timezone" not in health.config.model_fields_set:
        cure = 'If your scheduler\'s own reports use local time, set timezone = "Europe/Berlin", say, in corehours.toml'
        yield Finding(f"Months are cut in UTC. {cure}")
    for find in (_single_snapshots, _unknown_capacity, _left_out):
        yield from map(Finding, find(health))
    yield from late_capacity(health)
    yield from map(Finding, _unknown_clusters(health, memberships))


def _single_snapshots(health: Health) -> Iterator[str]:
    for feed in health.survey.feeds:
        if feed.format.evidence in ("counters", "snapshots") and len(set(feed.covers)) == 1:
            text = (
                f"{feed.cluster}: one snapshot is too few for a month's hours. Save `{shlex.join(feed.format.command)}`"
            )
            text += " regularly, or let `corehours collect` do it"
            if feed.format.evidence == "counters":
                text += "; `corehours report htcondor-lifetime-hours` has the totals so far"
            yield text


def _unknown_capacity(health: Health) -> Iterator[str]:
    rows = [row for row in health.months if row["capacity_core_hours"] is None]
    for cluster, count in Counter(row["cluster"] for row in rows).items():
        first = min(row["month"] for row in rows if row["cluster"] == cluster)
        example = f"under [clusters.{toml_key(cluster)}], set capacity = [{{ from = {first}-01, cores = 100 }}]"
        cure = f"Add the scheduler's record of its nodes, or in corehours.toml, {example}"
        yield f"{cluster}: {count} month(s) have no capacity, so no utilization. {cure}"


def late_capacity(health: Health) -> Iterator[Finding]:
    zone = health.config.timezone
    for cluster, feeds in health.survey.clusters.items():
        begins = min((instant(step.start, zone) for step in health.config.cluster(cluster).sizes), default=0)
        month = month_of(begins, zone)
        available = health.store.footers(AVAILABILITY).get(month, {}).get("available", ())
        is_known_before = any(row["cluster"] == cluster and row["first_origin"] == "scheduler" for row in available)
        if (
            not is_known_before
            and min(feed.period[0] for feed in feeds if feed.period) < begins
            and month_of(begins - 1, zone) == month
        ):
            text = f"{cluster}: capacity begins within {month}, after usage does, so its utilization is too high"
            plainly = f"The size of {cluster} is known for only a part of {month_name(month)}, so it looks too full."
            yield Finding(text, (month,), cluster, plainly)


def _unknown_clusters(health: Health, memberships: Memberships) -> Iterator[str]:
    known = set(health.survey.clusters)
    in_users = {name for by_cluster in memberships.timelines.values() for name in by_cluster if name}
    for file, names in (("corehours.toml", set(health.config.clusters)), ("users.csv", in_users)):
        for name in sorted(names - known):
            yield f"{file} names the cluster {name!r}, for which nothing has been read{nearest(name, known)}"


def _left_out(health: Health) -> Iterator[str]:
    jobs: Counter[tuple[str, str]] = Counter()
    for row in (row for footer in health.store.footers(JOBS).values() for row in footer["left_out"]):
        jobs[row["cluster"], row["left_out"]] += row["jobs"]
    for (cluster, reason), count in sorted(jobs.items()):
        yield f"{cluster}: the hours of {count:,} job(s) are not counted here: {reason}"
