"""The columns of `htcondor_history`, and the records that either of its syntaxes gives."""

from dataclasses import dataclass

import pyarrow as pa

from corehours.formats.tokens import Indices
from corehours.tables import FLAG, INSTANT, INTEGER, NUMBER, TEXT, Column, instants

# By HTCondor's name for each.
FIELDS = {
    name: Column(*column)
    for name, *column in (
        ("GlobalJobId", "global_job_id", TEXT, "Names the job across all submit machines."),
        ("ClusterId", "cluster_id", INTEGER, "The submission's number on its submit machine."),
        ("ProcId", "proc_id", INTEGER, "The job's number within the submission."),
        ("Owner", "owner", TEXT, "The Unix account that submitted it."),
        ("User", "owner_and_domain", TEXT, "HTCondor's `User`: `owner@domain`."),
        ("AcctGroup", "acct_group", TEXT, "The accounting group as submitted, which need not exist in the pool."),
        ("AcctGroupUser", "acct_group_user", TEXT, "The user to be charged, as submitted."),
        ("AccountingGroup", "accounting_group", TEXT, "Group and user, joined by a dot."),
        ("NiceUser", "is_nice_user", FLAG, "Marks a low-priority job in older versions."),
        ("ProjectName", "project_name", TEXT, "The project, at sites that use one."),
        ("x509UserProxyVOName", "vo_name", TEXT, "The virtual organisation in the job's proxy."),
        ("JobUniverse", "job_universe", INTEGER, "5 vanilla, 7 scheduler, 9 grid, 11 parallel, 12 local, and others."),
        ("RoutedToJobId", "routed_to_job_id", TEXT, "The copy that the job router made, and that did the work."),
        ("Managed", "managed", TEXT, "Set once the job router or the grid manager has taken the job over."),
        ("JobStatus", "job_status", INTEGER, "3 removed; 4 completed, with any exit code."),
        ("ExitCode", "exit_code", INTEGER, "The program's exit code."),
        ("ExitBySignal", "is_exit_by_signal", FLAG, "A signal ended the program."),
        ("ExitSignal", "exit_signal", INTEGER, "That signal."),
        ("QDate", "submitted_at", INSTANT, "When it was submitted."),
        ("JobStartDate", "started_at", INSTANT, "When its first run started; null if it never ran."),
        ("JobCurrentStartDate", "last_started_at", INSTANT, "When its last run started."),
        ("CompletionDate", "completed_at", INSTANT, "When it completed; usually null for a removed job."),
        ("EnteredCurrentStatus", "entered_status_at", INSTANT, "When it reached its final status."),
        ("NumJobStarts", "num_job_starts", INTEGER, "How many times it started."),
        ("RemoteWallClockTime", "remote_wall_clock_seconds", NUMBER, "Wall time of all runs, suspension included."),
        ("LastRemoteWallClockTime", "last_remote_wall_clock_seconds", NUMBER, "Wall time of the last run."),
        ("CommittedTime", "committed_seconds", NUMBER, "Wall time of the runs whose work was kept."),
        ("CumulativeSlotTime", "cumulative_slot_seconds", NUMBER, "Wall time of all runs × slot weight."),
        ("CommittedSlotTime", "committed_slot_seconds", NUMBER, "Committed time × slot weight."),
        ("CumulativeSuspensionTime", "cumulative_suspension_seconds", NUMBER, "Time spent suspended."),
        ("RemoteUserCpu", "remote_user_cpu_seconds", NUMBER, "User CPU time, without evicted runs."),
        ("RemoteSysCpu", "remote_sys_cpu_seconds", NUMBER, "System CPU time, without evicted runs."),
        ("CumulativeRemoteUserCpu", "cumulative_remote_user_cpu_seconds", NUMBER, "User CPU time of all runs."),
        ("CumulativeRemoteSysCpu", "cumulative_remote_sys_cpu_seconds", NUMBER, "System CPU time of all runs."),
        ("CpusProvisioned", "cpus_provisioned", NUMBER, "Cores of the slot that it was given."),
        ("MachineAttrCpus0", "machine_attr_cpus", NUMBER, "Cores that its last slot advertised."),
        ("MATCH_EXP_JOB_GLIDEIN_Cpus", "glidein_cpus", NUMBER, "Cores noted at the match, as for a whole-node job."),
        ("RequestCpus", "request_cpus", NUMBER, "Cores asked for; null if an expression."),
        ("MaxHosts", "max_hosts", INTEGER, "The number of slots of a parallel job."),
        ("GPUsProvisioned", "gpus_provisioned", NUMBER, "GPUs of the slot that it was given."),
        ("RequestGPUs", "request_gpus", NUMBER, "GPUs asked for; null if an expression."),
        ("AssignedGPUs", "assigned_gpus", TEXT, "The GPUs' identifiers, separated by commas."),
        ("MachineAttrGPUs_DeviceName0", "gpu_device_name", TEXT, "The GPU model, if the site records it."),
        ("MachineAttrCUDADeviceName0", "cuda_device_name", TEXT, "The same, under its older name."),
        ("MemoryProvisioned", "memory_provisioned_mib", NUMBER, "Memory of the slot that it was given."),
        ("RequestMemory", "request_memory_mib", NUMBER, "Memory asked for; null if an expression."),
        ("MemoryUsage", "memory_usage_mib", NUMBER, "Memory used; null if an expression, as it usually is."),
        ("ResidentSetSize", "resident_set_size_kib", NUMBER, "The largest resident set seen."),
        ("LastRemoteHost", "last_remote_host", TEXT, "The slot of its last run."),
        ("AllowedJobDuration", "allowed_job_seconds", NUMBER, "The limit on a run, with its file transfers."),
        ("AllowedExecuteDuration", "allowed_execute_seconds", NUMBER, "The limit on a run, without them."),
    )
}
KNOWN = (*FIELDS, "EpochWriteDate")

COLUMNS = (*FIELDS.values(), *instants(ended_at="When it completed, else when it was removed."))


@dataclass(frozen=True)
class Jobs:
    lines: Indices  # each record's first, from 1
    raw: dict[str, pa.Array]  # by KNOWN name, written as in `Name = value` text
