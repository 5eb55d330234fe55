"""Which columns an export has, from its header, and where a file may be cut."""

import re
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from corehours.formats.format import Refusal
from corehours.formats.slurm_sacct.quoting import unquoted

# No text that a user chooses, such as JobName or WCKey: sacct escapes nothing, so it could forge whole records.
EXPORTED = (
    "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,Elapsed,"
    "ElapsedRaw,Suspended,State,ExitCode,NNodes,NCPUS,AllocCPUS,ReqCPUS,CPUTimeRAW,TotalCPU,ReqMem,MaxRSS,"
    "TRESUsageInTot,ConsumedEnergyRaw,ReqTRES,AllocTRES,Timelimit,NodeList,Reservation"
)
# Without the second, sacct cuts a list of array tasks off at 64 characters.
ENVIRONMENT = (("SLURM_TIME_FORMAT", "%s"), ("SLURM_BITSTR_LEN", "0"))
COMMAND = (
    *("sacct", "--allusers", "--parsable2", "--duplicates", "--noconvert"),
    *("--starttime", "{start}", "--endtime", "{end}", "--format", EXPORTED),
)


def safe_export(start: str, end: str) -> str:
    return " ".join([*map("=".join, ENVIRONMENT), *COMMAND]).format(start=start, end=end)


ADVICE = f"export with: {safe_export('START', 'END')}"

# Each of these needs one of its columns.
JOB = ("JobID", "JobIDRaw")
OWNER = ("User", "UID", "Account", "Group")
ELAPSED = ("Elapsed", "ElapsedRaw", "CPUTimeRAW")
CORES = ("NCPUS", "AllocCPUS", "AllocTRES")

ONLY_OF_JOBS = ("user", "uid", "group", "gid", "partition", "qos", "timelimit", "reqtres")  # steps leave these empty
KNOWN = frozenset({*EXPORTED.lower().split(","), "wckey", "jobname", "allocgres"})
# Users write these, so they can hold delimiters and line breaks.
FREE_TEXT = frozenset({"jobname", "workdir", "submitline", "constraints", "container", "extra", "wckey", "licenses"})
FREE_TEXT |= {"comment", "admincomment", "systemcomment", "stdin", "stdout", "stderr"}

MOST_COLUMNS = 300
MOST_FORGED_LINES = 20  # that the 1,024 characters of a job's name could hold
MOST_LINES_HELD_BACK = 50_000  # Slurm lets a job have 40,000 steps, unless told otherwise

TIME = rb"(?:\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d|\d{9,10})"
DELIMITER = rb"[|;,\t^~!#@$%&*]{1,4}"
FIXED_WIDTH = rb"[\w +]{0,2000}JobID[\w +]*\r?\n-{3,} "
JSON = rb'\{\s*"(?:meta"\s*:\s*\{\s*"(?:plugin|[sS]lurm)|jobs"\s*:\s*\[)|(?:\[\s*|[ ,]*)\{\s*"account"\s*:'
SREPORT = (
    rb"-{60,}\r?\n(?:Cluster|Top \d+|Job Sizes|Reservation)[^\n]* %b - " % TIME
    + rb"| *Cluster[| ][\w| ]{0,40}(?:Proper Name|Allocated?[| ]+Down)"
)
# A header as CSV has it: with quotes, a first column that has no title, or titles that somebody added.
SAVED_TITLE = rb'(?:"(?!\d)[^"\n]{0,80}+"|(?!\d)[^,;|\t"\r\n]{0,80}+)'
SAVED_OPENING = rb'(?=(?:%b[,;|\t]){0,300}"?JobID(?:Raw)?\b)(?=.*\b(?:%b)\b)' % (SAVED_TITLE, "|".join(CORES).encode())
SAVED_HEADER = re.compile(
    rb"\n(?:\xef\xbb\xbf)?%b(%b([,;|\t])(?:%b\2)*+%b)\r?(?=\n)" % (SAVED_OPENING, *[SAVED_TITLE] * 3)
)
# Slurm's other lists of jobs, by their first line.
LISTINGS = {
    rb"JobId=\d+ UserId=": "this is Slurm's job completion log, which lacks running jobs and the time suspended",
    rb"JobId=\d+ (?:(?:Array|Het)\w+=\S+ )*JobName=": "this is scontrol show job, which lists only current jobs",
}
TEXT_OPENING = b"|".join(
    (
        rb"(?:\w+%b){0,300}(?i:JobID(?:Raw)?)(?:%b\w|(?<=\W.....)%b?\r?$)" % (DELIMITER, DELIMITER, DELIMITER),
        rb"\d+(?:[_+.][^|\n]*)?\|(?:[^|\n]*\|){0,40}?%b\|" % TIME,
        FIXED_WIDTH,
        SREPORT,
        SAVED_OPENING,
        *LISTINGS,
    )
)

HEADER = re.compile(
    rb"\n(?:\xef\xbb\xbf)?([A-Za-z]\w*+(%b)(?:[A-Za-z]\w*+\2)*+(?:[A-Za-z]\w*+)?) *+\r?(?=\n)" % DELIMITER
)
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
    is_escaped: bool = False  # so that no text can pass for a field
    may_be_saved: bool = False  # again, by a spreadsheet or the like

    @cached_property
    def names(self) -> list[str]:
        return [title.lower() for title in self.titles]

    @cached_property
    def free(self) -> list[int]:
        return [place for place, name in enumerate(self.names) if name in FREE_TEXT]

    @property
    def has_free_text(self) -> bool:
        return bool(self.free) and not self.is_escaped

    @property
    def digest(self) -> int:
        return zlib.crc32(repr((self.names, self.extents)).encode())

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
        fields = self._fields(line)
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
        fields = self._fields(line)
        return fields[self.id_place] if len(fields) > self.delimiters else None

    def _fields(self, line: bytes) -> list[bytes]:
        return (unquoted(line, self.delimiter) if self.may_be_saved else line).split(self.delimiter, self.delimiters)


class Section(NamedTuple):
    header: bytes
    line: int  # of the header, or 1 if that was in an earlier chunk
    text: bytes  # from the end of the header, so its first line is that same line
    has_header: bool = False  # in this chunk


def layout_of(header: bytes) -> Layout:
    titles, _, dashes = header.partition(b"\n")
    if found := HEADER.match(b"\n%b\n" % titles):
        layout = Layout(tuple(found[1].decode().split(found[2].decode())), found[2])
        layout = replace(layout, may_be_saved=found[2] in (b",", b";", b"\t"))
    elif found := SAVED_HEADER.match(b"\n%b\n" % titles):
        first, *others = map(str.strip, unquoted(found[1], found[2]).decode(errors="replace").split(found[2].decode()))
        layout = Layout((first or "Row", *others), found[2], may_be_saved=True)
    else:
        extents = tuple(each.span() for each in re.finditer(rb"-+", dashes))
        layout = Layout(tuple(titles[slice(*each)].decode(errors="replace").strip() for each in extents), b" ", extents)
    if missing := _missing(layout):
        raise Refusal(f"the header lacks {', '.join(missing)}; {ADVICE}")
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
    if layout.may_be_saved and not layout.has(*ONLY_OF_JOBS):
        return 0  # only its job's times tell a step, and the rows may have been sorted
    last_step, start = None, end
    number, begins = None, end  # of the last job, in an export whose ids may have been taken for numbers
    for _ in range(MOST_LINES_HELD_BACK):
        if not start:
            return 0
        stop, start = start, data.rfind(b"\n", 0, start - 1) + 1
        job_id = layout.job_id_in(data[start:stop])
        if job_id is None or not HAS_TIME.search(data, start, stop):
            continue
        if 0 in layout.free and layout.delimiter not in data[data.rfind(b"\n", 0, max(start - 1, 0)) + 1 : start]:
            continue  # the line above may be the start of this one's name
        if layout.may_be_saved or not layout.has(*ONLY_OF_JOBS):
            if number not in (None, own := re.split(rb"[.,]", job_id)[0]):
                return begins
            number, begins = own, start
        elif b"." not in job_id:
            return start
        last_step = last_step or start
    return last_step or end
