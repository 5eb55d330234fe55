"""Each stage of the graph as one multi-asset, with an asset for each of its public steps."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dagster as dg

from corehours.assets import materializations
from corehours.assets.location import CATCH_UP_TAG, Location
from corehours.engine.checksums import Damaged
from corehours.graph import BY_NAME, STAGES, Step, upstream
from corehours.integrity.verify import discard_damaged_built_files
from corehours.orchestration import internals
from corehours.orchestration.dagster_runs import has_failed_since_refresh
from corehours.refresh import Refresh


def stage_assets(
    steps: Sequence[Step], location: Location, months: dg.PartitionsDefinition
) -> list[dg.AssetsDefinition]:
    public = {step.name for step in steps}
    assets = []
    for stage in STAGES:
        if specs := [_spec(step, public, location, months) for step in steps if step.stage == stage]:
            assets.append(_stage(stage, specs, location))
    return assets


def _spec(step: Step, public: set[str], location: Location, months: dg.PartitionsDefinition) -> dg.AssetSpec:
    columns = (
        [dg.TableColumn(each.name, each.type, each.description) for each in step.table.columns] if step.table else []
    )
    return dg.AssetSpec(
        location.key(step.name),
        deps=[location.key(name) for name in _shown_inputs(step, public)],
        description=step.description,
        group_name=re.sub(r"\W", "_", "_".join([*location.key_prefix, step.stage])),
        kinds={"parquet"} if step.table else {"file"},
        metadata={"dagster/column_schema": dg.TableSchema(columns)} if columns else None,
        partitions_def=months if step.is_monthly else None,
    )


def _shown_inputs(step: Step, public: set[str]) -> list[str]:
    """Without those that another implies, so that the graph has few lines. The ledger keeps each of its formats."""
    read = _nearest_public(step, public)
    implied = set().union(*map(upstream, read))
    formats = {name for name in read if step.stage == "ledger" and BY_NAME[name].stage == "parsed"}
    return sorted((read - implied) | formats)


def _nearest_public(step: Step, public: set[str]) -> set[str]:
    found, waiting, seen = set(), list(step.reads), set(step.reads)
    while waiting:
        if (name := waiting.pop()) in public:
            found.add(name)
        else:
            waiting += set(BY_NAME[name].reads) - seen
            seen.update(BY_NAME[name].reads)
    return found


def _stage(name: str, specs: list[dg.AssetSpec], location: Location) -> dg.AssetsDefinition:
    @dg.multi_asset(name=name, specs=specs, can_subset=True, backfill_policy=dg.BackfillPolicy.single_run())
    def stage(context: dg.AssetExecutionContext, site: dg.ResourceParam[Refresh]) -> Iterator[Any]:
        selected = [spec for spec in specs if spec.key in context.selected_asset_keys]
        has_failed = has_failed_since_refresh(context.instance, location)
        forced = {spec.key: _months_to_force(context, spec, has_failed) for spec in selected}
        # Dagster's records take longer than small builds do, so the stage's next tables are built meanwhile.
        builder = ThreadPoolExecutor(1)
        try:
            builds = [builder.submit(site.build, BY_NAME[spec.key.path[-1]], forced[spec.key]) for spec in selected]
            caches = builder.submit(site.build_caches, name)
            for spec, build in zip(selected, builds, strict=True):
                build.result()
                yield from materializations.news(context, site.site, spec, forced[spec.key])
                yield internals.silent_output(context, spec.key)
            caches.result()
        except Damaged:
            discard_damaged_built_files(site.site)
            raise
        finally:
            builder.shutdown(cancel_futures=True)

    return stage


def _months_to_force(context: dg.AssetExecutionContext, spec: dg.AssetSpec, has_failed: bool) -> set[str]:
    """Those that were asked for, and those that Dagster shows as failed."""
    if spec.partitions_def is None:
        return set()
    asked = () if CATCH_UP_TAG in context.run.tags else context.partition_keys
    failed = internals.failed_months(context.instance, spec.key, spec.partitions_def) if has_failed else ()
    return {*asked, *failed}
