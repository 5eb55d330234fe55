"""The five snapshots of nodes. Those of LSF and PBS are invented, in the layouts of their documents."""

import json
import random

import pytest

from corehours.formats import registry
from corehours.formats.text import clean
from scripts.invented import at
from tests.support.matrices import matrix
from tests.support.sites import CASES, REAL, parse_bytes

STAMP = "2026-05-12T00:00:00+00:00"

BHOSTS = """\
HOST_NAME          STATUS          JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV
elm01              ok              -     32      4      4      0      0      0
elm02              closed_Full     -     32     32     32      0      0      0
elm03              closed_Adm      -     32      8      8      0      0      0
elm04              closed_Adm      -     32      0      0      0      0      0
elm05              unavail         -      -      0      0      0      0      0
elm06              closed          -     16      0      0      0      0      0
elm07              closed_Power    -     16      0      0      0      0      0
"""
VNODES = {
    "ash1": {"state": "job-busy", "jobs": ["7.head"], "queue": "gpu"}
    | {"resources_available": {"host": "ash1", "ncpus": 64, "ngpus": 4, "gputype": "A100", "mem": "256gb"}},
    "ash2": {"state": "offline", "jobs": ["8.head"], "comment": "fan {2}"}
    | {"resources_available": {"host": "ash2", "ncpus": 64, "Qlist": "short,long"}},
    "ash3": {"state": "state-unknown,down", "resources_available": {"host": "ash3", "ncpus": 64}},
    "ash4": {"state": "free", "resources_available": {"host": "ash4", "ncpus": 0}},
    "ash4[0]": {"state": "offline", "resources_available": {"host": "ash4", "ncpus": 24, "ngpus": 1}},
    "ash4[1]": {"state": "offline", "resources_available": {"host": "ash4", "ncpus": 24, "ngpus": "@ash4[0]"}},
    "ash5": {"state": "sleep", "resources_available": {"host": "ash5", "ncpus": 8}},
}
TORQUE = {
    "oak1": {"state": "job-exclusive", "np": 8, "ntype": "cluster", "jobs": "0-7/5.head", "gpus": 2},
    "oak2": {"state": "down,offline", "np": 8, "ntype": "cluster", "note": "no power"},
    "oak3": {"state": "down", "power_state": "Hibernate", "np": 4, "ntype": "cluster"},
}


def pro_json():
    nodes = {name: {"Mom": name, "ntype": "PBS", **told, "sharing": "default_shared"} for name, told in VNODES.items()}
    head = {"timestamp": int(at("2026-05-12")), "pbs_version": "23.06.06", "pbs_server": "head"}
    return json.dumps(head | {"nodes": nodes}, indent=4, separators=(",", ":")) + "\n"


def pbs_text(nodes):
    def lines(key, value):
        if isinstance(value, dict):
            return "".join(lines(f"{key}.{name}", part) for name, part in value.items())
        return f"     {key} = {', '.join(value) if isinstance(value, list) else value}\n"

    return "".join(f"{name}\n{''.join(lines(*each) for each in told.items())}\n" for name, told in nodes.items())


def torque_xml():
    nodes = ({"name": name} | told for name, told in TORQUE.items())
    inner = ("".join(f"<{key}>{value}</{key}>" for key, value in node.items()) for node in nodes)
    return f"<Data>{''.join(f'<Node>{each}</Node>' for each in inner)}</Data>\n"


def real(name):
    return (REAL / name).read_text()


# node, cores, gpus, typed_gpus, condition, queues, reason
SLURM = [
    ("c01", 8, 0, None, "up", "long,short", None),
    ("c02", 8, 0, None, "draining", "long,short", "memory errors | DIMM 3, State=IDLE"),
    ("c03", 8, 0, None, "down", "short", "disk"),
    ("c04", 8, 0, None, "planned_down", "short", "firmware"),
    ("c05", 8, 0, None, "up", "short", None),
    ("c06", 8, 0, None, "down", "short", "no power"),
    ("g01", 14, 3, "a100=2,v100=1", "up", "gpu", None),
]
LSF = [
    (f"elm0{number}", cores, None, None, condition, None, None)
    for number, (cores, condition) in enumerate(
        [(32, "up"), (32, "up"), (32, "draining"), (32, "down"), (None, "down"), (16, "up"), (16, "asleep")], 1
    )
]
PRO = [
    ("ash1", 64, 4, "a100=4", "up", "gpu", None),
    ("ash2", 64, 0, None, "draining", "long,short", "fan {2}"),
    ("ash3", 64, 0, None, "down", None, None),
    ("ash4", 48, 1, None, "down", None, None),
    ("ash5", 8, 0, None, "asleep", None, None),
]
OAK = [
    ("oak1", 8, 2, None, "up", None, None),
    ("oak2", 8, 0, None, "down", None, "no power"),
    ("oak3", 4, 0, None, "asleep", None, None),
]
POOL = [
    ("gpu01.example.org", 8, 2, "nvidia a100-sxm4-40gb=2", "up", None, None),
    ("node01.example.org", 16, None, None, "draining", None, "new disks"),
    ("node02.example.org", 4, None, None, "down", None, None),
]


def grid(condition):
    return [
        ("node01", 2, None, None, condition, "all.q,long.q", None),
        ("node02", 2, None, None, "down", "all.q", None),
    ]


SNAPSHOTS = {
    "scontrol": ("slurm_nodes", real("slurm/capacity/scontrol.txt"), SLURM),
    "scontrol -o": ("slurm_nodes", real("slurm/capacity/scontrol_oneliner.txt"), SLURM),
    "bhosts": ("lsf_hosts", BHOSTS, LSF),
    "qhost xml": ("gridengine_hosts", real("gridengine/hosts/qhost_draining.xml"), grid("draining")),
    "qhost": ("gridengine_hosts", real("gridengine/hosts/qhost_draining.txt"), grid("draining")),
    "qhost -F -j": ("gridengine_hosts", real("gridengine/hosts/qhost_F_j.txt"), grid("draining")),
    "qhost -F -j xml": ("gridengine_hosts", real("gridengine/hosts/qhost_F_j.xml"), grid("draining")),
    "qhost, a queue open": ("gridengine_hosts", real("gridengine/hosts/qhost_one_disabled.xml"), grid("up")),
    "qhost, no job left": ("gridengine_hosts", real("gridengine/hosts/qhost_drained.xml"), grid("down")),
    "pro json": ("pbs_nodes", pro_json(), PRO),
    "pro": ("pbs_nodes", pbs_text(json.loads(pro_json())["nodes"]), PRO),
    "torque xml": ("pbs_nodes", torque_xml(), OAK),
    "torque": ("pbs_nodes", pbs_text(TORQUE), OAK),
    "condor collected": ("htcondor_status", real("htcondor/status/collected.json"), POOL),
    "condor json": ("htcondor_status", real("htcondor/status/all.json"), POOL),
    "condor json, indented": (
        "htcondor_status",
        json.dumps(json.loads(real("htcondor/status/collected.json")), indent=2) + "\n",
        POOL,
    ),
    "condor long": ("htcondor_status", real("htcondor/status/all.long.txt"), POOL),
    "condor some": ("htcondor_status", real("htcondor/status/some.long.txt"), POOL),
}
each_snapshot = pytest.mark.parametrize(("name", "text", "expected"), SNAPSHOTS.values(), ids=SNAPSHOTS)


def parse(name, text):
    return parse_bytes(name, text.encode(), stamp=STAMP)


def nodes(parsed):
    names = ("node", "cores", "gpus", "typed_gpus", "condition", "queues", "reason")
    return [tuple(row[name] for name in names) for row in parsed.records.to_pylist()]


def is_rejected_whole(parsed):
    return (len(parsed.records), parsed.summary.covers, parsed.summary.rejected) == (0, [], 1)


@each_snapshot
@pytest.mark.parametrize(
    "saved",
    [str, str.rstrip, lambda text: "\ufeff" + text.replace("\n", "\r\n"), "Welcome to head\n{}wren@head:~$ ".format],
    ids=["as printed", "stripped", "on Windows", "from a terminal"],
)
def test_a_snapshot_is_known_by_its_content_and_has_each_machine_once(name, text, expected, saved):
    parsed = parse(name, saved(text))
    assert (registry.detect(clean(saved(text).encode())).name, nodes(parsed), parsed.problems) == (name, expected, [])
    assert parsed.summary.covers == [(at("2026-05-12"), at("2026-05-12"))]


def test_no_extract_of_usage_is_taken_for_capacity():
    files = [path for folder in (REAL, CASES) for path in folder.rglob("*") if path.is_file()]
    of_usage = [path for path in files if not {"capacity", "hosts", "status", *registry.OF_CAPACITY} & set(path.parts)]
    of_usage = [path for path in of_usage if not path.name.startswith(("qhost", "events.psv", "associations"))]
    found = {each.name for path in of_usage if (each := registry.detect(clean(path.read_bytes())))}
    assert {"slurm_sacct", "htcondor_history", "moab_profile"} <= found <= {*registry.OF_USAGE, "storage_quotas"}


@each_snapshot
@pytest.mark.parametrize("third", matrix(range(3)))
def test_a_snapshot_cut_anywhere_shows_no_false_outage(name, text, expected, third):
    """Text that is cut between two records cannot be told from a smaller cluster. Documents always can."""
    is_document = text[0] in "<[{"
    closed = {node for node, *_, condition, _, _ in expected if condition != "up"}
    for size in random.Random(1).sample(range(len(text.rstrip())), 60)[third::3]:
        parsed = parse(name, text[:size])
        assert is_rejected_whole(parsed) or not is_document
        assert {row[0] for row in nodes(parsed) if row[4] != "up"} <= closed


@pytest.mark.parametrize(
    ("snapshot", "before"),
    [
        ("scontrol", "AllocTRES=cpu=3"),
        ("scontrol -o", "Name=c05"),
        ("bhosts", "_Adm"),
        ("qhost", "/0/1"),
        ("pro", "ncpus = 24"),
        ("torque", "np = 4"),
        ("condor long", "TotalSlotGPUs"),
    ],
)
def test_text_that_stops_within_a_record_is_rejected_whole(snapshot, before):
    name, text, _ = SNAPSHOTS[snapshot]
    parsed = parse(name, text[: text.rindex(before)])
    assert is_rejected_whole(parsed)
    assert "cut off" in parsed.problems[0].message


@pytest.mark.parametrize("name", sorted({name for name, *_ in SNAPSHOTS.values()}))
@pytest.mark.parametrize("text", ["", "\n", "No nodes in the system\n", "[\n]\n"])
def test_a_snapshot_with_no_nodes_is_rejected_whole(name, text):
    assert is_rejected_whole(parse(name, text))


@pytest.mark.parametrize(
    ("snapshot", "sound", "damaged", "lost"),
    [
        ("scontrol", "NodeName=c02", "N#deName=c02", "c02"),
        ("scontrol -o", "CPUAlloc=3 CPUEfctv=8", "CPUAlloc=3 CPUEfctv=?", "c02"),
        ("bhosts", "closed_Full     -", "closed_Full", "elm02"),
        ("bhosts", "32     32     32", "3x     32     32", "elm02"),
        ("qhost xml", "<host name='node01'>", "<host name='node01>", "node01"),
        ("qhost xml", "<host name='node02'>", "<hst name='node02'>", "node02"),
        ("qhost", "node02  ", "node 02  ", "node02"),
        ("pro json", '"state":"offline",', '"state":offline",', "ash2"),
        ("pro json", '"ash2":{', '"ash2:{', "ash2"),
        ("pro", "ash2\n     Mom", "ash 2\n     Mom", "ash2"),
        ("torque xml", "<np>4</np>", "<np>4</n>", "oak3"),
        ("condor collected", '"Draining": true', '"Draining": tru', "node01.example.org"),
    ],
)
def test_a_damaged_record_is_rejected_alone(snapshot, sound, damaged, lost):
    name, text, expected = SNAPSHOTS[snapshot]
    parsed = parse(name, text.replace(sound, damaged, 1))
    line = text[: text.index(sound)].count("\n") + 1
    assert nodes(parsed) == [row for row in expected if row[0] != lost]
    assert [(each.severity, 0 <= line - each.line < 5) for each in parsed.problems] == [("rejected", True)]


@each_snapshot
@pytest.mark.parametrize("seed", matrix(range(1, 6)))
def test_random_damage_is_never_an_exception(name, text, expected, seed):
    rng = random.Random(seed)
    for _ in range(5):
        start = rng.randrange(len(text))
        damaged = text[:start] + rng.choice(["", "\n", '"', "{", "<", "=", " ", "é", "9" * 30]) + text[start + 3 :]
        parsed = parse(name, damaged)
        assert len(parsed.records) or parsed.problems


@each_snapshot
def test_joined_snapshots_count_each_machine_once_with_a_warning(name, text, expected):
    parsed = parse(name, text + text)
    assert nodes(parsed) == expected
    assert any("more than once" in problem.message for problem in parsed.problems)


def scontrol(state="IDLE", used=0, gres="(null)", tres="cpu=4"):
    line = f"NodeName=n1 CoresPerSocket=4 CPUAlloc={used} CPUTot=4 Gres={gres} State={state} CfgTRES={tres}\n"
    return parse("slurm_nodes", line)


@pytest.mark.parametrize(
    ("state", "used", "condition"),
    [
        ("ALLOCATED+", 4, "up"),
        ("IDLE+PLANNED+A_NEW_FLAG", 0, "up"),
        ("IDLE*", 0, "down"),
        ("ALLOCATED+NOT_RESPONDING", 4, "down"),
        ("MIXED+FAIL", 1, "draining"),
        ("ALLOCATED+MAINTENANCE", 4, "draining"),
        ("MAINT", 0, "planned_down"),
        ("IDLE+CLOUD+POWERED_DOWN", 0, "planned_down"),
        ("IDLE+POWER", 0, "asleep"),
        ("IDLE+NOT_RESPONDING+POWERING_DOWN", 0, "asleep"),
        ("DOWN+POWERED_DOWN", 0, "planned_down"),
        ("IDLE*#", 0, "up"),
    ],
)
def test_slurms_states(state, used, condition):
    parsed = scontrol(state, used)
    assert (nodes(parsed)[0][4], parsed.problems) == (condition, [])


@pytest.mark.parametrize(
    ("gres", "tres", "gpus"),
    [
        ("gpu:4(S:0,1),shard:gpu:400", "cpu=4", (4, None)),
        ("gpu:A100:2(S:0),gpu:1g.5gb:7(S:1),gpu:A100:1,mps:100", "cpu=4", (10, "1g.5gb=7,a100=3")),
        ("gpu:2080:8", "cpu=4", (8, "2080=8")),
        ("gpu,gpumem:no_consume:16G", "cpu=4", (1, None)),
        ("(null)", "cpu=4,gres/gpu:v100=2,gres/gpumem=8G", (2, "v100=2")),
    ],
)
def test_slurms_gpus(gres, tres, gpus):
    assert nodes(scontrol(gres=gres, tres=tres))[0][2:4] == gpus


def test_an_unknown_state_or_size_is_doubted():
    parsed = parse("lsf_hosts", BHOSTS.replace("closed_Full", "closed_New").replace("unavail", "ok"))
    assert [(each.severity, each.line) for each in parsed.problems] == [("warning", 3), ("warning", 6)]
    assert nodes(parsed)[1][4] == "up"


def test_lsf_hosts_whose_names_are_cut_alike_are_refused():
    assert "cut short" in parse("lsf_hosts", BHOSTS.replace("elm02", "elm01")).problems[0].message


def test_grid_engines_cores_are_limited_by_slots_and_a_host_without_queues_is_left_out():
    text = """\
HOSTNAME ARCH NCPU NSOC NCOR NTHR NLOAD MEMTOT MEMUSE SWAPTO SWAPUS
head     lx     8    1    8    8  0.1   16G    1G     0.0    0.0
fir1     lx    64    2   32   64  0.9   16G    1G     0.0    0.0
   all.q                BIP   0/32/32       a
"""
    assert nodes(parse("gridengine_hosts", text)) == [("fir1", 32, None, None, "up", "all.q", None)]


@pytest.mark.parametrize(("flag", "condition"), [("Offline", "asleep"), ("Absent", "down")])
def test_htcondor_machines_whose_ads_are_kept_are_down(flag, condition):
    ad = {"Machine": "m", "State": "Claimed", "Cpus": 4, "TotalCpus": 4.0, flag: True}
    assert nodes(parse("htcondor_status", json.dumps([ad])))[0][4] == condition


def test_htcondors_table_is_refused_with_the_command(site):
    said = site.command("add", REAL / "htcondor/status/table.txt", "--cluster", "c", status=1).err
    assert "condor_status -json -constraint 'SlotType" in said


def test_pbs_pros_json_is_dated_by_its_content(site):
    site.write("raw/c/pbs_nodes/nodes-2026-01-01.json", pro_json())
    assert site.read().rows("select distinct epoch(snapshot_at) from pbs_nodes") == [(at("2026-05-12"),)]
    assert site.problems() == []


@pytest.mark.parametrize(("slots", "lost"), [(1, 3), (2, 1), (3, 1)])
def test_an_htcondor_listing_that_stops_within_its_last_slot_is_rejected_whole(slots, lost):
    slot = 'Machine = "m{}"\nState = "Unclaimed"\nTotalCpus = 8.0\nTotalGPUs = 2\nTotalSlotCpus = 8\nUpdates = 15\n'
    whole = "\n".join(slot.format(number) for number in range(slots))
    assert len(nodes(parse("htcondor_status", whole))) == slots
    cut = "".join(whole.splitlines(keepends=True)[:-lost]) if slots < 3 else whole[:-2]
    assert is_rejected_whole(parse("htcondor_status", cut))


def test_scontrols_json_is_known_with_meta_first_and_refused_if_cut_off():
    (path,) = CASES.glob("odd_records/raw/scontrol_json/*/*")
    told = json.loads(path.read_text())
    text = json.dumps({"meta": told["meta"], "nodes": told["nodes"]}).encode()
    assert registry.detect(text).name == "slurm_nodes"
    assert parse_bytes("slurm_nodes", text, stamp=STAMP).records["node"].to_pylist() == ["g1", "n1", "n2"]
    assert "cut off" in parse_bytes("slurm_nodes", text[:-300], stamp=STAMP).problems[0].message


def test_qhosts_text_gives_a_hosts_limit_and_its_closed_slots():
    text = b"""HOSTNAME ARCH NCPU LOAD MEMTOT
n1 lx-amd64 64 1.00 251.0G
    Host Resource(s):      hc:slots=24.000000
   all.q                BIP   0/6/32        d
   short.q              BIP   0/2/4
"""
    (host,) = parse_bytes("gridengine_hosts", text, stamp=STAMP).records.to_pylist()
    assert (host["cores"], host["condition"], host["out_cores"]) == (32, "up", 22)
