"""Sites in a team's own Dagster deployment, beside its own assets."""

import os
import re
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest

from corehours.dagster import definitions
from corehours.orchestration.instance import open_instance
from tests.support.dagster_runs import RATED, location_of
from tests.support.sites import LSF_LOG, TESTS, TrialSite, job, lsf

HOURS = dg.AssetIn(["physics", "group_hours"])


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as ephemeral:
        yield ephemeral


@pytest.fixture(scope="module")
def physics(tmp_path_factory):
    site = TrialSite(tmp_path_factory.mktemp("physics"))
    site.write(LSF_LOG, lsf(job(1, "2026-09-05", cores=2), job(2, "2026-11-05", cores=3)))
    return site.run()


def beside(site, *assets, **more):
    return dg.Definitions.merge(definitions(site.root, key_prefix="physics"), dg.Definitions(assets, **more))


def materialize(merged, asset, instance, **options):
    """As the UI does, through Dagster's hidden job."""
    job = merged.resolve_implicit_global_asset_job_def()
    return job.execute_in_process(instance=instance, asset_selection=[asset.key], **options)


def test_the_manuals_two_sites_share_a_location_and_an_instance_with_a_teams_asset(tmp_path, instance, monkeypatch):
    sites = {name: TrialSite(tmp_path / name) for name in ("physics", "biology")}
    for site, started, cores in zip(sites.values(), ("2026-09-05", "2026-11-05"), (2, 3), strict=True):
        site.write("corehours.toml", "[automation]\nkeep_runs_days = 0")
        site.write(LSF_LOG, lsf(job(1, started, cores=cores), job(2, "2026-11-06", cores=10)))
    (code,) = re.findall(r"```python\n(.*?)```", (TESTS.parent / "docs/operations.md").read_text(), re.DOTALL)
    exec(code.replace("/srv", str(tmp_path)), shown := {})
    merged = shown["defs"]
    running = instance.add_run(dg.DagsterRun("refresh_physics", status=dg.DagsterRunStatus.STARTED)).run_id
    finished = instance.add_run(dg.DagsterRun("refresh_physics", status=dg.DagsterRunStatus.SUCCESS)).run_id
    monkeypatch.setattr("corehours.orchestration.dagster_runs.LAUNCH_SECONDS", 0)

    for name in sites:
        request = merged.resolve_sensor_def(f"new_extracts_{name}")(dg.build_sensor_context(instance=instance))
        result = merged.resolve_job_def(f"refresh_{name}").execute_in_process(instance=instance, tags=request.tags)
        assert {event.asset_key.path[0] for event in result.get_asset_materialization_events()} == {name}
    hours = materialize(merged, shown["campus_hours"], instance).output_for_node("campus_hours")

    assert hours[["month", "group_name", "core_hours"]].to_numpy().tolist() == [
        ["2026-09", "orchid", 2],
        ["2026-11", "orchid", 23],
    ]
    assert [instance.get_run_by_id(each).status.value for each in (running, finished)] == ["STARTED", "SUCCESS"]


def test_the_sites_jobs_leave_out_a_teams_assets_and_checks_and_its_executor(physics):
    @dg.asset(ins={"hours": HOURS}, partitions_def=dg.DailyPartitionsDefinition("2026-09-01"))
    def daily(hours): ...

    @dg.asset_check(asset=["physics", "group_hours"], blocking=True)
    def theirs(): ...

    merged = beside(physics, daily, asset_checks=[theirs], executor=dg.multiprocess_executor)
    dg.Definitions.validate_loadable(merged)
    for name in ("refresh_physics", "Rebuild_physics"):
        job = merged.resolve_job_def(name)
        assert all(node.name.endswith("_physics") for node in job.nodes) and len(job.nodes) == 7
        assert job.executor_def is dg.in_process_executor


@pytest.mark.parametrize(
    ("partitions", "key", "hours"),
    [
        (None, None, [2, 3]),
        (dg.MonthlyPartitionsDefinition("2026-09-01"), "2026-09-01", [2]),
        (dg.MonthlyPartitionsDefinition("2026-09-01"), "2026-10-01", []),
        (dg.DailyPartitionsDefinition("2026-09-01"), "2026-11-30", [3]),
    ],
)
def test_an_asset_gets_the_rows_of_its_own_months(physics, instance, partitions, key, hours):
    @dg.asset(ins={"rows": HOURS}, partitions_def=partitions)
    def theirs(rows: pd.DataFrame):
        return sorted(rows["core_hours"])

    assert materialize(beside(physics, theirs), theirs, instance, partition_key=key).output_for_node("theirs") == hours


def test_every_public_table_loads(physics, instance):
    tables = [name for name, step in location_of(physics).assets.items() if step.table]

    @dg.asset(ins={name: dg.AssetIn(["physics", name]) for name in tables})
    def theirs(**frames):
        return {name: len(frame) for name, frame in frames.items()}

    counts = materialize(beside(physics, theirs), theirs, instance).output_for_node("theirs")
    assert counts == {name: physics.value(f"select count(*) from {name}") for name in tables}
    assert counts["lsf_acct"] == counts["jobs"] == 2


def test_a_table_that_was_never_built_is_not_taken_for_an_empty_one(site, instance):
    @dg.asset(ins={"rows": HOURS})
    def theirs(rows): ...

    with pytest.raises(dg.Failure, match="group_hours has not been built"):
        materialize(beside(site, theirs), theirs, instance)


WITH_A_PROCESS_FOR_EACH_STEP = """
import dagster as dg
from corehours.dagster import definitions

@dg.asset
def owed(context, charges):
    context.add_output_metadata({{"owed": float(charges["amount"].sum())}})

defs = dg.Definitions.merge(
    definitions({root!r}),
    dg.Definitions([owed], jobs=[dg.define_asset_job("everything")], executor=dg.multiprocess_executor),
)
"""


@pytest.mark.long
def test_a_teams_job_builds_a_site_with_a_process_for_each_step(site):
    site.write("corehours.toml", RATED)
    site.write(LSF_LOG, lsf(job(1, "2026-09-05", cores=2), job(2, "2026-11-05", cores=3)))
    (file := site.root.parent / "theirs.py").write_text(WITH_A_PROCESS_FOR_EACH_STEP.format(root=str(site.root)))
    command = [Path(sys.executable).with_name("dagster"), "job", "execute", "-f", file, "-j", "everything"]
    with open_instance(site.root) as instance:
        environment = os.environ | {"DAGSTER_HOME": str(site.root / "dagster")}
        subprocess.run([*command, "--tags", '{"dagster/partition": "2026-11"}'], env=environment, check=True)
        assert (
            instance.get_latest_materialization_event(dg.AssetKey("owed")).asset_materialization.metadata["owed"].value
            == 5
        )
    assert site.hours() == {("2026-09", "hydra", "orchid"): 2, ("2026-11", "hydra", "orchid"): 3}
