"""Executes the `refresh` job in this process, recorded in the site's instance."""

import dagster as dg
import duckdb
from sqlalchemy.exc import DBAPIError

from corehours.assets.checks import BLOCKING
from corehours.assets.location import CATCH_UP_TAG, REFRESH, Location, current_month
from corehours.errors import Failure
from corehours.graph import RAW
from corehours.health.findings import Health
from corehours.orchestration import internals
from corehours.orchestration.build import build_definitions
from corehours.orchestration.dagster_runs import COMMAND_LINE_TAG, alive, live_runs, prune_runs
from corehours.orchestration.instance import fresh_instance, instance_home, open_instance
from corehours.refresh import Refresh
from corehours.reports.models import REPORTS
from corehours.site.directory import SiteDirectory

NOT_DAMAGE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_READONLY", "SQLITE_CANTOPEN")


def execute(refresh: Refresh, run_id: str, *, reads_extracts: bool) -> None:
    site = refresh.site
    try:
        try:
            _execute(refresh, run_id, reads_extracts)
        except Exception as error:
            if error is refresh.failure or not _may_be_damaged_records(error):
                raise
            with fresh_instance(site.root, error):
                _execute(refresh, run_id, reads_extracts)
    except dg.DagsterExecutionInterruptedError:
        raise Failure("the run was interrupted; the next one goes on from here") from None
    except DBAPIError as error:
        raise Failure(f"Dagster cannot keep its records in {instance_home(site.root)}: {error.orig}") from None
    except dg.DagsterError as error:
        raise Failure(_failed_checks(site) or str(error.__cause__ or error)) from None


def _may_be_damaged_records(error: Exception) -> bool:
    """They can raise nearly anything, so this rules out what has another cause."""
    if isinstance(error, DBAPIError):
        return not str(getattr(error.orig, "sqlite_errorname", "")).startswith(NOT_DAMAGE)
    is_dagsters_verdict = isinstance(error, dg.DagsterError) and not isinstance(error, dg.DagsterInvalidConfigError)
    return not is_dagsters_verdict and not isinstance(error, Failure | OSError | duckdb.Error)


def _execute(refresh: Refresh, run_id: str, reads_extracts: bool) -> None:
    site, location = refresh.site, Location(refresh.site.root)
    without_extracts = [location.key(name) for name in refresh.public if name != RAW.name]
    job = build_definitions(site, opened=refresh).resolve_job_def(REFRESH)
    with (
        open_instance(site.root) as instance,
        internals.logs_kept_open(instance_home(site.root), run_id),
        alive(location, run_id),
    ):
        live_runs(instance, location)
        job.execute_in_process(
            instance=instance,
            partition_key=current_month(site.zone),
            asset_selection=None if reads_extracts else without_extracts,
            run_id=run_id,
            tags={CATCH_UP_TAG: "true", COMMAND_LINE_TAG: "true"},
        )
        prune_runs(instance, location, site.config.automation.keep_runs_days)


def _failed_checks(site: SiteDirectory) -> str:
    health = Health(site)
    texts = []
    for check in BLOCKING.values():
        texts += [finding.text for finding in check.find(health, REPORTS)]
    findings = "\n".join(texts)
    return findings and f"the reports failed a check; delete reports/, ledger/ and cache/, and run again:\n{findings}"
