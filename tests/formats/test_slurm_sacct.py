import csv
import random

import pytest

from corehours.archive import segments
from corehours.formats import registry
from corehours.formats.slurm_sacct.reader import FORMAT
from tests.support.ledgers import Ledgers
from tests.support.matrices import matrix
from tests.support.sites import REAL, parse_bytes

SLURM = REAL / "slurm"
ZONE = "America/Chicago"
SACCT = Ledgers("slurm_sacct", ZONE)
HEADER = "JobID|User|Account|Submit|Start|End|Elapsed|NCPUS|State|JobName\n"
NAME_INSIDE = "JobID|JobName|User|Account|Submit|Start|End|Elapsed|NCPUS|State\n"
TIMES = "2025-03-03T08:00:00|2025-03-03T08:00:00|2025-03-03T10:00:00|02:00:00"


def job(number, name="sim", cpus=4):
    return f"{number}|ines|geo|{TIMES}|{cpus}|COMPLETED|{name}\n"


def job_with_name_inside(number, name="sim"):
    return f"{number}|{name}|ines|geo|{TIMES}|4|COMPLETED\n"


def parse(text, zone=ZONE):
    return parse_bytes("slurm_sacct", text.encode() if isinstance(text, str) else text, zone)


def real(name):
    return (SLURM / name).read_bytes()


def column(parsed, name):
    return parsed.records[name].to_pylist()


def problems(parsed):
    return [(problem.line, problem.severity) for problem in parsed.problems]


def run(site, *extracts):
    site.write("corehours.toml", f'timezone = "{ZONE}"')
    for number, extract in enumerate(extracts):
        site.write(f"raw/c/slurm_sacct/{number}.psv", extract)
    return site.read()


@pytest.mark.parametrize(
    "name",
    [
        *("alloc.psv", "alloc_noconvert.psv", "alloc_offset_cut_off.psv", "alloc_semicolon.txt", "all_fields.psv"),
        *("alloc_trailing_pipe.psv", "alloc_units_G.psv", "steps.psv", "steps_trailing_pipe.psv", "xdmod26_utc.psv"),
    ],
)
def test_every_layout_gives_the_same_jobs(name):
    def jobs(parsed):
        names = ("job_id", "user_name", "account", "submitted_at", "started_at", "ended_at", "cpus", "gpus", "state")
        return [[row[name] for name in names] for row in parsed.records.to_pylist() if not row["is_step"]]

    parsed = parse(real(f"export1/{name}"))

    assert registry.detect(real(f"export1/{name}")) is FORMAT
    assert parsed.problems == []
    assert jobs(parsed) == jobs(parse(real("export1/alloc_epoch.psv")))
    assert parsed.summary.records - parsed.summary.details == 27


def test_times_with_an_offset_need_no_zone():
    with_offset, epoch = parse(real("final/alloc_offset_wide.psv"), "UTC"), parse(real("final/alloc_epoch.psv"))

    assert with_offset.records == epoch.records


@pytest.mark.parametrize(
    ("extract", "cause"),
    [
        (real("export1/alloc_noheader.psv"), "add a header line"),
        (real("export1/alloc_relative.psv"), "relative"),
        (real("export1/default_fields.psv"), "lacks Start, End"),
        (real("export1/default_fixed_width.txt"), "lacks Start, End"),
        (b'{\n  "meta": {\n    "plugin": {}\n  },\n  "nodes": []\n}\n', "no list of jobs"),
        (b'{"jobs": [{"account": "geo", "job_id": 1, "job_state": "RUNNING"}]}\n', "squeue"),
        *((path.read_bytes(), "sreport's output") for path in sorted(SLURM.glob("sreport/*"))),
        (real("sreport/account_by_user_2026-10.txt").split(b"-\n")[-1], "sreport's output"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_layouts_are_refused_with_the_command(extract, cause):
    (problem,) = parse(extract).problems

    assert registry.detect(extract) is FORMAT
    assert cause in problem.message
    assert "sacct --allusers --parsable2" in problem.message


SPACED = ["JobID|User|Submit|Start|End|Elapsed|NCPUS|Account", *(f"{n}|ines|{TIMES}|4|geo" for n in range(1, 10))]


@SACCT.given("".join(f"{line}  \n" for line in SPACED), segment_bytes=300)
def test_spaces_at_the_ends_of_lines_change_nothing(ledger):
    assert (ledger.hours(), ledger.problems()) == ({("2025-03", "geo"): 72}, [])


def test_fields_are_typed():
    rows = {row["job_id"]: row for row in parse(real("export1/all_fields.psv")).records.to_pylist()}

    assert (rows["4"]["gpus"], rows["4"]["billing"], rows["4"]["alloc_mem_bytes"]) == (2, 22, 1500 * 2**20)
    assert (rows["8"]["state"], rows["8"]["cancelled_by_uid"], rows["8"]["started_at"]) == ("CANCELLED", 5104, None)
    assert (rows["11"]["job_name"], rows["12"]["job_name"]) == ("pipe|in|name", "two\nlines")
    assert (rows["3"]["total_cpu_seconds"], rows["13"]["exit_code"], rows["2"]["gpus"]) == (1.081, 3, None)
    assert dict(rows["11"]["other_fields"])["WorkDir"] == "/scratch/demo/out"


def test_cpu_time_is_unknown_without_steps():
    assert set(column(parse(real("final/alloc.psv")), "total_cpu_seconds")) == {None}


@pytest.mark.parametrize("name", ["a|b", "a\nb", "a|b\nc|d\n\ne", "|", "b;c"])
def test_names_keep_their_pipes_and_line_breaks(name):
    last = parse(HEADER + job(1, name) + job(2))
    inside = parse(NAME_INSIDE + job_with_name_inside(1, name) + job_with_name_inside(2))

    for parsed in (last, inside):
        assert (column(parsed, "job_name"), parsed.problems) == ([name, "sim"], [])
        assert column(parsed, "source_line") == [2, 3 + name.count("\n")]


@pytest.mark.parametrize("sixth", matrix(range(6)))
@pytest.mark.parametrize(("header", "line"), [(HEADER, job), (NAME_INSIDE, job_with_name_inside)])
def test_a_torn_line_is_rejected_and_costs_no_neighbour(header, line, sixth):
    whole = line(22)
    tears = [whole[:end] for end in range(1, whole.rindex("|"))] + [whole[start:-1] for start in range(20, 70)]
    for torn in tears[sixth::6]:
        parsed = parse(header + line(1) + torn + "\n" + line(3))

        assert problems(parsed) == [(3, "rejected")], torn
        assert (column(parsed, "job_id"), column(parsed, "job_name")) == (["1", "3"], ["sim", "sim"])


def test_a_record_is_not_taken_for_part_of_a_name():
    assert problems(parse(HEADER + job(1)[:-1] + job(2) + job(3))) == [(2, "rejected")]


def test_fields_that_cannot_be_told_apart_are_rejected():
    header = "JobID|JobName|User|Account|WorkDir|Submit|Start|End|Elapsed|NCPUS\n"
    (problem,) = parse(f"{header}1|a|b|ines|geo|/home|{TIMES}|4\n").problems

    assert "can be read in several ways" in problem.message


@pytest.mark.parametrize(("good", "bad"), [("|4|", "|x|"), ("02:00:00", "2 h"), ("03-03T10", "02-30T10"), ("2|", "x|")])
def test_a_bad_value_rejects_its_record(good, bad):
    parsed = parse(HEADER + job(1) + job(2).replace(good, bad, 1) + job(3))

    assert (problems(parsed), column(parsed, "job_id")) == ([(3, "rejected")], ["1", "3"])


@pytest.mark.parametrize("between", ["\n", "\n\n\n", "", "\nroot@head:~# sacct -P\n"])
def test_joined_extracts_are_read_each_by_its_header(between):
    parsed = parse((HEADER + job(1))[:-1] + between + NAME_INSIDE + job_with_name_inside(2)[:-1])

    assert (column(parsed, "job_name"), column(parsed, "cpus"), parsed.problems) == (["sim", "sim"], [4, 4], [])


def test_a_refused_extract_does_not_cost_the_one_before():
    parsed = parse((HEADER + job(1)).encode() + real("export1/default_fixed_width.txt"))

    assert (column(parsed, "job_name"), problems(parsed)) == (["sim"], [(3, "rejected")])


@pytest.mark.parametrize("name", ["2026-10", "2026-11", "halfhour"])
def test_truncated_exports_are_noticed(name):
    (problem,) = parse(real(f"final/alloc_truncate_{name}.psv")).problems

    assert problem.severity == "warning"
    assert "--truncate" in problem.message


def test_figures_equal_sreport_however_the_jobs_were_exported(site, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 1500)
    names = ("export1/all_fields.psv", "export1/xdmod26_utc.psv", "export2/alloc_epoch.psv", "final/steps.psv")
    run(site, *(real(name).replace(b"\n", b"\r\n") for name in names))

    with (SLURM / "expected_account_month.csv").open() as file:
        expected = {(row["month"], "c", row["account"]): int(row["cpu_seconds"]) for row in csv.DictReader(file)}
    assert {key: round(hours * 3600, 6) for key, hours in site.hours().items()} == expected
    assert site.problems() == []


@SACCT.given(real("recommended_all.psv"))
def test_a_resized_job_counts_what_it_held(ledger):
    assert ledger.value("select sum(core_seconds) from usage where job_id = '34'") == 21_592
    assert ledger.rows("select started_at, cores from jobs where job_id = '38'") == [(None, 0)]
    assert ledger.problems() == []


@SACCT.given(real("export1/alloc_epoch.psv"))
def test_a_running_job_counts_so_far(ledger):
    assert 3 * 7203 <= ledger.value("select sum(core_seconds) from usage where job_id = '23'") <= 3 * 7208


@SACCT.given(real("export1/alloc_epoch.psv"), real("export2/alloc.psv"))
def test_a_running_job_is_replaced_by_a_later_export(ledger):
    assert ledger.value("select sum(core_seconds) from usage where job_id = '23'") == 302_400


@SACCT.given(
    HEADER + "7|ines|geo|2026-11-01T01:10:00|2026-11-01T01:10:00|2026-11-01T01:40:00|00:30:00|2|COMPLETED|sim\n",
    HEADER + "7|ines|geo|1793517000|1793517000|1793518800|00:30:00|2|COMPLETED|sim\n",
)
def test_a_job_in_the_repeated_hour_has_one_key(ledger):
    assert ledger.rows("select epoch(started_at), cores from jobs") == [(1793517000, 2)]
    assert ledger.problems() == []


@SACCT.given(HEADER + job("5_1"), "Cluster|JobIDRaw|" + HEADER + "demo|9|" + job("5_1"))
def test_exports_with_and_without_the_raw_id_count_a_task_once(ledger):
    assert ledger.hours() == {("2025-03", "geo"): 8}


@SACCT.given(HEADER + job(1), HEADER + job(1).replace("T08", "T14").replace("T10", "T16"))
def test_the_same_job_in_two_zones_is_noticed(ledger):
    ((severity, _, message),) = ledger.problems()
    assert (severity, "time zone" in message) == ("warning", True)


def test_excerpt_has_every_line_of_a_record():
    lines = (HEADER + job(1, "two\nlines") + job(2)).splitlines()

    assert (FORMAT.excerpt(lines, 1), FORMAT.excerpt(lines, 3)) == (lines[1:3], lines[3:])
    assert FORMAT.excerpt(["1    plain", "2    other", "3    a|b"], 0) == ["1    plain"]


@pytest.mark.parametrize("rounds", matrix([4, 20]))
@pytest.mark.parametrize("name", ["steps.psv", "all_fields.psv", "xdmod26_utc.psv"])
def test_damage_costs_only_its_own_record(name, rounds):
    data, chance = real(f"export1/{name}"), random.Random(1)
    rows = parse(data).summary.records
    for _ in range(rounds):
        at = chance.randrange(data.index(b"\n") + 1, len(data))
        parsed = parse(data[:at] + bytes([chance.choice(b"|\n\x00\xff9x")]) + data[at + chance.randrange(9) :])

        assert parsed.summary.records >= rows - 2
        assert parsed.summary.records >= rows or parsed.problems
