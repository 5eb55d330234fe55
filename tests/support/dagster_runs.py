"""Launches a site's jobs as Dagster's daemon and UI do, and asks what the UI asks."""

import json
import uuid

import dagster as dg
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import InProcessWorkspaceLoadTarget
from dagster_graphql.test.utils import execute_dagster_graphql

from corehours.assets.location import Location
from corehours.orchestration.build import build_definitions
from corehours.orchestration.dagster_runs import FIRST_MONTH_TAG, LAST_MONTH_TAG, MONTH_TAG, refresh_tags

RATED = 'currency = "GBP"\n[clusters.hydra]\nrates = [{ from = 2024-01-01, core_hour = 1 }]'
UPSTREAM = ("raw_extracts", "lsf_acct", "coverage", "jobs", "capacity_spans", "usage")  # of `group_hours`


def keys(*names):
    return list(map(dg.AssetKey, names))


def location_of(site):
    return Location.of(site.site)


def refresh(site, instance, assets=(), **options):
    return _execute(site, instance, "refresh", refresh_tags(instance, location_of(site)), assets, options)


def launch(site, instance, job, months, assets=(), **options):
    """`months` is one, or the first and the last of a range."""
    tags = {MONTH_TAG: months} if isinstance(months, str) else {FIRST_MONTH_TAG: months[0], LAST_MONTH_TAG: months[1]}
    return _execute(site, instance, job, tags, assets, options)


def _execute(site, instance, job, tags, assets, options):
    definition = build_definitions(site.site).resolve_job_def(job)
    return definition.execute_in_process(instance=instance, tags=tags, asset_selection=keys(*assets) or None, **options)


def graphql(site, instance, fields, *assets):
    """These fields of each asset, as the UI's server would answer them."""
    file = site.root.parent / f"location_{uuid.uuid4().hex}.py"
    file.write_text(f"from corehours.dagster import definitions\ndefs = definitions({str(site.root)!r})")
    target = InProcessWorkspaceLoadTarget(InProcessCodeLocationOrigin(LoadableTargetOrigin(python_file=str(file))))
    chosen = ", ".join(f"{{path: [{json.dumps(name)}]}}" for name in assets)
    with WorkspaceProcessContext(instance, target) as workspace:
        query = f"{{ assetNodes(assetKeys: [{chosen}]) {{ assetKey {{ path }} {fields} }} }}"
        answer = execute_dagster_graphql(workspace.create_request_context(), query)
    return {node["assetKey"]["path"][0]: node for node in answer.data["assetNodes"]}
