"""Tells a silence that comes back every day or week from one in which records may be missing.

A silence is compared with the same time on the clock in the nearest other weeks.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corehours.months import DAY, HOUR, Stretch, length, local_time, subtract
from corehours.parsed.summaries import FINEST_SILENCE

TICK = FINEST_SILENCE  # activity is counted in the ticks in which any job ended, so one large array weighs little
WEEK = 7 * DAY
# Nearest first. A log of under three weeks can show only its nights.
SHIFTS = np.array([sign * count for count in range(1, 27) for sign in (-1, 1)])
PERIODS = WEEK // TICK, DAY // TICK
FEWEST_COMPARED, MOST_COMPARED = 2, 8

# Of a week's activity. A rest's edges vary, but by less than half a working day.
MOST_IN_A_REST = 0.08
MOST_IN_A_DAY_OFF = 0.3
MOST_STARTING = 0.25  # of a rest's time
WORKING_DAY = 12 * HOUR // TICK  # jobs may begin this long after the last end of a day, or before its first

Ticks = NDArray[np.int64]


class Usual(NamedTuple):
    """What some time holds in other weeks."""

    share: float  # of the week's activity, in all weeks but the busiest quarter
    quiet_seconds: float  # the hours in which no job ends in most weeks
    is_seen: bool  # extracts cover that time in those weeks


class Rhythm:
    """When a job log is active. `ends` and `starts` are those of its jobs, and `inside` is what its extracts cover."""

    def __init__(
        self,
        ends: Sequence[Stretch],
        starts: Sequence[Stretch],
        inside: Sequence[Stretch],
        down: Sequence[Stretch],
        zone: str,
    ) -> None:
        self.ends, self.starts, self.inside, self.down, self.zone = ends, starts, inside, down, zone
        self.first_day, self.last_day = int(inside[0][0] // DAY) - 8, int(inside[-1][1] // DAY) + 8

    def is_rest(self, stretch: Stretch) -> bool:
        """Whether next to nothing ends at this time in other weeks either."""
        ticks, usual = self._compared(stretch)
        if not usual or usual.share > min(MOST_IN_A_REST, len(ticks) * TICK / WEEK / 2):
            return False
        # If every weekend's file is lost, only the jobs that began then tell of it.
        is_starting = self._is_starting[ticks]
        return usual.is_seen or not (is_starting.mean() > MOST_STARTING or is_starting[WORKING_DAY:-WORKING_DAY].any())

    def is_day_off(self, stretch: Stretch, longest: float) -> bool:
        """Whether a silence is only longer than `longest` for the nights and weekends in it, as a holiday is."""
        _, usual = self._compared(stretch)
        working = length(subtract([stretch], self.down)) - usual.quiet_seconds if usual else 0
        return usual is not None and usual.share <= MOST_IN_A_DAY_OFF and working <= longest

    def rests_until(self, since: float) -> float:
        """The end of a rest of a day or more that begins at `since`; or `since`, if there is none."""
        until = since + DAY
        while self.is_rest((since, until)):
            until += DAY / 4
        return until - DAY / 4 if until > since + DAY else since

    def _compared(self, stretch: Stretch) -> tuple[Ticks, Usual | None]:
        """The ticks of a stretch in which the cluster was up, and what they usually hold, if that can be told."""
        parts = subtract([stretch], self.down)
        edges = self._ticks(parts) if length(parts) < WEEK else ()
        # The ticks at either edge hold the ends that bound the silence.
        ticks = np.concatenate([np.arange(0), *(np.arange(first + 1, last) for first, last in edges)])
        for period in PERIODS if len(ticks) else ():
            shifts, is_seen = self._shifts(ticks, period)
            if len(shifts) >= FEWEST_COMPARED:
                is_active = self._is_active[ticks + shifts[:, None]]
                shares = np.sort(is_active.sum(axis=1) / self._activity_of_weeks(ticks[0] + shifts))
                by_hour = np.logical_or.reduceat(is_active, np.arange(0, len(ticks), HOUR // TICK), axis=1)
                quiet_hours = np.count_nonzero(2 * by_hour.sum(axis=0) < len(shifts))
                return ticks, Usual(float(shares[-1 - len(shares) // 4]), int(quiet_hours) * HOUR, is_seen)
        return ticks, None

    def _shifts(self, ticks: Ticks, period: int) -> tuple[Ticks, bool]:
        """How far away the times are that `ticks` are compared with, and whether they lie within extracts.

        Those that do are preferred, since the others may be silent only because they are missing too.
        """
        first, last = ticks[0], ticks[-1]
        shifts = SHIFTS * period
        since, until = self._period
        shifts = shifts[(first + shifts >= since) & (last + shifts <= until) & (np.abs(shifts) > last - first)]
        # A time in the middle of a longer silence, such as a lost month, shows no habit.
        activity, margin = self._activity, PERIODS[0] - min(last - first, PERIODS[0] - PERIODS[1])
        before, after = np.maximum(first + shifts - margin, 0), np.minimum(last + shifts + margin, len(activity) - 1)
        shifts = shifts[(activity[before] < activity[first + shifts]) & (activity[last + shifts] < activity[after])]
        seen = shifts[self._seen[last + shifts] - self._seen[first + shifts] == last - first]
        is_seen = len(seen) > FEWEST_COMPARED
        return (seen if is_seen else shifts)[:MOST_COMPARED], is_seen

    def _activity_of_weeks(self, middles: Ticks) -> Ticks:
        """The active ticks in a week, from the two weeks around each of `middles`."""
        since, until = self._period
        first, last = np.maximum(middles - PERIODS[0], since), np.minimum(middles + PERIODS[0], until)
        activity: Ticks = np.maximum((self._activity[last] - self._activity[first]) * PERIODS[0] // (last - first), 1)
        return activity

    @cached_property
    def _period(self) -> Ticks:
        return self._ticks([(self.inside[0][0], self.inside[-1][1])]).ravel()

    @cached_property
    def _offsets(self) -> NDArray[np.float64]:
        """From UTC to the site's clock, for each day."""
        noons = (local_time((day + 0.5) * DAY, self.zone) for day in range(self.first_day, self.last_day + 1))
        return np.array([offset.total_seconds() if (offset := noon.utcoffset()) else 0.0 for noon in noons])

    def _ticks(self, stretches: Sequence[Stretch]) -> Ticks:
        """The first and last tick of each stretch, by the site's clock."""
        times = np.fromiter(chain.from_iterable(stretches), float).reshape(-1, 2) - self.first_day * DAY
        times = times.clip(DAY, (self.last_day - self.first_day) * DAY - 1)
        ticks: Ticks = ((times + self._offsets[(times // DAY).astype(int)]) // TICK).astype(np.int64)
        return ticks

    def _touched(self, stretches: Sequence[Stretch]) -> NDArray[np.bool_]:
        """For each tick, whether any of the stretches has a part in it."""
        first, last = self._ticks(stretches).T
        count = (len(self._offsets) + 1) * PERIODS[1]
        return np.cumsum(np.bincount(first, minlength=count) - np.bincount(last + 1, minlength=count)) > 0

    @cached_property
    def _is_active(self) -> NDArray[np.bool_]:
        return self._touched(self.ends)

    @cached_property
    def _is_starting(self) -> NDArray[np.bool_]:
        return self._touched(self.starts)

    @cached_property
    def _activity(self) -> Ticks:
        """The active ticks so far."""
        return np.cumsum(self._is_active)

    @cached_property
    def _seen(self) -> Ticks:
        """The ticks so far that lie in an extract."""
        return np.cumsum(self._touched(self.inside))
