"""Keeps a command's connections to Dagster's SQLite files open.

Dagster connects anew for every event. SQLite then reads the schema again, and rewrites the file on closing it.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, event


class _Reusable(sqlite3.Connection):
    idle: list["_Reusable"]

    def close(self) -> None:
        self.idle.append(self)


@contextmanager
def reusing_connections(home: Path) -> Iterator[None]:
    idle: dict[str, list[_Reusable]] = defaultdict(list)

    def connect(dialect: object, record: object, arguments: list[str], options: dict[str, Any]) -> _Reusable | None:
        if not arguments or not Path(path := arguments[0]).is_relative_to(home):
            return None
        if idle[path]:
            return idle[path].pop()
        options["check_same_thread"] = False  # it has one user at a time
        connection: _Reusable = sqlite3.connect(path, factory=_Reusable, **options)
        connection.idle = idle[path]
        connection.execute("pragma synchronous = normal")  # a power cut may cost the last events, but no more
        return connection

    event.listen(Engine, "do_connect", connect)
    try:
        yield
    finally:
        event.remove(Engine, "do_connect", connect)
        for connections in idle.values():
            for connection in connections:
                sqlite3.Connection.close(connection)
