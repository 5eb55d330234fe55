"""A table of jobs in a site: adding it, naming its headings, and all that comes after the reader."""

import json
import tomllib

import pytest

from corehours.archive import segments
from corehours.engine.workers import no_progress
from corehours.errors import UsageError
from corehours.monitoring.erasing import prepared
from tests.formats.test_job_table import END, HEADER, START, row
from tests.support.erasure import SECRET, erase, traces
from tests.support.sites import REAL, TrialSite
from tests.test_docs import follow

FOLDER = "raw/c/job_table"
FOREIGN = f"Export\nJobID;Who;Team;Begin;Seconds;Asked;Given;Remark\nj1;annika;optics;{START};7200;4;0,5;{SECRET}\n"
COLUMNS = '[clusters.c.columns]\nuser_name = "Who"\naccount = "Team"\nstarted_at = "Begin"\nwall_seconds = "Seconds"\n'


def total(site):
    return sum(site.read().hours().values())


@pytest.mark.parametrize("first_heading", ["JobID", "Number"])
def test_add_prints_the_lines_to_fill_in_and_then_takes_the_table(site, first_heading):
    path = site.write("export.csv", FOREIGN.replace("JobID", first_heading))
    printed = site.command("add", path, "--cluster", "c.1", status=1).err
    assert f'"{first_heading}", "Who", "Team", "Begin", "Seconds", "Asked", "Given", "Remark"' in printed
    lines = printed[printed.index("[clusters.") :].partition("Error")[0]
    for name, heading in (tomllib.loads(COLUMNS)["clusters"]["c"]["columns"] | {"cores": "Given"}).items():
        lines = lines.replace(f'{name} = ""', f'{name} = "{heading}"')
    site.write("corehours.toml", lines)
    assert "raw/c.1/job_table/" in site.command("add", path, "--cluster", "c.1").out
    assert (site.read().hours(), site.problems()) == ({("2026-03", "c.1", "optics"): 1}, [])


def test_add_leaves_sacct_its_exports_even_if_the_clusters_columns_fit(site):
    site.write("corehours.toml", '[clusters.c.columns]\nstarted_at = "Start"\nended_at = "End"\ncores = "NCPUS"')
    assert "slurm_sacct" in site.command("add", REAL / "slurm/export1/alloc_semicolon.txt", "--cluster", "c").out
    refused = site.command("add", REAL / "slurm/export1/default_fields.psv", "--cluster", "d", status=1)
    assert "columns]" not in refused.err


def test_a_changed_heading_reads_the_archived_file_again(site):
    path = site.write(f"{FOLDER}/jobs.csv", FOREIGN)
    assert (total(site), len(site.problems())) == (0, 1)
    path.unlink()
    for heading, hours in (("Asked", 8), ("Given", 1)):
        site.write("corehours.toml", f'{COLUMNS}cores = "{heading}"')
        assert (total(site), site.problems()) == (hours, [])


def test_a_mistyped_column_is_refused(site):
    site.write("corehours.toml", f'{COLUMNS}core = "Given"')
    with pytest.raises(UsageError, match=r"'core' is not a column.*cores"):
        site.read()


def test_equal_rows_count_on_where_a_file_grows_or_begins_as_another_does(site, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 150)
    site.write(f"{FOLDER}/monday.csv", HEADER + 3 * row())
    assert total(site) == 3
    site.write(f"{FOLDER}/tuesday.csv", HEADER + 5 * row())
    assert total(site) == 5
    site.append(f"{FOLDER}/monday.csv", 6 * row())
    assert (total(site), site.problems()) == (9, [])


def test_a_fraction_of_a_core_is_billed_waited_for_and_explained(site):
    site.write("corehours.toml", 'currency = "EUR"\n[clusters.c]\nrates = [{ from = 2026-01-01, core_hour = 10 }]')
    written = row(cores="0.125", note='2026-03-02T04:00:00,"two\nlines"')
    site.write(f"{FOLDER}/jobs.csv", HEADER.replace("note", "submitted_at,note") + written + row("", note=","))
    site.run()
    assert site.rows("select job_id, cores from jobs order by 1") == [("7", 0.125), (None, 0.5)]
    assert site.rows("select core_hours, amount from charges") == [(1.25, 12.5)]
    assert site.value("select sum(waiting_core_hours) from demand where queue is null") == 0.5
    assert site.value("select count(*) from coverage where format = 'job_table'") == 1
    assert site.command("explain", "--job", "7", "--raw").out == written


def test_erasure_blanks_the_other_columns_of_a_table_with_its_own_headings(site):
    site.write("corehours.toml", f'{COLUMNS}cores = "Given"')
    more = f'j2;annika;optics;{START};7200;4;4;"{SECRET};\n""{SECRET}"""\nj3;ben;optics;{START};7200;4;4;kept\n'
    rejected = f"{SECRET};annika;optics;{END};long;4;4;{SECRET}\n"
    site.write(f"{FOLDER}/jobs.csv", FOREIGN + more + rejected)
    assert total(site) == 17
    erase(site, "annika")
    site.write(f"{FOLDER}/again.csv", "\n" + FOREIGN + more)
    assert (total(site), traces(site.root, "annika", SECRET)) == (17, [])
    assert site.rows("select distinct other_fields['Remark'] from job_table where user_name = 'ben'") == [("kept",)]


def container(cpu, memory="0", gpus="0", **more):
    return {"resources": {"requests": {"cpu": cpu, "memory": memory, "nvidia.com/gpu": gpus}}, **more}


def pod(name, phase, spec, ends=(), **status):
    about = {"name": name, "uid": name, "namespace": "optics", "creationTimestamp": "2026-03-02T07:00:00Z"}
    statuses = [{"state": {"terminated": {"finishedAt": end}}} for end in ends]
    status = {"phase": phase, "startTime": f"{START}Z", "containerStatuses": statuses, **status}
    return {"metadata": about | {"labels": {"user": "ada"}}, "spec": spec, "status": status}


def test_the_manuals_recipe_turns_pods_into_jobs(tmp_path, monkeypatch):
    trained = {"containers": [container("1500m", "512Mi", "1"), container("250m", "1536Mi"), {}]}
    prepared = {"initContainers": [container("1", restartPolicy="Always"), container("4")], **trained}
    pods = [
        pod("a", "Succeeded", trained, ["2026-03-02T09:00:00Z", f"{END}Z"]),
        pod("b", "Failed", prepared, [None], conditions=[{"lastTransitionTime": "2026-03-02T09:00:00Z"}]),
        pod("c", "Running", trained),
    ]
    (tmp_path / "pods.json").write_text(json.dumps({"kind": "List", "items": pods}))
    follow("docs/formats/job-table.md", site := TrialSite(tmp_path / "data"), monkeypatch)
    assert site.read().hours() == {("2026-03", "cloud", "optics"): 5, ("2026-03", "k8s", "optics"): 8.5}
    query = "select job_id, user_name, cores, gpus, memory_gib, is_failed from jobs where cluster = 'k8s' order by 1"
    assert (site.rows(query), site.problems()) == ([("a", "ada", 1.75, 1, 2, False), ("b", "ada", 5, 1, 2, True)], [])


BARE = "user_name,account,started_at,ended_at,cores\n"
RUN = "ada,optics,2026-03-02T08:00:00Z,2026-03-02T18:00:00Z,1\n"


@pytest.mark.parametrize(("with_ids", "without", "runs"), [(1, 1, 1), (2, 2, 2), (3, 1, 3), (1, 3, 3)])
def test_a_run_counts_once_though_one_table_lacks_its_id(site, with_ids, without, runs):
    site.write(f"{FOLDER}/a.csv", f"job_id,{BARE}" + "".join(f"{number},{RUN}" for number in range(with_ids)))
    site.write(f"{FOLDER}/b.csv", BARE + RUN * without)
    assert (total(site), site.problems()) == (10 * runs, [])


def test_the_same_job_in_two_zones_is_a_problem_and_a_daily_one_is_not(site):
    site.write(f"{FOLDER}/a.csv", f"job_id,{BARE}7,{RUN}nightly,{RUN}")
    site.write(f"{FOLDER}/b.csv", f"job_id,{BARE}7,{RUN.replace('Z', '+01:00')}nightly,{RUN.replace('03-02', '03-03')}")
    assert site.read().rows("select code, message like 'job 7 %' from problems") == [("zones_differ", True)]


def test_a_databases_null_names_no_group(site):
    rows = "".join(f"{RUN.replace('optics', null).strip()},p1\n" for null in ("NULL", "\\N"))
    site.write(f"{FOLDER}/a.csv", f"{BARE.strip()},project\n{rows}")
    assert site.read().hours() == {("2026-03", "c", "p1"): 20}


def test_a_heading_that_is_stated_and_absent_or_given_twice_is_said(site):
    site.write("corehours.toml", '[clusters.c.columns]\ngpus = "GPUs"')
    site.write(f"{FOLDER}/a.csv", f"{BARE.strip()},GPU\n{RUN.strip()},2\n")
    site.write("raw/d/job_table/a.csv", f"{BARE.strip()},Cores\n{RUN.strip()},8\n")
    found = dict(site.read().rows("select cluster, message from problems"))
    assert 'gpus = "GPUs"' in found["c"] and "2 columns are headed" in found["d"]


def test_a_login_in_a_state_is_erased(site):
    site.write(f"{FOLDER}/a.csv", f"{BARE.strip()},state\n{RUN.replace('ada', 'annika').strip()},stopped by annika\n")
    assert traces(erase(site.read(), "annika").root, "annika") == []


def test_a_login_in_job_ids_is_erased_and_a_refund_and_a_later_copy_still_find_the_job(site):
    ids = {"annika_train-1": "annika", "hub.annika": "hub", "annikas": "hub", "annika-b-1": "annika-b"}
    rows = [f"{job},{RUN.replace('ada', user)}" for job, user in ids.items()]
    rows[1] = rows[1].replace("03-02", "03-09")  # after the last of her own
    site.write("corehours.toml", 'currency = "EUR"\n[clusters.c]\nrates = [{ from = 2026-01-01, core_hour = 1 }]')
    site.write("credits.csv", "month,group,cluster,job_id\n2026-03,optics,c,annika_train-1")
    site.write(f"{FOLDER}/a.csv", f"job_id,{BARE}{''.join(rows)}")
    erase(site.run(), "annika")
    site.write(f"{FOLDER}/b.csv", f"job_id,{BARE}{rows[1]}")
    site.write(f"{FOLDER}/c.csv", f"job_id,{BARE}{rows[0]}")
    assert (total(site), site.value("select sum(amount) from charges")) == (40, 30)
    kept = site.rows("select distinct job_id from job_table where job_id like '%annika%' order by all")
    assert (kept, traces(site.root, "annika_train-1", "hub.annika")) == ([("annika-b-1",), ("annikas",)], [])


def test_their_own_ids_lose_the_login_in_any_case_and_place_and_refunds_of_a_closed_month_hold(site):
    hers = ["annika7", "Annika7", "ANNIKA7", "run_Annika_1", "myannika-annika", "annika-1005"]
    ids = dict.fromkeys(hers, "annika") | {"annikas": "hub", "annika-b-1": "annika-b", "for-Annika-1005": "hub"}
    rows = "".join(f"{job},{RUN.replace('ada', user)}" for job, user in ids.items())
    refunds = "".join(f"2026-03,optics,c,{job}\n" for job in ids if job != "ANNIKA7")
    site.write("corehours.toml", 'currency = "EUR"\n[clusters.c]\nrates = [{ from = 2026-01-01, core_hour = 1 }]')
    site.write("credits.csv", f"month,group,cluster,job_id\n{refunds}")
    site.write(f"{FOLDER}/a.csv", f"job_id,{BARE}{rows}")
    quota = "Disk quotas for usr annika (uid 1005):\nFilesystem kbytes quota limit grace files quota limit grace\n"
    site.write("raw/s/storage_quotas/q-2026-03-02.txt", f"{quota}/lustre 4 0 0 - 1 0 0 -\n")
    site.run().command("close", "2026-03", "--force", "test")
    assert (site.root / "closed" / "2026-03").exists()
    erase(site, "annika").write(f"{FOLDER}/b.csv", f"job_id,{BARE}\n{rows}")
    assert (total(site), site.value("select sum(amount) from charges")) == (90, 10)
    after = {job for (job,) in site.rows("select job_id from jobs")}
    assert (len(after), after & ids.keys()) == (len(ids), {"annikas", "annika-b-1"})
    assert sum(job.endswith("-1005") for job in after) == 2
    assert traces(site.root, *hers) == []


@pytest.mark.parametrize(
    "cells", ["annika_1,optics,", "ANNIKA.9,optics,", "annika7,annika,", "1,optics,annika", "1,optics,jupyter-Annika"]
)
def test_a_person_is_erased_from_a_table_that_has_no_user_name(site, cells):
    header, run = "job_id,account,owner,note,started_at,ended_at,cores\n", f"{START},{END},1\n"
    hers = f"{cells},{SECRET},{run}"
    site.write(f"{FOLDER}/a.csv", f"{header}{hers}2,optics,ben,kept,{run}")
    before = total(site)
    erase(site, "annika").write(f"{FOLDER}/b.csv", header + hers)
    assert (total(site), traces(site.root, "annika", "ANNIKA", "Annika", "annika7", SECRET)) == (before, [])
    assert site.value("select other_fields['note'] from job_table where job_id = '2'") == "kept"


def test_a_login_that_stays_within_an_id_or_a_refund_is_listed(site):
    site.write("corehours.toml", 'currency = "EUR"\n[clusters.c]\nrates = [{ from = 2026-01-01, core_hour = 1 }]')
    site.write("credits.csv", "month,group,cluster,job_id\n2026-03,optics,c,annika7")
    site.write(f"{FOLDER}/a.csv", f"job_id,{BARE}annika7,{RUN.replace('ada', 'annika')}")
    site.write(f"{FOLDER}/b.csv", f"job_id,{BARE}annika8,{RUN.replace('ada', '')}")
    with prepared(site.run().site, ["annika"], "request 17", no_progress) as erasure:
        left = "\n".join(erasure.left)
    assert "credits.csv: where it means annika" in left and f"or the like: {FOLDER}/b.csv." in left


def test_a_run_that_a_table_has_with_fewer_owners_is_a_problem_and_an_upper_bound(site):
    site.write(f"{FOLDER}/a.csv", BARE + RUN)
    fewer = RUN.replace("optics,", "")
    site.write(f"{FOLDER}/b.csv", BARE.replace("account,", "") + fewer + fewer.replace("ada", "bea"))
    found = site.read().rows("select code, source_file, source_line from problems")
    assert found == [("owners_differ", f"{FOLDER}/b.csv", 2)]
    assert "core_hours≤" in site.value("select marks from group_hours where group_name = 'unassigned'")
