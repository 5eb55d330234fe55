"""Seeded inputs for the benchmarks, each with the core-hours that it must come to."""

import json
import random
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from assets.months import DAY, HOUR
from assets.raw.stamps import for_name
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


def _write(folder: Path, now: int, text: str) -> None:
    path = folder / for_name(now)[:6] / f"{for_name(now)}.txt"
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def prepared(site: Path, format_name: str, make: Callable[[Path], float]) -> float:
    """Makes the site's extracts unless an earlier run did, and returns their core-hours."""
    note = site / "expected.json"
    if not note.exists():
        folder = site / "raw" / "bench" / format_name
        folder.mkdir(parents=True, exist_ok=True)
        note.write_text(json.dumps(make(folder)))
    return float(note.read_text())
