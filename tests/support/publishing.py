"""A small site that publishes, and ways to read what it has published."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout

import pytest
from prometheus_client.parser import text_string_to_metric_families

from corehours.cli.app import invoke
from tests.support.sites import LSF_LOG, Printed, job, lsf

TODAY = "2024-03-15T12:00:00Z"
ORCHID, FERN, ANNIKA = 61001, 61002, 61003  # gids that have no name
ODD = '../x" 1\\n{a="$(touch made)"},é'  # a group's name, from a log
JOBS = (
    job(1, "2024-03-14", hours=6, cores=4),
    job(2, "2024-03-14", hours=6, user="robin"),
    job(3, "2024-03-14", hours=2, user="annika", group="fern"),
    job(4, "2024-03-14", hours=3, user="annika", group="annika", queue="annika_q"),
    job(5, "2024-03-14", hours=5, user="robin", group="robin"),
    job(6, "2024-03-14", hours=1, user="robin", group=ODD),
)
GROUPS = f"""group,unix_group,lead,department
orchid,{ORCHID},,Botany
fern,{FERN},annika,Botany
annika,{ANNIKA},Åsa Larsson,Botany
"""
ALLOCATIONS = """group,name,from,to,amount,unit
orchid,Award,2024-03-01,2024-03-31,900,core_hours
fern,annika's grant,2024-03-01,2024-03-31,1,core_hours
fern,Next,2024-04-01,2024-04-30,50,core_hours
"""
SETTINGS = """[statement]
contact = "help@example.org"
[clusters.hydra]
capacity = [{ from = 2024-01-01, cores = 10 }]
"""


def write_site(site):
    site.write(LSF_LOG, lsf(*sorted(JOBS, key=lambda each: each.ended)))
    site.write("groups.csv", GROUPS)
    site.write("allocations.csv", ALLOCATIONS)
    site.write("corehours.toml", SETTINGS)
    return site


def publish_to(site, **paths):
    site.write("corehours.toml", SETTINGS + "[publish]\n" + "".join(f'{key} = "{to}"\n' for key, to in paths.items()))
    return site


def run(site, status=0):
    """`corehours run`, with the tables built beforehand to spare Dagster."""
    return site.run().command("run", status=status)


def balance(*arguments, status=0):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as exited:
        invoke(["balance", *arguments])
    assert (exited.value.code or 0) == status, err.getvalue()
    return Printed(out.getvalue(), err.getvalue())


def balance_of(group):
    (found,) = json.loads(balance("--group", group, "--format", "json").out)
    return found


def samples(path, name, *labels):
    """A metric's values, by these of its labels."""
    found = [
        (tuple(sample.labels.get(label) for label in labels), sample.value)
        for family in text_string_to_metric_families(path.read_text())
        for sample in family.samples
        if sample.name == f"corehours_{name}"
    ]
    assert len(dict(found)) == len(found)
    return {key[0] if len(key) == 1 else key: value for key, value in found}
