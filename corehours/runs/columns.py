"""Columns that the ledger's tables, and the reports, have in common."""

from corehours.measures import READ_MEASURES
from corehours.tables import flags, instants, integers, numbers, texts

GROUP, USER, JOB, EVIDENCE, FORMAT, GROUP_SOURCE = texts(
    group_name="The group charged, after `users.csv` and aliases; `unassigned` if nothing names one.",
    user_name="The user; null where the evidence names only a group.",
    job_id="The job as its scheduler writes it, with its array index. Not a key: numbers are reused.",
    evidence="`jobs`, `profiles`, `counters` or `snapshots`.",
    format="The format that was read.",
    group_source="What named the group: `internal`, `users.csv` or an attribute; and any alias.",
)
IS_ESTIMATE, IS_FAILED, HAS_CAPACITY, IS_RESERVED_IDLE, IS_UNEVEN = flags(
    is_estimate="The hours are estimated, not read.",
    is_failed="The run ended other than in success; null if unknown or still running.",
    has_capacity="The evidence itself states the machine's size for this time (Moab).",
    is_reserved_idle="A reservation's unused time, charged under `charge_reservations`.",
    is_uneven="Usage is not spread evenly over this time, so any part of it is an estimate.",
)
RUN = (
    *integers(run_id="Tells runs of one job apart. It may differ after an upgrade."),
    *instants(
        submitted_at="When the job was submitted.",
        eligible_at="When holds and dependencies let it start, where known.",
        started_at="When it started; null if it never did.",
        ended_at="When it ended; null while it is pending or running.",
    ),
    *numbers(
        wall_seconds="Time for which it held cores; 0 if it never started.",
        time_limit_seconds="The longest that it was allowed to run.",
    ),
    *(each.in_jobs for each in READ_MEASURES),
    *numbers(peak_memory_gib="The most memory that it used."),
    *texts(
        hosts="Its hosts, with commas between. Slurm's ranges stay as written.",
        left_out="Why its hours are not counted here, if they aren't.",
    ),
    IS_FAILED,
    *numbers(
        requested_cores="Cores that it asked for; else those it held.", requested_gpus="Likewise GPUs, where known."
    ),
    *texts(requested_gpu_type="The type that it asked for; null for any. Several are joined by `+`."),
    *instants(
        waiting_since="`eligible_at`, else its submission, which is a bound. Null if it never became eligible.",
        waiting_until="Where the row stands for several runs (HTCondor): its start, plus the time between them.",
    ),
    *integers(tasks="The array tasks that the row stands for, if they never started; null for one job."),
)
