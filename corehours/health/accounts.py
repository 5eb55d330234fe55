"""Whether the reports agree with the ledger, and count every hour once and for someone."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from corehours.engine.models import Model
from corehours.health.findings import Finding, Health
from corehours.ledger.totals.models import LEDGER_TOTALS, SHARED_RUNS
from corehours.reports.utilization.models import UTILIZATION

COUNTED_TWICE = "if they are one cluster, `corehours rename OLD NEW`; if not, `corehours forget` the wrong file"


def unbalanced(health: Health, reports: Sequence[Model]) -> Iterator[Finding]:
    totals = [row for row in health.store.rows(LEDGER_TOTALS) if row["core_hours"] is not None]
    for table in (each for each in reports if each.adds_up_where):
        owed = {(row["month"], row["cluster"]): row["core_hours"] for row in totals}
        for row in totals if table == UTILIZATION else ():
            owed[row["month"], row["cluster"]] -= row["reserved_idle_core_hours"] or 0
        rows = f"{table.name} where {table.adds_up_where}"
        query = f"select month, cluster, sum(core_hours) as hours from {rows} group by all"
        shown = {(row["month"], row["cluster"]): row["hours"] or 0 for row in health.fetch(query, table)}
        for month, cluster in sorted({*owed, *shown}):
            in_ledger, in_report = owed.get((month, cluster), 0), shown.get((month, cluster), 0)
            if abs(in_ledger - in_report) > 1e-6 + 1e-9 * in_ledger:
                text = f"{cluster} {month}: {table.name} has {in_report:,.6f} core-hours, the ledger {in_ledger:,.6f}"
                yield Finding(text, (month,), cluster)


def repeated_keys(health: Health, reports: Sequence[Model]) -> Iterator[Finding]:
    for row in health.store.rows(LEDGER_TOTALS):
        if row["repeated_keys"]:
            text = f"jobs {row['month']}: {row['repeated_keys']} keys appear more than once"
            yield Finding(text, (row["month"],), row["cluster"])
    for table in reports:
        query = f"select {', '.join(table.key)} from {table.name} group by all having count(*) > 1"
        for row in health.fetch(query, table):
            yield Finding(f"{table.name} has more than one row for {', '.join(map(str, row.values()))}")


def unassigned(health: Health, above_pct: float | None = None) -> Iterator[Finding]:
    above_pct = health.config.checks.unassigned_pct if above_pct is None else above_pct
    for row in health.months:
        if row["unassigned_pct"] > above_pct:
            share = f"{row['unassigned_hours']:,.1f} core-hours ({row['unassigned_pct']:.1f}%)"
            fact = f"{row['cluster']} {row['month']}: {share} are unassigned"
            yield Finding(
                f"{fact}; list their users in users.csv, with `unassigned` in the column applies_to; or set group_by",
                (row["month"],),
                row["cluster"],
                fact,
            )


def disagreements(health: Health) -> Iterator[Finding]:
    for row in health.months:
        hours = row["hours_by_evidence"] or {}
        if hours and 1 - min(hours.values()) / max(hours.values()) > health.config.checks.reconciliation_pct / 100:
            sides = " but ".join(f"{kind} give {each:,.1f}" for kind, each in sorted(hours.items()))
            fact = f"{row['cluster']} {row['month']}: {sides} core-hours"
            yield Finding(f"{fact}; see `corehours report reconciliation`", (row["month"],), row["cluster"], fact)


def shared_content(health: Health) -> Iterator[Finding]:
    for one, other in combinations(health.feed_stats, 2):
        if not one.digests.isdisjoint(other.digests):
            yield Finding(f"{one.cluster} and {other.cluster} were given the same extract; {COUNTED_TWICE}")


def shared_runs(health: Health) -> Iterator[Finding]:
    for row in health.store.rows(SHARED_RUNS):
        shared = "{month}: {one} and {other} both count the same {runs:,} run(s), of {core_hours:,.1f} core-hours"
        plainly = "{one} and {other} count the same jobs, so hours are too high.".format(**row)
        yield Finding(f"{shared.format(**row)}; {COUNTED_TWICE}", (row["month"],), None, plainly)
