"""The fields of an accounting record, in the order of the colon format. Later versions only append.

A record has 43 fields or more. Any after the 55th are dropped.
"""

import pyarrow as pa

from corehours.tables import INSTANT, Column, instants, integers, numbers, texts

UP_TO_NAME = texts(
    queue="`qname`: the cluster queue.",
    hostname="The host; for a parallel job, its master's.",
    unix_group="`group`: the owner's Unix group.",
    user_name="`owner`.",
    job_name="Job name.",
)
UP_TO_CATEGORY = [
    *integers(job_number="Job number. Numbers wrap, and reruns share one."),
    *texts(account="Account string; `sge` unless the job gave one."),
    *integers(priority="Priority given with `-p`."),
    *instants(
        submitted_at="`submission_time`. A rerun has a new one.",
        started_at="`start_time`; null if the job never started, or its times were lost.",
        ended_at="`end_time`.",
    ),
    *integers(
        failed="Grid Engine's failure code; 0 if none. A failed job may well have run.",
        exit_status="The job's exit status; above 128, a signal plus 128.",
    ),
    *numbers(
        ru_wallclock_seconds="Time from start to end, suspension included. Hours come from the two instants instead.",
        ru_utime_seconds="User CPU time.",
        ru_stime_seconds="System CPU time.",
        ru_maxrss_kb="Peak resident size.",
        ru_ixrss="Integral of shared text size.",
        ru_ismrss="Integral of shared memory size.",
        ru_idrss="Integral of unshared data size.",
        ru_isrss="Integral of unshared stack size.",
        ru_minflt="Page reclaims.",
        ru_majflt="Page faults.",
        ru_nswap="Times swapped out.",
        ru_inblock="Block input operations.",
        ru_oublock="Block output operations.",
        ru_msgsnd="Messages sent.",
        ru_msgrcv="Messages received.",
        ru_nsignals="Signals received.",
        ru_nvcsw="Voluntary context switches.",
        ru_nivcsw="Involuntary context switches.",
    ),
    *texts(project="Project.", department="Department.", granted_pe="Parallel environment."),
    *integers(
        slots="Slots granted. A sub-task's record repeats those of its whole job.",
        task_number="Array task; null if the job is no array.",
    ),
    *numbers(
        cpu_seconds="CPU time. A job's own record leaves out sub-tasks that have theirs.",
        mem_gb_seconds="Memory × CPU time; not a size.",
        io_gb="Data moved. Some systems never measure it, and always write 0.",
    ),
    *texts(category="The job's requests, as submission options."),
]
UP_TO_MEMORY = [
    *numbers(iow_seconds="Time spent waiting for input and output."),
    *texts(pe_taskid="Names a sub-task of a parallel job; null in the job's own record."),
    *numbers(maxvmem_bytes="Peak virtual memory."),
]
OPTIONAL = [
    *integers(arid="Advance reservation; from SGE 6.2."),
    *instants(ar_submitted_at="When that reservation was made."),
    *texts(job_class="Job class; Univa and Altair.", deleted_by="`qdel_info`: who deleted the job."),
    *numbers(maxrss_bytes="Peak resident memory.", maxpss_bytes="Peak proportional set size."),
    *texts(submit_host="Submission host.", cwd="Working directory.", submit_cmd="The submitting command line."),
    *numbers(wallclock_seconds="Time on the host, a little over end less start.", ioops="Input and output operations."),
    *texts(bound_cores="Cores the job was bound to."),
]

NEEDED = UP_TO_NAME + UP_TO_CATEGORY + UP_TO_MEMORY
FIELDS = NEEDED + OPTIONAL
PLACES = {column.name: place for place, column in enumerate(FIELDS)}


def raw_type(column: Column) -> pa.DataType:
    """The Arrow type that a field is first read as. Times stay numbers until their unit is known."""
    return pa.float64() if column.type == INSTANT else column.arrow_type
