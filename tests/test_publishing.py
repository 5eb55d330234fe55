"""The published folder, `balance` and the metrics. `test_unix_accounts.py` tries who can read them."""

import errno
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dagster as dg
import pytest

from corehours.publishing import access, editions
from corehours.publishing.reading import own_balances
from scripts.invented import at
from tests.support import dagster_runs
from tests.support.erasure import traces
from tests.support.publishing import (
    ALLOCATIONS,
    FERN,
    GROUPS,
    ODD,
    ORCHID,
    SETTINGS,
    TODAY,
    balance,
    balance_of,
    publish_to,
    run,
    samples,
    write_site,
)
from tests.support.sites import LSF_LOG, TESTS, TrialSite, job, lsf
from tests.support.starting import copied, edit, starting_site


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with starting_site(tmp_path_factory) as site, pytest.MonkeyPatch.context() as patch:
        patch.setenv("COREHOURS_NOW", TODAY)
        return write_site(site).run()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("COREHOURS_PUBLISHED", str(tmp_path / "published"))
    return tmp_path / "published"


@pytest.fixture
def metrics(tmp_path):
    return tmp_path / "corehours.prom"


@pytest.fixture
def site(built, tmp_path, folder, metrics, monkeypatch):
    """It is set to publish, and has not yet."""
    monkeypatch.setenv("COREHOURS_NOW", TODAY)
    log_in(monkeypatch, "wren")
    return publish_to(copied(built, TrialSite(tmp_path / "site")), folder=folder, metrics=metrics)


def log_in(monkeypatch, login):
    monkeypatch.setattr("corehours.publishing.reading._login", lambda: login)


def editions_in(folder):
    """Each group's edition. No other is left."""
    links = {link.name: str(link.readlink()) for link in editions.group_links(folder)}
    assert sorted(path.name for path in folder.glob(".corehours-*")) == sorted(links.values())
    return links


def imported_by(*arguments):
    """What the installed command prints, and the packages and modules that it has imported by its end."""
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    code += "from corehours.cli.entry import main; main()"
    done = subprocess.run([sys.executable, "-c", code, *arguments], cwd=TESTS.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, set(done.stderr.splitlines()[-1].split())


def test_balance_is_as_the_manual_shows_and_needs_neither_the_site_nor_slow_imports(site, folder, monkeypatch):
    run(site)
    shutil.rmtree(site.root)
    (shown,) = re.findall(r"(?s)\$ corehours balance\n(.*?)```", (TESTS.parent / "docs/publishing.md").read_text())
    assert balance("--group", "ORCHID").out.startswith(shown)
    assert "March 2024 is not final yet" in balance("--group", "orchid").out
    log_in(monkeypatch, "robin")
    assert balance_of("orchid")["use"] == [
        {"cluster": "hydra", "unit": "core_hours", "used": 30, "yours": 6, "marks": None}
    ]
    assert [(each["name"], each["remaining"]) for each in balance_of("fern")["allocations"]] == [
        ("annika's grant", -1),
        ("Next", 50),
    ]
    printed, modules = imported_by("balance")
    assert "870.00" in printed and not {"dagster", "duckdb", "pyarrow", "pydantic", "typer"} & modules
    assert "--group" in imported_by("balance", "--help")[0]
    assert not re.search("fern|annika", "".join(path.read_text() for path in (folder / "orchid").iterdir()))


def test_balance_says_when_it_is_of_an_earlier_month(site, monkeypatch):
    run(site)
    assert "Warning" not in balance().out
    monkeypatch.setenv("COREHOURS_NOW", "2024-04-01T00:30:00Z")
    for _ in ("before a run in April", "and after one that found no record of it"):
        assert "nothing of this month is published" in balance().out
        assert [balance_of("orchid")[name] for name in ("month", "is_this_month")] == ["2024-03", False]
        run(site)


def test_missing_records_mark_the_balance_and_the_metrics(site, metrics):
    early = [job(100 + n, f"2024-03-{1 + n // 24:02}T{n % 24:02}:00", group="fern") for n in range(96)]
    late = [job(200 + n, f"2024-03-{10 + n // 24}T{n % 24:02}:00", group="fern") for n in range(96)]
    site.write("raw/hydra/lsf_acct/early", lsf(*early))
    site.write(LSF_LOG, lsf(*late).encode() + (site.root / LSF_LOG).read_bytes())
    run(site)
    printed = balance("--group", "orchid").out
    for text in ("≥30.00", "≥24.00", "≤870.00", "≥ at least", "hydra has no records from"):
        assert text in printed
    assert samples(metrics, "core_hours", "group", "mark")["orchid", "≥"] == 30
    assert samples(metrics, "budget_remaining", "group", "mark")["orchid", "≤"] == 870


def test_every_balance_of_the_example_agrees_with_its_reports(example, tmp_path, folder, monkeypatch):
    site = copied(example, TrialSite(tmp_path / "example"))
    header, *rows = (site.root / "groups.csv").read_text().splitlines()
    site.write("groups.csv", "\n".join([f"{header},unix_group", *(f"{row},{ORCHID}" for row in rows)]))
    site.append("corehours.toml", f'[publish]\nfolder = "{folder}"\n')
    run(site)
    log_in(monkeypatch, "gen1")
    use = {(each["group"], row["cluster"], row["unit"]): row for each in own_balances(None) for row in each["use"]}
    reported = site.records("report", "group-hours", "--month", "2026-03")
    assert {key[:2]: row["used"] for key, row in use.items() if key[2] == "core_hours"} == {
        (row["group_name"], row["cluster"]): row["core_hours"]
        for row in reported
        if row["group_name"] not in ("(internal)", "unassigned")
    }
    own = "select core_hours from user_hours where (month, cluster, user_name) = ('2026-03', 'hydra', 'gen1')"
    assert use["genomics", "hydra", "core_hours"]["yours"] == site.value(own)
    assert use["genomics", "lyra", "core_hours"]["marks"] == "used≈ yours≈"
    assert use["climate", "vela", "core_hours"]["yours"] is None  # Moab's profiles name no users
    assert re.search(r"Pilot +EUR +8,000.00", balance("--group", "linguistics").out)


def test_a_shared_allocation_is_shown_to_those_who_share_it_today(site):
    rows = f"orchid,{ORCHID},Botany,\nfern,{FERN},Botany,\nfern,{FERN},Physics,2024-03-10"
    site.write("groups.csv", f"group,unix_group,department,from\n{rows}")
    site.write("allocations.csv", "group,name,from,to,amount,unit\ndepartment=Botany,Pot,2024-03,2024-03,99,core_hours")
    run(site)
    assert re.search(r"Pot \(shared\) .* 69.00", balance("--group", "orchid").out)
    assert balance_of("fern")["allocations"] == []


def test_balance_says_whom_to_ask(site, folder, monkeypatch):
    assert f"nothing can be read in {folder}" in balance(status=1).err
    run(site)
    assert re.search("no published group 'moss'.*ask help@example.org", balance("--group", "moss", status=1).err)
    (folder / "fern/balance.json").write_text("{")
    assert "damaged" in balance(status=1).err
    monkeypatch.delenv("COREHOURS_PUBLISHED")
    assert "COREHOURS_PUBLISHED" in balance(status=2).err


def test_only_what_changed_is_written_again(site, folder, monkeypatch):
    run(site)
    before = editions_in(folder)
    monkeypatch.setenv("COREHOURS_NOW", "2024-03-16T12:00:00Z")
    run(site)
    assert editions_in(folder) == before
    site.append(LSF_LOG, lsf(job(7, "2024-03-14T06:00", user="annika", group="annika")))
    run(site)
    assert {group for group, edition in editions_in(folder).items() if edition != before[group]} == {"annika"}
    assert balance_of("orchid")["records_until"] == "2024-03-14T07:00:00+00:00"


def test_a_run_with_nothing_new_builds_nothing_but_mends_the_folder_and_counts_as_good(
    site, folder, metrics, monkeypatch
):
    run(site)
    monkeypatch.setenv("COREHOURS_NOW", "2024-03-15T13:00:00Z")
    _, modules = imported_by("run", "--data", site.root)
    assert not {"dagster", "pyarrow", "corehours.publishing.folder", "corehours.publishing.metrics"} & modules
    assert samples(metrics, "last_good_run_timestamp_seconds") == {(): at("2024-03-15T13:00")}
    assert samples(metrics, "core_hours", "group")["orchid"] == 30
    (folder / "orchid/balance.json").chmod(0o644)
    (folder / "fern/index.html").unlink()
    site.command("run")
    assert access.is_only_for(folder / "orchid/balance.json", ORCHID) and (folder / "fern/index.html").exists()


def test_a_site_that_publishes_nothing_imports_none_of_it(site):
    site.write("corehours.toml", SETTINGS)
    _, modules = imported_by("run", "--data", site.run().root)
    assert not {"corehours.publishing", "prometheus_client"} & modules


def test_a_group_leaves_with_its_row_or_its_unix_group_and_other_files_stay(site, folder):
    run(site)
    (folder / "README").write_text("ours")
    (folder / "notes").mkdir()
    (folder / "elsewhere").symlink_to("notes")
    (stray := (folder / "fern").resolve() / "stray").write_text("ours")
    site.write("groups.csv", f"group,unix_group,from\norchid,{ORCHID},\norchid,{FERN},2024-03-15\nannika,,\nnotes,1,")
    assert f"nothing is published for notes: {folder / 'notes'} is in the way" in run(site).err
    assert sorted(path.name for path in folder.glob("[!.]*")) == ["README", "elsewhere", "notes", "orchid"]
    assert list(stray.parent.iterdir()) == [stray] and access.is_only_for(folder / "orchid", FERN)


def test_a_changed_or_removed_setting_leaves_nothing_behind(site, folder, metrics, tmp_path):
    run(site)
    publish_to(site, folder=tmp_path / "other").command("run")  # through Dagster
    assert (editions_in(folder), metrics.exists(), len(editions_in(tmp_path / "other"))) == ({}, False, 3)
    run(publish_to(site))
    assert editions_in(tmp_path / "other") == {}


def test_a_copy_of_the_site_leaves_the_originals_folder_alone_and_a_moved_site_takes_it_over(site, folder, tmp_path):
    run(site)
    before, copy = editions_in(folder), copied(site, TrialSite(tmp_path / "copy"))
    copy.write("groups.csv", f"group,unix_group\nfern,{FERN}")
    assert f"the site {site.root} publishes in {folder}" in run(copy).err
    assert editions_in(folder) == before
    shutil.rmtree(site.root)
    copy.command("run")
    assert list(editions_in(folder)) == ["fern"]


def test_names_from_logs_stay_text_and_inside_the_folder(site, folder, metrics, tmp_path):
    quoted = ODD.replace('"', '""')
    site.append("groups.csv", f'"{quoted}",{FERN},,\n..,{FERN},,\n.corehours.json,{FERN},,\nred\x1b[31m,{FERN},,\n')
    run(site)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corehours.prom", "published", "site"]
    assert len(editions_in(folder)) == 7 and balance_of(ODD)["use"][0]["used"] == 1
    assert "\x1b" not in balance().out and "No use is recorded" in balance("--group", "..").out
    assert samples(metrics, "core_hours", "group")[ODD] == 1


def refuse(number):
    def call(*_):
        raise OSError(number, os.strerror(number))

    return call


FILE_SYSTEMS = {
    "has no POSIX ACLs": {"setxattr": refuse(errno.EOPNOTSUPP), "fchown": refuse(errno.EPERM)},
    "does not keep the permissions": {"setxattr": lambda *_: None},
    "has ACLs of another kind": {"listxattr": lambda _: [access.ACL, "system.nfs4_acl"]},
    "No space left": {"setxattr": refuse(errno.ENOSPC)},
}


@pytest.mark.parametrize("cause", FILE_SYSTEMS)
def test_where_access_cannot_be_ensured_nothing_is_written_and_status_says_why(site, folder, monkeypatch, cause):
    with monkeypatch.context() as patch:
        for name, call in FILE_SYSTEMS[cause].items():
            patch.setattr(os, name, call)
        run(site)
    assert editions_in(folder) == {}
    assert re.search(
        f"nothing is published for annika, fern, orchid: .*{cause}", site.command("status", "--check", status=3).out
    )
    site.command("run")
    assert (len(editions_in(folder)), site.command("status", "--check").out) == (3, "OK\n")


def test_without_acls_a_member_publishes_by_the_files_group(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "setxattr", refuse(errno.EOPNOTSUPP))
    editions.put(tmp_path / "orchid", {"balance.json": "{}"}, os.getegid())
    found = [(tmp_path / name).stat() for name in ("orchid", "orchid/balance.json")]
    assert [(each.st_gid, each.st_mode & 0o777) for each in found] == [(os.getegid(), 0o750), (os.getegid(), 0o640)]


def test_an_unknown_unix_group_withdraws_its_group_alone(site, folder):
    run(site)
    run(edit(site, "groups.csv", str(FERN), "no-such-group"))
    assert "fern: this machine has no Unix group 'no-such-group'" in site.command("status").out
    assert list(editions_in(folder)) == ["annika", "orchid"]
    assert "no group has a `unix_group`" in run(edit(site, "groups.csv", "unix_group", "unix")).err


def test_a_reader_always_finds_a_whole_balance(site, folder):
    run(site)
    files = {path.name: path.read_text() for path in (folder / "orchid").iterdir()}

    def replace_often():
        for _ in range(150):
            editions.put(folder / "orchid", files, ORCHID)
            assert list(editions.keep_only(folder, editions.group_links(folder))) == []

    with ThreadPoolExecutor(1) as pool:
        writer, seen = pool.submit(replace_often), set()
        while not writer.done():
            seen.add(own_balances("orchid")[0]["use"][0]["used"])
        writer.result()
    assert seen == {30}


def test_an_erased_person_leaves_the_folder_the_metrics_and_the_table_of_groups(site, folder, metrics):
    run(edit(site, "allocations.csv", "annika's grant", "grant"))
    assert "annika" in (folder / "fern/balance.json").read_text()
    site.command("erase", "annika", "--reason", "request")
    assert list(editions_in(folder)) == ["fern", "orchid"] and balance_of("fern")["use"][0]["used"] == 2
    assert [path for path in folder.rglob("*") if path.is_file() and "annika" in path.read_text()] == []
    cells = dict(site.rows("select group_name, cells from groups"))
    assert (cells.pop("fern")["lead"], cells.pop("orchid")["department"]) == ("xxxxxx", "Botany")
    assert list(cells.values()) == [{"department": "Botany"}] and "annika" not in cells
    assert [path for path in traces(site.root, "annika", "Larsson") if re.match("status|reports/groups", path)] == []
    site.write("allocations.csv", ALLOCATIONS)  # a sheet may go on naming them
    run(site)
    assert "annika" not in metrics.read_text() and "(user)'s grant" in metrics.read_text()


def test_an_erased_person_has_left_the_folder_even_if_the_next_refresh_fails(site, folder, monkeypatch):
    run(site)
    monkeypatch.setattr("corehours.orchestration.command_line.run_refresh", lambda *_, **__: refuse(errno.ENOSPC)())
    assert "Erased." in site.command("erase", "annika", "--reason", "request", status=1).out
    assert editions_in(folder) == {}


def test_the_metrics_have_the_reports_figures_and_name_no_user(site, metrics):
    site.append("allocations.csv", "orchid,Award,2024-03-02,2024-04-30,100,core_hours\n")
    site.append(LSF_LOG, "torn\n")
    run(site)
    assert samples(metrics, "core_hours", "group") == {"orchid": 30, "fern": 2, "(user)": 8, ODD: 1}
    assert samples(metrics, "budget_remaining", "group", "name", "unit") == {
        ("orchid", "Award", "core_hours"): 970,
        ("fern", "(user)'s grant", "core_hours"): -1,
    }
    assert samples(metrics, "utilization_percent", "month", "cluster") == {
        ("2024-03", "hydra"): site.value("select utilization_pct from utilization")
    }
    assert samples(metrics, "waiting_core_hours", "queue")["(user)_q"] == pytest.approx(1 / 60)
    assert samples(metrics, "feed_latest_record_timestamp_seconds", "format") == {"lsf_acct": at("2024-03-14T06:00")}
    assert samples(metrics, "open_problems", "severity") == {"rejected": 1, "warning": 0}
    assert not re.search("wren|robin|annika", metrics.read_text()) and metrics.stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("broken", ["groups.csv", "allocations.csv", "corehours.toml"])
def test_a_failed_run_updates_the_metrics_and_keeps_the_last_figures(site, folder, metrics, monkeypatch, broken):
    run(site)
    before, text = editions_in(folder), (site.root / broken).read_text()
    monkeypatch.setenv("COREHOURS_NOW", "2024-03-15T13:00:00Z")
    site.write(broken, '"broken')
    site.command("run", status=2)
    assert (samples(metrics, "run_failed"), editions_in(folder)) == ({(): 1}, before)
    assert samples(metrics, "last_good_run_timestamp_seconds") == {(): at("2024-03-15T12:00")}
    assert samples(metrics, "core_hours", "group")["orchid"] == 30
    site.write(broken, text)
    run(site)
    assert samples(metrics, "run_failed") == {(): 0}


def test_dagster_publishes_and_its_failed_run_still_ends_a_lost_right_to_read(site, folder, metrics):
    with dg.DagsterInstance.ephemeral() as instance:
        assert dagster_runs.refresh(site, instance).success
        assert (len(editions_in(folder)), samples(metrics, "run_failed")) == (3, {(): 0})
        site.write("groups.csv", GROUPS.replace(str(FERN), "1"))
        site.write("credits.csv", '"broken')
        assert not dagster_runs.refresh(site, instance, raise_on_error=False).success
    assert (list(editions_in(folder)), samples(metrics, "run_failed")) == (["annika", "orchid"], {(): 1})


def test_paths_that_cannot_serve_are_refused_or_reported(site, tmp_path):
    assert "must be a whole path" in publish_to(site, folder="published").command("run", status=2).err
    assert "ends in .prom" in publish_to(site, metrics=tmp_path).command("run", status=2).err
    run(publish_to(site, folder=tmp_path / "unmounted/published", metrics=tmp_path / "unmounted/a.prom"))
    troubles = json.loads(site.command("status", "--format", "json").out)["troubles"]
    assert ["unmounted" in each for each in troubles] == [True, True] and not (tmp_path / "unmounted").exists()
