"""`pbsnodes`: the nodes of PBS Pro, OpenPBS or Torque at one instant."""

import re
from collections import defaultdict
from collections.abc import Iterable

from corehours.formats import equipment, markup, nodes
from corehours.formats.format import HEAD_BYTES, Reading
from corehours.formats.pbs_nodes import listings

VARIOUS = "<various>"  # without -v, for any value in which a machine's vnodes differ
IN_MAINTENANCE = "in-maintenance-reservation"
STATES = nodes.States(
    word=r"[\w-]+",
    up=(
        *("free", "busy", "job-busy", "job-exclusive", "job-sharing", "resv-exclusive", "reserve", "time-shared"),
        *("provisioning", "wait-provisioning", "various"),
    ),
    down=("down", "state-unknown", "unknown", "stale", "unresolvable"),
    closed=("offline", "maintenance"),
    planned=(IN_MAINTENANCE,),
    asleep=("sleep", "standby", "suspend", "hibernate", "shutdown"),
    silent=("down", "state-unknown", "unknown"),
)
JSON = rb'\{\s*"timestamp"\s*:\s*(\d{9,10})\s*,\s*"pbs_version"[^{}]{0,1000}"nodes"\s*:'
XML = markup.DECLARATION + rb"<Data>\s*<Node>"
TEXT = rb"\S+ *\r?\n\s+(?:Mom|state) = \S"
AVAILABLE = "resources_available."
GPU_TYPES = ("gpu_type", "gputype", "gpu_model")  # each site defines its own resource


def own_time(text: bytes) -> float | None:
    found = re.search(JSON, text[:HEAD_BYTES])
    return float(found[1]) if found else None


def list_nodes(text: bytes, reading: Reading) -> nodes.Columns:
    entries: Iterable[listings.Entry]
    if re.search(XML, text[:HEAD_BYTES]):
        entries = listings.from_xml(text, reading)
    else:
        entries = listings.from_json(text, reading) if own_time(text) else listings.from_text(text, reading)
    # A vnode that comes again is of another snapshot, and its machine is then listed twice.
    machines: dict[tuple[str | None, int], list[nodes.Node]] = defaultdict(list)
    repeats: dict[str | None, int] = defaultdict(int)
    for entry in entries:
        vnode = _vnode(entry)
        repeats[entry.name] += 1
        machines[vnode.node, repeats[entry.name]].append(vnode)
    return nodes.as_columns([nodes.machine_of(vnodes) for vnodes in machines.values()])


def _vnode(entry: listings.Entry) -> nodes.Node:
    told = {name.lower(): value for name, value in entry.attributes.items() if value != VARIOUS or name == "state"}

    def amount(resource: str, in_torque: str) -> float | None:
        value = told.get(AVAILABLE + resource, told.get(in_torque))
        return 0 if value and value.startswith("@") else nodes.count(value)  # another vnode's, and counted there

    state, power = told.get("state"), told.get("power_state", "Running")
    state = state if not state or power == "Running" else f"{state},{power}"
    # `resv` also lists those to come. A maintenance reservation's id begins with M.
    reservations = re.findall(r"[^,\s'\[\]]+", told.get("resv", ""))
    is_serviced = "resv-exclusive" in (state or "") and {name[0] for name in reservations} == {"M"}
    gpus = amount("ngpus", "gpus") or 0
    gpu_type = next(filter(None, (told.get(AVAILABLE + name) for name in GPU_TYPES)), None)
    memory = told.get(AVAILABLE + "mem") or "".join(re.findall(r"\bphysmem=(\w+)", told.get("status", "")))
    return nodes.Node(
        source_line=entry.line,
        node=told.get(AVAILABLE + "host", entry.name),
        cores=amount("ncpus", "np"),
        state=state,
        condition=STATES.condition(f"{state.lower()} {IN_MAINTENANCE * is_serviced}", "jobs" in entry.attributes)
        if state
        else None,
        gpus=gpus,
        typed_gpus=equipment.typed_gpus([(gpu_type, gpus)]),
        queues=nodes.joined(re.split(r"[,\s]+", told.get("queue") or told.get(AVAILABLE + "qlist", ""))),
        reason=told.get("comment") or told.get("note"),
        used_cores=nodes.count(told.get("resources_assigned.ncpus")),
        memory_bytes=nodes.size_in_bytes(memory),
        gpus_by_resource=_gpus_by_resource(told, gpus) if gpus > 0 else None,
    )


def _gpus_by_resource(told: dict[str, str], gpus: float) -> dict[str, str]:
    """A vnode's GPUs by type, for each resource that might name the type.

    A reader does not know the site's `gpu_type_resource`.
    """
    resources = {name.removeprefix(AVAILABLE): value for name, value in told.items() if name.startswith(AVAILABLE)}
    return {
        name: equipment.typed_gpus([(value, gpus)]) or ""
        for name, value in resources.items()
        if name not in ("host", "vnode", "mem", "vmem", "ncpus", "ngpus", "arch")
    }


FORMAT = nodes.node_format(
    list_nodes,
    own_time=own_time,
    name="pbs_nodes",
    scheduler="PBS",
    row="a machine in one snapshot of pbsnodes",
    opening=b"|".join((JSON, XML, TEXT)),
    excerpt=nodes.with_indented_lines,
    command=("pbsnodes", "-av", "-F", "json"),
)
