"""qstat's XML. Once expat has found it well formed, its tags are cut out all at once, with no call for each job."""

import html
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import markup, values
from corehours.formats.format import Problem, Reading, Refusal
from corehours.formats.gridengine_qstat.fields import ADVICE, BY_ELEMENT, Listing
from corehours.formats.tokens import Buffer, Indices, Mask, as_map, from_numpy
from corehours.problems import kinds

JOB = re.compile(rb"<job_list\b(?:[^<]++|<(?!/?job_(?:list|info)\b|/?queue_info\b|/?Queue-List\b))*+(?:</job_list>)?")
NEEDED = {"JB_job_number", "JB_owner", "state", "queue_name", "slots", "tasks"}  # a column each, even if absent
SCOPES = {"hard_request": "", "master_hard_request": "master ", "slave_hard_request": "slave "}  # and keys' prefixes
FINISHED = r"""^job_list\s.*\bstate=["'](?:zombie|finished)"""
TAG = re.compile(r"""([^\s/]*)(?:.*?\bname=["']([^"']*))?""", re.DOTALL)


class Elements:
    """Every element of an XML text, in the order they open."""

    def __init__(self, text: bytes) -> None:
        self.buffer = buffer = Buffer(text)
        opens, closes = buffer.find("<"), buffer.find(">")
        if len(closes) != len(opens):
            closes = closes[np.searchsorted(closes, opens)]
        is_end = buffer.bytes[opens + 1] == ord("/")
        is_empty = buffer.bytes[closes - 1] == ord("/")
        depth_after = np.cumsum(np.where(is_end, -1, ~is_empty))
        if depth_after.max(initial=0) > markup.MOST_DEPTH:
            raise Refusal(markup.TOO_DEEP)
        following = np.append(opens[1:], len(text))
        self.outside = [
            (0, int(opens[0])),
            *zip(closes[depth_after == 0] + 1, following[depth_after == 0], strict=True),
        ]
        own = np.flatnonzero(~is_end)
        self.offsets, closes = opens[own], closes[own]
        self.depths = (depth_after + is_empty)[own]
        self._bounds = closes + 1, np.where(is_empty[own], closes + 1, following[own])
        tags = buffer.cut(self.offsets + 1, closes).dictionary_encode()
        self.kinds: Indices = tags.indices.to_numpy()
        self.written = tags.dictionary  # each kind of tag, with its attributes
        # For each kind of tag: its name, and its `name` attribute.
        self.tags = [(found[1], found[2]) for tag in tags.dictionary.to_pylist() if (found := TAG.match(tag))]

    def named(self, *names: str) -> Mask:
        return np.array([name in names for name, _ in self.tags], bool).take(self.kinds)

    def children(self, parents: Indices) -> Indices:
        """For each element, which of these is its parent; -1 if none."""
        found = np.full(len(self.kinds), -1)
        for depth in np.unique(self.depths[parents]):
            marks = np.full(len(self.kinds), -1)
            marks[parents] = np.arange(len(parents))
            latest = np.maximum.accumulate(np.where(self.depths <= depth, np.arange(len(marks)), 0))
            found = np.where(self.depths == depth + 1, marks[latest], found)
        return found

    def texts(self) -> pa.Array:
        texts = self.buffer.cut(*self._bounds)
        if b"&" in self.buffer.text:
            is_escaped = pc.match_substring(texts, "&").fill_null(False)
            plain = pa.array([html.unescape(each) for each in texts.filter(is_escaped).to_pylist()], pa.string())
            texts = pc.replace_with_mask(texts, is_escaped, plain)
        return values.unless(pc.ascii_trim_whitespace(texts), "")


def read(files: Sequence[bytes], reading: Reading) -> Listing:
    files = [_well_formed(markup.elements_only(text), reading) for text in files]
    elements = Elements(b"".join(files))
    ends = np.cumsum([len(text) for text in files])
    _refuse_other_layouts(elements, ends)
    _reject_strays(elements, reading)
    jobs = np.flatnonzero(elements.named("job_list"))
    owners, texts = elements.children(jobs), elements.texts()
    cells, is_read = _cells(elements, owners, texts, len(jobs))
    is_per_queue = _take_queues_from_lists(elements, jobs, texts, cells)
    _mark_finished(elements, jobs, cells)
    roots = np.flatnonzero(elements.depths == 1)
    return Listing(
        cells,
        _details(elements, owners, texts, is_read, len(jobs)),
        elements.buffer.line_of(elements.offsets[jobs]),
        np.searchsorted(ends, elements.offsets[jobs], side="right"),
        np.searchsorted(roots, jobs) - 1,
        len(roots),
        is_per_queue,
    )


def _well_formed(text: bytes, reading: Reading) -> bytes:
    """The XML with its damaged jobs blanked out and reported.

    Damage outside a job may hide any number of them, so the snapshot is then refused.
    """
    if b"<job_info" not in text:
        raise Refusal(f"the XML holds no list of jobs; {ADVICE}")
    if _fault_in(text) is None:
        return text
    kept, line, done = [], 1, 0
    for job in JOB.finditer(text):
        line += text.count(b"\n", done, job.start())
        fault = _fault_in(job[0])
        if fault:
            reading.problems.append(Problem(line, kinds.DAMAGED_RECORD, f"the job's XML is damaged ({fault[1]})"))
        kept += [text[done : job.start()], markup.blank(job[0]) if fault else job[0]]
        line, done = line + job[0].count(b"\n"), job.end()
    text = b"".join([*kept, text[done:]])
    if fault := _fault_in(text):
        raise Refusal(f"the snapshot is cut off or damaged at line {fault[0]} ({fault[1]}), so it is not used")
    return text


def _fault_in(text: bytes) -> tuple[int, str] | None:
    # These are well formed, but may hold a `<` that opens no tag.
    if (b"!" in text or b"?" in text) and (found := re.search(rb"<[!?]", text)):
        return text.count(b"\n", 0, found.start()) + 1, "markup that qstat does not write"
    return markup.fault_in(text)


def _refuse_other_layouts(elements: Elements, file_ends: Indices) -> None:
    names = {name for name, _ in elements.tags}
    if "cluster_queue_summary" in names:
        raise Refusal(f"this is qstat -g c, which lists queues and no jobs; {ADVICE}")
    if "master" in names:
        raise Refusal(f"this is qstat -g t, which lists a job once for each slot; {ADVICE}")
    running_lists = np.diff(np.searchsorted(elements.offsets[elements.named("queue_info")], file_ends), prepend=0)
    if not running_lists.all() or not elements.named("job_info")[elements.depths == 1].all():
        raise Refusal(f"the XML holds something other than a list of running jobs; {ADVICE}")


def _reject_strays(elements: Elements, reading: Reading) -> None:
    buffer = elements.buffer
    for start, end in elements.outside:
        offsets = [start + found.start() for found in re.finditer(rb"\S.*", buffer.text[start:end])]
        reading.reject(
            buffer.line_of(np.array(offsets, np.int64)), "the line is no part of qstat's XML", kinds.STRAY_LINE
        )


def _cells(elements: Elements, owners: Indices, texts: pa.Array, count: int) -> tuple[dict[str, pa.Array], Mask]:
    """The text of each job's fields, by column, and which elements these came from."""
    present = {name for name, _ in elements.tags} | NEEDED
    places = {element: place for place, element in enumerate(each for each in BY_ELEMENT if each in present)}
    columns = np.array([places.get(name, -1) for name, _ in elements.tags]).take(elements.kinds)
    is_read = (columns >= 0) & (owners >= 0)
    slots = columns[is_read] * count + owners[is_read]
    indices = np.zeros(len(places) * count, np.int64)
    indices[slots] = np.flatnonzero(is_read)
    # Two jobs run together repeat their fields. With no job number, they are rejected.
    cells = texts.take(from_numpy(indices, np.bincount(slots, minlength=len(indices)) == 1))
    return {BY_ELEMENT[element]: cells.slice(place * count, count) for element, place in places.items()}, is_read


def _take_queues_from_lists(elements: Elements, jobs: Indices, texts: pa.Array, cells: dict[str, pa.Array]) -> Mask:
    """Gives each job the queue instance that it is listed inside, as with `-f`, and returns which jobs are."""
    lists = np.flatnonzero(elements.named("Queue-List"))
    if not len(lists):
        return np.zeros(len(jobs), bool)
    parents = elements.children(lists)
    is_name = elements.named("name") & (parents >= 0)
    names = np.full(len(lists) + 1, -1)  # the last is for jobs in no list
    names[parents[is_name]] = np.flatnonzero(is_name)
    found = names[parents[jobs]]
    cells["queue"] = pc.coalesce(texts.take(from_numpy(found, found >= 0)), cells["queue"])
    return parents[jobs] >= 0


def _mark_finished(elements: Elements, jobs: Indices, cells: dict[str, pa.Array]) -> None:
    """Gives finished jobs the state `z`, as the text does. XML may show them as `qw`, and say so only in their tag."""
    is_finished = values.matches(elements.written, FINISHED)[elements.kinds[jobs]]
    if is_finished.any():
        cells["state"] = pc.if_else(from_numpy(is_finished), "z", cells["state"])
        cells["queue"] = values.only(cells["queue"], ~is_finished)


def _details(elements: Elements, owners: Indices, texts: pa.Array, is_read: Mask, count: int) -> dict[str, pa.Array]:
    def as_entries(is_entry: Mask, keys: list[str]) -> pa.Array:
        chosen = np.flatnonzero(is_entry)
        names = pa.array(keys, pa.string()).take(from_numpy(elements.kinds[chosen]))
        counts = np.bincount(owners[chosen], minlength=count)
        return as_map(names, texts.take(from_numpy(chosen)), counts)

    is_left = (owners >= 0) & ~is_read
    is_hard, is_granted = is_left & elements.named(*SCOPES), is_left & elements.named("granted_pe")
    attributes = [SCOPES.get(name, "") + (attribute or "") for name, attribute in elements.tags]
    granted = np.full(count, -1)
    granted[owners[is_granted]] = elements.kinds[is_granted]
    return {
        "hard_requests": as_entries(is_hard, attributes),
        "granted_pe": pa.array(attributes, pa.string()).take(from_numpy(granted, granted >= 0)),
        "other_fields": as_entries(is_left & ~is_hard, [" ".join(filter(None, tag)) for tag in elements.tags]),
    }
