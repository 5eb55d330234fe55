"""The slots of `condor_status -json` and `-long`. Attributes are named in lower case."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from corehours.formats import classads, documents
from corehours.formats.format import Reading, Refusal
from corehours.formats.nodes import CUT_OFF
from corehours.problems import kinds

JSON_SLOT = re.compile(r"(?:^[ \t]{0,8}|(?<=[\[,]) ?)\{", re.MULTILINE)
ATTRIBUTE = re.compile(r'\s*([\w.]+) *= *(?:"(.*)"|(.*?))\s*')
LAST_READ = "totalslotcpus"  # in the order of a listing
LITERALS = {"true": True, "false": False, "undefined": None}


class Slot(NamedTuple):
    line: int
    attributes: dict[str, Any]


def from_json(text: bytes, reading: Reading) -> Iterator[Slot]:
    if not re.search(rb"\}\s*\]\s*(?:\n[^{}]*)?\Z", text[-2000:]):
        raise Refusal(CUT_OFF)
    for line, _, record in documents.json_records(text.decode(), JSON_SLOT, reading):
        yield Slot(line, {name.lower(): value for name, value in record.items()})


def from_text(text: bytes, reading: Reading) -> list[Slot]:
    slots: list[Slot] = []
    is_between = True
    for number, line in enumerate(text.decode().split("\n")[:-1], 1):
        if found := ATTRIBUTE.fullmatch(line):
            name, string, other = found.groups()
            if is_between or name.lower() in slots[-1].attributes:
                slots.append(Slot(number, {}))
            slots[-1].attributes[name.lower()] = string if other is None else LITERALS.get(other.lower(), other)
            is_between = False
        elif line.strip():
            reading.reject([number], classads.STRAY, kinds.STRAY_LINE)
        else:
            is_between = True
    if not is_between and not _is_whole(slots[-1], slots[:-1]):
        raise Refusal(CUT_OFF)
    return slots


def _is_whole(last: Slot, others: Sequence[Slot]) -> bool:
    """Whether the last slot is complete, though no blank line ends it.

    Where an editor has taken that line, the slot is still like the others.
    """
    if not others:
        return LAST_READ in last.attributes
    shared = set.intersection(*(set(each.attributes) for each in others))
    name, value = next(reversed(last.attributes.items()))
    endings = [each.attributes[name] for each in others if next(reversed(each.attributes)) == name]
    is_value_cut = (
        isinstance(value, str) and any(str(each).startswith(value) for each in endings) and value not in endings
    )
    return shared <= last.attributes.keys() and bool(endings) and not is_value_cut
