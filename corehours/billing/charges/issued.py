"""Closed months as the inputs of models. A closed month reads its own files; the one after the latest reads all."""

from collections.abc import Callable, Iterator

from corehours.archive.closed import Closing, closings, issued
from corehours.engine.inputs import Months, Part, Parts, Stored, given
from corehours.engine.sql import Script, script
from corehours.months import shift
from corehours.site.directory import SiteDirectory
from corehours.tables import TEXT, Table


def settling_month(closed: dict[str, Closing]) -> str | None:
    """The month in which closed ones are adjusted."""
    return shift(max(closed), 1) if closed else None


def closed_for(closed: dict[str, Closing], month: str) -> list[Closing]:
    if month in closed:
        return [closed[month]]
    return list(closed.values()) if month == settling_month(closed) else []


def frozen(name: str, table: Callable[[], Table]) -> Stored:
    def choose(site: SiteDirectory, months: Months) -> Parts:
        closed = closings(site)
        parts: dict[str, list[Part]] = {month: [] for month in months}
        for month in months:
            for closing in closed_for(closed, month):
                paths = issued(site.closed, table(), [closing.month]).paths
                parts[month] += [Part(path, (closing.closed_at, closing.digests)) for path in paths]
        return parts

    return Stored(f"frozen_{name}", table, choose, may_be_older=True)


@given(month=TEXT, closed_month=TEXT, cluster=TEXT, present_name=TEXT)
def renames(site: SiteDirectory, months: Months) -> Iterator[tuple[str, ...]]:
    closed = closings(site)
    for month in months:
        for closing in closed_for(closed, month):
            yield from ((month, closing.month, *names) for names in closing.renamed.items())


def renamed(rows: str, view: str) -> Script:
    return script("billing/charges/renamed", view, rows=rows)
