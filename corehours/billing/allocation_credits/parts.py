"""Divides whole numbers so that nothing is lost."""

from collections.abc import Collection, Sequence
from itertools import accumulate, pairwise

from corehours.billing.daily_group_costs.uses import CENT


def earliest_first(total: int, wanted: Sequence[int]) -> list[int]:
    """What each gets if they are served in turn, until `total` is gone."""
    so_far = (min(each, total) for each in accumulate(wanted, initial=0))
    return [after - before for before, after in pairwise(so_far)]


def in_proportion(total: int, weights: Collection[int]) -> list[int]:
    """Parts that add up to `total`, unless there is no weight at all. It is the running total that is rounded."""
    whole = sum(weights) or 1
    so_far = (_rounded(total * each, whole) for each in accumulate(weights, initial=0))
    return [after - before for before, after in pairwise(so_far)]


def in_cents(cost: int) -> int:
    return _rounded(cost, CENT)


def _rounded(dividend: int, divisor: int) -> int:
    """Half up."""
    return (2 * dividend + divisor) // (2 * divisor)
