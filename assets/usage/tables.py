"""The ledger's tables."""

from assets.storage.tables import CLUSTER, MONTH, SOURCE, Table, flags, instants, integers, numbers, texts

GROUP, USER, JOB, QUEUE, EVIDENCE, FORMAT = texts(
    group_name="The group charged, after `users.csv` and aliases; `unassigned` if nothing names one.",
    user_name="The user; null where the evidence names only a group.",
    job_id="The job as its scheduler writes it, with its array index. Not a key: numbers are reused.",
    queue="Queue or partition.",
    evidence="`jobs`, `profiles`, `counters` or `snapshots`.",
    format="The format that was read.",
)
SEVERITY, MESSAGE = texts(
    severity="`rejected`: set aside and not counted. `warning`: doubted, or still to be completed.",
    message="The cause, and what to do where something can be done.",
)
CORES, GPUS, CORE_SECONDS, CPU_SECONDS, GPU_SECONDS, NODE_SECONDS = numbers(
    cores="Cores held; 0 for a job that never started.",
    gpus="GPUs held, where the record says.",
    core_seconds="Cores held × seconds held.",
    cpu_seconds="CPU time consumed, where known.",
    gpu_seconds="GPUs held × seconds held, where known.",
    node_seconds="Hosts used, whole or shared, × seconds, where the format has hosts.",
)
IS_ESTIMATE, IS_FAILED, HAS_CAPACITY = flags(
    is_estimate="The hours are estimated, not read.",
    is_failed="The run ended other than in success; null if unknown or still running.",
    has_capacity="The evidence itself states the machine's size for this time (Moab).",
)
RUN = (
    *integers(run_id="Tells runs of one job apart. It may differ after an upgrade."),
    *instants(
        submitted_at="When the job was submitted.",
        started_at="When it started; null if it never did.",
        ended_at="When it ended; null while it is pending or running.",
    ),
    CORES,
    GPUS,
    *integers(nodes="Hosts used."),
    *numbers(wall_seconds="Time for which it held cores; 0 if it never started."),
    CPU_SECONDS,
    *texts(
        state="The scheduler's word for how it ended.", left_out="Why its hours are not counted here, if they aren't."
    ),
    IS_FAILED,
)

JOBS = Table(
    "jobs",
    "ledger",
    "a run of a job, after de-duplication",
    (
        MONTH.meaning("The month it ended in, or was last seen in. Null if the record has no time at all."),
        *(CLUSTER, JOB, USER, GROUP, QUEUE, *RUN, FORMAT, *SOURCE),
    ),
    key=("cluster", "job_id", "run_id"),
)

USAGE = Table(
    "usage",
    "ledger",
    "the part of a counted span that lies in one month and one group",
    (
        *(MONTH, CLUSTER, GROUP, USER, JOB, QUEUE),
        *instants(started_at="Where this part begins.", ended_at="Where it ends."),
        *(EVIDENCE, IS_ESTIMATE, CORE_SECONDS, CPU_SECONDS, GPU_SECONDS, NODE_SECONDS, CORES, IS_FAILED),
        *(HAS_CAPACITY, *SOURCE),
    ),
)

PROBLEMS = Table(
    "problems",
    "ledger",
    "a line or file that was set aside or doubted",
    (CLUSTER, MONTH.meaning("The month of its neighbours, if it has any."), *SOURCE, SEVERITY, MESSAGE),
)


def spans_table(format_name: str = "") -> Table:
    """What every format is reduced to. See docs/architecture.md."""
    columns = (
        *texts(role="`run`, `part` (CPU of a run's sub-task), `usage`, `capacity`, or `note` (only a problem)."),
        *(CLUSTER, FORMAT, EVIDENCE, JOB, USER, QUEUE, *RUN),
        *texts(**dict.fromkeys(("unix_group", "project", "account", "department", "user_group"), "For `group_by`.")),
        *instants(held_from="Start of the span.", held_to="Its end.", filed_at="Gives a job or a problem its month."),
        *(CORE_SECONDS, GPU_SECONDS, NODE_SECONDS, IS_ESTIMATE, HAS_CAPACITY),
        *flags(is_uneven="Usage is not spread evenly over the span, so a cut makes it an estimate."),
        *integers(duplicates="Other copies that were dropped.", digest="Changes with what the ledger reads of it."),
        *(SEVERITY, MESSAGE, *SOURCE),
    )
    return Table(format_name, "cache/spans", "a run, or a stretch of usage, after de-duplication", columns)
