"""Which kind of evidence counts when a cluster has several. Two kinds are never added for the same time."""

from collections.abc import Iterator
from typing import NamedTuple

from assets.engine.inputs import Months, given
from assets.formats.format import EVIDENCE
from assets.ledger.feeds import SURVEYED, Survey, survey
from assets.months import DAY, Stretch, bounds, clip, subtract
from assets.site.directory import SiteDirectory
from assets.tables import FLAG, INSTANT, TEXT


class Window(NamedTuple):
    cluster: str
    evidence: str
    window_from: float
    window_to: float
    is_counted: bool


@given(*SURVEYED, month=TEXT, cluster=TEXT, evidence=TEXT, window_from=INSTANT, window_to=INSTANT, is_counted=FLAG)
def windows(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    found = survey(site)
    for month in months:
        yield from ((month, *window) for window in windows_in(site, found, month))


def windows_in(site: SiteDirectory, found: Survey, month: str) -> list[Window]:
    """For each cluster and kind, the whole month in stretches that count and stretches that don't."""
    whole = bounds(month, site.zone)
    contributions = found.contributions.get(month, [])
    charging = {name for name in found.clusters if site.config.cluster(name).charge_reservations}
    stretches = []
    for cluster in sorted({each.cluster for each in contributions} & set(found.clusters) | charging):
        preferred = site.config.cluster(cluster).evidence
        own = [each for each in contributions if each.cluster == cluster]
        present = {each.format.evidence for each in own}
        if cluster in charging:  # a reservation's unused time counts as one more job log
            present.add("jobs")
        kinds = sorted(present, key=lambda kind: (kind != preferred, EVIDENCE.index(kind)))
        used = [kind for kind in kinds if any(each.has_usage for each in own if each.format.evidence == kind)]
        counted = share_out(whole, {kind: found.coverage(cluster, kind) for kind in used}) or {kinds[0]: [whole]}
        for kind in kinds:
            stretches += [Window(cluster, kind, *stretch, True) for stretch in counted.get(kind, [])]
            stretches += [
                Window(cluster, kind, *stretch, False) for stretch in subtract([whole], counted.get(kind, []))
            ]
    return stretches


def share_out(month: Stretch, coverage: dict[str, Stretch]) -> dict[str, list[Stretch]]:
    """The first kind has the month, but for stretches of over a day that only a later kind covers."""
    if not coverage:
        return {}
    best, *lesser = coverage
    counted: dict[str, list[Stretch]] = {}
    better = [coverage[best]]
    for kind in lesser:
        counted[kind] = [
            (start, end) for start, end in subtract(clip([coverage[kind]], month), better) if end - start > DAY
        ]
        better += counted[kind]
    return counted | {best: subtract([month], better[1:])}
