import random
from collections import defaultdict
from datetime import UTC, datetime

import pytest

from corehours.formats import registry
from tests.support.clusters import SharedSite
from tests.support.ledgers import Ledgers
from tests.support.matrices import matrix
from tests.support.sites import parse_bytes

PBS, SITE = Ledgers("pbs_acct"), SharedSite()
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

    assert problems(parsed) == [(1, "warning")]
    assert parsed.records["unix_group"].to_pylist() == ["optics"]


def test_other_types_and_array_parents_are_ignored_and_torques_rerun_is_doubted():
    others = "".join(record(kind=kind) for kind in "SQruZ") + f"{STAMP};R;1.head;\n{STAMP};L;license;hour:0\n"
    parsed = parse(others + record("2[].head") + record("2[1].head") + record("3.head", "R"))

    assert (parsed.summary.records, parsed.summary.details, parsed.summary.ignored) == (4, 2, 6)
    assert [(problem.line, problem.severity, "rerun" in problem.message) for problem in parsed.problems] == [
        (6, "warning", True)
    ]


@pytest.mark.parametrize("prefix", ["", "20210310:", "Mar 10 09:00:00 head torque: "])
def test_prefixes_blank_lines_and_lost_newlines_change_nothing(prefix):
    text = f"\n{prefix}{record('1')}\n{prefix}{record('2')[:-1]}{record('3')[:-1]}"
    parsed = parse(text)

    assert registry.detect(text.encode()).name == "pbs_acct"
    assert (parsed.records["job_id"].to_pylist(), parsed.problems) == (["1", "2", "3"], [])


@pytest.mark.parametrize("sixth", matrix(range(6)))
@pytest.mark.parametrize("after", ["\n", ""])
def test_a_torn_line_is_rejected_and_costs_no_neighbour(after, sixth):
    for end in range(1 + sixth, record().index(" Exit_status"), 6):
        parsed = parse(record("1") + record()[:end] + after + record("3"))

        assert (problems(parsed), parsed.records["job_id"].to_pylist()) == ([(2, "rejected")], ["1", "3"]), end


@PBS.given(record("1", start=0) + record("2"))
def test_a_job_that_never_started_has_no_hours(ledger):
    assert ledger.hours() == {("2021-03", "optics"): 4}
    assert ledger.rows("select job_id, cores from jobs where started_at is null") == [("1", 0)]


@pytest.mark.parametrize("seed", matrix(range(1, 6)))
def test_damage_costs_only_its_own_record(seed):
    data, chance = "".join(record(job) for job in range(5)).encode(), random.Random(seed)
    for _ in range(12):
        at = chance.randrange(30, len(data))
        parsed = parse(data[:at] + bytes([chance.choice(b';\n\x00\xff9 ="+')]) + data[at + chance.randrange(9) :])

        assert parsed.summary.records >= 3
        assert parsed.summary.records == 5 or parsed.problems


@pytest.mark.parametrize(
    ("held", "gpus", "memory_gib"),
    [
        ("exec_vnode=(a:ncpus=1:ngpus=2:mem=1gb)+(b:ngpus=1:mem=1048576kb) Resource_List.mem=1gb", 3, 2),
        ("exec_host=a/0 Resource_List.select=2:ngpus=2:mem=1gb+ncpus=1:ngpus=1", 5, 2),
        ("exec_host=a/0+b/0 exec_vnode=(a:ncpus=1)+(b:ncpus=1) Resource_List.gpus=2", 2, None),
        ("exec_host=a/0-3 Resource_List.gpu=2 Resource_List.pmem=512mb", 2, 2),
        ("exec_host=a/0+b/0 Resource_List.nodect=2:ppn=1:gpu=4:gpu Resource_List.mem=3gb", 8, 3),
        ("exec_host=a/0-3 Resource_Request_2.0=-L tasks=2:lprocs=1:gpus=2:memory=4GB -L tasks=1:gpus=1", 5, 8),
        ("exec_host=a/0 Resource_List.nodes=1:gpu Resource_List.gpu=false", None, None),
        ("exec_vnode=(a:ncpus=1) Resource_List.ngpus=0 Resource_List.select=1:gpus=2", 2, None),
        ("exec_host=a/0 Resource_List.gpus=0 Resource_List.gpu=2", 2, None),
        ("exec_vnode=(a:ncpus=1:gpus=2)", 2, None),
        ("exec_vnode=(a:ncpus=1) Resource_List.ngpus=0", 0, None),
    ],
)
def test_gpus_and_memory(held, gpus, memory_gib):
    found = row(held=held)

    assert (found["gpus"], found["memory_bytes"]) == (gpus, memory_gib and memory_gib * 2**30)
    assert parse(record(held=held)).problems == []


@pytest.mark.parametrize(
    "held",
    [
        "exec_host=a/0+b/0 Resource_List.gpus=1",
        "exec_host=a/0-7 Resource_List.procs=8 Resource_List.gpus=1",
        "exec_host=a/0 Resource_List.gpu=true",
        "exec_host=a/0 Resource_Request_2.0=-L tasks=1:gpus=all",
        "exec_host=a/0+b/0 Resource_List.nodes=1:gpus=2+1:gpus=all",
        "exec_host=a/0+b/0 Resource_List.ngpus=0 Resource_List.gpus=1",
    ],
)
def test_gpus_that_cannot_be_counted_are_unknown_with_a_warning(held):
    assert (row(held=held)["gpus"], problems(parse(record(held=held)))) == (None, [(1, "warning")])


APRIL, HOUR = 1617235200, 3600
PRO = "exec_host=n1/0*4 exec_vnode=(n1:ncpus=4)"


def event(kind, hour, message="", job=1):
    """Hours count from the start of April 2021."""
    return f"{datetime.fromtimestamp(APRIL + hour * HOUR, UTC):%m/%d/%Y %H:%M:%S};{kind};{job};{message}\n"


def ran(start, end, details=PRO, kind="E", job=1):
    times = f"start={APRIL + start * HOUR}" + f" end={APRIL + end * HOUR}" * (kind != "S")
    return event(kind, end, f"user=ada group=optics {times} {details}", job)


def used(hours):
    return f"resources_used.walltime={hours}:00:00"


def daily_and_copied(*lines):
    """Each line goes into the file of its day, and a copy of them all into another."""
    files = defaultdict(str)
    for line in lines:
        files[f"pbs_acct/{line[6:10]}{line[:2]}{line[3:5]}"] += line
    return files | {"pbs_acct/copy": "\n" + "".join(lines)}


def charged(ledger):
    return ledger.rows("select job_id, sum(core_seconds) / 3600, bool_or(is_estimate) from usage group by 1 order by 1")


@PBS.given(
    daily_and_copied(
        *(event("z", 2, used(1)), event("r", 5), event("z", 6, used(2)), event("r", 7), ran(1, 9)),
        *(event("z", 2, job=2), ran(1, 30, job=2)),  # deleted while suspended
        *(
            event("z", 2, "resources_released=(n1:mem=1gb)", 3),
            event("r", 5, job=3),
            ran(1, 9, f"{PRO} {used(5)}", job=3),
        ),
        *(event("z", 2, used(4), 4), event("r", 5, job=4), ran(-2, 6, f"{PRO} {used(5)}", job=4)),  # across months
        *(event("z", 2, job=5), ran(1, 3, kind="R", job=5), ran(4, 6, job=5)),  # requeued while suspended
    )
)
def test_a_pause_is_left_out(ledger):
    assert charged(ledger) == [("1", 16, False), ("2", 4, False), ("3", 32, False), ("4", 20, True), ("5", 12, False)]
    assert ledger.problems() == []


@PBS.given(daily_and_copied(event("z", 50, used(1)), event("r", 55), ran(49, 56)), settings='timezone = "Asia/Tokyo"')
def test_a_wrong_time_zone_does_not_change_a_pause(ledger):
    assert charged(ledger) == [("1", 8, False)]


@PBS.given(daily_and_copied(ran(1, 9, f"{PRO} {used(2)}")))
def test_a_pause_with_no_record_is_charged_and_doubted(ledger):
    assert charged(ledger) == [("1", 32, False)]
    assert ["24.00 core-hours" in message for message in ledger.messages()] == [True]


WHOLE = "resource_assigned.ncpus=64 resource_assigned.ngpus=2 resource_assigned.mem=8gb"
ALONE = f"{PRO} Resource_List.place=excl"


@SITE.given(
    daily_and_copied(
        *(ran(-1, -1, f"{PRO} {WHOLE}", "S"), ran(-1, 1)),
        *(ran(1, 1, f"{ALONE} resource_assigned.ncpus=4", "S", 2), ran(1, 2, ALONE, job=2)),
        *(ran(1, 1, f"{PRO} resource_assigned.ncpus=4", "S", 3), ran(1, 2, job=3)),
        ran(1, 2, ALONE, job=4),
    )
)
def test_whole_nodes_are_charged_as_assigned(cluster):
    assert [hours for _, hours, _ in charged(cluster)] == [128, 4, 4, 4]
    assert cluster.rows("select gpus, memory_gib from jobs where job_id = '1'") == [(2, 8)]
    assert ["no S record" in message for message in cluster.messages()] == [True]
    assert cluster.counts() == {"read": 14, "kept": 4, "duplicate": 4, "ignored": 6, "rejected": 0}


AGAIN = f"{PRO} run_count=2 {used(5)}"


@PBS.given(
    daily_and_copied(
        ran(10, 12, AGAIN),
        *(ran(1, 4, kind="R", job=2), event("T", 10, job=2), ran(10, 12, AGAIN, job=2)),
        *(event("T", 10, job=3), ran(10, 12, job=3)),
        ran(10, 15, AGAIN, job=4),
    )
)
def test_a_restart_is_doubted_where_it_hides_earlier_runs(ledger):
    said = [("checkpoint" in each, "12.00 core-hours" in each) for each in ledger.messages()]
    assert sorted(said) == [(True, False), (True, True)]


LIMIT = "Resource_List.walltime=03:00:00"


@PBS.given(
    daily_and_copied(
        ran(-1, 240, f"Resource_List.nodes=2:ppn=2 {LIMIT}"),
        ran(1, 240, f"Resource_List.procs=4 total_execution_slots=0 {LIMIT} {used(1)}", job=2),
        *(ran(1, 2, kind="R", job=3), ran(1, 240, f"Resource_List.select=1 Resource_List.ncpus=4 {LIMIT}", job=3)),
        ran(1, 3, f"Resource_Request_2.0=-L tasks=2:lprocs=2 {LIMIT} {used(2)}", job=4),
    )
)
def test_a_job_deleted_before_its_rerun_is_cut(ledger):
    assert charged(ledger) == [("1", 12, True), ("2", 4, True), ("3", 4, False), ("4", 8, False)]
    assert ledger.hours()["2021-03", "optics"] == 4
    assert sorted(message.split("; ")[1] for message in ledger.messages()) == [
        "12.00 core-hours are estimated",
        "4.00 core-hours are estimated",
    ]


CHUNKS = "1:ngpus=1:gpu_type=a100+2:ngpus=2:gpu_type=v100+ngpus=1:gpu_type=A100+1:ngpus=3"


@PBS.given(daily_and_copied(ran(1, 2, f"{PRO} Resource_List.select={CHUNKS} Resource_List.gpu_type=a100")))
def test_each_chunk_has_its_own_type_of_gpu(ledger):
    by_type = ledger.rows("select gpu_type, gpu_seconds / 3600 from usage order by all")
    assert by_type == [("a100", 2), ("v100", 4), (None, 3)]
    assert ledger.value("select gpu_type from jobs") == "a100+v100"


SELECT = "Resource_List.select=1:ncpus=4:ngpus=1:gpu_type=A100+1:ncpus=1"
TORQUE = "exec_host=b/0+a/0+b/1 Resource_List.qos=high Resource_List.advres=course.1 resources_used.energy_used=0"


@PBS.given(
    daily_and_copied(
        ran(1, 2, f"{PRO} {SELECT} resvID=R7.head resources_used.energy=0.5 resources_used.mem=2gb etime={APRIL}"),
        ran(1, 2, f"{TORQUE} Resource_List.walltime=02:00:00", job=2),
    )
)
def test_energy_limits_and_dimensions(ledger):
    columns = (
        "gpu_type, qos, reservation, hosts, energy_joules, peak_memory_gib, time_limit_seconds, epoch(eligible_at)"
    )
    assert ledger.rows(f"select {columns} from jobs order by job_id") == [
        ("a100", None, "R7.head", "n1", 1.8e6, 2, None, APRIL),
        (None, "high", "course.1", "b,a", None, None, 7200, None),
    ]


def two_starts_and_one_end(limit):
    def started(job):
        held = f"exec_host=n1/0-3 Resource_List.walltime={limit}"
        return record(job, "S", held).replace(" end=1615366800 Exit_status=0", "")

    next_day = record("3.head", start=1615449600).replace("end=1615366800", "end=1615453200")
    return SITE.of({"pbs_acct/log": started("1.head") + started("2.head") * 2 + record("1.head") + next_day})


@pytest.mark.parametrize(
    ("cluster", "at_stake"),
    [(two_starts_and_one_end("10:00:00"), [("start_without_end", 40)]), (two_starts_and_one_end("48:00:00"), [])],
)
def test_a_start_without_an_end_is_a_problem_once_the_log_has_passed_its_limit(cluster, at_stake):
    assert cluster.rows("select code, core_hours_at_stake from problems") == at_stake
    assert cluster.counts() == {"read": 5, "kept": 2, "duplicate": 0, "ignored": 3, "rejected": 0}


@PBS.given(record() + record(kind="e") + record("2.head"))
def test_a_job_that_released_nodes_is_an_estimate(ledger):
    assert ledger.rows("select job_id, is_estimate from usage order by 1") == [("1.head", True), ("2.head", False)]


@pytest.mark.parametrize("account", ["{}", "x {}", '"x end=1 {}"'])
def test_an_account_that_holds_a_record_gives_no_other_group_hours(account):
    forged = account.format(f"{STAMP};E;9.head;user=bo group=victim")
    parsed = parse(record(owner=f"user=ada group=optics account={forged}") + record("2.head"))

    assert (parsed.records["job_id"].to_pylist(), problems(parsed)) == (["2.head"], [(1, "rejected")])


@pytest.mark.parametrize(
    ("hosts", "request_", "gpus"),
    [
        ("101/0", "101:gpus=1", 1),
        ("101/0+7/0", "101:gpus=1+7:gpus=2", 3),
        ("2/0+3/0", "2:gpus=1", 2),
        ("n1/0", "3:gpus=1", 3),
    ],
)
def test_a_number_that_names_a_host_is_no_count(hosts, request_, gpus):
    assert row(held=f"exec_host={hosts} Resource_List.nodes={request_}")["gpus"] == gpus


@pytest.mark.parametrize(("hosts", "is_doubted"), [("n1/4+n2/4", True), ("n1/0-3+n2/4-7", False)])
def test_a_torque_job_held_at_least_the_cores_that_it_asked_for(hosts, is_doubted):
    parsed = parse(record(held=f"exec_host={hosts} Resource_List.nodes=2:ppn=4"))
    assert parsed.records["cores"].to_pylist() == [8]
    assert [each.kind.code for each in parsed.problems] == ["count_understated"] * is_doubted
