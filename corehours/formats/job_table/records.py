"""Turns a table's cells into typed records. A row that cannot be read is rejected once, for its first fault."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import times, values
from corehours.formats.format import MOST_REJECTIONS, Problem, Reading
from corehours.formats.job_table import amounts
from corehours.formats.job_table.cells import Cells, by_heading
from corehours.formats.job_table.fields import FIELDS
from corehours.formats.job_table.headers import Header
from corehours.formats.tokens import Mask, from_numpy
from corehours.formats.values import Floats
from corehours.months import HOUR
from corehours.problems import kinds
from corehours.tables import INSTANT, INTEGER, NUMBER, TEXT, Column

# What databases, R and pandas write where a number or a time is missing.
NO_VALUE = ["", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "<NA>", "None", "<none>", "NULL", "null", "\\N"]
NO_TEXT = ["", "NaN", "<NA>", "NULL", "\\N"]  # the others could be names
LONGEST_QUOTE = 40
NOT_A_TIME = "is not a time such as 2026-03-04T10:00:00+01:00, nor epoch seconds (divide milliseconds by 1,000)"
TWO_READINGS = "may be thousands or a fraction; write it without a mark for thousands, or with a fourth decimal"


class Records:
    def __init__(self, cells: Cells, header: Header, places: dict[str, int], reading: Reading) -> None:
        self.cells, self.header, self.places, self.reading = cells, header, places, reading
        self.is_sound = np.ones(len(cells.lines), bool)
        self.text = {each.name: self._text(each) for each in FIELDS}

    def read(self, zone: str) -> dict[str, pa.Array]:
        time, amount = self._times(zone), self._amounts()
        run = self._run(time, amount)
        for row in np.flatnonzero(self.is_sound & (run.doubt > 0)):
            at_stake = float(run.doubt[row] * amount["cores"][row] / HOUR)
            self.reading.problems.append(Problem(int(self.cells.lines[row]), kinds.CLOCKS_CHANGED, core_hours=at_stake))
        others = {place: cell for place, cell in enumerate(self.header.cells) if place not in self.places.values()}
        columns = self.text | {name: values.number_column(each) for name, each in amount.items()}
        columns |= {
            "submitted_at": values.instants(time["submitted_at"].early),
            "eligible_at": values.instants(time["eligible_at"].early),
            "started_at": values.instants(
                np.maximum(run.start, 1)
            ),  # zero would be never, and escape the check of times
            "ended_at": values.instants(run.end),
            "nodes": values.integer_column(amount["nodes"]),
            "other_fields": by_heading(self.cells, others),
            "table_number": pa.repeat(self.header.number, len(self.is_sound)),
            "source_line": from_numpy(self.cells.lines),
        }
        return values.rows_where(columns, self.is_sound)

    def _text(self, column: Column) -> pa.Array:
        if column.name not in self.places:
            return pa.nulls(len(self.is_sound), pa.string())
        text = pc.utf8_trim_whitespace(self.cells.columns[self.places[column.name]])
        if column.type != TEXT:
            return values.only(text, pc.invert(pc.is_in(text, pa.array(NO_VALUE))))
        if pc.ends_with(text, ".0").true_count:  # pandas writes whole numbers so, in a column that has a gap
            text = pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1")
        return values.only(text, pc.invert(pc.is_in(text, pa.array(NO_TEXT))))

    def _is_filled(self, name: str) -> Mask:
        return values.mask(self.text[name].is_valid())

    def _times(self, zone: str) -> dict[str, times.Times]:
        found = {each.name: times.read(self.text[each.name], zone) for each in FIELDS if each.type == INSTANT}
        for name, each in found.items():
            self._reject(name, self._is_filled(name) & np.isnan(each.early), NOT_A_TIME)
        return found

    def _amounts(self) -> dict[str, Floats]:
        texts = {each.name: self.text[each.name] for each in FIELDS if each.type in (NUMBER, INTEGER)}
        found = amounts.read(texts, self.header.delimiter)
        for name, each in found.items():
            self._reject(name, self._is_filled(name) & np.isnan(each.values), "is not a plain number")
            self._reject(name, each.values < 0, "is negative; leave the cell empty if it is unknown")
            self._reject(name, each.is_ambiguous, TWO_READINGS)
        self._reject("nodes", found["nodes"].values % 1 > 0, "is not a whole number")
        return {name: each.values for name, each in found.items()}

    def _run(self, time: dict[str, times.Times], amount: dict[str, Floats]) -> times.Run:
        start, end, wall = time["started_at"], time["ended_at"], amount["wall_seconds"]
        if "started_at" in self.places:
            wall = np.where(~start.is_known & (wall == 0), np.nan, wall)  # it never started
        run = times.run_of(time["submitted_at"].early, start, end, wall)
        has_started, has_ended = ~np.isnan(run.start), ~np.isnan(run.end)
        has_worked = (wall > 0) | (amount["cpu_seconds"] > 0)
        are_dates = times.is_date_alone(self.text["started_at"]) & times.is_date_alone(self.text["ended_at"])
        its_end, its_start = ("ended_at", "wall_seconds"), ("started_at", "wall_seconds")
        self._reject(its_end, has_started & ~has_ended, "gives no end; list only runs that have ended")
        self._reject(its_start, ~has_started & has_worked, "gives no start, though the job ran")
        self._reject(
            its_start, ~has_ended & ~time["submitted_at"].is_known, "gives no start, and the row no other time"
        )
        self._reject("ended_at", run.end < run.start, "is before the start")
        self._reject("ended_at", are_dates & np.isnan(wall), "has no time of day, nor has the start")
        self._reject("cores", (run.end > run.start) & np.isnan(amount["cores"]), "gives no number, though the job ran")
        return run

    def _reject(self, names: str | tuple[str, ...], is_faulty: Mask, cause: str) -> None:
        """Rejects rows that have no fault yet, for what is in the first of these columns that the table has."""
        rows = np.flatnonzero(is_faulty & self.is_sound)
        if not len(rows):
            return
        self.is_sound[rows] = False
        place = next(
            self.places[name] for name in ([names] if isinstance(names, str) else names) if name in self.places
        )
        column, lines = f"column {place + 1} ({self.header.cells[place]})", self.cells.lines[rows]
        listed = self.cells.columns[place].take(rows[:MOST_REJECTIONS]).to_pylist()
        for line, cell in zip(lines.tolist(), listed, strict=False):
            quoted = repr(cell[:LONGEST_QUOTE]) if cell else "the empty cell"
            self.reading.reject([line], f"{column}: {quoted} {cause}", kinds.BAD_VALUE)
        self.reading.reject(lines[MOST_REJECTIONS:], f"{column}: the cell {cause}", kinds.BAD_VALUE)
