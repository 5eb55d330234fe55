"""Time for which there are no records is unknown, not idle."""

import random
import re
from datetime import date

import pytest

from scripts.invented import at, log
from tests.support.sites import LSF_LOG, TrialSite, job, lsf

HOUR, DAY = 3600, 86400
SIZE = "[clusters.hydra]\ncapacity = [{ from = 2023-01-01, cores = 10 }]\n"
STATES = "select month, is_partial, is_provisional, round(utilization_pct) from utilization order by month"


def steady(first, last, every=HOUR, **details):
    """Jobs that hold 4 cores without a break, each for one step."""
    starts = range(at(first), at(last), every)
    return [
        job(start // 60, first, cores=4, **details)._replace(submitted=start, started=start, ended=start + every)
        for start in starts
    ]


def sacct(site, name, jobs, first, last):
    """As sacct does, it lists every job that overlaps the window, with its true end."""
    listed = [each for each in jobs if each.submitted < at(last) and each.ended > at(first)]
    site.write(f"raw/hydra/slurm_sacct/{name}", log("slurm_sacct", listed))


def states(site, *months):
    return [row[1:] for row in site.read().rows(STATES) if row[0] in months]


def test_one_months_export_closes_and_the_month_before_is_partial(site):
    site.write("corehours.toml", f'currency = "EUR"\n{SIZE}rates = [{{ from = 2024-01-01, core_hour = 1 }}]')
    sacct(site, "march", [*steady("2024-01-01", "2024-05-01"), job(1, "2024-02-20", 480)], "2024-03-01", "2024-04-01")
    assert site.objections("2024-03") == []
    assert states(site, "2024-02", "2024-03") == [(True, True, None), (False, False, 43)]
    assert site.rows("select month, is_partial from charges order by 1") == [("2024-02", True), ("2024-03", False)]
    assert site.value("select unrated_core_hours from utilization where month = '2024-02'") == 240
    shown = site.command("report", "group-hours", "--month", "2024-02").out
    assert "≥240.00" in shown
    assert "hydra has no records from 2024-02-01 to 2024-03-01" in shown


def test_a_month_that_was_never_exported_is_not_idle_until_that_is_acknowledged(site):
    site.write("corehours.toml", SIZE)
    for name, first, last in (("january", "2024-01-01", "2024-02-01"), ("march", "2024-03-01", "2024-04-01")):
        sacct(site, name, steady("2024-01-01", "2024-04-01"), first, last)
    quarter = "report", "utilization", "--period", "quarter", "--to", "2024-03"
    (row,) = site.read().records(*quarter)
    assert (row["utilization_pct"], row["is_partial"]) == (40, True)
    assert site.rows("select started_at::date, ended_at::date from coverage") == [
        (date(2024, 1, 1), date(2024, 2, 1)),
        (date(2024, 3, 1), date(2024, 4, 1)),
    ]
    (objection,) = site.objections("2024-02")
    assert objection in site.command("status").out
    assert re.search(r"sacct .*--starttime 2024-0[12]-\d\dT.* > FILE && corehours add FILE --cluster hydra", objection)
    site.command("acknowledge", re.search(r"acknowledge (\w+)", objection)[1], "--reason", "It stood idle")
    assert states(site, "2024-02") == [(False, False, 0)]


@pytest.mark.parametrize(("born", "is_partial"), [("2023-01-01", True), ("2024-03-16", False)])
def test_a_log_that_begins_in_mid_month(site, born, is_partial):
    site.write("corehours.toml", SIZE.replace("2023-01-01", born))
    site.write(LSF_LOG, lsf(*steady("2024-03-16", "2024-04-10")))
    assert states(site, "2024-03") == [(is_partial, is_partial, 40)]
    days = site.records("report", "utilization", "--month", "2024-03", "--period", "day")
    assert [row["utilization_pct"] for row in days[14:17]] == [None, 40, 40]


def test_one_late_end_does_not_carry_an_export_past_its_window(site):
    site.write("corehours.toml", SIZE)
    sacct(site, "march", [*steady("2024-03-01", "2024-05-01"), job(1, "2024-03-25", 480)], "2024-03-01", "2024-03-30")
    assert states(site, "2024-03", "2024-04") == [(False, True, 42), (False, True, None)]


def test_a_collected_export_reaches_to_the_end_of_its_window(site):
    sacct(
        site,
        "20240402T000000Z.from-20240201T000000Z.txt",
        steady("2024-03-01", "2024-03-31"),
        "2024-03-01",
        "2024-04-02",
    )
    assert states(site, "2024-03") == [(False, False, None)]


def test_an_export_that_was_made_before_the_months_end_does_not_reach_it(site):
    jobs = steady("2024-03-01", "2024-03-31T23:00")
    last = log("slurm_sacct", jobs[-1:]).splitlines()[1].replace(f"|{jobs[-1].ended}|", "|Unknown|")
    site.write(
        "raw/hydra/slurm_sacct/march", log("slurm_sacct", jobs[:-1]) + last.replace("COMPLETED", "RUNNING") + "\n"
    )
    assert states(site, "2024-03") == [(False, True, None)]


@pytest.mark.parametrize(
    ("names", "settings", "is_partial"),
    [
        (("older", "newer"), "", True),
        (("acct-20240310", "acct-20240311"), "", False),
        (("acct-20240309", "acct-20240311"), "", True),
        (("older", "newer"), "downtime = [{ from = 2024-03-10T06:00:00, to = 2024-03-10T14:00:00 }]", False),
        (("one", "one"), "", False),
    ],
)
def test_eight_hours_between_two_files(site, names, settings, is_partial):
    site.write("corehours.toml", SIZE + settings)
    parts = lsf(*steady("2024-03-01", "2024-03-10T06:00")), lsf(*steady("2024-03-10T14:00", "2024-04-10"))
    for name, part in zip(names, parts, strict=True):
        site.write(f"raw/hydra/lsf_acct/{name}", "".join(parts) if name == "one" else part)
    assert states(site, "2024-03")[0][0] == is_partial


def with_a_quiet_weekend(first, last):
    return [each for each in steady(first, last) if not at("2024-03-09") <= each.ended < at("2024-03-10T23:00")]


def test_a_hole_across_a_months_end_is_not_closed_from_both_sides(site):
    site.write(f"{LSF_LOG}.1", lsf(*with_a_quiet_weekend("2024-03-01", "2024-03-29T06:00")))
    site.write(LSF_LOG, lsf(*steady("2024-04-03T18:00", "2024-05-10")))
    assert states(site, "2024-03", "2024-04") == [(True, True, None)] * 2


def test_an_export_reaches_no_further_than_its_name_says(site):
    jobs = with_a_quiet_weekend("2024-03-01", "2024-04-05")
    sacct(site, "20240329T060000Z.from-20240301T000000Z.txt", jobs, "2024-03-01", "2024-03-29T06:00")
    assert states(site, "2024-03") == [(False, True, None)]


def test_a_window_covers_no_other_cluster_than_its_own_and_those_in_it(site):
    site.write("corehours.toml", '[clusters.lyra]\nscheduler_names = ["lyra"]')
    header, *lines = log("slurm_sacct", steady("2024-03-01", "2024-03-15")).splitlines()
    site.write("raw/hydra/slurm_sacct/both", "".join([f"Cluster|{header}\n", *(f"lyra|{line}\n" for line in lines)]))
    sacct(
        site,
        "20240502T000000Z.from-20240301T000000Z.txt",
        steady("2024-03-01", "2024-05-02"),
        "2024-03-01",
        "2024-05-02",
    )
    assert site.read().rows("select cluster, ended_at < '2024-04-01' from coverage") == [
        ("hydra", False),
        ("lyra", True),
    ]


def test_empty_daily_files_count_as_days(site):
    site.write("raw/hydra/lsf_acct/acct-20240308", lsf(*steady("2024-03-01", "2024-03-08T23:00")))
    site.write("raw/hydra/lsf_acct/acct-20240309", "")
    site.write("raw/hydra/lsf_acct/acct-20240310", lsf(*steady("2024-03-10", "2024-04-10")))
    assert states(site, "2024-03") == [(False, False, None)]


def test_a_hole_just_after_a_month_may_hold_its_jobs(site):
    site.write(f"{LSF_LOG}.1", lsf(*steady("2024-03-01", "2024-04-02")))
    site.write(LSF_LOG, lsf(*steady("2024-04-03", "2024-04-20")))
    assert states(site, "2024-03") == [(False, True, None)]
    assert "its evidence breaks off on 2024-04-02" in "".join(site.objections("2024-03"))


@pytest.mark.parametrize(
    ("long_hours", "settings", "is_provisional"), [(480, "", True), (480, "settle_days = 7", False), (24, "", False)]
)
def test_a_log_settles_when_its_long_jobs_have_had_time_to_end(site, long_hours, settings, is_provisional):
    site.write("corehours.toml", settings)
    site.write(LSF_LOG, lsf(*steady("2024-03-01", "2024-04-10"), job(1, "2024-03-02", long_hours)))
    assert states(site, "2024-03") == [(False, is_provisional, None)]


def totals(site, **hours_by_day):
    for day, hours in hours_by_day.items():
        listing = f'LastUpdate = {at(day)}\nName1 = "group_bio.ada@example.org"\nAccountingGroup1 = "group_bio"\n'
        listing += f"BeginUsageTime1 = 1600000000\nWeightedAccumulatedUsage1 = {hours * HOUR}.0\nNumSubmittors = 1\n"
        site.write(f"raw/hydra/htcondor_userprio/{day}.txt", listing)


def test_two_schedulers_on_a_cluster_add_up_and_each_must_reach_the_months_end(site):
    sacct(site, "spring", steady("2024-03-01", "2024-05-01"), "2024-03-01", "2024-05-01")
    totals(site, **{"2024-03-01": 100, "2024-04-01": 600})
    assert states(site, "2024-03", "2024-04") == [(False, False, None), (True, True, None)]
    assert {key[2]: hours for key, hours in site.hours().items() if key[0] == "2024-03"} == {
        "orchid": 2976,
        "group_bio": 500,
    }


@pytest.mark.parametrize(("total", "is_partial"), [(3200, False), (3400, True)])
def test_a_month_is_partial_if_evidence_that_is_not_counted_has_clearly_more(site, total, is_partial):
    site.write("raw/hydra/htcondor_history/history", log("htcondor_history", steady("2024-03-01", "2024-04-10")))
    totals(site, **{"2024-03-01": 100, "2024-04-01": 100 + total, "2024-04-10": 964 + total})
    assert states(site, "2024-03") == [(is_partial, is_partial, None)]
    assert ("its counters give" in "".join(site.objections("2024-03"))) == is_partial


def test_totals_that_go_on_do_not_settle_a_history_that_has_stopped(site):
    site.write("raw/hydra/htcondor_history/history", log("htcondor_history", steady("2024-03-01", "2024-04-01T02:00")))
    totals(site, **{"2024-03-01": 100, "2024-04-01": 3100, "2024-04-20": 5000})
    assert states(site, "2024-03") == [(False, True, None)]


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

    def year_before(month, *more):
        rows = site.records("report", "activity", "--period", "month", "--month", month, *more)
        return [row["core_hours_year_before"] for row in rows]

    site.read().build("user_hours")
    assert (year_before("2024-02"), year_before("2024-03")) == ([None], [None])
    assert year_before("2024-03", "--by", "cluster") == [2976, None]


def test_a_share_is_of_all_use_of_the_rows_clusters_whatever_is_filtered_out(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05", 1), job(2, "2024-03-05", 3, group="fern")))
    site.write("raw/lyra/lsf_acct/lsb.acct", lsf(job(3, "2024-03-06", 6, group="fern")))

    def shares(*more):
        return [row["share_pct"] for row in site.records("report", "group-hours", *more)]

    site.read()
    assert shares("--where", "group=orchid") == shares("--group", "orchid") == [25]
    assert shares("--where", "group=orchid", "--by", "group") == [10]
    assert (
        shares("--where", "cluster=hydra", "--by", "group") == shares("--cluster", "hydra", "--by", "group") == [75, 25]
    )
    assert shares("--cluster", "hydra", "--measure", "jobs") == [50, 50]


@pytest.mark.parametrize("format_name", ["slurm_sacct", "lsf_acct"])
@pytest.mark.parametrize("seed", range(3))
def test_every_month_called_final_has_its_true_hours(site, format_name, seed):
    rng, first, last = random.Random(seed), at("2024-01-01"), at("2024-09-01")
    jobs = []
    for start in range(first, last, HOUR):
        began, wall = start + rng.randrange(600), rng.choice([60, 900, 1800, rng.randrange(6 * DAY)])
        jobs.append(job(len(jobs) + 1, "2024-01-01")._replace(submitted=began, started=began, ended=began + wall))
    cuts = sorted(rng.sample(range(first + 2 * DAY, last - DAY, 2 * DAY), 15))
    windows = list(zip([first, *cuts], [*cuts, last], strict=True))
    for number in rng.sample(range(len(windows)), len(windows) - 2):
        since, until = windows[number]
        listed = [each for each in jobs if since <= each.ended < until]
        if format_name == "slurm_sacct":
            listed = [each for each in jobs if each.submitted < until and each.ended >= since]
        site.write(f"raw/hydra/{format_name}/export-{number}", log(format_name, listed))
    final = site.read().rows("select month, core_hours from utilization where not is_provisional")
    assert 0 < len(final) < 8
    for month, hours in final:
        since, until = at(f"{month}-01"), at(f"2024-{int(month[5:]) + 1:02}-01")
        held = [max(min(each.ended, until) - max(each.started, since), 0) for each in jobs]
        assert hours == pytest.approx(sum(held) / HOUR), month


def test_filling_a_hole_and_forgetting_the_file_give_what_a_cold_run_does(site, tmp_path):
    parts = [("2024-02-01", "2024-03-10"), ("2024-03-20", "2024-05-10"), ("2024-03-10", "2024-03-20")]
    cold, seen = TrialSite(tmp_path / "cold"), []
    for each in (site, cold):
        each.write("corehours.toml", SIZE)
    for number, part in enumerate(parts):
        for each in (site, cold):
            each.write(f"{LSF_LOG}.{number}", lsf(*steady(*part)))
        seen.append(site.read().tables(["utilization", "group_hours", "coverage"]))
    assert seen[2] == cold.read().tables(list(seen[2])) != seen[1]
    site.command("forget", f"{LSF_LOG}.2")
    assert site.tables(list(seen[1])) == seen[1]
