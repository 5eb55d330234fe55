"""Makes a run's events cheaper. For each one, Dagster would open SQLite, compile its statements and sync."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import dagster as dg
from dagster._core.storage.event_log import SqliteEventLogStorage  # the name by which `dagster.yaml` knows it
from sqlalchemy import Connection, create_engine

BUSY_SECONDS = 30


@contextmanager
def held_open(instance: dg.DagsterInstance, this_run: str) -> Iterator[None]:
    """Any other kind of storage is left as it is."""
    storage = instance.event_log_storage
    if not isinstance(storage, SqliteEventLogStorage):
        yield
        return
    instance.all_logs(this_run)  # makes the run's own database
    addresses = map(storage.conn_string_for_shard, ("index", this_run))
    index, own = (create_engine(address, connect_args={"timeout": BUSY_SECONDS}) for address in addresses)
    connect_anew = storage.run_connection

    def run_connection(run_id: str | None = None) -> AbstractContextManager[Connection]:
        return own.begin() if run_id == this_run else connect_anew(run_id)

    storage.index_connection, storage.run_connection = index.begin, run_connection  # type: ignore[method-assign]
    try:
        yield
    finally:
        del storage.index_connection, storage.run_connection
        index.dispose()
        own.dispose()
