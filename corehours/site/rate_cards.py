"""A site's rates, units and factors, as one thing that a closed month can keep."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import BaseModel

from corehours.site.config import Config
from corehours.site.organisation import Groups, value_at
from corehours.site.prices import Entry, Factor, Rate
from corehours.site.sheets import heading
from corehours.site.spelling import Spellings

KINDS = ("rates", "units", "factors")


class RateCard(BaseModel):
    """All that sets the price of usage. Entries are by cluster."""

    rates: dict[str, list[Rate]] = {}
    units: dict[str, list[Rate]] = {}
    factors: dict[str, list[Factor]] = {}
    group_history: dict[str, dict[float, dict[str, str]]] = {}  # the cells of groups.csv that entries name, over time

    def entries(self, cluster: str) -> dict[str, Sequence[Entry]]:
        return {kind: getattr(self, kind).get(cluster, []) for kind in KINDS}

    def of_units_alone(self) -> "RateCard":
        return RateCard(units=self.units, factors=self.factors, group_history=self.group_history)


def rate_card_of(config: Config, groups: Groups) -> RateCard:
    rate_card = RateCard(
        rates=config.rates,
        units={name: each.units for name, each in config.clusters.items() if each.units},
        factors={name: each.factors for name, each in config.clusters.items() if each.factors},
    )
    return _with_group_history(rate_card, groups)


def power_card_of(config: Config, groups: Groups) -> RateCard:
    """The card whose service units are watt-hours."""
    units = {name: [entry.as_units() for entry in each.power] for name, each in config.clusters.items() if each.power}
    return _with_group_history(RateCard(units=units), groups)


def _with_group_history(rate_card: RateCard, groups: Groups) -> RateCard:
    named = defaultdict(set)
    for entry in (entry for kind in KINDS for entries in getattr(rate_card, kind).values() for entry in entries):
        for column, value in entry.groups.items():
            named[heading(column)].add(value)
    if spellings := {column: Spellings(values) for column, values in named.items()}:
        rate_card.group_history = {
            group: {
                at: {name: spellings[name].of(cell) for name, cell in row.items() if name in spellings}
                for at, row in timeline.items()
            }
            for group, timeline in groups.timelines.items()
        }
    return rate_card


def members(rate_card: RateCard, entry: Entry, at: float) -> list[str] | None:
    """The groups that an entry is for; None if it is for all."""
    if not entry.groups:
        return None
    wanted = {heading(column): value for column, value in entry.groups.items()}
    own_name = wanted.pop("group_name", None) or wanted.pop("group", None)
    if own_name and not wanted:
        return [own_name]
    return [
        group
        for group, timeline in sorted(rate_card.group_history.items())
        if own_name in (None, group) and wanted.items() <= (value_at(timeline, at) or {}).items()
    ]
