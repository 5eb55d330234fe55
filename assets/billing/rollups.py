"""Charges and the journal by other headings and periods."""

from dataclasses import replace

from assets.archive.closed import closings, issued
from assets.billing.charges import CHARGES, JOURNAL
from assets.billing.issued import renamed, renames
from assets.billing.priced import BILLED_USAGE, billing_cards, refunds
from assets.engine.inputs import Months, Part, Parts, Stored, no_rows, stored
from assets.engine.models import Recipe
from assets.engine.sql import script
from assets.ledger.columns import GROUP, USER
from assets.ledger.pricing.rating import rating
from assets.ledger.usage import USAGE
from assets.measures import BILLED_MEASURES, DIMENSIONS
from assets.reports.rollup.headings import OF_THE_LEDGER
from assets.reports.rollup.periods import WHOLE_MONTHS
from assets.reports.rollup.recipe import Source
from assets.reports.rollup.report import Cuts
from assets.site.directory import SiteDirectory
from assets.tables import CLUSTER, MONTH, Table, numbers, texts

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
PARTS = Recipe(reads=(USAGE, refunds, *rating(billing_cards)), sql=(*BILLED_USAGE, "billing/charge_parts"))


def _frozen_parts(site: SiteDirectory, months: Months) -> Parts:
    return {month: list(map(Part, issued(site.closed, CHARGE_PARTS, [month]).paths)) for month in closings(site)}


def _other_usage(site: SiteDirectory, months: Months) -> Parts:
    frozen = _frozen_parts(site, months)
    return {month: parts for month, parts in stored(USAGE).choose(site, months).items() if not frozen.get(month)}


CUTS_OF_CHARGES = Cuts(
    Source(
        (script("billing/at_month_end", bills="charges"),),
        (CHARGES,),
        ("cluster", "group_name", "kind", "for_month", "for_kind", "cause"),
    ),
    sql=("billing/amounts",),
    by=("group_name",),
    figures=(*(each.name for each in BILLED_MEASURES), "amount", "is_provisional", "is_partial"),
    measure="amount",
    periods=WHOLE_MONTHS,
)
CUTS_BY_JOBS = replace(
    CUTS_OF_CHARGES,
    source=Source(
        (
            *PARTS.sql,
            renamed("frozen_parts", "issued_parts"),
            "billing/split_charges",
            script("billing/at_month_end", bills="split_charges"),
        ),
        (
            *(CHARGES, Stored(USAGE.name, lambda: USAGE, _other_usage), *PARTS.reads[1:], renames),
            Stored("frozen_parts", lambda: CHARGE_PARTS, _frozen_parts, may_be_older=True),
        ),
        tuple(dict.fromkeys((*CUTS_OF_CHARGES.source.headings, *OF_THE_LEDGER))),
    ),
)
CUTS_OF_JOURNAL = Cuts(
    Source(
        (script("billing/at_month_end", bills="(from journal union all by name from charges)"),),
        (JOURNAL, no_rows(CHARGES.name, CHARGES)),
        ("group_name", "fund", "for_month"),
    ),
    sql=("billing/amounts",),
    by=("group_name", "fund"),
    figures=("amount",),
    measure="amount",
    periods=WHOLE_MONTHS,
)
