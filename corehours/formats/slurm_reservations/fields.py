"""The columns of a reservation."""

from corehours.formats import equipment
from corehours.tables import INTEGERS, TEXTS, Column, flags, instants, integers, numbers, texts

COLUMNS = (
    equipment.SLURM_CLUSTER,
    *texts(name="The reservation's name."),
    *integers(reservation_id="`ID`. A reservation that was changed has several rows with one id."),
    *instants(starts_at="`TimeStart`.", ends_at="`TimeEnd`, which may be in the future."),
    *texts(flags="`Flags`, joined by commas.", tres="`TRES`, as exported."),
    *flags(
        is_maintenance="It has the flag `MAINT`.",
        ignores_jobs="It has the flag `IGNORE_JOBS`, so other jobs may still have run on its nodes.",
    ),
    Column("nodes", TEXTS, "Its nodes, with ranges expanded."),
    Column("association_ids", INTEGERS, "The associations that may use it. Those that it only shuts out are left out."),
    *equipment.EQUIPMENT_COLUMNS,
    *numbers(unused_wall_seconds="`UnusedWall`: Slurm's own figure for the time that no job used."),
)
