"""Dagster's UI, in headless Chromium. Set SCREENSHOTS to a folder to keep pictures of them."""

import http.client
import json
import os
import re
import signal
import socket
import time
from contextlib import closing, suppress
from pathlib import Path

import dagster as dg
import psutil

from corehours.orchestration.instance import open_instance
from tests.support.sites import LSF_LOG, job, lsf


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.3)


def answers(port):
    """With a refusal, since it is not given the token."""
    with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        connection.request("GET", "/server_info")
        return connection.getresponse().status == 403
    return False


def ask(port, token, query):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        headers = {"Content-Type": "application/json", "Authorization": f"token {token}"}
        connection.request("POST", "/graphql", json.dumps({"query": query}), headers)
        return json.load(connection.getresponse())["data"]


def assets(port, token):
    return [
        node["assetKey"]["path"][0] for node in ask(port, token, "{ assetNodes { assetKey { path } } }")["assetNodes"]
    ]


def sockets(process):
    with suppress(psutil.NoSuchProcess):
        return [Path(link.laddr) for link in process.net_connections("unix") if link.laddr.startswith("/")]
    return []


def listening(process):
    with suppress(psutil.NoSuchProcess):
        return [link for link in process.net_connections() if link.status == psutil.CONN_LISTEN]
    return []


def keep_picture(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(3000)
        page.screenshot(path=Path(folder) / f"{name}.png")


def test_the_ui_loads_history_backfills_it_in_one_run_and_stops(page, site):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site.write(LSF_LOG, lsf(*(job(month, f"2024-{month:02}-05") for month in (1, 2, 3))))
    printed = []
    with open_instance(site.root) as instance, site.start("ui", "--port", str(port)) as ui:
        try:

            def succeeded(tag):
                runs = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.SUCCESS]))
                return [run for run in runs if tag in run.tags]

            def printed_until(text):
                while text not in "".join(printed[-1:]):
                    printed.append(ui.stderr.readline())
                    assert printed[-1], printed
                return printed[-1]

            token = re.search(r"token=(\S+)", printed_until("token="))[1]
            assert answers(port)
            wait_until(lambda: succeeded("dagster/sensor_name"))
            family = psutil.Process(ui.pid).children(recursive=True)
            assert {link.laddr.port for each in family for link in listening(each)} == {port}
            assert {path.parent.stat().st_mode & 0o777 for each in family for path in sockets(each)} == {0o700}
            page.set_default_timeout(60_000)
            page.add_init_script("localStorage.setItem('communityNux', '1')")
            page.goto(f"http://127.0.0.1:{port}/asset-groups/?token={token}")
            page.get_by_text("raw", exact=True).first.wait_for()
            keep_picture(page, "graph")

            before = site.versions("reports/group_hours")
            page.get_by_role("button", name="Materialize all").click()
            selection = page.get_by_role("dialog").get_by_role("textbox").first
            selection.fill("[2024-01...2024-02]")
            selection.press("Enter")
            keep_picture(page, "backfill")
            page.get_by_role("dialog").get_by_role("button", name="Launch").click()
            wait_until(lambda: succeeded("dagster/backfill"))

            (run,) = succeeded("dagster/backfill")
            done = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_SUCCESS)
            assert {event.step_key for event in done} >= {"raw", "parsed", "ledger", "reports", "page"}
            page.goto(f"http://127.0.0.1:{port}/runs/{run.run_id}")
            page.get_by_text("Success", exact=True).first.wait_for()
            keep_picture(page, "run")
            after = site.versions("reports/group_hours")
            assert sorted(Path(name).stem for name in before if before[name] != after[name]) == ["2024-01", "2024-02"]

            page.goto(f"http://127.0.0.1:{port}/assets/group_hours?view=partitions")
            page.get_by_text("Missing (0)").wait_for()
            keep_picture(page, "months")

            page.goto(f"http://127.0.0.1:{port}/assets/group_hours?view=checks")
            page.get_by_role("button", name="Execute all").click()
            wait_until(lambda: len(instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.SUCCESS]))) == 3)

            site.write("corehours.toml", "timezoon = 1")
            assert "did you mean 'timezone'" in printed_until("Error: ")
            page.goto(f"http://127.0.0.1:{port}/deployment/locations")
            page.get_by_text("Failed", exact=True).wait_for()
            page.get_by_text("View error").click()
            page.get_by_text("did you mean 'timezone'").first.wait_for()
            keep_picture(page, "broken")
            site.write("raw/birch/slurm_sacct/export", "")
            site.write("corehours.toml", "")
            printed_until("loaded again")
            wait_until(lambda: "slurm_sacct" in assets(port, token))
        finally:
            ui.send_signal(signal.SIGTERM)
            out, err = ui.communicate(timeout=90)  # returns only when every process that shares its output has ended
    assert [line for line in "".join([*printed, out, err]).splitlines() if "DEBUG" in line or "heartbeat" in line] == []
    print("".join([*printed, out, err]))
    assert (ui.returncode, answers(port)) == (0, False)


def test_the_ui_starts_again_when_an_erasure_deletes_its_history(site):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site.write(LSF_LOG, lsf(job(1, "2024-01-05", user="someone")))
    with site.start("ui", "--port", str(port)) as ui:
        try:
            addresses = (line for line in ui.stderr if "token=" in line)
            first = next(addresses)
            with site.start("erase", "someone", "--reason", "asked") as erasure:
                erasure.communicate()
            assert erasure.returncode == 0
            assert next(addresses) == first
            runs = ask(port, first.partition("token=")[2].strip(), "{ runsOrError { ... on Runs { count } } }")
            assert runs["runsOrError"]["count"] >= 1
        finally:
            ui.terminate()
