"""The sizes and outages that the configuration or a log's header states, as spans."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from corehours.capacity.extents import EXTENDED_BY, all_extents
from corehours.coverage.of_clusters import coverage
from corehours.engine.inputs import Months, given
from corehours.months import FOREVER, Stretch, clip, instant
from corehours.site.config import Capacity, Cluster
from corehours.site.directory import SiteDirectory
from corehours.site.organisation import stretches, value_at
from corehours.tables import TEXT, Instant, types_of


class Stated(NamedTuple):
    cluster: str
    kind: str
    started_at: Instant
    ended_at: Instant
    cores: float | None
    gpus: float | None = None
    typed_gpus: str | None = None
    name: str | None = None  # of a queue
    reason: str | None = None
    is_whole_cluster: bool = False
    origin: str = "configuration"
    source_file: str | None = "corehours.toml"
    source_segment: int | None = None


STATED = {"month": TEXT} | types_of(Stated)


@given(*EXTENDED_BY, **STATED)
def configured(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    """For each month, the sizes and outages that the configuration states for each cluster."""
    for each in all_extents(site):
        for row in _sizes_and_outages(each.cluster, site.config.cluster(each.cluster), each.stretch, site.zone):
            yield each.month, *row


@given(*EXTENDED_BY, **STATED)
def configured_queues(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    """For each month, the sizes that the configuration states for single queues."""
    for each in all_extents(site):
        entries = site.config.cluster(each.cluster).capacity
        for queue in sorted({entry.queue for entry in entries if entry.queue}):
            own = [entry for entry in entries if entry.queue == queue]
            for size in _sizes(each.cluster, own, each.stretch, site.zone):
                yield each.month, *size._replace(name=queue)


@given(*EXTENDED_BY, **STATED)
def stated(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    """For each month, the cores that a log's header states for its cluster."""
    clusters = coverage(site)
    for each in all_extents(site):
        threads = site.config.cluster(each.cluster).threads_per_core
        feeds = clusters[each.cluster].feeds if each.cluster in clusters else []
        sizes = sorted(size for feed in feeds for size in feed.capacity)
        for cores, start, end in stretches(dict(sizes), each.stretch):
            if cores is not None:
                size = Stated(each.cluster, "installed", start, end, cores / threads, origin="data", source_file=None)
                yield each.month, *size


def _sizes_and_outages(cluster: str, settings: Cluster, within: Stretch, zone: str) -> Iterator[Stated]:
    yield from _sizes(cluster, [entry for entry in settings.capacity if entry.queue is None], within, zone)
    for outage in settings.downtime:
        kind, is_whole = "planned_down" if outage.planned else "down", outage.cores is None and outage.gpus is None
        for start, end in clip([(instant(outage.start, zone), instant(outage.end, zone))], within):
            typed = f"{outage.gpu_type}={outage.gpus:g}" if outage.gpu_type and outage.gpus else None
            amounts = outage.cores, outage.gpus, typed
            yield Stated(cluster, kind, start, end, *amounts, reason=outage.reason, is_whole_cluster=is_whole)


def _sizes(cluster: str, entries: list[Capacity], within: Stretch, zone: str) -> Iterator[Stated]:
    """The stretches of unchanged cores and GPUs that the configuration's `capacity` entries give.

    What an entry leaves out stays as it was. The GPUs of all types add up to the total, unless that is larger.
    """
    cores = {instant(each.start, zone): each.cores for each in entries if each.cores is not None}
    gpus = {
        gpu_type: {
            instant(each.start, zone): each.gpus
            for each in entries
            if each.gpu_type == gpu_type and each.gpus is not None
        }
        for gpu_type in {None, *(each.gpu_type for each in entries)}
    }
    changes = sorted({instant(each.start, zone) for each in entries})
    for start, end in clip(pairwise([*changes, FOREVER]), within):
        counts = {gpu_type: count for gpu_type in gpus if (count := value_at(gpus[gpu_type], start)) is not None}
        typed = {gpu_type.lower(): count for gpu_type, count in counts.items() if gpu_type}
        total = max(counts.get(None, 0), sum(typed.values())) if counts else None
        listed = ",".join(f"{gpu_type}={count:g}" for gpu_type, count in sorted(typed.items()))
        yield Stated(cluster, "installed", start, end, value_at(cores, start), total, listed or None)
