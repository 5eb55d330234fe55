"""Finds capacity that cannot be believed: exceeded by usage, disputed by another source, or listed only in part."""

from collections.abc import Iterator

from corehours.capacity.models import SIZE_CHECKS
from corehours.capacity.snapshots import node_snapshots
from corehours.health.findings import Finding, Health
from corehours.reports.utilization.models import GPU_UTILIZATION


def over_capacity(health: Health) -> Iterator[Finding]:
    for row in health.months:
        highest = max(row["utilization_pct"] or 0, row["gpu_utilization_pct"] or 0)
        is_stated = row["capacity_source"] != "data"
        if row["available_core_hours"] == 0 and row["core_hours"] > 0 and is_stated:
            state = "has usage but no available capacity"
        elif highest > 100 + 1e-9:
            state = f"is {highest:,.1f}% utilized"
        elif (row["idle_core_hours"] or 0) < -1e-6 and is_stated:
            state = f"is used and reserved beyond its capacity by {-row['idle_core_hours']:,.1f} core-hours"
        else:
            continue
        cluster, month = row["cluster"], row["month"]
        plainly = f"{cluster} is over 100% full, so its hours are too high or its capacity too low."
        yield Finding(f"{cluster} {month} {state}; check its capacity and downtime", (month,), cluster, plainly)


def disputed_sizes(health: Health) -> Iterator[Finding]:
    for row in health.store.rows(SIZE_CHECKS):
        if _differ(row["configured_cores"], row["scheduler_cores"], 0.02):
            sizes = "{configured_cores:,.0f} cores are configured, but the scheduler has {scheduler_cores:,.0f}"
            verdict = "the configuration is used"
        elif _differ(row["event_cores"], row["snapshot_cores"], 0.1):
            sizes = "Slurm's events give {event_cores:,.0f} cores, but its snapshots {snapshot_cores:,.0f}"
            verdict = "the events are used"
        else:
            continue
        yield Finding(
            f"{row['cluster']} {row['month']}: {sizes.format(**row)}; {verdict}", (row["month"],), row["cluster"]
        )


def _differ(used: float | None, other: float | None, most_share: float) -> bool:
    return used is not None and other is not None and abs(other - used) > most_share * used


def short_snapshots(health: Health) -> Iterator[Finding]:
    for cluster, snapshots in node_snapshots(health.store).items():
        for each in snapshots:
            if each.is_short:
                yield Finding(f"{cluster}: {each.file} lists under half of the nodes, so it is taken to be cut off")


def overfull_gpu_types(health: Health) -> Iterator[Finding]:
    for row in health.fetch("from gpu_utilization where utilization_pct > 100 + 1e-9 order by all", GPU_UTILIZATION):
        text = f"GPUs of type {row['gpu_type'] or '(none)'} are {row['utilization_pct']:,.1f}% utilized"
        yield Finding(f"{row['cluster']} {row['month']}: {text}", (row["month"],), row["cluster"])
