"""What a site says when nobody is watching, and when somebody comes back."""

import json
import shutil

import pytest

from corehours.health.problems import worst_problems
from corehours.health.readiness import objections
from corehours.ledger.problems.acknowledge import acknowledge
from tests.formats.test_slurm_sacct_exports import export, record
from tests.support.sites import CASES, LSF_LOG, job, lsf
from tests.support.starting import copied, starting_site


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """Each cluster has a trouble of its own."""
    with starting_site(tmp_path_factory) as site:
        shutil.copytree(CASES / "sacct_in_the_wild/raw/sacct_runaway", site.root / "raw/sacct_runaway")
        site.write("raw/c/slurm_sacct/truncated", export(record(1, seconds=3600)))
        site.write("raw/c/slurm_sacct/whole", export(record(1)))
        site.write("raw/new cluster/slurm_sacct/log", export(record(2, Cluster="new")))
        return site.run()


def test_a_failed_collection_shows_until_it_is_mended_and_is_mailed_once(site, mail_server, monkeypatch):
    inbox, mail = mail_server()
    source = f'sources = [{{ format = "lsf_acct", command = ["cat", "{site.root}/log"] }}]'
    site.write("corehours.toml", f'[clusters.hydra]\n{source}\n{mail}starttls = false\nalerts = ["ops@example.org"]')
    for _ in range(2):
        site.command("collect", status=1)
    assert "No such file" in site.run().command("run", "--strict", status=3).err
    state = json.loads(site.command("status", "--check", "--format", "json", status=3).out)
    assert [(work["state"], bool(work["succeeded_at"])) for work in state["work"]] == [
        ("good", True),
        ("failing", False),
    ]
    assert [(to, "No such file" in message.get_content()) for to, message in inbox.received] == [
        (["ops@example.org"], True)
    ]

    site.write("log", lsf(job(1, "2027-01-14")))
    site.command("collect")
    site.run().command("run", "--strict")
    assert site.command("status", "--check").out == "OK\n"

    monkeypatch.setenv("COREHOURS_NOW", "2027-02-15T12:00:00Z")
    assert "`run` has not succeeded in the last 26 hours" in site.command("status", "--check", status=3).out
    for _ in range(2):
        site.run()
    assert ["nothing new since 2027-01-14" in message.get_content() for _, message in inbox.received] == [False, True]


def test_a_run_that_fails_is_recorded(site):
    site.write("users.csv", "user,group\nwren,")
    site.command("run", status=2)
    assert "users.csv, line 2" in site.command("status", "--check", status=3).out
    assert "users.csv, line 2" in site.records("status")["troubles"][0]


def test_another_broken_file_of_the_same_name_is_another_problem(site):
    site.write(LSF_LOG, b"\x1f\x8b cut off")
    problem = site.read().value("select problem_id from problems")
    acknowledge(site.site, [problem], "a trial", (), with_alike=False)
    assert site.read().rows("select is_acknowledged from problems") == [(True,)]
    site.write(LSF_LOG, b"\x1f\x8b cut off again")
    assert site.read().rows("select is_acknowledged from problems") == [(False,)]


def test_an_acknowledged_problem_stays_listed_stops_blocking_and_survives_a_rebuild(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05")) + "1 torn\n2 torn\n" + lsf(job(2, "2024-03-06")))
    first, _ = (row["problem_id"] for row in site.run().records("report", "problems"))
    assert f"rejected {first}" in site.command("status").out
    assert "no problem 'x'" in site.command("acknowledge", "x", "--reason", "seen", status=2).err
    site.command("acknowledge", first, "--alike", "--reason", "a full disk")
    site.command("run", "--strict")
    assert "rejected" not in "".join(objections(site.site, "2024-03"))
    for folder in ("parsed", "cache", "ledger", "reports"):
        shutil.rmtree(site.root / folder)
    assert site.read().rows("select acknowledged_reason from problems") == [("a full disk",)] * 2
    site.append(LSF_LOG, "3 torn\n")
    assert worst_problems(site.read().health, 5)[0]["count"] == 1


def test_problems_are_listed_by_cause_with_the_most_hours_first(site):
    causes = worst_problems(site.copy_case("in_the_wild").read().health, None)
    hours = [row["core_hours"] or 0 for row in causes]
    assert hours == sorted(hours, reverse=True) and hours[0] > 0


def test_a_runaway_job_blocks_every_month_that_it_is_counted_in(troubled, site):
    copied(troubled, site)
    months = site.rows("select distinct month from usage where cluster = 'sacct_runaway' and state = 'RUNNING'")
    assert months
    for (month,) in months:
        assert "was running" in "".join(objections(site.site, month))
    problem = site.value("select problem_id from problems where cluster = 'sacct_runaway'")
    acknowledge(site.site, [problem], "seen", (), with_alike=False)
    assert "was running" not in "".join(objections(site.run().site, month))
    assert "never seen to end" in (site.root / "reports/index.html").read_text()


def test_close_and_the_page_say_that_an_export_was_truncated(troubled):
    said = "Jobs on c in March 2025 seem to have been exported only in part"
    assert said in troubled.command("close", "2025-03", "--dry-run", status=1).err
    assert said in (troubled.root / "reports/index.html").read_text()


def test_reading_commands_say_when_the_figures_are_stale(troubled, site):
    assert "Months are cut in UTC" in troubled.command("run").err
    copied(troubled, site)
    assert site.command("report", "group-hours").err == ""
    (lost := site.root / "reports/user_hours/2025-03.parquet").rename(site.root / "aside")
    assert "files are missing from reports/user_hours" in site.command("report", "user-hours").err
    (site.root / "aside").rename(lost)
    site.write("users.csv", "user,group\nwren,fern")
    assert "older than users.csv;" in site.command("statement", "--month", "2025-03").err
    site.write(LSF_LOG, lsf(job(2, "2024-03-06")))
    assert "older than the extracts, users.csv;" in site.command("query", "select 1").err
    shutil.rmtree(site.root / "status")
    assert "no record of a run" in site.command("query", "select 1").err


def test_init_offers_the_machines_zone(site):
    process = site.start("init", before="import os; os.environ['TZ'] = 'Europe/Berlin'")
    assert "Europe/Berlin" in process.communicate()[0]
    assert site.site.zone == "Europe/Berlin"


def test_the_hint_about_capacity_is_valid_toml_for_any_name(troubled):
    assert 'under [clusters."new cluster"]' in troubled.command("status").out
