"""The one roll-up. Stored reports, `--by`, the Python door and the page all add up rows this way.

A source gives rows that each lie in one day. The roll-up gives every row a `period` and a `breakdown`, as the view
`placed`. A report's own SQL adds that up to one row for each period and breakdown.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from corehours import marks
from corehours.engine.inputs import Given, Input
from corehours.engine.models import Recipe
from corehours.engine.sql import Script, script
from corehours.reports.cluster_months.models import CLUSTER_MONTHS
from corehours.reports.rollup import periods
from corehours.reports.rollup.breakdowns import Breakdown
from corehours.tables import Table


@dataclass(frozen=True)
class Source:
    """The rows that a roll-up adds up, as SQL and what it reads.

    Its last script gives rows with `month`, `day`, `placed_at`, `cluster`, `group_name` and each of `breakdowns`.
    """

    sql: tuple[str | Script, ...]
    reads: tuple[Table | Input, ...]
    breakdowns: tuple[str, ...]
    variables: Mapping[str, object] = field(default_factory=dict)
    states: Table | Input = CLUSTER_MONTHS  # the view `cluster_months`: whether its months are whole


def roll_up(
    source: Source,
    sql: Sequence[str],
    shown: Sequence[Breakdown],
    days: Given,
    tested: Sequence[Breakdown] = (),
) -> Recipe:
    """The recipe that adds up `source` by period and by the breakdowns `shown`.

    The last of `sql` gives the view `figures`. The variables that narrow it are left to the caller.
    """
    scripts = [script(each) if isinstance(each, str) else each for each in source.sql]
    lookups = list(dict.fromkeys(each.lookup for each in (*shown, *tested) if each.lookup))
    for lookup in lookups:
        scripts.append(script(lookup.script, rows=scripts[-1].view))
    subtotalled = [each for each in shown if each.field == "account_tree"]
    lists = {"shown": fields(shown), "tested": fields(tested), "subtotalled": fields(subtotalled)}
    scripts.append(script("reports/rollup/broken_down", None, rows=scripts[-1].view, **lists))
    *first, last = sql
    steps: list[str | Script] = [*scripts, "reports/rollup/in_periods", "reports/rollup/placed", *first]
    return Recipe(
        sql=(*steps, script(last, "figures")),
        reads=(*source.reads, *(each.reads for each in lookups), source.states, days),
        variables=source.variables,
    )


def marked(figures: Sequence[str], rows: str = "figures") -> Script:
    """The script that gives the view `marked`: these rows, with the marks of their figures."""
    return script("reports/rollup/marked", rows=rows, conditions=marks.conditions(tuple(figures)), flags=marks.FLAGS)


def unmarked(rows: str) -> Script:
    """The script that gives the view `unmarked`: these rows, ready to be added up and marked again."""
    return script("reports/rollup/unmarked", rows=rows, doubts=marks.DOUBTS, signs="".join(marks.SIGNS))


def fields(breakdowns: Sequence[Breakdown]) -> tuple[Breakdown, ...]:
    """The breakdowns with only what an SQL template needs of them: the field and its expression."""
    return tuple(each._replace(name="", lookup=None) for each in breakdowns)


MONTHLY = periods.days("month")
