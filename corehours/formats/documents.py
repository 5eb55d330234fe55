"""Takes the records of an XML or JSON snapshot one at a time, so that a damaged one costs no other."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

from corehours.formats import markup
from corehours.formats.format import Reading, Refusal
from corehours.formats.nodes import CUT_OFF
from corehours.problems import kinds

STRAY = "this line is not part of a node's record"
DECODER = json.JSONDecoder(strict=False)


def xml_records(text: bytes, root: str, tag: str, reading: Reading) -> Iterator[tuple[int, Element]]:
    """Each element with this tag, and its line."""
    document = markup.elements_only(text).decode()
    roots = re.compile(rf"<(/?){root}\b[^<>]*>")
    if "".join(slash or "<" for slash in roots.findall(document)).replace("</", "") or f"</{root}>" not in document:
        raise Refusal(CUT_OFF)
    document = roots.sub(lambda found: "\n" * found[0].count("\n"), document)
    starts = [found.start() for found in re.finditer(rf"<{tag}[\s>]", document)]
    line = 1
    for start, end in pairwise([0, *starts, len(document)]):
        part = document[start:end]
        record, closing, rest = part.partition(f"</{tag}>") if re.match(rf"<{tag}[\s>]", part) else ("", "", part)
        if record:
            try:
                yield line, fromstring(record + closing)
            except ParseError:
                reading.reject([line], "the node's XML is damaged")
        if stray := rest.lstrip():
            reading.reject([line + part.count("\n") - stray.count("\n")], STRAY, kinds.STRAY_LINE)
        line += part.count("\n")


def json_records(
    document: str, opening: re.Pattern[str], reading: Reading, position: int = 0
) -> Iterator[tuple[int, re.Match[str], dict[str, Any]]]:
    """Each object whose brace ends a match of `opening`, with its line and that match."""
    line, is_damaged = 1 + document.count("\n", 0, position), False
    while True:
        found = opening.search(document, position)
        between = document[position : found.start() if found else None]
        if (stray := between.lstrip(" \t\n,[]}")) and not is_damaged:
            reading.reject([line + between.count("\n") - stray.count("\n")], STRAY, kinds.STRAY_LINE)
        if not found:
            return
        line += between.count("\n")
        try:
            record, position = DECODER.raw_decode(document, found.end() - 1)
            is_damaged = False
        except (ValueError, RecursionError):
            reading.reject([line], "the node's JSON is damaged")
            position, is_damaged = found.end(), True
        else:
            yield line, found, record
        line += document.count("\n", found.start(), position)
