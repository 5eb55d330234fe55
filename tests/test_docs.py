"""The docs cannot drift from the product."""

import gzip
import re
import shlex
import shutil
import subprocess
import tomllib

import duckdb
import pytest
from pydantic import BaseModel

from corehours.engine import runner
from corehours.engine.sql import text as sql_text
from corehours.reports.hours import models as hours
from corehours.site import config
from scripts import reference
from scripts.example_site import write_site
from scripts.invented import at
from tests.support.matrices import matrix
from tests.support.sites import CASES, LSF_LOG, ONE_WORKER, TESTS, TrialSite, job, lsf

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
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text()):
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / (target or page.name)).read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], page


def test_the_example_site_is_what_its_script_makes(tmp_path):
    write_site(tmp_path)
    made = {path.relative_to(tmp_path): path for path in tmp_path.rglob("*") if path.is_file()}
    assert [name for name, path in made.items() if content(path) != content(ROOT / "data" / name)] == []


def content(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


@pytest.fixture
def copy_of_example(example, tmp_path):
    site = TrialSite(tmp_path / "trial/data")
    shutil.copytree(example.root, site.root, dirs_exist_ok=True)
    return site


def follow(name, site, monkeypatch, edit=lambda text: text):
    """Writes the files that a page shows with a title, and runs its commands, in order."""
    monkeypatch.chdir(site.root.parent)
    monkeypatch.setenv("COREHOURS_DATA", str(site.root))
    for title, text in re.findall(r'```(?:console|\w+ title="(.*?)")\n(.*?)```', (ROOT / name).read_text(), re.DOTALL):
        if title:
            (site.root.parent / title).write_text(edit(text))
        for step in [] if title else re.split(r"(?m)^\$ ", text)[1:]:
            command, _, expected = step.partition("\n")
            program, *arguments = shlex.split(command)
            if program != "corehours":
                subprocess.run(command, shell=True, check=True)
                continue
            printed = "".join(site.command(*arguments, status=int(expected.startswith("Error"))))
            assert [line for line in expected.splitlines() if line != "..." and line not in printed] == [], printed


def test_the_readme_and_the_recipes_work_as_shown(copy_of_example, monkeypatch):
    example = copy_of_example
    monkeypatch.chdir(example.root.parent)
    printed = example.run().command("run").out
    (shown,) = (block for block in blocks("README.md", "console") if block.startswith("$ make run"))
    assert [line for line in shown.splitlines()[1:] if line != "..." and line not in printed] == []
    for sql in blocks("docs/recipes.md", "sql"):
        assert duckdb.connect(config={"autoinstall_known_extensions": False}).execute(sql).fetchall(), sql
    names = {}
    for code in blocks("docs/recipes.md", "python"):
        exec(code, names)
    assert names["by_year"].to_numpy().sum() == pytest.approx(sum(example.hours().values()))


@pytest.mark.parametrize(
    "name",
    matrix(
        ["reports", "utilization", "trust", "rates", "month-end", "emissions", "operations", "safekeeping", "storage"],
        quick=2,
    ),
)
def test_the_manuals_commands_work_as_shown(copy_of_example, monkeypatch, name):
    follow(f"docs/{name}.md", copy_of_example, monkeypatch)


def february_alone(export):
    """What sacct would list for that month's window."""
    header, *lines = export.splitlines(keepends=True)
    since, until = at("2026-01-31T23:00"), at("2026-02-28T23:00")
    listed = []
    for line in lines:
        cells = dict(zip(header.strip().split("|"), line.split("|"), strict=False))
        if int(cells["Submit"]) < until and not (cells["End"].isdigit() and int(cells["End"]) < since):
            listed.append(line)
    return header + "".join(listed)


def test_the_first_month_goes_from_an_export_to_a_mailed_statement(tmp_path, monkeypatch, mail_server):
    inbox, mail = mail_server()
    centre = CASES / "capacity/raw/birch"
    (tmp_path / "jobs.psv").write_text(february_alone(content(centre / "slurm_sacct/jobs.psv.gz").decode()))
    shutil.copy(centre / "slurm_events/events.psv", tmp_path)
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "Europe/Berlin")

    def with_our_server(text):
        return re.sub(r"(?s)\[mail\].*", f"{mail}starttls = false", text)

    follow("docs/first-month.md", TrialSite(tmp_path / "data"), monkeypatch, with_our_server)
    assert len(inbox.received) == 2


def test_every_configuration_in_the_docs_is_valid():
    for page in PAGES:
        for text in re.findall(r"```toml.*?\n(.*?)```", page.read_text(), re.DOTALL):
            settings = tomllib.loads(text)
            settings = {"clusters": {"a": settings}} if "sources" in settings else settings
            assert config.Config.model_validate({"currency": "EUR"} | settings)


def test_a_report_is_added_as_the_architecture_shows(site, monkeypatch):
    page = (reference.DOCS / "architecture.md").read_text()
    declaration, query = re.findall(r"```(?:python|sql)\n(.*?)```", page, re.DOTALL)
    monkeypatch.setattr(
        "corehours.engine.sql.text", lambda path, **lists: query if "short_queue" in path else sql_text(path, **lists)
    )
    exec(declaration, names := dict(vars(hours)))
    site.write(LSF_LOG, lsf(job(1, "2024-03-05", hours=3, queue="short"), job(2, "2024-03-06", queue="long")))
    built = site.read().build("daily_usage", "cluster_months").site
    runner.update((names["SHORT_QUEUE"],), built, ONE_WORKER, {})
    stored = duckdb.sql(f"from '{site.root}/reports/short_queue/*.parquet'").fetchall()
    assert stored == [("2024-03", "hydra", "orchid", 3)]


def test_the_files_that_the_architecture_and_the_assets_point_to_exist():
    architecture = (ROOT / "docs/architecture.md").read_text().partition("## Adding")[0]
    texts = [architecture, *(path.read_text() for path in (ROOT / "assets").glob("*.py"))]
    paths = {path for text in texts for path in re.findall(r"`(\w+/[\w/]*(?:\.py|\.sql|/))`", text)}
    assert len(paths) > 30
    assert [path for path in paths if not (ROOT / path).exists() and not (ROOT / "corehours" / path).exists()] == []
