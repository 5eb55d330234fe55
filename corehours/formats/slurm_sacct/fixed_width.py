"""Cuts sacct's output without --parsable into fields. A value too long for its column ends in `+`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.format import Reading
from corehours.formats.slurm_sacct.layout import Layout
from corehours.formats.tokens import Buffer, Indices, Mask, from_numpy
from corehours.problems import kinds

PARSABLE = "export with --parsable2"
SPACE = ord(" ")

# For each thing that hours or their owner rest on, the columns that can give it.
NEEDED = (
    *(("jobid", "jobidraw"), ("cluster",), ("user",), ("account",), ("submit",), ("start",), ("end",)),
    *(("elapsed", "elapsedraw"), ("ncpus", "alloccpus", "alloctres")),
)
IN_REPORTS = ("partition", "qos", "group", "wckey", "reservation", "alloctres", "allocgres")
LONG_STATES = ("CANCELLED", "COMPLETED", "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED", "SUSPENDED", "BOOT_FAIL")


def split(text: bytes, layout: Layout, first_line: int, reading: Reading) -> tuple[dict[str, pa.Array], Indices]:
    """Each column's text by its lower-case name, and the records' lines. What does not fit is rejected."""
    columns, is_cut, lines = _cells(Buffer(text), layout, first_line, reading)
    whole = {name: values.only(column, ~is_cut[name]) for name, column in columns.items()}
    ids = layout.names[layout.id_place]
    is_step = values.mask(pc.match_substring(columns[ids], "."))
    if "user" in columns:
        is_step |= is_cut[ids] & values.mask(columns["user"].is_null())
    for name in {"jobid", "jobidraw"} & set(columns):
        whole[name] = _mend_ids(columns[name], is_cut[name], is_step)
        is_cut[name] &= values.mask(whole[name].is_null())
    if "state" in columns:
        whole["state"] = values.by_value(columns["state"], _mend_states)
    if "jobname" in columns:
        whole["jobname"] = columns["jobname"]

    keep = np.ones(len(lines), bool)
    for choices in NEEDED if "account" in columns else (*NEEDED, ("group",)):
        if names := [name for name in choices if name in columns]:
            is_lost = np.all([is_cut[name] for name in names], axis=0) & keep
            reading.reject(lines[is_lost & ~is_step], f"{layout.title(names[0])} is cut short; {PARSABLE}")
            reading.ignored += int((is_lost & is_step).sum())
            keep &= ~is_lost
    doubted = {name: rows for name in IN_REPORTS if name in columns and (rows := is_cut[name] & keep & ~is_step).any()}
    if doubted:
        first = min(lines[rows][0] for rows in doubted.values())
        titles = ", ".join(map(layout.title, doubted))
        reading.warn([first], kinds.VALUES_CUT_SHORT, titles)
    return values.rows_where(whole, keep), lines[keep]


def _cells(
    buffer: Buffer, layout: Layout, first_line: int, reading: Reading
) -> tuple[dict[str, pa.Array], dict[str, Mask], Indices]:
    lefts, rights = np.array(layout.extents).T
    rows = np.flatnonzero(values.matches(buffer.lines(), r"[^ -]"))
    begins, ends = buffer.line_starts[rows, None], buffer.line_ends[rows, None]
    gaps = np.minimum(begins + rights, ends)
    fits = ((buffer.bytes[gaps] == SPACE) | (gaps == ends)).all(axis=1)
    # A value that stands at the right of its column must reach the edge, or the line was torn inside it.
    last = np.searchsorted(lefts, (ends - begins)[:, 0], side="left") - 1
    is_whole = (ends - begins)[:, 0] >= rights[last]
    is_at_left = buffer.bytes[begins[:, 0] + lefts[last]] != SPACE
    fits &= is_whole | is_at_left | np.isin(last, layout.free)
    reading.reject(rows[~fits] + first_line, f"the line does not fit the header's columns; {PARSABLE}")
    cells, count = buffer.cut(np.minimum(begins + lefts, ends)[fits], gaps[fits]), int(fits.sum())
    columns, is_cut = {}, {}
    for place, name in enumerate(layout.names):
        columns[name] = values.unless(pc.ascii_trim(cells.slice(place * count, count), " "), "")
        is_full = pc.equal(pc.binary_length(columns[name]), int(rights[place] - lefts[place]))
        is_cut[name] = values.mask(pc.and_(is_full, pc.ends_with(columns[name], "+")))
    return columns, is_cut, rows[fits] + first_line


def _mend_ids(ids: pa.Array, is_cut: Mask, is_step: Mask) -> pa.Array:
    """The job ids, with those mended that were cut short.

    A range of waiting tasks holds nothing, so its start will do. A step becomes step `+` of the job above it.
    """
    ranges = values.only(pc.ascii_rtrim(ids, "+"), pc.match_substring(ids, "["))
    whole = pc.coalesce(values.only(ids, ~is_cut), ranges)
    above = whole.take(from_numpy(np.maximum.accumulate(np.where(is_step, 0, np.arange(len(ids))))))
    return pc.if_else(from_numpy(is_cut & is_step), pc.binary_join_element_wise(above, "+", "."), whole)


def _mend_states(states: pa.Array) -> pa.Array:
    def whole(state: str) -> str:
        begun = state.split()[0].rstrip("+")
        return next((each for each in LONG_STATES if each.startswith(begun)), begun)

    return pa.array([whole(each) if each.endswith("+") else each for each in states.to_pylist()], pa.string())
