"""Hides people in sheets, settings and JSON. Names and free text change; headings, keys and keywords never do."""

import csv
import io
import json
import re
import tomllib
from collections.abc import Sequence
from typing import Any

from corehours.integrity.erasure.people import Subject
from corehours.site.sheets import find_header, headings

# By the name of a column, a setting or a key. Any other holds free text.
OF_GROUPS = ("group_name", "account", "project", "holder", "shared_by", "members", "top_account", "aliases")
NAMES = ("user_name", "reservation", *OF_GROUPS)
BY_GROUP = ("groups", "allowances", "funding", "funding_by_day", "group_history", "aliases")  # their keys are groups
FIXED = (
    *("cluster", "queue", "qos", "gpu_type", "state", "fund", "from", "to", "month", "unit", "covers", "renews"),
    *("applies_to", "place", "charge", "format", "evidence", "group_by", "show", "timezone", "currency", "release"),
)
STRING = r"""(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*')"""
TOML_PIECE = re.compile(
    rf"""(?P<comment>#.*)|(?P<key>[\w-]+|{STRING})(?=[ \t]*=)|(?P<string>(?s:\"{{3}}.*?\"{{3}})|{STRING})"""
)


def hidden_within(text: str, subjects: Sequence[Subject]) -> str:
    """Free text without these people, each of whom notes the text if it changes."""
    after = text
    for subject in subjects:
        if after != (after := subject.hide_within(after)):
            subject.reworded.add(text)
    return after


def hidden(field: str, value: Any, subjects: Sequence[Subject], *, is_typed: bool = False) -> Any:
    """A field's value without these people. A name that `is_typed` may be in another letter case."""
    if isinstance(value, list):
        return [hidden(field, each, subjects) for each in value]
    if isinstance(value, dict):
        keys = hidden("group_name", list(value), subjects) if field in BY_GROUP else value
        inner = ("" if field in BY_GROUP else name for name in value)
        return {key: hidden(name, each, subjects) for key, name, each in zip(keys, inner, value.values(), strict=True)}
    if not isinstance(value, str) or field in FIXED:
        return value
    if field not in NAMES:
        return hidden_within(value, subjects)
    for each in subjects:
        if field == "reservation":
            value = each.hide_reservation(value)
        elif value == each.login or (is_typed and each.is_named_by(value)):
            value = value if field != "user_name" and each.person.is_ordinary else each.person.pseudonym
    return value


def hidden_in_json(text: str, subjects: Sequence[Subject]) -> str:
    before = json.loads(text)
    after = hidden("", before, subjects)
    return text if after == before else json.dumps(after, indent=2 if "\n" in text else None)


def hidden_in_toml(text: str, subjects: Sequence[Subject]) -> str:
    aliases, field = tomllib.loads(text.removeprefix("\ufeff")).get("aliases", {}), ""

    def piece(found: re.Match[str]) -> str:
        nonlocal field
        if found["comment"]:
            return hidden_within(found[0], subjects)
        bare = found[0].strip("\"'")
        if found["key"]:
            field = "aliases" if bare in aliases else bare
            if field != "aliases":
                return found[0]
        return found[0].replace(bare, hidden(field, bare, subjects, is_typed=True))

    return TOML_PIECE.sub(piece, text)


def hidden_in_sheet(text: str, subjects: Sequence[Subject]) -> str:
    """A sheet without these people. A row that does not change keeps its bytes."""
    lines = io.StringIO(text, newline="").readlines()
    if not (header := find_header(lines, ["group_name"])):
        return text
    written = io.StringIO(newline="")
    written.writelines([*(hidden_within(line, subjects) for line in lines[: header.line - 1]), lines[header.line - 1]])
    below, done = lines[header.line :], 0
    reader = csv.reader(below, delimiter=header.delimiter, skipinitialspace=True)
    for record in reader:
        cells = [cell.strip() for cell in record]
        fields = [*header.names, *[""] * len(cells)]
        after = [hidden(field, cell, subjects, is_typed=True) for field, cell in zip(fields, cells, strict=False)]
        if after == cells or headings(cells) == header.names:
            written.writelines(below[done : reader.line_num])
        else:
            ending = "\r\n" if below[done].endswith("\r\n") else "\n"
            csv.writer(written, delimiter=header.delimiter, lineterminator=ending).writerow(after)
        done = reader.line_num
    return written.getvalue()
