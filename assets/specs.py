"""An asset's spec, from its declaration in `graph.py`: its key, its columns, its months and what it is built from."""

from typing import Any

import dagster as dg

from corehours.assets.location import Location, as_identifier
from corehours.engine.models import Model
from corehours.graph import BY_NAME, RAW, Step
from corehours.reports.hours.models import GROUP_HOURS


def step_options(location: Location, stage: str) -> dict[str, Any]:
    """A stage's step builds any of its assets, for any range of months, in one run."""
    return {
        "name": location.name(stage),
        "can_subset": True,
        "backfill_policy": dg.BackfillPolicy.single_run(),
        "required_resource_keys": {location.resource_key},
    }


def asset_specs(location: Location, stage: str) -> list[dg.AssetSpec]:
    return [_spec(location, step) for step in location.assets.values() if step.stage == stage]


def _spec(location: Location, step: Step) -> dg.AssetSpec:
    spec = dg.AssetSpec(
        location.key(step.name),
        deps=[location.key(each.name) for each in inputs_of(location, step)],
        description=step.description,
        group_name=as_identifier(*location.key_prefix, step.stage),
        kinds={"parquet"} if step.table else {"file"},
        metadata=_metadata(step),
        partitions_def=location.months if step.is_monthly else None,
    )
    return spec.with_io_manager_key(location.io_manager_key) if step.table else spec


def _metadata(step: Step) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    if step.table:
        columns = [dg.TableColumn(each.name, each.type, each.description) for each in step.table.columns]
        metadata["dagster/column_schema"] = dg.TableSchema(columns)
    if isinstance(step.table, Model):
        metadata["sql"] = ", ".join(dict.fromkeys(f"{script.path}.sql" for script in step.table.scripts))
    return metadata


def inputs_of(location: Location, step: Step) -> list[Step]:
    """The assets that Dagster shows as a table's inputs: what it reads, itself or through caches, but as below."""
    read = _nearest_assets(location, step)
    if any(BY_NAME[name].stage == "parsed" for name in read):
        read.discard(RAW.name)  # it is reached only through the formats that the site lacks
    if step.stage == "billing":
        read.add(GROUP_HOURS.name)  # whose checks block the bills
    inputs = [each for each in location.assets.values() if each.name in read]
    if step.is_monthly and step.stage != "ledger":
        # Dagster would show every month as unsynced whenever a log grows. The ledger's months stand for the logs.
        return [each for each in inputs if each.is_monthly]
    return inputs


def _nearest_assets(location: Location, step: Step) -> set[str]:
    found, waiting, seen = set(), list(step.reads), set(step.reads)
    while waiting:
        if (name := waiting.pop()) in location.assets:
            found.add(name)
        else:
            waiting += set(BY_NAME[name].reads) - seen
            seen.update(BY_NAME[name].reads)
    return found
