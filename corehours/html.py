"""The templates of the report page and the statements."""

from datetime import date
from functools import cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup
from pydantic import TypeAdapter

STYLESHEET = Path(__file__).with_name("style.css")


@cache
def template(path: Path) -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["month_name"] = month_name
    as_json = TypeAdapter(object).dump_json  # several times quicker than `json`
    environment.policies["json.dumps_function"] = lambda value, sort_keys: as_json(value).decode()
    environment.globals["stylesheet"] = verbatim(STYLESHEET)
    return environment.from_string(path.read_text(encoding="utf-8"))


def month_name(month: str) -> str:
    return f"{date.fromisoformat(f'{month}-01'):%B %Y}"


def verbatim(path: Path) -> Markup:
    return Markup(path.read_text(encoding="utf-8"))
