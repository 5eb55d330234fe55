"""Whether each cluster's records reach far enough, and lack no time."""

from collections.abc import Iterable, Iterator
from itertools import product

from assets.health.findings import Finding, Health
from assets.ledger.capacity.snapshots import node_snapshots
from assets.ledger.feeds import Feed
from assets.months import DAY, bounds, local_time, month_of, month_range, now
from assets.reports.clusters import gaps_between, gaps_in, retired_at


def late(health: Health, months: Iterable[str]) -> Iterator[Finding]:
    """Clusters whose evidence does not yet reach far enough for a month to be final."""
    zone = health.config.timezone
    provisional = {(row["month"], row["cluster"]): row["is_provisional"] for row in health.months}
    for month, (cluster, feeds) in product(months, health.survey.clusters.items()):
        (start, end), latest = bounds(month, zone), health.survey.latest(cluster)
        if provisional.get((month, cluster), latest < start) and start < retired_at(health.config, cluster):
            settling = f"{health.config.settle_days_of(cluster):g} days past "
            needed = f"{settling if any(feed.format.has_only_ended_jobs for feed in feeds) else ''}the month's end"
            text = f"its evidence ends on {local_time(latest, zone):%Y-%m-%d}, short of {needed}"
            effect = "so its hours are too low" if latest < end else "so long jobs may still add to its hours"
            plainly = f"The records of {cluster} end on {health.day(latest)}, {effect}."
            yield Finding(f"{cluster} is provisional: {text}", (month,), cluster, plainly, is_missing_hours=True)


def beginnings(health: Health) -> Iterator[Finding]:
    """A cluster's first month, where its evidence misses the start."""
    for cluster, feeds in health.survey.clusters.items():
        first = min(feed.period[0] for feed in feeds if feed.period)
        months = [row["month"] for row in health.months if row["cluster"] == cluster]
        slack = health.config.checks.gap_days * DAY
        if partial := tuple(month for month in months if bounds(month, health.config.timezone)[0] + slack < first):
            plainly = f"The records of {cluster} begin on {health.day(first)}, so its earlier hours are missing."
            yield Finding(plainly, partial, cluster, plainly, is_missing_hours=True)


def gaps(health: Health) -> Iterator[Finding]:
    zone = health.config.timezone
    for cluster, feeds in health.survey.clusters.items():
        found = [(f"{cluster} {feed.format.name}", gap) for feed in feeds for gap in gaps_in(health.config, feed)]
        for name, (start, end) in [*found, *((cluster, gap) for gap in gaps_between(health.config, feeds))]:
            silence = f"nothing from {local_time(start, zone):%Y-%m-%d} to {local_time(end, zone):%Y-%m-%d}"
            months = month_range(month_of(start, zone), month_of(end - 1, zone))
            days = f"from {health.day(start)} to {health.day(end)}"
            plainly = f"There are no records of {cluster} {days}, so its hours may be too low."
            yield Finding(f"{name}: {silence}; is a file missing?", tuple(months), cluster, plainly, True)


def strays(health: Health) -> Iterator[Finding]:
    """A few jobs dated over a year before all the others, as by a wrong clock."""
    for feed in health.survey.feeds:
        for start, end in (gap for gap in feed.silences if gap[1] - gap[0] > 365 * DAY):
            before = sum(runs for day, runs in feed.runs_a_day.items() if day * DAY <= start)
            if 0 < before <= sum(feed.runs_a_day.values()) / 20:
                last, following = (local_time(at, health.config.timezone) for at in (start, end))
                text = f"{before:,} job(s) ended on or before {last:%Y-%m-%d}, and the next in {following:%Y}"
                advice = f"check their dates with `corehours report jobs --to {last:%Y-%m}`"
                yield Finding(f"{feed.cluster} {feed.format.name}: {text}; {advice}")


def silent(health: Health) -> Iterator[Finding]:
    for feed in health.survey.feeds:
        if feed.period and now() < retired_at(health.config, feed.cluster) and not _was_replaced(health, feed):
            usual = max((end - start for start, end in feed.silences[-3:]), default=0) if not feed.format.is_log else 0
            if now() - feed.period[1] > max(health.config.checks.silent_days * DAY, 1.5 * usual):
                since = f"{local_time(feed.period[1], health.config.timezone):%Y-%m-%d}"
                yield Finding(f"{feed.cluster} {feed.format.name}: nothing new since {since}")

    for cluster, snapshots in node_snapshots(health.store).items():
        used_until = health.survey.latest(cluster) if cluster in health.survey.clusters else 0
        usual = snapshots[-1].at - snapshots[-2].at if len(snapshots) > 1 else 0
        if used_until - snapshots[-1].at > max(health.config.checks.silent_days * DAY, 1.5 * usual):
            since = f"{local_time(snapshots[-1].at, health.config.timezone):%Y-%m-%d}"
            yield Finding(f"{cluster} snapshots of nodes: nothing new since {since}")


def _was_replaced(health: Health, feed: Feed) -> bool:
    """By another scheduler on the same cluster."""
    others = [each for each in health.survey.clusters[feed.cluster] if each.format.scheduler != feed.format.scheduler]
    return any(
        each.period and feed.period and each.period[0] > feed.period[0] and each.period[1] > feed.period[1]
        for each in others
    )
