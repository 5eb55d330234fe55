"""Writes the jobs and steps of `sacct --json` as the text that sacct's columns would hold."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from corehours.formats.format import Reading
from corehours.formats.slurm_sacct.fields import NO_VALUE
from corehours.formats.slurm_sacct.layout import Layout
from corehours.formats.tokens import Indices

Entry = dict[str, Any]

JOB_TEXTS = {
    **{"Cluster": "cluster", "Partition": "partition", "QOS": "qos", "Account": "account", "Group": "group"},
    **{"User": "user", "WCKey": "wckey/wckey", "Reservation": "reservation/name", "NodeList": "nodes"},
    **{"JobName": "name", "WorkDir": "working_directory", "Constraints": "constraints", "Comment": "comment/job"},
}
CPU_TIMES = {"TotalCPU": "time/total", "UserCPU": "time/user", "SystemCPU": "time/system"}
TITLES = (
    *("JobID", "JobIDRaw", "Submit", "Eligible", "Start", "End", "ElapsedRaw", "Suspended", "TimelimitRaw", "State"),
    *("ExitCode", "NNodes", "ReqCPUS", "ReqTRES", "AllocTRES", "MaxRSS", "TRESUsageInTot", "ConsumedEnergyRaw"),
    *(*JOB_TEXTS, *CPU_TIMES),
)
LAYOUT = Layout(TITLES, b"", is_escaped=True)
FIRST_NAMED_STEP = 0xFFFFFFF0  # `batch`, `extern` and the like have numbers from here on


def split(jobs: Iterable[tuple[int, Entry]], reading: Reading) -> tuple[dict[str, pa.Array], Indices]:
    """Each column's text by its lower-case name, and the records' lines. Steps have their job's line."""
    rows: list[Entry] = []
    lines: list[int] = []
    for line, job in jobs:
        try:
            rows += list(_rows(job))
        except (TypeError, AttributeError):
            reading.reject([line], "the job's steps or TRES are not laid out as sacct writes them")
        lines += [line] * (len(rows) - len(lines))
    columns = {title.lower(): pa.array([_cell(row.get(title)) for row in rows], pa.string()) for title in TITLES}
    return columns, np.array(lines, np.int64)


def _cell(value: object) -> bytes | None:
    return None if value is None else str(value).encode(errors="backslashreplace") or None


def _rows(job: Entry) -> Iterator[Entry]:
    steps = job.get("steps") or []
    job_id, raw_id = _job_id(job), _number(job, "job_id")
    yield {
        **_shared_fields(job),
        **{title: _text(job, path) for title, path in JOB_TEXTS.items()},
        # Some versions leave a job's own totals at zero.
        **{
            title: _duration(max(_seconds(job, path), sum(_seconds(step, path) for step in steps)))
            for title, path in CPU_TIMES.items()
        },
        "JobID": job_id,
        "JobIDRaw": raw_id,
        "Submit": _number(job, "time/submission") or "Unknown",
        "Eligible": _number(job, "time/eligible") or "Unknown",
        "Start": _start(job) or "Unknown",
        "TimelimitRaw": _number(job, "time/limit"),
        "NNodes": _number(job, "allocation_nodes"),
        "ReqCPUS": _number(job, "required/CPUs"),
        "ReqTRES": _tres(job, "tres/requested"),
    }
    for step in steps:
        started, name = _number(step, "time/start") or "Unknown", _step_name(step)
        yield {
            **_shared_fields(step),
            **{title: _duration(_seconds(step, path)) for title, path in CPU_TIMES.items()},
            "JobID": f"{job_id}.{name}",
            "JobIDRaw": f"{raw_id}.{name}",
            "Cluster": _text(job, "cluster"),
            "Submit": _number(step, "time/start") or _number(job, "time/submission") or "Unknown",
            "Start": started,
            "NNodes": _number(step, "nodes/count"),
            "NodeList": _text(step, "nodes/range"),
            "JobName": _text(step, "step/name"),
            "MaxRSS": _counts(step, "tres/requested/max").get("mem"),  # despite the name, what the step used
            "TRESUsageInTot": _usage(step),
            "ConsumedEnergyRaw": _number(step, "statistics/energy/consumed"),
        }


def _shared_fields(entry: Entry) -> Entry:
    state = _at(entry, "state/current") or entry.get("state")
    code = _number(entry, "exit_code/return_code")
    signal = _number(entry, "exit_code/signal/id") or _number(entry, "exit_code/signal/signal_id")
    return {
        "End": _number(entry, "time/end") or "Unknown",
        "ElapsedRaw": _number(entry, "time/elapsed"),
        "Suspended": _duration(_number(entry, "time/suspended") or 0),
        "State": _state(state if isinstance(state, list) else [state]),
        "ExitCode": f"{code or 0}:{signal or 0}" if code is not None or signal else None,
        "AllocTRES": _tres(entry, "tres/allocated"),
    }


def _state(words: list[Any]) -> str | None:
    """The one word that sacct's State column would show.

    Later versions list a state and its flags, and the column shows some flags in place of the state.
    """
    names = [word for word in words if isinstance(word, str)]
    return next(iter([name for name in names if name in ("RESIZING", "REQUEUED", "REVOKED")] or names), None)


def _start(job: Entry) -> int | None:
    """When the job really started. Slurm 21.08 can give the time at which it began to wait instead."""
    start, end, elapsed = (_number(job, f"time/{name}") for name in ("start", "end", "elapsed"))
    if start and end and elapsed and start in (_number(job, "time/submission"), _number(job, "time/eligible")):
        return max(start, end - elapsed - (_number(job, "time/suspended") or 0))
    is_old = isinstance(_at(job, "state/current"), str)
    if start and elapsed and is_old and start in (_number(job, "time/submission"), _number(job, "time/eligible")):
        return min(filter(None, (_number(step, "time/start") for step in job.get("steps") or [])), default=start)
    return start


def _job_id(job: Entry) -> str:
    if array := _number(job, "array/job_id"):
        if (task := _number(job, "array/task_id")) is not None:
            return f"{array}_{task}"
        if re.fullmatch(r"[\d,:%-]+", tasks := _text(job, "array/task") or ""):
            return f"{array}_[{tasks}]"
    if (leader := _number(job, "het/job_id")) and (offset := _number(job, "het/job_offset")) is not None:
        return f"{leader}+{offset}"
    return str(_number(job, "job_id"))


def _step_name(step: Entry) -> str:
    found = _at(step, "step/id")
    name = str(found.get("step_id") if isinstance(found, dict) else found).rpartition(".")[2]
    is_named = found is None or (name.isdecimal() and int(name) >= FIRST_NAMED_STEP)
    return str(_at(step, "step/name")) if is_named else name


def _at(entry: Any, path: str) -> Any:
    for key in path.split("/"):
        entry = entry.get(key) if isinstance(entry, dict) else None
    return entry


def _text(entry: Entry, path: str) -> str | None:
    found = _at(entry, path)
    return found if isinstance(found, str) else None


def _number(entry: Entry, path: str) -> int | None:
    """The whole number at a path in the JSON, or None if it is not set.

    From 23.02 on, many numbers are wrapped in an object that says whether they are set.
    """
    found = _at(entry, path)
    if isinstance(found, dict):
        found = found.get("number") if found.get("set") and not found.get("infinite") else None
    return found if isinstance(found, int) and 0 <= found < 2**62 and found not in NO_VALUE else None


def _seconds(entry: Entry, path: str) -> float:
    return (_number(entry, f"{path}/seconds") or 0) + (_number(entry, f"{path}/microseconds") or 0) / 1e6


def _duration(seconds: float) -> str:
    return f"{seconds // 60:.0f}:{seconds % 60:06.3f}"


def _count(entry: Entry) -> float | None:
    """The count of one TRES entry, which for billing weights may be a fraction."""
    count = entry.get("count")
    return count if isinstance(count, float) and 0 <= count < 1e15 else _number(entry, "count")


def _counts(entry: Entry, path: str) -> dict[str, float]:
    return {
        "/".join(filter(None, (each.get("type"), each.get("name")))): count
        for each in _at(entry, path) or []
        if (count := _count(each)) is not None
    }


def _tres(entry: Entry, path: str) -> str:
    return ",".join(f"{name}={count}{'M' * (name == 'mem')}" for name, count in _counts(entry, path).items())


def _usage(step: Entry) -> str:
    """A step's usage as the column `TRESUsageInTot` would have it.

    In the JSON, memory is in bytes, and CPU time in milliseconds.
    """
    counts = _counts(step, "tres/requested/total")
    return ",".join(f"{name}={_duration(count / 1000) if name == 'cpu' else count}" for name, count in counts.items())
