import json
import random

import pytest

from corehours.formats import registry
from corehours.formats.htcondor_history.reader import FORMAT
from tests.support.ledgers import Ledgers
from tests.support.matrices import matrix
from tests.support.sites import REAL, parse_bytes

HISTORY = Ledgers(FORMAT.name)
FILES = REAL / "htcondor" / "history"
FORMS = ["raw/history", "condor_history_long.txt", "condor_history.json", "condor_history.jsonl"]
FEBRUARY = 1706745600
HOUR = 3600


def real(name):
    return (FILES / name).read_bytes()


def parse(data, **options):
    return parse_bytes(FORMAT.name, data, **options)


def rows(data):
    parsed = parse(data)
    assert parsed.problems == []
    return parsed.records.drop_columns(["source_line"]).to_pylist()


def job(number=1, **changes):
    """Two cores for the first hour of February."""
    found = {
        "GlobalJobId": f'"ap#{number}.0#1"',
        "ClusterId": number,
        "ProcId": 0,
        "Owner": '"ann"',
        "JobStatus": 4,
        "QDate": FEBRUARY - 100 * HOUR,
        "JobStartDate": FEBRUARY,
        "JobCurrentStartDate": FEBRUARY,
        "EnteredCurrentStatus": FEBRUARY + HOUR,
        "RemoteWallClockTime": HOUR,
        "RequestCpus": 2,
    } | changes
    return "".join(f"{name} = {value}\n" for name, value in found.items() if value is not None)


def history(*jobs):
    return "".join(each + "*** Offset = 0\n" for each in jobs)


def test_every_form_gives_the_same_records():
    files = rows(real("raw/history")) + rows(real("raw/history.20261225T053636"))
    by_key = {row["global_job_id"]: row for row in files}
    assert len(by_key) == 21
    for name in FORMS[1:]:
        assert {row["global_job_id"]: row for row in rows(real(name))} == by_key
    for path in FILES.glob("per_job/*"):
        (row,) = rows(path.read_bytes())
        assert row == by_key[row["global_job_id"]]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("epoch_history", "epoch history"), ("condor_history_table.txt", "table"), ("condor_history_af.txt", "-af")],
)
def test_other_output_is_refused_with_the_command_to_use(name, cause):
    (problem,) = parse(real(name)).problems
    assert cause in problem.message
    assert "condor_history -long" in problem.message


def test_the_two_formats_are_told_apart():
    userprio = registry.load("htcondor_userprio")
    for path in (REAL / "htcondor").glob("*/**/*"):
        if path.is_file() and path.parent.name != "status" and not path.name.endswith(("_af.txt", ".tsv")):
            matching = [each for each in (FORMAT, userprio) if each.begins_at(path.read_bytes()) is not None]
            assert matching == [FORMAT if FILES in path.parents else userprio], path


@pytest.mark.parametrize("name", [*FORMS, "per_job/history.3.0"])
def test_saving_habits_change_nothing(name):
    data = real(name)
    prompt = b"[me@ap ~]$ condor_history\n"
    for variant in (data.strip(), b"\n\n" + data + b"\n\n", b"Welcome\n" + prompt + data):
        assert rows(variant.replace(b"\n", b"\r\n")) == rows(data)
    assert rows(data + data) == rows(2 * (data.strip() + b"\n")) == rows(data + prompt + data) == 2 * rows(data)


def test_forms_can_be_joined():
    parts = [real(name) for name in ("per_job/history.6.0", "per_job/history.3.0", *FORMS)]
    assert rows(b"".join(parts)) == [row for part in parts for row in rows(part)]


def test_joined_jobs_keep_their_own_attributes():
    bare = b"".join(line for line in real("per_job/history.3.0").splitlines(True) if not line.startswith(b"Acc"))
    assert [row["acct_group"] for row in rows(bare + real("per_job/history.5.0") + bare)] == [None, "group_chem", None]
    assert len(rows((job(1) + job(2)).encode())) == 2
    assert "blank line" in parse(("Cmd = 1\n" + job(1) + job(2)).encode()).problems[0].message


def test_values():
    text = job(RemoteWallClockTime=0, RequestCpus="ifThenElse(a == 1,2,1)", ProjectName=r'"a=\"b\" C:\t\"')
    (row,) = rows(text.encode() + b'remotewallclocktime = 1.5E+01\nNiceUser = TRUE\nAcctGroup = "caf\xe9"\n')
    assert (row["remote_wall_clock_seconds"], row["request_cpus"], row["is_nice_user"]) == (15, None, True)
    assert (row["project_name"], row["acct_group"]) == ('a="b" C:\\t\\', r"caf\xe9")


@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"separators": (",", ":")}])
def test_json_values(layout):
    ad = {"GlobalJobId": "a", "QDate": FEBRUARY, "CompletionDate": FEBRUARY, "ProjectName": 'é{"Owner": "x"\\'}
    ad |= {"Owner": "ann", "ToE": {"Owner": "no", "ExitCode": 3}, "RequestCpus": [1, {"ProcId": 2}], "ClusterId": 7}
    found = rows(json.dumps([ad, ad], **layout).encode())
    keys = ("project_name", "owner", "exit_code", "request_cpus", "proc_id", "cluster_id")
    assert [[row[key] for key in keys] for row in found] == 2 * [[ad["ProjectName"], "ann", None, None, None, 7]]
    assert rows(b"[\n]\n") == rows(b"") == []


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("damage", [b"", b'"GlobalJobId'])
def test_damaged_record_costs_only_itself(name, damage):
    data = real(name)
    parsed = parse(data.replace(b"GlobalJobId", damage, 1))
    assert (len(parsed.records), parsed.summary.rejected) == (len(rows(data)) - 1, 1)


def test_queued_job_is_rejected():
    assert "condor_q" in parse(job(JobStatus=2).encode()).problems[0].message


@pytest.mark.parametrize("seed", matrix(range(1, 6)))
def test_damage_never_crashes(seed):
    chance = random.Random(seed)
    whole = [real(name)[:12000] for name in FORMS]
    for _ in range(40):
        data = bytearray(
            chance.choice(whole)[: chance.randrange(9000)] + chance.choice(whole)[chance.randrange(13000) :]
        )
        for _ in range(chance.randrange(30) if data else 0):
            data[chance.randrange(len(data))] = chance.choice(b'\n\n"=\\{}[: 9\xe9*')
        parse(bytes(data), is_open=chance.random() < 0.5).records.validate(full=True)
        assert 0 <= FORMAT.boundary(bytes(data), b"") <= len(data)


def test_half_written_record_waits(site):
    forms = {f"pool{number}": real(name) for number, name in enumerate([FORMS[0], *FORMS[2:]])}
    cuts = {pool: data.rindex(b"RequestCpus") + 14 for pool, data in forms.items()}
    counted = "select count(*) from jobs group by cluster order by cluster"
    for pool, data in forms.items():
        site.write(f"raw/{pool}/htcondor_history/history", data[: cuts[pool]])
    assert site.read().rows(counted) == [(len(rows(data)) - 1,) for data in forms.values()]
    said = site.rows("select cluster, severity, contains(message, 'waits') from problems order by cluster")
    assert said == [(pool, "warning", True) for pool in forms]
    for pool, data in forms.items():
        site.append(f"raw/{pool}/htcondor_history/history", data[cuts[pool] :])
    assert site.read().rows(counted) == [(len(rows(data)),) for data in forms.values()]
    assert site.problems() == []


@pytest.mark.parametrize(
    ("name", "ledger"), [(name, HISTORY.of(real(name).replace(b"\n", b"\r\n"), segment_bytes=9000)) for name in FORMS]
)
def test_file_is_read_in_pieces(name, ledger):
    jobs, pieces = ledger.rows("select count(*), count(distinct source_segment) from htcondor_history")[0]
    assert (jobs, ledger.problems()) == (len(rows(real(name))), [])
    assert pieces > 2


def test_long_run_of_per_job_files_is_cut_between_jobs():
    one = real("per_job/history.3.0")
    assert FORMAT.boundary(400 * one + one[:2000], b"") == 400 * len(one)


@pytest.mark.parametrize(("name", "last"), list(zip(FORMS, ("***", "When", "}", "{"), strict=True)))
def test_excerpt_is_one_record(name, last):
    data = real(name)
    found = FORMAT.excerpt(data.decode().splitlines(), parse(data).records["source_line"][1].as_py() - 1)
    assert "".join(found).count("GlobalJobId") == 1
    assert found[-1].startswith(last)


@HISTORY.given(
    history(
        job(1),
        job(2, AcctGroup='"Bio"', AcctGroupUser='"j.doe"', AccountingGroup='"Bio.j.doe"'),
        job(3, AccountingGroup='"bio.cell.hank"'),
        job(4, AcctGroupUser='"j.doe"', AccountingGroup='"j.doe"'),
        job(5, AcctGroupUser='"j.doe"', AccountingGroup='"bio.j.doe"'),
        job(6, AccountingGroup='"bio"'),
    )
)
def test_user_and_group(ledger):
    assert ledger.rows("select group_name, user_name from jobs order by job_id") == [
        *[("unassigned", "ann"), ("bio", "j.doe"), ("bio.cell", "hank")],
        *[("unassigned", "j.doe"), ("bio", "j.doe"), ("bio", "ann")],
    ]


REMOVED_LATE = {"JobStatus": 3, "EnteredCurrentStatus": FEBRUARY + 40 * 24 * HOUR}
RERUN = {"JobStartDate": FEBRUARY - 50 * HOUR, "RemoteWallClockTime": 4 * HOUR, "LastRemoteWallClockTime": HOUR}


@HISTORY.given(history(job(1, **REMOVED_LATE), job(2, **REMOVED_LATE, **RERUN)))
def test_runs_are_placed_back_from_the_end_of_the_last(ledger):
    found = ledger.rows("select job_id, month, core_seconds / 3600, is_estimate from usage order by all")
    assert found == [("1.0", "2024-02", 2, False), ("2.0", "2024-01", 6, True), ("2.0", "2024-02", 2, True)]


@HISTORY.given(
    history(
        job(1, JobUniverse=11, MaxHosts=3, RequestGpus=1),
        job(2, JobUniverse=7),
        job(3, RoutedToJobId='"9.0"'),
        job(4, RequestCpus="Other"),
        job(5, RemoteWallClockTime=None, AssignedGPUs='"a,b"'),
        job(6, JobStartDate=None, JobCurrentStartDate=None),
        job(7, JobStartDate=None, JobCurrentStartDate=None, RemoteWallClockTime=None, JobStatus=3),
        job(8, RemoteWallClockTime=1e300),
    )
)
def test_what_each_job_is_charged(ledger):
    found = ledger.rows("select job_id, core_seconds / 3600, gpu_seconds / 3600, is_estimate from usage order by 1")
    assert found == [("1.0", 6, 3, False), ("4.0", 1, None, True), ("5.0", 2, 2, True), ("6.0", 2, None, False)]
    assert [severity for severity, *_ in ledger.problems()] == ["warning", "warning", "rejected"]
    assert ledger.rows("select job_id from jobs where left_out is not null order by 1") == [("2.0",), ("3.0",)]


PROVIDED = {"MemoryProvisioned": 2048, "ResidentSetSize": 2**20, "LastRemoteHost": '"slot1_2@n1.example.org"'}
A100 = {"MachineAttrGPUs_DeviceName0": '"NVIDIA A100"'}


@HISTORY.given(
    history(
        job(1, RequestMemory=2000, GPUsProvisioned=1, AllowedJobDuration=9000, **PROVIDED, **A100),
        job(2, RequestMemory=1024, JobUniverse=11, MaxHosts=3, ResidentSetSize=100),
        job(3, RequestMemory="MemoryUsage * 2", GPUsProvisioned=0, AllowedExecuteDuration=60, **A100),
    )
)
def test_memory_limits_and_gpu_model(ledger):
    assert ledger.rows(
        "select memory_gib, peak_memory_gib, gpu_type, hosts, time_limit_seconds from jobs order by job_id"
    ) == [
        (2, 1, "nvidia a100", "n1.example.org", 9000),
        (3, None, None, None, None),
        (None, None, None, None, 60),
    ]


SUBMITTED = {"AcctGroup": '"bio"', "AcctGroupUser": '"j.doe"'}
CHARGED = ["chem.lab.j.doe", "chem.hank", "chem.j.doe@example.org", "bio"]


@HISTORY.given(history(*(job(n, AccountingGroup=f'"{each}"', **SUBMITTED) for n, each in enumerate(CHARGED, 1))))
def test_the_group_that_htcondor_charges_wins(ledger):
    found = ledger.rows("select group_name, user_name from jobs order by job_id")
    assert found == [("chem.lab", "j.doe"), ("chem", "hank"), ("chem", "j.doe"), ("bio", "j.doe")]


def part(schedd, proc, hosts, **changes):
    untimed = {"JobStartDate": None, "JobCurrentStartDate": None, "RemoteWallClockTime": 0} if proc else {}
    named = {"GlobalJobId": f'"{schedd}#1.{proc}#1"', "ProcId": proc}
    return job(JobUniverse=11, MaxHosts=hosts, **named, **(untimed | changes))


PARALLEL = [part("ap", 0, 1), part("ap", 1, 15, RequestGPUs=1), part("ap", 2, 2, JobStartDate=FEBRUARY)]


@HISTORY.given(history(*PARALLEL, *PARALLEL, part("other", 1, 100), part("removed", 1, 100, JobStatus=3)))
def test_later_parts_of_a_parallel_job_ran_when_the_first_did(ledger):
    found = ledger.rows("select job_id, core_seconds / 3600, gpu_seconds / 3600 from usage order by 1")
    assert found == [("1.0", 2, None), ("1.1", 30, 15), ("1.2", 4, None)]
    assert ["first record is missing" in message for message in ledger.messages()] == [True, True]


@pytest.mark.parametrize(
    ("changes", "warnings"),
    [
        ({"RequestGPUs": "ifThenElse(IsLarge, 2, 1)"}, 1),
        ({"RequestGPUs": "ifThenElse(IsLarge, 2, 1)", "GPUsProvisioned": 2}, 0),
        ({"RequestGPUs": "undefined", "AccountingGroup": "undefined"}, 0),
        ({"AccountingGroup": 'strcat("bio.", Owner)'}, 1),
        ({"AccountingGroup": 'strcat(AcctGroup, ".", Owner)'}, 0),
    ],
)
def test_an_expression_that_would_change_the_charge_is_doubted(changes, warnings):
    found = parse((job(**changes) + "*** Offset = 0\n").encode()).problems
    assert ["is an expression" in each.message for each in found] == [True] * warnings


def test_parts_of_a_parallel_job_that_were_queued_across_a_months_end(site):
    first = job(JobUniverse=11, MaxHosts=1, QDate=FEBRUARY - 1)
    untimed = {"JobStartDate": None, "JobCurrentStartDate": None, "RemoteWallClockTime": 0}
    later = job(JobUniverse=11, MaxHosts=3, QDate=FEBRUARY, GlobalJobId='"ap#1.1#1"', ProcId=1, **untimed)
    for name, text in (("first", first), ("later", later)):
        site.write(f"raw/c/htcondor_history/{name}", text)
        site.read().build("usage")
    assert (site.value("select sum(core_seconds) / 3600 from usage"), site.problems()) == (8, [])
