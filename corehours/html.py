"""The templates of the report page and the statements."""

from datetime import date
from functools import cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

STYLESHEET = Path(__file__).with_name("style.css")


@cache
def template(path: Path) -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["month_name"] = month_name
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "sort_keys": False}
    environment.globals["stylesheet"] = verbatim(STYLESHEET)
    return environment.from_string(path.read_text(encoding="utf-8"))


def month_name(month: str) -> str:
    return f"{date.fromisoformat(f'{month}-01'):%B %Y}"


def verbatim(path: Path) -> Markup:
    return Markup(path.read_text(encoding="utf-8"))
