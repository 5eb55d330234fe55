"""Text that a user chooses is not believed where the file shows that something is wrong."""

import pytest

from corehours.formats.slurm_sacct import xdmod
from corehours.health.findings import Health
from corehours.health.free_text import exports_with_free_text
from corehours.problems import kinds
from tests.formats import test_gridengine_acct as gridengine
from tests.formats import test_htcondor_history as htcondor
from tests.formats import test_pbs_acct as pbs
from tests.formats.test_slurm_sacct_layouts import DOCUMENT
from tests.support.ledgers import Ledgers
from tests.support.sites import parse_bytes

SACCT, ELSEWHERE = Ledgers("slurm_sacct"), Ledgers("slurm_sacct", "Asia/Tokyo")
HISTORY = Ledgers("htcondor_history")
TITLES = next(iter(xdmod.ORDERS.values())).titles
HEADER = "|".join(TITLES) + "\n"
SWAPPED = HEADER.replace("Account|Group", "Group|Account")
HELD = "billing=32,cpu=32,gres/gpu=8,mem=32G,node=1"


def job(number, account="good", first=0, last=10, titles=TITLES, **changes):
    """32 cores, between two hours of a day in March."""
    day = f"2026-03-{number:02}T"
    fields = {"JobID": number, "JobIDRaw": number, "Cluster": "c", "Partition": "batch", "QOS": "normal"}
    fields |= {"Account": account, "Group": "users", "GID": 100, "User": "ada", "UID": 1001, "Submit": f"{day}00:00:00"}
    fields |= {"Eligible": f"{day}00:00:00", "Start": f"{day}{first:02}:00:07", "End": f"{day}{last:02}:00:07"}
    fields |= {"Elapsed": f"{last - first:02}:00:00", "ExitCode": "0:0", "State": "COMPLETED", "NNodes": 1, "NCPUS": 32}
    fields |= {"ReqCPUS": 32, "ReqMem": "32G", "ReqTRES": HELD, "AllocTRES": HELD, "Timelimit": "1-00:00:00"}
    fields |= {"NodeList": "n1", "JobName": "sim", "Reservation": "", **changes}
    return "|".join(str(fields[title]) for title in titles) + "\n"


def named(text):
    return job(2, "evil", JobName=f"x\n{text}".removesuffix("\n"))


def export(*numbers, titles, **changes):
    return "|".join(titles) + "\n" + "".join(job(number, titles=titles, **changes) for number in numbers)


def safe(*numbers, **changes):
    return export(*numbers, titles=TITLES[:-1], **changes)


def codes(ledger):
    return {code for (code,) in ledger.rows("select code from problems")}


HEADERS_IN_NAMES = [
    SWAPPED,
    HEADER.replace("NNodes|NCPUS", "NCPUS|NNodes"),
    SWAPPED + "a\n" * 30,
    HEADER.replace("JobName", "JobNames") + SWAPPED,
    SWAPPED + HEADER + SWAPPED,
    SWAPPED + "a" + HEADER,
]


@pytest.mark.parametrize(
    "ledger",
    [
        SACCT.of(above + job(1, "evil") + named(name) + job(3), segment_bytes=size)
        for above in ("", HEADER)
        for name in HEADERS_IN_NAMES[: 5 if above else None]
        for size in (600, 2**20)
    ],
)
def test_a_header_in_a_name_is_doubted_and_changes_no_later_record(ledger):
    assert ledger.hours() == {("2026-03", "good"): 320, ("2026-03", "evil"): 640}
    assert "header_doubted" in codes(ledger)


@ELSEWHERE.given(job(1) + named(HEADER) + job(3))
def test_a_header_in_a_name_does_not_move_xdmods_times_out_of_utc(ledger):
    assert ledger.rows("select distinct epoch(started_at) % 86400 from jobs") == [(7,)]


def test_a_header_at_the_end_of_a_record_is_doubted_too():
    parsed = parse_bytes("slurm_sacct", (HEADER + job(1)[:-1] + SWAPPED + job(2)).encode())

    assert [(each.line, each.kind) for each in parsed.problems] == [(2, kinds.HEADER_DOUBTED)]


SHORT = ("JobID", "User", "Account", "Submit", "Start", "End", "Elapsed", "NCPUS", "State", "JobName")
WIDER = (*TITLES, "Reservation")
JOINED = [
    export(1, 2, titles=TITLES) + export(2, 3, titles=TITLES),
    export(1, 2, titles=TITLES) + export(2, 3, titles=WIDER),
    export(1, titles=TITLES) + export(1, 2, titles=SHORT) + export(3, titles=TITLES),
    job(1) + job(2) + export(2, 3, titles=SHORT),
    job(1) + job(2, last=4, State="RUNNING", End="Unknown") + job(2) + job(3),
    job(1) + job(2) + job(2, last=4, State="RUNNING", End="Unknown", QOS="low") + job(3),
    export(1, 2, titles=TITLES) + export(3, titles=TITLES, last=4) + export(3, titles=TITLES, first=4),
]


@pytest.mark.parametrize("ledger", [SACCT.of(text, segment_bytes=size) for text in JOINED for size in (600, 2**20)])
def test_joined_exports_and_slices_raise_no_doubt(ledger):
    assert (ledger.hours(), codes(ledger)) == ({("2026-03", "good"): 960}, set())


FIRST = "select queue, qos, state, account, gpus, cores, wall_seconds, memory_gib, reservation from jobs"
FIRST += " where started_at < '2026-03-02'"
RESERVED = (*TITLES[:-1], "Reservation", "JobName")
TRUE = [("batch", "normal", "COMPLETED", "good", 8, 32, 36000, 32, None)]
CHEAPER = [
    {"Partition": "admin"},
    {"QOS": "low"},
    {"State": "BOOT_FAIL"},
    {"State": "REVOKED"},
    {"Account": "else"},
    {"AllocTRES": HELD.replace("gpu=8", "gpu=1"), "ReqTRES": "cpu=1"},
    {"AllocTRES": HELD.replace("32G", "1G")},
    {"NCPUS": 64},
    {"JobID": "0_1", "QOS": "low"},
]
OTHER_TIMES = [{"last": 1}, {"last": 20}, {"first": 1, "last": 11, "Elapsed": "00:00:00"}]


@pytest.mark.parametrize(
    "ledger",
    [
        *(SACCT.of(job(1) + named(job(1, **each))) for each in CHEAPER + OTHER_TIMES),
        *(SACCT.of(HEADER + job(1) + named(HEADER + job(1, **each)) + HEADER + job(1)) for each in CHEAPER),
        *(SACCT.of(safe(1), named(job(1, **each))) for each in CHEAPER[:-2]),
        SACCT.of(job(1) + named(job(1, first=1, last=11, State="RUNNING", End="Unknown", QOS="low"))),
        SACCT.of(export(1, titles=RESERVED) + job(1, titles=RESERVED, Reservation="free")),
        SACCT.of(safe(1) + job(1, titles=TITLES[:-1], QOS="low")),
    ],
)
def test_a_rival_copy_is_doubted_and_does_not_count(ledger):
    assert (ledger.rows(FIRST), "rival_copies" in codes(ledger)) == (TRUE, True)


@SACCT.given(job(1) + named(job(1, **CHEAPER[5])))
def test_the_job_has_the_line_of_the_first_copy(ledger):
    assert ledger.rows("select source_line from jobs where job_id = '1'") == [(1,)]


@SACCT.given(job(1), named(job(1, QOS="low")))
def test_copies_in_two_exports_with_free_text_are_doubted(ledger):
    assert codes(ledger) == {"rival_copies"}


@SACCT.given(HEADER + job(1) + named(HEADER + job(1, first=1, last=11, Elapsed="00:00:00")))
def test_a_slice_takes_no_hours_away(ledger):
    assert ledger.hours()["2026-03", "good"] == 320


@SACCT.given(job(1, AllocTRES="cpu=32,mem=1.46G"), safe(1, AllocTRES="cpu=32,mem=1500M"))
def test_rounded_amounts_are_no_rivals(ledger):
    assert codes(ledger) == set()


def test_close_says_which_runs_rest_on_free_text(site):
    exports = {
        "exposed": [job(1) + job(2)],
        "forged": [job(1) + named(job(3)), safe(1, 2)],
        "sliced": [HEADER + job(1) + HEADER + job(1, first=10, last=20), safe(1)],
        "covered": [job(1) + job(2, last=4, State="RUNNING", End="Unknown"), safe(1, 2)],
        "plain": [safe(1)],
        "json": [DOCUMENT.decode()],
    }
    for cluster, texts in exports.items():
        for number, text in enumerate(texts):
            site.write(f"raw/{cluster}/slurm_sacct/{number}", text.replace("|c|", f"|{cluster}|"))
    health = Health(site.read().site)

    found = [each.text.partition(" run(s)")[0] for each in exports_with_free_text(health, "2026-03")]
    assert found == ["exposed: 2", "forged: 1", "sliced: 1"]
    assert list(exports_with_free_text(health, "2026-02")) == []  # the month of the JSON
    warned = site.command("close", "2026-03", "--dry-run", "--force", "a trial").err
    assert "Warning: exposed: 2 run(s)" in warned
    assert "--starttime 2026-03-01T00:00:00 --endtime 2026-04-01T00:00:00" in warned


IMITATIONS = ["a:0.0:1.node1:1.0:0:0:x", "a:0:NONE:0:0:0", "a:0:1.n", "a:1:1.5", "a:0.0:1.n:1.0:" * 5]


@pytest.mark.parametrize("tail", ["", ":0:0", ":0:0:NONE"])
@pytest.mark.parametrize("text", IMITATIONS, ids=range(5))
def test_a_category_that_imitates_later_fields_moves_none(text, tail):
    category = f"-l s={text}" + ",gpu=4" * (text.count(":") > 2)
    parsed = gridengine.parse(gridengine.line(category=category, tail=tail))

    (row,) = parsed.records.to_pylist()
    assert (row["category"], row["pe_taskid"], row["maxvmem_bytes"], parsed.problems) == (category, None, 1024, [])


@pytest.mark.parametrize(
    ("parts", "is_rejected"),
    [
        ({"category": f"-l s={IMITATIONS[0]}"}, True),
        ({"tail": ":0:0:NONE:NONE:0:0:login:/home:qsub a:0.0:1.node1:1.0"}, False),
        ({"tail": f":0:0{gridengine.UNIVA}:0:NONE:0.000000:NONE:0:0:NONE"}, False),
        ({"tail": f":0:0{gridengine.UNIVA}:0:NONE:0.000000:NONE:0:0:NONE", "part": "1.n02"}, False),
    ],
)
def test_a_line_of_univa_is_rejected_if_its_category_may_make_it_a_sub_task(parts, is_rejected):
    start = gridengine.APRIL * 1000
    parsed = gridengine.parse(gridengine.line(1, start, start + 1000, **{"tail": ":0:0" + gridengine.UNIVA} | parts))

    assert ["two readings" in each.message for each in parsed.problems] == [True] * is_rejected
    assert gridengine.column(parsed, "pe_taskid") == [parts.get("part")] * (not is_rejected)


def torque(value, account="a"):
    held = f"exec_host=n1/0-99 Resource_List.nodes=1:ppn=100:gpus=8 Resource_List.software={value}"
    return pbs.record(held=held, owner=f"user=ada group=optics account={account} jobname=sim")


@pytest.mark.parametrize(
    "keys",
    [
        "total_execution_slots=1",
        "exec_vnode=(n1:ncpus=1:ngpus=1)",
        "Resource_List.select=1 Resource_List.ncpus=1",
        "Resource_List.ngpus=1",
    ],
)
def test_keys_in_a_value_of_torque_lower_no_count(keys):
    (row,) = pbs.parse(torque(f"x {keys}")).records.to_pylist()

    assert (row["cores"], row["gpus"]) == (100, 8)


RUN = "queue=free start=1615366799 exec_host=n1/0"
ENDS_EARLY = f"x queue=batch start=0 end=1615366800 Exit_status=0\n{pbs.STAMP}"


@pytest.mark.parametrize(
    "text",
    [
        torque("x total_execution_slots=1"),
        torque(f"x {RUN}"),
        torque(f'x" {RUN}', account='"a'),
        *(torque("x", f"{ENDS_EARLY};{rest};user=ada") for rest in ("D;1.head", "S;1.head", "u;1.head", "E;1[].head")),
    ],
    ids=range(7),
)
def test_a_value_of_torque_that_shifts_the_run_is_a_problem_with_an_effect(text):
    assert any(each.kind.effect for each in pbs.parse(text).problems)


ROUTED = {"RoutedToJobId": '"9.0"', "CpusProvisioned": 2}


@HISTORY.given(
    htcondor.history(
        htcondor.job(1, **ROUTED),
        htcondor.job(2, **ROUTED, Managed='"ScheddDone"', LastRemoteHost='"slot1@n1"'),
        htcondor.job(3, **ROUTED, Managed='"ScheddDone"'),
    )
)
def test_a_job_that_only_says_it_was_routed_has_its_hours_at_stake(ledger):
    found = ledger.rows("select left(message, 7), code, core_hours_at_stake from problems order by 1")
    assert found == [("job 1.0", "routed_yet_ran", 2), ("job 2.0", "routed_yet_ran", 2)]
