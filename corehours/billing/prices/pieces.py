"""All that has a price, as one view: the pieces of `usage`, and those of `storage_usage`."""

from corehours.engine.inputs import Months, Parts, Stored, stored
from corehours.ledger.storage.models import STORAGE_USAGE
from corehours.ledger.usage.models import USAGE
from corehours.site.directory import SiteDirectory
from corehours.tables import Table

TABLES = (USAGE, STORAGE_USAGE)
PIECE = Table(
    USAGE.name,
    USAGE.folder,
    "a piece of usage or of storage",
    (*USAGE.columns, *(each for each in STORAGE_USAGE.columns if each.name not in USAGE.names)),
)


def _files(site: SiteDirectory, months: Months) -> Parts:
    chosen = [stored(table).choose(site, months) for table in TABLES]
    return {month: [part for parts in chosen for part in parts.get(month, ())] for month in months}


# Each table's files lack the other's columns, as an older release's files would.
PIECES = Stored(PIECE.name, lambda: PIECE, _files, tuple(table.name for table in TABLES), may_be_older=True)


def months_of_pieces(site: SiteDirectory) -> list[str]:
    return sorted({month for table in TABLES for month in site.store.months(table)})
