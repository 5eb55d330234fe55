"""Executes the `refresh` job for a command, in its own process, and records it in the site's instance."""

import uuid

import dagster as dg
import duckdb
from sqlalchemy.exc import DBAPIError

from corehours.assets import internals
from corehours.assets.location import Location
from corehours.engine.checksums import Damaged
from corehours.engine.workers import Workers
from corehours.errors import Failure
from corehours.graph import RAW
from corehours.monitoring.recording import recorded
from corehours.orchestration.build import definitions_of
from corehours.orchestration.dagster_runs import COMMAND_LINE_TAG, REFRESH, alive, live_runs, prune_runs, refresh_tags
from corehours.orchestration.instance import fresh_instance, instance_home, open_instance
from corehours.refresh import Refresh, prepare
from corehours.site.directory import SiteDirectory

NOT_DAMAGE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_READONLY", "SQLITE_CANTOPEN")

# Keeps a run's events off the terminal. They are all in the instance, and so in the UI.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_refresh(site: SiteDirectory, workers: Workers, *, reads_extracts: bool = True) -> None:
    """Runs the job; and once more if it met a damaged file, which is gone by then. The caller holds the site's lock."""
    prepare(site)
    try:
        _run(site, workers, reads_extracts)
    except Damaged:
        _run(site, workers, reads_extracts)


def _run(site: SiteDirectory, workers: Workers, reads_extracts: bool) -> None:
    location = Location.of(site)
    refresh = Refresh(site, workers, location.assets)
    try:
        try:
            _execute(location, refresh, reads_extracts)
        except Exception as error:
            if refresh.failure:
                raise refresh.failure from None
            if not _may_be_damaged_records(error):
                raise
            with fresh_instance(site.root, error):
                _execute(location, refresh, reads_extracts)
    except dg.DagsterExecutionInterruptedError:
        raise Failure("the run was interrupted; the next one goes on from here") from None
    except DBAPIError as error:
        raise Failure(f"Dagster cannot keep its records in {instance_home(site.root)}: {error.orig}") from None
    except dg.DagsterError as error:
        raise Failure(str(error.__cause__ or error)) from None


def _may_be_damaged_records(error: Exception) -> bool:
    """Whether Dagster's own databases may be the cause. They can raise nearly anything, so this rules out others."""
    if isinstance(error, DBAPIError):
        return not str(getattr(error.orig, "sqlite_errorname", "")).startswith(NOT_DAMAGE)
    is_dagsters_verdict = isinstance(error, dg.DagsterError) and not isinstance(error, dg.DagsterInvalidConfigError)
    return not is_dagsters_verdict and not isinstance(error, Failure | OSError | duckdb.Error)


def _execute(location: Location, refresh: Refresh, reads_extracts: bool) -> None:
    site, run_id = refresh.site, str(uuid.uuid4())
    without_extracts = [location.key(name) for name in location.assets if name != RAW.name]
    job = definitions_of(location, site.config, refresh).resolve_job_def(REFRESH)
    with (
        recorded(refresh, run_id),
        internals.sparing_repeats(),
        open_instance(site.root) as instance,
        alive(location, run_id),
    ):
        live_runs(instance, location)
        job.execute_in_process(
            run_config=QUIET,
            instance=instance,
            asset_selection=None if reads_extracts else without_extracts,
            run_id=run_id,
            tags=refresh_tags(instance, location) | {COMMAND_LINE_TAG: "true"},
        )
        prune_runs(instance, location, site.config.automation.keep_runs_days)
