"""Times whole processes against each other, and checks the totals."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks import workloads
from corehours.months import DAY

COREHOURS = str(Path(sys.executable).with_name("corehours"))
GRID_ENGINE = "gridengine_acct"
JOBS_A_DAY = 5480  # two million a year


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float


Measure = Callable[[], Cost]


class Ratio(NamedTuple):
    what: str
    costs: list[Cost]  # ours, and what it is measured against
    per: float = 1  # corrects for inputs of different sizes


def timed(*command: str | Path) -> Cost:
    """Memory is that of the process and its workers together, looked at five times a second."""
    peak = 0
    os.sync()  # so that no process pays for what the one before it wrote
    began = time.perf_counter()
    with (
        tempfile.TemporaryFile() as output,
        psutil.Popen(command, stdout=output, stderr=output) as process,
        ThreadPoolExecutor(1) as waiter,
    ):
        ended = waiter.submit(lambda: (os.waitpid(process.pid, 0)[1], time.perf_counter()))
        while not wait([ended], timeout=0.2).done:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
        status, finished = ended.result()
        if status:
            output.seek(0)
            raise SystemExit(f"{command} failed:\n{output.read().decode()}")
    return Cost(finished - began, peak / 1e6)


@dataclass(frozen=True)
class Bench:
    folder: Path
    scale: float
    repeats: int

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), 2)

    def medians(self, *measures: Measure) -> list[Cost]:
        """They take turns, so that a machine whose speed drifts treats them alike."""
        rounds = [[measure() for measure in measures] for _ in range(self.repeats)]
        return [
            Cost(median(cost.seconds for cost in costs), max(cost.peak_megabytes for cost in costs))
            for costs in zip(*rounds, strict=True)
        ]

    def site(self, name: str, format_name: str, make: Callable[[Path], float]) -> Path:
        site = self.folder / f"{name}-{self.scale:g}"
        workloads.prepared(site, format_name, make)
        return site

    def log_site(self, format_name: str, days: int = 365, jobs_a_day: int = JOBS_A_DAY) -> Path:
        jobs = self.scaled(jobs_a_day)
        return self.site(
            f"{format_name}-{days}", format_name, lambda raw: workloads.job_log(raw, format_name, days, jobs)
        )


def run(site: Path, added_hours: float = 0, corehours: str = COREHOURS) -> Cost:
    cost = timed(corehours, "run", "--strict", "--data", site)
    query = [corehours, "query", "select sum(core_hours) from group_hours", "--format", "csv", "--data", str(site)]
    total = float(subprocess.check_output(query).split()[1])
    expected = float((site / "expected.json").read_text()) + added_hours
    if abs(total - expected) > 1e-9 * expected:
        raise SystemExit(f"{site}: the reports have {total} core-hours, but the input has {expected}")
    return cost


def cold(site: Path, corehours: str = COREHOURS) -> Measure:
    def from_nothing() -> Cost:
        for built in ("archive", "parsed", "cache", "ledger", "reports", "dagster", "closed", "status"):
            shutil.rmtree(site / built, ignore_errors=True)
        return run(site, corehours=corehours)

    return from_nothing


def command(*words: str | Path) -> Measure:
    return partial(timed, *words)


def baseline(name: str, site: Path) -> Measure:
    return command(sys.executable, "-m", "benchmarks.baselines", name, log_of(site))


@contextmanager
def appending_days(site: Path, format_name: str, jobs_a_day: int, corehours: str = COREHOURS) -> Iterator[Measure]:
    size = log_of(site).stat().st_size
    hours: list[float] = []

    def one_more_day() -> Cost:
        text, added = workloads.day_of_log(format_name, workloads.END + len(hours) * DAY, jobs_a_day)
        hours.append(added)
        with log_of(site).open("ab") as file:
            file.write(text)
        return run(site, sum(hours), corehours)

    try:
        yield one_more_day
    finally:
        os.truncate(log_of(site), size)


def log_of(site: Path) -> Path:
    return next(site.glob("raw/*/*/log"))
