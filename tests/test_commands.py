"""`init`, `add`, `run`, `report`, `query`, `status` and `collect`, and the configuration's errors."""

import os
import shutil
import subprocess
import sys
from importlib import metadata

import duckdb
import pytest

from benchmarks import timing
from corehours.formats import registry
from scripts.invented import at
from tests.support.sites import CASES, LSF_LOG, REAL, job, lsf


def test_from_one_log_to_a_report_with_no_configuration(site, tmp_path):
    (tmp_path / "lsb.acct").write_text(lsf(job(1, "2024-03-05", cores=8)))
    site.command("add", tmp_path / "lsb.acct", "--cluster", "hydra")
    out, err = site.command("run", "--strict")
    assert "2024-03*  hydra    orchid" in out
    assert "no capacity" in err
    assert "DEBUG" not in err
    assert site.records("report", "group-hours")[0]["core_hours"] == 8
    assert site.command("query", "select month, is_provisional, gpu_hours from group_hours", "--format", "csv").out == (
        "month,is_provisional,gpu_hours\n2024-03,true,\n"
    )
    assert duckdb.execute(
        "select sum(core_hours) from read_parquet(?)", [f"{site.root}/reports/group_hours/*.parquet"]
    ).fetchall() == [(8,)]


def test_init_makes_a_valid_site_and_never_overwrites(site):
    site.command("init")
    assert "timezone" in site.site.config.model_fields_set
    site.command("init", status=2)
    commented = (site.root / "corehours.toml").read_text().split("\n")
    site.write(
        "corehours.toml",
        "\n".join(line.removeprefix("# ") for line in commented if " = " in line or line.startswith("# [")),
    )
    assert site.site.config.clusters["hydra"].rates


def test_add_knows_every_format_by_its_content(site, tmp_path):
    samples = {path.parent.name: path for path in sorted(CASES.glob("*/raw/*/*/*")) if path.stat().st_size}
    samples["swf"] = tmp_path / "trace"
    samples["swf"].write_text("; UnixStartTime: 1700000000\n1 0 0 60 4 -1 -1 4 -1 -1 1 1 1 -1 1 -1 -1 -1\n")
    assert set(samples) >= set(registry.OF_USAGE)
    for name, path in samples.items():
        assert f"raw/c/{name}/" in site.command("add", path, "--cluster", "c").out


def test_add_keeps_a_snapshots_time_and_overwrites_nothing(site, tmp_path):
    path = shutil.copy(CASES / "qstat/raw/wide_values/gridengine_qstat/2005-03-31T230000Z.txt", tmp_path / "qstat.txt")
    for when in ("2024-03-05", "2024-03-06", "2024-03-06"):
        os.utime(path, (at(when), at(when)))
        assert "modification time" in site.command("add", path, "--cluster", "c").err
    for number in (1, 2):
        (tmp_path / "lsb.acct").write_text(lsf(job(number, "2024-03-05")))
        site.command("add", tmp_path / "lsb.acct", "--cluster", "d")
    assert site.read().hours() == {("2024-03", "c", "unassigned"): 17 * 24, ("2024-03", "d", "orchid"): 2}


def test_add_refuses_what_it_cannot_read(site, tmp_path):
    assert (
        "qstat -ext"
        in site.command("add", REAL / "gridengine/variants/qstat-ext-gt.txt", "--cluster", "c", status=1).err
    )
    (tmp_path / "notes").write_text("hello")
    assert "--format" in site.command("add", tmp_path / "notes", "--cluster", "c", status=1).err
    for cluster in ("../outside", "/tmp", "..", ""):
        assert "cannot name a cluster" in site.command("add", tmp_path / "notes", "--cluster", cluster, status=2).err
    assert site.versions("raw") == {}


def test_one_snapshot_is_too_few_and_run_says_so(site):
    site.write(
        "raw/pool/htcondor_userprio/a", (CASES / "userprio/raw/version_7_4/htcondor_userprio/a.txt").read_bytes()
    )
    assert "one snapshot is too few" in site.run().command("run").err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('timezon = "UTC"', "timezon: unknown key; did you mean 'timezone'?"),
        ('timezone = "Europe/Londn"', "did you mean 'Europe/London'?"),
        (
            "[clusters.a]\ncapacity = [{ from = 2024-01-01, cores = 1, gpu = 1 }]",
            "clusters.a.capacity[1].gpu: unknown key; did you mean 'gpus'?",
        ),
        ("[clusters.a]\ncapacity = [{ from = 2024, cores = 1 }]", "write a date"),
        ('[clusters.a]\ngroup_by = ["projekt"]', "did you mean 'project'?"),
        ('[clusters.a]\nsources = [{ format = "lsf", path = "x" }]', "lsf_acct"),
        ('[clusters."../a"]', "cannot name a cluster"),
        ("[clusters.a]\nrates = [{ from = 2024-01-01, core_hour = 1 }]", "need a `currency`"),
        ("timezone = UTC", "line 1"),
    ],
)
def test_a_bad_configuration_is_refused_with_its_cause(site, text, message):
    site.write("corehours.toml", text)
    err = site.command("run", status=2).err
    assert "corehours.toml" in err
    assert message in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["report", "group-hour"], "did you mean 'group-hours'?"),
        (["report", "utilization", "--month", "March"], "2024-03"),
        (["report", "utilization", "--group", "a"], "no group_name"),
        (["report", "reconciliation", "--wide"], "group-hours"),
        (["report", "group-hours", "--by", "school"], "no such column"),
        (["report", "group-hours", "--format", "xlsx"], "--output"),
        (["query", "selec 1"], "selec"),
        (["collect"], "nothing to collect"),
    ],
)
def test_bad_usage(site, arguments, message):
    assert message in site.command(*arguments, status=2).err


def test_a_table_with_no_data_is_empty_not_missing(site):
    assert site.command("query", "select count(*) n from swf, charges, usage", "--format", "csv").out == "n\n0\n"
    site.run()
    assert (
        duckdb.execute("select month from read_parquet(?)", [f"{site.root}/reports/group_hours/*.parquet"]).fetchall()
        == []
    )


def test_status_accounts_for_every_record_and_source_and_a_strict_run_names_a_rejected_line(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05")))
    site.read().write(LSF_LOG, lsf(job(2, "2024-03-06"), job(1, "2024-03-05")) + '1 torn\n"JOB_RESIZE" "10.1" 1\n')
    out = site.run().command("status").out
    assert out.split("\n")[6].split()[-5:] == ["5", "2", "1", "1", "1"]
    assert all(
        part in out for part in ("archived only", "on disk", "line 3", site.value("select min(source_id) from usage"))
    )
    assert f": {LSF_LOG}, line 3" in site.command("run", "--strict", status=3).err


def test_commands_that_only_read_do_not_import_dagster(site):
    check = "import atexit, sys; atexit.register(lambda: print('dagster' in sys.modules))"
    for arguments in (["report", "group-hours"], ["status"]):
        assert site.start(*arguments, before=check).communicate()[0].endswith("False\n")


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def make(name, body):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$SLURM_TIME_FORMAT $*" >>{tmp_path}/{name}.arguments\n{body}\n')
        (tmp_path / name).chmod(0o755)
        return tmp_path / f"{name}.arguments"

    for companion in ("sacctmgr", "scontrol", "qhost", "condor_status"):  # so that a real one is never run
        make(companion, "exit 1")
    return make


def test_collect_files_each_default_commands_output(site, stand_in, monkeypatch):
    replays = {
        "qstat": ("gridengine_qstat", REAL / "gridengine/variants/qstat-ext-urg-r.xml"),
        "condor_userprio": ("htcondor_userprio", REAL / "htcondor/userprio/03_second_batch_done.long.txt"),
        "mcredctl": ("moab_profile", CASES / "moab/raw/children/moab_profile/moab4_children.xml"),
        "sacct": ("slurm_sacct", REAL / "slurm/recommended_all.psv"),
    }
    given = {name: stand_in(name, f"cat {path}") for name, (_, path) in replays.items()}
    site.write(
        "corehours.toml",
        "".join(f'[clusters.{name}]\nsources = [{{ format = "{each}" }}]\n' for name, (each, _) in replays.items()),
    )

    filed = site.command("collect").out.split()
    assert [(site.root / name).read_bytes() for name in filed] == [path.read_bytes() for _, path in replays.values()]
    assert (site.read().problems(), given["qstat"].read_text().split()[-1]) == ([], "*")

    monkeypatch.setenv("COREHOURS_NOW", "2027-01-20T12:00:00Z")
    site.command("collect")
    assert f"{at('2027-01-14T12:00')},{at('2027-01-20T12:00')}" in given["mcredctl"].read_text()
    assert given["sacct"].read_text().startswith("%s ")


@pytest.mark.parametrize(
    ("body", "message"),
    [("echo half; exit 3", "status 3"), ("echo unreachable >&2", "unreachable"), ("sleep 60", "within 0.5 seconds")],
)
def test_a_failed_command_leaves_no_file(site, stand_in, body, message):
    stand_in("qstat", body)
    site.write("corehours.toml", '[clusters.c]\nsources = [{ format = "gridengine_qstat", timeout_seconds = 0.5 }]')
    assert message in site.command("collect", status=1).err
    assert site.versions("raw") == {}


@pytest.mark.long
def test_the_benchmarks_run_and_check_their_totals(tmp_path):
    options = ["--scale", "0.002", "--repeats", "1", "--folder", tmp_path]
    command = [sys.executable, "-m", "benchmarks.run", "lsf", *options]
    assert "| cold run of LSF" in subprocess.check_output(command, text=True, cwd=CASES.parents[1])
    (expected := next(tmp_path.glob("*/expected.json"))).write_text("1")
    with pytest.raises(SystemExit, match=r"but the input has 1\.0"):
        timing.run(expected.parent)


def test_the_version_is_the_packages(site):
    assert site.command("--version", "status").out == f"corehours {metadata.version('corehours')}\n"
