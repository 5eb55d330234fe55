"""The definitions that a page's script follows. The script only adds up, divides and lays out."""

from collections.abc import Iterator
from typing import Any

from corehours.marks import ABOUT, AT_LEAST, SIGNS, is_bounded_if_partial
from corehours.measures import BITS, MAY_BE_UNKNOWN
from corehours.months import month_range, shift

RULES = {
    # Each is one sum over another.
    "ratios": {
        "full": ("utilized", "available"),
        "room": ("wasted", "waiting"),
        "balance": ("used", "entitled"),
        "efficiency": ("cpu_hours", "measured"),
        "estimatedShare": ("estimated", "core_hours"),
    },
    # The first of these ratios that is known. GPUs that no capacity lists are taken to have been there throughout.
    "averages": {
        "cores": [("cores_waited", "hours")],
        "gpus": [("gpus_waited", "hours_with_gpus"), ("unlisted_gpus_waited", "hours")],
    },
    "verdicts": {
        "room": {"above": 0.5, "then": "stood idle while work waited, so look at the limits", "else": "had no room"},
        "balance": {"above": 1, "then": "Borrows from others", "else": "Lends to others"},
    },
    "signs": SIGNS,
    "lowerBound": AT_LEAST,
    "inexactShare": ABOUT,
    "boundedIfPartial": list(filter(is_bounded_if_partial, (*BITS, "kg_co2e", "cores_waiting", "gpus_waiting"))),
    "boundedIfUnknown": MAY_BE_UNKNOWN,
}


def comparisons(first: str, last: str, latest_over: str) -> Iterator[dict[str, Any]]:
    """What a period is set against. Of one that is not over, only the months that are."""
    length, now = len(month_range(first, last)), month_range(first, min(last, latest_over))
    if not now:
        now = month_range(first, first)
    backs = {"since-before": length} if length != 12 else {}
    backs |= {"since-last-year": 12} if length <= 12 else {}
    for name, back in backs.items():
        yield _against(name, now[0], now[-1], back)
    if length < 12 and first[:4] == now[-1][:4]:
        yield _against("this-year", f"{first[:4]}-01", now[-1], 12)


def _against(name: str, first: str, last: str, back: int) -> dict[str, Any]:
    return {
        "id": name,
        "now": {"first": first, "last": last},
        "before": {"first": shift(first, -back), "last": shift(last, -back)},
    }
