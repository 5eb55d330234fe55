"""Moab's `mcredctl -q profile`: each credential's usage in intervals of fixed length."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from corehours.formats import markup, values
from corehours.formats.format import HEAD_BYTES, Chunk, Format, Problem, Reading, Refusal, no_boundary
from corehours.formats.listings import refuse_listing
from corehours.formats.moab_profile import elements, lists
from corehours.formats.moab_profile.elements import Element
from corehours.formats.personal import Personal, Record
from corehours.formats.tokens import from_numpy
from corehours.months import SHORTEST_DAY, Stretch, joined, subtract
from corehours.problems import kinds
from corehours.tables import instants, integers, numbers, texts

COMMAND = ("mcredctl", "-q", "profile", "group", "--format=xml", "-o")
ADVICE = f"use {' '.join(COMMAND)} time:START,END,types:TPSD,TPC,IC"
SHOWSTATS = f"this is showstats, whose totals cannot be split into months; {ADVICE}"
EVENT = rb"\d\d:\d\d:\d\d +\d{9,10}(?::\d+)? +[a-z]+ +\S+ +[A-Z]{5,}\b"
USE_PBS_ACCT = (
    "this is Moab's event log, which is not read. The exact record of the same jobs is its resource manager's log: "
    "add Torque's or PBS's server_priv/accounting files (pbs_acct), or Slurm's sacct (slurm_sacct)"
)
BARE_LIST = re.compile(rb"^(?:TPSD=\"?)?[\d.]+(?:\*\d|,[\d.]+[,*]|[ \t]*\n[\d.]+[*\n])", re.MULTILINE)

LIST_COLUMNS = {name: name.lower() for name in lists.MEANINGS} | {"TStartJC": "tstart_jc", "TSubmitJC": "tsubmit_jc"}
COLUMNS = (
    *texts(
        credential_type="`group`, `user`, `acct`, `class`, `qos`, or `sched` (the system). Never add two types.",
        credential="The credential's `ID`.",
    ),
    *instants(started_at="Start of the first interval.", ended_at="End of the last interval."),
    *integers(
        intervals="Intervals in the stretch. The lists' values are for each one of them.",
        interval_seconds="`SpecDuration`: the length of an interval.",
    ),
    *numbers(**{LIST_COLUMNS[name]: meaning for name, meaning in lists.MEANINGS.items()}),
)


def read(chunk: Chunk) -> Reading:
    reading = Reading()
    if not chunk.text.strip():
        reading.warn([1], kinds.PROFILE_EMPTY)
        return reading
    _refuse_other_layouts(chunk.text)
    found = []
    for element in elements.read(chunk.text, reading):
        if "stats" in (element.kind, *element.children):
            reading.reject([element.line], SHOWSTATS, kinds.WRONG_CONTENT)
        elif element.kind == "Profile":
            reading.reject([element.line], "the profile belongs to no credential")
        elif element.kind in elements.CREDENTIAL_TYPES and element.has_loose_text:
            reading.reject([element.line], f"the XML of {element.kind} {element.name} has text outside its lists")
        elif element.kind not in elements.CREDENTIAL_TYPES or not element.children:
            reading.ignored += 1
        elif not element.profiles:
            reading.reject(
                [element.line], f"{element.kind} {element.name} has no Profile; {ADVICE}", kinds.WRONG_CONTENT
            )
        else:
            found += [
                (element, each) for profile in element.profiles if (each := _stretches(element, profile, reading))
            ]
    reading.covers = [stretch for _, each in found for stretch in _covered(each)]
    if found:
        reading.records = _columns(found)
    return reading


def _covered(profile: lists.Stretches) -> list[Stretch]:
    """A profile's time, less the days that Moab has lost. It fills those with zeros, even for its own iterations."""
    edges, zeros = profile.edges.astype(float), np.zeros(len(profile.edges) - 1)
    is_filled = (profile.lists.get("IC", zeros + 1) == 0) & (profile.lists.get("TPSD", zeros) == 0)
    filled = joined(zip(edges[:-1][is_filled].tolist(), edges[1:][is_filled].tolist(), strict=True))
    lost = [(start, end) for start, end in filled if end - start >= SHORTEST_DAY]
    return subtract([(float(edges[0]), float(edges[-1]))], lost)


def _refuse_other_layouts(text: bytes) -> None:
    if b"<Profile" in text:
        return
    refuse_listing(text, EVENT, USE_PBS_ACCT)
    if b"<stats" in text:
        raise Refusal(SHOWSTATS)
    if b"<Data" not in text and BARE_LIST.search(text[:HEAD_BYTES]):
        raise Refusal(f"this is a bare list, with no credential, start or interval length; {ADVICE}")
    raise Refusal(f"the file holds no Moab profile; {ADVICE}")


def _stretches(element: Element, profile: dict[str, str], reading: Reading) -> lists.Stretches | None:
    if not any(profile.get(name) for name in ("StartTime", *lists.MEANINGS)):
        reading.ignored += 1
        return None
    title = f"the profile of {element.kind} {element.name or ''}".strip()
    try:
        found = lists.stretches(profile)
    except lists.BadProfile as error:
        reading.problems.append(Problem(element.line, kinds.BAD_VALUE, f"{title} is not read: {error}", error.at))
        return None
    start = float(found.edges[0])
    if element.kind != "sched" and not element.name:
        reading.problems.append(Problem(element.line, kinds.BAD_VALUE, f"{title} is not read: it has no ID", start))
        return None
    if element.kind != "sched" and "TPSD" not in found.lists:
        reading.problems.append(
            Problem(element.line, kinds.PROFILE_WITHOUT_USAGE, f"{title} has no TPSD, so no hours; {ADVICE}", start)
        )
    return found


def _columns(found: list[tuple[Element, lists.Stretches]]) -> dict[str, pa.Array]:
    sizes = [len(each.edges) - 1 for _, each in found]
    owners = from_numpy(np.repeat(np.arange(len(found)), sizes))
    starts = np.concatenate([each.edges[:-1] for _, each in found])
    ends = np.concatenate([each.edges[1:] for _, each in found])
    seconds = np.repeat([each.interval_seconds for _, each in found], sizes)
    columns = {
        "credential_type": pa.array([element.kind for element, _ in found]).take(owners),
        "credential": pa.array([element.name for element, _ in found], pa.string()).take(owners),
        "source_line": pa.array([element.line for element, _ in found]).take(owners),
        "started_at": values.instants(starts.astype(float)),
        "ended_at": values.instants(ends.astype(float)),
        "intervals": from_numpy((ends - starts) // seconds),
        "interval_seconds": from_numpy(seconds),
    }
    for name in {name for _, each in found for name in each.lists}:
        parts = [each.lists.get(name, np.full(len(each.edges) - 1, np.nan)) for _, each in found]
        columns[LIST_COLUMNS[name]] = values.number_column(np.concatenate(parts))
    return columns


def excerpt(lines: Sequence[str], index: int) -> Sequence[str]:
    closing = re.compile(f"</(?:{'|'.join(elements.CREDENTIAL_TYPES)}|Data)>")
    last = next((each for each in range(index, len(lines)) if closing.search(lines[each])), index)
    return lines[index : last + 1]


def _by_type(record: Record) -> Record:
    column = "user_name" if record["credential_type"] == "user" else "other_name"
    return record | {"user_name": None, "other_name": None, column: record["credential"]}


PERSONAL = Personal(
    names=("user_name",),
    mentions=("credential",),
    since=("started_at",),
    sign=b'<user ID="$',
    derive=_by_type,
    derived_from=("credential_type",),
)

FORMAT = Format(
    name="moab_profile",
    personal=PERSONAL,
    scheduler="Moab",
    evidence="profiles",
    row="a stretch of intervals in which none of a credential's lists changes",
    columns=COLUMNS,
    read=read,
    sql=("moab_profile/spans",),
    settings=("grouping_settings",),
    opening=markup.DECLARATION + rb"[ \t]*<Data[\s/>]|" + EVENT,
    group_by=("unix_group", "account"),
    boundary=no_boundary,
    excerpt=excerpt,
    command=(*COMMAND, "time:{start_epoch},{end_epoch},types:TPSD,TPC,IC"),
)
