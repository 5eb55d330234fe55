"""The example site's Slurm cluster: GPUs of two types, outages, a course and a maintenance window. All invented."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from corehours.months import DAY, HOUR, subtract
from scripts.invented import at, clock

START, EXTENDED = at("2025-01-01"), at("2025-10-06")
CORES, GPUS = 32, 4  # of each node
COURSE = at("2026-02-09T09:00"), at("2026-02-13T17:00")
MAINTENANCE = at("2026-02-24T06:00"), at("2026-02-25T18:00")
WEIGHTS = {"neuroscience": 5, "linguistics": 3, "genomics": 3, "materials": 2, "astrophysics": 1}
# Hours that half a node idles between jobs, and that jobs wait. H100s are scarce; a limit holds jobs off the A100s.
HABITS = {"a100": (9, 12), "h100": (0.1, 40)}
FAULTS = ("Not responding", "GPU fell off the bus", "memory errors", "health check")
SACCT = (
    "JobID|Cluster|Partition|QOS|Account|User|Submit|Eligible|Start|End|ElapsedRaw|State|NNodes|NCPUS|TotalCPU|AllocTRES|"
    "ConsumedEnergyRaw|TimelimitRaw|Reservation|NodeList\n"
)


class Node(NamedTuple):
    name: str
    gpu_type: str
    since: int


NODES = [Node("g1", "a100", START), Node("g2", "a100", START), Node("g3", "h100", EXTENDED)]


def tres(nodes: list[Node]) -> str:
    types = sorted({node.gpu_type for node in nodes})
    typed = "".join(f"gres/gpu:{name}={GPUS * sum(node.gpu_type == name for node in nodes)}," for name in types)
    return f"cpu={CORES * len(nodes)},{typed}gres/gpu={GPUS * len(nodes)},node={len(nodes)}"


def cygnus(rng: random.Random, people: dict[str, list[str]], end: int) -> dict[str, str]:
    events = [
        f"cygnus||{START}|{EXTENDED}||{tres(NODES[:2])}|Cluster Registered TRES\n",
        f"cygnus||{EXTENDED}|Unknown||{tres(NODES)}|Cluster Registered TRES\n",
    ]
    runs = []
    for node in NODES:
        starts = (since + rng.randrange(40 * DAY) for since in range(node.since, end - 45 * DAY, 55 * DAY))
        outages = [(start, start + rng.randint(6, 90) * HOUR) for start in starts]
        events += [f"cygnus|{node.name}|{a}|{b}|DOWN|{tres([node])}|{rng.choice(FAULTS)}\n" for a, b in outages]
        closed = [*outages, MAINTENANCE, *([COURSE] if node.name == "g1" else [])]
        for start, stop in subtract([(node.since, end - 7)], closed) * 2:  # two jobs share a node
            runs += _runs(rng, people, node, int(start), int(stop), ends_in_fault=stop in dict(outages))
    for day in range(5):
        runs += _runs(
            rng, people, NODES[0], COURSE[0] + day * DAY, COURSE[0] + day * DAY + 8 * HOUR, reservation="course"
        )
    accounts = "cygnus|1|root||\n" + "".join(
        f"cygnus|{number}|{name}|root|\n" for number, name in enumerate(people, start=2)
    )
    return {
        "slurm_sacct/jobs.psv.gz": SACCT
        + "".join(f"{number}|{run}" for number, (_, run) in enumerate(sorted(runs), 5001)),
        "slurm_events/events.psv": "Cluster|NodeName|TimeStart|TimeEnd|State|TRES|Reason\n" + "".join(events),
        "slurm_reservations/reservations.psv": (
            "Cluster|Name|ID|TimeStart|TimeEnd|Flags|NodeName|Assocs|TRES\n"
            f"cygnus|course|1|{COURSE[0]}|{COURSE[1]}||g1|6|cpu={CORES}\n"
            f"cygnus|firmware|2|{MAINTENANCE[0]}|{MAINTENANCE[1]}|MAINT|g[1-3]|1|cpu={3 * CORES}\n"
        ),
        "slurm_associations/accounts-2026-03-19.psv": "Cluster|ID|Account|ParentName|User\n" + accounts,
    }


def _runs(
    rng: random.Random,
    people: dict[str, list[str]],
    node: Node,
    now: int,
    stop: int,
    *,
    ends_in_fault: bool = False,
    reservation: str = "",
) -> Iterator[tuple[int, str]]:
    """One after another on half of the node, each with its time of submission."""
    idle_hours, waited_hours = (1, 1) if reservation else HABITS[node.gpu_type]
    while (started := now + int(rng.expovariate(1 / (idle_hours * HOUR)))) < stop:
        now = min(started + rng.randint(4 * HOUR, 44 * HOUR), stop)
        (group,) = rng.choices(list(WEIGHTS), list(WEIGHTS.values()))
        (qos,) = rng.choices(["normal", "high", "test"], [30, 5, 1])
        state = "NODE_FAIL" if ends_in_fault and now == stop else rng.choice(["COMPLETED"] * 14 + ["FAILED"])
        gpus, wall = 2 if node.gpu_type == "h100" else rng.choice([1, 2, 2, 2]), now - started
        submitted = started - int(rng.expovariate(1 / (600 if qos == "high" else waited_hours * HOUR)))
        held = f"cpu=16,gres/gpu:{node.gpu_type}={gpus},gres/gpu={gpus},mem={rng.choice([32, 64, 128])}G,node=1"
        owner = ("cygnus", node.gpu_type, qos, group, rng.choice(people[group]))
        times = (submitted, submitted, started, now, wall)
        used = (clock(16 * wall * rng.uniform(0.2, 0.9)), held, round(wall * gpus * rng.uniform(250, 450)))
        yield submitted, "|".join(map(str, (*owner, *times, state, 1, 16, *used, 2880, reservation, node.name))) + "\n"
