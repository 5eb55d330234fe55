"""A table of jobs, from its bytes to the ledger."""

import pytest

from corehours.formats import registry
from corehours.formats.job_table.reader import FORMAT
from scripts.invented import at
from tests.support.ledgers import Ledgers
from tests.support.sites import parse_bytes

TABLES = Ledgers("job_table")
HEADER = "job_id,user_name,account,started_at,ended_at,cores,note\n"
START, END = "2026-03-02T08:00:00", "2026-03-02T10:00:00"


def row(job_id="7", user="ada", start=START, end=END, cores="0.5", note=""):
    return f"{job_id},{user},optics,{start},{end},{cores},{note}\n"


def parsed(text, **options):
    return parse_bytes("job_table", text.encode(), **options)


def runs(text, **options):
    found = parsed(text, **options)
    assert found.problems == []
    rows = found.records.to_pylist()
    return [(each["started_at"].timestamp(), each["ended_at"].timestamp(), each["cores"]) for each in rows]


def problems(text, **options):
    return [(each.line, each.message) for each in parsed(text, **options).problems]


TABLE = HEADER + row() + row("8", cores="4", note="x")
SAVED = {
    "semicolons": TABLE.replace(",", ";"),
    "decimal commas": TABLE.replace(",", ";").replace("0.5", "0,5"),
    "quoted decimal commas": TABLE.replace("0.5", '"0,5"'),
    "tabs": TABLE.replace(",", "\t"),
    "bars": TABLE.replace(",", "|"),
    "spaces": TABLE.replace(",", " , "),
    "Windows": "\ufeffsep=,\r\n" + TABLE.replace("\n", "\r\n"),
    "Python on Windows": TABLE.replace("\n", "\r\r\n"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in TABLE.splitlines()),
    "title": 'Jobs, by day, of the "cloud, March\nExported,2026-04-01,,,,,\n,,,,,,\n' + TABLE,
    "letter case": TABLE.replace(HEADER, HEADER.title().replace("_", " ")),
    "empty rows": TABLE.replace("\n", "\n\n,,,,,,\n"),
    "unnamed columns": "".join(f",{line},\n" for line in TABLE.splitlines()),
    "joined in another order": HEADER + row() + f"cores,ended_at,started_at,account\n4,{END},{START},optics\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_is_recognised_and_gives_the_same_runs(form):
    assert runs(SAVED[form]) == [(at(START), at(END), 0.5), (at(START), at(END), 4)]
    assert registry.detect(SAVED[form].encode()) is FORMAT


@pytest.mark.parametrize("neighbour", ["", row(start=at(START), end=f"{END}Z")], ids=["alone", "mixed"])
@pytest.mark.parametrize(
    "start",
    [
        *("2026-03-02T09:00:00", "2026-03-02 9:00", "2026/03/02 09:00:00", "20260302T080000Z", "2026-03-02t08:00:00z"),
        *("2026-03-02 10:00:00+02", "2026-03-02T03:00:00-0500", "2026-03-02 08:00:00.000000000 +0000 UTC"),
        *("2026-03-02 08:00:00 UTC", at(START), f"{at(START)}.0"),
    ],
)
def test_a_time_is_in_the_clusters_zone_unless_it_says_otherwise(start, neighbour):
    found = runs(HEADER + row(start=start, end=at(END)) + neighbour, zone="Europe/Berlin")
    assert set(found) == {(at(START), at(END), 0.5)}


@pytest.mark.parametrize(
    "start",
    [
        *("03/04/2026 08:00", "02.03.2026", "26-03-02 08:00", "2026-02-30T08:00:00", "1026-03-02T08:00:00Z", "08:00"),
        *(1000 * at(START), "1.77244E+09", "46083.33", "20260302", "-1", "2026-03-02 08:00 CST", "2026-03-02 8:00 PM"),
    ],
)
def test_a_time_that_would_be_a_guess_is_rejected(start):
    text = HEADER + row() + row(start=start)
    ((line, message),) = problems(text)
    assert (line, len(parsed(text).records)) == (3, 1)
    assert message.startswith(f"column 4 (started_at): '{start}' is not a time")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (row(cores="500m"), "column 6 (cores): '500m' is not a plain number"),
        (row(cores="inf", end="soon"), "column 5 (ended_at): 'soon' is not a time"),
        (row(cores="-1"), "column 6 (cores): '-1' is negative"),
        (row(cores='"1,024"'), "column 6 (cores): '1,024' may be thousands"),
        (row(cores="NA"), "column 6 (cores): 'NA' gives no number"),
        (row(end=""), "column 5 (ended_at): the empty cell gives no end"),
        (row(start="", end=""), "column 4 (started_at): the empty cell gives no start"),
        (row(start=END, end=START), f"column 5 (ended_at): '{START}' is before the start"),
        (row(start="2026-03-02", end="2026-03-02"), "column 5 (ended_at): '2026-03-02' has no time of day"),
        (row(cores="0,5"), "the row has 8 cell(s), but the header has 7"),
        ("7,ada\n", "the row has 2 cell(s)"),
        (row(note='"cut off'), "the row has a quote that is not closed"),
        (row(note="a\rb"), "the row has a quote that is not closed, or a stray line end"),
    ],
)
def test_a_bad_row_is_one_problem_with_its_line_and_spares_the_others(bad, cause):
    text = "Jobs\n" + HEADER + row(note='"a\n\n""b"",\nc"') + "\n" + row(note='5" disk') + bad + row() + row(note='"d"')
    ((line, message),) = problems(text)
    assert (line, message[: len(cause)]) == (9, cause)
    assert parsed(text).records["source_line"].to_pylist() == [3, 8, 10, 11]


@pytest.mark.parametrize(
    ("delimiter", "written", "read"),
    [
        (",", ["1.024"], [1.024]),
        (";", ["1.024"], []),
        (";", ["1,024"], []),
        (";", ["1.024", "0.5"], [1.024, 0.5]),
        (";", ["1,024", "0,5"], [1.024, 0.5]),
        ("\t", ["1.024", "0,5"], [0.5]),
    ],
)
def test_a_mark_before_three_digits_is_decimal_only_if_the_table_shows_so(delimiter, written, read):
    found = parsed(
        HEADER.replace(",", delimiter)
        + "".join(row(cores="@").replace(",", delimiter).replace("@", each) for each in written)
    )
    assert (found.records["cores"].to_pylist(), len(found.problems)) == (read, len(written) - len(read))


def test_the_other_times_tell_which_hour_of_a_clock_change_is_meant():
    rows = ["a,1,2026-10-25 02:30,2026-10-25 04:00,5400", "a,1,2026-10-25 02:50,2026-10-25 02:10,"]
    rows += ["a,1,2026-10-25 01:00,,10800", "a,1,2026-03-29 01:00,2026-03-29 04:00,"]
    found = runs("\n".join(["account,cores,started_at,ended_at,wall_seconds", *rows]), zone="Europe/Berlin")
    assert [(start, end - start) for start, end, _ in found] == [
        (at("2026-10-25T01:30"), 5400),
        (at("2026-10-25T00:50"), 1200),
        (at("2026-10-24T23:00"), 10800),
        (at("2026-03-29T00:00"), 7200),
    ]


@pytest.mark.parametrize("day", ["2026-10-25", "2026-03-29"])
def test_hours_that_a_clock_change_leaves_open_are_doubted(day):
    (problem,) = parsed(HEADER + row(start=f"{day} 02:30", end=f"{day} 05:00", cores=4), zone="Europe/Berlin").problems
    assert (problem.kind.code, problem.line, problem.core_hours) == ("clocks_changed", 2, 4)


def test_a_stated_heading_comes_before_the_columns_own_name_and_the_rest_is_kept():
    text = f"Project,started_at,ended_at,cores,Procs,nodes,x,x\noptics,{START},{END},64,4,n1,a,b\n"
    (record,) = parsed(text, columns={"account": "project", "cores": "Procs", "nodes": ""}).records.to_pylist()
    assert (record["account"], record["project"], record["cores"]) == ("optics", None, 4)
    assert dict(record["other_fields"]) == {"cores": "64", "nodes": "n1", "x (7)": "a", "x (8)": "b"}


def test_a_stated_heading_that_the_table_lacks_is_a_warning_unless_all_are_for_another_table():
    assert problems(TABLE, columns={"gpus": "GPSu"}) == [
        (1, 'the cluster\'s `columns` has gpus = "GPSu", but the table has no such heading')
    ]
    own = {name: name for name in ("account", "cores", "started_at", "ended_at")}
    assert len(problems(TABLE, columns=own | {"gpus": "GPSu"})) == 1
    assert problems(TABLE, columns={"account": "A", "cores": "B", "started_at": "C", "ended_at": "D"}) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE.replace("cores", "cpus"), "the table needs cores."),
        (TABLE.replace("note", "cores"), "2 columns are headed 'cores'"),
        (row() + row(), "there is no header"),
    ],
)
def test_a_table_that_gives_no_hours_is_refused_once(text, cause):
    ((_, message),) = problems(text)
    assert message.startswith(cause)


def counted(ledger):
    return ledger.value("select count(*) from jobs"), sum(ledger.hours().values())


LATER = "2026-03-02T12:00:00"
TASKS = [row(), row(end=LATER), row(cores="1"), row(), row("", "ben"), row("", "ben"), row("", "cy", end=LATER)]
LONG = "Jobs\n" + HEADER + "".join(each.replace(",\n", f',"a\n{row()}b"\n') for each in 3 * TASKS)


@pytest.mark.parametrize(
    ("ledger", "expected"),
    [
        (TABLES.of(HEADER + "".join(TASKS)), (7, 10)),
        (TABLES.of(HEADER + "".join(TASKS), HEADER + "".join(TASKS[:1:-1]), HEADER + row(cores="1")), (7, 10)),
        (TABLES.of(HEADER + 2 * row(), HEADER + 3 * row(start=at(START), note="again")), (3, 3)),
        (TABLES.of(HEADER + 2 * row() + HEADER + 3 * row(), segment_bytes=100), (3, 3)),
        (TABLES.of(HEADER + row("7") + row("", "ada"), HEADER + row("8") + row("", "ben")), (4, 4)),
        (TABLES.of(HEADER + row("7") + row("7.1"), HEADER + row("7.0")), (2, 2)),
        (TABLES.of(LONG, segment_bytes=150), (21, 30)),
        (TABLES.of(LONG.replace("\n", "\r\n"), LONG, segment_bytes=333), (21, 30)),
    ],
)
def test_equal_rows_of_one_table_are_different_runs_and_count_once_across_tables(ledger, expected):
    assert (counted(ledger), ledger.problems()) == (expected, [])


@pytest.mark.parametrize(
    ("ledger", "expected", "code"),
    [
        (TABLES.of(HEADER + row(), HEADER + row(cores="2")), (1, 4), "copies_disagree"),
        (TABLES.of(HEADER + row(), HEADER + row(end=LATER)), (2, 3), "runs_differ_in_end"),
        (TABLES.of(HEADER.replace("note", "wall_seconds") + row(note="3600")), (1, 0.5), "wall_time_differs"),
    ],
)
def test_records_that_contradict_each_other_are_doubted(ledger, expected, code):
    assert (counted(ledger), ledger.rows("select code from problems")) == (expected, [(code,)])


@TABLES.given(
    "project,state,submitted_at,eligible_at,ended_at,wall_seconds,cores,nodes,cpu_seconds\n"
    "optics,Succeeded,2026-03-31T20:00,2026-03-31T21:00,2026-04-01T01:00,10800,0.25,1,900\n"
    "optics,CANCELLED,2026-03-31T20:00,,2026-03-31T21:00,,8,1,\n"
)
def test_a_start_follows_from_the_end_and_a_job_without_wall_time_never_started(ledger):
    assert ledger.hours() == {("2026-03", "optics"): 0.5, ("2026-04", "optics"): 0.25}
    query = (
        "select hour(waiting_since), hour(started_at), cores, requested_cores, nodes, is_failed from jobs order by 1"
    )
    assert ledger.rows(query) == [(20, None, 0, 8, None, True), (21, 22, 0.25, 0.25, 1, False)]
