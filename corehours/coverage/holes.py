"""Finds the holes in a cluster's records, scheduler by scheduler."""

import hashlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from corehours.coverage.feeds import FeedCoverage, Lack
from corehours.coverage.of_clusters import Hole, Scheduler, used_months
from corehours.coverage.of_feeds import is_longer, outages
from corehours.formats.format import EVIDENCE
from corehours.months import DAY, FOREVER, Stretch, between, bounds, instant, month_of, subtract
from corehours.site.config import Config


def with_holes(
    config: Config, feeds: Sequence[FeedCoverage], lacks: Mapping[str, Sequence[Lack]], acknowledged: Collection[str]
) -> Iterator[FeedCoverage]:
    """One cluster's finished rows of `feeds`, from those of `feed_coverage` and their lacks by format."""
    schedulers = _by_scheduler([each for each in feeds if each.covered], config.cluster(feeds[0].cluster).evidence)
    strict = [Scheduler([feed._replace(covered=feed.strictly_covered) for feed in each.feeds]) for each in schedulers]
    for scheduler, strictly in zip(schedulers, strict, strict=True):
        holes = _with_ids_of(_uncovered(config, strictly, strict), _uncovered(config, scheduler, schedulers))
        is_given_up = any(hole.started_at >= scheduler.latest_record_at and hole.id in acknowledged for hole in holes)
        holes += _partly_covered(scheduler, lacks, holes)
        standing = [hole for hole in holes if hole.id not in acknowledged]
        yield scheduler.feeds[0]._replace(
            holes=[hole.stretch for hole in standing],
            hole_ids=[hole.id for hole in standing],
            hole_lacks=[hole.lacks for hole in standing],
            excused=[hole.stretch for hole in holes if hole.id in acknowledged],
            has_ended=is_given_up or any(_follows(config, each, scheduler) for each in schedulers),
        )
        yield from scheduler.feeds[1:]
    yield from (each for each in feeds if not each.covered)


def _hole(scheduler: Scheduler, stretch: Stretch, lacks: str = "") -> Hole:
    best, (start, end) = scheduler.feeds[0], stretch
    is_growing = start >= scheduler.latest_record_at  # its scheduler has fallen silent, while another goes on
    # Whoever found a time idle has not yet seen the extract that came for it later, so that gets another id.
    named = f"{best.cluster}|{best.format.name}|{start:.0f}|{0 if is_growing else end:.0f}" + "|partly" * bool(lacks)
    return Hole(best.cluster, best.format, start, end, hashlib.sha256(named.encode()).hexdigest()[:10], lacks)


def _uncovered(config: Config, scheduler: Scheduler, others: Sequence[Scheduler]) -> list[Hole]:
    found = *_before(config, scheduler, others), *_inside(config, scheduler), *_after(config, scheduler, others)
    return [_hole(scheduler, stretch) for stretch in found]


def _with_ids_of(wider: Sequence[Hole], holes: Sequence[Hole]) -> list[Hole]:
    """Gives each hole the id of the wider one that it lies in. Both lists are in order.

    What counts as a regular silence changes as records arrive, and an acknowledgement must outlast that.
    """
    starts, named = [each.started_at for each in wider], []
    for hole in holes:
        place = bisect_right(starts, hole.started_at) - 1
        is_within = place >= 0 and hole.ended_at <= wider[place].ended_at
        named.append(hole._replace(id=wider[place].id) if is_within else hole)
    return named


def _partly_covered(scheduler: Scheduler, lacks: Mapping[str, Sequence[Lack]], holes: Sequence[Hole]) -> list[Hole]:
    """A hole for each time in which the best evidence seems to lack queues or users, and which is in none yet."""
    found: list[Hole] = []
    for feed in (each for each in scheduler.feeds if each.format.evidence == scheduler.feeds[0].format.evidence):
        for start, end, what in lacks[feed.format.name]:
            left = subtract([(start, end)], [hole.stretch for hole in (*holes, *found)])
            found += [_hole(scheduler, stretch, what) for stretch in left]
    return found


def _by_scheduler(feeds: Sequence[FeedCoverage], preferred: str | None) -> list[Scheduler]:
    """Groups a cluster's feeds by the scheduler whose jobs they tell of.

    Moab runs on top of another scheduler, so its profiles tell of the jobs in any log.
    """
    has_moab = any(each.format.evidence == "profiles" for each in feeds)
    under_moab = {each.format.scheduler for each in feeds if has_moab and each.format.is_log}
    rivals = defaultdict(list)
    for each in sorted(feeds, key=lambda each: rank(each.format.evidence, preferred)):
        is_of_moab = each.format.scheduler in under_moab or each.format.evidence == "profiles"
        name = "Moab" if is_of_moab else each.format.scheduler
        rivals[name].append(each._replace(scheduler=name))
    return [Scheduler(own) for own in rivals.values()]


def rank(evidence: str, preferred: str | None) -> tuple[bool, int]:
    return evidence != preferred, EVIDENCE.index(evidence)


def _follows(config: Config, later: Scheduler, earlier: Scheduler) -> bool:
    """Whether `later` has replaced `earlier`, as when a cluster changes its scheduler.

    A sparse log does not show whether it still goes on.
    """
    is_sparse = all(each.is_sparse for each in earlier.feeds)
    overlap = earlier.latest_record_at - later.start
    has_taken_over = later.start > earlier.start and overlap < config.checks.gap_days * DAY
    return later.latest_record_at > earlier.latest_record_at and (has_taken_over or is_sparse)


def _before(config: Config, scheduler: Scheduler, others: Sequence[Scheduler]) -> Iterator[Stretch]:
    """The hole before a scheduler's first record, if there is one.

    It reaches back to the last record of the scheduler before; else to the start of the first month, or to the
    cluster's first configured size if that is in the month.
    """
    first = min(scheduler.feeds, key=lambda each: each.start)
    cluster, down = first.cluster, outages(config, first.cluster)
    if earlier := [each for each in others if each.start < first.start and _follows(config, scheduler, each)]:
        stretch = max(each.latest_record_at for each in earlier), first.start
        if is_longer(stretch, min(first.tolerance, config.checks.gap_days * DAY), down):
            yield stretch
        return
    used = used_months(scheduler.feeds)
    if first.is_sparse or not used:
        return
    since, tolerance = bounds(used[0], config.timezone)[0], 0.0
    born_at = min((instant(each.start, config.timezone) for each in config.cluster(cluster).sizes), default=-FOREVER)
    if since < born_at <= first.start + DAY and month_of(born_at, config.timezone) == used[0]:
        since, tolerance = born_at, min(first.tolerance, DAY)
    if is_longer((since, first.start), tolerance, down):
        yield since, first.start


def _inside(config: Config, scheduler: Scheduler) -> Iterator[Stretch]:
    """The holes between a scheduler's first and last record.

    Each feed has judged its own. Left to judge is the time between one feed and the next.
    """
    cluster = scheduler.feeds[0].cluster
    tolerance = min(config.checks.gap_days * DAY, *(each.tolerance for each in scheduler.feeds))
    for start, end in between(scheduler.covered):
        is_a_feeds_own = any(each.start <= start and end <= each.latest_record_at for each in scheduler.feeds)
        if is_a_feeds_own or is_longer((start, end), tolerance, outages(config, cluster)):
            yield start, end


def _after(config: Config, scheduler: Scheduler, others: Sequence[Scheduler]) -> Iterator[Stretch]:
    records_end = max(each.latest_record_at for each in others)
    is_replaced = any(_follows(config, each, scheduler) for each in others)
    if not is_replaced and records_end - scheduler.latest_record_at > config.checks.silent_days * DAY:
        yield scheduler.latest_record_at, records_end
