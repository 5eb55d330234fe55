"""Applies rate cards to usage. Service units, charges, budgets, `explain` and `quote` all do it this way."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise

from corehours.engine.inputs import Given, Months
from corehours.measures import DIMENSIONS
from corehours.months import FOREVER, Stretch, bounds, clip, instant
from corehours.site.directory import SiteDirectory
from corehours.site.prices import Factor, Rate, day_of, in_force
from corehours.site.rate_cards import RateCard, members
from corehours.tables import FLAG, INSTANT, INTEGER, TEXT, TEXTS

RateCards = Mapping[
    str, Sequence[RateCard]
]  # by month. A later rate card prices only what the earlier ones leave unpriced

# These turn the view `to_rate`, which has the columns of `usage`, into `rated`.
RATED = ("ledger/rate_cards/resolved_rates", "ledger/rate_cards/rated")

SCALE = 10**10  # whole numbers, so that money never passes through a float
STRETCH = {"month": TEXT, "cluster": TEXT, "since": INSTANT, "until": INSTANT}
ENTRY = {
    "month": TEXT,
    "cluster": TEXT,
    "since": INSTANT,
    "rate_card": INTEGER,
    "kind": TEXT,
    "specificity": INTEGER,
    "label": TEXT,
    "dated": TEXT,
    "groups": TEXTS,
    "measure": TEXT,
    "value": INTEGER,
    "is_largest": FLAG,
    **dict.fromkeys((each.name for each in DIMENSIONS), TEXT),
}


def rating(find_rate_cards: Callable[[SiteDirectory, Months], RateCards]) -> tuple[Given, Given]:
    """The two views that the scripts of `RATED` read: `stretches` of unchanged rates, and the `entries` of each."""

    def stretches(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, float, float]]:
        return _all_stretches(find_rate_cards(site, months), site.zone)

    def entries(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
        rate_cards = find_rate_cards(site, months)
        for month, cluster, since, _ in _all_stretches(rate_cards, site.zone):
            for rank, rate_card in enumerate(rate_cards[month]):
                yield from (
                    (month, cluster, since, rank, *row) for row in _entries(rate_card, cluster, since, site.zone)
                )

    return Given("stretches", STRETCH, stretches), Given("entries", ENTRY, entries)


def _all_stretches(rate_cards: RateCards, zone: str) -> Iterator[tuple[str, str, float, float]]:
    for month, of_month in rate_cards.items():
        for cluster in sorted({name for rate_card in of_month for name in (*rate_card.rates, *rate_card.units)}):
            for since, until in _stretches(of_month, cluster, bounds(month, zone), zone):
                yield month, cluster, since, until


def _stretches(rate_cards: Sequence[RateCard], cluster: str, month: Stretch, zone: str) -> list[Stretch]:
    """Cuts a month into stretches within which no entry of a rate card begins, and no group moves."""
    changes = {at for rate_card in rate_cards for timeline in rate_card.group_history.values() for at in timeline}
    for rate_card in rate_cards:
        changes |= {instant(entry.start, zone) for entries in rate_card.entries(cluster).values() for entry in entries}
    return clip(pairwise(sorted({-FOREVER, *changes, FOREVER})), month)


def _entries(rate_card: RateCard, cluster: str, at: float, zone: str) -> Iterator[tuple[object, ...]]:
    for kind, entries in rate_card.entries(cluster).items():
        for entry in in_force(entries, at, zone):
            values: dict[str | None, Decimal] = {None: entry.times if isinstance(entry, Factor) else Decimal(0)}
            if isinstance(entry, Rate):
                values |= {measure.name: price for measure, price in entry.prices.items()}
            described = (kind, len(entry.named), entry.label, day_of(entry.start), members(rate_card, entry, at))
            is_largest = isinstance(entry, Rate) and entry.charge == "largest"
            dimensions = [getattr(entry, each.name) for each in DIMENSIONS]
            for measure, value in values.items():
                yield *described, measure, int(value * SCALE), is_largest, *dimensions
