"""From a model to the files that it should have, each with a fingerprint of all that it is made from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

import duckdb

from corehours.engine import database as db
from corehours.engine import sql
from corehours.engine.database import Connection, Files, Rows
from corehours.engine.files import fingerprint
from corehours.engine.inputs import Input, Months
from corehours.engine.models import Model, Recipe, months_with_rows
from corehours.engine.store import WHOLE
from corehours.months import UNDATED, bounds
from corehours.tables import INSTANT, TEXT, Table

if TYPE_CHECKING:
    from corehours.site.directory import SiteDirectory

MONTHS = {"month": TEXT, "month_from": INSTANT, "month_to": INSTANT}  # the bounds are null for undated records


@dataclass(frozen=True)
class Query:
    """A recipe with its inputs found. It holds only data, so it can be sent to a worker."""

    scripts: Sequence[tuple[str, str]]  # each view's name, and its SQL
    views: Mapping[str, Files | Rows]
    variables: Mapping[str, object]

    @property
    def view(self) -> str:
        """The one that has the rows."""
        return self.scripts[-1][0]

    def define_in(self, database: Connection) -> None:
        db.set_variables(database, self.variables)
        db.offer(database, self.views)
        db.define(database, self.scripts)


@dataclass(frozen=True)
class Build:
    """One file of a table."""

    table: str
    name: str  # its month, or `all`
    query: Query
    fingerprint: str
    variant: int  # the place of its recipe among the model's


def plan(model: Model, site: "SiteDirectory") -> list[Build]:
    return Planner(site).builds_of(model)


class Planner:
    """Plans the models of one pass. They share most of their inputs, and it looks at each once."""

    def __init__(self, site: "SiteDirectory") -> None:
        self.site = site
        self._months_found = cache(lambda find: set(find(site)))
        self._offered = cache(self._offers)

    def builds_of(self, model: Model) -> list[Build]:
        if not model.is_needed(self.site):
            return []
        if not model.is_monthly:
            return self._builds(model, model, (WHOLE,))
        recipe_of: dict[str, Recipe] = {}
        for recipe in model.recipes:
            find = recipe.months or months_with_rows(recipe.inputs[0].table())  # type: ignore[union-attr]
            recipe_of |= dict.fromkeys(self._months_found(find), recipe)
        builds = []
        for recipe in model.recipes:
            months = tuple(sorted(month for month in recipe_of if recipe_of[month] is recipe))
            builds += self._builds(model, recipe, months) if months else []
        return builds

    def _offers(self, read: Input, months: Months) -> dict[str, tuple[Files | Rows, object]]:
        return {month: (offer.view, offer.version()) for month, offer in read.offers(self.site, months).items()}

    def _builds(self, model: Model, recipe: Recipe, months: Months) -> list[Build]:
        scripts = [(each.view, each.text) for each in recipe.scripts]
        variables = {"declared_columns": model.names, **recipe.variables}
        digests = model.digests and sql.text(model.digests)
        code = fingerprint(duckdb.__version__, db.MACROS, model.types, scripts, variables, digests)
        offers = {each.name: self._offered(each, months) for each in recipe.inputs}
        builds = []
        for month in months:
            views, versions = _months_view([month], self.site.zone), {}
            own_month = repr(views)
            for name, offered in offers.items():
                views[name], versions[name] = offered[month]
            query, made_from = Query(scripts, views, variables), fingerprint(code, own_month, versions)
            builds.append(Build(model.name, month, query, made_from, model.recipes.index(recipe)))
        return builds


def _months_view(months: Months, zone: str) -> dict[str, Files | Rows]:
    if WHOLE in months:
        return {}
    rows = [(month, None, None) if month == UNDATED else (month, *bounds(month, zone)) for month in months]
    return {"months": Rows(MONTHS, rows)}


def together(builds: Sequence[Build]) -> dict[str, Files | Rows]:
    """The views that serve all these builds, which may be of several months and of several models of a pass."""
    by_month: dict[str, dict[str, Files | Rows]] = defaultdict(dict)
    for build in builds:
        for name, view in build.query.views.items():
            by_month[name][build.name] = view
    return {name: _united(list(views.values())) for name, views in by_month.items()}


def _united(views: Sequence[Files | Rows]) -> Files | Rows:
    first = views[0]
    if isinstance(first, Files):
        paths = {path for view in views if isinstance(view, Files) for path in view.paths}
        # DuckDB judges all files by the first. After a small one, it would hash the large side of a join.
        return replace(first, paths=sorted(paths, key=lambda path: (-path.stat().st_size, path)))
    if all(view is first or view == first for view in views):
        return first
    return replace(first, values=[row for view in views if isinstance(view, Rows) for row in view.values])


def query_of(recipe: Recipe, site: "SiteDirectory", months: Months, table: Table | None = None) -> Query:
    months = months or [UNDATED]  # for which there are no rows, but still every view
    views = _months_view(months, site.zone)
    for each in recipe.inputs:
        views[each.name] = _united([offer.view for offer in each.offers(site, months).values()])
    variables = {"declared_columns": table.names, **recipe.variables} if table else recipe.variables
    return Query([(each.view, each.text) for each in recipe.scripts], views, variables)


def opened(recipe: Recipe, site: "SiteDirectory", months: Months, table: Table | None = None) -> Connection:
    """The recipe's scripts as views, for a question that stores nothing."""
    database = db.connect(site.zone)
    query_of(recipe, site, months, table).define_in(database)
    return database
