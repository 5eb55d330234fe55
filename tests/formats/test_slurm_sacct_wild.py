"""Exports as people have them: saved again as CSV, with delimiters in free text, and with GPUs only in AllocGRES."""

import csv
import io

import pandas as pd
import pytest

from corehours.formats import registry
from corehours.formats.slurm_sacct.reader import FORMAT
from tests.formats.test_slurm_sacct import SACCT, TIMES, column, parse, problems, real
from tests.support.erasure import words_in
from tests.test_erasure_formats import figures, scrubbed

EXPORT = """JobID|JobIDRaw|User|UID|Account|Submit|Start|End|Elapsed|State|NCPUS|AllocTRES|NodeList|JobName
7|7|ines|2001|geo|2025-03-03T00:00:00|2025-03-03T08:00:00|2025-03-04T10:00:00|1-02:00:00|COMPLETED|4|cpu=4,gres/gpu=1|c[1,3]|a,"b";c
7.0|7.0|||geo|2025-03-03T08:00:01|2025-03-03T08:00:01|2025-03-03T09:00:01|01:00:00|COMPLETED|4|cpu=4|c1|step
7.1|7.1|||geo|2025-03-03T09:00:01|2025-03-03T09:00:01|2025-03-03T10:00:01|01:00:00|COMPLETED|4|cpu=4|c1|step
100000|100000|omar|2002|geo|2025-03-05T07:00:07|2025-03-05T08:00:07|Unknown|05:00:00|RUNNING|2|cpu=2|c2|sim
"""
ROWS = [line.split("|") for line in EXPORT.splitlines()]


def with_pandas(**options):
    frame = pd.read_csv(io.StringIO(EXPORT), sep="|", quoting=csv.QUOTE_NONE)
    for name in ("Submit", "Start", "End"):
        frame[name] = pd.to_datetime(frame[name], errors="coerce")
    frame["Elapsed"] = pd.to_timedelta(frame["Elapsed"].str.replace("-", " days "))
    return frame.astype({"NCPUS": float}).to_csv(**options)


def with_a_spreadsheet(delimiter):
    numbers = {"7.0": "7", "05:00:00": "5:00:00"}
    empty = [""] * len(ROWS[0])
    rows = [["Usage in March", *empty[1:]], *([numbers.get(cell, cell) for cell in row] for row in ROWS), empty]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return "\ufeff" + text.getvalue()


def with_r():
    def written(cell):
        number = {"": "NA", "7.0": "7", "100000": "1e+05"}.get(
            cell, cell if cell[:1].isdigit() and ":" not in cell else ""
        )
        return number or '"{}"'.format(cell.replace('"', '""'))

    return "".join(",".join([f'"{place or ""}"', *map(written, row)]) + "\n" for place, row in enumerate(ROWS))


SAVED = {
    "pandas": with_pandas(),
    "pandas, all quoted": with_pandas(index=False, quoting=csv.QUOTE_ALL),
    "pandas, bars": with_pandas(sep="|", index=False),
    "pandas, decimal commas": with_pandas(sep=";", decimal=","),
    **{f"spreadsheet {each!r}": with_a_spreadsheet(each) for each in ",;\t"},
    "R": with_r(),
}
UNLIKE = ["layout_digest", "source_line", "source_file", "other_fields"]


@pytest.mark.parametrize("name", SAVED)
def test_an_export_that_was_saved_again_gives_the_same_records(name):
    parsed = parse(SAVED[name])
    assert (registry.detect(SAVED[name].encode()), parsed.problems) == (FORMAT, [])
    assert parsed.records.drop(UNLIKE).to_pylist() == parse(EXPORT).records.drop(UNLIKE).to_pylist()


@pytest.mark.parametrize("name", [name for name in SAVED if "bars" not in name])
def test_a_saved_export_is_cut_between_jobs(name):
    data = SAVED[name].encode()
    rest = data[FORMAT.boundary(data, b"") :]
    below = data[: len(data) - len(rest)]
    assert (b"omar" in rest, b"step" in rest, FORMAT.header(below, b"")[-8:].strip(b'"')[-7:]) == (
        True,
        False,
        b"JobName",
    )


@SACCT.given(SAVED["pandas"], EXPORT, segment_bytes=300)
def test_a_job_counts_once_in_an_export_and_its_saved_copy(ledger):
    assert (ledger.hours(), ledger.problems()) == ({("2025-03", "geo"): 114}, [])


def without_owners(*rows, ending=""):
    """Each row is a job's number, and the hours at which it started and ended."""

    def at(hour):
        return "" if hour is None else f"2025-03-03 {hour:02}:00:00"

    lines = (f"{job}{ending},geo,{at(start)},{at(start)},{at(end)},1\n" for job, start, end in rows)
    return f"JobID,Account,Submit,Start,End,NCPUS\n{''.join(lines)}"


TOLD_BY_TIME = {
    "a step": ([(7, 1, 9), (7, 2, 8)], 8, 0),
    "a step as long as its job": ([(7, 1, 9), (7, 1, 9)], 8, 0),
    "a step further down": ([(7, 1, 9), (8, 1, 2), (7, 2, 8)], 9, 0),
    "a requeued job with steps": ([(7, 1, 4), (7, 2, 3), (7, 4, 9), (7, 5, 6)], 8, 0),
    "a step above its job": ([(7, 2, 8), (7, 1, 9)], 14, 1),
    "a step of a running job": ([(7, 1, None), (7, 2, 8)], 6, 1),
}


@pytest.mark.parametrize(
    ("ledger", "hours", "doubts"),
    [
        pytest.param(SACCT.of(without_owners(*rows, ending=ending)), hours, doubts, id=name + ending)
        for name, (rows, hours, doubts) in TOLD_BY_TIME.items()
        for ending in ("", ".0")
    ],
)
def test_without_owners_a_step_is_told_by_its_times_or_is_doubted(ledger, hours, doubts):
    codes = ledger.rows("select code from problems where code <> 'export_lacks_fields'")
    assert (ledger.hours(), codes) == ({("2025-03", "geo"): hours}, [("job_or_step",)] * doubts)


def test_without_owners_an_export_with_bars_is_not_cut_between_a_job_and_its_step():
    data = without_owners((6, 1, 2), (7, 1, 9), (7, 2, 8), ending=".0").replace(",", "|").encode()
    assert data[FORMAT.boundary(data, b"") :].count(b"7.0|") == 2


def test_a_real_export_survives_pandas():
    export = real("final/alloc.psv")
    before = parse(export).records.select(["job_id", "user_name", "cpus", "gpus", "started_at", "elapsed_seconds"])
    before = before.to_pylist()
    rows = [line.split("|") for line in export.decode().splitlines()]
    whole = [row for row in rows[1:] if len(row) == len(rows[0])]
    after = parse(pd.DataFrame(whole, columns=rows[0]).to_csv()).records.select(list(before[0])).to_pylist()
    assert len(after) == len(whole) > 10 and all(row in before for row in after)


@pytest.mark.parametrize(("good", "bad"), [("5:00:00", "5:00"), ("2025-03-05T08:00:07", "05.03.2025 08:00")])
def test_a_value_that_lost_its_seconds_rejects_its_record(good, bad):
    assert problems(parse(SAVED["spreadsheet ';'"].replace(good, bad))) == [(6, "rejected")]


def test_a_line_break_in_a_quoted_name_costs_no_job():
    parsed = parse(SAVED["pandas"].replace('"a,""b"";c"', '"two\nlines"'))
    assert (column(parsed, "job_id"), parsed.problems) == (["7", "7.0", "7.1", "100000"], [])


def test_a_quote_in_saccts_own_output_swallows_no_job():
    names = ['"a', "b", 'c"']
    text = "JobID|User|Submit|Start|End|Elapsed|NCPUS|Account|JobName\n"
    text += "".join(f"{number}|ines|{TIMES}|4|geo|{name}\n" for number, name in enumerate(names, 1))
    assert column(parse(text.replace("|", ";")), "job_name") == names


def test_commas_without_quotes_are_refused_once():
    (problem,) = parse(EXPORT.replace('"', "").replace("|", ",")).problems
    assert "the delimiter is a comma" in problem.message


@pytest.mark.parametrize("name", SAVED)
def test_a_person_is_erased_from_a_saved_export(name):
    left = scrubbed("slurm_sacct", data := SAVED[name].encode(), "ines")
    assert words_in(left, "ines", "2001", "step") == [] and figures("slurm_sacct", left) == figures("slurm_sacct", data)


@pytest.mark.parametrize(
    ("title", "value", "name", "read", "doubts"),
    [
        ("ConsumedEnergyRaw", "7", "energy_joules", 7, []),
        ("AllocTRES", "cpu=4,gres/gpu=2", "gpus", 2, []),
        ("Timelimit", "01:00:00", "time_limit_seconds", 3600, []),
        ("Partition", "std", "partition", None, [(2, "warning")]),
    ],
)
def test_a_job_counts_if_every_reading_has_its_owner_cores_and_times(title, value, name, read, doubts):
    header = f"JobID|User|Account|Submit|Start|End|Elapsed|NCPUS|Constraints|{title}|WorkDir\n"
    parsed = parse(f"{header}1|ines|geo|{TIMES}|4|old|new|{value}|/home\n")
    assert (column(parsed, "cpus"), column(parsed, name), problems(parsed)) == ([4], [read], doubts)


@pytest.mark.parametrize(
    ("asked", "held", "tres", "gpus", "typed", "doubts"),
    [
        ("gpu:1", "gpu:2", "", 2, None, 0),
        ("", "gpu:V100:2,mic:1", "", 2, "v100=2", 0),
        ("", "gpu:1080:2(IDX:0,1),gpu:k80:1", "", 3, "1080=2,k80=1", 0),
        ("", "craynetwork:4,7696487:2", "", 2, None, 0),
        ("gpu", "gpu", "", 1, None, 0),
        ("gpu:0", "7696487:0", "", 0, None, 0),
        ("gpu:0", "", "", None, None, 0),
        ("", "gpu_mem:9,mps:100", "", None, None, 0),
        ("gpu:2", "gpu:k80:2", ",gres/gpu=4", 4, None, 0),
        ("gpu:2", "", "", None, None, 1),
        ("", "gpu:a:b:c", "", None, None, 1),
    ],
)
def test_gpus_come_from_allocgres_if_tres_has_none(asked, held, tres, gpus, typed, doubts):
    header = "JobID|User|Account|Submit|Start|End|Elapsed|AllocTRES|ReqGRES|AllocGRES\n"
    parsed = parse(f"{header}1|ines|geo|{TIMES}|cpu=4{tres}|{asked}|{held}\n")
    assert (column(parsed, "gpus"), column(parsed, "typed_gpus")) == ([gpus], [typed])
    assert [each.kind.code for each in parsed.problems] == ["export_lacks_gpus"] * doubts
