"""Regular silences are no holes, and extracts that lack most queues or users are."""

import re
from collections import defaultdict
from datetime import date, datetime, time, timedelta
from random import Random
from zoneinfo import ZoneInfo

import pytest

from corehours.health import feeds
from corehours.health.findings import Health
from corehours.months import local_time
from scripts.invented import SWF_HEADER, SWF_ORIGIN, Job, at, log, swf
from tests.support.clusters import SharedSite, write_cluster
from tests.support.commands import acknowledge
from tests.support.sites import parse_bytes

HOUR, DAY = 3600, 86400
ZONE = "America/Los_Angeles"  # its clocks go forward on 8 March 2026
SITE = SharedSite(ZONE)
DAILY, WEEKLY, MONTHLY, WHOLE = "%Y-%m-%d", "week%V", "month%m", "log"


def working(first="2026-01-01", last="2026-04-10", weekdays=5, hours=(8, 18), every=300, off=(), lasting=240):
    """Jobs of seven users in local working hours. One in five is in the queue `gpu`."""
    jobs, day = [], date.fromisoformat(first)
    while day < date.fromisoformat(last):
        midnight = datetime.combine(day, time(), ZoneInfo(ZONE))
        since, until = (int((midnight + timedelta(hours=each)).timestamp()) for each in hours)
        for start in range(since, until, every) if day.weekday() < weekdays and f"{day:%m-%d}" not in off else ():
            number = start // every
            queue = "cpu" if number % 5 else "gpu"
            jobs.append(Job(number, f"u{number % 7}", "g1", start, start, start + lasting, 4, queue))
        day += timedelta(1)
    return jobs


def always(*period, **details):
    return working(*period, **{"weekdays": 7, "hours": (0, 24), "every": 1800} | details)


def named(instant, pattern):
    return local_time(instant, ZONE).strftime(pattern)


def files(jobs, pattern, format_name="slurm_sacct", keep=lambda name, job: True):
    """sacct lists a job in every export that it overlaps, and other logs where it ended."""
    by_name = defaultdict(list)
    for job in jobs:
        instants = range(job.submitted, job.ended, DAY // 2) if format_name == "slurm_sacct" else ()
        for name in {named(each, pattern) for each in (*instants, job.ended)}:
            by_name[name] += [job] if keep(name, job) else []
    return {f"{format_name}/{name}": log(format_name, own) for name, own in by_name.items()}


def partial(cluster):
    rows = cluster.rows("select month from utilization where is_partial order by 1")
    return [int(month[5:]) for (month,) in rows]


def gaps(cluster):
    return [month for each in cluster.findings(feeds.gaps) for month in each.months]


OFFICE, LOG = working(), "gridengine_acct"
CLOSED = "downtime = [{ from = 2026-02-13, to = 2026-02-17 }]"


@pytest.mark.parametrize(
    ("cluster", "partial_months", "gap_months"),
    [
        (SITE.of(files(OFFICE, DAILY)), [], []),
        (SITE.of(files(OFFICE, "day%j", LOG)), [], []),
        (SITE.of(files(OFFICE, WEEKLY, LOG)), [], []),
        (SITE.of(files(OFFICE, MONTHLY)), [], []),
        (SITE.of(files(working(hours=(0, 24), every=600), WEEKLY)), [], []),
        (SITE.of(files(working(last="2026-01-10", weekdays=7), "day%j")), [], []),
        # A lost Wednesday, a lost Monday, and every Wednesday of five weeks.
        (SITE.of(files(working(off=["02-11"]), DAILY)), [2], []),
        (SITE.of(files(working(off=["03-02"]), DAILY)), [3], []),
        (SITE.of(files(working(off=["01-28", "02-04", "02-11", "02-18", "02-25"]), DAILY)), [1, 2], []),
        # Holidays within an export.
        (SITE.of(files(working(off=["02-16", "03-11"]), MONTHLY)), [], []),
        (SITE.of(files(working(off=["02-13", "02-16"]), MONTHLY)), [], ["2026-02"]),
        (SITE.of(files(working(off=["02-13", "02-16"]), MONTHLY), settings=CLOSED), [], []),
        # A cluster that never rests.
        (SITE.of(files(always(every=600, off=["02-14"], last="2026-03-01"), WHOLE)), [], ["2026-02"]),
    ],
)
def test_only_silences_that_come_back_are_excused(cluster, partial_months, gap_months):
    assert (partial(cluster), gaps(cluster)) == (partial_months, gap_months)


def on_weekdays(jobs):
    return [job for job in jobs if local_time(job.ended, ZONE).weekday() < 5]


@pytest.mark.parametrize(
    ("cluster", "months"),
    [
        (SITE.of(files(on_weekdays(always(last="2026-03-01", lasting=20 * HOUR)), DAILY, LOG)), [1, 2]),
        (SITE.of(files(always(last="2026-02-02") + on_weekdays(always("2026-02-02")), DAILY, LOG)), [2, 3, 4]),
    ],
)
def test_weekends_that_are_never_exported_are_holes(cluster, months):
    assert partial(cluster) == months


def without_february(jobs):
    return files([job for job in jobs if named(job.ended, "%m") != "02"], MONTHLY)


def test_a_hole_that_a_weekend_is_taken_off_keeps_its_id(site):
    site.write("corehours.toml", f'timezone = "{ZONE}"')
    write_cluster(site, "hydra", without_february(OFFICE))
    (objection,) = site.objections("2026-02")
    assert "no records from 2026-02-01 to 2026-03-01" in objection
    assert partial(site) == [2]
    assert "acknowledge 51902ed3c9 " in objection  # as before regular silences were known
    assert partial(acknowledge(site, "51902ed3c9", "It was closed").read()) == []


STEADY = always()
LONG = always(lasting=3 * DAY) + [job._replace(number=number + 1) for number, job in enumerate(STEADY[:150])]


def only(names, **wanted):
    return lambda name, job: name not in names or all(getattr(job, key) == value for key, value in wanted.items())


def without_queues(exports, name):
    lines = [line.split("|") for line in exports[name].splitlines(keepends=True)]
    return exports | {name: "".join("|".join(line[:2] + line[3:]) for line in lines)}


GPU_FEBRUARY = files(STEADY, MONTHLY, keep=only(["month02"], queue="gpu"))
FEBRUARY = [job for job in STEADY if named(job.ended, "%m") == "02"]
DAYS_OF_FEBRUARY = [f"2026-02-{day:02}" for day in range(1, 29)]
JANUARY_AGAIN = files([job for job in LONG if named(job.submitted, "%m") == "01"][::-1], WHOLE)
TO_APRIL = always(last="2026-04-01")
MANY_USERS = [job._replace(user=f"u{job.number % 700}") for job in STEADY]
# Each day has under half of the users. All are in one queue, so only the users can tell.
NOW_AND_THEN = [job._replace(user=f"u{Random(job.number).randrange(90)}", queue="cpu") for job in STEADY]
TAKING_TURNS = [job._replace(user=named(job.ended, "u%m")) for job in STEADY]
ALONE_AT_WEEKENDS = [job for job in STEADY if local_time(job.ended, ZONE).weekday() < 5 or job.user == "u1"]


@pytest.mark.parametrize(
    ("cluster", "months"),
    [
        (SITE.of(GPU_FEBRUARY), [2]),
        (SITE.of(files(STEADY, MONTHLY, LOG, only(["month02", "month03"], user="u1"))), [2, 3]),
        (SITE.of(files(STEADY, DAILY, LOG, only(["2026-02-11"], queue="gpu"))), [2]),
        (SITE.of(files(OFFICE, DAILY, keep=only(DAYS_OF_FEBRUARY, user="u1"))), [2]),
        (SITE.of(files(MANY_USERS, MONTHLY, keep=only(["month02"], user="u1"))), [2]),
        (SITE.of(files(NOW_AND_THEN, DAILY, LOG, lambda name, job: name != "2026-02-11" or job.user < "u2")), [2]),
        # The latest has none after it to be compared with.
        (SITE.of(files(TO_APRIL, MONTHLY, keep=only(["month03"], queue="gpu"))), [3]),
        (SITE.of(files(TO_APRIL, "%Y-%m", keep=only(["2026-03"], queue="gpu"))), [3]),
        (SITE.of(files([job._replace(queue=named(job.submitted, "q%m")) for job in TO_APRIL], MONTHLY)), []),
        # The exports on either side have some of its jobs.
        (SITE.of(files(LONG, MONTHLY, keep=only(["month02"], queue="gpu")), JANUARY_AGAIN), [2]),
        # Another export has the rest, all, or only half of the month.
        (SITE.of(GPU_FEBRUARY, later=files([job for job in FEBRUARY if job.queue == "cpu"], WHOLE)), []),
        (SITE.of(GPU_FEBRUARY, later=files(FEBRUARY, WHOLE)), []),
        (SITE.of(GPU_FEBRUARY, later=files(FEBRUARY[:700], WHOLE)), [2]),
        # Nothing is missing.
        (SITE.of(files(LONG, DAILY)), []),
        (SITE.of(files(NOW_AND_THEN, DAILY, LOG)), []),
        (SITE.of(files(TAKING_TURNS, MONTHLY)), []),
        (SITE.of(files(ALONE_AT_WEEKENDS, DAILY)), []),
        (SITE.of(without_queues(files(STEADY, MONTHLY), "slurm_sacct/month02")), []),
    ],
)
def test_an_extract_that_lacks_the_holders_of_most_hours_is_a_hole(cluster, months):
    assert partial(cluster) == months


def test_a_partial_export_says_what_it_lacks_and_counts_until_it_is_acknowledged(site):
    site.write("corehours.toml", f'timezone = "{ZONE}"')
    write_cluster(site, "hydra", GPU_FEBRUARY)
    (objection,) = site.objections("2026-02")
    assert "the records from 2026-02-01 to 2026-03-01 seem to lack the queue cpu, which held at least" in objection
    assert site.objections("2026-01") == site.objections("2026-03") == []
    hours = sum(job.cores * job.wall / HOUR for job in FEBRUARY if job.queue == "gpu")
    assert site.hours()["2026-02", "hydra", "g1"] == pytest.approx(hours)
    shown = site.command("report", "group-hours", "--month", "2026-02").out
    assert "hydra seems to have only some of its records from 2026-02-01 to 2026-03-01" in shown
    acknowledge(site, re.search(r"acknowledge (\w+)", objection)[1], "The other queue was shut")
    assert site.objections("2026-02") == []


def test_a_latest_export_of_one_queue_is_a_hole_up_to_the_months_end(site):
    site.write("corehours.toml", f'timezone = "{ZONE}"')
    write_cluster(site, "hydra", files(TO_APRIL, MONTHLY, keep=only(["month03"], queue="gpu")))
    (objection,) = site.objections("2026-03")
    assert "from 2026-03-01 to 2026-04-01 seem to lack the queue cpu" in objection


def trace(jobs, start, end):
    window = f"; TimeZoneString: US/Pacific\n; StartTime: {start}\n; EndTime:   {end}\n"
    return {"swf/trace": SWF_HEADER + window + "".join(map(swf, jobs))}


FROM_THE_2ND = always("2026-02-02", "2026-03-06")


@pytest.mark.parametrize(
    ("cluster", "state", "gap_months"),
    [
        (SITE.of(files(FROM_THE_2ND, WHOLE, "swf")), (True, True), []),
        (
            SITE.of(trace(FROM_THE_2ND, "Sun Feb 01 00:00:03 PST 2026", "Sun Mar 08 12:00:00 PDT 2026")),
            (False, False),
            [],
        ),
        (
            SITE.of(trace(FROM_THE_2ND, "Sun Feb 01 00:00:03 PST 2026", "Fri Mar 20 12:00:00 PDT 2026")),
            (False, False),
            ["2026-03"],
        ),
    ],
)
def test_a_trace_covers_the_window_in_its_header(cluster, state, gap_months):
    assert cluster.rows("select is_partial, is_provisional from utilization where month = '2026-02'") == [state]
    assert gaps(cluster) == gap_months


@pytest.mark.parametrize(
    ("header", "windows"),
    [
        ("; StartTime: Sat Jan  1 02:00:00 IST 2000\n; EndTime: Sun Jan 02 02:00:00 IST 2000\n", [(0, DAY)]),
        ("; TimeZoneString: Nowhere/Else\n; EndTime: Sun Jan 02 00:00:00 GMT 2000\n", [(0, DAY)]),
        ("; EndTime: Wed Feb 30 00:00:00 GMT 2000\n", []),
        ("; EndTime: soon\n", []),
    ],
)
def test_the_window_of_a_trace_that_names_no_zone(header, windows):
    parsed = parse_bytes("swf", (SWF_HEADER + header + swf(Job(1, "u1", "g1", *[at("2000-01-01T05:00")] * 3))).encode())
    assert [(start - SWF_ORIGIN, end - SWF_ORIGIN) for start, end in parsed.summary.windows] == windows


def test_an_unfinished_month_is_told_from_one_that_lacks_records(site):
    site.write("corehours.toml", f'timezone = "{ZONE}"')
    write_cluster(site, "busy", files(always(last="2026-03-16"), WHOLE))
    write_cluster(site, "office", files(working(last="2026-03-14"), WHOLE))  # to Friday
    write_cluster(site, "late", files(always(last="2026-03-10"), WHOLE))
    write_cluster(site, "holed", files(always(last="2026-03-03") + always("2026-03-05", "2026-03-16"), DAILY, LOG))
    health = Health(site.read().site)

    def said(month):
        return {each.cluster: (each.plainly, each.is_missing_hours) for each in feeds.late(health, [month])}

    unfinished = "March 2026 is not complete yet: the records reach to 15 March 2026.", False
    assert said("2026-03") == {
        **dict.fromkeys(("busy", "office", "holed"), unfinished),
        "late": ("The records of late end on 9 March 2026, so its hours are too low.", True),
    }
    after_it = "There are no records of holed from 2 March 2026 to 5 March 2026"
    assert said("2026-02") == {"holed": (f"{after_it}, so long jobs that began in February 2026 may be missing.", True)}
    assert [each.cluster for each in feeds.unfinished(health, ["2026-02", "2026-03"])] == ["busy", "holed", "office"]
    shown = site.command("report", "group-hours", "--month", "2026-03").out
    assert re.findall(r"(\w+) has no records", shown) == ["holed", "late"]
