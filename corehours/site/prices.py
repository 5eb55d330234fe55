"""A cluster's `rates`, `units` and `factors`."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import Field, create_model

from corehours.measures import DIMENSIONS, PRICED_MEASURES, Measure
from corehours.months import instant
from corehours.site.section import Dimensions, When
from corehours.site.sheets import heading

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

    @staticmethod
    def key_of(measure: Measure) -> str:
        return str(measure.price)


class Factor(Entry):
    times: Decimal = Field(ge=0, le=1000, decimal_places=6)


Dated = TypeVar("Dated", bound=Entry)


def in_force(entries: Sequence[Dated], at: float, zone: str) -> list[Dated]:
    """The entries in force at an instant.

    Among those that name the same values, the latest replaces the earlier ones.
    """
    begun = sorted(
        (each for each in entries if instant(each.start, zone) <= at), key=lambda each: instant(each.start, zone)
    )
    return list({each.named: each for each in begun}.values())


def day_of(start: datetime) -> str:
    return f"from {start:%Y-%m-%d}"
