"""One printable page for a group and some months. Closed ones come from `closed/` alone, so they never change."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from corehours.archive.closed import closings, issued
from corehours.billing.budgets.models import BUDGET_HISTORY
from corehours.billing.charges.models import BILLING, OF_LINES, with_marks
from corehours.billing.statements.lines import as_read, rounded
from corehours.engine import database as db
from corehours.engine import sql
from corehours.engine.database import Files
from corehours.engine.files import exporting
from corehours.errors import Failure, UsageError
from corehours.html import month_name, template
from corehours.marks import mark_of_sum
from corehours.measures import INTERNAL
from corehours.months import bounds, first_and_last_day, month_range, shift
from corehours.reports.hours.models import GROUP_HOURS
from corehours.reports.models import REPORTS
from corehours.reports.rollup.recipe import marked, unmarked
from corehours.site.allocations import UNITS
from corehours.site.directory import SiteDirectory
from corehours.site.organisation import Groups
from corehours.site.sheets import heading
from corehours.site.spelling import nearest

HISTORY = replace(GROUP_HOURS.plain(), name="history")  # the twelve months of a statement's chart
FROZEN = [table for table in (*REPORTS, *BILLING) if table.is_frozen]
LINES = (sql.script("archive/migrations/format_1_lines"), *with_marks("format_1_lines", OF_LINES))


def statement_views(site: SiteDirectory, month: str) -> dict[str, Files]:
    """The files that a month's statements are made from, by table: as issued if it is closed, else as now built."""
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
    """Each group's row of groups.csv as it stands at the month's end."""
    end = bounds(month, zone)[1] - 1
    return {group: row for group in groups.timelines if (row := groups.row(group, end))}


def period_name(months: list[str]) -> str:
    return months[0] if len(months) == 1 else f"{months[0]}_{months[-1]}"


def period_title(months: list[str]) -> str:
    return " to ".join(map(month_name, dict.fromkeys((months[0], months[-1]))))


def _rows_by_group(site: SiteDirectory, months: list[str]) -> dict[str, dict[str, list[db.Row]]]:
    """The rows that the months' statements show, by group and then by table."""
    parts: dict[str, dict[str, list[db.Row]]] = defaultdict(lambda: defaultdict(list))
    for month in months:
        with db.opened(statement_views(site, month)) as database:
            db.define(database, ((each.view, each.text) for each in LINES))
            queries = {table.name: f"from {table.name}" for table in FROZEN}
            for name, query in (queries | {"charge_lines": f"from {LINES[-1].view}"}).items():
                for row in db.fetch(database, query):
                    parts[row["group_name"]][name].append(row)
    parts.pop(INTERNAL, None)
    return parts


def _history(database: db.Connection) -> dict[tuple[str, str], db.Row]:
    """The bars of the charts, by group and month. A month in which no group has hours may lack records, so has none."""
    db.define(database, [("unmarked", unmarked(HISTORY.name).text)])
    bars = marked(("core_hours",), f"({sql.text('billing/statements/history')})")
    return {(row["group_name"], row["month"]): row for row in db.fetch(database, bars.text)}


def statements(site: SiteDirectory, months: list[str], only: str | None) -> dict[str, str]:
    """Each group's statement as a page of HTML. Its budgets, chart and issuer are those of the last month."""
    closed, month = closings(site), months[-1]
    for unclosed in sorted(set(months) - closed.keys()) if len(months) > 1 else ():
        raise Failure(f"{unclosed} is not closed, and a statement for several months has only closed ones")
    closing, parts = closed.get(month), _rows_by_group(site, months)
    if not parts:
        raise UsageError(f"there are no hours or charges in {' to '.join(dict.fromkeys((months[0], month)))}")
    if only is not None and only not in parts:
        raise UsageError(f"{only!r} has no hours or charges in {period_title(months)}{nearest(only, parts)}")
    budgets = defaultdict(list)
    with db.opened(statement_views(site, month)) as database:
        days = {"first": first_and_last_day(months[0])[0], "last": first_and_last_day(month)[1]}
        charts = marked(("used", "remaining"), f"({sql.text('billing/statements/budget_charts')})")
        for row in db.fetch(database, f"{charts.text} order by starts_on, name, line", **days):
            for group in row["members"]:
                budgets[group].append(row)
        history = _history(database)
    details = closing.groups if closing else group_details(site.groups, month, site.zone)
    issuer = (closing and closing.statement) or site.config.statement
    shown = list(map(heading, issuer.show or site.config.statement.show))
    shared: dict[str, Any] = {
        "months": months,
        "title": period_title(months),
        "closing": closing,
        "currency": closing.currency if closing else site.config.currency,
        "issuer": issuer,
        "units": UNITS,
        "rounded": rounded,
        "mark": mark_of_sum,
        "in_css": _in_css,
    }
    return {
        group: template(Path(__file__).with_name("statement.html")).render(
            shared | {table.name: parts[group][table.name] for table in FROZEN},
            group=group,
            number=f"{period_name(months)}-{place:04}",
            details={name: details[group].get(name) for name in shown} if group in details else {},
            history={each: history.get((group, each)) for each in month_range(shift(month, -11), month)},
            budgets=budgets[group],
            lines=list(as_read(parts[group]["charge_lines"])),
        )
        for place, group in enumerate(sorted(parts), start=1)
        if only in (None, group)
    }


def _in_css(text: str) -> str:
    """Text for a string in a stylesheet, where HTML's escapes mean nothing."""
    return re.sub(r"[^A-Za-z0-9-]", lambda found: f"\\{ord(found[0]):x} ", text)


def write_statements(site: SiteDirectory, months: list[str], only: str | None, elsewhere: Path | None) -> list[Path]:
    pages, folder = statements(site, months, only), elsewhere or site.root / "statements" / period_name(months)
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
    """A safe file name for a group.

    A name from a log can't lead out of the folder, nor collide with another where case is ignored.
    """
    if re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,80}", group):
        return group
    letters = "".join(each if each in "_-" or unicodedata.category(each)[0] in "LMN" else " " for each in group)
    return f"{'_'.join(letters.split())[:55].strip('_-')}+{hashlib.sha256(group.encode()).hexdigest()[:8]}"
