"""What allocations cover of a month's charges, on a few rows of `usage`."""

import pytest

from tests.support.billing import YEAR, Bills, granted, used


def owed(site, *usage):
    query = "select month, group_name, sum(amount)::double from charges group by all order by all"
    return Bills(site, *usage).rows(query)


def test_measures_cover_first_then_money_then_the_monthly_allowance(site):
    granted(site, f"orchid,Advance,{YEAR},12,money,,yes", f"orchid,Tier,{YEAR},15,core_hours,,yes")
    site.write("groups.csv", "group,monthly_allowance\norchid,50")
    assert Bills(site, used(cores=4)).rows("select name, used, covered, remaining, amount from covered_use") == [
        ("Tier", 40, 15, 0, -15),
        ("Advance", 25, 12, 0, -12),
        ("Monthly allowance", 13, 13, 37, -13),
    ]


def test_an_allocation_covers_the_earliest_use_at_its_own_price(site):
    granted(site, f"orchid,Tier,{YEAR},20,core_hours,,yes", factors=['qos = "high", times = 3'])
    assert owed(site, used(), used("2024-03-09", qos="high")) == [("2024-03", "orchid", 60)]
    assert owed(site, used(qos="high"), used("2024-03-09")) == [("2024-03", "orchid", 20)]


def test_the_one_that_ends_first_leaves_later_use_to_one_that_begins_later(site):
    granted(site, "orchid,A,2024-03-01,2024-03-31,20,core_hours,,yes", "orchid,B,2024-03-16,2024-12,20,core_hours,,yes")
    assert owed(site, used(), used("2024-03-20")) == [("2024-03", "orchid", 0)]


def test_the_earliest_use_is_covered_first_whatever_its_type_of_gpu(site):
    granted(site, "orchid,A,2024-03-01,2024-03-20,20,core_hours,,yes", "orchid,B,2024-03-16,2024-12,99,core_hours,,yes")
    assert owed(site, used(), used("2024-03-18", gpus=1, gpu_type="a100")) == [("2024-03", "orchid", 100)]  # the GPU


def test_no_service_unit_is_spent_on_use_that_is_free(site):
    tier, units = "orchid,Tier,2024-03-01,2024-03-31,30,core_hours,,yes", f"orchid,Units,{YEAR},30,service_units,,yes"
    granted(site, tier, units, more="units = [{ from = 2024-01-01, core_hour = 1 }]")
    assert owed(site, used(cores=4), used("2024-04-02")) == [("2024-03", "orchid", 0), ("2024-04", "orchid", 0)]


def test_service_units_cover_all_usage_charges(site):
    units = "units = [{ from = 2024-01-01, core_hour = 1, gpu_hour = 3 }]"
    granted(site, f"orchid,Units,{YEAR},25,service_units,,yes", more=units)
    assert owed(site, used(gpus=1)) == [("2024-03", "orchid", 60)]


def test_renewals_count_from_the_first_day_and_carry_nothing_over(site):
    granted(site, "*,Tier,2024-01-31,2024-12-31,25,core_hours,,yes,month")
    usage = used("2024-02-01", cores=1), used("2024-03-01", cores=3), used("2024-03-31", cores=3)
    assert owed(site, *usage) == [("2024-02", "orchid", 0), ("2024-03", "orchid", 10)]


def test_shared_money_goes_to_its_last_cent_and_a_group_draws_only_while_a_member(site):
    granted(site, f"school=Arts,Pool,{YEAR},10,money,,yes")
    site.write("groups.csv", "group,school,from\na,Arts,\nb,Arts,\nc,Arts,\nd,Arts,\nd,Law,2024-03-01")
    bills = Bills(site, *(used(group=name) for name in "abcd"))
    assert bills.rows("select -amount::double from covered_use order by all") == [(3.33,), (3.33,), (3.34,)]


def test_an_owner_of_one_type_of_gpu_pays_for_other_types(site):
    granted(site, "orchid,Ours,2024-03-01,2024-04-30,1,gpus,birch,yes,,A100", rates=["core_hour = 0, gpu_hour = 1"])
    usage = used(gpus=1, gpu_type="a100"), used(gpus=1, gpu_type="v100"), used("2024-04-02", gpus=1, gpu_type="a100")
    assert owed(site, *usage) == [("2024-03", "orchid", 10), ("2024-04", "orchid", 0)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f"orchid,A,{YEAR},1,cores", "say on which cluster"),
        (f"orchid,A,{YEAR},1,money,,perhaps", "column covers"),
        (f"orchid,A,{YEAR},1,money,,,week", "column renews"),
        (f"faculty=Arts,A,{YEAR},1,money", "groups.csv has no rows"),
        (f"orchid,A,{YEAR},1,money,,yes\norchid,A,{YEAR},2,money,,yes", "line 3, column name"),
    ],
)
def test_an_allocation_that_cannot_be_meant_is_refused(site, row, cause):
    assert cause in granted(site, row).command("run", status=2).err
