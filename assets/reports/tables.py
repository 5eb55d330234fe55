"""The report tables."""

from assets import measures
from assets.storage.tables import CLUSTER, MONTH, Column, Table, flags, integers, numbers, texts
from assets.usage.tables import EVIDENCE, GROUP, USER

CORE_HOURS = measures.CORE_HOURS.in_reports
(IS_PROVISIONAL,) = flags(is_provisional="More hours may still arrive for this month.")
HOURS = (
    CORE_HOURS,
    *numbers(estimated_core_hours="The part of `core_hours` that is estimated."),
    *(each.in_reports for each in measures.OTHER_MEASURES),
    *integers(jobs="Runs that ended in the month; null where the cluster has no job log for it."),
)

GROUP_HOURS = Table(
    "group_hours",
    "reports",
    "a group on a cluster in a month, as now known",
    (
        *(MONTH, CLUSTER, GROUP, *HOURS),
        *integers(users="Different users; null where the evidence names none."),
        *numbers(
            share_pct="Its part of the cluster's hours, without `(internal)`.",
            capacity_pct="Its part of the cluster's available hours.",
        ),
        EVIDENCE.meaning("The kind of evidence that gave most of the hours."),
        IS_PROVISIONAL,
    ),
    key=("month", "cluster", "group_name"),
    is_monthly=True,
    is_frozen=True,
    adds_up_where="true",
)

USER_HOURS = Table(
    "user_hours",
    "reports",
    "a user in a group on a cluster in a month",
    (MONTH, CLUSTER, GROUP, USER, *HOURS, IS_PROVISIONAL),
    key=("month", "cluster", "group_name", "user_name"),
    is_monthly=True,
    is_frozen=True,
    adds_up_where="true",
)

UTILIZATION = Table(
    "utilization",
    "reports",
    "a cluster in a month, idle months too",
    (
        *(MONTH, CLUSTER, CORE_HOURS),
        *numbers(
            capacity_core_hours="Cores × hours, up to the cluster's latest evidence; null if capacity is unknown.",
            available_core_hours="Capacity less downtime.",
            utilization_pct="Core-hours over available ones, in the time for which capacity is known.",
            coverage_pct="The part of the month that lies within the evidence and in none of its gaps.",
            down_core_hours="Lost to failures.",
            planned_down_core_hours="Lost to maintenance, or powered down.",
            reserved_idle_core_hours="Set aside by reservations, and not used.",
            idle_core_hours="Available, and neither used nor reserved. Negative if usage exceeds capacity.",
            unrated_core_hours="The part of `core_hours` from a time of the month for which capacity is unknown.",
        ),
        measures.GPU_HOURS.in_reports,
        *numbers(
            available_gpu_hours="GPUs × hours less downtime, where the number of GPUs is known.",
            gpu_utilization_pct="GPU-hours over available GPU-hours.",
        ),
        *texts(capacity_source="`configuration`, `scheduler`, or `data` (Moab's profiles, SWF's `MaxProcs`)."),
        IS_PROVISIONAL,
    ),
    key=("month", "cluster"),
    is_monthly=True,
    adds_up_where="true",
)


def _like_utilization(*names: str) -> list[Column]:
    return [column for column in UTILIZATION.columns if column.name in names]


QUEUE_UTILIZATION = Table(
    "queue_utilization",
    "reports",
    "a queue in a month. Queues may share nodes, so their capacities do not add up",
    (
        *(MONTH, CLUSTER, *texts(queue="Queue or partition.")),
        *_like_utilization("core_hours", "available_core_hours", "utilization_pct"),
        *_like_utilization("gpu_hours", "available_gpu_hours", "gpu_utilization_pct", "is_provisional"),
    ),
    key=("month", "cluster", "queue"),
    is_monthly=True,
)

GPU_UTILIZATION = Table(
    "gpu_utilization",
    "reports",
    "a type of GPU in a month",
    (
        *(MONTH, CLUSTER, *texts(gpu_type="The type; null for GPUs of no named type.")),
        *_like_utilization("gpu_hours", "available_gpu_hours"),
        *numbers(utilization_pct="GPU-hours over available ones; null if the jobs' records name no types."),
        IS_PROVISIONAL,
    ),
    key=("month", "cluster", "gpu_type"),
    is_monthly=True,
)

# By what they are of.
UTILIZATIONS = {"cluster": UTILIZATION, "queue": QUEUE_UTILIZATION, "gpu_type": GPU_UTILIZATION}

RECONCILIATION = Table(
    "reconciliation",
    "reports",
    "what one kind of evidence says of a group in a month, counted or not",
    (
        *(MONTH, CLUSTER, GROUP, EVIDENCE),
        *flags(is_counted="These hours are in `group_hours`. If not, better evidence covers the same time."),
        *(CORE_HOURS, IS_PROVISIONAL),
    ),
    key=("month", "cluster", "group_name", "evidence", "is_counted"),
    is_monthly=True,
    adds_up_where="is_counted",
)

QUEUE_WAITS = Table(
    "queue_waits",
    "reports",
    "the jobs of one size that started in a queue in a month",
    (
        *(MONTH, CLUSTER, *texts(queue="Queue or partition.")),
        *texts(job_size=f"Cores: {', '.join(f'`{size.name}`' for size in measures.JOB_SIZES)}."),
        *integers(jobs_started="Runs that started in the month."),
        *numbers(
            median_wait_seconds="Median time from submission to start, holds and dependencies included.",
            p90_wait_seconds="Its 90th percentile, interpolated.",
            mean_wait_seconds="Its mean.",
            median_eligible_wait_seconds="Median time from eligibility to start, of the runs where that is known.",
            p90_eligible_wait_seconds="Its 90th percentile, interpolated.",
            mean_eligible_wait_seconds="Its mean.",
        ),
        IS_PROVISIONAL,
    ),
    key=("month", "cluster", "queue", "job_size"),
    is_monthly=True,
)

EFFICIENCY = Table(
    "efficiency",
    "reports",
    "how a group used the cores that it held on a cluster in a month",
    (
        *(MONTH, CLUSTER, GROUP, CORE_HOURS, measures.CPU_HOURS.in_reports),
        *numbers(
            measured_core_hours="The core-hours whose CPU time is known.",
            cpu_efficiency_pct="`cpu_hours` over `measured_core_hours`.",
            idle_core_hours="For each run, the hours that it held less its CPU time, but not below 0.",
            memory_efficiency_pct="Peak memory over allocated, weighted by GiB-hours, of runs where both are known.",
            time_limit_used_pct="Core-hours over those that the time limits allowed, of ended runs that had one.",
            failed_core_hours="Held by runs that failed or were killed; null where outcomes are unknown.",
            **{size.column: f"Held by jobs of {size.label}; null without jobs." for size in measures.JOB_SIZES},
        ),
        IS_PROVISIONAL,
    ),
    key=("month", "cluster", "group_name"),
    is_monthly=True,
    adds_up_where="true",
)

LIFETIME_HOURS = Table(
    "htcondor_lifetime_hours",
    "reports",
    "an HTCondor submitter's latest running total; group records are left out",
    (
        CLUSTER,
        *texts(submitter="The name in `condor_userprio`."),
        *(GROUP, USER),
        CORE_HOURS.meaning("The total since its first use or latest reset."),
    ),
    key=("cluster", "submitter"),
)

REPORTS = (GROUP_HOURS, USER_HOURS, *UTILIZATIONS.values(), RECONCILIATION, QUEUE_WAITS, EFFICIENCY, LIFETIME_HOURS)
