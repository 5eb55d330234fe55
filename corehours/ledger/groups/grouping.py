"""What decides a span's group: `internal`, `users.csv`, `group_by` and aliases. `grouped.sql` reads these views."""

from collections.abc import Iterator, Sequence

from corehours.coverage.feeds import FEEDS, FeedCoverage, stored_feeds
from corehours.coverage.file_systems import READINGS, storage_feeds
from corehours.engine.inputs import Months, given
from corehours.engine.sql import script
from corehours.engine.store import WHOLE
from corehours.measures import DIMENSIONS
from corehours.months import FOREVER, UNDATED, bounds
from corehours.site.directory import SiteDirectory
from corehours.site.recorded_names import NAMES
from corehours.tables import INSTANT, INTEGER, TEXT

ATTRIBUTES = ("unix_group", "project", "account", "department", "user_group", "user_name")
MATCHED_BY_INTERNAL = ("user_name", *(each.name for each in DIMENSIONS))

Rows = Iterator[tuple[object, ...]]


def _feeds_in(site: SiteDirectory, months: Months) -> dict[str, list[FeedCoverage]]:
    """The feeds to group in each month: those with records in it, and those of clusters that charge reservations.

    So a cluster's settings rebuild only the months in which it has records.
    """
    feeds = [*stored_feeds(site), *storage_feeds(site)]
    charging = {name for name, cluster in site.config.clusters.items() if cluster.charge_reservations}
    return {
        month: [feed for feed in feeds if month == WHOLE or month in feed.months or feed.cluster in charging]
        for month in months
    }


def _clusters_in(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str]]:
    for month, feeds in _feeds_in(site, months).items():
        yield from ((month, cluster) for cluster in sorted({feed.cluster for feed in feeds}))


@given(FEEDS.name, READINGS, month=TEXT, cluster=TEXT, format=TEXT, **{f"{name}_rank": INTEGER for name in ATTRIBUTES})
def group_by(site: SiteDirectory, months: Months) -> Rows:
    """For each month, cluster and format, the rank of each attribute that may name the group; null if it is unused."""
    for month, feeds in _feeds_in(site, months).items():
        chosen: dict[tuple[str, str], Sequence[str]] = {
            (feed.cluster, feed.format.name): site.config.cluster(feed.cluster).group_by or feed.format.group_by
            for feed in feeds
        }
        for feed in feeds:
            if site.config.cluster(feed.cluster).charge_reservations:
                chosen[feed.cluster, "slurm_reservations"] = ["account"]  # all that a reservation's unused time has
        for (cluster, format_name), names in chosen.items():
            yield month, cluster, format_name, *(names.index(each) if each in names else None for each in ATTRIBUTES)


@given(
    *(FEEDS.name, READINGS, NAMES.name),
    month=TEXT,
    cluster=TEXT,
    user_name=TEXT,
    member_of=TEXT,
    else_member_of=TEXT,
    member_from=INSTANT,
    member_to=INSTANT,
)
def memberships(site: SiteDirectory, months: Months) -> Rows:
    """For each month and cluster, the group that users.csv gives each user, and the time for which that holds."""
    for month, cluster in _clusters_in(site, months):
        # What has no time goes to the group that its user is in last.
        stretch = (FOREVER - 1, FOREVER) if month in (UNDATED, WHOLE) else bounds(month, site.zone)
        yield from ((month, cluster, *row) for row in site.memberships.during(cluster, stretch))


@given(FEEDS.name, READINGS, NAMES.name, month=TEXT, cluster=TEXT, **dict.fromkeys(MATCHED_BY_INTERNAL, TEXT))
def internal(site: SiteDirectory, months: Months) -> Rows:
    """For each month and cluster, the configured rules that mark usage as the centre's own."""
    for month, cluster in _clusters_in(site, months):
        for rule in site.respelled.config.cluster(cluster).internal:
            yield month, cluster, *(getattr(rule, name) for name in MATCHED_BY_INTERNAL)


@given(NAMES.name, spelling=TEXT, alias_of=TEXT)
def aliases(site: SiteDirectory, months: Months) -> list[tuple[str, str]]:
    """Each other spelling of a group in the configuration's `[aliases]`, with the group that it stands for."""
    return sorted(site.respelled.aliases.items())


MATCHED_WHOLE = tuple(name for name in MATCHED_BY_INTERNAL if name != "gpu_type")  # a job may have several of those
GROUPING = (group_by, memberships, internal, aliases)
GROUPED = script("ledger/groups/grouped", attributes=ATTRIBUTES, matched=MATCHED_WHOLE)
