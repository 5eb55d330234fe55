"""Splits the charges of a group that moves within a month, such as to another department, as its hours are split."""

from collections.abc import Iterator
from dataclasses import replace

from corehours.archive.closed import closings
from corehours.billing.allocation_credits.models import ALLOCATION_USE
from corehours.billing.charges.models import CHARGES
from corehours.billing.prices.models import BILLED_USAGE, billing_rate_cards, refunds
from corehours.engine import plans
from corehours.engine.calendar import days
from corehours.engine.inputs import Given, Months, every_month, given, stored
from corehours.engine.models import Recipe
from corehours.engine.sql import script
from corehours.ledger.rate_cards.rating import rating
from corehours.ledger.usage.models import USAGE
from corehours.measures import BILLED_MEASURES
from corehours.months import bounds, month_of
from corehours.reports.rollup.report import Rollup
from corehours.site.directory import SiteDirectory
from corehours.site.organisation import ALWAYS, stretches
from corehours.tables import INSTANT, INTEGER, NUMBER, TEXT

FIGURES = ("amount", *(each.name for each in BILLED_MEASURES))
TIMES_OF_USE = {
    **dict.fromkeys(("for_month", "cluster", "group_name", "for_kind", "part"), TEXT),
    **{"known_by": INTEGER, "moved_at": INSTANT},
    **dict.fromkeys(FIGURES, NUMBER),
}


def moves_within(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, float, float]]:
    """Each stretch of a month in which a group's row of groups.csv holds, if the month has several."""
    for group, timeline in site.groups.timelines.items():
        for month in sorted({month_of(at, site.zone) for at in timeline if at != ALWAYS}.intersection(months)):
            if len(own := list(stretches(timeline, bounds(month, site.zone)))) > 1:
                yield from ((month, group, since, until) for _, since, until in own)


MOVES = Given("moves", {"month": TEXT, "group_name": TEXT, "moved_at": INSTANT, "moved_on_at": INSTANT}, moves_within)


@given(closed_month=TEXT, last_segment=INTEGER)
def closes(site: SiteDirectory, months: Months) -> list[tuple[str, int]]:
    return [(month, each.last_segment) for month, each in closings(site).items()]


def split_at_moves(rollup: Rollup, keys: tuple[str, ...]) -> Rollup:
    """A roll-up of charges, whose rows `keys` tell apart within a group, with each row placed when its use ran."""
    recipe = Recipe(
        reads=(stored(USAGE, "ledger"), refunds, *rating(billing_rate_cards), ALLOCATION_USE, MOVES, closes, days),
        sql=(
            script("billing/rollups/moved_usage", "usage"),
            *BILLED_USAGE,
            script("billing/rollups/times_of_use", keys=keys),
        ),
    )

    def times_of_use(site: SiteDirectory, months: Months) -> list[tuple[object, ...]]:
        earlier = [month for month in site.store.months(USAGE) if month <= max(months)]  # which these may adjust
        if not (moved := sorted({month for month, *_ in moves_within(site, earlier)})):
            return []
        with plans.opened(recipe, site, moved) as database:
            return database.execute("from times_of_use").fetchall()

    reads = (Given("times_of_use", TIMES_OF_USE, times_of_use), closes, every_month(CHARGES, "all_charges"))
    last = script("billing/rollups/in_time", keys=keys, figures=FIGURES)
    source = replace(rollup.source, sql=(*rollup.source.sql, last), reads=(*rollup.source.reads, *reads))
    return replace(rollup, source=source)
