"""A table's numbers, with a decimal point or a decimal comma. One that has two readings is not read."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.tokens import Mask
from corehours.formats.values import Floats

MAY_BE_THOUSANDS = r"^[1-9]\d{0,2}[.,]\d{3}$"


class Amounts(NamedTuple):
    values: Floats
    is_ambiguous: Mask


def read(texts: Mapping[str, pa.Array], delimiter: str) -> dict[str, Amounts]:
    """Each column's numbers. In 1,024 or 1.024, the mark is decimal only if it is so in the table's other numbers.

    Where those do not tell, a point is decimal, except between semicolons: spreadsheets that write those write commas.
    """
    found, marks, shown = {}, {}, set[str]()
    for name, text in texts.items():
        marks[name] = {mark: values.mask(pc.match_substring(text, mark)) for mark in ".,"}
        pointed = pc.replace_substring(text, ",", ".") if marks[name][","].any() else text
        is_marked = marks[name]["."] | marks[name][","]
        amounts = Amounts(
            values.floats(values.numbers(pointed)), values.matches(values.only(text, is_marked), MAY_BE_THOUSANDS)
        )
        is_clear = ~amounts.is_ambiguous & ~np.isnan(amounts.values)
        shown |= {mark for mark, has_it in marks[name].items() if (has_it & is_clear).any()}
        found[name] = amounts
    decimal = shown or (set() if delimiter == ";" else {"."})
    for mark in decimal if len(decimal) == 1 else ():
        found = {
            name: each._replace(is_ambiguous=each.is_ambiguous & ~marks[name][mark]) for name, each in found.items()
        }
    return found
