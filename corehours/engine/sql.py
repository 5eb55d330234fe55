"""The `.sql` files. Jinja repeats a line for each measure or dimension; values are never written in, but bound."""

from collections.abc import Hashable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from corehours import measures
from corehours.tables import SOURCE

if TYPE_CHECKING:
    from jinja2 import Environment

PACKAGE = Path(__file__).parents[1]


class Script(NamedTuple):
    """A file of statements, each of which ends a line. The last is a query, whose rows later scripts know as `view`."""

    path: str  # within `corehours/`, without the ending
    view: str
    lists: tuple[tuple[str, Hashable], ...] = ()

    @property
    def text(self) -> str:
        return text(self.path, **dict(self.lists))


def script(path: str, view: str | None = None, **lists: Hashable) -> Script:
    """The view is named for the file, unless told otherwise. `lists` come from the code, never from a user or a log."""
    return Script(path, view or path.rpartition("/")[2], tuple(lists.items()))


@cache
def text(path: str, **lists: Hashable) -> str:
    return _environment().get_template(f"{path}.sql").render(lists)


@cache
def _environment() -> "Environment":
    import jinja2  # late: showing a stored report needs no script

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(PACKAGE), undefined=jinja2.StrictUndefined, auto_reload=False
    )
    environment.globals |= {name: value for name, value in vars(measures).items() if name.isupper()}
    environment.globals["SOURCE"] = ", ".join(column.name for column in SOURCE)
    return environment
