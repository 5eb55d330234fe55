"""The table `usage`, and the hours that are left out of it because better evidence covers the same time."""

from corehours.archive.closed import closings
from corehours.capacity.records.models import NODE_SIZES
from corehours.coverage.evidence import windows, windows_in
from corehours.coverage.feeds import months_reached
from corehours.engine.inputs import Months
from corehours.engine.models import ByKind, Model, Recipe
from corehours.engine.sql import Script, script
from corehours.ledger.groups.models import CHARGED_IDLE, GROUPED_KINDS, split_by_kind
from corehours.ledger.qstat_job_matches.models import QSTAT_JOB_MATCHES
from corehours.ledger.rate_cards.rating import RATED, RateCards, rating
from corehours.measures import CORE_HOURS, DIMENSIONS, MEASURES
from corehours.months import UNDATED, bounds, instant
from corehours.runs.columns import (
    EVIDENCE,
    GROUP,
    GROUP_SOURCE,
    HAS_CAPACITY,
    IS_ESTIMATE,
    IS_FAILED,
    IS_RESERVED_IDLE,
    IS_UNEVEN,
    JOB,
    USER,
)
from corehours.runs.inputs import REACHING_SPANS
from corehours.runs.kinds.table import SHARED_NAMES
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONTH, SOURCE, instants, numbers


def windowed(*roles: str) -> Script:
    """The script that gives the spans of these roles their groups, and the windows that they reach."""
    columns = tuple(GROUPED_KINDS.names)
    return script("ledger/usage/windowed", roles=roles, shared=SHARED_NAMES, columns=columns)


SPANS_TO_CUT = (REACHING_SPANS, GROUPED_KINDS, CHARGED_IDLE, windows, QSTAT_JOB_MATCHES, NODE_SIZES)
IN_WINDOWS = ("ledger/usage/host_lists", "formats/host_sizes", windowed("run", "subtask", "usage"))
COUNTED = (*IN_WINDOWS, script("ledger/usage/counted", "to_cut"))


def months_with_spans(site: SiteDirectory) -> set[str]:
    """The months that any span reaches, or that have unused reserved time to charge."""
    return {*months_reached(site), *site.store.months(CHARGED_IDLE)} - {UNDATED}


def unit_rate_cards(site: SiteDirectory, months: Months) -> RateCards:
    """The rate card that defines service units in each month that has them.

    A closed month keeps the service units that it was closed with, if it had any.
    """
    closed, rate_cards = closings(site), {}
    for month in months:
        rate_card = closed[month].snapshot if month in closed and closed[month].snapshot.units else site.rate_card
        starts = [instant(entry.start, site.zone) for entries in rate_card.units.values() for entry in entries]
        if any(start < bounds(month, site.zone)[1] for start in starts):
            rate_cards[month] = [rate_card.of_units_alone()]
    return rate_cards


COLUMNS = (
    *(MONTH, CLUSTER, GROUP, USER, JOB, *DIMENSIONS),
    *instants(started_at="Where this piece begins.", ended_at="Where it ends."),
    *(EVIDENCE, IS_ESTIMATE, *(each.in_usage for each in MEASURES)),
    CORE_HOURS.in_jobs.meaning("Cores that the whole run held."),
    *numbers(
        node_share="The part of its hosts' cores that the run held. Under 1, `node_seconds` and `energy_joules` "
        "are estimates: that part of the hosts'. Null if their size is unknown; those two are then upper bounds.",
        memory_used_pct="The run's peak memory over its allocation.",
        time_limit_used_pct="The run's wall time over its limit, once it has ended.",
    ),
    *(IS_FAILED, HAS_CAPACITY, IS_RESERVED_IDLE, IS_UNEVEN, GROUP_SOURCE, *SOURCE),
)


VIEWS = ByKind("usage_rows", "usage_kinds", "piece_kind")


def _usage_from(source: str) -> tuple[Script, Script]:
    return script("ledger/usage/usage", VIEWS.rows, source=source, **split_by_kind(COLUMNS)), VIEWS.joined("usage")


# Up to the view `usage`, in the months without service units, and in those with them.
PLAIN = Recipe(
    months=months_with_spans, reads=SPANS_TO_CUT, sql=(*COUNTED, "ledger/usage/pieces", *_usage_from("pieces"))
)
WITH_UNITS = Recipe(
    months=lambda site: unit_rate_cards(site, sorted(months_with_spans(site))),
    reads=(*SPANS_TO_CUT, *rating(unit_rate_cards)),
    sql=(*COUNTED, script("ledger/usage/pieces", "to_rate"), *RATED, *_usage_from("rated")),
)

USAGE = Model(
    "usage",
    "ledger",
    "what one run, interval or pair of snapshots held within one month, for one group and type of GPU",
    COLUMNS,
    is_monthly=True,
    months=PLAIN.months,
    reads=PLAIN.reads,
    sql=PLAIN.sql,
    variants=(WITH_UNITS,),
    by_kind=VIEWS,
)


def months_with_displaced_evidence(site: SiteDirectory) -> set[str]:
    """The months in which some format does not count for some of the time, because better evidence does."""
    return {month for month, window in windows_in(site, months_with_spans(site)) if not window.is_counted}


DISPLACED_HOURS = Model(
    "displaced_hours",
    "cache",
    "what one kind of evidence says of a group, for time in which a better kind counts",
    (MONTH, CLUSTER, GROUP, EVIDENCE, CORE_HOURS.in_reports),
    is_monthly=True,
    months=months_with_displaced_evidence,
    reads=SPANS_TO_CUT,
    sql=(
        *IN_WINDOWS,
        script("ledger/usage/displaced", "to_cut"),
        "ledger/usage/pieces",
        "ledger/usage/displaced_hours",
    ),
)
