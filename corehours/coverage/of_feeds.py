"""The time that one feed covers: its extracts, and the stretches between them in which nothing can be missing."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from corehours.coverage.extracts import Extracts, hull
from corehours.coverage.feeds import FeedCoverage, Lack
from corehours.months import (
    DAY,
    FOREVER,
    HOUR,
    Stretch,
    between,
    bounds,
    clip,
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

if TYPE_CHECKING:
    import pyarrow as pa

FEWEST_RUNS = 100  # a job log with fewer is too sparse to tell a hole from a quiet time
MOST_UNSETTLED = 0.01  # of a year's core-hours


def feed_coverage(
    config: Config, feed: Feed, extracts: Extracts, holders: Callable[[], "pa.Table"]
) -> tuple[FeedCoverage, list[Lack]]:
    """A feed's row of `feeds`, without what is judged for its whole scheduler; and the times that it has in part.

    `holders` reads its rows of `feed_holders`, which only a job log of several extracts needs.
    """
    from corehours.coverage.rhythm import Rhythm  # late: commands that only read reports never need NumPy

    months = feed.months(), feed.months("has_runs"), feed.months("has_usage"), feed.months("has_capacity")
    row = FeedCoverage(feed.cluster, feed.format, *months, feed.capacity)
    if not (period := feed.period):
        return row, []
    longest, down = feed.longest_silence(config.checks.gap_days), outages(config, feed.cluster)
    is_sparse = feed.format.is_log and sum(feed.runs_a_day.values()) < FEWEST_RUNS
    settle_seconds = _settle_days(config, feed, period, is_sparse) * DAY if feed.format.has_only_ended_jobs else 0
    spacing = 0 if feed.format.is_log else max((end - start for start, end in feed.silences[-3:]), default=0)
    row = row._replace(first_at=period[0], last_at=period[1], settle_seconds=settle_seconds, recent_spacing=spacing)
    # A window may reach back to a time whose records the scheduler has purged.
    own = [(max(each.started_at, period[0]), each.ended_at) for each in extracts.each if each.ended_at >= period[0]]
    # A file that was cut short still states its whole window, so the time after its last job may be a gap too.
    whole = hull([period, *extracts.stated])
    silences = sorted([*feed.silences, *between([(whole[0], whole[0]), period, (whole[1], whole[1])])])
    if is_sparse or not own:
        gaps = [each for each in silences if is_longer(each, longest, down)]
        row = row._replace(covered=[whole], strictly_covered=[period], is_sparse=True)
        return row._replace(gaps=gaps, tolerance=config.checks.gap_days * DAY), []
    recorded, inside = joined(own), joined([*own, *extracts.stated])
    gaps = [each for each in _within(silences, inside) if is_longer(each, longest, down)]
    ends = joined(stretch for each in extracts.each for stretch in each.ends)
    tolerance = min(longest, 2 * _usual_silence(ends, recorded, longest)) if feed.format.is_log else longest
    exact_ends = {each.ended_at for each in extracts.each if each.is_exact}
    near = tolerance if feed.format.is_log else _usual_spacing(feed)
    strictly = Silences(feed, tolerance, near, exact_ends, down, config.timezone)
    daily = _between_daily_files(extracts)
    covered = strictly.covered(joined([*recorded, *daily]))
    row = row._replace(covered=covered, strictly_covered=covered, gaps=gaps, tolerance=tolerance)
    if not feed.format.is_log:
        return row, []
    inside = joined([*inside, *daily])
    starts = [stretch for each in extracts.each for stretch in each.starts]
    rhythm = Rhythm(ends, starts, inside, down, config.timezone)
    regularly = replace(strictly, is_rest=cache(rhythm.is_rest))
    covered = regularly.covered(inside)
    gaps = [each for each in gaps if not rhythm.is_rest(each) and not rhythm.is_day_off(each, longest)]
    row = row._replace(covered=covered, gaps=gaps, rests_until=rhythm.rests_until(covered[-1][1]))
    return row, list(_lacks(own, covered, holders, regularly))


@dataclass(frozen=True)
class Silences:
    """Which stretches outside a feed's extracts count as covered."""

    feed: Feed
    tolerance: float  # between two extracts
    near: float  # to a month's edge
    exact_ends: Collection[float]
    down: Sequence[Stretch]
    zone: str
    is_rest: Callable[[Stretch], bool] = lambda stretch: False

    def covered(self, inside: Sequence[Stretch]) -> list[Stretch]:
        """The time in extracts, with the harmless stretches between them and up to the edges of months."""
        holes = [each for each in between(inside) if is_longer(each, self.tolerance, self.down)]
        holes = [self.trimmed(each) for each in holes if not self.is_rest(each)]
        first, last = self._back(inside[0][0]), inside[-1][1]
        last = self._onwards(last) if _may_reach(self.feed, self._onwards(last)) else last
        edges = [first, *(edge for hole in holes for edge in hole), last]
        return list(zip(edges[::2], edges[1::2], strict=True))

    def trimmed(self, hole: Stretch) -> Stretch:
        """A hole without what reaches just over a month's edge. One of which nothing would be left stays whole."""
        by_length = replace(self, is_rest=lambda stretch: False)
        start, end = by_length._onwards(hole[0]), by_length._back(hole[1])
        start, end = (start, end) if start < end else hole
        # Only rests are left to trim, which never takes a hole beyond the one that it has its id from.
        by_rest = replace(self, near=0)
        since, until = by_rest._onwards(start), by_rest._back(end)
        return (since, until) if since < until else (start, end)

    def _back(self, start: float) -> float:
        edge = bounds(month_of(start, self.zone), self.zone)[0]
        return edge if start - edge <= self.near or self.is_rest((edge, start)) else start

    def _onwards(self, end: float) -> float:
        edge = bounds(month_of(end, self.zone), self.zone)[1]
        return edge if end not in self.exact_ends and (edge - end <= self.near or self.is_rest((end, edge))) else end


def _lacks(
    extracts: Sequence[Stretch], covered: Sequence[Stretch], holders: Callable[[], "pa.Table"], silences: Silences
) -> Iterator[Lack]:
    from corehours.coverage.partial_extracts import lacks_in, pieces_of  # late, for NumPy and Arrow

    def is_idle(stretch: Stretch) -> bool:
        return not subtract([stretch], silences.down) or silences.is_rest(stretch)

    pieces = pieces_of(extracts)
    for start, end, what in lacks_in(pieces, holders(), is_idle) if pieces else ():
        yield from (Lack(*stretch, what) for stretch in clip(covered, silences.trimmed((start, end))))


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


def _usual_silence(ends: Sequence[Stretch], inside: Sequence[Stretch], longest: float) -> float:
    """The longest time between two jobs' ends within an extract, of those that are too short to be a gap."""
    silences = _within(between(ends), inside)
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
