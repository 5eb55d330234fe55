"""What several exports say together."""

import random
from itertools import permutations

import pytest

from corehours.formats.slurm_sacct import layout
from scripts.invented import at
from tests.formats.test_slurm_sacct import ZONE, column, parse, real, run
from tests.support.clusters import SharedSite
from tests.support.ledgers import Ledgers

# The site is for the cases in which it matters which parsed files a month is built from.
SACCT, SITE = Ledgers("slurm_sacct", ZONE), SharedSite(ZONE)
HOUR, DAY = 3600, 86400
ALL = "JobID JobIDRaw Cluster Partition User Account Group Submit Start End ElapsedRaw State NCPUS AllocTRES"
ALL += " TotalCPU MaxRSS"
MARCH = at("2025-03-10")
SPANS = "cache/spans/slurm_sacct_spans"


def record(job_id, start=MARCH, seconds=2 * HOUR, state="COMPLETED", **changes):
    return {
        **{"JobID": job_id, "JobIDRaw": job_id, "Cluster": "kiln", "Partition": "main", "User": "ada"},
        **{"Account": "geo", "Group": "staff", "Submit": start - 7, "Start": start, "ElapsedRaw": seconds},
        **{"End": "Unknown" if state == "RUNNING" else start + seconds, "State": state, "NCPUS": 4},
        **{"AllocTRES": "cpu=4,node=1", "TotalCPU": "00:00:00", "MaxRSS": "", **changes},
    }


def export(*records, without=""):
    titles = [title for title in ALL.split() if title not in without.split()]
    return "".join("|".join(map(str, row)) + "\n" for row in [titles, *(map(each.get, titles) for each in records)])


def files(*exports, first=0):
    return {f"slurm_sacct/{number}.psv": text for number, text in enumerate(exports, first)}


def in_turn(first, *later):
    """A cluster whose first export is parsed before the others arrive."""
    return SITE.of(files(first), later=files(*later, first=1))


def six_jobs(without):
    return SACCT.of(export(*(record(number) for number in range(1, 7)), without=without), segment_bytes=300)


@pytest.mark.parametrize(
    ("ledger", "unknown"),
    [
        (six_jobs(without="JobID"), None),
        (six_jobs(without="NCPUS"), None),
        (six_jobs(without="Start"), None),
        (six_jobs(without="End"), None),
        (six_jobs(without="Account"), "group_by"),
        (six_jobs(without="User"), "users"),
        (six_jobs(without="Submit"), "waits"),
        (six_jobs(without="ElapsedRaw"), "pause"),
        (six_jobs(without="JobID Submit ElapsedRaw NCPUS Account State"), "waits"),
    ],
)
def test_fewer_columns_give_the_same_hours_and_say_once_what_is_unknown(ledger, unknown):
    assert sum(ledger.hours().values()) == 48
    assert [unknown in each for each in ledger.messages()] == ([True] if unknown else [])
    assert ledger.value("select count(submitted_at) from jobs") == (0 if unknown == "waits" else 6)


def real_without(name, without):
    header, *lines = real(name).decode().replace("two\nlines", "two").splitlines()
    kept = [place for place, title in enumerate(header.split("|")) if title not in [*without.split(), "JobName"]]
    return "".join("|".join(line.split("|")[place] for place in kept) + "\n" for line in [header, *lines])


def real_exports(*lacks):
    return SITE.of(files(*(real_without("recommended_all.psv", without) for without in lacks)))


WHOLE = SITE.of(files(real("recommended_all.psv")))


@pytest.mark.parametrize(
    "cluster",
    [
        real_exports("Submit"),
        real_exports("JobID", "JobIDRaw"),
        real_exports("", "Submit JobID Account", "Elapsed ElapsedRaw CPUTimeRAW Suspended NCPUS AllocCPUS Cluster"),
    ],
)
def test_real_jobs_count_once_in_any_columns(cluster):
    """With arrays, components, a requeue, a resize, a suspension and a month's end."""
    runs = "select job_id, started_at, cores, wall_seconds, cpu_seconds, peak_memory_gib from jobs where cores > 0"
    assert cluster.rows(f"{runs} order by all") == WHOLE.rows(f"{runs} order by all") != []
    assert cluster.hours() == WHOLE.hours()
    assert [each for each in cluster.messages() if not each.startswith("this export has")] == []


JANUARY = at("2025-01-30")
DATED = export(record(1, Submit=JANUARY)), export(record(1, seconds=HOUR, state="RUNNING", Submit=JANUARY))
UNDATED = export(record(1), record(2), without="Submit")


@pytest.mark.parametrize(
    "cluster", [*(in_turn(each, UNDATED) for each in DATED), *(in_turn(UNDATED, each) for each in DATED)]
)
def test_a_job_submitted_months_before_counts_once_with_and_without_submit(cluster):
    assert cluster.hours() == {("2025-03", "geo"): 16}
    assert cluster.rows("select job_id, epoch(submitted_at) from jobs order by 1") == [("1", JANUARY), ("2", None)]
    assert cluster.counts()["duplicate"] == 1


TASKS = record("10_1", JobIDRaw=11), record("10_2", seconds=HOUR, JobIDRaw=10)


@SACCT.given(export(*TASKS, without="JobIDRaw"), export(*TASKS, without="JobID User"))
def test_array_tasks_count_once_though_only_one_export_names_their_user(ledger):
    assert ledger.hours() == {("2025-03", "geo"): 12}


PAUSED = record(1, End=MARCH + 3 * HOUR)


@SITE.given(files(export(PAUSED), export(PAUSED, without="Submit Start")))
def test_a_suspended_job_counts_once_though_one_export_has_only_its_end(cluster):
    assert cluster.hours() == {("2025-03", "geo"): 8}


BEFORE_RESIZING = record(1, seconds=HOUR, state="RESIZING", Submit=MARCH - HOUR)


@SITE.given(files(export(BEFORE_RESIZING, record(1, seconds=4 * HOUR, Submit=MARCH + HOUR))))
def test_a_resize_is_no_wait(cluster):
    assert cluster.rows("select median_wait_seconds from queue_waits") == [(HOUR,)]


@pytest.mark.parametrize(("asked", "warnings"), [("cpu=4,gres/gpu=2", 1), ("cpu=4", 0)])
def test_gpus_that_were_only_asked_for_are_said_to_be_unknown(asked, warnings):
    text = export(record(1, AllocTRES=asked), record(2, AllocTRES=asked)).replace("AllocTRES", "ReqTRES")

    assert ["no GPU-hours" in each.message for each in parse(text).problems] == [True] * warnings


def step(name, hours, rss):
    return record(f"1.{name}", TotalCPU=f"{hours:02}:00:00", MaxRSS=rss)


@SACCT.given(
    export(
        *(record(1, MARCH - DAY, state="REQUEUED", TotalCPU="01:00:00"), step(0, 1, "1G")),
        *(record(1, seconds=HOUR, state="RUNNING", TotalCPU="03:00:00"), step(0, 1, "8G"), step(1, 2, "2G")),
    ),
    export(record(1, TotalCPU="06:00:00"), step(1, 2, "2G"), step("batch", 4, "3G")),
    export(record(1)),
)
def test_cpu_time_and_peak_memory_come_from_the_steps_of_all_exports(ledger):
    assert ledger.rows("select cpu_seconds / 3600, peak_memory_gib from jobs order by started_at") == [(1, 1), (7, 8)]
    assert ledger.problems() == []


@SACCT.given(
    export(record(1, seconds=HOUR, state="RUNNING", TotalCPU="00:01:00"), record("1.0", TotalCPU="00:01:00")),
    export(record(1)),
)
def test_the_first_steps_of_a_job_are_not_taken_for_all_its_cpu_time(ledger):
    assert ledger.rows("select cpu_seconds from jobs") == [(None,)]


def test_a_step_whose_job_is_missing_is_not_given_to_another():
    parsed = parse(export(record(1), record("2.batch", MaxRSS="1G")))

    assert (column(parsed, "peak_memory_bytes")[0], column(parsed, "job_index")) == (None, [1, None])


@SACCT.given(export(*(record(f"{number}.0") for number in range(9)), without="Submit"), segment_bytes=300)
def test_steps_alone_get_one_warning(ledger):
    assert ["steps alone" in each for each in ledger.messages()] == [True]


LAST_SEEN = at("2025-03-31") + 5
RUNAWAY = record(1, at("2025-01-20"), LAST_SEEN - at("2025-01-20"), "RUNNING")
NEXT_DAY = record(2, LAST_SEEN + DAY)
LONG = record(3, at("2025-01-01") + 5, 100 * DAY)


def followed_by(*later):
    return in_turn(export(RUNAWAY), export(*later), export(*later, without="Group"))


@pytest.mark.parametrize(
    ("cluster", "is_doubted"),
    [
        pytest.param(followed_by(NEXT_DAY), True, id="the next export"),
        pytest.param(followed_by(LONG), True, id="only an older job"),
        pytest.param(followed_by(NEXT_DAY, RUNAWAY), False, id="listed"),
        pytest.param(followed_by(NEXT_DAY | {"User": "bo", "Partition": "gpu"}), True, id="only others' jobs"),
        pytest.param(followed_by(NEXT_DAY | {"Cluster": "oven"}), False, id="another cluster"),
        pytest.param(followed_by(record(2, at("2025-01-02") + 5), LONG), False, id="an earlier window"),
        pytest.param(followed_by(record(2, at("2025-06-02") + 5)), True, id="a much later window"),
        pytest.param(followed_by(record(2, LAST_SEEN - DAY)), False, id="made before"),
    ],
)
def test_a_running_job_is_doubted_only_by_an_export_that_should_list_it(cluster, is_doubted):
    doubts = [each[:45] for each in cluster.messages() if "was running" in each]
    assert doubts == ["job 1 was running at 2025-03-31 00:00 UTC, an"] * is_doubted


LISTING_IT = export(RUNAWAY, record(5, LAST_SEEN - DAY), NEXT_DAY)


@pytest.mark.parametrize(
    ("alone", "joined"),
    [
        (SACCT.of(LISTING_IT, segment_bytes=size), SACCT.of(LISTING_IT + export(LONG, NEXT_DAY), segment_bytes=size))
        for size in (250, 2**20)
    ],
)
def test_exports_in_one_file_are_told_apart_by_their_headers(alone, joined):
    assert alone.messages() == []
    assert [each[:17] for each in joined.messages()] == ["job 1 was running"]


def test_the_real_end_clears_the_doubt_and_later_exports_then_leave_the_month_alone(site):
    exports = [export(RUNAWAY), export(NEXT_DAY), export(record(1, RUNAWAY["Start"]))]
    run(site, *exports[:2])
    run(site, *exports)
    before = site.versions(SPANS)
    run(site, *exports, export(record(4, at("2025-05-05") + 5)))

    assert (site.problems(), site.hours()["2025-01", "c", "geo"]) == ([], 8)
    assert len(before) == 2
    assert before.items() < site.versions(SPANS).items()


OLD_TASKS = record("10_1", JobIDRaw=11, Submit=MARCH - 20 * DAY), record("10_2", JobIDRaw=10, Submit=MARCH - 20 * DAY)


@pytest.mark.parametrize(
    "cluster",
    [
        SITE.of(files(export(*OLD_TASKS, without=one), export(*OLD_TASKS, without=f"{other} Submit")))
        for one, other in permutations(["JobID", "JobIDRaw"])
    ],
)
def test_array_tasks_count_once_though_only_one_export_has_submit(cluster):
    assert cluster.hours() == {("2025-03", "geo"): 16}


def slices(*hours):
    """An export of one job for each of these stretches."""
    whole = {"Submit": MARCH - 7, "TotalCPU": "03:00:00"}
    return [export(record(1, MARCH + since * HOUR, (until - since) * HOUR, **whole)) for since, until in hours]


@pytest.mark.parametrize(
    ("ledger", "hours", "runs"),
    [
        (SACCT.of(*slices((0, 2), (2, 5))), 20, 1),
        (SACCT.of(*slices((0, 3), (2, 5))), 20, 1),
        (SACCT.of(*slices((0, 2), (0, 2), (2, 3), (4, 5))), 16, 2),
        (SACCT.of(*slices((0, 2), (2, 5), (0, 5))), 20, 1),
    ],
)
def test_slices_of_a_truncated_run_add_up_and_its_cpu_time_counts_once(ledger, hours, runs):
    assert ledger.rows("select sum(core_seconds) / 3600, sum(cpu_seconds) / 3600 from usage") == [(hours, 3)]
    assert ledger.value("select count(*) from jobs") == runs


@SACCT.given(
    export(record(1, MARCH, 2 * HOUR, Submit=MARCH - 7)),
    export(record(1, MARCH + HOUR, 3 * HOUR, Submit=MARCH - 7)),
    export(record(2, seconds=3 * HOUR, state="RUNNING"), record(3, seconds=HOUR, state="RUNNING"))
    .replace("MaxRSS\n", "TimelimitRaw\n")
    .replace("|\n", "|60\n"),
)
def test_overlapping_slices_and_a_job_that_runs_past_its_limit_are_estimates(ledger):
    assert ledger.rows("select job_id, is_estimate from usage order by 1") == [("1", True), ("2", True), ("3", False)]


def with_a_header_in_a_name(seed):
    rng, titles = random.Random(seed), [*ALL.split(), "JobName"]
    shuffled = "|".join(["JobID", *rng.sample(titles[1:], len(titles) - 1)])
    name = rng.choice(["", "run "]) + rng.choice([shuffled, "JobID|a|b|c|d|e|f|g"])
    lines = export(record(1, Account="own"), record(2), record(3)).splitlines()
    names = ["JobName", name if seed % 2 else f"run\n{name}", "a", "b"]
    return SACCT.of("".join(f"{line}|{each}\n" for line, each in zip(lines, names, strict=True)))


@pytest.mark.parametrize("ledger", [with_a_header_in_a_name(seed) for seed in range(6)])
def test_a_name_that_looks_like_a_header_changes_nobody_elses_hours(ledger):
    assert ledger.hours() == {("2025-03", "geo"): 16, ("2025-03", "own"): 8}


def test_collect_exports_no_text_that_users_choose():
    assert layout.FREE_TEXT.isdisjoint(layout.COMMAND[-1].lower().split(","))
