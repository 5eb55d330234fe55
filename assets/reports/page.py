"""`reports/index.html`: one file that needs no network. The page only adds up the monthly figures it is given."""

import json
from datetime import date
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from assets.months import month_range
from assets.reports.health import Health
from assets.reports.tables import MONTHLY
from assets.site.directory import Site
from assets.storage import database as db
from assets.storage.files import fingerprint, remove_drafts, writing
from assets.usage.tables import PROBLEMS

FILES = Path(__file__).with_name("page_files")

# The chart library takes 4.8 MB. Fewer users are named in each group until the rest fits.
MOST_DATA_BYTES = 4_800_000
NAMED_USERS = (200, 20, 5, 2, 0)


@cache
def template(path: Path) -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["month_name"] = lambda month: f"{date.fromisoformat(f'{month}-01'):%B %Y}"
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals["stylesheet"] = _verbatim(FILES / "style.css")
    return environment.from_string(path.read_text(encoding="utf-8"))


def page_path(site: Site) -> Path:
    return site.root / "reports" / "index.html"


def update_page(site: Site) -> bool:
    """Whether it had to be written."""
    path, plotly = page_path(site), distribution("plotly")
    gaps = [(finding.text, finding.months, finding.cluster) for finding in Health(site).gaps()]
    inputs = [[footer["fingerprint"] for footer in site.footers(table).values()] for table in (*MONTHLY, PROBLEMS)]
    code = [file.read_bytes() for file in (Path(__file__), *sorted(FILES.iterdir()))]
    wanted = fingerprint(inputs, gaps, code, plotly.version, site.config.fiscal_year_start, site.zone)
    remove_drafts(path.parent)
    if path.exists():
        with path.open("rb") as file:
            if wanted.encode() in file.read(400):
                return False
    data = _figures(site) | {"gaps": gaps, "fiscalYearStart": site.config.fiscal_year_start}
    page = template(FILES / "index.html").render(
        fingerprint=wanted,
        data=data,
        latest=data.pop("latest"),
        zone=site.zone,
        chart_library=_verbatim(Path(str(plotly.locate_file("plotly/package_data/plotly.min.js")))),
        script=Markup("\n").join(_verbatim(FILES / name) for name in ("figures.js", "charts.js", "page.js")),
    )
    with writing(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return True


def _verbatim(path: Path) -> Markup:
    return Markup(path.read_text(encoding="utf-8"))


def _figures(site: Site) -> dict[str, Any]:
    with db.connect() as database:
        db.offer(database, {table.name: site.files(table) for table in (*MONTHLY, PROBLEMS)})
        database.execute((FILES / "figures.sql").read_text(encoding="utf-8"))
        known = [row["month"] for row in db.fetch(database, "select month from months order by month")]
        data: dict[str, Any] = {"months": month_range(known[0], known[-1]) if known else []}
        for name in ("clusters", "groups", "waits", "evidence", "rejected", "latest"):
            data[name] = _compact(db.fetch(database, f"from page_{name}"))
        for named in NAMED_USERS:
            data["users"] = _compact(db.fetch(database, "from page_users($named)", named=named))
            if len(json.dumps(data, separators=(",", ":"))) <= MOST_DATA_BYTES:
                break
    return data


def _compact(value: Any) -> Any:
    """Whole numbers lose their decimal point."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, dict):
        return {key: _compact(each) for key, each in value.items()}
    return [_compact(each) for each in value] if isinstance(value, list) else value
