"""`qhost -q`, as XML or text: Grid Engine's hosts and their queues at one instant."""

import re

from corehours.formats import markup, nodes
from corehours.formats.format import HEAD_BYTES, Reading
from corehours.formats.gridengine_hosts import listings

# Of a queue on a host, one letter each.
STATES = nodes.States(word=".", up=tuple("aAP"), down=tuple("u"), closed=tuple("EdDsCco"))
SUBORDINATED = "S"  # suspended because another queue of the host is full
TABLE = rb"HOSTNAME +ARCH +NCPU\b"
XML = markup.DECLARATION + rb"<qhost[\s>]"


def list_nodes(text: bytes, reading: Reading) -> nodes.Columns:
    read = listings.from_xml if re.search(XML, text[:HEAD_BYTES]) else listings.from_text
    listed = list(read(text, reading))
    # Where queues are listed, a host without any can run no job.
    has_queues = any(host.queues for host in listed)
    hosts = [host for host in listed if host.name != "global" and (host.queues or not has_queues)]
    reading.ignored += len(listed) - len(hosts)
    return nodes.as_columns([_node(host) for host in hosts])


def _node(host: listings.Host) -> nodes.Node:
    used = sum(nodes.count(queue.used) or 0 for queue in host.queues) if host.queues else None
    cores, condition = _cores(host, used or 0), _condition(host, has_jobs=bool(used))
    # A queue that is closed offers only the slots that its jobs still hold.
    offered = sum(nodes.count(queue.slots if _is_open(queue) else queue.used) or 0 for queue in host.queues)
    is_partly_closed = condition == nodes.UP and host.queues and offered < (cores or 0)
    return nodes.Node(
        source_line=host.line,
        node=host.name,
        cores=cores,
        state=nodes.joined(queue.state for queue in host.queues),
        condition=condition,
        queues=nodes.joined(queue.name for queue in host.queues),
        used_cores=used,
        memory_bytes=nodes.size_in_bytes(host.memory),
        out_condition=nodes.DOWN if is_partly_closed else None,
        out_cores=(cores or 0) - offered if is_partly_closed else None,
    )


def _is_open(queue: listings.Queue) -> bool:
    return STATES.condition(queue.state, has_jobs=False) != nodes.DOWN


def _cores(host: listings.Host, used: float) -> float | None:
    """The cores that a host offers: its processors, up to the slots of its queues.

    Queues overlap, so their slots are only a limit: as on a host that has a slot for every second thread.
    """
    processors = nodes.count(host.processors)
    slots = [nodes.count(queue.slots) or 0 for queue in host.queues]
    if not slots:
        return processors
    most = max(slots) if processors is None else min(processors, sum(slots))
    free = nodes.count(host.free_slots)
    return min(most, free + used) if free is not None and free >= 0 else most


def _condition(host: listings.Host, has_jobs: bool) -> str | None:
    """A host's condition, which is that of its best queue."""
    if not host.queues:
        return nodes.DOWN if host.load == "-" else nodes.UP
    states = [queue.state.replace(SUBORDINATED, "") for queue in host.queues]
    return nodes.best(STATES.condition(state, has_jobs) if state else nodes.UP for state in states)


FORMAT = nodes.node_format(
    list_nodes,
    name="gridengine_hosts",
    scheduler="Grid Engine",
    row="a host in one snapshot of Grid Engine's qhost",
    opening=TABLE + b"|" + XML,
    excerpt=nodes.with_indented_lines,
    command=("qhost", "-q", "-F", "slots", "-xml"),
)
