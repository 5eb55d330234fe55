"""Cuts rows into columns of text, with Arrow's CSV reader."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from corehours.formats import values
from corehours.formats.format import Reading
from corehours.formats.job_table.headers import Section
from corehours.formats.job_table.rows import Rows
from corehours.formats.tokens import Indices, as_map


class Cells(NamedTuple):
    columns: list[pa.Array]  # one for each heading; an empty cell is null
    lines: Indices


def cells_of(rows: Rows, section: Section, reading: Reading) -> Cells:
    """The cells of a section's rows. Empty rows are passed over, and those of another shape are rejected."""
    header, chosen = section.header, np.arange(section.rows.start, section.rows.stop)
    is_broken = rows.is_broken[chosen]
    reading.reject(rows.firsts[chosen[is_broken]] + 1, "the row has a quote that is not closed, or a stray line end")
    chosen = chosen[~is_broken]
    chosen = chosen[values.matches(rows.texts(chosen), rf'[^\s"{header.delimiter}]')]
    lines, names = rows.firsts[chosen] + 1, [str(place) for place in range(len(header.cells))]
    if not len(chosen):
        return Cells([pa.nulls(0, pa.string())] * len(names), lines)
    counts = np.full(len(chosen), len(names))

    def note(row: csv.InvalidRow) -> str:
        counts[row.number - 1] = row.actual_columns
        return "skip"

    text = rows.texts(chosen).buffers()[-1]
    table = csv.read_csv(
        text,
        csv.ReadOptions(column_names=names, use_threads=False, block_size=text.size + 1),  # threads lose rows' numbers
        csv.ParseOptions(delimiter=header.delimiter, newlines_in_values=True, invalid_row_handler=note),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True, check_utf8=False
        ),
    )
    for count in np.unique(counts[counts != len(names)]):
        reading.reject(lines[counts == count], f"the row has {count} cell(s), but the header has {len(names)}")
    return Cells([column.combine_chunks() for column in table.columns], lines[counts == len(names)])


def by_heading(cells: Cells, headings: dict[int, str]) -> pa.Array:
    """For each row, a map of its cells at these places. An empty or repeated heading gets its column's number."""
    names = list(headings.values())
    keys = [
        name if name and names.count(name) == 1 else f"{name} ({place + 1})".strip() for place, name in headings.items()
    ]
    flat = pa.concat_arrays([pa.nulls(0, pa.string()), *(cells.columns[place] for place in headings)])
    is_filled = values.mask(flat.is_valid()).reshape(len(keys), len(cells.lines)).T
    row, column = np.nonzero(is_filled)
    items = flat.take(column * len(cells.lines) + row)
    return as_map(pa.array(keys, pa.string()).take(column), items, is_filled.sum(axis=1))
