import json
import random

import pytest

from corehours.formats import registry
from tests.support.clusters import SharedSite
from tests.support.ledgers import Ledgers
from tests.support.matrices import matrix
from tests.support.sites import REAL, parse_bytes

GRID = Ledgers("gridengine_acct")
ACCOUNTING = (REAL / "gridengine" / "accounting").read_bytes()
APRIL = 1711929600
UNIVA = ":NONE:NONE:0:0:login:/home/ana:qsub a.sh:3601.5"


def line(number=1, start=APRIL, end=APRIL + 3600, slots=2, name="sim", category="-q all.q", part="NONE", **more):
    more = {"account": "sge", "task": 0, "tail": ":0:0"} | more
    head = f"all.q:n01:optics:ana:{name}:{number}:{more['account']}:0:{start}:{start}:{end}:0:0:0"
    usage = f"NONE:defaultdepartment:smp:{slots}:{more['task']}:60.5:0.1:0.2"
    return f"{head}{':0' * 17}:{usage}:{category}:0.000000:{part}:1024.000000{more['tail']}\n"


def json_line(number=1, usage="eusage", **more):
    record = {"job_number": number, "task_number": 0, "start_time": APRIL * 10**6, "end_time": (APRIL + 3600) * 10**6}
    record |= {"owner": "ana", "group": "optics", "qname": "all.q", "hostname": "n01", "slots": 2, "failed": 0}
    record |= {"submission_time": APRIL * 10**6, "usage": {"rusage": {"ru_utime": 60}, usage: {"cpu": 60.5}}}
    return json.dumps(record | more) + "\n"


def parse(data):
    return parse_bytes("gridengine_acct", data.encode() if isinstance(data, str) else data)


def column(parsed, name):
    return parsed.records[name].to_pylist()


@pytest.mark.parametrize("text", [ACCOUNTING.decode(), line(), line(name="a:b"), json_line(), f"{APRIL}:acct:{line()}"])
def test_it_is_known_by_its_content(text):
    assert registry.detect(text.encode()).name == "gridengine_acct"


def test_real_records_are_all_read():
    parsed = parse(ACCOUNTING)
    assert (len(parsed.records), parsed.problems) == (26, [])
    assert column(parsed, "source_line") == list(range(5, 31))
    assert "-q all.q -l arch=lx-amd64|a:b" in column(parsed, "category")


def test_both_paths_give_the_same_values():
    usual, odd = parse(line() + line(2)), parse(line() + line(2, slots="two"))
    assert usual.records.slice(0, 1).equals(odd.records)


@pytest.mark.parametrize(
    ("odd", "is_read"),
    [
        *((line(start=start), False) for start in (12345, f"{APRIL}.0", "1.7e9", "")),
        *((line(number=-1), False), (line(part="x=1"), False), (line(name="a:1"), True)),
        *((line().replace(":0.000000:", f":{iow}:"), True) for iow in ("1e-05", "+5")),
    ],
)
def test_an_odd_line_fares_alike_beside_a_good_and_a_bad_one(odd, is_read):
    def of_first_line(slots):
        parsed = parse(odd + line(2, slots=slots))
        records = [record for record in parsed.records.to_pylist() if record["source_line"] == 1]
        return records, [problem.message for problem in parsed.problems if problem.line == 1]

    assert of_first_line(2) == of_first_line("two")
    assert len(of_first_line(2)[0]) == is_read


def test_versions_and_units_mix_in_one_file():
    univa = line(3, APRIL * 1000, (APRIL + 3600) * 1000, tail=":0:0" + UNIVA)
    parsed = parse(line(tail="") + json_line(2, "usage") + univa + json_line(4) + line(5, tail=":0" * 31))
    assert column(parsed, "job_number") == [1, 2, 3, 4, 5] and not parsed.problems
    assert {each.timestamp() for each in column(parsed, "ended_at")} == {APRIL + 3600}
    assert column(parsed, "cpu_seconds") == [60.5] * 5
    assert column(parsed, "submit_cmd")[2] == "qsub a.sh"


@pytest.mark.parametrize("name", ['q"uote,#x', "run:2", "1:2:3:4"])
@pytest.mark.parametrize("category", ["-l h_rt=24:00:00", "-l a=1:30,b=2:00:00 -pe smp 2"])
@pytest.mark.parametrize("part", ["NONE", "", "1.n02"])
def test_colons_in_names_and_categories_move_nothing(name, category, part):
    (row,) = parse(line(7, name=name, category=category, part=part, account="42")).records.to_pylist()
    assert (row["job_name"], row["job_number"], row["category"], row["maxvmem_bytes"]) == (name, 7, category, 1024)
    assert row["pe_taskid"] == (part if "." in part else None)


@pytest.mark.parametrize(
    "bad",
    [
        line()[:80] + "\n",
        line(slots="two"),
        line(slots=""),
        line(start="noon"),
        line(end=APRIL - 1),
        line().strip() + line(),
        f"{APRIL}:acct:{line()}",
        json_line()[:80] + "\n",
        json_line(slots="two"),
        json_line(slots=2.5),
        json_line(end_time=None),
        json_line().strip() + json_line(),
        '{"a":' + "[" * 100000 + "\n",
    ],
    ids=range(13),
)
@pytest.mark.parametrize("good", [line, json_line])
def test_a_bad_record_costs_no_other(good, bad):
    parsed = parse(good(8) + bad + good(9))
    assert column(parsed, "job_number") == [8, 9]
    assert [(problem.line, problem.severity) for problem in parsed.problems] == [(2, "rejected")]


def test_bytes_that_are_not_utf8_cost_no_job():
    parsed = parse((line() + json_line(job_name="sim")).encode().replace(b"sim", b"s\xffm"))
    assert column(parsed, "job_name") == [r"s\xffm"] * 2


@pytest.mark.parametrize("text", [f"{APRIL}:acct:{line()}", '{"time":1,"type":"acct",' + json_line()[1:]])
def test_the_reporting_file_is_refused_by_name(text):
    parsed = parse(text * 2)
    (problem,) = parsed.problems
    assert "reporting" in problem.message and not len(parsed.records)


def test_a_run_with_lost_times_is_doubted():
    parsed = parse(line(start=0, end=0, tail=":0:0" + UNIVA) + line(end=0) + line(start=0, end=0))
    assert [(problem.line, problem.severity) for problem in parsed.problems] == [(1, "warning"), (2, "warning")]


@pytest.mark.parametrize("make", [line, json_line])
@pytest.mark.parametrize("seed", matrix(range(1, 6)))
def test_damage_never_crashes_and_every_line_is_accounted_for(make, seed):
    chance, whole = random.Random(seed), make(2).encode().strip()
    for _ in range(20):
        at = chance.randrange(2, len(whole))
        bad = whole[:at] + bytes([chance.choice(b':"{\r\0\xff9-.e')]) + whole[at + chance.choice([0, 1, 20, 999]) :]
        parsed = parse(make(1).encode() + bad + b"\n" + make(3).encode())
        assert len(parsed.records) + parsed.summary.rejected == 3
        assert {1, 3} <= set(column(parsed, "source_line"))


HEADER = ACCOUNTING[: ACCOUNTING.index(b"all.q")].decode()
COPY = HEADER + line(start=APRIL - 1800) + line(2, task=1) + line(2, task=2) + line(2, task=2, part="1.n02")


@GRID.given(f"{COPY.strip()}{COPY}\n \n{COPY.strip()}")
def test_joined_copies_count_once_and_are_cut_at_the_months_end(ledger):
    assert ledger.hours() == {("2024-03", "optics"): 1, ("2024-04", "optics"): 6}
    assert ledger.rows("select job_id from jobs order by all") == [("1",), ("2.1",), ("2.2",)]
    assert ledger.value("select sum(cpu_seconds) from usage") == pytest.approx(4 * 60.5)
    assert not ledger.problems()


def asking(categories, settings="", slots=4):
    """The ledger of one job for each category."""
    lines = [line(number, slots=slots, category=each) for number, each in enumerate(categories, 1)]
    return GRID.of("".join(lines), settings=settings)


REQUESTS = ["-l a=1,gpu=3 -pe smp 2", "-l ngpu=1", "-l a=1 -soft -l gpu=1", "-l gpu=1(A) -soft -l gpu=4", "-l g.u=5"]


@pytest.mark.parametrize(
    ("ledger", "expected"),
    [
        (asking(REQUESTS, slots=2), [6, None, None, 2, None]),
        (asking(REQUESTS, 'gpu_resource = "g.u"\ngpus_per = "job"', slots=2), [None, None, None, None, 5]),
    ],
)
def test_gpus_come_from_the_hard_request(ledger, expected):
    assert [gpus for (gpus,) in ledger.rows("select gpus from jobs order by job_id")] == expected


SCOPES = [
    "-l gpu=2",
    "-scope master -hard -l gpu=1 -pe mpi 4",
    "-scope global -hard -l a=1 -soft -l b=1 -scope master -hard -l gpu=0 -scope slave -hard -l gpu=2",
    "-scope global -hard -l gpu=1 -scope slave -soft -l gpu=3",
    "-l gpu=1 -masterl gpu=2",
    "-l gpu=TRUE",
    "-l a=1 -petask 0 -l gpu=1",
    "-l gpu=FALSE",
]


@pytest.mark.parametrize(
    ("ledger", "expected", "doubted"),
    [
        (asking(SCOPES, 'gpus_per = "slot"'), [8, 1, 6, 4, 5, None, None, None], [6, 7]),
        (asking(SCOPES, 'gpus_per = "job"'), [2, 1, 0, 1, 2, None, None, None], [6, 7]),
        (asking(SCOPES, 'gpus_per = "host"'), [None, 1, None, None, None, None, None, None], [1, 3, 4, 5, 6, 7]),
        (asking(SCOPES, 'gpus_per = "host"', slots=1), [2, 1, 0, 1, 2, None, None, None], [6, 7]),
    ],
)
def test_gpus_by_scope_and_kind_of_consumable(ledger, expected, doubted):
    assert [gpus for (gpus,) in ledger.rows("select gpus from jobs order by job_id")] == expected
    assert [number for _, number, message in ledger.problems() if "GPU" in message] == doubted


MEMORY = [
    "-l h_vmem=8G,m_mem_free=1.000G",
    "-l h_vmem=512M",
    "-l mem_free=1g",
    f"-l h_vmem={2**31}",
    "-l h_vmem=INFINITY",
]


@pytest.mark.parametrize(
    ("ledger", "expected"),
    [
        (asking(MEMORY), [4, 2, 4e9 / 2**30, 8, None]),
        (asking(MEMORY, 'memory_resource = "h_vmem"\nmemory_per = "job"'), [8, 0.5, None, 2, None]),
    ],
)
def test_memory_comes_from_the_sites_resource(ledger, expected):
    assert [memory for (memory,) in ledger.rows("select memory_gib from jobs order by job_id")] == expected


TWO_TYPES = "-scope master -l gpu=1,gpu_type=a100,m_mem_free=8G -scope slave -l gpu=1,gpu_type=v100,h_vmem=2G"


@GRID.given(line(slots=4, category=TWO_TYPES))
def test_each_scope_has_its_own_type_of_gpu_and_kind_of_memory(ledger):
    assert ledger.rows("select gpu_type, gpu_seconds / 3600 from usage order by all") == [("a100", 1), ("v100", 3)]
    assert ledger.rows("select gpu_type, memory_gib from jobs") == [("a100+v100", 14)]


@GRID.given(
    line(1, slots=1, category="-l gpu=1,gpu_type=A100,h_rt=1::30", tail=f":7:0:short.default:NONE:{2**30}:0")
    + line(2, category="-l gpu=1,gpu_type=a100|v100,h_rt=600")
)
def test_limits_peaks_and_dimensions(ledger):
    columns = "qos, reservation, gpu_type, hosts, time_limit_seconds, peak_memory_gib"
    assert ledger.rows(f"select {columns} from jobs order by job_id") == [
        ("short.default", "7", "a100", "n01", 3630, 1),
        (None, None, None, None, 600, 2**-20),
    ]


@pytest.mark.parametrize("start", [0, APRIL])
def test_lost_times_are_doubted_only_where_hours_are_at_stake(start):
    seconds = ("1.2", "59.9", "5400")
    parsed = parse("".join(line(start=start, end=0, tail=":0:0" + UNIVA.replace("3601.5", each)) for each in seconds))
    assert [(problem.line, "3.00 core-hours" in problem.message) for problem in parsed.problems] == [(3, True)]


ASKING = ("exclusive=true", "h_rt=60,excl=TRUE", "excl,h_rt=60", "exclusive=1", "gpu=0 -scope master -l excl=true")
NOT_ASKING = ("exclusive=false", "excl=0", "gpu_excl=true", "exclusive_gpu=true", "h_rt=60 -soft -l excl=true")


@GRID.given(
    "".join(line(number, category=f"-l {each}") for number, each in enumerate(ASKING + NOT_ASKING, start=1))
    + line(1, category="-l exclusive=true", part="1.n02")
    + line(20, start=0, end=0, category="-l exclusive=true")
)
def test_a_run_with_a_hard_request_for_whole_hosts_is_doubted(ledger):
    doubted = ledger.rows("select source_line, code from problems order by 1")
    assert doubted == [(number + 1, "host_size_unknown") for number in range(len(ASKING))]


SITE = SharedSite()
QHOST = {"gridengine_hosts/qhost-20240501T000000Z": "HOSTNAME ARCH NCPU LOAD MEMTOT\nn01 lx-amd64 32 1.00 251.0G\n"}


def exclusive(slots):
    return {"gridengine_acct/accounting": line(slots=slots, category="-l exclusive=true")}


@pytest.mark.parametrize(
    ("cluster", "hours", "codes"),
    [
        (SITE.of(exclusive(1)), 1, ["host_size_unknown"]),
        (SITE.of(exclusive(1), later=QHOST), 32, []),
        (SITE.of(exclusive(1), QHOST, settings="threads_per_core = 2"), 16, []),
        (SITE.of(exclusive(4), QHOST), 32, ["hosts_not_logged"]),
        (SITE.of(exclusive(40), QHOST), 40, ["hosts_not_logged"]),
        (SITE.of({"gridengine_acct/accounting": line()}, QHOST), 2, []),
    ],
)
def test_an_exclusive_job_is_charged_its_whole_host_or_is_a_lower_bound(cluster, hours, codes):
    assert cluster.rows("select code from problems") == [(code,) for code in codes]
    marked = "select core_hours, concat(marks) like 'core_hours≥%' from group_hours"
    assert cluster.rows(marked) == [(hours, bool(codes))]


def sized(cores_by_day, category):
    """Jobs that start at noon on 1, 3, 5 and 7 April, and snapshots at midnight."""
    (listing,), starts = QHOST.values(), [APRIL + day * 86400 + 43200 for day in (0, 2, 4, 6)]
    log = "".join(line(each, each, each + 3600, slots=1, category=category) for each in starts)
    hosts = {
        f"gridengine_hosts/qhost-2024040{day}T000000Z": listing.replace(" 32 ", f" {cores} ")
        for day, cores in cores_by_day.items()
    }
    return SITE.of({"gridengine_acct/accounting": log}, hosts)


@pytest.mark.parametrize(
    ("cluster", "cores"),
    [(sized({2: 8, 4: 8, 6: 32}, "-l excl"), (8, 8, 8, 32)), (sized({2: 32, 4: 32, 6: 8}, "-l excl"), (32, 32, 8, 8))],
)
def test_an_exclusive_job_is_charged_the_size_at_its_start_or_is_an_estimate(cluster, cores):
    found = cluster.rows("select cores, is_estimate from usage order by started_at")
    assert found == list(zip(cores, (True, False, True, False), strict=True))


@pytest.mark.parametrize("cluster", [sized({2: 1, 4: 1, 6: 4}, "-q all.q")])
def test_a_share_of_a_node_is_of_its_size_at_the_start(cluster):
    assert cluster.rows("select node_share from usage order by started_at") == [(1,), (1,), (0.25,), (0.25,)]
