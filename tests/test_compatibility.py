"""What was released keeps working. See docs/compatibility.md."""

import inspect
import json
import shutil

import pytest
import typer

import corehours.dagster
from corehours.archive.forget import forget
from corehours.cli.app import app
from corehours.formats import registry
from corehours.orchestration.build import build_definitions
from corehours.output.tables import all_tables
from corehours.problems import kinds
from corehours.site.config import Config
from tests.support.sites import TESTS, job, lsf

RELEASED = TESTS / "released"


def surface(site):
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"command {name} {spelling}" for parameter in command.params for spelling in parameter.opts)
    schema = Config.model_json_schema()
    for section, model in {"top": schema, **{each["title"]: each for each in schema["$defs"].values()}}.items():
        yield from (f"key {section} {key}" for key in model["properties"])
    for table in all_tables():
        yield from (f"column {table.folder}/{table.name} {column.name} {column.type}" for column in table.columns)
    yield from (f"python corehours.{name}" for name in corehours.__all__)
    methods = [each for name, each in vars(corehours.Site).items() if not name.startswith("_")]
    for function in (corehours.open, corehours.dagster.definitions, *methods):
        for place, each in enumerate(inspect.signature(function).parameters.values()):
            yield f"python {function.__qualname__} {each.name} {'by name' if each.kind == each.KEYWORD_ONLY else place}"
    definitions = build_definitions(site.site)
    graph = definitions.resolve_asset_graph()
    yield from (f"asset {key.to_user_string()}" for key in graph.get_all_asset_keys())
    yield from (f"check {key.to_user_string()}" for key in graph.asset_check_keys)
    yield from (f"automation {each.name}" for each in (*definitions.jobs, *definitions.schedules, *definitions.sensors))


def test_the_public_surface_is_as_pinned(site):
    site.write("corehours.toml", 'currency = "EUR"\n[clusters.a]\nrates = [{ from = 2024-01-01, core_hour = 1 }]')
    for name in registry.NAMES:
        (site.root / "raw/a" / name).mkdir(parents=True)
    site.write(
        "allocations.csv",
        "group,name,from,to,amount,unit,cluster\na,b,2024-01,2024-12,1,money,\na,c,2024-01,2024-12,1,cores,a",
    )
    site.write("groups.csv", "group,department\na,b")
    pinned, current = set((RELEASED / "surface.txt").read_text().splitlines()), set(surface(site))
    assert sorted(pinned - current) == [], "these were released; a break needs its step in CHANGELOG.md"
    assert sorted(current - pinned) == [], "add these lines to tests/released/surface.txt"


def test_dagster_can_load_the_definitions_module(site, monkeypatch):
    monkeypatch.setenv("COREHOURS_DATA", str(site.root))
    from corehours.orchestration.definitions import defs

    assert defs.resolve_job_def("refresh").partitions_def


@pytest.mark.parametrize("stored", sorted(RELEASED.glob("format-*")), ids=lambda path: path.name)
def test_a_site_stored_by_an_earlier_release_opens_whole(site, stored):
    shutil.copytree(stored, site.root, dirs_exist_ok=True)
    site.read()
    for query, rows in json.loads((stored / "expected.json").read_text()).items():
        first = 1 if query.startswith("select problem_id") else 0  # ids are worked out, not stored
        assert [list(row[first:]) for row in site.rows(query)] == [pytest.approx(row[first:]) for row in rows], query
    assert (
        '"JOB_FINISH"'
        in site.command("explain", "--month", "2024-01", "--group", "orchid", "--since-close", "--raw").out
    )
    site.command("statement", "--month", "2024-01", "--group", "orchid")
    assert "10.00 EUR" in (site.root / "statements/2024-01/orchid.html").read_text()
    forget(site.site, ["raw/hydra/lsf_acct/mistake"], None, undo=True)
    assert site.read().hours()["2024-02", "hydra", "mistaken"] == 1


def test_problems_that_an_earlier_release_acknowledged_stay_so_however_they_are_worded(site, monkeypatch):
    shutil.copytree(RELEASED / "acknowledged", site.root, dirs_exist_ok=True)
    for code, kind in kinds.BY_CODE.items():
        monkeypatch.setitem(kinds.BY_CODE, code, kind._replace(wording="in other words"))
    summed_up = "select message, acknowledged_reason, count(*), count(distinct code) from problems group by all"
    assert site.read().rows(summed_up) == [("in other words", "Seen in release 1.1", 31, 15)]


def test_a_person_whom_an_earlier_release_erased_is_still_known(site):
    shutil.copytree(RELEASED / "format-3", site.root, dirs_exist_ok=True)
    site.write("raw/hydra/lsf_acct/found_later", lsf(job(77, "2024-01-02", user="wren")))
    ((pseudonym,),) = site.read().rows("select distinct user_name from jobs where cluster = 'hydra'")
    assert pseudonym != "wren" and site.rows("from jobs where job_id = '77'")


def test_a_site_with_storage_emissions_and_a_table_of_jobs_opens_whole(site):
    shutil.copytree(stored := RELEASED / "release-1.3", site.root, dirs_exist_ok=True)
    site.read()
    for query, rows in json.loads((stored / "expected.json").read_text()).items():
        assert [list(row) for row in site.rows(query)] == [pytest.approx(row) for row in rows], query
    site.command("statement", "--month", "2024-01")
    statement = (site.root / "statements/2024-01/optics.html").read_text()
    assert "91.50 EUR" in statement and "≈2.33 kg" in statement
