"""A person is erased, and every total stays."""

import errno
import shutil
import signal
from pathlib import Path

import pytest

from corehours.archive.catalog import ERASURE, open_catalog
from corehours.archive.packs import packs_on_disk
from corehours.engine.workers import no_progress
from corehours.integrity.rename import rename
from corehours.integrity.repair import repair
from corehours.integrity.verify import verify
from corehours.months import DAY
from tests.support.erasure import JOBS, SECRET, TOTALS, traces
from tests.support.matrices import matrix
from tests.support.sites import LSF_LOG, job, lsf
from tests.support.starting import copied, edit, starting_site
from tests.test_crashes import FAULT, KILL, KILL_AFTER, finish

SETTINGS = """currency = "EUR"
[clusters.hydra]
rates = [{ from = 2024-01-01, core_hour = 0.5 }]
factors = [{ from = 2024-01-01, groups = { customer = "industry" }, times = 3 }]
"""
INTERNAL = 'internal = [{ user_name = "solveig", queue = "test" }]\n'
GROUPS = """group,monthly_allowance,lead,email,customer
annika,0.10,,,
solveig,,Åsa Larsson,solveig.l@example.org,industry
"""
LIKE_SHORT = [job(81, "2024-01-22", user="shorty", name="short"), job(82, "2024-01-23", user="b.short", group="short")]
HALFWAY = "import shutil; move = shutil.move\nshutil.move = lambda *both: (move(*both), os.kill(os.getpid(), 9))"


@pytest.fixture(scope="module")
def billed(tmp_path_factory):
    """January is closed. `annika` and `solveig` each have a group and settings of their own. `short` is a queue too."""
    with starting_site(tmp_path_factory) as site:
        site.write("corehours.toml", SETTINGS + INTERNAL)
        site.write("groups.csv", GROUPS)
        site.write("users.csv", "user,group,from\nannika,fern,2024-02-01\n")
        site.write("credits.csv", "month,group,amount,reason\n2024-01,annika,0.05,annika's lost job\n")
        annikas = job(90, "2024-01-25", user="annika", group="annika", name=f'a "{SECRET}"\nb')
        shorts = job(83, "2024-01-24", user="short", queue="short", group="short", name="64")
        site.write(LSF_LOG, lsf(*JOBS, *LIKE_SHORT, shorts, annikas))
        own = job(71, "2024-01-25", user="solveig", group="solveig", name='one\r\n"two"\nplover')
        later = own._replace(number=72, started=own.started + 31 * DAY, ended=own.ended + 31 * DAY)
        site.write("raw/hydra/lsf_acct/solveig_jobs", lsf(own, later, later._replace(number=73, queue="test")))
        torn = site.write("raw/hydra/lsf_acct/annika", "torn\n")
        site.close("2024-01").command("run")  # so that Dagster's records name the torn file
        torn.rename(torn.with_name("torn"))
        return site.run()


@pytest.fixture(scope="module")
def erasure(tmp_path_factory, billed):
    """A copy of that site after the command, and what the command printed. A backup from before lies beside it."""
    with starting_site(tmp_path_factory, like=billed) as site:
        site.command("backup", site.root.parent / "backup")
        return site, site.run().command("erase", "annika", "user2", "solveig", "short", "--reason", "request 17").out


@pytest.fixture
def erased(erasure, site):
    return copied(erasure[0], site)


def bills(site):
    return site.rows("select month, kind, for_month, amount from charges order by all"), site.rows(TOTALS)


def stored(site):
    return site.versions("archive", "closed", "reports")


def test_a_dry_run_says_what_would_be_left_and_changes_nothing(billed):
    before, shown = stored(billed), billed.command("erase", "annika", "--dry-run").out
    assert all(word in shown for word in ("users.csv", "raw", "backup")) and stored(billed) == before


def test_a_login_that_the_site_has_no_record_of_is_refused(billed):
    assert "did you mean 'annika'" in billed.command("erase", "anika", "--reason", "a", status=2).err


def test_closed_months_own_groups_and_sheets_keep_their_figures(billed, erased):
    assert all(traces(billed.root, each) for each in ("annika", "user2", SECRET))
    assert (traces(erased.root, "annika", "user2", SECRET), bills(erased)) == ([], bills(billed))
    assert "sound" in erased.command("verify").out
    assert "JOB_FINISH" in erased.command("explain", "--job", "90", "--raw").out
    with open_catalog(erased.site.archive) as catalog:
        assert [note.subject for note in catalog.notes(ERASURE)] == ["2027-01-15 12:00:00+00:00: request 17"]


def test_dagsters_records_lose_the_name_too(billed, erased):
    assert any(path.startswith("dagster") for path in traces(billed.root, "annika"))
    assert traces(erased.root, "annika") == [] and list(Path(erased.root, "dagster").rglob("*.db"))


def test_the_next_backup_loses_the_name_and_a_membership_outlasts_its_row(billed, erasure, erased, tmp_path):
    backup = shutil.copytree(erasure[0].root.parent / "backup", tmp_path / "backup")
    assert traces(backup, "annika")
    (erased.root / "users.csv").unlink()
    erased.command("backup", backup)
    assert (traces(backup, "annika", SECRET), bills(erased.read())) == ([], bills(billed))


def test_a_log_that_grows_and_a_repair_bring_nothing_back_and_a_later_owner_of_the_login_stays(erased):
    for path in (erased.site.archive / name for name in packs_on_disk(erased.site.archive)):
        path.write_bytes(b"\0" * 99 + path.read_bytes()[99:])
    repair(erased.site, no_progress, accepts_loss=False)
    assert (verify(erased.site), traces(erased.read().root, "annika", SECRET)) == ([], [])
    erased.append(LSF_LOG, lsf(job(99, "2024-09-01", user="annika", name="new")))
    assert erased.read().rows("select job_id from jobs where user_name = 'annika'") == [("99",)]
    assert (erased.counts()["duplicate"], traces(erased.root, SECRET)) == (0, [])


def test_the_same_records_in_another_file_bring_nothing_back(billed, erased):
    erased.write("raw/hydra/lsf_acct/again", "\n" + lsf(*JOBS).replace("\n", "\r\n"))
    assert erased.read().counts()["duplicate"] == len(JOBS)
    assert (erased.rows(TOTALS), traces(erased.root, "annika", SECRET)) == (billed.rows(TOTALS), [])


def test_a_login_that_is_an_ordinary_word_harms_nobody_else(erasure):
    site, shown = erasure
    assert "The word short stays" in shown
    for each in LIKE_SHORT:
        assert site.command("explain", "--job", each.number, "--raw").out == lsf(each)
    ((user, queue, group),) = site.rows("select user_name, queue, group_name from jobs where job_id = '83'")
    assert (user != "short", queue, group) == (True, "short", "short")


def test_their_settings_outlast_a_rename_and_an_edit_and_closed_months_lose_their_details(billed, erasure, erased):
    assert "Files that are named for solveig" in erasure[1]
    details = "solveig", "Larsson", "l@example.org", "plover"
    assert all(traces(billed.root, each) for each in details[:2]) and traces(erased.root, "solveig", "plover") == []
    edit(erased, "groups.csv", "Åsa Larsson,solveig.l@example.org", ",")  # the page splits by what the sheet says
    assert traces(erased.run().root, "Larsson", "l@example.org") == []
    erased.write("corehours.toml", SETTINGS)
    rename(erased.site, "hydra", "lyra")
    assert bills(erased.read())[0] == bills(billed)[0]


def test_it_changes_nothing_if_a_charge_would_change(billed, site):
    edit(
        copied(billed, site),
        "corehours.toml",
        "factors = [",
        'factors = [{ from = 2024-01-01, project = "solveig", times = 2 }, ',
    )
    before = stored(site.run())
    assert "would change" in site.command("erase", "solveig", "--reason", "a", status=1).err
    assert stored(site) == before


@pytest.mark.parametrize(
    ("place", "action", "more", "is_erased"),
    matrix(
        [
            (".zst", KILL, "", False),
            ("ledger/usage", KILL, "", False),
            (".replaced", KILL, "", False),
            (".replaced", KILL_AFTER, "", True),
            ("nowhere", KILL, HALFWAY, True),
        ],
        quick=0,
    ),
    ids=["packing", "building", "before the commit", "after the commit", "halfway through the moves"],
)
def test_a_kill_at_each_stage_leaves_all_or_nothing(billed, site, place, action, more, is_erased):
    scene = FAULT.format(place=place, action=action) + more
    copied(billed, site).run()
    assert finish(site.start("erase", "annika", "--reason", "a", before=scene))[0] == -signal.SIGKILL
    assert bills(site) == bills(billed)
    site.command("verify")
    assert bool(traces(site.root, "annika")) != is_erased and not list(site.root.glob(".replac*"))


def test_a_full_disk_leaves_all_as_it_was(billed, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = bills(billed)
    monkeypatch.setattr("corehours.engine.drafts.write", full)
    assert "No space" in billed.command("erase", "annika", "--reason", "a", status=1).err
    assert bills(billed) == before and not list(billed.root.glob(".replac*"))
