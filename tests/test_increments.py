"""Logs grow, rotate and vanish; the work done follows what is new."""

import gzip
import random
import re
import shutil
from itertools import product
from pathlib import Path

import pytest

from corehours.archive import segments
from corehours.archive.extracts import find_extracts
from corehours.archive.ingest import ingest
from corehours.archive.stamps import for_name
from corehours.engine.workers import local_workers, no_progress
from corehours.formats import registry
from corehours.health.accounts import shared_content
from corehours.integrity import edits
from corehours.parsed import batches
from corehours.parsed.files import reader_version
from scripts import invented
from scripts.invented import at
from tests.conftest import NOW
from tests.support.commands import forget, with_only
from tests.support.matrices import matrix
from tests.support.sites import LSF_LOG, TrialSite, job, lsf, random_jobs

BUILT = ("parsed", "cache", "ledger", "reports")
FROM_ALL_THE_LEDGER = ["group_hours", "user_hours", "utilization", "queue_waits"]  # use, runs, coverage and waits
PARSED_JOBS = "select distinct job_id::integer, slots from lsf_acct order by all"


def take_in(site, format_name="lsf_acct"):
    """New bytes archived, and segments parsed."""
    with local_workers(1) as workers:
        return archive(site), batches.update_parsed(registry.load(format_name), site.site, workers)


def archive(site):
    return ingest(site.site, no_progress)


def months_of_jobs():
    return lsf(
        *(
            job(n, f"2024-{month:02}-{day:02}")
            for n, (month, day) in enumerate([(1, 5), (2, 5), (3, 5), (4, 5), (5, 20)], 1)
        )
    )


def rewritten(before, after):
    return {name for name in {*before, *after} if before.get(name) != after.get(name)}


def test_settings_rewrite_only_the_months_whose_rows_they_change(site):
    def changed_by(settings):
        before = site.versions("ledger", "reports", "cache/daily_usage")
        site.write("corehours.toml", settings)
        site.run()
        return {
            name for name in rewritten(before, site.versions("ledger", "reports", "cache/daily_usage")) if "." in name
        }

    site.write(LSF_LOG, months_of_jobs())
    site.run()
    assert changed_by('[aliases]\nnobody = "someone"') <= {"reports/index.html"}
    with_units = changed_by("[clusters.hydra]\nunits = [{ from = 2024-05-01, core_hour = 2 }]")
    assert {name for name in with_units if name.startswith("ledger/")} == {"ledger/usage/2024-05.parquet"}


def test_only_unseen_bytes_are_archived_and_parsed(site):
    first, tail = lsf(job(1, "2024-03-05")), lsf(job(2, "2024-03-06"))
    path = site.write(LSF_LOG, first)
    assert take_in(site) == (len(first), 1)
    site.append(LSF_LOG, tail)
    assert take_in(site) == (len(tail), 1)
    path.rename(f"{path}.1")
    site.write(f"{LSF_LOG}.2.gz", gzip.compress((first + tail).encode()))
    site.write(f"{LSF_LOG}.old", first)
    assert take_in(site) == (0, 0)
    assert site.rows("select count(distinct source_id), list(source_line order by source_line) from lsf_acct") == [
        (1, [1, 2])
    ]


def test_a_large_file_that_grew_is_rechecked_at_its_end_and_one_that_was_edited_whole(site, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 2000)
    monkeypatch.setattr(segments, "RECHECK_BYTES", 2000)
    text, tail = lsf(*(job(n, "2024-03-05") for n in range(1, 30))), lsf(job(99, "2024-03-06"))
    site.write(LSF_LOG, text)
    take_in(site)
    site.append(LSF_LOG, tail)
    assert take_in(site) == (len(tail), 1)
    site.write(LSF_LOG, text.replace('"orchid"', '"violet"', 1) + tail)
    assert take_in(site)[1] > 1


@pytest.fixture(scope="module")
def with_all_evidence(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COREHOURS_NOW", NOW)
        return TrialSite(tmp_path_factory.mktemp("evidence")).copy_case("lsf").copy_case("evidence").run()


def test_nothing_new_rewrites_nothing(with_all_evidence):
    before = with_all_evidence.versions("archive", *BUILT)
    assert with_all_evidence.run().versions("archive", *BUILT) == before


@pytest.fixture(scope="module")
def five_months(tmp_path_factory):
    """Each test makes one change to it, and looks only at what that change rewrites."""
    site = TrialSite(tmp_path_factory.mktemp("months"))
    site.write(LSF_LOG, months_of_jobs())
    return site


def test_one_late_march_job_rewrites_march_alone(five_months):
    site = five_months
    before = site.run().versions("ledger", "reports")
    site.write("raw/hydra/lsf_acct/late", lsf(job(9, "2024-03-20", submitted=at("2024-02-20"))))
    changed = rewritten(before, site.run().versions("ledger", "reports"))
    waited = {name for name in changed if "2024-02" in name and re.search("demand|utilization|queue_waits", name)}
    assert {name.rpartition("/")[2] for name in set(changed) - waited} == {"2024-03.parquet", "index.html"}
    assert site.hours()["2024-03", "hydra", "orchid"] == 2


def test_new_capacity_rebuilds_only_what_shows_it(five_months):
    site = five_months
    before = site.run().versions(*BUILT)
    site.write("corehours.toml", "[clusters.hydra]\ncapacity = [{ from = 2024-05-01, cores = 10 }]")
    changed = {Path(name) for name in rewritten(before, site.run().versions(*BUILT))}
    assert {path.stem for path in changed if path.stem[0].isdigit()} == {"2024-05"}
    assert {path.parent.name for path in changed}.isdisjoint({"usage", "jobs", "user_hours", "efficiency"})


@pytest.mark.parametrize(
    ("edited", "is_parsed_again"),
    [
        ("formats/lsf_acct/cursor.py", True),
        ("formats/values.py", True),
        ("engine/parquet.py", True),
        ("formats/slurm_sacct/records.py", False),
        ("formats/lsf_acct/spans.sql", False),
    ],
)
def test_a_format_is_parsed_again_when_code_that_parses_it_changes(site, monkeypatch, edited, is_parsed_again):
    site.write(LSF_LOG, months_of_jobs())
    take_in(site)
    read = Path.read_bytes
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", lambda path: read(path) + (b"#" if path.match(edited) else b""))
        reader_version.cache_clear()
        parsed = take_in(site)[1]
    reader_version.cache_clear()
    assert (parsed, site.value("select count(*) from lsf_acct")) == (int(is_parsed_again), 5)


def test_many_small_extracts_are_merged_without_parsing_again(site):
    site.write(LSF_LOG, "")
    for number in range(1, 25):
        site.append(LSF_LOG, lsf(job(number, "2024-03-05")) + "1 torn\n" * (number == 3))
        assert take_in(site)[1] == 1
    assert len(site.versions("parsed/lsf_acct")) <= batches.MOST_SMALL_FILES + 1
    assert (site.read().value("select count(*) from jobs"), len(site.problems())) == (24, 1)


def test_long_work_is_parsed_in_processes_with_the_same_result(site, tmp_path, monkeypatch):
    expected = TrialSite(tmp_path / "threads").copy_case("calendar").read().tables(["lsf_acct"])
    monkeypatch.setattr(batches, "PROCESS_BYTES", 0)
    monkeypatch.setattr(batches, "parse", None)  # so only another process can do it
    with local_workers(2) as workers:
        assert site.copy_case("calendar").read(workers).tables(["lsf_acct"]) == expected != {"lsf_acct": []}


def test_everything_comes_back_from_the_archive(site, with_all_evidence):
    names = ["jobs", "usage", "problems", "group_hours", "utilization", "lsf_acct", "htcondor_userprio"]
    shutil.copytree(with_all_evidence.root, site.root, dirs_exist_ok=True)
    for folder in ("raw", *BUILT):
        shutil.rmtree(site.root / folder)
    assert site.read().tables(names) == with_all_evidence.tables(names)


def test_sources_are_read_in_place(site, tmp_path):
    (tmp_path / "lsb.acct.1").write_text(lsf(job(1, "2024-03-05")))
    site.write(
        "corehours.toml", f'[clusters.hydra]\nsources = [{{ format = "lsf_acct", path = "{tmp_path}/lsb.acct*" }}]'
    )
    assert site.read().value("select source_file from usage") == str(tmp_path / "lsb.acct.1")
    (tmp_path / "lsb.acct.1").unlink()
    assert (len(site.read().hours()), site.problems()) == (
        1,
        [("rejected", None, "no file matches this source's path")],
    )


def test_forget_withdraws_only_the_last_generation_and_undo_restores_it(site):
    path = site.write(LSF_LOG, lsf(job(1, "2024-02-05")))
    site.read().write(LSF_LOG, lsf(job(2, "2024-03-05", cores=9)) + "1 torn\n")
    everything = site.read().hours()

    assert "9.00" in site.command("forget", path).out
    assert (site.read().hours(), site.problems()) == ({("2024-02", "hydra", "orchid"): 1}, [])
    assert not (site.root / "reports/group_hours/2024-03.parquet").exists()

    forget(site, LSF_LOG, undo=True)
    assert (site.hours(), len(site.problems())) == (everything, 1)
    assert forget(site, cluster="hydra").hours() == {}
    assert "a cluster named 'lyra'" in site.command("forget", "--cluster", "lyra", status=2).err
    assert "neither a file" in site.command("forget", "nothing", status=2).err


@pytest.mark.parametrize("corrected", [[1, 3], [1]])
def test_a_corrected_file_replaces_a_forgotten_one_that_began_alike(site, corrected):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05")))
    site.read().append(LSF_LOG, lsf(job(2, "2024-03-06", cores=100)))
    forget(site, site.read().value("select any_value(source_id) from lsf_acct"))
    site.write(LSF_LOG, lsf(*(job(number, "2024-03-05") for number in corrected)))
    assert site.read().rows(PARSED_JOBS) == [(number, 1) for number in corrected]


def test_what_is_added_to_a_forgotten_file_counts_with_a_warning(site):
    path = site.write(LSF_LOG, lsf(job(1, "2024-03-05", cores=100)))
    forget(site.read(), path)
    site.append(LSF_LOG, lsf(job(2, "2024-03-06")))
    assert site.read().hours() == {("2024-03", "hydra", "orchid"): 1}
    assert ["since it was forgotten" in message for _, _, message in site.problems()] == [True]


def job_records(format_name):
    header, write = invented.LOGS[format_name]
    return lambda rng: (header, [write(each) for each in random_jobs(rng, 24, days=40)])


def counter_records(rng):
    totals, records = {}, []
    for now in range(at("2024-01-20"), at("2024-03-10"), 4 * 86400):
        for name in ("bio.ada@x", "bio.bo@x", "geo.cy@x"):
            total, since = totals.get(name, (0, 1)) if rng.random() > 0.15 else (0, now - 999)
            totals[name] = (total + rng.randrange(10**6), since if since > 1 else at("2024-01-01"))
        records.append(invented.userprio({name: each for name, each in totals.items() if rng.random() > 0.15}, now))
    return "", records


def mistreat(site, folder, rng):
    """One thing that happens to files that have been read. Returns nothing that was not read before."""
    files = sorted(path for path in (site.root / folder).rglob("*") if path.is_file() and path.name != "live")
    if not files:
        return
    path = rng.choice(files)
    match rng.choice(["gzip", "delete", "duplicate", "move"]):
        case "gzip" if path.suffix != ".gz":
            path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
            path.unlink()
        case "delete":
            archive(site)
            path.unlink()
        case action:
            site.write(f"{folder}/{action}{rng.randrange(1000)}/{path.name}", path.read_bytes())
            if action == "move":
                path.unlink()


RECORDS = {name: job_records(name) for name in ("lsf_acct", "slurm_sacct", "htcondor_history", "job_table")}
RECORDS["htcondor_userprio"] = counter_records


@pytest.mark.parametrize(("seed", "format_name"), matrix(product(range(2), RECORDS)))
def test_any_history_of_a_log_ends_as_one_run_over_all_of_it(site, tmp_path, monkeypatch, seed, format_name):
    rng = random.Random(f"{format_name}{seed}")
    header, records = RECORDS[format_name](rng)
    folder = f"raw/c/{format_name}"
    whole = TrialSite(tmp_path / "whole")
    whole.write(f"{folder}/all", header + "".join(records))
    expected = whole.read().tables(FROM_ALL_THE_LEDGER)

    monkeypatch.setattr(segments, "SEGMENT_BYTES", 3000)
    generations = [records[start : start + 8] for start in range(0, len(records), 6)]  # they overlap
    for number, generation in enumerate(rng.sample(generations, len(generations))):
        text = header + "".join(generation)
        live = site.write(f"{folder}/live", "")
        for start, end in zip([0, *(cuts := sorted(rng.sample(range(len(text)), 3)))], [*cuts, None], strict=True):
            site.append(f"{folder}/live", text[start:end])
            rng.choice(
                [
                    lambda: site.read().build("group_hours"),
                    lambda: take_in(site, format_name),
                    lambda: None,
                    lambda: None,
                ]
            )()
            mistreat(site, folder, rng)
        shutil.copy(live, live.with_name(f"old.{number}")) if rng.random() < 0.5 else live.rename(
            live.with_name(f"old.{number}")
        )

    assert site.read().tables(FROM_ALL_THE_LEDGER) == expected
    assert [problem for problem in site.problems() if problem[0] == "rejected"] == []


@pytest.mark.parametrize("seed", matrix(range(3)))
def test_snapshots_in_any_order_end_as_one_run_over_all_of_them(site, tmp_path, seed):
    rng = random.Random(seed)
    jobs, folder = random_jobs(rng, 40, days=45), "raw/c/gridengine_qstat"
    times = rng.sample(range(at("2024-01-20"), at("2024-03-10"), 3600), 14)
    whole = TrialSite(tmp_path / "whole")
    for now in times:
        name, text = f"{folder}/{for_name(now)}.txt", invented.qstat(jobs, now)
        whole.write(name, text)
        if rng.random() < 0.3:
            site.write(name, text[: rng.randint(0, len(text))])
            archive(site)
        site.write(name, text)
        mistreat(site, folder, rng)
        if rng.random() < 0.25:
            site.read().build("group_hours")
    assert site.read().tables(FROM_ALL_THE_LEDGER) == whole.read().tables(FROM_ALL_THE_LEDGER)


def test_a_rotation_between_listing_and_reading_loses_nothing(site, monkeypatch):
    live = site.write(LSF_LOG, lsf(job(1, "2024-03-05")))
    site.write(f"{LSF_LOG}.1", lsf(job(2, "2024-03-04")))
    listed = find_extracts(site.site)
    live.with_name("lsb.acct.1").rename(f"{live}.2")
    live.rename(f"{live}.1")
    site.write(LSF_LOG, lsf(job(3, "2024-03-06")))
    monkeypatch.setattr("corehours.archive.ingest.TRUSTED_RENAME_BYTES", 0)
    with monkeypatch.context() as patch:
        patch.setattr("corehours.archive.ingest.find_extracts", lambda site: listed)
        take_in(site)
    assert site.read().rows(PARSED_JOBS) == [(1, 1), (2, 1), (3, 1)]


def test_the_last_record_of_a_forgotten_export_stays_forgotten_when_it_grows(site):
    path = site.write("raw/c/slurm_sacct/a", invented.log("slurm_sacct", [job(1, "2024-03-05"), job(2, "2024-03-05")]))
    forget(site.read(), path)
    site.append(path, invented.slurm(job(3, "2024-03-05")))
    assert site.read().rows("select job_id from slurm_sacct") == [("3",)]


def test_a_renamed_cluster_is_noticed(site):
    site.write(LSF_LOG, lsf(job(1, "2024-03-05")))
    (site.read().root / "raw/hydra").rename(site.root / "raw/Hydra")
    assert "same extract" in with_only(site.read(), "coverage").command("status").out
    assert list(shared_content(forget(site, cluster="hydra").health)) == []


def test_daily_logs_that_are_read_together_give_what_each_gives_alone(tmp_path, monkeypatch):
    jobs = random_jobs(random.Random(1), 120, days=20)
    sites = [TrialSite(tmp_path / name) for name in ("together", "alone")]
    parse, read_alone = batches.parse, []
    monkeypatch.setattr(batches, "parse", lambda *arguments: read_alone.append(1) or parse(*arguments))
    for site, fewest, alone in zip(sites, (4, 1000), (range(2, 20), [40]), strict=True):
        read_alone.clear()
        monkeypatch.setattr("corehours.parsed.batches.FEWEST_TOGETHER", fewest)
        for day in range(40):
            queued = "01/20/2024 00:00:00;Q;9.head;queue=normal\n" * (day % 3)
            flaw = {7: "torn\n", 21: "\n"}.get(day, "")
            site.write(
                f"raw/c/pbs_acct/log{day}", queued + invented.log("pbs_acct", jobs[3 * day : 3 * day + 3]) + flaw
            )
        site.read().build("pbs_acct")
        assert len(read_alone) in alone
    names = ["pbs_acct", "problems", "usage"]
    assert (sites[0].tables(names), sites[0].counts()) == (sites[1].tables(names), sites[1].counts())
    assert sites[0].counts()["rejected"] == 1


def _qstat(now, hour):
    return invented.qstat(
        [invented.Job(each, "ana", "bio", now - 60, now - 60, now + 60) for each in (1, hour + 2)], now
    )


def _qstat_xml(now, hour):
    fields = f"<JB_job_number>{hour // 3}</JB_job_number><JB_owner>ana</JB_owner><state>r</state><slots>2</slots>"
    return (
        f"<job_info><queue_info>\n<job_list>{fields}<queue_name>q</queue_name></job_list>\n</queue_info></job_info>\n"
    )


def _userprio(now, hour):
    """As old versions write it: only the groups that a listing has tell whose a submitter is."""
    totals = {"bio.ana@example.org": (100.0 * hour, at("2024-01-01"))} | ({"bio": (0, 1e9)} if hour % 2 else {})
    others = "Foo1 = 1\nBar1 = 2\n" if hour % 3 else "Bar1 = 2\nFoo1 = 1\n"
    return re.sub(r"(?m)^AccountingGroup.*\n", "", invented.userprio(totals, now)) + others


@pytest.mark.parametrize(
    ("name", "write"),
    [("gridengine_qstat", _qstat), ("gridengine_qstat", _qstat_xml), ("htcondor_userprio", _userprio)],
)
def test_snapshots_that_are_read_together_give_what_each_gives_alone(tmp_path, monkeypatch, name, write):
    sites = [TrialSite(tmp_path / each) for each in ("together", "alone")]
    parse, read_alone = batches.parse, []
    monkeypatch.setattr(batches, "parse", lambda *arguments: read_alone.append(1) or parse(*arguments))
    for site, fewest, alone in zip(sites, (4, 1000), (range(3, 20), [40, 41]), strict=True):
        read_alone.clear()
        monkeypatch.setattr("corehours.parsed.batches.FEWEST_TOGETHER", fewest)
        for hour in range(40):
            now = at("2024-03-05") + 3600 * hour
            text = write(now, hour)
            flawed = {7: text[:-45] + "\n", 18: "", 33: text + write(now + 60, hour + 3)}
            site.write(f"raw/c/{name}/{for_name(now)}.txt", flawed.get(hour, text))
        site.read().build(name)
        assert len(read_alone) in alone
    names = [name, "problems", "usage"]
    assert (sites[0].tables(names), sites[0].counts()) == (sites[1].tables(names), sites[1].counts())
    assert sites[0].counts()["rejected"] > 0


def test_a_job_dated_long_before_the_rest_is_pointed_out(site):
    site.write(LSF_LOG, lsf(job(1, "1992-03-05"), *(job(day, f"2024-03-{day:02}") for day in range(2, 25))))
    assert "1 job(s) ended on or before 1992-03-05" in with_only(site.read(), "coverage").command("status").out


def test_verify_notices_an_edit_far_above_the_end_of_a_log_that_also_grew(site, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 2000)
    monkeypatch.setattr(segments, "RECHECK_BYTES", 2000)
    text = lsf(*(job(number, "2024-03-05", user=f"user{number}") for number in range(10, 50)))
    site.write(LSF_LOG, text)
    site.read().write(LSF_LOG, text.replace("user20", "edited") + lsf(job(50, "2024-03-06")))
    site.read()
    assert f"{LSF_LOG} was edited at or below line" in site.command("verify", status=1).out
    edits.read_again(site.site, no_progress)  # as `verify --repair` does
    assert site.read().rows("select code from problems") == [("copies_disagree",)]
