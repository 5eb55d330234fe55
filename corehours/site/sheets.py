"""CSV files that people keep in spreadsheets: any usual delimiter, a title above the header, empty rows.

Every cell stays text until it is asked for as a date or an amount, and an ambiguous one is refused by its place.
"""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from pathlib import Path

from dateutil import parser

from corehours.errors import UsageError
from corehours.site.spelling import nearest

DELIMITERS = ",;\t|"
OTHER_HEADINGS = {
    "user": "user_name",
    "username": "user_name",
    "group": "group_name",
    "groupname": "group_name",
    "cluster_name": "cluster",
    "from_date": "from",
    "date_from": "from",
    "valid_from": "from",
    "effective_from": "from",
}
REMARKS = ("note", "notes", "remark", "remarks", "comment", "comments")  # any sheet may have these; none is read
SIGNS = {"EUR": "€", "GBP": "£", "JPY": "¥", "CNY": "¥", "INR": "₹"} | dict.fromkeys(("USD", "CAD", "AUD", "NZD"), "$")


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    delimiter: str


@dataclass(frozen=True)
class SheetRow:
    path: Path
    line: int
    cells: dict[str, str]

    def refuse(self, column: str, cause: str) -> UsageError:
        return UsageError(f"{self.path}, line {self.line}, column {column}: {cause}")

    @property
    def place(self) -> str:
        return f"{self.path.name}, line {self.line}"

    def text(self, column: str) -> str | None:
        return self.cells.get(column) or None

    def required(self, column: str) -> str:
        if not self.cells.get(column):
            raise self.refuse(column, "this cell is empty")
        return self.cells[column]

    def days(self) -> tuple[date, date]:
        """The first and the last day that the row's `from` and `to` include."""
        first, last = self.date("from"), self.last_day("to")
        if first and last and last.date() < first.date():
            raise self.refuse("to", "it is before `from`")
        return first.date() if first else date.min, last.date() if last else date.max

    def date(self, column: str) -> datetime | None:
        return self._read_date(column, "2024-04-03") if self.text(column) else None

    def last_day(self, column: str) -> datetime | None:
        """A cell read as the last day of a range, so that a month alone stands for its last day."""
        return self._read_date(column, "2024-04-30", day=31) if self.text(column) else None

    def month(self, column: str) -> str:
        return f"{self._read_date(column, '2024-04'):%Y-%m}"

    def _read_date(self, column: str, example: str, day: int = 1) -> datetime:
        written = self.required(column)
        try:
            readings = _readings(written, day)
        except (ValueError, OverflowError):
            raise self.refuse(column, f"{written!r} is not a date; write it like {example}") from None
        if len(readings) > 1 or not re.search(r"(19|2\d)\d\d", written):
            raise self.refuse(column, f"{written!r} can be read in more than one way; write it like {example}")
        return min(readings)

    def number(self, column: str, sign: str = "") -> Decimal:
        """A cell read as a number, with any number of decimals where they can't be taken for thousands."""
        bare = self._bare(column, sign)
        if re.fullmatch(r"0?[.,]\d{3}|\d{4,9}[.,]\d{3}|\d{0,9}[.,]\d{4,20}", bare) or (
            sign == "%" and re.fullmatch(r"\d{1,3}[.,]\d{3}", bare)
        ):
            return Decimal(bare.replace(",", "."))
        return self.amount(column, sign, "a positive number")

    def _bare(self, column: str, sign: str) -> str:
        return re.sub("[\\s'\u2019]", "", self.required(column).replace(sign, "").replace(SIGNS.get(sign, ""), ""))

    def amount(self, column: str, currency: str, kind: str = "a positive amount in the site's currency") -> Decimal:
        written, bare = self.required(column), self._bare(column, currency)
        for point, grouping in (".,", ",."):
            whole = (
                rf"(\d+|[1-9]\d{{0,2}}([{grouping}]\d{{3}})+(?=[{point}])|[1-9]\d{{0,2}}([{grouping}]\d{{3}}){{2,}})"
            )
            if re.fullmatch(rf"\+?({whole}|(?=[{point}]))([{point}]\d\d?)?", bare) and len(bare) < 18:
                return Decimal(bare.replace(grouping, "").replace(point, "."))
        if re.fullmatch(r"\d{1,3}[.,]\d{3}", bare):
            raise self.refuse(column, f"{written!r} can be read in more than one way; write it like 1250 or 1.25")
        raise self.refuse(column, f"{written!r} is not {kind}, like 1250.50")


@lru_cache(maxsize=4096)  # sheets repeat a few dates
def _readings(written: str, day: int) -> frozenset[datetime]:
    """Every way in which a date can be read. `day` stands in for one that it lacks."""
    dotted = re.match(r"\d\d?\.\d\d?\.\d{4}", written)  # with dots, the day always comes first
    orders = [False] if re.match(r"\d{4}", written) else [True] if dotted else [True, False]
    spelled = re.sub(r"^(\d\d?)\.(\d{4})$", r"\1/\2", written)
    return frozenset(
        parser.parse(spelled, dayfirst=order, default=datetime(year, month, day))
        for order in orders
        for year, month in ((2000, 1), (2001, 3))
    )


@lru_cache(maxsize=4096)
def heading(cell: str) -> str:
    return re.sub(r"\W+", "_", cell.casefold()).strip("_")


def read_sheet(path: Path, needed: Sequence[str], optional: Sequence[str] | None = None) -> list[SheetRow]:
    """The rows of a CSV file; none if it is missing or empty.

    With `optional`, any other column that is filled is refused.
    """
    try:
        content = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))  # accents as logs have them
    except FileNotFoundError:
        return []
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: this is not UTF-8 text; save it as CSV UTF-8") from None
    lines = io.StringIO(content).readlines()
    if header := find_header(lines, needed):
        known = None if optional is None else (*needed, *optional)
        return _rows(path, lines, header.line, header.names, header.delimiter, known)
    if content.strip():
        raise UsageError(f"{path}: no line is a header with the columns {', '.join(needed)}")
    return []


def find_header(lines: Sequence[str], needed: Sequence[str]) -> Header | None:
    for line, text in enumerate(lines, start=1):
        for delimiter in DELIMITERS:
            names = headings(next(csv.reader([text[:10_000]], delimiter=delimiter, skipinitialspace=True), []))
            if set(needed) <= set(names):
                return Header(line, names, delimiter)
    return None


def headings(cells: list[str]) -> list[str]:
    """The column names that a header's cells stand for. Other headings stand for ours, unless ours are there too."""
    written = [heading(cell) for cell in cells]
    return [each if OTHER_HEADINGS.get(each) in written else OTHER_HEADINGS.get(each, each) for each in written]


def _rows(
    path: Path, lines: list[str], above: int, header: list[str], delimiter: str, known: Sequence[str] | None
) -> list[SheetRow]:
    if repeated := {name for name in header if name and header.count(name) > 1}:
        raise UsageError(f"{path}, line {above}: the column {min(repeated)} appears twice")
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    try:
        for record in reader:
            line = above + reader.line_num
            cells = [cell.replace("\ufeff", "").replace("\xa0", " ").strip() for cell in record]
            if not any(cells) or headings(cells) == header:
                continue
            # A lone delimiter after a full row is harmless. After empty cells, it shows that a cell was split.
            if any(cells[len(header) :]) or (len(cells) > len(header) and not cells[len(header) - 1]):
                raise UsageError(
                    f"{path}, line {line}: more cells than the header has; quote a cell that holds {delimiter!r}"
                )
            for name, cell in zip(header, cells, strict=False) if known else ():
                if cell and name not in (*(known or ()), *REMARKS):
                    raise UsageError(f"{path}, line {line}: {_not_understood(name, known or ())}")
            named = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
            rows.append(SheetRow(path, line, {name: cell for name, cell in named.items() if name}))
    except csv.Error as error:
        raise UsageError(
            f"{path}, line {above + reader.line_num}: a quote is misplaced or never closed ({error})"
        ) from None
    return rows


def _not_understood(name: str, known: Sequence[str]) -> str:
    if not name:
        return "a cell is filled in a column that has no heading"
    hint = nearest(name, known)
    meant = hint if "did you mean" in hint else "."
    return f"the column {name} is not understood{meant} The columns are {', '.join(known)}, and `note` for remarks"


def refuse_misnamed_sheets(folder: Path, names: Sequence[str]) -> None:
    """Refuses a file that is named almost like a sheet, and so would not be read.

    A workbook beside the sheet that was saved from it is no mistake.
    """
    present = os.listdir(folder)  # noqa: PTH208
    for name in (each for each in names if each.endswith(".csv")):
        stem = name.removesuffix(".csv").removesuffix("s")
        for other in sorted(set(present) - {name}):
            is_alike = re.fullmatch(
                rf"\s*{stem}s?( ?\(\d\))?(\.csv)?(\.(csv|tsv|txt|xlsx?|ods))?\s*", other, re.IGNORECASE
            )
            if is_alike and (folder / other).is_file() and (name not in present or other.lower() == name):
                raise UsageError(
                    f"{folder / other} is not read; save it as CSV, named {name}, or move it out of the site"
                )
