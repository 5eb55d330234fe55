"""Matches names as people type them, and suggests what was meant."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

SHORTEST_MISTYPED = 4  # shorter names are all alike


def folded(name: str) -> str:
    """The same for all spellings that differ only in letter case or Unicode form."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFKC", name.casefold()).casefold()


def shortened(names: Sequence[str], most: int = 5) -> str:
    """The first names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


class Spellings:
    """Known names. What is typed stands for one of them, unless they have several spellings of it."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = set(names)
        self._by_folded: dict[str, list[str]] = defaultdict(list)
        for name in self.names:
            self._by_folded[folded(name)].append(name)

    def of(self, typed: str) -> str:
        alike = self._by_folded.get(folded(typed), ())
        return alike[0] if len(alike) == 1 else typed

    def adding(self, typed: Iterable[str]) -> "Spellings":
        """These names, and the first spelling of each other one that is typed."""
        new: dict[str, str] = {}
        for name in typed:
            if folded(name) not in self._by_folded:
                new.setdefault(folded(name), name)
        return Spellings({*self.names, *new.values()})


def near_misses(typed: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """Each typed name that one slip of the keys would make one of `names`, with that name.

    Names that differ only in their digits are taken to be numbered, and so to be different.
    """
    slips = defaultdict(list)
    for each in typed:
        for shorter in _without_a_letter(each):
            slips[shorter].append(each)
    found = {}
    for name in sorted(names, reverse=True) if slips else ():
        for each in (each for shorter in _without_a_letter(name) for each in slips.get(shorter, ())):
            if folded(each) == folded(name) or re.sub(r"\d", "", folded(each)) != re.sub(r"\d", "", folded(name)):
                found[each] = name
    return found


def _without_a_letter(name: str) -> set[str]:
    whole = folded(name)
    return {whole, *(whole[:at] + whole[at + 1 :] for at in range(len(whole)) if len(whole) >= SHORTEST_MISTYPED)}


def nearest(word: str, valid: Iterable[str]) -> str:
    """A hint to end an error message with: the valid word that is nearest, else a short list of them, else nothing."""
    by_folded = {choice.casefold(): choice for choice in sorted(valid)}
    begun = [choice for choice in by_folded if word and choice.startswith(word.casefold())]
    if close := get_close_matches(word.casefold(), begun or by_folded, n=1, cutoff=0 if begun else 0.6):
        return f"; did you mean {by_folded[close[0]]!r}?"
    return f"; choose from {', '.join(by_folded.values())}" if 0 < len(by_folded) <= 20 else ""


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)
