"""What is left of an allocation, who shares it, and when it runs out."""

import re
import shutil
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import pytest

from corehours.billing.statements.statement import statements
from corehours.marks import signs_of
from corehours.site.allocations import Allocation
from tests.formats.test_gridengine_acct import line
from tests.support.billing import YEAR, cells_of, granted, warnings
from tests.support.sites import job, lsf
from tests.support.starting import starting_site
from tests.test_resources import HEADER, export, record

BIRCH_LOG = "raw/birch/lsf_acct/lsb.acct"
TREE = """Cluster|ID|Account|ParentName|User
birch|1|root||
birch|2|science|root|
birch|3|e|science|
birch|4|f|science|
"""


@pytest.fixture(scope="module")
def allocated(tmp_path_factory):
    """Four kinds of allocation, and for each some jobs of groups that have no other."""
    with starting_site(tmp_path_factory) as site:
        granted(
            site,
            "*,Tier,2024-01-31,2024-12-31,25,core_hours,pine,yes,month",
            f"school=Arts,Pool,{YEAR},10,money,,yes",
            f"school=Arts,Plan,{YEAR},100,core_hours",
            f"top_account=science,Science,{YEAR},30,core_hours,,yes",
            "fern,Ours,2024-02-01,2024-03-31,1,gpus,birch,yes,,A100",
            more="[clusters.pine]\nrates = [{ from = 2024-01-01, core_hour = 1 }]",
        )
        site.write("groups.csv", "group,school,from\na,Arts,\nb,Arts,\nc,Arts,\nd,Arts,\nd,Law,2024-03-01")
        site.write("raw/birch/slurm_associations/tree-2024-03-01.psv", TREE)
        on_pine = [(1, "2024-02-01", 1), (2, "2024-03-01", 3), (3, "2024-03-31", 3)]
        jobs = (record(number, day, cores=cores, cluster="pine") for number, day, cores in on_pine)
        site.write("raw/pine/slurm_sacct/jobs", HEADER + "".join(jobs))
        gpus = [("2024-02-02", "a100"), ("2024-03-01", "a100"), ("2024-03-01", "v100")]
        return export(
            site,
            *(record(number, account=name) for number, name in enumerate("abcdefg", start=10)),
            *(
                record(number, day, account="fern", tres=f",gres/gpu:{name}=1,gres/gpu=1")
                for number, (day, name) in enumerate(gpus, start=20)
            ),
        )


def test_each_period_of_a_renewal_is_a_budget_and_a_free_tier_that_is_spent_is_no_news(allocated):
    assert allocated.rows("select starts_on, used, remaining from budgets where name = 'Tier' order by 1") == [
        (date(2024, 1, 31), 10, 15),
        (date(2024, 2, 29), 25, 0),
        (date(2024, 3, 31), 25, 0),
    ]
    found = warnings(allocated)
    assert "'Pool' ran out" in found and "'Tier'" not in found


def test_a_shared_budget_lists_all_its_members_and_counts_each_only_while_it_is_one(allocated):
    query = "select group_name, used, shared_by from budgets where name in ('Plan', 'Pool') order by name"
    assert allocated.rows(query) == [
        ("school=Arts", 60, ["a", "b", "c", "d"]),
        ("school=Arts", 10, ["a", "b", "c", "d"]),
    ]
    members = dict(allocated.rows("select name, members from budgets"))
    assert (members["Plan"], members["Science"], members["Tier"]) == (["a", "b", "c"], ["e", "f"], ["orchid"])


def test_an_account_that_moved_in_the_tree_is_no_longer_a_member(site):
    granted(site, f"top_account=science,Science,{YEAR},30,core_hours")
    site.write("raw/birch/slurm_associations/tree-2024-03-01.psv", TREE)
    site.write("raw/birch/slurm_associations/tree-2024-03-05.psv", TREE.replace("f|science", "f|root"))
    export(site, record(1, account="e"), record(2, account="f"), record(3, "2024-03-06", account="e"))
    assert site.rows("select shared_by, members from budgets") == [(["e", "f"], ["e"])]


def test_a_statement_lists_a_shared_budget_only_for_months_in_which_the_group_was_a_member(site):
    granted(site, f"school=Arts,Pool,{YEAR},1000,core_hours")
    moves = "a,Arts,\na,Law,2024-02-16\nb,Law,\nb,Arts,2024-03-02\nb,Law,2024-03-04\nc,Arts,\nc,Law,2024-03-01"
    site.write("groups.csv", f"group,school,from\n{moves}")
    runs = product(("2024-02-20", "2024-03-10"), "abc")
    export(site, *(record(number, day, account=group) for number, (day, group) in enumerate(runs, start=1)))
    for month, members in {"2024-02": ["a", "c"], "2024-03": ["b"]}.items():
        assert [group for group, page in statements(site.site, [month], None).items() if "Pool" in page] == members


def test_a_parent_account_shares_an_allocation(allocated):
    query = "select group_name, sum(amount) from charges where group_name in ('e', 'f', 'g') group by 1 order by 1"
    assert allocated.rows(query) == [("e", 5), ("f", 5), ("g", 20)]


def test_an_owner_is_entitled_to_the_time_on_record_and_uses_only_its_type_of_gpu(allocated):
    (row,) = allocated.records("report", "owner-shares", "--period", "year")
    on_record = allocated.value(
        "select epoch(max(ended_at) - timestamptz '2024-02-01 00:00Z') / 3600 from jobs where cluster = 'birch'"
    )
    assert (row["owned"], row["used_hours"], row["is_upper_bound"]) == (1, 20, True)
    assert row["entitled_hours"] == pytest.approx(on_record) and on_record < 30 * 24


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
    assert "1,500.00" in statements(site.site, ["2024-03"], "orchid")["orchid"]


def test_a_young_sites_pace_is_that_of_the_days_it_has(site):
    site.write("allocations.csv", "group,name,from,to,amount,unit\norchid,a,2024-03,2024-06,400,core_hours")
    assert export(site, record(1, hours=240, cores=1)).value("select runs_out_on from budgets") == date(2024, 3, 17)


def test_a_budget_has_the_bounds_of_the_hours_that_draw_on_it(site):
    granted(site, f"orchid,Twice,{YEAR},900,core_hours,birch", f"optics,Short,{YEAR},900,core_hours,grid")
    for cluster in ("birch", "copy"):
        site.write(f"raw/{cluster}/lsf_acct/log", lsf(job(1, "2024-03-01", group="orchid")))
    site.write("raw/grid/gridengine_acct/log", line(category="-l exclusive=true"))
    flags = site.read().rows("select name, is_overcounted, is_undercounted and name = 'Short' from budgets order by 1")
    assert flags == [("Short", False, True), ("Twice", True, False)]
    shown = {row["name"]: row for row in site.run().records("report", "budgets")}
    assert "≤" in signs_of("used", shown["Twice"]) and "≥" in signs_of("remaining", shown["Twice"])
    assert "≥" in signs_of("used", shown["Short"])
    assert site.rows("select distinct name, marks from allocation_use order by 1") == [
        ("Short", "drawn≥≈"),
        ("Twice", "drawn≤"),
    ]


def test_a_statement_has_the_bounds_of_a_budget_and_of_what_it_covers(site):
    granted(site, f"orchid,Twice,{YEAR},900,core_hours,birch,yes")
    for cluster in ("birch", "copy"):
        site.write(f"raw/{cluster}/lsf_acct/log", lsf(job(1, "2024-03-01", 5, group="orchid")))
    covered, budget = (
        each
        for each in cells_of(statements(site.read().site, ["2024-03"], None)["orchid"])
        if each.startswith("Twice Core")
    )
    assert re.search(r"≤5.00 ≈5.00 ≈0.00 ≥≤?895.00", covered) and re.search(r"≤5.00 ≥≤?895.00", budget)
    (line,) = site.rows("select marks from charge_lines where for_kind = 'allowance'")
    assert line == ("quantity≈",) and site.rows("select marks from allocation_use") == [("drawn≈",)]
    assert "≤10.00" in site.run().command("close", "2024-03", "--dry-run", status=1).out


def test_what_a_shared_allocation_covers_is_not_exact_if_another_members_use_is_not(site):
    granted(site, f"school=Arts,Pool,{YEAR},12,core_hours,,yes", f"c,Own,{YEAR},12,core_hours,,yes")
    site.write("groups.csv", "group,school\na,Arts\nb,Arts\nc,Law")
    later = (job(number, "2024-04-02", 5, group=group) for number, group in ((2, "b"), (3, "c")))
    site.write(
        "raw/birch/lsf_acct/log", lsf(job(1, "2024-03-01", 5, group="a"), *later, job(4, "2024-05-20", group="d"))
    )
    site.write("raw/copy/lsf_acct/log", lsf(job(1, "2024-03-01", 5, group="a"), job(5, "2024-05-21", group="d")))
    assert site.read().rows("select group_name, covered, marks from covered_use where month = '2024-04'") == [
        ("b", 2, "used≤ covered≈ remaining≥"),
        ("c", 5, None),
    ]
    assert "'Pool' ran out on 2024-04-02; ≤12 of 12" in warnings(site)


def test_new_use_is_drawn_from_its_own_month_on_and_gives_what_a_fresh_build_does(site):
    grant, cap = f"orchid,Grant,{YEAR},10.07,money,,yes", f"orchid,Cap,{YEAR},5,core_hours,,,quarter"
    granted(site, grant, cap, rates=["core_hour = 0.3333333333"])
    site.write(BIRCH_LOG, lsf(*(job(month, f"2024-0{month}-05", hours=7.1) for month in (1, 2, 3, 4, 5))))
    watched = ("cache/draws", "reports/covered_use")
    before = site.read().versions(*watched)
    site.append(BIRCH_LOG, lsf(job(6, "2024-03-20", hours=3)))
    after = site.read().versions(*watched)
    assert {Path(name).stem for name in before if before[name] == after[name]} == {"2024-01", "2024-02"}
    assert site.value("select sum(covered) from covered_use") == pytest.approx(10.07)

    billing = ("charges", "covered_use", "allocation_use", "budgets", "budget_history")
    went_on = site.tables(billing)
    shutil.rmtree(site.root / "cache")
    assert site.read().tables(billing) == went_on


@pytest.mark.parametrize(
    ("changed", "owed"),
    [
        (f"orchid,Grant,{YEAR},3,core_hours,,yes", 17),
        (f"orchid,Grant,{YEAR},3,core_hours,,yes,month", 14),
    ],
)
def test_an_allocation_that_is_changed_is_drawn_on_afresh(site, changed, owed):
    granted(site, f"orchid,Grant,{YEAR},15,core_hours,,yes")
    site.write(BIRCH_LOG, lsf(job(1, "2024-01-05", hours=10), job(2, "2024-02-05", hours=10)))
    assert site.read().value("select sum(amount) from charges") == 5
    assert granted(site, changed).read().value("select sum(amount) from charges") == owed


@pytest.mark.parametrize(("renews", "day"), [*product([None, "month", "quarter", "year"], [1, 15, 31])])
def test_skipping_to_a_day_leaves_the_periods_that_reach_it(renews, day):
    grant = Allocation("", "orchid", "Grant", None, "money", date(2020, 1, day), date(2023, 6, 10), 1, renews=renews)
    for since in (date(2019, 11, 1) + timedelta(days) for days in range(0, 1500, 7)):
        until = since + timedelta(30)
        assert list(grant.periods(until, since)) == [each for each in grant.periods(until) if each.ends_on >= since]


def test_a_doubt_that_arises_in_an_earlier_month_reaches_what_remains_in_later_ones(site):
    granted(site, f"school=Arts,Pool,{YEAR},100,core_hours,birch,yes")
    site.write("groups.csv", "group,school\na,Arts\nb,Arts")
    first, last = job(1, "2024-03-01", 5, group="a"), job(3, "2024-05-20", group="d")
    site.write(BIRCH_LOG, lsf(first, job(2, "2024-04-02", 5, group="b"), last))
    query = "select marks from covered_use where month = '2024-04'"
    assert site.read().value(query) is None
    site.write("raw/copy/lsf_acct/log", lsf(first, last._replace(number=4)))  # which draws nothing, but shares a run
    assert site.read().value(query) == "used≤ covered≈ remaining≥"
