"""Rates, closing a month, and what happens to it afterwards."""

import random
import shutil
from collections import Counter
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from corehours.archive.forget import forget
from corehours.engine.files import read_footer
from corehours.engine.parquet import write_rows
from corehours.health.readiness import objections
from corehours.reports.hours.models import GROUP_HOURS
from scripts import invented
from tests.support.sites import LSF_LOG, TESTS, job, lsf

RATES = 'currency = "EUR"\n[clusters.hydra]\nrates = [{}]\n'


def priced_site(site, rates="{ from = 2024-01-01, core_hour = 0.10 }"):
    site.write("corehours.toml", RATES.format(rates))
    site.write(LSF_LOG, lsf(*(job(month, f"2024-{month:02}-10", cores=100) for month in range(1, 6))))
    return site


def lines(site, month):
    return site.rows(
        f"select group_name, kind, for_month, core_hours, amount::varchar from charges "
        f"where month = '{month}' order by all"
    )


def test_hours_are_priced_when_and_where_they_were_used(site):
    rates = """{ from = 2024-03-02, core_hour = 0.01 }, { from = 2024-03-03, core_hour = 0.02, gpu_hour = 0.5 },
        { from = 2024-01-01, core_hour = 1.005, queue = "big" }"""
    site.write("corehours.toml", RATES.format(rates))
    jobs = [job(1, "2024-03-01", hours=72, gpus=1), job(2, "2024-03-05", queue="big", group="fern")]
    site.write("raw/hydra/slurm_sacct/log", invented.log("slurm_sacct", jobs))
    assert site.read().rows(
        "select group_name, core_hours, gpu_hours, amount::varchar, note from charges order by 1, 4"
    ) == [
        ("fern", 1, None, "1.01", None),
        ("orchid", 48, 24, "12.72", None),
        ("orchid", 24, 48, None, "no rate"),
    ]


def test_a_site_without_rates_or_closed_months_sees_none_of_it(site):
    priced_site(site).read().write("corehours.toml", "")
    assert not [name for name in site.read().versions("reports") if "charges" in name or "restatements" in name]


def test_a_late_log_and_a_late_credit_are_billed_once_at_the_months_own_rates(site):
    priced_site(site).close("2024-01", force=None)
    statement = site.root / site.command("statement", "--month", "2024-01", "--group", "orchid").out.strip()
    as_issued = statement.read_text()

    site.write("raw/hydra/lsf_acct/late", lsf(job(9, "2024-01-20", cores=50)))
    site.write("credits.csv", "month,group,amount,reason\n2024-01,orchid,2.50,outage\n")
    site.write("corehours.toml", RATES.format("{ from = 2024-01-01, core_hour = 0.20 }"))
    site.close("2024-02")

    assert lines(site, "2024-02") == [
        ("orchid", "adjustment", "2024-01", 50, "5.00"),
        ("orchid", "adjustment", "2024-01", None, "-2.50"),
        ("orchid", "usage", "2024-02", 100, "20.00"),
    ]
    assert lines(site, "2024-03") == [("orchid", "usage", "2024-03", 100, "20.00")]
    assert [(row["issued_core_hours"], row["core_hours"]) for row in site.records("report", "restatements")] == [
        (100, 150)
    ]
    assert [
        row["job_id"] for row in site.records("explain", "--month", "2024-01", "--group", "orchid", "--since-close")
    ] == ["9"]
    site.command("statement", "--month", "2024-01")
    assert statement.read_text() == as_issued


def test_months_close_in_order_and_once(site):
    assert "could then never be billed; close 2024-01 first" in "".join(priced_site(site).objections("2024-02"))
    site.close("2024-02")
    for month, message in (
        ("2024-02", "never changes"),
        ("2024-01", "next one is 2024-03"),
        ("2024-04", "next one is 2024-03"),
    ):
        assert message in site.command("close", month, "--force", "because", status=1).err


def test_close_lists_why_a_month_is_not_ready_and_force_records_it(site):
    site.write(
        "corehours.toml",
        RATES.format("{ from = 2024-03-10, core_hour = 1 }") + "capacity = [{ from = 2024-01-01, cores = 1 }]",
    )
    site.write(
        LSF_LOG, lsf(*(job(day, f"2024-03-{day:02}", cores=500, group="default") for day in (1, 2, 3, 20))) + "1 torn\n"
    )
    err = site.command("close", "2024-03", status=1).err
    assert all(why in err for why in ("provisional", "file missing", "rejected", "unassigned", "unpriced", "utilized"))
    assert not (site.root / "closed").exists()
    site.close("2024-03", "year end")
    assert "year end" in (site.root / "closed/2024-03/closing.json").read_text()


def test_close_waits_for_a_silent_cluster_unless_it_is_retired(site):
    priced_site(site).write("raw/lyra/lsf_acct/log", lsf(job(1, "2024-01-05")))
    site.close("2024-01")
    assert "lyra is provisional" in "".join(objections(site.site, "2024-02"))
    site.append("corehours.toml", "[clusters.lyra]\ncapacity = [{ from = 2024-02-01, cores = 0 }]")
    site.close("2024-02", force=None)


@pytest.mark.parametrize("seed", range(2))
def test_closed_months_never_change_and_all_that_is_billed_adds_up_to_what_is_known(site, seed):
    rng = random.Random(seed)
    site.write("corehours.toml", RATES.format("{ from = 2024-01-01, core_hour = 0.037 }"))
    site.write("credits.csv", "month,group,amount\n")
    files, credits, frozen = [], Counter(), {}
    open_months = ["2024-01", "2024-02", "2024-03"]

    def late_file(number):
        jobs = [
            job(
                10 * number + n,
                f"2024-0{rng.randint(1, 3)}-{rng.randint(10, 28)}",
                hours=rng.randint(1, 150),
                cores=rng.randint(1, 9),
                user=rng.choice("ab"),
            )
            for n in range(3)
        ]
        return site.write(f"raw/hydra/lsf_acct/{number}", lsf(*jobs))

    files.append(late_file(99))
    for step, action in enumerate(
        ["close", *rng.sample(["late", "late", "correct", "regroup", "forget", "credit", "close", "close"], 8)], 1
    ):
        if action == "late":
            files.append(late_file(step))
        elif action in ("forget", "correct"):
            forget(site.read().site, [str(path := rng.choice(files))], None, undo=False)
            if action == "correct":
                late_file(int(path.name))
        elif action == "regroup":
            site.write("users.csv", f"user_name,group_name,from\na,fern,2024-0{rng.randint(1, 2)}-15\n")
        elif action == "credit":
            site.append("credits.csv", f"2024-01,orchid,{step}.25\n")
            credits["2024-01", "orchid"] -= step + Decimal("0.25")
        else:
            site.close(open_months.pop(0))
        now = {name: (site.root / name).read_bytes() for name in site.versions("closed")}
        assert frozen.items() <= now.items()
        frozen = now

    owed = credits.copy()
    for (month, _, group), hours in site.read().hours().items():
        owed[month, group] += (Decimal(round(hours)) * Decimal("0.037")).quantize(Decimal("0.01"), "ROUND_HALF_UP")
    billed = site.rows("select for_month, group_name, sum(amount) from charges group by all having sum(amount) <> 0")
    assert {row[:2]: row[2] for row in billed} == dict(owed)
    assert site.rows("from issued_group_hours order by all") == site.rows(
        f"from '{site.root}/closed/*/group_hours.parquet' order by all"
    )


def test_hours_closed_without_a_rate_keep_the_first_one_they_are_billed_at(site):
    priced_site(site, "{ from = 2024-02-01, core_hour = 1 }").close("2024-01")
    site.write("corehours.toml", RATES.format("{ from = 2024-01-01, core_hour = 1 }"))
    site.close("2024-02")
    site.write("corehours.toml", RATES.format("{ from = 2024-01-01, core_hour = 5 }"))
    assert site.read().value("select sum(amount) from charges where for_month = '2024-01'") == 100


def test_names_that_match_nothing_are_pointed_out(site):
    priced_site(site, '{ from = 2024-01-01, core_hour = 1, queue = "Normal" }')
    site.write("credits.csv", "month,group,amount\n2024-01,orchids,1")
    site.write("users.csv", "user,group,cluster\nwren,fern,Hydra")
    out = site.read().command("status").out
    assert all(f"did you mean {name!r}" in out for name in ("normal", "orchid", "hydra"))


def test_a_draft_statement_goes_when_its_group_has_no_hours_left(site):
    priced_site(site).read().command("statement", "--month", "2024-01")
    site.write("users.csv", "user,group\nwren,fern")
    site.read().command("statement", "--month", "2024-01")
    assert list(site.versions("statements")) == ["statements/2024-01/fern.html"]


def test_close_refuses_reports_that_do_not_add_up_even_by_force(site):
    path = priced_site(site).run().root / "reports/group_hours/2024-01.parquet"
    footer, rows = read_footer(path), pq.read_table(path)
    write_rows(path, GROUP_HOURS, [rows, rows], footer.fingerprint)
    assert "has 200.000000 core-hours, the ledger 100" in site.command("close", "2024-01", "--force", "x", status=1).err
    assert not (site.root / "closed").exists()


def test_months_closed_with_other_columns_are_read_by_name(site):
    shutil.copytree(TESTS / "released/format-1", site.root, dirs_exist_ok=True)
    frozen = site.root / "closed/2024-01/group_hours.parquet"
    rows = pq.read_table(frozen).drop_columns("cpu_hours")
    frozen.unlink()
    pq.write_table(rows.select(rows.column_names[::-1]), frozen)

    site.close("2024-02")

    history = site.rows(
        f"select month, sum(core_hours) from '{site.root}/closed/2024-02/history.parquet' group by 1 order by 1"
    )
    assert history == site.rows("select month, sum(core_hours) from issued_group_hours group by 1 order by 1")
    assert history[0] == ("2024-01", sum(rows["core_hours"].to_pylist()))
