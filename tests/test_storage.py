"""Storage, from readings to bills. The right values of the plain cases are in tests/cases/storage."""

import json
import sys
from datetime import date, timedelta
from decimal import Decimal

import pytest

from corehours.coverage.file_systems import FileSystem, series_of
from corehours.graph import public_steps
from corehours.pages.writing import group_pages
from corehours.publishing.metrics import gauges_of
from scripts.invented import at, mmrepquota
from tests.support.billing import ALLOCATIONS, cells_of
from tests.support.erasure import erase, traces
from tests.support.sites import CASES, LSF_LOG, job, lsf

TIB, TIB_IN_KIB = 2**40, 2**30
FOLDER = "raw/work/storage_quotas"
HEADER = "read_at,group_name,user_name,used_bytes,quota_bytes\n"
SETTINGS = 'currency = "EUR"\n[clusters.work]\nrates = [{ from = 2024-01-01, tib_month = 10 }]\n'
APRIL = "from storage where month = '2024-04'"


def readings(tib=3, group="optics", user="", first="2024-04-01", days=70, quota=0):
    """Daily rows of CSV, by default from April into June."""
    dates = (date.fromisoformat(first) + timedelta(count) for count in range(days))
    return "".join(f"{day},{group},{user},{int(tib * TIB)},{quota * TIB}\n" for day in dates)


def holding(site, *rows, settings=SETTINGS):
    site.write("corehours.toml", settings)
    site.write(f"{FOLDER}/readings.csv", HEADER + "".join(rows))
    return site


def april(site):
    return dict(site.read().rows(f"select group_name, tib_months {APRIL}"))


def acknowledge(site, objection):
    site.command("acknowledge", objection.partition("acknowledge ")[2][:10], "--reason", "known")


def read_on(days, today):
    return FileSystem("work", series_of({day: {""} for day in days}, today), today)


def test_a_change_from_monthly_to_daily_readings_leaves_the_past_as_it_was():
    monthly = [date(2023, month, 1) for month in range(1, 13)]
    daily = [date(2024, 1, 1) + timedelta(count) for count in range(90)]
    assert read_on((*monthly, *daily), today=daily[-1]).holes == []


def test_days_before_between_and_after_readings_are_unknown():
    days = [date(2024, 4, day) for day in (3, 4, 5, 6, 20)]
    holes = read_on(days, today=date(2024, 4, 30)).holes
    assert [(each.first.day, each.last.day, each.is_growing) for each in holes] == [
        (1, 2, False),
        (13, 19, False),
        (27, 29, True),
    ]


def test_an_unfinished_month_reaches_to_today_and_is_not_partial(site, monkeypatch):
    monkeypatch.setenv("COREHOURS_NOW", "2024-04-10T12:00:00Z")
    holding(site, readings(days=8)).read()
    assert site.rows("select month, tib_months, is_provisional, is_partial from storage") == [
        ("2024-04", 1, True, False)
    ]
    assert site.objections("2024-04") == ["work is provisional: the month is not over"]


def test_a_hole_is_marked_everywhere_and_holds_up_the_close_until_it_is_acknowledged(site):
    holding(site, readings(days=4), readings(first="2024-04-21", days=50)).run()
    assert site.rows(f"select tib_months, marks {APRIL}") == [(2, "tib_months≥ peak_tib≥")]
    for arguments in (["storage"], ["storage", "--by", "group"], ["charges"], ["charges", "--by", "group"]):
        printed = site.command("report", *arguments, "--month", "2024-04").out
        assert "≥2.00" in printed and "no readings for the days from 2024-04-11 to 2024-04-20" in printed
    (objection,) = site.objections("2024-04")
    acknowledge(site, objection)
    assert site.objections("2024-04") == []
    site.close("2024-04").command("statement", "--month", "2024-04")
    assert "work ≥2.00 – ≥3.00 –" in cells_of((site.root / "statements/2024-04/optics.html").read_text())


def test_a_file_system_that_has_fallen_silent_holds_up_later_months_until_it_is_retired(site):
    holding(site, readings(days=24)).close("2024-04")
    (objection,) = site.objections("2024-05")
    assert "work has no readings for the days since 2024-05-01" in objection
    acknowledge(site, objection)
    assert site.objections("2024-05") == []


def test_a_rejected_line_makes_the_month_partial(site):
    holding(site, readings(days=1), "2024-04-01,neuro,,4T,\n", readings(first="2024-04-02")).read()
    assert site.rows(f"select is_partial {APRIL}") == [(True,)]
    assert "1 rejected, from line 3" in site.objections("2024-04")[0]


def test_of_a_days_listings_each_owners_last_counts_and_bytes_count_once(site):
    for hour, owners in {
        "01": [("GRP", "optics", 9 * TIB_IN_KIB, 0), ("GRP", "neuro", 30 * TIB_IN_KIB, 0)],
        "02": [("GRP", "optics", 60 * TIB_IN_KIB, 0)],
        "03": [("USR", "ada", 90 * TIB_IN_KIB, 0)],
    }.items():
        site.write(f"{FOLDER}/quotas-20240430T{hour}00.txt", mmrepquota(owners))
    site.write(f"{FOLDER}/early.csv", HEADER + readings(first="2024-04-30", days=1))
    assert april(site) == {"neuro": 1, "optics": 2}


def test_a_users_quotas_in_several_filesets_add_up(site):
    header, row = mmrepquota([("USR", "ada", 30 * TIB_IN_KIB, 0)]).splitlines(keepends=True)
    site.write(
        f"{FOLDER}/2024-04-30.txt", header + row.replace("off:::", "off:1:a:") + row.replace("off:::", "off:2:b:")
    )
    assert april(site) == {"unassigned": 2}
    assert "work 2024-04: 2.00 TiB-months are unassigned" in "".join(site.objections("2024-04"))


def test_two_file_systems_in_one_cluster_add_up_and_hold_up_the_close(site):
    for device in ("one", "two"):
        site.write(f"{FOLDER}/{device}-2024-04-30.txt", mmrepquota([("GRP", "optics", 30 * TIB_IN_KIB, 0)], device))
    assert april(site) == {"optics": 2}
    assert "work adds up the file systems one, two" in "".join(site.objections("2024-04"))


def test_a_day_is_of_the_sites_zone(site):
    rows = f"2024-03-31T22:30:00Z,optics,,{30 * TIB},\n2024-04-01T22:30:00Z,optics,,0,\n"
    assert april(holding(site, rows, settings='timezone = "Europe/Berlin"')) == {"optics": 1}


def test_aliases_users_csv_and_internal_give_the_group(site):
    rows = readings(group="OPT", user="ada"), readings(group="", user="ben"), readings(group="root", user="root")
    holding(site, *rows, settings=SETTINGS + 'internal = [{ account = "root" }]\n[aliases]\nopt = "optics"\n')
    site.write("users.csv", "user_name,group_name,from\nBen,optics,\nBen,neuro,2024-04-11\n")
    assert april(site) == {"optics": 4, "neuro": 2, "(internal)": 3}
    assert site.rows("select group_name, amount from charges where month = '2024-04'") == [
        ("neuro", 20),
        ("optics", 40),
    ]


def test_prices_factors_departments_and_funds_change_within_a_month(site):
    settings = SETTINGS.replace("}]", "}, { from = 2024-04-11, tib_month = 20 }]")
    factor = 'factors = [{ from = 2024-01-01, groups = { department = "Firm" }, times = 2 }]\n'
    holding(site, readings(), settings=settings + factor)
    site.write("groups.csv", "group_name,department,from\noptics,Physics,\noptics,Firm,2024-04-21\n")
    site.write("funding.csv", "group,fund,share_pct,from,to\noptics,A,100,,2024-04-10\noptics,B,100,2024-04-11,\n")
    assert site.read().rows("select fund, amount from journal where month = '2024-04'") == [("A", 10), ("B", 60)]
    for _ in ("open", "closed"):
        asked = "--month", "2024-04", "--by", "department"
        bills = site.records("report", "charges", *asked)
        assert [(row["department"], row["tib_months"], float(row["amount"])) for row in bills] == [
            ("Firm", 1, 40),
            ("Physics", 2, 30),
        ]
        held = site.records("report", "storage", *asked)
        assert [(row["department"], row["tib_months"]) for row in held] == [("Physics", 2), ("Firm", 1)]
        if not (site.root / "closed/2024-04").exists():
            site.close("2024-04")


def test_a_peak_is_of_one_day_and_a_quota_that_some_owners_lack_is_marked(site):
    holding(site, readings(6, days=10, quota=9), readings(3, "neuro", first="2024-04-11", days=51)).read()
    (row,) = site.records("report", "storage", "--by", "cluster", "--period", "quarter", "--to", "2024-05")
    assert (row["tib_months"], row["peak_tib"], row["quota_tib_months"], row["marks"]) == (7, 6, 3, "quota_tib_months≥")


def test_storage_without_a_price_is_not_taken_to_be_free(site):
    holding(site, readings(quota=4), readings(group="neuro"), settings=SETTINGS.replace("tib_", "quota_tib_")).read()
    assert site.rows("select group_name, amount from charges where month = '2024-04'") == [
        ("neuro", None),
        ("optics", 40),
    ]
    assert site.objections("2024-04") == [
        "work: 3.00 TiB-months are unpriced; add a `tib_month` to its `rates`, even if 0"
    ]


def test_a_budget_of_storage_is_drawn_on_and_foreseen_without_rates(site, monkeypatch):
    monkeypatch.setenv("COREHOURS_NOW", "2024-04-30T12:00:00Z")
    holding(site, readings(days=30), settings="")
    site.write("allocations.csv", ALLOCATIONS + "optics,Grant,2024-04-01,2024-12-31,4.5,tib_months,,,,\n")
    ((used, runs_out_on),) = site.read().rows("select used, runs_out_on from budgets")
    assert (used, runs_out_on) == (pytest.approx(3), date(2024, 5, 15))


def test_a_late_reading_for_a_closed_month_is_adjusted_once(site):
    holding(site, readings()).close("2024-04")
    site.write(f"{FOLDER}/late.csv", HEADER + f"2024-04-15T18:00,optics,,{6 * TIB},\n")
    adjustments = "select month, tib_months, amount, note from charges where kind = 'adjustment'"
    expected = [("2024-05", pytest.approx(0.1), Decimal(1), "storage of 2024-04 changed after it closed")]
    assert site.read().rows(adjustments) == expected
    late = site.command("explain", "--month", "2024-04", "--group", "optics", "--since-close", "--raw").out
    assert late == f"2024-04-15T18:00,optics,,{6 * TIB},\n"
    assert site.close("2024-05").rows(adjustments) == expected


def test_explain_traces_a_charge_to_its_lines(site):
    site.copy_case("storage").read()
    asked = "explain", "--month", "2026-04", "--group", "optics", "--cluster"
    rows = site.records(*asked, "work")
    assert (len(rows), sum(row["amount"] for row in rows)) == (30, pytest.approx(30))
    assert (rows[0]["source_file"], rows[0]["source_line"]) == (f"{FOLDER}/mmrepquota-2026-04-01.txt", 4)
    assert site.command(*asked, "work", "--raw").out.count("FILESET:1:optics") == 6
    listing = (site.root / "raw/scratch/storage_quotas/lfs-2026-04-01.txt").read_text().splitlines(keepends=True)
    assert site.command(*asked, "scratch", "--raw").out == "".join(listing[:4]) * 6


def test_erase_removes_a_user_from_every_form_and_keeps_totals(site):
    holding(site, readings(user="annika", days=3), readings(user="ben", days=3))
    owners = [("USR", "annika", TIB_IN_KIB, 0), ("GRP", "annika", TIB_IN_KIB, 0), ("GRP", "optics", TIB_IN_KIB, 0)]
    site.write("raw/gpfs/storage_quotas/2024-04-01.txt", mmrepquota(owners))
    listing = "Disk quotas for usr annika (uid 70123):\nFilesystem kbytes quota\n /lustre 999 0 0 - 1 0 0 -\n"
    site.write("raw/lustre/storage_quotas/2024-04-01.txt", listing)
    record = {"mountpoint": "/home", "pi": "optics", "dt": "2024-04-01T00:00:00Z", "logical_usage": TIB}
    for indent in (None, 1):
        records = [record | {"user": user} for user in ("ben", "annika")]
        site.write(f"raw/home{indent}/storage_quotas/april.json", json.dumps(records, indent=indent))
    site.write(LSF_LOG, lsf(job(1, "2024-04-05", user="annika", group="annika")))
    totals = "select cluster, tib_months from storage order by all"
    before = site.close("2024-04").rows(totals)
    assert len(before) == 6 and traces(site.root, "annika", "70123")
    assert erase(site, "annika").rows(totals) == before
    assert traces(site.root, "annika", "70123") == []


def test_a_file_system_and_a_cluster_do_not_make_each_other_late(site):
    site.write(LSF_LOG, lsf(job(1, "2024-04-05"), job(2, "2024-05-20")))
    of_hours = ["group_hours", "utilization", "coverage"]
    before = site.run().tables(of_hours), site.objections("2024-04")
    assert {"storage", "storage_usage", "storage_quotas"}.isdisjoint(step.name for step in public_steps(site.site))
    holding(site, readings(first="2024-02-01", days=300), settings="")
    assert {"storage", "storage_usage", "storage_quotas"} <= {step.name for step in public_steps(site.site)}
    assert (site.run().tables(of_hours), site.objections("2024-04")) == before
    assert "work" not in site.command("report", "group-hours", "--by", "group").out


def test_missing_readings_do_not_mark_the_hours_on_a_bill(site):
    site.write(LSF_LOG, lsf(job(1, "2024-04-01", 7, group="optics"), job(2, "2024-05-20", group="optics")))
    rates = "[clusters.hydra]\nrates = [{ from = 2024-01-01, core_hour = 1 }]"
    holding(site, readings(days=4), settings=SETTINGS + rates).read()
    for asked in ((), ("--by", "group")):
        printed = site.command("report", "charges", "--month", "2024-04", *asked).out
        assert "≥1.00" in printed and " 7.00" in printed and "≥7.00" not in printed


def test_a_groups_page_has_only_its_own_storage(site):
    pages = dict(group_pages(holding(site, readings(), readings(group="neuro")).run().site, None))
    assert pages.keys() == {"optics", "neuro"} and "neuro" not in pages["optics"]


def test_metrics_have_this_month_and_the_latest_reading(site, monkeypatch):
    monkeypatch.setenv("COREHOURS_NOW", "2024-04-30T12:00:00Z")
    gauges = {each.name: each.samples for each in gauges_of(holding(site, readings(days=24)).run().site)}
    assert gauges["storage_tib_months"] == [({"month": "2024-04", "cluster": "work", "group": "optics"}, 3)]
    feed = {"cluster": "work", "format": "storage_quotas"}
    assert gauges["feed_latest_record_timestamp_seconds"] == [(feed, at("2024-04-24"))]


def test_a_growing_file_gives_what_one_run_would(site):
    holding(site, readings(days=10)).read()
    site.append(f"{FOLDER}/readings.csv", readings(6, first="2024-04-11"))
    assert april(site) == {"optics": 5}


@pytest.mark.parametrize("form", ["work/storage_quotas/mmrepquota", "scratch/storage_quotas/lfs"])
def test_collect_files_what_a_command_lists_and_nothing_that_is_refused(site, tmp_path, form, monkeypatch):
    monkeypatch.setenv("COREHOURS_NOW", "2024-04-01T03:00:00Z")
    listing = tmp_path / "listing"
    listing.write_text("mmrepquota: permission denied\n")
    command = [sys.executable, "-c", f"print(open({str(listing)!r}).read())"]
    site.write("corehours.toml", f'[clusters.work]\nsources = [{{ format = "storage_quotas", command = {command} }}]')
    assert "nothing was filed" in site.command("collect", status=1).err
    listing.write_text((CASES / f"storage/raw/{form}-2026-04-01.txt").read_text())
    assert site.command("collect").out == f"{FOLDER}/collected/2024-04/20240401T030000Z.txt\n"
    assert april(site).keys() == {"optics", "neuro"}


def test_an_owner_that_readings_lack_for_a_while_holds_up_the_close_until_acknowledged(site):
    lasers = readings(group="lasers", days=9), readings(group="lasers", first="2024-04-17", days=54)
    (objection,) = holding(site, readings(), *lasers).read().objections("2024-04")
    assert "from 2024-04-10 to 2024-04-16 lack owners of lasers" in objection
    assert site.rows(f"select distinct is_partial, is_provisional {APRIL}") == [(True, True)]
    acknowledge(site, objection)
    assert not site.objections("2024-04")
    assert site.read().rows(f"select distinct is_partial, is_provisional {APRIL}") == [(False, False)]


@pytest.mark.parametrize(("lost_digits", "is_doubted"), [(0, False), (1, True), (9, True)])
def test_a_last_figure_that_may_be_cut_off_is_doubted(site, lost_digits, is_doubted):
    rows = readings(days=30).replace(",0\n", "\n")
    site.write(f"{FOLDER}/a.csv", HEADER.replace(",quota_bytes", "") + rows[: -1 - lost_digits])
    assert site.read().rows("select code, source_line from problems") == [("cut_reading", 31)] * is_doubted
    assert site.rows(f"select 'tib_months≥' in concat(marks) {APRIL}") == [(is_doubted,)]


def test_a_site_with_storage_alone_prints_its_latest_month(site):
    printed = holding(site, readings(days=24)).command("run").out
    assert "optics" in printed and "3.00" in printed and "The full report is" in printed


def test_erase_counts_each_days_record_of_a_listing_that_did_not_change(site):
    for day in (1, 2, 3):
        site.write(f"{FOLDER}/2024-04-0{day}.txt", mmrepquota([("USR", "annika", TIB_IN_KIB, 0)]))
    assert "in 3 record(s)" in site.run().command("erase", "annika", "--dry-run").out


def listing(*rows):
    header = "mmrepquota::HEADER:version:reserved:reserved:filesystemName:quotaType:id:name:blockUsage:blockQuota:"
    lines = [f"{header}blockLimit:filesUsage:"]
    lines += [f"mmrepquota::0:1:::work:{kind}:{n}:{name}:{TIB_IN_KIB}:0:0:1:" for n, (kind, name) in enumerate(rows)]
    return "\n".join(lines) + "\n"


def test_a_root_fileset_alone_does_not_displace_the_groups(site):
    site.write(f"{FOLDER}/2024-04-01.txt", listing(("FILESET", "root"), ("GRP", "optics")))
    assert april(site).keys() == {"optics"}


def test_metrics_have_the_latest_readings_and_hide_a_user_whom_only_they_name(site):
    site.write(f"{FOLDER}/2024-04-01.txt", listing(("FILESET", "yorick"), ("USR", "yorick")))
    (held,) = (each for each in gauges_of(site.read().site) if each.name == "storage_peak_tib")
    assert [(labels["month"], labels["group"], tib) for labels, tib in held.samples] == [("2024-04", "(user)", 1)]


def by_day(site, owners_on, device="work", cluster="work"):
    """Daily listings from April into June."""
    for day in (date(2024, 4, 1) + timedelta(count) for count in range(70)):
        if text := owners_on(day):
            site.write(f"raw/{cluster}/storage_quotas/{device}-{day}.txt", text)


def test_a_quota_that_an_owner_lacks_for_a_while_is_missing_though_it_has_another(site):
    header, row = mmrepquota([("GRP", "optics", TIB_IN_KIB, 0)]).splitlines(keepends=True)
    first, second = row.replace("off:::", "off:1:a:"), row.replace("off:::", "off:2:b:")
    by_day(site, lambda day: header + first + second * (not date(2024, 4, 21) <= day <= date(2024, 5, 4)))
    assert "from 2024-04-21 to 2024-05-04 lack owners of optics" in site.command("run").err
    marked = "select month from storage where 'tib_months≥' in marks and month < '2024-06'"
    assert site.rows(marked) == [("2024-04",), ("2024-05",)]
    (line,) = (each for each in site.command("status").out.splitlines() if "lack owners" in each)
    acknowledge(site, line)
    assert site.rows(marked) == []


def named(device, *days):
    """A TiB of optics on a file system, in CSV that names it. Days count from 1 April."""
    return "".join(f"{date(2024, 4, 1) + timedelta(count)},optics,{TIB},{device}\n" for count in days)


def holding_named(site, *rows):
    site.write(f"{FOLDER}/named.csv", "read_at,group_name,used_bytes,file_system\n" + "".join(rows))
    return site.read()


def test_a_file_system_that_is_read_less_often_than_another_of_its_cluster_stands_between(site):
    for device, every in (("one", 1), ("two", 7)):
        text = mmrepquota([("GRP", "optics", TIB_IN_KIB, 0)], device)
        by_day(site, lambda day, text=text, every=every: text * ((day.toordinal() - 1) % every == 0), device)
    assert site.read().rows(f"select tib_months, is_partial {APRIL}") == [(2, False)]


def test_a_hole_in_one_of_a_clusters_file_systems_names_it(site):
    holding_named(site, named("one", *range(70)), named("two", *range(4), *range(20, 70)))
    assert site.rows(f"select round(tib_months * 30), is_partial {APRIL}") == [(50, True)]
    hole, mixed = sorted(site.objections("2024-04"), reverse=True)
    assert "no readings of two for the days from 2024-04-11 to 2024-04-20" in hole and "adds up" in mixed


def test_a_file_system_that_is_retired_beside_another_leaves_later_months_whole(site, monkeypatch):
    monkeypatch.setenv("COREHOURS_NOW", "2024-06-09T12:00:00Z")
    holding_named(site, named("one", *range(70)), named("two", *range(9)))
    (objection,) = site.objections("2024-05")
    acknowledge(site, objection)
    assert site.read().rows("select month, is_partial from storage order by 1") == [
        ("2024-04", True),
        ("2024-05", False),
        ("2024-06", False),
    ]


@pytest.mark.parametrize(
    ("former", "later", "days"), [("old", "new", 10), ("", "new", 10), ("old", "", 10), ("old", "new", 11)]
)
def test_a_file_system_that_seems_to_change_its_name_counts_once_and_is_asked_about(site, former, later, days):
    holding_named(site, named(former, *range(days)), named(later, *range(10, 70)))
    figures = "select tib_months, is_partial from storage where month < '2024-06'"
    (objection,) = site.objections("2024-05")
    assert site.rows(figures) == [(1, True)] * 2 and "for the same file system" in objection
    acknowledge(site, objection)
    assert (site.rows(figures), site.objections("2024-04")) == ([(1, False)] * 2, [])


def test_readings_that_name_no_file_system_do_not_replace_a_named_one_in_silence(site):
    holding_named(site, named("home", *range(70)), named("", *range(0, 20, 7)))
    assert site.rows("select is_partial from storage where month < '2024-06' order by month") == [(True,), (False,)]
    (objection,) = site.objections("2024-04")
    assert "takes the readings that name none for the same file system as those of home" in objection


def test_two_clusters_share_readings_though_only_one_names_their_file_system(site):
    site.write("raw/copy/storage_quotas/a.csv", HEADER + readings(1))
    (objection,) = holding_named(site, named("home", *range(70))).objections("2024-04")
    assert "copy and work count the same readings" in objection


def test_several_figures_for_one_time_make_an_estimate_of_each_month_that_they_stand_in(site):
    twice = readings(1, first="2024-04-29", days=1) + readings(2, first="2024-04-29", days=1)
    holding(site, readings(first="2024-03-01", days=59), twice, readings(first="2024-05-03", days=60)).read()
    marked = "select month from storage where 'tib_months≈' in marks order by 1"
    assert site.rows(marked) == [("2024-04",), ("2024-05",)]
    site.command("acknowledge", site.value("select problem_id from problems"), "--reason", "the last is right")
    assert site.read().rows(marked) == []


def test_readings_that_two_clusters_have_are_upper_bounds_and_hold_up_the_close(site):
    holding(site, readings(), settings="")
    site.write("raw/copy/storage_quotas/a.csv", HEADER + readings(first="2024-04-01", days=35))
    site.write("raw/other/storage_quotas/a.csv", HEADER + readings(4))
    marked = f"select cluster {APRIL} and 'tib_months≤' in marks order by all"
    assert site.read().rows(marked) == [("copy",), ("work",)]
    (objection,) = site.objections("2024-04")
    assert "copy and work count the same readings" in objection
    acknowledge(site, objection)
    assert (site.rows(marked), site.objections("2024-04")) == ([], [])


def test_readings_that_two_clusters_have_make_bounds_of_bills_and_budgets(site):
    holding(site, readings(quota=4), settings=SETTINGS.replace("}]", ", quota_tib_month = 1 }]"))
    site.write("raw/copy/storage_quotas/a.csv", HEADER + readings())
    site.write("allocations.csv", ALLOCATIONS + "optics,Grant,2024-04-01,2024-12-31,45,tib_months,,,,\n")
    assert site.read().rows("select is_overcounted from budgets") == [(True,)]
    for is_closed in (False, True):
        if is_closed:
            site.command("close", "2024-04", "--force", "to try it")
        own = "where month = '2024-04' and cluster = 'work'"
        assert site.rows(f"select marks from charges {own}") == [("tib_months≤",)]
        assert site.rows(f"select marks from charge_lines {own}") == [("quantity≤",)] * 2
        for by in ((), ("--by", "group"), ("--by", "user")):
            printed = site.command("report", "charges", "--month", "2024-04", "--cluster", "work", *by).out
            assert "≤3.00" in printed and "≤ Two clusters count the same readings." in printed
        site.command("statement", "--month", "2024-04")
        shown = cells_of((site.root / "statements/2024-04/optics.html").read_text())
        assert {"TiB-months of quota (work) ≤4.00 1.00 4.00", "work ≤3.00 ≤4.00 ≤3.00 –"} <= set(shown)


def test_a_user_who_changes_group_within_a_day_counts_once_and_one_in_two_groups_twice(site):
    def at_hour(hour, rows):
        return "".join(f"{row[:10]}T{hour}:00{row[10:]}" for row in rows.splitlines(keepends=True))

    moving = at_hour(12, readings(user="ada", days=11)), at_hour(18, readings(3, "neuro", "ada", "2024-04-11", 60))
    in_both = at_hour(12, readings(user="ben")), at_hour(18, readings(3, "neuro", "ben"))
    query = "select user_name, round(sum(tib_months), 9) from storage_usage where month = '2024-04' group by all"
    assert dict(holding(site, *moving, *in_both).read().rows(query)) == {"ada": 3, "ben": 6}


@pytest.mark.parametrize(("earlier_days", "is_doubted"), [(0, False), (5, True)])
def test_a_new_owners_figure_at_a_files_bare_end_is_doubted_unless_all_owners_are_new(site, earlier_days, is_doubted):
    rows = readings(days=earlier_days).replace(",0\n", "\n") + "2024-04-06,neuro,,3298534883"
    site.write(f"{FOLDER}/a.csv", HEADER.replace(",quota_bytes", "") + rows)
    assert site.read().rows("select code from problems") == [("cut_reading",)] * is_doubted
