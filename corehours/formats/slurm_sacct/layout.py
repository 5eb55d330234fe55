"""Which columns an export has, from its header lines, and where a file may be cut."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from corehours.formats.format import Refusal
from corehours.formats.tokens import Buffer

# No text that a user chooses, such as JobName or WCKey: sacct escapes nothing, so it could forge whole records.
EXPORTED = (
    "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,Elapsed,"
    "ElapsedRaw,Suspended,State,ExitCode,NNodes,NCPUS,AllocCPUS,ReqCPUS,CPUTimeRAW,TotalCPU,ReqMem,MaxRSS,"
    "TRESUsageInTot,ConsumedEnergyRaw,ReqTRES,AllocTRES,Timelimit,NodeList,Reservation"
)
ENVIRONMENT = (("SLURM_TIME_FORMAT", "%s"),)
COMMAND = (
    *("sacct", "--allusers", "--parsable2", "--duplicates", "--noconvert"),
    *("--starttime", "{start}", "--endtime", "{end}", "--format", EXPORTED),
)
ADVICE = "export with: SLURM_TIME_FORMAT=%s " + " ".join(COMMAND).format(start="START", end="END")

# Each of these needs one of its columns.
JOB = ("JobID", "JobIDRaw")
OWNER = ("User", "UID", "Account", "Group")
ELAPSED = ("Elapsed", "ElapsedRaw", "CPUTimeRAW")
CORES = ("NCPUS", "AllocCPUS", "AllocTRES")

KNOWN = frozenset({*EXPORTED.lower().split(","), "wckey", "jobname"})
# Users write these, so they can hold delimiters and line breaks.
FREE_TEXT = frozenset({"jobname", "workdir", "submitline", "constraints", "container", "extra", "wckey", "licenses"})
FREE_TEXT |= {"comment", "admincomment", "systemcomment", "stdin", "stdout", "stderr"}

MOST_COLUMNS = 300
MOST_FORGED_LINES = 20  # that the 1,024 characters of a job's name could hold
MOST_LINES_HELD_BACK = 50_000  # Slurm lets a job have 40,000 steps, unless told otherwise

TIME = rb"(?:\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d|\d{9,10})"
DELIMITER = rb"[|;,\t^~!#@$%&*]{1,4}"
FIXED_WIDTH = rb"[\w +]{0,2000}JobID[\w +]*\r?\n-{3,} "
JSON = rb'\{\s*"(?:meta"\s*:\s*\{\s*"(?:plugin|[sS]lurm)|jobs"\s*:\s*\[)|(?:\[\s*|[ ,]*)\{\s*"account"\s*:'
SREPORT = (
    rb"-{60,}\r?\n(?:Cluster|Top \d+|Job Sizes|Reservation)[^\n]* %b - " % TIME
    + rb"| *Cluster[| ][\w| ]{0,40}(?:Proper Name|Allocated?[| ]+Down)"
)
TEXT_OPENING = b"|".join(
    (
        rb"(?:\w+%b){0,300}(?i:JobID(?:Raw)?)(?:%b\w|(?<=\W.....)%b?\r?$)" % (DELIMITER, DELIMITER, DELIMITER),
        rb"\d+(?:[_+.][^|\n]*)?\|(?:[^|\n]*\|){0,40}?%b\|" % TIME,
        FIXED_WIDTH,
        SREPORT,
    )
)

HEADER = re.compile(
    rb"\n(?:\xef\xbb\xbf)?([A-Za-z]\w*+(%b)(?:[A-Za-z]\w*+\2)*+(?:[A-Za-z]\w*+)?) *+\r?(?=\n)" % DELIMITER
)
# After `cat`, if the file before had no final newline.
GLUED_HEADER = re.compile(rb"JobID(%b)(?:[A-Za-z]\w*+\1){6,300}+(?:[A-Za-z]\w*+)?\r?(?=\n)" % DELIMITER)
DASHES = re.compile(rb"\n-{3,}(?: -{3,})+ ?\r?(?=\n)")
NEXT_LINES = re.compile(rb"(?:\s*[^\r\n]+){0,%d}" % MOST_FORGED_LINES)
FITTING = {
    **dict.fromkeys(("jobid", "jobidraw"), re.compile(rb"\d[^|]*")),
    **dict.fromkeys(("submit", "eligible", "start", "end"), re.compile(TIME + rb".*|Unknown|None|")),
    **dict.fromkeys(("ncpus", "alloccpus", "nnodes", "elapsedraw", "uid", "gid"), re.compile(rb"[\d.KM]*")),
    "state": re.compile(rb"[A-Z_]+.*"),
}
HAS_TIME = re.compile(TIME)


@dataclass(frozen=True)
class Layout:
    titles: tuple[str, ...]  # `-p` ends every line with a delimiter, which makes a last column with no title
    delimiter: bytes
    extents: tuple[tuple[int, int], ...] = ()  # in fixed-width output, where each column begins and ends
    zone: str | None = None  # if the layout implies one

    @cached_property
    def names(self) -> list[str]:
        return [title.lower() for title in self.titles]

    @cached_property
    def free(self) -> list[int]:
        return [place for place, name in enumerate(self.names) if name in FREE_TEXT]

    @property
    def delimiters(self) -> int:
        return len(self.titles) - 1

    @cached_property
    def id_place(self) -> int:
        return self.names.index("jobid" if self.has("JobID") else "jobidraw")

    def has(self, *any_of: str) -> bool:
        return any(title.lower() in self.names for title in any_of)

    def title(self, name: str) -> str:
        return self.titles[self.names.index(name)]

    def fits(self, line: bytes) -> bool:
        """Whether a line is shaped like a record of this layout."""
        fields = line.split(self.delimiter, self.delimiters)
        shaped = [
            FITTING[name].fullmatch(text) for name, text in zip(self.names, fields, strict=False) if name in FITTING
        ]
        return len(fields) > self.delimiters and all(shaped)

    def is_second_half(self, line: bytes) -> bool:
        """Whether a line ends as a record does from its first free text on, and is not simply one record."""
        rest = Layout(self.titles[self.free[0] + 1 :], self.delimiter)
        _, *fields = line.rsplit(self.delimiter, len(rest.titles))
        return rest.fits(self.delimiter.join(fields)) and not (
            self.fits(line) and line.count(self.delimiter) == self.delimiters
        )

    def job_id_in(self, line: bytes) -> bytes | None:
        """The job id in a line; None if the line is no whole record."""
        if self.extents:
            return line[slice(*self.extents[self.id_place])]
        fields = line.split(self.delimiter, self.delimiters)
        return fields[self.id_place] if len(fields) > self.delimiters else None


class Section(NamedTuple):
    header: bytes
    line: int  # of the header, or 1 if that was in an earlier chunk
    text: bytes  # from the end of the header, so its first line is that same line
    has_header: bool = False  # in this chunk


def sections(text: bytes, header: bytes) -> Iterator[Section]:
    """The sections of a text, each with its header: one for each extract that was joined into it."""
    buffer = Buffer(text)
    if (buffer.bytes[buffer.line_ends - 1] == ord(" ")).any():  # as copied from a terminal
        text = b"\n".join(line.rstrip(b" ") for line in text.split(b"\n"))
    line, position, header = 1, 0, header.strip(b"\r\n")
    for start, end in _headers(text, header):
        if (before := text[position:start]).strip() or position:
            yield Section(header, line, before if before.endswith(b"\n") else before + b"\n", position > 0)
        line, position, header = line + text.count(b"\n", position, start), end, _header_at(text, start, end)
    if position or text.strip():
        yield Section(header, line, text[position:], position > 0)


def _headers(data: bytes, earlier: bytes) -> list[tuple[int, int]]:
    """Where each header begins and ends. A job's name may look like one, but is none if the records go on as before."""
    believed = []
    for start, end in _like_headers(data):
        header, is_glued = _header_at(data, start, end), data[start - 1 : start] not in (b"", b"\n")
        following = NEXT_LINES.match(data, end)
        below = following[0].strip().splitlines() if following else []
        if header == earlier or not _is_text(header, earlier, below, is_glued=is_glued):
            believed.append((start, end))
            earlier = header
    return believed


def _is_text(header: bytes, earlier: bytes, below: list[bytes], *, is_glued: bool) -> bool:
    try:
        layout = layout_of(earlier)
    except Refusal:
        return False
    if not layout.free or layout.extents:
        return False
    if not below:
        return is_glued
    for line in below:
        if line.endswith(earlier):
            break
        if layout.fits(line):
            only_adds_columns = header.startswith(earlier) and line.count(layout.delimiter) == header.count(
                layout.delimiter
            )
            return not only_adds_columns
    return False


def _like_headers(data: bytes) -> list[tuple[int, int]]:
    if not data:
        return []
    buffer = Buffer(data)  # it rules out most segments much faster than the patterns do
    names_job_id = bool(len(buffer.find_word("JobID")))
    if not names_job_id and (buffer.bytes.take(np.append(buffer.line_ends + 1, 0), mode="clip") < ord("A")).all():
        return []
    padded = b"\n" + data
    starts = {found.end(): found.start() for found in GLUED_HEADER.finditer(data)} if names_job_id else {}
    for found in HEADER.finditer(padded):
        names = set(found[1].decode().lower().split(found[2].decode()))
        if "jobid" in names or len(names & KNOWN) > 2:
            starts[found.end() - 1] = found.start(1) - 1
    for found in DASHES.finditer(padded) if names_job_id else ():
        above = padded.rfind(b"\n", 0, max(found.start(), 1))
        if re.search(rb"JobID(?:Raw)?\b", padded[above : found.start()]):
            starts[found.start() - 1] = above
    return sorted((start, end) for end, start in starts.items())


def _header_at(data: bytes, start: int, end: int) -> bytes:
    """The text of the header at these offsets. In fixed-width output, the dashes below the titles belong to it."""
    dashes = DASHES.match(data, end)
    return data[start : dashes.end() if dashes else end].rstrip(b"\r")


def last_header(data: bytes, header: bytes) -> bytes:
    found = _headers(data, header)
    return _header_at(data, *found[-1]) if found else header


def layout_of(header: bytes) -> Layout:
    titles, _, dashes = header.partition(b"\n")
    if found := HEADER.match(b"\n%b\n" % titles):
        layout = Layout(tuple(found[1].decode().split(found[2].decode())), found[2])
    else:
        extents = tuple(each.span() for each in re.finditer(rb"-+", dashes))
        layout = Layout(tuple(titles[slice(*each)].decode(errors="replace").strip() for each in extents), b" ", extents)
    if missing := _missing(layout):
        raise Refusal(f"the header lacks {', '.join(missing)}; {ADVICE}")
    if layout.delimiter == b"," and layout.has("ReqTRES", "AllocTRES", "NodeList"):
        raise Refusal(f"the delimiter is a comma, which TRES and node lists also hold; {ADVICE}")
    if len(layout.titles) > MOST_COLUMNS:
        raise Refusal(f"the header has more columns than the limit of {MOST_COLUMNS}")
    return layout


def _missing(layout: Layout) -> list[str]:
    """The needed columns that a layout lacks.

    Elapsed can stand in for Start, or for End if State tells whether the job has one.
    """
    is_given = {
        "JobID": layout.has(*JOB),
        "User or Account": layout.has(*OWNER),
        "Start": layout.has("Start") or (layout.has("End") and layout.has(*ELAPSED)),
        "End": layout.has("End") or (layout.has("Start") and layout.has(*ELAPSED) and layout.has("State")),
        "NCPUS or AllocTRES": layout.has(*CORES),
    }
    return [name for name in is_given if not is_given[name]]


def last_job(data: bytes, end: int, layout: Layout) -> int:
    """The offset at which the last job begins.

    A file is cut there, since the job's steps and the rest of its name may follow.
    """
    last_step, start = None, end
    for _ in range(MOST_LINES_HELD_BACK):
        if not start:
            return 0
        stop, start = start, data.rfind(b"\n", 0, start - 1) + 1
        job_id = layout.job_id_in(data[start:stop])
        if job_id is None or not HAS_TIME.search(data, start, stop):
            continue
        if 0 in layout.free and layout.delimiter not in data[data.rfind(b"\n", 0, max(start - 1, 0)) + 1 : start]:
            continue  # the line above may be the start of this one's name
        if b"." not in job_id:
            return start
        last_step = last_step or start
    return last_step or end
