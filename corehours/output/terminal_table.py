"""Writes rows as a table for people to read."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, TextIO

from rich.cells import cell_len, set_cell_size

from corehours import marks
from corehours.marks import MARKS
from corehours.output.frame import Frame
from corehours.output.legend import legend
from corehours.output.writers import NUMBERS, has_numbers, plain, printable, readable, readable_as

PROVISIONAL = "* Provisional: more hours may still arrive."
STARRED = {
    "charges": "* Not closed yet, so the amounts may change.",
    "storage": "* Provisional: more readings may still arrive.",
}
FLAGS = ("is_provisional", "is_partial", "has_ended", MARKS.name)
PERCENTAGES_OF = {
    "utilization_pct": ("available_core_hours", "available_gpu_hours"),
    "gpu_utilization_pct": ("available_gpu_hours",),
}
GAP = 2
NARROWEST = 12

# What a narrow window keeps, unless the frame says otherwise. Other columns go, from the right.
MAIN = (
    *("month", "period", "cluster", "group_name", "job_id", "queue", "gpu_type", "kind", "name"),
    *("severity", "problem_id", "message", "description", "fund", "remaining", "unit", "runs_out_on"),
    *("core_hours", "share_pct", "utilization_pct", "cpu_efficiency_pct", "median_wait_seconds", "amount", "used_pct"),
    *("waiting_core_hours", "cores_waiting", "gpus_waiting", "kg_co2e", "core_hours_without_energy", "tib_months"),
)


@dataclass
class Cells:
    """One column, as text."""

    name: str
    heading: str
    rows: list[str]
    total: str
    is_figures: bool

    @cached_property
    def width(self) -> int:
        cells = (self.heading, *self.rows, self.total)
        return max(map(len if all(map(str.isascii, cells)) else cell_len, cells))


def write_table(
    frame: Frame, out: TextIO, window: int | None = None, *, is_exact: bool = False, has_legend: bool = True
) -> None:
    """Writes a frame as a table for the terminal.

    Unless `is_exact`, it rounds, leaves out columns with no value, and shows marks as signs.
    """
    rows = list(frame.rows)
    if not rows:
        out.writelines(f"{line}\n" for line in ("No rows.", frame.note) if line)
        return
    whole = [] if is_exact else frame.beside
    if not (is_exact or whole) and MARKS.name in frame.names:
        whole = [dict(zip(frame.names, row, strict=True)) for row in rows]
    ended = sum(bool(row.get("has_ended")) for row in whole)
    if ended := ended * (ended < len(rows)):  # they come last
        rows, whole = rows[:-ended], whole[:-ended]
    values = list(zip(frame.names, zip(*rows, strict=True), strict=True))
    stars = () if is_exact else dict(values).get("is_provisional", ())
    if not (stars or frame.unit) and frame.names[0] in ("month", "period"):  # --columns may have left the flag out
        stars = tuple(row.get("is_provisional") for row in whole)
    if not is_exact:
        flags = (*FLAGS, *(marks.FLAGS if whole else ()))
        values = [(name, each) for name, each in values if name not in flags and _has_value(each)] or values
    has_total = bool(frame.summed) and len(rows) > 1
    columns = [_cells(frame, name, each, has_total, is_exact) for name, each in values]
    for place, is_provisional in enumerate(stars):
        columns[0].rows[place] += "*" if is_provisional else ""
    for column in columns if whole else ():
        _mark(column, whole, frame.summed if has_total else ())
    if has_total:
        columns[0].total = columns[0].total or "total"
    hidden = _hide(columns, frame.main or MAIN, window) if window else []
    if window and frame.main != frame.names:
        _narrow(columns, window)
    lines = map((" " * GAP).join, zip(*(_lines_of(column, has_total) for column in columns), strict=True))
    notes = [
        STARRED.get(frame.title, PROVISIONAL) if any(stars) else "",
        *legend(frame, whole if has_legend else [], [column.name for column in columns], has_total=has_total),
        frame.note,
        f"{ended:,} more have ended. To see them: --where has_ended=true" if ended else "",
        f"Not shown: {', '.join(hidden)}. Ask for them with --columns." if hidden else "",
    ]
    out.writelines(f"{line.rstrip()}\n" for line in chain(lines, filter(None, notes)))


def _mark(column: Cells, rows: Sequence[Mapping[str, Any]], summed: Collection[str]) -> None:
    """Puts each figure's signs before it, and before the total. A percentage's total is weighted by what it is of."""
    name = column.name
    if weight := next((each for each in PERCENTAGES_OF.get(name, ()) if each in summed and each in rows[0]), None):
        known = [row for row in rows if row[name] is not None and row[weight]]
        if known:
            column.total = readable(
                sum(row[name] * row[weight] for row in known) / sum(row[weight] for row in known), name
            )
    if column.is_figures:
        signs = (marks.signs_of(name, row) for row in rows)
        column.rows = [each + cell for each, cell in zip(signs, column.rows, strict=True)]
        column.total = column.total and marks.mark_of_sum(name, rows) + column.total


def _has_value(values: Sequence[Any]) -> bool:
    return any(each is not None for each in values)


def _cells(frame: Frame, name: str, values: Sequence[Any], has_total: bool, is_exact: bool) -> Cells:
    is_figures, unit, heading = has_numbers(values), frame.unit or name, name
    if is_exact:
        rows = list(map(plain, values))
    elif is_figures and unit.endswith("wait_seconds"):
        heading, rows = name.removesuffix("_seconds"), ["" if each is None else duration(each) for each in values]
    else:
        spellings = {kind: readable_as(kind, unit) for kind in set(map(type, values))}
        rows = [spellings[type(each)](each) for each in values]
    numbers = (each for each in values if type(each) in NUMBERS)
    total = readable(sum(numbers), unit) if has_total and name in frame.summed else ""
    return Cells(name, printable(heading), list(map(printable, rows)), total, is_figures)


def duration(seconds: float) -> str:
    if round(seconds) < 3600:
        return "{}m {:02}s".format(*divmod(round(seconds), 60))
    return "{:,}h {:02}m".format(*divmod(round(seconds / 60), 60))


def _hide(columns: list[Cells], main: Sequence[str], window: int) -> list[str]:
    hidden: list[str] = []
    for column in reversed(columns[1:]):
        if column.name not in main and _width(columns) > window:
            columns.remove(column)
            hidden.insert(0, column.name)
    return hidden


def _narrow(columns: list[Cells], window: int) -> None:
    """Narrows columns of text, the widest first, until the table fits the window. Figures are never cut."""
    texts = [column for column in columns if not column.is_figures]
    while texts and _width(columns) > window:
        widest = max(texts, key=lambda column: column.width)
        if widest.width <= NARROWEST:
            return
        widest.width -= 1


def _width(columns: list[Cells]) -> int:
    return sum(column.width + GAP for column in columns) - GAP


def _lines_of(column: Cells, has_total: bool) -> Iterator[str]:
    """The column from its heading to its total, with every cell padded or cut to its width."""
    width, pad = column.width, str.rjust if column.is_figures else str.ljust

    def fitted(cell: str) -> str:
        if (length := cell_len(cell)) > width:
            return set_cell_size(cell, width - 1) + "…"
        return pad(cell, width + len(cell) - length)

    cells = [column.heading, "-" * width, *column.rows, *(["-" * width, column.total] if has_total else [])]
    return (pad(cell, width) if cell.isascii() and len(cell) <= width else fitted(cell) for cell in cells)
