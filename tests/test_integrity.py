"""No mishap changes a bill in silence. The site bills 1.00 a core-hour for 10 hours a day, and January is closed."""

import os
import random
import shutil
import signal
from datetime import date, timedelta

import pyarrow as pa
import pytest

from corehours.engine.workers import no_progress
from corehours.errors import Failure
from corehours.integrity.rename import rename
from corehours.integrity.repair import repair
from corehours.integrity.verify import verify
from tests.support.matrices import matrix
from tests.support.sites import LSF_LOG, TESTS, TrialSite, job, lsf
from tests.support.starting import copied, starting_site
from tests.test_crashes import FAULT, KILL, KILL_AFTER, finish

RATES = 'currency = "EUR"\n[clusters.hydra]  # the big one\nrates = [{ from = 2024-01-01, core_hour = 1 }]\n'
DAYS = [job(n + 1, f"{date(2024, 1, 1) + timedelta(n)}T08:00", hours=10) for n in range(75)]
BILLS = [("2024-01", 310), ("2024-02", 290), ("2024-03", 150)]

# Root takes another account. It keeps only the right to read, since the checkout and Python may lie in its home.
AS_ACCOUNT = """
import ctypes, os
if os.geteuid() == 0:
    libc, set_securebits, no_setuid_fixup, read_search = ctypes.CDLL(None), 28, 1 << 2, 1 << 2
    libc.prctl(set_securebits, no_setuid_fixup, 0, 0, 0)
    os.setgroups([]); os.setgid(4000); os.setuid({uid})
    libc.capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)(read_search, read_search))
"""
WITHOUT_PRIVILEGE = "import ctypes as c; c.CDLL(None).capset((c.c_uint32 * 2)(0x20080522, 0), (c.c_uint32 * 6)())"


def bills(site):
    return site.rows("select month, sum(amount) from charges group by month order by month")


@pytest.fixture(scope="module")
def early(tmp_path_factory):
    """The site after 20 days."""
    with starting_site(tmp_path_factory) as site:
        site.write("corehours.toml", RATES)
        site.write(LSF_LOG, lsf(*DAYS[:20]))
        return site.read()


@pytest.fixture(scope="module")
def early_and_built(tmp_path_factory, early):
    with starting_site(tmp_path_factory, like=early) as site:
        return site.run()


@pytest.fixture(scope="module")
def late(tmp_path_factory, early):
    with starting_site(tmp_path_factory, like=early) as site:
        site.append(LSF_LOG, lsf(*DAYS[20:]))
        assert site.objections("2024-01") == []
        return site.close("2024-01").run()


@pytest.fixture
def billing(late, site):
    return copied(late, site)


def repaired(site, accepts_loss=False):
    repair(site.site, no_progress, accepts_loss=accepts_loss)
    assert verify(site.site) == []
    return site.read()


def packs(site):
    return sorted(site.root.glob("archive/2*/*.zst"), key=lambda path: -path.stat().st_size)


def pack_of_jobs(site):
    return next(path for path in packs(site) if b"JOB_FINISH" in pa.input_stream(path, "zstd").read(100))


def flip(path, place=None, bit=0):
    content = bytearray(path.read_bytes())
    content[len(content) // 3 if place is None else place] ^= 1 << bit
    replace(path, content)


def replace(path, content):
    path.unlink()
    path.write_bytes(content)


def test_a_sound_site_verifies_and_zstd_still_reads_its_packs(billing):
    assert "sound" in billing.command("verify").out
    assert b"".join(pa.input_stream(path, "zstd").read() for path in packs(billing)).count(b'"JOB_FINISH"') == 75


@pytest.mark.parametrize("mishap", ["older", "empty", "missing"])
def test_a_wrong_catalog_is_refused_with_nothing_pruned_and_is_repaired(early, billing, mishap):
    shutil.rmtree(billing.root / "raw")
    catalog, before = billing.root / "archive/catalog.sqlite", billing.versions("parsed", "reports")
    catalog.unlink()
    if mishap != "missing":
        catalog.write_bytes((early.root / "archive/catalog.sqlite").read_bytes() if mishap == "older" else b"")
    assert str(catalog) in billing.command("run", status=1).err
    assert billing.versions("parsed", "reports") == before
    assert bills(repaired(billing)) == BILLS


@pytest.mark.parametrize("mishap", ["older", "missing"])
@pytest.mark.parametrize("witness", ["cache", "parsed", "closed"])
def test_a_wrong_archive_is_refused(early, billing, mishap, witness):
    for folder in {"archive", "raw", "cache", "parsed", "closed"} - {witness}:
        shutil.rmtree(billing.root / folder)
    if mishap == "older":
        shutil.copytree(early.root / "archive", billing.root / "archive")
    assert "archive is missing, or is an older copy" in billing.command("run", status=1).err
    billing.command("verify", "--repair", status=1)
    assert bills(billing) == BILLS


def test_a_site_goes_on_from_its_logs_once_the_loss_of_its_archive_is_accepted(billing):
    shutil.rmtree(billing.root / "archive")
    billing.command("verify", "--repair", "--accept-loss")
    assert bills(billing) == BILLS


def test_a_folder_renamed_by_hand_blocks_the_close_until_the_cluster_is_renamed(billing):
    (billing.root / "raw/hydra").rename(billing.root / "raw/lyra")
    billing.write("corehours.toml", RATES.replace("hydra", "lyra"))
    assert "hydra and lyra both count the same 29 run(s)" in "".join(billing.objections("2024-02"))
    marked = "select distinct cluster from group_hours where marks like '%core_hours≤%' order by all"
    assert billing.read().rows(marked) == [("hydra",), ("lyra",)]
    rename(billing.site, "hydra", "lyra")
    assert (bills(billing.read()), billing.rows(marked)) == (BILLS, [])


def test_a_rename_bills_nothing_though_the_rate_was_edited(billing):
    billing.write("corehours.toml", RATES.replace("= 1 }", "= 2 }"))
    billing.command("rename", "hydra", "lyra 2")
    assert '[clusters."lyra 2"]  # the big one' in (billing.root / "corehours.toml").read_text()
    assert os.listdir(billing.root / "raw") == ["lyra 2"]  # noqa: PTH208
    assert bills(billing) == [("2024-01", 310), ("2024-02", 580), ("2024-03", 300)]
    assert billing.rows("select distinct cluster from charges") == [("lyra 2",)]
    assert billing.rows("from restatements") == []

    billing.write("raw/lyra 2/lsf_acct/late", lsf(job(99, "2024-01-05")))
    (billing.root / "cache/catalog_seal.json").unlink()  # so that the catalog is compared with the packs' manifests
    assert billing.read().value("select amount from charges where kind = 'adjustment'") == 1


def test_a_rename_changes_nothing_while_a_sheet_has_the_old_name(billing):
    billing.write("users.csv", "user,group,cluster\nwren,fern,hydra")
    assert "users.csv, line 2" in billing.command("rename", "hydra", "lyra", status=2).err
    assert "did you mean 'hydra'" in billing.command("rename", "hydr", "lyra", status=2).err
    assert (billing.root / LSF_LOG).exists()


def test_hours_are_unpriced_when_the_rates_of_a_billing_site_are_commented_out(billing):
    billing.write("corehours.toml", RATES.replace("rates", "# rates"))
    assert "290.0 core-hours and 0.0 GPU-hours are unpriced" in "".join(billing.objections("2024-02"))
    billing.close("2024-02")
    billing.write("corehours.toml", RATES)
    assert billing.read().value("select sum(amount) from charges where for_month = '2024-02'") == 290


@pytest.mark.parametrize("mishap", ["deleted", "edited", "swapped", "repriced"])
def test_a_closed_month_is_checked_before_use_and_restored(billing, mishap):
    path = billing.root / "closed/2024-01"
    if mishap == "deleted":
        shutil.rmtree(path)
    elif mishap == "edited":
        flip(path := path / "charges.parquet")
    elif mishap == "swapped":
        replace(path := path / "user_hours.parquet", path.with_name("group_hours.parquet").read_bytes())
    else:
        replace(path := path / "closing.json", path.read_bytes().replace(b'"1"', b'"2"'))
    for command in (["run"], ["statement", "--month", "2024-01"], ["close", "2024-01"]):
        assert str(path) in billing.command(*command, status=1).err
    assert str(path) in billing.command("verify", status=1).out
    assert bills(repaired(billing)) == BILLS


@pytest.mark.parametrize("damage", matrix([flip, os.unlink]))
def test_a_damaged_pack_is_found_and_mended_from_the_log(billing, damage):
    damage(pack := pack_of_jobs(billing))
    found = billing.command("verify", status=1).out
    assert str(pack) in found and f"line(s) of {LSF_LOG}" in found
    repaired(billing)
    for folder in ("raw", "parsed", "cache"):
        shutil.rmtree(billing.root / folder)
    assert bills(billing.read()) == BILLS


def test_what_cannot_be_mended_is_given_up_only_when_asked_and_comes_back_with_its_log(billing):
    log = (billing.root / LSF_LOG).read_bytes()
    (billing.root / LSF_LOG).unlink()
    pack_of_jobs(billing).unlink()
    assert "at stake: 55 line(s)" in billing.command("verify", "--repair", status=1).out
    assert bills(billing) == BILLS
    assert "55 lines were lost" in repaired(billing, accepts_loss=True).problems()[0][2]
    billing.write(LSF_LOG, log)
    assert (bills(repaired(billing)), billing.problems()) == (BILLS, [])


def test_damaged_built_files_and_dagsters_own_are_built_again_saying_so(billing, caplog, monkeypatch):
    monkeypatch.setattr("corehours.engine.files.ALWAYS_CHECKED_BYTES", 0)  # as if they were large
    damaged = [billing.root / "cache/priced/2024-01.parquet", max(billing.root.glob("parsed/lsf_acct/*"))]
    for path in damaged:
        flip(path, 40)
    shutil.rmtree(billing.root / "reports/charges")
    shutil.rmtree(billing.root / "cache/spans")
    billing.write("dagster/dagster.yaml", b"\0" * 50)
    billing.write("dagster/history/runs.db", b"\1" * 5000)
    billing.command("run")
    assert bills(billing) == BILLS
    assert all(str(name) in caplog.text for name in (*damaged, "dagster.yaml was damaged", "Dagster's records"))


def test_a_damaged_report_is_an_error_and_not_a_figure(billing):
    flip(path := billing.root / "reports/charges/2024-02.parquet", 40)
    assert f"{path} is damaged" in billing.command("report", "charges", status=1).err


def shared_by_a_group(site):
    site.write("corehours.toml", RATES)
    site.write(LSF_LOG, lsf(*DAYS))
    site.root.chmod(0o2770)
    if os.geteuid() == 0:  # others can only try one account, and see the modes
        os.chown(site.root, 0, 4000)
    return site


def as_account(uid, site, *arguments):
    scene = f"import os; os.umask(0o077)\n{AS_ACCOUNT.format(uid=uid)}"
    status, _, err = finish(site.start(*arguments, before=scene))
    assert status == 0, err


def is_open_to_its_group(site):
    folders = [path for path in site.root.rglob("*") if path.is_dir() and "raw" not in path.parts]
    return all(path.stat().st_mode & 0o070 == 0o070 for path in folders if "dagster" not in str(path)) and all(
        (site.root / name).stat().st_mode & 0o040 for name in site.versions("archive", "closed", "reports")
    )


def test_two_accounts_of_one_group_add_to_one_archive(site, tmp_path):
    shared_by_a_group(site)
    (backups := tmp_path / "backups").mkdir()
    backups.chmod(0o777)
    for account in (4001, 4002):
        site.append(LSF_LOG, lsf(job(account, "2024-03-20")))
        as_account(account, site, "backup", backups / str(account))
    assert len(packs(site)) == 2 and verify(site.site) == [] and is_open_to_its_group(site)


@pytest.mark.long
def test_two_accounts_of_one_group_each_close_a_month(site):
    shared_by_a_group(site)
    for account, month in ((4001, "2024-01"), (4002, "2024-02")):
        as_account(account, site, "close", month)
    assert bills(site) == BILLS and is_open_to_its_group(site)


@pytest.mark.parametrize(("folder", "command"), [("closed", "run"), ("reports/charges", "report charges")])
def test_a_folder_that_cannot_be_listed_is_not_taken_for_an_empty_one(billing, folder, command):
    (billing.root / folder).chmod(0)
    status, _, err = finish(billing.start(*command.split(), before=WITHOUT_PRIVILEGE))
    (billing.root / folder).chmod(0o755)
    assert (status, f"Permission denied: '{billing.root / folder}'" in err) == (1, True), err


@pytest.mark.parametrize("name", ["hours.csv", "hours.xlsx"])
def test_an_export_that_runs_out_of_space_leaves_the_old_file(billing, name):
    old = billing.write(name, "last week")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    status, _, err = finish(billing.start("report", "jobs", "--output", str(old), before=limit))
    assert (status, old.read_text()) == (1, "last week")
    assert err.splitlines()[-1] == f"Error: {old} was not written: File too large"


def test_close_shows_the_bill_and_refuses_large_adjustments(billing):
    billing.write("extras.csv", "group,from,to,description,quantity,unit_price\norchid,2024-01,2024-01,disk,1,30")
    shown = billing.run().command("close", "2024-02", "--dry-run", status=1)
    assert all(figure in shown.out for figure in ("310.00", "320.00", "30.00"))
    assert "adjustments move 30.00, over a tenth of the 290.00" in shown.err
    billing.command("close", "2024-02", status=1)
    assert not (billing.root / "closed/2024-02").exists()


def test_a_backup_is_incremental_mends_its_copy_and_is_a_site(billing, tmp_path):
    copy = TrialSite(tmp_path / "copy")
    billing.command("backup", copy.root)
    assert "Copied 0 file(s)" in billing.command("backup", copy.root).out
    flip(packs(copy)[0])
    billing.append(LSF_LOG, lsf(job(99, "2024-03-20")))
    assert "Copied 3 file(s)" in billing.command("backup", copy.root).out
    assert bills(copy.read()) == [*BILLS[:2], ("2024-03", 151)]
    assert "has been run since" in billing.command("backup", copy.root, status=1).err


def test_a_backup_never_copies_damage(billing, tmp_path):
    flip(pack := pack_of_jobs(billing))
    assert f"{pack} is damaged" in billing.command("backup", tmp_path / "copy", status=1).err


@pytest.mark.parametrize(
    ("place", "action"),
    matrix([(".zst", KILL_AFTER), (".zst", KILL), ("format_version", KILL_AFTER), ("seal", KILL)], quick=0),
)
def test_the_migration_from_format_1_is_safe_to_kill(site, place, action):
    shutil.copytree(TESTS / "released/format-1", site.root, dirs_exist_ok=True)
    before = {path: path.read_bytes() for path in site.root.glob("[ac]*/2*/*")}
    assert finish(site.start("backup", "unused", before=FAULT.format(place=place, action=action)))[0] == -signal.SIGKILL
    hours = site.read().hours()
    assert verify(site.site) == []
    assert all(path.read_bytes() == content for path, content in before.items())
    (site.root / "archive/catalog.sqlite").unlink()
    repair(site.site, no_progress, accepts_loss=False)
    assert site.read().hours() == hours != {}


@pytest.mark.parametrize("seed", matrix(range(int(os.environ.get("DAMAGE_TRIALS", 40))), quick=0))
def test_any_damage_to_any_file_gives_the_right_figures_or_a_refusal_that_names_it(
    early_and_built, late, billing, seed
):
    rng = random.Random(seed)
    shutil.rmtree(billing.root / "raw")
    folder = rng.choice(["archive", "archive", "closed", "parsed/lsf_acct", "cache", "ledger", "reports"])
    name = rng.choice(sorted(billing.versions(folder)))
    path, older = billing.root / name, early_and_built.root / name
    size = path.stat().st_size
    match rng.choice(["deleted", "cut", "zeroed", "flipped", "flipped", *["older"] * older.exists()]):
        case "deleted":
            path.unlink()
        case "cut":
            replace(path, path.read_bytes()[: rng.randrange(size)])
        case "zeroed":
            replace(path, bytes(size))
        case "flipped":
            flip(path, rng.randrange(size), rng.randrange(8))
        case "older":
            replace(path, older.read_bytes())
    try:
        billing.run()
    except Failure as refusal:
        assert path.name in str(refusal)
    else:
        assert bills(billing) == BILLS
        assert billing.tables() == late.tables()


@pytest.mark.parametrize("damage", matrix([lambda path: replace(path, path.read_bytes()[:100]), os.unlink]))
def test_a_damaged_month_of_format_1_is_not_archived_as_the_truth(site, damage):
    shutil.copytree(TESTS / "released/format-1", site.root, dirs_exist_ok=True)
    good = (path := site.root / "closed/2024-01/charges.parquet").read_bytes()
    damage(path)
    assert f"{path} is missing or damaged" in site.command("run", status=1).err
    path.write_bytes(good)
    assert site.read().value("select amount from charges where month = '2024-01'") == 10


def test_nothing_is_not_sound_and_a_backup_replaces_nobodys_files(billing, tmp_path):
    elsewhere = TrialSite(tmp_path / "elsewhere")
    assert "nothing to verify" in elsewhere.command("verify", status=1).out
    elsewhere.write("groups.csv", "theirs")
    assert "would replace" in billing.command("backup", elsewhere.root, status=1).err


@pytest.mark.parametrize(
    "settings",
    [
        "[clusters.hydra]  # big\nsettle_days = 1\n\n# small\n[clusters.b]\nsettle_days = 2\n",
        "[clusters.hydra]\n\n[checks]\ngap_days = 2\n\n[[clusters.hydra.capacity]]\nfrom = 2024-01-01\ncores = 1\n",
    ],
)
def test_a_rename_keeps_the_order_and_the_comments_of_the_settings(site, settings):
    path = site.write("corehours.toml", settings)
    rename(site.read().site, "hydra", "lyra")
    assert path.read_text().split() == settings.replace("hydra", "lyra").split()
