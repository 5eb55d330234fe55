"""Every public table of a site, by name."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from corehours.billing.allocation_credits.models import ALLOCATION_USE
from corehours.billing.budgets.models import BUDGETING
from corehours.billing.charges.models import BILLING
from corehours.billing.owner_shares.models import OWNER_SHARES
from corehours.capacity.models import CAPACITY_SPANS
from corehours.coverage.models import COVERAGE
from corehours.engine import database as db
from corehours.errors import Failure, UsageError
from corehours.formats import registry
from corehours.ledger.jobs.models import JOBS
from corehours.ledger.problems.models import PROBLEMS
from corehours.ledger.storage.models import STORAGE_USAGE
from corehours.ledger.usage.models import USAGE
from corehours.reports.groups.models import GROUPS
from corehours.reports.models import REPORTS
from corehours.site.directory import SiteDirectory
from corehours.tables import Table

BUILT = (
    *(PROBLEMS, COVERAGE, JOBS, USAGE, STORAGE_USAGE, CAPACITY_SPANS, *REPORTS, GROUPS),
    *(*BILLING, *BUDGETING, ALLOCATION_USE, OWNER_SHARES),
)

# A query with one of these words may list tables that it does not name.
LISTING_WORDS = ("show", "describe", "information_schema", "duckdb_", "pragma")


def all_tables() -> list[Table]:
    return [*(each.table for each in registry.formats()), *BUILT]


def open_tables(site: SiteDirectory, query: str = "") -> db.Connection:
    """A database with the site's public tables as views; given a user's query, only those that it may name.

    Formats are slow to import, and every file that is offered is checked.
    """
    wants_all = not query or any(word in query.lower() for word in LISTING_WORDS)
    parsed = [registry.load(name).table for name in registry.NAMES if wants_all or name in query.lower()]
    named = [table for table in BUILT if wants_all or table.name in query.lower()]
    return db.opened(site.store.views(*parsed, *named), site.zone)


@contextmanager
def answering(site: SiteDirectory, query: str, parameters: object = None) -> Iterator[db.Connection]:
    """A database that has executed a user's query. Its errors become ours, also while rows are fetched."""
    with open_tables(site, query) as database:
        try:
            if not database.extract_statements(query):
                raise UsageError("the query is empty")
            yield database.execute(query, parameters)
        except duckdb.ProgrammingError as error:
            raise UsageError(str(error)) from None
        except duckdb.Error as error:
            raise Failure(str(error)) from None
