"""Who belongs where, and since when: `users.csv` and `groups.csv`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

from corehours.errors import UsageError
from corehours.months import FOREVER, Stretch, clip, instant
from corehours.site.sheets import SheetRow, read_sheet

Value = TypeVar("Value")
Timeline = dict[float, Value]  # each value holds from its instant until the next one's

ALWAYS = -FOREVER


# A column of groups.csv that has a meaning, and the headings that look like it. Those are refused, not ignored.
NEAR_MISSES = {
    "from": r"(valid_|effective_|active_)?(from|since|start|starts|begin|begins)(_date|_on)?|form",
    "email": r"e_?mails?(_address)?|mail",
    "monthly_allowance": r".*all?owance.*",
}

ByUser = Mapping[str, Mapping[str | None, Timeline[str]]]  # then by cluster; None is every cluster


class Membership(NamedTuple):
    user_name: str
    group: str | None
    group_if_unassigned: str | None
    since: float
    until: float


@dataclass(frozen=True)
class Memberships:
    timelines: ByUser
    if_unassigned: ByUser

    def during(self, cluster: str, month: Stretch) -> Iterator[Membership]:
        """The groups that users.csv gives each user on a cluster, in stretches that cover the month with no gaps."""
        for user in sorted({*self.timelines, *self.if_unassigned}):
            always, unassigned = (_on(cluster, each.get(user, {})) for each in (self.timelines, self.if_unassigned))
            both = {at: (value_at(always, at), value_at(unassigned, at)) for at in {*always, *unassigned}}
            parts = []
            for groups, since, until in stretches(both, month):
                group, group_if_unassigned = groups or (None, None)
                parts.append(Membership(user, group, group_if_unassigned, since, until))
            if any(each.group or each.group_if_unassigned for each in parts):
                yield from parts


def _on(cluster: str, by_cluster: Mapping[str | None, Timeline[str]]) -> Timeline[str | None]:
    """A user's groups over time on one cluster. A row for the cluster outranks one for every cluster."""
    own, general = by_cluster.get(cluster, {}), by_cluster.get(None, {})
    return {at: value_at(own, at) or value_at(general, at) for at in {*own, *general}}


@dataclass(frozen=True)
class Groups:
    columns: list[str]
    timelines: Mapping[str, Timeline[dict[str, str]]]

    def row(self, group: str, at: float) -> dict[str, str]:
        return value_at(self.timelines.get(group, {}), at) or {}


def value_at(timeline: Mapping[float, Value], at: float) -> Value | None:
    begun = [start for start in timeline if start <= at]
    return timeline[max(begun)] if begun else None


def stretches(timeline: Mapping[float, Value], within: Stretch) -> Iterator[tuple[Value | None, float, float]]:
    changes = [at for at in sorted(timeline) if timeline[at] != value_at(timeline, at - 1)]
    for start, end in clip(pairwise([ALWAYS, *changes, FOREVER]), within):
        yield value_at(timeline, start), start, end


def membership_rows(path: Path, *, is_strict: bool = True) -> list[SheetRow]:
    return read_sheet(path, ["user_name", "group_name"], ["cluster", "from", "applies_to"] if is_strict else None)


def read_memberships(rows: list[SheetRow], zone: str, of_erased: Iterable[dict[str, str]] = ()) -> Memberships:
    """From the rows of users.csv. An erased person keeps those that they had, unless their pseudonym has some."""
    listed = {row.text("user_name") for row in rows}
    rows = rows + [SheetRow(Path("users.csv"), 0, cells) for cells in of_erased if cells["user_name"] not in listed]
    by_scope: dict[str, dict[str, dict[str | None, Timeline[str]]]] = {
        scope: defaultdict(lambda: defaultdict(dict)) for scope in ("all", "unassigned")
    }
    for row in rows:
        if (scope := (row.text("applies_to") or "all").lower()) not in by_scope:
            raise row.refuse("applies_to", "write `unassigned`, or leave it empty for all of the user's jobs")
        timeline = by_scope[scope][row.required("user_name")][row.text("cluster")]
        _enter(timeline, row.required("group_name"), row, "user_name", zone)
    return Memberships(by_scope["all"], by_scope["unassigned"])


def read_groups(path: Path, zone: str, group_of: Callable[[SheetRow], str]) -> Groups:
    timelines: dict[str, Timeline[dict[str, str]]] = defaultdict(dict)
    rows = read_sheet(path, ["group_name"])
    columns = [name for name in (rows[0].cells if rows else ()) if name not in ("group_name", "from")]
    for meant, pattern in NEAR_MISSES.items() if rows else ():
        for name in (each for each in columns if meant not in rows[0].cells and re.fullmatch(pattern, each)):
            raise UsageError(f"{path}: the column {name} would have no effect; name it {meant}, or less like that")
    for row in rows:
        group = group_of(row)
        _enter(timelines[group], {name: row.cells[name] for name in columns}, row, "group_name", zone)
    return Groups(columns, timelines)


def _enter(timeline: Timeline[Value], value: Value, row: SheetRow, column: str, zone: str) -> None:
    since = row.date("from")
    at = instant(since, zone) if since else ALWAYS
    if timeline.setdefault(at, value) != value:
        raise row.refuse(column, f"an earlier row says otherwise of {row.cells[column]!r}; give one a `from` date")
