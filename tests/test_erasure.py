"""A person is erased, and every total stays."""

import errno
import gzip
import json
import random
import re
import shutil
import signal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corehours.archive.catalog import ERASURE, open_catalog
from corehours.archive.manifest import read_manifest
from corehours.archive.packs import packs_on_disk
from corehours.months import DAY
from scripts import invented
from tests.support.sites import LSF_LOG, REAL, TrialSite, job, lsf, random_jobs
from tests.test_crashes import FAULT, KILL, KILL_AFTER, finish
from tests.test_ordinary_files import SAMPLES

SECRET = "plutonium"
JOBS = [
    each._replace(user="annika", name=f"{SECRET}_{each.number}") if each.user == "user1" else each
    for each in random_jobs(random.Random(0), 24, days=30)
]
TOTALS = "select * exclude (group_name) from group_hours order by all"
BILLING = 'currency = "EUR"\n[clusters.hydra]\nrates = [{ from = 2024-01-01, core_hour = 0.5 }]\n'


def unpacked(path):
    content = path.read_bytes()
    if path.suffix == ".parquet":
        return content + repr(pq.ParquetFile(path).read().to_pylist()).encode()
    if path.suffix != ".zst":
        return content
    manifest = read_manifest(path.parents[1], f"{path.parent.name}/{path.name}")
    return pa.CompressedInputStream(pa.BufferReader(content), "zstd").read() + repr(manifest).encode()


def traces(root, *words):
    """The files that corehours keeps, and that hold any of these."""
    pattern = re.compile(b"|".join(rb"(?<![\w.])%b(?![A-Za-z0-9])" % re.escape(word.encode()) for word in words))
    kept = [path for path in root.glob("*/**/*") if path.is_file() and not path.is_relative_to(root / "raw")]
    return [str(path.relative_to(root)) for path in kept if pattern.search(unpacked(path))]


def erase(site, *users):
    return site.command("erase", *users, "--reason", "request 17").out


def real(name):
    content = (REAL / name).read_bytes()
    return gzip.decompress(content) if name.endswith(".gz") else content


def compact(content):
    return json.dumps(json.loads(content)).encode()


CASES = {
    **{name: (invented.log(name, JOBS).encode(), "annika", SECRET) for name in invented.LOGS if name != "swf"},
    "htcondor_history.jsonl": ("".join(map(invented.htcondor_json, JOBS)).encode(), "annika", SECRET),
    "htcondor_history.real": (real("htcondor/history/condor_history_long.txt"), "bob"),
    "htcondor_history.json": (real("htcondor/history/condor_history.json"), "bob"),
    "gridengine_acct.real": (real("gridengine/accounting"), "carol", "exit99", "catcolon"),
    "gridengine_qstat": (real("gridengine/variants/qstat-ext-r.txt"), "bob", "smp4"),
    "gridengine_qstat.xml": (real("gridengine/variants/qstat-ext-r-xml.xml"), "bob", "smp4"),
    "htcondor_userprio": (SAMPLES["htcondor_userprio"], "bob"),
    "htcondor_userprio.modular": (real("htcondor/userprio/03_second_batch_done.modular.txt"), "bob"),
    "moab_profile": (
        SAMPLES["moab_profile"].replace(b"group", b"user"),
        re.search(rb'<group ID="(\w+)', SAMPLES["moab_profile"])[1].decode(),
    ),
    "slurm_sacct.all": (real("slurm/export1/all_fields.psv"), "bob"),
    "slurm_sacct.fixed": (real("slurm/export1/fields_fixed_width.txt"), "bob"),
    "slurm_sacct.json": (real("slurm/jobs_first_day.json.gz"), "u02"),
    "slurm_sacct.line": (compact(real("slurm/jobs_first_day.json.gz")), "u02"),
    "slurm_associations": (real("slurm/capacity/centre_associations.psv"), "u02"),
}


@pytest.mark.parametrize("case", CASES)
def test_no_file_keeps_a_trace_and_the_same_records_do_not_bring_one_back(site, case):
    (content, user, *texts), folder = CASES[case], f"raw/c/{case.partition('.')[0]}"
    site.write(f"{folder}/20261225T120000Z", content)
    if case.startswith("gridengine_qstat"):
        site.write(f"{folder}/20261225T130000Z", content)
    site.command("run")
    before = site.rows(TOTALS), site.problems()
    assert traces(site.root, user) and all(traces(site.root, each) for each in texts)
    erase(site, user)
    assert traces(site.root, user, *texts) == []
    site.command("verify")
    assert (site.rows(TOTALS), len(site.problems())) == (before[0], len(before[1]))
    site.write(f"{folder}/again/20261225T120000Z", b"\n" + content.replace(b"\n", b"\r\n"))
    site.command("run")
    assert (traces(site.root, user, *texts), site.rows(TOTALS)) == ([], before[0])


def test_a_user_who_is_a_number_gets_another(site):
    site.write("raw/c/swf/log", invented.log("swf", random_jobs(random.Random(0), 24)))
    site.command("run")
    before = site.rows(TOTALS)
    erase(site, "1")
    assert site.rows(TOTALS) == before and not site.rows("from jobs where user_name = '1'")


@pytest.fixture
def billed(site):
    site.write("corehours.toml", BILLING)
    own = job(90, "2024-01-25", user="annika", group="annika", name=f'a "{SECRET}"\nb')
    site.write(LSF_LOG, lsf(*JOBS, own))
    site.write("users.csv", "user,group,from\nannika,fern,2024-02-01\n")
    site.write("groups.csv", "group,monthly_allowance\nannika,0.10\n")
    site.write("credits.csv", "month,group,amount,reason\n2024-01,annika,0.05,annika's lost job\n")
    site.close("2024-01").command("run")
    return site


def bills(site):
    return site.rows("select month, kind, for_month, amount from charges order by all"), site.rows(TOTALS)


def test_closed_months_own_groups_and_sheets_keep_their_figures(billed, tmp_path):
    before = bills(billed)
    billed.command("backup", tmp_path / "backup")
    stored = billed.versions("archive", "closed", "reports")
    shown = billed.command("erase", "annika", "--dry-run").out
    assert (
        all(word in shown for word in ("users.csv", "raw", "backup"))
        and billed.versions("archive", "closed", "reports") == stored
    )
    erase(billed, "annika", "user2")
    assert (traces(billed.root, "annika", "user2", SECRET), bills(billed)) == ([], before)
    assert "JOB_FINISH" in billed.command("explain", "--job", "90", "--raw").out
    with open_catalog(billed.site.archive) as catalog:
        assert [note.subject for note in catalog.notes(ERASURE)] == ["2027-01-15 12:00:00+00:00: request 17"]
    (billed.root / "users.csv").unlink()
    billed.command("backup", tmp_path / "backup")
    billed.command("run")
    assert (traces(tmp_path / "backup", "annika", SECRET), bills(billed)) == ([], before)


def test_a_log_that_grows_and_a_repair_bring_nothing_back_and_a_later_owner_of_the_login_stays(billed):
    erase(billed, "annika")
    for name in packs_on_disk(billed.site.archive):
        (billed.site.archive / name).write_bytes(b"\0" * 99 + (billed.site.archive / name).read_bytes()[99:])
    billed.command("verify", "--repair")
    assert traces(billed.root, "annika", SECRET) == []
    billed.append(LSF_LOG, lsf(job(99, "2024-09-01", user="annika", name="new")))
    billed.command("run")
    assert billed.rows("select job_id from jobs where user_name = 'annika'") == [("99",)]
    assert (billed.counts()["duplicate"], traces(billed.root, SECRET)) == (0, [])


def test_a_login_that_is_an_ordinary_word_harms_nobody_else(site):
    others = [job(1, "2024-01-02", user="shorty", name="short"), job(2, "2024-01-03", user="b.short", group="short")]
    own = job(3, "2024-01-04", user="short", queue="short", group="short", name="64")
    site.write("raw/c/lsf_acct/own", lsf(*others, own))
    site.write("raw/d/lsf_acct/other", lsf(job(4, "2024-01-05")))
    site.command("run")
    assert "The word short stays" in erase(site, "short")
    assert [site.command("explain", "--job", each.number, "--raw").out for each in others] == list(map(lsf, others))
    ((user, queue, group),) = site.rows("select user_name, queue, group_name from jobs where job_id = '3'")
    assert (user != "short", queue, group) == (True, "short", "short")


def test_uids_go_too_and_only_packs_that_hold_the_person_are_written_again(site):
    header = "JobID|User|UID|GID|Account|Submit|Start|End|NCPUS|State|WorkDir|JobName\n"
    times = "1709251200|1709251200|1709254800|2"
    site.write("raw/c/slurm_sacct/a", f"{header}1|wren|70001|7|lab|{times}|COMPLETED|/w|a\n")
    site.command("run")
    untouched = packs_on_disk(site.site.archive).keys()
    own = f"2|annika|70402|70402|lab|{times}|COMPLETED|/data/{SECRET}|a|b\n2.0|||||{times}|COMPLETED||{SECRET}\n"
    site.write(
        "raw/c/slurm_sacct/annika.psv",
        f"{header}{own}3|wren|70001|7|lab|{times}|CANCELLED by 70402|/w|c\n4|annika|70402|{SECRET}\n",
    )
    site.command("run")
    (site.root / "raw/c/slurm_sacct/annika.psv").unlink()
    erase(site, "annika")
    assert traces(site.root, "annika", "70402", SECRET) == [] and untouched < packs_on_disk(site.site.archive).keys()
    assert "did you mean 'wren'" in site.command("erase", "wern", "--reason", "a", status=2).err


def test_their_settings_outlast_a_rename_and_an_edit_and_closed_months_lose_their_details(site):
    factors = 'factors = [{ from = 2024-01-01, groups = { customer = "industry" }, times = 3 }]\n'
    site.write("corehours.toml", BILLING + factors + 'internal = [{ user_name = "annika", queue = "test" }]')
    site.write("groups.csv", "group,lead,email,customer\nannika,Åsa Larsson,annika.l@example.org,industry\n")
    own = job(1, "2024-01-05", user="annika", group="annika", name='one\r\n"two"\nthree')
    later = [own._replace(number=2, started=own.started + 31 * DAY, ended=own.ended + 31 * DAY)]
    site.write("raw/hydra/lsf_acct/annika_jobs", lsf(own, *later, later[0]._replace(number=3, queue="test")))
    before = site.close("2024-01").rows("select month, amount from charges order by all")
    assert "Files that are named for annika" in erase(site, "annika")
    assert traces(site.root, "annika", "Larsson", "l@example.org", "three") == []
    site.write("groups.csv", "group,customer\nannika,industry\n")
    site.write("corehours.toml", BILLING + factors)
    site.command("rename", "hydra", "lyra")
    assert site.read().rows("select month, amount from charges order by all") == before


def test_a_uid_that_stands_for_the_name_brings_nothing_back(site):
    export = (
        "JobID|User|UID|Account|Submit|Start|End|NCPUS|JobName\n1|{}|70402|lab|1709251200|1709251200|1709254800|2|{}\n"
    )
    site.write("raw/c/slurm_sacct/a", export.format("annika", SECRET))
    site.command("run")
    erase(site, "annika")
    site.write("raw/c/slurm_sacct/b", export.format("70402", SECRET))
    site.command("run")
    assert traces(site.root, "70402", SECRET) == []


def test_refused_files_and_nice_users_lose_the_name_too(site):
    site.write("raw/c/gridengine_qstat/20261225T120000Z", real("gridengine/variants/qstat-ext-r.txt"))
    site.write("raw/c/gridengine_qstat/20261225T130000Z", real("gridengine/variants/qstat-ext-gt.txt"))
    site.write(
        "raw/d/htcondor_userprio/20261225T130000Z", SAMPLES["htcondor_userprio"].replace(b'"bob', b'"nice-user.bob')
    )
    site.command("run")
    erase(site, "bob")
    assert traces(site.root, "bob", "nice-user.bob") == []


def test_a_profile_that_has_grown_since_is_read_whole(site):
    def profile(*seconds):
        return invented.moab({"annika": seconds}, 1709251200, 3600).replace("group", "user")

    site.write("raw/c/moab_profile/a", profile(3600, 7200))
    site.command("run")
    erase(site, "annika")
    site.write("raw/c/moab_profile/b", profile(3600, 7200, 3600, 7200))
    site.command("run")
    assert (site.value("select sum(core_hours) from group_hours"), traces(site.root, "annika")) == (6, [])


def test_it_changes_nothing_if_a_charge_would_change(billed):
    billed.append("corehours.toml", 'factors = [{ from = 2024-01-01, project = "annika", times = 2 }]')
    billed.append(LSF_LOG, lsf(job(91, "2024-02-20", user="annika", group="annika")))
    billed.command("run")
    stored = billed.versions("archive", "closed", "reports")
    assert "would change" in billed.command("erase", "annika", "--reason", "a", status=1).err
    assert billed.versions("archive", "closed", "reports") == stored


def test_a_kill_or_a_full_disk_at_each_stage_leaves_all_or_nothing(billed, tmp_path, monkeypatch):
    before = bills(billed)
    halfway = "import shutil; move = shutil.move\nshutil.move = lambda *both: (move(*both), os.kill(os.getpid(), 9))"
    stages = [(".zst", KILL, ""), ("ledger/usage", KILL, ""), (".replaced", KILL, ""), (".replaced", KILL_AFTER, "")]
    for number, (place, action, more) in enumerate([*stages, ("nowhere", KILL, halfway)]):
        site = TrialSite(shutil.copytree(billed.root, tmp_path / str(number)))
        site.command("run")
        scene = FAULT.format(place=place, action=action) + more
        assert finish(site.start("erase", "annika", "--reason", "a", before=scene))[0] == -signal.SIGKILL, place
        assert bills(site) == before
        site.command("verify")
        assert bool(traces(site.root, "annika")) == (number < 3) and not list(site.root.glob(".replac*"))

    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("corehours.engine.drafts.write", full)
    assert "No space" in billed.command("erase", "annika", "--reason", "a", status=1).err
    assert bills(billed) == before and not list(billed.root.glob(".replac*"))


def test_dagsters_records_lose_the_name_too(site):
    site.write(LSF_LOG, lsf(job(1, "2024-01-05", user="annika", group="default")) + "1 torn\n")
    site.write("raw/hydra/lsf_acct/annika", "torn\n")
    site.command("run")
    assert any(path.startswith("dagster") for path in traces(site.root, "annika"))
    (site.root / "raw/hydra/lsf_acct/annika").unlink()
    erase(site, "annika")
    assert traces(site.root, "annika") == [] and list(Path(site.root, "dagster").rglob("*.db"))
