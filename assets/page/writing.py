"""`reports/index.html`: one file that needs no network. The page only adds up the monthly figures it is given."""

import zlib
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

from assets import sql
from assets.billing.advice import running_out
from assets.billing.closed import closings
from assets.billing.sheets import UNITS
from assets.billing.tables import BUDGET_HISTORY, BUDGETS, RESTATEMENTS
from assets.health.advice import late_capacity
from assets.health.findings import Finding, Health
from assets.html import STYLESHEET, month_name, template, verbatim
from assets.measures import DIMENSIONS, INTERNAL, JOB_SIZES, MEASURES
from assets.months import bounds, local_time, month_range, now, period_of, shift
from assets.page.tables import DAYS, SPLITS
from assets.reports.clusters import retired_at
from assets.reports.tables import REPORTS
from assets.site.directory import Site
from assets.storage import database as db
from assets.storage.files import fingerprint, remove_drafts, writing
from assets.storage.store import Store
from assets.usage.tables import PROBLEMS

FILES = Path(__file__).parent
SCRIPTS = ("figures.js", "elements.js", "charts.js", "sections.js", "page.js")
SHOWN = (*(each for each in REPORTS if each.is_monthly), SPLITS, DAYS, PROBLEMS, RESTATEMENTS, BUDGETS, BUDGET_HISTORY)
PERIODS = {"Months": "month", "Quarters": "quarter", "Years": "year", "Fiscal years": "fiscal-year"}
MOST_ROWS = 60_000  # of users, and of splits; each takes about 100 bytes


def page_path(store: Store) -> Path:
    return store.root / "reports" / "index.html"


def update_page(site: Site) -> dict[str, Any]:
    path, facts = page_path(site.store), _facts(site)
    inputs = [[footer["fingerprint"] for footer in site.store.footers(table).values()] for table in SHOWN]
    wanted = fingerprint(inputs, facts, [file.read_bytes() for file in (STYLESHEET, *sorted(FILES.glob("*.*")))])
    remove_drafts(path.parent)
    is_stale = not _is_whole(path, wanted)
    if is_stale:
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
    return {"fingerprint": wanted, "path": str(path), "was_rewritten": is_stale}


def _last_line(page: bytes, wanted: str) -> bytes:
    return f"\n<!-- {wanted} {zlib.crc32(page):08x} -->".encode()


def _is_whole(path: Path, wanted: str) -> bool:
    content = path.read_bytes() if path.exists() else b""
    page = content.rpartition(b"\n")[0]
    return content == page + _last_line(page, wanted)


def _facts(site: Site) -> dict[str, Any]:
    """All but the figures. What can't be trusted is decided here, by the code that `close` and `status` use."""
    health = Health(site.store, site.config)
    known = sorted({*(row["month"] for row in health.months), *site.store.footers(SPLITS)})
    months = month_range(known[0], known[-1]) if known else []
    ends_at = max(map(health.survey.latest, health.survey.clusters), default=0)
    over = [month for month in months if bounds(month, site.zone)[1] <= ends_at]
    caveats = (*health.unreadiness(months), *health.beginnings(), *health.doubts(), *late_capacity(health))
    attention = (
        *health.unassigned(),
        *health.disagreements(),
        *health.disputed_sizes(),
        *health.doubted_capacity(),
        *running_out(site),
    )
    return {
        "months": {month: _lengths(month, ends_at, site.zone) for month in months},
        "periods": _periods(months, site.config.fiscal_year_start),
        "opening": max(over or months, default=None),
        "ends": _day(local_time(ends_at, site.zone)),
        "caveats": [_for_page(each, each.plainly) for each in caveats],
        "attention": [_for_page(each, each.text.partition("; see")[0].partition("; list")[0]) for each in attention],
        "closed": {month: _day(closing.closed_at) for month, closing in closings(site).items()},
        "retired": {
            cluster: [month for month in months if bounds(month, site.zone)[0] >= retired_at(site.config, cluster)]
            for cluster in health.survey.clusters
        },
        "measures": {each.name: each.label for each in MEASURES},
        "dimensions": [each.name for each in DIMENSIONS],
        "units": UNITS | {"money": site.config.currency or "Money"},
        "sizes": [size.label for size in JOB_SIZES],
        "internal": INTERNAL,
        "zone": site.zone,
    }


def _lengths(month: str, ends_at: float, zone: str) -> dict[str, float]:
    """In seconds. Time that is still to come is not missing."""
    start, end = bounds(month, zone)
    return {"length": end - start, "elapsed": max(min(end, ends_at) - start, 0)}


def _for_page(finding: Finding, text: str) -> dict[str, object]:
    return {"text": text, "months": finding.months, "cluster": finding.cluster, "isMissing": finding.is_missing_hours}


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
        latest = db.fetch(database, sql.script("page/figures"))
        views = database.execute("select view_name from duckdb_views() where view_name like 'page%' order by 1")
        for (view,) in views.fetchall():
            rows = database.execute(f"from {view}").fetchall()
            tables[view.removeprefix("page_")] = {
                "names": [each[0] for each in database.description or ()],
                "rows": rows,
            }
    return tables, latest
