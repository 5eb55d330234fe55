"""Times today's code against an earlier commit's, in turns on the same input."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import workloads
from benchmarks.timing import (
    COREHOURS,
    GRID_ENGINE,
    JOBS_A_DAY,
    Bench,
    Cost,
    Ratio,
    appending_days,
    cold,
)

REPOSITORY = Path(__file__).parents[1]


def installed(commit: str, folder: Path) -> str:
    """The command of that commit, in an environment of its own with the versions that it pinned."""
    revision = subprocess.check_output(["git", "-C", REPOSITORY, "rev-parse", "--verify", commit], text=True).strip()
    clone = folder / revision
    command = clone / ".venv/bin/corehours"
    if not clone.exists():
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", REPOSITORY, clone], check=True)
    if not command.exists():
        subprocess.run(["git", "checkout", "--quiet", revision], cwd=clone, check=True)
        subprocess.run([sys.executable, "-m", "venv", ".venv"], cwd=clone, check=True)
        subprocess.run([".venv/bin/pip", "install", "--quiet", "-c", "constraints.txt", "."], cwd=clone, check=True)
    return str(command)


def ratios(bench: Bench, earlier: str, names: list[str]) -> Iterator[Ratio]:
    userprio = partial(workloads.userprio_snapshots, count=bench.scaled(8760), submitters=1000)
    qstat = partial(workloads.qstat_snapshots, count=bench.scaled(52_560), every=600, jobs=500)
    steps = partial(workloads.sacct_with_steps, jobs_a_day=bench.scaled(1370))
    small = partial(workloads.small_year, format_name="lsf_acct")
    sites = {
        "small": ("a year of 2,000 LSF jobs", partial(bench.site, "small", "lsf_acct", small)),
        "gridengine": ("a year of Grid Engine", partial(bench.log_site, GRID_ENGINE)),
        "lsf": ("a year of LSF", partial(bench.log_site, "lsf_acct")),
        "slurm": ("500,000 Slurm jobs with steps", partial(bench.site, "slurm-steps", "slurm_sacct", steps)),
        "userprio": (
            "a year of condor_userprio",
            partial(bench.site, "htcondor_userprio-8760", "htcondor_userprio", userprio),
        ),
        "qstat": ("a year of qstat", partial(bench.site, "gridengine_qstat-52560", "gridengine_qstat", qstat)),
    }
    for name, (what, make) in sites.items():
        if name in names:
            site = make()
            yield Ratio(f"cold run of {what}", bench.medians(cold(site), cold(site, earlier)))
    if "day_to_day" in names:
        costs = bench.medians(*(partial(_appended, bench, each) for each in (COREHOURS, earlier)))
        yield Ratio("a day appended to a year of Grid Engine", costs)


def _appended(bench: Bench, corehours: str) -> Cost:
    """Each side first builds the year, since neither can go on from the other's tables."""
    site = bench.log_site(GRID_ENGINE)
    cold(site, corehours)()
    with appending_days(site, GRID_ENGINE, bench.scaled(JOBS_A_DAY), corehours) as one_more_day:
        return one_more_day()
