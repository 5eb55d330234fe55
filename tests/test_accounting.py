"""The accounting rules that hold for every format."""

import random
from collections import Counter

import pytest

from corehours.health.accounts import disagreements
from corehours.health.capacity import over_capacity
from corehours.health.feeds import gaps, holes
from corehours.months import bounds, month_range
from scripts import invented
from scripts.invented import at
from tests.support.clusters import SharedSite
from tests.support.ledgers import Ledgers
from tests.support.matrices import matrix
from tests.support.sites import job, lsf, random_jobs

MOVES = "user_name,group_name,cluster,from\nkit,fern,,2024-03-10\nkit,moss,lyra,2024-03-11\n"
LSF, SITE = Ledgers("lsf_acct"), SharedSite(settings='[aliases]\nmoss = "bryology"', sheets={"users.csv": MOVES})


def logged(*jobs, by="lsf_acct"):
    return {f"{by}/log": invented.log(by, jobs)}


@pytest.mark.parametrize("seed", matrix(range(2)))
def test_one_workload_gives_the_same_hours_in_every_job_log(site, seed):
    jobs = random_jobs(random.Random(seed), 80)
    site.write("corehours.toml", 'timezone = "America/Chicago"\n[aliases]\n0 = "group0"\n1 = "group1"\n2 = "group2"')
    for name in invented.LOGS:
        site.write(f"raw/{name}/{name}/log", invented.log(name, jobs))
    site.write("raw/json/htcondor_history/log", "".join(map(invented.htcondor_json, jobs)))

    expected = Counter()
    for month in month_range("2024-01", "2024-04"):
        start, end = bounds(month, "America/Chicago")
        for each in (each for each in jobs if each.started):
            for cluster in (*invented.LOGS, "json"):
                expected[month, cluster, each.group] += (
                    each.cores * max(min(each.ended, end) - max(each.started, start), 0) / 3600
                )
    assert site.read().hours() == pytest.approx(+expected)
    assert site.problems() == []


@SITE.given(logged(job(1, "2024-04-01", hours=0, cpu=36), job(2, "2024-03-31T23:00")))
def test_a_span_of_no_length_goes_to_its_instants_month(cluster):
    assert cluster.rows("select month, job_id, core_seconds, cpu_seconds from usage order by 1") == [
        ("2024-03", "2", 3600, 0),
        ("2024-04", "1", 0, 36),
    ]
    assert cluster.rows("select month, jobs from group_hours order by 1") == [("2024-03", 0), ("2024-04", 2)]


def copies_with(*cores):
    return SITE.of({f"lsf_acct/{n}": lsf(job(1, "2024-03-05", cores=each)) for n, each in enumerate(cores)})


@pytest.mark.parametrize("cluster", [copies_with(2, 4), copies_with(4, 2)])
def test_of_copies_that_disagree_the_larger_counts_with_a_warning(cluster):
    assert cluster.hours() == {("2024-03", "orchid"): 4}
    assert ["disagree" in message for message in cluster.messages()] == [True]
    assert cluster.counts() == {"read": 2, "kept": 1, "duplicate": 1, "ignored": 0, "rejected": 0}


def with_random_copies(seed):
    """A cluster, the cores of each of its jobs, and how many copies are too many."""
    rng = random.Random(seed)
    jobs = [each for each in random_jobs(rng, 60) if each.wall]
    copies = [*jobs, *rng.choices(jobs, k=60), *(each._replace(cpu=-1) for each in rng.choices(jobs, k=10))]
    larger = {each.number: each._replace(cores=each.cores + 1) for each in rng.sample(jobs, 5)}
    copies += larger.values()
    rng.shuffle(copies)
    cluster = SITE.of({f"lsf_acct/log.{part}": lsf(*copies[part::3]) for part in range(3)})
    return cluster, [(str(each.number), larger.get(each.number, each).cores) for each in jobs], len(copies) - len(jobs)


@pytest.mark.parametrize(("cluster", "cores", "duplicates"), [with_random_copies(seed) for seed in range(3)])
def test_each_run_counts_once_however_its_copies_are_spread(cluster, cores, duplicates):
    assert sorted(cluster.rows("select job_id, cores from jobs")) == sorted(cores)
    assert (cluster.counts()["duplicate"], len(cluster.problems())) == (duplicates, 5)


ADS = [invented.htcondor_json(job(number, "2024-03-05")).strip() for number in (1, 2, 1)]


@SITE.given({"htcondor_history/log": f"[{', '.join(ADS)}]\n"})
def test_equal_copies_on_one_line_count_once(cluster):
    assert cluster.hours() == {("2024-03", "orchid"): 2}
    assert cluster.counts() == {"read": 3, "kept": 2, "duplicate": 1, "ignored": 0, "rejected": 0}


@LSF.given(lsf(job(1, "2024-03-31T22:00"), job(1, "2024-03-31T22:00", hours=3)))
def test_runs_that_differ_only_in_their_end_both_count_with_a_warning(ledger):
    assert sum(ledger.hours().values()) == 4
    assert ["differ only in their end" in message for message in ledger.messages()] == [True]


def test_a_running_copy_is_replaced_in_months_that_the_finished_one_never_reached(site):
    header = "JobID|User|Account|Submit|Start|End|ElapsedRaw|NCPUS|State\n"
    header += "1|ada|optics|2024-01-30T00:00:00|2024-01-30T00:00:00|"
    site.write("raw/c/slurm_sacct/a", header + f"Unknown|{40 * 86400}|1|RUNNING\n")
    used = "select month, group_name, core_seconds / 3600 from usage"
    assert len(site.read().rows(used)) == 3
    site.write("raw/c/slurm_sacct/b", header + "2024-01-30T02:00:00|7200|1|COMPLETED\n")
    assert site.read().rows(used) == [("2024-01", "optics", 2)]


@SITE.given(logged(job(1, "2024-03-05")), later={"lsf_acct/log": lsf(job(1, "2024-03-05")) + "12 34 torn\n"})
def test_a_bad_line_takes_the_month_of_its_neighbours_even_when_appended_alone(cluster):
    assert cluster.rows("select month, source_line, severity from problems") == [("2024-03", 2, "rejected")]


@SITE.given(
    logged(
        job(1, "1989-12-01"),
        job(2, "2027-01-16T13:00"),  # 25 hours after the tests' present
        job(3, "2020-01-01", hours=27_000),
        job(4, "2027-01-16T08:00"),
    )
)
def test_implausible_times_are_rejected(cluster):
    assert cluster.hours() == {("2027-01", "orchid"): 1}
    causes = zip(["before 1990", "future", "three years"], cluster.messages(), strict=True)
    assert all(cause in message for cause, message in causes)


ACROSS_THE_MOVES = logged(job(1, "2024-03-09", hours=60, user="kit"))


@pytest.mark.parametrize(("other", "lyra"), [(SITE.of(ACROSS_THE_MOVES), SITE.of(ACROSS_THE_MOVES, name="lyra"))])
def test_a_move_in_mid_month_splits_the_hours(other, lyra):
    assert other.hours() == {("2024-03", "orchid"): 24, ("2024-03", "fern"): 36}
    assert lyra.hours() == {("2024-03", "orchid"): 24, ("2024-03", "fern"): 24, ("2024-03", "bryology"): 12}
    assert [each.value("select group_name from jobs") for each in (other, lyra)] == ["fern", "bryology"]


@SITE.given(
    logged(job(1, "2024-03-05"), job(2, "2024-03-05", group="default")),
    settings='group_by = ["account", "project", "user_name"]',
)
def test_group_by_takes_the_first_attribute_with_a_value(cluster):
    assert {group for _, group in cluster.hours()} == {"orchid", "wren"}


@SITE.given(
    logged(job(1, "2024-04-03", hours=24, cores=40, gpus=1), by="slurm_sacct"),
    settings="""capacity = [{ from = 2024-01-01, cores = 10, gpus = 2 }, { from = 2024-04-01, cores = 20 }]
    downtime = [{ from = 2024-04-01, to = 2024-04-02, cores = 5 }, { from = 2024-04-01T12:00:00, to = 2024-04-03 }]""",
)
def test_partial_downtime_and_gpu_capacity(cluster):
    columns = "capacity_core_hours, available_core_hours, available_gpu_hours, gpu_utilization_pct"
    assert cluster.rows(f"select {columns} from utilization") == [(1440, 660, 72, pytest.approx(100 / 3))]
    assert [finding.months for finding in cluster.findings(over_capacity)] == [("2024-04",)]


UNTIL_6_APRIL = logged(job(1, "2024-03-05"), job(2, "2024-04-06"))


@pytest.mark.parametrize(
    ("cluster", "is_provisional"),
    [(SITE.of(UNTIL_6_APRIL), True), (SITE.of(UNTIL_6_APRIL, settings="settle_days = 5"), False)],
)
def test_a_month_of_ended_jobs_settles_after_some_days(cluster, is_provisional):
    assert cluster.value("select is_provisional from group_hours where month = '2024-03'") == is_provisional


# Moab says 2 cores all March; the job log, 1 core from the 11th to the 21st.
TWO_KINDS = (
    {"moab_profile/a.xml": invented.moab({"orchid": [7200.0] * 744}, at("2024-03-01"), 3600)},
    logged(job(1, "2024-03-10", hours=24), job(2, "2024-03-11", hours=240), by="pbs_acct"),
)


@SITE.given(*TWO_KINDS)
def test_a_lesser_kind_counts_where_the_better_one_has_no_coverage(cluster):
    assert cluster.rows("select evidence, is_counted, core_hours from reconciliation order by all") == [
        ("jobs", False, 24),
        ("jobs", True, 240),
        ("profiles", False, 480),
        ("profiles", True, 1008),
    ]
    assert [finding.months for finding in cluster.findings(disagreements)] == [("2024-03",)]


@SITE.given(*TWO_KINDS, settings='evidence = "profiles"')
def test_a_cluster_can_put_another_kind_first(cluster):
    assert cluster.rows("select core_hours, evidence from group_hours") == [(1488, "profiles")]
    assert cluster.findings(disagreements, settings="[checks]\nreconciliation_pct = 90") == []


RUNNING = job(7, "2024-03-10", hours=200, cores=4, group="laser")
SEEN = {f"gridengine_qstat/2024-03-{n}.txt": invented.qstat([RUNNING], at(f"2024-03-{n}")) for n in range(10, 14)}
ENDED = [job(1, "2024-03-01"), job(7, "2024-03-10", hours=30, cores=4), job(2, "2024-03-13")]


@SITE.given(SEEN, logged(*ENDED, by="gridengine_acct"))
def test_a_running_task_is_an_estimate_only_after_its_earlier_attempt(cluster):
    assert cluster.rows("select group_name, core_hours, estimated_core_hours from group_hours") == [
        ("orchid", 290, 168)
    ]


@SITE.given(SEEN, logged(*ENDED, job(7, "2024-03-11T06:00", hours=50, cores=4), by="gridengine_acct"))
def test_a_task_is_no_estimate_once_it_is_logged(cluster):
    assert cluster.rows("select core_hours, estimated_core_hours from group_hours") == [(322, 0)]


def having_waited(number, seconds, **details):
    start = "2024-03-31T23:00"
    return job(number, start, hours=2, cores=4, cpu=7200, submitted=at(start) - seconds, **details)


@SITE.given(logged(having_waited(1, 100, failed=True), having_waited(2, 200), having_waited(9, 900)))
def test_waits_and_efficiency(cluster):
    assert cluster.rows(
        "select month, queue, job_size, jobs_started, columns('^(median|p90|mean)_wait') from queue_waits"
    ) == [("2024-03", "normal", "2-8", 3, 200, 760, 400)]
    columns = "cpu_efficiency_pct, failed_core_hours, core_hours_1, core_hours_2_to_8"
    assert cluster.rows(f"select {columns} from efficiency") == [(25, 4, 0, 12)] * 2
    assert cluster.rows("select node_hours from group_hours") == [(3,), (3,)]


WITHOUT_A_WEEK = logged(*(job(day, f"2024-03-{day:02}") for day in range(1, 32) if not 10 < day < 17))


@SITE.given(WITHOUT_A_WEEK, name="hydra")
def test_a_missing_stretch_of_days_is_a_gap(cluster):
    assert [finding.text for finding in cluster.findings(gaps)] == [
        "hydra lsf_acct: nothing from 2024-03-10 to 2024-03-17; add its file, or enter it as `downtime`"
    ]
    assert cluster.value("select coverage_pct from utilization") == pytest.approx(100 * 23 / 31)


@SITE.given(WITHOUT_A_WEEK, settings="downtime = [{ from = 2024-03-10T12:00:00, to = 2024-03-17 }]")
def test_days_on_which_the_cluster_was_down_are_no_gap(cluster):
    assert cluster.findings(gaps) == []


@SITE.given(logged(job(1, "2024-03-05")), logged(job(1, "2024-03-26"), by="pbs_acct"))
def test_the_time_between_two_feeds_is_a_hole(cluster):
    assert [finding.months for finding in cluster.findings(holes)] == [("2024-03",)]


@SITE.given(
    logged(job(1, "2024-03-15")), settings="capacity = [{from=2024-01-01, cores=9}, {from=2024-03-16, cores=0}]"
)
def test_a_retired_clusters_last_month_is_final(cluster):
    assert not cluster.value("select is_provisional from group_hours")


@LSF.given(lsf(job(1, "2024-03-05", cores=17)) + lsf(job(1, "2024-03-05", cores=17)).replace("17*", "170000000*"))
def test_a_copy_that_is_not_credible_never_displaces_a_sound_one(ledger):
    assert ledger.hours() == {("2024-03", "orchid"): 17}
