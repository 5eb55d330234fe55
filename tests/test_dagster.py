"""The graph, its checks and its automation, without a browser."""

import shutil
import time

import dagster as dg
import pytest

from assets.errors import Failure
from assets.graph import BY_NAME, upstream
from assets.reports.hours import GROUP_HOURS
from assets.engine.store import Store
from assets.engine.workers import local_workers
from corehours.dagster import definitions as site_definitions
from orchestration.automation import SOURCE_TAG
from orchestration.build import build_definitions
from orchestration.instance import open_instance
from orchestration.location import CATCH_UP_TAG, Location, current_month
from orchestration.dagster_runs import COMMAND_LINE_TAG, alive, prune_runs
from tests.support.sites import LSF_LOG, TrialSite, job, lsf


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as ephemeral:
        yield ephemeral


@pytest.fixture
def stored_instance(site):
    """Schedules reach theirs through a reference, which an ephemeral one lacks."""
    with open_instance(site.root) as stored:
        yield stored


def refresh(site, instance, tags=None, **options):
    definitions = build_definitions(site.site)
    key = None if tags else current_month(site.site.zone)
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
    assert graph.get(dg.AssetKey("group_hours")).parent_keys == set(
        map(dg.AssetKey, ("usage", "jobs", "spans", "availability"))
    )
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
    assert [shown["2024-01"][name] for name in ("dagster/partition_row_count", "core_hours")] == [2, 30]
    assert {each["dagster/row_count"] for each in shown.values()} == {site.value("select count(*) from group_hours")}
    assert set(shown) == set(
        build_definitions(site.site).resolve_job_def("refresh").partitions_def.get_partition_keys()
    )
    assert list(materialized(refresh(site, instance), "group_hours")) == [current_month(site.site.zone)]

    before = site.versions("reports/group_hours")
    shown = materialized(refresh(site, instance, months("2024-02", "2024-03")), "group_hours")

    assert {month: each["dagster/partition_row_count"] for month, each in shown.items()} == {"2024-02": 0, "2024-03": 1}
    after = site.versions("reports/group_hours")
    assert [name for name in before if before[name] != after[name]] == ["reports/group_hours/2024-03.parquet"]


def test_months_that_were_built_without_dagster_are_reported_by_its_next_run(site, instance):
    shown = materialized(refresh(site.copy_case("calendar").run(), instance), "group_hours")
    assert shown["2024-01"]["core_hours"] == 30


def test_a_step_that_fails_fails_its_own_asset(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05")))
    (pack,) = site.run().root.glob("archive/*/*.zst")
    pack.write_bytes(bytes(pack.stat().st_size))
    shutil.rmtree(site.root / "parsed")
    site.append(LSF_LOG, lsf(job(2, "2024-03-06")))

    site.command("run", status=1)

    with open_instance(site.root) as instance:
        (run_id,) = instance.get_run_ids()
        failures = instance.all_logs(run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
        assert [event.step_key for event in failures] == ["lsf_acct"]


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
    location = Location(site.site.root)
    tags = {COMMAND_LINE_TAG: "true", **location.tags}
    run = instance.add_run(dg.DagsterRun("refresh", tags=tags, status=dg.DagsterRunStatus.STARTED))

    with alive(location, run.run_id):
        assert schedule.evaluate_tick(context).run_requests == []
    (request,) = schedule.evaluate_tick(context).run_requests

    assert (request.partition_key, request.tags[CATCH_UP_TAG]) == (current_month(site.site.zone), "true")
    assert instance.get_run_by_id(run.run_id).status == dg.DagsterRunStatus.FAILURE


def test_old_runs_are_pruned_but_for_each_months_latest(site):
    site.write(LSF_LOG, lsf(job(1, "2026-03-05")))
    for _ in range(3):
        site.command("run")
    with open_instance(site.root) as instance:
        last, _, first = instance.get_run_ids()
        prune_runs(instance, Location(site.site.root), keep_days=0)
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


RATED = 'currency = "GBP"\n[clusters.hydra]\nrates = [{ from = 2024-01-01, core_hour = 1 }]'


@pytest.mark.parametrize(("asset", "lost"), [("usage", "parsed"), ("user_hours", "ledger"), ("charges", "cache")])
def test_an_asset_that_is_run_alone_never_mistakes_missing_inputs_for_none(site, instance, asset, lost):
    site.write("corehours.toml", RATED)
    site.write(LSF_LOG, lsf(job(1, "2026-03-05")))
    before = site.run().rows(f"from {asset}")
    shutil.rmtree(site.root / lost)
    with pytest.raises(Failure, match="which lacks files"):
        refresh(site, instance, asset_selection=[dg.AssetKey(asset)])
    assert site.rows(f"from {asset}") == before != []


def test_an_asset_builds_its_own_table_and_no_other(site, instance):
    site.write(LSF_LOG, lsf(job(1, "2026-03-05")))
    before = site.run().versions("parsed", "cache/spans", "ledger", "reports")
    site.write("users.csv", "user,group\nwren,fern")
    refresh(site, instance, months("2026-03", "2026-03"), asset_selection=[dg.AssetKey("user_hours")])
    after = site.versions("parsed", "cache/spans", "ledger", "reports")
    assert [name for name in after if before[name] != after[name]] == ["reports/user_hours/2026-03.parquet"]


def test_a_step_reads_no_table_that_is_not_upstream_of_it(site, monkeypatch):
    site.copy_case("evidence").run().write("corehours.toml", RATED)
    opened, folder = set(), Store.folder
    monkeypatch.setattr(Store, "folder", lambda store, table: opened.add(table) or folder(store, table))
    with local_workers(2) as workers:
        for name, step in BY_NAME.items():
            opened.clear()
            step.update(site.site, workers, ())
            assert opened <= {table for each in (name, *upstream(step)) for table in BY_NAME[each].tables}, name


def latest_record(site, asset, month):
    with open_instance(site.root) as instance:
        wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[month])
        return instance.fetch_materializations(wanted, 1).records[0].asset_materialization


def test_dagsters_record_of_a_month_follows_close_and_forget(site):
    def recorded():
        record = latest_record(site, "group_hours", "2026-01")
        stored = site.site.store.footers(GROUP_HOURS)["2026-01"]["fingerprint"]
        return record.metadata["core_hours"].value, record.tags["dagster/data_version"] == stored

    site.write(LSF_LOG, lsf(job(1, "2026-01-05", cores=31)))
    site.command("run")
    late = site.write("raw/hydra/lsf_acct/late", lsf(job(2, "2026-01-06", cores=100)))
    site.command("close", "2026-01", "--force", "trial")
    assert recorded() == (131, True)
    assert latest_record(site, "issued_group_hours", "2026-01").metadata["dagster/partition_row_count"].value == 1
    site.command("forget", late)
    assert recorded() == (31, True)


def test_two_sites_share_an_instance_with_a_foreign_job(tmp_path, instance, monkeypatch):
    @dg.job(name="refresh")
    def foreign():
        dg.op(name="nothing")(lambda: None)()

    finished = foreign.execute_in_process(instance=instance).run_id
    running = instance.add_run(dg.DagsterRun("refresh", status=dg.DagsterRunStatus.STARTED)).run_id
    monkeypatch.setattr("orchestration.dagster_runs.LAUNCH_SECONDS", 0)
    for prefix, cores in (("physics", 2), ("biology", 3)):
        site = TrialSite(tmp_path / prefix)
        site.write("corehours.toml", "[automation]\nkeep_runs_days = 0\nsensor_minutes = 0")
        site.write(LSF_LOG, lsf(job(1, "2026-09-05", cores=cores)))
        definitions = site_definitions(site.root, key_prefix=prefix)
        sensor, refreshing = definitions.resolve_sensor_def("new_extracts"), definitions.resolve_job_def("refresh")
        for _ in range(4):
            request = sensor(dg.build_sensor_context(instance=instance, definitions=definitions))
            refreshing.execute_in_process(instance=instance, partition_key=request.partition_key, tags=request.tags)
        assert len(instance.get_runs(dg.RunsFilter(tags=Location(site.site.root).tags))) == 3

    assert instance.get_run_by_id(finished).is_success
    assert instance.get_run_by_id(running).status == dg.DagsterRunStatus.STARTED
    for prefix, cores in (("physics", 2), ("biology", 3)):
        wanted = dg.AssetRecordsFilter(dg.AssetKey([prefix, "usage"]), asset_partitions=["2026-09"])
        (record,) = instance.fetch_materializations(wanted, 9).records
        assert record.asset_materialization.metadata["core_hours"].value == cores
