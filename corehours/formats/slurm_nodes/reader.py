"""`scontrol show nodes`, as text or JSON: Slurm's nodes at one instant."""

import math
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import equipment, nodes, values
from corehours.formats.equipment import Equipment
from corehours.formats.format import HEAD_BYTES, MEBIBYTE, Reading, Refusal
from corehours.formats.slurm_nodes import as_json
from corehours.formats.slurm_nodes.pairs import Pairs
from corehours.formats.tokens import from_numpy

# Before version 21.08, most flags were one character after the base word.
STATES = nodes.States(
    word=r"[A-Z_]+|[*~$%#]",
    up=("IDLE", "MIXED", "ALLOCATED", "COMPLETING", "PLANNED", "RESERVED", "REBOOT"),
    down=("DOWN", "NOT_RESPONDING", "*", "INVALID_REG", "INVAL", "UNKNOWN", "ERROR"),
    closed=("DRAIN", "DRAINING", "DRAINED", "FAIL", "FAILING"),
    planned=("MAINTENANCE", "MAINT", "$", "FUTURE"),
    asleep=("POWERED_DOWN", "POWER", "~", "POWERING_DOWN", "%"),
    stays_off=("CLOUD",),
    booting=("POWERING_UP", "#"),
    silent=("NOT_RESPONDING", "*"),
)
GRES = re.compile(r"(?:^|,)gpu(?::([^:,]+))??(?::(\d{1,9}))?(?=,|$)")
REASON = r"^(?P<reason>.*?)\s*(?:\[[^\[\]]*@[^\[\]]*\]|\b(?:Comment|Extra|InstanceId|ReservationName)=|$)"
LATE_KEYS = (b" BootTime=", b" AllocTRES=", b" CurrentWatts=")


def list_nodes(text: bytes, reading: Reading) -> nodes.Columns:
    if re.search(b"^" + as_json.OPENING, text[:HEAD_BYTES], re.MULTILINE):
        return nodes.as_columns([_node(line, told) for line, told in as_json.entries(text, reading)])
    if b" NodeName=" in text or b"\tNodeName=" in text:  # as pasted
        text = re.sub(rb"(?m)^[ \t]+(?=NodeName=)", b"", text)
    pairs = Pairs(text, reading)
    if not len(pairs.lines):
        return nodes.as_columns([])
    state, used = pairs.word("State"), values.numbers(pairs.word("CPUAlloc"))
    _refuse_if_cut_off(text, pairs, state)
    cores = values.numbers(pc.coalesce(pairs.word("CPUEfctv"), pairs.word("CPUTot")))
    return _gpus(pairs) | {
        "source_line": from_numpy(pairs.lines),
        "node": pairs.names(),
        "cores": cores.fill_null(np.nan),
        "state": state,
        "condition": STATES.conditions(state, pc.greater(used, 0).fill_null(False)),
        "queues": nodes.by_text(values.unless(pairs.word("Partitions"), "(null)"), _sorted),
        "reason": values.extract(values.unless(pairs.rest_of_line("Reason"), "(null)"), REASON)["reason"],
        "used_cores": used,
        "memory_bytes": values.integer_column(values.floats(values.numbers(pairs.word("RealMemory"))) * MEBIBYTE),
    }


def _node(line: int, told: dict[str, Any]) -> nodes.Node:
    state = "+".join([*as_json.words(told.get("state")), *as_json.words(told.get("state_flags"))]).upper()
    used, cores = (
        as_json.number(told, "alloc_cpus"),
        as_json.number(told, "effective_cpus") or as_json.number(told, "cpus"),
    )
    held = _equipment(f"{str(told.get('gres') or '(null)').replace(' ', '')} {str(told.get('tres')).replace(' ', '')}")
    return nodes.Node(
        source_line=line,
        node=str(told["name"]) if told.get("name") else None,
        cores=math.nan if cores is None else cores,
        state=state or None,
        condition=STATES.condition(state, bool(used)),
        gpus=held.gpus,
        typed_gpus=held.typed_gpus,
        queues=nodes.joined(as_json.words(told.get("partitions"))),
        reason=str(told.get("reason") or "") or None,
        used_cores=used,
        memory_bytes=nodes.size_in_bytes(f"{as_json.number(told, 'real_memory')}m"),
    )


def _refuse_if_cut_off(text: bytes, pairs: Pairs, state: pa.Array) -> None:
    """Refuses a snapshot whose last record does not go on as far as its first does."""
    first, last = (text[pairs.starts[place] : pairs.ends[place]] for place in (0, -1))
    stray = text[pairs.ends[-1] :].strip()
    is_short = not state[-1].is_valid or any(key in first and key not in last for key in LATE_KEYS)
    if is_short or (stray and b"NodeName=".startswith(stray)):
        raise Refusal(nodes.CUT_OFF)


def _gpus(pairs: Pairs) -> nodes.Columns:
    """Each node's GPUs, from Gres and else from TRES, which lists only the GPUs and types that the site tracks."""
    both = pc.binary_join_element_wise(pairs.word("Gres"), pairs.word("CfgTRES"), " ", null_handling="replace")
    return equipment.columns_from(both, _equipment)


def _equipment(both: str) -> Equipment:
    gres, tres = both.split(" ")
    listed = [(kind, float(count or 1)) for kind, count in GRES.findall(re.sub(r"\(.*?\)|:no_consume", "", gres))]
    tracked = equipment.from_tres(tres)
    total = sum(count for _, count in listed) if gres else None
    return Equipment(None, total or tracked.gpus or total, equipment.typed_gpus(listed) or tracked.typed_gpus)


def _sorted(partitions: str) -> str | None:
    return nodes.joined(partitions.split(","))


FORMAT = nodes.node_format(
    list_nodes,
    name="slurm_nodes",
    scheduler="Slurm",
    row="a node in one snapshot of Slurm's scontrol",
    opening=rb"[ \t]*NodeName=\S+ .{0,200}?\s{1,20}CPUAlloc=|" + as_json.OPENING,
    excerpt=nodes.with_indented_lines,
    command=("scontrol", "--all", "--oneliner", "show", "nodes"),
    private_data=("nodes",),
)
