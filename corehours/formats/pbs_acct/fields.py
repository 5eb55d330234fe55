"""The parsed table's columns, the keys they come from, and how their values are read."""

from collections.abc import Callable

import pyarrow as pa

from corehours.formats import values
from corehours.tables import INSTANT, INTEGER, NUMBER, TEXT, TEXT_MAP, Column, flags, instants, integers, texts


def _instants(text: pa.Array) -> pa.Array:
    return values.instants(values.floats(values.integers(text)))


def _seconds(text: pa.Array) -> pa.Array:
    """Durations in seconds, from plain seconds or `H:MM:SS`: one Torque record can have both."""
    return values.by_value(text, lambda each: values.number_column(values.durations(each)))


def _keyed(kind: str, convert: Callable[[pa.Array], pa.Array], **meanings: tuple[str, str]) -> list["Keyed"]:
    return [(key, Column(name, kind, f"`{key}`: {meaning}"), convert) for name, (key, meaning) in meanings.items()]


Keyed = tuple[str, Column, Callable[[pa.Array], pa.Array]]
KEYED = [
    *_keyed(
        TEXT,
        lambda text: text,
        user_name=("user", "who the job ran as."),
        unix_group=("group", "the Unix group it ran as."),
        account=("account", "from `qsub -A`."),
        project=("project", "PBS Pro's project."),
        job_name=("jobname", "the job's name."),
        queue=("queue", "the queue it ran in."),
        owner=("owner", "who submitted it, and from where."),
        exec_host=("exec_host", "hosts and core indices, as logged."),
        exec_vnode=("exec_vnode", "what PBS Pro assigned on each vnode."),
        requested_nodes=("Resource_List.nodes", "Torque's request."),
        requested_select=("Resource_List.select", "PBS Pro's request."),
    ),
    *_keyed(
        INSTANT,
        _instants,
        submitted_at=("ctime", "when the job was created."),
        queued_at=("qtime", "when it entered this queue."),
        eligible_at=("etime", "when it could first have started."),
        started_at=("start", "null if it never started. For a `z` record, its stamp less the wall time used."),
        ended_at=("end", "the end of this run."),
    ),
    *_keyed(
        INTEGER,
        values.integers,
        exit_status=("Exit_status", "negative values are the server's own, and differ between Torque and PBS Pro."),
        session=("session", "the session id on the first host."),
        run_count=("run_count", "PBS Pro's attempt number."),
        start_count=("start_count", "Torque's attempt number."),
        total_execution_slots=("total_execution_slots", "Torque's count of cores."),
        requested_ncpus=("Resource_List.ncpus", "the job's total in PBS Pro; not to be trusted in Torque."),
        requested_ngpus=("Resource_List.ngpus", "the job's total."),
        requested_nodect=("Resource_List.nodect", "nodes or chunks."),
    ),
    *_keyed(
        NUMBER,
        _seconds,
        requested_walltime_seconds=("Resource_List.walltime", "the limit."),
        used_walltime_seconds=("resources_used.walltime", "can be paused or scaled, so hours seldom use it."),
        used_cpu_seconds=("resources_used.cput", "CPU time consumed."),
    ),
    *_keyed(
        INTEGER,
        values.sizes,
        requested_mem_bytes=("Resource_List.mem", "memory requested."),
        used_mem_bytes=("resources_used.mem", "peak resident memory."),
        used_vmem_bytes=("resources_used.vmem", "peak virtual memory."),
    ),
]

COLUMNS = (
    *instants(logged_at="The line's stamp, read in the cluster's zone. Only suspensions are timed by it."),
    *texts(
        record_type="`E` ended, `R` requeued, `S` started, `z` suspended, `r` resumed, `T` restarted, `e` shrunk.",
        job_id="As logged. Reruns share one.",
    ),
    *(column for _, column, _ in KEYED),
    *integers(
        cores="Cores held, from the best field present. An `S` record has those of its whole nodes.",
        hosts="Hosts in `exec_host`.",
        gpus="GPUs held, else requested.",
        memory_bytes="Memory held, else requested, by the whole job.",
    ),
    *texts(host_names="The different hosts in `exec_host`, with commas between."),
    *flags(is_detail="The record is no `E` or `R`, and only tells more about one."),
    *flags(has_whole_nodes="It is an `S` record that gives the size of whole nodes."),
    Column("other_fields", TEXT_MAP, "Every other key of the message."),
)
