"""The one model of a snapshot of nodes. A reader lists the machines, and says what its scheduler's states mean."""

import math
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice, takewhile
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.equipment import EQUIPMENT_COLUMNS, add_typed_gpus
from corehours.formats.format import CAPACITY, Chunk, Format, Reading, Refusal, no_boundary
from corehours.formats.tokens import Mask, from_numpy
from corehours.months import HOUR
from corehours.problems import kinds
from corehours.tables import INSTANT, TEXT_MAP, Column, integers, numbers, texts

UP, DRAINING, ASLEEP, PLANNED_DOWN, DOWN = "up", "draining", "asleep", "planned_down", "down"
MOST_CORES = 10_000_000
CUT_OFF = "the snapshot is cut off, so none of it is used"

SNAPSHOT_AT = Column("snapshot_at", INSTANT, "When the snapshot was taken.")
NODE_COLUMNS = (
    SNAPSHOT_AT,
    *texts(node="The machine's name."),
    *EQUIPMENT_COLUMNS,
    *texts(
        state="Its state, in the scheduler's words.",
        condition="`up`, even if full; `draining` if closed to new work while jobs still run; `asleep` if switched off "
        "until a job needs it; `down`; `planned_down`.",
        out_condition="`down`, `planned_down` or `asleep`, if only a part of it is, such as a vnode.",
        queues="The queues that may use it, sorted and joined by commas; null if not told.",
        reason="Why it is in that state.",
    ),
    *numbers(used_cores="Cores that jobs hold.", out_cores="Cores of the part that is out.", out_gpus="Its GPUs."),
    *integers(memory_bytes="Its memory."),
    Column("gpus_by_resource", TEXT_MAP, "PBS: what `typed_gpus` would be, by each resource that might name the type."),
)


@dataclass(frozen=True)
class States:
    """What the words of a scheduler's states mean. A state may have several."""

    word: str  # a pattern
    up: Collection[str]
    down: Collection[str]
    closed: Collection[str]  # to new work: draining while jobs run, and then down
    planned: Collection[str] = ()  # the same, and then planned down
    asleep: Collection[str] = ()  # switched off to save power, and woken for a job
    stays_off: Collection[str] = ()  # if asleep, it is no part of the cluster
    booting: Collection[str] = ()
    silent: Collection[str] = ()  # those of `down` that are to be expected of a node that sleeps or boots

    def condition(self, state: str, has_jobs: bool) -> str | None:
        """The condition, such as up or down, that a scheduler's state means. It is None if no word is known."""
        words = set(re.findall(self.word, state))
        if not words.isdisjoint({*self.asleep, *self.booting}):
            return self._switched_off(words.difference(self.silent), has_jobs)
        is_planned = not words.isdisjoint(self.planned)
        is_closed = is_planned or not words.isdisjoint(self.closed)
        if not words.isdisjoint(self.down) or (is_closed and not has_jobs):
            return PLANNED_DOWN if is_planned else DOWN
        return DRAINING if is_closed else None if words.isdisjoint(self.up) else UP

    def _switched_off(self, words: set[str], has_jobs: bool) -> str:
        is_closed = not words.isdisjoint({*self.down, *self.closed, *self.planned})
        if has_jobs:
            return DRAINING if is_closed else UP
        if not words.isdisjoint(self.booting):
            return PLANNED_DOWN if is_closed else UP
        return PLANNED_DOWN if is_closed or not words.isdisjoint(self.stays_off) else ASLEEP

    def conditions(self, states: pa.Array, has_jobs: pa.Array) -> pa.Array:
        def given(jobs: bool) -> pa.Array:
            return by_text(states, lambda state: self.condition(state, jobs))

        return pc.if_else(has_jobs, given(True), given(False))


class Node(NamedTuple):
    """One machine in a snapshot, for readers that go machine by machine. A count that cannot be read is NaN."""

    source_line: int
    node: str | None
    cores: float | None
    state: str | None
    condition: str | None
    gpus: float | None = None
    typed_gpus: str | None = None
    queues: str | None = None
    reason: str | None = None
    used_cores: float | None = None
    memory_bytes: int | None = None
    out_condition: str | None = None
    out_cores: float | None = None
    out_gpus: float | None = None
    gpus_by_resource: dict[str, str] | None = None


Columns = dict[str, pa.Array]  # the fields of `Node`
ListNodes = Callable[[bytes, Reading], Columns]


def as_columns(nodes: Sequence[Node]) -> Columns:
    types = {column.name: column.arrow_type for column in NODE_COLUMNS} | {"source_line": pa.int64()}
    return {name: pa.array([getattr(node, name) for node in nodes], types[name]) for name in Node._fields}


def by_text(text: pa.Array, convert: Callable[[str], str | None]) -> pa.Array:
    return values.by_value(text, lambda each: pa.array(map(convert, each.to_pylist()), pa.string()))


def joined(names: Iterable[str]) -> str | None:
    return ",".join(sorted(set(names) - {""})) or None


def best(conditions: Iterable[str | None]) -> str | None:
    """The most usable of these conditions. An unknown state is taken to be up, so it is second only to that."""
    return min(conditions, key=[UP, None, DRAINING, ASLEEP, PLANNED_DOWN, DOWN].index)


def machine_of(parts: Sequence[Node]) -> Node:
    """A machine that is listed in parts, of which some may be out of use."""
    if len(parts) == 1:
        return parts[0]
    working = [part for part in parts if part.cores] or parts
    condition = best(part.condition for part in working)
    out = [part for part in working if part.condition != condition and part.condition in (ASLEEP, PLANNED_DOWN, DOWN)]
    resources = sorted({name for part in parts for name in part.gpus_by_resource or ()})

    def total(amounts: Iterable[float | None]) -> float | None:
        known = [each for each in amounts if each is not None]
        return sum(known) if known else None

    def words(lists: Iterable[str | None]) -> list[str]:
        return ",".join(filter(None, lists)).split(",")

    def typed_by(resource: str) -> str:
        return add_typed_gpus((part.gpus_by_resource or {}).get(resource) for part in parts) or ""

    return parts[0]._replace(
        cores=total(part.cores for part in parts),
        state=joined(words(part.state for part in working)),
        condition=condition,
        gpus=total(part.gpus for part in parts),
        typed_gpus=add_typed_gpus(part.typed_gpus for part in parts),
        queues=joined(words(part.queues for part in parts)),
        reason=next(filter(None, (part.reason for part in parts)), None),
        used_cores=total(part.used_cores for part in parts),
        memory_bytes=sum(part.memory_bytes or 0 for part in parts) or None,
        out_condition=best(part.condition for part in out) if out else None,
        out_cores=total(part.cores for part in out),
        out_gpus=total(part.gpus for part in out),
        gpus_by_resource={resource: typed_by(resource) for resource in resources} or None,
    )


def with_indented_lines(lines: Sequence[str], index: int) -> Sequence[str]:
    """An excerpt: the record that begins at this line."""
    depth = len(lines[index]) - len(lines[index].lstrip())
    return [lines[index], *takewhile(lambda line: line[: depth + 1].isspace(), islice(lines, index + 1, None))]


def time_of(chunk: Chunk) -> float:
    if chunk.stamp is None:
        raise Refusal("the snapshot has no time; put one in the file's name, as in nodes-20240331T200000Z.txt")
    return chunk.stamp


def count(value: object) -> float | None:
    """A scheduler's count as a number: None where it gives none, and NaN where it cannot be read."""
    return None if value is None or value == "-" else _count(str(value))


@lru_cache(maxsize=4096)  # most machines are alike
def _count(text: str) -> float:
    return float(text) if re.fullmatch(r"[0-9]{1,12}(\.[0-9]*)?", text) else math.nan


@lru_cache(maxsize=4096)
def size_in_bytes(text: str | None) -> int | None:
    found = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]*)?)([kmgt]?)b?", (text or "").lower())
    size = round(float(found[1]) * 1024 ** " kmgt".index(found[2] or " ")) if found else None
    return size if size and size < 2**62 else None


def node_format(
    list_nodes: ListNodes,
    *,
    command: tuple[str, ...],
    own_time: Callable[[bytes], float | None] = lambda text: None,
    **traits: Any,
) -> Format:
    return Format(
        evidence=CAPACITY,
        columns=NODE_COLUMNS,
        read=partial(_read, list_nodes, own_time, f"take it with: {shlex.join(command)}"),
        boundary=no_boundary,
        needs_stamp=lambda data: own_time(data) is None,
        command=command,
        rest_seconds=0.9 * HOUR,
        **traits,
    )


def _read(list_nodes: ListNodes, own_time: Callable[[bytes], float | None], advice: str, chunk: Chunk) -> Reading:
    """Reads one snapshot of nodes. One with no nodes is refused, since it would say that the whole cluster was gone."""
    at, reading = own_time(chunk.text) or time_of(chunk), Reading()
    if not chunk.text or chunk.text.isspace():
        raise Refusal("the snapshot is empty, so it is not used")
    try:
        columns = _sound_nodes(list_nodes(chunk.text, reading), reading)
    except Refusal as refusal:
        raise Refusal(f"{refusal}; {advice}") from None
    if not len(columns["node"]):
        cause = f" (line {reading.problems[0].line}: {reading.problems[0].message})" if reading.problems else ""
        raise Refusal(f"the snapshot lists no node that can be read{cause}; {advice}")
    columns = _once_each(columns, reading)
    _warn_of_unknowns(columns, reading)
    columns["condition"] = columns["condition"].fill_null(UP)
    reading.records = columns | {"snapshot_at": values.instants(np.full(len(columns["node"]), at))}
    reading.covers = [(at, at)]
    return reading


def _sound_nodes(columns: Columns, reading: Reading) -> Columns:
    def is_absurd(name: str) -> Mask:
        counts = values.floats(columns[name].fill_null(0))
        return ~((counts >= 0) & (counts <= MOST_CORES))

    faults = {
        "the node has no name": values.mask(columns["node"].is_null()),
        "the node's count of cores cannot be read": is_absurd("cores"),
        "the node's count of GPUs cannot be read": is_absurd("gpus"),
        "the node's count of cores in use cannot be read": is_absurd("used_cores"),
        "the node has no state": values.mask(pc.and_(columns["state"].is_null(), columns["condition"].is_null())),
    }
    return values.rows_where(columns, reading.reject_faulty(columns["source_line"].to_numpy(), faults))


def _warn_of_unknowns(columns: Columns, reading: Reading) -> None:
    """Warns, once for each snapshot, of an unknown state and of a node that is up but has no count of cores.

    A node that is down often has no size, and adds nothing to what is available.
    """
    lines = columns["source_line"].to_numpy()
    if columns["condition"].null_count:
        first = pc.index(columns["condition"].is_null(), True).as_py()
        state = columns["state"][first].as_py()[:80]
        reading.warn([lines[first]], kinds.NODE_STATE_UNKNOWN, repr(state))
    if columns["cores"].null_count:
        is_sizeless = values.mask(pc.and_(columns["cores"].is_null(), pc.equal(columns["condition"], UP)))
        reading.warn(lines[is_sizeless][:1], kinds.NODE_WITHOUT_CORES)


def _once_each(columns: Columns, reading: Reading) -> Columns:
    names = columns["node"].dictionary_encode()
    if len(names.dictionary) == len(names):
        return columns
    last = np.zeros(len(names.dictionary), np.int64)
    np.maximum.at(last, names.indices.to_numpy(), np.arange(len(names)))
    repeat = int(last[last != np.arange(len(last))].min())
    reading.warn([columns["source_line"][repeat].as_py()], kinds.NODES_REPEATED)
    reading.ignored += len(names) - len(last)
    return {name: column.take(from_numpy(np.sort(last))) for name, column in columns.items()}
