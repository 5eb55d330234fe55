"""Money follows use: funds and departments pay for what they used and nothing covered."""

import random
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal

import pytest

from tests.support.billing import YEAR, Bills, card, cells_of, granted, totals, used
from tests.support.matrices import matrix
from tests.support.sites import job, lsf

LOG = "raw/birch/lsf_acct/"
CHANGING_FUNDS = "group,fund,share_pct,from,to\norchid,OLD,100,,2024-03-15\norchid,NEW,100,2024-03-16,"
MOVING = "group,department,from\norchid,Physics,\norchid,Engineering,2024-03-16"
EARLY, LATE = job(1, "2024-03-02", 10, cores=10), job(2, "2024-03-20", 10, cores=2, user="lark")


def test_a_fund_that_ended_pays_nothing_for_free_use_and_nor_does_anyone(site):
    granted(site, f"orchid,Free,{YEAR},100,core_hours,,yes")
    site.write("funding.csv", "group,fund,share_pct,to\norchid,OLD,100,2024-03-15")
    assert Bills(site, used(cores=10)).rows("from journal") == []


def test_each_fund_gets_back_the_price_of_its_own_covered_use(site):
    granted(site, f"orchid,Free,{YEAR},20,core_hours,,yes", rates=["core_hour = 3", "from = 2024-03-16, core_hour = 1"])
    site.write("funding.csv", CHANGING_FUNDS)
    assert Bills(site, used(), used("2024-03-20")).rows("select fund, amount from journal") == [("NEW", 20)]


def test_rounding_leaves_no_cent_of_use_that_is_all_covered(site):
    granted(
        site, f"orchid,A,{YEAR},10,core_hours,,yes", f"orchid,B,{YEAR},10,core_hours,,yes", rates=["core_hour = 0.0334"]
    )
    assert Bills(site, used()).rows("select sum(amount) from charges") == [(0,)]


@pytest.mark.parametrize("covers", ["yes", ""])
@pytest.mark.parametrize("names", ["AB", "BA"])
def test_of_allocations_that_end_on_one_day_the_name_decides(site, names, covers):
    granted(site, *(f"orchid,{name},{YEAR},15,core_hours,,{covers}" for name in names))
    assert Bills(site, used()).rows("select name, drawn from allocation_use order by name") == [("A", 15), ("B", 5)]


def test_the_rows_say_whose_use_each_allocation_covered_and_when(site):
    granted(site, f"orchid,Cores,{YEAR},40,core_hours,,yes", f"orchid,Paid,{YEAR},50,money,,yes")
    usage = used(user_name="wren"), used(user_name="lark", gpus=1), used("2024-03-05", user_name="wren")
    assert Bills(site, *usage).rows("select name, day, user_name, drawn, amount from allocation_use order by all") == [
        ("Cores", date(2024, 3, 1), "lark", 20, -20),
        ("Cores", date(2024, 3, 1), "wren", 20, -20),
        ("Paid", date(2024, 3, 1), "lark", 50, -50),
    ]


def by_department(site, *options):
    rows = site.read().build("allocation_use").records("report", "charges", "--by", "department", *options)
    return {(row["month"], row["department"]): float(row["amount"]) for row in rows if float(row["amount"])}


def test_charges_are_split_where_a_group_moves_and_what_covers_them_follows(site):
    site.write("corehours.toml", card("core_hour = 1"))
    site.write("groups.csv", MOVING)
    site.write(f"{LOG}1", lsf(EARLY, LATE))
    assert by_department(site) == {("2024-03", "Physics"): 100, ("2024-03", "Engineering"): 20}
    assert by_department(site, "--where", "user=lark") == {("2024-03", "Engineering"): 20}
    granted(site, f"orchid,Free,{YEAR},30,core_hours,,yes")
    site.write("credits.csv", "month,group,amount\n2024-03,orchid,5")
    assert by_department(site) == {("2024-03", "Physics"): 70, ("2024-03", "Engineering"): 15}


def test_a_late_log_is_adjusted_where_the_group_was_when_it_ran(site):
    site.write("corehours.toml", card("core_hour = 1"))
    site.write("groups.csv", MOVING)
    site.write(f"{LOG}1", lsf(LATE))
    site.close("2024-03")
    site.write(f"{LOG}2", lsf(EARLY))
    assert by_department(site) == {("2024-03", "Engineering"): 20, ("2024-04", "Physics"): 100}

    site.close("2024-04").command("statement", "--month", "2024-04")
    page = (site.root / "statements/2024-04/orchid.html").read_text()
    assert "wren (birch) March 2024 +100.00 –" in cells_of(page)


def test_a_closed_months_credits_stay_where_they_were_when_a_late_log_moves_them(site):
    site.write("corehours.toml", card("core_hour = 1"))
    site.write("groups.csv", "group,department,from,monthly_allowance\norchid,A,,110\norchid,B,2024-03-16,110")
    site.write(f"{LOG}1", lsf(EARLY, LATE))
    site.close("2024-03")
    site.write(f"{LOG}2", lsf(job(3, "2024-03-03", 40)))
    assert by_department(site) == {("2024-03", "B"): 10, ("2024-04", "A"): 30, ("2024-04", "B"): 10}
    site.close("2024-04").write("credits.csv", "month,group,cluster,job_id\n2024-03,orchid,birch,3")
    assert by_department(site) == {
        ("2024-03", "B"): 10,
        **{("2024-04", "A"): 30, ("2024-04", "B"): 10},
        **{("2024-05", "A"): -30, ("2024-05", "B"): -10},
    }


@pytest.mark.parametrize(
    ("days", "amounts"),
    [
        ("2024-01-25,2024-02-05", {"2024-01": "22.58", "2024-02": "17.24"}),  # 7 of 31 days, and 5 of 29
        ("2024-01-01,2024-02-01", {"2024-01": "100", "2024-02": "100"}),  # months, as a spreadsheet saves them
        ("2024-01-25,2024-01-25", {"2024-01": "100"}),
    ],
)
def test_an_extra_is_charged_for_its_days(site, days, amounts):
    site.write("extras.csv", f"group,from,to,description,quantity,unit_price\norchid,{days},Disk,2,50")
    assert dict(totals(site.read(), "charges", "month")) == {month: Decimal(each) for month, each in amounts.items()}


def test_a_years_billable_quantities_are_one_report(site):
    site.write("corehours.toml", card("core_hour = 0.5", factors=['queue = "long", times = 3']))
    site.write(f"{LOG}1", lsf(EARLY, job(2, "2024-05-02", 10, queue="long")))
    (row,) = site.read().records("report", "charge-lines", "--period", "year")
    assert (row["measure"], row["quantity"], row["weighted_quantity"], float(row["amount"])) == (
        "core_hours",
        110,
        130,
        65,
    )


def test_a_statements_quantities_have_one_number_of_decimals_and_the_same_hours_round_alike(site):
    granted(site, f"orchid,Free,{YEAR},999,core_hours,,yes", rates=["core_hour = 0.5"])
    site.write(f"{LOG}1", lsf(job(1, "2024-03-02", 1.1), job(2, "2024-03-03", 1.575)))
    site.read().command("statement", "--month", "2024-03")
    rows = cells_of((site.root / "statements/2024-03/orchid.html").read_text())
    assert {"Core-hours (birch) 2.68 0.50 1.34", "Free: Core-hours covered 2.68 -0.50 -1.34"} <= {*rows}
    assert any(row.startswith("Free Core-hours 2.68 2.68 0.00") for row in rows)


@pytest.mark.parametrize("seed", matrix(range(6)))
def test_no_fund_pays_for_covered_use_whatever_comes_late(site, seed):
    """Each job has a day to itself, so a plain walk through them gives what each fund owes."""
    rng, months = random.Random(seed), ["2024-01", "2024-02", "2024-03"]
    days = [date(2024, 1, 1) + timedelta(each) for each in range(91)]
    jobs = [
        job(number, str(day), rng.randint(1, 20), cores=rng.randint(1, 9), queue=rng.choice(["short", "long"]))
        for number, day in enumerate(sorted(rng.sample(days, 24)), start=1)
    ]
    free, paid, allowance = rng.randrange(300), rng.randrange(900), rng.randrange(1, 60)
    rows = f"*,Free,{YEAR},{free},core_hours,,yes,month", f"orchid,Paid,{YEAR},{paid},money,,yes"
    granted(site, *rows, rates=["core_hour = 1"], factors=['queue = "long", times = 3'])
    site.write("groups.csv", f"group,monthly_allowance\norchid,{allowance}")
    changes = [days[0], *sorted(rng.sample(days[1:], 4)), days[-1] + timedelta(1)]
    funds = [f"orchid,F{n},100,{changes[n]},{changes[n + 1] - timedelta(1)}" for n in range(5)]
    site.write("funding.csv", "\n".join(["group,fund,share_pct,from,to", *funds]))
    site.write("credits.csv", "month,group,cluster,job_id\n")

    def day_of(each):
        return date(1970, 1, 1) + timedelta(seconds=each.started)

    shuffled, refunded = rng.sample(jobs, len(jobs)), rng.sample(jobs, 3)
    logs, refunds = [shuffled[n::3] for n in range(3)], list(refunded)
    for action in ["late", *rng.sample(["late"] * 2 + ["close"] * 2 + ["refund"] * 3, 7)]:
        if action == "late":
            site.write(f"{LOG}{len(logs)}", lsf(*logs.pop()))
        elif action == "refund":
            site.append("credits.csv", f"{day_of(refunds[-1]):%Y-%m},orchid,birch,{refunds.pop().number}\n")
        else:
            site.close(months.pop(0))

    owed, free_used, allowed = Counter(), Counter(), Counter()
    for each in (each for each in jobs if each not in refunded):
        day, hours = day_of(each), each.cores * (each.ended - each.started) // 3600
        free_used[day.month] += (covered := min(hours, free - free_used[day.month]))
        cost = (hours - covered) * (3 if each.queue == "long" else 1)
        paid, cost = max(paid - cost, 0), max(cost - paid, 0)
        allowed[day.month] += (covered := min(cost, allowance - allowed[day.month]))
        owed[f"{day:%Y-%m}", f"F{sum(day >= change for change in changes) - 1}"] += cost - covered
    assert {row[:2]: row[2] for row in totals(site.read(), "journal", "for_month, fund")} == +owed
    assert totals(site, "journal", "month, for_month") == totals(site, "charges", "month, for_month")
    assert totals(site, "allocation_use", "month, name") == totals(site, "covered_use", "month, name")
