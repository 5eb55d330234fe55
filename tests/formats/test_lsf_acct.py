import re

import pytest

from tests.support.clusters import SharedSite
from tests.support.commands import with_only
from tests.support.ledgers import Ledgers
from tests.support.sites import CASES, LSF_LOG, job, lsf, parse_bytes

LSF, SITE = Ledgers("lsf_acct"), SharedSite()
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


ALIKE = [f"project{team}-subgrp{part}" for team in range(10) for part in range(10)]


@LSF.given(lsf(*(job(number, "2024-03-05", group=name) for number, name in enumerate(ALIKE, 1))))
def test_groups_with_long_and_similar_names_stay_apart(ledger):
    assert ledger.hours() == {("2024-03", name): 1 for name in ALIKE}


JUNK = "a line from some other program\n" * 1500


@LSF.given(ONE + JUNK * 3 + lsf(job(2, "2024-04-05")) + JUNK, segment_bytes=len(ONE + JUNK) + 1000)
def test_very_many_bad_lines_are_one_problem_for_each_month_and_sound_records_count(ledger):
    assert ledger.hours() == {("2024-03", "orchid"): 2, ("2024-04", "orchid"): 1}
    problems = ledger.rows("select month, source_line, severity, message from problems order by source_line")
    assert problems[0][:3] == ("2024-03", 2, "rejected")
    assert {month for month, *_ in problems} >= {"2024-03", "2024-04"}
    assert len(problems) <= 3
    assert sum(int(message.split()[0].replace(",", "")) for *_, message in problems) == 6000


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
    assert (summary.records, summary.ignored, summary.problems) == (1, 2, 0)


@LSF.given(ONE[: ONE.index(" 1040 ")])
def test_a_last_line_that_is_half_written_waits(ledger):
    assert ledger.hours() == {}
    assert [(severity, "waits" in message) for severity, _, message in ledger.problems()] == [("warning", True)]


@LSF.given(ONE.strip())
def test_a_last_line_that_is_whole_counts_without_its_newline(ledger):
    assert (ledger.hours(), ledger.problems()) == ({("2024-03", "orchid"): 2}, [])


def test_a_forwarded_job_is_charged_where_it_ran(site):
    site.write(LSF_LOG, ONE.replace('"" -1 "" -1 0', '"" -1 "lyra" 77 1709596790'))
    site.write(
        "raw/lyra/lsf_acct/lsb.acct", lsf(job(77, "2024-03-05", cores=2)).replace('"" -1 "" -1 0', '"hydra" 1 "" -1 0')
    )
    assert site.read().hours() == {("2024-03", "lyra", "orchid"): 2}
    assert "forwarded to another cluster" in with_only(site, "ledger_totals").command("status").out


def reserving(number, effective, typed="", started="2024-03-05"):
    """40 tasks on two hosts, for an hour."""
    text = lsf(job(number, started, cores=40))
    return re.sub(r'"rusage\[.*?"', f'"{typed}"', re.sub(r'"select\[type.*?"', f'"{effective}"', text), count=1)


RESERVED_BY = {
    "select[a || b] rusage[mem=2048.00:ngpus_physical=2.00] span[ptile=32]": (4, None, 4),
    "rusage[ngpus_physical=1.00/task,mem=512/task]": (40, None, 20),
    "rusage[mem=16GB/job] rusage[ngpus_physical=3/host:gmodel=K80#12G]": (6, "k80", 16),
    "rusage[ngpus_physical=1:gmodel=NVIDIAA100_SXM4-40G:mig=3/2]": (2, "nvidiaa100_sxm4_mig3/2", None),
    "rusage[ngpus_shared=0:ngpus_excl_p=1, mem=1G, licence=1:duration=1m]": (2, None, 2),
    "rusage[gpu=1:gpu_mem=900]": (2, None, None),
    "select[ngpus>0 && mem>100] rusage[mem=1024:duration=20:decay=1]": (None, None, None),
    "rusage[mem=(100 200):duration=(1 2)]": (None, None, None),
    "": (None, None, None),
}


@LSF.given("".join(reserving(number, each) for number, each in enumerate(RESERVED_BY, 1)))
def test_gpus_and_memory_come_from_the_request(ledger):
    assert ledger.rows("select gpus, gpu_type, memory_gib from jobs order by job_id") == list(RESERVED_BY.values())
    assert (ledger.value("select sum(gpu_seconds) / 3600 from usage"), ledger.problems()) == (56, [])


WITHOUT_UNITS = {"lsf_acct/lsb.acct": reserving(1, "", typed="rusage[mem=2,ngpus_physical=1]")}


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        (SITE.of(WITHOUT_UNITS), (2, 4 / 1024)),
        (SITE.of(WITHOUT_UNITS, settings='memory_unit = "GB"\nmemory_per = "task"'), (2, 80)),
        (SITE.of(WITHOUT_UNITS, settings='gpus_per = "task"'), (40, 4 / 1024)),
    ],
)
def test_the_site_says_what_the_record_does_not(cluster, expected):
    assert cluster.rows("select gpus, memory_gib from jobs") == [expected]


@LSF.given(
    reserving(1, "rusage[ngpus_physical=1||ngpus_physical=2]")
    + reserving(2, "1*{rusage[mem=1]} + 39*{rusage[ngpus_physical=1]}")
)
def test_gpus_that_cannot_be_counted_are_unknown_with_a_warning(ledger):
    assert ledger.rows("select gpus, memory_gib from jobs") == [(None, None)] * 2
    assert [(line, "GPU" in message) for _, line, message in ledger.problems()] == [(1, True), (2, True)]


@LSF.given(
    lsf(job(1, "2024-03-05", cores=40))
    .replace(' 7919 0 "" "" "" "" ', ' 1048576 0 "" "" "course#1" "gold" ')
    .replace(' -1 0 0 0 0 1 "sched', ' 45 0 0 0 0 1 "sched')
)
def test_limits_hosts_and_dimensions(ledger):
    columns = "qos, reservation, hosts, peak_memory_gib, time_limit_seconds, epoch(eligible_at - submitted_at)"
    assert ledger.rows(f"select {columns} from jobs") == [("gold", "course#1", "n007,n008", 1, 86400, 45)]


@LSF.given(
    ONE.replace('2 "n007" "n007" -1', '1 "40*n007" -1').replace("mem=2000.00", "mem=1024/task")
    + lsf(job(2, "2024-03-05", cores=2)).replace('2 "n014" "n014" -1', "0 -1")
)
def test_allocated_slots_are_charged_and_tasks_reserve(ledger):
    assert ledger.rows("select cores, memory_gib from jobs order by job_id") == [(40, 2), (2, 3000 / 1024)]


@LSF.given(ONE.replace('1040 "" 1709596800', '1040 "" 1709596900'))
def test_a_resized_job_is_an_estimate_whose_warning_has_its_hours(ledger):
    (message,) = ledger.messages()
    assert ("2.00 core-hours" in message, ledger.value("select is_estimate from usage")) == (True, True)


EXCLUSIVE = ONE.replace(" 33554450 ", f" {33554450 | 0x40} ")
BHOSTS = "HOST_NAME STATUS JL/U MAX NJOBS RUN SSUSP USUSP RSV\nn007 closed_Excl - 32 2 2 0 0 0\n"
HOSTS = {"lsf_hosts/bhosts-20240301T000000Z": BHOSTS}
DOUBTS = "select code from problems"


@pytest.mark.parametrize(
    ("cluster", "cores", "codes"),
    [
        (SITE.of({"lsf_acct/log": EXCLUSIVE}), 2, ["host_size_unknown"]),
        (SITE.of({"lsf_acct/log": EXCLUSIVE}, later=HOSTS), 32, []),
        (SITE.of({"lsf_acct/log": EXCLUSIVE}, HOSTS, settings="threads_per_core = 2"), 16, []),
        (SITE.of({"lsf_acct/log": EXCLUSIVE.replace("n007", "n008")}, HOSTS), 2, ["host_size_unknown"]),
        (SITE.of({"lsf_acct/log": EXCLUSIVE.replace('2 "n007" "n007" -1', '1 "40*n007" -1')}), 40, []),
        (SITE.of({"lsf_acct/log": ONE}, HOSTS), 2, []),
    ],
)
def test_an_exclusive_job_is_charged_its_whole_hosts_or_is_doubted(cluster, cores, codes):
    assert cluster.rows("select core_seconds / 3600, is_estimate from usage") == [(cores, bool(codes))]
    assert (cluster.value("select cores from jobs"), cluster.rows(DOUBTS)) == (cores, [(code,) for code in codes])


def resized(day):
    return {f"lsf_hosts/bhosts-202403{day}T000000Z": BHOSTS.replace(" 32 ", " 64 ")}


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        (
            SITE.of({"lsf_acct/log": EXCLUSIVE}, HOSTS, {"lsf_hosts/bhosts-20240310T000000Z": BHOSTS}, resized(20)),
            (32, False),
        ),
        (SITE.of({"lsf_acct/log": EXCLUSIVE}, HOSTS, resized(20)), (32, True)),
        (SITE.of({"lsf_acct/log": EXCLUSIVE}, resized(20)), (64, True)),
    ],
)
def test_an_exclusive_job_is_charged_the_size_at_its_start_or_is_an_estimate(cluster, expected):
    assert cluster.rows("select core_seconds / 3600, is_estimate from usage") == [expected]


def with_gpus(number, mode):
    usage = f'"1,EFFECTIVE_GPU_REQ:num=1:{mode}," "schedulingOverhead"'
    return reserving(number, "rusage[ngpus_physical=1]").replace('"schedulingOverhead"', usage)


@LSF.given(
    reserving(1, "rusage[ngpus_shared=1]")
    + with_gpus(2, "mode=shared:j_exclusive=no")
    + with_gpus(3, "mode=shared:j_exclusive=yes")
    + with_gpus(4, "mode=exclusive_process")
)
def test_gpus_that_other_jobs_could_share_are_charged_in_full_with_a_warning(ledger):
    assert ledger.rows("select distinct gpus from jobs") == [(2,)]
    assert ledger.rows("select source_line, code from problems order by 1") == [(1, "gpus_shared"), (2, "gpus_shared")]


@pytest.mark.parametrize("odd_one", [0, 1, 57, 99])
@pytest.mark.parametrize("details", [{"group": "orchie"}, {"group": "o"}, {"cores": 2}, {"failed": True}])
def test_one_record_among_many_alike_keeps_its_own_values(odd_one, details):
    jobs = [job(number, "2024-03-05", **(details if number == odd_one else {})) for number in range(100)]
    together, problems = read(lsf(*jobs))
    assert problems == []
    for number in (odd_one, 50):
        (alone,), _ = read(lsf(jobs[number]))
        assert together[number] == alone | {"source_line": number + 1}
