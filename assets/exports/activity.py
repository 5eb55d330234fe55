"""Active and new users and groups, for the annual report."""

from dataclasses import replace

from assets import sql
from assets.errors import UsageError
from assets.exports.rollup import Cut, period_slices
from assets.exports.selection import Filter, Frame, frame_of
from assets.months import shift
from assets.reports.periods import WITHIN_MONTHS
from assets.reports.tables import USER_HOURS, UTILIZATION
from assets.site.directory import Site
from assets.storage import database as db
from assets.storage.tables import FLAG, TEXT

COMPARED = {"period": TEXT, "month": TEXT, "is_year_before": FLAG, "is_unfinished": FLAG}


def activity(site: Site, wanted: Filter, cut: Cut) -> Frame:
    if cut != Cut(cut.by, period=cut.period) or cut.period in WITHIN_MONTHS or set(cut.by) - {"cluster", "group"}:
        raise UsageError("activity goes with --by cluster, --by group, and a --period of a month or more")
    shown = {
        (each.period, each.month, each.is_unfinished) for each in period_slices(site, wanted, cut.period or "year")
    }
    compared = [(period, month, False, is_unfinished) for period, month, is_unfinished in shown]
    compared += [(period, shift(month, -12), True, False) for period, month, _ in shown]
    database = db.opened({**site.store.views(USER_HOURS, UTILIZATION), "compared": db.Rows(COMPARED, compared)})
    by = {"by_cluster": "cluster" in cut.by, "by_group": "group" in cut.by}
    database.execute(sql.script("exports/activity"), by | {"cluster": wanted.cluster, "group_name": wanted.group_name})
    frame = frame_of(database, "activity", with_totals=False)
    unasked = [name for name, is_asked in zip(("cluster", "group_name"), by.values(), strict=True) if not is_asked]
    return replace(frame.only([name for name in frame.names if name not in unasked]), main=())
