"""The entries of `pbsnodes`, from PBS Pro's JSON, Torque's XML or the text of either, with the names of the text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from corehours.formats import documents
from corehours.formats.format import Reading, Refusal
from corehours.formats.nodes import CUT_OFF
from corehours.formats.text import is_prompt
from corehours.problems import kinds

NODES = re.compile(r'"nodes"\s*:\s*\{')
JSON_NODE = re.compile(r'"(?!resources_|nodes")(?P<name>[^"\s]{1,255})"\s*:\s*\{')
JSON_END = re.compile(r"\}\s*\}\s*\}\s*(?:\n[^{}]*)?\Z")
ATTRIBUTE = re.compile(r"\s+(\S+) = ?(.*?)\s*")
LATE_ATTRIBUTES = ("state", "ntype", "sharing")


class Entry(NamedTuple):
    line: int
    name: str | None
    attributes: dict[str, str]


def from_json(text: bytes, reading: Reading) -> Iterator[Entry]:
    document = text.decode()
    if not (start := NODES.search(document)):
        return
    if not JSON_END.search(document[-2000:]):
        raise Refusal(CUT_OFF)
    for line, found, record in documents.json_records(document, JSON_NODE, reading, start.end()):
        attributes: dict[str, str] = {}
        for key, value in record.items():
            parts = {f"{key}.{name}": part for name, part in value.items()} if isinstance(value, dict) else {key: value}
            attributes |= {name: str(part) for name, part in parts.items() if part not in (None, "", [])}
        yield Entry(line, found["name"], attributes)


def from_xml(text: bytes, reading: Reading) -> Iterator[Entry]:
    for line, node in documents.xml_records(text, "Data", "Node", reading):
        yield Entry(line, node.findtext("name"), {each.tag: each.text for each in node if each.text})


def from_text(text: bytes, reading: Reading) -> list[Entry]:
    entries: list[Entry] = []
    attributes: dict[str, str] = {}
    for number, line in enumerate(text.decode().split("\n"), 1):
        if found := ATTRIBUTE.fullmatch(line):
            if found[1] in attributes:
                reading.reject([number], "the node has no name")
                attributes = {}
            if found[2]:
                attributes[found[1]] = found[2]
        elif not line.strip():
            continue
        elif not line[0].isspace() and len(line.split()) == 1 and not is_prompt(line.encode()):
            attributes = {}
            entries.append(Entry(number, line.strip(), attributes))
        else:
            reading.reject([number], documents.STRAY, kinds.STRAY_LINE)
            attributes = attributes if line[0].isspace() else {}
    if entries:
        first, last = entries[0].attributes, entries[-1].attributes
        if any(name in first and name not in last for name in LATE_ATTRIBUTES):
            raise Refusal(CUT_OFF)
    return entries
