"""The recipes that join hours to departments, and that hold a group which has run out."""

import json
import os
import re
import subprocess
import sys

import duckdb
import pytest

from tests.support.sites import LSF_LOG, job, lsf
from tests.test_docs import ROOT, blocks

# It keeps each account's GrpJobs in a file, and takes only the two forms that the recipe should use.
SACCTMGR = """
import json, pathlib, sys
file = pathlib.Path("limits.json")
limits = json.loads(file.read_text())
match sys.argv[1:]:
    case ["-nP", "show", "associations", "cluster=cygnus", "format=Account,User,GrpJobs"]:
        for account, limit in limits.items():
            print(f"{account}||{limit}\\n{account}|wren|")
    case ["-i", "modify", "account", "where", names, "cluster=cygnus", "set", "GrpJobs=0" | "GrpJobs=-1" as limit]:
        for account in names.removeprefix("name=").split(","):
            limits[account] = "0" if limit == "GrpJobs=0" else ""
        file.write_text(json.dumps(limits))
    case _:
        sys.exit("not understood")
"""
ODD = ("x; touch made", "$(touch made)", "a,moss")
ALLOCATIONS = """group,name,from,to,amount,unit,cluster,covers
Orchid,Award,2024-03,2024-03,5,core_hours,,
Orchid,Ended,2024-02,2024-02,50,core_hours,,
Orchid,To come,2024-04,2024-04,50,core_hours,,
Orchid,Elsewhere,2024-03,2024-03,50,core_hours,lyra,
fern,Award,2024-03,2024-03,50,core_hours,,
fern,GPUs,2024-03,2024-03,0,gpu_hours,,
moss,Free tier,2024-03,2024-03,5,core_hours,,yes
department=Trees,Shared,2024-03,2024-03,15,core_hours,,
"""


def test_hours_join_to_departments_as_in_the_report(site, monkeypatch):
    site.write("corehours.toml", 'timezone = "Europe/Berlin"\n[aliases]\nold_fern = "fern"')
    moves = "ORCHID,Botany,\norchid,Physics,2024-03-31\nold_fern,botany,2024-03-30\nmoss,,"
    site.write("groups.csv", f"group,department,from\n{moves}")
    groups = ("orchid", "fern", "moss", "unlisted")
    site.write(
        LSF_LOG, lsf(*(job(n, "2024-03-29", hours=100, cores=n, group=each) for n, each in enumerate(groups, 1)))
    )
    expected = {}
    for row in site.read().records("report", "group-hours", "--by", "department"):
        key = row["month"], None if "groups.csv" in row["department"] else row["department"]
        expected[key] = expected.get(key, 0) + row["core_hours"]
    (query,) = (each for each in blocks("docs/recipes.md", "sql") if "reports/groups" in each)
    site.build("groups")
    found = duckdb.connect().execute(query.replace("'data/", f"'{site.root}/")).fetchall()
    assert {row[:2]: row[2] for row in found} == pytest.approx(expected)
    assert expected["2024-03", "Physics"] == 23  # the day on which the clocks went forward


def test_an_account_that_has_run_out_is_held_and_released(site, tmp_path):
    spent = (*ODD, "root", "limited", "not_in_slurm")
    groups = ("Orchid", "fern", "moss", "oak", "elm", *spent)
    jobs = (job(number, "2024-03-14", hours=10, group=group) for number, group in enumerate(groups, start=1))
    site.write("raw/cygnus/lsf_acct/lsb.acct", lsf(*jobs))
    site.write("groups.csv", "group,department\noak,Trees\nelm,Trees")
    site.write(
        "allocations.csv", ALLOCATIONS + "".join(f'"{each}",A,2024-03,2024-03,1,core_hours,,\n' for each in spent)
    )
    limits = dict.fromkeys(("root", "orchid", "fern", "moss", "oak", "elm", *ODD), "") | {"limited": "9", "other": "0"}
    (tmp_path / "limits.json").write_text(json.dumps(limits))
    recipes = (ROOT / "docs/recipes.md").read_text()
    (tmp_path / "hold.py").write_text(re.search(r'(?s)title="hold.py"\n(.*?)```', recipes)[1])
    (tmp_path / "sacctmgr").write_text(f"#!{sys.executable}{SACCTMGR}")
    (tmp_path / "sacctmgr").chmod(0o755)
    (line,) = (each for each in blocks("docs/recipes.md", "sh") if "hold.py" in each)
    report, rest = line.split(" | ", 1)

    def apply():
        budgets = site.read().command(*report.split()[1:]).out
        path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        options = {"cwd": tmp_path, "env": os.environ | path, "capture_output": True, "text": True, "check": True}
        told = subprocess.run(["bash", "-o", "pipefail", "-c", rest], input=budgets, **options).stderr
        assert [name for name in (*ODD, "limited") if repr(name) not in told] == []
        return json.loads((tmp_path / "limits.json").read_text())

    assert apply() == limits | {"orchid": "0", "oak": "0", "elm": "0"}
    site.append("allocations.csv", "Orchid,Top-up,2024-03,2024-03,20,core_hours,,\n")
    assert apply() == limits | {"oak": "0", "elm": "0"}
    site.write("groups.csv", "group,department,from\noak,Trees,\nelm,Trees,\nelm,Shrubs,2024-03-15")
    site.append("raw/cygnus/lsf_acct/lsb.acct", lsf(job(99, "2024-03-16", hours=1, group="fern")))
    assert apply() == limits | {"oak": "0"}
    assert not (tmp_path / "made").exists()
