"""A table of rows to be shown or exported, with its title, totals and notes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

from corehours.errors import UsageError
from corehours.marks import MARKS, OF_ALL_ENERGY
from corehours.measures import ALL_MEASURES
from corehours.site.spelling import nearest
from corehours.tables import DATE, FLAG, INSTANT, INTEGER, MONEY, NUMBER, Column

if TYPE_CHECKING:  # `balance` shows frames, and must not wait for DuckDB
    from corehours.engine.database import Connection

BATCH_ROWS = 2000
# SQL that spells a value as `writers.plain` does. DuckDB leaves out an offset's minutes if there are none.
SPELLINGS = dict.fromkeys((INTEGER, NUMBER, MONEY, FLAG, DATE), "{}::varchar")
SPELLINGS[INSTANT] = "replace(rpad(strftime({}, '%Y-%m-%d %H:%M:%S.%f%z'), 32, ':00'), '.000000', '')"


@dataclass(frozen=True)
class StoredRows:
    """Rows of a stored table. They are fetched as they are needed, once."""

    database: "Connection"
    columns: Sequence[Column]
    source: str  # the query, from its `from` on
    parameters: Mapping[str, object]

    def query(self, cells: Iterable[str]) -> str:
        return f"select {', '.join(cells)} {self.source}"

    def __iter__(self) -> Iterator[Sequence[Any]]:
        return _streamed(self.database.execute(self.query(each.name for each in self.columns), self.parameters))

    def spelled(self) -> tuple[Iterator[Sequence[Any]], list[bool]]:
        """The rows for CSV, and which of their cells are ready.

        Python is slow to spell numbers and times, so each run of them comes as one text, with its commas.
        """
        cells, are_spelled = [], []
        for is_spelled, run in groupby(self.columns, lambda column: column.type in SPELLINGS):
            parts = [SPELLINGS.get(column.type, "{}").format(column.name) for column in run]
            parts = ["concat(" + ", ',', ".join(parts) + ")"] if is_spelled else parts
            cells += parts
            are_spelled += [is_spelled] * len(parts)
        return _streamed(self.database.execute(self.query(cells), self.parameters)), are_spelled


@dataclass(frozen=True)
class Frame:
    title: str
    names: Sequence[str]
    rows: Iterable[Sequence[Any]]
    summed: Sequence[str] = ()  # the columns that a total makes sense of
    note: str = ""
    main: Sequence[str] = ()  # the columns that a narrow window keeps, if not the usual ones
    unit: str | None = None  # the figure that the columns hold, where they are named for periods
    beside: Sequence[Mapping[str, Any]] = ()  # each row with its marks and flags, if those are not among its columns
    lacking: Mapping[str, str] = field(default_factory=dict)  # by measure, the clusters whose records lack it

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, Any]]) -> "Frame":
        return cls("", list(rows[0]), [list(row.values()) for row in rows])

    def only(self, names: Sequence[str]) -> "Frame":
        for name in set(names) - set(self.names):
            raise UsageError(f"--columns {name}: there is no such column{nearest(name, self.names)}")
        places = [self.names.index(name) for name in names]
        rows, beside = self.rows, self.beside
        if MARKS.name in self.names:
            rows = list(rows)
            beside = [dict(zip(self.names, row, strict=True)) for row in rows]
        if isinstance(rows, StoredRows):
            rows = replace(rows, columns=[rows.columns[place] for place in places])
        else:
            rows = ([row[place] for place in places] for row in rows)
        return replace(self, names=names, rows=rows, main=names, beside=beside)


def summed_columns(names: Iterable[str]) -> list[str]:
    counted = {"jobs", "amount", "measured_kwh", "estimated_kwh", *OF_ALL_ENERGY}
    counted |= {each.name for each in ALL_MEASURES}
    return [name for name in names if "_hours" in name or name.startswith("jobs_") or name in counted]


def frame_of(database: "Connection", title: str) -> Frame:
    """A frame that streams the rows of the query that was last executed."""
    return Frame(title, [column[0] for column in database.description or ()], _streamed(database))


def _streamed(database: "Connection") -> Iterator[Sequence[Any]]:
    with database:
        while database.description and (batch := database.fetchmany(BATCH_ROWS)):
            yield from batch
