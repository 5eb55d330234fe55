"""Splits the charges of a group that moves within a month, such as to another department, as its hours are split."""

from collections.abc import Iterator
from dataclasses import replace

from corehours.archive.closed import closings, issued
from corehours.billing.allocation_credits.models import ALLOCATION_USE
from corehours.billing.charges.models import CHARGES
from corehours.billing.columns import FOR_KIND, FOR_MONTH
from corehours.billing.daily_group_costs.models import DAY_COLUMN
from corehours.billing.prices.models import BILLED_USAGE, billing_rate_cards, refunds
from corehours.billing.prices.pieces import PIECES, months_of_pieces
from corehours.billing.rollups.models import CHARGE_PARTS
from corehours.engine import plans
from corehours.engine.calendar import days
from corehours.engine.inputs import Given, Months, Part, Parts, Stored, every_month, given
from corehours.engine.models import Recipe
from corehours.engine.sql import script
from corehours.ledger.rate_cards.rating import rating
from corehours.measures import BILLED_MEASURES, DIMENSIONS
from corehours.months import bounds, month_of
from corehours.reports.rollup.report import Rollup
from corehours.runs.columns import GROUP
from corehours.site.directory import SiteDirectory
from corehours.site.organisation import ALWAYS, stretches
from corehours.tables import CLUSTER, INSTANT, INTEGER, NUMBER, TEXT, Table, numbers, texts

FIGURES = ("amount", *(each.name for each in BILLED_MEASURES))
TIMES_OF_USE = {
    **dict.fromkeys(("for_month", "cluster", "group_name", "for_kind", "part"), TEXT),
    **{"known_by": INTEGER, "moved_at": INSTANT},
    **dict.fromkeys(FIGURES, NUMBER),
    "issued_in": TEXT,
}
OF_A_PART = ("user_name", "job_size", *(each.name for each in DIMENSIONS))  # as `charge_parts` splits a charge

CREDIT_DAYS = Table(
    "credit_days",
    "closed",
    "what came off a group's charges for one day's use, as a close knew it",
    (
        *texts(issued_in="The month that was closed."),
        *(each for each in CHARGE_PARTS.columns if each.name in OF_A_PART),
        *(FOR_MONTH, CLUSTER, GROUP, FOR_KIND, DAY_COLUMN, *numbers(amount="Unrounded.")),
    ),
)
_READS = (refunds, *rating(billing_rate_cards), ALLOCATION_USE, days)
_CREDITED = (*BILLED_USAGE, script("billing/rollups/credit_days", keys=OF_A_PART))
CREDITS = Recipe(reads=(PIECES, *_READS), sql=_CREDITED)


def _issued_credit_days(site: SiteDirectory, months: Months) -> Parts:
    return dict.fromkeys(months, tuple(map(Part, issued(site.closed, CREDIT_DAYS, list(closings(site))).paths)))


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
    part = " || chr(31) || ".join([*(f"coalesce({name}, '')" for name in keys), "''"])  # the keys, as one text
    as_issued = Stored("issued_credit_days", lambda: CREDIT_DAYS, _issued_credit_days, may_be_older=True)
    recipe = Recipe(
        reads=(replace(PIECES, name="ledger"), *_READS, as_issued, MOVES, closes),
        sql=(
            script("billing/rollups/moved_usage", "usage"),
            *_CREDITED,
            script("billing/rollups/times_of_use", part=part),
        ),
    )

    def times_of_use(site: SiteDirectory, months: Months) -> list[tuple[object, ...]]:
        earlier = [month for month in months_of_pieces(site) if month <= max(months)]  # which these may adjust
        if not (moved := sorted({month for month, *_ in moves_within(site, earlier)})):
            return []
        with plans.opened(recipe, site, moved) as database:
            return database.execute("from times_of_use").fetchall()

    reads = (Given("times_of_use", TIMES_OF_USE, times_of_use), closes, every_month(CHARGES, "all_charges"))
    last = script("billing/rollups/in_time", part=part, figures=FIGURES)
    source = replace(rollup.source, sql=(*rollup.source.sql, last), reads=(*rollup.source.reads, *reads))
    return replace(rollup, source=source)
