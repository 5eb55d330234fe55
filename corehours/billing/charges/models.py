"""The tables of bills, such as `charges` and `journal`. A site has them if it has rates or closes months."""

from dataclasses import replace
from functools import partial

from corehours.archive.closed import closings, has_billing
from corehours.billing.allocation_credits.models import DAILY_DRAWS
from corehours.billing.charges import settlement
from corehours.billing.charges.issued import frozen, renamed, renames, settling_month
from corehours.billing.charges.settlement import of_settled_months, open_months
from corehours.billing.charges.upgrade import unchanged_since_upgrade
from corehours.billing.columns import AMOUNT, BILLED_IN, FOR_KIND, FOR_MONTH, IS_OPEN, ITEM, WHOSE
from corehours.billing.covered_use.models import COVERED_USE
from corehours.billing.daily_group_costs.models import DAILY_GROUP_COSTS
from corehours.billing.prices.models import PRICED
from corehours.engine.inputs import Input, Months, given, stored
from corehours.engine.models import Model, Recipe
from corehours.engine.sql import Script, script
from corehours.marks import MARKS
from corehours.measures import BILLED_HOURS, BILLED_MEASURES
from corehours.reports.cluster_months.models import CLUSTER_MONTHS
from corehours.reports.columns import IS_PARTIAL
from corehours.reports.hours.models import GROUP_HOURS, USER_HOURS
from corehours.reports.rollup.recipe import marked, unmarked
from corehours.reports.storage.models import STORAGE, STORAGE_MONTHS
from corehours.runs.columns import GROUP, USER
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONTH, TEXT, Column, flags, numbers, texts

OF_CHARGES = (
    *(*WHOSE, *(each.in_reports for each in BILLED_MEASURES), AMOUNT),
    *texts(note="A credit's reason, or why the row is there."),
    *(IS_OPEN, FOR_KIND),
    *texts(cause="`upgrade` for an adjustment that only a new release of corehours explains; otherwise null."),
    IS_PARTIAL,
    *flags(is_estimate="Some of these hours are estimated. Null in months that 1.2 or earlier closed."),
    MARKS,
)
OF_LINES = (
    *WHOSE,
    *ITEM,
    AMOUNT.meaning("Quantity × price × factor, within a cent. Null if there is no rate."),
    FOR_KIND,
    MARKS,
)
OF_BILLED_LINES = (*OF_LINES, *flags(is_itemised="If not, the line stands for a whole charge."))
OF_JOURNAL = (BILLED_IN, GROUP, *texts(fund="From `funding.csv`; null if no share covers it."), FOR_MONTH, AMOUNT)

Monthly = partial(Model, is_monthly=True, is_needed=has_billing)
Closed = partial(Monthly, months=closings)


def with_marks(rows: str, columns: tuple[Column, ...]) -> tuple[Script, ...]:
    """The scripts that give charges or their lines the marks of their use. Lines need `charges` too."""
    names = tuple(each.name for each in columns)
    steps = [script("billing/charges/with_marks_of_use", rows=rows)]
    steps += [script("billing/charges/with_marks_of_measure")] if "measure" in names else []
    return *steps, unmarked(steps[-1].view), marked(names, "unmarked"), script("billing/charges/in_place", names=names)


FROZEN_HOURS = frozen("frozen_group_hours", lambda: GROUP_HOURS)
FROZEN_USE = FROZEN_HOURS, frozen("frozen_storage", lambda: STORAGE)
USE_AS_ISSUED = tuple(renamed(each.name, each.table().name) for each in FROZEN_USE)

# Each closed month comes in through these, once: in today's layout, and under today's names of clusters.
BILLED = Closed(
    "billed",
    "cache",
    "a charge or credit in a closed month",
    OF_CHARGES,
    reads=(frozen("frozen_charges", lambda: CHARGES), *FROZEN_USE, renames),
    sql=(
        "archive/migrations/format_1_charges",
        renamed("format_1_charges", "as_issued"),
        *USE_AS_ISSUED,
        *with_marks("as_issued", OF_CHARGES),
    ),
)
BILLED_LINES = Closed(
    "billed_lines",
    "cache",
    "a line on a statement of a closed month",
    OF_BILLED_LINES,
    reads=(frozen("frozen_lines", lambda: CHARGE_LINES), *FROZEN_USE, renames, stored(BILLED, "charges")),
    sql=(
        renamed("frozen_lines", "charge_lines"),
        "archive/migrations/format_1_lines",
        *USE_AS_ISSUED,
        *with_marks("format_1_lines", OF_BILLED_LINES),
    ),
)
ISSUED_JOURNAL = Closed(
    "issued_journal",
    "cache",
    "what one fund paid of a group's charges in a closed month",
    OF_JOURNAL,
    reads=(frozen("frozen_journal", lambda: JOURNAL), BILLED),
    sql=("archive/migrations/format_1_journal",),
)

OWED: tuple[Input, ...] = (
    *map(of_settled_months, (PRICED, COVERED_USE, BILLED, BILLED_LINES, GROUP_HOURS, STORAGE)),
    *(settlement.settled, settlement.listed, settlement.refund_reasons, unchanged_since_upgrade),
)


@given(CLUSTER_MONTHS.name, STORAGE_MONTHS.name, month=TEXT, cluster=TEXT)
def partial_months(site: SiteDirectory, months: Months) -> list[tuple[str, str]]:
    """Each month and cluster whose hours or storage are known to be incomplete."""
    states = site.store.rows(CLUSTER_MONTHS, STORAGE_MONTHS)
    return sorted({(row["month"], row["cluster"]) for row in states if row["is_partial"]})


def _as_issued(table: Model) -> Recipe:
    return Recipe(months=closings, reads=(table,), sql=(script("billing/charges/as_issued", rows=table.name),))


CHARGES: Model = Monthly(
    "charges",
    "reports",
    "a charge or credit to a group",
    OF_CHARGES,
    is_frozen=True,
    months=open_months,
    reads=(*OWED, partial_months, settlement.unbilled),
    sql=(
        "billing/charges/items",
        "billing/charges/owed",
        script("billing/charges/charges", "open_charges"),
        *with_marks("open_charges", OF_CHARGES),
    ),
    variants=(_as_issued(BILLED),),
)

CHARGE_LINES: Model = Monthly(
    "charge_lines",
    "reports",
    "a line on a group's statement: a part of a row of `charges`",
    OF_LINES,
    is_frozen=True,
    months=open_months,
    reads=(*OWED, CHARGES),
    sql=(
        "billing/charges/items",
        "billing/charges/owed",
        script("billing/charges/charge_lines", "open_lines"),
        *with_marks("open_lines", OF_LINES),
    ),
    variants=(_as_issued(BILLED_LINES),),
)

JOURNAL: Model = Monthly(
    "journal",
    "reports",
    "what one fund pays of a group's charges",
    OF_JOURNAL,
    key=("month", "group_name", "fund", "for_month"),
    is_frozen=True,
    months=lambda site: open_months(site) - settlement.unbilled_months(site),
    reads=(
        *(CHARGES, settlement.settled, settlement.shares, settlement.daily_shares),
        *map(of_settled_months, (DAILY_GROUP_COSTS, DAILY_DRAWS, BILLED, ISSUED_JOURNAL)),
    ),
    sql=("billing/charges/journal",),
    variants=(_as_issued(ISSUED_JOURNAL),),
)

ISSUED_GROUP_HOURS = Closed(
    "issued_group_hours",
    "reports",
    "a group on a cluster in a closed month, as issued",
    GROUP_HOURS.columns,
    key=GROUP_HOURS.key,
    reads=(FROZEN_HOURS, renames),
    sql=(renamed("frozen_group_hours", "as_issued"),),
)

RESTATEMENTS = Closed(
    "restatements",
    "reports",
    "a group whose hours in a closed month now differ from those issued",
    (
        *(MONTH, CLUSTER, GROUP),
        *numbers(
            issued_core_hours="When the month was closed.",
            core_hours="As now known.",
            **{f"difference_{each.name}": f"{each.label} now, less those issued." for each in BILLED_HOURS},
        ),
    ),
    key=("month", "cluster", "group_name"),
    reads=(stored(ISSUED_GROUP_HOURS, "issued"), stored(GROUP_HOURS, "known")),
    sql=("billing/charges/restatements",),
)

ISSUED_USER_HOURS = Closed(
    "issued_user_hours",
    "cache",
    "a user of a group on a cluster in a closed month, as issued",
    USER_HOURS.columns,
    reads=(frozen("frozen_user_hours", lambda: USER_HOURS), renames),
    sql=(renamed("frozen_user_hours", "as_issued"),),
)

ADJUSTED_HOURS: Model = Monthly(
    "adjusted_hours",
    "reports",
    "a user whose hours in a closed month differ from those first issued, in a month that adjusts their group's usage",
    (
        BILLED_IN,
        FOR_MONTH,
        CLUSTER,
        GROUP,
        USER,
        *(each.in_reports.meaning(f"{each.label} as known to that bill, less those issued.") for each in BILLED_HOURS),
    ),
    is_frozen=True,
    months=lambda site: {settling_month(closings(site)) or ""} - {""},
    reads=(CHARGES, of_settled_months(USER_HOURS), replace(of_settled_months(ISSUED_USER_HOURS), name="issued")),
    sql=("billing/charges/adjusted_hours",),
    variants=(
        Recipe(
            months=closings,
            reads=(frozen("frozen_rows", lambda: ADJUSTED_HOURS), renames),
            sql=(renamed("frozen_rows", "as_issued"),),
        ),
    ),
)

ISSUED = (BILLED, BILLED_LINES, ISSUED_JOURNAL, ISSUED_USER_HOURS)
BILLING = (COVERED_USE, CHARGES, CHARGE_LINES, JOURNAL, ADJUSTED_HOURS, ISSUED_GROUP_HOURS, RESTATEMENTS)
