"""A run with nothing new starts no refresh, and still notices all that one would."""

import os
import shutil

import pytest

from corehours.engine.sql import PACKAGE
from corehours.monitoring.staleness import is_up_to_date
from tests.support.sites import LSF_LOG, TrialSite, job, lsf


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    site = TrialSite(tmp_path_factory.mktemp("built"))
    site.write(LSF_LOG, lsf(job(1, "2024-03-14")))
    return site.run()


@pytest.fixture
def current(built, site, monkeypatch):
    monkeypatch.setenv("COREHOURS_NOW", "2024-03-15T12:00:00Z")
    shutil.copytree(built.root, site.root, dirs_exist_ok=True)
    return site.run()


def dagster_runs(site):
    return len(list(site.root.glob("dagster/history/runs/*-*.db")))


def test_it_starts_no_dagster_run_prints_the_same_summary_and_counts_as_a_good_run(site, monkeypatch):
    monkeypatch.setenv("COREHOURS_NOW", "2024-03-15T12:00:00Z")
    site.write(LSF_LOG, lsf(job(1, "2024-03-14")))
    printed = site.command("run")
    monkeypatch.setenv("COREHOURS_NOW", "2024-03-15T23:00:00Z")
    assert (site.command("run"), dagster_runs(site)) == (printed, 1)
    monkeypatch.setenv("COREHOURS_NOW", "2024-03-17T00:00:00Z")  # 36 hours after the run that built
    assert site.command("status", "--check").out == "OK\n"


def test_it_imports_neither_dagster_nor_arrow(current):
    current.command("run")  # which keeps its summary
    scene = "import atexit, sys; atexit.register(lambda: print({'dagster', 'pyarrow'} & sys.modules.keys()))"
    assert current.start("run", before=scene).communicate()[0].endswith("index.html\nset()\n")


def test_a_run_that_builds_does_not_import_pandas(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-14")))
    scene = "import atexit, sys; atexit.register(lambda: print('pandas' in sys.modules))"
    assert site.start("run", before=scene).communicate()[0].endswith("index.html\nFalse\n")


def flip_a_bit(site, monkeypatch):
    path = site.root / "reports/group_hours/2024-03.parquet"
    status, content = path.stat(), bytearray(path.read_bytes())
    content[40] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def install_a_release(site, monkeypatch):
    shutil.copytree(PACKAGE / "problems", site.root.parent / "release")
    monkeypatch.setattr("corehours.monitoring.last_build.PACKAGE", site.root.parent / "release")


CHANGES = {
    "a grown log": lambda site, _: site.append(LSF_LOG, "\n"),
    "a setting": lambda site, _: site.write("corehours.toml", "settle_days = 8"),
    "a sheet": lambda site, _: site.write("users.csv", "user,group\nada,fern"),
    "a new day": lambda _, monkeypatch: monkeypatch.setenv("COREHOURS_NOW", "2024-03-16T00:00:01Z"),
    "a lost table": lambda site, _: shutil.rmtree(site.root / "cache/daily_usage"),
    "a lost page": lambda site, _: (site.root / "reports/index.html").unlink(),
    "damage": flip_a_bit,
    "a new release": install_a_release,
}


@pytest.mark.parametrize("change", CHANGES)
def test_it_notices(current, monkeypatch, change):
    assert is_up_to_date(current.site)
    CHANGES[change](current, monkeypatch)
    assert not is_up_to_date(current.site)
    assert (is_up_to_date(current.run().site), current.hours()) == (True, {("2024-03", "hydra", "orchid"): 1})


def test_it_notices_a_lost_pack(current):
    (pack := next(current.root.glob("archive/*/*.zst"))).unlink()
    assert f"{pack} is missing" in current.command("run", status=1).err


def test_a_file_that_stays_unreadable_starts_no_refresh_and_still_fails_strict(current):
    current.write(f"{LSF_LOG}.1.gz", b"\x1f\x8b cut off")
    assert "cut off" in current.run().command("run", "--strict", status=3).err
    assert dagster_runs(current) == 0
