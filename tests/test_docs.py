"""The docs cannot drift from the product."""

import gzip
import re
import shlex
import subprocess

import duckdb
import pytest
from pydantic import BaseModel

from assets.site import config
from scripts import reference
from scripts.example_site import write_site
from tests.support.sites import TESTS, TrialSite

ROOT = TESTS.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / name).read_text(), re.DOTALL)


@pytest.mark.parametrize("name", reference.PAGES)
def test_generated_pages_are_current(name):
    assert (reference.DOCS / name).read_text() == reference.PAGES[name](), "run `make docs`"


def test_every_configuration_key_is_described():
    models = [each for each in vars(config).values() if isinstance(each, type) and issubclass(each, BaseModel)]
    keys = {field.alias or name for model in models for name, field in model.model_fields.items()}
    page = (ROOT / "docs/configuration.md").read_text()
    assert [key for key in keys if not re.search(rf"`\[?{key}\b", page)] == []


def test_every_page_is_linked_and_every_link_leads_somewhere():
    linked = {
        (page.parent / target).resolve()
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    }
    assert [path for path in linked if not path.exists()] == []
    assert set(PAGES[1:]) - linked == set()


def test_the_example_site_is_what_its_script_makes(tmp_path):
    write_site(tmp_path)
    made = {path.relative_to(tmp_path): path for path in tmp_path.rglob("*") if path.is_file()}
    assert [name for name, path in made.items() if content(path) != content(ROOT / "data" / name)] == []


def content(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def test_the_readme_the_recipes_and_the_months_end_work_as_shown(tmp_path, monkeypatch):
    site = TrialSite(tmp_path / "data")
    write_site(site.root)
    monkeypatch.chdir(tmp_path)

    (shown,) = (block for block in blocks("README.md", "console") if block.startswith("$ make run"))
    assert site.command("run").out == shown.partition("\n")[2]

    for sql in blocks("docs/recipes.md", "sql"):
        assert duckdb.connect(config={"autoinstall_known_extensions": False}).execute(sql).fetchall(), sql
    names = {}
    for code in blocks("docs/recipes.md", "python"):
        exec(code, names)
    assert names["by_year"].to_numpy().sum() == pytest.approx(sum(site.hours().values()))

    for step in "".join(blocks("docs/month-end.md", "console")).split("$ ")[1:]:
        command, _, expected = step.partition("\n")
        program, *arguments = shlex.split(command)
        if program == "corehours":
            printed = site.command(*arguments, status=int(expected.startswith("Error")))
            assert all(line in printed.out + printed.err for line in expected.splitlines() if line != "..."), (
                command,
                printed,
            )
        else:
            subprocess.run(command, shell=True, check=True)
