"""Seeded inputs for the benchmarks, each with the core-hours that it must come to."""

import csv
import json
import random
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from corehours.archive.stamps import for_name
from corehours.months import DAY, HOUR, bounds, local_time, month_range
from scripts import invented
from scripts.invented import Job, at

END = at("2026-01-01")
YEAR = 365 * DAY
GROUPS, USERS = 60, 900
NAMES = [f"{kind}_{number}" for kind in ("relax", "align", "train", "mesh", "sweep") for number in range(400)]
QUEUES = ["normal", "short", "long", "bigmem", "gpu"]


def day_of_jobs(day_start: int, count: int) -> Iterator[Job]:
    """Those that end on one day. Most are small and short; some are wide, last days, fail or never start."""
    rng = np.random.default_rng(day_start)
    ended = day_start + np.sort(rng.integers(0, DAY, count))
    wall = np.minimum(rng.lognormal(7.5, 1.8, count), 14 * DAY).astype(int)
    submitted = ended - wall - rng.exponential(1800, count).astype(int)
    started = np.where(rng.random(count) < 0.02, 0, ended - wall)
    cores = rng.choice([1, 2, 4, 8, 16, 32, 128, 512], count, p=[0.55, 0.1, 0.12, 0.1, 0.06, 0.045, 0.02, 0.005])
    users = (USERS * rng.random(count) ** 2).astype(int)
    cpu = np.where(started > 0, cores * wall * rng.uniform(0.2, 1, count), 0)
    columns = (users, submitted, started, ended, cores, cpu, rng.random(count), rng.integers(0, len(NAMES), count))
    first = day_start // DAY * count
    for place, (user, *times, held, used, luck, name) in enumerate(
        zip(*(each.tolist() for each in columns), strict=True)
    ):
        number, queue = (first + place) % 9_999_999 + 1, QUEUES[user % len(QUEUES)]
        yield Job(
            number, f"user{user}", f"group{user % GROUPS}", *times, held, queue, used, luck < 0.08, 0, NAMES[name]
        )


def day_of_log(format_name: str, day_start: int, count: int) -> tuple[bytes, float]:
    jobs = list(day_of_jobs(day_start, count))
    return "".join(map(invented.LOGS[format_name][1], jobs)).encode(), sum(job.cores * job.wall for job in jobs) / HOUR


def job_log(folder: Path, format_name: str, day_count: int, jobs_a_day: int) -> float:
    """One file, as a site that never rotates its log has."""
    days = range(END - day_count * DAY, END, DAY)
    total = 0.0
    with (folder / "log").open("wb") as file, ProcessPoolExecutor() as pool:
        file.write(invented.LOGS[format_name][0].encode())
        for text, hours in pool.map(day_of_log, [format_name] * len(days), days, [jobs_a_day] * len(days)):
            file.write(text)
            total += hours
    return total


def daily_logs(folder: Path, jobs_a_day: int) -> float:
    total = 0.0
    for day in range(END - 3650 * DAY, END, DAY):
        text, hours = day_of_log("pbs_acct", day, jobs_a_day)
        (folder / for_name(day)[:8]).write_bytes(text)
        total += hours
    return total


def small_year(folder: Path, format_name: str, has_stray: bool = False) -> float:
    jobs = [job for day in range(END - YEAR, END, DAY) for job in day_of_jobs(day, 6)][-2000:]
    stray = [Job(1, "user1", "group1", at("1992-03-05"), at("1992-03-05T01:00"), at("1992-03-05T02:00"))]
    jobs += stray if has_stray else []
    (folder / "log").write_text(invented.log(format_name, jobs))
    return sum(job.cores * job.wall for job in jobs) / HOUR


def gpu_year(folder: Path, jobs_a_day: int) -> float:
    total = 0.0
    with (folder / "log").open("w") as file:
        file.write(invented.SLURM_HEADER)
        for day in range(END - YEAR, END, DAY):
            for job in day_of_jobs(day, jobs_a_day):
                gpus = 1 + job.number % 2 if job.queue == "gpu" else 0
                typed = f"gres/gpu:{('a100', 'h100')[job.number % 3 // 2]}={gpus},gres/gpu="
                file.write(invented.slurm(job._replace(gpus=gpus)).replace("gres/gpu=", typed))
                total += job.cores * job.wall / HOUR
    return total


def add_rate_card(site: Path) -> None:
    entries = [
        "core_hour = 0.02, gpu_hour = 0.5",
        'queue = "bigmem", core_hour = 0.03',
        'gpu_type = "h100", gpu_hour = 1.5',
    ]
    rates = ", ".join(f"{{ from = 2015-01-01, {entry} }}" for entry in entries)
    (site / "corehours.toml").write_text(f'currency = "EUR"\n[clusters.bench]\nrates = [{rates}]\n')
    rows = "".join(f"group{number},year,2025-01-01,2025-12-31,1000000,core_hours\n" for number in range(GROUPS))
    (site / "allocations.csv").write_text(f"group,name,from,to,amount,unit\n{rows}")


def add_renewing_allocations(site: Path, first_year: int) -> None:
    """For each group, a yearly grant that covers charges, and a quarterly budget."""
    kinds = ("grant,15000,core_hours,yes,year", "budget,200,money,no,quarter")
    rows = "".join(
        f"group{number},{first_year}-01-01,2026-12-31,{kind}\n" for number in range(GROUPS) for kind in kinds
    )
    (site / "allocations.csv").write_text(f"group,from,to,name,amount,unit,covers,renews\n{rows}")


def sacct_with_steps(folder: Path, jobs_a_day: int) -> float:
    """Each job that ran has two steps. slurm2sql gets the same records with commas between."""
    header = "JobID,JobIDRaw,JobName,User,Group,Account,State,Timelimit,Elapsed,Submit,Start,End,Partition,"
    header += "ExitCode,NodeList,NNodes,NCPUS,ReqCPUS,AllocCPUS,CPUTime,TotalCPU,ReqMem,MaxRSS,ReqTRES,AllocTRES"
    total = 0.0
    with (folder / "log").open("w") as ours, (folder.parents[2] / "for_slurm2sql.csv").open("w") as theirs:
        writers = [csv.writer(ours, delimiter="|", lineterminator="\n"), csv.writer(theirs)]
        for writer in writers:
            writer.writerow(header.split(","))
        for job in (job for day in range(END - YEAR, END, DAY) for job in day_of_jobs(day, jobs_a_day) if job.started):
            times = [f"{local_time(each, 'UTC'):%Y-%m-%dT%H:%M:%S}" for each in (job.submitted, job.started, job.ended)]
            held = f"billing={job.cores},cpu={job.cores},mem={job.cores * 4}G,node=1"
            for step in ("", ".batch", ".extern"):
                names = ("", "", job.group) if step else (job.user, job.group, job.group)
                row = [f"{job.number}{step}"] * 2 + [
                    job.name,
                    *names,
                    "COMPLETED",
                    "14-00:00:00",
                    invented.clock(job.wall),
                ]
                row += [*times, job.queue, "0:0", "n001", *map(str, (1, job.cores, job.cores, job.cores))]
                row += [invented.clock(job.cores * job.wall), invented.clock(job.cpu * (step != ".extern"))]
                row += [f"{job.cores * 4}G", f"{job.number % 9000}K" * bool(step), held, held]
                for writer in writers:
                    writer.writerow(row)
            total += job.cores * job.wall / HOUR
    return total


def node_snapshots(folder: Path, count: int) -> float:
    """With one job that spans them all, so that there is utilization to work out."""
    for now in range(END - count * HOUR, END, HOUR):
        write_nodes(folder, now)
    job = Job(1, "user1", "group1", END - count * HOUR, END - count * HOUR, END - 1, cores=20_000)
    (folder.parent / "slurm_sacct").mkdir()
    (folder.parent / "slurm_sacct/log").write_text(invented.log("slurm_sacct", [job]))
    return job.cores * job.wall / HOUR


def daily_readings(folder: Path, form: str, owners: int, days: int = 3650) -> float:
    """Filesets that grow a little each day, with a price: a listing of `mmrepquota` a day, or one growing CSV file.

    One job gives the run a total to check.
    """
    rng = np.random.default_rng(owners)
    used = rng.integers(2**20, 2**32, owners)
    (table := folder / "readings.csv").write_text("read_at,group_name,used_bytes,quota_bytes,files\n" * (form == "csv"))
    for now in range(END - days * DAY, END, DAY):
        used = used + rng.integers(0, 2**18, owners)
        if form == "csv":
            day = f"{local_time(now, 'UTC'):%Y-%m-%d}"
            rows = (f"{day},group{at},{kib * 1024},{2**43},{kib // 900}\n" for at, kib in enumerate(used.tolist()))
            with table.open("a") as file:
                file.writelines(rows)
        else:
            filesets = (("FILESET", f"group{at}", kib, 2**33) for at, kib in enumerate(used.tolist()))
            _write(folder, now, invented.mmrepquota(filesets))
    site, job = folder.parents[2], Job(1, "user1", "group1", END - DAY, END - DAY, END - 1)
    (site / "raw/cluster/slurm_sacct").mkdir(parents=True)
    (site / "raw/cluster/slurm_sacct/log").write_text(invented.log("slurm_sacct", [job]))
    rates = "rates = [{ from = 2000-01-01, tib_month = 10 }]"
    (site / "corehours.toml").write_text(f'currency = "EUR"\n[clusters.bench]\n{rates}\n')
    return job.cores * job.wall / HOUR


def write_nodes(folder: Path, now: int) -> Path:
    """On each day, one node in a hundred is down."""
    lines = []
    for node in range(1000):
        is_down, used = (node * 37 + now // DAY) % 100 == 0, (node + now // HOUR) % 5 * 16
        state = "DOWN+NOT_RESPONDING" if is_down else "MIXED" if used else "IDLE"
        lines.append(
            f"NodeName=n{node:04} Arch=x86_64 CoresPerSocket=32 CPUAlloc={0 if is_down else used} CPUEfctv=64 "
            f"CPUTot=64 CPULoad={used * 0.93:.2f} ActiveFeatures=epyc Gres=(null) NodeAddr=n{node:04} "
            f"NodeHostName=n{node:04} Version=23.11.4 OS=Linux 5.14.0 #1 SMP RealMemory=256000 AllocMem={used * 4000} "
            f"FreeMem={(node * 7919 + now) % 250_000} Sockets=2 Boards=1 State={state} ThreadsPerCore=1 "
            f"TmpDisk=0 Weight=1 Partitions={QUEUES[node % 5]},all "
            f"BootTime=2024-12-01T08:00:00 CfgTRES=cpu=64,mem=250G,billing=64 "
            f"AllocTRES=cpu={used} CapWatts=n/a CurrentWatts=0 AveWatts=0\n"
        )
    return _write(folder, now, "".join(lines))


def overlapping(log: Path, its_hours: Path, folder: Path) -> float:
    """A log, and a copy without its first line, so that the two share records but no segments."""
    shutil.copyfile(log, folder / "log")
    with log.open("rb") as whole, (folder / "copy").open("wb") as copy:
        whole.readline()
        shutil.copyfileobj(whole, copy)
    return float(its_hours.read_text())


def qstat_snapshots(folder: Path, count: int, every: int, jobs: int) -> float:
    """Every slot always has a job, and all change between snapshots, so the estimate is exact."""
    rng = random.Random(1)
    times = range(END - count * every, END, every)
    sizes = [rng.choice([1, 1, 2, 4, 16]) for _ in range(jobs)]
    running = [Job(0, "", "", 0, 0, 0)] * jobs
    number = 0
    for now in times:
        for lane in (lane for lane, job in enumerate(running) if job.ended <= now):
            number, user, wall = number + 1, rng.randrange(USERS), every * rng.randint(1, 100)
            running[lane] = Job(
                number, f"user{user}", f"group{user % GROUPS}", now, now, now + wall, sizes[lane], cpu=wall * 0.9
            )
        _write(folder, now, invented.qstat(running, now))
    return sum(sizes) * (times[-1] - times[0]) / HOUR


def userprio_snapshots(folder: Path, count: int, submitters: int) -> float:
    rng = random.Random(1)
    since = END - 2 * YEAR
    totals = {f"group{user % GROUPS}.user{user}@example.org": (0.5, since) for user in range(submitters)}
    for now in range(END - count * HOUR, END, HOUR):
        _write(folder, now, invented.userprio(totals, now))
        written = sum(total - 0.5 for total, _ in totals.values())
        for name in rng.sample(list(totals), submitters // 3):
            totals[name] = (totals[name][0] + rng.randrange(1, 40_000), since)
    return written / HOUR


def moab_profiles(folder: Path, groups: int) -> float:
    """A file for each month, with an interval for every half hour."""
    rng, interval, total = np.random.default_rng(1), HOUR // 2, 0
    for month in month_range("2025-01", "2025-12"):
        start, end = map(int, bounds(month, "UTC"))
        seconds = rng.integers(1, 100 * interval, (groups, (end - start) // interval))
        usage = {f"group{number}": own for number, own in enumerate(seconds.tolist())}
        (folder / f"{month}.xml").write_text(invented.moab(usage, start, interval, 100 * groups))
        total += int(seconds.sum())
    return total / HOUR


def _write(folder: Path, now: int, text: str) -> Path:
    path = folder / for_name(now)[:6] / f"{for_name(now)}.txt"
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def prepared(site: Path, format_name: str, make: Callable[[Path], float]) -> float:
    """Makes the site's extracts unless an earlier run did, and returns their core-hours."""
    note = site / "expected.json"
    if not note.exists():
        folder = site / "raw" / "bench" / format_name
        folder.mkdir(parents=True, exist_ok=True)
        note.write_text(json.dumps(make(folder)))
    return float(note.read_text())
