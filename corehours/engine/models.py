"""How a built table is declared: its columns, its key, what it reads, its SQL, and whether it is monthly."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from corehours.engine.inputs import Input, stored
from corehours.engine.sql import Script, script
from corehours.months import UNDATED
from corehours.tables import Table

if TYPE_CHECKING:
    from corehours.site.directory import SiteDirectory

FindMonths = Callable[["SiteDirectory"], Iterable[str]]

# The digests of a table that is one file, so that a month which reads it depends only on its own rows.
BY_OWN_MONTH = "engine/month_digests"


class ByKind(NamedTuple):
    """A large table as two views: its many rows, and the few kinds that hold their month and most of their texts.

    It is written without joining them, so a text is handled once for each kind and not once for each row.
    """

    rows: str
    kinds: str
    number: str  # the only column that both have. It counts the kinds from 1

    def joined(self, view: str) -> Script:
        """The last script of such a model."""
        return script("engine/by_kind", view, **self._asdict())


@dataclass(frozen=True, eq=False, kw_only=True)
class Recipe:
    """SQL, and all that it can see.

    The SQL of a monthly table builds several months at once. The view `months` lists them, and each row of the
    result says its `month`. A month's rows must not depend on which others are built with it.
    """

    sql: tuple[str | Script, ...]  # the last one gives the rows; declared columns that it lacks are null
    reads: tuple[Table | Input, ...]
    months: FindMonths | None = None  # those to build, if not the months with rows in the first of `reads`
    variables: Mapping[str, object] = field(default_factory=dict)  # constants, for `getvariable`

    def then(self, *sql: str | Script, reads: tuple[Table | Input, ...] = ()) -> "Recipe":
        """The recipe that goes on from this one's views."""
        return replace(self, sql=(*self.sql, *sql), reads=(*self.reads, *reads))

    @property
    def scripts(self) -> list[Script]:
        return [script(each) if isinstance(each, str) else each for each in self.sql]

    @property
    def inputs(self) -> list[Input]:
        return [stored(each) if isinstance(each, Table) else each for each in self.reads]


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(Table, Recipe):
    variants: tuple[Recipe, ...] = ()  # each builds its own `months` instead
    is_needed: Callable[["SiteDirectory"], bool] = lambda site: True  # if not, the table is empty
    # SQL over `result` that gives `month`, `reached` and `digest`: for each file, the months that its rows bear on.
    # It sees a part of the rows at a time, so a digest must be a sum.
    digests: str | None = None
    by_kind: ByKind | None = None
    follows: tuple[Table, ...] = ()  # earlier tables of its pass, whose rows it adds up
    weight: float = 1  # the memory that it needs for each row that it reads, against most models
    may_go_ahead: bool = False  # the rest of its pass need not wait for it, so it takes a worker that would be idle

    @property
    def recipes(self) -> tuple[Recipe, ...]:
        return self, *self.variants

    @property
    def upstream(self) -> set[str]:
        read = {name for recipe in self.recipes for each in recipe.inputs for name in each.upstream}
        return read | {table.name for table in self.follows}


# Models that are built together, a few months at a time. A script that several of them have runs only once, so rows
# that it loads into a table serve them all. Each still lists all its scripts and inputs, and can be built by itself.
Pass = tuple[Model, ...]


def months_with_rows(*tables: Table) -> FindMonths:
    def find(site: "SiteDirectory") -> set[str]:
        months = set()
        for table in tables:
            months |= {month for month, footer in site.store.footers(table).items() if footer.rows}
        return months - {UNDATED}

    return find
