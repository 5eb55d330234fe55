"""One printable page for a group and a month. A closed month's comes from `closed/` alone, so it never changes."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from assets.archive.closed import closings, issued
from assets.billing.budgets import BUDGET_HISTORY
from assets.billing.charges import BILLING
from assets.billing.sheets import UNITS
from assets.engine import database as db
from assets.engine import sql
from assets.engine.database import Files
from assets.engine.files import exporting
from assets.errors import UsageError
from assets.html import template
from assets.measures import INTERNAL
from assets.months import bounds, days_of, month_range, shift
from assets.reports.hours import GROUP_HOURS
from assets.reports.models import REPORTS
from assets.site.directory import SiteDirectory
from assets.site.organisation import Groups, value_at
from assets.site.sheets import heading
from assets.site.spelling import nearest

HISTORY = replace(GROUP_HOURS.plain(), name="history")  # the twelve months of a statement's chart
FROZEN = [table for table in (*REPORTS, *BILLING) if table.is_frozen]


def statement_views(site: SiteDirectory, month: str) -> dict[str, Files]:
    closed = closings(site)
    if month in closed:
        return {table.name: issued(site.closed, table, [month]) for table in (*FROZEN, HISTORY, BUDGET_HISTORY)}
    history: list[Path] = []
    for each in month_range(shift(month, -11), month):
        files = issued(site.closed, GROUP_HOURS, [each]) if each in closed else site.store.month_file(GROUP_HOURS, each)
        history += files.paths
    views = {table.name: site.store.month_file(table, month) for table in FROZEN} | site.store.views(BUDGET_HISTORY)
    return views | {HISTORY.name: Files(HISTORY, history, may_be_older=True)}


def group_details(groups: Groups, month: str, zone: str) -> dict[str, dict[str, str]]:
    end = bounds(month, zone)[1] - 1
    return {group: row for group, timeline in groups.timelines.items() if (row := value_at(timeline, end))}


def statements(site: SiteDirectory, month: str, only: str | None) -> dict[str, str]:
    """Each group's page."""
    closing = closings(site).get(month)
    parts: dict[str, dict[str, list[db.Row]]] = defaultdict(lambda: defaultdict(list))
    with db.opened(statement_views(site, month)) as database:
        database.execute("create view billed as from charges; create view billed_lines as from charge_lines")
        queries = {table.name: f"from {table.name}" for table in FROZEN}
        for name, query in (queries | {"charge_lines": sql.text("archive/migrations/format_1_lines")}).items():
            for row in db.fetch(database, query):
                parts[row["group_name"]][name].append(row)
        last_day = days_of(month, site.zone)[-1][0]
        budgets = db.fetch(database, sql.text("billing/burn_down"), first=last_day.replace(day=1), last=last_day)
        totals = database.execute("select group_name, month, exact_sum(core_hours) from history group by all")
        history = {(group, each): hours for group, each, hours in totals.fetchall()}
    parts.pop(INTERNAL, None)
    if not parts:
        raise UsageError(f"there are no hours or charges in {month}")
    if only is not None and only not in parts:
        raise UsageError(f"{only!r} has no hours or charges in {month}{nearest(only, parts)}")
    details = closing.groups if closing else group_details(site.groups, month, site.zone)
    first_known = min((each for _, each in history), default=month)
    issuer = (closing and closing.statement) or site.config.statement
    shown = list(map(heading, issuer.show or site.config.statement.show))
    shared: dict[str, Any] = {
        "month": month,
        "closing": closing,
        "currency": closing.currency if closing else site.config.currency,
        "issuer": issuer,
        "units": UNITS,
    }
    return {
        group: template(Path(__file__).with_name("statement.html")).render(
            shared,
            group=group,
            number=f"{month}-{place:04}",
            details={name: details[group].get(name) for name in shown} if group in details else {},
            history=[
                (each, history.get((group, each), 0) if each >= first_known else None)
                for each in month_range(shift(month, -11), month)
            ],
            budgets=[row for row in budgets if row["group_name"] == group],
            **{table.name: parts[group][table.name] for table in FROZEN},
        )
        for place, group in enumerate(sorted(parts), start=1)
        if only in (None, group)
    }


def write_statements(site: SiteDirectory, month: str, only: str | None, elsewhere: Path | None) -> list[Path]:
    pages, folder = statements(site, month, only), elsewhere or site.root / "statements" / month
    paths = [folder / f"{file_name(group)}.html" for group in pages]
    with nullcontext() if elsewhere else site.privately():
        folder.mkdir(parents=True, exist_ok=True)
        for path, page in zip(paths, pages.values(), strict=True):
            with exporting(path) as draft:
                draft.write_text(page, encoding="utf-8")
    if only is None and elsewhere is None:  # a group that has since lost its hours must not be sent its old draft
        for outdated in set(folder.glob("*.html")) - set(paths):
            outdated.unlink()
    return paths


def file_name(group: str) -> str:
    """A name from a log can't lead out of the folder, nor collide with another where case is ignored."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,80}", group):
        return group
    letters = "".join(each if each in "_-" or unicodedata.category(each)[0] in "LMN" else " " for each in group)
    return f"{'_'.join(letters.split())[:55].strip('_-')}+{hashlib.sha256(group.encode()).hexdigest()[:8]}"
