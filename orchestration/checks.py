"""Asset checks. They are unpartitioned, since Dagster loses partitioned results in a range, and name the months."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import dagster as dg

from assets.reports.health import Finding, Health
from assets.reports.tables import MONTHLY
from assets.work import Work

MOST_FINDINGS = 100


class Check(NamedTuple):
    asset: str
    description: str
    find: Callable[[Health], Iterable[Finding]]


BLOCKING = {
    "reports_add_up": Check("group_hours", "Every report's core-hours add up to the ledger's.", Health.unbalanced),
    "keys_are_unique": Check("group_hours", "No key repeats, in `jobs` or in any report.", Health.repeated_keys),
}
WARNING = {
    "no_rejected_records": Check("problems", "No record or file was set aside.", Health.rejected),
    "within_capacity": Check("utilization", "No cluster is over 100% utilized.", Health.over_capacity),
    "groups_are_assigned": Check("group_hours", "Few hours are unassigned.", Health.unassigned),
    "sources_agree": Check(
        "reconciliation", "Kinds of evidence for the same time give like totals.", Health.disagreements
    ),
    "feeds_are_live": Check("usage", "Every feed has recent data.", Health.silent),
    "feeds_have_no_gaps": Check("usage", "No feed lacks a stretch of days.", Health.gaps),
}


def _specs(checks: dict[str, Check], *, blocking: bool) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(
            name,
            asset=check.asset,
            description=check.description,
            blocking=blocking,
            additional_deps=[table.name for table in MONTHLY if table.name != check.asset],
        )
        for name, check in checks.items()
    ]


def _results(
    context: dg.AssetCheckExecutionContext, work: Work, checks: dict[str, Check], severity: dg.AssetCheckSeverity
) -> Iterator[dg.AssetCheckResult]:
    health = Health(work.site)
    for name, check in checks.items():
        if dg.AssetCheckKey(dg.AssetKey(check.asset), name) in context.selected_asset_check_keys:
            findings = list(check.find(health))
            texts = [finding.text for finding in findings[:MOST_FINDINGS]]
            months = sorted({month for finding in findings for month in finding.months})
            yield dg.AssetCheckResult(
                asset_key=check.asset,
                check_name=name,
                passed=not findings,
                severity=severity,
                metadata={"count": len(findings), "months": ", ".join(months), "findings": "\n".join(texts)},
            )


@dg.multi_asset_check(specs=_specs(BLOCKING, blocking=True), can_subset=True)
def accounts_balance(
    context: dg.AssetCheckExecutionContext, work: dg.ResourceParam[Work]
) -> Iterator[dg.AssetCheckResult]:
    yield from _results(context, work, BLOCKING, dg.AssetCheckSeverity.ERROR)


@dg.multi_asset_check(specs=_specs(WARNING, blocking=False), can_subset=True)
def data_is_sound(
    context: dg.AssetCheckExecutionContext, work: dg.ResourceParam[Work]
) -> Iterator[dg.AssetCheckResult]:
    yield from _results(context, work, WARNING, dg.AssetCheckSeverity.WARN)
