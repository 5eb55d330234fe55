"""Takes users' names out of all that goes into a page."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from corehours.coverage.file_systems import READINGS, file_systems
from corehours.formats import registry
from corehours.pages.figures import Data, packed, unpacked
from corehours.reports.hours.models import USER_HOURS
from corehours.site.directory import SiteDirectory
from corehours.site.spelling import folded

# These hold only our own words, and dates. Every other text is searched.
OUR_OWN = {
    *("month", "months", "day", "starts", "ends", "runs_out", "opening", "periods", "closed", "zone", "currency"),
    *("kind", "dimension", "dimensions", "unit", "units", "measures", "evidence", "size", "sizes", "marks", "rules"),
}
ANYWHERE, AT_A_WORDS_START = 5, 4  # the shortest names that are found there. Shorter ones are found as words


def user_names(site: SiteDirectory) -> set[str]:
    """Every user's name, folded. A number that stands for a user names nobody, and is left out."""
    tables = (USER_HOURS, *([registry.load(READINGS).table] if file_systems(site) else []))
    query = "select distinct user_name from {} where user_name <> ''"
    rows = [row for table in tables for row in site.store.fetch(query.format(table.name), table)]
    names = {*(row["user_name"] for row in rows), *site.memberships.timelines, *site.memberships.if_unassigned}
    return {folded(name) for name in names if not name.isdigit()}


def name_hider(users: set[str], stand_in: Callable[[str], str]) -> Callable[[str], str]:
    """A function that replaces each user's name within a text by its stand-in."""
    lengths = sorted({len(name) for name in users}, reverse=True)

    @cache
    def unnamed(text: str) -> str:
        parts, place = [], 0
        while place < len(text):
            ends = (place + length for length in lengths if place + length <= len(text))
            end = next(
                (end for end in ends if folded(text[place:end]) in users and _stands_out(text, place, end)), None
            )
            parts.append(stand_in(text[place:end]) if end else text[place])
            place = end or place + 1
        return "".join(parts)

    return unnamed


def without_names(data: Data, users: set[str]) -> Data:
    """A page's data with a number in place of each user's name, also within that of a group, a queue or the like.

    The columns of groups.csv go too, since they may name people.
    """
    numbers: dict[str, int] = {}
    unnamed = name_hider(users, lambda name: f"(user {numbers.setdefault(name, len(numbers) + 1)})")

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: each if key in OUR_OWN else cleaned(each) for key, each in value.items() if key != "user"}
        if isinstance(value, list | tuple):
            return list(map(cleaned, value))
        return unnamed(value) if isinstance(value, str) else value

    rows = {name: unpacked(table) for name, table in data["tables"].items() if name != "spenders"}
    rows["parts"] = [row for row in rows["parts"] if row["dimension"] in data["dimensions"]]
    tables = {name: packed(cleaned(own)) for name, own in rows.items()}
    return dict(cleaned(data | {"tables": None, "columns": {}})) | {"tables": tables}


def _stands_out(text: str, start: int, end: int) -> bool:
    begins_word, ends_word = (
        not re.match(r"[^\W\d_]", each) for each in (text[start - 1 : start] if start else "", text[end:])
    )
    return end - start >= ANYWHERE or (begins_word and (end - start >= AT_A_WORDS_START or ends_word))
