"""A site's jobs. Each runs in one process, whatever executor a team's deployment has."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from corehours.archive.catalog import REPAIR
from corehours.archive.sources import collected_sources
from corehours.assets.location import Location, as_identifier
from corehours.integrity.verify import discard_damaged_built_files, verify
from corehours.monitoring.collecting import collect_source
from corehours.orchestration.dagster_runs import REFRESH, alive
from corehours.site.config import Config, SourceEntry
from corehours.site.directory import SiteDirectory

# The UI's Materialize button uses whichever job comes first by name, and a capital sorts before Dagster's own
# `__ASSET_JOB`. That job would split one backfill into several runs, because only some of the assets are monthly.
REBUILD = "Rebuild"
COLLECT = "collect"
VERIFY = "verify"
SOURCE_TAG = "corehours/source"


def asset_jobs(location: Location, checks: Sequence[dg.AssetChecksDefinition]) -> list[Any]:
    """`refresh` and `Rebuild`. They select the site's own assets and checks, and none that a team has added."""
    assets = dg.AssetSelection.assets(*map(location.key, location.assets)).without_checks()
    descriptions = {
        REFRESH: "Reads what is new, and rebuilds every month that it affects.",
        REBUILD: "Builds the chosen assets and months again, in one run.",
    }
    return [
        dg.define_asset_job(
            location.name(name),
            assets | dg.AssetSelection.checks(*checks),
            description=description,
            run_tags=location.tags,
            executor_def=dg.in_process_executor,
        )
        for name, description in descriptions.items()
    ]


def collect_job(location: Location) -> dg.JobDefinition:
    @dg.op(name=location.name("run_commands"))
    def run_commands(context: dg.OpExecutionContext) -> None:
        site = SiteDirectory.open(location.root)
        with alive(location, context.run.run_id):
            for name, (cluster, source) in named_sources(site.config).items():
                if context.run.tags.get(SOURCE_TAG, name) == name:
                    for path in collect_source(site, cluster, source, context.log.warning):
                        context.log.info(f"Filed {path}")

    @dg.job(name=location.name(COLLECT), run_tags=location.tags, executor_def=dg.in_process_executor)
    def job() -> None:
        """Runs the schedulers' own commands, and files their output under raw/."""
        run_commands()

    return job


def named_sources(config: Config) -> dict[str, tuple[str, SourceEntry]]:
    """Each source that is collected, with its cluster, by the name of its schedule."""
    named: dict[str, tuple[str, SourceEntry]] = {}
    for cluster, source in collected_sources(config):
        name = as_identifier(COLLECT, cluster, source.format)
        named[f"{name}_{len(named)}" if name in named else name] = cluster, source
    return named


def verify_job(location: Location) -> dg.JobDefinition:
    @dg.op(name=location.name("read_everything"))
    def read_everything(context: dg.OpExecutionContext) -> None:
        site = SiteDirectory.open(location.root)
        with alive(location, context.run.run_id), site.lock(context.log.info):
            if faults := verify(site):
                raise dg.Failure("\n".join([*faults, REPAIR]))
            discard_damaged_built_files(site)

    @dg.job(name=location.name(VERIFY), run_tags=location.tags, executor_def=dg.in_process_executor)
    def job() -> None:
        """Reads the whole archive and every closed month against their digests."""
        read_everything()

    return job
