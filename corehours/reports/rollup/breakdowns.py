"""What a roll-up can be split or narrowed by."""

from collections.abc import Iterator
from typing import NamedTuple

from corehours.capacity.records.models import ACCOUNTS
from corehours.engine.inputs import Input, Months, given, stored
from corehours.errors import UsageError
from corehours.measures import DIMENSIONS
from corehours.months import FOREVER
from corehours.site.directory import SiteDirectory
from corehours.site.organisation import stretches
from corehours.site.sheets import heading
from corehours.site.spelling import Spellings, nearest
from corehours.tables import INSTANT, TEXT, TEXTS

BLANK = "(blank in groups.csv)"
SHORT_NAMES = {"group": "group_name", "user": "user_name"}
OF_THE_LEDGER = ("cluster", "group_name", "user_name", "job_size", *(each.name for each in DIMENSIONS))
# A column of groups.csv that has one of these names is no breakdown. Where it has that of any other, it wins.
ALWAYS_OURS = (
    "cluster",
    "group_name",
    "user_name",
    "queue",
    "kind",
    "for_month",
    "for_kind",
    "fund",
    "cause",
    "measure",
)

# An account that the tree lacks stands directly under `root`. In the tree, a row counts for each account above it too.
OF_THE_TREE = {
    "top_account": "coalesce(lineage[2], account)",
    "account_tree": "unnest(coalesce(lineage, list_distinct(['root', account])))",
}


class Lookup(NamedTuple):
    """A script that adds columns to a roll-up's rows, and the view that it takes them from."""

    script: str
    reads: Input
    column: str  # by which it looks them up


class Breakdown(NamedTuple):
    name: str  # in the output
    field: str  # in the struct `breakdown`
    expression: str
    lookup: Lookup | None = None

    @classmethod
    def of(cls, column: str) -> "Breakdown":
        return cls(column, column, column)

    @property
    def column(self) -> str:
        """The column of the source's rows that decides it."""
        return self.lookup.column if self.lookup else self.field


@given(group_name=TEXT, cells=TEXTS, groups_from=INSTANT, groups_to=INSTANT)
def group_cells(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    """Each group's cells in groups.csv, with the time for which they hold.

    A group that moves is split at the instant of its move. Of several spellings of a cell, the first stands.
    """
    rows = [cells for timeline in site.groups.timelines.values() for cells in timeline.values()]
    columns = {name: Spellings().adding(cells[name] for cells in rows) for name in site.groups.columns}
    for group, timeline in site.groups.timelines.items():
        for cells, since, until in stretches(timeline, (0, FOREVER)):
            yield (
                group,
                [known.of(cells[name]) or BLANK for name, known in columns.items()] if cells else None,
                since,
                until,
            )


GROUP_CELLS = Lookup("reports/rollup/with_group_cells", group_cells, "group_name")
LINEAGE = Lookup("reports/rollup/with_lineage", stored(ACCOUNTS), "account")


def find_breakdown(site: SiteDirectory, columns: tuple[str, ...], typed: str, option: str) -> Breakdown:
    """The breakdown that a user means by `typed`: a column of the report or of groups.csv, or the tree of accounts.

    `columns` are those of the report's own rows.
    """
    name, cells = SHORT_NAMES.get(heading(typed), heading(typed)), site.groups.columns
    of_the_tree = OF_THE_TREE if "account" in columns else {}
    if heading(typed) in cells and not (name in columns and name in ALWAYS_OURS):
        place = cells.index(heading(typed)) + 1
        return Breakdown(heading(typed), f"cell_{place}", f"cell_of(group_name, cells[{place}])", GROUP_CELLS)
    if name in columns:
        return Breakdown.of(name)
    if name not in of_the_tree:
        known = [*map(short_name, columns), *of_the_tree, *cells]
        cause = "this report has no such breakdown, and groups.csv has no such column"
        raise UsageError(f"{option} {typed}: {cause}{nearest(typed, known)}")
    if name == "account_tree" and option != "--by":
        raise UsageError(f"{option} {typed}: narrow by top_account or account instead")
    if not site.store.files(ACCOUNTS).paths:
        raise UsageError("the tree of accounts is not known; add the output of `sacctmgr -P show associations`")
    return Breakdown(name, name, of_the_tree[name], LINEAGE)


def short_name(column: str) -> str:
    return column.removesuffix("_name")
