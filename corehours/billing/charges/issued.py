"""Closed months as the inputs of models. A closed month reads its own files; the one after the latest reads all."""

from collections.abc import Callable, Iterator

from corehours.archive.closed import Closing, closings, issued
from corehours.engine.inputs import Months, Part, Parts, Stored, given
from corehours.engine.sql import Script, script
from corehours.months import shift
from corehours.site.directory import SiteDirectory
from corehours.tables import TEXT, Table


def settling_month(closed: dict[str, Closing]) -> str | None:
    """The month in which closed ones are adjusted: the one after the latest closed month."""
    return shift(max(closed), 1) if closed else None


def closed_for(closed: dict[str, Closing], month: str) -> list[Closing]:
    """The closed months that a month reads: itself if it is closed, all if it follows the latest, else none."""
    if month in closed:
        return [closed[month]]
    return list(closed.values()) if month == settling_month(closed) else []


def frozen(view: str, table: Callable[[], Table]) -> Stored:
    """A view of a table's rows as they were issued, of the closed months that each month reads."""

    def choose(site: SiteDirectory, months: Months) -> Parts:
        closed = closings(site)
        parts: dict[str, list[Part]] = {month: [] for month in months}
        for month in months:
            for closing in closed_for(closed, month):
                paths = issued(site.closed, table(), [closing.month]).paths
                parts[month] += [Part(path, (closing.closed_at, closing.digests)) for path in paths]
        return parts

    return Stored(view, table, choose, may_be_older=True)


@given(month=TEXT, closed_month=TEXT, cluster=TEXT, present_name=TEXT)
def renames(site: SiteDirectory, months: Months) -> Iterator[tuple[str, ...]]:
    """For each month, the clusters that were renamed since a closed month that it reads, with their present names."""
    closed = closings(site)
    for month in months:
        for closing in closed_for(closed, month):
            yield from ((month, closing.month, *names) for names in closing.renamed.items())


def renamed(rows: str, view: str) -> Script:
    """The script that gives the closed months' view `rows` under its clusters' present names, as `view`."""
    return script("billing/charges/renamed", view, rows=rows)
