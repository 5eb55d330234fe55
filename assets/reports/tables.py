"""The report tables."""

from assets.storage.tables import CLUSTER, MONTH, Table, flags, integers, numbers, texts
from assets.usage.tables import EVIDENCE, GROUP, QUEUE, USER

CORE_HOURS, ESTIMATED, CPU_HOURS, GPU_HOURS, NODE_HOURS = numbers(
    core_hours="Cores held × hours held.",
    estimated_core_hours="The part of `core_hours` that is estimated.",
    cpu_hours="CPU time consumed, where known.",
    gpu_hours="GPUs held × hours held, where known.",
    node_hours="Hosts used, whole or shared, × hours, where the format has hosts.",
)
(JOB_COUNT,) = integers(jobs="Runs that ended in the month; null where the cluster has no job log for it.")
(IS_PROVISIONAL,) = flags(is_provisional="More hours may still arrive for this month.")
HOURS = (CORE_HOURS, ESTIMATED, CPU_HOURS, GPU_HOURS, NODE_HOURS, JOB_COUNT)

GROUP_HOURS = Table(
    "group_hours",
    "reports",
    "a group on a cluster in a month, as now known",
    (
        *(MONTH, CLUSTER, GROUP, *HOURS),
        *integers(users="Different users; null where the evidence names none."),
        *numbers(
            share_pct="Its part of the cluster's hours.", capacity_pct="Its part of the cluster's available hours."
        ),
        EVIDENCE.meaning("The kind of evidence that gave most of the hours."),
        IS_PROVISIONAL,
    ),
    key=("month", "cluster", "group_name"),
)

USER_HOURS = Table(
    "user_hours",
    "reports",
    "a user in a group on a cluster in a month",
    (MONTH, CLUSTER, GROUP, USER, *HOURS, IS_PROVISIONAL),
    key=("month", "cluster", "group_name", "user_name"),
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
            utilization_pct="Core-hours over available ones; with Moab's capacity, in the intervals that have it.",
            coverage_pct="The part of the month that lies within the evidence and in none of its gaps.",
        ),
        GPU_HOURS,
        *numbers(
            available_gpu_hours="GPUs × hours less downtime, where GPU capacity is configured.",
            gpu_utilization_pct="GPU-hours over available GPU-hours.",
        ),
        *texts(capacity_source="`configuration`, or `data` (Moab's processors that were up; SWF's `MaxProcs`)."),
        IS_PROVISIONAL,
    ),
    key=("month", "cluster"),
)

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
)

QUEUE_WAITS = Table(
    "queue_waits",
    "reports",
    "the jobs of one size that started in a queue in a month",
    (
        *(MONTH, CLUSTER, QUEUE),
        *texts(job_size="Cores: `1`, `2-8`, `9-64`, `65-512` or `513+`."),
        *integers(jobs_started="Runs that started in the month."),
        *numbers(
            median_wait_seconds="Median time from submission to start, holds and dependencies included.",
            p90_wait_seconds="Its 90th percentile, interpolated.",
            mean_wait_seconds="Its mean.",
        ),
        IS_PROVISIONAL,
    ),
    key=("month", "cluster", "queue", "job_size"),
)

EFFICIENCY = Table(
    "efficiency",
    "reports",
    "how a group used the cores that it held on a cluster in a month",
    (
        *(MONTH, CLUSTER, GROUP, CORE_HOURS, CPU_HOURS),
        *numbers(
            measured_core_hours="The core-hours whose CPU time is known.",
            cpu_efficiency_pct="`cpu_hours` over `measured_core_hours`.",
            failed_core_hours="Held by runs that failed or were killed; null where outcomes are unknown.",
            core_hours_1="Held by jobs of 1 core. The sizes are null where the evidence has no jobs.",
            core_hours_2_to_8="Held by jobs of 2 to 8 cores.",
            core_hours_9_to_64="Held by jobs of 9 to 64 cores.",
            core_hours_65_to_512="Held by jobs of 65 to 512 cores.",
            core_hours_over_512="Held by larger jobs.",
        ),
        IS_PROVISIONAL,
    ),
    key=("month", "cluster", "group_name"),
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

MONTHLY = (GROUP_HOURS, USER_HOURS, UTILIZATION, RECONCILIATION, QUEUE_WAITS, EFFICIENCY)
REPORTS = (*MONTHLY, LIFETIME_HOURS)
