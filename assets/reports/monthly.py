"""Plans and builds the months of each report from the ledger's files."""

from dataclasses import dataclass
from functools import cached_property

from assets.formats import registry
from assets.months import UNDATED
from assets.parsed.batches import update_parsed
from assets.parsed.files import parsed_files
from assets.reports.clusters import CLUSTER_MONTH, ClusterMonth, cluster_months
from assets.reports.tables import GROUP_HOURS, LIFETIME_HOURS, QUEUE_WAITS, RECONCILIATION, USER_HOURS, UTILIZATION
from assets.site.directory import Site
from assets.storage.builds import Build
from assets.storage.database import Files, Rows, script
from assets.storage.files import Footer
from assets.storage.tables import Table
from assets.usage.grouping import GROUPED, Grouping
from assets.usage.ledger import Ledger, plan_ledger, update_ledger
from assets.usage.spans import month_variables
from assets.usage.tables import JOBS, USAGE
from assets.work import Work, once

TOTALS = "select cluster, exact_sum(core_hours) as core_hours from result where {} group by cluster order by cluster"


@dataclass(frozen=True)
class Reports:
    ledger: Ledger

    @cached_property
    def clusters(self) -> dict[str, list[ClusterMonth]]:
        return cluster_months(self.ledger.site, self.ledger.survey)

    @cached_property
    def footers(self) -> dict[Table, dict[str, Footer]]:
        return {table: self.ledger.site.footers(table) for table in (USAGE, JOBS)}

    def builds(self, table: Table) -> list[Build]:
        if table == QUEUE_WAITS:
            return self._queue_waits()
        reads = ledger_tables(table)
        months = {month for each in reads for month, footer in self.footers[each].items() if footer["rows"]} - {UNDATED}
        return [
            self._from_ledger(table, month, reads)
            for month in sorted(self.clusters if table == UTILIZATION else months)
        ]

    def _from_ledger(self, table: Table, month: str, reads: tuple[Table, ...]) -> Build:
        site = self.ledger.site
        scripts = [(table.name, script(__file__, table.name))]
        views: dict[str, Files | Rows] = {each.name: site.month_file(each, month) for each in reads}
        variables = month_variables(month, site.zone)
        inputs = [self.footers[each].get(month, {}).get("fingerprint") for each in reads]
        if table == RECONCILIATION and (displaced := self.ledger.displaced(month)):
            scripts, views, variables = displaced.scripts + scripts, displaced.views | views, displaced.variables
            inputs += displaced.inputs
        elif table == RECONCILIATION:
            views["pieces"] = Files(USAGE, [])
        notes = {"totals": TOTALS.format("is_counted" if table == RECONCILIATION else "true")}
        return Build(table, month, scripts, views | self._clusters_view(table, month), variables, inputs, notes)

    def _clusters_view(self, table: Table, month: str) -> dict[str, Files | Rows]:
        """Only the columns that the query names, so that new capacity does not rebuild reports that lack it."""
        named = {name: kind for name, kind in CLUSTER_MONTH.items() if name in script(__file__, table.name)}
        return {
            "clusters": Rows(named, [[getattr(each, name) for name in named] for each in self.clusters.get(month, [])])
        }

    def _queue_waits(self) -> list[Build]:
        site = self.ledger.site
        starts: dict[str, dict[str, str]] = {}
        for ended, footer in self.footers[JOBS].items():
            for row in footer["starts"]:
                starts.setdefault(row["month"], {})[ended] = row["digest"]
        return [
            Build(
                QUEUE_WAITS,
                month,
                [("queue_waits", script(__file__, "queue_waits"))],
                {"jobs": Files(JOBS, [site.folder(JOBS) / f"{ended}.parquet" for ended in digests])}
                | self._clusters_view(QUEUE_WAITS, month),
                month_variables(month, site.zone),
                digests,
            )
            for month, digests in sorted(starts.items())
        ]


def ledger_tables(report: Table) -> tuple[Table, ...]:
    return {GROUP_HOURS: (USAGE, JOBS), USER_HOURS: (USAGE, JOBS), QUEUE_WAITS: (JOBS,)}.get(report, (USAGE,))


@once
def update_report(work: Work, table: Table, force: tuple[str, ...]) -> list[str]:
    return work.site.update(table, _plan_reports(work).builds(table), work.workers, force)


@once
def _plan_reports(work: Work) -> Reports:
    """A report that is asked for alone must not be made from a ledger that is stale or gone."""
    for table in (JOBS, USAGE):
        update_ledger(work, table, ())
    return Reports(plan_ledger(work))


@once
def update_lifetime_hours(work: Work) -> None:
    update_parsed(work, "htcondor_userprio")
    work.site.update(LIFETIME_HOURS, _lifetime_builds(work.site), work.workers)


def _lifetime_builds(site: Site) -> list[Build]:
    userprio = registry.load("htcondor_userprio")
    files = parsed_files(site, userprio)
    views = Grouping.of(site).views(UNDATED, {(file.cluster, userprio.name): userprio.group_by for file in files})
    views["records"] = Files(userprio.table, [file.path for file in files])
    scripts = [
        ("spans", script(__file__, "latest_totals")),
        GROUPED,
        ("lifetime", script(__file__, LIFETIME_HOURS.name)),
    ]
    keys = sorted(summary.key for file in files for summary in file.segments)
    return [Build(LIFETIME_HOURS, "all", scripts, views, inputs=keys)] if files else []
