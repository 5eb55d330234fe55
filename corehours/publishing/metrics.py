"""The metrics that come from a site's tables. To add one, add a line to `METRICS`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from math import fsum
from typing import NamedTuple

from corehours.billing.budgets.models import BUDGETS
from corehours.coverage.file_systems import READINGS, file_systems, retired_file_systems
from corehours.coverage.of_clusters import coverage
from corehours.engine.database import Row
from corehours.health.findings import Health
from corehours.health.problems import worst_problems
from corehours.marks import mark_of_sum
from corehours.months import instant, now
from corehours.pages.unnamed import name_hider, user_names
from corehours.publishing.rows import rows_of
from corehours.publishing.textfile import Gauge
from corehours.reports.hours.models import GROUP_HOURS
from corehours.reports.rollup.breakdowns import short_name
from corehours.reports.storage.models import STORAGE
from corehours.reports.utilization.models import UTILIZATION
from corehours.reports.waits.models import DEMAND
from corehours.site import erased
from corehours.site.directory import SiteDirectory
from corehours.site.spelling import folded
from corehours.tables import Table

Source = Table | Callable[[SiteDirectory], list[Row]]


class Metric(NamedTuple):
    name: str  # after `corehours_`
    meaning: str
    source: Source  # of a monthly table, the latest month is taken
    figure: str
    labels: tuple[str, ...]  # columns. Rows that have the same labels are added up


def running_budgets(site: SiteDirectory) -> list[Row]:
    return [row for row in rows_of(site, BUDGETS) if row["elapsed_pct"] and not row["has_ended"]]


def feeds(site: SiteDirectory) -> list[Row]:
    return [
        {
            "cluster": cluster.name,
            "format": feed.format.name,
            "last_at": feed.last_at,
            "has_ended": scheduler.has_ended or now() >= cluster.retired_at,
        }
        for cluster in coverage(site).values()
        for scheduler in cluster.schedulers
        for feed in scheduler.feeds
    ] + list(_readings(site))


def _readings(site: SiteDirectory) -> Iterator[Row]:
    retired = retired_file_systems(site)
    for name, each in file_systems(site).items():
        last_at = instant(each.last_read_on, site.zone)
        yield {"cluster": name, "format": READINGS, "last_at": last_at, "has_ended": name in retired}


def open_problems(site: SiteDirectory) -> list[Row]:
    none = [{"severity": severity, "count": 0} for severity in ("rejected", "warning")]
    return [*none, *worst_problems(Health(site), None)]


BY_CLUSTER = ("month", "cluster")
BY_GROUP, BY_QUEUE = (*BY_CLUSTER, "group_name"), (*BY_CLUSTER, "queue")
BY_BUDGET, BY_FEED = ("group_name", "name", "unit", "cluster"), ("cluster", "format")
METRICS = (
    Metric("core_hours", "Core-hours held in the month.", GROUP_HOURS, "core_hours", BY_GROUP),
    Metric("gpu_hours", "GPU-hours held in the month.", GROUP_HOURS, "gpu_hours", BY_GROUP),
    Metric("service_units", "Service units used in the month.", GROUP_HOURS, "service_units", BY_GROUP),
    Metric("utilization_percent", "Core-hours over available ones.", UTILIZATION, "utilization_pct", BY_CLUSTER),
    Metric("gpu_utilization_percent", "GPU-hours over available ones.", UTILIZATION, "gpu_utilization_pct", BY_CLUSTER),
    Metric("waiting_core_hours", "Cores times hours waited in the month.", DEMAND, "waiting_core_hours", BY_QUEUE),
    Metric("waiting_gpu_hours", "GPUs times hours waited in the month.", DEMAND, "waiting_gpu_hours", BY_QUEUE),
    Metric("storage_tib_months", "TiB-months held in the month so far.", STORAGE, "tib_months", BY_GROUP),
    Metric("storage_peak_tib", "The most TiB held on one day of the month.", STORAGE, "peak_tib", BY_GROUP),
    Metric("budget_granted", "The amount of a running allocation.", running_budgets, "granted", BY_BUDGET),
    Metric("budget_remaining", "What is left of an allocation.", running_budgets, "remaining", BY_BUDGET),
    Metric("feed_latest_record_timestamp_seconds", "The time of a feed's latest record.", feeds, "last_at", BY_FEED),
    Metric("feed_ended", "1 if a feed's cluster or scheduler was retired.", feeds, "has_ended", BY_FEED),
    Metric("open_problems", "Problems that are not acknowledged.", open_problems, "count", ("severity",)),
)

# These labels hold only our own words and the clusters' names. Users' names are taken out of every other.
OUR_OWN = {"month", "cluster", "format", "unit", "severity"}
# One word for all users. Numbers, as on a page, would pass from one user to another, and Prometheus would join them.
A_USER = "(user)"


def gauges_of(site: SiteDirectory) -> list[Gauge]:
    users = user_names(site)
    hide_users = name_hider(users, lambda name: A_USER)

    @cache
    def unnamed(text: str) -> str:
        former = {folded(login) for login in erased.logins_in(text, site.erased_people)}  # a sheet may still have them
        return name_hider(users | former, lambda name: A_USER)(text) if former else hide_users(text)

    sources = {each.source for each in METRICS}
    rows = {each: rows_of(site, each) if isinstance(each, Table) else each(site) for each in sources}
    return [Gauge(each.name, each.meaning, list(_samples(each, rows[each.source], unnamed))) for each in METRICS]


def _samples(
    metric: Metric, rows: Sequence[Row], unnamed: Callable[[str], str]
) -> Iterator[tuple[dict[str, str], float]]:
    """One sample for each set of labels, since node_exporter refuses a second. An unknown figure has none."""
    alike = defaultdict(list)
    for row in rows:
        alike[tuple(row[name] if name in OUR_OWN else unnamed(row[name] or "") for name in metric.labels)].append(row)
    for values, own in alike.items():
        if known := [row[metric.figure] for row in own if row[metric.figure] is not None]:
            labels = dict(zip(map(short_name, metric.labels), values, strict=True))
            labels["mark"] = mark_of_sum(metric.figure, own)
            yield {name: value for name, value in labels.items() if value}, fsum(known)
