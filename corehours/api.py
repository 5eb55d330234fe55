"""A site, for a Python program. Tables and reports come as pandas DataFrames."""

import os
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pyarrow as pa

from corehours.errors import LOG, Failure, UsageError
from corehours.monitoring.staleness import staleness
from corehours.output.frame import StoredRows
from corehours.output.legend import with_marks_in_words
from corehours.output.reports import make_report
from corehours.output.rollups import RollupRequest
from corehours.output.selection import Filter
from corehours.output.tables import BUILT, all_tables, answering
from corehours.site import directory
from corehours.site.spelling import nearest
from corehours.tables import INTEGER, MONEY, NUMBER

Period = Literal["day", "week", "month", "quarter", "year", "fiscal-year"]
Names = str | Iterable[str | None]


class Site:
    """Each call reads the site as it then is."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __repr__(self) -> str:
        return f"corehours.open({str(self.path)!r})"

    def table(self, name: str) -> pd.DataFrame:
        """Every row of a table of the data dictionary."""
        names = [table.name for table in all_tables()]
        if (name := name.replace("-", "_")) not in names:
            raise UsageError(f"there is no table {name!r}{nearest(name, names)}")
        return self.query(f"from {name}")

    def query(self, sql: str, parameters: Sequence[object] | Mapping[str, object] | None = None) -> pd.DataFrame:
        """DuckDB's SQL over the tables, by name. Parameters fill `?` or `$name`."""
        with answering(self._built(), sql, parameters) as database:
            return database.df()

    def report(
        self,
        name: str,
        by: Names = (),
        period: Period | None = None,
        *,
        month: str | None = None,
        first: str | None = None,
        last: str | None = None,
        cluster: str | None = None,
        group: str | None = None,
        where: Mapping[str, Names | None] | None = None,
        top: int | None = None,
        measure: str | None = None,
        wide: bool = False,
    ) -> pd.DataFrame:
        """As `corehours report`, whose --from and --to are `first` and `last`. Its note is in `attrs["note"]`."""
        accepted = {key: _several(values) for key, values in (where or {}).items()}
        if empty := [key for key, values in accepted.items() if not values]:
            raise UsageError(f"`where` gives no value for {empty[0]}")
        conditions = tuple((key, value) for key, values in accepted.items() for value in values)
        wanted = Filter.of_months(month, first, last, cluster, group)
        frame = make_report(
            self._built(), name, wanted, RollupRequest(_several(by), conditions, period, top, measure, wide)
        )
        if isinstance(rows := frame.rows, StoredRows):
            with rows.database as database:
                stored = database.sql(rows.query(frame.names), params=rows.parameters).to_arrow_table()
            table = pd.DataFrame({name: _from_arrow(stored[name]) for name in frame.names})
        else:
            table = pd.DataFrame(list(map(_without_decimals, rows)), columns=list(frame.names))
        table.attrs["note"] = with_marks_in_words(frame).note if frame.unit else frame.note
        figures = {column.name for each in BUILT for column in each.columns if column.type in (INTEGER, NUMBER, MONEY)}
        return table.astype({name: float for name in figures.intersection(table) if table[name].isna().all()})

    def run(self) -> None:
        """As `corehours run`, in a process of its own, so that Dagster and its workers stay out of yours."""
        code = "from corehours.cli.app import main; main()"
        command = [sys.executable, "-P", "-c", code, "run", "--data", str(self.path)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            kind = UsageError if done.returncode == UsageError.exit_status else Failure
            raise kind(done.stderr.strip().removeprefix("Error: "))
        for line in done.stderr.splitlines():
            LOG.warning(line)

    def _built(self) -> directory.SiteDirectory:
        site = directory.SiteDirectory.open(self.path)
        if warning := staleness(site):
            LOG.warning(warning)
        return site


def open(path: str | os.PathLike[str] | None = None) -> Site:
    """The site in a directory. Default: `COREHOURS_DATA`, else `./data`."""
    return Site(directory.SiteDirectory.open(None if path is None else Path(path).expanduser()).root)


def _from_arrow(column: pa.ChunkedArray) -> "pd.Series[Any]":
    """The column, typed as if its values had come one by one, which takes six times as long."""
    if column.null_count == len(column) or pa.types.is_decimal(column.type) or pa.types.is_list(column.type):
        return pd.Series(_without_decimals(column.to_pylist()))
    return pd.Series(column.to_pandas())


def _without_decimals(values: Iterable[Any]) -> list[Any]:
    return [float(each) if isinstance(each, Decimal) else each for each in values]


def _several(names: Names | None) -> tuple[str, ...]:
    """A missing value is the empty name, as on the command line."""
    listed = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return tuple("" if pd.isna(each) else str(each) for each in listed)
