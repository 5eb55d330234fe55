"""Closing a month, and what happens to it afterwards. The site bills 10.00 a month, from January to May."""

import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from corehours.billing.statements.statement import write_statements
from corehours.engine.files import read_footer
from corehours.engine.parquet import write_rows
from corehours.health.readiness import objections
from corehours.reports.hours.models import GROUP_HOURS
from tests.support.sites import LSF_LOG, job, lsf
from tests.support.starting import copied, starting_site

RATES = 'currency = "EUR"\n[clusters.hydra]\nrates = [{}]\n'


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    with starting_site(tmp_path_factory) as site:
        site.write("corehours.toml", RATES.format("{ from = 2024-01-01, core_hour = 0.10 }"))
        site.write(LSF_LOG, lsf(*(job(month, f"2024-{month:02}-10", cores=100) for month in range(1, 6))))
        return site.run()


@pytest.fixture(scope="module")
def closed_in_february(tmp_path_factory, start):
    """January is left out."""
    with starting_site(tmp_path_factory, like=start) as site:
        return site.close("2024-02").run()


@pytest.fixture
def priced(start, site):
    return copied(start, site)


def lines(site, month):
    return site.rows(
        f"select group_name, kind, for_month, core_hours, amount::varchar from charges "
        f"where month = '{month}' order by all"
    )


def test_a_site_without_rates_or_closed_months_has_no_charges(priced):
    assert priced.rows("from charges")
    priced.write("corehours.toml", "")
    left = priced.read().versions("reports/charges", "reports/restatements")
    assert {Path(name).name for name in left} == {"empty.parquet"}


def test_a_late_log_and_a_late_credit_are_billed_once_at_the_months_own_rates(priced):
    assert priced.objections("2024-01") == []
    priced.close("2024-01")
    (statement,) = write_statements(priced.site, ["2024-01"], "orchid", None)
    as_issued = statement.read_text()

    priced.write("raw/hydra/lsf_acct/late", lsf(job(9, "2024-01-20", cores=50)))
    priced.write("credits.csv", "month,group,amount,reason\n2024-01,orchid,2.50,outage\n")
    priced.write("corehours.toml", RATES.format("{ from = 2024-01-01, core_hour = 0.20 }"))
    priced.close("2024-02")

    assert lines(priced, "2024-02") == [
        ("orchid", "adjustment", "2024-01", 50, "5.00"),
        ("orchid", "adjustment", "2024-01", None, "-2.50"),
        ("orchid", "usage", "2024-02", 100, "20.00"),
    ]
    assert lines(priced, "2024-03") == [("orchid", "usage", "2024-03", 100, "20.00")]
    assert [(row["issued_core_hours"], row["core_hours"]) for row in priced.records("report", "restatements")] == [
        (100, 150)
    ]
    assert [
        row["job_id"] for row in priced.records("explain", "--month", "2024-01", "--group", "orchid", "--since-close")
    ] == ["9"]
    priced.command("statement", "--month", "2024-01")
    assert statement.read_text() == as_issued


def test_months_close_in_order_and_once(start, closed_in_february):
    assert "could then never be billed; close 2024-01 first" in "".join(objections(start.site, "2024-02"))
    for month, message in (
        ("2024-02", "never changes"),
        ("2024-01", "next one is 2024-03"),
        ("2024-04", "next one is 2024-03"),
    ):
        assert message in closed_in_february.command("close", month, "--force", "because", status=1).err


def test_months_before_the_first_closed_one_say_that_they_are_not_billed(closed_in_february, site):
    assert "extras.csv" not in closed_in_february.command("status").out
    copied(closed_in_february, site)
    assert site.value("select note from charges where month = '2024-01'").startswith("Not billed")
    assert site.rows("select distinct month from journal order by 1") == [(f"2024-0{month}",) for month in range(2, 6)]
    site.append(LSF_LOG, lsf(job(21, "2024-01-06", 7)))
    site.run()
    for printed in (site.command("status").out, site.command("close", "2024-03", "--dry-run", "--force", "x").err):
        assert re.search("2024-01: 7.0 core-hours of orchid .* extras.csv", printed)


def test_close_waits_for_a_silent_cluster_unless_it_is_retired(priced):
    priced.write("raw/lyra/lsf_acct/log", lsf(job(1, "2023-12-05")))
    assert "lyra is provisional" in "".join(priced.objections("2024-01"))
    priced.append("corehours.toml", "[clusters.lyra]\ncapacity = [{ from = 2024-01-01, cores = 0 }]")
    assert priced.objections("2024-01") == []


def test_hours_closed_without_a_rate_keep_the_first_one_they_are_billed_at(priced):
    priced.write("corehours.toml", RATES.format("{ from = 2024-02-01, core_hour = 1 }"))
    priced.close("2024-01").write("corehours.toml", RATES.format("{ from = 2024-01-01, core_hour = 1 }"))
    priced.close("2024-02").write("corehours.toml", RATES.format("{ from = 2024-01-01, core_hour = 5 }"))
    assert priced.read().value("select sum(amount) from charges where for_month = '2024-01'") == 100


def test_a_draft_statement_goes_when_its_group_has_no_hours_left(priced):
    assert priced.command("statement", "--month", "2024-01").out == f"{priced.root}/statements/2024-01/orchid.html\n"
    priced.write("users.csv", "user,group\nwren,fern")
    write_statements(priced.read().site, ["2024-01"], None, None)
    assert list(priced.versions("statements")) == ["statements/2024-01/fern.html"]


def test_close_refuses_reports_that_do_not_add_up_even_by_force(priced):
    path = priced.root / "reports/group_hours/2024-01.parquet"
    footer, rows = read_footer(path), pq.read_table(path)
    write_rows(path, GROUP_HOURS, [rows, rows], footer.fingerprint)
    assert (
        "has 200.000000 core-hours, the ledger 100" in priced.command("close", "2024-01", "--force", "x", status=1).err
    )
    assert not (priced.root / "closed").exists()
