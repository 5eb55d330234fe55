"""What the stages' Dagster modules share: the run's resource, and the way a table is described and reported."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import dagster as dg

from assets.site.directory import Site
from assets.storage.builds import EMPTY, Outcome
from assets.storage.files import Footer, read_footer
from assets.storage.tables import Table
from assets.storage.workers import Workers

Result = TypeVar("Result")
Results = Iterator[dg.MaterializeResult[None]]

# A run with this tag rebuilds only what is stale. Without it, the run's own months are rebuilt whatever their state.
CATCH_UP_TAG = "corehours/catch_up"


@dataclass
class Work:
    """The resource of one run, which holds the site's lock for as long as this exists."""

    site: Site
    workers: Workers
    _results: dict[object, Any] = field(default_factory=dict)

    def once(self, step: Callable[..., Result], **details: Hashable) -> Result:
        key = (step, *details.values())
        if key not in self._results:
            self._results[key] = step(site=self.site, workers=self.workers, **details)
        result: Result = self._results[key]
        return result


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


def forced_months(context: dg.AssetExecutionContext) -> Collection[str]:
    return () if CATCH_UP_TAG in context.run.tags else context.partition_keys


def report_months(
    context: dg.AssetExecutionContext, site: Site, table: Table, outcome: Outcome
) -> dg.MaterializeResult[None]:
    """Changed months are known only after parsing, so those outside the run's own are logged as they are found."""
    for month in sorted({*outcome.written, *outcome.removed} - {*context.partition_keys, EMPTY}):
        if month[0].isdigit():
            context.log_event(
                dg.AssetMaterialization(table.name, partition=month, metadata=figures(outcome.written.get(month, {})))
            )
    for month in context.partition_keys:
        footer = read_footer(site.folder(table) / f"{month}.parquet")
        context.add_asset_metadata(figures(footer), asset_key=table.name, partition_key=month)
    return dg.MaterializeResult(asset_key=table.name)


def report_whole(site: Site, table: Table) -> dg.MaterializeResult[None]:
    rows = sum(footer["rows"] for footer in site.footers(table).values())
    return dg.MaterializeResult(asset_key=table.name, metadata={"dagster/row_count": rows})


def figures(footer: Footer) -> dict[str, int | float]:
    hours = {"core_hours": float(sum(row["core_hours"] for row in footer["totals"]))} if "totals" in footer else {}
    return {"dagster/row_count": footer.get("rows", 0), **hours}
