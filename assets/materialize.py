"""What the stages' Dagster modules share: the way a table is described and reported."""

from collections.abc import Iterable, Iterator

import dagster as dg

from assets.site.directory import Site
from assets.storage.files import Footer
from assets.storage.tables import Table

Results = Iterator[dg.MaterializeResult[None]]

# A run with this tag rebuilds only what is stale. Without it, the run's own months are rebuilt whatever their state.
CATCH_UP_TAG = "corehours/catch_up"


def spec(table: Table, group: str, deps: Iterable[str], months: dg.PartitionsDefinition | None = None) -> dg.AssetSpec:
    columns = [dg.TableColumn(column.name, column.type, column.description) for column in table.columns]
    return dg.AssetSpec(
        table.name,
        description=f"One row for {table.row}.",
        deps=list(deps),
        group_name=group,
        kinds={"parquet"} if table.stage == "parsed" else {"parquet", "duckdb"},
        partitions_def=months,
        skippable=True,
        metadata={"dagster/column_schema": dg.TableSchema(columns), "folder": f"{table.stage}/{table.name}"},
    )


def selected(context: dg.AssetExecutionContext, tables: Iterable[Table]) -> list[Table]:
    return [table for table in tables if dg.AssetKey(table.name) in context.selected_asset_keys]


def forced_months(context: dg.AssetExecutionContext) -> tuple[str, ...]:
    return () if CATCH_UP_TAG in context.run.tags else tuple(context.partition_keys)


def report_months(
    context: dg.AssetExecutionContext, site: Site, table: Table, changed: list[str]
) -> dg.MaterializeResult[None]:
    """Changed months are known only after parsing, so those outside the run's own are logged as they are found.

    So are those that Dagster has never heard of, which an interrupted run or another command built.
    """
    footers = site.footers(table)
    unrecorded = set(footers) - context.instance.get_materialized_partitions(dg.AssetKey(table.name))
    for month in sorted({*changed, *unrecorded} - {*context.partition_keys}):
        if month[0].isdigit():
            metadata = figures(footers.get(month, {}))
            context.log_event(dg.AssetMaterialization(table.name, partition=month, metadata=metadata))
    for month in context.partition_keys:
        context.add_asset_metadata(figures(footers.get(month, {})), asset_key=table.name, partition_key=month)
    return dg.MaterializeResult(asset_key=table.name)


def report_whole(site: Site, table: Table) -> dg.MaterializeResult[None]:
    rows = sum(footer["rows"] for footer in site.footers(table).values())
    return dg.MaterializeResult(asset_key=table.name, metadata={"dagster/row_count": rows})


def figures(footer: Footer) -> dict[str, int | float]:
    hours = {"core_hours": float(sum(row["core_hours"] for row in footer["totals"]))} if "totals" in footer else {}
    return {"dagster/row_count": footer.get("rows", 0), **hours}
