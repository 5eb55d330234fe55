"""What was installed, down and reserved in each month, and what follows from that."""

from corehours.capacity import extents
from corehours.capacity.columns import CAPACITY_SPAN, STRETCH
from corehours.capacity.configured import configured, configured_queues, stated
from corehours.capacity.records.models import EVENTS, NODE_SIZES, SLURM_RUNS
from corehours.coverage.feeds import stored_feeds
from corehours.engine.inputs import reaching
from corehours.engine.models import Model
from corehours.runs.inputs import REACHING_SPANS, reaching_spans
from corehours.runs.spans.table import SPAN
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONTH, flags, numbers, texts

NODES = (extents.NEAR_STATES, NODE_SIZES, extents.near, extents.extents)
SIZES_READ = (*NODES, reaching(EVENTS), extents.exports, configured)


def _months_with_records(site: SiteDirectory) -> set[str]:
    """The months for which the scheduler itself recorded capacity, in node snapshots or events."""
    months = sorted({each.month for each in extents.all_extents(site)})
    with_snapshots = {str(month) for month, _ in extents.near.rows(site, months)}
    return with_snapshots | (extents.months_with_events(site) & set(months))


def _months_with_capacity(site: SiteDirectory) -> set[str]:
    from_settings = {str(row[0]) for given in (configured, stated) for row in given.rows(site, ())}
    profiled = {month for feed in stored_feeds(site) for month in feed.capacity_months}
    return _months_with_records(site) | from_settings | (profiled & {each.month for each in extents.all_extents(site)})


CAPACITY_SPANS = Model(
    "capacity_spans",
    "ledger",
    "a stretch of a month in which something was installed, down or reserved",
    (MONTH, *CAPACITY_SPAN),
    is_monthly=True,
    months=_months_with_capacity,
    reads=(*SIZES_READ, extents.purges, stated, reaching_spans("profiles", "moab_profile")),
    sql=("capacity/nodes", "capacity/sizes_read", "capacity/capacity_spans"),
    digests="capacity/reserved_months",
)

SIZE_CHECKS = Model(
    "size_checks",
    "cache",
    "two accounts of a cluster's size in a month",
    (
        *(MONTH, CLUSTER),
        *numbers(
            configured_cores="The configured cores, on average while both sizes are known.",
            scheduler_cores="The scheduler's cores, on average over the same time.",
        ),
        *numbers(
            snapshot_cores="The cores in the month's latest snapshot.",
            event_cores="The cores that the events give for that instant.",
        ),
    ),
    is_monthly=True,
    months=_months_with_records,
    reads=SIZES_READ,
    sql=("capacity/nodes", "capacity/sizes_read", "capacity/size_checks"),
)


def _months_with_availability(site: SiteDirectory) -> set[str]:
    return {*site.store.months(CAPACITY_SPANS), *(str(row[0]) for row in configured_queues.rows(site, ()))}


AVAILABILITY = Model(
    "availability",
    "cache",
    "a stretch in which the cores or GPUs of a cluster, a queue or a type of GPU did not change",
    (
        *(MONTH, CLUSTER),
        *texts(scope="`cluster`, `queue` or `gpu_type`.", name="The queue or type.", resource="`cores` or `gpus`."),
        *STRETCH,
        *numbers(
            installed="The cores or GPUs installed.",
            down="Those lost to failures.",
            planned_down="Those in planned downtime.",
            asleep="Those of the rest that power saving switched off.",
        ),
        *texts(origin="Where `installed` comes from."),
        *flags(is_by_interval="Only usage that has its capacity beside it counts against this (Moab)."),
    ),
    is_monthly=True,
    months=_months_with_availability,
    reads=(CAPACITY_SPANS, *NODES, SLURM_RUNS, configured_queues, extents.between_holes),
    sql=("capacity/nodes", "capacity/working", "capacity/availability"),
)

RESERVED_IDLE = Model(
    "reserved_idle",
    "cache",
    "a reservation's unused time on a day, as a span",
    SPAN.columns,
    is_monthly=True,
    months=lambda site: [month for month, footer in site.store.footers(CAPACITY_SPANS).items() if footer.digests],
    reads=(CAPACITY_SPANS, REACHING_SPANS, extents.days_of_usage),
    sql=("capacity/reserved_idle",),
)
