"""Rate cards, corrections, budgets and funds."""

import random
import shutil
from datetime import date

import openpyxl
import pytest

from corehours.archive.forget import forget
from corehours.billing.closing.close import reprice
from corehours.health.billing import billing_warnings
from scripts.invented import at
from tests.support.sites import LSF_LOG, TESTS, job, lsf
from tests.test_resources import HEADER, SACCT, export, figures, record


def card(*rates, factors=(), more=""):
    def listed(entries):
        return ", ".join(f"{{ {'' if 'from' in each else 'from = 2024-01-01, '}{each} }}" for each in entries)

    return f'currency = "EUR"\n[clusters.birch]\nrates = [{listed(rates)}]\nfactors = [{listed(factors)}]\n{more}'


def amounts(site, month="2024-03"):
    return site.rows(f"select group_name, kind, amount from charges where month = '{month}' order by all")


def warnings(site):
    return "\n".join(finding.text for finding in billing_warnings(site.health))


def test_entries_that_tie_are_refused_unless_a_third_settles_it(site):
    tied = ['qos = "high", core_hour = 2', 'queue = "main", core_hour = 3']
    site.write("corehours.toml", card(*tied))
    assert "could match one job, and differ in `core_hour`" in site.command("run", status=2).err
    site.write("corehours.toml", card(*tied, 'queue = "main", qos = "high", core_hour = 4'))
    assert amounts(export(site, record(1, qos="high"), record(2, account="fern"))) == [
        ("fern", "usage", 60),
        ("orchid", "usage", 80),
    ]


def test_a_factor_follows_a_group_from_the_instant_it_changes(site):
    factors = ['groups = { Customer = "industry" }, times = 3', 'qos = "normal", times = 2']
    site.write(
        "corehours.toml",
        card("core_hour = 1", factors=[*factors, 'from = 2024-03-01T08:00:00, qos = "normal", times = 1']),
    )
    site.write("groups.csv", "group,customer,from\norchid,academic,\norchid,industry,2024-03-01T05:00")
    assert export(site, record(1, cores=1)).rows("select factor, quantity, amount from charge_lines order by all") == [
        (2, 5, 10),
        (3, 2, 6),
        (6, 3, 18),
    ]
    (row,) = site.records("explain", "--month", "2024-03", "--group", "orchid")
    assert (row["core_hours"], row["amount"]) == (10, 34)
    out = site.command("explain", "--job", "1").out
    assert "core_hour = 1, from 2024-01-01" in out and "customer industry × 3" in out


def test_a_job_whose_billing_units_are_unknown_is_unpriced_and_unknown_memory_is_pointed_out(site):
    site.write("corehours.toml", card("billing_hour = 1, memory_gib_hour = 1"))
    export(site, record(1, tres=",billing=3"), record(2, account="fern"))
    assert amounts(site) == [("fern", "usage", None), ("orchid", "usage", 30)]
    assert "40.0 core-hours pay nothing for `memory_gib_hour`" in warnings(site)


def test_a_new_price_does_not_reach_a_closed_month_until_it_is_repriced(site):
    site.write("corehours.toml", card("core_hour = 0.60"))
    site.write("funding.csv", "group,fund,share_pct\norchid,001,100")
    export(site, record(1, tres=",mem=1G"), record(2, "2024-04-20", cores=0)).close("2024-03")
    site.write("corehours.toml", card("core_hour = 0.06, memory_gib_hour = 0.1"))
    site.write("funding.csv", "group,fund,share_pct\norchid,002,100")
    assert amounts(site.read(), "2024-04") == []
    assert "-9.80" in site.command("reprice", "2024-03", "--reason", "a typing error").out
    assert "a typing error" in site.value("select note from charges where kind = 'adjustment'")
    assert site.rows(
        "select quantity, unit_price, amount::double from charge_lines where month = '2024-04' order by all"
    ) == [
        (-20, 0.6, -12),
        (10, 0.1, 1),
        (20, 0.06, 1.2),
    ]
    assert site.rows("select fund, amount::double from journal where month = '2024-04'") == [("001", -12), ("002", 2.2)]
    assert amounts(site) == [("orchid", "usage", 12)]


def test_a_late_refund_keeps_its_reason_and_restates_the_allowance_and_the_budget(site):
    site.write("corehours.toml", card("core_hour = 1"))
    site.write("groups.csv", "group,monthly_allowance\norchid,30")
    site.write("allocations.csv", "group,name,from,to,amount,unit\norchid,year,2024-01,2024-12,100,Core hours")
    export(site, record(1), record(2)).close("2024-03")
    site.write("credits.csv", "month,group,amount,reason,cluster,job_id\n" + "2024-03,orchid,,bad node,birch,2\n" * 2)
    assert site.read().rows("select for_kind, amount, note from charges where month = '2024-04' order by all") == [
        ("allowance", 10, "allowances for 2024-03 changed after it closed"),
        ("credit", -20, "credits for 2024-03 changed after it closed: Refund of job 2: bad node"),
    ]
    assert site.rows("select used, ends_on from budgets") == [(20, date(2024, 12, 31))]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("credits.csv", "month,group,amount\n2024-03,orchids,1", "credits.csv, line 2: the group 'orchids'"),
        ("credits.csv", "month,group,cluster,job_id\n2024-03,orchid,birch,5", "not charged for job 5"),
        ("extras.csv", "group,from,description,quantity,unit_price\nferns,2024-01,disk,1,1", "extras.csv, line 2"),
        (
            "funding.csv",
            "group,fund,share_pct,to\norchid,1,60%,\norchid,2,40,2024-02-29",
            "orchid: 8.00 is covered by no",
        ),
    ],
)
def test_what_would_bill_nobody_or_the_wrong_party_blocks_the_close(site, name, text, cause):
    site.write("corehours.toml", card("core_hour = 1"))
    site.write(name, text)
    assert cause in "".join(export(site, record(1)).objections("2024-03"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("funding.csv", "group,fund,share_pct\na,1,60\na,2,40.001", "line 3, column share_pct: the shares"),
        ("allocations.csv", "group,name,from,to,amount,unit\na,x,2024-01,2024-02,1,gpu_hour", "line 2, column unit"),
        ("allocations.csv", "group,name,from,to,amount,unit\na,x,2024-03,2024-02,1,money", "before `from`"),
        ("extras.csv", "group,from,description,quantity,unit_price\na,2024-01,x,1.250,1", "more than one way"),
    ],
)
def test_a_fault_in_a_sheet_is_named_with_its_line(site, name, text, cause):
    site.write("corehours.toml", card("core_hour = 1"))
    site.write(name, text)
    assert cause in site.command("run", status=2).err


def test_budgets_need_no_rates_and_warn_a_month_ahead(site):
    rows = ["soon,2024-01-01,2024-06-30,1500", "next,2024-01-01,2024-12-31,240", "old,2024-01-01,2024-02-10,9999"]
    site.write(
        "allocations.csv", "name,from,to,amount,group,unit\n" + "".join(f"{row},orchid,core_hours\n" for row in rows)
    )
    export(site, record(1, "2024-02-01", hours=60 * 24, cores=1))
    assert site.rows("select name, used, runs_out_on from budgets order by name") == [
        ("next", 0, date(2024, 4, 23)),
        ("old", 240, None),
        ("soon", 1200, date(2024, 4, 13)),
    ]
    assert "'soon' will run out on 2024-04-13" in warnings(site)
    assert site.rows("from charges") == []
    assert "1,500.00" in (site.root / site.command("statement", "--month", "2024-03").out.strip()).read_text()


def test_a_quote_changes_nothing_and_a_card_for_the_future_prices_the_past(site):
    site.write("corehours.toml", card("core_hour = 1"))
    before = export(site, record(1, qos="high"), record(2, account="fern")).run().versions(".")
    proposal = site.root.parent / "proposal.toml"
    proposal.write_text(
        card("from = 2025-01-01, core_hour = 0.5", factors=['qos = "high", times = 3']).partition("\n")[2]
    )
    rows = site.records("quote", "--rates", proposal, "--from", "2024-01", "--to", "2024-12")
    assert [(row["group_name"], row["amount"], row["quoted_amount"]) for row in rows] == [
        ("orchid", 20, 30),
        ("fern", 20, 10),
    ]
    assert site.versions(".") == before


def test_charges_roll_up_and_fund_codes_stay_text(site, tmp_path):
    site.copy_case("recharge").read()
    assert figures(site, "charges", "--by", "customer", "--period", "year", names=["period", "customer", "amount"]) == [
        ("2024", "(not in groups.csv)", 587),
        ("2024", "industry", 132),
        ("2024", "academic", 10),
    ]
    site.command("report", "journal", "--month", "2024-03", "--output", tmp_path / "journal.xlsx")
    assert "0041" in [cell.value for cell in openpyxl.load_workbook(tmp_path / "journal.xlsx").active["C"]]


def test_gpus_that_an_earlier_release_could_not_read_are_an_adjustment_that_says_so(site):
    """That release closed January and February on this site, and read no GPUs from LSF."""
    shutil.copytree(TESTS / "released/closed-with-gpus", site.root, dirs_exist_ok=True)
    read_now = site.read().value("select sum(gpu_hours) from group_hours where month < '2024-03' and cluster = 'hydra'")
    adjusted = "from charges where kind = 'adjustment' and month = '2024-03'"
    assert site.rows(f"select cause, sum(gpu_hours) {adjusted} group by all") == [("upgrade", pytest.approx(read_now))]
    assert all("a new release of corehours" in note for (note,) in site.rows(f"select note {adjusted}"))
    assert "a new release of corehours" in site.command("close", "2024-03", "--dry-run", status=1).out
    assert site.value("select sum(amount) from journal") == site.value("select sum(amount) from charge_lines")


@pytest.mark.parametrize("seed", range(2))
def test_closed_months_never_change_and_lines_journal_and_charges_agree_to_the_cent(site, seed):
    rng, numbers = random.Random(seed), iter(range(1, 1000))

    def new_terms():
        prices = f"core_hour = {rng.random():.4f}, gpu_hour = {rng.random():.3f}, memory_gib_hour = 0.0013"
        rates = [prices, 'qos = "high", charge = "largest"', 'from = 2024-02-10, gpu_type = "a100", gpu_hour = 1.7']
        site.write("corehours.toml", card(*rates, factors=[f'qos = "high", times = {rng.random() * 3:.3f}']))
        site.write("groups.csv", f"group,monthly_allowance\na,{rng.randrange(1, 900)}.33\nb,")
        site.write(
            "funding.csv", f"group,fund,share_pct\na,01,33.333\na,02,66.667\nb,0{rng.randrange(3)},{rng.randrange(99)}"
        )

    def late_file():
        records = [
            record(
                next(numbers),
                at("2024-01-01") + rng.randrange(85 * 86400),
                rng.random() * 200,
                rng.randint(1, 9),
                f",mem={rng.randint(1, 900)}G" + rng.choice(["", ",gres/gpu:a100=1,gres/gpu=2"]),
                qos=rng.choice(["normal", "high"]),
                account=rng.choice("ab"),
            )
            for _ in range(8)
        ]
        return site.write(f"{SACCT}{next(numbers)}", HEADER + "".join(records))

    new_terms()
    files, months, frozen = [late_file(), late_file()], ["2024-01", "2024-02", "2024-03"], {}
    site.write("credits.csv", "month,group,amount,reason,cluster,job_id\n")
    site.write("extras.csv", "group,from,to,description,quantity,unit_price\nb,2024-01,2024-03,disk,0.333,1.0050")
    for action in [
        "close",
        *rng.sample(["late", "terms", "terms", "reprice", "forget", "credit", "close", "close"], 8),
    ]:
        if action == "close":
            site.close(months.pop(0))
        elif action == "late":
            late_file()
        elif action == "terms":
            new_terms()
        elif action == "reprice":
            reprice(site.site, "2024-01", "a trial")
        elif action == "forget":
            forget(site.read().site, [str(files[0])], None, undo=False)
        else:
            site.append(
                "credits.csv",
                "2024-01,a,1.25,outage,,\n" + "".join(f"2024-01,a,,lost,birch,{n}\n" for n in range(10, 16)),
            )
        now = {name: (site.root / name).read_bytes() for name in site.versions("closed")}
        assert frozen.items() <= now.items()
        frozen = now

    def totals(table, keys):
        return site.rows(f"select {keys}, sum(amount) from {table} group by all having sum(amount) <> 0 order by all")

    site.read()
    for table, keys in (
        ("charge_lines", "month, cluster, group_name, kind, for_month"),
        ("journal", "month, group_name, for_month"),
    ):
        assert totals(table, keys) == totals("charges", keys) != []
    assert site.rows("from charge_lines where abs(quantity * unit_price * factor - amount) > 0.0100001") == []
    # Once every month has today's terms, all that was ever billed is what a site that never closed would bill.
    for month in ("2024-01", "2024-02", "2024-03"):
        reprice(site.site, month, "a trial")
    site.read()
    billed = totals("charges", "for_month, group_name"), totals("journal", "for_month, group_name, fund")
    for folder in ("closed", "archive", "cache", "parsed", "reports"):
        shutil.rmtree(site.root / folder)
    files[0].unlink()
    site.read()
    assert billed == (totals("charges", "for_month, group_name"), totals("journal", "for_month, group_name, fund"))


def test_an_adjustment_is_not_put_down_to_an_upgrade_where_a_late_job_may_have_caused_it(site):
    shutil.copytree(TESTS / "released/closed-with-gpus", site.root, dirs_exist_ok=True)
    query = "select sum(amount)::double, count(cause) from charges where month = '2024-03' and for_month = '2024-01'"
    (before, _), *_ = site.read().rows(query)
    site.write(LSF_LOG, lsf(job(999, "2024-01-20", hours=2, cores=20)).replace(".00]", ".00:ngpus_physical=2.00]"))
    assert site.read().rows(query) == [(pytest.approx(before + 3.48, abs=0.011), 0)]


def test_a_corrected_reader_adjusts_a_closed_month_once(site):
    shutil.copytree(TESTS / "released/closed-with-misread-jobs", site.root, dirs_exist_ok=True)
    query = "select cause, sum(core_hours) from charges where kind = 'adjustment' group by all"
    assert site.read().rows(query) == [("upgrade", 39)]
    assert "reads some records differently" in warnings(site)
    assert site.close(site.value("select month from charges where kind = 'adjustment'")).rows(query) == [
        ("upgrade", 39)
    ]
    assert "reads some records differently" not in warnings(site)


def test_a_closed_month_keeps_its_service_units(site):
    site.write("corehours.toml", card("service_unit = 1", more="units = [{ from = 2024-01-01, core_hour = 1 }]"))
    export(site, record(1), record(2, "2024-04-05")).close("2024-03")
    site.write("corehours.toml", card("service_unit = 1", more="units = [{ from = 2024-01-01, core_hour = 10 }]"))
    assert site.read().rows("select service_units from group_hours order by month") == [(20,), (200,)]


def test_a_young_sites_pace_is_that_of_the_days_it_has(site):
    site.write("allocations.csv", "group,name,from,to,amount,unit\norchid,a,2024-03,2024-06,400,core_hours")
    assert export(site, record(1, hours=240, cores=1)).value("select runs_out_on from budgets") == date(2024, 3, 17)


def test_misspelt_rows_and_credits_that_can_never_be_billed_are_pointed_out(site):
    site.write("corehours.toml", card("core_hour = 1", factors=['groups = { customer = "industry" }, times = 3']))
    site.write("groups.csv", "group,customer\norchids,industry\nfern,Industry")
    export(site, record(1)).close("2024-03").write("credits.csv", "month,group,amount\n2023-03,orchid,5")
    found = warnings(site.read())
    assert all(text in found for text in ("groups.csv, line 2", "does not match 'Industry'", "so this is never billed"))
