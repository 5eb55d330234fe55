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
from tests.support.sites import LSF_LOG, job, lsf, random_jobs


@pytest.mark.parametrize("seed", range(2))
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


def test_a_span_of_no_length_goes_to_its_instants_month(site):
    site.write(LSF_LOG, lsf(job(1, "2024-04-01", hours=0, cpu=36), job(2, "2024-03-31T23:00")))
    assert site.read().rows("select month, job_id, core_seconds, cpu_seconds from usage order by 1") == [
        ("2024-03", "2", 3600, 0),
        ("2024-04", "1", 0, 36),
    ]
    assert site.rows("select month, jobs from group_hours order by 1") == [("2024-03", 0), ("2024-04", 2)]


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_of_copies_that_disagree_the_larger_counts_with_a_warning(site, names):
    for name, cores in zip(names, (2, 4), strict=True):
        site.write(f"raw/hydra/lsf_acct/{name}", lsf(job(1, "2024-03-05", cores=cores)))
    assert site.read().hours() == {("2024-03", "hydra", "orchid"): 4}
    assert ["disagree" in message for _, _, message in site.problems()] == [True]
    assert site.counts() == {"read": 2, "kept": 1, "duplicate": 1, "ignored": 0, "rejected": 0}


@pytest.mark.parametrize("seed", range(3))
def test_each_run_counts_once_however_its_copies_are_spread(site, seed):
    rng = random.Random(seed)
    jobs = [each for each in random_jobs(rng, 60) if each.wall]
    copies = [*jobs, *rng.choices(jobs, k=60), *(each._replace(cpu=-1) for each in rng.choices(jobs, k=10))]
    larger = {each.number: each._replace(cores=each.cores + 1) for each in rng.sample(jobs, 5)}
    copies += larger.values()
    rng.shuffle(copies)
    for part in range(3):
        site.write(f"{LSF_LOG}.{part}", lsf(*copies[part::3]))

    expected = [(str(each.number), larger.get(each.number, each).cores) for each in jobs]
    assert sorted(site.read().rows("select job_id, cores from jobs")) == sorted(expected)
    assert (site.counts()["duplicate"], len(site.problems())) == (len(copies) - len(jobs), 5)


def test_equal_copies_on_one_line_count_once(site):
    ads = [invented.htcondor_json(job(number, "2024-03-05")).strip() for number in (1, 2, 1)]
    site.write("raw/c/htcondor_history/log", f"[{', '.join(ads)}]\n")
    assert site.read().hours() == {("2024-03", "c", "orchid"): 2}
    assert site.counts() == {"read": 3, "kept": 2, "duplicate": 1, "ignored": 0, "rejected": 0}


def test_runs_that_differ_only_in_their_end_both_count_with_a_warning(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-31T22:00"), job(1, "2024-03-31T22:00", hours=3)))
    assert sum(site.read().hours().values()) == 4
    assert ["differ only in their end" in message for _, _, message in site.problems()] == [True]


def test_a_running_copy_is_replaced_in_months_that_the_finished_one_never_reached(site):
    header = "JobID|User|Account|Submit|Start|End|ElapsedRaw|NCPUS|State\n"
    header += "1|ada|optics|2024-01-30T00:00:00|2024-01-30T00:00:00|"
    site.write("raw/c/slurm_sacct/a", header + f"Unknown|{40 * 86400}|1|RUNNING\n")
    assert len(site.read().hours()) == 3
    site.write("raw/c/slurm_sacct/b", header + "2024-01-30T02:00:00|7200|1|COMPLETED\n")
    assert site.read().hours() == {("2024-01", "c", "optics"): 2}


def test_a_bad_line_takes_the_month_of_its_neighbours_even_when_appended_alone(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05")))
    site.read().append(LSF_LOG, "12 34 torn\n")
    assert site.read().rows("select month, source_line, severity from problems") == [("2024-03", 2, "rejected")]


def test_implausible_times_are_rejected(site, monkeypatch):
    monkeypatch.setenv("COREHOURS_NOW", "2024-03-10T00:00:00Z")
    jobs = [
        job(1, "1989-12-01"),
        job(2, "2024-03-11T01:00"),
        job(3, "2020-01-01", hours=27_000),
        job(4, "2024-03-10T20:00"),
    ]
    site.write(LSF_LOG, lsf(*jobs))
    assert site.read().hours() == {("2024-03", "hydra", "orchid"): 1}
    causes = zip(["before 1990", "future", "three years"], site.problems(), strict=True)
    assert all(cause in message for cause, (_, _, message) in causes)


def test_a_move_in_mid_month_splits_the_hours(site):
    site.write("users.csv", "user_name,group_name,cluster,from\nwren,fern,,2024-03-10\nwren,moss,lyra,2024-03-11\n")
    site.write("corehours.toml", '[aliases]\nmoss = "bryology"')
    for cluster in ("hydra", "lyra"):
        site.write(f"raw/{cluster}/lsf_acct/log", lsf(job(1, "2024-03-09", hours=60)))
    assert {key[1:]: hours for key, hours in site.read().hours().items()} == {
        ("hydra", "orchid"): 24,
        ("hydra", "fern"): 36,
        ("lyra", "orchid"): 24,
        ("lyra", "fern"): 24,
        ("lyra", "bryology"): 12,
    }
    assert site.rows("select group_name from jobs order by cluster") == [("fern",), ("bryology",)]


def test_group_by_takes_the_first_attribute_with_a_value(site):
    site.write("corehours.toml", '[clusters.hydra]\ngroup_by = ["account", "project", "user_name"]')
    site.write(LSF_LOG, lsf(job(1, "2024-03-05"), job(2, "2024-03-05", group="default")))
    assert {key[2] for key in site.read().hours()} == {"orchid", "wren"}


def test_partial_downtime_and_gpu_capacity(site):
    site.write(
        "corehours.toml",
        """[clusters.c]
        capacity = [{ from = 2024-01-01, cores = 10, gpus = 2 }, { from = 2024-04-01, cores = 20 }]
        downtime = [{ from = 2024-04-01, to = 2024-04-02, cores = 5 },
                    { from = 2024-04-01T12:00:00, to = 2024-04-03 }]""",
    )
    site.write("raw/c/slurm_sacct/log", invented.log("slurm_sacct", [job(1, "2024-04-03", hours=24, cores=40, gpus=1)]))
    columns = "capacity_core_hours, available_core_hours, available_gpu_hours, gpu_utilization_pct"
    assert site.read().rows(f"select {columns} from utilization") == [(1440, 660, 72, pytest.approx(100 / 3))]
    assert [finding.months for finding in over_capacity(site.health)] == [("2024-04",)]


def test_a_month_of_ended_jobs_settles_after_some_days(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05"), job(2, "2024-04-06")))
    assert site.read().value("select is_provisional from group_hours where month = '2024-03'")
    site.write("corehours.toml", "[clusters.hydra]\nsettle_days = 5")
    assert not site.read().value("select is_provisional from group_hours where month = '2024-03'")


def two_kinds(site):
    """Moab says 2 cores all March; the job log, 1 core from the 11th to the 21st."""
    site.write("raw/c/moab_profile/a.xml", invented.moab({"orchid": [7200.0] * 744}, at("2024-03-01"), 3600))
    site.write(
        "raw/c/pbs_acct/log",
        invented.log("pbs_acct", [job(1, "2024-03-10", hours=24), job(2, "2024-03-11", hours=240)]),
    )


def test_a_lesser_kind_counts_where_the_better_one_has_no_coverage(site):
    two_kinds(site)
    assert site.read().rows("select evidence, is_counted, core_hours from reconciliation order by all") == [
        ("jobs", False, 24),
        ("jobs", True, 240),
        ("profiles", False, 480),
        ("profiles", True, 1008),
    ]
    assert [finding.months for finding in disagreements(site.health)] == [("2024-03",)]


def test_a_cluster_can_put_another_kind_first(site):
    two_kinds(site)
    site.write("corehours.toml", '[checks]\nreconciliation_pct = 90\n[clusters.c]\nevidence = "profiles"')
    assert site.read().rows("select core_hours, evidence from group_hours") == [(1488, "profiles")]
    assert list(disagreements(site.health)) == []


def test_a_running_task_is_an_estimate_only_after_its_earlier_attempt(site):
    running = job(7, "2024-03-10", hours=200, cores=4, group="laser")
    for day in range(10, 14):
        site.write(f"raw/c/gridengine_qstat/2024-03-{day}.txt", invented.qstat([running], at(f"2024-03-{day}")))
    logged = [job(1, "2024-03-01"), job(7, "2024-03-10", hours=30, cores=4), job(2, "2024-03-13")]
    site.write("raw/c/gridengine_acct/log", invented.log("gridengine_acct", logged))
    assert site.read().rows("select group_name, core_hours, estimated_core_hours from group_hours") == [
        ("orchid", 290, 168)
    ]
    site.append("raw/c/gridengine_acct/log", invented.gridengine(job(7, "2024-03-11T06:00", hours=50, cores=4)))
    assert site.read().rows("select core_hours, estimated_core_hours from group_hours") == [(322, 0)]


def test_waits_and_efficiency(site):
    waits = [
        job(
            n, "2024-03-31T23:00", hours=2, cores=4, cpu=7200, failed=n == 1, submitted=at("2024-03-31T23:00") - 100 * n
        )
        for n in (1, 2, 9)
    ]
    site.write(LSF_LOG, lsf(*waits))
    assert site.read().rows(
        "select month, queue, job_size, jobs_started, columns('^(median|p90|mean)_wait') from queue_waits"
    ) == [("2024-03", "normal", "2-8", 3, 200, 760, 400)]
    columns = "cpu_efficiency_pct, failed_core_hours, core_hours_1, core_hours_2_to_8"
    assert site.rows(f"select {columns} from efficiency") == [(25, 4, 0, 12)] * 2
    assert site.rows("select node_hours from group_hours") == [(3,), (3,)]


def test_a_missing_stretch_of_days_is_a_gap_unless_the_cluster_was_down(site):
    site.write(LSF_LOG, lsf(*(job(day, f"2024-03-{day:02}") for day in range(1, 32) if not 10 < day < 17)))
    assert [finding.text for finding in gaps(site.read().health)] == [
        "hydra lsf_acct: nothing from 2024-03-10 to 2024-03-17; is a file missing?"
    ]
    assert site.value("select coverage_pct from utilization") == pytest.approx(100 * 23 / 31)
    site.write("corehours.toml", "[clusters.hydra]\ndowntime = [{ from = 2024-03-10T12:00:00, to = 2024-03-17 }]")
    assert list(gaps(site.health)) == []


def test_the_time_between_two_feeds_is_a_hole(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05")))
    site.write("raw/hydra/pbs_acct/log", invented.log("pbs_acct", [job(1, "2024-03-26")]))
    assert [finding.months for finding in holes(site.read().health)] == [("2024-03",)]


def test_a_retired_clusters_last_month_is_final(site):
    site.write(
        "corehours.toml", "[clusters.hydra]\ncapacity = [{from=2024-01-01, cores=9}, {from=2024-03-16, cores=0}]"
    )
    site.write(LSF_LOG, lsf(job(1, "2024-03-15")))
    assert not site.read().value("select is_provisional from group_hours")


def test_a_copy_that_is_not_credible_never_displaces_a_sound_one(site):
    site.write(
        LSF_LOG, lsf(job(1, "2024-03-05", cores=17)) + lsf(job(1, "2024-03-05", cores=17)).replace("17*", "170000000*")
    )
    assert site.read().hours() == {("2024-03", "hydra", "orchid"): 17}
