"""A table of jobs in a site: adding it, naming its headings, and all that comes after the reader."""

import json
import tomllib

import pytest

from corehours.archive import segments
from corehours.errors import UsageError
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
