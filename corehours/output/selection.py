"""A report narrowed by month, cluster and group."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from corehours.engine import database as db
from corehours.errors import UsageError
from corehours.marks import MARKS, conditions
from corehours.months import read_month
from corehours.output.frame import Frame, StoredRows, summed_columns
from corehours.reports.rollup.breakdowns import SHORT_NAMES
from corehours.reports.rollup.recipe import marked
from corehours.site.directory import SiteDirectory
from corehours.site.sheets import heading
from corehours.site.spelling import nearest
from corehours.tables import FLAG, INSTANT, INTEGER, TEXT, Table


@dataclass(frozen=True)
class Filter:
    first: str | None = None
    last: str | None = None
    cluster: str | None = None
    group_name: str | None = None
    user_name: str | None = None
    job_id: str | None = None

    @classmethod
    def of_months(
        cls, month: str | None, first: str | None, last: str | None, cluster: str | None, group: str | None
    ) -> "Filter":
        if month and (first or last):
            raise UsageError("give either --month, or --from and --to")
        first, last = (each and read_month(each) for each in (month or first, month or last))
        if first and last and first > last:
            raise UsageError(f"--from {first} is after --to {last}")
        return cls(first, last, cluster, group)

    def months_among(self, months: Iterable[str]) -> list[str]:
        return [month for month in months if (self.first or "") <= month <= (self.last or "~")]

    def conditions(self, table: Table) -> tuple[str, dict[str, object]]:
        tests = {"first": ("month", ">="), "last": ("month", "<=")}
        given: dict[str, object] = {name: value for name, value in vars(self).items() if value is not None}
        clauses = ["true"]
        for name in given:
            column, operator = tests.get(name, (name, "="))
            if column not in table.names:
                raise UsageError(f"{table.name} has no {column} to select by")
            clause = "is_of_job(job_id, $job_id)" if name == "job_id" else f"{column} {operator} ${name}"
            is_shared = name == "group_name" and "shared_by" in table.names
            clauses.append(f"({clause} or $group_name in shared_by)" if is_shared else clause)
        return " and ".join(clauses), given


def select(site: SiteDirectory, table: Table, wanted: Filter, tests: Sequence[tuple[str, str]] = ()) -> Frame:
    """The rows of a stored table that the filter and `tests` leave.

    `tests` are what --where gave. Several values for one column are alternatives.
    """
    where, parameters = wanted.conditions(table)
    zone = site.zone if any(column.type == INSTANT for column in table.columns) else "UTC"
    database = db.opened({"shown": site.store.files(table)}, zone)
    notes = []
    for name, values in _accepted(table, tests).items():
        spelled = f"coalesce({name}::varchar, '')"
        present = database.execute(f"select distinct {spelled} from shown").fetchall()
        notes += unmatched(name, values, [value for (value,) in present])
        where += f" and {spelled} in $accepted_{name}"
        parameters[f"accepted_{name}"] = values
    columns, source = table.columns, "shown"
    if "is_partial" in table.names and MARKS not in columns and conditions(tuple(table.names)):  # its flags tell all
        columns, source = (*columns, MARKS), f"({marked(table.names, 'shown').text})"
    rows = StoredRows(database, columns, f"from {source} where {where}", parameters)
    # Counted and displaced hours are the same hours twice.
    summed = [] if "is_counted" in table.names else summed_columns(table.names)
    return Frame(table.name, [each.name for each in columns], rows, summed, "\n".join(notes))


def _accepted(table: Table, tests: Sequence[tuple[str, str]]) -> dict[str, list[str]]:
    accepted = defaultdict(list)
    names = [column.name for column in table.columns if column.type in (TEXT, FLAG, INTEGER)]
    for typed, value in tests:
        if (name := SHORT_NAMES.get(heading(typed), heading(typed))) not in names:
            raise UsageError(f"--where {typed}: {table.name} can't be narrowed by that{nearest(typed, names)}")
        accepted[name].append(value.lower() if name == "gpu_type" else value)
    return accepted


def unmatched(name: str, values: Iterable[str], present: Collection[str]) -> list[str]:
    """A sentence for each value that no row has."""
    others = [each for each in present if each]
    return [f"Nothing has the {name} {value!r}{nearest(value, others)}" for value in values if value not in present]
