"""DuckDB, kept offline, with Parquet files and small lists of rows offered to queries as views."""

import glob
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from corehours.engine import checksums
from corehours.measures import JOB_SIZES
from corehours.tables import INSTANT, NUMBER, Table

Connection = duckdb.DuckDBPyConnection
Row = dict[str, Any]


@dataclass(frozen=True)
class Files:
    """A view of Parquet files."""

    table: Table
    paths: Sequence[Path]
    may_be_older: bool = False  # written by any release, so that their columns may differ from the table's


@dataclass(frozen=True)
class Rows:
    """A view of a few rows held in Python. Instants are given as epoch seconds."""

    types: Mapping[str, str]
    values: Sequence[Sequence[object]]


_BANDS = " ".join(f"when cores <= {size.most_cores} then '{size.name}'" for size in JOB_SIZES)
MACROS = Path(__file__).with_name("macros.sql").read_text(encoding="utf-8")
MACROS += f"create macro job_size(cores) as case {_BANDS} end"


def connect(zone: str = "UTC", **settings: str | int) -> Connection:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config={**offline, **settings})
    database.execute("set timezone = $zone", {"zone": zone})
    database.execute("set enable_progress_bar = false")
    database.execute(MACROS)
    return database


def set_variables(database: Connection, variables: Mapping[str, object]) -> None:
    """Values that the statements of a script read with `getvariable`. Unlike parameters, they work inside views."""
    for name, value in variables.items():
        database.execute(f"set variable {name} = $value", {"value": value})


def opened(views: Mapping[str, Files | Rows], zone: str = "UTC") -> Connection:
    database = connect(zone)
    offer(database, views)
    return database


def offer(database: Connection, views: Mapping[str, Files | Rows]) -> None:
    for name, view in views.items():
        if isinstance(view, Rows):
            _offer_rows(database, name, view)
        else:
            _offer_files(database, name, view)


def _offer_rows(database: Connection, name: str, view: Rows) -> None:
    if not view.values:
        database.execute(f"create table {name} ({', '.join(f'{each} {kind}' for each, kind in view.types.items())})")
        return
    columns = ", ".join(f"{_unpacked(kind)} as {column}" for column, kind in view.types.items())
    lists = [json.dumps(values) for values in zip(*view.values, strict=True)]  # far quicker than binding each value
    database.execute(f"create table {name} as select {columns}", lists)


def _unpacked(kind: str) -> str:
    """The values of one column, from a parameter that lists them as JSON."""
    if kind == INSTANT:
        return f"to_timestamp({_unpacked(NUMBER)})"
    return f"unnest(from_json(?, '{json.dumps([kind])}'))"


def _offer_files(database: Connection, name: str, view: Files) -> None:
    columns = ", ".join(f'null::{column.type} as "{column.name}"' for column in view.table.columns)
    query = f"select {columns} where false"
    for path in view.paths:
        checksums.check(path)
    if view.paths:
        stored = _reading(database, name, view.paths, by_name=view.may_be_older)
        query = f"{query} union all by name {stored}" if view.may_be_older else stored
    database.execute(f"create view {name} with (defer_binding) as {query}")


def read_back(database: Connection, name: str, paths: Sequence[Path]) -> None:
    """Points a view at the files to which its rows have just been written."""
    database.execute(f"create or replace view {name} with (defer_binding) as {_reading(database, name, paths)}")


def _reading(database: Connection, name: str, paths: Sequence[Path], *, by_name: bool = False) -> str:
    set_variables(database, {f"{name}_files": [glob.escape(str(path)) for path in paths]})
    return f"from read_parquet(getvariable('{name}_files'), hive_partitioning = false, union_by_name = {by_name})"


def define(database: Connection, scripts: Iterable[tuple[str, str]]) -> None:
    """Runs each script. Its last statement is a query, which later scripts see under the given name."""
    for name, text in scripts:
        steps, end, query = text.rpartition(";\n")
        database.execute(f"{steps}{end}create or replace view {name} with (defer_binding) as {query}")


def fetch(database: Connection, query: str, **parameters: object) -> list[Row]:
    result = database.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
