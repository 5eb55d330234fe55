"""Chooses, among the many keys that may tell, what each job held."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.pbs_acct import resources
from corehours.formats.pbs_acct.records import Pairs
from corehours.formats.tokens import Mask
from corehours.formats.values import Floats

TASKS = "Resource_Request_2.0"
GPU_COUNTS = ("Resource_List.ngpus", "Resource_List.gpus", "Resource_List.gpu")
CHUNK_LISTS = ("Resource_List.select", "Resource_List.nodes", "Resource_List.nodect", TASKS)


class Allocation(NamedTuple):
    columns: dict[str, pa.Array]
    has_whole_nodes: Mask  # only an S record tells
    is_understated: Mask  # a key gave less than was held, and was passed over


def held(columns: dict[str, pa.Array], pairs: Pairs) -> Allocation:
    """Each job's cores, GPUs and memory, from the first key that gives them: what was assigned, else a request."""

    def stated(key: str) -> Floats:
        return values.floats(values.integers(pairs.get(key)))

    listed, hosts, host_names = resources.exec_host(columns["exec_host"])
    vnodes = resources.exec_vnode(columns["exec_vnode"])
    selected = resources.chunk_request(columns["requested_select"], "ncpus", "mem")
    nodes = resources.chunk_request(resources.with_hosts_named(columns["requested_nodes"], host_names), "ppn", "mem")
    nodect = resources.chunk_request(pairs.get("Resource_List.nodect"), "ppn", "mem")  # some sites log chunks here
    tasks = resources.task_request(pairs.get(TASKS))
    procs = stated("Resource_List.procs")
    is_pro = values.mask(columns["exec_vnode"].is_valid()) | values.mask(columns["requested_select"].is_valid())

    # `n1/0*0` is written for jobs that did hold cores, and Torque counts its slots from the hosts, if it has any.
    listed, slots = _positive(listed), _positive(values.floats(columns["total_execution_slots"]))
    cores = np.where(
        is_pro,
        _first_known(vnodes.cores, values.floats(columns["requested_ncpus"]), listed),
        _first_known(slots, listed, nodes.cores, tasks.cores, procs),
    )

    # Torque writes a resource's value unquoted, so it can add keys. None may lower the cores of the hosts.
    # Its `develop` branch writes `n1/4` for four cores, which only the request tells from the fifth core.
    has_no_vnodes = values.mask(columns["exec_vnode"].is_null())
    least = np.fmax(listed, np.where(is_pro, np.nan, nodes.cores))
    lacks_cores = has_no_vnodes & (cores < least)
    cores = np.where(lacks_cores, least, cores)

    # A site may set one name for GPUs to 0 by default, and count them under another.
    exact = (vnodes.gpus, values.floats(columns["requested_ngpus"]), selected.gpus, nodes.gpus, tasks.gpus, nodect.gpus)
    loose = np.fmax(stated("Resource_List.gpus"), stated("Resource_List.gpu"))
    # In Torque, a count outside the chunks may be for the job, for each node or for each of its `procs`.
    is_spread = (_first_known(hosts, values.floats(columns["requested_nodect"])) > 1) | (procs > 1)
    gpus = _first_known(
        *map(_positive, (*exact, np.where(is_spread & ~is_pro, np.nan, loose))),
        np.where(asks_for_gpus(pairs), np.nan, _first_known(*exact, loose)),
    )
    in_chunks = np.fmax(nodes.gpus, tasks.gpus)
    lacks_gpus = has_no_vnodes & (gpus < in_chunks)
    gpus = np.where(lacks_gpus, in_chunks, gpus)

    memory = _first_known(
        *(_positive(vnodes.memory_bytes), values.floats(columns["requested_mem_bytes"]), selected.memory_bytes),
        *(tasks.memory_bytes, values.floats(values.sizes(pairs.get("Resource_List.pmem"))) * cores),
    )

    asked = resources.Amounts(cores, gpus, _positive(memory))
    assigned_memory = values.floats(values.sizes(pairs.get("resource_assigned.mem")))
    assigned = _positive(
        np.array([stated("resource_assigned.ncpus"), stated("resource_assigned.ngpus"), assigned_memory])
    )
    # A node can be set to be exclusive whatever the job asks for.
    has_more = (assigned > np.nan_to_num(asked)).any(axis=0)
    is_exclusive = values.mask(pc.match_substring(pairs.get("Resource_List.place"), "excl"))
    counts = resources.Amounts(*np.fmax(asked, assigned))._asdict() | {"hosts": hosts}
    found = {name: values.integer_column(each) for name, each in counts.items()} | {"host_names": host_names}
    return Allocation(found, has_more | is_exclusive, lacks_cores | lacks_gpus)


def asks_for_gpus(pairs: Pairs) -> Mask:
    patterns = dict.fromkeys(GPU_COUNTS, f"^{resources.SOME}") | dict.fromkeys(CHUNK_LISTS, resources.ASKS_FOR_GPUS)
    asks = np.zeros(pairs.count, bool)
    for key, pattern in patterns.items():
        asks |= values.matches(pairs.get(key), pattern)
    return asks


def _first_known(*amounts: Floats) -> Floats:
    known: Floats = np.select([~np.isnan(each) for each in amounts], amounts, np.nan)
    return known


def _positive(amounts: Floats) -> Floats:
    return np.where(amounts > 0, amounts, np.nan)
