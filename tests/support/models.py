"""Runs a model's SQL on a few rows in memory."""

from corehours.engine import database as db
from corehours.engine.database import Rows
from corehours.engine.inputs import Given
from corehours.engine.plans import MONTHS, Query
from corehours.months import bounds, days_of
from corehours.tables import INSTANT
from scripts.invented import at


def rows_of(model, columns, month="2024-03", **inputs):
    """Each input is a list of dictionaries, with instants as text in UTC. One that is left out has no rows."""
    days = [
        {"month": month, "day": str(day), "day_from": start, "day_to": end, "period": month, "is_unfinished": False}
        for day, start, end in days_of(month, "UTC")
    ]
    views = {"months": Rows(MONTHS, [(month, *bounds(month, "UTC"))])}
    for each in {each.name: each for each in model.inputs}.values():
        types = each.columns if isinstance(each, Given) else each.table().types
        rows = [{"month": month} | row for row in inputs.pop(each.name, days if each.name == "days" else [])]
        views[each.name] = Rows(types, [[_value(row.get(name), kind) for name, kind in types.items()] for row in rows])
    assert not inputs, f"{model.name} does not read these"
    scripts = [(each.view, each.text) for each in model.scripts]
    with db.connect() as database:
        Query(scripts, views, {"declared_columns": model.names, **model.variables}).define_in(database)
        return database.execute(f"select {columns} from {scripts[-1][0]} order by all").fetchall()


def _value(value, kind):
    return at(value) if kind == INSTANT and isinstance(value, str) else value
