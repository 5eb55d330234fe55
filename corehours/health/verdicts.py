"""The findings, gathered for those who ask: `run`, `status`, `close` and the page."""

from collections.abc import Iterable, Iterator

from corehours.health import accounts, capacity, feeds, problems, storage
from corehours.health.findings import Finding, Health


def unreadiness(health: Health, months: Iterable[str]) -> Iterator[Finding]:
    """The findings that keep figures from being final.

    `close` refuses for these, and the page puts them above the figures.
    """
    yield from feeds.late(health, months)
    yield from feeds.holes_and_gaps(health)
    yield from feeds.outweighed(health)
    yield from capacity.over_capacity(health)
    yield from accounts.shared_runs(health)
    yield from storage.shared(health)
    yield from problems.runaways(health)


def warnings(health: Health) -> Iterator[Finding]:
    yield from capacity.over_capacity(health)
    yield from capacity.disputed_sizes(health)
    yield from capacity.short_snapshots(health)
    yield from capacity.overfull_gpu_types(health)
    yield from feeds.strays(health)
    yield from accounts.unassigned(health)
    yield from accounts.disagreements(health)
    yield from accounts.shared_content(health)
    yield from storage.unassigned(health)
    yield from storage.mixed(health)
    yield from accounts.shared_runs(health)
    yield from storage.shared(health)
