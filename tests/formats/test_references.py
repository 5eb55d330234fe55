"""Each tuned reader against the obvious one, which takes a record at a time, on seeded logs."""

import csv
import io
import random
import re
from datetime import datetime

import pytest

from corehours.formats.gridengine_acct.fields import FIELDS as GRIDENGINE_FIELDS
from corehours.formats.lsf_acct import fields as lsf_fields
from corehours.formats.tokens import Buffer
from scripts import invented
from tests.support.matrices import matrix
from tests.support.sites import parse_bytes, random_jobs


def lsf(text):
    """Through field 77."""
    for row in csv.reader(io.StringIO(text), delimiter=" "):
        tokens, record = iter(row), {}
        for column in lsf_fields.COLUMNS[: lsf_fields.COLUMNS.index(lsf_fields.SUBMIT_EXT)]:
            token = next(tokens)
            if column.type == "VARCHAR[]":
                record[column.name] = [next(tokens) for _ in range(int(token))]
            elif column.type == "VARCHAR":
                record[column.name] = token or None
            else:
                unknown = 0 if column.type == "TIMESTAMPTZ" else -1
                record[column.name] = None if float(token) == unknown else float(token)
        yield record


def gridengine(text):
    """Every field. Surplus colons are taken to be the name's."""
    for line in text.splitlines():
        tokens, record = line.split(":"), {}
        tokens[4:-40] = [":".join(tokens[4:-40])]
        for column, token in zip(GRIDENGINE_FIELDS, tokens, strict=False):
            if column.type == "VARCHAR":
                record[column.name] = None if token in ("", "NONE") else token
            else:
                is_unset = float(token) == 0 and (
                    column.type == "TIMESTAMPTZ" or column.name in ("task_number", "arid")
                )
                record[column.name] = None if is_unset else float(token)
        yield record


def seconds(clock):
    return sum(int(part) * 60**place for place, part in enumerate(reversed(clock.split(":"))))


def slurm(text):
    header, *lines = text.splitlines()
    for line in lines:
        row = dict(zip(header.split("|"), line.split("|", header.count("|")), strict=True))
        yield {
            "job_id": row["JobID"],
            "user_name": row["User"],
            "account": row["Account"],
            "partition": row["Partition"],
            "job_name": row["JobName"] or None,
            "state": row["State"],
            "submitted_at": int(row["Submit"]),
            "started_at": None if row["Start"] == "None" else int(row["Start"]),
            "ended_at": int(row["End"]),
            "elapsed_seconds": int(row["ElapsedRaw"]),
            "cpus": int(row["NCPUS"]),
            "nodes": int(row["NNodes"]),
            "total_cpu_seconds": seconds(row["TotalCPU"]) or None,
            "alloc_tres": row["AllocTRES"] or None,
        }


def pbs(text):
    for line in text.splitlines():
        _, _, job_id, message = line.split(";", 3)
        row = dict(word.split("=", 1) for word in message.split(" "))
        yield {
            "job_id": job_id,
            "user_name": row["user"],
            "unix_group": row["group"],
            "queue": row["queue"],
            "job_name": row["jobname"] or None,
            "submitted_at": int(row["ctime"]),
            "started_at": int(row["start"]) or None,
            "ended_at": int(row["end"]),
            "exec_host": row.get("exec_host"),
            "cores": int(row["Resource_List.ncpus"]),
            "exit_status": int(row["Exit_status"]),
            "used_cpu_seconds": seconds(row["resources_used.cput"]),
        }


def htcondor(text):
    for ad in re.split(r"(?m)^\*\*\* .*\n", text)[:-1]:
        row = {name: value.strip('"') for name, value in (line.split(" = ", 1) for line in ad.splitlines())}
        yield {
            "global_job_id": row["GlobalJobId"],
            "owner": row["Owner"],
            "acct_group": row["AcctGroup"],
            "submitted_at": int(row["QDate"]),
            "started_at": int(row.get("JobStartDate", 0)) or None,
            "request_cpus": int(row["RequestCpus"]),
            "remote_wall_clock_seconds": float(row["RemoteWallClockTime"]),
            "remote_user_cpu_seconds": float(row["RemoteUserCpu"]),
            "job_status": int(row["JobStatus"]),
        }


# With what a job's name may hold in that format.
REFERENCES = {
    "lsf_acct": (lsf, ["a", "é", " ", "  ", '"', '""', "\\", "\n", '"JOB_FINISH" ', "-1", "0"]),
    "gridengine_acct": (gridengine, ["a", "é", " ", '"', ":", "7", "#", "abc", "run_1"]),
    "slurm_sacct": (slurm, ["a", "é", " b", '"', "|", "7"]),
    "pbs_acct": (pbs, ["a", "é", ";", ":", "7"]),
    "htcondor_history": (htcondor, ["a", "é", " = ", "***", "7"]),
}


@pytest.mark.parametrize("seed", matrix(range(12), quick=4))
@pytest.mark.parametrize("name", REFERENCES)
def test_the_fast_reader_agrees_with_the_obvious_one(name, seed):
    rng = random.Random(seed)
    reference, pieces = REFERENCES[name]
    jobs = random_jobs(rng, rng.randint(1, 60))
    text = invented.log(name, (job._replace(name="".join(rng.choices(pieces, k=rng.randrange(5)))) for job in jobs))

    parsed = parse_bytes(name, text.encode())

    expected = list(reference(text))
    read = [
        {key: value.timestamp() if isinstance(value, datetime) else value for key, value in record.items()}
        for record in parsed.records.select(list(expected[0])).to_pylist()
    ]
    assert (len(expected), read) == (len(jobs), expected)
    assert [problem for problem in parsed.problems if "extra colons" not in problem.message] == []


@pytest.mark.parametrize("seed", range(10))
def test_counting_bits_agrees_with_counting_characters(seed):
    rng = random.Random(seed)
    lines = ["".join(rng.choices("a:", k=rng.choice([0, 1, 62, 63, 64, 65, 300]))) for _ in range(rng.randint(1, 50))]
    buffer = Buffer("".join(f"{line}\n" for line in lines).encode())
    assert buffer.count_by_line(":").tolist() == [line.count(":") for line in lines]
