"""The graph, its checks and its automation, without a browser."""

import re
import shutil
import time

import dagster as dg
import pytest
from corehours.orchestration.automation import SOURCE_TAG

from corehours.assets.location import CATCH_UP_TAG, Location, current_month
from corehours.dagster import definitions as site_definitions
from corehours.engine.files import read_footer
from corehours.engine.parquet import read_rows, write_rows
from corehours.errors import Failure
from corehours.orchestration.build import build_definitions
from corehours.orchestration.dagster_runs import COMMAND_LINE_TAG, alive, prune_runs
from corehours.orchestration.instance import open_instance
from corehours.reports.hours.models import GROUP_HOURS, USER_HOURS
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
    failed = [each for each in result.get_asset_check_evaluations() if not each.passed]
    return {each.check_name: [row.data for row in each.metadata["findings"].records] for each in failed}


def parents(site):
    nodes = build_definitions(site.site).resolve_asset_graph().asset_nodes
    return {node.key.path[-1]: sorted(key.path[-1] for key in node.parent_keys) for node in nodes}


def test_the_graph_has_the_sites_own_formats_and_public_tables_with_a_step_for_each_stage(site):
    site.write(LSF_LOG, "")
    definitions, graph = build_definitions(site.site), parents(site)
    assert [each.op.name for each in definitions.assets] == ["raw", "parsed", "ledger", "reports", "page"]
    assert sorted(graph) == [
        *("capacity_spans", "coverage", "demand", "efficiency", "gpu_utilization", "group_hours", "jobs", "lsf_acct"),
        *("problems", "queue_utilization", "queue_waits", "raw_extracts", "reconciliation", "report_page", "usage"),
        *("user_hours", "utilization"),
    ]
    assert [graph[name] for name in ("lsf_acct", "jobs", "group_hours")] == [
        ["raw_extracts"],
        ["lsf_acct"],
        ["jobs", "usage"],
    ]
    for spec in definitions.resolve_all_asset_specs():
        columns = getattr(spec.metadata.get("dagster/column_schema"), "columns", [])
        assert spec.description and all(column.description for column in columns)

    site.write("raw/birch/slurm_sacct/export", "")
    assert parents(site)["jobs"] == ["lsf_acct", "slurm_sacct"]


def test_months_begin_with_the_store_and_an_empty_site_offers_them_all(site):
    def first():
        return build_definitions(site.site).resolve_job_def("refresh").partitions_def.get_first_partition_key()

    assert first() == "1990-01"
    site.copy_case("calendar").read().build("usage")
    assert first() == "2024-01"


def test_a_refresh_reports_the_months_it_built_and_a_range_run_rebuilds_what_is_asked(site, instance):
    site.copy_case("calendar")
    shown = materialized(refresh(site, instance), "group_hours")
    assert [shown["2024-01"][name] for name in ("dagster/partition_row_count", "core_hours")] == [2, 30]
    assert {each["dagster/row_count"] for each in shown.values()} == {site.value("select count(*) from group_hours")}
    assert set(shown) == set(
        build_definitions(site.site).resolve_job_def("refresh").partitions_def.get_partition_keys()
    )
    assert refresh(site, instance).get_asset_materialization_events() == []

    before = site.versions("reports/group_hours")
    shown = materialized(refresh(site, instance, months("2024-02", "2024-03")), "group_hours")

    assert {month: each["dagster/partition_row_count"] for month, each in shown.items()} == {"2024-02": 0, "2024-03": 1}
    after = site.versions("reports/group_hours")
    assert [name for name in before if before[name] != after[name]] == ["reports/group_hours/2024-03.parquet"]


def test_months_that_were_built_without_dagster_are_reported_by_its_next_run(site, instance):
    shown = materialized(refresh(site.copy_case("calendar").run(), instance), "group_hours")
    assert shown["2024-01"]["core_hours"] == 30


def test_a_step_that_fails_fails_its_own_stage(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05")))
    (pack,) = site.read().build("lsf_acct").root.glob("archive/*/*.zst")
    pack.write_bytes(bytes(pack.stat().st_size))
    shutil.rmtree(site.root / "parsed")
    site.append(LSF_LOG, lsf(job(2, "2024-03-06")))

    site.command("run", status=1)

    with open_instance(site.root) as instance:
        (run_id,) = instance.get_run_ids()
        failures = instance.all_logs(run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
        assert [event.step_key for event in failures] == ["parsed"]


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
    assert all("2024-03" in row["finding"] for rows in failed.values() for row in rows)
    (rejected,) = failed["no_rejected_records"]
    assert (rejected["problem_id"], rejected["cause"]) == site.rows("select problem_id, message from problems")[0]
    assert LSF_LOG in rejected["finding"]


def test_reports_that_do_not_add_up_fail_the_run(site, instance):
    path = site.copy_case("calendar").run().root / "reports/user_hours/2024-03.parquet"
    write_rows(path, USER_HOURS, [read_rows(path)] * 2, read_footer(path).fingerprint)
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


def test_reports_that_were_left_out_of_a_run_fail_no_check_and_a_whole_rebuild_is_up_to_date(site, instance):
    site.write(LSF_LOG, lsf(job(1, "2026-11-05")))
    site.run().append(LSF_LOG, lsf(job(2, "2026-11-06")))
    rebuild = build_definitions(site.site).resolve_job_def("Rebuild")
    upstream = ("raw_extracts", "lsf_acct", "jobs", "capacity_spans", "usage", "group_hours")

    some = rebuild.execute_in_process(
        instance=instance, partition_key="2026-11", asset_selection=list(map(dg.AssetKey, upstream))
    )
    assert "reports_add_up" in {each.check_name for each in some.get_asset_check_evaluations() if each.passed}
    assert site.value("select sum(core_hours) from user_hours") == 1
    assert "Warning" in site.command("report", "group-hours").err

    rebuild.execute_in_process(instance=instance, partition_key="2026-11")
    assert site.command("report", "group-hours").err == ""


def test_a_month_whose_rebuild_failed_is_green_after_a_refresh(site, stored_instance, monkeypatch):
    def status():
        months = build_definitions(site.site).resolve_job_def("refresh").partitions_def
        return stored_instance.get_status_by_partition(dg.AssetKey("queue_waits"), ["2026-11"], months)["2026-11"].value

    site.write(LSF_LOG, lsf(job(1, "2026-11-05")))
    site.command("run")
    with monkeypatch.context() as patch:
        patch.setattr("corehours.engine.drafts.together", None)
        build_definitions(site.site).resolve_job_def("Rebuild").execute_in_process(
            instance=stored_instance,
            partition_key="2026-11",
            asset_selection=[dg.AssetKey("queue_waits")],
            raise_on_error=False,
        )
    assert status() == "FAILED"
    site.command("run")
    assert status() == "MATERIALIZED"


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
    location = Location(site.site.root)
    tags = {COMMAND_LINE_TAG: "true", **location.tags}
    run = instance.add_run(dg.DagsterRun("refresh", tags=tags, status=dg.DagsterRunStatus.STARTED))

    with alive(location, run.run_id):
        assert schedule.evaluate_tick(context).run_requests == []
    (request,) = schedule.evaluate_tick(context).run_requests

    assert (request.partition_key, request.tags[CATCH_UP_TAG]) == (current_month(site.site.zone), "true")
    assert instance.get_run_by_id(run.run_id).status == dg.DagsterRunStatus.FAILURE


def test_old_runs_are_pruned_but_for_each_months_latest(site, instance):
    site.write(LSF_LOG, lsf(job(1, "2026-11-05")))
    first, idle = (refresh(site, instance).run_id for _ in range(2))
    last = refresh(site, instance, months("2026-11", "2026-11"), asset_selection=[dg.AssetKey("efficiency")]).run_id
    assert instance.get_run_ids() == [last, idle, first]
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


@pytest.mark.parametrize(("asset", "lost"), [("usage", "parsed"), ("user_hours", "ledger"), ("journal", "ledger")])
def test_an_asset_that_is_run_alone_never_mistakes_missing_inputs_for_none(site, instance, asset, lost):
    site.write("corehours.toml", RATED)
    site.write(LSF_LOG, lsf(job(1, "2026-03-05")))
    before = site.run().rows(f"from {asset}")
    shutil.rmtree(site.root / lost)
    with pytest.raises(Failure, match="which lacks files"):
        refresh(site, instance, asset_selection=[dg.AssetKey(asset)])
    assert site.rows(f"from {asset}") == before != []


def test_an_asset_builds_its_own_table_and_no_other_though_they_are_stale(site, instance):
    site.write(LSF_LOG, lsf(job(1, "2026-03-05")))
    before = site.run().versions("parsed", "ledger", "reports")
    site.write("users.csv", "user,group\nwren,fern")
    refresh(site, instance, asset_selection=[dg.AssetKey("usage")])
    after = site.versions("parsed", "ledger", "reports")
    assert [name for name in after if before[name] != after[name]] == ["ledger/usage/2026-03.parquet"]
    assert [site.value(f"select group_name from {name}") for name in ("usage", "jobs")] == ["fern", "orchid"]


def latest_record(site, asset, month):
    with open_instance(site.root) as instance:
        wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[month])
        return instance.fetch_materializations(wanted, 1).records[0].asset_materialization


def test_dagsters_record_of_a_month_follows_close_and_forget(site):
    def recorded():
        record = latest_record(site, "group_hours", "2026-11")
        stored = site.site.store.footers(GROUP_HOURS)["2026-11"].fingerprint
        return record.metadata["core_hours"].value, record.metadata["fingerprint"].value == stored

    site.write(LSF_LOG, lsf(job(1, "2026-11-05", cores=31)))
    site.command("run")
    late = site.write("raw/hydra/lsf_acct/late", lsf(job(2, "2026-11-06", cores=100)))
    site.command("close", "2026-11", "--force", "trial")
    assert recorded() == (131, True)
    assert latest_record(site, "issued_group_hours", "2026-11").metadata["dagster/partition_row_count"].value == 1
    site.command("forget", late)
    assert recorded() == (31, True)


def test_two_sites_share_an_instance_with_a_foreign_job(tmp_path, instance, monkeypatch):
    @dg.job(name="refresh")
    def foreign():
        dg.op(name="nothing")(lambda: None)()

    finished = foreign.execute_in_process(instance=instance).run_id
    running = instance.add_run(dg.DagsterRun("refresh", status=dg.DagsterRunStatus.STARTED)).run_id
    monkeypatch.setattr("corehours.orchestration.dagster_runs.LAUNCH_SECONDS", 0)
    for prefix, cores in (("physics", 2), ("biology", 3)):
        site = TrialSite(tmp_path / prefix)
        site.write("corehours.toml", "[automation]\nkeep_runs_days = 0\nsensor_minutes = 0")
        site.write(LSF_LOG, lsf(job(1, "2026-11-05", cores=cores)))
        definitions = site_definitions(site.root, key_prefix=prefix)
        sensor, refreshing = definitions.resolve_sensor_def("new_extracts"), definitions.resolve_job_def("refresh")
        for _ in range(3):
            site.append("corehours.toml", "\n# a change that builds nothing")
            request = sensor(dg.build_sensor_context(instance=instance, definitions=definitions))
            refreshing.execute_in_process(instance=instance, partition_key=request.partition_key, tags=request.tags)
        assert len(instance.get_runs(dg.RunsFilter(tags=Location(site.site.root).tags))) == 2

    assert instance.get_run_by_id(finished).is_success
    assert instance.get_run_by_id(running).status == dg.DagsterRunStatus.STARTED
    for prefix, cores in (("physics", 2), ("biology", 3)):
        wanted = dg.AssetRecordsFilter(dg.AssetKey([prefix, "usage"]), asset_partitions=["2026-11"])
        (record,) = instance.fetch_materializations(wanted, 9).records
        assert record.asset_materialization.metadata["core_hours"].value == cores
