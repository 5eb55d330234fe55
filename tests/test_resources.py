"""Every measure, split any way."""

import io
import random

import pytest

from corehours.measures import DIMENSIONS
from corehours.measures import READ_MEASURES as MEASURES
from corehours.output.frame import Frame
from corehours.output.reports import make_report
from corehours.output.rollups import RollupRequest
from corehours.output.selection import Filter
from corehours.output.terminal_table import write_table
from scripts.invented import at
from tests.support.clusters import SharedSite
from tests.support.commands import with_only
from tests.support.matrices import matrix
from tests.support.sites import CASES

HEADER = "JobID|Cluster|Partition|QOS|Account|User|Submit|Eligible|Start|End|ElapsedRaw|NCPUS|State|AllocTRES|"
HEADER += "ConsumedEnergyRaw|TotalCPU|TimelimitRaw|NNodes|Reservation|NodeList\n"
SACCT = "raw/birch/slurm_sacct/jobs"
SITE = SharedSite(settings='[aliases]\nivy = "botany"')
TO_FEBRUARY = SharedSite()  # a year is compared as far as the site's records reach


def record(number, start="2024-03-01", hours=10, cores=2, tres="", cluster="birch", qos="normal", **others):
    given = {"account": "orchid", "user": "wren", "waited": 60, "held": 0, "cpu": "", "limit": ""} | others
    start, wall = at(start) if isinstance(start, str) else start, round(hours * 3600)
    submit = start - given["waited"]
    fields = (number, cluster, "main", qos, given["account"], given["user"], submit, submit + given["held"], start)
    fields += (start + wall, wall, cores, given.get("state", "COMPLETED"), f"cpu={cores},node=1{tres}")
    fields += (given.get("joules", ""), given["cpu"], given["limit"], given.get("nodes", 1))
    return "|".join(map(str, (*fields, given.get("reservation", ""), given.get("hosts", "")))) + "\n"


def sacct(*records):
    return {"slurm_sacct/jobs": HEADER + "".join(records)}


def export(site, *records):
    site.write(SACCT, HEADER + "".join(records))
    return site.read()


def figures(site, *arguments, names):
    return [tuple(row[name] for name in names) for row in site.records("report", *arguments)]


@pytest.mark.parametrize("seed", matrix(range(2)))
def test_every_split_of_every_measure_adds_up_to_the_same_total(site, seed):
    rng = random.Random(seed)
    gpus = ["", ",gres/gpu=2", ",gres/gpu:a100=1,gres/gpu=3", ",gres/gpu:a100=1,gres/gpu:v100=2,gres/gpu=3"]
    site.write("corehours.toml", 'timezone = "Europe/Berlin"\n[clusters.birch]\ninternal = [{ qos = "test" }]')
    site.write("groups.csv", "group,faculty,from\na,arts,\na,science,2024-03-20T07:00\nb,arts,")
    site.write("users.csv", "user,group,from\nu0,c,2024-04-02")
    records = [
        record(
            number,
            at("2024-02-20") + rng.randrange(50 * 86400),
            rng.choice([0, 1, rng.random() * 400]),
            rng.choice([1, 8, 600]),
            f",mem={rng.randint(1, 900)}M,billing={rng.randint(1, 50)}{rng.choice(gpus)}",
            qos=rng.choice(["normal", "high", "test"]),
            account=rng.choice("abc"),
            user=f"u{rng.randrange(4)}",
            state=rng.choice(["COMPLETED", "FAILED"]),
            joules=rng.choice(["", rng.randrange(1, 10**9)]),
            cpu="01:00:00",
        )
        for number in range(1, 81)
    ]
    export(site, *records)
    wall = "wall_seconds / 3600"
    sums = [
        f"sum({each.held.name} * {wall})" if each.held else f"sum({each.stored_as}) / {each.stored_per_unit}"
        for each in MEASURES
    ]
    (expected,) = site.rows(f"select {', '.join(sums)}, count(*) from jobs")
    names = [*(each.name for each in MEASURES), "jobs"]
    assert all(expected)
    cuts = [RollupRequest(), RollupRequest(top=2)]
    for name in ("user", "faculty", "job_size", *(each.name for each in DIMENSIONS)):
        by = [name, rng.choice(["group", "faculty", "gpu_type"])]
        cuts.append(RollupRequest(by, period=rng.choice(["day", "week", "quarter"]), top=rng.choice([None, 1, 3])))
    for cut in cuts:
        frame = make_report(site.site, "group-hours", Filter(), cut)
        rows = [dict(zip(frame.names, row, strict=True)) for row in frame.rows]
        assert [sum(row[name] or 0 for row in rows) for name in names] == pytest.approx(expected, rel=1e-9), cut


def test_days_and_weeks_are_those_of_the_sites_zone(site):
    site.write("corehours.toml", 'timezone = "Europe/Berlin"')
    site = with_only(export(site, record(1, "2024-03-30T22:00", hours=26, cores=1)), "group_hours")
    names = ["period", "core_hours", "jobs"]
    assert figures(site, "group-hours", "--period", "day", names=names) == [
        ("2024-03-30", 1, 0),
        ("2024-03-31", 23, 0),
        ("2024-04-01", 2, 1),
    ]
    assert figures(site, "user-hours", "--period", "week", names=names) == [("2024-W13", 24, 0), ("2024-W14", 2, 1)]


@SITE.given(
    sacct(
        record(1, user="a", tres=",gres/gpu:a100=1,gres/gpu=1", qos="high"),
        *(record(n, user=user, cores=n, tres=",gres/gpu:v100=2,gres/gpu=2") for n, user in ((2, "b"), (3, "c"))),
        record(4, user="c", account="fern", cores=50),
    )
)
def test_where_top_measure_and_wide(cluster):
    names = ["gpu_type", "gpu_hours", "users"]
    assert figures(cluster, "group-hours", "--by", "gpu-type", "--top", 1, "--measure", "gpu_hours", names=names) == [
        ("v100", 40, 2),
        ("(other)", 10, 2),
    ]
    narrowed = ["--where", "qos=normal", "--where", "gpu_type=V100", "--where", "gpu_type="]
    assert figures(cluster, "group-hours", "--by", "user", *narrowed, names=["user_name", "core_hours"]) == [
        ("c", 530),
        ("b", 20),
    ]
    wide = "--wide", "--measure", "gpu_hours", "--by", "qos", "--month", "2024-03"
    assert cluster.records("report", "group-hours", *wide) == [
        {"qos": "normal", "2024-03": 40},
        {"qos": "high", "2024-03": 10},
    ]
    for option, typed, meant in (
        ("--by", "qso", "qos"),
        ("--where", "acount=a", "account"),
        ("--measure", "gpu_hour", "gpu_hours"),
    ):
        assert f"did you mean '{meant}'" in cluster.command("report", "group-hours", option, typed, status=2).err


WAITS = [("2024-01-10", 60), ("2024-01-11", 120), ("2024-01-12", 7500), ("2024-02-10", 9000), ("2024-03-31", 36000)]


@SITE.given(sacct(*(record(n, day, hours=48, waited=wait, held=60) for n, (day, wait) in enumerate(WAITS, 1))))
def test_waits_over_a_quarter_come_from_the_jobs_and_not_from_the_months(cluster):
    names = ["jobs_started", "median_wait_seconds", "median_eligible_wait_seconds"]
    assert figures(cluster, "queue-waits", "--period", "quarter", "--to", "2024-03", names=names) == [(5, 7500, 7440)]
    assert "2h 05m" in cluster.command("report", "queue-waits", "--period", "year").out


@SITE.given(sacct(record(1, user="a", cpu="19:00:00", limit=1200), record(2, user="b", cpu="02:00:00", limit=2400)))
def test_the_users_who_leave_most_cores_idle(cluster):
    arguments = ["efficiency", "--by", "user", "--top", 1, "--measure", "idle_core_hours"]
    assert figures(cluster, *arguments, names=["user_name", "idle_core_hours", "time_limit_used_pct"]) == [
        ("b", 18, 25),
        ("(other)", 1, 50),
    ]


@SITE.given(sacct(record(1, cpu="02:00:00"), record(2, cpu="2-00:00:00")))
def test_a_job_that_overuses_its_cores_hides_no_idle_ones(cluster):
    assert cluster.value("select idle_core_hours from efficiency") == 18


@SITE.given({"pbs_acct/20240301": (CASES / "resources/raw/pbs/pbs_acct/20240301").read_bytes()})
def test_memory_efficiency_is_the_peak_over_the_allocation(cluster):
    assert cluster.value("select memory_efficiency_pct from efficiency") == 25


ACTIVE = [("2023-01-10", "a"), ("2023-02-10", "b"), ("2023-11-10", "c"), ("2024-01-10", "c"), ("2024-02-10", "d")]


@TO_FEBRUARY.given(sacct(*(record(n, day, user=user, cores=n) for n, (day, user) in enumerate(ACTIVE, 1))))
def test_activity_is_compared_with_the_same_months_a_year_before(cluster):
    names = ["period", "months", "active_users", "new_users", "new_groups", "core_hours", "core_hours_year_before"]
    assert figures(cluster, "activity", names=names) == [
        ("2023", 12, 3, None, None, 60, None),
        ("2024", 2, 2, 1, 0, 90, None),  # February is unfinished
    ]
    assert "--to 2024-01" in cluster.command("report", "activity").out
    assert figures(cluster, "activity", "--to", "2024-01", names=names)[-1] == ("2024", 1, 1, 0, 0, 40, 10)
    for report in (["activity"], ["group-hours", "--period", "year"]):
        assert figures(cluster, *report, "--from", "2024-01", names=["is_provisional"]) == [(True,)]
        assert figures(cluster, *report, "--month", "2024-01", names=["is_provisional"]) == [(False,)]
    by_month = figures(cluster, "activity", "--period", "month", "--from", "2024-01", names=["jobs_year_before"])
    assert by_month == [(1,), (None,)]


IN_2024 = record(2, "2024-01-10"), record(3, "2024-02-10")
OLD = TO_FEBRUARY.of(sacct(record(1, "2023-01-10"), *IN_2024))
YOUNG = TO_FEBRUARY.of(sacct(record(8, "2023-02-20"), *IN_2024))


def test_a_young_cluster_is_not_compared_with_months_that_it_lacks():
    asked, names = ["activity", "--month", "2024-01"], ["core_hours_year_before"]
    by_cluster = dict(figures(TO_FEBRUARY.site, *asked, "--by", "cluster", names=["cluster", *names]))
    assert (by_cluster[OLD.name], by_cluster[YOUNG.name]) == (20, None)
    assert figures(YOUNG, *asked, names=names) == [(None,)]


@SITE.given(sacct(record(1, cluster="birch"), record(1, cluster="elm", cores=6)))
def test_an_export_of_two_clusters_is_pointed_out(cluster):
    assert '`[clusters."elm"]` with `scheduler_names = ["elm"]`' in cluster.messages()[0]


WEST = SITE.of(settings='scheduler_names = ["oak"]')


@SITE.given(sacct(record(1, cluster="birch"), record(1, cluster="oak", cores=6)))
def test_an_export_of_two_clusters_is_split_once_they_are_named(cluster):
    assert (cluster.hours(), WEST.hours()) == ({("2024-03", "orchid"): 20}, {("2024-03", "orchid"): 60})
    assert [(each.problems(), each.counts()["kept"]) for each in (cluster, WEST)] == [([], 1), ([], 1)]


def test_threads_and_internal_use_stay_out_of_groups_figures(site):
    settings = 'threads_per_core = 2\ninternal = [{ account = "bench", qos = "test" }]\n'
    settings += "rates = [{ from = 2024-01-01, core_hour = 1 }]"
    site.write("corehours.toml", f'currency = "EUR"\n[clusters.birch]\n{settings}')
    export(site, record(1), record(2, account="bench", qos="test"), record(3, account="bench", cores=6))
    shares = [("bench", 30, 75), ("(internal)", 10, None), ("orchid", 10, 25)]
    for cut in ([], ["--period", "year"]):
        assert figures(site, "group-hours", *cut, names=["group_name", "core_hours", "share_pct"]) == shares
    assert site.value("select core_hours from utilization") == 50
    assert site.rows("select group_name, amount from charges order by all") == [("bench", 30), ("orchid", 10)]
    assert len(site.command("statement", "--month", "2024-03").out.splitlines()) == 2


RUNS = [
    record(7, "2024-03-31T20:00", account="ivy", state="REQUEUED", tres=",mem=3G"),
    record(7, "2024-04-05", account="ivy"),
    record(77, account="ivy"),
]


@SITE.given(sacct(*RUNS))
def test_explain_tells_all_about_one_job(cluster):
    out = cluster.command("explain", "--job", "7").out
    assert (out.count("account ivy, by [aliases]"), [line in out for line in RUNS]) == (5, [True, True, False])
    pieces = cluster.records("explain", "--job", "7")
    assert [(row["month"], row["state"], row["memory_gib_hours"]) for row in pieces] == [
        ("2024-04", "COMPLETED", None),
        ("2024-04", "REQUEUED", 18),
        ("2024-03", "REQUEUED", 12),
    ]
    assert "no job 8" in cluster.command("explain", "--job", "8", status=2).err


def test_a_table_fits_its_window_and_says_what_it_left_out():
    frame = Frame("", ["month", "group_name", "cpu_hours", "core_hours"], [("2024-03", "g" * 40, 1.0, 1234567.0)])
    write_table(frame, out := io.StringIO(), window=40)
    *table, note = out.getvalue().splitlines()
    assert (max(map(len, table)), table[-1][-15:]) == (40, "…  1,234,567.00")
    assert note.startswith("Not shown: cpu_hours.")


@SITE.given(sacct(record(1)))
def test_columns_can_be_chosen(cluster):
    assert cluster.records("report", "group-hours", "--columns", "jobs,month") == [{"jobs": 1, "month": "2024-03"}]


@SITE.given(
    sacct(
        record(1, tres=",gres/gpu:a100=1,gres/gpu:v100=2,gres/gpu=3"),
        record(2, hours=1, tres=",gres/gpu:a100=1,gres/gpu=1"),
    ),
    settings='internal = [{ gpu_type = "v100" }]',
)
def test_a_job_with_several_types_of_gpu_is_internal_by_any_of_them(cluster):
    assert cluster.hours() == {("2024-03", "(internal)"): 20, ("2024-03", "orchid"): 2}
