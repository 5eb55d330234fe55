"""Gives a report by its name: as stored, or added up by other breakdowns and periods."""

from dataclasses import replace

from corehours.billing.charges.models import CHARGE_LINES, CHARGES, JOURNAL
from corehours.billing.owner_shares.models import OWNER_SHARES, ROLLUP_OF_SHARES
from corehours.billing.rollups.models import CHARGES_BY_JOBS, ROLLUP_OF_CHARGES, ROLLUP_OF_JOURNAL, ROLLUP_OF_LINES
from corehours.billing.rollups.moves import OF_A_PART, moves_within, split_at_moves
from corehours.engine import database as db
from corehours.engine import sql
from corehours.engine.models import Model
from corehours.errors import UsageError
from corehours.measures import MAY_BE_UNKNOWN
from corehours.months import shift
from corehours.output.frame import Frame
from corehours.output.rollups import RollupRequest, cut_report
from corehours.output.selection import Filter, select
from corehours.output.tables import BUILT
from corehours.reports.cluster_months.models import CLUSTER_MONTHS
from corehours.reports.emissions.models import EMISSIONS
from corehours.reports.hours.models import ACTIVITY, ACTIVITY_BY_DAY, GROUP_HOURS
from corehours.reports.rollup.breakdowns import GROUP_CELLS, Breakdown, find_breakdown
from corehours.reports.rollup.periods import WITHIN_MONTHS
from corehours.reports.rollup.report import Report, Rollup
from corehours.reports.storage.models import STORAGE, STORAGE_MONTHS
from corehours.reports.utilization.models import QUEUE_UTILIZATION, UTILIZATION, UTILIZATIONS
from corehours.reports.waits.models import DEMAND, OF_PEOPLE, demand_by_jobs
from corehours.site.directory import SiteDirectory
from corehours.site.sheets import heading
from corehours.site.spelling import nearest

STORED = {table.name.replace("_", "-"): table for table in BUILT}
REPORT_NAMES = (*STORED, "activity")
ROLLUPS_OF_BILLS = {
    CHARGES: ROLLUP_OF_CHARGES,
    CHARGE_LINES: ROLLUP_OF_LINES,
    JOURNAL: ROLLUP_OF_JOURNAL,
    OWNER_SHARES: ROLLUP_OF_SHARES,
}
OF_MONEY = (CHARGES, CHARGE_LINES, JOURNAL)
NO_JOBS = "Allowances, adjustments, extras and credits of an amount belong to no job, and stand under an empty heading."
MOVED = "moved within a month, and stands where it was at that month's end. `report charges` splits it at the move."
SHARED_NODES = "Queues may share nodes, so their capacities do not add up."


def make_report(site: SiteDirectory, name: str, wanted: Filter, request: RollupRequest) -> Frame:
    if (name := name.replace("_", "-")) not in REPORT_NAMES:
        raise UsageError(f"there is no report {name!r}{nearest(name, REPORT_NAMES)}")
    frame = _report(site, name, wanted, request)
    notes = [frame.note, *_unknown_cluster(site, wanted.cluster)]
    if name == "activity" or isinstance(STORED[name], Report) or STORED[name] in ROLLUPS_OF_BILLS:
        states = [STORAGE_MONTHS] if name == STORAGE.name else [CLUSTER_MONTHS]
        notes += _missing(site, wanted, states + [STORAGE_MONTHS] * (STORED.get(name) in OF_MONEY))
    lacking = _lacking(site, wanted) if {frame.unit, *frame.names} & {*MAY_BE_UNKNOWN} else {}
    return replace(frame, note="\n".join(filter(None, notes)), lacking=lacking)


def _unknown_cluster(site: SiteDirectory, cluster: str | None) -> list[str]:
    if cluster is None:
        return []
    query = "select cluster from cluster_months union select cluster from storage_months"
    known = {row["cluster"] for row in site.store.fetch(query, CLUSTER_MONTHS, STORAGE_MONTHS)}
    return [] if cluster in known else [f"No usage has been read for {cluster!r}{nearest(cluster, known)}"]


def _lacking(site: SiteDirectory, wanted: Filter) -> dict[str, str]:
    """For each measure, the clusters that have hours whose records do not give it."""
    chosen = Filter(wanted.first, wanted.last, wanted.cluster, wanted.group_name)
    where, parameters = chosen.conditions(GROUP_HOURS)
    (row,) = site.store.fetch(f"{sql.text('output/lacking')} and {where}", GROUP_HOURS, **parameters)
    return {name: clusters for name, clusters in row.items() if clusters}


def _missing(site: SiteDirectory, wanted: Filter, states: list[Model]) -> list[str]:
    """Sentences that say which clusters' records a total lacks, and since when."""
    paths = [path for table in states for path in site.store.files(table).paths]
    with db.opened({"states": db.Files(CLUSTER_MONTHS, paths)}) as database:
        rows = db.fetch(database, "select month, cluster, missing from states where missing is not null")
    months = wanted.months_among(sorted({row["month"] for row in rows}))
    chosen = [row["missing"] for row in rows if row["month"] in months and wanted.cluster in (None, row["cluster"])]
    return [f"{text}." for text in sorted(set(chosen))]


def _report(site: SiteDirectory, name: str, wanted: Filter, request: RollupRequest) -> Frame:
    if name == "activity":
        return _activity(site, wanted, request)
    table = STORED[name]
    if table == EMISSIONS and not table.is_needed(site):
        raise UsageError(
            f"emissions need `carbon`, and for runs with no measured energy `power`, in {site.config_file}"
        )
    if wanted.user_name is not None and (isinstance(table, Report) or table == CHARGES):
        request, wanted = (
            replace(request, where=(*request.where, ("user", wanted.user_name))),
            replace(wanted, user_name=None),
        )
    if table == DEMAND and (request != RollupRequest() or wanted.group_name):
        rollup = _demand(site, wanted, request)
        return cut_report(
            site, table.name, rollup, [*_months_of_usage(site), *site.store.months(DEMAND)], wanted, request
        )
    if request == RollupRequest() and table != QUEUE_UTILIZATION:  # which needs its note
        return select(site, table, wanted)
    if table in ROLLUPS_OF_BILLS:
        return _bills(site, table, wanted, request)
    if not isinstance(table, Report) and request == RollupRequest(where=request.where):
        return select(site, table, wanted, request.where)
    if not isinstance(table, Report):
        cuttable = [name for name, each in STORED.items() if isinstance(each, Report) or each in ROLLUPS_OF_BILLS]
        raise UsageError(f"--by, --period, --top, --measure and --wide go with {', '.join(cuttable)}")
    if table in UTILIZATIONS.values():
        return _utilization(site, table, wanted, request)
    months = site.store.months(STORAGE) if table == STORAGE else _months_of_usage(site)
    return cut_report(site, table.name, table.rollup, months, wanted, request)


def _months_of_usage(site: SiteDirectory) -> list[str]:
    return [*site.store.months(UTILIZATION), *site.store.months(GROUP_HOURS)]


def _activity(site: SiteDirectory, wanted: Filter, request: RollupRequest) -> Frame:
    if request != RollupRequest(request.by, period=request.period) or wanted.user_name:
        raise UsageError("activity goes with --by and a --period of a month or more")
    is_by_day = any(each.lookup for each in _asked(site, ACTIVITY.source.breakdowns, request))
    rollup = ACTIVITY_BY_DAY if is_by_day else ACTIVITY
    frame = cut_report(
        site, "activity", rollup, _months_of_usage(site), wanted, replace(request, by=sorted(request.by))
    )
    states = (row for row in site.store.rows(CLUSTER_MONTHS) if wanted.cluster in (None, row["cluster"]))
    unfinished = {row["month"] for row in states if row["is_provisional"] and not row["missing"]}
    if first := min(wanted.months_among(sorted(unfinished)), default=None):
        note = f"{first} is unfinished, so its period is compared with no other. Leave it out: --to {shift(first, -1)}"
        frame = replace(frame, note=note)
    return replace(frame, names=["period", *frame.names[1:]], summed=(), main=())


def _bills(site: SiteDirectory, table: Model, wanted: Filter, request: RollupRequest) -> Frame:
    if request.top or (table in (CHARGES, JOURNAL) and request.measure not in (None, "amount")):
        raise UsageError(f"{table.name} goes with --by, --where, --wide and a --period of a month or more")
    if table == CHARGE_LINES and request == RollupRequest(where=request.where):
        return select(site, table, wanted, request.where)
    wanted.conditions(table)  # refuses what the table cannot be narrowed by
    rollup, months, keys, notes = ROLLUPS_OF_BILLS[table], site.store.months(table), tuple[str, ...](), []
    asked = _asked(site, (CHARGES_BY_JOBS if table == CHARGES else rollup).source.breakdowns, request)
    if {each.column for each in asked} - {*rollup.source.breakdowns}:
        rollup, keys, notes = CHARGES_BY_JOBS, OF_A_PART, [NO_JOBS]
    if any(each.lookup == GROUP_CELLS for each in asked):
        if table == CHARGES:
            rollup = split_at_moves(rollup, keys)
        elif moved := sorted({group for _, group, *_ in moves_within(site, wanted.months_among(months))}):
            notes = [f"{', '.join(moved)}: {MOVED}"]
    frame = cut_report(site, table.name, rollup, months, wanted, request)
    return replace(frame, note="\n".join(filter(None, [frame.note, *notes])))


def _demand(site: SiteDirectory, wanted: Filter, request: RollupRequest) -> Rollup:
    """From the stored rows, unless they lack a column that is needed."""
    asked = _asked(site, ("cluster", *OF_PEOPLE), replace(request, by=request.by or DEMAND.rollup.by))
    needed = {each.column for each in asked}
    if wanted.group_name:
        needed.add("group_name")
    return DEMAND.rollup if needed <= {*DEMAND.rollup.source.breakdowns} else demand_by_jobs(needed)


def _asked(site: SiteDirectory, columns: tuple[str, ...], request: RollupRequest) -> list[Breakdown]:
    """The breakdowns that are shown or tested."""
    named = [("--by", name) for name in request.by] + [("--where", name) for name, _ in request.where]
    return [find_breakdown(site, columns, name, option) for option, name in named]


def _utilization(site: SiteDirectory, table: Report, wanted: Filter, request: RollupRequest) -> Frame:
    """The utilization report for the breakdown that is asked for.

    Capacity is known only of a cluster, a queue or a type of GPU, and each has a table of its own.
    """
    asked = {heading(name) for name in request.by} - {"cluster"}
    for name in asked - UTILIZATIONS.keys():
        raise UsageError(f"--by {name}: utilization is not known by that{nearest(name, UTILIZATIONS)}")
    if len(asked) > 1 or request.where or request.top or wanted.group_name:
        raise UsageError("utilization goes with one --by, --period, --cluster, --wide and --measure")
    table = UTILIZATIONS[asked.pop()] if asked else table
    rollup = table.rollup
    if request.period in WITHIN_MONTHS:  # it is known only for whole months
        rollup = replace(rollup, figures=tuple(name for name in rollup.figures if name != "coverage_pct"))
    frame = cut_report(site, table.name, rollup, _months_of_usage(site), wanted, replace(request, by=()))
    if request.is_wide:
        return frame
    if table == QUEUE_UTILIZATION:
        summed = [name for name in frame.summed if "available" not in name]
        return replace(frame, summed=summed, note=SHARED_NODES, main=())
    return replace(frame, note="", main=())
