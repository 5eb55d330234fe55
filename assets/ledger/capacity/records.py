"""What is made of the schedulers' own records: nodes' states, events, and the tree of accounts."""

from assets.engine.calendar import calendar
from assets.engine.inputs import Months, given
from assets.engine.models import Model
from assets.engine.sql import script
from assets.formats import registry
from assets.ledger.capacity.columns import CAPACITY_SPAN
from assets.ledger.capacity.snapshots import snapshots
from assets.ledger.spans.owners import owned, owners, threaded
from assets.parsed.inputs import all_records, has_records, months_of_records, records_by_month
from assets.site.directory import SiteDirectory
from assets.tables import CLUSTER, FLAG, INTEGERS, MONTH, TEXT, TEXTS, Column, flags, instants, texts


@given(format=TEXT, omits_down_nodes=FLAG)
def node_formats(site: SiteDirectory, months: Months) -> list[tuple[str, bool]]:
    return [(each.name, each.omits_down_nodes) for each in registry.formats(registry.OF_NODES)]


NODE_STATES = Model(
    "node_states",
    "cache",
    "a stretch in which a month's snapshots show a node unchanged",
    (
        *(MONTH, *CAPACITY_SPAN, *texts(queues="Those that may use it.")),
        *instants(
            last_seen_at="Its last snapshot. If that is the latest of all, `ended_at` is null.",
            next_ended_at="The end of the next snapshot's time.",
        ),
        *flags(is_down_if_absent="Its scheduler does not list machines that are down."),
    ),
    is_monthly=True,
    months=months_of_records(*registry.OF_NODES),
    reads=(*map(records_by_month, registry.OF_NODES), node_formats, snapshots, threaded),
    sql=(script("ledger/capacity/node_states", formats=registry.OF_NODES),),
)

ACCOUNTS = Model(
    "accounts",
    "cache",
    "an account's place in the tree, for as long as it stayed there",
    (
        *(CLUSTER, *texts(account="The account."), *instants(accounts_from="Since when.", accounts_to="Until when.")),
        Column("lineage", TEXTS, "From `root` down to the account."),
        Column("association_ids", INTEGERS, "Its own, and its users'."),
    ),
    is_needed=has_records("slurm_associations"),
    reads=(all_records("slurm_associations"), owners),
    sql=(owned("slurm_associations", "slurm_cluster", "records"), "ledger/capacity/accounts"),
)

EVENTS = Model(
    "events",
    "cache",
    "an event, or one node's part in a reservation, each once",
    (*CAPACITY_SPAN, *flags(is_reservation="It is no event.")),
    is_needed=has_records("slurm_events", "slurm_reservations"),
    reads=(
        all_records("slurm_events"),
        all_records("slurm_reservations"),
        NODE_STATES,
        ACCOUNTS,
        owners,
        threaded,
        calendar,
    ),
    sql=(
        owned("slurm_events", "slurm_cluster", "event_records"),
        owned("slurm_reservations", "slurm_cluster", "reservation_records"),
        script("ledger/capacity/events", "each_once"),
    ),
    digests="ledger/capacity/event_digests",
)

CAPACITY_REACH = Model(
    "capacity_reach",
    "cache",
    "the time that a cluster's events tell of, or its snapshots of one month",
    (MONTH.meaning("Null for events."), CLUSTER, *instants(first_at="The earliest.", last_at="The latest.")),
    is_needed=has_records("slurm_events", *registry.OF_NODES),
    reads=(NODE_STATES, EVENTS),
    sql=("ledger/capacity/capacity_reach",),
)
