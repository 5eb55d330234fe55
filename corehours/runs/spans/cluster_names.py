"""Which cluster a record belongs to, and how its cores are counted."""

from collections.abc import Iterator

from corehours.engine.inputs import Months, given
from corehours.engine.sql import Script, script
from corehours.site.directory import SiteDirectory
from corehours.tables import NUMBER, TEXT


@given(scheduler_name=TEXT, named_cluster=TEXT)
def scheduler_names(site: SiteDirectory, months: Months) -> list[tuple[str, str]]:
    """Each name that a scheduler gives a cluster in its records, with the configured cluster that it stands for."""
    return sorted(site.config.cluster_of_name.items())


def in_named_cluster(source: str, column: str, view: str) -> Script:
    """The script that files each record of `source` under the cluster that the record names in `column`.

    It reads the view `scheduler_names`.
    """
    return script("runs/spans/in_named_cluster", view, source=source, column=column)


@given(cluster=TEXT, threads_per_core=NUMBER)
def threaded(site: SiteDirectory, months: Months) -> Iterator[tuple[str, int]]:
    """The clusters whose scheduler counts hardware threads as cores, each with its threads per core."""
    for name, cluster in sorted(site.config.clusters.items()):
        if cluster.threads_per_core > 1:
            yield name, cluster.threads_per_core
