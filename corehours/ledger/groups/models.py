"""Each kind of span with its group. The ledger reads this, so a rule that changes no group rebuilds nothing more."""

from corehours.capacity.models import RESERVED_IDLE
from corehours.coverage.feeds import months_reached
from corehours.engine.models import Model
from corehours.engine.sql import script
from corehours.ledger.groups.grouping import GROUPED, GROUPING
from corehours.ledger.qstat_job_matches.models import QSTAT_JOB_MATCHES
from corehours.runs.columns import GROUP, GROUP_SOURCE
from corehours.runs.inputs import REACHING_KINDS
from corehours.runs.kinds.table import KIND_COLUMNS
from corehours.runs.spans.table import SPAN
from corehours.tables import MONTH, Column, instants

MEMBERSHIP = (
    *(GROUP, GROUP_SOURCE),
    *instants(member_from="Since when `users.csv` gives this group, if it has a say.", member_to="Until when."),
)
IN_ORDER = script("engine/in_order", rows="grouped", order="month, span_kind, member_from")

GROUPED_KINDS = Model(
    "grouped_kinds",
    "cache",
    "a kind of span that reaches a month, and a group that it has then",
    (MONTH, *KIND_COLUMNS, *MEMBERSHIP),
    is_monthly=True,
    months=months_reached,
    reads=(REACHING_KINDS, QSTAT_JOB_MATCHES, *GROUPING),
    sql=(script("ledger/groups/kinds_by_month", "ungrouped"), GROUPED, IN_ORDER),
)


def split_by_kind(columns: tuple[Column, ...]) -> dict[str, tuple[str, ...]]:
    """The names of the columns that a table takes from its kinds, and of those that are each row's own."""
    of_kinds = tuple(each.name for each in columns if each.name in GROUPED_KINDS.names)
    return {"of_kinds": of_kinds, "own": tuple(each.name for each in columns if each.name not in of_kinds)}


CHARGED_IDLE = Model(
    "charged_idle",
    "cache",
    "a reservation's unused time on a day, as a span that is a kind of its own, with the group that it is charged to",
    (*SPAN.columns, *MEMBERSHIP),
    is_monthly=True,
    is_needed=lambda site: any(cluster.charge_reservations for cluster in site.config.clusters.values()),
    reads=(RESERVED_IDLE, *GROUPING),
    sql=(script("ledger/groups/idle_as_kinds", "ungrouped"), GROUPED, IN_ORDER),
)
