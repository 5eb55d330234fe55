"""Writes rows as CSV, JSON or a workbook. Names from logs stay text in every one."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from types import NoneType, SimpleNamespace
from typing import Any, TextIO

from corehours.errors import UsageError
from corehours.output.frame import Frame

CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]")
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
BATCH_ROWS = 2000
MOST_WORKBOOK_ROWS = 1_048_574


def printable(text: str) -> str:
    """The text with control codes spelled out, so that a terminal shows them instead of obeying them."""
    return CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def readable(value: Any, name: str) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, float) and name in ("cores", "gpus", "billing_units", "unit_price", "factor"):
        return f"{value:,.10g}"
    if isinstance(value, float):
        return f"{value:,.1f}" if name.endswith(("_pct", "_seconds")) else f"{value:,.2f}"
    return f"{value:,}" if is_number(value) and not name.startswith("source_") and name != "run_id" else plain(value)


def plain(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def write_csv(frame: Frame, out: TextIO, *, is_exact: bool = False) -> None:
    """Writes a frame as CSV.

    Unless `is_exact`, text that a spreadsheet would run as a formula gets a leading apostrophe.
    """

    def cell(value: Any) -> str:
        text = f"'{value}" if not is_exact and isinstance(value, str) and FORMULA.match(value) else plain(value)
        return printable(text) if is_terminal else text

    def cells(column: Sequence[Any]) -> Iterable[Any]:
        types = set(map(type, column)) - {NoneType}
        if types <= {int, float, datetime}:  # the writer spells these itself
            return column
        if types in ({str}, {bool}):  # these repeat
            return map({value: cell(value) for value in set(column)}.get, column)
        return map(cell, column)

    is_terminal, rows = out.isatty(), iter(frame.rows)
    # The writer quotes a carriage return only if its line ending has one, so that comes off afterwards.
    writer = csv.writer(SimpleNamespace(write=lambda line: out.write(line.removesuffix("\r\n") + "\n")))
    writer.writerow(map(cell, frame.names))
    while batch := list(islice(rows, BATCH_ROWS)):
        writer.writerows(zip(*map(cells, zip(*batch, strict=True)), strict=True))


def write_json(frame: Frame, out: TextIO) -> None:
    def value(each: Any) -> Any:
        return None if isinstance(each, float) and not math.isfinite(each) else each

    def other(each: Any) -> Any:
        return (
            float(each) if isinstance(each, Decimal) else each.isoformat() if isinstance(each, datetime) else str(each)
        )

    out.write("[")
    for index, row in enumerate(frame.rows):
        out.write(",\n" if index else "\n")
        out.write(json.dumps(dict(zip(frame.names, map(value, row), strict=True)), default=other))
    out.write("\n]\n")


def workbook(frame: Frame) -> bytes:
    import xlsxwriter
    from xlsxwriter.utility import xl_range

    rows = list(frame.rows)
    if len(rows) > MOST_WORKBOOK_ROWS:
        raise UsageError(f"{len(rows):,} rows are more than a workbook holds; narrow the report, or use --format csv")
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet(frame.title[:31])
        for place, name in enumerate(frame.names):
            column = [_as_date(row[place]) if name == "period" else row[place] for row in rows]
            style = _style(name, column)
            heading = {
                "bold": True,
                "bottom": 1,
                "bg_color": "#E8EEF4",
                "align": "right" if any(map(is_number, column)) else "left",
            }
            sheet.write_string(0, place, name, book.add_format(heading))
            cells = book.add_format(style)
            for line, each in enumerate(column, start=1):
                if isinstance(each, float):
                    sheet.write_number(line, place, each, cells)
                elif isinstance(each, (int, Decimal, date, time)):
                    sheet.write(line, place, each, cells)
                elif each is not None:
                    sheet.write_string(line, place, str(each), cells)
            last = book.add_format(style | {"bold": True, "top": 1})
            total = sum(filter(None, column)) if name in frame.summed else 0
            if name in frame.summed and any(map(is_number, column)):
                formula = f"=SUBTOTAL(9,{xl_range(1, place, len(rows), place)})"  # follows the reader's filter
                sheet.write_formula(len(rows) + 1, place, formula, last, float(total))
            elif frame.summed and rows:
                sheet.write(len(rows) + 1, place, None if place else "Total", last)
            widths = (len(readable(each, name)) for each in (*column[:2000], total))
            sheet.set_column(place, place, min(max(len(name) + 2, *widths), 60) + 2)
        if frame.note:
            sheet.write_string(len(rows) + 3, 0, frame.note)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), len(frame.names) - 1)
        sheet.repeat_rows(0)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
    return file.getvalue()


def _as_date(period: Any) -> Any:
    """A period's name as a date if the period is a day, and otherwise as the text that it is."""
    return date.fromisoformat(period) if re.fullmatch(r"\d{4}-\d\d-\d\d", str(period)) else period


def _style(name: str, column: Sequence[Any]) -> dict[str, object]:
    sample = next((each for each in column if each is not None), None)
    if isinstance(sample, datetime):
        return {"num_format": "yyyy-mm-dd hh:mm:ss"}
    if isinstance(sample, date):
        return {"num_format": "yyyy-mm-dd"}
    if isinstance(sample, time):
        return {"num_format": "hh:mm:ss"}
    if name in ("unit_price", "factor"):
        return {}
    if isinstance(sample, float | Decimal):
        return {"num_format": '0.0"%"' if name.endswith("_pct") else "#,##0.00"}
    return {"num_format": "#,##0"} if is_number(sample) else {}
