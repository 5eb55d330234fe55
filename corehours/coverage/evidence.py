"""Which kind of evidence counts when a scheduler has several. Two kinds are never added for the same time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from corehours.coverage.models import COVERAGE
from corehours.coverage.of_clusters import ClusterCoverage, Scheduler, coverage
from corehours.engine.inputs import Months, given
from corehours.months import DAY, UNDATED, Stretch, between, bounds, clip, joined, subtract
from corehours.site.directory import SiteDirectory
from corehours.tables import TEXT, Instant, types_of

RESERVATIONS = "slurm_reservations"


class Window(NamedTuple):
    cluster: str
    format: str
    window_from: Instant
    window_to: Instant
    is_counted: bool


@given(COVERAGE.name, month=TEXT, **types_of(Window))
def windows(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    """For each month, cluster and format, the stretches in which its records count, and those in which they do not."""
    yield from ((month, *window) for month, window in windows_in(site, months))


def windows_in(site: SiteDirectory, months: Iterable[str]) -> Iterator[tuple[str, Window]]:
    clusters = coverage(site).values()
    for month in (month for month in months if month != UNDATED):
        for cluster in clusters:
            yield from ((month, window) for window in windows_of(site, cluster, month))


def windows_of(site: SiteDirectory, cluster: ClusterCoverage, month: str) -> Iterator[Window]:
    """Cuts a cluster's month, for each of its formats, into stretches in which that format counts or does not."""
    whole = bounds(month, site.zone)
    for scheduler in cluster.schedulers:
        for name, counted in _counted(scheduler, month, whole).items():
            yield from (Window(cluster.name, name, *stretch, True) for stretch in counted)
            yield from (Window(cluster.name, name, *stretch, False) for stretch in subtract([whole], counted))
    if site.config.cluster(cluster.name).charge_reservations:
        yield Window(cluster.name, RESERVATIONS, *whole, True)


def _counted(scheduler: Scheduler, month: str, whole: Stretch) -> dict[str, list[Stretch]]:
    """The stretches of the month in which each of a scheduler's formats counts, by the format's name."""
    if not (own := [each for each in scheduler.feeds if month in each.months]):
        return {}
    used = [each.format.evidence for each in own if month in each.usage_months]
    counted = share_out(whole, {kind: covered_by(scheduler, kind) for kind in used})
    counted = counted or {own[0].format.evidence: [whole]}
    return {each.format.name: counted.get(each.format.evidence, []) for each in own}


def covered_by(scheduler: Scheduler, kind: str) -> list[Stretch]:
    """The time that one kind of a scheduler's evidence covers: from its first to its last record, less its holes."""
    stretches = []
    for each in scheduler.feeds:
        if each.format.evidence == kind:
            stretches += subtract([(each.first_at, each.last_at)], between(each.covered))
    return joined(stretches)


def share_out(month: Stretch, covered: dict[str, list[Stretch]]) -> dict[str, list[Stretch]]:
    """Divides a month among the kinds of evidence in `covered`, which has the best first.

    The best has the whole month, but for stretches of over a day that only a later kind covers.
    """
    if not covered:
        return {}
    best, *lesser = covered
    counted: dict[str, list[Stretch]] = {}
    filled: list[Stretch] = []
    for kind in lesser:
        left = subtract(clip(covered[kind], month), [*covered[best], *filled])
        counted[kind] = [(start, end) for start, end in left if end - start > DAY]
        filled += counted[kind]
    return counted | {best: subtract([month], filled)}
