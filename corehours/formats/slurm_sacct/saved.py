"""Reads an export that a spreadsheet, pandas or R saved again, by giving its values sacct's own spellings."""

import re
from collections import defaultdict
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.format import HEAD_BYTES, Reading, Refusal
from corehours.formats.slurm_sacct import records, times
from corehours.formats.slurm_sacct.layout import ADVICE, FREE_TEXT, ONLY_OF_JOBS, Layout, Section
from corehours.formats.slurm_sacct.quoting import INNER_DELIMITER, unquoted
from corehours.formats.tokens import Indices, Mask, from_numpy

Columns = dict[str, pa.Array]

IDS = ("jobid", "jobidraw")
INSTANTS = ("submit", "eligible", "start", "end")
DURATIONS = ("elapsed", "suspended", "timelimit", "totalcpu", "usercpu", "systemcpu")
COUNTS = ("uid", "gid", "nnodes", "ncpus", "alloccpus", "reqcpus", "elapsedraw", "cputimeraw", "timelimitraw")
NAMES = ("user", "account", "group")
MAY_BE_STEP = "May be a step"  # among the columns, whose own names are in lower case
STEP_OUTLASTS_SECONDS = 60  # a step is killed once its job has ended

DECIMAL_ZERO = r"^(\d+)[.,]00?$"  # three zeros may be thousands
EXPONENT = r"^\d(?:[.,]\d+)?e\+?\d\d?$"  # R's, which is exact. A spreadsheet's capital E is rounded
# For each column, patterns with their replacements, in the order in which they apply.
RESPELLINGS = {
    **dict.fromkeys(COUNTS, ((DECIMAL_ZERO, r"\1"),)),
    **dict.fromkeys(
        INSTANTS,
        (
            (DECIMAL_ZERO, r"\1"),
            (r"^(\d{4}-\d\d-\d\d)$", r"\1T00:00:00"),
            (r"^(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.0+)?", r"\1T\2"),
        ),
    ),
    **dict.fromkeys(DURATIONS, ((r"^(\d+) days?$", r"\1-00:00:00"), (r"^(\d+) days?,? ", r"\1-"))),
}
NOT_SACCTS = re.compile(rb"\d+\.0|\d+ days?\b.*|\d{4}-\d\d-\d\d(?: .*)?|NA")


def is_saved(section: Section, layout: Layout) -> bool:
    """Whether an export may have been saved again. Under sacct's usual header, its first record tells."""
    if layout.may_be_saved:
        return True
    cells = section.text[:HEAD_BYTES].lstrip(b"\n").partition(b"\n")[0].split(layout.delimiter)
    is_whole = len(cells) == len(layout.names) and len(layout.delimiter) == 1
    typed = (cell for name, cell in zip(layout.names, cells, strict=False) if name in RESPELLINGS)
    return is_whole and any(map(NOT_SACCTS.fullmatch, typed))


def split(text: bytes, layout: Layout, first_line: int, reading: Reading) -> tuple[Columns, Indices]:
    """Each column's text by its lower-case name, and the records' lines. What does not fit is rejected."""
    plain = re.sub(rb"\n[%b]+(?=\n)" % re.escape(layout.delimiter), b"\n", unquoted(text, layout.delimiter))
    if layout.delimiter == b"," and layout.has("ReqTRES", "AllocTRES") and _has_bare_tres(plain):
        raise Refusal(f"the delimiter is a comma, which the lists of TRES also hold, without quotes; {ADVICE}")
    columns, lines = records.split(plain, layout, first_line, reading)
    for name, column in columns.items():
        column = pc.replace_substring(column, INNER_DELIMITER, layout.delimiter.decode())
        columns[name] = column if name in FREE_TEXT - {"wckey"} else _respelled(name, values.unless(column, "NA"))
    return columns | _ids(columns), lines


def _has_bare_tres(text: bytes) -> bool:
    return bool(re.search(rb",cpu=\d+,(?!cpu=)[\w/:]+=", text)) and INNER_DELIMITER.encode() not in text


def _respelled(name: str, column: pa.Array) -> pa.Array:
    for pattern, replacement in RESPELLINGS.get(name, ()):
        column = _replaced(column, pattern, replacement)
    if name in (*IDS, *INSTANTS, *COUNTS) and (has_exponent := values.matches(column, EXPONENT)).any():
        spelled = [f"{Decimal(each.replace(',', '.')):f}" for each in column.filter(has_exponent).to_pylist()]
        column = pc.replace_with_mask(column, from_numpy(has_exponent), pa.array(spelled))
    if name in NAMES and _all_match(column, DECIMAL_ZERO):
        return _replaced(column, DECIMAL_ZERO, r"\1")
    if name == "elapsed":  # sacct always gives the hours, so `5:00` has lost its seconds, and is not five minutes
        return values.only(column, pc.not_equal(pc.count_substring(column, ":"), 1))
    return column.fill_null("Unknown") if name in INSTANTS else column


def _replaced(column: pa.Array, pattern: str, replacement: str) -> pa.Array:
    return values.by_value(column, lambda each: pc.replace_substring_regex(each, pattern, replacement))


def _all_match(column: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(column, pattern)).as_py())


def _ids(columns: Columns) -> Columns:
    """The ids, mended where they were taken for numbers, which makes job `7` and its step `7.0` alike."""
    ids = {name: _replaced(columns[name], r"^(\d+),(\d+)$", r"\1.\2") for name in IDS if name in columns}
    first = pc.coalesce(*ids.values())
    jobs = _replaced(first, r"\..*", "")
    is_repeat = np.zeros(len(first), bool)
    is_repeat[1:] = values.mask(pc.equal(jobs[1:], jobs[:-1]))
    are_floats, is_step = _all_match(first, r"^\d+\.\d+$"), values.matches(first, r"\.")
    is_alike = values.matches(first, DECIMAL_ZERO if are_floats else r"^\d+$")
    telling = [values.mask(columns[name].is_valid()) for name in ONLY_OF_JOBS if name in columns]
    doubts = {}
    if telling and (are_floats or np.any(telling)):
        is_first_step = is_alike & ~np.any(telling, axis=0) & (are_floats | is_repeat)
    else:
        is_first_step, may_be_step = _steps_by_time(columns, jobs, is_alike)
        doubts[MAY_BE_STEP] = from_numpy(may_be_step, may_be_step)
    is_step = np.where(is_alike, is_first_step & are_floats, is_step)
    is_bare_step = is_first_step & (not are_floats)

    def mended(column: pa.Array) -> pa.Array:
        whole = pc.if_else(from_numpy(is_step), column, _replaced(column, DECIMAL_ZERO, r"\1"))
        return pc.if_else(from_numpy(is_bare_step), pc.binary_join_element_wise(whole, "0", "."), whole)

    return {name: mended(column) for name, column in ids.items()} | doubts


def _steps_by_time(columns: Columns, jobs: pa.Array, is_alike: Mask) -> tuple[Mask, Mask]:
    """Where only their times tell rows with one id apart: those that are steps, and those that may be.

    A step lies within a run of its job, and two runs never overlap. Any other row that may overlap a run is in doubt.
    """
    unknown = pa.nulls(len(jobs), pa.string())
    start, end = (times.read(columns.get(name, unknown), "UTC").early for name in ("start", "end"))
    keys = list(zip(columns.get("cluster", unknown).to_pylist(), jobs.to_pylist(), strict=True))
    is_step, may_be_step = np.zeros((2, len(jobs)), bool)
    runs: dict[object, list[int]] = defaultdict(list)
    for row in np.flatnonzero(is_alike & ((start > 0) | ("start" not in columns))).tolist():
        for run in runs[keys[row]]:
            slack = STEP_OUTLASTS_SECONDS if start[row] < end[run] else 0
            is_step[row] |= start[run] <= start[row] and end[row] <= end[run] + slack
            may_be_step[row] |= not (start[row] >= end[run] or end[row] <= start[run])
        if not is_step[row]:
            runs[keys[row]].append(row)
    return is_step, may_be_step & ~is_step
