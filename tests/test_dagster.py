"""The graph, its checks and its automation, without a browser."""

import shutil
import time

import dagster as dg
import pytest

from assets.materialize import CATCH_UP_TAG
from orchestration.automation import SOURCE_TAG
from orchestration.build import build_definitions
from orchestration.instance import COMMAND_LINE_TAG, alive, open_instance, prune_runs
from orchestration.partitions import current_month
from tests.support.sites import LSF_LOG, job, lsf


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as ephemeral:
        yield ephemeral


@pytest.fixture
def stored_instance(site):
    """Schedules reach theirs through a reference, which an ephemeral one lacks."""
    with open_instance(site.site) as stored:
        yield stored


def refresh(site, instance, tags=None, **options):
    definitions = build_definitions(site.site)
    key = None if tags else current_month(site.site)
    return definitions.resolve_job_def("refresh").execute_in_process(
        instance=instance, partition_key=key, tags=tags or {CATCH_UP_TAG: "true"}, **options
    )


def months(first, last):
    return {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last}


def materialized(result, asset):
    events = [event.materialization for event in result.get_asset_materialization_events()]
    return {
        each.partition: {key: value.value for key, value in each.metadata.items()}
        for each in events
        if each.asset_key.path == [asset]
    }


def failed_checks(result):
    return {
        each.check_name: each.metadata["findings"].value
        for each in result.get_asset_check_evaluations()
        if not each.passed
    }


def test_every_table_is_described_and_lineage_follows_the_data(site):
    graph = build_definitions(site.site).resolve_asset_graph()
    assert all(node.description for node in graph.asset_nodes)
    assert graph.get(dg.AssetKey("lsf_acct")).parent_keys == {dg.AssetKey("raw_extracts")}
    assert graph.get(dg.AssetKey("group_hours")).parent_keys == {dg.AssetKey("usage"), dg.AssetKey("jobs")}
    assert all(
        column.description for column in graph.get(dg.AssetKey("usage")).metadata["dagster/column_schema"].columns
    )


def test_months_begin_with_the_store_and_an_empty_site_offers_them_all(site):
    def first():
        return build_definitions(site.site).resolve_job_def("refresh").partitions_def.get_first_partition_key()

    assert first() == "1990-01"
    site.copy_case("calendar").run()
    assert first() == "2024-01"


def test_a_refresh_reports_the_months_it_built_and_a_range_run_rebuilds_what_is_asked(site, instance):
    site.copy_case("calendar")
    shown = materialized(refresh(site, instance), "group_hours")
    assert shown["2024-01"] == {"dagster/row_count": 2, "core_hours": 30}
    assert list(materialized(refresh(site, instance), "group_hours")) == [current_month(site.site)]

    before = site.versions("reports/group_hours")
    shown = materialized(refresh(site, instance, months("2024-02", "2024-03")), "group_hours")

    assert {month: each["dagster/row_count"] for month, each in shown.items()} == {"2024-02": 0, "2024-03": 1}
    after = site.versions("reports/group_hours")
    assert [name for name in before if before[name] != after[name]] == ["reports/group_hours/2024-03.parquet"]


def test_months_that_were_built_without_dagster_are_reported_by_its_next_run(site, instance):
    shown = materialized(refresh(site.copy_case("calendar").run(), instance), "group_hours")
    assert shown["2024-01"] == {"dagster/row_count": 2, "core_hours": 30}


def test_a_step_that_failed_ahead_of_dagster_fails_its_own_asset(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05")))
    (pack,) = site.run().root.glob("archive/*/*.zst")
    pack.write_bytes(b"")
    shutil.rmtree(site.root / "parsed")
    site.append(LSF_LOG, lsf(job(2, "2024-03-06")))

    site.command("run", status=1)

    with open_instance(site.site) as instance:
        (run_id,) = instance.get_run_ids()
        failures = instance.all_logs(run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
        assert [event.step_key for event in failures] == ["parsed_tables"]


def test_warning_checks_name_months_and_files(site, instance):
    site.write("corehours.toml", "[clusters.hydra]\ncapacity = [{ from = 2024-01-01, cores = 1 }]")
    site.write(
        LSF_LOG, lsf(*(job(day, f"2024-03-{day:02}", cores=500, group="default") for day in (1, 2, 3, 20))) + "1 torn\n"
    )
    result = refresh(site, instance)
    failed = failed_checks(result)
    assert result.success
    assert set(failed) == {
        "no_rejected_records",
        "within_capacity",
        "groups_are_assigned",
        "feeds_are_live",
        "feeds_have_no_gaps",
    }
    assert all("2024-03" in findings for findings in failed.values())
    assert LSF_LOG in failed["no_rejected_records"]


def test_reports_that_do_not_add_up_fail_the_run(site, instance):
    folder = site.copy_case("calendar").run().root / "reports/user_hours"
    (folder / "2024-03.parquet").write_bytes((folder / "2024-01.parquet").read_bytes())
    checks = (
        build_definitions(site.site)
        .resolve_job_def("refresh")
        .get_subset(
            asset_selection=set(),
            asset_check_selection={
                dg.AssetCheckKey(dg.AssetKey("group_hours"), name) for name in ("reports_add_up", "keys_are_unique")
            },
        )
    )
    result = checks.execute_in_process(instance=instance, raise_on_error=False)
    assert (result.success, set(failed_checks(result))) == (False, {"reports_add_up", "keys_are_unique"})


def test_the_sensor_asks_when_something_changed_but_not_too_often(site, instance, monkeypatch):
    definitions = build_definitions(site.copy_case("calendar").site)
    sensor = definitions.resolve_sensor_def("new_extracts")
    context = dg.build_sensor_context(instance=instance, definitions=definitions)

    def asks():
        return isinstance(sensor(context), dg.RunRequest)

    assert (sensor.default_status, asks()) == (dg.DefaultSensorStatus.RUNNING, True)
    site.append(LSF_LOG, "\n")
    assert not asks()
    real_time = time.time
    for hours, change, expected in ((2, "", True), (4, "", False), (4, "ada,fern\n", True)):
        monkeypatch.setattr(time, "time", lambda hours=hours: real_time() + 3600 * hours)
        site.append("users.csv", change)
        assert asks() == expected


def test_the_schedule_waits_for_a_live_run_but_not_for_a_dead_one(site, stored_instance):
    instance = stored_instance
    definitions = build_definitions(site.copy_case("calendar").site)
    schedule = definitions.resolve_schedule_def("daily_refresh")
    context = dg.build_schedule_context(instance=instance, repository_def=definitions.get_repository_def())
    assert (schedule.execution_timezone, schedule.default_status) == ("Europe/London", dg.DefaultScheduleStatus.RUNNING)
    run = instance.add_run(
        dg.DagsterRun("refresh", tags={COMMAND_LINE_TAG: "true"}, status=dg.DagsterRunStatus.STARTED)
    )

    with alive(site.site, run.run_id):
        assert schedule.evaluate_tick(context).run_requests == []
    (request,) = schedule.evaluate_tick(context).run_requests

    assert (request.partition_key, request.tags[CATCH_UP_TAG]) == (current_month(site.site), "true")
    assert instance.get_run_by_id(run.run_id).status == dg.DagsterRunStatus.FAILURE


def test_old_runs_are_pruned_but_for_each_months_latest(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05")))
    for _ in range(3):
        site.command("run")
    site.write("corehours.toml", "[automation]\nkeep_runs_days = 0")
    with open_instance(site.site) as instance:
        last, _, first = instance.get_run_ids()
        prune_runs(instance, site.site)
        assert instance.get_run_ids() == [last, first]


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


@pytest.mark.parametrize("asset", ["usage", "user_hours", "charges"])
def test_an_asset_that_is_run_alone_never_mistakes_missing_inputs_for_none(site, instance, asset):
    site.write("corehours.toml", 'currency = "GBP"\n[clusters.hydra]\nrates = [{ from = 2024-01-01, core_hour = 1 }]')
    site.write(LSF_LOG, lsf(job(1, "2024-03-05")))
    before = site.run().rows(f"from {asset}")
    for folder in ("parsed", "ledger"):
        shutil.rmtree(site.root / folder)
    assert refresh(site, instance, asset_selection=[dg.AssetKey(asset)]).success
    assert site.rows(f"from {asset}") == before != []
