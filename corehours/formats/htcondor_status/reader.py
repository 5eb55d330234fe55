"""`condor_status`: the machines of an HTCondor pool at one instant. One that is down is usually just missing."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, takewhile
from typing import Any

from corehours.formats import equipment, nodes
from corehours.formats.format import HEAD_BYTES, Reading, Refusal
from corehours.formats.htcondor_status import listings
from corehours.problems import kinds

ATTRIBUTES = (
    "Name,Machine,SlotType,State,Activity,Draining,DrainReason,Offline,Absent,"
    "Cpus,TotalSlotCpus,TotalSlotGPUs,TotalCpus,TotalGPUs,TotalMemory,GPUs_DeviceName,CUDADeviceName"
)
# Dynamic slots are most of a pool's, and say nothing that their partitionable slot does not.
COMMAND = ("condor_status", "-json", "-constraint", 'SlotType =!= "Dynamic"', "-attributes", ATTRIBUTES)

STATES = nodes.States(
    word=r"\w+",
    up=("Unclaimed", "Matched", "Claimed", "Preempting", "Backfill"),
    down=("Absent",),
    closed=("Owner", "Draining", "Drained", "Shutdown", "Delete"),
    asleep=("Offline",),
)
FLAGS = ("Draining", "Offline", "Absent")

# A job may have attributes of any name, so one name alone is no sign.
_SOON = rb"(?:[^\n]|\n(?!\[)){0,100000}?"
JSON = rb'\[\s{0,20}\{(?=%b"TotalCpus" ?:)(?=%b"Machine" ?:)' % (_SOON, _SOON)
LONG = (
    rb'AcceptedWhileDraining *=|Activity *= *"(?:Idle|Busy|Retiring|Suspended|Vacating|Killing|Benchmarking)"'
    rb'|SlotType *= *"(?:Static|Partitionable|Dynamic)"|TotalCpus *= *\d+\.0'
)
TABLE = rb"(?:Name +OpSys +Arch +State|Machine +Platform +Slots) "


def list_nodes(text: bytes, reading: Reading) -> nodes.Columns:
    head = text[:HEAD_BYTES]
    if re.search(b"^" + TABLE, head, re.MULTILINE):
        raise Refusal("this is condor_status's table, which has no count of each machine's cores")
    read = listings.from_json if re.search(rb"^\[\s*\{", head, re.MULTILINE) else listings.from_text
    # A slot that comes again is of another snapshot, and its machine is then listed twice.
    machines: dict[tuple[str, int], list[listings.Slot]] = defaultdict(list)
    repeats: dict[str, int] = defaultdict(int)
    for slot in read(text, reading):
        machine, state, name = (slot.attributes.get(key) for key in ("machine", "state", "name"))
        if not (isinstance(machine, str) and isinstance(state, str) and "totalcpus" in slot.attributes):
            reading.reject([slot.line], "the slot lacks Machine, State or TotalCpus", kinds.BAD_VALUE)
            continue
        repeats[str(name)] += name is not None
        machines[machine, repeats[str(name)]].append(slot)
    return nodes.as_columns([_machine(slots) for slots in machines.values()])


def _machine(slots: Sequence[listings.Slot]) -> nodes.Node:
    """One machine, from all its slots.

    It may run several startds, each with cores of its own. Their slots are named `slot1@STARTD`.
    """
    startds = defaultdict(list)
    for slot in slots:
        startds[re.sub(r"^[^@]*\d@(?=[^@]*$)|^[^@]*@(?=.*@)", "", str(slot.attributes.get("name", "")))].append(slot)
    return nodes.machine_of([_startd(each) for each in startds.values()])


def _in_slots(slots: Sequence[listings.Slot], resource: str, total: float | None) -> float | None:
    """How much of a resource a startd's slots offer, which may be less than the `total` that it has."""
    own = [told for _, told in slots if told.get("slottype") != "Dynamic"]
    sizes = [
        told.get(f"totalslot{resource}", told.get(resource) if told.get("slottype") == "Static" else None)
        for told in own
    ]
    if not total or not sizes or None in sizes:
        return total
    return min(total, sum(nodes.count(each) or 0 for each in sizes))


def _startd(slots: Sequence[listings.Slot]) -> nodes.Node:
    def first(*names: str) -> Any:
        told = (slot.attributes.get(name) for name in names for slot in slots)
        return next((each for each in told if each is not None), None)

    words = {slot.attributes["state"] for slot in slots}
    flags = {flag for flag in FLAGS for slot in slots if slot.attributes.get(flag.lower()) is True}
    used, gpus = _used_cores(slots), _in_slots(slots, "gpus", nodes.count(first("totalgpus")))
    model, reason = first("gpus_devicename", "cudadevicename"), first("drainreason")
    # A slot that its owner holds closes only itself. An ad that is kept for a machine that has gone shows old jobs.
    has_jobs = used > 0 and "Offline" not in flags
    condition = STATES.condition(" ".join((words - {"Owner"} or words) | flags), has_jobs)
    cores = _in_slots(slots, "cpus", nodes.count(first("totalcpus")))
    closed = [told for _, told in slots if told["state"] == "Owner"] if condition == nodes.UP else []
    return nodes.Node(
        source_line=slots[0].line,
        node=slots[0].attributes["machine"],
        cores=math.nan if cores is None else cores,
        state=nodes.joined(words | flags),
        condition=condition,
        gpus=gpus,
        typed_gpus=equipment.typed_gpus([(model and str(model), gpus or 0)]),
        reason=str(reason) if reason else None,
        used_cores=used,
        memory_bytes=nodes.size_in_bytes(f"{first('totalmemory')}m"),
        out_condition=nodes.DOWN if closed else None,
        out_cores=sum(nodes.count(told.get("cpus", 1)) or 0 for told in closed) if closed else None,
    )


def _used_cores(slots: Sequence[listings.Slot]) -> float:
    """The cores that jobs hold in these slots. A partitionable slot's Cpus is what its dynamic slots have left."""
    totals: dict[str, float] = defaultdict(float)
    for _, told in slots:
        kind, cpus = str(told.get("slottype")), nodes.count(told.get("cpus", 1)) or 0
        if kind == "Partitionable":
            totals[kind] += (nodes.count(told.get("totalslotcpus")) or cpus) - cpus
        elif told["state"] in ("Claimed", "Preempting"):
            totals[kind] += cpus
    return max(totals.pop("Partitionable", 0), totals.pop("Dynamic", 0)) + sum(totals.values())


def excerpt(lines: Sequence[str], index: int) -> Sequence[str]:
    """The lines to show of a slot: of its hundreds of attributes, those that are read."""
    slot = takewhile(lambda line: line.rstrip(",") not in ("", "}"), islice(lines, index + 1, None))
    return [lines[index], *filter(re.compile(rf'\s*"?(?:{ATTRIBUTES.replace(",", "|")})\b').match, slot)]


FORMAT = nodes.node_format(
    list_nodes,
    name="htcondor_status",
    scheduler="HTCondor",
    row="a machine in one snapshot of condor_status",
    opening=b"|".join((JSON, LONG, TABLE)),
    excerpt=excerpt,
    omits_down_nodes=True,
    command=COMMAND,
)
