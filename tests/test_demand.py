"""Who waited, for what, and what stood idle meanwhile."""

import random
import re
from datetime import UTC, datetime

import pytest

from corehours.ledger.waits.models import DAILY_WAITS
from corehours.months import HOUR
from scripts.invented import at, log
from tests.support.clusters import SharedSite, write_cluster
from tests.support.matrices import matrix
from tests.support.sites import job, random_jobs

SITE = SharedSite()
HEADER = "JobID|JobIDRaw|User|Account|Partition|Submit|Eligible|Start|End|"
HEADER += "ElapsedRaw|NCPUS|ReqCPUS|State|ReqTRES|Reservation\n"
MARCH = at("2024-03-01")
DEMAND = "select month, waiting_core_hours, jobs_never_started from demand order by all"


def record(name, submit=0, start=None, end=None, cores=2, raw=None, asked="", reservation="", user="u", queue="main"):
    """Times are hours from 1 March."""
    submit, start, end = (each if each is None else MARCH + round(each * HOUR) for each in (submit, start, end))
    state = "PENDING" if end is None else "COMPLETED" if start else "CANCELLED"
    times = submit, submit, start or "None", end or "Unknown", end - start if start else 0
    fields = (
        name,
        raw or name,
        user,
        f"of_{user}",
        queue,
        *times,
        cores,
        cores,
        state,
        f"cpu={cores}{asked}",
        reservation,
    )
    return "|".join(map(str, fields)) + "\n"


def sacct(*records, name="jobs"):
    return {f"slurm_sacct/{name}": HEADER + "".join(records)}


def export(site, *records, name="jobs"):
    write_cluster(site, "birch", sacct(*records, name=name))
    return site.read()


def test_a_pending_job_waits_until_the_records_end_and_only_once_when_it_has_started(site):
    export(site, record(1), record(2, 9, 9, 10))
    assert site.rows(DEMAND) == [("2024-03", 20, 1)]
    assert site.rows("select sum(jobs_started), sum(jobs_still_waiting) from queue_waits") == [(1, 1)]
    export(site, record(3, 745, 745, 746), name="april")
    assert site.rows(DEMAND) == [("2024-03", 20, 1), ("2024-04", 0, 0)]  # April's export should have listed it
    assert site.rows("select sum(jobs_given_up), sum(jobs_still_waiting) from queue_waits") == [(1, 0)]
    export(site, record(2, 9, 9, 10), record(1), record(3, 745, 745, 746), name="whole")
    assert site.rows(DEMAND) == [("2024-03", 1488, 1), ("2024-04", 4, 0)]
    assert site.rows("select sum(jobs_given_up), sum(jobs_still_waiting) from queue_waits") == [(0, 1)]
    export(site, record(1, 0, 747, 748), name="later")
    assert site.rows(DEMAND) == [("2024-03", 1488, 0), ("2024-04", 6, 0)]


def without_raw_ids(files):
    return {name: re.sub(r"(?m)^([^|]*)\|[^|]*", r"\1", text) for name, text in files.items()}


WAITED = "select sum(waiting_core_hours) from demand"
UNTIL_10, UNTIL_30 = record(2, 9, 9, 10), record(3, 29, 29, 30)
FIRST_DAY, SECOND_DAY = "20240302T000000Z.from-20240301T000000Z", "20240303T000000Z.from-20240302T000000Z"
VANISHING = {
    "exports joined in one file": (10, sacct(record(1), UNTIL_10, HEADER, UNTIL_10, UNTIL_30)),
    "still listed in the second of them": (30, sacct(record(1), UNTIL_10, HEADER, record(1), UNTIL_30)),
    "windows in the names": (24, sacct(record(1), UNTIL_10, name=FIRST_DAY) | sacct(UNTIL_30, name=SECOND_DAY)),
    "an export of chosen jobs": (30, sacct(record(1), UNTIL_10) | sacct(UNTIL_30, name="20240303T000000Z.running")),
    "one task, beside a range that stays": (
        10 + 30,
        sacct(record("5_1", raw=6), record("5_[2]", raw=5), UNTIL_10)
        | sacct(record("5_[2]", raw=5), UNTIL_30, name="later"),
    ),
    "listed later under its raw id": (
        30,
        sacct(record("5_1", raw=6), UNTIL_10)
        | {"slurm_sacct/later": re.sub(r"(?m)^[^|\n]*\|", "", HEADER + record("5_1", raw=6) + UNTIL_30)},
    ),
}


@pytest.mark.parametrize(
    ("hours", "cluster"), [(hours, SITE.of(files)) for hours, files in VANISHING.values()], ids=VANISHING
)
def test_a_pending_job_waits_until_the_last_export_that_should_list_it_and_does(hours, cluster):
    assert cluster.value(WAITED) == 2 * hours


@SITE.given(sacct(record(1, 0, None, 6, queue="a,b,c", asked=",gres/gpu=3"), record(2, 0, 1, 9, queue="b")))
def test_a_wait_for_several_queues_is_shared_and_its_job_counts_in_the_first(cluster):
    rows = cluster.rows(
        "select queue, waiting_core_hours, waiting_gpu_hours, jobs_never_started from demand order by 1"
    )
    assert rows == [("a", 4, 6, 1), ("b", 6, 6, 0), ("c", 4, 6, 0)]
    assert cluster.rows("select queue, jobs_given_up from queue_waits order by 1") == [("a", 1), ("b", 0)]


CUT_OFF = sacct(record("5_[1,3,5,...]", 0, None, 1, raw=5))
WHOLE = sacct(record("5_[1,3,5,7,9]", 0, None, 1, raw=5), name="again")


@pytest.mark.parametrize(("before", "after"), [(SITE.of(CUT_OFF), SITE.of(CUT_OFF, later=WHOLE))])
def test_a_list_of_tasks_that_is_cut_off_is_a_problem_until_it_is_exported_whole(before, after):
    problems = "select code, core_hours_at_stake from problems"
    assert (before.value(WAITED), before.rows(problems)) == (2 * 3, [("task_list_cut", 0)])
    assert (after.value(WAITED), after.rows(problems)) == (2 * 5, [])


ALL_PENDING = sacct(record("5_[1-7:2,10]", raw=5), record(9, 0, 0, 1), name="first")
ONE_STARTED = sacct(record("5_1", 0, 2, 4, raw=6), record("5_[3-7:2,10]", raw=5), name="second")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (SITE.of(first), SITE.of(first, later=second))
        for first, second in [(ALL_PENDING, ONE_STARTED), (without_raw_ids(ALL_PENDING), without_raw_ids(ONE_STARTED))]
    ],
)
def test_a_range_of_tasks_waits_for_each_that_no_later_export_shows_further_on(before, after):
    any_demand = f"from ({DEMAND}) where waiting_core_hours <> 0 or jobs_never_started <> 0"
    assert before.rows(any_demand) == [("2024-03", 10, 5)]
    assert after.rows(any_demand) == [("2024-03", 2 * 2 + 4 * 4 * 2, 4)]


DRAINING = [record(f"5_[{first}-9000000]", raw=5) for first in range(1, 145)]


@SITE.given(sacct(*DRAINING, *(record(f"5_{task}", 0, 1, 2, raw=10 + task) for task in range(1, 144))))
def test_a_range_of_millions_of_tasks_is_counted_and_not_listed(cluster):
    assert cluster.rows("select sum(jobs_started), sum(jobs_still_waiting) from queue_waits") == [
        (143, 9_000_000 - 143)
    ]


@SITE.given(sacct(record("5_[1-20:3]", raw=5), record("5_[2-20:2]", 0, None, 1, raw=8), record("5_7", 0, 1, 2, raw=6)))
def test_ranges_with_different_steps_share_no_task(cluster):
    assert cluster.rows("select sum(jobs_given_up), sum(jobs_still_waiting) from queue_waits") == [(10, 3)]


@SITE.given(sacct(record("5_[1-100%3]", 0, None, 10, raw=5), record(6, 0, 5, 6, reservation="course")))
def test_an_arrays_limit_and_a_reservation_hold_work_back(cluster):
    assert cluster.rows(DEMAND) == [("2024-03", 60, 100)]
    assert cluster.rows(
        "select job_size, sum(jobs_given_up), max(median_given_up_wait_seconds) from queue_waits group by 1"
    ) == [("2-8", 100, 36000)]


@SITE.given(
    sacct(record(1, 0, None, 12, asked=",gres/gpu:h100=4,gres/gpu=4"), record(2, 0, 0, 24)),
    settings="""capacity = [
        { from = 2024-03-01, cores = 8 },
        { from = 2024-03-01, gpu_type = "h100", gpus = 2 },
        { from = 2024-03-01, gpu_type = "a100", gpus = 6 },
    ]""",
)
def test_demand_is_by_the_type_that_was_asked_for_and_is_set_against_that_type(cluster):
    rows = cluster.records("report", "demand", "--by", "gpu_type", "--where", "gpu_type=h100")
    names = "waiting_gpu_hours", "gpus_waiting", "waiting_gpus_pct", "cores_waiting", "waiting_cores_pct"
    assert [[row[name] for name in names] for row in rows] == [[48, 2, 100, 1, 12.5]]
    asked = cluster.rows("select requested_cores, requested_gpus, requested_gpu_type from jobs where job_id = '1'")
    assert asked == [(2, 4, "h100")]


H100S = ",gres/gpu:h100=4,gres/gpu=4"
DAILY = [record(100 + day, 24 * day, 24 * day, 24 * day + 24) for day in range(61)]  # all of March and April


@SITE.given(
    sacct(
        *DAILY,
        record(1, 24 * 50, None, 24 * 56, asked=H100S),
        record(2, 0, None, 24 * 61, asked=H100S.replace("h1", "a1")),
    ),
    settings="""capacity = [
        { from = 2024-01-01, cores = 8 },
        { from = 2024-01-01, gpu_type = "a100", gpus = 6 },
        { from = 2024-04-21, gpu_type = "h100", gpus = 2 },
    ]""",
)
def test_an_average_is_over_the_time_in_which_the_type_existed_and_was_covered(cluster):
    rows = cluster.records("report", "demand", "--by", "gpu_type", "--period", "year")
    averages = {row["gpu_type"]: (row["gpus_waiting"], row["cores_waiting"], row["waiting_gpus_pct"]) for row in rows}
    assert (averages["h100"], averages["a100"]) == ((2, 1, 100), (4, 2, pytest.approx(400 / 6)))


@SITE.given(sacct(*DAILY[16:], record(1, -24 * 20, None, 24 * 31)))
def test_an_average_leaves_out_waits_from_before_the_records_begin(cluster):
    rows = cluster.rows(
        "select month, waiting_core_hours / 48, cores_waiting from demand where month < '2024-04' order by 1"
    )
    assert rows == [("2024-02", 20, None), ("2024-03", 31, 2)]


OF_ENDED_JOBS = ["lsf_acct", "gridengine_acct", "htcondor_history", "pbs_acct", "swf"]
OVERNIGHT = job(1, "2024-03-01T02:00", cores=4, submitted=at("2024-02-29T23:00"), user="u1", group="g1")
WAITED_IN = {name: SITE.of({f"{name}/log": log(name, [OVERNIGHT])}) for name in [*OF_ENDED_JOBS, "slurm_sacct"]}


@pytest.mark.parametrize("name", WAITED_IN)
def test_every_job_log_tells_of_waits_and_marks_those_from_submission(name):
    cluster = WAITED_IN[name]
    rows = cluster.rows("select month, waiting_core_hours, is_partial from demand order by all")
    assert [row[:2] for row in rows] == [("2024-02", 4), ("2024-03", 8)] and rows[0][2]
    lacks_deleted = name in ("gridengine_acct", "pbs_acct")
    assert cluster.rows("select distinct is_without_deleted_jobs from demand") == [(lacks_deleted,)]
    is_bound = cluster.value("select eligible_at is null from jobs")
    assert cluster.value("select is_waiting_upper_bound from utilization") == is_bound
    assert ("include holds" in cluster.command("report", "demand").out) == is_bound


@pytest.mark.parametrize("arguments", [("--by", "user"), ("--wide",), ("--columns", "cores_waiting")], ids=" ".join)
def test_every_form_of_the_report_says_whether_waits_include_holds(arguments):
    assert "include holds" in WAITED_IN["swf"].command("report", "demand", *arguments).out
    assert "include holds" not in WAITED_IN["pbs_acct"].command("report", "demand", *arguments).out


LSF_ELIGIBLE = log("lsf_acct", [OVERNIGHT]).replace(' -1 0 0 0 0 1 "sched', ' 0 0 0 0 0 1 "sched')
LSF_TASK = LSF_ELIGIBLE.replace(' "" "" 0 7919 ', ' "" "" 7 7919 ')


@pytest.mark.parametrize(("plain", "task"), [[SITE.of({"lsf_acct/log": each}) for each in (LSF_ELIGIBLE, LSF_TASK)]])
def test_an_arrays_limit_may_have_held_back_a_task_that_looks_eligible(plain, task):
    assert [each.value("select bool_or(is_upper_bound) from demand") for each in (plain, task)] == [False, True]


EVICTED = """ClusterId = 2\nProcId = 0\nGlobalJobId = "s#2.0#1"\nOwner = "u"\nJobStatus = 4\nRequestCpus = 1
QDate = {0}\nJobStartDate = {0}\nJobCurrentStartDate = {1}\nCompletionDate = {2}\nNumJobStarts = 2
RemoteWallClockTime = 7200.0\nLastRemoteWallClockTime = 3600.0\n*** ClusterId = 2\n"""


@SITE.given({"htcondor_history/history": EVICTED.format(*(MARCH + HOUR * each for each in (-3, 750, 751)))})
def test_time_between_the_runs_of_one_record_is_a_wait_in_every_month_that_it_reaches(cluster):
    assert [row[:2] for row in cluster.rows(DEMAND)] == [("2024-02", 3), ("2024-03", 744), ("2024-04", 5)]


RAN = job(1, "2024-05-01T02:00", submitted=at("2024-05-01T02:00"), user="u1", group="g1")
NEVER_RAN = RAN._replace(number=2, submitted=MARCH, started=0, ended=MARCH + HOUR)


@pytest.mark.parametrize(
    "cluster", [SITE.of({f"{name}/log": log(name, [NEVER_RAN, RAN])}) for name in OF_ENDED_JOBS], ids=OF_ENDED_JOBS
)
def test_a_log_of_ended_jobs_has_none_that_waits_for_ever(cluster):
    assert cluster.value("select coalesce(sum(waiting_core_hours), 0) from demand") <= NEVER_RAN.cores
    assert cluster.value("select sum(jobs_still_waiting) from queue_waits") == 0


def listed(number, state, time, tasks=""):
    stamp = "JAT_start_time" if state == "r" else "JB_submission_time"
    cells = {"JB_job_number": number, "JB_owner": "u", "state": state, stamp: time, "slots": 2, "tasks": tasks}
    cells["queue_name"] = "all.q@n1" * (state == "r")
    return f"<job_list>{''.join(f'<{key}>{value}</{key}>' for key, value in cells.items() if value)}</job_list>"


def qstat(stamp, *jobs):
    text = "\n".join(["<job_info><queue_info>", *jobs, "</queue_info></job_info>"])
    return {f"gridengine_qstat/{stamp}.xml": f"<?xml version='1.0'?>\n{text}\n"}


SINCE = "2024-03-31T21:00:00"
WAITING, HELD = listed(1, "qw", SINCE), listed(2, "hqw", SINCE)
SNAPSHOTS = (
    qstat("20240331T220000Z", WAITING, HELD, listed(3, "qw", SINCE, "1-3:1")),
    qstat("20240331T230000Z", WAITING, HELD, listed(3, "qw", SINCE, "3")),
    qstat("20240401T010000Z", WAITING, HELD),
    qstat("20240401T030000Z", listed(1, "r", "2024-04-01T01:30:00"), HELD),
)
LOGGED = [job(1, "2024-04-01T01:30", cores=2, submitted=at(SINCE)), job(9, "2024-03-30", submitted=at("2024-03-30"))]


@SITE.given(*SNAPSHOTS)
def test_snapshots_give_an_estimate_without_held_jobs(cluster):
    assert cluster.rows("select month, waiting_core_hours, is_estimate from demand order by all") == [
        ("2024-03", 2 * (3 + 3 * 1.5 + 1.5), True),
        ("2024-04", 2 * 1.5, True),
    ]


@pytest.mark.parametrize(
    ("cluster", "is_bound"),
    [
        (SITE.of(*(qstat(f"20240331T2{hour}0000Z", listed(1, "qw", SINCE, tasks)) for hour in (2, 3))), bool(tasks))
        for tasks in ("", "7")
    ],
)
def test_snapshots_give_an_upper_bound_only_for_an_arrays_tasks(cluster, is_bound):
    assert cluster.rows("select waiting_core_hours, is_upper_bound from demand") == [(4, is_bound)]


@SITE.given(*SNAPSHOTS, {"gridengine_acct/accounting": log("gridengine_acct", LOGGED)})
def test_beside_a_log_snapshots_still_tell_of_a_job_that_was_deleted(cluster):
    assert cluster.value("select sum(waiting_core_hours) from demand") == 2 * (4.5 + 3 * 1.5 + 1.5)  # 3 was deleted


def rerun(number, started):
    first = job(number, "2024-03-25", hours=24, cores=1, submitted=at("2024-03-25"), queue=f"q{number}")
    second = first._replace(started=at(started), ended=at(started) + HOUR)
    return log("pbs_acct", [first]).replace(";E;", ";R;") + log("pbs_acct", [second]).replace("count=1", "count=2")


@SITE.given({"pbs_acct/log": rerun(1, "2024-03-26T01:00") + rerun(2, "2024-04-01T01:00")})
def test_a_rerun_waits_from_the_end_of_the_run_before_it_or_is_marked(cluster):
    rows = cluster.rows(
        "select queue, sum(waiting_core_hours), bool_or(is_upper_bound) from demand group by 1 order by 1"
    )
    assert (rows[0], rows[1][2]) == (("q1", 1, False), True)
    assert cluster.value("select mean_eligible_wait_seconds from queue_waits where queue = 'q1'") == HOUR / 2


def sent_back_once(ran):
    unstarted = log("gridengine_acct", [ran._replace(started=0)])
    return unstarted.replace(f"{ran.submitted}:0:0:0:", f"{ran.submitted}:0:0:25:") + log("gridengine_acct", [ran])


@SITE.given({"gridengine_acct/log": sent_back_once(job(1, "2024-03-05"))})
def test_a_job_that_grid_engine_sent_back_into_the_queue_was_not_given_up(cluster):
    assert cluster.rows("select sum(jobs_started), sum(jobs_given_up) from queue_waits") == [(1, 0)]


QUEUES = [f"q{number}" for number in range(500)]
NODE = f"NodeName=n1 CPUAlloc=0 CPUTot=2000 Gres=(null) State=IDLE Partitions={','.join(QUEUES)} CfgTRES=cpu=2000\n"


def test_hundreds_of_queues_each_have_their_idle_time_while_jobs_wait(site):
    write_cluster(site, "birch", {f"slurm_nodes/nodes-202403{day}T000000Z": NODE for day in ("01", "02")})
    export(site, *(record(number, 0, 3, 4, queue=queue) for number, queue in enumerate(QUEUES, 1)))
    query = "select idle_while_waiting_core_hours, count(*) from queue_utilization group by all"
    assert site.rows(query) == [(2 * 3, len(QUEUES))]


def test_a_years_wait_costs_a_row_a_day(site):
    export(site, record(1, 0, 8760, 8761)).build("demand")
    assert sum(footer.rows for footer in site.site.store.footers(DAILY_WAITS).values()) <= 366
    assert site.value("select sum(waiting_core_hours) from demand") == 2 * 8760


@pytest.mark.parametrize("seed", matrix(range(2)))
def test_every_split_of_waiting_adds_up_and_idle_time_is_that_of_each_hour(site, seed):
    rng = random.Random(seed)
    jobs = [each for each in random_jobs(rng, 60, "2024-03-20", 20) if each.started]
    jobs = [each._replace(submitted=each.started - rng.randrange(5 * 86400)) for each in jobs]
    site.write(
        "corehours.toml", 'timezone = "Asia/Kolkata"\n[clusters.c]\ncapacity = [{ from = 2024-01-01, cores = 300 }]'
    )
    site.write("raw/c/slurm_sacct/log", log("slurm_sacct", jobs))
    total = sum(each.cores * (each.started - each.submitted) for each in jobs) / HOUR
    site.read()
    for by in ("queue", "qos", "gpu_type", "job_size", "group", "user"):
        rows = site.records("report", "demand", "--by", by, "--period", rng.choice(["day", "week", "year"]))
        assert sum(row["waiting_core_hours"] for row in rows) == pytest.approx(total), by

    def within(hour, stretches):
        return sum(cores * max(min(end, hour + HOUR) - max(start, hour), 0) for cores, start, end in stretches)

    used, waited = [(j.cores, j.started, j.ended) for j in jobs], [(j.cores, j.submitted, j.started) for j in jobs]
    first = int(datetime(2024, 3, 31, 18, 30, tzinfo=UTC).timestamp())
    hours = range(first, first + 720 * HOUR, HOUR)
    expected = sum(max(min(300 * HOUR - within(hour, used), within(hour, waited)), 0) for hour in hours) / HOUR
    query = "select idle_while_waiting_core_hours, idle_core_hours from utilization where month = '2024-04'"
    ((found, idle),) = site.rows(query)
    assert 0 < found == pytest.approx(min(expected, idle))
