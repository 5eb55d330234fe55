"""Two real worker processes, on loopback."""

import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client, LocalCluster

from corehours.engine.workers import dask_workers
from tests.support.sites import TESTS, TrialSite


@pytest.fixture
def cluster():
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as scheduler, ExitStack() as running:
        options = [
            "--nthreads",
            "1",
            "--host",
            "127.0.0.1",
            "--no-nanny",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, *options]
        workers = [
            running.enter_context(subprocess.Popen(command, cwd=TESTS.parent, stderr=subprocess.DEVNULL))
            for _ in range(2)
        ]
        running.callback(lambda: [worker.kill() for worker in workers])
        with Client(scheduler, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield scheduler.scheduler_address, workers


def test_a_cluster_builds_the_same_tables_even_when_a_worker_is_killed(site, tmp_path, cluster, monkeypatch):
    address, processes = cluster
    expected = TrialSite(tmp_path / "local").copy_case("evidence").read().tables()
    site.copy_case("evidence").command("run", "--scheduler", address)
    assert site.tables() == expected

    def kill_one(work, done, total):
        if work == "Building jobs and usage" and done < total:
            processes[0].kill()

    for limit in ("LEAST_SPLIT_BYTES", "MOST_BATCH_BYTES"):  # so that months are under way when it dies
        monkeypatch.setattr(f"corehours.engine.runner.{limit}", 1)
    disturbed = TrialSite(tmp_path / "disturbed").copy_case("evidence")
    with dask_workers(address, kill_one) as workers:
        disturbed.run(workers)
    assert (processes[0].poll(), disturbed.tables()) == (-9, expected)


def test_an_unreachable_scheduler_is_a_clear_error(site):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        assert f"{address} cannot be reached" in site.command("run", "--scheduler", address, status=1).err
