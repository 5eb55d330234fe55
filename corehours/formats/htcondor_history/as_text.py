"""Job records as `Name = value` lines: the history file, per-job files and `condor_history -long`."""

import numpy as np
import pyarrow.compute as pc

from corehours.formats import classads, values
from corehours.formats.classads import Attributes, run_starts
from corehours.formats.format import Problem, Reading
from corehours.formats.htcondor_history.fields import KNOWN, Jobs
from corehours.formats.tokens import Indices, Mask, from_numpy
from corehours.problems import kinds

KEY = KNOWN.index("GlobalJobId")


def read(attributes: Attributes, follows_banner: bool, reading: Reading) -> Jobs:
    places = classads.codes(attributes.names, KNOWN)[attributes.name_of]
    is_first, tangled = record_starts(attributes, places)
    records = np.cumsum(is_first) - 1
    lines = attributes.lines[is_first] + 1
    keep = np.ones(len(lines), bool)
    keep[records[tangled]] = False
    reading.reject(lines[~keep], "two jobs run into each other here; put a blank line between them")
    if len(lines) and keep[-1] and _lacks_banner(attributes, lines[-1] - 1, follows_banner):
        keep[-1] = False
        reading.problems.append(
            Problem(int(lines[-1]), kinds.DAMAGED_RECORD, "no `***` line closes it", is_unfinished=True)
        )
    _report_strays(attributes, reading)
    wanted = np.flatnonzero(places >= 0)
    raw = classads.spread(attributes.values(wanted), records[wanted], places[wanted], KNOWN, len(lines))
    return Jobs(lines[keep], values.rows_where(raw, keep))


def record_starts(attributes: Attributes, places: Indices) -> tuple[Mask, Indices]:
    """Which attributes begin a record, and the keys of jobs that cannot be told from the job above."""
    blocks = attributes.blocks
    is_first = run_starts(blocks)
    keys = np.flatnonzero(places == KEY)
    joined = np.flatnonzero(~run_starts(blocks[keys]))
    above, below = keys[joined - 1], keys[joined]
    if not len(joined):
        return is_first, below
    # Per-job files joined with `cat` have nothing between them. Sorted names start over there; others open alike.
    text = attributes.values(keys)
    is_other_job = values.mask(pc.not_equal(text.take(from_numpy(joined - 1)), text.take(from_numpy(joined))))
    openers = attributes.name_of[is_first][np.cumsum(is_first) - 1]
    is_open = np.ones(len(joined), bool)
    for names in (attributes.names, pc.ascii_lower(attributes.names), None):
        if names is None:
            seams = np.flatnonzero(attributes.name_of == openers)
            is_open &= is_other_job  # old versions repeat attributes within a record
        else:
            ranks = pc.rank(names, tiebreaker="dense").to_numpy().astype(np.int64)[attributes.name_of]
            seams = np.flatnonzero(np.diff(ranks) < 0) + 1
        first, after = np.searchsorted(seams, above, side="right"), np.searchsorted(seams, below, side="right")
        is_found = is_open & (after - first == 1)
        is_first[seams[first[is_found]]] = True
        is_open &= ~is_found
    return is_first, below[is_open]


def _lacks_banner(attributes: Attributes, last_start: int, follows_banner: bool) -> bool:
    """Whether the last record lacks the `***` line that should close it.

    In a history file that banner is written last, so a record without one may be missing anything.
    """
    if len(attributes.breaks) and attributes.breaks[-1] > last_start:
        return False
    earlier = attributes.lines[attributes.lines < last_start]
    if len(attributes.banners):
        return not len(earlier) or bool(attributes.banners[-1] > earlier[-1])
    return follows_banner and not len(earlier)


def _report_strays(attributes: Attributes, reading: Reading) -> None:
    strays = attributes.strays[run_starts(attributes.strays - np.arange(len(attributes.strays)))]
    if len(strays):
        is_inside = np.isin(attributes.block_of(strays), attributes.blocks)
        reading.warn(strays[is_inside] + 1, kinds.LINE_WITHIN_JOB)
        reading.reject(strays[~is_inside] + 1, classads.STRAY, kinds.STRAY_LINE)
