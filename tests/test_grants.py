"""Allocations that cover charges, owners, funds by their own time, and what a month's end makes of them."""

import random
import re
import shutil
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest

from corehours.billing.statements.lines import in_words
from corehours.billing.statements.statement import statements
from scripts.invented import at
from tests.test_recharge import card, warnings
from tests.test_resources import HEADER, SACCT, export, record

COLUMNS = "group,name,from,to,amount,unit,cluster,covers,renews,gpu_type\n"
YEAR = "2024-01-01,2024-12-31"


def granted(site, *rows, rates=("core_hour = 1, gpu_hour = 10",), **settings):
    site.write("corehours.toml", card(*rates, **settings))
    site.write("allocations.csv", COLUMNS + "\n".join(rows))
    return site


def owed(site):
    return site.rows("select month, group_name, sum(amount)::double from charges group by all order by all")


def cells_of(page):
    return [re.sub(r"\s+", " ", re.sub("<[^>]+>", " ", row)).strip() for row in re.findall(r"(?s)<tr.*?</tr>", page)]


def test_measures_cover_first_then_money_then_the_monthly_allowance(site):
    granted(site, f"orchid,Advance,{YEAR},12,money,,yes", f"orchid,Tier,{YEAR},15,core_hours,,yes")
    site.write("groups.csv", "group,monthly_allowance\norchid,50")
    export(site, record(1, cores=4))
    assert site.rows("select name, used, covered, remaining, amount::double from covered_use") == [
        ("Tier", 40, 15, 0, -15),
        ("Advance", 25, 12, 0, -12),
        ("Monthly allowance", 13, 13, 37, -13),
    ]
    rows = cells_of(statements(site.run().site, ["2024-03"], "orchid")["orchid"])
    assert {"Tier: Core-hours covered 15.00 -1.00 -15.00", "Tier Core-hours 40.00 15.00 25.00 0.00 -15.00"} <= set(rows)
    assert "Tier covers 15.00 of the 40.00" in site.command("explain", "--job", "1").out
    assert "Advance covers 12.00" in site.command("explain", "--month", "2024-03", "--group", "orchid").out


def test_an_allocation_covers_its_part_of_the_months_charges_whatever_ran_first(site):
    granted(site, f"orchid,Tier,{YEAR},20,core_hours,,yes", factors=['qos = "high", times = 3'])
    assert owed(export(site, record(1), record(2, "2024-03-09", qos="high"))) == [("2024-03", "orchid", 40)]


def test_the_one_that_ends_first_leaves_later_use_to_one_that_begins_later(site):
    granted(site, "orchid,A,2024-03-01,2024-03-31,20,core_hours,,yes", "orchid,B,2024-03-16,2024-12,20,core_hours,,yes")
    assert owed(export(site, record(1), record(2, "2024-03-20"))) == [("2024-03", "orchid", 0)]


def test_the_earliest_use_is_covered_first_whatever_its_type_of_gpu(site):
    granted(site, "orchid,A,2024-03-01,2024-03-20,20,core_hours,,yes", "orchid,B,2024-03-16,2024-12,99,core_hours,,yes")
    export(site, record(1), record(2, "2024-03-18", tres=",gres/gpu:a100=1,gres/gpu=1"))
    assert owed(site) == [("2024-03", "orchid", 100)]  # for the GPU


def test_no_service_unit_is_spent_on_use_that_is_free(site):
    tier, units = "orchid,Tier,2024-03-01,2024-03-31,30,core_hours,,yes", f"orchid,Units,{YEAR},30,service_units,,yes"
    granted(site, tier, units, more="units = [{ from = 2024-01-01, core_hour = 1 }]")
    export(site, record(1, cores=4), record(2, "2024-04-02"))
    assert owed(site) == [("2024-03", "orchid", 0), ("2024-04", "orchid", 0)]


def test_repricing_shows_what_it_does_to_later_months(site):
    export(granted(site, f"orchid,Advance,{YEAR},30,money,,yes"), record(1), record(2, "2024-04-02"))
    site.close("2024-03").close("2024-04")
    shown = granted(site, f"orchid,Advance,{YEAR},5,money,,yes").command("reprice", "2024-03", "--dry-run").out
    assert " 15.00" in shown and "-10.00" in shown


def test_service_units_cover_all_usage_charges(site):
    units = "units = [{ from = 2024-01-01, core_hour = 1, gpu_hour = 3 }]"
    granted(site, f"orchid,Units,{YEAR},25,service_units,,yes", more=units)
    assert owed(export(site, record(1, tres=",gres/gpu=1"))) == [("2024-03", "orchid", 60)]


def test_renewals_count_from_the_first_day_and_carry_nothing_over(site):
    granted(site, "*,Tier,2024-01-31,2024-12-31,25,core_hours,,yes,month")
    export(site, record(1, "2024-02-01", cores=1), record(2, "2024-03-01", cores=3), record(3, "2024-03-31", cores=3))
    assert owed(site) == [("2024-02", "orchid", 0), ("2024-03", "orchid", 10)]
    assert site.rows("select starts_on, used, remaining from budgets") == [
        (date(2024, 1, 31), 10, 15),
        (date(2024, 2, 29), 25, 0),
        (date(2024, 3, 31), 25, 0),
    ]
    assert "ran out" not in warnings(site)


def test_shared_money_goes_to_its_last_cent_and_a_group_draws_only_while_a_member(site):
    granted(site, f"school=Arts,Pool,{YEAR},10,money,,yes", f"school=Arts,Plan,{YEAR},100,core_hours")
    site.write("groups.csv", "group,school,from\na,Arts,\nb,Arts,\nc,Arts,\nd,Arts,\nd,Law,2024-03-01")
    export(site, *(record(number, account=name) for number, name in enumerate("abcd")))
    assert sorted(site.rows("select -amount::double from covered_use")) == [(3.33,), (3.33,), (3.34,)]
    assert site.rows("select group_name, used, shared_by from budgets order by name") == [
        ("school=Arts", 60, ["a", "b", "c", "d"]),
        ("school=Arts", 10, ["a", "b", "c", "d"]),
    ]


def test_a_parent_account_shares_an_allocation(site):
    granted(site, f"top_account=science,Pool,{YEAR},30,core_hours,,yes")
    tree = ["Cluster|ID|Account|ParentName|User", "birch|1|root||", "birch|2|science|root|", "birch|3|a|science|"]
    site.write("raw/birch/slurm_associations/tree-2024-03-01.psv", "\n".join([*tree, "birch|4|b|science|\n"]))
    export(site, *(record(number, account=name) for number, name in enumerate("abc")))
    assert [row[2] for row in owed(site)] == [5, 5, 20]


def test_an_owner_of_one_type_of_gpu_pays_for_other_types(site):
    granted(site, "orchid,Ours,2024-03-01,2024-04-30,1,gpus,birch,yes,,A100", rates=["core_hour = 0, gpu_hour = 1"])
    on = [f",gres/gpu:{name}=1,gres/gpu=1" for name in ("a100", "v100")]
    export(site, record(1, tres=on[0]), record(2, tres=on[1]), record(3, "2024-04-02", tres=on[0]))
    assert [row[2] for row in owed(site)] == [10, 0]
    (row,) = site.records("report", "owner-shares", "--period", "year")
    assert (row["owned"], row["entitled_hours"], row["used_hours"], row["is_upper_bound"]) == (1, 1464, 20, True)


def test_a_closed_month_keeps_its_allocations_until_it_is_repriced(site):
    export(granted(site, f"orchid,Tier,{YEAR},15,core_hours,,yes"), record(1), record(2, "2024-04-02")).close("2024-03")
    granted(site, f"orchid,Tier,{YEAR},30,core_hours,,yes").read()
    assert owed(site) == [("2024-03", "orchid", 5), ("2024-04", "orchid", 5)]
    before = site.run().versions("reports", "archive")
    assert "-5.00" in site.command("reprice", "2024-03", "--dry-run").out.split("\n")[2]
    assert site.versions("reports").items() <= before.items() and owed(site)[1] == ("2024-04", "orchid", 5)
    granted(site, f"orchid,Other name,{YEAR},30,core_hours,,yes")
    assert "would grant the same again" in "".join(site.objections("2024-04"))


def test_a_late_log_is_not_put_down_to_a_repricing_that_changed_no_price_of_its_group(site):
    granted(site)
    export(site, record(1), record(2, account="fern", qos="high")).close("2024-03")
    granted(site, rates=["core_hour = 1", 'qos = "high", core_hour = 2'])
    site.write(f"{SACCT}.late", HEADER + record(3))
    site.read().command("reprice", "2024-03", "--reason", "high was too cheap")
    assert site.rows("select group_name, note from charges where kind = 'adjustment' order by 1") == [
        ("fern", "prices of 2024-03 changed after it closed: high was too cheap"),
        ("orchid", "hours of 2024-03 changed after it closed"),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f"orchid,A,{YEAR},1,cores", "say on which cluster"),
        (f"orchid,A,{YEAR},1,money,,perhaps", "column covers"),
        (f"orchid,A,{YEAR},1,money,,,week", "column renews"),
        (f"faculty=Arts,A,{YEAR},1,money", "groups.csv has no column faculty"),
        (f"orchid,A,{YEAR},1,money,,yes\norchid,A,{YEAR},2,money,,yes", "line 3, column name"),
    ],
)
def test_an_allocation_that_cannot_be_meant_is_refused(site, row, cause):
    assert cause in granted(site, row).command("run", status=2).err


def test_a_quote_says_what_would_be_owed(site, tmp_path):
    export(granted(site, f"orchid,Advance,{YEAR},30,money,,yes"), record(1), record(2, "2024-04-02"))
    (tmp_path / "card.toml").write_text(card("core_hour = 2"))
    (row,) = site.records("quote", "--rates", tmp_path / "card.toml", "--from", "2024-04")
    assert [row[name] for name in ("amount", "quoted_amount", "owed", "quoted_owed")] == [20, 40, 10, 40]


def test_charges_by_user_add_up_and_stay_as_issued(site):
    granted(site, f"orchid,Advance,{YEAR},1,money,,yes", rates=["core_hour = 0.16666"])
    site.write("credits.csv", "month,group,cluster,job_id\n2024-03,orchid,birch,4")
    jobs = [record(number).replace("wren", f"user{number % 3}") for number in range(1, 5)]
    export(site, *jobs).close("2024-03")
    site.write("users.csv", "user,group\nuser1,fern")
    rows = site.run().records("report", "charges", "--by", "user", "--month", "2024-03")
    assert {row["user_name"]: pytest.approx(row["amount"], abs=0.011) for row in rows} == {
        "user0": 3.33,
        "user1": 3.33,
        "user2": 3.33,
        None: -1,
    }
    total = sum(Decimal(str(row["amount"])) for row in rows)
    assert total == site.value("select sum(amount) from charges where month = '2024-03'")


def test_reports_are_narrowed_by_user_and_value_and_name_the_nearest(site, tmp_path):
    site.write("funding.csv", "group,fund,share_pct\norchid,007,100")
    export(granted(site), record(1), record(2, qos="high").replace("wren", "lark")).run()
    assert [row["job_id"] for row in site.records("report", "jobs", "--where", "qos=high", "--user", "lark")] == ["2"]
    for report in ("jobs", "group-hours", "charges"):
        assert "did you mean 'high'" in site.command("report", report, "--where", "qos=hihg", "--format", "csv").err
    assert [row["fund"] for row in site.records("report", "journal", "--period", "quarter")] == ["007"]
    assert "given twice" in site.command("report", "jobs", "--data", tmp_path, status=2).err
    for arguments, name in ((("group-hours", "--period", "day"), "period"), (("jobs",), "started_at")):
        site.command("report", *arguments, "--output", tmp_path / "a.xlsx")
        names, first, *_ = openpyxl.load_workbook(tmp_path / "a.xlsx").active.values
        assert first[names.index(name)] == datetime(2024, 3, 1)


def test_a_task_is_explained_by_its_own_number(site):
    site.write(
        SACCT, "JobID|JobIDRaw|User|Account|Submit|Start|End|NCPUS\n7_1|9|u|a|1709251200|1709251200|1709254800|2\n"
    )
    assert "7_1" in site.read().command("explain", "--job", "9").out


def test_a_quarters_statement_is_the_sum_of_its_months_and_is_sent_again_when_asked(site, mail_server):
    inbox, mail = mail_server()
    mail += "starttls = false"
    granted(site, rates=["core_hour = 0.33333, memory_gib_hour = 0.00125"], more=mail)
    site.write("groups.csv", "group,email\norchid,head@example.org")
    export(site, record(1, tres=",mem=1G"), record(2, "2024-04-02", tres=",mem=3G")).close("2024-03")
    quarter = "statement", "--from", "2024-03", "--to", "2024-04"
    assert "2024-04 is not closed" in site.command(*quarter, status=1).err
    site.close("2024-04").command(*quarter)
    rows = cells_of((site.root / "statements/2024-03_2024-04/orchid.html").read_text())
    assert {"March 2024 6.68", "April 2024 6.70", "Rounding -0.01", "Total 13.38"} <= set(rows)
    for more, sent in (((), 1), (("--again",), 1), (("--again", "--group", "orchid"), 2)):
        site.command(*quarter, "--send", *more)
        assert len(inbox.received) == sent


def test_lines_are_in_their_readers_words():
    assert in_words("GPU-hours, gpu_type h100; qos high × 2") == "GPU-hours on H100 GPUs, at the service level high"
    assert in_words("Core-hours; × 0.5") == "Core-hours"


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_order_of_late_logs_and_closes_all_that_is_billed_is_one_close_at_the_end(site, seed):
    rng, months = random.Random(seed), ["2024-01", "2024-02", "2024-03"]
    granted(
        site,
        f"*,Tier,2024-01-10,2024-12-31,{rng.randrange(900)},core_hours,,yes,month",
        f"school=Arts,Pool,{YEAR},{rng.randrange(900)}.33,money,,yes",
        f"a,Nodes,2024-02-07,2024-12-31,{rng.randrange(1, 3)},cores,birch,yes",
        f"b,GPUs,{YEAR},{rng.randrange(300)},gpu_hours,,yes",
        rates=[f"core_hour = {rng.random():.4f}, gpu_hour = {rng.random():.3f}"],
        factors=['qos = "high", times = 1.7'],
    )
    site.write("groups.csv", "group,school,monthly_allowance\na,Arts,\nb,Arts,10.01\nc,Law,")
    site.write("funding.csv", "group,fund,share_pct,from,to\na,1,100,,2024-02-11\na,2,70,2024-02-12,\nb,3,100,,")
    actions = ["late"] * 3 + ["close"] * 3
    for place, action in enumerate(["late", *rng.sample(actions, len(actions))]):
        if action == "close":
            site.close(months.pop(0))
            continue
        records = [
            record(
                100 * place + number,
                at("2024-01-01") + rng.randrange(80 * 86400),
                rng.random() * 200,
                rng.randint(1, 9),
                rng.choice(["", ",gres/gpu=2"]),
                qos=rng.choice(["normal", "high"]),
                account=rng.choice("abc"),
            )
            for number in range(12)
        ]
        site.write(f"{SACCT}{place}", HEADER + "".join(records))

    def totals(table, keys):
        return site.rows(f"select {keys}, sum(amount) from {table} group by all having sum(amount) <> 0 order by all")

    site.read()
    for table in ("charge_lines", "journal"):
        assert totals(table, "month, group_name, for_month") == totals("charges", "month, group_name, for_month")
    billed = totals("charges", "for_month, group_name, for_kind"), totals("journal", "for_month, group_name, fund")
    assert {row[2] for row in billed[0]} == {"usage", "allowance"}
    for folder in ("closed", "archive", "cache", "parsed", "reports"):
        shutil.rmtree(site.root / folder)
    site.read()
    assert billed == (
        totals("charges", "for_month, group_name, for_kind"),
        totals("journal", "for_month, group_name, fund"),
    )
