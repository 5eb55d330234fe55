"""Every format loses the person, and nothing else."""

import random
from dataclasses import replace

import pytest

from corehours.archive.catalog import open_catalog
from corehours.archive.overwriting import Text
from corehours.archive.packs import packs_on_disk
from corehours.archive.scrubbing import Scrubber, without_people
from corehours.engine.workers import no_progress
from corehours.formats import registry
from corehours.formats.format import Chunk
from corehours.integrity.erasure import frames
from corehours.integrity.verify import verify
from corehours.monitoring.erasing import prepared
from corehours.months import FOREVER
from corehours.site.erased import Person
from scripts import invented
from tests.support.erasure import EXTRACTS, JOBS, SECRET, TOTALS, erase, real, traces, words_in
from tests.support.matrices import matrix
from tests.support.sites import job, random_jobs
from tests.support.starting import copied, starting_site
from tests.test_ordinary_files import SAMPLES

SNAPSHOT = Chunk(b"", "UTC", b"", invented.at("2026-12-25T12:00"))
HEADER = "JobID|User|UID|GID|Account|Submit|Start|End|NCPUS|State|WorkDir|JobName\n"
TIMES = "1709251200|1709251200|1709254800|2"


def person_for(login):
    person = Person("z" * len(login), "9" * 20, "salt", until=FOREVER)
    return replace(person, login=person.mark(login))


def scrubbed(format_name, content, login):
    return Scrubber(Text(registry.load(format_name), SNAPSHOT, content), person_for(login), login, ()).scrub().data


def figures(format_name, content):
    """The columns that hold no text, and no number of a person."""
    text = Text(registry.load(format_name), SNAPSHOT, content)
    names = {column.name for column in text.format.columns if "VARCHAR" not in column.type}
    return text.rows.select(sorted(names.intersection(text.rows.column_names) - {*text.format.personal.numbers}))


@pytest.mark.parametrize("case", EXTRACTS)
def test_scrubbing_leaves_no_trace_and_every_figure(case):
    (content, login, *texts), format_name = EXTRACTS[case], case.partition(".")[0]
    assert login.encode() in content and all(words_in(content, each) for each in texts)
    left = scrubbed(format_name, content, login)
    assert (words_in(left, login, *texts), len(left)) == ([], len(content))
    assert len(before := figures(format_name, content)) and figures(format_name, left) == before


@pytest.mark.parametrize("case", EXTRACTS)
def test_the_same_records_are_scrubbed_when_they_come_again_though_the_login_is_no_longer_known(case):
    content, login, *texts = EXTRACTS[case]
    again = b"\n" + content.replace(b"\n", b"\r\n")
    left = without_people(registry.load(case.partition(".")[0]), SNAPSHOT, again, [person_for(login)])
    assert words_in(left, login, *texts) == []


@pytest.mark.parametrize("case", matrix(EXTRACTS, quick=0))
def test_no_file_keeps_a_trace_and_the_same_records_do_not_bring_one_back(site, case):
    (content, user, *texts), folder = EXTRACTS[case], f"raw/c/{case.partition('.')[0]}"
    site.write(f"{folder}/20261225T120000Z", content)
    if case.startswith("gridengine_qstat"):
        site.write(f"{folder}/20261225T130000Z", content)
    before = site.read().rows(TOTALS), site.problems()
    assert traces(site.root, user) and all(traces(site.root, each) for each in texts)
    erase(site, user)
    assert traces(site.root, user, *texts) == []
    assert verify(site.site) == []
    assert (site.rows(TOTALS), len(site.problems())) == (before[0], len(before[1]))
    site.write(f"{folder}/again/20261225T120000Z", b"\n" + content.replace(b"\n", b"\r\n"))
    site.run()
    assert (traces(site.root, user, *texts), site.rows(TOTALS)) == ([], before[0])


def test_a_uid_is_erased_but_not_the_job_number_that_equals_it():
    jobs = [job(number, "2024-03-05") for number in (5003, 5004)]  # the second is wren's uid
    left = scrubbed("lsf_acct", invented.log("lsf_acct", jobs).encode(), "wren")
    rows = Text(registry.load("lsf_acct"), SNAPSHOT, left).rows.select(["job_id", "user_id", "user_name"]).to_pylist()
    assert [tuple(row.values()) for row in rows] == [(5003, 9999, "zzzz"), (5004, 9999, "zzzz")]


def profile(*seconds):
    return invented.moab({"gudrun": seconds}, 1709251200, 3600).replace("group", "user")


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    """Four people, each in formats of their own. The archive's first pack holds none of them."""
    with starting_site(tmp_path_factory) as site:
        site.write("raw/c/slurm_sacct/a", f"{HEADER}1|wren|70001|7|lab|{TIMES}|COMPLETED|/w|a\n")
        site.read()
        own = f"2|annika|70402|70402|lab|{TIMES}|COMPLETED|/data/{SECRET}|a|b\n2.0|||||{TIMES}|COMPLETED||{SECRET}\n"
        others = f"3|wren|70001|7|lab|{TIMES}|CANCELLED by 70402|/w|c\n4|annika|70402|{SECRET}\n"
        named_for_her = site.write("raw/c/slurm_sacct/annika.psv", HEADER + own + others)
        site.write("raw/d/swf/log", invented.log("swf", random_jobs(random.Random(0), 24)))
        site.write("raw/e/gridengine_qstat/20261225T120000Z", real("gridengine/variants/qstat-ext-r.txt"))
        site.write("raw/e/gridengine_qstat/20261225T130000Z", real("gridengine/variants/qstat-ext-gt.txt"))
        nice = SAMPLES["htcondor_userprio"].replace(b"group_physics.cms.bob", b"nice-user.bob")
        site.write("raw/f/htcondor_userprio/20261225T130000Z", nice)
        site.write("raw/g/moab_profile/a", profile(3600, 7200))
        site.read()
        named_for_her.unlink()
        return site.read().build("jobs", "group_hours")


@pytest.fixture(scope="module")
def erased(tmp_path_factory, named):
    with starting_site(tmp_path_factory, like=named) as site:
        return erase(site, "annika", "1", "bob", "gudrun")


def test_a_user_who_is_a_number_gets_another(named, erased):
    query = "from jobs where user_name = '1'"
    assert erased.rows(TOTALS) == named.rows(TOTALS) and named.rows(query) and not erased.rows(query)


def test_uids_go_too_and_only_packs_that_hold_the_person_are_written_again(named, erased):
    with open_catalog(named.site.archive) as catalog:
        (untouched,) = {segment.pack for segment in catalog.segments("file = ?", "raw/c/slurm_sacct/a")}
    assert traces(erased.root, "annika", "70402", SECRET) == [] and untouched in packs_on_disk(erased.site.archive)


def test_refused_files_and_nice_users_lose_the_name_too(named, erased):
    assert traces(named.root, "nice-user.bob") and traces(erased.root, "bob", "nice-user.bob") == []


def test_a_uid_that_stands_for_the_name_brings_nothing_back(erased, site):
    copied(erased, site).write(
        "raw/c/slurm_sacct/b", f"{HEADER}2|70402|70402|70402|lab|{TIMES}|COMPLETED|/w|{SECRET}\n"
    )
    assert site.read().value("select count(*) from slurm_sacct where source_file = 'raw/c/slurm_sacct/b'") == 1
    assert traces(site.root, "70402", SECRET) == []


def test_a_profile_that_has_grown_since_is_read_whole(erased, site):
    copied(erased, site).write("raw/g/moab_profile/b", profile(3600, 7200, 3600, 7200))
    hours = site.read().value("select sum(core_seconds) / 3600 from usage where cluster = 'g'")
    assert (hours, traces(site.root, "gudrun")) == (6, [])


def test_many_extracts_are_erased_in_processes_and_what_they_found_is_added_up(site, monkeypatch):
    site.write("corehours.toml", "[compute]\nworkers = 2\n")
    for each in JOBS:
        site.write(f"raw/main/pbs_acct/{each.number}", invented.log("pbs_acct", [each]))
    site.write(
        "raw/main/pbs_acct/other", invented.log("pbs_acct", [JOBS[0]._replace(number=999, user="bo", name="annika")])
    )
    before = site.read().rows(TOTALS)
    monkeypatch.setattr(frames, "PROCESS_CONTENTS", 0)
    monkeypatch.setattr(frames, "Scrubber", None)  # so only another process can do it
    with prepared(site.site, ["annika"], "request 17", no_progress) as erasure:
        erasure.commit()
    (subject,), theirs = erasure.subjects, [each for each in JOBS if each.user == "annika"]
    assert subject.records == len(theirs) > 1
    assert subject.person.until == max(each.ended for each in theirs)
    assert subject.mentioned_in == {"raw/main/pbs_acct/other"}
    assert site.read().rows(TOTALS) == before
    assert not traces(site.root, *(each.name for each in theirs))
