"""The table of machines' sizes. It is built with capacity, and declared here since some formats' spans need it."""

from corehours.tables import CLUSTER, Table, instants, numbers, texts

SIZES = Table(
    "node_sizes",
    "cache",
    "a machine's cores, for as long as they stayed the same",
    (
        CLUSTER,
        *texts(machine="Its name up to the first dot, in lower case."),
        *numbers(
            machine_cores="Its cores when it was last seen, or else when it was first seen.",
            next_cores="Its cores when it was next seen, if it ever was. Null before it was first seen.",
        ),
        *instants(sized_from="When this begins.", sized_before="When it ends."),
    ),
)
