"""Writes rows as CSV or JSON. Names from logs stay text in both."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import islice
from types import NoneType
from typing import Any, TextIO

from corehours.output.frame import BATCH_ROWS, Frame, StoredRows

CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]")
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
NEEDS_QUOTES = re.compile(r'[",\r\n]')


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
        text = printable(text) if is_terminal else text
        return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text

    def cells(column: Sequence[Any], is_spelled: bool) -> Iterable[str]:
        if is_spelled:
            return column
        if set(map(type, column)) <= {str, NoneType}:  # these repeat
            return map({value: cell(value) for value in set(column)}.__getitem__, column)
        return map(cell, column)

    def write(rows: Iterable[Iterable[str]]) -> None:
        out.write("".join((",".join(row) or '""') + "\n" for row in rows))  # a blank line would be no row

    is_terminal = out.isatty()
    if isinstance(frame.rows, StoredRows):
        rows, are_spelled = frame.rows.spelled()
    else:
        rows, are_spelled = iter(frame.rows), [False] * len(frame.names)
    write([map(cell, frame.names)])
    while batch := list(islice(rows, BATCH_ROWS)):
        write(zip(*map(cells, zip(*batch, strict=True), are_spelled), strict=True))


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
