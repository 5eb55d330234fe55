"""Finds extracts that seem to hold only some queues or users, as an export of one partition does.

Time is judged, not files: what one extract lacks, another of the same time may have.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corehours.coverage.feeds import Lack
from corehours.months import DAY, FOREVER, HOUR, Stretch, joined

COMPARED_SECONDS = 90 * DAY  # before an extract, and after it
SHORTEST_PIECE = 6 * HOUR
WHOLE_MONTH = 27 * DAY
# Users come and go. A short absence is ordinary if there are this many others of at least half its length.
LONGEST_ORDINARY, FEWEST_ALIKE = 14 * DAY, 2
LEAST_RETURNING = 0.25  # of the hours are of lacking names that come back. Else some have left, and others come
MOST_NAMED = 3

Amounts = NDArray[np.float64]
Names = NDArray[np.bool_]  # a flag for each queue or user


class Piece(NamedTuple):
    """A time that the same extracts cover, or about a day of short ones."""

    own: Stretch
    around: Stretch  # from the end of the piece before to the start of the next: what ended then is in no other
    is_latest_month: bool = False  # it is a month or longer, and nothing comes after it to compare it with


class Habits(NamedTuple):
    """What each queue or user did before some piece."""

    hours: Amounts  # its share of them
    days: Amounts  # the share of the active days on which a run of it ended

    def explain(self, piece: Piece, present: Names) -> bool:
        """Whether the names in a piece held at least half as much as those that are to be expected in so long.

        Where there are many users, most of them are missing from any one day.
        """
        days = max((piece.own[1] - piece.own[0]) / DAY, 1)
        return bool(2 * self.hours.sum(where=present) >= self.usual_share(days))

    def usual_share(self, days: float) -> float:
        return float((self.hours * (1 - (1 - self.days) ** days)).sum())


class Absence(NamedTuple):
    names: Names
    hours: Amounts  # the share of each name in the hours before, and in those after
    habits: Habits


def pieces_of(extracts: Sequence[Stretch]) -> list[Piece]:
    """Cuts the time that extracts cover wherever one begins or ends."""
    reaches = [(start, end + 1) for start, end in extracts]  # with the second of the last record
    inside = joined(reaches)
    parts: list[Stretch] = []
    for start, end in pairwise(sorted({edge for each in reaches for edge in each})):
        if start >= inside[bisect_right(inside, (start, FOREVER)) - 1][1]:
            continue
        if parts and end - parts[-1][0] <= DAY:
            start = parts.pop()[0]
        parts.append((start, end))
    threes = zip(parts, parts[1:], parts[2:], strict=False)
    pieces = [Piece(own, (before[1], after[0])) for before, own, after in threes if own[1] - own[0] >= SHORTEST_PIECE]
    for before, own in pairwise(parts):
        if own[1] - own[0] >= WHOLE_MONTH and parts[-1][1] - own[1] <= DAY:
            around = before[1], parts[-1][1] + DAY  # its coverage may reach past its last record, to the month's end
            return [*(each for each in pieces if each.own < own), Piece(own, around, is_latest_month=True)]
    return pieces


def lacks_in(pieces: Sequence[Piece], holders: pa.Table, is_rest: Callable[[Stretch], bool]) -> list[Lack]:
    """The times that lack queues, and those that lack users. `holders` has the feed's rows of `feed_holders`."""
    found: list[Lack] = []
    for column in ("queue", "user_hash"):
        rows = holders.filter(holders["is_of_queue"] if column == "queue" else pc.invert(holders["is_of_queue"]))
        found += _Holders(rows, column).lacks(pieces, is_rest) if len(rows) else ()
    return found


class _Holders:
    """Who held the hours of each day: the queues, or the users."""

    def __init__(self, rows: pa.Table, column: str) -> None:
        self.is_of_queues = column == "queue"
        encoded = pc.dictionary_encode(rows[column].combine_chunks())
        self.names, self.unnamed = encoded.dictionary, len(encoded.dictionary)
        order = np.argsort(rows["first_at"].to_numpy() // DAY, kind="stable")
        self.name = encoded.indices.fill_null(self.unnamed).to_numpy()[order]
        self.first_at, self.last_at, self.submitted_at, self.is_repeated, self.seconds = (
            rows[each].to_numpy()[order] for each in ("first_at", "last_at", "submitted_at", "is_repeated", "seconds")
        )
        self.day = self.first_at // DAY
        self.day_number = np.cumsum(np.diff(self.day, prepend=0) > 0)  # among the days that have rows

    def lacks(self, pieces: Sequence[Piece], is_rest: Callable[[Stretch], bool]) -> Iterator[Lack]:
        absences = {
            place: absence
            for place, habits in self._doubted(pieces)
            if not is_rest(pieces[place].own) and (absence := self._absence(pieces[place], habits))
        }
        reached = -1
        for _, adjacent in groupby(enumerate(absences), lambda each: each[1] - each[0]):
            places = [place for _, place in adjacent]
            first, last, absence = places[0], places[-1], absences[places[0]]
            if last <= reached or self._is_ordinary((pieces[first].own[0], pieces[last].own[1]), absence):
                continue
            # Near the edges of a long run of such extracts, the others are most of what they were compared with.
            while first - 1 > reached and self._lacks_too(pieces[first - 1], absence):
                first -= 1
            while last + 1 < len(pieces) and self._lacks_too(pieces[last + 1], absence):
                last += 1
            yield Lack(pieces[max(first, reached + 1)].around[0] - 1, pieces[last].around[1], self._in_words(absence))
            reached = last

    def _doubted(self, pieces: Sequence[Piece]) -> Iterator[tuple[int, Habits]]:
        """The places of the pieces that the habits before them do not explain. It passes over the rows once."""
        held, days_seen, first, end = np.zeros(self.unnamed + 1), np.zeros(self.unnamed + 1), 0, 0
        for place, piece in enumerate(pieces):
            rows = self._before(piece)
            for changed, sign in ((slice(end, rows.stop), 1.0), (slice(first, rows.start), -1.0)):
                np.add.at(held, self.name[changed], sign * self.seconds[changed])
                np.add.at(days_seen, self.name[changed], sign)
            first, end, present = rows.start, rows.stop, self._present(piece)
            if 2 * held.sum(where=present) < held.sum():
                days = self.day_number[end - 1] - self.day_number[first] + 1
                habits = Habits(held / held.sum(), np.minimum(days_seen / days, 1))
                if not habits.explain(piece, present):
                    yield place, habits

    def _absence(self, piece: Piece, habits: Habits) -> Absence | None:
        """The names that a piece lacks, if they held most of the hours both before and after it."""
        present = self._present(piece)
        if not present.any() or self._held(self._within(piece.own))[self.unnamed] > 0.5:
            return None  # it has no runs, or was exported without this column
        after = self._days(piece.around[1] // DAY, (piece.around[1] + COMPARED_SECONDS) // DAY)
        hours = np.array([habits.hours, habits.hours if self._has_shrunk(piece) else self._held(after)])
        names = ~present & (hours > 0).any(axis=0)
        names[self.unnamed] = False
        returning = hours.sum(axis=1, where=names & (hours > 0).all(axis=0)).min()
        return Absence(names, hours, habits) if _is_most(hours, names) and returning >= LEAST_RETURNING else None

    def _has_shrunk(self, piece: Piece) -> bool:
        """Whether queues' latest month has under half the hours a day. Users come and go, and renaming keeps hours."""
        if not (self.is_of_queues and piece.is_latest_month):
            return False
        days, before = (piece.own[1] - piece.own[0]) / DAY, self._before(piece)
        usual = self.seconds[before].sum() / (np.ptp(self.day[before]) + 1)
        return bool(2 * self.seconds[self._within(piece.own)].sum() / days < usual)

    def _lacks_too(self, piece: Piece, absence: Absence) -> bool:
        present = self._present(piece)
        return _is_most(absence.hours, absence.names & ~present) and not absence.habits.explain(piece, present)

    def _is_ordinary(self, stretch: Stretch, absence: Absence) -> bool:
        """Whether the holders of most hours are away for about as long at other times too."""
        start, end = stretch
        if end - start > LONGEST_ORDINARY:
            return False
        rows = self._within((start - COMPARED_SECONDS, end + COMPARED_SECONDS))
        days, places = np.unique(self.day[rows], return_inverse=True)
        _, once = np.unique(places * (self.unnamed + 1) + self.name[rows], return_index=True)
        before, after = (np.bincount(places[once], shares[self.name[rows][once]]) for shares in absence.hours)
        own = 1 - absence.hours[0].sum(where=absence.names)
        lacking = (2 * before < max(absence.habits.usual_share(1), 3 * own)) & (after < 0.5)  # or nearly as much
        lacking &= (days < start // DAY) | (days > end // DAY)
        edges = np.flatnonzero(np.diff(lacking, prepend=False, append=False))
        lengths = (days[edges[1::2] - 1] - days[edges[::2]] + 1) * DAY
        return bool(np.count_nonzero(2 * lengths >= end - start) >= FEWEST_ALIKE)

    def _present(self, piece: Piece) -> Names:
        """The names with a run that the piece's own extracts must have listed.

        sacct gives a job's true end, so a run that was submitted earlier may come from an earlier export alone. If it
        was read twice, a later one has it too; but a month is long enough to do without that guess.
        """
        (since, until), rows = piece.around, self._within(piece.around)
        is_own = self.submitted_at[rows] >= since
        if until - since < WHOLE_MONTH:
            is_own |= self.is_repeated[rows]
        present = np.zeros(self.unnamed + 1, bool)
        present[self.name[rows][is_own & (self.first_at[rows] < until) & (self.last_at[rows] >= since)]] = True
        return present

    def _held(self, rows: slice) -> Amounts:
        """Each name's share of the hours of these rows."""
        held = np.bincount(self.name[rows], self.seconds[rows], self.unnamed + 1)
        shares: Amounts = held / max(held.sum(), 1)
        return shares

    def _before(self, piece: Piece) -> slice:
        return self._days((piece.around[0] - COMPARED_SECONDS) // DAY, (piece.around[0] - 1) // DAY)

    def _within(self, stretch: Stretch) -> slice:
        return self._days(stretch[0] // DAY, stretch[1] // DAY)

    def _days(self, first: float, last: float) -> slice:
        return slice(*self.day.searchsorted((first, last + 1)).tolist())

    def _in_words(self, absence: Absence) -> str:
        """Users are only counted, since closed months keep these words and the page shows them."""
        places = np.flatnonzero(absence.names)
        share = f"held at least {int(100 * absence.hours[:, places].sum(axis=1).min())}% of the hours around that time"
        if not self.is_of_queues:
            return f"{len(places):,} user{'s' * (len(places) > 1)} who {share}"
        ranked = sorted(zip(-absence.hours[:, places].sum(axis=0), self.names.take(places).to_pylist(), strict=True))
        named = ", ".join(name for _, name in ranked[:MOST_NAMED])
        more = f" and {len(ranked) - MOST_NAMED:,} more" * (len(ranked) > MOST_NAMED)
        return f"the queue{'s' * (len(ranked) > 1)} {named}{more}, which {share}"


def _is_most(hours: Amounts, names: Names) -> bool:
    return bool((hours.sum(axis=1, where=names) > 0.5).all())
