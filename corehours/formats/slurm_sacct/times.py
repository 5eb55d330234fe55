"""sacct's times: epoch seconds, local time, or local time with an offset, decided for each value."""

from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.tokens import Mask
from corehours.formats.values import Floats
from corehours.months import EARLIEST, FOREVER

NOT_YET = ["Unknown", "None"]
RELATIVE = r"^(Ystday|Tomorr|Mon|Tue|Wed|Thu|Fri|Sat|Sun|\d\d:\d\d:\d\d$|\d+ [A-Z][a-z][a-z] )"


class Times(NamedTuple):
    """A column of times, each with its two readings. They differ only in an hour that a clock change repeats."""

    early: Floats
    late: Floats
    is_unread: Mask

    def moved(self, seconds: Floats) -> "Times":
        return Times(self.early + seconds, self.late + seconds, self.is_unread)


def read(text: pa.Array, zone: str) -> Times:
    length = pc.binary_length(text).fill_null(0).to_numpy()
    early = np.full(len(text), np.nan)
    if (is_epoch := (length == 9) | (length == 10)).any():
        early = values.floats(values.integers(values.only(text, is_epoch)))
    if (has_offset := length > 19).any():
        early = np.fmin(early, values.wall_clock(values.only(text, has_offset), "%Y-%m-%dT%H:%M:%S%z"))
    late = early
    if (is_local := length == 19).any():
        shown = _shown(values.only(text, is_local))
        first, second = (values.from_wall_clock(shown, zone, fold) for fold in (0, 1))
        early, late = np.fmin(early, first), np.fmin(early, np.maximum(first, second))
    return Times(early, late, ~(early > 0) & ~values.mask(pc.is_in(text, pa.array(NOT_YET))))


def _shown(text: pa.Array) -> Floats:
    try:
        return values.floats(text.cast(pa.timestamp("s")).cast(pa.int64()))
    except pa.ArrowInvalid:
        # Unlike the cast, strptime takes 30 February for a day in March.
        read = pc.strptime(text, "%Y-%m-%dT%H:%M:%S", "s", error_is_null=True)
        is_exact = pc.equal(pc.replace_substring(read.cast(pa.string()), " ", "T"), text)
        return values.floats(values.only(read, is_exact).cast(pa.int64()))


def settle(submit: Floats, start: Times, end: Times, lasted: Floats) -> tuple[Floats, Floats, Floats]:
    """The start and end that are `lasted` apart, and how much later the run may have been if several readings fit."""
    starts, ends, slack = start.early.copy(), end.early.copy(), np.zeros(len(submit))
    rows = np.flatnonzero((start.late > start.early) | (end.late > end.early))
    begun = np.array([start.early[rows], start.early[rows], start.late[rows], start.late[rows]])
    ended = np.array([end.early[rows], end.late[rows], end.early[rows], end.late[rows]])
    surplus = np.nan_to_num(ended - begun - lasted[rows])
    # Time to spare may be a suspension that was not exported; too little time is impossible.
    misfit = np.where(surplus < 0, -10 * surplus, surplus) + (np.fmin(begun, ended) < submit[rows])
    best, each = misfit.argmin(axis=0), np.arange(len(rows))
    starts[rows], ends[rows] = begun[best, each], ended[best, each]
    gap = np.fmin(begun[3] - begun[0], ended[3] - ended[0])
    slack[rows] = np.where((best == 0) & (misfit[3] == misfit[0]), gap, 0)
    return starts, ends, slack


def clipped(ready: Floats, starts: Floats, ends: Floats, zone: str) -> Mask:
    """Which runs look cut to the export's window: those at its very edge, if that is too round a time to be chance.

    Waiting jobs also start together when a machine opens, and may reach their limit together. So the first start counts
    only at midnight, and another round end only for jobs that started apart.
    """
    found = np.zeros(len(starts), bool)
    ran = (starts >= EARLIEST) & (ends > starts) & (ends < FOREVER)
    if not ran.any():
        return found
    first, last = starts[ran].min(), ends[ran].max()
    if _is_midnight(first, zone):
        found |= ran & (starts == first) & (ready < first - 60)
    at_end = ran & (ends == last)
    if _is_midnight(last, zone) or (last % 900 == 0 and len(np.unique(starts[at_end])) > 1):
        found |= at_end
    is_all_round = found.any() and (np.concatenate((ready[ran], starts[ran], ends[ran])) % 60 == 0).mean() > 0.5
    return np.zeros_like(found) if is_all_round else found


def _is_midnight(at: float, zone: str) -> bool:
    return f"{datetime.fromtimestamp(at, ZoneInfo(zone)):%H%M%S}" == "000000"
