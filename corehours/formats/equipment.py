"""The cores and GPUs of a machine or of a cluster, as every capacity format gives them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from corehours.tables import TEXT, Column, numbers, texts

if TYPE_CHECKING:
    import pyarrow as pa

SLURM_CLUSTER = Column("slurm_cluster", TEXT, "`Cluster`: Slurm's own name for the cluster.")
EQUIPMENT_COLUMNS = (
    *numbers(
        cores="Cores, as the scheduler counts them.",
        gpus="GPUs of all types; null if the scheduler does not say.",
    ),
    *texts(typed_gpus="GPUs by type, as `a100=4,v100=2`; null if no type is named."),
)

TRES = re.compile(r"(?:^|,)(cpu|gres/gpu)(?::([^=,]+))?=(\d{1,12}(?:\.\d+)?)([KM]?)(?=,|$)")
MULTIPLES = {"": 1, "K": 2**10, "M": 2**20}


class Equipment(NamedTuple):
    cores: float | None = None
    gpus: float | None = None
    typed_gpus: str | None = None


def typed_gpus(counts: Iterable[tuple[str | None, float]]) -> str | None:
    totals: dict[str, float] = defaultdict(float)
    for name, count in counts:
        if name and count:
            totals[re.sub("[,=]", " ", name.lower())] += count
    return ",".join(f"{name}={count:.12g}" for name, count in sorted(totals.items())) or None


def add_typed_gpus(lists: Iterable[str | None]) -> str | None:
    entries = (entry.partition("=") for each in lists if each for entry in each.split(","))
    return typed_gpus((name, float(count)) for name, _, count in entries)


def from_tres(tres: str) -> Equipment:
    """The cores and GPUs in a Slurm TRES string. `gres/gpu` is the total, which entries with a type only break down."""
    entries = [(name, kind, float(amount) * MULTIPLES[unit]) for name, kind, amount, unit in TRES.findall(tres)]
    totals = {name: amount for name, kind, amount in entries if not kind}
    typed = [(kind, amount) for name, kind, amount in entries if kind]
    gpus = totals.get("gres/gpu", sum(amount for _, amount in typed) if typed else None)
    return Equipment(totals.get("cpu"), gpus, typed_gpus(typed))


def columns_from(text: "pa.Array", convert: Callable[[str], Equipment]) -> dict[str, "pa.Array"]:
    """The columns of cores and GPUs, from a column of text.

    Each different value is converted once: a cluster has few kinds of machine.
    """
    import pyarrow as pa  # late: declaring the ledger's tables needs no Arrow

    schema = pa.struct([(column.name, column.arrow_type) for column in EQUIPMENT_COLUMNS])
    encoded = text.dictionary_encode()
    kinds = pa.array([convert(each) for each in encoded.dictionary.to_pylist()], schema)
    return dict(zip(Equipment._fields, kinds.take(encoded.indices).flatten(), strict=True))
