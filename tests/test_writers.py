"""CSV files, workbooks and tables, from a few rows."""

import io
import math
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal

import openpyxl
import pytest

from corehours.engine import database as db
from corehours.output import workbook
from corehours.output.frame import Frame, StoredRows
from corehours.output.terminal_table import write_table
from corehours.output.writers import write_csv
from corehours.tables import DATE, FLAG, INSTANT, INTEGER, MONEY, NUMBER, TEXT, TEXTS, Column

KINDS = {"a": TEXT, "b": INSTANT, "c": NUMBER, "d": INTEGER, "e": TEXTS, "f": MONEY, "g": FLAG, "h": DATE}
VALUES = [
    ("=1+1", 1_700_000_000, -1e-7, -5, ["x", "y"], "-0.50", True, "2024-03-05"),
    ('a,"b"\r', 1_720_000_000.5, 1e16, 2**62, [], "1234.00", False, None),
    (None,) * len(KINDS),
]


def as_csv(frame):
    write_csv(frame, out := io.StringIO())
    return out.getvalue()


def stored(zone):
    database = db.opened({"shown": db.Rows(KINDS, VALUES)}, zone)
    columns = [Column(name, kind, "") for name, kind in KINDS.items()]
    return Frame("", list(KINDS), StoredRows(database, columns, "from shown", {}))


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kolkata"])
def test_duckdb_spells_a_stored_table_as_python_does(zone):
    frame = stored(zone)
    assert as_csv(stored(zone)) == as_csv(replace(frame, rows=list(frame.rows)))


def test_csv_guards_only_text_and_keeps_an_empty_row():
    assert as_csv(stored("UTC").only(["a", "d"])) == f'a,d\n\'=1+1,-5\n"a,""b""\r",{2**62}\n,\n'
    assert as_csv(stored("UTC").only(["d"])) == f'd\n-5\n{2**62}\n""\n'


@pytest.mark.parametrize("count", [0, 1, 5])
def test_a_workbook_keeps_every_type_of_value(count, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "BATCH_ROWS", 2)
    same = (" <a> & b", "=1+1", True, -3, 0.25, datetime(2024, 3, 5, 6, 7, 8), time(6, 30), None)
    other = {date(2024, 3, 5): datetime(2024, 3, 5), Decimal("1.50"): 1.5, math.nan: "#NUM!", "\x1b": "_x001B_"}
    other["x" * 40_000] = "x" * 32_767
    names = [f"c{place}" for place in range(len(same) + len(other))]
    workbook.write_workbook(Frame("title", names, [(*same, *other)] * count), tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx", read_only=True)["title"]
    assert list(sheet.values) == [tuple(names), *[(*same, *other.values())] * count]


def test_a_long_table_lines_up_wide_letters_and_fits_its_window():
    write_table(
        Frame("", ["name", "amount"], [("漢字", 1), ("漢" * 20, 100_000)] * 300), out := io.StringIO(), window=22
    )
    assert out.getvalue().splitlines()[2:4] == [f"漢字{' ' * 17}1", "漢漢漢漢漢漢…  100,000"]
