"""Finds the credentials in Moab's XML. Each is parsed alone, so that damage to one costs no other."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

import numpy as np

from corehours.formats import markup
from corehours.formats.format import Reading, Refusal
from corehours.problems import kinds

CREDENTIAL_TYPES = ("group", "user", "acct", "class", "qos", "sched")

_ROLLUP = re.compile(rb"(</?Data\b[^<>]*>)|(?=<(?:%b)[\s>/])" % "|".join(CREDENTIAL_TYPES).encode())


@dataclass
class Element:
    """A child of the XML's `Data` element: usually a credential, such as a group, with its profiles."""

    kind: str
    name: str | None
    line: int
    has_loose_text: bool = False
    children: list[str] = field(default_factory=list)
    profiles: list[dict[str, str]] = field(default_factory=list)  # each one's attributes and child elements


class _Collector:
    def __init__(self, first_line: int) -> None:
        self.whole: list[Element] = []
        self.open: Element | None = None
        self.stray_lines = array("q")
        self._above = first_line - 1
        self._path: list[str] = []  # begins with the element that `fault_in` adds
        self._text: list[str] = []
        self.parser = expat.ParserCreate("utf-8")
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._characters

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._path.append(tag)
        self._text = []
        if len(self._path) > markup.MOST_DEPTH:
            raise Refusal(markup.TOO_DEEP)
        if len(self._path) == 2:
            self.open = Element(tag, attributes.get("ID"), self._above + self.parser.CurrentLineNumber)
        elif self.open and len(self._path) == 3:
            self.open.children.append(tag)
            if tag == "Profile":
                self.open.profiles.append(attributes)

    def _end(self, tag: str) -> None:
        if self.open and len(self._path) == 4 and self._path[2] == "Profile":
            self.open.profiles[-1][tag] = "".join(self._text)
        elif self.open and len(self._path) == 2:
            self.whole.append(self.open)
            self.open = None
        self._path.pop()

    def _characters(self, text: str) -> None:
        if self.open:
            self._text.append(text)
            self.open.has_loose_text |= len(self._path) < 4 and not text.isspace()
        elif text.strip():
            self.stray_lines.append(self._above + self.parser.CurrentLineNumber)


def read(text: bytes, reading: Reading) -> Iterator[Element]:
    line, unclosed = 1, 0
    for index, piece in enumerate(_ROLLUP.split(markup.elements_only(text))):
        if index % 2 and piece:
            unclosed += -1 if piece.startswith(b"</") else not piece.endswith(b"/>")
        elif piece and not piece.isspace():
            yield from _elements(piece, line, reading)
        line += (piece or b"").count(b"\n")
    if unclosed > 0:
        reading.warn([text.rstrip().count(b"\n") + 1], kinds.PROFILE_CUT_OFF)


def _elements(piece: bytes, line: int, reading: Reading) -> list[Element]:
    collector = _Collector(line)
    fault = markup.fault_in(piece, collector.parser)
    strays = np.unique(collector.stray_lines)
    if fault and (broken := collector.open):
        reading.reject([broken.line], f"the XML of {broken.kind} {broken.name} is cut off or damaged ({fault[1]})")
    elif fault:
        strays = strays[strays != line + fault[0] - 1]
        reading.reject([line + fault[0] - 1], f"the XML is cut off or damaged ({fault[1]})")
    reading.reject(strays, "the line has text that is no part of Moab's XML", kinds.STRAY_LINE)
    return collector.whole
