"""XDMoD's exports, which have no header. Each version's order of columns shows in the shapes of a record's fields."""

import numpy as np

from corehours.formats import values
from corehours.formats.format import HEAD_BYTES
from corehours.formats.slurm_sacct.layout import TIME, Layout, Section
from corehours.formats.text import clean
from corehours.formats.tokens import Buffer

FIELD = r"[^|]*\|"
TIMES_TO_STATE = r"{0}\|(?:(?:{0}|Unknown|None)\|){{3}}[\d:-]+\|\d+:\d+\|[A-Z]".format(TIME.decode())
TO_MEMORY = rf"^\d(?:{FIELD}){{9}}{TIMES_TO_STATE}(?:{FIELD}){{5}}"  # where there is no QOS
TRES = r"[^|]*=[^|]*\|"
NO_TRES = r"[^|=]*\|"
TIME_LIMIT = r"(?:[\d-]+:[\d:]+|UNLIMITED|Partition_Limit|INVALID|)\|"


def _order(qos: str, resources: str) -> Layout:
    titles = (
        f"JobID JobIDRaw Cluster Partition {qos} Account Group GID User UID Submit Eligible Start End Elapsed ExitCode "
        f"State NNodes NCPUS ReqCPUS ReqMem {resources} Timelimit NodeList JobName"
    )
    return Layout(tuple(titles.split()), b"|", zone="UTC")


# A record has the first order that fits it.
ORDERS = {
    rf"^\d(?:{FIELD}){{10}}{TIMES_TO_STATE}": _order("QOS", "ReqTRES AllocTRES"),  # 10 and later
    rf"{TO_MEMORY}{TRES}{FIELD}{TIME_LIMIT}": _order("", "ReqTRES AllocTRES"),  # 9.5
    rf"{TO_MEMORY}{NO_TRES}{FIELD}(?:{TRES}|\|){TIME_LIMIT}": _order("", "ReqGRES ReqTRES AllocTRES"),  # 9.0
    rf"{TO_MEMORY}{NO_TRES}{FIELD}{TIME_LIMIT}": _order("", "ReqGRES ReqTRES"),  # 6.5 to 8.5
}


def stretches(section: Section) -> list[tuple[Layout, Section]]:
    """Cuts a section into runs of lines with one order of columns, since years of exports may be joined.

    There are none if no line is XDMoD's.
    """
    buffer = Buffer(section.text)
    lines = buffer.lines()
    orders = np.full(len(lines), -1)
    for order, pattern in enumerate(ORDERS):
        fits = values.matches(lines, pattern)
        orders[fits] = order
        lines = values.only(lines, ~fits)
    known = np.flatnonzero(orders >= 0)
    changes = known[np.diff(orders[known], prepend=-1) != 0]
    if not len(changes):
        return []
    firsts = [0, *changes[1:].tolist()]
    offsets = [*buffer.line_starts[firsts].tolist(), len(section.text)]
    layouts = list(ORDERS.values())
    return [
        (layouts[order], section._replace(line=section.line + first, text=section.text[start:end]))
        for order, first, start, end in zip(orders[changes], firsts, offsets, offsets[1:], strict=False)
    ]


def last_order(data: bytes) -> Layout | None:
    found = stretches(Section(b"", 1, clean(data[-HEAD_BYTES:])))
    return found[-1][0] if found else None
