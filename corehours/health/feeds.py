"""Whether each cluster's records reach far enough, and lack no time."""

import shlex
from collections.abc import Iterable, Iterator
from itertools import product

from corehours.archive.collect import fill_window
from corehours.capacity.snapshots import node_snapshots
from corehours.coverage.of_clusters import ClusterCoverage, Hole
from corehours.health import storage
from corehours.health.findings import Finding, Health
from corehours.html import month_name
from corehours.months import DAY, Stretch, bounds, describe, local_time, month_of, month_range, now
from corehours.reports.cluster_months.models import Awaited, awaited, outweighing


def late(health: Health, months: Iterable[str]) -> Iterator[Finding]:
    """A finding for each cluster and month whose records do not yet reach far enough for the month to be final."""
    zone, known = health.site.zone, {(row["month"], row["cluster"]) for row in health.months}
    for month, cluster in product(months, health.coverage.values()):
        start, end = bounds(month, zone)
        if start >= cluster.retired_at or ((month, cluster.name) not in known and cluster.latest_record_at >= start):
            continue
        for each in awaited(health.site, cluster, month):
            records_end, needed, _ = each
            settling = f"{(needed - end) / DAY:g} days past " if needed > end else ""
            verb = "ends" if records_end >= cluster.latest_record_at else "breaks off"
            text = (
                f"its evidence {verb} on {local_time(records_end, zone):%Y-%m-%d}, short of {settling}the month's end"
            )
            is_told_as_hole = records_end < end and any(hole.started_at == records_end for hole in cluster.holes)
            if not is_told_as_hole:
                missed = _missed(health, cluster, month, each)
                plainly = missed or _to_come(health, month)
                yield Finding(f"{cluster.name} is provisional: {text}", (month,), cluster.name, plainly, bool(missed))


def unfinished(health: Health, months: Iterable[str]) -> Iterator[Finding]:
    """Those findings of `late` in which nothing is missing: the records of the whole site reach no further yet."""
    return (each for each in late(health, months) if not each.is_missing_hours)


def _site_reaches(health: Health) -> float:
    return max(each.latest_record_at for each in health.coverage.values())


def _missed(health: Health, cluster: ClusterCoverage, month: str, waiting: Awaited) -> str | None:
    """Says which records a month waits for that should be there by now, since later ones are."""
    if hole := waiting.hole:
        return f"{_lacking(health, hole)}, so long jobs that began in {month_name(month)} may be missing."
    records_end, end = waiting.latest_record_at, bounds(month, health.site.zone)[1]
    effect = "so its hours are too low" if records_end < end else "so long jobs may still add to its hours"
    if cluster.latest_record_at - records_end > DAY:
        return f"One source of the records of {cluster.name} stops on {health.day(records_end)}, {effect}."
    if cluster.lag(_site_reaches(health)):
        return f"The records of {cluster.name} end on {health.day(records_end)}, {effect}."
    return None


def _to_come(health: Health, month: str) -> str:
    """Says that a month is unfinished. It names no cluster, so that a page says it once."""
    if (reach := _site_reaches(health)) < bounds(month, health.site.zone)[1]:
        return f"{month_name(month)} is not complete yet: the records reach to {health.day(reach)}."
    return f"{month_name(month)} is not final yet: jobs that are not on record so far may add to its hours."


def sparse_beginnings(health: Health) -> Iterator[Finding]:
    """A finding for each sparse log that begins late in its first month.

    Such a log shows no holes, but the page must not take that month for a whole one.
    """
    for cluster in health.coverage.values():
        first = min(cluster.feeds, key=lambda each: each.start)
        months = [row["month"] for row in health.months if row["cluster"] == cluster.name and first.is_sparse]
        if early := tuple(each for each in months if bounds(each, health.site.zone)[0] + first.tolerance < first.start):
            text = (
                f"The records of {cluster.name} begin on {health.day(first.start)}, so its earlier hours are missing."
            )
            yield Finding(text, early, cluster.name, text, is_missing_hours=True)


def holes(health: Health) -> Iterator[Finding]:
    """A finding for each time for which there are no records, or only some, with the command that would fill it."""
    zone = health.site.zone
    for cluster in health.coverage.values():
        for hole in cluster.holes:
            when = describe(hole.stretch, zone)
            lack = f"the records {when} seem to lack {hole.lacks}" if hole.lacks else f"no records {when}"
            cure = f"{_filling(health, hole)}If nothing is missing: corehours acknowledge {hole.id} --reason TEXT"
            text = f"{cluster.name} {hole.format.name}: {lack}. {cure}"
            plainly = f"{_lacking(health, hole)}, so its hours {'may be' if hole.lacks else 'are'} too low."
            months = _months(hole.stretch, zone)
            yield Finding(text, months, cluster.name, plainly, is_missing_hours=True, problem_id=hole.id)
    yield from storage.holes(health)
    yield from storage.absences(health)
    yield from storage.assumptions(health)


def _lacking(health: Health, hole: Hole) -> str:
    days = _days(health, hole.stretch)
    if hole.lacks:
        return f"The records of {hole.cluster} {days} seem to lack {hole.lacks}"
    return f"There are no records of {hole.cluster} {days}"


def _filling(health: Health, hole: Hole) -> str:
    adding = f"corehours add FILE --cluster {shlex.quote(hole.cluster)}"
    if hole.format.looks_back:
        return f"If you kept snapshots of that time: {adding}. "
    command = [fill_window(argument, *hole.stretch) for argument in hole.format.command]
    if command == list(hole.format.command):
        return f"To fill it with the log of that time: {adding}. "
    if any(
        source.format == hole.format.name and not source.path for source in health.config.cluster(hole.cluster).sources
    ):
        return f"To fill it: corehours collect --since {local_time(hole.started_at, health.site.zone):%Y-%m-%d}. "
    environment = "".join(f"{name}={shlex.quote(value)} " for name, value in hole.format.environment)
    return f"To fill it: {environment}{shlex.join(command)} > FILE && {adding}. "


def gaps(health: Health) -> Iterator[Finding]:
    """A finding for each unusually long time without records within an extract."""
    zone = health.site.zone
    for cluster in health.coverage.values():
        for each in cluster.feeds:
            for start, end in each.gaps:
                silence = f"nothing from {local_time(start, zone):%Y-%m-%d} to {local_time(end, zone):%Y-%m-%d}"
                text = f"{cluster.name} {each.format.name}: {silence}; add its file, or enter it as `downtime`"
                days = _days(health, (start, end))
                plainly = f"There are no records of {cluster.name} {days}, so its hours may be too low."
                yield Finding(text, _months((start, end), zone), cluster.name, plainly, is_missing_hours=True)


def holes_and_gaps(health: Health) -> Iterator[Finding]:
    yield from holes(health)
    yield from gaps(health)


def outweighed(health: Health) -> Iterator[Finding]:
    for row in outweighing(health.site):
        hours = "{displaced_core_hours:,.1f} core-hours for a time in which {counted_core_hours:,.1f} are counted"
        fact = f"{row['cluster']} {row['month']}: its {row['evidence']} give {hours.format(**row)}"
        cure = f'add the missing records, or set evidence = "{row["evidence"]}" on the cluster'
        plainly = f"{fact}, so its hours may be too low."
        yield Finding(f"{fact}; {cure}", (row["month"],), row["cluster"], plainly, is_missing_hours=True)


def _months(stretch: Stretch, zone: str) -> tuple[str, ...]:
    return tuple(month_range(month_of(stretch[0], zone), month_of(stretch[1] - 1, zone)))


def _days(health: Health, stretch: Stretch) -> str:
    return f"from {health.day(stretch[0])} to {health.day(stretch[1])}"


def strays(health: Health) -> Iterator[Finding]:
    """A finding for each feed with a few jobs dated over a year before all the others, as by a wrong clock."""
    for feed in health.feed_stats:
        for start, end in (gap for gap in feed.silences if gap[1] - gap[0] > 365 * DAY):
            before = sum(runs for day, runs in feed.runs_a_day.items() if day * DAY <= start)
            if 0 < before <= sum(feed.runs_a_day.values()) / 20:
                last, following = (local_time(at, health.config.timezone) for at in (start, end))
                text = f"{before:,} job(s) ended on or before {last:%Y-%m-%d}, and the next in {following:%Y}"
                advice = f"check their dates with `corehours report jobs --to {last:%Y-%m}`"
                yield Finding(f"{feed.cluster} {feed.format.name}: {text}; {advice}")


def silent(health: Health) -> Iterator[Finding]:
    limit, zone = health.config.checks.silent_days * DAY, health.site.zone
    clusters = [each for each in health.coverage.values() if now() < each.retired_at]
    schedulers = [each for cluster in clusters for each in cluster.schedulers if not each.has_ended]
    for feed in (feed for each in schedulers for feed in each.feeds):
        if now() - feed.last_at > max(limit, 1.5 * feed.recent_spacing):
            since = f"{local_time(feed.last_at, zone):%Y-%m-%d}"
            yield Finding(f"{feed.cluster} {feed.format.name}: nothing new since {since}")

    for name, snapshots in node_snapshots(health.store).items():
        used_until = health.coverage[name].latest_record_at if name in health.coverage else 0
        usual = snapshots[-1].at - snapshots[-2].at if len(snapshots) > 1 else 0
        if used_until - snapshots[-1].at > max(limit, 1.5 * usual):
            yield Finding(f"{name} snapshots of nodes: nothing new since {local_time(snapshots[-1].at, zone):%Y-%m-%d}")
    yield from storage.silent(health)
