"""Writes rows as a workbook. Names from logs stay text, whatever they look like.

XlsxWriter takes half a minute for the cells of a month of jobs. So it writes all but the rows, which are put in here.
"""

import io
import math
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import xlsxwriter
from xlsxwriter.utility import xl_range

from corehours.errors import UsageError
from corehours.marks import MARKS, mark_of_sum
from corehours.output.frame import BATCH_ROWS, Frame
from corehours.output.writers import has_numbers, readable

MOST_ROWS = 1_048_574
MOST_TEXT_BYTES = 2 * 32_767  # of a cell, in UTF-16
SHEET = "xl/worksheets/sheet1.xml"
DAY_ZERO, ONE_DAY = datetime(1899, 12, 30), timedelta(days=1)
NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")  # and what looks like their escape


def write_workbook(frame: Frame, path: Path) -> None:
    rows = list(frame.rows)
    if (count := len(rows)) > MOST_ROWS:
        raise UsageError(f"{count:,} rows are more than a workbook holds; narrow the report, or use --format csv")
    columns = [
        [_as_date(row[place]) if name == "period" else row[place] for row in rows]
        for place, name in enumerate(frame.names)
    ]
    with ZipFile(_outline(frame, columns, count)) as outline, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=3) as book:
        for name in outline.namelist():
            with book.open(name, "w", force_zip64=count > MOST_ROWS / 2) as part:
                content = outline.read(name)
                part.writelines(_with_rows(content, columns, count) if name == SHEET and rows else [content])


def _outline(frame: Frame, columns: list[list[Any]], count: int) -> io.BytesIO:
    """The workbook with its headings and totals. Of its rows it has only the last, whose cells have just a style."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet(frame.title[:31])
        for place, (name, column) in enumerate(zip(frame.names, columns, strict=True)):
            style, is_figures = _style(name, column), has_numbers(column)
            sheet.write_blank(count, place, None, book.add_format(style))
            heading = {"bold": True, "bottom": 1, "bg_color": "#E8EEF4", "align": "right" if is_figures else "left"}
            sheet.write_string(0, place, name, book.add_format(heading))
            last = book.add_format(style | {"bold": True, "top": 1})
            total = sum(filter(None, column)) if name in frame.summed else 0
            if name in frame.summed and is_figures:
                formula = f"=SUBTOTAL(9,{xl_range(1, place, count, place)})"  # follows the reader's filter
                sheet.write_formula(count + 1, place, formula, last, float(total))
            elif frame.summed and count:
                text = _marks_of_totals(frame, columns) if name == MARKS.name else None if place else "Total"
                sheet.write(count + 1, place, text, last)
            widths = (len(readable(each, name)) for each in (*column[:2000], total))
            sheet.set_column(place, place, min(max(len(name) + 2, *widths), 60) + 2)
        if frame.note:
            sheet.write_string(count + 3, 0, frame.note)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, count, len(frame.names) - 1)
        sheet.repeat_rows(0)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
    return file


def _marks_of_totals(frame: Frame, columns: list[list[Any]]) -> str:
    rows = [dict(zip(frame.names, row, strict=True)) for row in zip(*columns, strict=True)]
    known = (name for name in frame.summed if name in frame.names and any(row[name] is not None for row in rows))
    return " ".join(name + signs for name in known if (signs := mark_of_sum(name, rows)))


def _with_rows(sheet: bytes, columns: list[list[Any]], count: int) -> Iterator[bytes]:
    above, blanks, below = re.split(rb'<row r="%d"(.*?)</row>' % (count + 1), sheet)
    styles = re.findall(r'<c r="([A-Z]+)\d+"([^/]*)/>', blanks.decode())
    yield above
    for first in range(0, count, BATCH_ROWS):
        lines = [str(place + 2) for place in range(first, min(first + BATCH_ROWS, count))]
        cells = [
            [
                "" if value is None else f'<c r="{letters}{line}"{style}{_content(value)}</c>'
                for line, value in zip(lines, column[first : first + BATCH_ROWS], strict=True)
            ]
            for (letters, style), column in zip(styles, columns, strict=True)
        ]
        rows = zip(lines, *cells, strict=True)
        yield "".join(f'<row r="{line}">{"".join(row)}</row>' for line, *row in rows).encode()
    yield below


def _content(value: Any) -> str:
    """A cell's XML, from its type on."""
    if isinstance(value, bool):
        return f' t="b"><v>{value:d}</v>'
    if isinstance(value, (float, int, Decimal)):
        return f"><v>{value:.16G}</v>" if math.isfinite(value) else ' t="e"><v>#NUM!</v>'
    if isinstance(value, datetime):
        return _content((value.replace(tzinfo=None) - DAY_ZERO) / ONE_DAY)
    if isinstance(value, date):
        return _content((value - DAY_ZERO.date()).days)
    return _content(datetime.combine(DAY_ZERO, value)) if isinstance(value, time) else _text(str(value))


@lru_cache(maxsize=4096)
def _text(text: str) -> str:
    text = text.encode("utf-16-le", "replace")[:MOST_TEXT_BYTES].decode("utf-16-le", "ignore")
    text = NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(text))
    return f' t="inlineStr"><is><t xml:space="preserve">{text}</t></is>'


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
    return {"num_format": "#,##0"} if has_numbers([sample]) else {}
