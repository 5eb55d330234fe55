"""The settings `power` and `carbon`, from which emissions are estimated."""

from decimal import Decimal

from pydantic import Field

from corehours.measures import CORE_HOURS, GPU_HOURS, MEMORY_GIB_HOURS, NODE_HOURS, Measure
from corehours.site.prices import Entry, Price, Rate
from corehours.site.section import Amount, Section, When

WATTS = {
    CORE_HOURS: "core_watts",
    GPU_HOURS: "gpu_watts",
    MEMORY_GIB_HOURS: "memory_gib_watts",
    NODE_HOURS: "node_watts",
}


class Power(Entry):
    core_watts: Price | None = None
    gpu_watts: Price | None = None
    memory_gib_watts: Price | None = None
    node_watts: Price | None = None

    @property
    def prices(self) -> dict[Measure, Decimal]:
        return {each: watts for each, key in WATTS.items() if (watts := getattr(self, key)) is not None}

    @staticmethod
    def key_of(measure: Measure) -> str:
        return WATTS[measure]

    def as_units(self) -> Rate:
        """The entry of `units` whose service unit is a watt-hour."""
        matched = self.model_dump(by_alias=True, exclude=set(WATTS.values()))
        return Rate.model_validate(matched | {Rate.key_of(each): watts for each, watts in self.prices.items()})


class Carbon(Section):
    start: When = Field(alias="from")
    pue: float = Field(ge=1, le=10)
    grams_per_kwh: Amount


def one_at_a_time(entries: list[Carbon]) -> list[Carbon]:
    if len({each.start for each in entries}) < len(entries):
        raise ValueError("two entries have the same `from`")
    return entries
