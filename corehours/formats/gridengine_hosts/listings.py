"""The hosts of `qhost`, from its XML or from its text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from corehours.formats import documents
from corehours.formats.format import Reading, Refusal
from corehours.formats.nodes import CUT_OFF
from corehours.formats.text import is_prompt

QUEUE = re.compile(r" {1,4}(?P<name>\S+) +[A-Z]+ +(?:\d+/)?(?P<used>\d+)/(?P<slots>\d+)(?: +(?P<state>[A-Za-z]+))? *")
FREE_SLOTS = re.compile(r" +(?:Host Resource\(s\): +)?hc:slots=(\S+) *")
# A rule, a resource of -F, or a job of -j.
DETAIL = re.compile(r" *-{9,} *| +(?:Host Resource\(s\):|[a-z][a-zA-Z]:\S+=|job-ID |\d+ +\d\.\d+ ).*| {20,}\S.*")


class Queue(NamedTuple):
    name: str
    state: str
    used: str | None
    slots: str | None


class Host(NamedTuple):
    line: int
    name: str | None
    processors: str | None
    load: str | None
    memory: str | None
    queues: list[Queue]
    free_slots: str | None = None  # what is left of a limit on all its queues together


def from_xml(text: bytes, reading: Reading) -> Iterator[Host]:
    for line, host in documents.xml_records(text, "qhost", "host", reading):
        told = {each.get("name"): each.text for each in host.findall("hostvalue")}
        queues = []
        for queue in host.findall("queue"):
            cells = {each.get("name"): each.text for each in queue.findall("queuevalue")}
            state = cells.get("state_string") or ""
            queues.append(Queue(queue.get("name", ""), state, cells.get("slots_used"), cells.get("slots")))
        load = told.get("load_avg") or told.get("np_load_avg")
        free_slots = host.findtext("resourcevalue[@name='slots'][@dominance='hc']")
        yield Host(line, host.get("name"), told.get("num_proc"), load, told.get("mem_total"), queues, free_slots)


def from_text(text: bytes, reading: Reading) -> list[Host]:
    rows = [(number, line) for number, line in enumerate(text.decode().split("\n"), 1) if line.strip()]
    if is_prompt(rows[-1][1].encode()):
        rows.pop()
    titles: list[str] = []
    hosts: list[Host] = []
    queues: list[Queue] = []
    for number, line in rows:
        cells, is_indented = line.split(), line.startswith(" ")
        if cells[:2] == ["HOSTNAME", "ARCH"]:
            titles = cells
        elif not is_indented and len(cells) == len(titles):
            told, queues = dict(zip(titles, cells, strict=True)), []
            load = told.get("LOAD") or told.get("NLOAD")
            hosts.append(Host(number, cells[0], told.get("NCPU"), load, told.get("MEMTOT"), queues))
        elif queue := QUEUE.fullmatch(line):
            queues.append(Queue(**queue.groupdict(default="")))
        elif hosts and queues is hosts[-1].queues and (limit := FREE_SLOTS.fullmatch(line)):
            hosts[-1] = hosts[-1]._replace(free_slots=limit[1])
        elif not DETAIL.fullmatch(line):
            if titles and number == rows[-1][0]:
                raise Refusal(CUT_OFF)
            reading.reject([number], "the line is neither a host with the header's fields nor a queue")
            queues = queues if is_indented else []  # a damaged host's queues are not those of the one above
    return hosts
