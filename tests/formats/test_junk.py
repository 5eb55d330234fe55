"""Very many lines that are no records."""

import pytest

from corehours.formats import registry
from corehours.formats.format import MOST_REJECTIONS, Chunk
from scripts import invented
from tests.support.sites import job, parse_bytes

JUNK = "sacct: Mar  5 10:00:01 n1 kernel: eth0: link: up | down\nanother line\n" * MOST_REJECTIONS
LOGS = ["lsf_acct", "gridengine_acct", "slurm_sacct", "pbs_acct", "swf", "job_table"]


def log(name):
    header, write = invented.LOGS[name]
    jobs = [job(month, f"2024-0{month}-05")._replace(user="1", group="1") for month in (3, 4)]
    return (header + "".join(write(each) + JUNK for each in jobs)).encode()


@pytest.mark.parametrize("name", LOGS)
def test_junk_is_counted_by_month_and_the_records_among_it_are_kept(name):
    parsed = parse_bytes(name, log(name))
    summed = [(each.line, each.detail.split()[0]) for each in parsed.problems if each.severity == "rejected"]
    assert summed == [(line + 1, "2000") for line in parsed.records["source_line"].to_pylist()]
    assert (len(parsed.records), parsed.summary.rejected) == (2, 4000)
    assert len(registry.load(name).read(Chunk(log(name))).problems) < MOST_REJECTIONS + 10


@pytest.mark.parametrize("name", ["lsf_acct", "gridengine_acct"])
def test_a_half_written_record_below_junk_is_waited_for(name):
    parsed = parse_bytes(name, log(name) + log(name)[:20], is_open=True)
    assert (parsed.summary.rejected, parsed.problems[-1].kind.code) == (4000, "unfinished_record")
