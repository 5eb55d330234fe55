"""A cluster's `rates`, `units` and `factors`."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import Field, create_model

from assets.measures import DIMENSIONS, PRICED_MEASURES, Measure
from assets.months import instant
from assets.site.section import Dimensions, When
from assets.site.sheets import heading

Price = Annotated[Decimal, Field(ge=0, lt=1e6, decimal_places=10)]


class Entry(Dimensions):
    start: When = Field(alias="from")
    groups: dict[str, str] = {}  # by column of groups.csv

    @property
    def named(self) -> frozenset[tuple[str, str]]:
        dimensions = {(each.name, value) for each in DIMENSIONS if (value := getattr(self, each.name)) is not None}
        return frozenset(dimensions | {(f"groups.{heading(name)}", value) for name, value in self.groups.items()})

    @property
    def label(self) -> str:
        return ", ".join(f"{name.removeprefix('groups.')} {value}" for name, value in sorted(self.named))


_KEYS: dict[str, Any] = {str(each.price): (Price | None, None) for each in PRICED_MEASURES}
if TYPE_CHECKING:
    Prices = Entry
else:
    Prices = create_model("Prices", __base__=Entry, **_KEYS)


class Rate(Prices):
    charge: Literal["sum", "largest"] = "sum"

    @property
    def prices(self) -> dict[Measure, Decimal]:
        return {each: price for each in PRICED_MEASURES if (price := getattr(self, str(each.price))) is not None}


class Factor(Entry):
    times: Decimal = Field(ge=0, le=1000, decimal_places=6)


Dated = TypeVar("Dated", bound=Entry)


def in_force(entries: Sequence[Dated], at: float, zone: str) -> list[Dated]:
    """Among entries that name the same values, the latest replaces the earlier ones."""
    begun = sorted(
        (each for each in entries if instant(each.start, zone) <= at), key=lambda each: instant(each.start, zone)
    )
    return list({each.named: each for each in begun}.values())


def refuse_repeats(key: str, entries: Sequence[Entry]) -> None:
    for one, other in combinations(entries, 2):
        if (one.start, one.named) == (other.start, other.named):
            raise ValueError(f"two `{key}` entries have the same `from` and name the same values: {_quote(one)}")


def refuse_ties(key: str, rates: Sequence[Rate]) -> None:
    """Two entries that are equally specific must not give one job two prices."""
    for start in {rate.start for rate in rates}:
        current = in_force(rates, instant(start, "UTC"), "UTC")
        for one, other in combinations(current, 2):
            both = one.named | other.named
            if len(one.named) != len(other.named) or len(dict(both)) < len(both):
                continue
            for measure in one.prices.keys() & other.prices.keys():
                is_settled = any(
                    third.named <= both and len(third.named) > len(one.named) and measure in third.prices
                    for third in current
                )
                if one.prices[measure] != other.prices[measure] and not is_settled:
                    raise ValueError(
                        f"the `{key}` entries {_quote(one)} and {_quote(other)} could match one job, and differ in "
                        f"`{measure.price}`; add an entry that names the values of both"
                    )


def _quote(entry: Entry) -> str:
    return f"({day_of(entry.start)}{entry.label and ', '}{entry.label})"


def day_of(start: datetime) -> str:
    return f"from {start:%Y-%m-%d}"
