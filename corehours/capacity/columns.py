"""Columns of the tables that say what was installed, down and reserved."""

from corehours.tables import CLUSTER, SOURCE, TEXTS, Column, flags, instants, numbers, texts

STRETCH = instants(started_at="Where it begins.", ended_at="Where it ends.")
EQUIPMENT = (
    *numbers(cores="Cores; null in a configured outage of everything.", gpus="GPUs, where known."),
    *texts(typed_gpus="GPUs by type, as `a100=4,v100=2`."),
)
CAPACITY_SPAN = (
    CLUSTER,
    *texts(
        node="The machine; null for the cluster as a whole.",
        kind="`installed`, `down`, `planned_down`, `reserved` or `asleep`.",
        reason="Why, or the reservation's name.",
    ),
    *(*STRETCH, *EQUIPMENT),
    *flags(
        is_estimate="It comes from snapshots, or its end is not yet known.",
        is_whole_cluster="The outage takes every queue and GPU.",
        ignores_jobs="Jobs that were running on the reserved node could go on.",
    ),
    Column("accounts", TEXTS, "Those that the reservation is for."),
    *texts(origin="`configuration`, `scheduler`, or `data` (Moab's profiles, SWF's header)."),
    *SOURCE,
)
