"""Tells which of a table's headings is which column, by their names and by the cluster's `columns`."""

import json
from collections.abc import Mapping

from corehours.formats import registry
from corehours.formats.format import Refusal
from corehours.formats.job_table import fields, headers
from corehours.formats.job_table.headers import Header, plain
from corehours.formats.job_table.rows import DELIMITERS


def _heading_pattern(*names: str) -> str:
    spelled = "|".join(name.replace("_", "[ _-]") for name in names)
    return rf'(?=(?:[^\n]{{0,20000}}[{DELIMITERS}])?[ "]*(?i:{spelled})[ "]*(?:[{DELIMITERS}]|\r?$))'


# No scheduler's export has one of our times among its headings. The first test only spares other lines the second.
OPENING = (
    "(?=[^\n]{0,20000}?[ _-](?i:at|seconds))" + _heading_pattern(*fields.RUN_TIMES) + _heading_pattern("cores")
).encode()


def candidates(header: Header, columns: Mapping[str, str]) -> dict[str, list[int]]:
    """For each column that the header has, the places of the headings that may be it.

    A heading in `columns` comes before the column's own name, and an empty one says that there is none.
    """
    stated = {name: places for name, heading in columns.items() if (places := _places(header, heading))}
    taken = {place for places in stated.values() for place in places}
    own = {name: [at for at in _places(header, name) if at not in taken] for name in fields.NAMES}
    return {name: places for name, places in own.items() if places and columns.get(name) != ""} | stated


def _places(header: Header, heading: str) -> list[int]:
    alike = [place for place, cell in enumerate(header.cells) if cell and plain(cell) == plain(heading)]
    return [place for place in alike if header.cells[place] == heading] or alike


def places_of(header: Header, columns: Mapping[str, str]) -> dict[str, int]:
    """The place of each column that the header has. It refuses a header that hours cannot be read from."""
    found = candidates(header, columns)
    if needs := fields.lacking(found):
        raise Refusal(
            f"the table needs {'; and '.join(needs)}. Say in the cluster's `columns` which of its headings those are: "
            + _listed(header)
        )
    for name, places in found.items():
        if len(places) > 1:
            raise Refusal(
                f"{len(places)} columns are headed {header.cells[places[0]]!r}; keep only the one with {name}"
            )
    return {name: place for name, (place,) in found.items()}


def missing(header: Header, columns: Mapping[str, str]) -> list[str]:
    """The entries of `columns` whose heading the header lacks, unless they are all for another kind of table."""
    renamed = {name: heading for name, heading in columns.items() if heading and plain(heading) != name}
    absent = [f"{name} = {_quoted(heading)}" for name, heading in renamed.items() if not _places(header, heading)]
    return [] if len(absent) == len(renamed) and not fields.lacking(renamed) else absent


def fit(text: bytes, columns: Mapping[str, str]) -> bool:
    """Whether the text is a table that has all the columns that are needed."""
    found = headers.opening(text)
    return bool(found and not fields.lacking(candidates(found.header, columns)))


def lines_to_fill_in(text: bytes, cluster: str, columns: Mapping[str, str]) -> str:
    """The settings that would let a table be read, as far as they are known. Empty if none would help."""
    found = headers.opening(text)
    if not found or not found.has_rows or not fields.lacking(known := candidates(found.header, columns)):
        return ""
    if found.header.delimiter == "|" and registry.detect(text):  # it is a scheduler's export, and has its own advice
        return ""
    is_bare = cluster.isascii() and cluster.replace("-", "_").isidentifier()
    lines = [
        "If it is a table of jobs, put these lines in corehours.toml, fill in its headings, and add it again.",
        f"[clusters.{cluster if is_bare else _quoted(cluster)}.columns]",
        f"# Its headings: {_listed(found.header)}",
        f"# Needed: {'; '.join(fields.lacking(()))}",
        "# A column whose heading is left empty is not read.",
    ]
    for name in fields.NAMES:
        heading = found.header.cells[known[name][0]] if name in known else ""
        is_wanted = heading or name in ("job_id", "cores", *fields.OWNERS, *fields.RUN_TIMES)
        lines.append(f"{'' if is_wanted else '# '}{name} = {_quoted(heading)}")
    return "\n".join(lines)


def _listed(header: Header) -> str:
    return ", ".join(map(_quoted, filter(None, header.cells)))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
