"""The calls for which Dagster has no public API. They are why `pyproject.toml` caps its minor version."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import dagster as dg

if TYPE_CHECKING:
    from starlette.applications import Starlette


def open_instance(home: Path) -> dg.DagsterInstance:
    return dg.DagsterInstance.from_config(str(home))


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
