"""What `collect` fetches beside the jobs, in the past, and a second time."""

import json
import sys

import dagster as dg
import pytest

from corehours.orchestration.build import build_definitions
from scripts.invented import at
from tests.support.sites import REAL

DAY = 86400
NOW = at("2026-12-30")
HEADER = "JobID|User|Account|Submit|Start|End|ElapsedRaw|State|NCPUS"

# Answers as sacct does: the jobs in a window, which may be too wide unless jobs are named.
SACCT = """
told = dict(zip(arguments, arguments[1:]))
start, end = (datetime.fromisoformat(told[name]).timestamp() for name in ("--starttime", "--endtime"))
if "--jobs" not in told and end - start > scene.get("widest", 1e12):
    sys.exit("sacct: error: Too wide of a date range in query")
if end - start > scene.get("quick", 1e12):
    __import__("time").sleep(60)
if start >= scene.get("fails_from", 1e12):
    sys.exit("sacct: error: Problem talking to the database")
print(scene["header"])
for number, started, ended in scene["jobs"]:
    if started < end and (ended or end) >= start and str(number) in told.get("--jobs", str(number)).split(","):
        lasted, state = (ended or scene["now"]) - started, "COMPLETED" if ended else "RUNNING"
        print(number, "wren", "orchid", started, started, ended or "Unknown", lasted, state, 1, sep="|")
"""
SACCTMGR = f"""
if "config" in arguments:
    print("PrivateData = none\\nSlurmDBD configuration:\\nPrivateData =", scene.get("private", "none"))
    print("SLURMDBD_VERSION =", scene.get("version", "25.11.1"))
    sys.exit()
if "user" in arguments:
    print(scene.get("coordinates", "") if "withcoord" in arguments else scene["level"])
    sys.exit()
names = {{"events": "events", "reservations": "reservations", "associations": "centre_associations"}}
file = names[arguments[arguments.index("show") + 1]]
print("demo\\n" if "--noheader" in arguments else open(f"{REAL}/slurm/capacity/{{file}}.psv").read(), end="")
"""


class Scheduler:
    """Stand-ins, which are the only programs on the path."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.set(jobs=[])

    def program(self, name, body):
        (self.folder / name).write_text(
            f"#!{sys.executable} -S\nimport json, sys\nfrom datetime import datetime\narguments = sys.argv[1:]\n"
            f"print(*arguments, file=open('{self.folder}/{name}.calls', 'a'), flush=True)\n"
            f"scene = json.load(open('{self.folder}/scene'))\n{body}\n"
        )
        (self.folder / name).chmod(0o755)

    def replay(self, name, file):
        self.program(name, f"print(open('{REAL / file}').read(), end='')")

    def set(self, **scene):
        (self.folder / "scene").write_text(json.dumps(scene | {"header": HEADER, "now": int(NOW)}))

    def calls(self, name):
        path = self.folder / f"{name}.calls"
        return [call for call in path.read_text().splitlines() if call != "show config"] if path.exists() else []


@pytest.fixture
def scheduler(tmp_path, monkeypatch, site):
    made = Scheduler(tmp_path / "programs")
    made.program("sacct", SACCT)
    made.program("sacctmgr", SACCTMGR)
    made.replay("scontrol", "slurm/capacity/scontrol_oneliner.txt")
    monkeypatch.setenv("PATH", str(made.folder))
    monkeypatch.setenv("COREHOURS_NOW", "2026-12-30T00:00:00Z")
    configure(site, '{ format = "slurm_sacct" }')
    return made


def configure(site, sources):
    site.write("corehours.toml", f"[clusters.demo]\nsources = [{sources}]")


def formats(printed):
    return [line.split("/")[2] for line in printed.out.split()]


def hourly_jobs(days):
    return [(day, int(NOW - day * DAY), int(NOW - day * DAY + 3600)) for day in range(1, days)]


def test_one_source_fetches_jobs_and_capacity(site, scheduler):
    printed = site.command("collect")
    tables = ["slurm_sacct", "slurm_events", "slurm_reservations", "slurm_associations", "slurm_nodes"]
    assert (formats(printed), printed.err, site.read().problems()) == (tables, "", [])
    assert [site.value(f"select count(*) from {name}") for name in tables[1:]] == [6, 2, 22, 7]
    events, _, reservations, _, associations = scheduler.calls("sacctmgr")
    assert "start=2000-01-01" in events or "start=1999-12-31" in events
    assert "clusters=demo" in reservations
    assert "clusters=demo" in associations


def test_snapshots_beside_the_jobs_are_not_taken_every_time(site, scheduler, monkeypatch):
    taken = []
    for time in ("00:00", "00:10", "01:00", "23:30"):
        monkeypatch.setenv("COREHOURS_NOW", f"2026-12-30T{time}:00Z")
        taken.append(formats(site.command("collect"))[3:])
    both = ["slurm_associations", "slurm_nodes"]
    assert taken == [both, [], ["slurm_nodes"], both]


@pytest.mark.parametrize(
    ("source", "program", "file", "companion", "hosts"),
    [
        ("gridengine_qstat", "qstat", "gridengine/variants/qstat-xml.xml", "qhost", "gridengine/hosts/qhost_F_j.xml"),
        (
            "htcondor_userprio",
            "condor_userprio",
            "htcondor/userprio/00_empty.long.txt",
            "condor_status",
            "htcondor/status/collected.json",
        ),
    ],
)
def test_other_schedulers_have_their_companions(site, scheduler, source, program, file, companion, hosts):
    scheduler.replay(program, file)
    scheduler.replay(companion, hosts)
    configure(site, f'{{ format = "{source}" }}')
    assert (site.root / site.command("collect").out.split()[1]).read_bytes() == (REAL / hosts).read_bytes()


@pytest.mark.parametrize("body", ["sys.exit('no controller')", "print('No nodes in the system')", "pass"])
def test_a_companion_that_fails_only_warns(site, scheduler, body):
    scheduler.program("scontrol", body)
    (scheduler.folder / "sacctmgr").unlink()
    scheduler.set(jobs=hourly_jobs(3))
    printed = site.command("collect")
    assert (formats(printed), printed.err.count("Warning: demo: "), len(site.versions("raw"))) == (
        ["slurm_sacct"],
        4,
        1,
    )


def test_a_sites_own_command_or_listing_has_no_companion(site, scheduler):
    configure(site, '{ format = "slurm_sacct", command = ["scontrol"] }')
    assert formats(site.command("collect")) == ["slurm_sacct"]
    configure(site, '{ format = "slurm_sacct" }, { format = "slurm_nodes", path = "x" }, { format = "slurm_events" }')
    expected = ["slurm_sacct", "slurm_reservations", "slurm_associations", "slurm_events"]
    assert formats(site.command("collect")) == expected


def test_the_scheduled_job_fetches_companions_too(site, scheduler):
    with dg.DagsterInstance.ephemeral() as instance:
        assert build_definitions(site.site).resolve_job_def("collect").execute_in_process(instance=instance).success
    assert len(site.versions("raw")) == 5


def test_a_window_that_slurm_refuses_is_narrowed(site, scheduler):
    scheduler.set(jobs=hourly_jobs(40), widest=14 * DAY)
    site.command("collect")
    assert (site.read().value("select count(*) from jobs"), len(scheduler.calls("sacct"))) == (39, 2 + 4)


def test_narrowing_stops_at_an_hour(site, scheduler):
    scheduler.set(jobs=[], widest=60)
    assert "Too wide" in site.command("collect", status=1).err
    assert site.versions("raw") == {}


@pytest.mark.parametrize("is_new_site", [True, False])
def test_history_is_fetched_in_windows_and_resumed(site, scheduler, is_new_site):
    scheduler.set(jobs=hourly_jobs(200))
    if not is_new_site:
        site.command("collect")
    scheduler.set(jobs=hourly_jobs(200), fails_from=at("2026-09-01"))
    assert formats(site.command("collect", "--since", "2026-06-01", status=1)) == ["slurm_sacct"] * 3

    scheduler.set(jobs=hourly_jobs(200))
    asked = len(scheduler.calls("sacct"))
    site.command("collect", "--since", "2026-06-01")
    starts = [call.partition("--starttime ")[2][:10] for call in scheduler.calls("sacct")[asked:]]
    assert (len(starts), min(starts)[:9]) == (3, "2026-09-2")  # from the window that failed
    assert site.read().rows("select count(*), sum(wall_seconds) from jobs") == [(199, 199 * 3600)]
    assert formats(site.command("collect", "--since", "2026-06-01")).count("slurm_sacct") == 1


def test_since_needs_a_past_day_and_a_command_with_a_window(site, scheduler):
    assert "between 1990 and today" in site.command("collect", "--since", "2027-06-01", status=2).err
    configure(site, '{ format = "slurm_nodes" }')
    assert "--since does nothing" in site.command("collect", "--since", "2026-06-01").err


def test_a_runaway_job_is_corrected_once_it_is_fixed(site, scheduler):
    started = int(NOW - 100 * DAY)
    scheduler.set(jobs=[(7, started, None), (8, int(NOW - 3600), None), (9, int(NOW - DAY), int(NOW))])
    site.command("collect")
    assert site.read().value("select sum(core_hours) from group_hours") == 2400 + 1 + 24

    scheduler.set(jobs=[(7, started, started + 7200), (8, int(NOW - 3600), None)], widest=2 * DAY)
    site.command("collect")
    assert scheduler.calls("sacct")[-1].endswith("--jobs 7,8")
    assert site.read().value("select sum(core_hours) from group_hours") == 2 + 1 + 24


PENDING = """
import os
print("JobID|User|Account|Submit|Eligible|Start|End|ElapsedRaw|State|NCPUS")
for name, eligible, ended in scene["asked" if "--jobs" in arguments else "listed"]:
    state = "PENDING" if ended == "Unknown" else "CANCELLED"
    name = name if os.environ.get("SLURM_BITSTR_LEN") == "0" else name[:3]
    print(name, "wren", "orchid", scene["submitted"], eligible, "None", ended, 0, state, 1, sep="|")
"""


def test_pending_jobs_that_vanish_are_asked_for_again(site, scheduler):
    submitted = int(NOW - DAY)
    scheduler.program("sacct", PENDING)
    pending = {name: (name, submitted, "Unknown") for name in ("4", "5_[1-3]", "6", "7_[1-9]", "7_[2-9]")}
    scheduler.set(submitted=submitted, listed=list(pending.values())[:4])
    site.command("collect")
    assert site.read().value("select sum(jobs_still_waiting) from queue_waits") == 14

    cancelled = [(name, "Unknown", int(NOW)) for name in ("4", "5_[1-3]")]
    scheduler.set(submitted=submitted, listed=[pending["6"], pending["7_[2-9]"]], asked=cancelled)
    site.command("collect")
    assert sorted(scheduler.calls("sacct")[-1].split("--jobs ")[1].split(",")) == ["4", "5"]
    assert site.read().value("select sum(coalesce(tasks, 1)) from jobs where state = 'CANCELLED'") == 4


@pytest.mark.parametrize(
    ("private", "level", "status"), [("jobs,usage", "None", 1), ("jobs", "Operator", 0), ("usage", "", 0)]
)
def test_nothing_is_filed_where_slurm_hides_other_peoples_jobs(site, scheduler, private, level, status):
    scheduler.set(jobs=hourly_jobs(3), private=private, level=level)
    printed = site.command("collect", status=status)
    assert ("AdminLevel=Operator" in printed.err, any(site.root.glob("raw/demo/slurm_sacct/*/*/*"))) == (
        status,
        not status,
    )


@pytest.mark.parametrize(
    ("scene", "status"),
    [
        ({"jobs": []}, 1),
        ({"jobs": [], "version": ""}, 1),
        ({"jobs": [], "level": "Operator"}, 0),
        ({}, 0),
        ({"coordinates": "orchid"}, 1),
    ],
    ids=["sees no job", "no version", "operator", "sees another's job", "coordinator"],
)
def test_a_slurm_that_does_not_tell_its_private_data_must_show_other_peoples_jobs(site, scheduler, scene, status):
    scheduler.set(**{"jobs": hourly_jobs(3), "version": "26.05.0", "level": "None"} | scene)
    site.command("collect", status=status)
    assert any(site.root.glob("raw/demo/slurm_sacct/*/*/*")) == (not status)


def test_a_database_that_is_down_is_not_taken_for_a_lack_of_rights(site, scheduler):
    (scheduler.folder / "sacctmgr").unlink()
    scheduler.set(jobs=[], fails_from=0)
    assert "Problem talking to the database" in site.command("collect", status=1).err


def test_hidden_events_are_not_filed_as_a_cluster_that_never_failed(site, scheduler):
    scheduler.set(jobs=[], private="events", level="None")
    printed = site.command("collect")
    assert ("slurm_events" in formats(printed), "PrivateData hides events" in printed.err) == (False, True)


def test_a_window_that_times_out_is_narrowed(site, scheduler):
    configure(site, '{ format = "slurm_sacct", timeout_seconds = 2 }')
    scheduler.set(jobs=hourly_jobs(40), quick=11 * DAY)
    assert formats(site.command("collect")).count("slurm_sacct") == 4
    assert site.read().value("select count(*) from jobs") == 39
