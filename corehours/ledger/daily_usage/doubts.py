"""The problems of runs that make their figures too low or too high."""

from typing import NamedTuple

from corehours.problems.kind import Effect
from corehours.problems.kinds import BY_CODE


class Codes(NamedTuple):
    """The problems of runs, by the way in which they move the figures of those runs."""

    too_low: tuple[str, ...]
    gpus_too_low: tuple[str, ...]
    too_high: tuple[str, ...]
    gpus_too_high: tuple[str, ...]


def _with_effect(*effects: Effect) -> tuple[str, ...]:
    return tuple(code for code, kind in BY_CODE.items() if kind.effect in effects)


CODES = Codes(
    too_low=_with_effect(Effect.HOURS_LOST, Effect.RESET, Effect.TRUNCATED, Effect.UNREAD),
    gpus_too_low=_with_effect(Effect.GPUS_LOST),
    too_high=_with_effect(Effect.DOUBLED, Effect.OVERCHARGED, Effect.NEVER_ENDED),
    gpus_too_high=_with_effect(Effect.GPUS_SHARED),
)
