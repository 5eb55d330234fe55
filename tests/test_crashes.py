"""Real processes are killed and their writes fail; the next run needs no help."""

import shutil
import signal

import dagster as dg
import pytest

from corehours.orchestration.instance import open_instance
from corehours.site.directory import BUILT_FOLDERS
from tests.support.matrices import matrix
from tests.support.sites import LSF_LOG, TrialSite, job, lsf

# Acts just before or after a draft takes its place.
FAULT = """
import errno, os, pathlib, signal
replace = pathlib.Path.replace
def faulty(draft, target):
    if {place!r} in str(target):
        {action}
    return replace(draft, target)
pathlib.Path.replace = faulty
"""
KILL = "os.kill(os.getpid(), signal.SIGKILL)"
KILL_AFTER = f"replace(draft, target); {KILL}"
FULL = "raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(target))"


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return TrialSite(tmp_path_factory.mktemp("undisturbed")).copy_case("calendar").run().tables()


def finish(process):
    out, err = process.communicate(timeout=120)
    return process.returncode, out, err


def leftovers(site):
    return list(site.root.rglob("*.draft"))


@pytest.mark.long
def test_runs_killed_at_each_stage(site, undisturbed):
    site.copy_case("calendar")

    def killed_at(*stages):
        for place, action in stages:
            fault = FAULT.format(place=place, action=action)
            assert finish(site.start("run", before=fault))[0] == -signal.SIGKILL, place
            site.tables()  # no half-written file is in sight

    killed_at(("site/dagster", KILL), ("index.html", KILL))
    for built in ("archive", *BUILT_FOLDERS):  # so that each stage has work left
        shutil.rmtree(site.root / built, ignore_errors=True)
    killed_at((".zst", KILL), (".zst", KILL_AFTER), ("parsed/lsf_acct", KILL))
    killed_at(("cache/spans", KILL_AFTER), ("usage/2024-03", KILL))
    killed_at(("group_hours/2024-03", KILL_AFTER), ("index.html", KILL))

    site.command("run")

    assert (site.tables(), leftovers(site)) == (undisturbed, [])
    with open_instance(site.root) as instance:
        assert {run.status for run in instance.get_runs()} == {dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE}


@pytest.mark.parametrize(
    "place", matrix(["ledger/usage", ".zst", "parsed/lsf", "cache/spans", "reports/utilization", "index.html"])
)
def test_a_write_that_fails_at_any_stage(site, undisturbed, monkeypatch, place):
    site.copy_case("calendar")
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.replace", type(site.root).replace)  # so that it is put back
        exec(FAULT.format(place=place, action=FULL), {})
        assert "No space left on device" in site.command("run", status=1).err
    assert (site.run().tables(), leftovers(site)) == (undisturbed, [])


@pytest.mark.parametrize("most_bytes", matrix([20_000, 300_000], quick=0))
def test_files_that_cannot_grow(site, undisturbed, most_bytes):
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({most_bytes}, {most_bytes}))"
    status, _, err = finish(site.copy_case("calendar").start("run", before=limit))
    assert (status, "Traceback" in err) == (1, False), err
    site.command("run")
    assert (site.tables(), leftovers(site)) == (undisturbed, [])


def test_a_run_obeys_term_and_the_next_goes_on(site, undisturbed):
    fault = FAULT.format(place="cache/spans", action="os.kill(os.getpid(), signal.SIGTERM)")
    status, _, err = finish(site.copy_case("calendar").start("run", before=fault))
    assert (status, "the run was interrupted" in err, site.site.page.exists()) == (1, True, False), err
    assert (site.run().tables(), leftovers(site)) == (undisturbed, [])


def test_of_two_runs_the_second_waits_and_says_so(site, undisturbed):
    site.copy_case("calendar")
    with site.site.lock(print):
        runs = [site.start("run") for _ in range(2)]
        assert all("Waiting for another" in run.stderr.readline() for run in runs)
    assert [finish(run)[0] for run in runs] == [0, 0]
    assert site.tables() == undisturbed


@pytest.mark.parametrize(("action", "is_closed"), matrix([(KILL, False), (KILL_AFTER, True)], quick=0))
def test_a_killed_close_leaves_the_month_open_or_wholly_closed(site, action, is_closed):
    site.copy_case("calendar")
    assert (
        finish(site.start("close", "2024-01", before=FAULT.format(place="closed/2024-01", action=action)))[0]
        == -signal.SIGKILL
    )
    assert (site.root / "closed/2024-01").exists() == is_closed
    site.command("close", "2024-01", status=1 if is_closed else 0)
    assert (site.read().value("select sum(core_hours) from issued_group_hours"), leftovers(site)) == (30, [])


def test_a_damaged_built_file_is_built_again(site, undisturbed):
    site.copy_case("calendar").run()
    for folder in ("parsed/lsf_acct", "cache/spans/lsf_acct_spans", "ledger/usage", "reports/group_hours"):
        min((site.root / folder).glob("*.parquet")).write_bytes(b"PAR1")
    assert site.run().tables() == undisturbed


def test_a_damaged_archive_is_named(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05")))
    (pack,) = site.read().root.glob("archive/*/*.zst")
    pack.write_bytes(bytes(pack.stat().st_size))
    shutil.rmtree(site.root / "parsed")
    assert f"{pack}: the archive is damaged" in site.command("run", status=1).err


def test_a_newer_site_is_refused(site):
    site.write("archive/format_version", "4\n")
    assert "newer corehours" in site.command("status", status=1).err
