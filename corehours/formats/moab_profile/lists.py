"""Lines up a profile's run-length lists, without expanding them."""

import re
from dataclasses import dataclass

import numpy as np

from corehours.formats.tokens import Indices
from corehours.formats.values import Floats
from corehours.months import DAY, EARLIEST, FOREVER

MOST_INTERVALS = 1_000_000  # in one profile: 57 years of half hours
LONGEST_INTERVAL = 31 * DAY

MEANINGS = {
    "TPSD": "Processor-seconds dedicated in each interval. Core-hours come from this.",
    "TPSU": "Processor-seconds utilized in each interval; Moab may guess it from the nodes' load.",
    "TPSE": "Processor-seconds executed, in each interval.",
    "TPSR": "Processor-seconds requested, in each interval.",
    "TPC": "The whole system's up processors, added once for each scheduler iteration of an interval.",
    "TNC": "The whole system's up nodes, added once for each iteration.",
    "IC": "Scheduler iterations in each interval; 0 where Moab has no record of it.",
    "TAPC": "The credential's active processors, added once for each iteration.",
    "TANC": "The credential's active nodes, added once for each iteration.",
    "TJC": "Job count in each interval.",
    "TStartJC": "Jobs started in each interval.",
    "TSubmitJC": "Jobs submitted in each interval.",
}

_ITEM = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,15})?)(?:\*([1-9][0-9]{0,17}))?")
_RANGE = re.compile(r"\s*([0-9]{1,12})[,\s]+([0-9]{1,12})\s*")


class BadProfile(Exception):
    def __init__(self, message: str, at: float | None = None) -> None:
        super().__init__(message)
        self.at = at


@dataclass(frozen=True)
class Stretches:
    """Runs of intervals in which no list changes."""

    interval_seconds: int
    edges: Indices  # epoch seconds; one more than there are stretches
    lists: dict[str, Floats]


def stretches(profile: dict[str, str]) -> Stretches:
    first, seconds, count = _timing(profile)
    try:
        runs = {name: _runs(name, profile[name], count) for name in MEANINGS if name in profile}
    except BadProfile as error:
        raise BadProfile(str(error), first) from None
    if not runs:
        raise BadProfile("it has no list of usage; ask for types:TPSD,TPC,IC", first)
    stops = np.unique(np.concatenate([ends for _, ends in runs.values()]))
    lists = {name: numbers[np.searchsorted(ends, stops)] for name, (numbers, ends) in runs.items()}
    return Stretches(seconds, first + np.append(0, stops) * seconds, lists)


def _timing(profile: dict[str, str]) -> tuple[int, int, int]:
    """The first interval's start, the intervals' length, and their number."""
    found = _RANGE.fullmatch(profile.get("StartTime", ""))
    if not found:
        raise BadProfile("its StartTime is missing, or is not `first,last`")
    first, last = int(found[1]), int(found[2])
    if not EARLIEST <= first <= last < FOREVER:
        raise BadProfile("its StartTime is before 1990, or not in order")
    stated = profile.get("SpecDuration", "").strip()
    seconds = int(stated) if re.fullmatch("[0-9]{1,9}", stated) else 0
    if not 0 < seconds <= LONGEST_INTERVAL:
        raise BadProfile("its SpecDuration is missing or not credible", first)
    if (last - first) % seconds:
        raise BadProfile(f"its StartTime does not span whole intervals of {seconds} s", first)
    count = (last - first) // seconds + 1
    if count > MOST_INTERVALS:
        raise BadProfile(f"it has {count:,} intervals, over the limit of {MOST_INTERVALS:,}", first)
    return first, seconds, count


def _runs(name: str, text: str, expected: int) -> tuple[Floats, Indices]:
    """Each run's value, and the number of intervals up to its end."""
    numbers, counts = [], []
    for item in text.replace(",", " ").split():
        if not (found := _ITEM.fullmatch(item)):
            raise BadProfile(f"{name} holds {item[:40]!r}, which is neither `value` nor `value*count`")
        numbers.append(float(found[1]))
        counts.append(int(found[2] or 1))
    if sum(counts) != expected:
        raise BadProfile(
            f"{name} has {sum(counts)} values where StartTime and SpecDuration imply {expected}; "
            "Moab cuts long lists short, so export one month at a time"
        )
    values = np.array(numbers)
    is_last = np.append(values[1:] != values[:-1], True)
    return values[is_last], np.cumsum(counts)[is_last]
