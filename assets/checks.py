"""Asset checks. They are unpartitioned, since Dagster loses partitioned results in a range, and name the months."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import dagster as dg

from corehours.assets.location import Location
from corehours.capacity.models import SIZE_CHECKS
from corehours.engine.models import Model
from corehours.graph import BY_NAME
from corehours.health import accounts, capacity, feeds, problems
from corehours.health.billing import running_out
from corehours.health.findings import Finding, Health
from corehours.ledger.totals.models import LEDGER_TOTALS, SHARED_RUNS
from corehours.refresh import Refresh
from corehours.reports.models import REPORTS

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
    "feeds_have_no_gaps": Check("usage", "No feed has a hole or a gap.", feeds.holes_and_gaps),
    "budgets_last": Check("budgets", "No allocation runs out within 30 days.", running_out),
}


def site_checks(location: Location, public: Collection[str]) -> dg.AssetChecksDefinition:
    """One step for all, after the reports."""
    reports = [table.name for table in REPORTS if table.name in public]
    specs = [
        dg.AssetCheckSpec(
            name,
            asset=location.key(check.asset),
            description=check.description,
            blocking=name in BLOCKING,
            additional_deps=[location.key(each) for each in reports if each != check.asset],
        )
        for name, check in (BLOCKING | WARNING).items()
        if check.asset in public
    ]

    @dg.multi_asset_check(name="checks", specs=specs, can_subset=True)
    def step(context: dg.AssetCheckExecutionContext, site: dg.ResourceParam[Refresh]) -> Iterator[dg.AssetCheckResult]:
        for cache in (LEDGER_TOTALS, SHARED_RUNS, SIZE_CHECKS):
            site.build(BY_NAME[cache.name])
        health, current = Health(site.site), current_reports(site)
        for key in sorted(context.selected_asset_check_keys, key=lambda key: (key.name in BLOCKING, key.name)):
            if key.name in BLOCKING:
                yield _result(key, list(BLOCKING[key.name].find(health, current)), dg.AssetCheckSeverity.ERROR)
            else:
                yield _result(key, list(WARNING[key.name].find(health)), dg.AssetCheckSeverity.WARN)

    return step


def current_reports(refresh: Refresh) -> list[Model]:
    """A report that was left out of a run is merely stale, which says nothing against the accounts."""
    return [table for table in REPORTS if refresh.is_current(table.name)]


def _result(key: dg.AssetCheckKey, findings: Sequence[Finding], severity: dg.AssetCheckSeverity) -> dg.AssetCheckResult:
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
