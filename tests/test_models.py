"""Each model's SQL, on a few rows in memory."""

import pytest

from corehours.ledger.daily_usage.models import DAILY_USAGE
from corehours.ledger.problems.models import PROBLEMS
from corehours.ledger.totals.models import LEDGER_TOTALS, SHARED_RUNS
from corehours.measures import BITS
from corehours.reports.hours.models import EFFICIENCY, GROUP_HOURS, USER_HOURS
from corehours.reports.models import RECONCILIATION, SPLITS
from corehours.reports.utilization.models import GPU_UTILIZATION, QUEUE_UTILIZATION, UTILIZATION
from corehours.reports.waits.models import QUEUE_WAITS
from tests.support.models import rows_of

WHOSE = {"cluster": "hydra", "group_name": "orchid", "user_name": "wren"}
FINAL = [{"cluster": "hydra", "coverage_pct": 100, "is_provisional": False, "has_job_log": True}]


def piece(started_at, ended_at, hours, **more):
    flags = dict.fromkeys(("is_estimate", "is_uneven", "has_capacity", "is_reserved_idle"), False)
    held = {"started_at": started_at, "ended_at": ended_at, "core_seconds": hours * 3600, "evidence": "jobs"}
    return WHOSE | flags | held | more


def day(number, hours, **more):
    date = f"2024-03-{number:02}"
    return piece(None, None, hours, day=date, placed_at=date, pieces=1, is_covered=True) | more


def span(since, until, hours, **more):
    return {
        "span_kind": 1,
        "held_from": since,
        "held_to": until,
        "filed_at": until,
        "core_seconds": hours * 3600,
    } | more


def of_one_kind(*spans):
    """The inputs of the ledger's pass, for runs that all count."""
    feed = {"cluster": "hydra", "format": "lsf_acct"}
    window = feed | {"window_from": "2024-03-01", "window_to": "2024-04-01", "is_counted": True}
    kind = WHOSE | feed | {"span_kind": 1, "role": "run", "is_measured": False}
    return {"spans": spans, "grouped_kinds": [kind], "windows": [window]}


def level(since, until, installed, **more):
    stretch = {"started_at": since, "ended_at": until, "installed": installed, "down": 0, "planned_down": 0}
    kind = {"scope": "cluster", "resource": "cores", "origin": "configuration", "is_by_interval": False}
    return {"cluster": "hydra"} | stretch | kind | more


def test_usage_is_cut_at_midnight_and_a_run_is_counted_on_the_day_it_ends():
    ended = span("2024-03-05T22:00", "2024-03-07T01:00", 54, ended_at="2024-03-07T01:00")
    inputs = of_one_kind(ended, span("2024-03-07", "2024-03-07", 0))
    rows = rows_of(DAILY_USAGE, "day(day), core_seconds / 3600, pieces, jobs", **inputs)
    assert rows == [(5, 4, 1, None), (6, 48, 1, None), (7, 2, 2, 1)]


@pytest.mark.parametrize(("view", "column"), [("day_cuts", "cut_at"), ("changes", "changed_at")])
def test_a_day_is_cut_where_a_breakdown_or_the_capacity_changes(view, column):
    inputs = of_one_kind(span("2024-03-05T06:00", "2024-03-05T10:00", 4)) | {view: [{column: "2024-03-05T09:00"}]}
    assert rows_of(DAILY_USAGE, "hour(placed_at), core_seconds / 3600", **inputs) == [(0, 3), (9, 1)]


def test_only_an_uneven_piece_that_is_cut_remembers_its_ends():
    spans = [span("2024-03-05T01:00", end, 1, is_uneven=True) for end in ("2024-03-05T02:00", "2024-03-06T01:00")]
    assert rows_of(DAILY_USAGE, "day(day), day(uneven_to)", **of_one_kind(*spans)) == [(5, 6), (5, None), (6, 6)]


def test_shares_leave_out_internal_use_and_the_main_evidence_is_that_with_most_hours():
    daily = [
        day(1, 30, jobs=2),
        day(2, 45, evidence="snapshots", is_estimate=True, user_name="ada"),
        day(2, 25, group_name="fern"),
        day(3, 900, group_name="(internal)"),
    ]
    columns = "group_name, core_hours, estimated_core_hours, jobs, users, share_pct, evidence"
    assert rows_of(GROUP_HOURS, columns, daily_usage=daily, cluster_months=FINAL) == [
        ("(internal)", 900, 0, 0, 1, None, "jobs"),
        ("fern", 25, 0, 0, 1, 25, "jobs"),
        ("orchid", 75, 45, 2, 2, 75, "snapshots"),
    ]


def test_without_a_job_log_jobs_are_unknown_and_an_unknown_month_is_provisional():
    assert rows_of(USER_HOURS, "jobs, is_provisional", daily_usage=[day(1, 1)]) == [(None, True)]


def test_usage_from_before_capacity_begins_does_not_count_against_it():
    inputs = {
        "daily_usage": [day(1, 500), day(31, 12)],
        "availability": [level("2024-03-31", "2024-04-01", 2)],
        "cluster_months": FINAL,
    }
    assert rows_of(UTILIZATION, "utilization_pct, unrated_core_hours, idle_core_hours", **inputs) == [(25, 500, 36)]
    assert rows_of(GROUP_HOURS, "capacity_pct", **inputs) == [(25,)]


def test_the_parts_of_capacity_add_up():
    idle = [{"cluster": "hydra", "held_from": "2024-03-02", "held_to": "2024-03-03", "core_seconds": 7 * 3600}]
    rows = rows_of(
        UTILIZATION,
        "capacity_core_hours, core_hours, reserved_idle_core_hours, down_core_hours, planned_down_core_hours, "
        "idle_core_hours",
        daily_usage=[day(1, 100), day(2, 7, is_reserved_idle=True)],
        availability=[level("2024-03-01", "2024-03-03", 10, down=1, planned_down=2)],
        reserved_idle=idle,
        cluster_months=FINAL,
    )
    assert rows == [(480, 100, 7, 48, 96, 229)]


def test_an_idle_month_has_a_row_for_the_cluster_but_none_for_its_queues():
    assert rows_of(UTILIZATION, "core_hours, utilization_pct", cluster_months=FINAL) == [(0, None)]
    assert rows_of(QUEUE_UTILIZATION, "core_hours", cluster_months=FINAL) == []


@pytest.mark.parametrize(("untyped_hours", "expected"), [(0, 50), (1, None)])
def test_a_type_of_gpu_has_no_utilization_where_jobs_name_no_type(untyped_hours, expected):
    daily = [day(1, 1, gpu_type="a100", gpu_seconds=12 * 3600), day(1, 1, gpu_seconds=untyped_hours * 3600)]
    offered = [level("2024-03-01", "2024-03-02", 1, scope="gpu_type", name="a100", resource="gpus")]
    rows = rows_of(
        GPU_UTILIZATION, "gpu_type, utilization_pct", daily_usage=daily, availability=offered, cluster_months=FINAL
    )
    assert rows[0] == ("a100", expected)


def test_efficiency_is_of_the_hours_whose_cpu_time_is_known():
    daily = [day(1, 10, cpu_seconds=4 * 3600, is_measured=True), day(1, 90, is_measured=False)]
    ended_only = day(2, 0, group_name="fern", pieces=None, jobs=1)
    columns = "core_hours, cpu_efficiency_pct, idle_core_hours"
    assert rows_of(EFFICIENCY, columns, daily_usage=[*daily, ended_only]) == [(100, 40, 6)]


def test_waits_are_of_the_runs_that_started_in_the_month():
    starts = ["2024-02-29T23:00", "2024-03-01T00:00", "2024-03-01T01:00", "2024-03-01T08:00"]
    jobs = [WHOSE | {"submitted_at": "2024-02-29T22:00", "started_at": each, "cores": 4} for each in starts]
    columns = "job_size, jobs_started, median_wait_seconds / 3600, mean_wait_seconds / 3600"
    assert rows_of(QUEUE_WAITS, columns, jobs=jobs) == [("2-8", 3, 3, 5)]


def test_reconciliation_has_both_sides():
    displaced = [WHOSE | {"evidence": "snapshots", "core_hours": 9}]
    rows = rows_of(
        RECONCILIATION, "evidence, is_counted, core_hours", daily_usage=[day(1, 10)], displaced_hours=displaced
    )
    assert rows == [("jobs", True, 10), ("snapshots", False, 9)]


def test_every_dimension_splits_all_hours():
    rows = rows_of(SPLITS, "dimension, value, core_hours", daily_usage=[day(1, 1, qos="high"), day(2, 2)])
    assert [row[1:] for row in rows if row[0] == "qos"] == [("high", 1), (None, 2)]
    assert [row[1:] for row in rows if row[0] == "queue"] == [(None, 3)]


def test_keys_of_jobs_that_repeat_are_counted():
    keys = [(1, "1", 7), (1, "1", 7), (1, "2", 7), (2, "1", 7), (1, "3", 8)]
    spans = [
        span(None, None, 0, span_kind=kind, job_id=job, run_id=run, filed_at="2024-03-05") for kind, job, run in keys
    ]
    kinds = [{"span_kind": 1, "cluster": "a", "role": "run"}, {"span_kind": 2, "cluster": "b", "role": "run"}]
    assert rows_of(LEDGER_TOTALS, "cluster, repeated_keys", spans=spans, grouped_kinds=kinds) == [("a", 1)]


def test_a_run_that_two_clusters_hold_is_shared():
    held = ("1a", "1b", "2b", "1c", "1d")
    spans = [span("2024-02-29", "2024-03-02", 48, job_id=job, cluster=name, format="swf") for job, name in held]
    march = {"format": "swf", "window_from": "2024-03-01", "window_to": "2024-04-01"}
    windows = [march | {"cluster": name, "is_counted": name != "d"} for name in "abcd"]
    shared = rows_of(SHARED_RUNS, "one, other, runs, core_hours", spans=spans, windows=windows)
    assert shared == [("a", "b", 1, 24), ("a", "c", 1, 24)]


@pytest.mark.parametrize(("pair", "is_marked"), [(("a", "hydra"), True), (("hydra", "z"), True), (("a", "z"), False)])
def test_the_hours_and_jobs_of_a_cluster_that_shares_runs_are_upper_bounds(pair, is_marked):
    inputs = of_one_kind(span("2024-03-05", "2024-03-05T01:00", 1, ended_at="2024-03-05T01:00"))
    rows = rows_of(DAILY_USAGE, "too_high", shared_runs=[{"one": pair[0], "other": pair[1]}], **inputs)
    assert rows == [(BITS["core_hours"] + BITS["jobs"] if is_marked else 0,)]


def test_a_problems_id_and_acknowledgement_do_not_depend_on_its_wording():
    def problem(wording, *acknowledged):
        found = [{"source_id": "s", "source_line": 3, "code": "x", "detail": "{job} {0}", "core_hours_at_stake": 2}]
        kinds = [{"code": "x", "severity": "warning", "wording": wording}]
        notes = [{"problem_id": each, "reason": "seen"} for each in acknowledged]
        columns = "problem_id, message, is_acknowledged"
        return rows_of(PROBLEMS, columns, of_lines=found, problem_kinds=kinds, acknowledged=notes)[0]

    problem_id, *said = problem("{detail} lost {hours}")
    assert said == ["{job} {0} lost 2.00 core-hours", False]
    assert problem("in other words", problem_id) == (problem_id, "in other words", True)
