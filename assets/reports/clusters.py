"""What is known of each cluster in each month besides its usage: its coverage, and whether more may come."""

from collections.abc import Iterator

from assets.engine.inputs import Months, given
from assets.engine.models import BY_OWN_MONTH, Model
from assets.ledger.evidence import windows_in
from assets.ledger.feeds import SURVEYED, Feed, survey
from assets.months import (
    DAY,
    FOREVER,
    UNDATED,
    Stretch,
    between,
    bounds,
    instant,
    length,
    month_of,
    month_range,
    subtract,
)
from assets.site.config import Config
from assets.site.directory import SiteDirectory
from assets.tables import CLUSTER, FLAG, MONTH, NUMBER, TEXT, flags, numbers


@given(*SURVEYED, month=TEXT, cluster=TEXT, coverage_pct=NUMBER, is_provisional=FLAG, has_job_log=FLAG)
def states(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, float, bool, bool]]:
    """From each cluster's first usage to its latest evidence."""
    config, found = site.config, survey(site)
    counted = set()
    for month in found.contributions.keys() - {UNDATED}:
        counted |= {(month, each.cluster, each.evidence) for each in windows_in(site, found, month) if each.is_counted}
    for cluster, feeds in found.clusters.items():
        used, latest = found.used_months(cluster), found.latest(cluster)
        covered = []
        for feed in feeds:
            covered += subtract([feed.period], gaps_in(config, feed)) if feed.period else []
        has_ended = latest >= retired_at(config, cluster) - config.checks.gap_days * DAY
        for month in month_range(used[0], max(_last_month(feeds, site.zone), used[-1])) if used else ():
            whole = bounds(month, site.zone)
            held = [each for each in found.contributions.get(month, []) if each.cluster == cluster]
            formats = [each.format for each in held if (month, cluster, each.format.evidence) in counted]
            is_settling = any(each.has_only_ended_jobs for each in formats or [feed.format for feed in feeds])
            final_at = whole[1] + config.settle_days_of(cluster) * DAY if is_settling else whole[1]
            coverage_pct = 100 * (1 - length(subtract([whole], covered)) / length([whole]))
            yield month, cluster, coverage_pct, latest < final_at and not has_ended, any(each.has_runs for each in held)


CLUSTER_MONTHS = Model(
    "cluster_months",
    "cache",
    "a cluster in a month",
    (
        *(MONTH, CLUSTER, *numbers(coverage_pct="As in `utilization`.")),
        *flags(is_provisional="More hours may still arrive.", has_job_log="So its jobs can be counted."),
    ),
    reads=(states,),
    sql=("reports/cluster_months",),
    digests=BY_OWN_MONTH,
)


def gaps_in(config: Config, feed: Feed) -> list[Stretch]:
    return _unexcused(config, feed.cluster, feed.silences, feed.longest_silence(config.checks.gap_days))


def gaps_between(config: Config, feeds: list[Feed]) -> list[Stretch]:
    """After one of a cluster's feeds has ended, and before another begins."""
    silences = between(feed.period for feed in feeds if feed.period)
    return _unexcused(config, feeds[0].cluster, silences, config.checks.gap_days * DAY)


def _unexcused(config: Config, cluster: str, silences: list[Stretch], longest: float) -> list[Stretch]:
    """Silence during an outage of the whole cluster does not count."""
    outages = [
        (instant(each.start, config.timezone), instant(each.end, config.timezone))
        for each in config.cluster(cluster).downtime
        if each.cores is None and each.gpus is None
    ]
    return [
        (start, end)
        for start, end in silences
        if end - start > longest and length(subtract([(start, end)], outages)) > longest
    ]


def retired_at(config: Config, cluster: str) -> float:
    """When its last capacity, of no cores, begins."""
    last = max(
        ((instant(step.start, config.timezone), step.cores) for step in config.cluster(cluster).sizes), default=None
    )
    return last[0] if last and not last[1] else FOREVER


def _last_month(feeds: list[Feed], zone: str) -> str:
    """An interval that ends as a month begins says nothing of that month."""
    ends = [(feed.format.evidence, feed.period[1]) for feed in feeds if feed.period]
    return max(month_of(end - 1 if kind == "profiles" else end, zone) for kind, end in ends)
