"""The asset checks: two that block the bills and the page, and others that warn. `health/` finds what is wrong.

They are unpartitioned, since Dagster drops a partitioned check's results when a run is for a range of months. Their
findings name the months instead.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import dagster as dg

from corehours.assets.location import Location
from corehours.capacity.models import SIZE_CHECKS
from corehours.engine.models import Model
from corehours.errors import Failure
from corehours.health import accounts, capacity, feeds, problems
from corehours.health.billing import running_out
from corehours.health.findings import Finding, Health
from corehours.ledger.totals.models import LEDGER_TOTALS, SHARED_RUNS
from corehours.refresh import MissingFiles, Refresh
from corehours.reports.hours.models import GROUP_HOURS
from corehours.reports.models import REPORTS

FAILED = "the reports failed a check; delete reports/, ledger/ and cache/, and run again:"
WARN = dg.AssetCheckSeverity.WARN
MOST_FINDINGS = 100
FINDING_COLUMNS = ("cluster", "months", "finding", "cause", "problem_id")


class Check(NamedTuple):
    asset: str
    description: str
    find: Callable[..., Iterable[Finding]]  # of a `Health`; for a blocking check, also of the reports to look at


BLOCKING = {
    "reports_add_up": Check(
        "group_hours", "Every report's core-hours add up to those in `usage`.", accounts.unbalanced
    ),
    "keys_are_unique": Check("group_hours", "No key repeats, in `jobs` or in any report.", accounts.repeated_keys),
}
WARNING = {
    "no_rejected_records": Check("problems", "No record or file was set aside.", problems.rejected),
    "within_capacity": Check("utilization", "No cluster is over 100% utilized.", capacity.over_capacity),
    "capacity_agrees": Check(
        "utilization", "Configured sizes are within 2% of the scheduler's.", capacity.disputed_sizes
    ),
    "groups_are_assigned": Check("group_hours", "Few hours are unassigned.", accounts.unassigned),
    "sources_agree": Check(
        "reconciliation", "Kinds of evidence for the same time give like totals.", accounts.disagreements
    ),
    "runs_count_once": Check("usage", "No run is counted under two clusters.", accounts.shared_runs),
    "feeds_are_live": Check("usage", "Every feed has recent data.", feeds.silent),
    "feeds_have_no_gaps": Check("usage", "No records are missing.", feeds.holes_and_gaps),
    "budgets_last": Check("budgets", "No allocation runs out within 30 days.", running_out),
}


def blocking_checks(location: Location) -> dg.AssetChecksDefinition:
    @_multi_asset_check(location, "blocking_checks", BLOCKING, is_blocking=True)
    def blocking_checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        """Checks the reports against the ledger. If one fails, no bill and no page is built."""
        refresh, keys = location.refresh_of(context), sorted(context.selected_asset_check_keys)
        if obstacle := _obstacle(refresh, LEDGER_TOTALS):
            yield from (_result(key, [Finding(f"Not checked: {obstacle}")]) for key in keys)
            return
        # A report that was left out of a run is merely stale, which says nothing against the accounts.
        health, reports = Health(refresh.site), [table for table in REPORTS if refresh.is_current(table.name)]
        with refresh.keeping_failure():
            found = {key: list(BLOCKING[key.name].find(health, reports)) for key in keys}
        if texts := [finding.text for findings in found.values() for finding in findings]:
            refresh.failure = Failure("\n".join([FAILED, *texts]))
        yield from (_result(key, found[key], dg.AssetCheckSeverity.ERROR) for key in keys)

    return blocking_checks


def warning_checks(location: Location) -> dg.AssetChecksDefinition:
    @_multi_asset_check(location, "warning_checks", WARNING, is_blocking=False)
    def warning_checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        """Looks for what `corehours status` warns of."""
        refresh, keys = location.refresh_of(context), sorted(context.selected_asset_check_keys)
        if obstacle := _obstacle(refresh, SHARED_RUNS, SIZE_CHECKS):
            yield from (_result(key, [Finding(f"Not checked: {obstacle}")]) for key in keys)
            return
        health = Health(refresh.site)
        with refresh.keeping_failure():
            found = {key: list(WARNING[key.name].find(health)) for key in keys}
        yield from (_result(key, found[key]) for key in keys)

    return warning_checks


def _multi_asset_check(
    location: Location, step: str, checks: Mapping[str, Check], *, is_blocking: bool
) -> Callable[[Any], dg.AssetChecksDefinition]:
    reports = [table.name for table in REPORTS if table.name in location.assets]
    specs = [
        dg.AssetCheckSpec(
            name,
            asset=location.key(check.asset),
            description=check.description,
            blocking=is_blocking,
            additional_deps=[location.key(each) for each in reports if each != check.asset],
        )
        for name, check in checks.items()
        if check.asset in location.assets
    ]
    return dg.multi_asset_check(
        name=location.name(step), specs=specs, can_subset=True, required_resource_keys={location.resource_key}
    )


def _obstacle(refresh: Refresh, *caches: Model) -> str | None:
    """Brings the caches that checks read up to date. Says why there is nothing to check, if that is so."""
    try:
        refresh.build(*(cache.name for cache in caches))
    except MissingFiles as missing:
        return str(missing)
    return None if refresh.is_current(GROUP_HOURS.name) else f"{GROUP_HOURS.name} is out of date; run `refresh`"


def _result(
    key: dg.AssetCheckKey, findings: Sequence[Finding], severity: dg.AssetCheckSeverity = WARN
) -> dg.AssetCheckResult:
    months = sorted({month for finding in findings for month in finding.months})
    metadata: dict[str, Any] = {"count": len(findings), "months": ", ".join(months)}
    if findings:
        metadata["findings"] = _table(findings[:MOST_FINDINGS])
    return dg.AssetCheckResult(
        asset_key=key.asset_key, check_name=key.name, passed=not findings, severity=severity, metadata=metadata
    )


def _table(findings: Sequence[Finding]) -> dg.TableMetadataValue:
    rows = [(each.cluster or "", ", ".join(each.months), each.text, each.cause, each.problem_id) for each in findings]
    filled = [place for place in range(len(FINDING_COLUMNS)) if any(row[place] for row in rows)]
    return dg.MetadataValue.table(
        [dg.TableRecord({FINDING_COLUMNS[place]: row[place] for place in filled}) for row in rows],
        dg.TableSchema([dg.TableColumn(FINDING_COLUMNS[place]) for place in filled]),
    )
