"""What the readers of XML share: limits, and a parser that can expand no entity."""

import re
from xml.parsers import expat

from corehours.formats.format import Refusal

MOST_DEPTH = 32
TOO_DEEP = f"the XML is nested deeper than the limit of {MOST_DEPTH} elements"
DECLARATION = rb"(?:<\?xml[^<>]{0,200}>\s{0,20})?"

_ASIDES = re.compile(rb"<(?:\?[^<>]*\?|!--[^<>]*--)>")


def elements_only(text: bytes) -> bytes:
    """The XML without declarations and comments, on the same lines, so that joined documents can be read as one."""
    text = _ASIDES.sub(lambda found: blank(found[0]), text)
    if b"!" in text and re.search(rb"<!(?:DOCTYPE|ENTITY)", text):
        raise Refusal("the XML has a DOCTYPE or declares entities, which are never expanded; use the output as written")
    return text


def blank(text: bytes) -> bytes:
    return b"\n" * text.count(b"\n")


def fault_in(elements: bytes, parser: "expat.XMLParserType | None" = None) -> tuple[int, str] | None:
    """The line and cause of the first fault. Inside an element of our own, no entity can be declared."""
    parser = parser or expat.ParserCreate("utf-8")
    try:
        parser.Parse(b"<all>%b</all>" % elements, True)
    except expat.ExpatError as error:
        return min(error.lineno, elements.rstrip().count(b"\n") + 1), expat.ErrorString(error.code)
    return None
