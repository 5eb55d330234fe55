"""Where a site's built tables lie."""

from dataclasses import dataclass
from pathlib import Path

from corehours.engine.database import Files, Row
from corehours.engine.files import Footer, footers, listing
from corehours.tables import Table

# The one file of a table that has no rows, so that a query of `*.parquet` still works.
EMPTY = "empty"
# The one file of a table that is not monthly.
WHOLE = "all"


@dataclass(frozen=True)
class Store:
    root: Path

    def folder(self, table: Table) -> Path:
        return self.root / table.folder / table.name

    def path(self, table: Table, name: str) -> Path:
        return self.folder(table) / f"{name}.parquet"

    def files(self, table: Table, first: str | None = None, last: str | None = None) -> Files:
        paths = listing(self.folder(table), "*.parquet")
        return Files(table, [path for path in paths if (first or "") <= path.stem <= (last or "~")])

    def month_file(self, table: Table, month: str) -> Files:
        return Files(table, listing(self.folder(table), f"{month}.parquet"))

    def views(self, *tables: Table) -> dict[str, Files]:
        return {table.name: self.files(table) for table in tables}

    def footers(self, table: Table) -> dict[str, Footer]:
        return {path.stem: footer for path, footer in footers(self.folder(table)).items() if path.stem != EMPTY}

    def months(self, table: Table) -> list[str]:
        return [path.stem for path in listing(self.folder(table), "[0-9]*.parquet")]

    def rows(self, *tables: Table) -> list[Row]:
        """Of small tables. Callers must not change them."""
        from corehours.engine.parquet import small_rows  # late: commands that only read reports never need Arrow

        return [row for table in tables for path in footers(self.folder(table)) for row in small_rows(path)]
