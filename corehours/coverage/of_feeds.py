"""The time that one feed covers: its extracts, and the stretches between them in which nothing can be missing."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from itertools import pairwise

from corehours.coverage.extracts import Extracts, ExtractTimes
from corehours.coverage.feeds import FeedCoverage
from corehours.months import (
    DAY,
    FOREVER,
    HOUR,
    Stretch,
    between,
    bounds,
    instant,
    joined,
    length,
    month_of,
    now,
    subtract,
)
from corehours.parsed.summaries import FINEST_SILENCE
from corehours.runs.feed_stats.stats import Feed
from corehours.runs.feed_stats.tables import LEAST_SETTLE_DAYS
from corehours.site.config import Config

FEWEST_RUNS = 100  # a job log with fewer is too sparse to tell a hole from a quiet time
MOST_UNSETTLED = 0.01  # of a year's core-hours


def feed_coverage(config: Config, feed: Feed, extracts: Extracts) -> FeedCoverage:
    """A feed's row of `feeds`, without what is judged for its whole scheduler."""
    months = feed.months(), feed.months("has_runs"), feed.months("has_usage"), feed.months("has_capacity")
    row = FeedCoverage(feed.cluster, feed.format, *months, feed.capacity)
    if not (period := feed.period):
        return row
    longest, down = feed.longest_silence(config.checks.gap_days), outages(config, feed.cluster)
    is_sparse = feed.format.is_log and sum(feed.runs_a_day.values()) < FEWEST_RUNS
    settle_seconds = _settle_days(config, feed, period, is_sparse) * DAY if feed.format.has_only_ended_jobs else 0
    spacing = 0 if feed.format.is_log else max((end - start for start, end in feed.silences[-3:]), default=0)
    row = row._replace(first_at=period[0], last_at=period[1], settle_seconds=settle_seconds, recent_spacing=spacing)
    # A window may reach back to a time whose records the scheduler has purged.
    own = [(max(each.started_at, period[0]), each.ended_at) for each in extracts.each if each.ended_at >= period[0]]
    if is_sparse or not own:
        gaps = [each for each in feed.silences if is_longer(each, longest, down)]
        return row._replace(covered=[period], gaps=gaps, tolerance=config.checks.gap_days * DAY, is_sparse=True)
    inside = joined(own)
    silences = _within(feed.silences, inside)
    gaps = [each for each in silences if is_longer(each, longest, down)]
    tolerance = min(longest, 2 * _usual_silence(extracts.each, inside, longest)) if feed.format.is_log else longest
    inside = joined([*inside, *_between_daily_files(extracts)])
    inside = joined([*inside, *(each for each in between(inside) if not is_longer(each, tolerance, down))])
    exact_ends = {each.ended_at for each in extracts.each if each.is_exact}
    near = tolerance if feed.format.is_log else _usual_spacing(feed)
    covered = _to_month_edges(feed, inside, near, exact_ends, config.timezone)
    return row._replace(covered=covered, gaps=gaps, tolerance=tolerance)


def is_longer(stretch: Stretch, limit: float, down: Sequence[Stretch]) -> bool:
    """Whether a stretch is longer than `limit`, not counting the time in which the whole cluster was down."""
    return stretch[1] - stretch[0] > limit and length(subtract([stretch], down)) > limit


def outages(config: Config, cluster: str) -> list[Stretch]:
    """The configured outages of the whole cluster, and the times in which it had no cores."""
    settings, zone = config.cluster(cluster), config.timezone
    whole = [each for each in settings.downtime if each.cores is None and each.gpus is None]
    sizes = [*sorted((instant(each.start, zone), each.cores) for each in settings.sizes), (FOREVER, None)]
    without_cores = [(start, end) for (start, cores), (end, _) in pairwise(sizes) if not cores]
    return [*((instant(each.start, zone), instant(each.end, zone)) for each in whole), *without_cores]


def _within(silences: Sequence[Stretch], inside: Sequence[Stretch]) -> list[Stretch]:
    """The parts of `silences` that lie in an extract, that is in `inside`. Both lists are in order."""
    parts, place = [], 0
    for start, end in silences:
        while place < len(inside) and inside[place][1] <= start:
            place += 1
        following = place
        while following < len(inside) and inside[following][0] < end:
            parts.append((max(start, inside[following][0]), min(end, inside[following][1])))
            following += 1
    return parts


def _usual_silence(extracts: Sequence[ExtractTimes], inside: Sequence[Stretch], longest: float) -> float:
    """The longest time between two jobs' ends within an extract, of those that are too short to be a gap."""
    silences = _within(between(stretch for each in extracts for stretch in each.ends), inside)
    return max([FINEST_SILENCE, *(end - start for start, end in silences if end - start <= longest)])


def _usual_spacing(feed: Feed) -> float:
    """The longest time between two snapshots, up to 25 hours. The first may come this long after a month's start."""
    return min(max((end - start for start, end in feed.silences), default=0), DAY + HOUR)


def _between_daily_files(extracts: Extracts) -> list[Stretch]:
    daily = sorted((each.day, each.started_at, each.ended_at) for each in extracts.each if each.day)
    stretches = []
    for (day, _, since), (next_day, until, _) in pairwise(daily):
        days = [day + timedelta(count) for count in range(1, (next_day - day).days + 1)]
        if days and extracts.days.issuperset(days) and 0 < until - since < (len(days) + 1) * DAY:
            stretches.append((since, until))
    return stretches


def _to_month_edges(
    feed: Feed, covered: Sequence[Stretch], near: float, exact_ends: Collection[float], zone: str
) -> list[Stretch]:
    """Extends each covered stretch that stops just short of a month's edge to that edge.

    A hole of which nothing would be left stays whole.
    """

    def back(start: float) -> float:
        edge = bounds(month_of(start, zone), zone)[0]
        return edge if start - edge <= near else start

    def onwards(end: float) -> float:
        edge = bounds(month_of(end, zone), zone)[1]
        return edge if edge - end <= near and end not in exact_ends else end

    holes = [(onwards(start), back(end)) for start, end in between(covered)]
    holes = [
        trimmed if trimmed[0] < trimmed[1] else whole for trimmed, whole in zip(holes, between(covered), strict=True)
    ]
    first, last = back(covered[0][0]), covered[-1][1]
    edges = [
        first,
        *(edge for hole in holes for edge in hole),
        onwards(last) if _may_reach(feed, onwards(last)) else last,
    ]
    return list(zip(edges[::2], edges[1::2], strict=True))


def _may_reach(feed: Feed, edge: float) -> bool:
    """Whether the feed may be taken to cover the time from its last record up to `edge`.

    Only an export reaches beyond its records, and never beyond the moment at which it was made.
    """
    if not feed.format.is_log or feed.format.has_only_ended_jobs or not feed.period:
        return False
    was_made_before = feed.running > 0 and feed.period[1] < edge
    return not was_made_before and edge <= now()


def _settle_days(config: Config, feed: Feed, period: Stretch, is_sparse: bool) -> float:
    """How many days past a month's end a log of ended jobs must reach before the month is complete.

    Unless configured, it is so many that longer runs held under 1% of the latest year's core-hours.
    """
    if (stated := config.settle_days_of(feed.cluster)) is not None:
        return stated
    recent = [] if is_sparse else [each for each in feed.run_lengths if each.ended_at > period[1] - 365 * DAY]
    total, longer = sum(each.core_seconds for each in recent), 0.0
    for each in sorted(recent, key=lambda each: each.days, reverse=True):
        longer += each.core_seconds
        if longer >= MOST_UNSETTLED * total:
            return max(each.days, LEAST_SETTLE_DAYS)
    return LEAST_SETTLE_DAYS
