"""A table's times: ISO 8601, with or without an offset, or epoch seconds. No other form is guessed at."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.tokens import Mask
from corehours.formats.values import Floats
from corehours.months import DAY

EPOCH = r"^(\d{9,10}([.,]\d*)?|0(\.0*)?)$"
CLOCK = r"[T ]([01]\d|2[0-3])(:[0-5]\d(:[0-5]\d(\.\d{1,6})?)?)?"
LOCAL = rf"^\d{{4}}-\d\d-\d\d({CLOCK})?$"
WITH_OFFSET = rf"^\d{{4}}-\d\d-\d\d{CLOCK}(Z|[+-]([01]\d|2[0-3])(:?[0-5]\d)?)$"
# What turns other spellings that leave no doubt into the one that Arrow reads.
RESPELLINGS = (
    (r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)", r"\1-\2-\3T\4:\5:\6"),
    (r"^(\d{4})/(\d\d)/", r"\1-\2-"),
    (r" (\d:)", r" 0\1"),
    (r"(:\d\d)[.,](\d{1,6})\d*", r"\1.\2"),
    (r" ?([+-][\d:]+)( [A-Z]+)?$", r"\1"),
    (r" ?(UTC|GMT|Z)$", "Z"),
)


class Times(NamedTuple):
    """A column of times in epoch seconds, each with its two readings. They differ only while the clocks change."""

    early: Floats
    late: Floats

    @property
    def is_known(self) -> Mask:
        return self.early > 0  # many sources write zero for never


class Run(NamedTuple):
    start: Floats
    end: Floats
    doubt: Floats  # by how many seconds its length depends on how its times are read


def read(text: pa.Array, zone: str) -> Times:
    """The times, with NaN where there is none, or none that can be read."""
    exact, shown = _all_alike(text) or _of_any_form(text)
    exact, shown = np.where(shown == 0, 0, np.where(exact < 0, np.nan, exact)), np.where(shown > DAY, shown, np.nan)
    if np.isnan(shown).all():
        return Times(exact, exact)
    first, second = (values.from_wall_clock(shown, zone, fold) for fold in (0, 1))
    return Times(np.fmin(exact, np.minimum(first, second)), np.fmin(exact, np.maximum(first, second)))


def _all_alike(text: pa.Array) -> tuple[Floats, Floats] | None:
    """The instants and the local times of a column that has one usual form throughout."""
    none, sample = np.full(len(text), np.nan), text.drop_null()[:1]
    if not len(sample):
        return none, none
    with suppress(pa.ArrowInvalid):
        if values.matches(sample, LOCAL).all():
            return none, _seconds(text, None)
        if values.matches(sample, WITH_OFFSET).all():
            return _seconds(text, "UTC"), none
        if pc.match_substring_regex(text, EPOCH).false_count == 0:
            return values.floats(text), none
    return None


def _of_any_form(text: pa.Array) -> tuple[Floats, Floats]:
    epoch = values.floats(pc.replace_substring(values.only(text, values.matches(text, EPOCH)), ",", "."))
    is_unusual = np.isnan(epoch) & ~values.matches(text, f"{LOCAL}|{WITH_OFFSET}")
    respelled = pc.ascii_upper(values.only(text, is_unusual))
    for pattern, replacement in RESPELLINGS:
        respelled = pc.replace_substring_regex(respelled, pattern, replacement)
    text = pc.coalesce(respelled, text)
    text = values.only(text, values.by_value(pc.utf8_slice_codeunits(text, 0, 10), _is_date))
    local, with_offset = (values.only(text, values.matches(text, form)) for form in (LOCAL, WITH_OFFSET))
    return np.fmin(epoch, _seconds(with_offset, "UTC")), _seconds(local, None)


def _is_date(text: pa.Array) -> pa.Array:
    """Which texts are days of the calendar. By itself, strptime takes 30 February for a day in March."""
    return pc.equal(pc.strptime(text, "%Y-%m-%d", "s", error_is_null=True).cast(pa.date32()).cast(pa.string()), text)


def _seconds(text: pa.Array, zone: str | None) -> Floats:
    return values.epoch_seconds(text.cast(pa.timestamp("us", zone)))


def is_date_alone(text: pa.Array) -> Mask:
    return values.mask(pc.equal(pc.binary_length(text), 10)) & ~values.mask(pc.ascii_is_decimal(text))


def run_of(submitted: Floats, start: Times, end: Times, wall: Floats) -> Run:
    """The start and end that fit each other best, the earliest first. One that is missing follows from the other."""
    starts = np.where(start.is_known, [start.early, start.early, start.late, start.late], np.nan)
    ends = np.where(end.is_known, [end.early, end.late, end.early, end.late], np.nan)
    starts, ends = np.where(start.is_known, starts, ends - wall), np.where(end.is_known, ends, starts + wall)
    lengths = np.nan_to_num(ends - starts)
    misfit = np.nan_to_num(np.abs(lengths - wall)).round(3) + 1e9 * (lengths < 0) + (starts < submitted)
    is_best = misfit == misfit.min(axis=0)
    best, each = is_best.argmax(axis=0), np.arange(len(wall))
    doubt = np.where(is_best & np.isnan(wall), np.abs(lengths - lengths[best, each]), 0).max(axis=0)
    return Run(starts[best, each], ends[best, each], doubt)


def by_quarter_hour(times: Floats) -> list[float]:
    """One of these epoch seconds for each quarter of an hour, in order. That leaves some on each day of any zone."""
    found: list[float] = times[np.unique(times // 900, return_index=True)[1]].tolist()
    return found
