import random
from datetime import UTC, datetime

import pytest

from corehours.formats.gridengine_qstat.reader import FORMAT
from tests.support.ledgers import Ledgers
from tests.support.matrices import matrix
from tests.support.sites import CASES, REAL, parse_bytes

QSTAT = Ledgers(FORMAT.name)
VARIANTS = REAL / "gridengine" / "variants"
TEXT = (VARIANTS / "qstat-ext-urg.txt").read_bytes()
XML = (VARIANTS / "qstat-ext-urg-r.xml").read_bytes()


def parse(data, zone="UTC"):
    data = data.encode() if isinstance(data, str) else data
    return parse_bytes("gridengine_qstat", data, zone, stamp="2026-12-25T12:00:00+00:00")


def column(parsed, name):
    return parsed.records[name].to_pylist()


def job(number=7, slots=10, start=None, cpu=None, tasks=None, queue="all.q@n01", name="sim", state="r"):
    fields = {"JB_job_number": number, "JB_name": name, "JB_owner": "ana", "JB_project": "laser", "state": state}
    fields |= {"JAT_start_time": start, "cpu_usage": cpu, "queue_name": queue, "slots": slots, "tasks": tasks}
    cells = "".join(f"<{tag}>{value}</{tag}>" for tag, value in fields.items() if value is not None)
    return f"<job_list>{cells}</job_list>\n"


def listing(*jobs):
    return f"<?xml version='1.0'?>\n<job_info><queue_info>\n{''.join(jobs)}</queue_info><job_info/></job_info>\n"


def snapshot(stamp, *jobs):
    return {f"{stamp}Z.xml": listing(*jobs) if jobs else ""}


def hours(ledger):
    return pytest.approx(dict(ledger.rows("select month, sum(core_seconds) / 3600 from usage group by 1")))


@pytest.mark.parametrize(
    "name", ["ext-f-xml.xml", "ext-gd.txt", "ext-r-xml.xml", "ext-r.txt", "ext-urg-pri.txt", "xml.xml"]
)
def test_every_layout_of_one_moment_has_the_same_slots_and_tasks(name):
    parsed = parse((VARIANTS / f"qstat-{name}").read_bytes())
    plain = parse((VARIANTS / "qstat.txt").read_bytes())
    assert not parsed.problems
    assert sum(row["job_slots"] for row in parsed.records.to_pylist() if row["queue"]) == 20
    assert sum(column(parsed, "task_count")) == sum(column(plain, "task_count"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((name, "-g t") for name in ("qstat-ext-gt.txt", "qstat-ext-gt-xml.xml")),
        *((name, "-g c") for name in ("qstat-gc-ext.txt", "qstat-gc-xml.xml")),
        ("qstat-ext-f.txt", "-f as text"),
    ],
)
def test_other_layouts_are_refused_by_name(name, cause):
    parsed = parse((VARIANTS / name).read_bytes())
    (problem,) = parsed.problems
    assert cause in problem.message and "use qstat -ext" in problem.message
    assert not parsed.summary.covers


def test_text_and_xml_agree():
    text, xml = parse(TEXT, "Europe/Paris"), parse(XML, "Europe/Paris")
    for name in ("job_number", "user_name", "project", "state", "queue", "slots", "cpu_seconds", "submitted_at"):
        assert column(text, name) == column(xml, name)
    assert column(text, "started_at") == column(xml, "started_at")
    assert column(xml, "started_at")[0] == datetime(2026, 12, 25, 10, 34, 19, tzinfo=UTC)
    assert column(xml, "hard_requests") == [[], [("gpu", "1")], []]
    assert column(xml, "granted_pe") == ["smp", "smp", None]


def test_wide_values_push_a_row_to_the_right():
    parsed = parse((CASES / "qstat/raw/wide_values/gridengine_qstat/2005-04-01T020000Z.txt").read_bytes())
    assert column(parsed, "cpu_seconds") == [427474, 10630923, None]
    assert column(parsed, "tickets") == [3333, 101666, 0]
    assert column(parsed, "slots") == [1, 16, 2]
    assert column(parsed, "task_count") == [1, 1, 5]


def test_a_waiting_jobs_class_is_no_queue():
    header = "job-ID prior name user state submit/start at queue jclass slots ja-task-ID\n---\n"
    rows = f"1 0.5 a ana r 2026-12-25 10:00:00 all.q@n1 big 4\n2 0.5 b ana qw 2026-12-25 10:00:00{' ' * 32}big 4\n"
    parsed = parse(header + rows)
    assert (column(parsed, "queue"), column(parsed, "job_class")) == (["all.q@n1", None], ["big", "big"])


def test_slots_add_up_over_queue_instances_but_not_over_joined_copies():
    lists = [f"<Queue-List><name>q@n{n}</name>{job(slots=n, queue=None)}</Queue-List>" for n in (2, 3)]
    parsed = parse(listing(*lists) * 2)
    assert column(parsed, "job_slots") == [5] * 4
    assert column(parsed, "queue") == ["q@n2", "q@n3"] * 2


@pytest.mark.parametrize("data", [b"", b"\n", b"$ qstat -ext\n", listing(), b"$ qstat -xml\n" + listing().encode()])
def test_an_idle_cluster_is_a_snapshot(data):
    parsed = parse(data)
    assert parsed.summary.covers and not parsed.problems


@pytest.mark.parametrize(
    "data",
    [
        "error: commlib error: got select error (Connection refused)\n",
        TEXT[:100],
        TEXT[: TEXT.index(b"gpu2x1") + 60],
        XML[: XML.index(b"gpu2x1")],
        XML[: XML.index(b"</queue_info>")],
        '<!DOCTYPE a [<!ENTITY b "c">]>\n' + listing(job(name="&b;")),
        listing("<a>" * 40 + "</a>" * 40),
        listing(job(slots="many")),
    ],
    ids=["error", "header", "row", "job", "document", "entity", "depth", "unreadable"],
)
def test_a_failed_capture_is_no_snapshot(data):
    parsed = parse(data)
    assert [problem.severity for problem in parsed.problems] == ["rejected"]
    assert not parsed.summary.covers and not len(parsed.records)


@pytest.mark.parametrize(
    "bad",
    [
        job(name="a<b"),
        job(name="a&b"),
        job(start="noon"),
        job(queue=None),
        job(tasks="1-9999999999:1", queue=None, state="qw"),
        job().replace("</job_list>", ""),
    ],
)
def test_a_bad_job_costs_no_other(bad):
    parsed = parse(listing(job(1, name="a&amp;b>"), bad, job(2)))
    assert column(parsed, "job_name") == ["a&b>", "sim"]
    assert column(parsed, "source_line") == [3, 5]
    assert [(problem.line, problem.severity) for problem in parsed.problems] == [(4, "rejected")]


def test_a_row_with_moved_words_is_rejected():
    parsed = parse(TEXT.replace(b"gpu2x1", b"gp 2x1"))
    assert column(parsed, "job_number") == [9999998, 6]
    assert [problem.line for problem in parsed.problems] == [4]


@pytest.mark.parametrize("data", [TEXT, XML], ids=["text", "xml"])
def test_joined_listings_warn_only_if_they_differ(data):
    assert not parse(data + b"\n" + data.rstrip()).problems
    (problem,) = parse(data + data.replace(b"9999998", b"9999997")).problems
    assert problem.severity == "warning"


@pytest.mark.parametrize("data", [TEXT, XML], ids=["text", "xml"])
@pytest.mark.parametrize("seed", matrix(range(1, 6)))
def test_damage_never_crashes(data, seed):
    chance = random.Random(seed)
    for _ in range(30):
        at = chance.randrange(len(data))
        parsed = parse(data[:at] + chance.randbytes(chance.randrange(3)) + data[at + chance.choice([1, 30, 9999]) :])
        assert parsed.problems or parsed.summary.covers


def test_excerpt_is_the_whole_job():
    lines = XML.decode().split("\n")
    assert FORMAT.excerpt(lines, 3)[-1].strip() == "</job_list>"
    assert len(FORMAT.excerpt((VARIANTS / "qstat-ext-r.txt").read_text().split("\n"), 2)) == 7


def test_a_late_snapshot_changes_the_next_month_too(site):
    site.write("raw/c/gridengine_qstat/20240331T200000Z.xml", listing(job(cpu=0)))
    site.write("raw/c/gridengine_qstat/20240401T040000Z.xml", listing(job(slots=20, cpu=3600)))
    assert hours(site.read()) == {"2024-03": 80, "2024-04": 80}
    site.write("raw/c/gridengine_qstat/20240331T220000Z.xml", listing(job(8, slots=1)))
    assert hours(site.read()) == {"2024-03": 10 + 1 + 2, "2024-04": 1 + 60}


@QSTAT.given(snapshot("20240131T180000", job(1, slots=1)), snapshot("20240401T020000", job(2, slots=10)))
def test_half_an_interval_is_at_most_twelve_hours(ledger):
    assert hours(ledger) == {"2024-01": 6, "2024-02": 6, "2024-03": 100, "2024-04": 20}


@QSTAT.given(
    snapshot("20240331T120000", job(start="2024-03-31T10:00:00")),
    *(snapshot(f"20240331T{hour}0000", job(8, slots=0)) for hour in (14, 16, 18)),
    snapshot("20240401T020000", job(start="2024-03-31T10:00:00")),
)
def test_a_start_before_earlier_snapshots_counts_no_time_twice(ledger):
    assert hours(ledger) == {"2024-03": 140, "2024-04": 20}


@QSTAT.given(
    snapshot("20240331T220000", job(cpu=3600)), snapshot("20240331T230000"), snapshot("20240401T010000", job(cpu=10800))
)
def test_an_empty_capture_between_sightings_is_doubted(ledger):
    assert hours(ledger) == {"2024-03": 5, "2024-04": 10}
    ((severity, _, message),) = ledger.problems()
    assert severity == "warning" and "empty" in message
    assert ledger.value("select sum(cpu_seconds) / 3600 from usage") == pytest.approx(2)


@QSTAT.given(dict.fromkeys(("20240301T000000Z.xml", "20240301T010000Z.xml"), listing(job(tasks=1), job(tasks=2)) * 2))
def test_tasks_count_once_each(ledger):
    assert hours(ledger) == {"2024-03": 20}


GPU = b'<hard_request name="gpu" resource_contribution="0.000000">1</hard_request>'
MEMORY_AND_TYPE = b'<hard_request name="h_vmem">4G</hard_request><hard_request name="gpu_type">A100</hard_request>'


@QSTAT.given({"2026-12-25T120000Z.xml": XML.replace(GPU, GPU + MEMORY_AND_TYPE)})
def test_hard_requests_give_gpus_and_memory(ledger):
    shares = "gpu_type, gpu_seconds / core_seconds, memory_gib_seconds / core_seconds"
    assert ledger.rows(f"select {shares} from usage order by gpu_type nulls first") == [
        (None, None, None),
        ("a100", 1, 4),
    ]


def asking(*requests):
    """Two snapshots, an hour apart, of a job of 10 slots."""
    elements = "".join(f'<{tag} name="{name}">{value}</{tag}>' for tag, name, value in requests)
    text = listing(job().replace("</job_list>", f"{elements}</job_list>"))
    return dict.fromkeys(("20240301T000000Z.xml", "20240301T010000Z.xml"), text)


@QSTAT.given(
    asking(("slave_hard_request", "gpu", 1), ("hard_request", "h_vmem", "1G"), ("master_hard_request", "h_vmem", "8G"))
)
def test_a_request_for_one_scope_counts_for_its_slots(ledger):
    assert ledger.rows("select sum(gpu_seconds) / 3600, sum(memory_gib_seconds) / 3600 from usage") == [(9, 8 + 9)]


@QSTAT.given(asking(("hard_request", "gpu", "true")))
def test_an_unknown_number_of_gpus_is_null_and_a_problem(ledger):
    assert ledger.rows("select distinct gpu_seconds from usage") == [(None,)]
    assert ledger.rows("select distinct code from problems") == [("gpus_unknown",)]


@pytest.mark.parametrize("stars", ["*", "*" * 12])
@pytest.mark.parametrize(("shown", "name"), [("ana", "user_name"), ("laser", "project")])
def test_stars_are_no_name(stars, shown, name):
    parsed = parse(listing(job(1), job(2).replace(f">{shown}<", f">{stars}<"), job(3, name=stars)))
    assert (column(parsed, name), column(parsed, "is_masked")) == ([shown, None, shown], [False, True, False])


MASKED = job(start="2024-03-31T20:00:00").replace(">ana<", ">***<")


@QSTAT.given(snapshot("20240401T010000", MASKED) | snapshot("20240401T020000", MASKED))
def test_masked_jobs_keep_their_hours_with_one_problem_in_each_month(ledger):
    assert hours(ledger) == {"2024-03": 40, "2024-04": 20}
    assert ledger.rows("select month, code from problems order by 1") == [
        ("2024-03", "names_masked"),
        ("2024-04", "names_masked"),
    ]
