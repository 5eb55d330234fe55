"""A table of rows to be shown or exported, with its title, totals and notes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from corehours.errors import UsageError
from corehours.measures import MEASURES
from corehours.site.spelling import nearest

if TYPE_CHECKING:
    from corehours.engine.database import Connection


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
        rows, notes = self.rows, [self.note]
        for caveat in CAVEATS[1:]:  # its flag is left out, so it is said in words
            flags = [self.names.index(flag) for flag in caveat.flags if flag in self.names and flag not in names]
            if flags and any(map(caveat.marks, names)):
                rows = list(rows)
                notes += [caveat.note] if any(row[flag] for row in rows for flag in flags) else []
        chosen = ([row[place] for place in places] for row in rows)
        return replace(self, names=names, rows=chosen, main=names, note="\n".join(filter(None, notes)))


class Caveat(NamedTuple):
    """How a figure is marked where a flag of its row says that it is not exact."""

    flags: tuple[str, ...]
    columns: str  # a pattern
    sign: str
    note: str

    def marks(self, column: str) -> bool:
        return bool(re.fullmatch(self.columns, column))


WAITING = r"(idle_while_)?waiting_.*(hours|pct)|(cores|gpus)_waiting"
CAVEATS = (
    Caveat(("is_partial",), "core_hours|used", "≥", "Partial: records are missing, so these hours are a lower bound."),
    Caveat(("is_estimate", "is_waiting_estimate"), WAITING, "≈", "Waits are estimated from snapshots."),
    Caveat(("is_upper_bound", "is_waiting_upper_bound"), WAITING, "≤", "Waits include holds and dependencies."),
    Caveat(("is_upper_bound",), "entitled_hours", "≤", "Capacity is unknown, so no downtime is taken off."),
)


def summed_columns(names: Iterable[str]) -> list[str]:
    counted = {"jobs", "amount", *(each.name for each in MEASURES)}
    return [name for name in names if "_hours" in name or name.startswith("jobs_") or name in counted]


def frame_of(database: "Connection", title: str, *, with_totals: bool = True) -> Frame:
    """A frame that streams the rows of the query that was last executed, and closes the database after them."""
    names = [column[0] for column in database.description or ()]

    def rows() -> Iterator[Sequence[Any]]:
        with database:
            while names and (batch := database.fetchmany(10_000)):
                yield from batch

    return Frame(title, names, rows(), summed_columns(names) if with_totals else ())
