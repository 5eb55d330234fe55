"""What holds up a close, and what cures it. One site has every fault in March 2024, and a copy has the cures."""

import re

import pytest

from corehours.health.readiness import acknowledgeable
from corehours.ledger.problems.acknowledge import acknowledge
from scripts.invented import log
from tests.support.billing import warnings
from tests.support.sites import LSF_LOG, job, lsf
from tests.support.starting import edit, settled, starting_site
from tests.test_resources import HEADER, SACCT, record

SETTINGS = """currency = "EUR"
[clusters.hydra]
rates = [{ from = 2024-01-01, core_hour = 1 }, { from = 2024-01-01, queue = "Normal", core_hour = 1 }]
factors = [
    { from = 2024-01-01, queue = "lnog", times = 2 },
    { from = 2024-01-01, groups = { customer = "industry" }, times = 3 },
]
[clusters.lyra]
rates = [{ from = 2024-03-10, core_hour = 1 }]
capacity = [{ from = 2024-01-01, cores = 1 }]
[clusters.birch]
rates = [{ from = 2024-01-01, node_hour = 1, kwh = 1 }]
[clusters.pine]
rates = [{ from = 2024-01-01, node_hour = 1, memory_gib_hour = 1 }]
"""
SHEETS = {
    "credits.csv": "month,group,amount,cluster,job_id,ran_at\n"
    "2024-03,orchids,1,,,\n2024-03,orchid,,hydra,5,\n2024-03,fern,,hydra,2,\n",
    "extras.csv": "group,from,description,quantity,unit_price\nferns,2024-01,disk,1,1",
    "funding.csv": "group,fund,share_pct,to\norchid,1,60%,\norchid,2,40,2024-02-29",
    "groups.csv": "group,customer\nreeds,industry\nfern,Industry",
    "users.csv": "user,group,cluster,applies_to\nwren,fern,Hidra,\n",
}
ON_HYDRA = [
    job(1, "2024-03-01", 20, queue="long"),
    job(3, "2024-03-05", 1, user="lark", group="reed"),
    job(4, "2024-03-05", 2, user="lark", group="default"),
    job(2, "2024-03-05", 10, group="fern"),
    job(2, "2024-03-20", 3, group="fern"),  # another job with the same number
]
ON_LYRA = [job(day, f"2024-03-{day:02}", cores=500, group="larch") for day in (1, 2, 3, 20)]
SHARING_A_NODE = [
    record(1, cores=2, account="moss", joules=36e6, hosts="n09"),
    record(2, cores=6, account="moss", joules=36e6, hosts="n09"),
    record(3, "2024-03-05", cores=20, account="moss", nodes=2, hosts="n[09-10]"),
]
FOLLOWING_EACH_OTHER = [
    record(11, hours=24, cluster="pine", account="moss", hosts="n1"),
    record(12, "2024-03-02", cluster="pine", account="moss", hosts="n1"),
    record(13, cluster="pine", account="moss", hosts="n2"),
]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    with starting_site(tmp_path_factory) as site:
        for name, text in {"corehours.toml": SETTINGS, **SHEETS}.items():
            site.write(name, text)
        site.write(LSF_LOG, lsf(*ON_HYDRA))
        site.write("raw/lyra/lsf_acct/log", lsf(*ON_LYRA) + "1 torn\n")
        site.write(SACCT, HEADER + "".join(SHARING_A_NODE))
        site.write("raw/pine/slurm_sacct/jobs", HEADER + "".join(FOLLOWING_EACH_OTHER))
        unended = log("pbs_acct", [job(1, "2024-03-05")]).splitlines()[-1].replace(";E;", ";S;").partition(" end=")[0]
        later = log("pbs_acct", [job(2, "2024-04-20")])
        site.write("raw/c/pbs_acct/log", f"{unended} Resource_List.walltime=10:00:00\n{later}")
        return site.run()


@pytest.fixture(scope="module")
def refusal(faulty):
    with settled():
        return faulty.command("close", "2024-03", "--dry-run", status=1).err


@pytest.fixture(scope="module")
def cured(tmp_path_factory, faulty, refusal):
    with starting_site(tmp_path_factory, like=faulty) as site:
        doubted = site.value("select problem_id from problems where cluster = 'c'")
        misspelt = re.search(r"'lnog'.*acknowledge (\w+)", refusal)[1]
        acknowledge(site.site, [doubted, misspelt], "It is meant", acknowledgeable(site.health), with_alike=False)
        site.append("users.csv", "lark,sedge,,unassigned")
        edit(site, "credits.csv", "hydra,2,", "hydra,2,2024-03-20 01:00")
        nodes = "".join(f"NodeName={name} CPUAlloc=0 CPUTot=10 State=IDLE\n" for name in ("n09", "n10"))
        site.write("raw/birch/slurm_nodes/20240601T000000Z", nodes)
        return site.read()


@pytest.fixture(scope="module")
def remaining(cured):
    with settled():
        return "\n".join(cured.objections("2024-03"))


def reasons_in(refusal):
    """Without the warnings above them, which hold nothing up."""
    return refusal.partition("is not ready to close:")[2]


def test_close_refuses_for_the_reasons_that_a_dry_run_shows(faulty, refusal):
    assert faulty.command("close", "2024-03", status=1).err == refusal
    assert not (faulty.root / "closed").exists()


@pytest.mark.parametrize("why", ["provisional", "add its file", "rejected", "unassigned", "unpriced", "utilized"])
def test_close_lists_why_a_month_is_not_ready(refusal, why):
    assert why in reasons_in(refusal)


@pytest.mark.parametrize(
    "cause",
    [
        "credits.csv, line 2: the group 'orchids'",
        "not charged for job 5",
        "extras.csv, line 2",
        "orchid: 8.00 is covered by no",
    ],
)
def test_what_would_bill_nobody_or_the_wrong_party_blocks_the_close(refusal, cause):
    assert cause in reasons_in(refusal)


def test_a_factor_that_matches_nothing_holds_up_the_close_until_it_is_acknowledged(refusal, remaining):
    assert "did you mean 'long'" in reasons_in(refusal)
    assert "lnog" not in remaining


def test_a_doubted_record_with_hours_at_stake_holds_up_the_close_until_it_is_acknowledged(refusal, remaining):
    assert "core-hours at stake (start_without_end)" in reasons_in(refusal)
    assert "at stake" not in remaining


def test_a_row_for_unassigned_jobs_leaves_the_users_other_jobs_alone(refusal, cured):
    assert "applies_to" in reasons_in(refusal)
    query = "select group_name, core_seconds / 3600 from usage where user_name = 'lark' order by all"
    assert cured.rows(query) == [("reed", 1), ("sedge", 2)]


def test_a_refund_names_its_run_where_different_jobs_had_the_number(refusal, remaining):
    assert "credits.csv, line 4: different jobs had the number 2" in reasons_in(refusal)
    assert "credits.csv, line 4" not in remaining


def test_a_shared_node_is_billed_once_and_never_while_its_size_is_unknown(refusal, cured, remaining):
    assert "birch 2024-03: 2 run(s) shared nodes of unknown size" in reasons_in(refusal)
    assert "unknown size" not in remaining
    assert cured.rows("select node_share from usage where cluster = 'birch' order by job_id") == [(0.2,), (0.6,), (1,)]
    assert cured.rows("select node_hours, energy_kwh from group_hours where cluster = 'birch'") == [(28, 8)]
    assert cured.value("select sum(amount) from charges where cluster = 'birch'") == 36


def test_jobs_that_follow_each_other_on_a_node_of_unknown_size_can_be_billed(refusal):
    assert re.findall(r"(\w+) 2024-03: .* unknown size", reasons_in(refusal)) == ["birch"]


def test_status_points_out_names_that_match_nothing(faulty):
    out = faulty.command("status").out
    assert all(f"did you mean {name!r}" in out for name in ("long", "orchid", "hydra"))


def test_misspelt_rows_and_hours_of_unknown_memory_are_pointed_out(faulty):
    found = warnings(faulty)
    assert "groups.csv, line 2" in found
    assert "pine 2024-03: 88.0 core-hours pay nothing for `memory_gib_hour`" in found


def test_a_doubt_with_an_unknown_number_of_hours_at_stake_holds_up_the_close(site):
    header = "JobID|User|Account|Submit|Start|End|ElapsedRaw|NCPUS|State\n"
    for name, hour in (("local", 1), ("utc", 6)):
        times = f"2024-03-05T0{hour}:00:00|2024-03-05T0{hour}:00:00|2024-03-05T0{hour + 2}:00:00"
        site.write(f"{SACCT}{name}", f"{header}7|wren|orchid|{times}|7200|4|COMPLETED\n")
    said = "\n".join(site.objections("2024-03"))
    assert "an unknown number of core-hours at stake (zones_differ)" in said
    assert "export_lacks_fields" not in said


def test_a_damaged_record_that_comes_late_holds_up_the_close_that_would_adjust_its_month(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05")) + "1 torn\n")
    site.close("2024-03")
    assert not any("rejected" in each for each in site.objections("2024-04"))
    site.write(f"{LSF_LOG}.1", lsf(job(2, "2024-03-06")) + "2 torn\n")
    assert any("rejected" in each for each in site.objections("2024-04"))
