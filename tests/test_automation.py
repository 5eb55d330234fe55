"""The sensor and the schedules, and the care of Dagster's runs."""

import re
import time

import dagster as dg
import pytest

from corehours.assets.location import CATCH_UP_TAG, current_month
from corehours.orchestration.build import build_definitions
from corehours.orchestration.dagster_runs import COMMAND_LINE_TAG, alive, prune_runs
from corehours.orchestration.instance import open_instance, ready_home
from corehours.orchestration.jobs import SOURCE_TAG
from tests.support.dagster_runs import launch, location_of, refresh
from tests.support.sites import LSF_LOG, job, lsf


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as ephemeral:
        yield ephemeral


@pytest.fixture
def stored_instance(site):
    """Schedules reach theirs through a reference, which an ephemeral one lacks."""
    with open_instance(site.root) as stored:
        yield stored


def test_the_sensor_asks_only_for_a_change_and_says_until_when_one_waits(site, instance, monkeypatch):
    definitions = build_definitions(site.site)
    sensor = definitions.resolve_sensor_def("new_extracts")
    context = dg.build_sensor_context(instance=instance, definitions=definitions)

    def answer():
        return getattr(sensor(context), "skip_message", "asks")

    assert (sensor.default_status, answer()) == (dg.DefaultSensorStatus.RUNNING, "The site has no extracts yet.")
    site.write(LSF_LOG, lsf(job(1, "2026-11-05")))
    refresh(site, instance)
    assert answer() == "No extract or configuration has changed."

    site.append(LSF_LOG, "\n")
    assert (answer(), "already asked" in answer()) == ("asks", True)
    site.write("users.csv", "user,group\nada,fern\n")
    assert re.fullmatch(r"A change to the extracts, users.csv is waiting until \d\d:\d\d UTC .*", answer())
    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + 3601)
    assert answer() == "asks"

    site.write("corehours.toml", "timezoon = 1")
    assert "did you mean 'timezone'" in answer()


def test_the_schedule_waits_for_a_live_run_but_not_for_a_dead_one(site, stored_instance):
    instance = stored_instance
    definitions = build_definitions(site.copy_case("calendar").site)
    schedule = definitions.resolve_schedule_def("daily_refresh")
    context = dg.build_schedule_context(instance=instance, repository_def=definitions.get_repository_def())
    assert (schedule.execution_timezone, schedule.default_status) == ("Europe/London", dg.DefaultScheduleStatus.RUNNING)
    location = location_of(site)
    tags = {COMMAND_LINE_TAG: "true", **location.tags}
    run = instance.add_run(dg.DagsterRun("refresh", tags=tags, status=dg.DagsterRunStatus.STARTED))

    with alive(location, run.run_id):
        assert schedule.evaluate_tick(context).run_requests == []
    (request,) = schedule.evaluate_tick(context).run_requests

    assert (request.tags["dagster/partition"], request.tags[CATCH_UP_TAG]) == (current_month(site.site.zone), "true")
    assert instance.get_run_by_id(run.run_id).status == dg.DagsterRunStatus.FAILURE


def test_old_runs_are_pruned_but_for_each_months_latest(site, instance):
    site.write(LSF_LOG, lsf(job(1, "2026-09-05"), job(2, "2026-11-05")))
    site.run()
    months = ("2026-09", "2026-11", "2026-11", "2026-10")
    first, superseded, *latest = (launch(site, instance, "Rebuild", each, ["efficiency"]).run_id for each in months)
    assert set(instance.get_run_ids()) == {first, superseded, *latest}
    prune_runs(instance, location_of(site), keep_days=0)
    assert set(instance.get_run_ids()) == {first, *latest}


def test_a_source_with_an_interval_gets_a_schedule_that_collects_it(site, stored_instance):
    instance = stored_instance
    sources = '{ format = "gridengine_qstat", command = ["true"], interval_minutes = 10 },'
    sources += '{ format = "moab_profile", command = ["false"] }'
    site.write("corehours.toml", f"[clusters.lyra]\nsources = [{sources}]")
    definitions = build_definitions(site.site)
    schedule = definitions.resolve_schedule_def("collect_lyra_gridengine_qstat")
    request = schedule(dg.build_schedule_context(instance=instance))
    assert (schedule.cron_schedule, list(request.tags)) == ("*/10 * * * *", [SOURCE_TAG])
    assert definitions.resolve_job_def("collect").execute_in_process(instance=instance, tags=request.tags).success
    assert len(site.versions("raw")) == 1


def test_a_sites_own_settings_for_dagster_are_kept_and_gain_a_log_level(site):
    own = "# ours\ntelemetry: { enabled: false }"
    path = site.write("dagster/dagster.yaml", own)
    for _ in range(2):
        ready_home(site.root)
    assert path.read_text() == f"{own}\npython_logs:\n  python_log_level: INFO\n"
