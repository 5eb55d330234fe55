"""Builds a stage inside its Dagster step, and tells Dagster of each table as soon as it is written.

Dagster records a run's own months by itself. But which months a new record changes is known only after parsing, and
they need not be adjacent. So a step builds every month that is stale, and logs a materialization for the others too.
"""

from collections.abc import Collection, Iterator
from typing import Any

import dagster as dg

from corehours.assets.internals import DATA_VERSION_TAG, data_versions
from corehours.assets.location import CATCH_UP_TAG, Location, site_months
from corehours.assets.specs import inputs_of
from corehours.coverage.feeds import months_reached
from corehours.engine.files import Footer, fingerprint
from corehours.engine.parquet import total_of
from corehours.graph import Step
from corehours.ledger.usage.models import USAGE
from corehours.months import HOUR
from corehours.site.directory import SiteDirectory
from corehours.tables import Table

Event = dg.AssetMaterialization | dg.MaterializeResult[Any]

NO_ROWS = Footer("", None, 0, "no rows")
MOST_RECORDS = 10_000  # that Dagster gives at once


def materialize(context: dg.AssetExecutionContext, location: Location, stage: str) -> Iterator[Event]:
    refresh = location.refresh_of(context)
    chosen = [location.assets[key.path[-1]] for key in context.selected_asset_keys]
    run_months = context.partition_keys if any(step.is_monthly for step in chosen) else []
    forced = () if CATCH_UP_TAG in context.run.tags else run_months
    for step in refresh.build_stage(stage, [step.name for step in chosen], forced):
        metadata = _of_whole_asset(refresh.site, step)
        if step.is_monthly:
            yield from _by_month(context, location, step, metadata)
        else:
            version = dg.DataVersion(step.version(refresh.site))
            yield dg.MaterializeResult(asset_key=location.key(step.name), metadata=metadata, data_version=version)


def _by_month(
    context: dg.AssetExecutionContext, location: Location, step: Step, metadata: dict[str, Any]
) -> Iterator[Event]:
    assert step.table
    site, key, run_months = location.refresh_of(context).site, location.key(step.name), context.partition_keys
    footers, months = site.store.footers(step.table), site_months(site, months_reached(site))
    recorded = data_versions(context.instance, key)
    others = {*months, *(recorded.keys() & location.month_keys)} - {*run_months}
    doubted = {month for month in others & recorded.keys() if recorded[month] != footers.get(month, NO_ROWS).content}
    # After a run of a range, only a month's metadata has its own version.
    recorded |= {
        month: _fingerprint_in(each) for month, each in latest_by_month(context.instance, key, doubted).items()
    }
    unsynced = _with_newer_inputs(context.instance, location, step) if recorded else set()
    for month in sorted(others):
        footer = footers.get(month, NO_ROWS)
        if month in unsynced or recorded.get(month) != footer.content:
            own = metadata | _of_month(site, step.table, month, footer)
            yield dg.AssetMaterialization(key, partition=month, metadata=own, tags={DATA_VERSION_TAG: footer.content})
    for month in run_months:
        context.add_asset_metadata(_of_month(site, step.table, month, footers.get(month, NO_ROWS)), key, month)
    # Dagster gives all the months of a range one version.
    versions = [footers.get(month, NO_ROWS).content for month in run_months]
    version = dg.DataVersion(versions[0] if len(versions) == 1 else fingerprint(versions))
    yield dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=version)


def latest_by_month(
    instance: dg.DagsterInstance, key: dg.AssetKey, months: Collection[str]
) -> dict[str, dg.EventLogRecord]:
    """The latest materialization of each of these months that has one."""
    latest: dict[str, dg.EventLogRecord] = {}
    while left := [month for month in months if month not in latest]:
        page = instance.fetch_materializations(dg.AssetRecordsFilter(key, asset_partitions=left), len(left))
        for record in page.records:  # the newest first
            latest.setdefault(str(record.partition_key), record)
        if not page.has_more:
            break
    return latest


def _with_newer_inputs(instance: dg.DagsterInstance, location: Location, step: Step) -> set[str | None]:
    """The months whose inputs were materialized since the asset last was. Dagster shows them as unsynced."""
    latest = instance.fetch_materializations(location.key(step.name), 1).records
    months, since = set(), max((record.storage_id for record in latest), default=0)
    for each in (each for each in inputs_of(location, step) if each.is_monthly):
        newer = dg.AssetRecordsFilter(location.key(each.name), after_storage_id=since)
        months |= {record.partition_key for record in instance.fetch_materializations(newer, MOST_RECORDS).records}
    return months


def _fingerprint_in(record: dg.EventLogRecord) -> str:
    materialization = record.asset_materialization
    stated = materialization.metadata.get("fingerprint") if materialization else None
    return str(stated.value) if stated else ""


def _of_whole_asset(site: SiteDirectory, step: Step) -> dict[str, Any]:
    metadata: dict[str, Any] = {"path": dg.MetadataValue.path(step.path(site))}
    if step.table:
        metadata["dagster/row_count"] = sum(footer.rows for footer in site.store.footers(step.table).values())
    return metadata


def _of_month(site: SiteDirectory, table: Table, month: str, footer: Footer) -> dict[str, Any]:
    metadata: dict[str, Any] = {"dagster/partition_row_count": footer.rows, "fingerprint": footer.content}
    if footer.rows and table is USAGE:
        metadata["core_hours"] = total_of(site.store.path(table, month), "core_seconds") / HOUR
    elif footer.rows and table.adds_up_where == "true":
        metadata["core_hours"] = total_of(site.store.path(table, month), "core_hours")
    return metadata
