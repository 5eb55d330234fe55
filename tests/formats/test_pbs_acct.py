import random

import pytest

from assets.formats import registry
from tests.support.sites import parse_bytes

STAMP = "03/10/2021 09:00:00"


def record(job="1.head", kind="E", held="exec_host=n1/0-3", owner="user=ada group=optics", start=1615363200):
    message = f"{owner} queue=batch ctime=1615363140 start={start} {held} end=1615366800 Exit_status=0"
    return f"{STAMP};{kind};{job};{message}\n"


def parse(text):
    return parse_bytes("pbs_acct", text.encode() if isinstance(text, str) else text)


def row(**parts):
    (only,) = parse(record(**parts)).records.to_pylist()
    return only


def problems(parsed):
    return [(problem.line, problem.severity) for problem in parsed.problems]


@pytest.mark.parametrize(
    ("held", "cores", "hosts", "gpus"),
    [
        ("exec_host=n1/0+n1/1+n2/0 Resource_List.ncpus=1", 3, 2, None),
        ("exec_host=n1/0-1,5,11+n2/7", 5, 2, None),
        ("exec_host=n1/34", 1, 1, None),
        ("exec_host=n1/0*16+n2/3*16", 32, 2, None),
        ("exec_host=n1/0 total_execution_slots=6", 6, 1, None),
        ("exec_host=n1/0*0 exec_vnode=(n1[0]:ncpus=6:mem=1kb+n1[1]:mem=1kb)+(n1:ncpus=2)", 8, 1, None),
        ("exec_host=n1/0*0 Resource_List.select=2:ncpus=4 Resource_List.ncpus=8 Resource_List.ngpus=2", 8, 1, 2),
        ("Resource_List.nodes=2:ppn=8:gpus=2:shared+n7:ppn=4+n8", 21, None, 4),
    ],
)
def test_what_a_job_held(held, cores, hosts, gpus):
    found = row(held=held)

    assert (found["cores"], found["hosts"], found["gpus"]) == (cores, hosts, gpus)


@pytest.mark.parametrize(
    ("written", "account"),
    [
        ('"Laser Lab; phase 2"', "Laser Lab; phase 2"),
        ('"12" pipe study"', '12" pipe study'),
        ('"a group=other start=1"', "a group=other start=1"),
        ("Plant Genomes", "Plant Genomes"),
        ('"unclosed', '"unclosed'),
        ('""', None),
    ],
)
def test_quotes_and_spaces_in_values(written, account):
    found = row(owner=f"user=ada group=optics account={written}")

    assert (found["account"], found["unix_group"], found["queue"]) == (account, "optics", "batch")


def test_values_are_typed_and_the_rest_kept():
    request = "-L tasks=1:lprocs=1 -L tasks=1:lprocs=1"
    used = "resources_used.cput=1800 resources_used.walltime=800:00:00 resources_used.mem=2kb"
    found = row(held=f"exec_host=n1/0 {used} Resource_Request_2.0={request}")

    assert (found["used_cpu_seconds"], found["used_walltime_seconds"]) == (1800, 2_880_000)
    assert (found["used_mem_bytes"], found["other_fields"]) == (2048, [("Resource_Request_2.0", request)])


def test_a_repeated_key_is_flagged():
    parsed = parse(record(owner="user=ada group=optics jobname=a group=other end=1"))

    assert problems(parsed) == [(1, "warning")] * 2
    assert parsed.records["unix_group"].to_pylist() == ["optics"]


def test_other_types_and_array_parents_are_ignored_and_torques_rerun_is_doubted():
    others = "".join(record(kind=kind) for kind in "SQruZ") + f"{STAMP};R;1.head;\n{STAMP};L;license;hour:0\n"
    parsed = parse(others + record("2[].head") + record("2[1].head") + record("3.head", "R"))

    assert (parsed.summary.rows, parsed.summary.ignored) == (2, 8)
    assert [(problem.line, problem.severity, "rerun" in problem.message) for problem in parsed.problems] == [
        (6, "warning", True)
    ]


@pytest.mark.parametrize("prefix", ["", "20210310:", "Mar 10 09:00:00 head torque: "])
def test_prefixes_blank_lines_and_lost_newlines_change_nothing(prefix):
    text = f"\n{prefix}{record('1')}\n{prefix}{record('2')[:-1]}{record('3')[:-1]}"
    parsed = parse(text)

    assert registry.detect(text.encode()).name == "pbs_acct"
    assert (parsed.records["job_id"].to_pylist(), parsed.problems) == (["1", "2", "3"], [])


@pytest.mark.parametrize("after", ["\n", ""])
def test_a_torn_line_is_rejected_and_costs_no_neighbour(after):
    for end in range(1, record().index(" Exit_status")):
        parsed = parse(record("1") + record()[:end] + after + record("3"))

        assert (problems(parsed), parsed.records["job_id"].to_pylist()) == ([(2, "rejected")], ["1", "3"]), end


def test_a_job_that_never_started_has_no_hours(site):
    site.write("raw/c/pbs_acct/20210310", record("1", start=0) + record("2"))

    assert site.run().hours() == {("2021-03", "c", "optics"): 4}
    assert site.rows("select job_id, cores from jobs where started_at is null") == [("1", 0)]


def test_damage_costs_only_its_own_record():
    data, chance = "".join(record(job) for job in range(5)).encode(), random.Random(1)
    for _ in range(60):
        at = chance.randrange(30, len(data))
        parsed = parse(data[:at] + bytes([chance.choice(b';\n\x00\xff9 ="+')]) + data[at + chance.randrange(9) :])

        assert parsed.summary.rows >= 3
        assert parsed.summary.rows == 5 or parsed.problems
