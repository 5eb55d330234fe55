"""Cuts an export into fields. sacct escapes nothing, so free text can add delimiters and line breaks."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view

from corehours.formats import values
from corehours.formats.format import Reading
from corehours.formats.slurm_sacct.layout import CORES, ELAPSED, FREE_TEXT, JOB, KNOWN, MOST_FORGED_LINES, OWNER, Layout
from corehours.formats.text import is_prompt
from corehours.formats.tokens import Buffer, Indices, Mask
from corehours.problems import kinds

MOST_LINES = 500  # of one record
UNIT_SEPARATOR = "\x1f"  # stands in for a delimiter of several characters

AFTER_NUMBER = r"(?:_\d+|_\[[\d,:%.\-]*\]?|\+\d+)?(?:\.[\w+\-]+)?"
JOB_ID = rf"\d+{AFTER_NUMBER}"
DURATION = r"(?:\d+-)?\d+:\d\d(?::\d\d)?(?:\.\d+)?"
COUNT = r"\d+(?:\.\d+)?[KM]?"
INSTANT = r"\d{4}-\d\d-\d\dT[\d:+\-Z]+|\d+|Unknown|None"
SHAPES = {
    "": "",
    **dict.fromkeys(("jobid", "jobidraw"), JOB_ID),
    **dict.fromkeys(("submit", "eligible", "start", "end"), INSTANT),
    **dict.fromkeys(("elapsed", "suspended"), DURATION),
    **dict.fromkeys(("ncpus", "alloccpus", "nnodes"), COUNT),
    **dict.fromkeys(("uid", "gid", "elapsedraw", "cputimeraw"), r"\d*"),
    "state": r"[A-Z_]+(?: by \d+)?",
    **dict.fromkeys(("exitcode", "derivedexitcode"), r"(?:\d+:\d+)?"),
    **dict.fromkeys(("consumedenergyraw", "priority", "dbindex", "associd", "qosraw", "wckeyid"), r"\d*"),
    **dict.fromkeys(("consumedenergy", "reqcpus", "reqnodes", "reqmem", "maxrss"), r"(?:[\d.]+[KMGTP?]?[cn]?)?"),
    **dict.fromkeys(("timelimit", "totalcpu", "cputime"), rf"(?:{DURATION}|UNLIMITED|Partition_Limit|INVALID)?"),
    **dict.fromkeys(("reqtres", "alloctres"), r"(?:,?[\w/:.+\-]+=[\w.]*)*"),
}
# A record is rejected if one of these can be read in two ways. Any other field is then unknown.
ESSENTIAL = {title.lower() for title in (*JOB, *OWNER, *ELAPSED, *CORES, "Cluster", "Submit", "Start", "End", "State")}
# Free text that has one of these beside a delimiter is really a piece of a record.
TIME_FIELD = r"{0}(?:\d{{4}}-\d\d-\d\dT\d\d|\d{{10}}{0})"
OTHER_FIELD = r"(?:\d:\d\d|node=\d+|None assigned|UNLIMITED|COMPLETED){0}|{0}(?:\d+:\d|billing=|cpu=)"


@dataclass
class OddLines:
    """Records that are not simply one line, by the index of their first line."""

    is_stray: Mask  # for each line
    joined: dict[int, int] = field(default_factory=dict)  # the line on which the fields are complete
    continued: dict[int, int] = field(default_factory=dict)  # the line on which the last field ends
    enclosed: list[int] = field(default_factory=list)  # whole records between the two halves of another


def split(text: bytes, layout: Layout, first_line: int, reading: Reading) -> tuple[dict[str, pa.Array], Indices]:
    """Each column's text by its lower-case name, and the records' lines. What does not fit is rejected."""
    delimiter = layout.delimiter.decode()
    if len(delimiter) > 1:
        text, delimiter = text.replace(layout.delimiter, UNIT_SEPARATOR.encode()), UNIT_SEPARATOR
    buffer = Buffer(text)
    marks = buffer.find(delimiter)
    before = np.searchsorted(marks, np.append(buffer.line_starts, len(text)))
    counts = np.diff(before)
    odd_lines = _odd_lines(buffer, counts, layout, delimiter)
    for count in np.flatnonzero(np.bincount(counts[odd_lines.is_stray])):
        cause = f"the line has {count + 1} fields, not {layout.delimiters + 1}; it is cut off, or not a record"
        reading.reject(np.flatnonzero(odd_lines.is_stray & (counts == count)) + first_line, cause)
    reading.reject(np.array(odd_lines.enclosed) + first_line, kinds.INSIDE_FREE_TEXT)

    is_first = counts >= layout.delimiters
    is_first[odd_lines.enclosed] = False
    last = np.arange(len(counts))
    for first, final in odd_lines.joined.items():
        is_first[first], is_first[first + 1 : final + 1], last[first] = True, False, final
    firsts = np.flatnonzero(is_first)
    edges = np.empty((len(firsts), layout.delimiters + 2), np.int32)  # field i lies between edges i and i + 1
    edges[:, 0], edges[:, -1] = buffer.line_starts[firsts] - 1, buffer.line_ends[last[firsts]]
    if len(firsts):
        edges[:, 1:-1] = sliding_window_view(marks, layout.delimiters)[before[firsts]]
    starts, ends = edges[:, :-1] + 1, edges[:, 1:]
    for first, final in odd_lines.continued.items():
        last[first] = final
    final_ends = buffer.line_ends[last[firsts]]

    keep = np.ones(len(firsts), bool)
    is_odd = counts[firsts] != layout.delimiters
    is_odd |= np.isin(firsts, list(odd_lines.joined)) | ((ends[:, -1] > starts[:, -1]) & (not layout.names[-1]))
    if len(odd := np.flatnonzero(is_odd)):
        lengths, is_clear, causes = _fit(buffer.cut(starts[odd, 0], ends[odd, -1]), layout, delimiter)
        for row, cause in causes.items():
            keep[odd[row]] = False
            reading.reject([firsts[odd[row]] + first_line], cause)
        for place, name in enumerate(layout.names):
            if name in KNOWN and name not in FREE_TEXT:
                unclear = firsts[odd[keep[odd] & ~is_clear[:, place]]]
                reading.warn(unclear + first_line, kinds.VALUE_UNREAD, layout.titles[place])
        starts[odd] = starts[odd, :1] + np.cumsum(lengths + 1, axis=1) - lengths - 1
        ends[odd] = starts[odd] + lengths * is_clear
    is_continued = np.isin(firsts, list(odd_lines.continued))
    ends[is_continued, -1] = final_ends[is_continued]
    if not keep.all():
        starts, ends, firsts = starts[keep], ends[keep], firsts[keep]
    cells, rows = buffer.cut(starts, ends), len(firsts)
    columns = {name: cells.slice(place * rows, rows) for place, name in enumerate(layout.names) if name}
    return columns, firsts + first_line


def _odd_lines(buffer: Buffer, counts: Indices, layout: Layout, delimiter: str) -> OddLines:
    """Sorts the lines with too few fields into parts of records and strays."""
    is_short = counts < layout.delimiters
    texts = buffer.cut(buffer.line_starts[is_short], buffer.line_ends[is_short])
    short = np.flatnonzero(is_short)[values.mask(pc.invert(pc.utf8_is_space(texts)))]
    odd_lines = OddLines(np.isin(np.arange(len(counts)), short, kind="table"))
    mark = re.escape(delimiter)
    opens = re.compile(rf"{JOB_ID}(?:{mark}|[_+.]?$)" if layout.names[0] in ("jobid", "jobidraw") else r"(?!)")
    has_fields = f"{TIME_FIELD}|{OTHER_FIELD}".format(mark) if opens.match("1") else mark
    is_foreign = re.compile(rf"{has_fields}|[\x00-\x08]|^sacct: |^\{{$")

    def line(index: int) -> str:
        return buffer.text[buffer.line_starts[index] : buffer.line_ends[index]].decode()

    def join(first: int) -> tuple[int, bool]:
        """The last line that may belong to the record, and whether that completes it."""
        total = counts[first]
        for index in range(first + 1, min(first + MOST_LINES, len(counts))):
            if total and (counts[index] >= layout.delimiters or (counts[index] and opens.match(line(index)))):
                return index - 1, False
            total += counts[index]
            if total >= layout.delimiters and counts[index] >= layout.delimiters - layout.free[-1]:
                return index, True
        return min(first + MOST_LINES, len(counts)) - 1, False

    may_begin = counts >= (layout.free[0] if layout.free else layout.delimiters)
    whole_above = np.maximum.accumulate(np.where(is_short, -1, np.arange(len(counts))))
    # What follows a stray is one too, up to the next line that is a record or may begin one.
    cuts = np.flatnonzero(may_begin[short] | (np.diff(whole_above[short], prepend=-1) > 0))
    owner, done, tried = -1, -1, -1
    for stretch in np.split(short, cuts):
        for index in map(int, stretch):
            if index <= done:
                continue
            owner = int(whole_above[index]) if whole_above[index] > done else owner
            done, is_text = index, not is_prompt((text := line(index)).encode())
            if is_text and index > tried and may_begin[index]:
                tried, is_complete = join(index)
                if is_complete:
                    odd_lines.joined[index], owner, done = tried, index, tried
                    odd_lines.is_stray[index : tried + 1] = False
                    continue
            can_continue = is_text and owner >= 0 and index - owner < MOST_LINES and layout.delimiters in layout.free
            if not can_continue or opens.match(text) or is_foreign.search(text):
                owner = -1
                break
            odd_lines.continued[owner], odd_lines.is_stray[index] = index, False
    for head in np.flatnonzero(odd_lines.is_stray & may_begin).tolist():
        if opens.match(line(head)):
            below = range(head + 1, min(head + MOST_FORGED_LINES, len(counts)))
            tails = [index for index in below if layout.is_second_half(line(index).encode())]
            odd_lines.enclosed += [index for index in below if tails and index <= tails[-1] and not is_short[index]]
    odd_lines.enclosed = sorted(set(odd_lines.enclosed))
    return odd_lines


def _fit(records: pa.Array, layout: Layout, delimiter: str) -> tuple[Indices, Mask, dict[int, str]]:
    """Each field's length, by the shapes of the fields around free text; where that is certain; and what failed."""
    mark = rf"\x{ord(delimiter):02x}"

    def fields(free_text: str) -> list[pa.Array]:
        shapes = (free_text if name in FREE_TEXT else SHAPES.get(name, rf"[^{mark}\n]*") for name in layout.names)
        pattern = mark.join(f"(?P<f{place}>{shape})" for place, shape in enumerate(shapes))
        return list(pc.extract_regex(records, f"(?s)^{pattern}$").flatten())

    shortest = fields(".*?")
    longest = fields(".*") if len(layout.free) > 1 else shortest
    is_clear = np.column_stack([values.mask(pc.equal(*pair)) for pair in zip(shortest, longest, strict=True)])
    matters = [name in ESSENTIAL for name in layout.names]
    is_torn = np.zeros(len(records), bool)
    for place in layout.free:
        # The fields before the last are those of one record, so only most of another could follow them.
        times = values.floats(
            pc.count_substring_regex(shortest[place], rf"{mark}(?:\d{{4}}-\d\d-\d\dT\d\d|\d{{10}}\b)")
        )
        is_torn |= times > (place == layout.delimiters)
    faults = {
        "free text holds the delimiter, so the fields can be read in several ways; export only JobName, "
        "as the last column": ~is_clear[:, matters].all(axis=1),
        "a record that was cut off runs into another": is_torn,
        "the fields do not fit the header's columns": values.mask(shortest[0].is_null()),
    }
    causes = {int(row): cause for cause, rows in faults.items() for row in np.flatnonzero(rows)}
    lengths = np.column_stack([pc.binary_length(each).fill_null(0).to_numpy() for each in shortest])
    return lengths.astype(np.int64), is_clear, causes


def excerpt(lines: Sequence[str], index: int) -> Sequence[str]:
    """The lines of the record that begins at an index.

    The header is out of sight here, so the usual width of nearby lines stands in for it.
    """
    widths = Counter(line.count("|") for line in lines[max(index - 50, 0) : index + 50] if "|" in line)
    width = widths.most_common(1)[0][0] if widths else 0
    end, is_aligned = index + 1, re.match(rf"{JOB_ID}\+? ", lines[index])
    while end < min(len(lines), index + MOST_LINES) and lines[end] and lines[end].count("|") < width:
        if re.match(rf"{JOB_ID}\+? " if is_aligned else rf"{JOB_ID}\|", lines[end]):
            break
        end += 1
    return lines[index:end]
