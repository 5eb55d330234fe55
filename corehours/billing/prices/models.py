"""Each month's usage at its prices.

Prices start from the pieces of `usage`, and not from `daily_usage`. A refund names one job, `charge = "largest"` looks
at each job by itself, and a closed month must come to the same cent again.
"""

from collections.abc import Iterator

from corehours.billing.columns import ITEM
from corehours.billing.inputs import BillingInputs
from corehours.billing.prices.pieces import PIECES, months_of_pieces
from corehours.engine.inputs import Months, given
from corehours.engine.models import Model
from corehours.engine.sql import script
from corehours.ledger.rate_cards.rating import RATED, RateCards, rating
from corehours.months import instant
from corehours.runs.columns import GROUP
from corehours.runs.inputs import REACHING_SPANS
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, HUGE_INTEGER, INSTANT, MONTH, TEXT, Column, flags, integers, numbers, texts


@given(month=TEXT, cluster=TEXT, job_id=TEXT, ran_at=INSTANT, refunded_job=TEXT)
def refunds(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    """For each month, the jobs or single runs that credits.csv refunds."""
    billing = BillingInputs(site)
    for month in months:
        for each in billing.refunds(month):
            yield month, each.cluster, each.job_id, each.ran_at and instant(each.ran_at, site.zone), each.refunded_job


def billing_rate_cards(site: SiteDirectory, months: Months) -> RateCards:
    """The rate cards that price each month, in the order in which they apply; none if the month is not billed."""
    billing = BillingInputs(site)
    return {month: billing.rate_cards(month) for month in months}


def billed_months(site: SiteDirectory) -> list[str]:
    billing = BillingInputs(site)
    return [month for month in months_of_pieces(site) if billing.is_billed(month)]


# From the view `usage` to `rated`. They read `refunds`, and what `rating` gives.
BILLED_USAGE = ("billing/prices/to_rate", *RATED)
# The same with the pieces loaded. In the prices pass, `priced` comes last: it finds them loaded if another table
# needed them too, and otherwise streams them, which is quicker.
LOADED_USAGE = ("billing/prices/to_rate", script("billing/prices/loaded", "to_rate"), *RATED)

PRICED = Model(
    "priced",
    "cache",
    "a group's use of one measure at one price in a month; or a cluster's hours whose records lack a priced measure",
    (
        *(MONTH, CLUSTER, GROUP, *ITEM, *texts(refunded_job="The job, if it is refunded.")),
        Column("cost", HUGE_INTEGER, "Unrounded, in the unit of `in_cents`. Null if there is no rate."),
        *flags(is_waived="Another measure pays for these hours."),
        *integers(last_segment="The latest of the archive's segments that it comes from."),
        *numbers(unmeasured_core_hours="Only in a row that has no group."),
    ),
    is_monthly=True,
    months=billed_months,
    reads=(PIECES, refunds, *rating(billing_rate_cards)),
    sql=(*BILLED_USAGE, "billing/prices/priced"),
)


def _months_that_price_nodes(site: SiteDirectory) -> Iterator[str]:
    for month, rate_cards in billing_rate_cards(site, billed_months(site)).items():
        rates = (
            rate
            for rate_card in rate_cards
            for each in (*rate_card.rates.values(), *rate_card.units.values())
            for rate in each
        )
        if any(measure.is_of_nodes for rate in rates for measure in rate.prices):
            yield month


SHARED_NODES = Model(
    "shared_nodes",
    "cache",
    "a cluster on which runs that shared a node of unknown size each pay for all of it",
    (MONTH, CLUSTER, *integers(runs="How many runs pay so."), *texts(machine="One of the nodes.")),
    is_monthly=True,
    months=_months_that_price_nodes,
    reads=(*PRICED.reads, REACHING_SPANS),
    sql=(*LOADED_USAGE, "billing/prices/shared_nodes"),
)
