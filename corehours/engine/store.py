"""Where a site's built tables lie, and how to ask about them."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from corehours.engine import database as db
from corehours.engine.checksums import signature_of
from corehours.engine.database import Files, Row
from corehours.engine.files import Footer, footers, listing, path_of
from corehours.tables import Table

# The one file of a table that has no rows, so that a query of `*.parquet` still works.
EMPTY = "empty"
# The one file of a table that is not monthly.
WHOLE = "all"


@dataclass(frozen=True)
class Store:
    root: Path

    def folder(self, table: Table) -> Path:
        return path_of(self.root, table.folder, table.name)

    def path(self, table: Table, name: str) -> Path:
        return path_of(self.folder(table), f"{name}.parquet")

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

    def fetch(self, query: str, *tables: Table, **parameters: object) -> list[Row]:
        """Callers must not change the rows: the checks, the page and `run`'s summary ask the same, and share them."""
        versions = [(path, signature_of(path)) for table in tables for path in self.files(table).paths]
        if (question := (query, *parameters.items(), *versions)) not in self._answers:
            with self.opened(*tables) as database:
                self._answers[question] = db.fetch(database, query, **parameters)
        return self._answers[question]

    @contextmanager
    def opened(self, *tables: Table) -> Iterator[db.Connection]:
        """The tables as views. Starting DuckDB takes longer than most questions, so they share one."""
        with self._engine.cursor() as database:
            own = f"asking_{uuid.uuid4().hex}"  # it is never committed, so nothing is left behind
            database.execute(f"begin; create schema {own}; set search_path = '{own},main'")
            database.execute("set timezone = 'UTC'; set enable_progress_bar = false")
            db.offer(database, self.views(*tables))
            yield database

    @cached_property
    def _engine(self) -> db.Connection:
        return db.connect()

    @cached_property
    def _answers(self) -> dict[object, list[Row]]:
        return {}
