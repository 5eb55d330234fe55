"""Times whole processes against each other, and checks the totals. See docs/performance.md."""

import argparse
import compileall
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, count
from pathlib import Path

from benchmarks import earlier, workloads
from benchmarks.timing import (
    COREHOURS,
    GRID_ENGINE,
    JOBS_A_DAY,
    Bench,
    Cost,
    Ratio,
    appending_days,
    baseline,
    cold,
    command,
    log_of,
    run,
    timed,
)
from corehours.billing.closing.close import close
from corehours.integrity.checks import check_store
from corehours.months import HOUR, month_range
from corehours.site.directory import SiteDirectory

IMPORT_DAGSTER = command(sys.executable, "-c", "import dagster")


def small(bench: Bench) -> Iterator[Ratio]:
    site = bench.site("small", "lsf_acct", partial(workloads.small_year, format_name="lsf_acct"))
    built, current, importing = bench.medians(cold(site), partial(run, site), IMPORT_DAGSTER)
    yield Ratio("cold run of a year of 2,000 LSF jobs, against importing Dagster", [built, importing])
    yield Ratio("the same site with nothing new, against importing Dagster", [current, importing])


def lsf(bench: Bench) -> Iterator[Ratio]:
    site = bench.log_site("lsf_acct")
    costs = bench.medians(cold(site), baseline("csv_loop", site))
    yield Ratio("cold run of LSF, against a csv.reader loop", costs)


def gridengine(bench: Bench) -> Iterator[Ratio]:
    site = bench.log_site(GRID_ENGINE)
    costs = bench.medians(cold(site), baseline("duckdb_copy", site))
    yield Ratio("cold run of Grid Engine, against DuckDB's copy", costs)


def day_to_day(bench: Bench) -> Iterator[Ratio]:
    site = bench.log_site(GRID_ENGINE)
    cold(site)()
    report = [COREHOURS, "report", "group-hours", "--data", str(site)]
    by_day = command(*report, "--period", "day", "--format", "csv")
    costs = bench.medians(by_day, command(*report))
    yield Ratio("a roll-up by day of Grid Engine's year, against the stored report", costs)
    if qacct := _program("qacct"):
        yield Ratio("report, against qacct", bench.medians(command(*report), command(qacct, "-f", log_of(site), "-g")))
    with appending_days(site, GRID_ENGINE, bench.scaled(JOBS_A_DAY)) as one_more_day:
        costs = bench.medians(one_more_day, IMPORT_DAGSTER)
    yield Ratio("a day appended to that year, against importing Dagster", costs)


def slurm(bench: Bench) -> Iterator[Ratio]:
    site = bench.site("slurm-steps", "slurm_sacct", partial(workloads.sacct_with_steps, jobs_a_day=bench.scaled(1370)))
    if slurm2sql := _program("slurm2sql"):

        def load() -> Cost:
            (site / "loaded.db").unlink(missing_ok=True)
            return timed(slurm2sql, site / "loaded.db", "--csv-input", site / "for_slurm2sql.csv")

        yield Ratio("cold run of Slurm jobs with steps, against slurm2sql", bench.medians(cold(site), load))


def _program(name: str) -> str | None:
    if not (found := shutil.which(name)):
        print(f"{name} is not on the PATH, so nothing is measured against it", file=sys.stderr)
    return found


def daily_logs(bench: Bench) -> Iterator[Ratio]:
    whole = bench.log_site("pbs_acct", days=3650, jobs_a_day=55)
    daily = bench.site("pbs-daily", "pbs_acct", partial(workloads.daily_logs, jobs_a_day=bench.scaled(55)))
    yield Ratio("200,000 PBS jobs in 3,650 logs, against in one", bench.medians(cold(daily), cold(whole)))


def stray(bench: Bench) -> Iterator[Ratio]:
    sites = [
        bench.site(
            f"stray-{has_stray}",
            GRID_ENGINE,
            partial(workloads.small_year, format_name=GRID_ENGINE, has_stray=has_stray),
        )
        for has_stray in (True, False)
    ]
    yield Ratio("a year of 2,000 jobs and one of 1992, against the year alone", bench.medians(*map(cold, sites)))


def recharge(bench: Bench) -> Iterator[Ratio]:
    """Closed months need the archive, so both sides build all else from theirs."""
    plain, billed = (
        bench.site(name, "slurm_sacct", partial(workloads.gpu_year, jobs_a_day=bench.scaled(JOBS_A_DAY)))
        for name in ("unbilled", "billed")
    )
    workloads.add_rate_card(billed)
    for site in (plain, billed):
        cold(site)()
    for month in month_range("2025-01", "2025-12"):
        close(SiteDirectory.open(billed), month, "a benchmark", reasons=[])

    def rebuilt(site: Path) -> Cost:
        for built in ("parsed", "cache", "ledger", "reports", "dagster"):
            shutil.rmtree(site / built)
        return run(site)

    costs = bench.medians(partial(rebuilt, billed), partial(rebuilt, plain))
    yield Ratio("a year with a rate card, allocations and 12 closed months, against none", costs)


def others(bench: Bench) -> Iterator[Ratio]:
    names = (GRID_ENGINE, "slurm_sacct", "pbs_acct", "htcondor_history", "swf", "job_table")
    make = partial(workloads.job_log, day_count=365, jobs_a_day=bench.scaled(JOBS_A_DAY // 4))
    costs = bench.medians(
        *(cold(bench.site(f"{name}-quarter", name, partial(make, format_name=name))) for name in names)
    )
    for name, cost in list(zip(names, costs, strict=True))[1:]:
        yield Ratio(f"cold run of 500,000 jobs from {name}, against from Grid Engine", [cost, costs[0]])


def moab(bench: Bench) -> Iterator[Ratio]:
    site = bench.site("moab", "moab_profile", partial(workloads.moab_profiles, groups=bench.scaled(60)))
    costs = bench.medians(cold(site), cold(bench.log_site(GRID_ENGINE)))
    yield Ratio("a year of Moab's half-hourly profiles of 60 groups, against a year of jobs", costs)


def decade(bench: Bench) -> Iterator[Ratio]:
    large, small = bench.log_site(GRID_ENGINE, days=3650), bench.log_site(GRID_ENGINE)
    yield Ratio("cold run of ten years, against one", bench.medians(cold(large), cold(small)))
    jobs = bench.scaled(JOBS_A_DAY)
    with appending_days(large, GRID_ENGINE, jobs) as to_large, appending_days(small, GRID_ENGINE, jobs) as to_small:
        yield Ratio("a day appended to ten years, against to one", bench.medians(to_large, to_small))


def granted(bench: Bench) -> Iterator[Ratio]:
    jobs = bench.scaled(JOBS_A_DAY // 10)
    sites = []
    for years in (10, 1):
        make = partial(workloads.job_log, format_name=GRID_ENGINE, day_count=365 * years, jobs_a_day=jobs)
        sites.append(site := bench.site(f"granted-{years}", GRID_ENGINE, make))
        workloads.add_rate_card(site)
        workloads.add_renewing_allocations(site, first_year=2026 - years)
    yield Ratio("cold run of ten years with rates and allocations, against one", bench.medians(*map(cold, sites)))
    large, small = sites
    with appending_days(large, GRID_ENGINE, jobs) as to_large, appending_days(small, GRID_ENGINE, jobs) as to_small:
        yield Ratio("a day appended to those ten years, against to one", bench.medians(to_large, to_small))


def crowded(bench: Bench) -> Iterator[Ratio]:
    """Too much for the memory that DuckDB is given, so it spills."""
    once = bench.log_site(GRID_ENGINE, days=30, jobs_a_day=200_000)
    twice = bench.site("overlapping", GRID_ENGINE, partial(workloads.overlapping, log_of(once), once / "expected.json"))
    yield Ratio("6 million runs in one month, each read twice, against once", bench.medians(cold(twice), cold(once)))


def idle(bench: Bench) -> Iterator[Ratio]:
    make = partial(workloads.qstat_snapshots, count=bench.scaled(50_000), every=6300, jobs=3)
    site = bench.site("idle", "gridengine_qstat", make)
    run(site)

    def cheap_checks() -> Cost:
        began = time.perf_counter()
        check_store(SiteDirectory.open(site))
        return Cost(time.perf_counter() - began, 0)

    empty, importing, checks = bench.medians(partial(run, site), IMPORT_DAGSTER, cheap_checks)
    yield Ratio("a run with nothing new, against importing Dagster", [empty, importing])
    yield Ratio("the checks of the archive, against that run", [checks, empty])


def userprio(bench: Bench) -> Iterator[Ratio]:
    yield from _snapshots(bench, "htcondor_userprio", partial(workloads.userprio_snapshots, submitters=1000), 8760)


def qstat(bench: Bench) -> Iterator[Ratio]:
    yield from _snapshots(bench, "gridengine_qstat", partial(workloads.qstat_snapshots, every=600, jobs=500), 52_560)


def _snapshots(bench: Bench, format_name: str, make: Callable[..., float], snapshots: int) -> Iterator[Ratio]:
    year, tenth = (
        bench.site(f"{format_name}-{size}", format_name, partial(make, count=bench.scaled(size)))
        for size in (snapshots, snapshots // 10)
    )
    log = bench.log_site(GRID_ENGINE)
    of_year, of_tenth, of_log = bench.medians(cold(year), cold(tenth), cold(log))
    per_byte = log_of(log).stat().st_size / sum(path.stat().st_size for path in year.glob("raw/*/*/*/*"))
    yield Ratio(f"a year of {format_name}, against a tenth", [of_year, of_tenth])
    yield Ratio(f"a year of {format_name}, against Grid Engine's accounting, per byte", [of_year, of_log], per_byte)


def nodes(bench: Bench) -> Iterator[Ratio]:
    year, month = (
        bench.site(f"nodes-{days}", "slurm_nodes", partial(workloads.node_snapshots, count=bench.scaled(24 * days)))
        for days in (365, 31)
    )
    yield Ratio("a year of hourly snapshots of 1,000 nodes, against a month", bench.medians(cold(year), cold(month)))

    def one_more(site: Path) -> Cost:
        added = workloads.write_nodes(site / "raw/bench/slurm_nodes", workloads.END - HOUR + next(seconds))
        cost = run(site)
        added.unlink()
        return cost

    seconds = count(1)
    costs = bench.medians(partial(one_more, year), partial(one_more, month))
    yield Ratio("one more snapshot after that year, against after the month", costs)


def storage(bench: Bench) -> Iterator[Ratio]:
    forms, owners = ("csv", "mmrepquota"), bench.scaled(2000)
    sites = [
        bench.site(f"storage-{form}", "storage_quotas", partial(workloads.daily_readings, form=form, owners=owners))
        for form in forms
    ]
    *costs, of_log = bench.medians(*map(cold, sites), cold(bench.log_site(GRID_ENGINE)))
    for form, cost in zip(forms, costs, strict=True):
        yield Ratio(f"ten years of daily readings of 2,000 owners ({form}), against a year of jobs", [cost, of_log])


ALL = (
    small,
    lsf,
    gridengine,
    slurm,
    day_to_day,
    daily_logs,
    stray,
    recharge,
    others,
    moab,
    decade,
    granted,
    crowded,
    idle,
    userprio,
    qstat,
    nodes,
    storage,
)
BENCHMARKS = {each.__name__: each for each in ALL}


QUICK, QUICK_SCALE = ["small", "lsf", "gridengine", "slurm"], 0.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"quick, or any of {', '.join(BENCHMARKS)}; default: all")
    parser.add_argument("--folder", type=Path, default=Path(".bench"), help="keeps the inputs between runs")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--against", metavar="COMMIT", help="time that commit's code on the other side of each row")
    arguments = parser.parse_args()
    for folder in ("corehours", "assets", "orchestration"):  # as pip does for what it installs
        compileall.compile_dir(earlier.REPOSITORY / folder, quiet=1)
    is_quick = arguments.names == ["quick"]
    names = QUICK if is_quick else arguments.names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    bench = Bench(arguments.folder.resolve(), QUICK_SCALE if is_quick else arguments.scale, arguments.repeats)
    if arguments.against:
        ratios = earlier.ratios(bench, earlier.installed(arguments.against, bench.folder), names)
    else:
        ratios = chain.from_iterable(BENCHMARKS[name](bench) for name in names)
    print(f"| work | ratio | seconds | peak MB |\n{'| --- ' * 4}|")
    for what, (ours, theirs), per in ratios:
        ratio, seconds = per * ours.seconds / theirs.seconds, f"{ours.seconds:.2f} / {theirs.seconds:.2f}"
        print(f"| {what} | {ratio:.3g} | {seconds} | {ours.peak_megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
