import pytest

from corehours.formats import registry
from tests.support.clusters import SharedSite
from tests.support.ledgers import Ledgers
from tests.support.sites import parse_bytes

SWF, SITE = Ledgers("swf"), SharedSite()
MARCH, APRIL = 1709251200, 1711929600


def header(origin=MARCH):
    return f"; Version: 2.2\n; UnixStartTime: {origin}\n;\n; MaxProcs: 8\n"


def job(number=1, submit=0, wait=0, run=3600, processors=2, status=1, group=7):
    return f"  {number} {submit}\t{wait} {run} {processors} 1800.5 -1 -1 -1 -1 {status} 3 {group} -1 1 -1 -1 -1\n"


def parse(text):
    return parse_bytes("swf", text.encode())


def test_times_count_from_the_origin():
    parsed = parse(header() + job(submit=10, wait=5, run=20.5))
    (row,) = parsed.records.to_pylist()

    assert [row[f"{step}_at"].timestamp() - MARCH for step in ("submitted", "started", "ended")] == [10, 15, 35.5]
    assert (row["used_memory_kb"], row["source_line"], parsed.summary.capacity) == (None, 5, [(MARCH, 8)])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("; MaxProcs: 8\n" + job(), "; UnixStartTime:"), (job(), "; UnixStartTime:"), (job()[:-1] + " a\n", "over 18")],
)
def test_a_trace_without_an_origin_is_refused(text, cause):
    (problem,) = parse(text).problems

    assert registry.detect(text.encode()).name == "swf"
    assert cause in problem.message


@pytest.mark.parametrize("bad", [job()[:20] + "\n", job(run="x"), job(run="nan"), job(submit=-1), job(processors=1.5)])
def test_a_bad_line_is_rejected_alone(bad):
    parsed = parse(header() + job(2) + bad + "\n; a note\n" + job(3)[:-1])

    assert [(problem.line, problem.severity) for problem in parsed.problems] == [(6, "rejected")]
    assert parsed.records["job_number"].to_pylist() == [2, 3]


def test_a_joined_trace_does_not_borrow_the_origin_before_it():
    parsed = parse(header() + job(1) + "; MaxProcs: 4\n" + job(2))

    assert (parsed.summary.records, parsed.summary.rejected) == (1, 1)


WITH_UNKNOWNS = header() + job(1) + job(2, wait=-1, group=-1) + job(3, run=-1, status=5) + job(4, processors=-1)


@SITE.given({"swf/joined.swf": WITH_UNKNOWNS + WITH_UNKNOWNS[:-1] + header(APRIL) + job(1)}, segment_bytes=150)
def test_joined_traces_and_unknown_values(cluster):
    assert cluster.hours() == {("2024-03", "7"): 2, ("2024-03", "unassigned"): 2, ("2024-04", "7"): 2}
    assert [severity for severity, _, _ in cluster.problems()] == ["warning"]
    assert cluster.value("select capacity_core_hours from utilization where month = '2024-03'") == 8 * 744


def pieces(number, later_submit):
    rest = job(number, later_submit, status=2, group=number) + job(number, later_submit, status=3, group=number)
    return job(number, status=2, group=number) + rest


def summary(number):
    return job(number, run=3 * 3600, group=number)


IN_PIECES = header() + pieces(1, 0) + pieces(2, -1) + summary(3) + pieces(3, -1) + pieces(4, 3600) + summary(4)


@SWF.given(IN_PIECES, "\n" + IN_PIECES, segment_bytes=300)
def test_pieces_and_their_summary_count_once(ledger):
    assert ledger.hours() == {("2024-03", group): 6 for group in "1234"}
    assert ledger.rows("select cpu_seconds from jobs where job_id = '3'") == [(3601,)]
    assert ledger.problems() == []


@SWF.given(header() + job().replace("1800.5 -1 -1 -1 -1", "1 524288 2 7200 1048576") + job(2))
def test_memory_is_logged_for_each_processor(ledger):
    found = ledger.rows("select memory_gib, peak_memory_gib, time_limit_seconds from jobs order by job_id")

    assert found == [(2, 1, 7200), (None, None, None)]
