"""A report by its name: as stored, or cut another way."""

from dataclasses import replace

from corehours.billing.charges import CHARGES, JOURNAL
from corehours.billing.owners import CUTS_OF_SHARES, OWNER_SHARES
from corehours.billing.rollups import CUTS_BY_JOBS, CUTS_OF_CHARGES, CUTS_OF_JOURNAL
from corehours.engine import database as db
from corehours.engine.models import Model
from corehours.errors import UsageError
from corehours.output.cuts import Cut, cut_report
from corehours.output.frame import Frame
from corehours.output.selection import Filter, select
from corehours.output.tables import BUILT
from corehours.reports.clusters import CLUSTER_MONTHS
from corehours.reports.hours import ACTIVITY, GROUP_HOURS
from corehours.reports.rollup.headings import GROUP_CELLS, Heading, find_heading
from corehours.reports.rollup.periods import WITHIN_MONTHS
from corehours.reports.rollup.report import Cuts, Report
from corehours.reports.utilization import QUEUE_UTILIZATION, UTILIZATION, UTILIZATIONS
from corehours.reports.waits import DEMAND, DEMAND_BY_JOBS
from corehours.site.directory import SiteDirectory
from corehours.site.sheets import heading
from corehours.site.spelling import nearest

STORED = {table.name.replace("_", "-"): table for table in BUILT}
REPORT_NAMES = (*STORED, "activity")
CUTS_OF_BILLS = {CHARGES: CUTS_OF_CHARGES, JOURNAL: CUTS_OF_JOURNAL, OWNER_SHARES: CUTS_OF_SHARES}
NO_JOBS = "Allowances, adjustments, extras and credits of an amount belong to no job, and stand under an empty heading."
SHARED_NODES = "Queues may share nodes, so their capacities do not add up."


def make_report(site: SiteDirectory, name: str, wanted: Filter, cut: Cut) -> Frame:
    if (name := name.replace("_", "-")) not in REPORT_NAMES:
        raise UsageError(f"there is no report {name!r}{nearest(name, REPORT_NAMES)}")
    frame = _report(site, name, wanted, cut)
    if name == "activity" or isinstance(STORED[name], Report) or STORED[name] in CUTS_OF_BILLS:
        return replace(frame, note="\n".join(filter(None, [frame.note, *_missing(site, wanted)])))
    return frame


def _missing(site: SiteDirectory, wanted: Filter) -> list[str]:
    """Which clusters a total lacks, and since when."""
    with db.opened(site.store.views(CLUSTER_MONTHS)) as database:
        rows = db.fetch(database, "select month, cluster, missing from cluster_months where missing is not null")
    months = wanted.months_among(sorted({row["month"] for row in rows}))
    chosen = [row["missing"] for row in rows if row["month"] in months and wanted.cluster in (None, row["cluster"])]
    return [f"{text}." for text in sorted(set(chosen))]


def _report(site: SiteDirectory, name: str, wanted: Filter, cut: Cut) -> Frame:
    if name == "activity":
        return _activity(site, wanted, cut)
    table = STORED[name]
    if wanted.user_name is not None and (isinstance(table, Report) or table == CHARGES):
        cut, wanted = replace(cut, where=(*cut.where, ("user", wanted.user_name))), replace(wanted, user_name=None)
    if table == DEMAND and (cut != Cut() or wanted.group_name):
        needs_jobs = wanted.group_name or _beyond(site, DEMAND.cuts, DEMAND_BY_JOBS, cut)
        cuts = DEMAND_BY_JOBS if needs_jobs else DEMAND.cuts
        return cut_report(site, table.name, cuts, [*_months_of_usage(site), *site.store.months(DEMAND)], wanted, cut)
    if cut == Cut() and table != QUEUE_UTILIZATION:  # which needs its note
        return select(site, table, wanted)
    if table in CUTS_OF_BILLS:
        return _bills(site, table, wanted, cut)
    if not isinstance(table, Report) and cut == Cut(where=cut.where):
        return select(site, table, wanted, cut.where)
    if not isinstance(table, Report):
        cuttable = [name for name, each in STORED.items() if isinstance(each, Report) or each in CUTS_OF_BILLS]
        raise UsageError(f"--by, --period, --top, --measure and --wide go with {', '.join(cuttable)}")
    if table in UTILIZATIONS.values():
        return _utilization(site, table, wanted, cut)
    return cut_report(site, table.name, table.cuts, _months_of_usage(site), wanted, cut)


def _months_of_usage(site: SiteDirectory) -> list[str]:
    return [*site.store.months(UTILIZATION), *site.store.months(GROUP_HOURS)]


def _activity(site: SiteDirectory, wanted: Filter, cut: Cut) -> Frame:
    if cut != Cut(cut.by, period=cut.period) or wanted.user_name or set(cut.by) - {"cluster", "group"}:
        raise UsageError("activity goes with --by cluster, --by group, and a --period of a month or more")
    frame = cut_report(site, "activity", ACTIVITY, _months_of_usage(site), wanted, replace(cut, by=sorted(cut.by)))
    return replace(frame, names=["period", *frame.names[1:]], summed=(), main=())


def _bills(site: SiteDirectory, table: Model, wanted: Filter, cut: Cut) -> Frame:
    if cut.top or (table != OWNER_SHARES and cut.measure not in (None, "amount")):
        raise UsageError(f"{table.name} goes with --by, --where, --wide and a --period of a month or more")
    wanted.conditions(table)  # refuses what the table cannot be narrowed by
    cuts = CUTS_OF_BILLS[table]
    if table == CHARGES and any(each.lookup != GROUP_CELLS for each in _beyond(site, cuts, CUTS_BY_JOBS, cut)):
        cuts = CUTS_BY_JOBS
    frame = cut_report(site, table.name, cuts, site.store.months(table), wanted, cut)
    return replace(frame, note=frame.note or NO_JOBS) if cuts == CUTS_BY_JOBS else frame


def _beyond(site: SiteDirectory, stored: Cuts, by_jobs: Cuts, cut: Cut) -> list[Heading]:
    """The headings that are asked for, and that the stored rows lack."""
    named = [("--by", name) for name in cut.by] + [("--where", name) for name, _ in cut.where]
    asked = [find_heading(site, by_jobs.source.headings, name, option) for option, name in named]
    return [each for each in asked if each.field not in stored.source.headings]


def _utilization(site: SiteDirectory, table: Report, wanted: Filter, cut: Cut) -> Frame:
    """Capacity is known only of a cluster, a queue or a type of GPU, and each has a table of its own."""
    asked = {heading(name) for name in cut.by} - {"cluster"}
    for name in asked - UTILIZATIONS.keys():
        raise UsageError(f"--by {name}: utilization is not known by that{nearest(name, UTILIZATIONS)}")
    if len(asked) > 1 or cut.where or cut.top or wanted.group_name:
        raise UsageError("utilization goes with one --by, --period, --cluster, --wide and --measure")
    table = UTILIZATIONS[asked.pop()] if asked else table
    cuts = table.cuts
    if cut.period in WITHIN_MONTHS:  # it is known only for whole months
        cuts = replace(cuts, figures=tuple(name for name in cuts.figures if name != "coverage_pct"))
    frame = cut_report(site, table.name, cuts, _months_of_usage(site), wanted, replace(cut, by=()))
    if cut.is_wide:
        return frame
    if table == QUEUE_UTILIZATION:
        summed = [name for name in frame.summed if "available" not in name]
        return replace(frame, summed=summed, note=SHARED_NODES, main=())
    return replace(frame, note="", main=())
