"""The measures that are counted, such as core-hours, and the dimensions that they are split by, such as the queue.

Columns, sums, roll-ups, exports, the page and prices all come from these lists.
"""

from dataclasses import dataclass
from typing import NamedTuple

from corehours.months import HOUR
from corehours.tables import INTEGER, NUMBER, Column, texts


@dataclass(frozen=True)
class Measure:
    """A quantity of usage, such as core-hours. When a span is cut in time, its measures are divided with it."""

    name: str  # in reports
    stored_as: str  # in `usage`
    label: str
    meaning: str  # {time} stands for hours or seconds
    held: Column | None = None  # a run has this amount for its wall time; if None, a format gives `stored_as` itself
    price: str | None = None  # its key in `rates`
    stored_per_unit: int = HOUR
    needs_price: bool = False  # without one it is unpriced, where any other measure is free
    prices_whole_job: bool = False  # with a price for it, no other measure needs one
    takes_factors: bool = True
    is_of_nodes: bool = False  # it is recorded for whole nodes, so a job that held part of them has that part

    @property
    def in_reports(self) -> Column:
        return Column(self.name, NUMBER, self.meaning.format(time="hours"))

    @property
    def in_usage(self) -> Column:
        return Column(self.stored_as, NUMBER, self.meaning.format(time="seconds"))

    @property
    def in_jobs(self) -> Column:
        return self.held or self.in_usage


READ_MEASURES = (
    CORE_HOURS := Measure(
        "core_hours",
        "core_seconds",
        "Core-hours",
        "Cores held × {time} held.",
        held=Column("cores", NUMBER, "Cores held; 0 for a job that never started."),
        price="core_hour",
        needs_price=True,
    ),
    CPU_HOURS := Measure("cpu_hours", "cpu_seconds", "CPU-hours", "CPU time consumed, where known."),
    GPU_HOURS := Measure(
        "gpu_hours",
        "gpu_seconds",
        "GPU-hours",
        "GPUs held × {time} held, where known.",
        held=Column("gpus", NUMBER, "GPUs held, where the record says."),
        price="gpu_hour",
        needs_price=True,
    ),
    NODE_HOURS := Measure(
        "node_hours",
        "node_seconds",
        "Node-hours",
        "Hosts used × {time}. A part of a host counts as that part, or whole if the host's size is unknown.",
        held=Column("nodes", INTEGER, "Hosts used."),
        price="node_hour",
        is_of_nodes=True,
        prices_whole_job=True,
    ),
    MEMORY_GIB_HOURS := Measure(
        "memory_gib_hours",
        "memory_gib_seconds",
        "GiB-hours of memory",
        "GiB of memory allocated, else requested, × {time} held, where known.",
        held=Column("memory_gib", NUMBER, "Memory allocated to the whole job, else requested."),
        price="memory_gib_hour",
    ),
    Measure(
        "billing_hours",
        "billing_seconds",
        "Billing-hours",
        "The scheduler's own charge units × {time} held: Slurm's `billing` TRES.",
        held=Column("billing_units", NUMBER, "The scheduler's own charge units held."),
        price="billing_hour",
        prices_whole_job=True,
    ),
    Measure(
        "energy_kwh",
        "energy_joules",
        "Energy (kWh)",
        "Energy that the scheduler measured. On shared hosts, an estimate or an upper bound: see `usage.node_share`.",
        is_of_nodes=True,
        price="kwh",
        stored_per_unit=1000 * HOUR,
    ),
)
SERVICE_UNITS = Measure(
    "service_units",
    "service_units",
    "Service units",
    "The other measures, weighted by the cluster's `units` and `factors`.",
    price="service_unit",
    stored_per_unit=1,
    prices_whole_job=True,
    takes_factors=False,  # they are in it already
)
MEASURES = (*READ_MEASURES, SERVICE_UNITS)
# These are in `storage_usage`, and in no table of hours.
STORAGE_MEASURES = (
    TIB_MONTHS := Measure(
        "tib_months",
        "tib_months",
        "TiB-months",
        "Storage in use: each day's TiB, over the days in its month.",
        price="tib_month",
        stored_per_unit=1,
        needs_price=True,
    ),
    Measure(
        "quota_tib_months",
        "quota_tib_months",
        "TiB-months of quota",
        "Storage granted, counted as `tib_months` is; null where there is no limit.",
        price="quota_tib_month",
        stored_per_unit=1,
        prices_whole_job=True,
    ),
)
ALL_MEASURES = (*MEASURES, *STORAGE_MEASURES)
OTHER_READ_MEASURES = tuple(each for each in READ_MEASURES if each != CORE_HOURS)
OTHER_HELD_MEASURES = tuple(each for each in OTHER_READ_MEASURES if each.held)
OTHER_MEASURES = tuple(each for each in MEASURES if each != CORE_HOURS)
PRICED_MEASURES = tuple(each for each in ALL_MEASURES if each.price)
WEIGHTED_MEASURES = tuple(each for each in READ_MEASURES if each.price)  # service units are made of these
WHOLE_JOB_MEASURES = tuple(each for each in PRICED_MEASURES if each.prices_whole_job)
BILLED_MEASURES = tuple(each for each in ALL_MEASURES if each.needs_price)  # `charges` has a column for these
BILLED_HOURS = tuple(each for each in MEASURES if each.needs_price)
# A record that lacks one of these pays nothing for it, so those hours are counted for a warning.
ADD_ON_MEASURES = tuple(each for each in PRICED_MEASURES if not each.needs_price and not each.prices_whole_job)
# For sets of figures as one number. A job with no GPU-hours had no GPUs, unless it has a problem that says otherwise.
BITS = {name: 2**place for place, name in enumerate([*(each.name for each in MEASURES), "jobs"])}
# A bill's line has its measure's marks on `quantity`. All figures of storage share those of `tib_months`.
BITS_OF_MARKS = {name: 2**place for place, name in enumerate([*BITS, "quantity", TIB_MONTHS.name])}
MAY_BE_UNKNOWN = tuple(name for name in BITS if name not in (CORE_HOURS.name, GPU_HOURS.name))

DIMENSIONS = tuple(
    texts(
        queue="Queue or partition.",
        qos="Quality of service, or service class.",
        gpu_type="The scheduler's name for the GPU model, in lower case. In `jobs`, several are joined by `+`.",
        reservation="The reservation that it ran in.",
        state="The scheduler's word for how the run ended.",
        account="The record's own account, whatever became of the group.",
        project="The record's own project, whatever became of the group.",
    )
)

INTERNAL = "(internal)"  # the group of the centre's own tests, which has no share and no bill


class JobSize(NamedTuple):
    name: str  # in `queue_waits`
    column: str  # in `efficiency`
    label: str
    most_cores: float


JOB_SIZES = (
    JobSize("1", "core_hours_1", "1 core", 1),
    JobSize("2-8", "core_hours_2_to_8", "2–8 cores", 8),
    JobSize("9-64", "core_hours_9_to_64", "9–64 cores", 64),
    JobSize("65-512", "core_hours_65_to_512", "65–512 cores", 512),
    JobSize("513+", "core_hours_over_512", "over 512 cores", 1e300),
)
