"""How `corehours report` adds up charges, their lines and the journal by other breakdowns and periods."""

from dataclasses import replace

from corehours.billing.charges.issued import frozen, renamed, renames
from corehours.billing.charges.models import CHARGE_LINES, CHARGES, JOURNAL
from corehours.billing.prices.models import BILLED_USAGE, billing_rate_cards, refunds
from corehours.billing.prices.pieces import PIECES
from corehours.engine.inputs import Months, Parts, no_rows
from corehours.engine.models import Recipe
from corehours.engine.sql import Script, script
from corehours.ledger.rate_cards.rating import rating
from corehours.measures import BILLED_MEASURES, DIMENSIONS
from corehours.reports.rollup.breakdowns import OF_THE_LEDGER
from corehours.reports.rollup.periods import WHOLE_MONTHS
from corehours.reports.rollup.recipe import Source, unmarked
from corehours.reports.rollup.report import Rollup
from corehours.runs.columns import GROUP, USER
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONTH, Table, numbers, texts

CHARGE_PARTS = Table(
    "charge_parts",
    "closed",
    "what one user's jobs with one value of each dimension cost, or got refunded, in a month",
    (
        *(MONTH, CLUSTER, GROUP, *texts(kind="`usage` or `credit`."), USER, *DIMENSIONS, *texts(job_size="Its band.")),
        *(*(each.in_reports for each in BILLED_MEASURES), *numbers(amount="Unrounded.")),
    ),
)
# It is worked out when it is asked for, and when a month is closed.
PARTS = Recipe(
    reads=(PIECES, refunds, *rating(billing_rate_cards)), sql=(*BILLED_USAGE, "billing/rollups/charge_parts")
)


FROZEN_PARTS = frozen("frozen_parts", lambda: CHARGE_PARTS)


def _other_usage(site: SiteDirectory, months: Months) -> Parts:
    kept = FROZEN_PARTS.choose(site, months)
    return {month: parts for month, parts in PIECES.choose(site, months).items() if not kept.get(month)}


def _at_month_end(bills: str) -> tuple[Script, ...]:
    return unmarked(bills), script("billing/rollups/at_month_end", bills="unmarked", for_month="for_month")


ROLLUP_OF_CHARGES = Rollup(
    Source(
        _at_month_end("charges"),
        (CHARGES,),
        ("cluster", "group_name", "kind", "for_month", "for_kind", "cause"),
    ),
    sql=("billing/rollups/amounts",),
    by=("group_name",),
    figures=(*(each.name for each in BILLED_MEASURES), "amount", "is_provisional", "is_partial"),
    measure="amount",
    periods=WHOLE_MONTHS,
)
CHARGES_BY_JOBS = replace(
    ROLLUP_OF_CHARGES,
    source=Source(
        (
            *PARTS.sql,
            renamed("frozen_parts", "issued_parts"),
            "billing/rollups/split_charges",
            *_at_month_end("split_charges"),
        ),
        (CHARGES, replace(PIECES, choose=_other_usage), *PARTS.reads[1:], renames, FROZEN_PARTS),
        tuple(dict.fromkeys((*ROLLUP_OF_CHARGES.source.breakdowns, *OF_THE_LEDGER))),
    ),
)
ROLLUP_OF_JOURNAL = Rollup(
    Source(
        _at_month_end("(from journal union all by name from charges)"),
        (JOURNAL, no_rows(CHARGES.name, CHARGES)),
        ("group_name", "fund", "for_month"),
    ),
    sql=("billing/rollups/amounts",),
    by=("group_name", "fund"),
    figures=("amount",),
    measure="amount",
    periods=WHOLE_MONTHS,
)
ROLLUP_OF_LINES = Rollup(
    Source(
        ("billing/rollups/flagged_lines", *_at_month_end("flagged_lines")),
        (CHARGE_LINES, CHARGES),
        ("cluster", "group_name", "kind", "for_month", "for_kind", "measure", "description"),
    ),
    sql=("billing/rollups/quantities",),
    by=("measure",),
    figures=("quantity", "weighted_quantity", "amount"),
    measure="amount",
    periods=WHOLE_MONTHS,
)
