"""What the readers of `sacctmgr -P` share: headers, fields, times and faults."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.format import CAPACITY, Chunk, Format, Reading, Refusal
from corehours.formats.tokens import Buffer, Indices, Mask, from_numpy
from corehours.problems import kinds

# Reservations and associations are listed for every cluster of the database, while jobs and events are this one's.
OWN_CLUSTER = "clusters={slurm_cluster}"
NAME_OWN_CLUSTER = ("sacctmgr", "-P", "--noheader", "show", "events", "event=cluster", "format=Cluster")
ENVIRONMENT = (("SLURM_TIME_FORMAT", "%s"),)

HEADER = re.compile(rb"^(?:\xef\xbb\xbf)?((?=.*\b(?:Cluster|TRES|Account)\b) *[A-Z][A-Za-z |]*)\r?$", re.MULTILINE)
FORMER_TITLES = {"start": "timestart", "end": "timeend", "parname": "parentname"}
NOT_YET = ["Unknown", "None"]


def opening(*titles: str) -> bytes:
    """A pattern for a header with all these titles, each a pattern. One of fixed width matches too, to be refused."""
    has_titles = "".join(rf"(?=.*\b(?:{title})\b)" for title in titles)
    return rf"(?=[A-Za-z |]{{9,2000}}\r?$)(?!.*JobID){has_titles}".encode()


def last_header(data: bytes, header: bytes) -> bytes:
    return [header, *HEADER.findall(data)][-1]


class Rows:
    """The rows under one header."""

    def __init__(self, text: dict[str, pa.Array], lines: Indices, zone: str, reading: Reading) -> None:
        self.text = defaultdict(lambda: pa.nulls(len(lines), pa.string()), text)  # a column not exported is null
        self.lines, self.zone, self.reading = lines, zone, reading
        self.keep = np.ones(len(lines), bool)

    def reject(self, rows: Mask, message: str) -> None:
        self.keep = self.reading.reject_faulty(self.lines, {message: rows}, self.keep)

    def has(self, name: str) -> Mask:
        return values.mask(self.text[name].is_valid())

    def integers(self, title: str) -> pa.Array:
        read = values.integers(self.text[title.lower()])
        self.reject(values.unread(self.text[title.lower()], read), f"{title} is not a whole number")
        return read

    def stretch(self) -> tuple[pa.Array, pa.Array]:
        """Each row's TimeStart and TimeEnd.

        A local time that a clock change repeats is the earlier one, if that is possible.
        """
        starts, ends = self._seconds("timestart", fold=0), self._seconds("timeend", fold=0)
        ends = np.where(ends < starts, self._seconds("timeend", fold=1), ends)
        is_open = values.mask(pc.is_in(self.text["timeend"], pa.array(NOT_YET)))
        for title, is_unread in (("TimeStart", np.isnan(starts)), ("TimeEnd", np.isnan(ends) & ~is_open)):
            self.reject(is_unread, f"{title} is neither epoch seconds nor a time like 2024-03-31T12:00:00")
        self.reject(ends < starts, "TimeEnd is before TimeStart")
        return values.instants(starts), values.instants(ends)

    def _seconds(self, name: str, fold: int) -> values.Floats:
        found = values.extract(self.text[name], r"^(?:(?P<epoch>\d{9,11})|(?P<local>.{19})|(?P<zoned>.{20,25}))$")
        local = values.from_wall_clock(values.wall_clock(found["local"], "%Y-%m-%dT%H:%M:%S"), self.zone, fold)
        zoned = values.wall_clock(found["zoned"], "%Y-%m-%dT%H:%M:%S%z")
        return np.fmin(values.floats(values.integers(found["epoch"])), np.fmin(local, zoned))


@dataclass(frozen=True)
class Export:
    command: tuple[str, ...]
    needed: Sequence[str]
    convert: Callable[[Rows], dict[str, pa.Array]]
    free_text: str = ""  # the column that may hold the delimiter

    @property
    def advice(self) -> str:
        command = " ".join(self.command).format(start="2000-01-01", end="now", slurm_cluster="NAME")
        return f"export with: {'SLURM_TIME_FORMAT=%s ' if 'TimeStart' in self.needed else ''}{command}"

    def read(self, chunk: Chunk) -> Reading:
        reading, batches = Reading(), []
        sections = list(_sections(chunk))
        for header, line, text in sections:
            try:
                rows = self._split(self._names(header), Buffer(text), line, chunk.zone, reading)
            except Refusal as refusal:
                if len(sections) == 1:
                    raise
                reading.reject(
                    [line + (0 if header else len(text) - len(text.lstrip(b"\n")))], str(refusal), kinds.WRONG_CONTENT
                )
                continue
            if len(rows.lines):
                columns = self.convert(rows)
                columns |= {"slurm_cluster": rows.text["cluster"], "source_line": from_numpy(rows.lines)}
                batches.append(values.rows_where(columns, rows.keep))
        reading.records = values.stacked(batches)
        return reading

    def _names(self, header: bytes) -> list[str]:
        if not header:
            raise Refusal(f"there is no header line that names the columns; {self.advice}")
        if b"|" not in header:
            raise Refusal(f"this is sacctmgr's fixed-width output, which cuts values short; {self.advice}")
        titles = header.decode().lower().replace(" ", "").split("|")
        names = [FORMER_TITLES.get(title, title) for title in titles]
        if missing := [title for title in self.needed if title.lower() not in names]:
            raise Refusal(f"the header lacks {', '.join(missing)}; {self.advice}")
        return names

    def _split(self, names: list[str], buffer: Buffer, first_line: int, zone: str, reading: Reading) -> Rows:
        lines = pc.ascii_trim_whitespace(buffer.lines())
        cells = (f"(?P<c{place}>{'.' if name == self.free_text else '[^|]'}*)" for place, name in enumerate(names))
        pattern = "^{}$".format(r"\|".join(cells))
        fits = values.matches(lines, pattern)
        misfits = np.flatnonzero(~fits & values.mask(pc.not_equal(lines, "")))
        reading.reject(misfits + first_line, "the line does not have the header's fields")
        columns = values.extract(lines.filter(from_numpy(fits)), pattern).values()
        return Rows(dict(zip(names, columns, strict=True)), np.flatnonzero(fits) + first_line, zone, reading)


# What the three formats share.
export_format = partial(Format, scheduler="Slurm", evidence=CAPACITY, cluster_column="slurm_cluster")


def _sections(chunk: Chunk) -> Iterator[tuple[bytes, int, bytes]]:
    """For each export that was joined into this text: its header, that header's line, and the text from there on."""
    above, *rest = HEADER.split(chunk.text)
    if above.strip():
        yield chunk.header.strip(), 1, above
    line = 1 + above.count(b"\n")
    for header, text in zip(rest[::2], rest[1::2], strict=True):
        yield header, line, text
        line += text.count(b"\n")
