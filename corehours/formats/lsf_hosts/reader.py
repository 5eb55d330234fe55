"""`bhosts -w -X`: LSF's hosts at one instant."""

import re

from corehours.formats import nodes
from corehours.formats.format import Reading, Refusal
from corehours.formats.text import is_prompt

# A bare `closed`, as printed without -w, is most often a full host.
STATES = nodes.States(
    word=r"\w+",
    up=("ok", "closed", "closed_full", "closed_excl", "closed_cu_excl", "closed_busy"),
    down=("unavail", "unreach", "closed_lim", "unlicensed"),
    closed=("closed_adm", "closed_wind", "closed_lock", "closed_ego"),
    planned=("closed_rc",),
    asleep=("closed_power",),
)
TABLE = rb"HOST_NAME +STATUS +(?:JL/U|MAX)\b"
LONG = rb"HOST +\S+ *\r?\nSTATUS +CPUF\b"
HOLDING = ("RUN", "SSUSP", "USUSP")  # a suspended job keeps its slots


def list_nodes(text: bytes, reading: Reading) -> nodes.Columns:
    if re.search(b"^" + LONG, text, re.MULTILINE):
        raise Refusal("this is the long form of bhosts")
    rows = [(number, line) for number, line in enumerate(text.split(b"\n"), 1) if line.strip()]
    if rows and is_prompt(rows[-1][1]):
        rows.pop()
    titles: list[str] = []
    hosts: list[nodes.Node] = []
    listed: set[str] = set()
    for number, line in rows:
        cells = line.decode().split()
        if cells[:2] == ["HOST_NAME", "STATUS"]:
            titles, listed = cells, set()
            if not {"MAX", "RUN"} <= set(titles):
                raise Refusal("the header lacks MAX or RUN")
        elif titles and len(cells) == len(titles):
            if cells[0] in listed:
                raise Refusal(f"several hosts are listed as {cells[0][:80]!r}, since their names are cut short")
            listed.add(cells[0])
            hosts.append(_host(number, dict(zip(titles, cells, strict=True))))
        elif number == rows[-1][0] and len(cells) < len(titles):
            raise Refusal(nodes.CUT_OFF)
        else:
            reading.reject([number], "the line does not have the header's fields")
    return nodes.as_columns(hosts)


def _host(line: int, cells: dict[str, str]) -> nodes.Node:
    used = sum(nodes.count(cells.get(title)) or 0 for title in HOLDING)
    condition = STATES.condition(cells["STATUS"].lower(), used > 0)
    is_stand_in = cells["MAX"] == "1" and cells["STATUS"].lower() in STATES.down  # for a host whose CPUs are not known
    return nodes.Node(
        source_line=line,
        node=cells["HOST_NAME"],
        cores=None if is_stand_in else nodes.count(cells["MAX"]),
        state=cells["STATUS"],
        condition=condition,
        used_cores=used,
    )


FORMAT = nodes.node_format(
    list_nodes,
    name="lsf_hosts",
    scheduler="LSF",
    row="a host in one snapshot of LSF's bhosts",
    opening=TABLE + b"|" + LONG,
    command=("bhosts", "-w", "-X"),
)
