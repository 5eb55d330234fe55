"""The case `recharge`, as a Python program runs and reads it, and as reports show it."""

import subprocess
import sys

import openpyxl
import pytest

import corehours
from corehours.monitoring.last_build import read_last_build
from tests.support.matrices import matrix
from tests.support.sites import TESTS
from tests.support.starting import copied, starting_site
from tests.test_resources import figures


@pytest.fixture(scope="module")
def recharge(tmp_path_factory):
    with starting_site(tmp_path_factory) as site:
        return site.copy_case("recharge").run()


@pytest.mark.parametrize("is_built", matrix([True, False]))
def test_a_python_program_runs_a_site(recharge, site, is_built):
    site = copied(recharge, site).run() if is_built else site.copy_case("recharge")
    assert read_last_build(site.site).summary is None
    opened = corehours.open(site.root)
    opened.run()
    assert read_last_build(site.site).summary  # which only the command keeps
    assert opened.table("group_hours")["core_hours"].sum() == 10600


def test_a_python_program_reads_a_site(recharge):
    opened = corehours.open(recharge.root)
    assert opened.table("group_hours")["core_hours"].sum() == 10600
    arguments = ["--by", "qos", "--period", "week", "--where", "cluster=one"]
    report = opened.report("group-hours", by=["qos"], period="week", where={"cluster": "one"})
    assert report["core_hours"].tolist() == [
        row["core_hours"] for row in recharge.records("report", "group-hours", *arguments)
    ]
    by_qos = opened.report("group-hours", by="qos")
    assert opened.report("group-hours", by="qos", where={"qos": by_qos["qos"].unique()}).equals(by_qos)
    with pytest.raises(corehours.UsageError, match="no value for qos"):
        opened.report("group-hours", where={"qos": []})
    assert "Provisional" in opened.report("group-hours", wide=True).attrs["note"]
    assert opened.report("charges", by="group", month="2024-03")["amount"].sum() == pytest.approx(729)
    assert opened.query("select count(*) as n from jobs where qos = ?", ["high"])["n"].tolist() == [2]
    with pytest.raises(corehours.UsageError, match="did you mean 'usage'"):
        opened.table("usag")
    code = f"import corehours, sys; corehours.open({str(recharge.root)!r}).report('user-hours', 'user')"
    code += "; print('dagster' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=TESTS.parent, text=True) == "False\n"


def test_charges_roll_up_and_fund_codes_stay_text(recharge, tmp_path):
    assert figures(
        recharge, "charges", "--by", "customer", "--period", "year", names=["period", "customer", "amount"]
    ) == [
        ("2024", "(not in groups.csv)", 587),
        ("2024", "industry", 132),
        ("2024", "academic", 10),
    ]
    recharge.command("report", "journal", "--month", "2024-03", "--output", tmp_path / "journal.xlsx")
    assert "0041" in [cell.value for cell in openpyxl.load_workbook(tmp_path / "journal.xlsx").active["C"]]


def test_an_open_months_charges_are_not_called_provisional(recharge):
    out = recharge.command("report", "charges").out
    assert "Not closed yet" in out and "rovisional" not in out
