"""What a model can read: stored files, or rows that Python gives. Each is a view in the model's SQL."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from corehours.engine.database import Files, Rows
from corehours.engine.files import fingerprint, read_footer
from corehours.engine.store import WHOLE
from corehours.tables import Table

if TYPE_CHECKING:
    from corehours.site.directory import SiteDirectory

Months = Sequence[str]
GiveRows = Callable[["SiteDirectory", Months], Iterable[Sequence[object]]]


class Part(NamedTuple):
    """A file that a month is built from."""

    path: Path
    version: object = None  # changes with all that the month reads of it. None: ask the file's footer


Parts = Mapping[str, Sequence[Part]]  # by month


class Offer(NamedTuple):
    """What one input has for one month."""

    view: Files | Rows
    version: Callable[[], object]  # asked only by builds, which spares a roll-up the footers


@dataclass(frozen=True, eq=False)
class Stored:
    """Files of a table, chosen for each month."""

    name: str
    table: Callable[[], Table]  # asked late, since a format's table comes with its reader
    choose: Callable[["SiteDirectory", Months], Parts]
    upstream: tuple[str, ...] = ()  # the tables that `choose` looks at
    may_be_older: bool = False

    def offers(self, site: "SiteDirectory", months: Months) -> dict[str, Offer]:
        chosen, table = self.choose(site, months), self.table()
        offers = {}
        for month in months:
            parts = chosen.get(month, ())
            files = Files(table, [part.path for part in parts], self.may_be_older)
            offers[month] = Offer(files, partial(_versions, parts, month))
        return offers


def _versions(parts: Sequence[Part], month: str) -> list[str]:
    """Without the files' names, so that merging small files rebuilds nothing."""
    versions: list[object] = []
    for part in parts:
        if part.version is not None:
            versions += part.version if isinstance(part.version, list) else [part.version]
        elif footer := read_footer(part.path):
            is_own = month in (part.path.stem, WHOLE) or footer.digests is None
            versions.append(footer.content if is_own else (footer.digests or {}).get(month))
    return sorted(str(each) for each in versions if each is not None)


@dataclass(frozen=True, eq=False)
class Given:
    """A few rows from the site's settings, or worked out from small tables. They are their own fingerprint."""

    name: str
    columns: Mapping[str, str]  # if the first is `month`, each month of a model gets only its own rows
    rows: GiveRows
    upstream: tuple[str, ...] = ()  # the tables that `rows` looks at

    def offers(self, site: "SiteDirectory", months: Months) -> dict[str, Offer]:
        rows = list(self.rows(site, months))
        if next(iter(self.columns)) != "month" or WHOLE in months:
            version = fingerprint(self.columns, rows)
            return dict.fromkeys(months, Offer(Rows(self.columns, rows), lambda: version))
        by_month = defaultdict(list)
        for row in rows:
            by_month[row[0]].append(row)
        views = {month: Rows(self.columns, by_month[month]) for month in months}
        return {month: Offer(view, partial(_version_of, view)) for month, view in views.items()}


def _version_of(view: Rows) -> str:
    return fingerprint(view.types, [*map(tuple, view.values)])


Input = Stored | Given


def given(*upstream: str, **columns: str) -> Callable[[GiveRows], Given]:
    """Makes a function an input of its own name. Instants are given as epoch seconds."""
    return lambda rows: Given(rows.__name__, columns, rows, upstream)


@cache
def stored(table: Table, name: str | None = None) -> Stored:
    """The month's own file of a monthly table, and all files otherwise. A bare table among `reads` means this."""

    def choose(site: "SiteDirectory", months: Months) -> Parts:
        parts = [Part(path) for path in site.store.files(table).paths]
        if table.is_monthly and WHOLE not in months:
            return {part.path.stem: [part] for part in parts}
        return dict.fromkeys(months, parts)

    return Stored(name or table.name, lambda: table, choose, (table.name,))


def every_month(table: Table, name: str | None = None) -> Stored:
    def choose(site: "SiteDirectory", months: Months) -> Parts:
        return dict.fromkeys(months, tuple(map(Part, site.store.files(table).paths)))

    return Stored(name or table.name, lambda: table, choose, (table.name,))


def reaching(table: Table, name: str | None = None) -> Stored:
    """The files whose footers have a digest for the month."""

    def choose(site: "SiteDirectory", months: Months) -> Parts:
        parts = defaultdict(list)
        for stem, footer in site.store.footers(table).items():
            for month, digest in (footer.digests or {}).items():
                parts[month].append(Part(site.store.path(table, stem), digest))
        return parts

    return Stored(name or table.name, lambda: table, choose, (table.name,))


def no_rows(name: str, table: Table) -> Stored:
    """Only the table's columns, for `union all by name`."""
    return Stored(name, lambda: table, lambda site, months: {})
