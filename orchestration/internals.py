"""The calls for which Dagster has no public API. They are why `pyproject.toml` caps its minor version."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import dagster as dg

if TYPE_CHECKING:
    from starlette.applications import Starlette

STAY_IN_WAL = "pragma journal_mode = wal; select count(*) from sqlite_master"


def open_instance(home: Path) -> dg.DagsterInstance:
    return dg.DagsterInstance.from_config(str(home))


@contextmanager
def logs_kept_open(home: Path, run_id: str) -> Iterator[None]:
    """Dagster connects anew for every event, and SQLite rewrites a database whenever its last connection closes."""
    index = home / "history" / "runs" / "index.db"
    with ExitStack() as connections:
        for path in (index, index.with_stem(run_id)) if index.exists() else ():
            with suppress(sqlite3.Error):  # Dagster will meet the same fault, and report it
                connections.enter_context(closing(sqlite3.connect(path))).executescript(STAY_IN_WAL)
        yield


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
