"""The tables of a site that has rates or closes months."""

from dataclasses import replace

from assets.reports.tables import CORE_HOURS, GPU_HOURS, GROUP_HOURS, IS_PROVISIONAL
from assets.storage.tables import CLUSTER, MONEY, MONTH, Column, Table, numbers, texts
from assets.usage.tables import GROUP

AMOUNT = Column(
    "amount", MONEY, "In the site's currency, rounded once. Negative for a credit; null if there is no rate."
)

PRICED = Table(
    "priced",
    "cache",
    "a group's hours in a month that have a rate, or that have none",
    (MONTH, CLUSTER, GROUP, CORE_HOURS, GPU_HOURS, AMOUNT),
)

CHARGES = Table(
    "charges",
    "reports",
    "a line on a group's statement",
    (
        MONTH.meaning("The month it is billed in."),
        CLUSTER.meaning("The cluster; null for a credit and for its adjustment."),
        GROUP,
        *texts(kind="`usage`, `adjustment` or `credit`.", for_month="The month the hours were used in."),
        *(CORE_HOURS, GPU_HOURS, AMOUNT),
        *texts(note="A credit's reason, or why the line is there."),
        IS_PROVISIONAL.meaning("The month is not closed, so the line may change."),
    ),
)

ISSUED_GROUP_HOURS = replace(
    GROUP_HOURS, name="issued_group_hours", row="a group on a cluster in a closed month, as issued"
)

RESTATEMENTS = Table(
    "restatements",
    "reports",
    "a group whose hours in a closed month now differ from those issued",
    (
        *(MONTH, CLUSTER, GROUP),
        *numbers(
            issued_core_hours="When the month was closed.",
            core_hours="As now known.",
            difference_core_hours="Now less issued.",
            difference_gpu_hours="The same of GPU-hours.",
        ),
    ),
    key=("month", "cluster", "group_name"),
)

BILLING = (CHARGES, ISSUED_GROUP_HOURS, RESTATEMENTS)
