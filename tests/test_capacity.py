"""Utilization from the scheduler's own record, and from the configuration."""

import json
import os
import random
from datetime import UTC, datetime

import pytest

from corehours.health.accounts import unbalanced
from corehours.health.capacity import disputed_sizes, overfull_gpu_types, short_snapshots
from corehours.reports.models import REPORTS
from scripts.invented import at
from tests.test_resources import HEADER, SACCT, figures, record

MARCH, HOUR = at("2024-03-01"), 3600
PARTS = "capacity_core_hours, down_core_hours, planned_down_core_hours, reserved_idle_core_hours, idle_core_hours"


def jobs(site, *records):
    """With a job on either side of March, so that the evidence covers it."""
    ends = [record(9001, "2024-02-27"), record(9002, "2024-04-02", hours=0)]
    site.write(SACCT, HEADER + "".join([*ends, *records]))


def events(site, *rows, name="events", size="cpu=40,gres/gpu:a100=4,gres/gpu=4"):
    """Each row is a node of 10 cores, with the hours of March at which it went down and came back."""
    lines = [f"birch||{MARCH}|Unknown||{size}|Cluster Registered TRES\n"]
    for node, start, end, *state in rows:
        ended = "Unknown" if end is None else MARCH + end * HOUR
        lines.append(f"birch|{node}|{MARCH + start * HOUR}|{ended}|{(*state, 'DOWN')[0]}|cpu=10|fault {start}\n")
    site.write(
        f"raw/birch/slurm_events/{name}", "Cluster|NodeName|TimeStart|TimeEnd|State|TRES|Reason\n" + "".join(lines)
    )


def reservations(site, *rows):
    lines = [
        f"birch|{name}|{n}|{MARCH + start * HOUR}|{MARCH + end * HOUR}|{flags}|"
        f"{','.join(nodes)}|5,6|cpu={10 * len(nodes)}\n"
        for n, (name, start, end, flags, nodes) in enumerate(rows)
    ]
    header = "Cluster|Name|ID|TimeStart|TimeEnd|Flags|NodeName|Assocs|TRES\n"
    site.write("raw/birch/slurm_reservations/all", header + "".join(lines))


def stamp(hour):
    return f"{datetime.fromtimestamp(MARCH + hour * HOUR, UTC):%Y%m%dT%H%M%SZ}"


def snapshot(site, hour, **states):
    lines = [
        f"NodeName={node} CPUAlloc={10 * ('ALLOC' in state)} CPUTot=10 "
        f"Gres={'gpu:a100:2' if node == 'g1' else '(null)'} "
        f"State={state} Partitions={'all,gpu' if node == 'g1' else 'all'} CfgTRES=cpu=10\n"
        for node, state in states.items()
    ]
    site.write(f"raw/birch/slurm_nodes/nodes-{stamp(hour)}", "".join(lines))


def march(site, columns=PARTS):
    (row,) = site.read().rows(f"select {columns} from utilization where month = '2024-03'")
    return pytest.approx(row)


@pytest.mark.parametrize("seed", range(4))
def test_the_parts_add_up_over_random_overlapping_events(site, seed):
    """Against a count of every node in every hour."""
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
    events(site, *faults.values())
    events(site, *rng.sample(list(faults.values()), 5), name="again")
    reservations(site, *windows, course)
    jobs(site, record(1, "2024-03-05", hours=100, cores=3))
    entries = ", ".join(
        f"{{ from = {datetime.fromtimestamp(MARCH + start * HOUR, UTC).isoformat()}, cores = {cores}, "
        f"to = {datetime.fromtimestamp(MARCH + end * HOUR, UTC).isoformat()}, planned = {json.dumps(planned)} }}"
        for start, end, cores, planned in typed
    )
    site.write("corehours.toml", f"[clusters.birch]\ndowntime = [{entries}]")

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
    expected = (744 * 40, down, planned, reserved, 744 * 40 - 300 - down - planned - reserved)
    assert march(site) == expected
    days = site.records("report", "utilization", "--period", "day", "--month", "2024-03")
    assert [sum(day[name] for day in days) for name in PARTS.split(", ")] == pytest.approx(expected)


def test_an_event_that_is_open_in_one_export_and_closed_in_the_next_counts_once(site):
    jobs(site)
    events(site, ("n1", 24, None))
    assert march(site, "down_core_hours") == (7200,)
    events(site, ("n1", 24, 30), ("n1", 28, 34), name="later")
    assert march(site, "down_core_hours, capacity_source") == (100, "scheduler")
    (outage,) = [row for row in site.records("explain", "--month", "2024-03", "--capacity") if row["node"]]
    assert (outage["reason"], outage["core_hours"], outage["record"][-8:]) == ("fault 24; fault 28", 100, "fault 24")


def test_the_configuration_wins_and_a_large_difference_is_pointed_out(site):
    jobs(site)
    events(site)
    site.write("corehours.toml", "[clusters.birch]\ncapacity = [{ from = 2024-03-11, cores = 50 }]")
    assert march(site, "capacity_core_hours, available_gpu_hours") == (240 * 40 + 504 * 50, 744 * 4)
    assert "50 cores are configured, but the scheduler has 40" in next(disputed_sizes(site.health)).text


def test_unused_reservations_are_charged_only_when_asked_and_utilization_stays(site):
    jobs(site, record(1, "2024-03-02", cores=4, reservation="course"))
    events(site)
    reservations(site, ("course", 24, 48, "", ["n1"]))
    accounts = "Cluster|ID|Account|ParentName|User\nbirch|1|root||\nbirch|5|arts|root|\nbirch|6|law|root|\n"
    site.write("raw/birch/slurm_associations/tree-2024-03-20", accounts)
    before = site.read().tables(["utilization"])
    assert march(site, "core_hours, reserved_idle_core_hours") == (40, 200)
    site.write("corehours.toml", "[clusters.birch]\ncharge_reservations = true")
    assert site.read().rows(
        "select group_name, user_name, core_hours from user_hours where month = '2024-03' order by all"
    ) == [
        ("arts", None, 100),
        ("law", None, 100),
        ("orchid", "wren", 40),
    ]
    assert (site.tables(["utilization"]), list(unbalanced(site.health, REPORTS))) == (before, [])


def test_jobs_that_a_reservation_let_go_on_are_not_its_idle_time(site):
    jobs(site, record(1, "2024-03-01T20:00", hours=10, cores=4, hosts="n[1,3-4]", nodes=3))
    events(site)
    reservations(site, ("course", 24, 48, "IGNORE_JOBS", ["n3"]))
    assert march(site, "reserved_idle_core_hours") == (240 - 6 * 4 / 3,)


def test_a_change_between_snapshots_is_put_midway_and_earlier_usage_is_not_rated(site):
    jobs(site, record(1, "2024-03-10", hours=48, cores=10, tres=",gres/gpu:a100=1,gres/gpu=1"))
    snapshot(site, 240, n1="ALLOCATED+DRAIN", g1="IDLE")
    snapshot(site, 244, n1="IDLE", g1="DOWN")
    snapshot(site, 250, n1="IDLE", g1="DOWN")
    snapshot(site, 252, n1="IDLE")  # cut off between two lines
    snapshot(site, 260, n1="IDLE", g1="IDLE")
    snapshot(site, 800, n1="IDLE", g1="IDLE")
    available = 504 * 20 - 140
    columns = "capacity_core_hours, down_core_hours, unrated_core_hours, utilization_pct"
    assert march(site, columns) == (504 * 20, 140, 240, 100 * 240 / available)
    assert figures(
        site, "utilization", "--by", "queue", "--month", "2024-03", names=["queue", "available_core_hours"]
    ) == [
        ("all", available),
        ("gpu", 504 * 10 - 140),
        ("main", None),
    ]
    assert "do not add up" in site.command("report", "queue-utilization").out
    by_type = site.rows("select gpu_type, gpu_hours, available_gpu_hours from gpu_utilization where month = '2024-03'")
    assert by_type == [("a100", 48, 2 * (504 - 14))]


def test_snapshots_yield_to_events(site):
    jobs(site)
    for hour in (100, 110):
        snapshot(site, hour, n1="DOWN")
    events(site, ("n1", 99, 111))
    assert march(site, "capacity_core_hours, down_core_hours") == (744 * 40, 120)


def test_one_more_snapshot_rebuilds_only_the_latest_months(site):
    jobs(site, record(1, "2024-06-20"))
    for hour in range(0, 2600, 100):
        snapshot(site, hour, n1="IDLE")
    before = site.read().versions("ledger/capacity_spans", "reports/utilization")
    snapshot(site, 2610, n1="DOWN")
    after = site.read().versions("ledger/capacity_spans", "reports/utilization")
    assert min(name[-15:-8] for name in after if after[name] != before[name]) >= "2024-05"


def test_queues_and_gpu_types_can_be_configured(site):
    jobs(site, record(1, tres=",gres/gpu:a100=2,gres/gpu=2"))
    entries = ["cores = 10, gpus = 6", 'cores = 4, queue = "main"', 'gpus = 4, gpu_type = "A100"']
    sizes = ", ".join(f"{{ from = 2024-01-01, {entry} }}" for entry in entries)
    site.write(
        "corehours.toml",
        f"[clusters.birch]\ncapacity = [{sizes}]\ndowntime = [{{ from = 2024-03-31, to = 2024-04-01 }}]",
    )
    assert march(site, "available_core_hours, planned_down_core_hours") == (7200, 240)
    assert site.value("select available_core_hours from queue_utilization where month = '2024-03'") == 2880
    assert site.rows("select gpu_type, available_gpu_hours from gpu_utilization where month = '2024-03'") == [
        ("a100", 2880),
        (None, 1440),
    ]


def test_hours_roll_up_the_tree_of_accounts_as_it_was_then(site):
    jobs(
        site, *(record(n, "2024-03-19T19:00", account=name) for n, name in enumerate(["lattice", "physics", "new"], 1))
    )
    tree = "Cluster|ID|Account|ParentName|User\nbirch|1|root||\nbirch|2|science|root|\nbirch|3|physics|science|\n"
    site.write("raw/birch/slurm_associations/tree-2024-03-10", tree + "birch|4|lattice|physics|\n")
    site.write("raw/birch/slurm_associations/tree-2024-03-20", tree + "birch|4|lattice|root|\n")
    site.read()

    def hours(by):
        rows = figures(site, "group-hours", "--by", by, "--month", "2024-03", names=[by, "core_hours"])
        return {name: core_hours for name, core_hours in rows if core_hours}

    assert hours("top_account") == {"science": 30, "lattice": 10, "new": 20}
    assert hours("account_tree") == {"root": 60, "science": 30, "physics": 30, "lattice": 20, "new": 20}


def test_snapshots_take_over_from_an_export_of_events_that_is_out_of_date(site):
    jobs(site)
    events(site, ("n1", 10, None))
    for hour in (100, 200, 790):
        snapshot(site, hour, n1="IDLE", n2="IDLE")
    assert "events give 40 cores, but its snapshots 20" in next(disputed_sizes(site.read().health)).text
    os.utime(site.root / "raw/birch/slurm_events/events", (MARCH + 96 * HOUR,) * 2)
    assert march(site, "capacity_core_hours, down_core_hours") == (120 * 40 + 624 * 20, 1100)


def test_events_of_another_cluster_are_pointed_out(site):
    jobs(site)
    events(site)
    site.append("raw/birch/slurm_events/events", f"elm||{MARCH}|Unknown||cpu=1000|Cluster Registered TRES\n")
    assert 'scheduler_names = ["elm"]' in site.read().problems()[0][2]
    site.write("corehours.toml", '[clusters.elm]\nscheduler_names = ["elm"]')
    assert march(site, "capacity_core_hours") == (744 * 40,)


def test_a_machine_that_leaves_the_pool_is_down_but_not_if_the_snapshot_is_cut_or_damaged(site):
    def pool(hour, *machines, cpus=10):
        ads = [
            f'Machine = "{name}"\nName = "slot1@{name}"\nSlotType = "Static"\nState = "Unclaimed"\n'
            for name in machines
        ]
        counts = [*[10] * (len(ads) - 1), cpus]
        text = "".join(f"{ad}TotalCpus = {count}\n\n" for ad, count in zip(ads, counts, strict=True))
        site.write(f"raw/birch/htcondor_status/pool-{stamp(hour)}", text)

    jobs(site)
    for hour in (0, 20, 40, 60, 780):
        pool(hour, "a", "b", "c")
    pool(10, "a", "c")
    pool(30, "a")
    pool(50, "a", "b", "c", cpus=-5)
    pool(790, "a")
    assert march(site, "capacity_core_hours, down_core_hours") == (744 * 30, 100)
    assert len([*short_snapshots(site.health), *overfull_gpu_types(site.health)]) == 2


def test_a_types_use_is_unknown_where_jobs_name_no_type(site):
    jobs(site, record(1, tres=",gres/gpu=2"))
    events(site)
    assert site.read().rows(
        "select gpu_type, gpu_hours, utilization_pct from gpu_utilization where month = '2024-03'"
    ) == [
        ("a100", None, None),
        (None, 20, None),
    ]


def test_a_reservation_is_charged_in_a_month_with_no_job(site):
    jobs(site)
    reservations(site, ("course", 24, 34, "", ["n1"]))
    site.write("corehours.toml", "[clusters.birch]\ncharge_reservations = true")
    assert site.read().hours()["2024-03", "birch", "unassigned"] == 100


def reservation_export(site, hour, *rows):
    """Each row has a name, the hours of its start and end, its flags and its unused hours."""
    lines = [
        f"birch|{name}|{MARCH + start * HOUR}|{MARCH + end * HOUR}|{flags}|n1|cpu=10|{unused * HOUR}\n"
        for name, start, end, flags, unused in rows
    ]
    header = "Cluster|Name|TimeStart|TimeEnd|Flags|NodeName|TRES|UnusedWall\n"
    site.write(f"raw/birch/slurm_reservations/{stamp(hour)}", header + "".join(lines))


def test_a_reservation_that_is_deleted_before_it_begins_holds_nothing(site):
    jobs(site)
    events(site)
    reservation_export(site, 20, ("held", 0, 10, "", 10), ("planned", 100, 200, "", 0))
    assert march(site, "reserved_idle_core_hours") == (1100,)
    reservation_export(site, 300, ("held", 0, 10, "", 10))
    assert march(site, "reserved_idle_core_hours") == (100,)


@pytest.mark.parametrize(("exported", "unused", "idle"), [(200, 30, 300), (200, 98, 980), (80.5, 10, 300)])
def test_a_forced_start_counts_from_when_the_reservation_was_made(site, exported, unused, idle):
    jobs(site, record(1, MARCH + 70 * HOUR, hours=4, cores=5, reservation="late"))
    events(site)
    reservation_export(site, exported, ("late", 0, 100, "FORCE_START", unused))
    assert march(site, "reserved_idle_core_hours") == (idle,)


def test_sleeping_nodes_are_a_part_of_idle_time_also_beside_events(site):
    jobs(site)
    events(site, ("n2", 0, 1))
    for hour in (24, 48):
        snapshot(site, hour, n1="IDLE+POWERED_DOWN", n2="IDLE", n3="IDLE", n4="IDLE")
    assert march(site, "asleep_core_hours, idle_core_hours, planned_down_core_hours") == (360, 29750, 0)


def test_no_false_warning_of_sizes_or_of_shared_runs(site):
    printed = site.copy_case("true_capacity").read().command("status").out
    assert [
        text for text in ("but its snapshots", "count the same", "not counted here", "over 100") if text in printed
    ] == []


def test_nodes_with_long_and_similar_names_all_count(site):
    names = [f"compute{rack}-node00{place}" for rack in range(10) for place in range(10)]
    for hour in (0, 800):
        snapshot(site, hour, **dict.fromkeys(names, "IDLE"))
    jobs(site)
    assert march(site, "capacity_core_hours") == (1000 * 744,)
