"""Writes the example site: `python -m scripts.example_site DIR`. Everything in it is invented, from one seed."""

import gzip
import random
import shutil
import sys
from pathlib import Path

from corehours.archive.stamps import for_name
from corehours.months import DAY, HOUR, bounds, local_time, month_of, month_range
from scripts import invented
from scripts.example_slurm import cygnus
from scripts.invented import Job, at

ZONE = "Europe/London"
MONTHS = month_range("2025-01", "2026-03")
START, END = at("2025-01-01"), at("2026-03-20")

PEOPLE = {
    "astrophysics": ["astro1", "astro2", "astro3"],
    "climate": ["clim1", "clim2"],
    "genomics": ["gen1", "gen2", "gen3"],
    "materials": ["mat1", "mat2"],
    "neuroscience": ["neuro1", "neuro2"],
    "linguistics": ["ling1"],
}

CONFIGURATION = """\
# An invented site. `make example` writes this folder again.
timezone = "Europe/London"
fiscal_year_start = 8
currency = "EUR"
carbon = [{ from = 2025-01-01, pue = 1.4, grams_per_kwh = 210 }, { from = 2026-01-01, pue = 1.4, grams_per_kwh = 190 }]

[aliases]
group_astrophysics = "astrophysics"
group_genomics = "genomics"
group_linguistics = "linguistics"

[clusters.hydra]    # LSF
capacity = [{ from = 2025-01-01, cores = 512 }, { from = 2025-09-15, cores = 768 }]
downtime = [{ from = 2025-09-12T08:00:00, to = 2025-09-15T00:00:00 }]
rates = [{ from = 2025-01-01, core_hour = 0.02 }, { from = 2026-01-01, core_hour = 0.022 }]
power = [{ from = 2025-01-01, core_watts = 9 }]

[clusters.lyra]     # Grid Engine
capacity = [{ from = 2025-01-01, cores = 160 }]
rates = [{ from = 2025-01-01, core_hour = 0.015 }]
power = [{ from = 2025-01-01, core_watts = 12 }]

[clusters.orion]    # HTCondor
capacity = [{ from = 2025-01-01, cores = 240 }]
rates = [{ from = 2025-01-01, core_hour = 0.01 }]
power = [{ from = 2025-01-01, core_watts = 10 }]

[clusters.vela]     # Moab, whose profiles state its capacity
rates = [{ from = 2025-01-01, core_hour = 0.015 }]
power = [{ from = 2025-01-01, core_watts = 14 }]

[clusters.cygnus]   # Slurm, whose events state its capacity
internal = [{ qos = "test" }]
capacity = [{ from = 2025-01-01, queue = "a100", cores = 64 }, { from = 2025-10-06, queue = "h100", cores = 32 }]
rates = [
  { from = 2025-01-01, core_hour = 0.02, gpu_hour = 0.60, memory_gib_hour = 0.001 },
  { from = 2025-01-01, gpu_type = "h100", gpu_hour = 1.50 },
]
power = [
  { from = 2025-01-01, core_watts = 8, gpu_watts = 300, memory_gib_watts = 0.4 },
  { from = 2025-01-01, gpu_type = "h100", gpu_watts = 600 },
]
factors = [
  { from = 2025-01-01, qos = "high", times = 2 },
  { from = 2025-01-01, state = "NODE_FAIL", times = 0 },
]

[clusters.vault]    # a file system
rates = [{ from = 2025-01-01, tib_month = 8 }]

[statement]
issuer = "Research Computing, Example University"
contact = "help@example.org"
"""
ALLOCATIONS = """\
group,name,from,to,amount,unit,cluster,covers,renews
neuroscience,Imaging grant,2025-08-01,2026-07-31,13000,gpu_hours,,,
climate,Annual award,2025-08-01,2026-07-31,3600000,core_hours,,,
linguistics,Pilot,2026-01-01,2026-06-30,8000,money,,,
*,Free tier,2025-01-01,2026-12-31,20000,core_hours,orion,yes,quarter
astrophysics,Nodes bought,2025-09-15,2030-09-14,256,cores,hydra,yes,
"""
USERS = "user_name,group_name,cluster,from\nvisitor1,climate,,\nmat2,climate,hydra,2025-11-16\n"
GROUPS = """\
group_name,lead,department,school,cost_centre,from
astrophysics,Lead A,Physics,Physical Sciences,0410,
materials,Lead M,Physics,Physical Sciences,0415,
materials,Lead M,Engineering,Technology,0702,2025-10-15
climate,Lead C,Earth Sciences,Physical Sciences,0520,
genomics,Lead G,Biology,Life Sciences,0310,
neuroscience,Lead N,Psychology,Life Sciences,0360,
linguistics,Lead L,Languages,Humanities,0120,
"""
CREDITS = "month,group,amount,reason\n2026-01,climate,120.00,Jobs lost to a storage fault\n"


def fill(
    rng: random.Random, lanes: list[tuple[int, int]], weights: dict[str, int], hours: tuple[int, int]
) -> list[Job]:
    """Each lane is some cores that run one job after another from a given time, so capacity is never exceeded."""
    jobs = []
    for cores, now in lanes:
        while now < END:
            started = now + int(rng.expovariate(1 / (hours[0] * HOUR * (0.8 + now // (47 * DAY) % 3))))
            now = started + rng.randint(hours[0] * HOUR, hours[1] * HOUR)
            if started < at("2025-09-15") and now > at("2025-09-12"):
                continue
            (group,) = rng.choices(list(weights), list(weights.values()))
            cpu = cores * (now - started) * rng.uniform(0.35 + 0.05 * weights[group], 0.98)
            submitted = started - int(rng.expovariate(1 / (150 * cores)))
            queue = "long" if cores > 64 else "normal"
            jobs.append(
                Job(
                    0, rng.choice(PEOPLE[group]), group, submitted, started, now, cores, queue, cpu, rng.random() < 0.07
                )
            )
    ordered = sorted(jobs, key=lambda job: job.submitted)
    return [job._replace(number=number) for number, job in enumerate(ordered, start=1001)]


def hydra(rng: random.Random) -> dict[str, str]:
    lanes = [(cores, START) for cores in (192, 128, 64, 64, 32, 16, 8, 4, 2, 1, 1)] + [(128, at("2025-09-15"))] * 2
    jobs = fill(
        rng, lanes, {"astrophysics": 8, "climate": 7, "materials": 5, "neuroscience": 2, "genomics": 1}, (4, 70)
    )
    jobs = [job._replace(user="visitor1", group="default") if job.number % 60 == 0 else job for job in jobs]
    ended = sorted((job for job in jobs if job.ended < END), key=lambda job: job.ended)
    by_age = {f"lsb.acct.{age}.gz" if age else "lsb.acct": month for age, month in enumerate(reversed(MONTHS))}
    return {
        name: invented.log("lsf_acct", (job for job in ended if month_of(job.ended, ZONE) == month))
        for name, month in by_age.items()
    }


def lyra(rng: random.Random) -> dict[str, str]:
    jobs = fill(
        rng,
        [(cores, START) for cores in (64, 32, 32, 16, 8, 8)],
        {"neuroscience": 6, "materials": 3, "genomics": 3},
        (20, 240),
    )
    return {
        f"{month_of(now, ZONE)}/qstat-{for_name(now)}.txt.gz": invented.qstat(jobs, now)
        for now in range(START, END, DAY)
    }


def orion(rng: random.Random) -> dict[str, str]:
    busy = {"genomics": 32, "astrophysics": 14, "linguistics": 12}
    totals = {
        f"group_{group}{user}": (0.0, START - DAY)
        for group in busy
        for user in ["", *(f".{each}@example.org" for each in PEOPLE[group])]
    }
    files, before = {}, START
    for now in sorted({*range(START, END, 7 * DAY), *(int(bounds(month, ZONE)[0]) for month in MONTHS), END}):
        for name in [name for name in totals if "@" in name]:
            group = name.partition(".")[0]
            used = round(busy[group.removeprefix("group_")] * rng.uniform(0.3, 1.6) * (now - before)) + 0.1
            totals |= {each: (round(totals[each][0] + used, 1), totals[each][1]) for each in (name, group)}
            if name.startswith("group_genomics.gen2") and before < at("2025-06-13") <= now:
                totals[name] = (used // 2, at("2025-06-13"))  # an administrator resets one user
        files[f"userprio-{for_name(now)}.txt.gz"], before = invented.userprio(totals, now), now
    return files


def vela(rng: random.Random) -> dict[str, str]:
    files = {}
    for month in MONTHS:
        start, end = map(int, bounds(month, ZONE))
        count = (min(end, END) - start) // HOUR
        usage = {}
        for group, most in {"climate": 128, "materials": 96, "linguistics": 32}.items():
            levels = [rng.randrange(most // 4, most + 1, 8) * HOUR for _ in range(31)]
            usage[group] = [float(levels[min(hour // 24, 30)]) for hour in range(count)]
        files[f"profile-{month}.xml"] = invented.moab(usage, start, HOUR, processors=256)
    return files


def vault(rng: random.Random) -> dict[str, str]:
    """Weekly readings. Each group's data grows towards its quota, in TiB."""
    quotas = {"genomics": 120, "climate": 80, "astrophysics": 60, "neuroscience": 40, "materials": 10, "linguistics": 2}
    used = {group: quota * rng.uniform(0.3, 0.5) for group, quota in quotas.items()}
    lines = ["read_at,group_name,used_bytes,quota_bytes,files"]
    for now in range(START, END, 7 * DAY):
        for group, quota in quotas.items():
            used[group] = min(used[group] + quota * rng.uniform(-0.008, 0.02), quota)
            figures = int(used[group] * 2**40), quota * 2**40, int(used[group] * 21_000)
            lines.append(",".join([f"{local_time(now, ZONE):%Y-%m-%d}", group, *map(str, figures)]))
    return {"readings.csv": "\n".join(lines) + "\n"}


def write_site(root: Path) -> None:
    shutil.rmtree(root / "raw", ignore_errors=True)
    files = {"corehours.toml": CONFIGURATION, "users.csv": USERS, "groups.csv": GROUPS, "credits.csv": CREDITS}
    files["allocations.csv"] = ALLOCATIONS
    files |= {f"raw/cygnus/{name}": content for name, content in cygnus(random.Random("cygnus"), PEOPLE, END).items()}
    for make, format_name in (
        (hydra, "lsf_acct"),
        (lyra, "gridengine_qstat"),
        (orion, "htcondor_userprio"),
        (vela, "moab_profile"),
        (vault, "storage_quotas"),
    ):
        extracts = make(random.Random(make.__name__))
        files |= {f"raw/{make.__name__}/{format_name}/{name}": content for name, content in extracts.items()}
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(
            gzip.compress(content.encode(), mtime=0) if name.endswith(".gz") else content.encode()
        )


if __name__ == "__main__":
    write_site(Path(sys.argv[1]))
