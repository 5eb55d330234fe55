"""The entries of `scontrol show nodes --json`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from corehours.formats import nodes
from corehours.formats.documents import DECODER
from corehours.formats.format import Reading, Refusal

# Only `meta`, `errors` and the like can come first, and they are short.
OPENING = rb'\{(?s:.{0,4000}?)"nodes"\s*:\s*\[\s*\{(?=(?s:.{0,8000}?)"(?:alloc_cpus|real_memory)"\s*:)'
LIST = re.compile(r'"nodes"\s*:\s*\[\s*(?=\{)')
BETWEEN = re.compile(r"\s*,?\s*")


def entries(text: bytes, reading: Reading) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each node's entry in the JSON, with its line."""
    document = text.decode()
    for start in LIST.finditer(document):
        position, line = start.end(), 1 + document.count("\n", 0, start.end())
        while not document.startswith("]", position):
            try:
                entry, end = DECODER.raw_decode(document, position)
            except (json.JSONDecodeError, RecursionError):
                raise Refusal(f"the JSON is damaged or cut off from line {line}, so none of it is used") from None
            if isinstance(entry, dict):
                yield line, entry
            else:
                reading.reject([line], "the node's JSON is damaged")
            end += len(between[0]) if (between := BETWEEN.match(document, end)) else 0
            position, line = end, line + document.count("\n", position, end)


def words(value: object) -> list[str]:
    """A JSON value as a list of words. Older versions give one word where later ones give a list."""
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each]


def number(entry: dict[str, Any], key: str) -> float | None:
    value = entry.get(key)
    if isinstance(value, dict):
        value = value.get("number") if value.get("set") else None
    return nodes.count(value)
