"""Types and checks the text of an export's columns."""

import string
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.format import Reading, Refusal
from corehours.formats.slurm_sacct import fields, layout, records, saved, times
from corehours.formats.tokens import Indices, Mask, as_map, from_numpy
from corehours.problems import kinds
from corehours.problems.kind import ProblemKind

TOLERANCE_SECONDS = 60
TYPED = (layout.KNOWN | set(fields.CONVERTED)) - {"tresusageintot", "allocgres"}
OPEN_STATES = ["PENDING", "RUNNING", "SUSPENDED"]
UNKNOWN_WITHOUT = {
    ("User",): "no User, so users are known by their UID at most",
    ("Account",): "no Account, so groups must come from users.csv or another `group_by`",
    ("Submit",): "no Submit, so waits are unknown",
    layout.ELAPSED: "no Elapsed, so running jobs have no hours yet, and a pause is charged unless Suspended gives it",
}


def _after_number_matches(ids: pa.Array, pattern: str) -> Mask:
    """Which ids hold a match after their number. What follows it has few different values."""
    endings = pc.ascii_ltrim(ids, string.digits)
    return values.mask(values.by_value(endings, lambda each: pc.match_substring_regex(each, pattern)))


class Export:
    """Types and checks the records under one header."""

    def __init__(self, text: dict[str, pa.Array], lines: Indices, found: layout.Layout, reading: Reading) -> None:
        self.text = defaultdict(lambda: pa.nulls(len(lines), pa.string()), text)  # a column not exported is null
        self.lines, self.layout, self.reading = lines, found, reading
        self.columns = {name: self.text[title] for title, name in fields.AS_TEXT.items()}
        self.ids = pc.coalesce(self.text["jobid"], self.text["jobidraw"])
        self.is_step = _after_number_matches(self.ids, r"\.[\w+]")
        self.has_job = ~self.is_step
        self.keep = np.ones(len(lines), bool)
        self.warnings: list[tuple[Mask, ProblemKind, str]] = []

    def warn_of_lacks(self, header_line: int) -> None:
        """Warns of what the export as a whole cannot tell, because it lacks columns or has only steps."""
        if len(self.lines) and self.is_step.all():
            self.reading.warn([header_line], kinds.STEPS_ALONE, layout.ADVICE)
            return
        lacks = [consequence for titles, consequence in UNKNOWN_WITHOUT.items() if not self.layout.has(*titles)]
        if not self.layout.has("Submit") and not self.layout.has("JobID"):
            lacks.append("no JobID, so an array task may count twice if another export of it has no JobIDRaw")
        if lacks:
            self.reading.warn([header_line], kinds.EXPORT_LACKS_FIELDS, "; ".join(lacks))

    def read(self, zone: str, jobs_above: int, *, is_below_header: bool) -> pa.RecordBatch:
        self._read_ids(jobs_above)
        self._read_plain_fields()
        self._read_resources()
        self._read_times(self.layout.zone or zone)
        self._read_gres()
        self._read_cpu_time()
        self._read_peak_memory()
        self._read_other_fields()
        for is_doubted, kind, detail in self.warnings:
            self.reading.warn(self.lines[is_doubted & self.keep & ~self.is_step], kind, detail)
        self.columns |= {
            "is_step": from_numpy(self.is_step),
            "may_be_step": self.text[saved.MAY_BE_STEP].cast(pa.bool_()),
            "lists_eligible": pa.repeat(self.layout.has("Eligible"), len(self.lines)),
            "has_free_text": pa.repeat(self.layout.has_free_text, len(self.lines)),
            "layout_digest": pa.repeat(self.layout.digest, len(self.lines)),
            "opens_export": from_numpy(self._first_job(self.keep) & is_below_header),
            "source_line": from_numpy(self.lines),
        }
        return pa.record_batch(values.rows_where(self.columns, self.keep))

    def _reject(self, rows: Mask, message: str) -> None:
        self.reading.reject(self.lines[rows & self.keep], message, kinds.BAD_VALUE)
        self.keep &= ~rows

    def _warn_once(self, rows: Mask, kind: ProblemKind) -> None:
        self.warnings.append((self._first_job(rows), kind, ""))

    def _first_job(self, among: Mask) -> Mask:
        jobs = among & self.keep & ~self.is_step
        first: Mask = jobs & (np.cumsum(jobs) == 1)
        return first

    def _number(self, name: str) -> values.Floats:
        return values.floats(self.columns[name])

    def _read_ids(self, jobs_above: int) -> None:
        for name in ("jobid", "jobidraw"):
            ids = self.text[name]
            has_number = values.mask(pc.and_(pc.greater_equal(ids, "0"), pc.less(ids, ":")))
            is_id = has_number & _after_number_matches(ids, f"^{records.AFTER_NUMBER}$")
            if (is_wrong := values.mask(ids.is_valid()) & ~is_id).any():
                self._reject(is_wrong, f"{self.layout.title(name)} is not a job id")
        self._reject(values.mask(self.ids.is_null()), "the record has no job id")
        # A step belongs to the job above it, unless that job's own line was lost.
        above = np.maximum.accumulate(np.where(self.is_step, 0, np.arange(len(self.lines))))
        jobs = pc.list_element(pc.split_pattern(self.ids, ".", max_splits=1), 0)
        self.has_job = values.mask(pc.equal(jobs, self.ids.take(from_numpy(above))))
        self.columns["job_index"] = from_numpy(jobs_above + np.cumsum(~self.is_step), self.has_job)

    def _read_plain_fields(self) -> None:
        for title, (name, convert) in fields.CONVERTED.items():
            self.columns[name] = convert(self.text[title])
            if (is_unread := values.unread(self.text[title], self.columns[name])).any():
                self.warnings.append((is_unread, kinds.VALUE_UNREAD, self.layout.title(title)))
        state = fields.parts(self.text["state"], r"^(?P<word>\S+)(?: by (?P<uid>\d+))?")
        exit_code = fields.parts(self.text["exitcode"], r"^(?P<code>\d+):(?P<signal>\d+)$")
        limit = values.floats(fields.whole_seconds(self.text["timelimit"]))
        limit = np.fmax(limit, values.floats(values.by_value(self.text["timelimitraw"], values.integers)) * 60)
        self.columns |= {
            "wckey": fields.parts(self.text["wckey"], r"(?s)^\*?(?P<name>.*)$")["name"],
            "state": state["word"],
            "cancelled_by_uid": values.integers(state["uid"]),
            "exit_code": values.integers(exit_code["code"]),
            "exit_signal": values.integers(exit_code["signal"]),
            "node_list": values.unless(self.text["nodelist"], "None assigned"),
            "time_limit_seconds": values.integer_column(limit),
        }

    def _read_resources(self) -> None:
        held, asked = fields.resources(self.text["alloctres"]), fields.resources(self.text["reqtres"])
        text = pc.coalesce(self.text["ncpus"], self.text["alloccpus"])
        cpus = values.floats(values.sizes(text))
        is_rounded = ~values.mask(pc.ascii_is_decimal(text))
        if self.layout.has("NCPUS", "AllocCPUS"):
            self._reject(~(cpus >= 0), "the count of CPUs cannot be read")
        cpus = np.where((is_rounded | (cpus == 0)) & (held["cpu"] > 0), held["cpu"], cpus)
        is_rounded &= (cpus >= 0) & ~(held["cpu"] > 0)
        self.warnings.append((is_rounded, kinds.CPUS_ROUNDED, ""))
        if not self.layout.has("NNodes"):
            self.columns["nodes"] = values.integer_column(held["node"])
        requested = fields.requested_memory(self.text["reqmem"], cpus, self._number("nodes"))
        if not self.layout.has("ReqMem"):
            requested = values.integer_column(asked["mem"])
        self.columns |= {
            "cpus": values.integer_column(cpus),
            "gpus": values.integer_column(held["gres/gpu"]),
            "typed_gpus": fields.typed_gpus(self.text["alloctres"]),
            "req_cpus": pc.coalesce(self.columns["req_cpus"], values.integer_column(asked["cpu"])),
            "req_gpus": values.integer_column(asked["gres/gpu"]),
            "req_typed_gpus": fields.typed_gpus(self.text["reqtres"]),
            "energy_joules": fields.joules(self.text["consumedenergyraw"], self.text["consumedenergy"], held["energy"]),
            "billing": values.number_column(held["billing"]),
            "alloc_mem_bytes": values.integer_column(held["mem"]),
            "req_mem_bytes": requested,
        }

    def _read_gres(self) -> None:
        """Takes from AllocGRES the GPUs that TRES lacks, as before Slurm 20.11. Warns of those that stay unknown."""
        if self.layout.has("AllocGRES"):
            tres = values.only(fields.gres_as_tres(self.text["allocgres"]), self.columns["gpus"].is_null())
            gpus, typed = values.integer_column(fields.resources(tres)["gres/gpu"]), fields.typed_gpus(tres)
            for name, found in {"gpus": gpus, "req_gpus": gpus, "typed_gpus": typed}.items():
                self.columns[name] = pc.coalesce(self.columns[name], found)
        titles = ("ReqGRES", "AllocGRES") if self.layout.has("AllocTRES") else ("ReqGRES", "AllocGRES", "ReqTRES")
        if texts := [self.text[title.lower()] for title in titles if self.layout.has(title)]:
            named = [values.matches(each, fields.NAMES_GPUS) & ~values.matches(each, "^[^,]*:0$") for each in texts]
            is_unknown = values.mask(pc.and_(self.columns["gpus"].is_null(), self.columns["started_at"].is_valid()))
            self._warn_once(np.any(named, axis=0) & is_unknown, kinds.EXPORT_LACKS_GPUS)

    def _read_instants(self, zone: str) -> list[times.Times]:
        read = {title: times.read(self.text[title.lower()], zone) for title in ("Submit", "Eligible", "Start", "End")}
        titles = [title for title in ("Submit", "Start", "End") if self.layout.has(title)]
        has_no_times = not (read[titles[0]].early > 0).any()
        if has_no_times and pc.match_substring_regex(self.text[titles[0].lower()], times.RELATIVE).true_count:
            raise Refusal(f"the times are relative, as SLURM_TIME_FORMAT=relative gives; {layout.ADVICE}")
        for title in titles:
            self._reject(read[title].is_unread, f"{title} is neither epoch seconds nor a time like 2024-03-31T12:00:00")
        if self.layout.has("Submit"):
            self._reject(np.isnan(read["Submit"].early) & ~self.is_step, "the job has no Submit time")
        return list(read.values())

    def _read_elapsed(self) -> values.Floats:
        elapsed = values.floats(values.integers(self.text["elapsedraw"]))
        if np.isnan(elapsed).any():
            elapsed = np.where(np.isnan(elapsed), values.floats(fields.whole_seconds(self.text["elapsed"])), elapsed)
        if not self.layout.has("Elapsed", "ElapsedRaw"):
            elapsed = self._number("cpu_time_raw_seconds") / np.fmax(self._number("cpus"), 1)
        if self.layout.has(*layout.ELAPSED):
            self._reject(~(elapsed >= 0), "Elapsed cannot be read")
        return elapsed

    def _read_times(self, zone: str) -> None:
        submit, eligible, start, end = self._read_instants(zone)
        elapsed, suspended = self._read_elapsed(), self._number("suspended_seconds")
        lasted = elapsed + np.nan_to_num(suspended)
        if not self.layout.has("Start"):
            start = end.moved(-lasted)
        if not self.layout.has("End"):
            is_open = values.mask(pc.is_in(self.columns["state"], pa.array(OPEN_STATES)))
            end = start.moved(np.where(is_open, np.nan, lasted))
        self._reject(np.isnan(start.early) & (elapsed > 0), "the job has an Elapsed time but no Start")
        starts, ends, slack = times.settle(submit.early, start, end, lasted)
        took_no_time = np.where(np.isnan(elapsed), ~(ends > starts), elapsed == 0)

        # A job that never ran can still show a Start.
        has_no_nodes = values.mask(pc.equal(self.text["nodelist"], "None assigned"))
        if "alloctres" in self.layout.names:
            has_no_nodes |= values.mask(pc.and_(self.text["alloctres"].is_null(), self.text["nodelist"].is_null()))
        is_pending = values.mask(pc.equal(self.columns["state"], "PENDING"))
        is_outside = (elapsed == 0) & (starts > ends)
        is_pending |= values.mask(pc.equal(self.columns["state"], "REVOKED"))
        starts = np.where(is_outside | (took_no_time & (has_no_nodes | is_pending)), np.nan, starts)

        is_running = values.mask(pc.equal(self.columns["state"], "RUNNING"))
        is_clipped = is_outside | (is_running & (ends > 0))
        jobs_starts = np.where(self.is_step, np.nan, starts)
        is_clipped |= times.clipped(np.fmax(submit.early, eligible.early), jobs_starts, ends, zone)
        self._warn_once(is_clipped, kinds.EXPORT_TRUNCATED)
        surplus = ends - starts - elapsed
        is_misfit = (surplus < -TOLERANCE_SECONDS) | (np.abs(surplus - suspended) > TOLERANCE_SECONDS)
        self.warnings.append((is_misfit & (ends >= starts), kinds.ELAPSED_MISFIT, ""))
        self.columns |= {
            "submitted_at": values.instants(submit.early),
            "eligible_at": values.instants(eligible.early),
            "started_at": values.instants(starts),
            "ended_at": values.instants(np.where(is_running, np.nan, ends)),
            "submit_slack_seconds": values.integer_column(np.nan_to_num(submit.late - submit.early)),
            "run_slack_seconds": values.integer_column(slack),
            "elapsed_seconds": values.integer_column(elapsed),
        }

    def _read_cpu_time(self) -> None:
        """Fills in the columns of CPU time, which stay null where it was not measured.

        sacct adds up the steps that have ended. Where none of them measured anything, its zero says nothing.
        """
        total = self._number("total_cpu_seconds")
        total = np.where(np.isnan(total), self._number("user_cpu_seconds") + self._number("system_cpu_seconds"), total)
        is_measured = (total > 0) | (self._number("max_rss_bytes") > 0)
        if self.layout.has("TRESUsageInTot"):
            # Slurm 25.05 can leave the time only there.
            is_lacking = self.is_step & ~(total > 0)
            usage = values.only(self.text["tresusageintot"], is_lacking)
            gathered = values.floats(fields.seconds(values.extract(usage, r"(?:^|,)cpu=(?P<time>[^,]*)")["time"]))
            is_measured |= values.matches(usage, "(?:cpu|mem)=[0:.-]*[1-9]")
            total = np.fmax(total, gathered)
            total = np.where(self._of_steps(gathered) > 0, np.fmax(total, self._of_steps(total)), total)
        has_ended = values.mask(self.columns["ended_at"].is_valid())
        is_known = (total > 0) | (has_ended & (is_measured | (self._of_steps(is_measured) > 0)))
        self.columns["total_cpu_seconds"] = values.number_column(np.where(is_known, total, np.nan))
        for name in ("user_cpu_seconds", "system_cpu_seconds"):
            self.columns[name] = values.only(self.columns[name], is_known)

    def _of_steps(self, amounts: values.Floats | Mask) -> values.Floats:
        """For each job, the sum over its steps; 0 in a step's own row."""
        sums = np.zeros(len(self.lines))
        if len(jobs := np.flatnonzero(~self.is_step)):
            sums[jobs] = np.add.reduceat(np.where(self.is_step & self.has_job, np.nan_to_num(amounts), 0.0), jobs)
        return sums

    def _read_peak_memory(self) -> None:
        peak = fields.step_memory(self.text["tresusageintot"], self._number("max_rss_bytes"))
        if len(jobs := np.flatnonzero(~self.is_step)):
            peak[jobs] = np.fmax.reduceat(np.where(self.has_job, peak, np.nan), jobs)
        self.columns["peak_memory_bytes"] = values.integer_column(peak)

    def _read_other_fields(self) -> None:
        names = [name for name in dict.fromkeys(self.layout.names) if name and name not in TYPED]
        cells = pa.concat_arrays([pa.array([], pa.string()), *(self.text[name] for name in names)])
        has_value = values.mask(cells.is_valid()).reshape(len(names), len(self.lines)).T
        rows, places = np.nonzero(has_value)
        keys = pa.array([self.layout.title(name) for name in names], pa.string()).take(from_numpy(places))
        items = cells.take(from_numpy(places * len(self.lines) + rows))
        self.columns["other_fields"] = as_map(keys, items, has_value.sum(axis=1))
