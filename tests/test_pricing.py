"""Rates, factors, refunds and funds, on a few rows of `usage`."""

from corehours.billing.statements.lines import in_words
from corehours.months import HOUR
from tests.support.billing import Bills, card, used

AMOUNTS = "select group_name, kind, amount from charges order by all"


def test_hours_are_priced_when_and_where_they_were_used(site):
    rates = ["from = 2024-03-02, core_hour = 0.01", "from = 2024-03-03, core_hour = 0.02, gpu_hour = 0.5"]
    site.write("corehours.toml", card(*rates, 'core_hour = 1.005, queue = "big"'))
    bills = Bills(site, used(hours=72, cores=1, gpus=1), used("2024-03-05", 1, cores=1, queue="big", group="fern"))
    assert bills.rows("select group_name, core_hours, gpu_hours, amount::varchar, note from charges order by 1, 4") == [
        ("fern", 1, None, "1.01", None),
        ("orchid", 48, 24, "12.72", None),
        ("orchid", 24, 48, None, "no rate"),
    ]


def test_entries_that_tie_are_refused_unless_a_third_settles_it(site):
    tied = ['qos = "high", core_hour = 2', 'queue = "main", core_hour = 3']
    site.write("corehours.toml", card(*tied))
    assert "could match one job, and differ in `core_hour`" in site.command("run", status=2).err
    site.write("corehours.toml", card(*tied, 'queue = "main", qos = "high", core_hour = 4'))
    bills = Bills(site, used(qos="high"), used(group="fern"))
    assert bills.rows(AMOUNTS) == [("fern", "usage", 60), ("orchid", "usage", 80)]


def test_a_factor_follows_a_group_from_the_instant_it_changes(site):
    factors = [
        'groups = { Customer = "industry" }, times = 3',
        'qos = "normal", times = 2',
        'from = 2024-03-01T08:00:00, qos = "normal", times = 1',
    ]
    site.write("corehours.toml", card("core_hour = 1", factors=factors))
    site.write("groups.csv", "group,customer,from\norchid,academic,\norchid,industry,2024-03-01T05:00")
    lines = Bills(site, used(cores=1)).rows("select factor, quantity, amount from charge_lines order by all")
    assert lines == [(2, 5, 10), (3, 2, 6), (6, 3, 18)]


def test_a_job_whose_billing_units_are_unknown_is_unpriced_and_hours_of_unknown_memory_are_counted(site):
    site.write("corehours.toml", card("billing_hour = 1, memory_gib_hour = 1"))
    bills = Bills(site, used(billing_seconds=30 * HOUR), used(group="fern"))
    assert bills.rows(AMOUNTS) == [("fern", "usage", None), ("orchid", "usage", 30)]
    assert bills.rows("select unmeasured_core_hours from priced where measure = 'memory_gib_hours'") == [(40,)]


def test_a_refund_that_names_a_moment_is_of_the_run_that_held_it(site):
    site.write("corehours.toml", card("core_hour = 1"))
    site.write("credits.csv", "month,group,cluster,job_id,ran_at\n2024-03,orchid,birch,1,2024-03-20 01:00")
    bills = Bills(site, used("2024-03-05", job_id="1"), used("2024-03-20", hours=3, cores=1, job_id="1"))
    assert bills.rows(AMOUNTS) == [("orchid", "credit", -3), ("orchid", "usage", 23)]


def test_what_a_share_that_has_ended_would_pay_goes_to_no_fund(site):
    site.write("corehours.toml", card("core_hour = 1"))
    site.write("funding.csv", "group,fund,share_pct,to\norchid,1,60%,\norchid,2,40,2024-02-29")
    assert Bills(site, used()).rows("select fund, amount from journal order by all") == [("1", 12), (None, 8)]


def test_lines_are_in_their_readers_words():
    assert in_words("GPU-hours, gpu_type h100; qos high × 2") == "GPU-hours on H100 GPUs, at the service level high"
    assert in_words("Core-hours; × 0.5") == "Core-hours"
