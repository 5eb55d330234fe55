"""A report by other headings and periods. It is made from the ledger, so percentiles and distinct users are exact."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from assets import sql
from assets.errors import UsageError
from assets.exports.headings import Headings
from assets.exports.selection import Filter, Frame, summed_columns
from assets.measures import OTHER_MEASURES
from assets.months import month_range
from assets.reports import periods
from assets.reports.tables import EFFICIENCY, GROUP_HOURS, QUEUE_WAITS, USER_HOURS, UTILIZATION
from assets.site.directory import Site
from assets.site.sheets import heading
from assets.site.spelling import nearest
from assets.storage import database as db
from assets.storage.tables import INTEGER, NUMBER, Table
from assets.usage.tables import JOBS, USAGE

REST = "(other)"
PART_WEEKS = "The first and last week hold only their days in the chosen months."

# The SQL joins the ledger to small lists on its right. DuckDB takes the ledger for the smaller, and would hash that.
HASH_RIGHT_SIDES = "set disabled_optimizers = 'build_side_probe_side'"


@dataclass(frozen=True)
class Cut:
    """How a report is to be cut. Names are as the user typed them."""

    by: Sequence[str] = ()
    where: Sequence[tuple[str, str]] = ()
    period: str | None = None
    top: int | None = None
    measure: str | None = None
    is_wide: bool = False

    def __post_init__(self) -> None:
        if self.top is not None and self.top < 1:
            raise UsageError("--top must be 1 or more")
        if self.period and self.period not in periods.NAMES:
            raise UsageError(f"{self.period!r} is not a period{nearest(self.period, periods.NAMES)}")


class Recipe(NamedTuple):
    """The scripts that the monthly report is made with too."""

    facts: str
    figures: str
    by: tuple[str, ...]
    measure: str = "core_hours"


RECIPES = {
    GROUP_HOURS: Recipe("reports/by_user.sql", "reports/totals.sql", ("cluster", "group")),
    USER_HOURS: Recipe("reports/by_user.sql", "reports/totals.sql", ("cluster", "group", "user")),
    EFFICIENCY: Recipe("reports/efficiency_facts.sql", "reports/efficiency_figures.sql", ("cluster", "group")),
    QUEUE_WAITS: Recipe(
        "reports/wait_facts.sql", "reports/wait_figures.sql", ("cluster", "queue", "job_size"), "jobs_started"
    ),
}


def roll_up(site: Site, report: Table, wanted: Filter, cut: Cut) -> Frame:
    recipe, known = RECIPES[report], Headings(site.groups, site.store)
    by = cut.by or (recipe.by[1:] if cut.is_wide else recipe.by)
    shown = list(dict.fromkeys(known.find(name, "--by") for name in by))
    accepted = defaultdict(list)
    for name, value in cut.where:
        accepted[known.find(name, "--where")].append(value.lower() if heading(name) == "gpu_type" else value)
    has_shares = report in (GROUP_HOURS, USER_HOURS)
    measure = chosen_measure(GROUP_HOURS if has_shares else report, cut.measure or recipe.measure)
    if cut.top and any(each.name == "account_tree" for each in shown):
        raise UsageError("the rows of account_tree hold subtotals, so --top goes with top_account or account")
    slices = period_slices(site, wanted, cut.period or "month")
    lookups = known.lookups([*shown, *accepted])
    query = partial(
        sql.script,
        "exports/rollup",
        facts=recipe.facts,
        figures=recipe.figures,
        headings=tuple(each.expression for each in shown),
        tests=tuple(each.expression for each in accepted),
        lookups=tuple(lookups),
        cuts_months=cut.period in periods.WITHIN_MONTHS,
        has_shares=has_shares,
        tree=next((place for place, each in enumerate(shown, 1) if each.name == "account_tree"), None),
        is_ranked=cut.top is not None,
        measure=measure,
    )
    is_of_starts = report == QUEUE_WAITS  # a job is filed under the month of its end
    views: dict[str, db.Files | db.Rows] = {
        "ledger_usage": db.Files(USAGE, []) if is_of_starts else site.store.files(USAGE, wanted.first, wanted.last),
        "ledger_jobs": site.store.files(JOBS, wanted.first, None if is_of_starts else wanted.last),
        "utilization": site.store.files(UTILIZATION, wanted.first, wanted.last),
        "monthly_totals": site.store.files(GROUP_HOURS, wanted.first, wanted.last),
        "slices": periods.as_view(slices),
    }
    with db.opened(views | lookups) as database:
        narrowed = {"cluster": wanted.cluster, "group_name": wanted.group_name, "accepted": list(accepted.values())}
        db.set_variables(database, narrowed | {"top": cut.top, "rest": REST})
        database.execute(HASH_RIGHT_SIDES)
        rows = database.execute(query(absent=_absent_measures(database))).fetchall()
        figures = [column[0] for column in database.description or ()][1 + len(shown) :]
    names = ["month" if cut.period in (None, "month") else "period", *(each.name for each in shown), *figures]
    summed = [] if "account_tree" in names else summed_columns(figures)  # its rows hold subtotals
    note = PART_WEEKS if cut.period == "week" and (wanted.first or wanted.last) else ""
    frame = Frame(report.name, names, rows, summed, note, main=[*names[: 1 + len(shown)], measure])
    return widen(frame, len(shown), measure, [each.period for each in slices]) if cut.is_wide else frame


def _absent_measures(database: db.Connection) -> tuple[str, ...]:
    """Adding up nothing takes as long as adding up something."""
    (counts,) = db.fetch(database, "select count(columns(*)) from monthly_totals")
    return tuple(each.name for each in OTHER_MEASURES if not counts[each.name])


def chosen_measure(report: Table, name: str) -> str:
    figures = [each.name for each in report.columns if each.type in (NUMBER, INTEGER) and each.name != "capacity_pct"]
    if heading(name) not in figures:
        raise UsageError(f"--measure {name}: this report has no such figure{nearest(name, figures)}")
    return heading(name)


def period_slices(site: Site, wanted: Filter, period: str) -> list[periods.Slice]:
    known = [path.stem for table in (UTILIZATION, GROUP_HOURS) for path in site.store.files(table).paths]
    known = [month for month in known if month[0].isdigit()]
    if not known:
        return []
    months = month_range(max(min(known), wanted.first or ""), min(max(known), wanted.last or "~"))
    return periods.slices(months, max(known), period, site.zone, site.config.fiscal_year_start)


def widen(frame: Frame, headings: int, measure: str, all_periods: Sequence[str]) -> Frame:
    """From rows that begin with their period and headings, to one for each heading with periods across."""
    across = list(dict.fromkeys(all_periods))
    is_summed = measure in frame.summed
    blank = 0.0 if measure == "core_hours" else None
    figures: dict[tuple[str, ...], dict[str, Any]] = defaultdict(lambda: dict.fromkeys(across, blank))
    provisional = set()
    for row in frame.rows:
        period, *key = row[: 1 + headings]
        named = dict(zip(frame.names, row, strict=True))
        figures[tuple(key)][period] = named[measure]
        provisional |= {period} if named.get("is_provisional") else set()
    ranked = sorted(figures.items(), key=lambda item: (REST in item[0], -sum(filter(None, item[1].values()))))
    note = f"Provisional, as more hours may arrive: {', '.join(sorted(provisional))}" if provisional else ""
    names = [*frame.names[1 : 1 + headings], *across]
    rows = [(*key, *each.values()) for key, each in ranked]
    return Frame(measure, names, rows, across if is_summed else (), note, main=names, unit=measure)
