"""The parsed table's columns, and how those that stand alone are read."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.slurm_sacct.records import DURATION
from corehours.formats.tokens import sum_by
from corehours.tables import TEXT_MAP, Column, flags, instants, integers, numbers, texts

COLUMNS = (
    *texts(
        job_id="`JobID`: `4`, array task `5_1`, tasks not started `5_[2-9]`, component `32+0`, or step `4.batch`.",
        job_id_raw="`JobIDRaw`: the number that each array task and component has for itself.",
    ),
    *flags(
        is_step="A step inside the job above it. Steps are never counted.",
        may_be_step="Counted as a job, but it may be step 0 of another row, in an export that was saved again.",
        opens_export="The first job below a header.",
        lists_eligible="The export has `Eligible`, so a job without one never became eligible.",
        has_free_text="The export has unescaped text that users choose, so the record may be part of such text.",
    ),
    *integers(layout_digest="The same for exports that have the same columns."),
    *integers(job_index="Numbers the job records of one `source_segment`. A step has its job's, if that is there."),
    *texts(
        slurm_cluster="`Cluster`: Slurm's own name for the cluster.",
        partition="Partition.",
        qos="Quality of service.",
        account="The account charged.",
        unix_group="`Group`.",
        user_name="`User`; null on steps.",
        wckey="`WCKey`, without the `*` that marks a default. It is the job's `project`.",
        reservation="The reservation that it ran in.",
    ),
    *integers(gid="Numeric group id.", uid="Numeric user id."),
    *instants(
        submitted_at="`Submit`; for a later attempt, when the job was requeued or resized.",
        eligible_at="`Eligible`: when it could first have started.",
        started_at="`Start`; null if the job never held cores.",
        ended_at="`End`; null while pending or running.",
    ),
    *integers(
        submit_slack_seconds="How much later `Submit` may have been, in an hour that a clock change repeats; else 0.",
        run_slack_seconds="The same for `Start` and `End` together.",
        elapsed_seconds="`ElapsedRaw` or `Elapsed`: time held, without suspensions. Null if the export does not tell.",
        suspended_seconds="Time suspended.",
        time_limit_seconds="`Timelimit` or `TimelimitRaw`; null if unlimited or the partition's.",
    ),
    *texts(state="The first word of `State`."),
    *integers(
        cancelled_by_uid="Who cancelled the job.",
        exit_code="The first part of `ExitCode`. A cancelled job can show 0.",
        exit_signal="Its second part.",
        nodes="`NNodes`, else those in `AllocTRES`.",
        cpus="`NCPUS`, `AllocCPUS` or those in `AllocTRES`, over all nodes; the request if the job never started.",
        req_cpus="`ReqCPUS`, else those in `ReqTRES`.",
        req_gpus="GPUs in `ReqTRES`, else in `AllocGRES`; null if they list none.",
        gpus="GPUs in `AllocTRES`, else in `AllocGRES`; null if they list none.",
        cpu_time_raw_seconds="`CPUTimeRAW`: CPUs × time held, not time computing.",
    ),
    *numbers(
        billing="The site's weighted charge in `AllocTRES`. Hours are not scaled by it.",
        total_cpu_seconds="CPU time: `TotalCPU`, else its parts, else from `TRESUsageInTot`; null if not measured.",
        user_cpu_seconds="Its part in user mode.",
        system_cpu_seconds="Its part in the kernel.",
        energy_joules="`ConsumedEnergyRaw`, else `ConsumedEnergy` or `energy` in `AllocTRES`; null if not measured.",
    ),
    *integers(
        req_mem_bytes="`ReqMem`, else memory in `ReqTRES`, for the whole job.",
        alloc_mem_bytes="Memory in `AllocTRES`.",
        max_rss_bytes="`MaxRSS`: the peak resident size of one task; on steps only.",
        peak_memory_bytes="A step's `mem` in `TRESUsageInTot`, else its `MaxRSS`. A job has that of its largest step.",
    ),
    *texts(
        typed_gpus="GPUs by type in `AllocTRES`, else in `AllocGRES`, as `a100=1,v100=3`.",
        req_typed_gpus="Likewise in `ReqTRES`.",
        req_tres="Resources requested, as exported.",
        alloc_tres="Resources held, as exported.",
        node_list="Nodes, in Slurm's compressed form.",
        job_name="The job's or step's name.",
    ),
    Column("other_fields", TEXT_MAP, "Every other exported column that has a value, by its title."),
)

TYPED_GPUS = re.compile(r"(?:^|,)gres/gpu:([^,=]+)=(\d{1,9})(?=,|$)")
# 7696487 is Slurm's number for `gpu`, which some versions store in its place.
GPU_GRES = re.compile(r"(?:^|,)(?:gres[:/])?(?:gpu|7696487)(:[^:,(=]+)??(?:[:=](\d{1,9}))?(?:\([^)]*\))?(?=,|$)")
NAMES_GPUS = r"(?i)\b(?:gpu|7696487)\b"
NO_VALUE = (2**32 - 2, 2**32 - 1)  # Slurm's words for "not set" and "infinite"
MOST_JOULES = 1e15  # their 64-bit forms lie above

AS_TEXT = {
    **{name: name for name in ("partition", "qos", "account", "reservation")},
    **{"jobid": "job_id", "jobidraw": "job_id_raw", "cluster": "slurm_cluster", "group": "unix_group"},
    **{"user": "user_name", "reqtres": "req_tres", "alloctres": "alloc_tres", "jobname": "job_name"},
}


def seconds(text: pa.Array) -> pa.Array:
    def convert(each: pa.Array) -> pa.Array:
        return values.number_column(
            values.durations(values.only(each, pc.match_substring_regex(each, f"^{DURATION}$")))
        )

    return values.by_value(text, convert)


def whole_seconds(text: pa.Array) -> pa.Array:
    return values.integer_column(values.floats(seconds(text)))


CONVERTED: dict[str, tuple[str, Callable[[pa.Array], pa.Array]]] = {
    "gid": ("gid", values.integers),
    "uid": ("uid", values.integers),
    "suspended": ("suspended_seconds", whole_seconds),
    "nnodes": ("nodes", values.sizes),
    "reqcpus": ("req_cpus", values.sizes),
    "cputimeraw": ("cpu_time_raw_seconds", values.integers),
    "totalcpu": ("total_cpu_seconds", seconds),
    "usercpu": ("user_cpu_seconds", seconds),
    "systemcpu": ("system_cpu_seconds", seconds),
    "maxrss": ("max_rss_bytes", values.sizes),
}


def parts(text: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """The pattern's named groups, as `values.extract` gives them, but matched once for each different value."""
    encoded = text.dictionary_encode()
    return {name: part.take(encoded.indices) for name, part in values.extract(encoded.dictionary, pattern).items()}


def resources(tres: pa.Array) -> dict[str, values.Floats]:
    """The amount of each resource in TRES strings.

    `gres/gpu` is the total, which entries with a type only break down.
    """
    encoded = tres.dictionary_encode(null_encoding="encode")
    lists = pc.split_pattern(encoded.dictionary.fill_null(""), ",")
    counts = np.diff(lists.offsets.to_numpy())
    entries = parts(lists.values, r"^(?P<name>[^:=]+:?)[^=]*=(?P<amount>.*)$")
    amounts = values.floats(pc.coalesce(values.numbers(entries["amount"]), values.sizes(entries["amount"])))

    def total(name: str) -> values.Floats:
        is_it = values.mask(pc.equal(entries["name"], name))
        found = np.where(sum_by(is_it, counts) > 0, sum_by(np.where(is_it, amounts, 0), counts), np.nan)
        return found[np.asarray(encoded.indices, np.int64)]

    found = {name: total(name) for name in ("cpu", "node", "mem", "billing", "energy", "gres/gpu")}
    return found | {"gres/gpu": np.where(np.isnan(found["gres/gpu"]), total("gres/gpu:"), found["gres/gpu"])}


def gres_as_tres(gres: pa.Array) -> pa.Array:
    """The GPUs in lists of GRES such as `gpu:v100:2,mic:1`, written as TRES. One with no count is one GPU."""

    def of_list(text: str) -> str | None:
        return ",".join(f"gres/gpu{kind}={count or 1}" for kind, count in GPU_GRES.findall(text.lower())) or None

    return values.by_value(gres, lambda each: pa.array(map(of_list, each.to_pylist()), pa.string()))


def typed_gpus(tres: pa.Array) -> pa.Array:
    def of_list(text: str) -> str | None:
        counts: Counter[str] = Counter()
        for name, count in TYPED_GPUS.findall(text.lower()):
            counts[name] += int(count)
        return ",".join(f"{name}={count}" for name, count in sorted(counts.items()) if count) or None

    def convert(each: pa.Array) -> pa.Array:
        typed = values.only(each, pc.match_substring(each, "gres/gpu:"))
        return pa.array([text and of_list(text) for text in typed.to_pylist()], pa.string())

    return values.by_value(tres, convert)


def joules(raw: pa.Array, rounded: pa.Array, in_tres: values.Floats) -> pa.Array:
    """Each record's energy in joules: from `ConsumedEnergyRaw`, else from TRES, else from `ConsumedEnergy`.

    Unlike sizes, the last steps by 1000.
    """
    found = parts(rounded, r"^(?P<amount>[\d.]+)(?P<prefix>[KMGTP]?)$")
    power = pc.index_in(found["prefix"], pa.array(list("KMGTP"))).fill_null(-1).to_numpy() + 1
    energy = np.full(len(raw), np.nan)
    for each in (
        values.floats(values.numbers(found["amount"])) * 1000.0**power,
        in_tres,
        values.floats(values.numbers(raw)),
    ):
        energy = np.where((each > 0) & (each < MOST_JOULES) & ~np.isin(each, NO_VALUE), each, energy)
    return values.number_column(energy)


def step_memory(usage: pa.Array, max_rss: values.Floats) -> values.Floats:
    """Each step's peak memory in bytes. `TRESUsageInTot` adds up the tasks, of which `MaxRSS` has only the largest."""
    total = values.floats(values.sizes(values.extract(usage, r"(?:^|,)mem=(?P<size>[^,]*)")["size"]))
    peak = np.fmax(total, max_rss)
    return np.where(peak > 0, peak, np.nan)


def requested_memory(text: pa.Array, cpus: values.Floats, nodes: values.Floats) -> pa.Array:
    """`ReqMem` in bytes for the whole job. Older versions add `c` for each CPU or `n` for each node."""
    found = parts(text, r"^(?P<size>[\d.]+[KMGTP]?)(?P<per>[cn]?)$")
    per_cpu, per_node = (values.mask(pc.equal(found["per"], letter)) for letter in "cn")
    return values.integer_column(
        values.floats(values.sizes(found["size"])) * np.select([per_cpu, per_node], [cpus, nodes], 1)
    )
