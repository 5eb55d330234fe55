"""Writes rows as CSV or JSON. Names from logs stay text in both."""

import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import islice
from pathlib import Path
from types import NoneType
from typing import Any, TextIO

from corehours.output.frame import BATCH_ROWS, Frame, StoredRows

CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]")
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
NUMBERS = {int, float, Decimal}
NEEDS_QUOTES = re.compile(r'[",\r\n]')


def printable(text: str) -> str:
    """The text with control codes spelled out, so that a terminal shows them instead of obeying them."""
    return text if text.isprintable() else CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def has_numbers(values: Iterable[object]) -> bool:
    return not NUMBERS.isdisjoint(map(type, values))


def readable(value: Any, name: str) -> str:
    return readable_as(type(value), name)(value)


def readable_as(kind: type, name: str) -> Callable[[Any], str]:
    """What spells a value of this type, in this column, for people."""
    if kind is list:
        return lambda values: ", ".join(map(plain, values))
    if issubclass(kind, datetime):
        return "{:%Y-%m-%d %H:%M:%S}".format
    if issubclass(kind, float) and name in ("cores", "gpus", "billing_units", "unit_price", "factor"):
        return "{:,.10g}".format
    if issubclass(kind, float):
        return "{:,.1f}".format if name.endswith(("_pct", "_seconds")) else "{:,.2f}".format
    return "{:,}".format if kind in NUMBERS and not name.startswith("source_") and name != "run_id" else plain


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


def write_parquet(frame: Frame, path: Path) -> None:
    import pyarrow as pa  # late: the other formats need no Arrow
    import pyarrow.parquet as pq

    if isinstance(rows := frame.rows, StoredRows):
        with rows.database as database:
            table = database.sql(rows.query(frame.names), params=rows.parameters).to_arrow_table()
    else:
        columns = list(zip(*rows, strict=True)) or [()] * len(frame.names)
        table = pa.Table.from_arrays(list(map(pa.array, columns)), list(frame.names))
    pq.write_table(table, path, compression="zstd")
