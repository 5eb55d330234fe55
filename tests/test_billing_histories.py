"""Logs, closes and corrections come in a random order. What was issued stays, and the bills add up."""

import random
import shutil
from collections import Counter
from decimal import Decimal

import pytest

from corehours.archive.forget import forget
from corehours.billing.closing.close import reprice
from scripts.invented import at
from tests.support.billing import YEAR, card, granted, totals
from tests.support.matrices import matrix
from tests.support.sites import job, lsf
from tests.test_resources import HEADER, SACCT, record


@pytest.mark.parametrize("seed", matrix(range(2)))
def test_closed_months_never_change_and_all_that_is_billed_adds_up_to_what_is_known(site, seed):
    rng = random.Random(seed)
    site.write("corehours.toml", card("core_hour = 0.037"))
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
        return site.write(f"raw/birch/lsf_acct/{number}", lsf(*jobs))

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


@pytest.mark.parametrize("seed", matrix(range(2), quick=0))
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

    site.read()
    for table, keys in (
        ("charge_lines", "month, cluster, group_name, kind, for_month"),
        ("journal", "month, group_name, for_month"),
    ):
        assert totals(site, table, keys) == totals(site, "charges", keys) != []
    assert site.rows("from charge_lines where abs(quantity * unit_price * factor - amount) > 0.0100001") == []
    # Once every month has today's terms, all that was ever billed is what a site that never closed would bill.
    for month in ("2024-01", "2024-02", "2024-03"):
        reprice(site.site, month, "a trial")
    site.read()
    billed = totals(site, "charges", "for_month, group_name"), totals(site, "journal", "for_month, group_name, fund")
    for folder in ("closed", "archive", "cache", "parsed", "reports"):
        shutil.rmtree(site.root / folder)
    files[0].unlink()
    site.read()
    assert billed == (
        totals(site, "charges", "for_month, group_name"),
        totals(site, "journal", "for_month, group_name, fund"),
    )


@pytest.mark.parametrize("seed", matrix(range(3), quick=0))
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

    site.read()
    for table in ("charge_lines", "journal"):
        assert totals(site, table, "month, group_name, for_month") == totals(
            site, "charges", "month, group_name, for_month"
        )
    billed = (
        totals(site, "charges", "for_month, group_name, for_kind"),
        totals(site, "journal", "for_month, group_name, fund"),
    )
    assert {row[2] for row in billed[0]} == {"usage", "allowance"}
    for folder in ("closed", "archive", "cache", "parsed", "reports"):
        shutil.rmtree(site.root / folder)
    site.read()
    assert billed == (
        totals(site, "charges", "for_month, group_name, for_kind"),
        totals(site, "journal", "for_month, group_name, fund"),
    )
