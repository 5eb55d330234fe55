"""Time for which there are no records is unknown, not idle."""

import random
import re
from datetime import date

import pytest

from scripts.invented import at, log, moab, slurm
from tests.support.clusters import SharedSite, write_cluster
from tests.support.commands import acknowledge, forget, with_only
from tests.support.matrices import matrix
from tests.support.sites import LSF_LOG, job, lsf

HOUR, DAY = 3600, 86400
SITE = SharedSite()
HYDRA = "[clusters.hydra]\n"
SIZE = "capacity = [{ from = 2023-01-01, cores = 10 }]\n"
STATES = "select month, is_partial, is_provisional, round(utilization_pct) from utilization order by month"


def steady(first, last, every=HOUR, **details):
    """Jobs that hold 4 cores without a break, each for one step."""
    one = job(0, first, cores=4, **details)
    starts = range(at(first), at(last), every)
    return [one._replace(number=start // 60, submitted=start, started=start, ended=start + every) for start in starts]


def sacct(name, jobs, first, last):
    """As sacct does, it lists every job that overlaps the window, with its true end."""
    since, until = at(first), at(last)
    return {f"slurm_sacct/{name}": log("slurm_sacct", [j for j in jobs if j.submitted < until and j.ended > since])}


def lsf_log(name, jobs):
    return {f"lsf_acct/{name}": lsf(*jobs)}


def states(cluster, *months):
    return [row[1:] for row in cluster.rows(STATES) if row[0] in months]


def test_one_months_export_closes_and_the_month_before_is_partial(site):
    site.write("corehours.toml", f'currency = "EUR"\n{HYDRA}{SIZE}rates = [{{ from = 2024-01-01, core_hour = 1 }}]')
    jobs = [*steady("2024-01-01", "2024-05-01"), job(1, "2024-02-20", 480)]
    write_cluster(site, "hydra", sacct("march", jobs, "2024-03-01", "2024-04-01"))
    assert site.objections("2024-03") == []
    assert states(site, "2024-02", "2024-03") == [(True, True, None), (False, False, 43)]
    assert site.rows("select month, is_partial from charges order by 1") == [("2024-02", True), ("2024-03", False)]
    assert site.value("select unrated_core_hours from utilization where month = '2024-02'") == 240
    shown = site.command("report", "group-hours", "--month", "2024-02").out
    assert "≥240.00" in shown
    assert "hydra has no records from 2024-02-01 to 2024-03-01" in shown


def test_a_month_that_was_never_exported_is_not_idle_until_that_is_acknowledged(site):
    site.write("corehours.toml", HYDRA + SIZE)
    for name, first, last in (("january", "2024-01-01", "2024-02-01"), ("march", "2024-03-01", "2024-04-01")):
        write_cluster(site, "hydra", sacct(name, steady("2024-01-01", "2024-04-01"), first, last))
    quarter = "report", "utilization", "--period", "quarter", "--to", "2024-03"
    (row,) = site.read().records(*quarter)
    assert (row["utilization_pct"], row["is_partial"]) == (40, True)
    assert site.rows("select started_at::date, ended_at::date from coverage") == [
        (date(2024, 1, 1), date(2024, 2, 1)),
        (date(2024, 3, 1), date(2024, 4, 1)),
    ]
    (objection,) = site.objections("2024-02")
    assert objection in with_only(site).command("status").out
    assert re.search(r"sacct .*--starttime 2024-0[12]-\d\dT.* > FILE && corehours add FILE --cluster hydra", objection)
    acknowledge(site, re.search(r"acknowledge (\w+)", objection)[1], "It stood idle")
    assert states(site, "2024-02") == [(False, False, 0)]


FROM_MID_MARCH = lsf_log("log", steady("2024-03-16", "2024-04-10"))


@pytest.mark.parametrize(
    ("cluster", "is_partial"),
    [
        (SITE.of(FROM_MID_MARCH, settings=SIZE), True),
        (SITE.of(FROM_MID_MARCH, settings=SIZE.replace("2023-01-01", "2024-03-16")), False),
    ],
)
def test_a_log_that_begins_in_mid_month(cluster, is_partial):
    assert states(cluster, "2024-03") == [(is_partial, is_partial, 40)]
    days = cluster.records("report", "utilization", "--month", "2024-03", "--period", "day")
    assert [row["utilization_pct"] for row in days[14:17]] == [None, 40, 40]


@SITE.given(
    sacct("march", [*steady("2024-03-01", "2024-05-01"), job(1, "2024-03-25", 480)], "2024-03-01", "2024-03-30"),
    settings=SIZE,
)
def test_one_late_end_does_not_carry_an_export_past_its_window(cluster):
    assert states(cluster, "2024-03", "2024-04") == [(False, True, 42), (False, True, None)]


@SITE.given(
    sacct("20240402T000000Z.from-20240201T000000Z.txt", steady("2024-03-01", "2024-03-31"), "2024-03-01", "2024-04-02")
)
def test_a_collected_export_reaches_to_the_end_of_its_window(cluster):
    assert states(cluster, "2024-03") == [(False, False, None)]


def with_the_last_running(jobs):
    last = slurm(jobs[-1]).replace(f"|{jobs[-1].ended}|", "|Unknown|").replace("COMPLETED", "RUNNING")
    return {"slurm_sacct/march": log("slurm_sacct", jobs[:-1]) + last}


@SITE.given(with_the_last_running(steady("2024-03-01", "2024-03-31T23:00")))
def test_an_export_that_was_made_before_the_months_end_does_not_reach_it(cluster):
    assert states(cluster, "2024-03") == [(False, True, None)]


UNTIL_SIX, FROM_TWO = lsf(*steady("2024-03-01", "2024-03-10T06:00")), lsf(*steady("2024-03-10T14:00", "2024-04-10"))


def two_files(first, second, settings=""):
    return SITE.of({f"lsf_acct/{first}": UNTIL_SIX, f"lsf_acct/{second}": FROM_TWO}, settings=SIZE + settings)


@pytest.mark.parametrize(
    ("cluster", "is_partial"),
    [
        (two_files("older", "newer"), True),
        (two_files("acct-20240310", "acct-20240311"), False),
        (two_files("acct-20240309", "acct-20240311"), True),
        (two_files("older", "newer", "downtime = [{ from = 2024-03-10T06:00:00, to = 2024-03-10T14:00:00 }]"), False),
        (SITE.of({"lsf_acct/one": UNTIL_SIX + FROM_TWO}, settings=SIZE), False),
    ],
)
def test_eight_hours_between_two_files(cluster, is_partial):
    assert states(cluster, "2024-03")[0][0] == is_partial


def with_a_quiet_weekend(first, last):
    since, until = at("2024-03-09"), at("2024-03-10T23:00")
    return [each for each in steady(first, last) if not since <= each.ended < until]


@SITE.given(
    lsf_log("log.1", with_a_quiet_weekend("2024-03-01", "2024-03-29T06:00")),
    lsf_log("log", steady("2024-04-03T18:00", "2024-05-10")),
)
def test_a_hole_across_a_months_end_is_not_closed_from_both_sides(cluster):
    assert states(cluster, "2024-03", "2024-04") == [(True, True, None)] * 2


@SITE.given(
    sacct(
        "20240329T060000Z.from-20240301T000000Z.txt",
        with_a_quiet_weekend("2024-03-01", "2024-04-05"),
        "2024-03-01",
        "2024-03-29T06:00",
    )
)
def test_an_export_reaches_no_further_than_its_name_says(cluster):
    assert states(cluster, "2024-03") == [(False, True, None)]


def of_lyra(jobs):
    header, *lines = log("slurm_sacct", jobs).splitlines()
    return {"slurm_sacct/both": "".join([f"Cluster|{header}\n", *(f"lyra|{line}\n" for line in lines)])}


LYRA = SITE.of(settings='scheduler_names = ["lyra"]')


@SITE.given(
    of_lyra(steady("2024-03-01", "2024-03-15")),
    sacct("20240502T000000Z.from-20240301T000000Z.txt", steady("2024-03-01", "2024-05-02"), "2024-03-01", "2024-05-02"),
)
def test_a_window_covers_no_other_cluster_than_its_own_and_those_in_it(cluster):
    ends_in_march = "select ended_at < '2024-04-01' from coverage"
    assert (cluster.value(ends_in_march), LYRA.value(ends_in_march)) == (False, True)


@SITE.given(
    lsf_log("acct-20240308", steady("2024-03-01", "2024-03-08T23:00")),
    lsf_log("acct-20240309", []),
    lsf_log("acct-20240310", steady("2024-03-10", "2024-04-10")),
)
def test_empty_daily_files_count_as_days(cluster):
    assert states(cluster, "2024-03") == [(False, False, None)]


@SITE.given(lsf_log("log.1", steady("2024-03-01", "2024-04-02")), lsf_log("log", steady("2024-04-03", "2024-04-20")))
def test_a_hole_just_after_a_month_may_hold_its_jobs(cluster):
    assert states(cluster, "2024-03") == [(False, True, None)]
    assert "its evidence breaks off on 2024-04-02" in "".join(cluster.objections("2024-03"))


SPRING = steady("2024-03-01", "2024-04-10")


def with_a_job_of(hours, settings=""):
    return SITE.of(lsf_log("log", [*SPRING, job(1, "2024-03-02", hours)]), settings=settings)


@pytest.mark.parametrize(
    ("cluster", "is_provisional"),
    [(with_a_job_of(480), True), (with_a_job_of(480, "settle_days = 7"), False), (with_a_job_of(24), False)],
)
def test_a_log_settles_when_its_long_jobs_have_had_time_to_end(cluster, is_provisional):
    assert states(cluster, "2024-03") == [(False, is_provisional, None)]


def totals(hours_by_day):
    files = {}
    for day, hours in hours_by_day.items():
        listing = f'LastUpdate = {at(day)}\nName1 = "group_bio.ada@example.org"\nAccountingGroup1 = "group_bio"\n'
        listing += f"BeginUsageTime1 = 1600000000\nWeightedAccumulatedUsage1 = {hours * HOUR}.0\nNumSubmittors = 1\n"
        files[f"htcondor_userprio/{day}.txt"] = listing
    return files


def history(jobs):
    return {"htcondor_history/history": log("htcondor_history", jobs)}


@SITE.given(
    sacct("spring", steady("2024-03-01", "2024-05-01"), "2024-03-01", "2024-05-01"),
    totals({"2024-03-01": 100, "2024-04-01": 600}),
)
def test_two_schedulers_on_a_cluster_add_up_and_each_must_reach_the_months_end(cluster):
    assert states(cluster, "2024-03", "2024-04") == [(False, False, None), (True, True, None)]
    in_march = {group: hours for (month, group), hours in cluster.hours().items() if month == "2024-03"}
    assert in_march == {"orchid": 2976, "group_bio": 500}


def with_a_total_of(hours):
    return SITE.of(history(SPRING), totals({"2024-03-01": 100, "2024-04-01": 100 + hours, "2024-04-10": 964 + hours}))


@pytest.mark.parametrize(("cluster", "is_partial"), [(with_a_total_of(3200), False), (with_a_total_of(3400), True)])
def test_a_month_is_partial_if_evidence_that_is_not_counted_has_clearly_more(cluster, is_partial):
    assert states(cluster, "2024-03") == [(is_partial, is_partial, None)]
    assert ("its counters give" in "".join(cluster.objections("2024-03"))) == is_partial


@SITE.given(
    history(steady("2024-03-01", "2024-04-01T02:00")),
    totals({"2024-03-01": 100, "2024-04-01": 3100, "2024-04-20": 5000}),
)
def test_totals_that_go_on_do_not_settle_a_history_that_has_stopped(cluster):
    assert states(cluster, "2024-03") == [(False, True, None)]


def test_a_late_cluster_is_named_by_totals_and_budgets_and_keeps_its_pace(site):
    site.write(LSF_LOG, lsf(*steady("2024-03-01", "2024-04-20")))
    site.write("raw/lyra/lsf_acct/lsb.acct", lsf(*steady("2024-03-01", "2024-03-31", group="fern", user="ada")))
    site.write("allocations.csv", "group,name,from,to,amount,unit\nfern,a,2024-03-01,2024-12-31,5808,core_hours")
    assert site.read().rows("select used, runs_out_on, is_partial, missing_records from budgets") == [
        (2880, date(2024, 4, 30), True, "lyra has no records since 2024-03-31")
    ]
    asked = "report", "group-hours", "--month", "2024-04", "--by", "group"
    assert [row["is_partial"] for row in site.records(*asked)] == [True]
    assert [row["is_partial"] for row in site.records(*asked, "--cluster", "hydra")] == [False]
    assert "lyra has no records since 2024-03-31" in site.command(*asked).out


def test_activity_compares_only_whole_months_of_the_same_clusters(site):
    site.write(LSF_LOG, lsf(*steady("2023-02-10", "2024-04-20", every=DAY)))
    site.write("raw/lyra/lsf_acct/lsb.acct", lsf(*steady("2024-03-01", "2024-04-20", every=DAY, user="ada")))

    built = with_only(site.read(), "group_hours", "user_hours")

    def year_before(month, *more):
        rows = built.records("report", "activity", "--period", "month", "--month", month, *more)
        return [row["core_hours_year_before"] for row in rows]

    assert (year_before("2024-02"), year_before("2024-03")) == ([None], [None])
    assert year_before("2024-03", "--by", "cluster") == [2976, None]


def test_a_share_is_of_all_use_of_the_rows_clusters_whatever_is_filtered_out(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05", 1), job(2, "2024-03-05", 3, group="fern")))
    site.write("raw/lyra/lsf_acct/lsb.acct", lsf(job(3, "2024-03-06", 6, group="fern")))

    built = with_only(site.read(), "group_hours")

    def shares(*more):
        return [row["share_pct"] for row in built.records("report", "group-hours", *more)]

    assert shares("--where", "group=orchid") == shares("--group", "orchid") == [25]
    assert shares("--where", "group=orchid", "--by", "group") == [10]
    assert (
        shares("--where", "cluster=hydra", "--by", "group") == shares("--cluster", "hydra", "--by", "group") == [75, 25]
    )
    assert shares("--cluster", "hydra", "--measure", "jobs") == [50, 50]


@pytest.mark.parametrize("seed", matrix(range(3)))
def test_every_month_called_final_has_its_true_hours(site, seed):
    rng, first, last = random.Random(seed), at("2024-01-01"), at("2024-09-01")
    jobs = []
    for start in range(first, last, HOUR):
        began, wall = start + rng.randrange(600), rng.choice([60, 900, 1800, rng.randrange(6 * DAY)])
        jobs.append(job(len(jobs) + 1, "2024-01-01")._replace(submitted=began, started=began, ended=began + wall))
    cuts = sorted(rng.sample(range(first + 2 * DAY, last - DAY, 2 * DAY), 15))
    windows = list(zip([first, *cuts], [*cuts, last], strict=True))
    for number in rng.sample(range(len(windows)), len(windows) - 2):
        since, until = windows[number]
        ended = [each for each in jobs if since <= each.ended < until]
        overlapping = [each for each in jobs if each.submitted < until and each.ended >= since]
        site.write(f"raw/lsf/lsf_acct/export-{number}", lsf(*ended))
        site.write(f"raw/slurm/slurm_sacct/export-{number}", log("slurm_sacct", overlapping))
    final = site.read().rows("select cluster, month, core_hours from utilization where not is_provisional")
    assert all(0 < [row[0] for row in final].count(cluster) < 8 for cluster in ("lsf", "slurm"))
    for cluster, month, hours in final:
        since, until = at(f"{month}-01"), at(f"2024-{int(month[5:]) + 1:02}-01")
        held = [max(min(each.ended, until) - max(each.started, since), 0) for each in jobs]
        assert hours == pytest.approx(sum(held) / HOUR), (cluster, month)


AROUND_A_HOLE = lsf_log("log.0", steady("2024-02-01", "2024-03-10"))
AROUND_A_HOLE |= lsf_log("log.1", steady("2024-03-20", "2024-05-10"))
IN_THE_HOLE = lsf_log("log.2", steady("2024-03-10", "2024-03-20"))


@SITE.given(AROUND_A_HOLE, IN_THE_HOLE, settings=SIZE, name="hydra")
def test_filling_a_hole_and_forgetting_the_file_give_what_a_cold_run_does(site, cluster):
    def tables(built):
        columns = "columns(lambda name: name <> 'marks')"  # other cases of the shared site hold the same runs
        names = ("utilization", "group_hours", "coverage")
        return [built.rows(f"select {columns} from {name} order by all") for name in names]

    site.write("corehours.toml", HYDRA + SIZE)
    write_cluster(site, "hydra", AROUND_A_HOLE)
    with_the_hole = tables(site.read())
    write_cluster(site, "hydra", IN_THE_HOLE)
    assert tables(site.read()) == tables(cluster) != with_the_hole
    assert tables(forget(site, "raw/hydra/lsf_acct/log.2")) == with_the_hole


MARCH_PROFILE = moab({"optics": [3600.0] * 240 + [0] * 24 + [3600.0] * 480}, at("2024-03-01"), HOUR, processors=10)
AROUND_A_DAY = {
    f"moab_profile/{first}.xml": moab({"optics": [3600.0] * 24 * days}, at(first), HOUR)
    for first, days in (("2024-03-01", 10), ("2024-03-12", 20))
}


@pytest.mark.parametrize(
    ("cluster", "is_partial"),
    [
        (SITE.of({"moab_profile/idle.xml": MARCH_PROFILE}), False),
        (SITE.of({"moab_profile/lost.xml": MARCH_PROFILE.replace('IC="60*744"', 'IC="60*240,0*24,60*480"')}), True),
        (SITE.of(AROUND_A_DAY), True),
    ],
)
def test_a_day_that_moab_lost_or_no_profile_has_is_a_hole_but_an_idle_one_is_not(cluster, is_partial):
    assert cluster.rows("select core_hours, is_partial from group_hours") == [(720, is_partial)]
