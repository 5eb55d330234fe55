"""`reports/index.html`: one file, with no network. Every rule is applied here; its scripts only add and divide."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from assets.archive.closed import closings
from assets.billing.budgets import BUDGET_HISTORY, BUDGETS
from assets.billing.charges import RESTATEMENTS
from assets.engine import database as db
from assets.engine import sql
from assets.engine.files import fingerprint, remove_drafts, writing
from assets.engine.store import Store
from assets.health import accounts, capacity, feeds, problems
from assets.health.billing import overstated_budgets, running_out
from assets.health.findings import Finding, Health
from assets.health.verdicts import unreadiness
from assets.html import STYLESHEET, month_name, template, verbatim
from assets.ledger.capacity.models import SIZE_CHECKS
from assets.ledger.coverage.of_clusters import site_reach
from assets.ledger.problems import PROBLEMS
from assets.ledger.totals import LEDGER_TOTALS, SHARED_RUNS
from assets.measures import DIMENSIONS, JOB_SIZES, MEASURES
from assets.months import bounds, local_time, month_range, now, period_of, shift
from assets.reports.models import REPORTS, SPLITS
from assets.reports.utilization import DAILY_UTILIZATION
from assets.site.allocations import UNITS
from assets.site.directory import SiteDirectory

FILES = Path(__file__).parent
SCRIPTS = ("figures.js", "elements.js", "charts.js", "sections.js", "page.js")
SHOWN = (*(each for each in REPORTS if each.is_monthly), SPLITS, DAILY_UTILIZATION, RESTATEMENTS, BUDGET_HISTORY)
JUDGED_BY = (PROBLEMS, BUDGETS, SIZE_CHECKS, SHARED_RUNS, LEDGER_TOTALS)  # what its caveats come from
PERIODS = {"Months": "month", "Quarters": "quarter", "Years": "year", "Fiscal years": "fiscal-year"}
MOST_ROWS = 60_000  # of users, and of splits; each takes about 100 bytes


def update_page(site: SiteDirectory) -> None:
    path, facts = site.page, _facts(site)
    inputs = [[footer.fingerprint for footer in site.store.footers(table).values()] for table in SHOWN]
    wanted = fingerprint(inputs, facts, [file.read_bytes() for file in (STYLESHEET, *sorted(FILES.glob("*.*")))])
    remove_drafts(path.parent)
    if not _is_whole(path, wanted):
        tables, latest = _figures(site.store)
        made = local_time(now(), site.zone)
        page = template(FILES / "index.html").render(
            data=facts | {"tables": tables},
            latest=latest,
            made=f"{_day(made)} at {made:%H:%M}",
            zone=site.zone,
            page_style=verbatim(FILES / "page.css"),
            scripts=[verbatim(FILES / name) for name in SCRIPTS],
        )
        with writing(path) as draft:
            draft.write_bytes(page.encode() + _last_line(page.encode(), wanted))


def _last_line(page: bytes, wanted: str) -> bytes:
    return f"\n<!-- {wanted} {zlib.crc32(page):08x} -->".encode()


def _is_whole(path: Path, wanted: str) -> bool:
    content = path.read_bytes() if path.exists() else b""
    page = content.rpartition(b"\n")[0]
    return content == page + _last_line(page, wanted)


def _facts(site: SiteDirectory) -> dict[str, Any]:
    """All but the figures. What can't be trusted is decided here, by the code that `close` and `status` use."""
    health = Health(site)
    known = sorted({*(row["month"] for row in health.months), *site.store.months(SPLITS)})
    months = month_range(known[0], known[-1]) if known else []
    ends_at = site_reach(site) or 0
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
    return {
        "months": months,
        "states": list(_states(health, months, caveats, ends_at)),
        "periods": _periods(months, site.config.fiscal_year_start),
        "opening": max(over or months, default=None),
        "ends": _day(local_time(ends_at, site.zone)),
        "caveats": list(map(_for_page, caveats)),
        "attention": list(map(_for_page, attention)),
        "closed": {month: _day(closing.closed_at) for month, closing in closings(site).items()},
        "measures": {each.name: each.label for each in MEASURES},
        "dimensions": [each.name for each in DIMENSIONS],
        "units": UNITS | {"money": site.config.currency or "Money"},
        "sizes": [size.label for size in JOB_SIZES],
        "zone": site.zone,
    }


def _states(
    health: Health, months: list[str], caveats: Sequence[Finding], ends_at: float
) -> Iterator[dict[str, object]]:
    """Each cluster in each month. Only whole months are compared, or a missing log would look like change."""
    coverage = {(row["month"], row["cluster"]): row["coverage_pct"] for row in health.months}
    lacking = {(month, each.cluster) for each in caveats if each.is_missing_hours for month in each.months}
    for cluster in health.survey.clusters:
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
                "isWhole": (has_records or is_retired) and not lacks_hours,
                "expected": elapsed if has_begun and not is_retired else 0,
                "covered": coverage.get((month, cluster), 0) / 100 * (end - start),
            }


def _for_page(finding: Finding) -> dict[str, object]:
    return {"text": finding.plainly or finding.text, "months": finding.months, "cluster": finding.cluster}


def _day(when: datetime) -> str:
    return f"{when.day} {when:%B %Y}"


def _periods(months: list[str], year_start: int) -> dict[str, list[dict[str, str]]]:
    """The page's menu, latest first. A period's first and last month may lie beyond those that have data."""
    if not months:
        return {}
    around = month_range(shift(months[0], -11), shift(months[-1], 11))
    menu: dict[str, list[dict[str, str]]] = defaultdict(list)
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
    return menu


def _figures(store: Store) -> tuple[dict[str, object], list[db.Row]]:
    """Each table as its names and its rows; and the latest month, for readers without scripts."""
    tables: dict[str, object] = {}
    with db.opened(store.views(*SHOWN)) as database:
        db.set_variables(database, {"most_rows": MOST_ROWS})
        latest = db.fetch(database, sql.text("page/figures"))
        views = database.execute("select view_name from duckdb_views() where view_name like 'page%' order by 1")
        for (view,) in views.fetchall():
            rows = database.execute(f"from {view}").fetchall()
            tables[view.removeprefix("page_")] = {
                "names": [each[0] for each in database.description or ()],
                "rows": rows,
            }
    return tables, latest
