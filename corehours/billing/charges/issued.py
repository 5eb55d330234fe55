"""Closed months as the inputs of models."""

from collections.abc import Callable

from corehours.archive.closed import Closing, closings, issued
from corehours.engine.inputs import Months, Part, Parts, Stored, given
from corehours.engine.sql import Script, script
from corehours.months import shift
from corehours.site.directory import SiteDirectory
from corehours.tables import TEXT, Table


def settling_month(closed: dict[str, Closing]) -> str | None:
    """The month in which closed ones are adjusted: the one after the latest closed month."""
    return shift(max(closed), 1) if closed else None


def frozen(view: str, table: Callable[[], Table]) -> Stored:
    """A view of a table's rows in each closed month, as the release that closed it wrote them."""

    def choose(site: SiteDirectory, months: Months) -> Parts:
        return {
            month: [Part(path, (each.closed_at, each.digests)) for path in issued(site.closed, table(), [month]).paths]
            for month, each in closings(site).items()
        }

    return Stored(view, table, choose, may_be_older=True)


@given(month=TEXT, cluster=TEXT, present_name=TEXT)
def renames(site: SiteDirectory, months: Months) -> list[tuple[str, ...]]:
    """For each closed month, the clusters that were renamed since, with their present names."""
    return [(month, *names) for month, each in closings(site).items() for names in each.renamed.items()]


def renamed(rows: str, view: str) -> Script:
    """The script that gives the closed months' view `rows` under its clusters' present names, as `view`."""
    return script("billing/charges/renamed", view, rows=rows)
