"""The calls for which Dagster has no public API. They are why `pyproject.toml` caps its minor version."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dagster as dg
import sqlalchemy
from alembic.config import Config
from alembic.script import ScriptDirectory
from dagster._core.storage.event_log.sqlite import sqlite_event_log
from dagster._core.storage.runs.sqlite import sqlite_run_storage
from dagster._core.storage.schedules.sqlite import sqlite_schedule_storage

if TYPE_CHECKING:
    from starlette.applications import Starlette

DATA_VERSION_TAG = "dagster/data_version"

_load_migrations = ScriptDirectory.from_config
_migrations: dict[str | None, ScriptDirectory] = {}  # by their folder


def open_instance(home: Path) -> dg.DagsterInstance:
    return dg.DagsterInstance.from_config(str(home))


@contextmanager
def sparing_repeats() -> Iterator[None]:
    """Has Dagster make once what it would make again and again. Only for a command's own process.

    It makes several engines for every event, each of which compiles its statements anew. And it loads all its
    migrations twelve times to set up an instance.
    """
    engines: dict[str, sqlalchemy.Engine] = {}

    def kept_engine(url: str, poolclass: object, **options: Any) -> sqlalchemy.Engine:
        if url not in engines:
            engine = engines[url] = sqlalchemy.create_engine(url, **options)
            sqlalchemy.event.listen(engine, "connect", _sync_seldom)
            stack.callback(engine.dispose)
            vars(engine)["dispose"] = lambda: None  # Dagster calls it after every use
        return engines[url]

    with ExitStack() as stack:
        for names in map(vars, (sqlite_event_log, sqlite_run_storage, sqlite_schedule_storage)):
            stack.callback(names.update, create_engine=names["create_engine"])
            names.update(create_engine=kept_engine)
        stack.callback(setattr, ScriptDirectory, "from_config", vars(ScriptDirectory)["from_config"])
        ScriptDirectory.from_config = _kept_migrations  # type: ignore[method-assign]
        yield


def _kept_migrations(config: Config) -> ScriptDirectory:
    location = config.get_main_option("script_location")
    return _migrations.get(location) or _migrations.setdefault(location, _load_migrations(config))


def _sync_seldom(connection: sqlite3.Connection, record: object) -> None:
    """A power cut may cost the last events, but no more. Dagster itself would sync each table that it makes."""
    connection.executescript("pragma synchronous = normal; pragma journal_mode = wal")


def data_versions(instance: dg.DagsterInstance, key: dg.AssetKey) -> dict[str, str]:
    """The version of each month's latest materialization. The public API would unpack every event for it."""
    kind = dg.DagsterEventType.ASSET_MATERIALIZATION
    tags = instance.event_log_storage.get_latest_tags_by_partition(key, kind, [DATA_VERSION_TAG])
    return {month: own[DATA_VERSION_TAG] for month, own in tags.items()}


def fail_run(instance: dg.DagsterInstance, run: dg.DagsterRun, cause: str) -> None:
    instance.report_run_failed(run, cause)


def delete_run(instance: dg.DagsterInstance, run_id: str) -> None:
    """Dagster empties the run's own SQLite file, but leaves it on disk."""
    instance.delete_run(run_id)
    for shard in Path(instance.root_directory).glob(f"history/runs/{run_id}.db*"):
        shard.unlink(missing_ok=True)


@contextmanager
def web_app(module_name: str) -> Iterator["Starlette"]:
    """What `dagster-webserver` serves. That command cannot be put behind a guard without opening a second port."""
    from dagster._core.workspace.context import WorkspaceProcessContext
    from dagster._core.workspace.load_target import ModuleTarget
    from dagster_webserver.app import create_app_from_workspace_process_context

    target = ModuleTarget(module_name, None, str(Path.cwd()), None)
    with (
        dg.DagsterInstance.get() as instance,
        WorkspaceProcessContext(
            instance, target, version=dg.__version__, code_server_log_level="critical"
        ) as workspace,
    ):
        yield create_app_from_workspace_process_context(workspace)
