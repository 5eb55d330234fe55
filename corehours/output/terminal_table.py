"""Writes rows as a table for people to read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from corehours.output.frame import CAVEATS, Caveat, Frame
from corehours.output.writers import is_number, plain, printable, readable

PROVISIONAL = "* Provisional: more hours may still arrive."
NOT_CLOSED = "* Not closed yet, so the amounts may change."
FLAGS = ("is_provisional", "is_partial")
GAP = 2
NARROWEST = 12
MOST_LAID_OUT = 500  # rows. Rich needs a second for as many, so a longer listing is only padded

# What a narrow window keeps, unless the frame says otherwise. Other columns go, from the right.
MAIN = (
    *("month", "period", "cluster", "group_name", "job_id", "queue", "gpu_type", "kind", "name"),
    *("severity", "problem_id", "message", "description", "fund", "remaining", "runs_out_on"),
    *("core_hours", "share_pct", "utilization_pct", "cpu_efficiency_pct", "median_wait_seconds", "amount", "used_pct"),
    *("waiting_core_hours", "cores_waiting", "gpus_waiting"),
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
        return max(map(cell_len, (self.heading, *self.rows, self.total)))


def write_table(frame: Frame, out: TextIO, window: int | None = None, *, is_exact: bool = False) -> None:
    """Writes a frame as a table for the terminal.

    Unless `is_exact`, it rounds, leaves out columns with no value, and marks provisional and partial rows.
    """
    rows = list(frame.rows)
    if not rows:
        out.write("No rows.\n")
        return
    values = list(zip(frame.names, zip(*rows, strict=True), strict=True))
    stars = () if is_exact else dict(values).get("is_provisional", ())
    by_name = dict(values)
    caveats = [each for each in CAVEATS if not is_exact and any(map(each.marks, frame.names))]
    if not is_exact:
        flags = {*FLAGS, *(flag for each in caveats for flag in each.flags)}
        values = [(name, each) for name, each in values if name not in flags and _has_value(each)] or values
    has_total = bool(frame.summed) and len(rows) > 1
    columns = [_cells(frame, name, each, has_total, is_exact) for name, each in values]
    for place, is_provisional in enumerate(stars):
        columns[0].rows[place] += "*" if is_provisional else ""
    marked = [
        each for each in caveats if _mark(columns, each, [by_name[flag] for flag in each.flags if flag in by_name])
    ]
    if has_total:
        columns[0].total = columns[0].total or "total"
    hidden = _hide(columns, frame.main or MAIN, window) if window else []
    if window and frame.main != frame.names:
        _narrow(columns, window)
    lines = _laid_out(columns, has_total) if len(rows) <= MOST_LAID_OUT else _padded(columns, has_total)
    notes = [
        (NOT_CLOSED if frame.title == "charges" else PROVISIONAL) if any(stars) else "",
        *(f"{each.sign} {each.note}" for each in marked),
        frame.note,
        f"Not shown: {', '.join(hidden)}. Ask for them with --columns." if hidden else "",
    ]
    out.writelines(f"{line.rstrip()}\n" for line in (*lines, *filter(None, notes)))


def _mark(columns: list[Cells], caveat: Caveat, flags: list[Sequence[Any]]) -> bool:
    """Puts a caveat's sign before the figures of flagged rows, and returns whether any cell got it."""
    flagged = list(map(any, zip(*flags, strict=True)))
    marked = [column for column in columns if caveat.marks(column.name) and any(flagged)]
    for column in marked:
        column.rows = [
            caveat.sign * (is_so and bool(cell)) + cell for cell, is_so in zip(column.rows, flagged, strict=True)
        ]
        column.total = column.total and caveat.sign + column.total
    return bool(marked)


def _has_value(values: Sequence[Any]) -> bool:
    return any(each is not None for each in values)


def _cells(frame: Frame, name: str, values: Sequence[Any], has_total: bool, is_exact: bool) -> Cells:
    is_figures, unit, heading = any(map(is_number, values)), frame.unit or name, name
    if is_exact:
        rows = list(map(plain, values))
    elif is_figures and unit.endswith("wait_seconds"):
        heading, rows = name.removesuffix("_seconds"), ["" if each is None else duration(each) for each in values]
    else:
        rows = [readable(each, unit) for each in values]
    total = readable(sum(filter(is_number, values)), unit) if has_total and name in frame.summed else ""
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


def _lines_of(column: Cells, has_total: bool) -> list[str]:
    rule = "-" * column.width
    return [column.heading, rule, *column.rows, *([rule, column.total] if has_total else [])]


def _laid_out(columns: list[Cells], has_total: bool) -> list[str]:
    table = Table.grid(padding=(0, GAP))
    for column in columns:
        table.add_column(justify="right" if column.is_figures else "left", width=column.width, no_wrap=True)
    table.add_row(*(Text("\n".join(_lines_of(column, has_total))) for column in columns))
    console = Console(width=_width(columns), color_system=None)
    return ["".join(part.text for part in line) for line in console.render_lines(table, pad=False)]


def _padded(columns: list[Cells], has_total: bool) -> Iterator[str]:
    layout = (" " * GAP).join(f"{{:{'>' if column.is_figures else '<'}{column.width}}}" for column in columns)
    return map(layout.format, *(_lines_of(column, has_total) for column in columns))
