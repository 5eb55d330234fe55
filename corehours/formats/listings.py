"""Saved output of a scheduler's own reporting commands, which people mistake for its log."""

import re

from corehours.formats.format import HEAD_BYTES, Refusal


class Listing(Refusal):
    """The refusal of a reporting command's output. It is said once for a file, however many segments it has."""


def refuse_listing(text: bytes, opening: bytes, advice: str) -> None:
    """Refuses text in which no record was found, if it looks like a reporting command's output."""
    if re.search(b"^(?:%b)" % opening, text[:HEAD_BYTES], re.MULTILINE):
        raise Listing(advice)
