"""The graph of assets, what Dagster is told of them, and the checks."""

import shutil

import dagster as dg
import pytest

from corehours.assets.materializations import latest_by_month
from corehours.engine.files import read_footer
from corehours.engine.parquet import read_rows, write_rows
from corehours.errors import Failure
from corehours.orchestration.build import build_definitions
from corehours.orchestration.dagster_runs import refresh_tags
from corehours.orchestration.instance import open_instance
from corehours.reports.hours.models import GROUP_HOURS, USER_HOURS
from tests.support.dagster_runs import RATED, UPSTREAM, graphql, keys, launch, location_of, refresh
from tests.support.sites import LSF_LOG, TrialSite, job, lsf

NOVEMBER = "2026-11"


@pytest.fixture(scope="module")
def _built(tmp_path_factory):
    site = TrialSite(tmp_path_factory.mktemp("built"))
    site.write("corehours.toml", RATED)
    site.write(LSF_LOG, lsf(job(1, "2026-09-05", cores=30), job(2, "2026-11-05")))
    site.command("run")
    return site


@pytest.fixture
def built(_built, site):
    """A site that is billed for September and November, after `corehours run`."""
    shutil.copytree(_built.root, site.root, dirs_exist_ok=True)
    return site


@pytest.fixture
def instance(built):
    with open_instance(built.root) as its_own:
        yield its_own


def materialized(result, asset):
    events = [event.materialization for event in result.get_asset_materialization_events()]
    return {each.partition: each for each in events if each.asset_key.path == [asset]}


def figure(materialization, name):
    return materialization.metadata[name].value


def failed_checks(result):
    failed = [each for each in result.get_asset_check_evaluations() if not each.passed]
    return {each.check_name: [row.data for row in each.metadata["findings"].records] for each in failed}


def parents(site):
    specs = build_definitions(site.site).resolve_all_asset_specs()
    return {spec.key.path[-1]: sorted(each.asset_key.path[-1] for each in spec.deps) for spec in specs}


def test_the_graph_has_the_sites_own_formats_and_public_tables_with_a_step_for_each_stage(site):
    site.write(LSF_LOG, "")
    definitions, graph = build_definitions(site.site), parents(site)
    assert [each.op.name for each in definitions.assets] == ["raw", "parsed", "ledger", "reports", "page"]
    assert sorted(graph) == [
        *("capacity_spans", "coverage", "demand", "efficiency", "gpu_utilization", "group_hours", "jobs", "lsf_acct"),
        *("problems", "queue_utilization", "queue_waits", "raw_extracts", "reconciliation", "report_page", "usage"),
        *("user_hours", "utilization"),
    ]
    assert (graph["lsf_acct"], graph["group_hours"]) == (["raw_extracts"], ["capacity_spans", "jobs", "usage"])

    site.write("raw/birch/slurm_sacct/export", "")
    assert {"lsf_acct", "slurm_sacct"} <= {*parents(site)["jobs"]}


def test_every_asset_is_described_and_a_table_has_its_columns(site):
    site.write(LSF_LOG, "")
    specs = {spec.key.path[-1]: spec for each in build_definitions(site.site).assets for spec in each.specs}
    assert [name for name, spec in specs.items() if not spec.description] == []
    schemas = {name: spec.metadata.get("dagster/column_schema") for name, spec in specs.items()}
    assert {name for name, schema in schemas.items() if not schema} == {"raw_extracts", "report_page"}
    assert [column.name for column in schemas["group_hours"].columns] == GROUP_HOURS.names
    columns = [column for schema in filter(None, schemas.values()) for column in schema.columns]
    assert [column.name for column in columns if not column.description] == []


def test_months_begin_with_the_store_and_an_empty_site_offers_them_all(site):
    def first():
        return build_definitions(site.site).resolve_job_def("refresh").partitions_def.get_first_partition_key()

    assert first() == "1990-01"
    site.copy_case("calendar").read().build("usage")
    assert first() == "2024-01"


def test_each_table_is_written_while_the_step_that_reports_it_runs(_built):
    with open_instance(_built.root) as instance:
        (run_id,) = instance.get_run_ids()
        steps = {each.step_key: each for each in instance.get_run_step_stats(run_id)}
    assert steps["blocking_checks"].end_time <= steps["billing"].start_time
    folders = {"raw": "archive/2*", "parsed": "parsed/lsf_acct", "ledger": "ledger/*", "billing": "reports/charges"}
    for name, folder in (folders | {"reports": "reports/group_hours"}).items():
        times = [path.stat().st_mtime for path in _built.root.glob(f"{folder}/*")]
        assert steps[name].start_time - 0.02 <= min(times) <= max(times) <= steps[name].end_time, name


def test_every_month_is_reported_with_its_path_and_figures(built, instance, _built):
    months = location_of(built).month_keys
    shown = latest_by_month(instance, dg.AssetKey("group_hours"), months)
    september = shown["2026-09"].asset_materialization
    assert sorted(shown) == months
    assert [figure(september, name) for name in ("dagster/partition_row_count", "core_hours")] == [1, 30]
    assert (figure(september, "dagster/row_count"), figure(september, "path")) == (
        2,
        f"{_built.root}/reports/group_hours",
    )


def test_a_refresh_reports_only_the_months_that_changed_and_its_own_and_versions_follow_content(built, instance):
    def versions():
        found = {name: instance.fetch_materializations(*keys(name), 1).records[0] for name in ("lsf_acct", "problems")}
        found |= latest_by_month(instance, dg.AssetKey("usage"), ["2026-09", NOVEMBER])
        return {name: record.asset_materialization.tags["dagster/data_version"] for name, record in found.items()}

    before = versions()
    built.append(LSF_LOG, lsf(job(3, "2026-11-05", cores=5)))
    shown = materialized(refresh(built, instance), "usage")
    assert (sorted(shown), figure(shown[NOVEMBER], "core_hours")) == ([NOVEMBER, location_of(built).month_keys[-1]], 6)
    assert [name for name, version in versions().items() if version != before[name]] == ["lsf_acct", NOVEMBER]


def test_a_range_is_built_again_though_it_is_current_and_each_month_has_its_own_figures(built, instance):
    before = built.versions("reports/user_hours")
    result = launch(built, instance, "Rebuild", ("2026-10", NOVEMBER), ["user_hours"])
    rows = {
        month: figure(each, "dagster/partition_row_count") for month, each in materialized(result, "user_hours").items()
    }
    assert rows == {"2026-10": 0, NOVEMBER: 1}
    after = built.versions("reports/user_hours")
    assert [name for name in before if before[name] != after[name]] == ["reports/user_hours/2026-11.parquet"]


def test_months_that_another_instance_built_are_reported_by_the_next_run(built):
    with dg.DagsterInstance.ephemeral() as another:
        shown = materialized(launch(built, another, "Rebuild", NOVEMBER, ["user_hours"]), "user_hours")
    assert figure(shown["2026-09"], "core_hours") == 30


def test_reports_that_were_left_out_of_a_run_show_as_unsynced_until_a_refresh_and_fail_no_check(built, instance):
    def unsynced():
        fields = 'staleStatus staleStatusByPartition(partitions: ["2026-09", "2026-11"])'
        monthly = graphql(built, instance, fields, "group_hours", "user_hours", "charges")
        found = {name for name, node in monthly.items() if node["staleStatusByPartition"][1] != "FRESH"}
        assert {node["staleStatusByPartition"][0] for node in monthly.values()} == {"FRESH"}
        page = graphql(built, instance, "staleStatus", "report_page")
        return found | {name for name, node in page.items() if node["staleStatus"] != "FRESH"}

    assert unsynced() == set()
    built.append(LSF_LOG, lsf(job(3, "2026-11-05")))
    some = launch(built, instance, "Rebuild", NOVEMBER, [*UPSTREAM, "group_hours"])
    assert "reports_add_up" in {each.check_name for each in some.get_asset_check_evaluations() if each.passed}
    assert built.value("select sum(core_hours) from user_hours") == 31
    assert "Warning" in built.command("report", "group-hours").err
    assert unsynced() == {"user_hours", "charges", "report_page"}

    refresh(built, instance)
    assert (unsynced(), built.command("report", "group-hours").err) == (set(), "")


def test_a_month_whose_rebuild_failed_loses_its_failure_at_the_next_run(built, instance, monkeypatch):
    def shown():
        fields = 'latestRunForPartition(partition: "2026-11") { status } partitionStats { numFailed }'
        node = graphql(built, instance, fields, "queue_waits")["queue_waits"]
        return node["latestRunForPartition"]["status"], node["partitionStats"]["numFailed"]

    with monkeypatch.context() as patch:
        patch.setattr("corehours.engine.drafts.together", None)
        launch(built, instance, "Rebuild", NOVEMBER, ["queue_waits"], raise_on_error=False)
    assert shown() == ("FAILURE", 1)
    built.command("run")
    assert shown() == ("SUCCESS", 0)
    assert refresh_tags(instance, location_of(built))["dagster/partition"] == location_of(built).month_keys[-1]


def test_a_step_that_fails_fails_its_own_stage_and_the_sites_record(built, instance):
    (pack,) = built.root.glob("archive/*/*.zst")
    pack.write_bytes(bytes(pack.stat().st_size))
    shutil.rmtree(built.root / "parsed")
    result = refresh(built, instance, raise_on_error=False)
    assert result.get_failed_step_keys() == {"parsed"}
    assert "the archive is damaged" in built.command("status", "--check", status=3).out


@pytest.mark.parametrize(("asset", "lost"), [("usage", "parsed"), ("user_hours", "ledger"), ("journal", "ledger")])
def test_an_asset_that_is_run_alone_never_mistakes_missing_inputs_for_none(built, instance, asset, lost):
    before = built.rows(f"from {asset}")
    shutil.rmtree(built.root / lost)
    with pytest.raises(Failure, match="lacks files; materialize it too"):
        launch(built, instance, "Rebuild", NOVEMBER, [asset])
    assert built.rows(f"from {asset}") == before != []


def test_an_asset_builds_its_own_table_and_no_other_though_they_are_stale(built, instance):
    before = built.versions("parsed", "ledger", "reports")
    built.write("users.csv", "user,group,from\nwren,fern,2026-11-01")
    refresh(built, instance, ["usage"])
    after = built.versions("parsed", "ledger", "reports")
    assert [name for name in after if before[name] != after[name]] == ["ledger/usage/2026-11.parquet"]
    groups = [built.value(f"select group_name from {name} where month = '2026-11'") for name in ("usage", "jobs")]
    assert groups == ["fern", "orchid"]


def test_dagsters_record_of_a_month_follows_close_and_forget(built, instance):
    def recorded(asset, name):
        return figure(latest_by_month(instance, *keys(asset), ["2026-09"])["2026-09"].asset_materialization, name)

    late = built.write("raw/hydra/lsf_acct/late", lsf(job(3, "2026-09-06", cores=100)))
    built.run().command("close", "2026-09", "--force", "trial")
    assert (recorded("group_hours", "core_hours"), recorded("issued_group_hours", "dagster/row_count")) == (130, 1)
    built.command("forget", late)
    assert recorded("group_hours", "core_hours") == 30
    assert recorded("group_hours", "fingerprint") == built.site.store.footers(GROUP_HOURS)["2026-09"].content


def run_checks(site, instance):
    """As "Execute all" does."""
    definitions = build_definitions(site.site)
    checks = {key for each in definitions.asset_checks for key in each.check_keys}
    subset = definitions.resolve_job_def("refresh").get_subset(asset_selection=set(), asset_check_selection=checks)
    return subset.execute_in_process(instance=instance, raise_on_error=False)


def test_warning_checks_name_months_and_files(site):
    site.write("corehours.toml", "[clusters.hydra]\ncapacity = [{ from = 2024-01-01, cores = 1 }]")
    jobs = [job(day, f"2024-03-{day:02}", cores=500, group="default") for day in (1, 2, 3, 20)]
    site.write(LSF_LOG, lsf(*jobs) + "1 torn\n")
    with dg.DagsterInstance.ephemeral() as instance:
        result = run_checks(site.run(), instance)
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


def test_reports_that_do_not_add_up_fail_the_run_before_any_bill_is_built(built, instance):
    path = built.root / "reports/user_hours/2026-09.parquet"
    write_rows(path, USER_HOURS, [read_rows(path)] * 2, read_footer(path).fingerprint)
    built.write("corehours.toml", RATED.replace("core_hour = 1", "core_hour = 2"))
    result = refresh(built, instance, raise_on_error=False)
    assert result.get_failed_step_keys() == {"blocking_checks"}
    assert {"reports_add_up", "keys_are_unique"} <= failed_checks(result).keys()
    assert built.value("select sum(amount) from charges") == 31
    assert "the reports failed a check" in built.command("status", "--check", status=3).out


@pytest.mark.parametrize(
    ("started", "said"), [("2026-12-05", "jobs lacks files"), ("2026-11-05", "group_hours is out of date")]
)
def test_checks_alone_say_which_asset_is_not_ready_to_be_checked(built, instance, started, said):
    built.append(LSF_LOG, lsf(job(3, started)))
    result = run_checks(built.read(), instance)
    failed = failed_checks(result)
    assert (result.success, len(failed)) == (True, len(result.get_asset_check_evaluations()))
    assert failed["reports_add_up"][0]["finding"].startswith(f"Not checked: {said}")
