"""The parsed table's columns, the keys they come from, and how their values are read."""

import pyarrow as pa

from corehours.formats import values
from corehours.tables import INSTANT, INTEGER, NUMBER, TEXT, TEXT_MAP, Column, flags, instants, integers, texts

# By PBS's key for each.
KEYED = {
    key: Column(name, kind, f"`{key}`: {meaning}")
    for key, name, kind, meaning in (
        ("user", "user_name", TEXT, "who the job ran as."),
        ("group", "unix_group", TEXT, "the Unix group it ran as."),
        ("account", "account", TEXT, "from `qsub -A`."),
        ("project", "project", TEXT, "PBS Pro's project."),
        ("jobname", "job_name", TEXT, "the job's name."),
        ("queue", "queue", TEXT, "the queue it ran in."),
        ("owner", "owner", TEXT, "who submitted it, and from where."),
        ("exec_host", "exec_host", TEXT, "hosts and core indices, as logged."),
        ("exec_vnode", "exec_vnode", TEXT, "what PBS Pro assigned on each vnode."),
        ("Resource_List.nodes", "requested_nodes", TEXT, "Torque's request."),
        ("Resource_List.select", "requested_select", TEXT, "PBS Pro's request."),
        ("ctime", "submitted_at", INSTANT, "when the job was created."),
        ("qtime", "queued_at", INSTANT, "when it entered this queue."),
        ("etime", "eligible_at", INSTANT, "when it could first have started."),
        (
            "start",
            "started_at",
            INSTANT,
            "null if it never started. For a `z` record, its stamp less the wall time used.",
        ),
        ("end", "ended_at", INSTANT, "the end of this run."),
        (
            "Exit_status",
            "exit_status",
            INTEGER,
            "negative values are the server's own, and differ between Torque and PBS Pro.",
        ),
        ("session", "session", INTEGER, "the session id on the first host."),
        ("run_count", "run_count", INTEGER, "PBS Pro's attempt number."),
        ("start_count", "start_count", INTEGER, "Torque's attempt number."),
        ("total_execution_slots", "total_execution_slots", INTEGER, "Torque's count of cores."),
        ("Resource_List.ncpus", "requested_ncpus", INTEGER, "the job's total in PBS Pro; not to be trusted in Torque."),
        ("Resource_List.ngpus", "requested_ngpus", INTEGER, "the job's total."),
        ("Resource_List.nodect", "requested_nodect", INTEGER, "nodes or chunks."),
        ("Resource_List.walltime", "requested_walltime_seconds", NUMBER, "the limit."),
        (
            "resources_used.walltime",
            "used_walltime_seconds",
            NUMBER,
            "can be paused or scaled, so hours seldom use it.",
        ),
        ("resources_used.cput", "used_cpu_seconds", NUMBER, "CPU time consumed."),
        ("Resource_List.mem", "requested_mem_bytes", INTEGER, "memory requested."),
        ("resources_used.mem", "used_mem_bytes", INTEGER, "peak resident memory."),
        ("resources_used.vmem", "used_vmem_bytes", INTEGER, "peak virtual memory."),
    )
}

COLUMNS = (
    *instants(logged_at="The line's stamp, read in the cluster's zone. Only suspensions are timed by it."),
    *texts(
        record_type="`E` ended, `R` requeued, `S` started, `z` suspended, `r` resumed, `T` restarted, `e` shrunk.",
        job_id="As logged. Reruns share one.",
    ),
    *KEYED.values(),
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


def typed(text: pa.Array, column: Column) -> pa.Array:
    if column.type == INSTANT:
        return values.instants(values.floats(values.integers(text)))
    if column.type == NUMBER:  # a duration, in plain seconds or as `H:MM:SS`: one Torque record can have both
        return values.by_value(text, lambda each: values.number_column(values.durations(each)))
    if column.type == INTEGER:
        return values.sizes(text) if column.name.endswith("_bytes") else values.integers(text)
    return text
