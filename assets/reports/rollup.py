"""Group hours by other headings and longer periods, taken from the ledger so that a move splits at its instant."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from assets.errors import UsageError
from assets.months import FOREVER, month_range, shift
from assets.reports.selection import Filter, Frame, summed_columns
from assets.reports.tables import GROUP_HOURS, UTILIZATION
from assets.site.directory import Site
from assets.site.organisation import Groups, read_groups, stretches
from assets.site.sheets import heading
from assets.site.spelling import nearest
from assets.storage import database as db
from assets.storage.database import Rows
from assets.storage.tables import FLAG, INSTANT, TEXT, TEXTS
from assets.usage.tables import JOBS, USAGE

OWN_HEADINGS = {"cluster": "cluster", "group": "group_name", "user": "user_name", "queue": "queue"}
NO_ROW = "(not in groups.csv)"
BLANK = "(blank in groups.csv)"


def period_of(month: str, period: str, fiscal_year_start: int) -> str:
    match period:
        case "quarter":
            return f"{month[:4]}-Q{(int(month[5:]) + 2) // 3}"
        case "year":
            return month[:4]
        case "fiscal-year":
            year = int(shift(month, 1 - fiscal_year_start)[:4])
            return f"FY{year}" if fiscal_year_start == 1 else f"FY{year}/{(year + 1) % 100:02}"
    return month


def roll_up(site: Site, wanted: Filter, by: Sequence[str], period: str, *, is_wide: bool) -> Frame:
    groups = read_groups(site)
    columns = list(dict.fromkeys(_column(name, groups) for name in by))
    known = list(site.footers(UTILIZATION) | site.footers(GROUP_HOURS))
    shown = (
        [
            month
            for month in month_range(min(known), max(known))
            if (wanted.first or "") <= month <= (wanted.last or "~")
        ]
        if known
        else []
    )
    start = site.config.fiscal_year_start
    unfinished = period_of(shift(max(known), 1), period, start) if known else None
    periods = [(month, label := period_of(month, period, start), label == unfinished) for month in shown]
    placements = [
        (group, [(cells[name] or BLANK) if cells and name in cells else NO_ROW for name in columns], since, until)
        for group, timeline in groups.timelines.items()
        for cells, since, until in stretches(timeline, (0, FOREVER))
    ]
    with db.connect() as database:
        db.set_variables(
            database,
            {"headings": columns, "no_row": NO_ROW, "cluster": wanted.cluster, "group_name": wanted.group_name},
        )
        db.offer(
            database,
            {
                each.name: site.files(each, wanted.first or "", wanted.last or "~")
                for each in (USAGE, JOBS, UTILIZATION)
            },
        )
        db.offer(
            database,
            {
                "periods": Rows({"month": TEXT, "period": TEXT, "is_unfinished": FLAG}, periods),
                "placements": Rows(
                    {"group_name": TEXT, "cells": TEXTS, "placed_from": INSTANT, "placed_to": INSTANT}, placements
                ),
            },
        )
        rows = database.execute(db.script(__file__, "rollup")).fetchall()
        measures = [column[0] for column in database.description or ()][2:]
    if is_wide:
        return _widen(rows, columns, list(dict.fromkeys(label for _, label, _ in periods)))
    names = ["month" if period == "month" else "period", *columns, *measures]
    return Frame(
        GROUP_HOURS.name, names, [(label, *key, *figures) for label, key, *figures in rows], summed_columns(measures)
    )


def _column(name: str, groups: Groups) -> str:
    choices = {each: each for each in (*groups.columns, *OWN_HEADINGS.values())} | OWN_HEADINGS
    if heading(name) not in choices:
        known = [*OWN_HEADINGS, *groups.columns]
        raise UsageError(f"--by {name}: groups.csv has no such column{nearest(name, known)}")
    return choices[heading(name)]


def _widen(rows: Sequence[Sequence[Any]], columns: list[str], periods: list[str]) -> Frame:
    hours: dict[tuple[str, ...], dict[str, float]] = defaultdict(lambda: dict.fromkeys(periods, 0.0))
    for label, key, core_hours, *_ in rows:
        hours[tuple(key)][label] = core_hours
    ranked = sorted(hours.items(), key=lambda item: -sum(item[1].values()))
    provisional = sorted({str(row[0]) for row in rows if row[-1]})
    note = f"Provisional, as more hours may arrive: {', '.join(provisional)}" if provisional else ""
    return Frame("core_hours", [*columns, *periods], [(*key, *each.values()) for key, each in ranked], periods, note)
