"""What several exports say together."""

import random

import pytest

from corehours.archive import segments
from corehours.formats.slurm_sacct import layout
from scripts.invented import at
from tests.formats.test_slurm_sacct import column, parse, real, run
from tests.support.sites import TrialSite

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


def messages(site):
    return [message for _, _, message in site.problems()]


@pytest.mark.parametrize(
    ("without", "unknown"),
    [
        ("JobID", None),
        ("NCPUS", None),
        ("Start", None),
        ("End", None),
        ("Account", "group_by"),
        ("User", "users"),
        ("Submit", "waits"),
        ("ElapsedRaw", "pause"),
        ("JobID Submit ElapsedRaw NCPUS Account State", "waits"),
    ],
)
def test_fewer_columns_give_the_same_hours_and_say_once_what_is_unknown(site, monkeypatch, without, unknown):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 300)
    run(site, export(*(record(number) for number in range(1, 7)), without=without))

    assert sum(site.hours().values()) == 48
    assert [unknown in each for each in messages(site)] == ([True] if unknown else [])
    assert site.value("select count(submitted_at) from jobs") == (0 if "Submit" in without else 6)


def real_without(name, without):
    header, *lines = real(name).decode().replace("two\nlines", "two").splitlines()
    kept = [place for place, title in enumerate(header.split("|")) if title not in [*without.split(), "JobName"]]
    return "".join("|".join(line.split("|")[place] for place in kept) + "\n" for line in [header, *lines])


@pytest.mark.parametrize(
    "lacks",
    [
        ["Submit"],
        ["JobID", "JobIDRaw"],
        ["", "Submit JobID Account", "Elapsed ElapsedRaw CPUTimeRAW Suspended NCPUS AllocCPUS Cluster"],
    ],
    ids=" / ".join,
)
def test_real_jobs_count_once_in_any_columns(site, tmp_path, lacks):
    """With arrays, components, a requeue, a resize, a suspension and a month's end."""
    whole = run(TrialSite(tmp_path / "whole"), real("recommended_all.psv"))
    run(site, *(real_without("recommended_all.psv", without) for without in lacks))

    runs = "select job_id, started_at, cores, wall_seconds, cpu_seconds, peak_memory_gib from jobs where cores > 0"
    assert site.rows(f"{runs} order by all") == whole.rows(f"{runs} order by all")
    assert site.hours() == whole.hours()
    assert [each for each in messages(site) if not each.startswith("this export has")] == []


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("state", ["COMPLETED", "RUNNING"])
def test_a_job_submitted_months_before_counts_once_with_and_without_submit(site, order, state):
    dated = record(1, seconds=HOUR if state == "RUNNING" else 2 * HOUR, state=state, Submit=at("2025-01-30"))
    exports = [export(dated), export(record(1), record(2), without="Submit")]
    for count in (1, 2):
        run(site, *exports[::order][:count])

    assert site.hours() == {("2025-03", "c", "geo"): 16}
    assert site.rows("select job_id, epoch(submitted_at) from jobs order by 1") == [("1", dated["Submit"]), ("2", None)]
    assert site.counts()["duplicate"] == 1


def test_array_tasks_count_once_though_only_one_export_names_their_user(site):
    tasks = [record("10_1", JobIDRaw=11), record("10_2", seconds=HOUR, JobIDRaw=10)]
    run(site, export(*tasks, without="JobIDRaw"), export(*tasks, without="JobID User"))

    assert site.hours() == {("2025-03", "c", "geo"): 12}


def test_a_suspended_job_counts_once_though_one_export_has_only_its_end(site):
    paused = record(1, End=MARCH + 3 * HOUR)
    run(site, export(paused), export(paused, without="Submit Start"))

    assert site.hours() == {("2025-03", "c", "geo"): 8}


def test_a_resize_is_no_wait(site):
    before = record(1, seconds=HOUR, state="RESIZING", Submit=MARCH - HOUR)
    run(site, export(before, record(1, seconds=4 * HOUR, Submit=MARCH + HOUR)))

    assert site.rows("select median_wait_seconds from queue_waits") == [(HOUR,)]


@pytest.mark.parametrize(("asked", "warnings"), [("cpu=4,gres/gpu=2", 1), ("cpu=4", 0)])
def test_gpus_that_were_only_asked_for_are_said_to_be_unknown(asked, warnings):
    text = export(record(1, AllocTRES=asked), record(2, AllocTRES=asked)).replace("AllocTRES", "ReqTRES")

    assert ["no GPU-hours" in each.message for each in parse(text).problems] == [True] * warnings


def test_cpu_time_and_peak_memory_come_from_the_steps_of_all_exports(site):
    def step(name, hours, rss):
        return record(f"1.{name}", TotalCPU=f"{hours:02}:00:00", MaxRSS=rss)

    requeued = record(1, MARCH - DAY, state="REQUEUED", TotalCPU="01:00:00")
    running = record(1, seconds=HOUR, state="RUNNING", TotalCPU="03:00:00")
    run(
        site,
        export(requeued, step(0, 1, "1G"), running, step(0, 1, "8G"), step(1, 2, "2G")),
        export(record(1, TotalCPU="06:00:00"), step(1, 2, "2G"), step("batch", 4, "3G")),
        export(record(1)),
    )

    assert site.rows("select cpu_seconds / 3600, peak_memory_gib from jobs order by started_at") == [(1, 1), (7, 8)]
    assert site.problems() == []


def test_the_first_steps_of_a_job_are_not_taken_for_all_its_cpu_time(site):
    running = record(1, seconds=HOUR, state="RUNNING", TotalCPU="00:01:00")
    run(site, export(running, record("1.0", TotalCPU="00:01:00")), export(record(1)))

    assert site.rows("select cpu_seconds from jobs") == [(None,)]


def test_a_step_whose_job_is_missing_is_not_given_to_another():
    parsed = parse(export(record(1), record("2.batch", MaxRSS="1G")))

    assert (column(parsed, "peak_memory_bytes")[0], column(parsed, "job_index")) == (None, [1, None])


def test_steps_alone_get_one_warning(site, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 300)
    run(site, export(*(record(f"{number}.0") for number in range(9)), without="Submit"))

    assert ["steps alone" in each for each in messages(site)] == [True]


LAST_SEEN = at("2025-03-31") + 5
RUNAWAY = record(1, at("2025-01-20"), LAST_SEEN - at("2025-01-20"), "RUNNING")
NEXT_DAY = record(2, LAST_SEEN + DAY)
LONG = record(3, at("2025-01-01") + 5, 100 * DAY)


@pytest.mark.parametrize(
    ("later", "is_doubted"),
    [
        pytest.param([NEXT_DAY], True, id="the next export"),
        pytest.param([LONG], True, id="only an older job"),
        pytest.param([NEXT_DAY, RUNAWAY], False, id="listed"),
        pytest.param([NEXT_DAY | {"User": "bo", "Partition": "gpu"}], True, id="only others' jobs"),
        pytest.param([NEXT_DAY | {"Cluster": "oven"}], False, id="another cluster"),
        pytest.param([record(2, at("2025-01-02") + 5), LONG], False, id="an earlier window"),
        pytest.param([record(2, at("2025-06-02") + 5)], True, id="a much later window"),
        pytest.param([record(2, LAST_SEEN - DAY)], False, id="made before"),
    ],
)
def test_a_running_job_is_doubted_only_by_an_export_that_should_list_it(site, later, is_doubted):
    run(site, export(RUNAWAY))
    run(site, export(RUNAWAY), export(*later), export(*later, without="Group"))

    doubts = [each[:45] for each in messages(site) if "was running" in each]
    assert doubts == ["job 1 was running at 2025-03-31 00:00 UTC, an"] * is_doubted


@pytest.mark.parametrize("segment_bytes", [250, 2**20])
def test_exports_in_one_file_are_told_apart_by_their_headers(site, monkeypatch, segment_bytes):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", segment_bytes)
    first = export(RUNAWAY, record(5, LAST_SEEN - DAY), NEXT_DAY)
    assert messages(run(site, first)) == []
    assert [each[:17] for each in messages(run(site, first + export(LONG, NEXT_DAY)))] == ["job 1 was running"]


def test_the_real_end_clears_the_doubt_and_later_exports_then_leave_the_month_alone(site):
    exports = [export(RUNAWAY), export(NEXT_DAY), export(record(1, RUNAWAY["Start"]))]
    run(site, *exports[:2])
    run(site, *exports)
    before = site.versions(SPANS)
    run(site, *exports, export(record(4, at("2025-05-05") + 5)))

    assert (site.problems(), site.hours()["2025-01", "c", "geo"]) == ([], 8)
    assert len(before) == 2
    assert before.items() < site.versions(SPANS).items()


@pytest.mark.parametrize("undated", ["JobID", "JobIDRaw"])
def test_array_tasks_count_once_though_only_one_export_has_submit(site, undated):
    tasks = [record("10_1", JobIDRaw=11, Submit=MARCH - 20 * DAY), record("10_2", JobIDRaw=10, Submit=MARCH - 20 * DAY)]
    other = {"JobID": "JobIDRaw", "JobIDRaw": "JobID"}[undated]
    run(site, export(*tasks, without=undated), export(*tasks, without=f"{other} Submit"))

    assert site.hours() == {("2025-03", "c", "geo"): 16}


@pytest.mark.parametrize(
    ("slices", "hours", "runs"),
    [
        ([(0, 2), (2, 5)], 20, 1),
        ([(0, 3), (2, 5)], 20, 1),
        ([(0, 2), (0, 2), (2, 3), (4, 5)], 16, 2),
        ([(0, 2), (2, 5), (0, 5)], 20, 1),
    ],
)
def test_slices_of_a_truncated_run_add_up_and_its_cpu_time_counts_once(site, slices, hours, runs):
    whole = {"Submit": MARCH - 7, "TotalCPU": "03:00:00"}
    run(site, *(export(record(1, MARCH + since * HOUR, (until - since) * HOUR, **whole)) for since, until in slices))

    assert site.rows("select core_hours, cpu_hours, jobs from group_hours") == [(hours, 3, runs)]


def test_overlapping_slices_and_a_job_that_runs_past_its_limit_are_estimates(site):
    slices = [record(1, MARCH + since * HOUR, hours * HOUR, Submit=MARCH - 7) for since, hours in ((0, 2), (1, 3))]
    running = export(record(2, seconds=3 * HOUR, state="RUNNING"), record(3, seconds=HOUR, state="RUNNING"))
    limited = running.replace("MaxRSS\n", "TimelimitRaw\n").replace("|\n", "|60\n")
    run(site, *map(export, slices), limited)

    assert site.rows("select job_id, is_estimate from usage order by 1") == [("1", True), ("2", True), ("3", False)]


@pytest.mark.parametrize("seed", range(6))
def test_a_name_that_looks_like_a_header_changes_nobody_elses_hours(site, seed):
    rng, titles = random.Random(seed), [*ALL.split(), "JobName"]
    shuffled = "|".join(["JobID", *rng.sample(titles[1:], len(titles) - 1)])
    name = rng.choice(["", "run "]) + rng.choice([shuffled, "JobID|a|b|c|d|e|f|g"])
    lines = export(record(1, Account="own"), record(2), record(3)).splitlines()
    names = ["JobName", name if seed % 2 else f"run\n{name}", "a", "b"]
    run(site, "".join(f"{line}|{each}\n" for line, each in zip(lines, names, strict=True)))

    assert site.hours() == {("2025-03", "c", "geo"): 16, ("2025-03", "c", "own"): 8}


def test_collect_exports_no_text_that_users_choose():
    assert layout.FREE_TEXT.isdisjoint(layout.COMMAND[-1].lower().split(","))
