"""The state of a site, for `status` and for a monitoring system."""

from collections.abc import Iterator

from corehours.archive.sources import collected_sources
from corehours.health.feeds import silent
from corehours.health.findings import Health
from corehours.health.problems import worst_problems
from corehours.monitoring.attempts import RUN, all_attempts, collection_name, failures
from corehours.months import HOUR, now


def troubles(health: Health) -> Iterator[str]:
    """What `status --check` fails for."""
    site = health.site
    yield from failures(site)
    own = {RUN, *(collection_name(*each) for each in collected_sources(site.config))}  # companions come less often
    most = site.config.checks.overdue_hours
    for name, each in all_attempts(site).items():
        if name in own and not each.is_failing and now() - (each.succeeded_at or 0) > most * HOUR:
            yield f"`{name}` has not succeeded in the last {most:g} hours"
    yield from (finding.text for finding in silent(health))
    if worst := worst_problems(health, 1):
        yield "{all_rejected:,} rejected and {all_warnings:,} doubted, and not acknowledged".format(**worst[0])
