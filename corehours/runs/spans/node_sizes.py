"""The table of machines' sizes. It is built with capacity, and declared here since some formats' spans need it."""

from corehours.tables import CLUSTER, Table, numbers, texts

SIZES = Table(
    "node_sizes",
    "cache",
    "a machine's cores, for as long as they stayed the same",
    (
        CLUSTER,
        *texts(machine="Its name up to the first dot, in lower case."),
        *numbers(machine_cores="Its cores."),
        *texts(sized_from="The first month.", sized_before="The month after the last."),
    ),
)
