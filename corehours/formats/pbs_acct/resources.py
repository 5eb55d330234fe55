"""Counts cores, hosts, GPUs and memory in PBS's `+`-joined lists. NaN where a list is absent or cannot be read."""

import re
from collections.abc import Callable
from math import nan
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.hosts import distinct_hosts
from corehours.formats.tokens import sum_by
from corehours.formats.values import Floats

SLOTS = re.compile(r"\d{1,9}\*(\d{1,9})|(\d{1,9})(?:-(\d{1,9}))?", re.ASCII)
SOME = "[^0fF]"  # neither 0 nor false
ASKS_FOR_GPUS = f"(^|:)n?gpus?={SOME}"


class Amounts(NamedTuple):
    cores: Floats
    gpus: Floats
    memory_bytes: Floats


class Lists:
    """A column of `+`-joined lists.

    Whole lists seldom repeat but their items do, so each different item is read once.
    """

    def __init__(self, text: pa.Array) -> None:
        self.is_present = values.mask(text.is_valid())
        lists = pc.split_pattern(text, "+")
        self.counts = np.diff(lists.offsets.to_numpy()).astype(np.int64)
        encoded = lists.values.dictionary_encode()
        self.items, self.places = encoded.dictionary, encoded.indices

    def total(self, amounts: Floats) -> Floats:
        return np.where(self.is_present, sum_by(amounts[self.places.to_numpy()], self.counts), nan)

    def total_stated(self, amounts: Floats) -> Floats:
        """Each list's total of an amount that an item may leave out.

        An infinite one, which could not be read, spoils the total.
        """
        is_stated = self.total(np.isfinite(amounts).astype(np.float64)) > 0
        total = self.total(np.where(np.isnan(amounts), 0, amounts))
        return np.where(is_stated & np.isfinite(total), total, nan)

    def gpus(self) -> Floats:
        counts = np.fmax.reduce([self.number(f"(?:^|:){name}=") for name in ("ngpus", "gpus", "gpu")])
        asks = values.matches(self.items, f"(^|:)n?gpus={SOME}")  # `gpu=` may be a flag
        return np.where(asks & np.isnan(counts), np.inf, counts)

    def number(self, before: str) -> Floats:
        return values.floats(values.integers(values.extract(self.items, rf"{before}(?P<n>\d+)(?:[:)#]|$)")["n"]))

    def size(self, before: str) -> Floats:
        return values.floats(values.sizes(values.extract(self.items, rf"{before}(?P<n>[^:)#]+)")["n"]))


def exec_host(text: pa.Array) -> tuple[Floats, Floats, pa.Array]:
    """Cores, hosts and their names, from `n1/0+n1/1`, `n1/0-3,8` or `n1/0*16`."""
    lists = Lists(text)
    parts = pc.split_pattern(pc.binary_join_element_wise(lists.items, "", "/"), "/")
    slots = values.floats(values.by_value(pc.list_element(parts, 1), _each(_slots)))
    hosts, names = distinct_hosts(pc.list_element(parts, 0), lists.places.to_numpy(), lists.counts)
    return lists.total(slots), np.where(lists.is_present, hosts, nan), names


def _each(convert: Callable[[str], float]) -> Callable[[pa.Array], pa.Array]:
    return lambda text: pa.array([convert(each) for each in text.to_pylist()], pa.float64())


def _slots(indices: str) -> float:
    """The number of cores in a host's part of `exec_host`, such as `0-3,8`.

    A lone number is an index, so it is one core.
    """
    total = 0
    for part in indices.split(","):
        if not (found := SLOTS.fullmatch(part)):
            return nan
        stated, first, last = found.groups()
        if last and int(last) < int(first):
            return nan
        total += int(stated) if stated else int(last or first) - int(first) + 1
    return total


def exec_vnode(text: pa.Array) -> Amounts:
    """The cores, GPUs and memory in lists like `(n1:ncpus=16:mem=8gb)+(n2[0]:ncpus=8+n2[1]:ncpus=8:ngpus=1)`."""
    lists = Lists(text)
    each = (lists.number(":ncpus="), lists.gpus(), lists.size(":mem="))
    return Amounts(*map(lists.total_stated, each))


def chunk_request(text: pa.Array, cores_key: str, memory_key: str) -> Amounts:
    """The cores, GPUs and memory in requests like `2:ppn=8:gpus=1+n7:ppn=4`, or the like with other keys.

    A chunk with no count before it is one chunk.
    """
    lists = Lists(text)
    chunks = np.nan_to_num(lists.number("^"), nan=1)
    has_cores = values.mask(pc.match_substring(lists.items, f"{cores_key}="))
    return Amounts(
        lists.total(chunks * np.where(has_cores, lists.number(f"(?:^|:){cores_key}="), 1)),
        lists.total_stated(chunks * lists.gpus()),
        lists.total_stated(chunks * lists.size(f"(?:^|:){memory_key}=")),
    )


def with_hosts_named(requests: pa.Array, hosts: pa.Array) -> pa.Array:
    """The requests, with `host` put before each chunk's number that is really the name of one of the job's hosts.

    On a Cray, hosts are named by numbers. Torque tries a chunk's number as a name before it takes it for a count.
    """
    is_numbered = values.matches(hosts, r"(?:^|,)\d+(?:,|$)") & values.mask(requests.is_valid())
    if not is_numbered.any():
        return requests

    def named(both: str) -> str:
        request, _, names = both.rpartition(" ")
        held = names.split(",")
        chunks = [f"host{chunk}" if chunk.partition(":")[0] in held else chunk for chunk in request.split("+")]
        asked = sum(int(count) if (count := chunk.partition(":")[0]).isdecimal() else 1 for chunk in chunks)
        return "+".join(chunks) if asked >= len(held) else request

    both = values.only(pc.binary_join_element_wise(requests, hosts, " "), is_numbered)
    return pc.coalesce(
        values.by_value(both, lambda each: pa.array(map(named, each.to_pylist()), pa.string())), requests
    )


def task_request(text: pa.Array) -> Amounts:
    """The cores, GPUs and memory in Torque's requests like `-L tasks=2:lprocs=8:gpus=1:memory=4GB -L tasks=1`."""
    chunks = pc.replace_substring_regex(pc.replace_substring_regex(text, "^(-L )?tasks=", ""), " +-L tasks=", "+")
    return chunk_request(chunks, "lprocs", "memory")
