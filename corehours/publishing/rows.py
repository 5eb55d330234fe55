"""The rows that balances and metrics are made from. They are those of `corehours report`, with the same marks."""

from corehours.coverage.file_systems import records_until
from corehours.engine.database import Row
from corehours.months import month_of, now
from corehours.output.selection import Filter, select
from corehours.site.directory import SiteDirectory
from corehours.tables import Table


def latest_month(site: SiteDirectory) -> str:
    """This month; or, if no record reaches it yet, the last that one does. Nothing is known of the months after it."""
    reached = records_until(site)
    return month_of(min(reached - 1, now()) if reached else now(), site.zone)


def rows_of(site: SiteDirectory, table: Table) -> list[Row]:
    """A table's rows; of a monthly table, those of the latest month."""
    month = latest_month(site) if "month" in table.names else None
    frame = select(site, table, Filter(month, month))
    return [dict(zip(frame.names, row, strict=True)) for row in frame.rows]
