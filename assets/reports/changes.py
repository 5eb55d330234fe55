"""What an action did to the figures."""

from typing import NamedTuple

from assets.reports.tables import GROUP_HOURS
from assets.site.directory import Site
from assets.storage import database as db
from assets.usage.tables import PROBLEMS


class Figures(NamedTuple):
    hours: dict[tuple[str, ...], float]  # by month, cluster and group
    problems: int


def figures_now(site: Site) -> Figures:
    with db.connect() as database:
        db.offer(database, {"group_hours": site.files(GROUP_HOURS)})
        rows = database.execute("select month, cluster, group_name, core_hours from group_hours").fetchall()
    return Figures({row[:3]: row[3] for row in rows}, sum(footer["rows"] for footer in site.footers(PROBLEMS).values()))


def changed_hours(before: Figures, after: Figures) -> list[tuple[object, ...]]:
    both = (
        (key, before.hours.get(key, 0.0), after.hours.get(key, 0.0)) for key in sorted({*before.hours, *after.hours})
    )
    return [(*key, earlier, later) for key, earlier, later in both if earlier != later]
