"""When a cluster's nodes were listed."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from corehours.engine.inputs import Months, given
from corehours.engine.store import Store
from corehours.formats import registry
from corehours.months import bounds
from corehours.parsed.files import parsed_files
from corehours.site.directory import SiteDirectory
from corehours.tables import FLAG, INSTANT, TEXT


class Snapshot(NamedTuple):
    at: float
    nodes: int
    has_rejects: bool
    file: str
    is_short: bool = False  # it lists under half of the nodes before and after it, so it is taken to be cut off


def node_snapshots(store: Store) -> dict[str, list[Snapshot]]:
    """Each cluster's snapshots of its nodes, in order of time."""
    fullest: dict[str, dict[float, Snapshot]] = defaultdict(dict)
    files = [file for name in registry.OF_NODES for file in parsed_files(store, name)]
    for summary in (each for file in files for each in file.segments if each.covers):
        at, _ = summary.covers[0]
        snapshot = Snapshot(at, summary.records + summary.rejected, summary.rejected > 0, summary.source_file)
        fullest[summary.cluster][at] = max(snapshot, fullest[summary.cluster].get(at, snapshot))
    found = {cluster: sorted(fullest[cluster].values()) for cluster in sorted(fullest)}
    for own in found.values():
        for place in range(1, len(own)):
            neighbours = (own[place - 1], *own[place + 1 : place + 2])
            if all(2 * own[place].nodes < each.nodes for each in neighbours):
                own[place] = own[place]._replace(is_short=True)
    return found


@given(*registry.OF_NODES, month=TEXT, cluster=TEXT, snapshot_at=INSTANT, has_rejects=FLAG)
def snapshots(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, float, bool]]:
    """For each month, the times of its node snapshots and of those just before and after it.

    A node's state may have changed between those neighbours and the month's own.
    """
    for cluster, listed in node_snapshots(site.store).items():
        whole = [each for each in listed if not each.is_short]
        for month in months:
            first, after_last = (bisect_left(whole, (edge,)) for edge in bounds(month, site.zone))
            for each in whole[max(first - 1, 0) : after_last + 2]:
                yield month, cluster, each.at, each.has_rejects
