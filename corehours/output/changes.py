"""Compares each group's hours before and after an action, to show what it changed."""

from typing import NamedTuple

from corehours.engine import database as db
from corehours.engine.store import Store
from corehours.ledger.problems.models import PROBLEMS
from corehours.reports.hours.models import GROUP_HOURS


class Figures(NamedTuple):
    hours: dict[tuple[str, str, str], float]  # by month, cluster and group
    problems: int


def figures_now(store: Store) -> Figures:
    with db.opened(store.views(GROUP_HOURS)) as database:
        rows = database.execute("select month, cluster, group_name, core_hours from group_hours").fetchall()
    hours = {(month, cluster, group): core_hours for month, cluster, group, core_hours in rows}
    return Figures(hours, sum(footer.rows for footer in store.footers(PROBLEMS).values()))


def changed_hours(before: Figures, after: Figures) -> list[tuple[object, ...]]:
    both = (
        (key, before.hours.get(key, 0.0), after.hours.get(key, 0.0)) for key in sorted({*before.hours, *after.hours})
    )
    return [(*key, earlier, later) for key, earlier, later in both if earlier != later]
