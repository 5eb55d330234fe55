"""The rows that a page holds. A group's page is given only the group's own."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

from corehours.billing.allocation_credits.models import ALLOCATION_USE
from corehours.billing.budgets.models import BUDGET_HISTORY, BUDGETS
from corehours.billing.charges.models import CHARGES, RESTATEMENTS
from corehours.billing.covered_use.models import COVERED_USE
from corehours.billing.owner_shares.models import OWNER_SHARES
from corehours.capacity.models import AVAILABILITY
from corehours.engine import database as db
from corehours.engine import plans, sql
from corehours.engine.models import Recipe
from corehours.html import month_name
from corehours.ledger.usage.models import USAGE
from corehours.ledger.waits.models import DAILY_WAITS
from corehours.marks import AT_MOST, signs_of
from corehours.reports.models import REPORTS, SPLITS
from corehours.reports.rollup.recipe import MONTHLY, marked
from corehours.reports.storage.models import STORAGE_MONTHS
from corehours.reports.utilization.models import DAILY_UTILIZATION
from corehours.reports.waits.models import covered
from corehours.site.directory import SiteDirectory

Data = dict[str, Any]  # the facts, and under `tables` each table, `Packed`

SHOWN = (
    *(each for each in REPORTS if each.is_monthly),
    *(SPLITS, DAILY_UTILIZATION, RESTATEMENTS, BUDGETS, BUDGET_HISTORY, OWNER_SHARES, STORAGE_MONTHS),
)
RECORDED_DAYS = Recipe(sql=("reports/waits/recorded_days",), reads=(covered, MONTHLY, AVAILABILITY, DAILY_WAITS))
MOST_ROWS = 60_000  # of users, and of splits; each takes about 100 bytes
MOST_WASTEFUL_JOBS = 10  # of each group and month
OF_A_STATE = ("month", "cluster", "lacksHours", "isUnfinished", "isWhole", "isPartial", "lacksRecords", "measures")
OF_A_GROUP = (
    "groups",
    "parts",
    "restated",
    "budgets",
    "owners",
    "charges",
    "covered",
    "waste",
    "spenders",
    "emissions",
    "storage",
)


class Packed(TypedDict):
    """A table as a page holds it."""

    names: list[str]
    rows: Sequence[Sequence[Any]]


def packed(rows: list[db.Row]) -> Packed:
    return {"names": list(rows[0]) if rows else [], "rows": [list(row.values()) for row in rows]}


def unpacked(table: Packed) -> list[db.Row]:
    return [dict(zip(table["names"], row, strict=True)) for row in table["rows"]]


def site_tables(site: SiteDirectory, months: list[str]) -> dict[str, Packed]:
    with site.store.opened(*SHOWN) as database:
        db.set_variables(database, {"most_rows": MOST_ROWS})
        _define_figures(database, site, months)
        return {name: _fetched(database, f"from page_{name}") for name in _table_names(database)}


def _define_figures(database: db.Connection, site: SiteDirectory, months: list[str]) -> None:
    plans.query_of(RECORDED_DAYS, site, months).define_in(database)
    for view, table in (("marked_budgets", BUDGETS), ("marked_owners", OWNER_SHARES)):
        db.define(database, [(view, marked(table.names, table.name).text)])
    database.execute(sql.text("pages/figures"))
    database.execute(sql.text("pages/storage"))


def _table_names(database: db.Connection) -> list[str]:
    views = database.execute("select view_name from duckdb_views() where view_name like 'page%' order by 1")
    return [view.removeprefix("page_") for (view,) in views.fetchall()]


def of_groups(site: SiteDirectory, facts: Data, only: list[str] | None) -> Iterator[Data]:
    """The data of each group's own page.

    Each has only what is listed here: its own rows, and whether its own clusters' months are whole.
    """
    states = defaultdict(list)
    for state in facts["states"]:
        states[state["cluster"]].append({name: state[name] for name in OF_A_STATE})
    common = (
        "months",
        "periods",
        "opening",
        "ends",
        "closed",
        "measures",
        "dimensions",
        "units",
        "zone",
        "currency",
        "rules",
    )
    for group, tables in _tables_by_group(site, only):
        hours, budgets = unpacked(tables["groups"]), unpacked(tables["budgets"])
        own_states = [each for name in sorted({row["cluster"] for row in hours}) for each in states[name]]
        budgets = [row | {"former": [each for each in row["former"] if each == group]} for row in budgets]
        yield {name: facts[name] for name in common} | {
            "group": group,
            "columns": {},
            "states": own_states,
            "caveats": list(_caveats_of(hours, own_states)),
            **{name: [] for name in ("attention", "sizes", "silent")},
            "tables": tables | {"budgets": packed(budgets)},
        }


def _tables_by_group(site: SiteDirectory, only: list[str] | None) -> Iterator[tuple[str, dict[str, Packed]]]:
    """One group's rows at a time, since those of all would take gigabytes in Python."""
    with site.store.opened(*SHOWN, CHARGES, COVERED_USE, ALLOCATION_USE, USAGE) as database:
        db.set_variables(database, {"most_rows": 2**62, "most_jobs": MOST_WASTEFUL_JOBS, "chosen": only})
        _define_figures(database, site, [])
        database.execute(sql.text("pages/group_figures"))
        empty = dict.fromkeys(_table_names(database), packed([]))
        for group, names in database.execute(sql.text("pages/by_group", names=OF_A_GROUP)).fetchall():
            query = "select * exclude (reader, ordinal) from own_{} where reader = $group order by ordinal"
            yield group, empty | {name: _fetched(database, query.format(name), group=group) for name in names}


def _fetched(database: db.Connection, query: str, **parameters: object) -> Packed:
    result = database.execute(query, parameters)
    return Packed(names=[column[0] for column in result.description], rows=result.fetchall())


def _caveats_of(hours: list[db.Row], states: list[db.Row]) -> Iterator[Data]:
    lacking = {(each["month"], each["cluster"]) for each in states if each["lacksHours"]}
    unfinished = {(each["month"], each["cluster"]) for each in states if each["isUnfinished"]}
    provisional = {(row["month"], row["cluster"]) for row in hours if row["is_provisional"]} - lacking - unfinished
    for month in sorted({month for month, _ in unfinished}):
        yield {
            "text": f"{month_name(month)} is not final yet, so more hours may come.",
            "months": [month],
            "cluster": None,
        }
    too_high = {(row["month"], row["cluster"]) for row in hours if AT_MOST in signs_of("core_hours", row)}
    for months, text in (
        (
            too_high,
            "Some of your jobs on {} may be counted twice or have held less, so your hours there may be too high.",
        ),
        (lacking, "Some records of {} are missing, so your hours there may be too low."),
        (provisional, "More of your hours on {} may still arrive."),
    ):
        for name in sorted({cluster for _, cluster in months}):
            own = sorted(month for month, cluster in months if cluster == name)
            yield {"text": text.format(name), "months": own, "cluster": name}
