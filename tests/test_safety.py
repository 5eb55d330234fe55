"""With default settings, no stranger reads the site, and no slip reaches a bill."""

import errno
import fcntl
import os
import re
import sqlite3
import stat

import pytest

from corehours.errors import Failure, UsageError
from corehours.site.config import Config
from corehours.site.file_system import require_write_ahead_log
from scripts.invented import log
from tests.support.sites import LSF_LOG, job, lsf
from tests.test_resources import export, record

RATES = 'currency = "EUR"\n[clusters.hydra]\nrates = [{ from = 2024-01-01, core_hour = 1 }]\n'


@pytest.fixture
def billed(site):
    site.write("corehours.toml", RATES)
    site.write(LSF_LOG, lsf(job(1, "2024-03-05", 10), *(job(day, f"2024-04-{day:02}") for day in (2, 9))))
    return site


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def open_to_others(root, *but):
    paths = [path for path in root.rglob("*") if path.relative_to(root).parts[0] not in but]
    return [path for path in paths if path.stat().st_mode & 0o077]


def test_all_that_is_written_in_a_site_or_a_backup_is_private(site, tmp_path, usual_umask):
    (tmp_path / "lsb.acct").write_text(lsf(job(1, "2024-03-05")))
    site.command("init")
    site.write("corehours.toml", RATES)
    site.command("add", tmp_path / "lsb.acct", "--cluster", "hydra")
    site.command("close", "2024-03", "--force", "a trial")
    site.command("statement", "--month", "2024-03")
    site.command("backup", tmp_path / "copy")
    site.command("report", "group-hours", "--output", tmp_path / "hours.csv")
    assert open_to_others(site.root) + open_to_others(tmp_path / "copy") == []
    assert [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("copy", "hours.csv")] == [0o700, 0o644]


def test_an_open_site_is_closed_by_its_next_run(billed, usual_umask):
    billed.close("2024-03").run()
    assert open_to_others(billed.root / "closed")
    billed.command("run")
    assert open_to_others(billed.root, "raw", "corehours.toml") == []


def test_a_statement_has_only_the_columns_that_are_listed_and_no_operators_message(billed):
    billed.write("corehours.toml", f'{RATES}[statement]\nshow = ["Cost centre"]')
    billed.write("groups.csv", "group,cost centre,remark\norchid,0415,slow to pay")
    billed.write("raw/lyra/lsf_acct/log", lsf(job(1, "2024-03-01", group="fern")))
    billed.close("2024-03", force="the boss said so").command("statement", "--month", "2024-03")
    page = (billed.root / "statements/2024-03/orchid.html").read_text()
    assert [text for text in ("0415", "slow to pay", "the boss", "lyra") if text in page] == ["0415"]


def test_a_failed_sources_arguments_are_not_shown(site):
    site.write("corehours.toml", '[clusters.a]\nsources = [{ format = "lsf_acct", command = ["false", "s3cret"] }]')
    printed = [
        *site.command("collect", status=1),
        *site.command("status"),
        *site.command("status", "--check", status=3),
    ]
    assert "(false #" in "".join(printed)
    assert "s3cret" not in "".join(printed)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (
            "extras.csv",
            "group,valid_from,valid_to,description,quantity,unit_price\na,2024-01,2024-02,b,1,1",
            "valid_to",
        ),
        ("extras.csv", "group,from,until,description,quantity,unit_price\na,2024-01,2024-02,b,1,1", "until is not"),
        ("funding.csv", "group,fund,share_pct,Start,End\na,b,100,2024-01-01,2024-02-01", "start is not understood"),
        ("credits.csv", "month,group,Amount (EUR),cluster,job_id\n2024-03,a,5.00,hydra,1", "did you mean 'amount'"),
        ("users.csv", "user,group,since\nwren,a,2024-03-01", "since is not understood"),
        ("users.csv", "user,group,\nwren,a,2024-03-01", "no heading"),
        ("groups.csv", "group,Monthly allowance (EUR)\na,5", "name it monthly_allowance"),
        ("groups.csv", "group,E-mail\na,a@example.org", "name it email"),
        ("credits.csv", "month,group,amount,reason,cluster,job_id\n2024-03,a,1,200.00,storage fault,,", "more cells"),
        ("credits.csv", "month,group,amount,reason,cluster,job_id\n2024-03,a,1,200.00,storage fault", "only a refund"),
        ("Credits.csv", "month,group,amount\n2024-03,a,1", "named credits.csv"),
        ("allocations.xlsx", "", "named allocations.csv"),
    ],
)
def test_a_sheet_that_would_be_misread_is_refused(site, name, text, cause):
    site.write("corehours.toml", RATES)
    site.write(name, text)
    with pytest.raises(UsageError, match=f"{name}.*{cause}"):
        site.read()


def test_remarks_empty_columns_and_the_workbook_beside_a_sheet_are_no_mistakes(billed):
    billed.write("users.csv", "user,group,phone,Note\nwren,fern,,moved,")
    billed.write("users.xlsx", "")
    assert billed.read().hours()["2024-03", "hydra", "fern"] == 10


def test_a_dry_run_shows_and_refuses_what_close_would(billed):
    billed.write("corehours.toml", f'{RATES}factors = [{{ from = 2024-01-01, queue = "lnog", times = 2 }}]')
    billed.append(LSF_LOG, lsf(*(job(day, f"2024-03-{day:02}", queue="long") for day in range(6, 32))))
    refusal = billed.command("close", "2024-03", "--dry-run", status=1).err
    assert "did you mean 'long'" in refusal
    assert billed.command("close", "2024-03", status=1).err == refusal
    billed.command("acknowledge", re.search(r"acknowledge (\w+)", refusal)[1], "--reason", "It opens in May")
    assert "lnog" not in "".join(billed.objections("2024-03"))


def test_a_doubted_record_with_hours_at_stake_holds_up_the_close_until_it_is_acknowledged(site):
    late = job(2, "2024-04-20")
    lost = log("pbs_acct", [job(1, "2024-03-05")]).splitlines()[-1].replace(";E;", ";S;").partition(" end=")[0]
    site.write("raw/c/pbs_acct/log", f"{lost} Resource_List.walltime=10:00:00\n{log('pbs_acct', [late])}")
    assert "core-hours at stake (start_without_end)" in "".join(site.objections("2024-03"))
    site.command("acknowledge", site.value("select problem_id from problems"), "--reason", "Its node died")
    assert "at stake" not in "".join(site.objections("2024-03"))


def test_a_row_for_unassigned_jobs_leaves_the_users_other_jobs_alone(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05", 1), job(2, "2024-03-05", 2, group="default")))
    assert "applies_to" in "".join(site.objections("2024-03"))
    site.write("users.csv", "user,group,applies_to\nwren,fern,unassigned")
    assert site.read().hours() == {("2024-03", "hydra", "orchid"): 1, ("2024-03", "hydra", "fern"): 2}


def card(*rates):
    return Config.model_validate({"currency": "EUR", "clusters": {"a": {"rates": list(rates)}}})


def test_no_price_lapses_by_omission():
    first = {"from": "2024-01-01", "core_hour": 1, "memory_gib_hour": 1}
    with pytest.raises(ValueError, match="leaves out `memory_gib_hour`"):
        card(first, {"from": "2024-06-01", "core_hour": 2})
    assert card(first, {"from": "2024-06-01", "core_hour": 2, "memory_gib_hour": 0}).rates


def test_a_tie_is_found_among_ten_thousand_entries():
    accounts = [{"from": "2024-01-01", "account": f"a{number}", "core_hour": 1} for number in range(10_000)]
    with pytest.raises(ValueError, match="could match one job"):
        card(*accounts, {"from": "2024-06-01", "queue": "long", "core_hour": 2})


def test_months_before_the_first_closed_one_say_that_they_are_not_billed(billed):
    billed.append(LSF_LOG, lsf(job(20, "2024-02-05", 3)))
    billed.close("2024-03")
    assert billed.value("select note from charges where month = '2024-02'").startswith("Not billed")
    assert billed.rows("select distinct month from journal order by 1") == [("2024-03",), ("2024-04",)]
    assert "extras.csv" not in billed.command("status").out
    billed.append(LSF_LOG, lsf(job(21, "2024-02-06", 7)))
    for printed in (billed.read().command("status").out, billed.command("close", "2024-04", "--force", "x").err):
        assert re.search("2024-02: 7.0 core-hours of orchid .* extras.csv", printed)


def test_a_refund_names_its_run_where_different_jobs_had_the_number(billed):
    billed.append(LSF_LOG, lsf(job(1, "2024-03-20", 3)))
    billed.write("credits.csv", "month,group,cluster,job_id,ran_at\n2024-03,orchid,hydra,1,")
    assert "different jobs had the number 1" in "".join(billed.objections("2024-03"))
    billed.append("credits.csv", "2024-03-20 01:00")
    assert "credits.csv" not in "".join(billed.objections("2024-03"))
    assert billed.value("select amount from charges where kind = 'credit'") == -3


def test_a_shared_node_is_billed_once_and_never_while_its_size_is_unknown(site):
    site.write(
        "corehours.toml", 'currency = "EUR"\n[clusters.birch]\nrates = [{ from = 2024-01-01, node_hour = 1, kwh = 1 }]'
    )
    shared = [record(number, cores=cores, joules=36e6, hosts="n09") for number, cores in ((1, 2), (2, 6))]
    export(site, *shared, record(3, "2024-03-05", cores=20, nodes=2, hosts="n[09-10]"))
    assert "2 run(s) shared nodes of unknown size" in "".join(site.objections("2024-03"))
    nodes = "".join(f"NodeName={name} CPUAlloc=0 CPUTot=10 State=IDLE\n" for name in ("n09", "n10"))
    site.write("raw/birch/slurm_nodes/20240601T000000Z", nodes)
    assert "unknown size" not in "".join(site.objections("2024-03"))
    assert site.rows("select node_share from usage order by job_id") == [(0.2,), (0.6,), (1,)]
    assert site.rows("select node_hours, energy_kwh from group_hours") == [(28, 8)]
    assert site.value("select sum(amount) from charges") == 36


def test_jobs_that_follow_each_other_on_a_node_of_unknown_size_can_be_billed(site):
    site.write("corehours.toml", 'currency = "EUR"\n[clusters.birch]\nrates = [{ from = 2024-01-01, node_hour = 1 }]')
    export(site, record(1, hours=24, hosts="n1"), record(2, "2024-03-02", hosts="n1"), record(3, hosts="n2"))
    assert "unknown size" not in "".join(site.objections("2024-03"))


def test_a_file_system_without_locks_is_refused_with_its_cure(billed, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "lockf", refuse)
    assert "Mount it with locks" in billed.command("run", status=1).err


def test_a_file_system_without_shared_memory_is_refused_with_its_cure(tmp_path, monkeypatch):
    def refuse(*arguments):
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorname = "SQLITE_IOERR_SHMMAP"
        raise error

    monkeypatch.setattr(sqlite3, "connect", refuse)
    with pytest.raises(Failure, match="link to an empty folder on a local disk"):
        require_write_ahead_log(tmp_path / "dagster")
