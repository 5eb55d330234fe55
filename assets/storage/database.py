"""DuckDB, kept offline, with Parquet files and small lists of rows offered to queries as views."""

import glob
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from assets.storage.tables import INSTANT, NUMBER, Table

Connection = duckdb.DuckDBPyConnection
Row = dict[str, Any]


@dataclass(frozen=True)
class Files:
    """A view of Parquet files."""

    table: Table
    paths: Sequence[Path]


@dataclass(frozen=True)
class Rows:
    """A view of a few rows held in Python. Instants are given as epoch seconds."""

    types: Mapping[str, str]
    values: Sequence[Sequence[object]]


@cache
def script(package_file: str, name: str) -> str:
    """The text of `name`.sql, which lies beside the calling module."""
    return Path(package_file).with_name(f"{name}.sql").read_text(encoding="utf-8")


def connect(zone: str = "UTC", **settings: str | int) -> Connection:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config={**offline, **settings})
    database.execute("set timezone = $zone", {"zone": zone})
    database.execute("set enable_progress_bar = false")
    database.execute(script(__file__, "macros"))
    return database


def set_variables(database: Connection, variables: Mapping[str, object]) -> None:
    """Values that the statements of a script read with `getvariable`. Unlike parameters, they work inside views."""
    for name, value in variables.items():
        database.execute(f"set variable {name} = $value", {"value": value})


def offer(database: Connection, views: Mapping[str, Files | Rows]) -> None:
    for name, view in views.items():
        if isinstance(view, Rows):
            rows = json.dumps([dict(zip(view.types, row, strict=True)) for row in view.values])
            shape = json.dumps([{column: NUMBER if kind == INSTANT else kind for column, kind in view.types.items()}])
            set_variables(database, {f"{name}_rows": rows})
            columns = ", ".join(
                f"to_timestamp({column}) as {column}" if kind == INSTANT else column
                for column, kind in view.types.items()
            )
            unpacked = f"select unnest(from_json(getvariable('{name}_rows'), '{shape}'), max_depth := 2)"
            database.execute(f"create table {name} as select {columns} from ({unpacked})")
        elif view.paths:
            set_variables(database, {f"{name}_files": [glob.escape(str(path)) for path in view.paths]})
            files = f"read_parquet(getvariable('{name}_files'), hive_partitioning = false)"
            database.execute(f"create view {name} as from {files}")
        else:
            columns = ", ".join(f'null::{column.type} as "{column.name}"' for column in view.table.columns)
            database.execute(f"create view {name} as select {columns} where false")


def define(database: Connection, scripts: Iterable[tuple[str, str]]) -> None:
    """Runs each script. Its last statement is a query, which later scripts see under the given name."""
    for name, text in scripts:
        *steps, query = database.extract_statements(text)
        for step in steps:
            database.execute(step)
        database.execute(f"create view {name} with (defer_binding) as {query.query}")


def fetch(database: Connection, query: str, **parameters: object) -> list[Row]:
    result = database.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
