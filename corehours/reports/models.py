"""The reports that are not made by the roll-up, and the list of all reports."""

from corehours.engine.inputs import Months, given, no_rows
from corehours.engine.models import Model
from corehours.engine.sql import script
from corehours.ledger.daily_usage.models import DAILY_USAGE
from corehours.ledger.groups.grouping import GROUPED, GROUPING
from corehours.ledger.usage.models import DISPLACED_HOURS
from corehours.marks import MARKS
from corehours.measures import MEASURES
from corehours.parsed.inputs import all_records, has_records
from corehours.reports.cluster_months.models import CLUSTER_MONTHS
from corehours.reports.columns import COMPLETENESS, CORE_HOURS
from corehours.reports.emissions.models import EMISSIONS
from corehours.reports.hours.models import EFFICIENCY, GROUP_HOURS, USER_HOURS
from corehours.reports.rollup.breakdowns import GROUP_CELLS, group_cells
from corehours.reports.rollup.recipe import marked
from corehours.reports.storage.models import STORAGE
from corehours.reports.utilization.models import UTILIZATIONS
from corehours.reports.waits.models import DEMAND, QUEUE_WAITS
from corehours.runs.columns import EVIDENCE, GROUP, USER
from corehours.runs.spans.table import SPAN
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, INTEGER, MONTH, TEXT, flags, numbers, texts

RECONCILIATION = Model(
    "reconciliation",
    "reports",
    "what one kind of evidence says of a group in a month, counted or not",
    (
        *(MONTH, CLUSTER, GROUP, EVIDENCE),
        *flags(is_counted="These hours are in `group_hours`. If not, better evidence covers the same time."),
        *(CORE_HOURS, *COMPLETENESS),
    ),
    key=("month", "cluster", "group_name", "evidence", "is_counted"),
    is_monthly=True,
    adds_up_where="is_counted",
    reads=(DAILY_USAGE, DISPLACED_HOURS, CLUSTER_MONTHS),
    sql=("reports/reconciliation",),
)

LIFETIME_HOURS = Model(
    "htcondor_lifetime_hours",
    "reports",
    "an HTCondor submitter's latest running total; group records are left out",
    (
        CLUSTER,
        *texts(submitter="The name in `condor_userprio`."),
        *(GROUP, USER),
        CORE_HOURS.meaning("The total since its first use or latest reset."),
    ),
    key=("cluster", "submitter"),
    is_needed=has_records("htcondor_userprio"),
    reads=(all_records("htcondor_userprio"), no_rows("all_span_columns", SPAN), *GROUPING),
    sql=(script("reports/latest_totals", "ungrouped"), GROUPED, "reports/htcondor_lifetime_hours"),
)


@given(name=TEXT, place=INTEGER)
def group_columns(site: SiteDirectory, months: Months) -> list[tuple[str, int]]:
    """The columns of groups.csv that the page can split by, each with its place among a group's cells."""
    numbered = enumerate(site.groups.columns, start=1)
    return [(name, place) for place, name in numbered if name not in ("email", "monthly_allowance", "unix_group")]


SPLITS = Model(
    "splits",
    "cache",
    "a group's use of one value of a dimension in a month",
    (
        *(
            MONTH,
            CLUSTER,
            GROUP,
            *texts(dimension="The dimension's name.", value="Its value; null for usage that has none."),
        ),
        *(*(each.in_reports for each in MEASURES), *numbers(estimated_core_hours="Part of `core_hours`.")),
        MARKS,
    ),
    is_monthly=True,
    weight=2.5,  # each row counts once for every dimension
    reads=(DAILY_USAGE, group_cells, group_columns),
    sql=(
        *(script(GROUP_CELLS.script, rows=DAILY_USAGE.name), "reports/splits"),
        marked([each.name for each in MEASURES], "splits"),
        script("engine/in_order", rows="marked", order="month, cluster, group_name, dimension, value"),
    ),
)

REPORTS = (
    GROUP_HOURS,
    USER_HOURS,
    *UTILIZATIONS.values(),
    RECONCILIATION,
    QUEUE_WAITS,
    DEMAND,
    EFFICIENCY,
    EMISSIONS,
    LIFETIME_HOURS,
    STORAGE,
)
