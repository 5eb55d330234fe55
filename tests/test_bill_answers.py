"""What statements, `explain`, `quote` and `report` say of an open month's bill. No test changes the site."""

from datetime import datetime

import openpyxl
import pytest

from corehours.billing.statements.statement import HISTORY, _history, statements
from corehours.engine import database as db
from corehours.marks import mark_of_sum
from tests.support.billing import YEAR, Bills, card, cells_of, granted, used
from tests.support.sites import job, lsf
from tests.support.starting import starting_site
from tests.test_resources import HEADER, SACCT, record

GROUPS = """group,monthly_allowance,customer,from
orchid,50,,
fern,,academic,
fern,,industry,2024-03-01T05:00
"""
FACTORS = [
    'groups = { Customer = "industry" }, times = 3',
    'qos = "long", times = 2',
    'from = 2024-03-01T08:00:00, qos = "long", times = 1',
]
JOBS = [
    record(1, cores=4),  # covered by two allocations and an allowance
    record(2, cores=1, account="fern", qos="long"),  # under three factors in turn
    record(3, account="reed"),  # an advance covers this, and half of the next
    record(4, "2024-04-02", account="reed"),
    record(5, account="sedge", qos="high", user="lark"),  # at the plain rate, like those below
    record(6, account="moss", user="lark"),
    record(7, account="larch", qos="high"),
]
TASK = "JobID|JobIDRaw|User|Account|Submit|Start|End|NCPUS\n17_1|19|u|a|1709251200|1709251200|1709254800|2\n"


@pytest.fixture(scope="module")
def billed(tmp_path_factory):
    with starting_site(tmp_path_factory) as site:
        allocations = [f"orchid,Advance,{YEAR},12,money,,yes", f"orchid,Tier,{YEAR},15,core_hours,,yes"]
        granted(site, *allocations, f"reed,Advance,{YEAR},30,money,,yes", factors=FACTORS)
        site.write("groups.csv", GROUPS)
        site.write("funding.csv", "group,fund,share_pct\nsedge,007,100")
        site.write(SACCT, HEADER + "".join(JOBS))
        site.write(f"{SACCT}.task", TASK)
        return site.run()


def test_the_bars_of_a_statements_chart_have_their_marks():
    held = [
        ("2023-11", "birch", "fern", {"is_partial": True}),
        ("2023-12", "pine", "fern", {"is_partial": True}),  # a cluster that orchid does not use
        ("2024-01", "birch", "orchid", {"estimated_core_hours": 1}),  # as an earlier release closed it
        ("2024-02", "birch", "orchid", {"marks": "core_hours≥≤ jobs≈"}),
        ("2024-02", "elm", "orchid", {}),
        ("2024-03", "birch", "orchid", {"marks": "gpu_hours≥"}),
    ]
    rows = [{"month": at, "cluster": on, "group_name": of, "core_hours": 5} | more for at, on, of, more in held]
    view = db.Rows(HISTORY.types, [[row.get(name) for name in HISTORY.types] for row in rows])
    with db.opened({"history": view}) as database:
        bars = sorted((month, row) for (group, month), row in _history(database).items() if group == "orchid")
    shown = [f"{mark_of_sum('core_hours', [row])}{row['core_hours']:.0f}" for _, row in bars]
    assert shown == ["≥0", "0", "≈5", "≥≤10", "5"]


def test_charges_and_their_lines_have_the_marks_of_the_groups_hours(site):
    site.write("corehours.toml", card("core_hour = 1, gpu_hour = 10"))
    hours = {"month": "2024-03", "cluster": "birch", "group_name": "orchid", "marks": "core_hours≥≈ gpu_hours≤ jobs≥"}
    bills = Bills(site, used(gpus=1), used(group="fern"), group_hours=[hours])
    assert bills.rows("select group_name, marks from charges") == [
        ("fern", None),
        ("orchid", "core_hours≥≈ gpu_hours≤"),
    ]
    assert bills.rows("select measure, marks from charge_lines where marks is not null") == [
        ("core_hours", "quantity≥≈"),
        ("gpu_hours", "quantity≤"),
    ]


def test_a_bound_stays_on_a_bill_when_it_is_added_up_and_closed(site):
    site.write(
        "corehours.toml", card("core_hour = 1", more="[clusters.elm]\nrates = [{ from = 2024-01-01, core_hour = 1 }]")
    )
    for cluster in ("birch", "elm"):
        site.write(f"raw/{cluster}/lsf_acct/lsb.acct", lsf(job(1, "2024-03-01", hours=10, group="orchid")))
    site.run()
    for is_closed in (False, True):
        if is_closed:
            site.command("close", "2024-03", "--force", "because")
        for asked in (["charges"], ["charges", "--by", "user"], ["charge-lines"], ["charge-lines", "--by", "measure"]):
            assert all("≤" in row["marks"] for row in site.records("report", *asked, "--month", "2024-03"))
        page = statements(site.site, ["2024-03"], "orchid")["orchid"]
        assert all("≤" in row for row in cells_of(page) if "(birch)" in row) and "(birch)" in page


def test_a_statement_shows_the_marks_of_its_chart(billed, monkeypatch):
    bars = {("orchid", "2024-02"): {"core_hours": 1200, "marks": "core_hours≥"}}
    monkeypatch.setattr("corehours.billing.statements.statement._history", lambda database: bars)
    page = statements(billed.site, ["2024-03"], "orchid")["orchid"]
    assert "<span>≥1,200</span>" in page and "≥ a lower bound" in page


def test_a_statement_and_explain_say_what_each_allocation_covers(billed):
    rows = cells_of(statements(billed.site, ["2024-03"], "orchid")["orchid"])
    assert {"Tier: Core-hours covered 15.00 -1.00 -15.00", "Tier Core-hours 40.00 15.00 25.00 0.00 -15.00"} <= set(rows)
    assert "Tier covers 15.00 of the 40.00" in billed.command("explain", "--job", "1").out
    assert "Advance covers 12.00" in billed.command("explain", "--month", "2024-03", "--group", "orchid").out


def test_explain_prices_a_job_under_each_of_its_factors_and_names_them(billed):
    (row,) = billed.records("explain", "--month", "2024-03", "--group", "fern")
    assert (row["core_hours"], row["amount"]) == (10, 34)
    out = billed.command("explain", "--job", "2").out
    assert "core_hour = 1, from 2024-01-01" in out and "customer industry × 3" in out


def test_a_task_is_explained_by_its_own_number(billed):
    assert "17_1" in billed.command("explain", "--job", "19").out


def test_a_quote_says_what_would_be_owed(billed, tmp_path):
    (tmp_path / "card.toml").write_text(card("core_hour = 2"))
    (row,) = billed.records("quote", "--rates", tmp_path / "card.toml", "--from", "2024-04")
    assert [row[name] for name in ("amount", "quoted_amount", "owed", "quoted_owed")] == [20, 40, 10, 40]


def test_a_quote_changes_nothing_and_a_card_for_the_future_prices_the_past(billed, tmp_path):
    before, proposal = billed.versions("."), tmp_path / "proposal.toml"
    proposal.write_text(
        card("from = 2025-01-01, core_hour = 0.5", factors=['qos = "high", times = 3']).partition("\n")[2]
    )
    rows = billed.records("quote", "--rates", proposal, "--from", "2024-01", "--to", "2024-03")
    quoted = [(row["group_name"], row["amount"], row["quoted_amount"]) for row in rows]
    assert [row for row in quoted if row[0] in ("moss", "sedge")] == [("sedge", 20, 30), ("moss", 20, 10)]
    assert billed.versions(".") == before


def test_reports_are_narrowed_by_user_and_value_and_name_the_nearest(billed, tmp_path):
    assert [row["job_id"] for row in billed.records("report", "jobs", "--where", "qos=high", "--user", "lark")] == ["5"]
    for report in ("jobs", "group-hours", "charges"):
        assert "did you mean 'high'" in billed.command("report", report, "--where", "qos=hihg", "--format", "csv").err
    assert "given twice" in billed.command("report", "jobs", "--data", tmp_path, status=2).err


def test_a_funds_code_stays_text_in_a_roll_up(billed):
    rows = billed.records("report", "journal", "--period", "quarter", "--group", "sedge")
    assert [row["fund"] for row in rows] == ["007"]


def test_days_and_times_are_dates_in_a_workbook(billed, tmp_path):
    for arguments, name in ((("group-hours", "--period", "day"), "period"), (("jobs",), "started_at")):
        billed.command("report", *arguments, "--output", tmp_path / "a.xlsx")
        names, first, *_ = openpyxl.load_workbook(tmp_path / "a.xlsx").active.values
        assert first[names.index(name)] == datetime(2024, 3, 1)
