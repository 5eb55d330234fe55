"""Debian's node_exporter and Prometheus scrape the metrics, and answer the manual's queries and alert rules."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest

from corehours.months import DAY
from scripts.invented import Job
from tests.support.publishing import ODD, publish_to, run
from tests.support.sites import LSF_LOG, lsf
from tests.test_docs import blocks

PATIENCE = 60  # seconds. Prometheus takes five to find its targets
RETIRED = "[clusters.old]\ncapacity = [{ from = 2020-01-01, cores = 1 }, { from = %s, cores = 0 }]\n"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def serving(program, *options):
    address = free_address()
    with subprocess.Popen([program, f"--web.listen-address={address}", *options]) as process:
        try:
            yield address
        finally:
            process.terminate()


@contextmanager
def prometheus_over(folder):
    """Gives a function that waits until a query has the expected values, by some labels."""
    textfile = ("--collector.disable-defaults", "--collector.textfile", f"--collector.textfile.directory={folder}")
    (rules,) = blocks("docs/publishing.md", "yaml")
    (folder / "rules.yml").write_text(rules)
    with serving("prometheus-node-exporter", *textfile) as exporter:
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.yml"],
            "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [exporter]}]}],
        }
        (folder / "prometheus.yml").write_text(json.dumps(settings))
        with serving("prometheus", f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/db") as api:

            def expect(query, labels, expected):
                deadline = time.monotonic() + PATIENCE
                while (found := answer(api, query, labels)) != expected and time.monotonic() < deadline:
                    time.sleep(0.2)
                assert found == expected, query

            yield expect


def answer(address, query, labels):
    connection = HTTPConnection(address, timeout=10)
    with suppress(OSError, ValueError):  # it is still starting
        connection.request("GET", f"/api/v1/query?{urlencode({'query': query})}")
        series = json.load(connection.getresponse())["data"]["result"]
        return {tuple(map(each["metric"].get, labels)): float(each["value"][1]) for each in series}
    return None


def test_the_manuals_queries_and_alerts_give_the_right_answers(site, tmp_path, monkeypatch):
    monkeypatch.delenv("COREHOURS_NOW")  # Prometheus goes by the machine's clock
    midnight = int(time.time()) // DAY * DAY - DAY
    month = f"{datetime.fromtimestamp(midnight, UTC):%Y-%m}"

    def job(number, group, hours, started=midnight, user="wren"):
        return Job(number, user, group, started - 60, started, started + hours * 3600)

    site.write(LSF_LOG, lsf(job(1, ODD, 1), job(2, "wren", 2), job(3, "robin", 3, user="robin"), job(4, "orchid", 6)))
    for number, cluster in enumerate(("lyra", "old"), start=5):
        site.write(f"raw/{cluster}/lsf_acct/lsb.acct", lsf(job(number, "fern", 1, midnight - 40 * DAY)))
    site.write("allocations.csv", f"group,name,from,to,amount,unit\norchid,Award,{month},2999-12,24,core_hours")
    publish_to(site, metrics=tmp_path / "corehours.prom")
    site.append("corehours.toml", RETIRED % datetime.fromtimestamp(midnight - 39 * DAY, UTC).date())
    run(site)
    hours, share_left = blocks("docs/publishing.md", "promql")
    alerts, silent = ('ALERTS{alertstate="firing"}', ("alertname", "cluster")), {("CorehoursFeedSilent", "lyra"): 1}
    with prometheus_over(tmp_path) as expect:
        expect(hours, ("month", "group"), {(month, ODD): 1, (month, "(user)"): 5, (month, "orchid"): 6})
        expect("node_textfile_scrape_error", (), {(): 0})
        expect(share_left, ("group", "name", "unit"), {("orchid", "Award", "core_hours"): pytest.approx(0.75)})
        expect(*alerts, silent)

        broken = site.write("credits.csv", '"broken')
        site.command("run", status=2)
        expect(*alerts, silent | {("CorehoursRunFailed", None): 1})

        broken.unlink()
        site.append("raw/lyra/lsf_acct/lsb.acct", lsf(job(9, "orchid", 4)))
        run(site)
        expect(hours, ("group",), {(ODD,): 1, ("(user)",): 5, ("orchid",): 10})
        expect(*alerts, {})
