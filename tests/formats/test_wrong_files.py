"""Files that look like a log and hold no usage."""

import pytest

from corehours.archive import segments
from tests.support.sites import CASES, LSF_LOG, REAL, job, lsf, parse_bytes

BACCT = (CASES / "in_the_wild/raw/lsf_bacct_listing/lsf_acct/bacct.txt").read_text()
SCHEDD = "\n\n-- Schedd: ap.example.org : <192.0.2.1:9618?... @ 03/10/25 09:00:00\n"
QUEUE = "OWNER BATCH_NAME    SUBMITTED   DONE   RUN  JOB_IDS\nann   ID: 7        3/10 08:00      _      1 7.0\n"
QUEUED = 'ClusterId = 7\nGlobalJobId = "ap#7.0#1"\nJobStatus = 2\nQDate = 1741593600\n\n'
QUEUED_JSON = '{\n  "GlobalJobId": "ap#7.0#1",\n  "JobStatus": 1,\n  "QDate": 1741593600\n}\n'
QACCT = sorted((REAL / "gridengine/qacct").iterdir())
LISTINGS = {
    "bacct": ("lsf_acct", BACCT, "lsb.acct"),
    "bacct cut": ("lsf_acct", BACCT[BACCT.index("Job <") :], "lsb.acct"),
    "bacct totals": ("lsf_acct", "SUMMARY:      ( time unit: second )\n Total number of done jobs: 4\n", "lsb.acct"),
    "condor_q": ("htcondor_history", SCHEDD + QUEUE, "`history` files"),
    "condor_q idle": ("htcondor_history", SCHEDD, "`history` files"),
    "condor_q -l": ("htcondor_history", 3 * QUEUED, "`history` files"),
    "condor_q -json": ("htcondor_history", f"[\n{QUEUED_JSON},\n{QUEUED_JSON}]\n", "`history` files"),
    "qstat -xml -j": (
        "gridengine_qstat",
        "<?xml version='1.0'?>\n<detailed_job_info>\n</detailed_job_info>\n",
        "-u '*'",
    ),
    "qstat -j": ("gridengine_qstat", "=" * 62 + "\njob_number:                 7\nowner:    ann\n", "-u '*'"),
    "completion log": ("slurm_sacct", "JobId=7 UserId=ann(2001) GroupId=geo(300) Name=a\n" * 3, "sacct --allusers"),
    "scontrol show job": ("slurm_sacct", "JobId=7 JobName=a\n   UserId=ann(2001)\n", "sacct --allusers"),
} | {path.stem.replace("-", " ", 1): ("gridengine_acct", path.read_text(), "common/accounting") for path in QACCT}


@pytest.mark.parametrize("name", LISTINGS)
def test_a_listing_gets_one_message_that_names_the_log(site, name):
    own_format, text, log = LISTINGS[name]
    for folder in (own_format, "swf"):
        (problem,) = parse_bytes(folder, text.encode()).problems
        assert (name.split()[0] in problem.message, log in problem.message) == (True, True)
    assert log in site.command("add", site.write("saved.txt", text), "--cluster", "c", status=1).err


def test_a_trace_with_more_fields_than_swf_gets_one_message():
    (problem,) = parse_bytes("swf", b"; UnixStartTime: 0\n" + 3 * (b"1 " * 18 + b"{7,7} q 1:ppn=4\n")).problems
    assert "not standard SWF" in problem.message


def test_a_long_listing_gets_one_message_too(site, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 9000)
    site.write("raw/c/gridengine_acct/saved", LISTINGS["qacct j"][1])
    assert [line for _, line, _ in site.read().problems()] == [1]


@pytest.mark.parametrize(
    ("path", "ignored", "ended"),
    [
        (LSF_LOG, '"JOB_FINISH2" "10.1" 1709600400 "a"\n', lsf(job(1, "2024-03-05"))),
        (
            "raw/c/pbs_acct/syslog",
            "03/10/2021 08:00:00;Q;1.head;queue=batch\n",
            "03/10/2021 09:00:00;E;1.head;user=ada start=1615363200 exec_host=n1/0 end=1615366800\n",
        ),
    ],
    ids=["lsf", "pbs"],
)
def test_a_file_is_doubted_only_while_it_has_no_job(site, path, ignored, ended):
    site.write(path, 3 * ignored)
    assert [(severity, "no hours" in message) for severity, _, message in site.read().problems()] == [("warning", True)]
    for piece in (ended, ignored):
        site.append(path, piece)
        assert site.read().problems() == []
    assert site.counts() == {"read": 5, "kept": 1, "duplicate": 0, "ignored": 4, "rejected": 0}


def test_a_day_on_which_no_pbs_job_ended_is_ordinary(site):
    site.write("raw/c/pbs_acct/20210310", "03/10/2021 08:00:00;Q;1.head;queue=batch\n")
    assert site.read().problems() == []
