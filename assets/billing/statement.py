"""One printable page for a group and a month. A closed month's comes from `closed/` alone, so it never changes."""

import hashlib
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from assets.billing.closed import closings, issued, issued_path
from assets.billing.tables import CHARGES
from assets.errors import UsageError
from assets.months import bounds, month_range, shift
from assets.reports.page import template
from assets.reports.tables import GROUP_HOURS, USER_HOURS
from assets.site.directory import Site
from assets.site.organisation import read_groups, value_at
from assets.site.spelling import nearest
from assets.storage import database as db
from assets.storage.database import Files
from assets.storage.files import writing

HISTORY = replace(GROUP_HOURS, name="history")  # the twelve months of a statement's chart


def statement_views(site: Site, month: str) -> dict[str, Files]:
    closed = closings(site)
    tables = (GROUP_HOURS, USER_HOURS, CHARGES)
    if month in closed:
        return {table.name: issued(site, table, [month]) for table in (*tables, HISTORY)}
    history = [
        path
        for each in month_range(shift(month, -11), month)
        for path in (
            [issued_path(site, each, GROUP_HOURS.name)] if each in closed else site.month_file(GROUP_HOURS, each).paths
        )
    ]
    return {table.name: site.month_file(table, month) for table in tables} | {HISTORY.name: Files(HISTORY, history)}


def group_details(site: Site, month: str) -> dict[str, dict[str, str]]:
    end = bounds(month, site.zone)[1] - 1
    return {group: row for group, timeline in read_groups(site).timelines.items() if (row := value_at(timeline, end))}


def write_statements(site: Site, month: str, only: str | None, elsewhere: Path | None) -> list[Path]:
    folder = elsewhere or site.root / "statements" / month
    closing = closings(site).get(month)
    parts: dict[str, dict[str, list[db.Row]]] = defaultdict(lambda: defaultdict(list))
    with db.connect() as database:
        db.offer(database, statement_views(site, month))
        for name in (GROUP_HOURS.name, USER_HOURS.name, CHARGES.name):
            for row in db.fetch(database, f"from {name}"):
                parts[row["group_name"]][name].append(row)
        totals = database.execute(
            "select group_name, month, exact_sum(core_hours) from history group by all"
        ).fetchall()
    history = {(group, each): hours for group, each, hours in totals}
    if not parts:
        raise UsageError(f"there are no hours or charges in {month}")
    if only is not None and only not in parts:
        raise UsageError(f"{only!r} has no hours or charges in {month}{nearest(only, parts)}")
    details = closing.groups if closing else group_details(site, month)
    paths = []
    for group in sorted(parts) if only is None else [only]:
        page = template(Path(__file__).with_name("statement.html")).render(
            month=month,
            group=group,
            details=details.get(group, {}),
            closing=closing,
            currency=closing.currency if closing else site.config.currency,
            history=[(each, history.get((group, each), 0)) for each in month_range(shift(month, -11), month)],
            **{table.name: parts[group][table.name] for table in (GROUP_HOURS, USER_HOURS, CHARGES)},
        )
        paths.append(folder / f"{file_name(group)}.html")
        with writing(paths[-1]) as draft:
            draft.write_text(page, encoding="utf-8")
    if only is None and elsewhere is None:  # a group that has since lost its hours must not be sent its old draft
        for outdated in set(folder.glob("*.html")) - set(paths):
            outdated.unlink()
    return paths


def file_name(group: str) -> str:
    """A name from a log can't lead out of the folder, nor collide with another where case is ignored."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,80}", group):
        return group
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', group)[:60].strip('_-')}+{hashlib.sha256(group.encode()).hexdigest()[:8]}"
