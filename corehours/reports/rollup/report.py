"""How a report is declared."""

from collections.abc import Callable
from dataclasses import dataclass

from corehours.engine.inputs import Input
from corehours.engine.models import FindMonths, Model
from corehours.engine.sql import script
from corehours.marks import MARKS, conditions
from corehours.reports.rollup import periods
from corehours.reports.rollup.breakdowns import Breakdown
from corehours.reports.rollup.recipe import MONTHLY, Source, marked, roll_up
from corehours.site.directory import SiteDirectory
from corehours.tables import Column, Table


@dataclass(frozen=True)
class Rollup:
    """How a report is added up, and what `corehours report` may do with it."""

    source: Source
    sql: tuple[str, ...]
    by: tuple[str, ...]  # unless --by says otherwise
    figures: tuple[str, ...]
    measure: str  # unless --measure says otherwise
    is_ranked: bool = True  # by the measure; if not, rows stand in the order of their breakdowns, and --top is refused
    periods: tuple[str, ...] = ("month", *periods.NAMES)  # the first, unless --period says otherwise


@dataclass(frozen=True, eq=False, kw_only=True)
class Report(Model):
    """A monthly table that is the roll-up by its own key."""

    rollup: Rollup


def report(
    name: str,
    row: str,
    *,
    key: tuple[Column, ...],
    figures: tuple[Column, ...],
    source: Source,
    sql: tuple[str, ...],
    order: str,
    rollup: Rollup | None = None,
    measure: str | None = None,
    is_ranked: bool = True,
    also_reads: tuple[Table | Input, ...] = (),
    months: FindMonths | None = None,
    adds_up_where: str | None = None,
    is_frozen: bool = False,
    is_needed: Callable[[SiteDirectory], bool] = lambda site: True,
) -> Report:
    """Declares a stored monthly report, which adds up `source` by `key`.

    `key` begins with the month. Without `rollup`, any other roll-up has the same SQL and the same figures.
    """
    by = tuple(column.name for column in key[1:])
    names = tuple(column.name for column in figures)
    recipe = roll_up(source, sql, [Breakdown.of(each) for each in by], MONTHLY)
    return Report(
        name,
        "reports",
        row,
        (*key, *figures, *([MARKS] if conditions(names) else [])),
        key=("month", *by),
        is_monthly=True,
        is_frozen=is_frozen,
        adds_up_where=adds_up_where,
        months=months,
        is_needed=is_needed,
        reads=(*recipe.reads, *also_reads),
        sql=(*recipe.sql, marked(names), script("reports/rollup/stored", order=order)),
        variables=recipe.variables,
        rollup=rollup or Rollup(source, sql, by, names, measure or names[0], is_ranked),
    )
