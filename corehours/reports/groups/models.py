"""groups.csv as a table, so that other tools can join hours to departments."""

import re
from collections.abc import Iterator, Sequence
from typing import cast

from corehours.engine.inputs import Months, given
from corehours.engine.models import Model
from corehours.engine.store import WHOLE
from corehours.ledger.groups.recorded_names import RECORDED_NAMES
from corehours.reports.rollup.breakdowns import BLANK, group_cells
from corehours.runs.columns import GROUP
from corehours.site.directory import SiteDirectory
from corehours.site.erased import Person, logins_in
from corehours.tables import INSTANT, TEXT, TEXT_MAP, TEXTS, Column, instants


@given(RECORDED_NAMES.name, group_name=TEXT, headings=TEXTS, cells=TEXTS, valid_from=INSTANT, valid_to=INSTANT)
def dated_groups(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    """Each group's filled cells, as `--by` spells and dates them, but none that would tell who was erased.

    The sheet keeps a person's name until someone edits it. So their login is blanked, and whatever it says of their own
    group and of no other is left out.
    """
    rows = [
        (group, dict(zip(site.groups.columns, cast(list[str], cells or []), strict=False)), since, until)
        for group, cells, since, until in group_cells.rows(site, [WHOLE])
    ]
    people = [person for person in site.erased_people if not person.is_ordinary]
    pseudonyms = {person.pseudonym for person in people}
    of_others = {cell for group, cells, *_ in rows if group not in pseudonyms for cell in cells.values()}
    shown = {cell: _without_logins(cell, people) for cell in of_others - {BLANK}}
    for group, cells, since, until in rows:
        kept = {name: shown[cell] for name, cell in cells.items() if cell in shown}
        yield group, list(kept), list(kept.values()), since, until


def _without_logins(cell: str, people: Sequence[Person]) -> str:
    for login in logins_in(cell, people):
        cell = re.sub(rf"(?<![^\W_]){re.escape(login)}(?![^\W_])", "x" * len(login), cell)
    return cell


GROUPS = Model(
    "groups",
    "reports",
    "a group of `groups.csv`, while its cells stay the same. A group's rows cover all time, with no overlap",
    (
        GROUP,
        *instants(
            valid_from="From when the cells hold; 1970 for a group's first row.",
            valid_to="Until when, this instant excluded; the year 9999 for a group's last row.",
        ),
        Column(
            "cells",
            TEXT_MAP,
            "The filled cells by column, as in `cells['department']`. Without an erased person's details.",
        ),
    ),
    key=("group_name", "valid_from"),
    is_needed=lambda site: bool(site.groups.timelines),
    reads=(dated_groups,),
    sql=("reports/groups/groups",),
)
