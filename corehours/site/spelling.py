"""Suggests what was meant, and how to write it."""

import json
import re
from collections.abc import Iterable
from difflib import get_close_matches


def nearest(word: str, valid: Iterable[str]) -> str:
    """A hint to end an error message with: the valid word that is nearest, else a short list of them, else nothing."""
    by_folded = {choice.casefold(): choice for choice in sorted(valid)}
    begun = [choice for choice in by_folded if word and choice.startswith(word.casefold())]
    if close := get_close_matches(word.casefold(), begun or by_folded, n=1, cutoff=0 if begun else 0.6):
        return f"; did you mean {by_folded[close[0]]!r}?"
    return f"; choose from {', '.join(by_folded.values())}" if 0 < len(by_folded) <= 20 else ""


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)
