"""The rows that balances and metrics are made from. They are those of `corehours report`, with the same marks."""

from corehours.coverage.file_systems import file_systems
from corehours.coverage.of_clusters import latest_record_of_site
from corehours.engine.database import Row
from corehours.months import instant, month_of, now
from corehours.output.selection import Filter, select
from corehours.site.directory import SiteDirectory
from corehours.tables import Table


def records_until(site: SiteDirectory) -> float | None:
    """The time of the latest record of hours; on a site with only storage, the day of the latest reading."""
    read_days = [each.last_read_on for each in file_systems(site).values()]
    return latest_record_of_site(site) or (instant(max(read_days), site.zone) + 1 if read_days else None)


def latest_month(site: SiteDirectory) -> str:
    """This month; or, if no record reaches it yet, the last that one does. Nothing is known of the months after it."""
    reached = records_until(site)
    return month_of(min(reached - 1, now()) if reached else now(), site.zone)


def rows_of(site: SiteDirectory, table: Table) -> list[Row]:
    """A table's rows; of a monthly table, those of the latest month."""
    month = latest_month(site) if "month" in table.names else None
    frame = select(site, table, Filter(month, month))
    return [dict(zip(frame.names, row, strict=True)) for row in frame.rows]
