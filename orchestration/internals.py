"""The calls for which Dagster has no public API. They are why `pyproject.toml` caps its minor version."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import dagster as dg
from dagster._core.definitions.source_asset import SYSTEM_METADATA_KEY_SOURCE_ASSET_OBSERVATION

if TYPE_CHECKING:
    from starlette.applications import Starlette

STAY_IN_WAL = "pragma journal_mode = wal; select count(*) from sqlite_master"
UNCHANGING = "corehours"  # as a version: fingerprints, not Dagster, tell what is stale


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


def tag_run(instance: dg.DagsterInstance, run_id: str, tags: dict[str, str]) -> None:
    instance.add_run_tags(run_id, tags)


def fail_run(instance: dg.DagsterInstance, run: dg.DagsterRun, cause: str) -> None:
    instance.report_run_failed(run, cause)


def delete_run(instance: dg.DagsterInstance, run_id: str) -> None:
    """Dagster empties the run's own SQLite file, but leaves it on disk."""
    instance.delete_run(run_id)
    for shard in Path(instance.root_directory).glob(f"history/runs/{run_id}.db*"):
        shard.unlink(missing_ok=True)


def latest_records(instance: dg.DagsterInstance, key: dg.AssetKey, *, is_monthly: bool) -> list[dg.EventLogRecord]:
    """The latest materialization of each month, or of the asset."""
    if not is_monthly:
        return list(instance.fetch_materializations(key, 1).records)
    ids = list(instance.get_latest_storage_id_by_partition(key, dg.DagsterEventType.ASSET_MATERIALIZATION).values())
    if not ids:
        return []
    return list(instance.fetch_materializations(dg.AssetRecordsFilter(key, storage_ids=ids), len(ids)).records)


def latest_materializations(
    instance: dg.DagsterInstance, key: dg.AssetKey, *, is_monthly: bool
) -> dict[str | None, dg.AssetMaterialization]:
    found = (record.asset_materialization for record in latest_records(instance, key, is_monthly=is_monthly))
    return {each.partition: each for each in found if each}


def failed_months(instance: dg.DagsterInstance, key: dg.AssetKey, months: dg.PartitionsDefinition) -> list[str]:
    statuses = instance.get_status_by_partition(key, months.get_partition_keys(), months) or {}
    return [month for month, status in statuses.items() if status and status.value == "FAILED"]


def materialization(
    key: dg.AssetKey, month: str | None, version: str, inputs: Sequence[dg.AssetKey], metadata: Mapping[str, float]
) -> dg.AssetMaterialization:
    """Tagged as synced with its inputs for good. Dagster would mark every month as unsynced when a log grows."""
    return dg.AssetMaterialization(
        key, partition=month, metadata={**metadata, "fingerprint": version}, tags=_synced(month, inputs)
    )


def has_version(told: dg.AssetMaterialization, version: str, inputs: Sequence[dg.AssetKey]) -> bool:
    stated = told.metadata.get("fingerprint")
    return stated is not None and stated.value == version and told.tags == _synced(told.partition, inputs)


def _synced(month: str | None, inputs: Sequence[dg.AssetKey]) -> dict[str, str]:
    tags = {"dagster/code_version": UNCHANGING}
    if month is None:  # months are compared by their event pointers instead
        tags["dagster/data_version"] = UNCHANGING
    for key in inputs:
        tags[f"dagster/input_data_version/{key.to_user_string()}"] = UNCHANGING
        tags[f"dagster/input_event_pointer/{key.to_user_string()}"] = "NULL"
    return tags


def silent_output(context: dg.AssetExecutionContext, key: dg.AssetKey) -> dg.Output[None]:
    """Lets the steps downstream run, and logs no materialization. Leaving the output out would skip them."""
    return dg.Output(
        None, context.output_for_asset_key(key), metadata={SYSTEM_METADATA_KEY_SOURCE_ASSET_OBSERVATION: True}
    )


def first_failure(instance: dg.DagsterInstance, run_id: str) -> str | None:
    for entry in instance.all_logs(run_id, of_type=dg.DagsterEventType.STEP_FAILURE):
        error = entry.get_dagster_event().step_failure_data.error
        return f"{entry.step_key}: {(error.cause or error).message.strip() if error else entry.message}"
    return None


@contextmanager
def web_app(module_name: str) -> Iterator["Starlette"]:
    """What `dagster-webserver` serves. That command cannot be put behind a guard without opening a second port."""
    from dagster._core.workspace.context import WorkspaceProcessContext
    from dagster._core.workspace.load_target import ModuleTarget
    from dagster_webserver.app import create_app_from_workspace_process_context

    target = ModuleTarget(module_name, None, str(Path.cwd()), None)
    with (
        dg.DagsterInstance.get() as instance,
        WorkspaceProcessContext(instance, target, version=dg.__version__, code_server_log_level="error") as workspace,
    ):
        yield create_app_from_workspace_process_context(workspace)
