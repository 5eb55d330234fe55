"""Exports other than the recommended one."""

import gzip
import json
import re

import pytest

from corehours.formats import registry
from corehours.formats.slurm_sacct.reader import FORMAT
from tests.formats.test_slurm_sacct import ZONE, column, problems, real
from tests.support.clusters import SharedSite
from tests.support.ledgers import Ledgers
from tests.support.sites import CASES, parse_bytes

SACCT, SITE = Ledgers("slurm_sacct"), SharedSite()
MAIN = ("job_id", "user_name", "account", "submitted_at", "started_at", "ended_at", "elapsed_seconds", "cpus", "state")
DOCUMENT = gzip.decompress(real("jobs_first_day.json.gz"))


def parse(text, zone="Europe/Berlin"):
    return parse_bytes("slurm_sacct", text.encode() if isinstance(text, str) else text, zone)


def jobs(parsed, names=MAIN):
    return [[row[name] for name in names] for row in parsed.records.to_pylist() if not row["is_step"]]


def test_real_json_gives_the_same_jobs_as_columns():
    names = (*MAIN, "job_id_raw", "slurm_cluster", "partition", "qos", "unix_group", "eligible_at", "nodes", "gpus")
    names += ("typed_gpus", "billing", "alloc_mem_bytes", "time_limit_seconds", "node_list", "reservation", "exit_code")
    parsed = parse(DOCUMENT)
    in_columns = jobs(parse(gzip.decompress((CASES / "tres/raw/birch/slurm_sacct/jobs.psv.gz").read_bytes())), names)

    assert (registry.detect(DOCUMENT), parsed.problems) == (FORMAT, [])
    assert parsed.summary.records == len(json.loads(DOCUMENT)["jobs"])
    assert [each for each in jobs(parsed, names) if each not in in_columns] == []


def twice_in_segments(indent):
    return SITE.of({"slurm_sacct/jobs": json.dumps(json.loads(DOCUMENT), indent=indent) * 2}, segment_bytes=7000)


@pytest.mark.parametrize("cluster", [twice_in_segments(indent=None), twice_in_segments(indent=2)])
def test_json_may_be_cut_into_segments_and_joined(cluster):
    listed = json.loads(DOCUMENT)["jobs"]

    held = sum(each["time"]["elapsed"] * each["tres"]["allocated"][0]["count"] for each in listed)
    assert sum(cluster.hours().values()) * 3600 == pytest.approx(held)
    assert (cluster.problems(), cluster.counts()["duplicate"]) == ([], len(listed))


@pytest.mark.parametrize(("good", "bad"), [(b'"qos": ', b'"qos" '), (b'"steps": [', b'"steps": [1')])
def test_a_damaged_job_in_json_costs_only_itself(good, bad):
    whole, parsed = parse(DOCUMENT), parse(DOCUMENT.replace(good, bad, 1))

    assert (problems(parsed), jobs(parsed)) == ([(column(whole, "source_line")[0], "rejected")], jobs(whole)[1:])


def test_a_name_in_json_need_not_be_utf8():
    assert column(parse(DOCUMENT.replace(b'"run"', b'"caf\xe9"')), "job_name")[0] == "caf\\xe9"


def test_excerpt_of_json_is_the_whole_job():
    lines = DOCUMENT.decode().splitlines()
    excerpt = FORMAT.excerpt(lines, column(parse(DOCUMENT), "source_line")[1] - 1)

    assert json.loads("".join(excerpt).rstrip(",")) == json.loads(DOCUMENT)["jobs"][1]


def wrapped(number):
    return {"set": number is not None, "infinite": False, "number": number or 0}


def from_json(**changes):
    job = json.loads(DOCUMENT)["jobs"][0]
    parsed = parse(json.dumps({"jobs": [job | changes | {"time": job["time"] | changes.get("time", {})}]}))
    assert parsed.problems == []
    return parsed.records.to_pylist()


@pytest.mark.parametrize(
    ("changes", "name", "value"),
    [
        ({"array": {"job_id": 990, "task_id": 0}}, "job_id", "990_0"),
        ({"array": {"job_id": 990, "task_id": wrapped(3)}}, "job_id", "990_3"),
        ({"array": {"job_id": 990, "task_id": wrapped(None), "task": "4-9%2"}}, "job_id", "990_[4-9%2]"),
        ({"het": {"job_id": 999, "job_offset": wrapped(1)}}, "job_id", "999+1"),
        ({"state": {"current": ["PENDING", "REQUEUED"]}}, "state", "REQUEUED"),
        ({"time": {"limit": wrapped(90)}}, "time_limit_seconds", 5400),
        ({"time": {"limit": {"set": False, "infinite": True, "number": 0}}}, "time_limit_seconds", None),
        ({"time": {"limit": 2**32 - 1}}, "time_limit_seconds", None),
        ({"time": {"start": None, "elapsed": 0}}, "started_at", None),
        ({"time": {"end": 0}, "state": {"current": ["RUNNING"]}}, "ended_at", None),
        ({"exit_code": {"return_code": wrapped(None), "signal": {"id": wrapped(9)}}}, "exit_signal", 9),
        ({"tres": {"allocated": [{"type": "energy", "name": "", "count": -2}]}}, "energy_joules", None),
        ({"wckey": {"wckey": "*ice"}}, "wckey", "ice"),
    ],
)
def test_json_of_every_version(changes, name, value):
    assert from_json(**changes)[0][name] == value


def test_a_start_in_json_that_is_really_the_submission_is_mended():
    (job,) = from_json()

    assert from_json(time={"start": int(job["submitted_at"].timestamp())}) == [job]


@pytest.mark.parametrize("step_id", ["batch", 0xFFFFFFFB, {"job_id": 1000, "step_id": "batch"}, "1000.batch"])
def test_steps_in_json_give_cpu_time_and_peak_memory(step_id):
    times = {"start": wrapped(1769925600), "end": wrapped(1769925700), "elapsed": 100}
    step = {
        "step": {"id": step_id, "name": "batch"},
        "time": times | {"total": {"seconds": 4000, "microseconds": 500_000}},
        "tres": {"requested": {"total": [{"type": "mem", "name": "", "count": 2**30}]}},
    }
    job, batch = from_json(steps=[step])

    assert (job["total_cpu_seconds"], job["peak_memory_bytes"], batch["job_id"]) == (4000.5, 2**30, "1000.batch")


def xdmod(number, resources, qos="", name="a|b"):
    times = "|".join(f"2025-03-10T{hour:02}:00:00" for hour in (7, 7, 8, 10))
    return (
        f"{number}|{number}|kiln|main|{qos}geo|staff|30|ada|20|{times}|02:00:00|0:0|COMPLETED|1|8|8|1Gc|{resources}|"
        f"04:00:00|n01|{name}\n"
    )


@pytest.mark.parametrize("name", ["sim", "a|b", "two\nlines"])
def test_every_order_of_xdmod_is_read_even_in_one_file(name):
    asked, held = "cpu=8,node=1", "cpu=8,gres/gpu=2,node=1"
    orders = [f"|{asked}", f"gpu:2|{asked}", f"gpu:2|{asked}|{held}", f"|{asked}|{held}", f"{asked}|{held}"]
    text = "".join(xdmod(number, each, name=name) for number, each in enumerate(orders))
    parsed = parse(text + xdmod(9, f"{asked}|{held}", "high|", name))

    assert column(parsed, "gpus") == [None, None, 2, 2, 2, 2]
    assert ["no GPU-hours" in each.message for each in parsed.problems] == [True]
    assert jobs(parsed, ("account", "req_tres", "node_list", "job_name")) == [["geo", asked, "n01", name]] * 6
    assert {each.hour for each in column(parsed, "started_at")} == {8}
    assert column(parsed, "source_line") == [1 + row * (1 + name.count("\n")) for row in range(6)]


@SACCT.given("root@head:~# sacct -nP\n" + xdmod(1, "cpu=8|cpu=8"))
def test_one_xdmod_record_below_a_prompt_is_read(ledger):
    assert (ledger.hours(), ledger.problems()) == ({("2025-03", "geo"): 16}, [])


def test_real_fixed_width_output_gives_the_same_jobs():
    parsed = parse(real("export1/fields_fixed_width.txt"), ZONE)

    names = [name for name in MAIN if name not in ("job_id", "elapsed_seconds")]  # two jobs ran on between the exports
    assert jobs(parsed, names) == jobs(parse(real("export1/alloc_epoch.psv")), names)
    assert [each.message for each in parsed.problems if each.severity == "warning"] == [
        "values of AllocTRES are cut short, and their jobs are counted without them; export with --parsable2"
    ]
    assert set(column(parsed, "billing")) == {None}


WIDTHS = {"JobID": -10, "User": 6, "Account": 7, "Submit": 10, "Start": 10, "End": 10, "Elapsed": 8, "State": 10}
WIDTHS |= {"MaxRSS": 6, "NCPUS": 6}


def fixed(*cells):
    def padded(cell, width):
        cell = cell if len(cell) <= abs(width) else cell[: abs(width) - 1] + "+"
        return cell.rjust(width) if width > 0 else cell.ljust(-width)

    return "".join(padded(*each) + " " for each in zip(cells, WIDTHS.values(), strict=True)) + "\n"


def fixed_job(job_id, user="ada", account="geo", state="COMPLETED", rss=""):
    return fixed(job_id, user, account, "1741593000", "1741593600", "1741597200", "01:00:00", state, rss, "128")


FIXED_HEADER = fixed(*WIDTHS) + re.sub(r"\w", "-", fixed(*("x" * abs(width) for width in WIDTHS.values())))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (fixed_job("2", user="adalovelace"), "User is cut short"),
        (fixed_job("2", account="geophysics"), "Account is cut short"),
        (fixed_job("12345678_123"), "JobID is cut short"),
        (fixed_job("2")[:-3] + "\n", "does not fit"),
        (fixed_job("2").replace("01:00:00", "100-01:00:00"), "does not fit"),
    ],
    ids=["user", "account", "id", "torn", "shifted"],
)
def test_a_fixed_width_line_that_lost_a_needed_value_is_rejected(line, cause):
    parsed = parse(FIXED_HEADER + fixed_job("1") + line + fixed_job("3"))

    assert (problems(parsed), column(parsed, "job_id")) == ([(4, "rejected")], ["1", "3"])
    assert cause in parsed.problems[0].message


@SACCT.given(
    FIXED_HEADER
    + fixed_job("1234567", state="OUT_OF_MEMORY")
    + fixed_job("1234567.batch", user="", rss="2G")
    + "".join(fixed_job(number, state="CANCELLED by 20") for number in "23456"),
    segment_bytes=400,
)
def test_states_and_steps_that_fixed_width_cut_are_still_read(ledger):
    assert ledger.rows("select state, peak_memory_gib, sum(cores) from jobs group by all order by all") == [
        ("CANCELLED", None, 640),
        ("OUT_OF_MEMORY", 2, 128),
    ]
    assert ledger.problems() == []
