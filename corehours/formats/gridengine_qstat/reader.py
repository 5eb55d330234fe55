"""Grid Engine's `qstat`, as text or XML: the jobs present at one instant."""

import re
from collections.abc import Sequence
from itertools import islice, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import markup, values
from corehours.formats.format import HEAD_BYTES, Chunk, Format, Reading, Refusal, no_boundary
from corehours.formats.gridengine_qstat import as_text, as_xml
from corehours.formats.gridengine_qstat.fields import ADVICE, COLUMNS, COMMAND, Listing
from corehours.formats.listings import refuse_listing
from corehours.formats.personal import Personal
from corehours.formats.text import is_prompt
from corehours.formats.tokens import Mask, from_numpy, sum_by
from corehours.problems import kinds
from corehours.tables import INSTANT, INTEGER, NUMBER

MOST_TASKS = 100_000_000  # in one row's ranges, which are counted and never expanded
MOST_SLOTS = 100_000_000

TABLE = as_text.HEADER.encode()
BY_QUEUE = rb"queuename +qtype "
SUMMARY = rb"CLUSTER QUEUE +CQLOAD "
XML = markup.DECLARATION + rb"<job_info[\s>]"
DETAILS = markup.DECLARATION + rb"<(?:detailed_job_info|unknown_jobs)[\s>]"
DETAILS_AS_TEXT = rb"={20,}\r?\njob_number: +\d"
REFUSED = {
    DETAILS: "this is qstat -xml -j, which describes chosen jobs and does not list the cluster's",
    DETAILS_AS_TEXT: "this is qstat -j, which describes chosen jobs and does not list the cluster's",
    BY_QUEUE: "this is qstat -f as text, whose jobs have no header",
    SUMMARY: "this is qstat -g c, which lists queues and no jobs",
    rb"HOSTNAME +ARCH |<qhost\b": "this is qhost, which lists hosts and no jobs",
}
NAMES = ("user_name", "project", "department")
TASK_RANGE = r"^(?P<first>\d{1,10})(?:-(?P<last>\d{1,10})(?::(?P<step>\d{1,10}))?)?$"
TYPES = {column.name: column.type for column in COLUMNS}


def read(*chunks: Chunk) -> Reading:
    reading = Reading()
    listing = _listing([chunk.text for chunk in chunks], reading)
    stamps = [chunk.stamp for chunk in chunks if chunk.stamp is not None]
    if len(stamps) < len(chunks):
        raise Refusal("the snapshot has no time; put one in the file's name, as in qstat-20240331T200000Z.xml")
    if listing:
        if len(chunks) > 1 and (listing.document_count != len(chunks) or (listing.documents != listing.files).any()):
            raise Refusal("these files do not hold one listing each")
        columns, faults = _typed(listing, chunks[0].zone)
        is_kept = reading.reject_faulty(listing.lines, faults)
        if reading.problems and not is_kept.any() and _lost_jobs(reading, b"".join(chunk.text for chunk in chunks)):
            return reading
        columns |= _unmasked(columns)
        columns["job_slots"] = _job_slots(columns, listing, is_kept)
        columns["snapshot_at"] = values.instants(np.array(stamps)[listing.files])
        columns["source_line"] = from_numpy(listing.lines)
        reading.records = values.rows_where(columns, is_kept)
        if listing.document_count > len(chunks):
            _warn_if_unlike(listing, reading)
    reading.covers = [(stamp, stamp) for stamp in stamps]
    return reading


def _listing(texts: Sequence[bytes], reading: Reading) -> Listing | None:
    """The jobs in qstat's output, be it text or XML.

    It is None for an idle cluster, of which qstat prints nothing at all.
    """
    head = texts[0][:HEAD_BYTES]
    if found := re.search(rb"^(?:(%b)|%b)" % (TABLE, XML), head, re.MULTILINE):
        return as_text.read(texts, reading) if found[1] else as_xml.read(texts, reading)
    for pattern, cause in REFUSED.items():
        refuse_listing(head, pattern, f"{cause}; {ADVICE}")
    for line in re.finditer(rb"\S.*", texts[0]):
        if not is_prompt(line[0]):
            shown = line[0][:80].decode(errors="ignore")
            raise Refusal(f"this is not qstat's list of jobs, but begins {shown!r}; {ADVICE}")
    return None


def _lost_jobs(reading: Reading, text: bytes) -> bool:
    """Whether any line with a problem is more than a shell prompt.

    A listing of which nothing could be read is no sign of an idle cluster.
    """
    lines = text.split(b"\n")
    return not all(is_prompt(lines[problem.line - 1]) for problem in reading.problems)


def _typed(listing: Listing, zone: str) -> tuple[dict[str, pa.Array], dict[str, Mask]]:
    """The columns, and which rows have each fault."""
    columns, faults = listing.text | listing.ready, {}
    for name, text in listing.text.items():
        if name not in listing.ready:
            columns[name] = _converted(text, TYPES[name], zone)
        faults[f"the job's {name} cannot be read"] = values.unread(text, columns[name])
    for name in ("job_number", "user_name", "state", "slots"):
        faults[f"the job has no {name}, or more than one"] = values.mask(columns[name].is_null())
    slots, tasks = values.floats(columns["slots"]), _task_counts(columns["tasks"])
    holds_slots = values.mask(columns["queue"].is_valid())
    is_running = values.mask(values.by_value(columns["state"], lambda each: pc.match_substring_regex(each, "[rt]")))
    columns["task_count"] = values.integer_column(tasks)
    return columns, faults | {
        "the job's state cannot be read": ~values.mask(pc.ascii_is_alpha(columns["state"])),
        "the job's slots are not credible": (slots < 0) | (slots > MOST_SLOTS),
        "the job's tasks cannot be read": np.isnan(tasks),
        f"the job has more tasks than the limit of {MOST_TASKS:,}": tasks > MOST_TASKS,
        "the job is running but names no queue": is_running & ~holds_slots,
        "the job names a queue for several tasks at once": holds_slots & (tasks > 1),
    }


def _unmasked(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """The names without the stars that Univa shows for other users' jobs, to an account that has no privilege."""
    names = [name for name in (*NAMES, "job_name", "job_class") if name in columns]
    is_stars = {name: values.mask(pc.equal(pc.ascii_ltrim(columns[name], "*"), "")) for name in names}
    is_masked = np.any([is_stars[name] for name in NAMES if name in columns], axis=0)
    return {name: values.only(columns[name], ~is_stars[name]) for name in names} | {"is_masked": from_numpy(is_masked)}


def _converted(text: pa.Array, kind: str, zone: str) -> pa.Array:
    if kind == INSTANT:
        # Some versions add a fraction of a second.
        text = pc.utf8_slice_codeunits(text, 0, 19)
        shown = values.wall_clock(text, "%Y-%m-%dT%H:%M:%S")
        if np.isnan(shown).sum() > text.null_count:
            shown = np.where(np.isnan(shown), values.wall_clock(text, "%m/%d/%YT%H:%M:%S"), shown)
        return values.instants(values.from_wall_clock(shown, zone))
    return values.integers(text) if kind == INTEGER else values.numbers(text) if kind == NUMBER else text


def _task_counts(tasks: pa.Array) -> values.Floats:
    counts = np.ones(len(tasks))
    is_list = values.mask(pc.invert(pc.ascii_is_decimal(tasks)))
    if is_list.any():
        ranges = pc.split_pattern(tasks.filter(from_numpy(is_list)), ",")
        first, last, step = (values.floats(each) for each in values.extract(ranges.values, TASK_RANGE).values())
        last, step = np.where(np.isnan(last), first, last), np.nan_to_num(step, nan=1)
        sizes = np.where((last >= first) & (step > 0), np.floor((last - first) / np.maximum(step, 1)) + 1, np.nan)
        counts[is_list] = sum_by(sizes, np.diff(ranges.offsets.to_numpy()))
    return counts


def _task_names(listing: Listing) -> pa.Array:
    return pc.binary_join_element_wise(listing.text["job_number"], listing.text["tasks"], ".", null_handling="replace")


def _job_slots(columns: dict[str, pa.Array], listing: Listing, is_kept: Mask) -> pa.Array:
    is_part = listing.is_per_queue & is_kept
    if not is_part.any():
        return columns["slots"]
    tasks = _task_names(listing).dictionary_encode().indices.to_numpy()
    _, groups = np.unique(listing.documents * len(tasks) + tasks, return_inverse=True)
    slots = values.floats(columns["slots"])
    return values.integer_column(np.where(is_part, np.bincount(groups, np.where(is_part, slots, 0))[groups], slots))


def _warn_if_unlike(listing: Listing, reading: Reading) -> None:
    cells = [listing.text[name] for name in ("state", "slots", "cpu_seconds") if name in listing.text]
    rows = pc.binary_join_element_wise(_task_names(listing), *cells, " ", null_handling="replace")
    contents = rows.dictionary_encode().indices.to_numpy()
    if len(np.unique(listing.documents * len(contents) + contents)) < len(np.unique(contents)) * listing.document_count:
        reading.warn([listing.lines[0]], kinds.LISTINGS_JOINED, str(listing.document_count))


def excerpt(lines: Sequence[str], index: int) -> Sequence[str]:
    below = islice(lines, index + 1, None)
    if "<job_list" in lines[index] and "</job_list>" not in lines[index]:
        return lines[index : index + 2 + len(list(takewhile(lambda line: "job_list" not in line, below)))]
    return [lines[index], *takewhile(re.compile(as_text.DETAIL).match, below)]


TEXT_ELEMENTS = r"full_job_name|predecessor_jobs_req|\w*(?:cwd|script\w*|path)"
PERSONAL = Personal(
    names=("user_name",),
    groups=("project", "department"),
    texts=("job_name",),
    mentions=("other_fields",),
    since=("submitted_at", "started_at", "snapshot_at"),
    keyed_text=rf"(?:<(?:{TEXT_ELEMENTS})>|Full jobname: +)(?P<value>[^<\r\n]*)",
    pieces=lambda line: (found.span() for found in re.finditer(rb"<job_list.*?</job_list>", line)),
)

FORMAT = Format(
    name="gridengine_qstat",
    personal=PERSONAL,
    scheduler="Grid Engine",
    evidence="snapshots",
    row="a job, or array task, in one snapshot of Grid Engine's qstat",
    columns=COLUMNS,
    read=read,
    sql=("gridengine_acct/consumables", "gridengine_qstat/spans", "gridengine_qstat/with_waits"),
    settings=("reader_settings",),
    opening=b"|".join((TABLE, BY_QUEUE, SUMMARY, XML, DETAILS, DETAILS_AS_TEXT)),
    group_by=("unix_group", "project", "department"),
    boundary=no_boundary,
    needs_stamp=lambda data: True,
    excerpt=excerpt,
    command=COMMAND,
)
