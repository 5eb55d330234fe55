"""With default settings, no stranger reads the site, and no slip reaches a bill."""

import errno
import fcntl
import os
import sqlite3
import stat

import pytest

from corehours.errors import Failure, UsageError
from corehours.site.config import Config
from corehours.site.file_system import require_write_ahead_log
from tests.support.sites import LSF_LOG, job, lsf
from tests.support.starting import copied, starting_site

RATES = 'currency = "EUR"\n[clusters.hydra]\nrates = [{ from = 2024-01-01, core_hour = 1 }]\n'


@pytest.fixture(scope="module")
def closed(tmp_path_factory):
    """A site from its making to its first close, by its commands and under the usual umask."""
    umask = os.umask(0o022)
    try:
        with starting_site(tmp_path_factory) as site:
            beside = site.root.parent
            site.command("init")
            site.write("corehours.toml", f'{RATES}[statement]\nshow = ["Cost centre"]')
            site.write("groups.csv", "group,cost centre,remark\norchid,0415,slow to pay").chmod(0o600)
            for cluster, each in (("hydra", job(1, "2024-03-05")), ("lyra", job(1, "2024-03-01", group="fern"))):
                (beside / "lsb.acct").write_text(lsf(each))
                site.command("add", beside / "lsb.acct", "--cluster", cluster)
            site.run().command("close", "2024-03", "--force", "the boss said so")
            site.command("statement", "--month", "2024-03")
            site.command("backup", beside / "copy")
            site.command("report", "group-hours", "--output", beside / "hours.csv")
            return site
    finally:
        os.umask(umask)


def open_to_others(root, *but):
    paths = [path for path in root.rglob("*") if path.relative_to(root).parts[0] not in but]
    return [path for path in paths if path.stat().st_mode & 0o077]


def test_all_that_is_written_in_a_site_or_a_backup_is_private(closed):
    beside = closed.root.parent
    assert open_to_others(closed.root) + open_to_others(beside / "copy") == []
    assert [stat.S_IMODE((beside / name).stat().st_mode) for name in ("copy", "hours.csv")] == [0o700, 0o644]


def test_an_open_site_is_closed_by_its_next_run(closed, site):
    for path in copied(closed, site).root.rglob("*"):
        path.chmod(path.stat().st_mode | 0o044)
    assert open_to_others(site.root / "closed")
    assert open_to_others(site.run().root, "raw", "corehours.toml", "groups.csv") == []


def test_a_forced_close_records_why(closed):
    assert "the boss said so" in (closed.root / "closed/2024-03/closing.json").read_text()


def test_a_statement_has_only_the_columns_that_are_listed_and_no_operators_message(closed):
    page = (closed.root / "statements/2024-03/orchid.html").read_text()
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
    site.write("corehours.toml", RATES)
    site.write(name, text)
    assert cause in site.command("run", status=2).err


def test_remarks_empty_columns_and_the_workbook_beside_a_sheet_are_no_mistakes(site):
    site.write("users.csv", "user,group,phone,Note\nwren,fern,,moved,")
    site.write("users.xlsx", "")
    site.write(LSF_LOG, lsf(job(1, "2024-03-05", 10)))
    assert site.read().rows("select month, group_name, core_seconds / 3600 from usage") == [("2024-03", "fern", 10)]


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


def test_a_file_system_without_locks_is_refused_with_its_cure(site, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "lockf", refuse)
    assert "Mount it with locks" in site.command("run", status=1).err


def test_a_file_system_without_shared_memory_is_refused_with_its_cure(tmp_path, monkeypatch):
    def refuse(*arguments):
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorname = "SQLITE_IOERR_SHMMAP"
        raise error

    monkeypatch.setattr(sqlite3, "connect", refuse)
    with pytest.raises(Failure, match="link to an empty folder on a local disk"):
        require_write_ahead_log(tmp_path / "dagster")
