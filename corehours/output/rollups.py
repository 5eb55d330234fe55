"""A report by other breakdowns and periods than it is stored with."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from corehours.engine import plans
from corehours.engine.sql import script
from corehours.errors import Failure, UsageError
from corehours.marks import FLAGS, MARKS, conditions, signs_of
from corehours.months import month_range
from corehours.output.frame import Frame, summed_columns
from corehours.output.selection import Filter, unmatched
from corehours.reports.cluster_months.models import CLUSTER_MONTHS
from corehours.reports.rollup import periods
from corehours.reports.rollup.breakdowns import Breakdown, find_breakdown
from corehours.reports.rollup.recipe import fields, marked, roll_up
from corehours.reports.rollup.report import Rollup
from corehours.site.directory import SiteDirectory
from corehours.site.sheets import heading
from corehours.site.spelling import nearest

REST = "(other)"
PART_WEEKS = "The first and last week hold only their days in the chosen months."

# The SQL joins usage to small lists on its right. DuckDB takes usage for the smaller, and would hash that.
HASH_RIGHT_SIDES = "set disabled_optimizers = 'build_side_probe_side'"


@dataclass(frozen=True)
class RollupRequest:
    """The breakdowns, filters and period that a report is asked for with. Names are as the user typed them."""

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


def cut_report(
    site: SiteDirectory, title: str, rollup: Rollup, known: Sequence[str], wanted: Filter, request: RollupRequest
) -> Frame:
    """Adds a report up by the requested breakdowns and period. `known` are the months that the report has."""
    period = request.period or rollup.periods[0]
    if period not in rollup.periods:
        raise UsageError(f"{title} goes with a --period of a month or more")
    shown, accepted = _shown(site, rollup, request), _accepted(site, rollup, request)
    measure = _measure(rollup, request.measure or rollup.measure)
    months = wanted.months_among(month_range(min(known), max(known))) if known else []
    latest = max(known, default=None)
    if latest and wanted.last and wanted.last <= latest:  # the months to come are left out, so can add nothing
        latest = None
    recipe = roll_up(rollup.source, rollup.sql, shown, periods.days(period, latest), list(accepted))
    if known and not site.store.files(CLUSTER_MONTHS).paths:
        raise Failure(f"{site.cache} lacks files that a roll-up needs; `corehours run` builds them again")
    top = [script("reports/rollup/top", "placed", shown=fields(shown), measure=measure)] if request.top else []
    ranked_by = (measure,) if rollup.is_ranked else ()
    figures = (*rollup.figures, *([MARKS.name] if conditions(rollup.figures) else []))
    last = script("reports/rollup/shown", shown=fields(shown), figures=figures, ranked_by=ranked_by)
    variables = {
        "cluster": wanted.cluster,
        "group_name": wanted.group_name,
        "accepted": list(accepted.values()),
        "breakdowns": ["", *(each.name for each in shown)],
        "clusters": [wanted.cluster] if wanted.cluster else accepted.get(Breakdown.of("cluster")),
        "measure": measure,
        "top": request.top,
        "rest": REST,
    }
    recipe = replace(
        recipe, sql=(*recipe.sql, *top, marked(rollup.figures), last), variables={**recipe.variables, **variables}
    )
    with plans.opened(recipe, site, months) as database:
        database.execute(HASH_RIGHT_SIDES)
        rows = database.execute("from shown").fetchall()
        is_doubted = any(len(values) > 1 or not rows for values in accepted.values())
        (present,) = database.execute("from tested_values").fetchall() if is_doubted else [()]
    keys = ["month" if period == "month" else "period", *(each.name for each in shown)]
    summed = [] if "account_tree" in keys else summed_columns(rollup.figures)  # its rows hold subtotals
    notes = [PART_WEEKS] if period == "week" and (wanted.first or wanted.last) else []
    for (tested, values), found in zip(accepted.items(), present, strict=False):
        notes += unmatched(tested.name, values, found or ())
    frame = Frame(title, [*keys, *figures], rows, summed, "\n".join(notes), main=[*keys, measure])
    if not request.is_wide:
        return frame
    return _widen(frame, len(shown), measure, [day.period for day in periods.days_by_period(site, months, period)])


def _shown(site: SiteDirectory, rollup: Rollup, request: RollupRequest) -> list[Breakdown]:
    is_across_clusters = request.is_wide and rollup.is_ranked
    usual = [name for name in rollup.by if name != "cluster" or not is_across_clusters]
    found = [find_breakdown(site, rollup.source.breakdowns, name, "--by") for name in request.by]
    shown = list({each.field: each for each in found or map(Breakdown.of, usual)}.values())
    if request.top and any(each.field == "account_tree" for each in shown):
        raise UsageError("the rows of account_tree hold subtotals, so --top goes with top_account or account")
    return shown


def _accepted(site: SiteDirectory, rollup: Rollup, request: RollupRequest) -> dict[Breakdown, list[str]]:
    accepted = defaultdict(list)
    for name, value in request.where:
        tested = find_breakdown(site, rollup.source.breakdowns, name, "--where")
        accepted[tested].append(value.lower() if tested.field == "gpu_type" else value)
    return accepted


def _measure(rollup: Rollup, typed: str) -> str:
    figures = [name for name in rollup.figures if not name.startswith("is_") and name != "capacity_source"]
    if heading(typed) not in figures:
        raise UsageError(f"--measure {typed}: this report has no such figure{nearest(typed, figures)}")
    return heading(typed)


def _widen(frame: Frame, breakdowns: int, measure: str, all_periods: Sequence[str]) -> Frame:
    """Turns rows that begin with their period and breakdowns into one row for each breakdown, with periods across."""
    across = list(dict.fromkeys(all_periods))
    is_summed = measure in frame.summed
    blank = 0.0 if measure == "core_hours" else None
    figures: dict[tuple[str, ...], dict[str, Any]] = defaultdict(lambda: dict.fromkeys(across, blank))
    beside: dict[tuple[str, ...], dict[str, Any]] = defaultdict(lambda: {MARKS.name: ""})
    provisional = set()
    for row in frame.rows:
        period, *key = row[: 1 + breakdowns]
        named = dict(zip(frame.names, row, strict=True))
        figures[tuple(key)][period] = named[measure]
        provisional |= {period} if named.get("is_provisional") else set()
        own = beside[tuple(key)]
        own |= {flag: own.get(flag) or named[flag] for flag in FLAGS if flag in named}
        own[MARKS.name] += f" {period}{signs}" if (signs := signs_of(measure, named)) else ""
    ranked = sorted(figures.items(), key=lambda item: (REST in item[0], -sum(filter(None, item[1].values()))))
    note = f"Provisional, as more hours may arrive: {', '.join(sorted(provisional))}" if provisional else ""
    note = "\n".join(filter(None, [frame.note, note]))
    names = [*frame.names[1 : 1 + breakdowns], *across]
    rows = [(*key, *each.values()) for key, each in ranked]
    whole = [beside[key] | each for key, each in ranked]
    return Frame(measure, names, rows, across if is_summed else (), note, main=names, unit=measure, beside=whole)
