"""What a site reads and collects, by its configuration and its folders."""

from collections.abc import Sequence

from corehours.archive.catalog import open_catalog
from corehours.engine.files import listing
from corehours.formats import registry
from corehours.formats.format import CAPACITY
from corehours.site.config import Config, SourceEntry
from corehours.site.directory import SiteDirectory


def formats_of(site: SiteDirectory) -> set[str]:
    """The formats that the site has read, or is about to."""
    with open_catalog(site.archive) as catalog:
        names = catalog.formats()
    for cluster in listing(site.raw, "*") if site.raw.is_dir() else ():
        names |= {name for name in registry.NAMES if (cluster / name).is_dir()}
    for settings in site.config.clusters.values():
        names |= {source.format for source in settings.sources}
    return names


def collected_sources(config: Config) -> list[tuple[str, SourceEntry]]:
    return [(name, source) for name, each in config.clusters.items() for source in each.sources if not source.path]


def companions(source: SourceEntry, listed: Sequence[SourceEntry]) -> list[SourceEntry]:
    """The sources of capacity to collect beside a source of usage: its scheduler's, unless they are listed already.

    A command of the site's own gets none, since it may reach another cluster.
    """
    extract_format = registry.load(source.format)
    if source.command or extract_format.evidence == CAPACITY:
        return []
    return [
        SourceEntry(format=each.name, timeout_seconds=source.timeout_seconds)
        for each in registry.formats(registry.OF_CAPACITY)
        if each.scheduler == extract_format.scheduler and all(other.format != each.name for other in listed)
    ]
