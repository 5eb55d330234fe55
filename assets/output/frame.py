"""Rows on their way to a person."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from assets.errors import UsageError
from assets.measures import MEASURES
from assets.site.spelling import nearest

if TYPE_CHECKING:
    from assets.engine.database import Connection


@dataclass(frozen=True)
class Frame:
    title: str
    names: Sequence[str]
    rows: Iterable[Sequence[Any]]
    summed: Sequence[str] = ()  # the columns that a total makes sense of
    note: str = ""
    main: Sequence[str] = ()  # the columns that a narrow window keeps, if not the usual ones
    unit: str | None = None  # the figure that the columns hold, where they are named for periods

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, Any]]) -> "Frame":
        return cls("", list(rows[0]), [list(row.values()) for row in rows])

    def only(self, names: Sequence[str]) -> "Frame":
        for name in set(names) - set(self.names):
            raise UsageError(f"--columns {name}: there is no such column{nearest(name, self.names)}")
        places = [self.names.index(name) for name in names]
        return replace(self, names=names, rows=([row[place] for place in places] for row in self.rows), main=names)


def summed_columns(names: Iterable[str]) -> list[str]:
    counted = {"jobs", "jobs_started", "amount", *(each.name for each in MEASURES)}
    return [name for name in names if "_hours" in name or name in counted]


def frame_of(database: "Connection", title: str, *, with_totals: bool = True) -> Frame:
    """Streams the query that was last executed, and closes the database after it."""
    names = [column[0] for column in database.description or ()]

    def rows() -> Iterator[Sequence[Any]]:
        with database:
            while names and (batch := database.fetchmany(10_000)):
                yield from batch

    return Frame(title, names, rows(), summed_columns(names) if with_totals else ())
