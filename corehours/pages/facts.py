"""All that a page says besides its figures. What can't be trusted is decided by the code that `close` uses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from corehours.archive.closed import closings
from corehours.coverage.file_systems import records_until
from corehours.health import accounts, capacity, feeds, problems
from corehours.health.billing import overstated_budgets, running_out
from corehours.health.findings import Finding, Health
from corehours.health.verdicts import unreadiness
from corehours.html import month_name
from corehours.measures import DIMENSIONS, JOB_SIZES, MEASURES
from corehours.months import bounds, local_time, month_range, period_of, shift
from corehours.pages.rules import RULES, comparisons
from corehours.reports.cluster_months.models import CLUSTER_MONTHS
from corehours.reports.hours.models import GROUP_HOURS
from corehours.reports.models import SPLITS
from corehours.reports.storage.models import STORAGE
from corehours.site.allocations import UNITS
from corehours.site.directory import SiteDirectory

PERIODS = {"Months": "month", "Quarters": "quarter", "Years": "year", "Fiscal years": "fiscal-year"}


def facts_of(site: SiteDirectory) -> dict[str, Any]:
    health = Health(site)
    known = sorted({*(row["month"] for row in health.months), *site.store.months(SPLITS)})
    known = known or site.store.months(STORAGE)  # beside clusters, its months would look like missing hours
    months = month_range(known[0], known[-1]) if known else []
    ends_at = records_until(site) or 0
    over = [month for month in months if bounds(month, site.zone)[1] <= ends_at]
    caveats = (*unreadiness(health, months), *feeds.sparse_beginnings(health), *problems.caveats(health))
    attention = (
        *accounts.unassigned(health),
        *accounts.disagreements(health),
        *capacity.disputed_sizes(health),
        *capacity.short_snapshots(health),
        *capacity.overfull_gpu_types(health),
        *running_out(health),
        *overstated_budgets(health),
    )
    configured = {name for name, each in site.config.clusters.items() if not each.is_file_system}
    return {
        "months": months,
        "states": list(_states(health, months, caveats, ends_at)),
        "periods": _periods(months, site.config.fiscal_year_start, max(over, default="")),
        "opening": max(over or months, default=None),
        "ends": in_words(local_time(ends_at, site.zone)),
        "caveats": list(map(_for_page, caveats)),
        "attention": list(map(_for_page, attention)),
        "closed": {month: in_words(closing.closed_at) for month, closing in closings(site).items()},
        "measures": {each.name: each.label for each in MEASURES},
        "dimensions": [each.name for each in DIMENSIONS],
        "columns": {f"groups.{name}": name.replace("_", " ") for name in site.groups.columns},
        "rules": RULES,
        "units": UNITS | {"money": site.config.currency or "Money"},
        "sizes": [size.label for size in JOB_SIZES],
        "zone": site.zone,
        "currency": site.config.currency,
        "silent": sorted(configured - health.coverage.keys() - health.file_systems.keys()),
        "group": None,
    }


def _states(
    health: Health, months: list[str], caveats: Sequence[Finding], ends_at: float
) -> Iterator[dict[str, object]]:
    """For each cluster and month, whether its hours are whole, and how much of its time the records cover.

    Only whole months are compared, or a missing log would look like change.
    """
    coverage = {(row["month"], row["cluster"]): row["coverage_pct"] for row in health.months}
    lacking = {(month, each.cluster) for each in caveats if each.is_missing_hours for month in each.months}
    unfinished = {(month, each.cluster) for each in feeds.unfinished(health, months) for month in each.months}
    stated = {(row["month"], row["cluster"]): row for row in health.store.rows(CLUSTER_MONTHS)}
    known = ", ".join(f"if(count({each.name}) > 0, '{each.name}', null)" for each in MEASURES)
    query = f"select month, cluster, list_distinct([{known}]) as known from group_hours group by all"
    measures = {(row["month"], row["cluster"]): sorted(row["known"]) for row in health.fetch(query, GROUP_HOURS)}
    for cluster in health.coverage:
        has_begun = False
        for month in months:
            start, end = bounds(month, health.site.zone)
            has_records, is_retired = (month, cluster) in coverage, start >= health.coverage[cluster].retired_at
            has_begun |= has_records
            lacks_hours = (month, cluster) in lacking or (month, None) in lacking
            elapsed = max(min(end, ends_at) - start, 0)  # time that is still to come is not missing
            yield {
                "month": month,
                "cluster": cluster,
                "lacksHours": lacks_hours,
                "isUnfinished": (month, cluster) in unfinished,
                "isWhole": (has_records or is_retired) and not lacks_hours and (month, cluster) not in unfinished,
                "isPartial": stated.get((month, cluster), {}).get("is_partial", False),
                "lacksRecords": bool(stated.get((month, cluster), {}).get("missing")),
                "measures": measures.get((month, cluster)),
                "expected": elapsed if has_begun and not is_retired else 0,
                "covered": coverage.get((month, cluster), 0) / 100 * (end - start),
            }


def _for_page(finding: Finding) -> dict[str, object]:
    return {"text": finding.plainly or finding.text, "months": finding.months, "cluster": finding.cluster}


def in_words(when: datetime) -> str:
    return f"{when.day} {when:%B %Y}"


def _periods(months: list[str], year_start: int, latest_over: str) -> dict[str, list[dict[str, Any]]]:
    """The page's menu of periods, latest first. A period's first and last month may lie beyond those that have data."""
    if not months:
        return {}
    around = month_range(shift(months[0], -11), shift(months[-1], 11))
    menu: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for title, period in PERIODS.items():
        by_name = defaultdict(list)
        for month in around if period != "fiscal-year" or year_start != 1 else ():
            by_name[period_of(month, period, year_start)].append(month)
        for name, own in reversed(by_name.items()):
            if own[0] <= months[-1] and own[-1] >= months[0]:
                shown = month_name(name) if period == "month" else name.replace("-", " ")
                menu[title].append({"id": name, "name": shown, "first": own[0], "last": own[-1]})
    if len(months) > 12:
        menu["Other"].append({"id": "last-12", "name": "Last 12 months", "first": months[-12], "last": months[-1]})
    menu["Other"].append({"id": "all", "name": "All months", "first": months[0], "last": months[-1]})
    for entry in (entry for entries in menu.values() for entry in entries):
        entry["comparisons"] = list(comparisons(entry["first"], entry["last"], latest_over))
    return menu
