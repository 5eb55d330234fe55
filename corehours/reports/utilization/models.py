"""How full each cluster, queue and type of GPU was."""

from corehours import measures
from corehours.capacity.models import AVAILABILITY, RESERVED_IDLE
from corehours.engine.models import Model
from corehours.ledger.daily_usage.models import DAILY_USAGE
from corehours.ledger.waits.models import DAILY_WAITS, IDLE_WHILE_WAITING
from corehours.reports.cluster_months.models import CLUSTER_MONTHS
from corehours.reports.columns import COMPLETENESS, CORE_HOURS, QUEUE, WAITING
from corehours.reports.rollup import periods
from corehours.reports.rollup.breakdowns import Breakdown
from corehours.reports.rollup.recipe import Source, roll_up
from corehours.reports.rollup.report import Report, report
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONTH, Column, flags, numbers, texts

FIGURES = (
    CORE_HOURS,
    *numbers(
        capacity_core_hours="Cores × hours, of the time that records cover; null if capacity is unknown.",
        available_core_hours="Capacity less downtime.",
        utilization_pct="Core-hours over available ones, in the time for which both are known.",
        coverage_pct="The part of the month for which no records are missing.",
        down_core_hours="Lost to failures.",
        planned_down_core_hours="Lost to maintenance, or switched off and not to be woken.",
        reserved_idle_core_hours="Set aside by reservations, and not used.",
        idle_core_hours="Available, and neither used nor reserved. Negative if usage exceeds capacity.",
        asleep_core_hours="The part of idle time in which power saving had switched nodes off.",
        unrated_core_hours="The part of `core_hours` from a time that records do not cover, or of unknown capacity.",
    ),
    measures.GPU_HOURS.in_reports,
    *numbers(
        available_gpu_hours="GPUs × hours less downtime, where the number of GPUs is known.",
        gpu_utilization_pct="GPU-hours over available GPU-hours.",
    ),
    *texts(capacity_source="`configuration`, `scheduler`, or `data` (Moab's profiles, SWF's `MaxProcs`)."),
    *COMPLETENESS,
    *WAITING,
    *numbers(
        idle_while_waiting_core_hours="For each clock hour, the lesser of idle and waiting time: `sreport`'s Planned.",
        idle_while_waiting_gpu_hours="Likewise for GPUs.",
    ),
    *flags(
        is_waiting_upper_bound="The figures of waiting include holds, dependencies and arrays' limits.",
        is_waiting_estimate="They come from snapshots.",
    ),
)
WAITING_FLAGS = ("is_waiting_upper_bound", "is_waiting_estimate")


def _figures(*names: str) -> tuple[Column, ...]:
    return tuple(column for column in FIGURES if column.name in names)


def months_of_clusters(site: SiteDirectory) -> set[str]:
    """The months from each cluster's first usage to its latest record, idle ones too."""
    return {row["month"] for row in site.store.rows(CLUSTER_MONTHS) if row["coverage_pct"] is not None}


def _utilization(name: str, row: str, of: Column, figures: tuple[Column, ...], sql: str) -> Report:
    key = tuple(dict.fromkeys((MONTH, CLUSTER, of)))
    reads = (DAILY_USAGE, AVAILABILITY, RESERVED_IDLE, DAILY_WAITS, IDLE_WHILE_WAITING)
    return report(
        name,
        row,
        key=key,
        figures=figures,
        source=Source(("reports/utilization/use_and_capacity",), reads, ("cluster", of.name), {"scope": of.name}),
        months=months_of_clusters,
        sql=("reports/utilization/used_and_offered", sql),
        order=f"cluster, {of.name}",
        measure="utilization_pct",
        is_ranked=False,
        adds_up_where="true" if of == CLUSTER else None,
    )


UTILIZATION = _utilization(
    "utilization", "a cluster in a month, idle months too", CLUSTER, FIGURES, "reports/utilization/utilization"
)

QUEUE_UTILIZATION = _utilization(
    "queue_utilization",
    "a queue in a month. Queues may share nodes, so their capacities do not add up",
    QUEUE,
    (
        *_figures("core_hours", "available_core_hours", "utilization_pct"),
        *_figures("gpu_hours", "available_gpu_hours", "gpu_utilization_pct"),
        *COMPLETENESS,
        *_figures("waiting_core_hours", "waiting_gpu_hours", "idle_while_waiting_core_hours", *WAITING_FLAGS),
    ),
    "reports/utilization/utilization",
)

GPU_UTILIZATION = _utilization(
    "gpu_utilization",
    "a type of GPU in a month",
    texts(gpu_type="The type; null for GPUs of no named type.")[0],
    (
        *_figures("gpu_hours", "available_gpu_hours"),
        *numbers(utilization_pct="GPU-hours over available ones; null if the jobs' records name no types."),
        *COMPLETENESS,
        *_figures("waiting_gpu_hours", "idle_while_waiting_gpu_hours", *WAITING_FLAGS),
    ),
    "reports/utilization/gpu_utilization",
)

# By what they are of.
UTILIZATIONS = {"cluster": UTILIZATION, "queue": QUEUE_UTILIZATION, "gpu_type": GPU_UTILIZATION}

_BY_DAY = roll_up(UTILIZATION.rollup.source, UTILIZATION.rollup.sql, [Breakdown.of("cluster")], periods.days("day"))

DAILY_UTILIZATION = Model(
    "daily_utilization",
    "cache",
    "a cluster on a day, for the page",
    (*texts(period="The day."), MONTH, CLUSTER, *FIGURES),
    is_monthly=True,
    months=months_of_clusters,
    reads=_BY_DAY.reads,
    sql=(*_BY_DAY.sql, "reports/utilization/daily_utilization"),
    variables=_BY_DAY.variables,
)
