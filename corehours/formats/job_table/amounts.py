"""A table's numbers, with a decimal point or a decimal comma. One that has two readings is not read."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.tokens import Mask
from corehours.formats.values import Floats


class Amounts(NamedTuple):
    values: Floats
    is_ambiguous: Mask


def read(texts: Mapping[str, pa.Array], delimiter: str) -> dict[str, Amounts]:
    """Each column's numbers. In 1,024 or 1.024, the mark is decimal only if it is so in the table's other numbers.

    Where those do not tell, a point is decimal, except between semicolons: spreadsheets that write those write commas.
    """
    columns = {name: _column(text) for name, text in texts.items()}
    shown = {mark for column in columns.values() for mark in column.decimal_marks}
    if not shown and delimiter != ";":
        shown = {"."}
    found = {}
    for name, column in columns.items():
        is_ambiguous = np.zeros(len(column.values), bool)
        for mark, is_doubted in column.doubted.items():
            is_ambiguous |= is_doubted & (shown != {mark})
        found[name] = Amounts(column.values, is_ambiguous)
    return found


class _Column(NamedTuple):
    values: Floats  # with any mark taken as decimal
    doubted: dict[str, Mask]  # by mark: the numbers in which it may stand for thousands
    decimal_marks: set[str]  # those of its other numbers


def _column(text: pa.Array) -> _Column:
    written = bytes(text.buffers()[-1] or b"")  # a quick way to rule a mark out
    marks = [mark for mark in ".," if mark.encode() in written]
    numbers = values.floats(values.numbers(pc.replace_substring(text, ",", ".") if "," in marks else text))
    column = _Column(numbers, {}, set())
    for mark in marks:
        place = pc.find_substring(text, mark).fill_null(-1).to_numpy()
        is_marked = (place >= 0) & ~np.isnan(numbers)
        digits = pc.binary_length(text).fill_null(0).to_numpy() - place - 1
        column.doubted[mark] = is_marked & (digits == 3) & (numbers >= 1) & (numbers < 1000)
        if (is_marked & ~column.doubted[mark]).any():
            column.decimal_marks.add(mark)
    return column
