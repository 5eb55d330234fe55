"""Utilization from the scheduler's own record, and from the configuration."""

import json
import os
import random
from datetime import UTC, datetime

import pytest

from corehours.health.accounts import unbalanced
from corehours.health.capacity import disputed_sizes, over_capacity, overfull_gpu_types, short_snapshots
from corehours.reports.models import REPORTS
from scripts.invented import at
from tests.support.clusters import SharedSite, write_cluster
from tests.support.commands import with_only
from tests.support.matrices import matrix
from tests.test_resources import HEADER, figures, record

SITE, MORE_SEEDS = SharedSite(), SharedSite()
MARCH, HOUR = at("2024-03-01"), 3600
PARTS = "capacity_core_hours, down_core_hours, planned_down_core_hours, reserved_idle_core_hours, idle_core_hours"


def jobs(*records):
    """With a job on either side of March, so that the evidence covers it."""
    ends = [record(9001, "2024-02-27"), record(9002, "2024-04-02", hours=0)]
    return {"slurm_sacct/jobs": HEADER + "".join([*ends, *records])}


def events(*rows, name="events", more=""):
    """Each row is a node of 10 cores, with the hours of March at which it went down and came back."""
    lines = [f"birch||{MARCH}|Unknown||cpu=40,gres/gpu:a100=4,gres/gpu=4|Cluster Registered TRES\n"]
    for node, start, end, *state in rows:
        ended = "Unknown" if end is None else MARCH + end * HOUR
        lines.append(f"birch|{node}|{MARCH + start * HOUR}|{ended}|{(*state, 'DOWN')[0]}|cpu=10|fault {start}\n")
    return {f"slurm_events/{name}": "Cluster|NodeName|TimeStart|TimeEnd|State|TRES|Reason\n" + "".join(lines) + more}


def reservations(*rows):
    lines = [
        f"birch|{name}|{n}|{MARCH + start * HOUR}|{MARCH + end * HOUR}|{flags}|"
        f"{','.join(nodes)}|5,6|cpu={10 * len(nodes)}\n"
        for n, (name, start, end, flags, nodes) in enumerate(rows)
    ]
    header = "Cluster|Name|ID|TimeStart|TimeEnd|Flags|NodeName|Assocs|TRES\n"
    return {"slurm_reservations/all": header + "".join(lines)}


def stamp(hour):
    return f"{datetime.fromtimestamp(MARCH + hour * HOUR, UTC):%Y%m%dT%H%M%SZ}"


def snapshot(hour, **states):
    lines = [
        f"NodeName={node} CPUAlloc={10 * ('ALLOC' in state)} CPUTot=10 "
        f"Gres={'gpu:a100:2' if node == 'g1' else '(null)'} "
        f"State={state} Partitions={'all,gpu' if node == 'g1' else 'all'} CfgTRES=cpu=10\n"
        for node, state in states.items()
    ]
    return {f"slurm_nodes/nodes-{stamp(hour)}": "".join(lines)}


def march(cluster, columns=PARTS):
    (row,) = cluster.rows(f"select {columns} from utilization where month = '2024-03'")
    return pytest.approx(row)


def added(site, *files):
    for each in files:
        write_cluster(site, "birch", each)
    return site.read()


def with_random_events(seed, shared):
    """A cluster, and the parts of its March by a count of every node in every hour."""
    rng, nodes = random.Random(seed), ["n1", "n2", "n3", "n4"]

    def stretch():
        return (start := rng.randrange(-20, 760)), start + rng.randint(1, 200)

    faults = {
        (node, start): (node, start, end, rng.choice(["DOWN", "DRAIN", "DOWN~", "IDLE~"]))
        for node in nodes * 3
        for start, end in [stretch()]
    }
    windows = [(f"window{n}", *stretch(), "MAINT", rng.sample(nodes, rng.randint(1, 4))) for n in range(2)]
    course = ("course", *stretch(), "", rng.sample(nodes, 2))
    typed = [(*stretch(), rng.choice([5, 25]), rng.random() < 0.5) for _ in range(2)]
    entries = ", ".join(
        f"{{ from = {datetime.fromtimestamp(MARCH + start * HOUR, UTC).isoformat()}, cores = {cores}, "
        f"to = {datetime.fromtimestamp(MARCH + end * HOUR, UTC).isoformat()}, planned = {json.dumps(planned)} }}"
        for start, end, cores, planned in typed
    )
    cluster = shared.of(
        events(*faults.values()),
        events(*rng.sample(list(faults.values()), 5), name="again"),
        reservations(*windows, course),
        jobs(record(1, "2024-03-05", hours=100, cores=3)),
        settings=f"downtime = [{entries}]",
    )

    down = planned = reserved = 0
    for hour in range(744):
        out = {node: state for node, start, end, state in faults.values() if start <= hour < end and state != "IDLE~"}
        in_plan = {node for _, start, end, _, listed in windows if start <= hour < end for node in listed}
        in_plan |= {node for node, start, end, state in faults.values() if start <= hour < end and state == "DOWN~"}
        stated = [(cores, is_planned) for start, end, cores, is_planned in typed if start <= hour < end]
        # The job goes on through maintenance of the whole cluster.
        working = 3 * (
            96 <= hour < 196 and any(start <= hour < end and len(listed) == 4 for _, start, end, _, listed in windows)
        )
        all_planned = min(
            40, max(10 * len(in_plan) - working, sum(cores for cores, is_planned in stated if is_planned))
        )
        planned += all_planned
        down += min(40, max(10 * len({*out, *in_plan}) - working, sum(cores for cores, _ in stated))) - all_planned
        reserved += 10 * len(set(course[4]) - {*out, *in_plan}) if course[1] <= hour < course[2] else 0
    return cluster, (744 * 40, down, planned, reserved, 744 * 40 - 300 - down - planned - reserved)


@pytest.mark.parametrize(
    ("cluster", "expected"),
    matrix([with_random_events(0, SITE), *(with_random_events(seed, MORE_SEEDS) for seed in (1, 2, 3))]),
)
def test_the_parts_add_up_over_random_overlapping_events(cluster, expected):
    assert march(cluster) == expected
    days = cluster.records("report", "utilization", "--period", "day", "--month", "2024-03")
    assert [sum(day[name] for day in days) for name in PARTS.split(", ")] == pytest.approx(expected)


def test_an_event_that_is_open_in_one_export_and_closed_in_the_next_counts_once(site):
    assert march(added(site, jobs(), events(("n1", 24, None))), "down_core_hours") == (7200,)
    added(site, events(("n1", 24, 30), ("n1", 28, 34), name="later"))
    assert march(site, "down_core_hours, capacity_source") == (100, "scheduler")
    (outage,) = [row for row in with_only(site).records("explain", "--month", "2024-03", "--capacity") if row["node"]]
    assert (outage["reason"], outage["core_hours"], outage["record"][-8:]) == ("fault 24; fault 28", 100, "fault 24")


@SITE.given(jobs(), events(), settings="capacity = [{ from = 2024-03-11, cores = 50 }]")
def test_the_configuration_wins_and_a_large_difference_is_pointed_out(cluster):
    assert march(cluster, "capacity_core_hours, available_gpu_hours") == (240 * 40 + 504 * 50, 744 * 4)
    assert "50 cores are configured, but the scheduler has 40" in cluster.findings(disputed_sizes)[0].text


ACCOUNTS = "Cluster|ID|Account|ParentName|User\nbirch|1|root||\n"
WITH_A_COURSE = (
    jobs(record(1, "2024-03-02", cores=4, reservation="course")),
    events(),
    reservations(("course", 24, 48, "", ["n1"])),
    {"slurm_associations/tree-2024-03-20": ACCOUNTS + "birch|5|arts|root|\nbirch|6|law|root|\n"},
)


@pytest.mark.parametrize(
    ("free", "charged"), [(SITE.of(*WITH_A_COURSE), SITE.of(*WITH_A_COURSE, settings="charge_reservations = true"))]
)
def test_unused_reservations_are_charged_only_when_asked_and_utilization_stays(free, charged):
    by_user = "select group_name, user_name, core_hours from user_hours where month = '2024-03' order by all"
    utilization = "select * exclude (cluster) from utilization order by all"
    assert march(free, "core_hours, reserved_idle_core_hours") == (40, 200)
    assert free.rows(by_user) == [("orchid", "wren", 40)]
    assert charged.rows(by_user) == [("arts", None, 100), ("law", None, 100), ("orchid", "wren", 40)]
    assert charged.rows(utilization) == free.rows(utilization)
    assert charged.rows("select measured_core_hours from efficiency where group_name = 'arts'") == [(0,)]
    assert charged.findings(lambda health: unbalanced(health, REPORTS)) == []


@SITE.given(
    jobs(record(1, "2024-03-01T20:00", hours=10, cores=4, hosts="n[1,3-4]", nodes=3)),
    events(),
    reservations(("course", 24, 48, "IGNORE_JOBS", ["n3"])),
)
def test_jobs_that_a_reservation_let_go_on_are_not_its_idle_time(cluster):
    assert march(cluster, "reserved_idle_core_hours") == (240 - 6 * 4 / 3,)


@SITE.given(
    jobs(record(1, "2024-03-10", hours=48, cores=10, tres=",gres/gpu:a100=1,gres/gpu=1")),
    snapshot(240, n1="ALLOCATED+DRAIN", g1="IDLE"),
    snapshot(244, n1="IDLE", g1="DOWN"),
    snapshot(250, n1="IDLE", g1="DOWN"),
    snapshot(252, n1="IDLE"),  # cut off between two lines
    snapshot(260, n1="IDLE", g1="IDLE"),
    snapshot(800, n1="IDLE", g1="IDLE"),
)
def test_a_change_between_snapshots_is_put_midway_and_earlier_usage_is_not_rated(cluster):
    available = 504 * 20 - 140
    columns = "capacity_core_hours, down_core_hours, unrated_core_hours, utilization_pct"
    assert march(cluster, columns) == (504 * 20, 140, 240, 100 * 240 / available)
    by_queue = figures(
        cluster, "utilization", "--by", "queue", "--month", "2024-03", names=["queue", "available_core_hours"]
    )
    assert by_queue == [("all", available), ("gpu", 504 * 10 - 140), ("main", None)]
    assert "do not add up" in cluster.command("report", "queue-utilization").out
    by_type = "select gpu_type, gpu_hours, available_gpu_hours from gpu_utilization where month = '2024-03'"
    assert cluster.rows(by_type) == [("a100", 48, 2 * (504 - 14))]


@SITE.given(jobs(), snapshot(100, n1="DOWN"), snapshot(110, n1="DOWN"), events(("n1", 99, 111)))
def test_snapshots_yield_to_events(cluster):
    assert march(cluster, "capacity_core_hours, down_core_hours") == (744 * 40, 120)


def test_one_more_snapshot_rebuilds_only_the_latest_months(site):
    added(site, jobs(record(1, "2024-06-20")), *(snapshot(hour, n1="IDLE") for hour in range(0, 2600, 100)))
    before = site.versions("ledger/capacity_spans", "reports/utilization")
    after = added(site, snapshot(2610, n1="DOWN")).versions("ledger/capacity_spans", "reports/utilization")
    assert min(name[-15:-8] for name in after if after[name] != before[name]) >= "2024-05"


@SITE.given(
    jobs(record(1, tres=",gres/gpu:a100=2,gres/gpu=2")),
    settings="""downtime = [{ from = 2024-03-31, to = 2024-04-01 }]
    capacity = [
        { from = 2024-01-01, cores = 10, gpus = 6 },
        { from = 2024-01-01, cores = 4, queue = "main" },
        { from = 2024-01-01, gpus = 4, gpu_type = "A100" },
    ]""",
)
def test_queues_and_gpu_types_can_be_configured(cluster):
    assert march(cluster, "available_core_hours, planned_down_core_hours") == (7200, 240)
    assert cluster.value("select available_core_hours from queue_utilization where month = '2024-03'") == 2880
    by_type = cluster.rows("select gpu_type, available_gpu_hours from gpu_utilization where month = '2024-03'")
    assert by_type == [("a100", 2880), (None, 1440)]


TREE = ACCOUNTS + "birch|2|science|root|\nbirch|3|physics|science|\n"


@SITE.given(
    jobs(*(record(n, "2024-03-19T19:00", account=name) for n, name in enumerate(["lattice", "physics", "new"], 1))),
    {"slurm_associations/tree-2024-03-10": TREE + "birch|4|lattice|physics|\n"},
    {"slurm_associations/tree-2024-03-20": TREE + "birch|4|lattice|root|\n"},
)
def test_hours_roll_up_the_tree_of_accounts_as_it_was_then(cluster):
    def hours(by):
        rows = figures(cluster, "group-hours", "--by", by, "--month", "2024-03", names=[by, "core_hours"])
        return {name: core_hours for name, core_hours in rows if core_hours}

    assert hours("top_account") == {"science": 30, "lattice": 10, "new": 20}
    assert hours("account_tree") == {"root": 60, "science": 30, "physics": 30, "lattice": 20, "new": 20}


def test_snapshots_take_over_from_an_export_of_events_that_is_out_of_date(site):
    added(site, jobs(), events(("n1", 10, None)), *(snapshot(hour, n1="IDLE", n2="IDLE") for hour in (100, 200, 790)))
    assert "events give 40 cores, but its snapshots 20" in next(disputed_sizes(site.health)).text
    os.utime(site.root / "raw/birch/slurm_events/events", (MARCH + 96 * HOUR,) * 2)
    assert march(site.read(), "capacity_core_hours, down_core_hours") == (120 * 40 + 624 * 20, 1100)
    site.write(
        "raw/elm/slurm_events/events", (site.root / "raw/birch/slurm_events/events").read_text().replace("birch", "elm")
    )
    of_birch = (
        "select capacity_core_hours, down_core_hours from utilization where cluster = 'birch' and month = '2024-03'"
    )
    assert site.read().rows(of_birch) == [(120 * 40 + 624 * 20, 1100)]  # another cluster's fresh export changes nothing


def size_of(cluster):
    return f"{cluster}||{MARCH}|Unknown||cpu=1000|Cluster Registered TRES\n"


@SITE.given(jobs(), events(more=size_of("elm")))
def test_events_of_another_cluster_are_pointed_out(cluster):
    assert 'scheduler_names = ["elm"]' in cluster.messages()[0]


OAK = SITE.of(settings='scheduler_names = ["oak"]')


@SITE.given(jobs(), events(more=size_of("oak")))
def test_events_of_another_cluster_go_to_it_once_it_is_named(cluster):
    assert march(cluster, "capacity_core_hours") == (744 * 40,)
    assert OAK.rows("select distinct cores from capacity_spans") == [(1000,)]


def pool(hour, *machines, cpus=10):
    ads = [
        f'Machine = "{name}"\nName = "slot1@{name}"\nSlotType = "Static"\nState = "Unclaimed"\n' for name in machines
    ]
    counts = [*[10] * (len(ads) - 1), cpus]
    text = "".join(f"{ad}TotalCpus = {count}\n\n" for ad, count in zip(ads, counts, strict=True))
    return {f"htcondor_status/pool-{stamp(hour)}": text}


@SITE.given(
    jobs(),
    *(pool(hour, "a", "b", "c") for hour in (0, 20, 40, 60, 780)),
    *(pool(10, "a", "c"), pool(30, "a"), pool(50, "a", "b", "c", cpus=-5), pool(790, "a")),
)
def test_a_machine_that_leaves_the_pool_is_down_but_not_if_the_snapshot_is_cut_or_damaged(cluster):
    assert march(cluster, "capacity_core_hours, down_core_hours") == (744 * 30, 100)
    assert len([*cluster.findings(short_snapshots), *cluster.findings(overfull_gpu_types)]) == 2


@SITE.given(jobs(record(1, tres=",gres/gpu=2")), events())
def test_a_types_use_is_unknown_where_jobs_name_no_type(cluster):
    by_type = cluster.rows("select gpu_type, gpu_hours, utilization_pct from gpu_utilization where month = '2024-03'")
    assert by_type == [("a100", None, None), (None, 20, None)]


def test_a_reservation_is_charged_in_a_month_with_no_job(site):
    site.write("corehours.toml", "[clusters.birch]\ncharge_reservations = true")
    added(site, jobs(), reservations(("course", 24, 34, "", ["n1"])))
    assert site.hours()["2024-03", "birch", "unassigned"] == 100


def reservation_export(hour, *rows):
    """Each row has a name, the hours of its start and end, its flags and its unused hours."""
    lines = [
        f"birch|{name}|{MARCH + start * HOUR}|{MARCH + end * HOUR}|{flags}|n1|cpu=10|{unused * HOUR}\n"
        for name, start, end, flags, unused in rows
    ]
    header = "Cluster|Name|TimeStart|TimeEnd|Flags|NodeName|TRES|UnusedWall\n"
    return {f"slurm_reservations/{stamp(hour)}": header + "".join(lines)}


HELD, PLANNED = ("held", 0, 10, "", 10), ("planned", 100, 200, "", 0)


@pytest.mark.parametrize(
    ("cluster", "idle"),
    [
        (SITE.of(jobs(), events(), reservation_export(20, HELD, PLANNED)), 1100),
        (SITE.of(jobs(), events(), reservation_export(20, HELD, PLANNED), later=reservation_export(300, HELD)), 100),
    ],
)
def test_a_reservation_that_is_deleted_before_it_begins_holds_nothing(cluster, idle):
    assert march(cluster, "reserved_idle_core_hours") == (idle,)


def forced(exported, unused):
    late = jobs(record(1, MARCH + 70 * HOUR, hours=4, cores=5, reservation="late"))
    return SITE.of(late, events(), reservation_export(exported, ("late", 0, 100, "FORCE_START", unused)))


@pytest.mark.parametrize(("cluster", "idle"), [(forced(200, 30), 300), (forced(200, 98), 980), (forced(80.5, 10), 300)])
def test_a_forced_start_counts_from_when_the_reservation_was_made(cluster, idle):
    assert march(cluster, "reserved_idle_core_hours") == (idle,)


@SITE.given(
    jobs(),
    events(("n2", 0, 1)),
    *(snapshot(hour, n1="IDLE+POWERED_DOWN", n2="IDLE", n3="IDLE", n4="IDLE") for hour in (24, 48)),
)
def test_sleeping_nodes_are_a_part_of_idle_time_also_beside_events(cluster):
    assert march(cluster, "asleep_core_hours, idle_core_hours, planned_down_core_hours") == (360, 29750, 0)


def test_no_false_warning_of_sizes_or_of_shared_runs(site):
    printed = site.copy_case("true_capacity").read().command("status").out
    assert [
        text for text in ("but its snapshots", "count the same", "not counted here", "over 100") if text in printed
    ] == []
    assert list(over_capacity(site.health)) == []


ALIKE = {f"compute{rack}-node00{place}": "IDLE" for rack in range(10) for place in range(10)}


@SITE.given(jobs(), snapshot(0, **ALIKE), snapshot(800, **ALIKE))
def test_nodes_with_long_and_similar_names_all_count(cluster):
    assert march(cluster, "capacity_core_hours") == (1000 * 744,)
