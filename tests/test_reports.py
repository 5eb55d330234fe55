"""`explain`, roll-ups and exports."""

import csv
import io
import json
import random
import shutil
from collections import Counter

import duckdb
import openpyxl
import pytest

from tests.support.commands import with_only
from tests.support.sites import LSF_LOG, TrialSite, job, lsf, random_jobs

HOSTILE = [
    "=1+1",
    "@cmd",
    "</script><img src=x onerror=alert(1)>",
    "\x1b[2J[bold]x",
    "'; drop table usage; --",
    "../../up",
    "a\r=1",
]


def test_explain_adds_up_for_each_kind_of_evidence(site):
    site, kinds = with_only(site.copy_case("evidence").read(), "group_hours"), set()
    for (month, cluster, group), hours in site.hours().items():
        rows = site.records("explain", "--month", month, "--group", group, "--cluster", cluster)
        parts = [row["core_hours"] for row in rows]
        assert (sum(parts), parts) == (pytest.approx(hours), sorted(parts, reverse=True))
        kinds |= {row["evidence"] for row in rows}
    assert kinds == {"jobs", "profiles", "counters", "snapshots"}


def test_explain_prints_original_records_after_the_logs_are_gone(site):
    small, large = lsf(job(1, "2024-03-05", name="two\nlines")), lsf(job(2, "2024-03-05", cores=4))
    site.write(LSF_LOG, small)
    site.read().append(LSF_LOG, lsf(job(3, "2024-03-05", user="kit")) + large)
    site = with_only(site.read(), "usage")
    shutil.rmtree(site.root / "raw")
    assert (
        site.command("explain", "--month", "2024-03", "--group", "orchid", "--user", "wren", "--raw").out
        == large + small
    )


@pytest.fixture(scope="module")
def organised(tmp_path_factory):
    site = TrialSite(tmp_path_factory.mktemp("organised"))
    site.write("corehours.toml", "fiscal_year_start = 3")
    site.write(
        "groups.csv",
        "group_name,Department,Cost centre,from\ngroup0,Physics,007,\ngroup0,Biology,007,2024-02-15\ngroup1,,NA,\n",
    )
    site.write(LSF_LOG, lsf(*random_jobs(random.Random(1), 60)))
    site.write("raw/lyra/lsf_acct/log", lsf(job(1, "2024-02-14", hours=72, group="group0")))
    return with_only(site.read(), "group_hours")


@pytest.mark.parametrize(
    ("by", "period"),
    [
        *(("department", period) for period in ("month", "quarter", "year", "fiscal-year")),
        *(("cost-centre", "month"), ("cluster", "quarter"), ("user", "year"), ("queue", "fiscal-year")),
        ("group,department", "quarter"),
    ],
)
def test_every_roll_up_adds_up_to_group_hours(organised, by, period):
    rows = organised.records("report", "group-hours", "--by", by, "--period", period)
    sums = [sum(row[measure] or 0 for row in rows) for measure in ("core_hours", "jobs")]
    assert sums == pytest.approx(organised.rows("select sum(core_hours), sum(jobs) from group_hours")[0])


def test_a_group_that_moves_is_split_and_one_with_no_row_is_shown(organised):
    rows = organised.records("report", "group-hours", "--by", "department", "--cluster", "lyra")
    assert {row["department"]: row["core_hours"] for row in rows} == {"Physics": 24, "Biology": 48}
    assert {row["cost_centre"] for row in organised.records("report", "group-hours", "--by", "cost_centre")} == {
        *("007", "NA", "(not in groups.csv)")
    }


def test_wide_has_groups_down_and_periods_across(organised):
    rows = organised.records("report", "group-hours", "--wide", "--period", "fiscal-year")
    expected = Counter()
    for (month, _, group), hours in organised.hours().items():
        expected[group, "FY2023/24" if month < "2024-03" else "FY2024/25"] += hours
    assert {(row["group_name"], year): row[year] for row in rows for year in list(row)[1:]} == pytest.approx(expected)


def test_a_workbook_has_numbers_formats_and_totals(organised, tmp_path):
    organised.command("report", "group-hours", "--output", tmp_path / "hours.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "hours.xlsx", data_only=True).active
    heading, first, *_, total = (cell for cell in sheet["D"] if cell.value is not None)
    assert (heading.value, first.data_type, first.number_format, sheet.freeze_panes) == (
        "core_hours",
        "n",
        "#,##0.00",
        "A2",
    )
    assert total.value == pytest.approx(sum(organised.hours().values()))
    organised.command("explain", "--month", "2024-02", "--group", "group0", "--output", tmp_path / "jobs.xlsx")
    assert openpyxl.load_workbook(tmp_path / "jobs.xlsx").active["M2"].is_date


def test_hostile_names_stay_text(site, tmp_path):
    site.write(LSF_LOG, lsf(*(job(number, "2024-03-05", group=name) for number, name in enumerate(HOSTILE, 1))))
    site.read()

    assert {row["group_name"] for row in site.records("report", "group-hours")} == set(HOSTILE)
    cells = {
        row["group_name"]
        for row in csv.DictReader(io.StringIO(site.command("report", "group-hours", "--format", "csv").out))
    }
    assert cells == {"'=1+1", "'@cmd", *HOSTILE[2:]}
    assert "'=1+1" in site.command("explain", "--month", "2024-03", "--group", "=1+1", "--format", "csv").out
    assert "\\x1b[2J[bold]x" in site.command("report", "group-hours").out
    assert len(site.records("report", "group-hours", "--group", HOSTILE[4], "--by", "user")) == 1

    site.command("report", "group-hours", "--output", tmp_path / "hours.xlsx")
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "hours.xlsx").active["C"][:-1]} == {"s"}

    written = site.command("statement", "--month", "2024-03").out.split()
    assert sorted(map(str, (site.root / "statements/2024-03").iterdir())) == sorted(written)
    for page in ("reports/index.html", *written):
        assert "<img src=x" not in (site.build("report_page").root / page).read_text()
    assert json.dumps(HOSTILE[0]) in (site.root / "reports/index.html").read_text()


def test_a_roll_up_of_one_group_keeps_its_share_and_its_clusters_state(site):
    site.write(LSF_LOG, lsf(job(1, "2024-01-05"), job(2, "2024-03-05", cores=3, group="fern"), job(3, "2024-04-02")))
    site = with_only(site.read(), "group_hours")
    first = site.records("report", "group-hours", "--group", "orchid", "--period", "quarter")[0]
    assert (first["period"], first["share_pct"], first["is_provisional"]) == ("2024-Q1", 25, True)


def test_a_roll_up_gives_the_same_digits_every_time(organised):
    answers = {
        organised.command("report", "group-hours", "--by", "user", "--period", "year", "--format", "csv").out
        for _ in range(8)
    }
    assert len(answers) == 1


def test_parquet_is_written_as_parquet_with_its_marks(example, tmp_path):
    example.command(
        "report", "group-hours", "--by", "cluster", "--month", "2026-02", "--output", tmp_path / "a.parquet"
    )
    rows = duckdb.sql(f"select cluster, marks from '{tmp_path}/a.parquet' where marks like 'core_hours≈%'").fetchall()
    assert [cluster for cluster, _ in rows] == ["lyra"]


def test_a_mark_belongs_to_its_figure_and_a_sum_that_lacks_a_measure_says_whose(example):
    asked = ("report", "group-hours", "--by", "department", "--month", "2026-02")
    printed = example.command(*asked, "--columns", "department,core_hours,gpu_hours,energy_kwh").out
    (total,) = (line.split() for line in printed.splitlines() if line.startswith("total"))
    assert [cell.rstrip("0123456789,.") for cell in total[1:]] == ["≈", "", "≥≤"]
    assert "energy_kwh lacks some or all hours of hydra, lyra, orion, vela" in printed and "(internal)" in printed


def test_a_mistyped_cluster_is_said_and_ended_budgets_are_folded_away(example):
    assert "did you mean 'cygnus'" in example.command("report", "group-hours", "--cluster", "cygnis").out
    printed = example.command("report", "budgets").out
    assert "12 more have ended" in printed and "2025-12-31" not in printed


def test_activity_by_a_column_of_the_groups_adds_up(example):
    (whole,) = example.records("report", "activity", "--from", "2026-01")
    parts = example.records("report", "activity", "--from", "2026-01", "--by", "department")
    assert len(parts) > 1 and sum(row["core_hours"] for row in parts) == pytest.approx(whole["core_hours"])


def test_a_wide_export_and_the_year_before_keep_their_marks(example):
    asked = ("--by", "cluster", "--wide", "--month", "2026-02", "--format", "csv")
    assert "Not exact in lyra: 2026-02≈\n" in example.command("report", "group-hours", *asked).err
    (row,) = example.records("report", "activity", "--from", "2026-01", "--to", "2026-02")
    assert "core_hours_year_before≈" in row["marks"]


def test_a_new_queue_is_averaged_over_the_days_since_it_began(example):
    def of_h100(by):
        asked = ("--by", by, "--period", "year", "--to", "2025-12", "--cluster", "cygnus")
        (row,) = (row for row in example.records("report", "demand", *asked) if row[by] == "h100")
        return round(row["gpus_waiting"], 2), round(row["waiting_cores_pct"], 1)

    assert of_h100("queue") == of_h100("gpu_type") == (5.19, 45.2)


@pytest.mark.parametrize("by", [(), ("--by", "group"), ("--by", "department"), ("--by", "queue")], ids=" ".join)
def test_charges_say_which_hours_are_estimates(example, by):
    rows = example.records("report", "charges", "--month", "2026-02", *by)
    assert {"core_hours≈", None} == {row["marks"] for row in rows}
