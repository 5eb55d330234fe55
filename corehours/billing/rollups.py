"""Charges and the journal by other headings and periods."""

from dataclasses import replace

from corehours.archive.closed import closings, issued
from corehours.billing.charges import CHARGES, JOURNAL
from corehours.billing.issued import renamed, renames
from corehours.billing.priced import BILLED_USAGE, billing_cards, refunds
from corehours.engine.inputs import Months, Part, Parts, Stored, no_rows, stored
from corehours.engine.models import Recipe
from corehours.engine.sql import script
from corehours.ledger.columns import GROUP, USER
from corehours.ledger.pricing.rating import rating
from corehours.ledger.usage import USAGE
from corehours.measures import BILLED_MEASURES, DIMENSIONS
from corehours.reports.rollup.headings import OF_THE_LEDGER
from corehours.reports.rollup.periods import WHOLE_MONTHS
from corehours.reports.rollup.recipe import Source
from corehours.reports.rollup.report import Cuts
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
