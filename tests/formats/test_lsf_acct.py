import pytest

from tests.support.sites import CASES, LSF_LOG, job, lsf, parse_bytes

ONE = lsf(job(1, "2024-03-05", cores=2))


def read(text, **options):
    parsed = parse_bytes("lsf_acct", text.encode() if isinstance(text, str) else text, **options)
    return parsed.records.to_pylist(), [(each.severity, each.line, each.message) for each in parsed.problems]


def case(name):
    (path,) = (CASES / "lsf/raw" / name).glob("*/*")
    records, problems = read(path.read_bytes())
    assert problems == []
    return records


def pick(records, *names):
    return [tuple(record[name] for name in names) for record in records]


def test_a_job_that_never_started_waited_until_it_ended():
    names = ("started_at", "slots", "run_seconds", "wait_seconds", "utime_seconds", "exit_code", "termination_reason")
    assert pick(case("never_started"), *names)[0] == (None, 0, 0, 600, None, None, "TERM_OWNER")


def test_slots_and_hosts():
    assert pick(case("slots_not_hosts"), "slots", "hosts") == [(6, 2), (6, 3), (3, 1)]


def test_index_ranges():
    assert pick(case("array_index_range"), "idx", "index_ranges", "job_elements") == [
        (1, [], 1),
        (None, [2, 4, 1, 6, 10, 2], 6),
    ]


def test_host_rusage_of_either_width():
    assert pick(case("host_rusage"), "run_limit_seconds", "allocated_slots") == [(7200, 4), (7200, 4), (7200, 2)]


def test_bytes_quotes_and_line_breaks():
    records = case("bytes_and_quotes")
    assert records[0]["command"].startswith("echo caf\\xe9")
    assert pick(records, "cwd", "command")[1] == ("C:\\runs\\", '"exec" "a b" ""')
    assert records[2]["job_description"] == 'line one\n"JOB_FINISH" line two\nline three'


def test_openlava():
    assert pick(case("openlava"), "idx", "exit_code", "time_event", "max_rmem_kb") == [(7, 1, None, 4096)]


def test_exit_code_or_signal():
    assert pick(case("requeue_and_rollover"), "exit_code", "termination_reason")[0] == (130, "TERM_REQUEUE_OWNER")
    assert pick(read(ONE.replace('"orchid" 0', '"orchid" 139'))[0], "exit_code", "exit_signal") == [(None, 11)]


@pytest.mark.parametrize(
    ("path", "extension", "group"),
    [
        ("/wren", "0", None),
        ("/a/b/wren", "0", "a/b"),
        ("/ceg", "0", "ceg"),
        ("/a/wren", '2 1032 "x" 1075 "lab"', "lab"),
    ],
)
def test_user_group(path, extension, group):
    text = ONE.replace('"/wren"', f'"{path}"').replace('"" "" 0 0 86400', f'"" "" {extension} 0 86400')
    assert pick(read(text)[0], "user_group", "run_limit_seconds") == [(group, 86400)]


def test_the_shortened_tail_of_lsb_stream():
    text = ONE.replace(f'1040 "" {job(1, "2024-03-05").started} "" ""', '1040  ""').replace(
        '0 "" 0 0 "" 3600', '0 "" "" 3600'
    )
    records, problems = read(text.replace(' 0 "" 0.000000 0.00 0.00 0.00 0.00', " 0"))
    assert (pick(records, "run_time_seconds", "allocated_slots"), problems) == ([(3600, 2)], [])


@pytest.mark.parametrize(
    "damaged",
    [
        ONE[:150] + "\n",
        ONE[: ONE.index(" 64 60.0")] + "\n",
        ONE.replace(' 0 2 "n', ' 02 "n'),
        ONE.replace(" 33554450 ", " 335x4450 "),
        ONE.replace(" 0 0 1709596800", " 0 0 1809596800"),
        ONE.replace(" 1709600400 ", " 99999999999999999 "),
        "no record at all\n",
    ],
)
def test_a_damaged_record_does_not_cost_its_neighbours(damaged):
    records, problems = read(ONE + damaged + ONE)
    assert (pick(records, "source_line"), [each[:2] for each in problems]) == ([(1,), (3,)], [("rejected", 2)])


def test_a_record_written_straight_after_a_torn_one_is_kept():
    records, problems = read(ONE[:150] + ONE + ONE.strip() + ONE)
    assert (len(records), [each[:2] for each in problems]) == (3, [("rejected", 1)])


def test_a_damaged_tail_keeps_the_job_with_a_warning():
    records, problems = read(ONE.replace(" 86400 ", ' "x" '))
    assert pick(records, "slots", "charged_saap", "avg_mem_kb") == [(2, "/wren", None)]
    assert [(severity, "run_limit_seconds" in message) for severity, _, message in problems] == [("warning", True)]


def test_other_record_types_are_counted():
    text = '"JOB_RESIZE" "10.1" 1709600400 1 0\n"JOB_FINISH2" "10.1" 1709600400 "a"\n# note\n\n' + ONE
    summary = parse_bytes("lsf_acct", text.encode()).summary
    assert (summary.rows, summary.ignored, summary.problems) == (1, 2, 0)


def test_a_last_line_counts_only_when_whole(site):
    site.write(LSF_LOG, ONE[: ONE.index(" 1040 ")])
    assert site.run().hours() == {}
    assert [(severity, "waits" in message) for severity, _, message in site.problems()] == [("warning", True)]
    site.write(LSF_LOG, ONE.strip())
    assert (site.run().hours(), site.problems()) == ({("2024-03", "hydra", "orchid"): 2}, [])


def test_a_forwarded_job_is_charged_where_it_ran(site):
    site.write(LSF_LOG, ONE.replace('"" -1 "" -1 0', '"" -1 "lyra" 77 1709596790'))
    site.write(
        "raw/lyra/lsf_acct/lsb.acct", lsf(job(77, "2024-03-05", cores=2)).replace('"" -1 "" -1 0', '"hydra" 1 "" -1 0')
    )
    assert site.run().hours() == {("2024-03", "lyra", "orchid"): 2}
    assert "forwarded to another cluster" in site.command("status").out
