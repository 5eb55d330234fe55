"""Tells which adjustments come from an upgrade of corehours, and from nothing that happened at the site."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from corehours.archive.catalog import open_catalog
from corehours.archive.closed import closings, this_release
from corehours.billing.charges.issued import settling_month
from corehours.coverage.feeds import FEEDS
from corehours.coverage.of_clusters import coverage
from corehours.engine.inputs import Months, given
from corehours.site.directory import SiteDirectory
from corehours.tables import INTEGER, TEXT

NO_PART_IN_HOURS = {"rates", "units", "factors", "power", "carbon", "capacity", "downtime", "sources", "settle_days"}


@given(FEEDS.name, month=TEXT, cluster=TEXT, last_closed_segment=INTEGER)
def unchanged_since_upgrade(site: SiteDirectory, months: Months) -> Iterator[tuple[str | None, str, int]]:
    """The clusters whose hours are counted by the same settings as at the latest close, if another release made it."""
    closed = closings(site)
    if not closed or (latest := closed[max(closed)]).release == this_release():
        return
    with open_catalog(site.archive) as catalog:
        forgetful = {source.cluster for source in catalog.withdrawn()}
    for cluster in sorted(coverage(site).keys() - forgetful):
        if _settings(site.closed / latest.month, cluster) == _settings(site.root, cluster):
            yield settling_month(closed), cluster, latest.last_segment


def _settings(folder: Path, cluster: str) -> object:
    config, users = (
        path.read_text(encoding="utf-8-sig") if path.exists() else ""
        for path in (folder / "corehours.toml", folder / "users.csv")
    )
    settings = tomllib.loads(config)
    own = settings.get("clusters", {}).get(cluster, {})
    of_hours = {key: value for key, value in own.items() if key not in NO_PART_IN_HOURS}
    return users, settings.get("timezone"), settings.get("aliases"), of_hours
