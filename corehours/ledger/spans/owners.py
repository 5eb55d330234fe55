"""Which cluster a record belongs to, and how its cores are counted."""

from collections.abc import Iterator

from corehours.engine.inputs import Months, given
from corehours.engine.sql import Script, script
from corehours.site.directory import SiteDirectory
from corehours.tables import NUMBER, TEXT


@given(scheduler_name=TEXT, owner=TEXT)
def owners(site: SiteDirectory, months: Months) -> list[tuple[str, str]]:
    return sorted(site.config.owners.items())


def owned(source: str, column: str, view: str) -> Script:
    """It reads `owners`. `column` is where the source's records name their cluster."""
    return script("ledger/spans/owned", view, source=source, column=column)


@given(cluster=TEXT, threads_per_core=NUMBER)
def threaded(site: SiteDirectory, months: Months) -> Iterator[tuple[str, int]]:
    for name, cluster in sorted(site.config.clusters.items()):
        if cluster.threads_per_core > 1:
            yield name, cluster.threads_per_core
