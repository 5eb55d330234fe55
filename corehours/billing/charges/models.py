"""The tables of bills, such as `charges` and `journal`. A site has them if it has rates or closes months."""

from corehours.archive.closed import closings, has_billing
from corehours.billing.allocation_credits.models import COVERED_USE
from corehours.billing.charges.issued import frozen, renamed, renames
from corehours.billing.charges.settlement import (
    daily_shares,
    listed,
    of_settled_months,
    open_months,
    refund_reasons,
    settled,
    shares,
    unbilled,
    unbilled_months,
)
from corehours.billing.charges.upgrade import unchanged_since_upgrade
from corehours.billing.columns import AMOUNT, BILLED_IN, FOR_KIND, FOR_MONTH, IS_OPEN, ITEM, WHOSE
from corehours.billing.daily_group_costs.models import DAILY_GROUP_COSTS
from corehours.billing.prices.models import PRICED
from corehours.engine.inputs import Input, Months, given, stored
from corehours.engine.models import Model, Recipe
from corehours.engine.sql import script
from corehours.measures import BILLED_MEASURES
from corehours.reports.cluster_months.models import CLUSTER_MONTHS
from corehours.reports.columns import IS_PARTIAL
from corehours.reports.hours.models import GROUP_HOURS
from corehours.runs.columns import GROUP
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONTH, TEXT, numbers, texts

FROZEN_BILLS = (
    frozen("frozen_charges", lambda: CHARGES),
    frozen("frozen_charge_lines", lambda: CHARGE_LINES),
    frozen("frozen_journal", lambda: JOURNAL),
    renames,
)
# The views `billed` and `billed_lines`: closed months' rows, in today's columns and with today's names of clusters.
BILLED = (
    "archive/migrations/format_1_charges",
    renamed("format_1_charges", "billed"),
    renamed("frozen_charge_lines", "billed_lines"),
)
ISSUED_JOURNAL = script("archive/migrations/format_1_journal", "issued_journal")
OWED: tuple[Input, ...] = (
    *map(of_settled_months, (PRICED, COVERED_USE)),
    *(settled, listed, refund_reasons, unchanged_since_upgrade, *FROZEN_BILLS),
)


@given(CLUSTER_MONTHS.name, month=TEXT, cluster=TEXT)
def partial_months(site: SiteDirectory, months: Months) -> list[tuple[str, str]]:
    """Each month and cluster whose hours are known to be incomplete."""
    return [(row["month"], row["cluster"]) for row in site.store.rows(CLUSTER_MONTHS) if row["is_partial"]]


def _as_issued(*sql: str) -> Recipe:
    return Recipe(months=closings, reads=FROZEN_BILLS, sql=(*BILLED, *sql))


CHARGES: Model = Model(
    "charges",
    "reports",
    "a charge or credit to a group",
    (
        *(*WHOSE, *(each.in_reports for each in BILLED_MEASURES), AMOUNT),
        *texts(note="A credit's reason, or why the row is there."),
        *(IS_OPEN, FOR_KIND),
        *texts(cause="`upgrade` for an adjustment that only a new release of corehours explains; otherwise null."),
        IS_PARTIAL,
    ),
    is_monthly=True,
    is_frozen=True,
    is_needed=has_billing,
    months=open_months,
    reads=(*OWED, partial_months, unbilled),
    sql=(*BILLED, "billing/charges/items", "billing/charges/owed", "billing/charges/charges"),
    variants=(_as_issued("billing/charges/as_issued"),),
)

CHARGE_LINES: Model = Model(
    "charge_lines",
    "reports",
    "a line on a group's statement: a part of a row of `charges`",
    (*WHOSE, *ITEM, AMOUNT.meaning("Quantity × price × factor, within a cent. Null if there is no rate."), FOR_KIND),
    is_monthly=True,
    is_frozen=True,
    is_needed=has_billing,
    months=open_months,
    reads=OWED,
    sql=(*BILLED, "billing/charges/items", "billing/charges/owed", "billing/charges/charge_lines"),
    variants=(_as_issued("archive/migrations/format_1_lines"),),
)

JOURNAL: Model = Model(
    "journal",
    "reports",
    "what one fund pays of a group's charges",
    (BILLED_IN, GROUP, *texts(fund="From `funding.csv`; null if no share covers it."), FOR_MONTH, AMOUNT),
    key=("month", "group_name", "fund", "for_month"),
    is_monthly=True,
    is_frozen=True,
    is_needed=has_billing,
    months=lambda site: open_months(site) - unbilled_months(site),
    reads=(CHARGES, settled, shares, daily_shares, of_settled_months(DAILY_GROUP_COSTS), *FROZEN_BILLS),
    sql=(*BILLED, ISSUED_JOURNAL, "billing/charges/journal"),
    variants=(_as_issued(ISSUED_JOURNAL.path),),
)

ISSUED_GROUP_HOURS = Model(
    "issued_group_hours",
    "reports",
    "a group on a cluster in a closed month, as issued",
    GROUP_HOURS.columns,
    key=GROUP_HOURS.key,
    is_monthly=True,
    is_needed=has_billing,
    months=closings,
    reads=(frozen("frozen_group_hours", lambda: GROUP_HOURS), renames),
    sql=(renamed("frozen_group_hours", "as_issued"),),
)

RESTATEMENTS = Model(
    "restatements",
    "reports",
    "a group whose hours in a closed month now differ from those issued",
    (
        *(MONTH, CLUSTER, GROUP),
        *numbers(
            issued_core_hours="When the month was closed.",
            core_hours="As now known.",
            **{f"difference_{each.name}": f"{each.label} now, less those issued." for each in BILLED_MEASURES},
        ),
    ),
    key=("month", "cluster", "group_name"),
    is_monthly=True,
    is_needed=has_billing,
    months=closings,
    reads=(stored(ISSUED_GROUP_HOURS, "issued"), stored(GROUP_HOURS, "known")),
    sql=("billing/charges/restatements",),
)

BILLING = (COVERED_USE, CHARGES, CHARGE_LINES, JOURNAL, ISSUED_GROUP_HOURS, RESTATEMENTS)
