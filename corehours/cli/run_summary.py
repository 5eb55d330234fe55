"""What `run` prints. It is kept with the record of the build, so a run with nothing new need not work it out again."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from corehours.cli.options import write
from corehours.cli.terminal import show, tell
from corehours.monitoring.attempts import failures
from corehours.monitoring.last_build import read_last_build, save_last_build
from corehours.output.frame import Frame
from corehours.site.directory import SiteDirectory

MOST_GROUPS = 20
MOST_FINDINGS = 8
MOST_PROBLEMS = 5

GROUPS = """
select month, cluster, group_name, core_hours, share_pct, is_provisional, is_partial, marks
from group_hours where month = $month order by core_hours desc
"""
CLUSTERS = """
select
    month, cluster, core_hours,
    if(unrated_core_hours >= 0.005 and utilization_pct is not null, unrated_core_hours, null) as unrated_core_hours,
    available_core_hours, utilization_pct, is_provisional, is_partial, marks
from utilization where month = $month
"""
OWNERS = """
select month, cluster, group_name, tib_months, quota_tib_months, peak_tib, is_provisional, is_partial, marks
from storage where month = (select max(month) from storage) order by tib_months desc, group_name
"""
UNRATED = "Utilization leaves out the unrated hours, which are from a time for which capacity or other use is unknown."


class RunSummary(NamedTuple):
    report: str  # that has all groups: of hours, or of storage on a site that has no hours
    groups: list[dict[str, Any]]  # the largest, in the latest month with usage
    smaller_groups: int
    clusters: list[dict[str, Any]]
    findings: list[str]
    problems: list[str]


def show_run(site: SiteDirectory) -> bool:
    """Whether there are problems."""
    last = read_last_build(site)
    summary = RunSummary(**last.summary) if last.summary else _summarize(site)
    if not last.summary:
        save_last_build(site, replace(last, summary=summary._asdict()))
    if summary.groups:
        write(Frame.of(summary.groups))
        if summary.smaller_groups:
            month = summary.groups[0]["month"]
            show(f"{summary.smaller_groups} smaller groups: corehours report {summary.report} --month {month}")
        if summary.clusters:
            show()
            has_unrated = any(row.get("unrated_core_hours") for row in summary.clusters)
            write(replace(Frame.of(summary.clusters), note=UNRATED if has_unrated else ""))
        path = site.page.relative_to(Path.cwd()) if site.page.is_relative_to(Path.cwd()) else site.page
        show()
        show(f"The full report is {path}")
    failed = [f"Warning: {text}".replace("\n", " ") for text in failures(site)]
    for line in (*summary.findings, *failed, *summary.problems):
        tell(line)
    return bool(summary.problems or failed)


def _summarize(site: SiteDirectory) -> RunSummary:
    from corehours.cli.finding_lines import finding_lines, problem_lines
    from corehours.health import feeds, verdicts
    from corehours.health.advice import advice
    from corehours.health.billing import billing_warnings
    from corehours.health.findings import Health
    from corehours.reports.hours.models import GROUP_HOURS
    from corehours.reports.storage.models import STORAGE
    from corehours.reports.utilization.models import UTILIZATION

    health = Health(site)
    month = max((row["month"] for row in health.months if row["core_hours"]), default="")
    groups = health.fetch(GROUPS, GROUP_HOURS, month=month) if month else health.fetch(OWNERS, STORAGE)
    warnings = [*feeds.holes_and_gaps(health), *verdicts.warnings(health), *billing_warnings(health)]
    return RunSummary(
        report="group-hours" if month else "storage",
        groups=sorted(groups[:MOST_GROUPS], key=lambda row: row["cluster"]),
        smaller_groups=len(groups[MOST_GROUPS:]),
        clusters=health.fetch(CLUSTERS, UTILIZATION, month=month),
        findings=finding_lines(warnings, "Warning", MOST_FINDINGS)
        + finding_lines(advice(health), "Note", MOST_FINDINGS),
        problems=problem_lines(health, MOST_PROBLEMS),
    )
