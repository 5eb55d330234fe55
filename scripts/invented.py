"""Invented jobs, written as each scheduler would. The example site, the tests and the benchmarks all use these."""

import json
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple

CORES_PER_HOST = 32


class Job(NamedTuple):
    number: int
    user: str
    group: str
    submitted: int
    started: int  # 0 if it never did
    ended: int
    cores: int = 1
    queue: str = "normal"
    cpu: float = 0.0
    failed: bool = False
    gpus: int = 0
    name: str = "sim"

    @property
    def wall(self) -> int:
        return self.ended - self.started if self.started else 0

    @property
    def hosts(self) -> list[tuple[str, int]]:
        full, rest = divmod(self.cores if self.started else 0, CORES_PER_HOST)
        shares = [CORES_PER_HOST] * full + [rest] * bool(rest)
        return [(f"n{(self.number * 7 + place) % 400:03}", share) for place, share in enumerate(shares)]


def at(text: str) -> int:
    """Epoch seconds of a time in UTC."""
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


def clock(seconds: float) -> str:
    return f"{int(seconds) // 3600:02}:{int(seconds) // 60 % 60:02}:{int(seconds) % 60:02}"


def lsf(job: Job) -> str:
    """LSF 10.1. Small jobs name a host for each slot, large ones use `N*host`."""
    if job.cores <= 8:
        entries = [f' "{host}"' for host, share in job.hosts for _ in range(share)]
    else:
        entries = [f' "{share}*{host}"' for host, share in job.hosts]
    hosts = f"{len(entries)}{''.join(entries)}"
    name, group, memory = job.name.replace('"', '""'), job.group.replace('"', '""'), job.number * 7919 % 8_000_000
    usage = f"{job.cpu * 0.98:.6f} {job.cpu * 0.02:.6f} {memory} 0 -1 0 0 {memory // 3} {job.number % 9} 0 {memory % 5000} 8 -1 0 0 0 {memory % 977} {memory % 89} -1"
    home = f"/home/{job.user}/{name}"
    return (
        f'"JOB_FINISH" "10.108" {job.ended} {job.number} {5000 + len(job.user)} 33554450 {job.cores} {job.submitted} 0 0 '
        f'{job.started} "{job.user}" "{job.queue}" "rusage[mem={1000 * (1 + job.number % 8)}]" "" "" "login{job.number % 3}" '
        f'"{home}" "" "logs/{name}.%J.out" "logs/{name}.%J.err" "{job.submitted}.{job.number}" 0 {hosts} '
        f'{32 if job.failed else 64} 60.0 "{name}" "module load mpi;./{name} --input ""case {job.number % 1000}.in""" '
        f'{usage if job.started else "-1.000000 -1.000000" + " -1" * 17} "" "{group}" {256 * job.failed} {job.cores} "" "" 0 '
        f'{memory} 0 "" "" "" "" 0 "" 0 "" -1 "/{job.user}" "" "" "" -1 "" "" 1040 "" {job.started} "" "" 0 0 86400 0 '
        f'{memory // 2} "select[type == local] order[r15s:pg] rusage[mem={1000 * (1 + job.number % 8)}.00]" "" -1 "" -1 0 "" 0 0 "" '
        f'{job.wall} "{home}" 0 "" 0.000000 0.00 0.00 0.00 0.00 {hosts} -1 0 0 0 0 1 "schedulingOverhead" "0.00"\n'
    )


def gridengine(job: Job) -> str:
    memory = job.number * 7919 % 8_000_000
    request = f"-u {job.user} -q {job.queue} -l h_rt=86400,h_vmem={1 + job.number % 8}G" + f" -pe smp {job.cores}" * (
        job.cores > 1
    )
    return (
        f"{job.queue}:n{job.number * 7 % 400:03}:{job.group}:{job.user}:{job.name}:{job.number}:sge:0:{job.submitted}:"
        f"{job.started}:{job.ended if job.started else 0}:0:{int(job.failed)}:{job.wall}:{job.cpu * 0.98:.6f}:{job.cpu * 0.02:.6f}:"
        f"{memory}.000000:0:0:0:0:{memory // 3}:{job.number % 9}:0:{memory % 5000}.000000:8:0:0:0:{memory % 977}:{memory % 89}:"
        f"NONE:defaultdepartment:{'smp' if job.cores > 1 else 'NONE'}:{job.cores}:0:{job.cpu:.6f}:{job.cpu * 0.7:.6f}:"
        f"{memory / 1e7:.6f}:{request}:0.000000:NONE:{memory * 1024}.000000:0:0\n"
    )


SLURM_HEADER = "JobID|JobIDRaw|Partition|Account|User|Submit|Start|End|ElapsedRaw|Suspended|State|ExitCode|NNodes|NCPUS|TotalCPU|AllocTRES|Timelimit|NodeList|JobName\n"


def slurm(job: Job) -> str:
    gpus = f"gres/gpu={job.gpus}," * bool(job.gpus)
    held = f"billing={job.cores},cpu={job.cores},{gpus}mem={job.cores * 4000}M,node={len(job.hosts)}" * bool(
        job.started
    )
    return (
        f"{job.number}|{job.number}|{job.queue}|{job.group}|{job.user}|{job.submitted}|{job.started or None}|{job.ended}|"
        f"{job.wall}|00:00:00|{'FAILED' if job.failed else 'COMPLETED'}|{int(job.failed)}:0|{max(len(job.hosts), 1)}|{job.cores}|"
        f"{clock(job.cpu)}|{held}|{job.wall // 86400 + 1}-00:00:00|{','.join(host for host, _ in job.hosts) or 'None assigned'}|{job.name}\n"
    )


def pbs(job: Job) -> str:
    held = "+".join(f"{host}/0*{share}" for host, share in job.hosts)
    vnodes = "+".join(f"({host}:ncpus={share})" for host, share in job.hosts)
    return (
        f"{datetime.fromtimestamp(job.ended, UTC):%m/%d/%Y %H:%M:%S};E;{job.number}.head;user={job.user} group={job.group} "
        f"project=_pbs_project_default jobname={job.name} queue={job.queue} ctime={job.submitted} qtime={job.submitted} "
        f"etime={job.submitted} start={job.started} {f'exec_host={held} exec_vnode={vnodes} ' * bool(held)}"
        f"Resource_List.ncpus={job.cores} Resource_List.select=1:ncpus={job.cores} Resource_List.walltime=24:00:00 "
        f"session={job.number % 30000} end={job.ended} Exit_status={int(job.failed)} resources_used.cput={clock(job.cpu)} "
        f"resources_used.mem={job.number * 7919 % 8_000_000}kb resources_used.walltime={clock(job.wall)} run_count=1\n"
    )


def _job_ad(job: Job) -> dict[str, object]:
    ran = {
        "JobStartDate": job.started,
        "JobCurrentStartDate": job.started,
        "CpusProvisioned": job.cores,
        "NumJobStarts": 1,
    }
    return {
        **{
            "AcctGroup": job.group,
            "AcctGroupUser": job.user,
            "Args": f"case{job.number % 1000}",
            "ClusterId": job.number,
        },
        **{
            "Cmd": f"/home/{job.user}/{job.name}",
            "CompletionDate": job.ended * bool(job.started),
            "DiskUsage": job.number % 9000,
        },
        **{
            "EnteredCurrentStatus": job.ended,
            "ExitCode": int(job.failed),
            "GlobalJobId": f"ap1#{job.number}.0#{job.submitted}",
        },
        **{
            "ImageSize": job.number * 7919 % 8_000_000,
            "Iwd": f"/home/{job.user}",
            "JobStatus": 4 if job.started else 3,
        },
        **{
            "JobUniverse": 5,
            "Owner": job.user,
            "ProcId": 0,
            "QDate": job.submitted,
            "RemoteUserCpu": round(job.cpu, 1),
        },
        **{
            "RemoteWallClockTime": float(job.wall),
            "RequestCpus": job.cores,
            "RequestMemory": 2048,
            **(ran if job.started else {}),
        },
    }


def htcondor(job: Job) -> str:
    lines = "".join(
        f'{name} = "{value}"\n' if isinstance(value, str) else f"{name} = {value}\n"
        for name, value in _job_ad(job).items()
    )
    return (
        f'{lines}*** Offset = 0 ClusterId = {job.number} ProcId = 0 Owner = "{job.user}" CompletionDate = {job.ended}\n'
    )


def htcondor_json(job: Job) -> str:
    return json.dumps(_job_ad(job)) + "\n"


SWF_ORIGIN = at("2000-01-01")
SWF_HEADER = f"; Version: 2.2\n; UnixStartTime: {SWF_ORIGIN}\n"


def swf(job: Job) -> str:
    """SWF has numbers for names, so the user's and the group's must end in one."""
    user, group = (name.lstrip("abcdefghijklmnopqrstuvwxyz") for name in (job.user, job.group))
    run = f"{job.started - job.submitted} {job.wall} {job.cores}" if job.started else "-1 -1 -1"
    return f"{job.number} {job.submitted - SWF_ORIGIN} {run} -1 -1 {job.cores} -1 -1 {int(not job.failed)} {user} {group} -1 1 -1 -1 -1\n"


TABLE_HEADER = "job_id,user_name,account,queue,state,submitted_at,started_at,ended_at,cores,gpus,cpu_seconds,name\n"


def table_row(job: Job) -> str:
    times = (job.submitted, job.started, job.ended)
    written = ",".join(f"{datetime.fromtimestamp(each, UTC):%Y-%m-%dT%H:%M:%SZ}" if each else "" for each in times)
    state, name = "failed" if job.failed else "completed", job.name.replace('"', '""')
    cpu = job.cpu if job.started else 0
    return (
        f'{job.number},{job.user},{job.group},{job.queue},{state},{written},{job.cores},{job.gpus},{cpu:.2f},"{name}"\n'
    )


LOGS: dict[str, tuple[str, Callable[[Job], str]]] = {
    "lsf_acct": ("", lsf),
    "gridengine_acct": ("", gridengine),
    "htcondor_history": ("", htcondor),
    "slurm_sacct": (SLURM_HEADER, slurm),
    "pbs_acct": ("", pbs),
    "swf": (SWF_HEADER, swf),
    "job_table": (TABLE_HEADER, table_row),
}


def log(format_name: str, jobs: Iterable[Job]) -> str:
    header, write = LOGS[format_name]
    return header + "".join(map(write, jobs))


QSTAT_HEADER = (
    "job-ID  prior   ntckts  name       user         project          department state cpu        mem     io      "
    f"tckts ovrts otckt ftckt stckt share queue                          slots ja-task-ID \n{'-' * 192}\n"
)


def qstat(jobs: Iterable[Job], now: int) -> str:
    """`qstat -ext` of those that run at this instant."""
    rows = []
    for job in jobs:
        if 0 < job.started <= now < job.ended:
            days, rest = divmod(job.cpu * (now - job.started) / job.wall, 86400)
            rows.append(
                f"{job.number:7} 0.50000 1.00000 {job.name:10.10} {job.user:12.12} {job.group:16.16} defaultdep r     "
                f"{days:.0f}:{clock(rest)} {rest / 7:.5f} 0.00003  1250     0     0  1250     0 0.13  "
                f"{f'{job.queue}@n{job.number % 400:03}':30} {job.cores:5}        \n"
            )
    return QSTAT_HEADER * bool(rows) + "".join(rows)


def userprio(totals: dict[str, tuple[float, int]], now: int) -> str:
    """The numbered shape. `totals` has core-seconds and since when, by `group` or `group.user@domain`."""
    lines = [f"LastUpdate = {now}"]
    for place, (name, (total, since)) in enumerate(totals.items(), start=1):
        group = f'"{name.partition(".")[0]}"' if "@" in name else '"<none>"'
        attributes = {"Name": f'"{name}"', "AccountingGroup": group, "IsAccountingGroup": str("@" not in name).lower()}
        attributes |= {
            "Priority": "500.5",
            "BeginUsageTime": str(since),
            "WeightedAccumulatedUsage": repr(float(total)),
        }
        lines += [f"{attribute}{place} = {value}" for attribute, value in attributes.items()]
    return "\n".join([*lines, f"NumSubmittors = {len(totals)}\n"])


def moab(usage: dict[str, list[float]], start: int, seconds: int, processors: int | None = None) -> str:
    """`usage` has each group's processor-seconds, interval by interval."""
    groups = []
    for group, values in usage.items():
        system = f'IC="60*{len(values)}" TPC="{60 * processors}*{len(values)}" ' if processors else ""
        times = f'SpecDuration="{seconds}" StartTime="{start},{start + seconds * (len(values) - 1)}"'
        runs = [(value, len(list(alike))) for value, alike in groupby(values)]
        listed = ",".join((f"{value:.2f}" if value else "0") + f"*{count}" * (count > 1) for value, count in runs)
        groups.append(f'<group ID="{group}"><Profile {system}{times} TPSD="{listed}"></Profile></group>')
    return f"<Data>{''.join(groups)}</Data>\n"


def mmrepquota(owners: Iterable[tuple[str, str, int, int]], device: str = "work") -> str:
    """A listing of GPFS's quotas. Each owner has its type, its name, and the KiB of its use and of its soft limit."""
    header = (
        "mmrepquota::HEADER:version:reserved:reserved:filesystemName:quotaType:id:name:blockUsage:blockQuota:blockLimit:"
        "blockInDoubt:blockGrace:filesUsage:filesQuota:filesLimit:filesInDoubt:filesGrace:remarks:quota:defQuota:fid:"
        "filesetname:\n"
    )
    return header + "".join(
        f"mmrepquota::0:1:::{device}:{kind}:{number}:{name}:{used}:{soft}:0:0:none:{used // 900}:0:0:0:none:e:on:off:::\n"
        for number, (kind, name, used, soft) in enumerate(owners, start=5001)
    )
