"""Plans and builds the months of `jobs` and `usage`."""

from dataclasses import dataclass

from assets.formats import registry
from assets.months import UNDATED, bounds
from assets.parsed.batches import update_parsed
from assets.site.directory import Site
from assets.storage.builds import Build
from assets.storage.database import Files, Rows, script
from assets.storage.files import footers
from assets.storage.tables import FLAG, INSTANT, TEXT, Table
from assets.usage.evidence import windows
from assets.usage.feeds import Contribution, Survey, survey
from assets.usage.grouping import GROUPED, Grouping
from assets.usage.links import Links, update_links
from assets.usage.spans import calendar, month_variables, update_spans
from assets.usage.tables import JOBS, USAGE, spans_table
from assets.work import Work, once

USAGE_TOTALS = "select cluster, hours(core_seconds) as core_hours from result group by cluster order by cluster"
LEFT_OUT = """
select cluster, left_out, count(*) as jobs, hours(cores * wall_seconds) as core_hours
from result where left_out is not null group by all order by all
"""


@dataclass(frozen=True)
class Recipe:
    """Queries of spans, with what they read."""

    scripts: list[tuple[str, str]]
    views: dict[str, Files | Rows]
    variables: dict[str, object]
    inputs: list[str]


@dataclass(frozen=True)
class Ledger:
    site: Site
    survey: Survey
    links: Links
    grouping: Grouping

    @property
    def months(self) -> list[str]:
        return [month for month in self.survey.contributions if month != UNDATED]

    def usage_builds(self) -> list[Build]:
        recipes = {month: self._pieces(month, is_counted=True) for month in self.months}
        return [
            Build(USAGE, month, each.scripts, each.views, each.variables, each.inputs, {"totals": USAGE_TOTALS})
            for month, each in recipes.items()
        ]

    def displaced(self, month: str) -> Recipe | None:
        """None where better evidence displaced nothing, as in most months."""
        recipe = self._pieces(month, is_counted=False)
        return recipe if recipe.inputs else None

    def _pieces(self, month: str, *, is_counted: bool) -> Recipe:
        """Defines `pieces`: the month's usage, or what better evidence displaced."""
        stretches = windows(self.site, self.survey, month)
        displaced = {(each.cluster, each.evidence) for each in stretches if not each.is_counted}
        used = [
            each
            for each in self.survey.contributions[month]
            if is_counted or (each.cluster, each.format.evidence) in displaced
        ]
        month_end = bounds(month, self.site.zone)[1]
        running = [
            (cluster, "snapshots", job, since)
            for cluster, job, since in self.links.running
            if since < month_end and (cluster, "snapshots") in displaced
        ]
        views = self._grouped_spans(month, used) | {
            "windows": Rows(
                {"cluster": TEXT, "evidence": TEXT, "window_from": INSTANT, "window_to": INSTANT, "is_counted": FLAG},
                stretches,
            ),
            "running": Rows({"cluster": TEXT, "evidence": TEXT, "job_id": TEXT, "since": INSTANT}, running),
        }
        variables = month_variables(month, self.site.zone) | {"is_counted": is_counted}
        scripts = [GROUPED, ("pieces", script(__file__, "pieces"))]
        return Recipe(scripts, views, variables, [each.digest for each in used])

    def job_builds(self) -> list[Build]:
        runs = {month: [each for each in found if each.has_runs] for month, found in self.survey.contributions.items()}
        parts = {
            path: digests
            for name in {each.format.name for found in runs.values() for each in found}
            for path, footer in footers(self.site.folder(spans_table(name))).items()
            if (digests := [row["parts_digest"] for row in footer["counts"] if row["parts_digest"]])
        }
        builds = []
        for month, used in runs.items():
            if not used:
                continue
            paths = [path for path in sorted(parts) if min(each.path.stem for each in used) <= path.stem <= month]
            views: dict[str, Files | Rows] = self._grouped_spans(month, used)
            views |= {
                "parts": Files(spans_table(), paths),
                "calendar": calendar("1989-12", "1989-12" if month == UNDATED else month, self.site.zone),
            }
            scripts = [GROUPED, ("jobs", script(__file__, "jobs"))]
            inputs = [each.digest for each in used], [parts[path] for path in paths]
            notes = {name: script(__file__, f"job_{name}") for name in ("starts", "repeats")} | {"left_out": LEFT_OUT}
            builds.append(Build(JOBS, month, scripts, views, month_variables(month, self.site.zone), inputs, notes))
        return builds

    def _grouped_spans(self, month: str, used: list[Contribution]) -> dict[str, Files | Rows]:
        defaults = {(each.cluster, each.format.name): each.format.group_by for each in used}
        spans = Files(spans_table(), sorted({each.path for each in used}))
        return self.grouping.views(month, defaults, self.links.unix_groups.get(month, [])) | {"spans": spans}


@once
def plan_ledger(work: Work) -> Ledger:
    """Brings the spans up to date, and looks at what they hold."""
    for name in registry.NAMES:
        update_parsed(work, name)
    update_spans(work.site, work.workers)
    found = survey(work.site)
    return Ledger(work.site, found, update_links(work.site, found, work.workers), Grouping.of(work.site))


@once
def update_ledger(work: Work, table: Table, force: tuple[str, ...]) -> list[str]:
    plan = plan_ledger(work)
    return work.site.update(table, plan.job_builds() if table == JOBS else plan.usage_builds(), work.workers, force)
