"""A closed month keeps its terms. New prices, late refunds and late logs reach it only as adjustments."""

from datetime import date
from decimal import Decimal

import pytest

from corehours.billing.closing.close import reprice
from tests.support.billing import YEAR, cells_of, granted, totals, warnings
from tests.support.starting import copied, edit, starting_site
from tests.test_resources import HEADER, SACCT, export, record

APRIL = "2024-04-02"
RATES = [
    "core_hour = 1",
    'account = "orchid", core_hour = 0.60',
    'account = "aspen", core_hour = 0.16666',
    'account = "hazel", core_hour = 0.33333, memory_gib_hour = 0.00125',
]
ALLOCATIONS = [
    f"reed,Tier,{YEAR},15,core_hours,,yes",
    f"sedge,Advance,{YEAR},30,money,,yes",
    f"aspen,Advance,{YEAR},1,money,,yes",
    "moss,year,2024-01,2024-12,100,Core hours",
]
JOBS = [  # of 20 core-hours each
    *(record(1, tres=",mem=1G"), record(2, APRIL)),
    *(record(3, account="reed"), record(4, APRIL, account="reed")),
    *(record(5, account="sedge"), record(6, APRIL, account="sedge")),
    *(record(7, account="hazel", tres=",mem=1G"), record(8, APRIL, account="hazel", tres=",mem=3G")),
    *(record(9, account="moss"), record(10, account="moss")),
    *(record(11, account="fern"), record(12, account="larch")),
    *(record(20 + number, account="aspen", user=f"user{number % 3}") for number in range(1, 5)),
]


@pytest.fixture(scope="module")
def march(tmp_path_factory):
    """March is closed. Each group has terms of its own, and a test looks at one or two."""
    with starting_site(tmp_path_factory) as site:
        granted(site, *ALLOCATIONS, rates=RATES, more="units = [{ from = 2024-01-01, core_hour = 1.0 }]\n")
        site.write("groups.csv", "group,monthly_allowance,email\nmoss,30,\nhazel,,head@example.org")
        site.write("funding.csv", "group,fund,share_pct\norchid,001,100")
        site.write("credits.csv", "month,group,amount,reason,cluster,job_id\n2024-03,aspen,,,birch,24\n")
        return export(site, *JOBS).close("2024-03").run()


@pytest.fixture(scope="module")
def april(tmp_path_factory, march):
    with starting_site(tmp_path_factory, like=march) as site:
        return site.close("2024-04")


@pytest.fixture
def closed(march, site):
    return copied(march, site)


def adjustments(site, columns):
    return site.rows(f"select {columns} from charges where kind = 'adjustment' order by all")


def owed(site, group):
    return site.rows(f"select month, sum(amount) from charges where group_name = '{group}' group by 1 order by 1")


def test_a_new_price_does_not_reach_a_closed_month_until_it_is_repriced(closed):
    edit(closed, "corehours.toml", "core_hour = 0.60", "core_hour = 0.06, memory_gib_hour = 0.1")
    edit(closed, "funding.csv", "001", "002")
    assert adjustments(closed.read(), "amount") == []
    assert "-9.80" in closed.command("reprice", "2024-03", "--reason", "a typing error").out
    assert "a typing error" in closed.value("select note from charges where kind = 'adjustment'")
    adjusting = "where month = '2024-04' and for_month = '2024-03' order by all"
    lines = closed.rows(f"select quantity, unit_price, amount::double from charge_lines {adjusting}")
    assert lines == [(-20, 0.6, -12), (10, 0.1, 1), (20, 0.06, 1.2)]
    assert closed.rows(f"select fund, amount::double from journal {adjusting}") == [("001", -12), ("002", 2.2)]
    as_issued = "select kind, amount from charges where month = '2024-03' and group_name = 'orchid'"
    assert closed.rows(as_issued) == [("usage", 12)]


def test_a_closed_month_keeps_its_allocations_until_it_is_repriced(closed):
    edit(closed, "allocations.csv", f"Tier,{YEAR},15", f"Tier,{YEAR},30").run()
    assert owed(closed, "reed") == [("2024-03", 5), ("2024-04", 5)] and adjustments(closed, "amount") == []
    before = closed.versions("reports", "archive")
    assert "-5.00" in closed.command("reprice", "2024-03", "--dry-run").out.split("\n")[2]
    assert closed.versions("reports").items() <= before.items() and owed(closed, "reed")[1] == ("2024-04", 5)


def test_an_allocation_that_is_renamed_after_a_close_holds_up_the_next(closed):
    edit(closed, "allocations.csv", "Tier", "Other name")
    assert "would grant the same again" in "".join(closed.objections("2024-04"))


def test_repricing_shows_what_it_does_to_later_months(april, site):
    edit(copied(april, site), "allocations.csv", f"sedge,Advance,{YEAR},30", f"sedge,Advance,{YEAR},5")
    shown = site.run().command("reprice", "2024-03", "--dry-run").out
    assert " 15.00" in shown and "-10.00" in shown


def test_a_late_log_is_not_put_down_to_a_repricing_that_changed_no_price_of_its_group(closed):
    edit(closed, "corehours.toml", "rates = [", 'rates = [{ from = 2024-01-01, account = "fern", core_hour = 2 }, ')
    closed.write(f"{SACCT}.late", HEADER + record(30, account="larch"))
    reprice(closed.site, "2024-03", "fern paid too little")
    assert adjustments(closed.read(), "group_name, note") == [
        ("fern", "prices of 2024-03 changed after it closed: fern paid too little"),
        ("larch", "hours of 2024-03 changed after it closed"),
    ]


def test_a_late_refund_keeps_its_reason_and_restates_the_allowance_and_the_budget(closed):
    closed.append("credits.csv", "2024-03,moss,,bad node,birch,10\n" * 2)
    assert adjustments(closed.read(), "month, for_kind, amount, note") == [
        ("2024-04", "allowance", 10, "allowances for 2024-03 changed after it closed"),
        ("2024-04", "credit", -20, "credits for 2024-03 changed after it closed: Refund of job 10: bad node"),
    ]
    assert closed.rows("select used, ends_on from budgets where group_name = 'moss'") == [(20, date(2024, 12, 31))]


def test_after_late_logs_all_that_is_billed_is_one_close_at_the_end_and_lines_and_journal_agree(closed):
    issued = closed.versions("closed")
    late = (record(number, account=name) for number, name in enumerate(("reed", "sedge", "moss", "hazel"), start=30))
    closed.write(f"{SACCT}.late", HEADER + "".join(late))
    billed = {row[:2]: row[2] for row in totals(closed.read(), "charges", "group_name, for_month")}
    march = [billed[group, "2024-03"] for group in ("reed", "sedge", "moss", "hazel")]
    assert march == [40 - 15, 40 - 30, 60 - 30, Decimal("13.35")]  # 40 × 0.33333 + 10 × 0.00125
    assert billed["sedge", "2024-04"] == 20  # nothing is left of the advance
    for table, keys in (
        ("charge_lines", "month, cluster, group_name, kind, for_month"),
        ("journal", "month, group_name, for_month"),
    ):
        assert totals(closed, table, keys) == totals(closed, "charges", keys)
    assert closed.rows("from charge_lines where abs(quantity * unit_price * factor - amount) > 0.0100001") == []
    assert closed.versions("closed") == issued


def test_a_credit_from_before_the_first_closed_month_is_pointed_out(closed):
    closed.append("credits.csv", "2023-03,orchid,5,,,")
    assert "so this is never billed" in warnings(closed)


def test_a_closed_month_keeps_its_service_units(closed):
    edit(closed, "corehours.toml", "core_hour = 1.0 }", "core_hour = 10 }").read()
    query = "select service_units from group_hours where group_name = 'orchid' order by month"
    assert closed.rows(query) == [(20,), (200,)]


def test_charges_by_user_add_up_and_stay_as_issued(closed):
    closed.write("users.csv", "user,group\nuser1,fern")
    rows = closed.read().records("report", "charges", "--by", "user", "--month", "2024-03", "--group", "aspen")
    assert {row["user_name"]: pytest.approx(row["amount"], abs=0.011) for row in rows} == {
        "user0": 3.33,
        "user1": 3.33,
        "user2": 3.33,
        None: -1,
    }
    assert ("2024-03", sum(Decimal(str(row["amount"])) for row in rows)) == owed(closed, "aspen")[0]


def test_a_quarters_statement_is_the_sum_of_its_months_and_is_sent_again_when_asked(march, april, site, mail_server):
    inbox, mail = mail_server()
    quarter = "statement", "--from", "2024-03", "--to", "2024-04"
    assert "2024-04 is not closed" in march.command(*quarter, status=1).err
    copied(april, site).append("corehours.toml", f"{mail}starttls = false")
    site.command(*quarter)
    rows = cells_of((site.root / "statements/2024-03_2024-04/hazel.html").read_text())
    assert {"March 2024 6.68", "April 2024 6.70", "Rounding -0.01", "Total 13.38"} <= set(rows)
    for more, sent in (((), 1), (("--again",), 1), (("--again", "--group", "hazel"), 2)):
        site.command(*quarter, "--send", *more)
        assert len(inbox.received) == sent
