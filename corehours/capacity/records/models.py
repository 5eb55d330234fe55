"""Tables made from the schedulers' own records: nodes' states, events, reservations and the tree of accounts."""

from pathlib import Path

from corehours.archive import stamps
from corehours.archive.catalog import open_catalog
from corehours.capacity.columns import CAPACITY_SPAN
from corehours.capacity.snapshots import snapshots
from corehours.engine.calendar import calendar
from corehours.engine.inputs import Months, Part, Parts, Stored, given
from corehours.engine.models import Model
from corehours.engine.sql import script
from corehours.formats import registry
from corehours.formats.slurm_reservations import fields as reservation
from corehours.parsed.inputs import all_records, has_records, months_of_records, records_by_month
from corehours.runs.inputs import reaching_spans
from corehours.runs.spans.cluster_names import in_named_cluster, scheduler_names, threaded
from corehours.runs.spans.node_sizes import SIZES
from corehours.runs.spans.settings import settings_view
from corehours.runs.spans.table import SPAN
from corehours.site.directory import SiteDirectory
from corehours.tables import (
    CLUSTER,
    FLAG,
    INSTANT,
    INTEGERS,
    MONTH,
    SOURCE,
    TEXT,
    TEXTS,
    Column,
    flags,
    instants,
    numbers,
    texts,
)


@given(format=TEXT, omits_down_nodes=FLAG)
def node_formats(site: SiteDirectory, months: Months) -> list[tuple[str, bool]]:
    """Each format of node snapshots, with whether it leaves out machines that are down."""
    return [(each.name, each.omits_down_nodes) for each in registry.formats(registry.OF_NODES)]


NODE_STATES = Model(
    "node_states",
    "cache",
    "a stretch in which a month's snapshots show a node unchanged",
    (
        *(MONTH, *CAPACITY_SPAN, *texts(queues="The queues that may use the node.")),
        *instants(
            first_seen_at="Its first snapshot.",
            last_seen_at="Its last snapshot. If that is the latest of all, `ended_at` is null.",
            next_ended_at="The end of the next snapshot's time.",
        ),
        *texts(out_kind="`down` or `planned_down`, if only a part of it is."),
        *numbers(out_cores="That part's cores.", out_gpus="Its GPUs."),
        *flags(is_down_if_absent="Its scheduler does not list machines that are down."),
    ),
    is_monthly=True,
    months=months_of_records(*registry.OF_NODES),
    reads=(
        *map(records_by_month, registry.OF_NODES),
        node_formats,
        snapshots,
        threaded,
        settings_view("reader_settings", "pbs_nodes"),
    ),
    sql=(script("capacity/records/node_states", formats=registry.OF_NODES),),
)

NODE_SIZES = Model(
    *(SIZES.name, SIZES.folder, SIZES.row, SIZES.columns),
    is_needed=has_records(*registry.OF_NODES),
    reads=(NODE_STATES, calendar),
    sql=("capacity/records/node_sizes",),
    digests="capacity/records/node_size_digests",
)

ACCOUNTS = Model(
    "accounts",
    "cache",
    "an account's place in the tree, for as long as it stayed there",
    (
        CLUSTER,
        *texts(account="The account."),
        *instants(accounts_from="When this version of the tree begins.", accounts_to="When it ends."),
        Column("lineage", TEXTS, "From `root` down to the account."),
        Column("association_ids", INTEGERS, "The ids of its own association, and of its users'."),
    ),
    is_needed=has_records("slurm_associations"),
    reads=(all_records("slurm_associations"), scheduler_names),
    sql=(in_named_cluster("slurm_associations", "slurm_cluster", "records"), "capacity/records/accounts"),
)


@given("slurm_reservations", source_id=TEXT, exported_at=INSTANT)
def exports_of_reservations(site: SiteDirectory, months: Months) -> list[tuple[str, float]]:
    """When each export of reservations was made: the latest time in the name of a file that had its content."""
    times: dict[str, float] = {}
    with open_catalog(site.archive) as catalog:
        for seen in catalog.seen_files("format = 'slurm_reservations'"):
            zone = site.config.zone_of(seen.cluster)
            at = stamps.time_of(stamps.stamp_in(Path(seen.path).name) or "", zone)
            if seen.source_id and at:
                times[seen.source_id] = max(at, times.get(seen.source_id, at))
    return sorted(times.items())


RESERVATIONS = Model(
    "reservations",
    "cache",
    "a Slurm reservation for a time in which it was not changed, each once",
    (CLUSTER, *reservation.COLUMNS, *SOURCE, *instants(exported_at="The time in its file's name.")),
    is_needed=has_records("slurm_reservations"),
    reads=(all_records("slurm_reservations"), exports_of_reservations, scheduler_names, threaded, calendar),
    sql=(in_named_cluster("slurm_reservations", "slurm_cluster", "records"), "capacity/records/reservations"),
    digests="capacity/records/forced_months",
)

SLURM_RUNS = reaching_spans("runs", "slurm_sacct")


def _runs_in_forced_months(site: SiteDirectory, months: Months) -> Parts:
    forced = [month for footer in site.store.footers(RESERVATIONS).values() for month in footer.digests or ()]
    runs = SLURM_RUNS.choose(site, forced)
    paths = sorted({part.path for month in forced for part in runs.get(month, ())})
    return dict.fromkeys(months, tuple(map(Part, paths)))


EVENTS = Model(
    "events",
    "cache",
    "an event, or one node's part in a reservation, each once",
    (*CAPACITY_SPAN, *flags(is_reservation="The row is of a reservation, not of an event.")),
    is_needed=has_records("slurm_events", "slurm_reservations"),
    reads=(
        all_records("slurm_events"),
        RESERVATIONS,
        Stored("forced_runs", lambda: SPAN, _runs_in_forced_months, (RESERVATIONS.name, *SLURM_RUNS.upstream)),
        NODE_STATES,
        ACCOUNTS,
        scheduler_names,
        threaded,
        calendar,
    ),
    sql=(
        in_named_cluster("slurm_events", "slurm_cluster", "event_records"),
        "capacity/records/reservation_starts",
        script("capacity/records/events", "each_once"),
    ),
    digests="capacity/records/event_digests",
)

CAPACITY_PERIODS = Model(
    "capacity_periods",
    "cache",
    "the time that a cluster's events tell of, or its snapshots of one month",
    (
        *(MONTH.meaning("Null for events."), CLUSTER),
        *instants(
            first_at="The earliest time told of.",
            last_at="The latest time told of.",
            kept_from="Nodes' events before this may be purged.",
        ),
    ),
    is_needed=has_records("slurm_events", *registry.OF_NODES),
    reads=(NODE_STATES, EVENTS),
    sql=("capacity/records/capacity_periods",),
)
