"""Executes the `refresh` job in this process, recorded in the site's instance."""

import uuid

import dagster as dg
from sqlalchemy.exc import DBAPIError

from assets.errors import Failure
from assets.materialize import CATCH_UP_TAG
from assets.work import Work
from orchestration import event_logs
from orchestration.automation import QUIET, REFRESH
from orchestration.build import build_definitions
from orchestration.instance import COMMAND_LINE_TAG, alive, fail_orphans, open_instance, prune_runs
from orchestration.partitions import current_month


def run_refresh(work: Work) -> None:
    try:
        _execute(work)
    except dg.DagsterExecutionInterruptedError:
        raise Failure("the run was interrupted; the next one goes on from here") from None
    except DBAPIError as error:
        raise Failure(
            f"Dagster cannot keep its records in {work.site.root / 'dagster'} ({error.orig}); is the disk full?"
        ) from None


def _execute(work: Work) -> None:
    site = work.site
    job = build_definitions(site).resolve_job_def(REFRESH)
    run_id = str(uuid.uuid4())
    with open_instance(site) as instance, alive(site, run_id), event_logs.held_open(instance, run_id):
        fail_orphans(instance, site)
        try:
            job.execute_in_process(
                run_config=QUIET,
                instance=instance,
                partition_key=current_month(site),
                run_id=run_id,
                tags={CATCH_UP_TAG: "true", COMMAND_LINE_TAG: "true"},
                resources={"work": work},
            )
        except dg.DagsterError as error:
            raise Failure(_failed_checks(instance, run_id) or str(error.__cause__ or error)) from None
        prune_runs(instance, site)


def _failed_checks(instance: dg.DagsterInstance, run_id: str) -> str:
    events = instance.all_logs(run_id, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    checks = [event.get_dagster_event().asset_check_evaluation_data for event in events]
    failed = [each for each in checks if not each.passed and each.severity == dg.AssetCheckSeverity.ERROR]
    findings = "\n".join(str(check.metadata["findings"].value) for check in failed)
    return findings and f"the reports failed a check; delete reports/, ledger/ and cache/, and run again:\n{findings}"
