"""Times whole processes against each other, and checks the totals. See docs/performance.md."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from assets.months import DAY
from benchmarks import workloads

COREHOURS = str(Path(sys.executable).with_name("corehours"))
JOBS_A_DAY = 5480  # two million a year


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float


class Ratio(NamedTuple):
    what: str
    ours: Cost
    theirs: Cost
    target: str
    per: float = 1  # corrects for inputs of different sizes


def timed(*command: str | Path) -> Cost:
    """Memory is that of the process and its workers together, looked at five times a second."""
    peak = 0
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

    def median(self, measure: Callable[[], Cost]) -> Cost:
        costs = [measure() for _ in range(self.repeats)]
        return Cost(median(cost.seconds for cost in costs), max(cost.peak_megabytes for cost in costs))

    def site(self, name: str, format_name: str, make: Callable[[Path], float]) -> Path:
        site = self.folder / f"{name}-{self.scale:g}"
        workloads.prepared(site, format_name, make)
        return site

    def log_site(self, format_name: str, years: int = 1) -> Path:
        jobs = self.scaled(JOBS_A_DAY)
        return self.site(
            f"{format_name}-{years}", format_name, lambda raw: workloads.job_log(raw, format_name, years, jobs)
        )

    def run(self, site: Path, added_hours: float = 0) -> Cost:
        cost = timed(COREHOURS, "run", "--strict", "--data", site)
        query = [COREHOURS, "query", "select sum(core_hours) from group_hours", "--format", "csv", "--data", str(site)]
        total = float(subprocess.check_output(query).split()[1])
        expected = float((site / "expected.json").read_text()) + added_hours
        if abs(total - expected) > 1e-9 * expected:
            raise SystemExit(f"{site}: the reports have {total} core-hours, but the input has {expected}")
        return cost

    @cache  # noqa: B019 - several ratios share a side
    def cold(self, site: Path) -> Cost:
        def from_nothing() -> Cost:
            for built in ("archive", "parsed", "cache", "ledger", "reports", "dagster"):
                shutil.rmtree(site / built, ignore_errors=True)
            return self.run(site)

        return self.median(from_nothing)

    def baseline(self, name: str, site: Path) -> Cost:
        return self.median(lambda: timed(sys.executable, "-m", "benchmarks.baselines", name, log_of(site)))

    def appended(self, site: Path, format_name: str) -> Cost:
        self.cold(site)
        size = log_of(site).stat().st_size
        hours: list[float] = []

        def one_more_day() -> Cost:
            text, added = workloads.day_of_log(format_name, workloads.END + len(hours) * DAY, self.scaled(JOBS_A_DAY))
            hours.append(added)
            with log_of(site).open("ab") as file:
                file.write(text)
            return self.run(site, sum(hours))

        try:
            return self.median(one_more_day)
        finally:
            os.truncate(log_of(site), size)


def log_of(site: Path) -> Path:
    return next(site.glob("raw/*/*/log"))


def lsf(bench: Bench) -> Iterator[Ratio]:
    site = bench.log_site("lsf_acct")
    yield Ratio("cold run of LSF, against a csv.reader loop", bench.cold(site), bench.baseline("csv_loop", site), "1.5")


def gridengine(bench: Bench) -> Iterator[Ratio]:
    site = bench.log_site("gridengine_acct")
    yield Ratio(
        "cold run of Grid Engine, against DuckDB's copy", bench.cold(site), bench.baseline("duckdb_copy", site), "2.5"
    )
    if qacct := shutil.which("qacct"):
        ours = bench.median(lambda: timed(COREHOURS, "report", "group-hours", "--data", site))
        yield Ratio("report, against qacct", ours, bench.median(lambda: timed(qacct, "-f", log_of(site), "-g")), "0.2")
    else:
        print("qacct is not on the PATH, so `report` is not measured", file=sys.stderr)


def others(bench: Bench) -> Iterator[Ratio]:
    reference = bench.log_site("gridengine_acct")
    for name in ("slurm_sacct", "pbs_acct", "htcondor_history"):
        site = bench.log_site(name)
        per_byte = log_of(reference).stat().st_size / log_of(site).stat().st_size
        yield Ratio(
            f"cold run of {name}, against Grid Engine's, per byte",
            bench.cold(site),
            bench.cold(reference),
            "2",
            per_byte,
        )


def decade(bench: Bench) -> Iterator[Ratio]:
    small, large = bench.log_site("gridengine_acct"), bench.log_site("gridengine_acct", years=10)
    yield Ratio("cold run of ten years, against one", bench.cold(large), bench.cold(small), "11")
    appended = (bench.appended(site, "gridengine_acct") for site in (large, small))
    yield Ratio("a day appended to ten years, against to one", next(appended), next(appended), "1.5")


def idle(bench: Bench) -> Iterator[Ratio]:
    count = bench.scaled(50_000)
    site = bench.site("idle", "gridengine_qstat", lambda raw: workloads.qstat_snapshots(raw, count, every=6300, jobs=3))
    bench.run(site)
    importing = bench.median(lambda: timed(sys.executable, "-c", "import dagster"))
    yield Ratio(
        "a run with nothing new, against importing Dagster", bench.median(lambda: bench.run(site)), importing, "6"
    )


def userprio(bench: Bench) -> Iterator[Ratio]:
    def cold(count: int) -> Cost:
        return bench.cold(
            bench.site(
                f"userprio-{count}",
                "htcondor_userprio",
                lambda raw: workloads.userprio_snapshots(raw, bench.scaled(count), 1000),
            )
        )

    yield Ratio("a year of userprio, against a tenth", cold(8760), cold(876), "11")


def qstat(bench: Bench) -> Iterator[Ratio]:
    def cold(count: int) -> Cost:
        return bench.cold(
            bench.site(
                f"qstat-{count}",
                "gridengine_qstat",
                lambda raw: workloads.qstat_snapshots(raw, bench.scaled(count), 600, 500),
            )
        )

    yield Ratio("a year of qstat, against a tenth", cold(52_560), cold(5256), "11")


BENCHMARKS = {each.__name__: each for each in (lsf, gridengine, others, decade, idle, userprio, qstat)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default: all")
    parser.add_argument("--folder", type=Path, default=Path(".bench"), help="keeps the inputs between runs")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    bench = Bench(arguments.folder.resolve(), arguments.scale, arguments.repeats)
    print("| work | ratio | target | seconds | peak MB |\n| --- | --- | --- | --- | --- |")
    for benchmark in [BENCHMARKS[name] for name in arguments.names or BENCHMARKS]:
        for what, ours, theirs, target, per in benchmark(bench):
            ratio = per * ours.seconds / theirs.seconds
            seconds = f"{ours.seconds:.2f} / {theirs.seconds:.2f}"
            print(
                f"| {what} | {ratio:.2f} | {target} | {seconds} | {ours.peak_megabytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
