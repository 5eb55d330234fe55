"""What is declared of a kind of problem. Everything else knows a problem by its code alone."""

from enum import Enum
from typing import Literal, NamedTuple


class Effect(Enum):
    """The way in which a problem moves a figure, in the words of the report page."""

    UNREAD = "{count:,} record(s) or file(s) of {place} could not be read, so hours may be too low."
    RESET = "A running total on {place} was reset or edited, so its hours may be too low."
    TRUNCATED = "Jobs on {place} seem to have been exported only in part, so its hours may be too low."
    HOURS_LOST = "{count:,} record(s) of {place} do not give all their hours, so its hours may be too low."
    GPUS_LOST = "Some jobs on {place} do not say how many GPUs they had, so its GPU-hours may be too low."
    DOUBLED = "{count:,} job(s) on {place} may be counted twice, so its hours may be too high."
    OVERCHARGED = "{count:,} job(s) on {place} may have held less than is counted, so its hours may be too high."
    GPUS_SHARED = "{count:,} job(s) on {place} may have shared their GPUs, so its GPU-hours may be too high."
    NEVER_ENDED = "A job on {place} was never seen to end, so hours may be too high."

    @property
    def direction(self) -> str:
        too_high = Effect.DOUBLED, Effect.OVERCHARGED, Effect.GPUS_SHARED, Effect.NEVER_ENDED
        return "too high" if self in too_high else "too low"


class ProblemKind(NamedTuple):
    code: str
    severity: Literal["rejected", "warning"]
    wording: str  # may hold {job}, {hours} and {detail}, which whoever finds the problem supplies
    cure: str
    effect: Effect | None = None
    meaning: str = ""  # for the docs, where the wording is mostly detail
    has_hours_at_stake: bool = True  # as many as whoever finds it says, or else an unknown number. They hold up `close`


def rejection(code: str, meaning: str, cure: str, wording: str = "{detail}") -> ProblemKind:
    return ProblemKind(code, "rejected", wording, cure, Effect.UNREAD, meaning)


def warning(code: str, wording: str, cure: str, effect: Effect | None = None, meaning: str = "") -> ProblemKind:
    return ProblemKind(code, "warning", wording, cure, effect, meaning)


def remark(code: str, wording: str, cure: str, meaning: str = "") -> ProblemKind:
    """A warning that bears on nobody's hours."""
    return ProblemKind(code, "warning", wording, cure, None, meaning, has_hours_at_stake=False)
