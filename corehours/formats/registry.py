"""Every format. A name here is also its folder of code, its folder under `raw/` and its parsed table."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from corehours.formats.format import Format

OF_USAGE = (
    "lsf_acct",
    "gridengine_acct",
    "gridengine_qstat",
    "htcondor_history",
    "htcondor_userprio",
    "moab_profile",
    "slurm_sacct",
    "pbs_acct",
    "swf",
    "job_table",
)
OF_NODES = ("slurm_nodes", "lsf_hosts", "gridengine_hosts", "pbs_nodes", "htcondor_status")
OF_CAPACITY = ("slurm_events", "slurm_reservations", "slurm_associations", *OF_NODES)
OF_STORAGE = ("storage_quotas",)
NAMES = OF_USAGE + OF_CAPACITY + OF_STORAGE


def load(name: str) -> "Format":
    """The format of this name. Readers are imported on demand, since they bring NumPy and Arrow with them."""
    found: Format = import_module(f"corehours.formats.{name}.reader").FORMAT
    return found


def formats(names: tuple[str, ...] = NAMES) -> list["Format"]:
    return [load(name) for name in names]


def detect(text: bytes) -> "Format | None":
    """The format whose output begins first in this text. In a tie, one of capacity: their openings say more."""
    starts = {name: load(name).begins_at(text) for name in NAMES}
    found = [(start, name in OF_USAGE, name) for name, start in starts.items() if start is not None]
    return load(min(found)[-1]) if found else None
