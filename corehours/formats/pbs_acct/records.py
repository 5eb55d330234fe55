"""Finds the records of a PBS log, and the `key=value` pairs in their messages."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.format import Reading, after_last_line
from corehours.formats.tokens import Buffer, Indices, Mask, as_map, from_numpy
from corehours.problems import kinds

STAMP = "00/00/0000 00:00:00"
OPENING = rb"(?:[^\n;=\"]{0,200}[: ])?\d\d/\d\d/\d{4} \d\d:\d\d:\d\d;[A-Za-z];"
PREFIX = r"^[^=;]*[: ]$"  # a file name from grep, or a syslog tag
KEY = r"^[A-Za-z_][\w.\-]*$"
QUOTED_KEY = r"^(account$|project$|Resource_List\.)"
RUN_LINE = re.compile(rb":\d\d;[ER];")
ENDS_IN_FREE_TEXT = re.compile(rb" (?:account|project|jobname)=[^=]*\Z| account=(?!.* Exit_status=)")
# A record whose text has a line break stops short of `queue=`, and a later line has the rest of it.
BROKEN_OFF = re.compile(rb" (?:account|project|jobname)=(?!.* queue=)")
THE_REST = re.compile(rb"(?!%b).* queue=|.* queue=.* queue=" % OPENING)
MOST_LINES = 20  # of such a record
AFTER_FREE_TEXT = r"^(start|end|exec_\w+|total_execution_slots|Resource_.*|resources?_.*)$"
HAS_FREE_TEXT = re.compile(rb";[ER];.* (?:account|project|jobname)=")
SERVERS_OWN = r"^(queue|exec_host|Resource_List\..*)$"  # Torque quotes nothing, so a user's quotes may enclose these
FIRST_COUNTS = ("user", "group")  # written before any free text, while the rest can come after it


@dataclass(frozen=True)
class Runs:
    lines: Indices
    stamps: pa.Array
    types: pa.Array
    ids: pa.Array
    messages: pa.Array  # each with one space before it


def boundary(data: bytes, header: bytes) -> int:
    """The offset at which the log may be cut: after its last whole line, once a job has ended.

    Until then the piece stays open: a warning that the file has no job must go when it grows.
    """
    return after_last_line(data, header) if RUN_LINE.search(data) or not re.match(OPENING, data) else 0


def find_runs(text: bytes, reading: Reading) -> Runs:
    """E and R records, and those that may detail them. `reading` counts the others, and rejects what is no record."""
    buffer = Buffer(text)
    semicolons = np.append(buffer.find(";"), len(text))
    places = _stamp_ends(buffer, semicolons)
    marks = semicolons[places]
    starts, lines = marks - len(STAMP), buffer.line_of(marks)
    _reject_strays(buffer, starts, lines, reading)
    two_ways = _lines_with_a_stamp_in_free_text(buffer, starts, lines)
    reading.reject(two_ways, "a name or an account holds what looks like a record, so the line has two readings")
    inside = np.setdiff1d(np.intersect1d(_lines_inside_free_text(buffer), lines), two_ways).tolist()
    reading.reject(inside, kinds.INSIDE_FREE_TEXT)
    if two_ways or inside:
        is_clear = ~np.isin(lines, two_ways + inside)
        places, marks, starts, lines = places[is_clear], marks[is_clear], starts[is_clear], lines[is_clear]
    # A record that lost its newline ends where the next begins.
    ends = np.minimum(buffer.line_ends[lines - 1], np.append(starts[1:], len(text)))
    id_ends, types = semicolons[places + 2], buffer.bytes[marks + 1]
    is_whole = (id_ends < ends) & (id_ends > marks + 3)
    reading.reject(lines[~is_whole], "the record is cut off before its message")
    is_rest = is_whole & _is_rest_of_a_run(buffer, lines, marks, id_ends, ends)
    reading.reject(lines[is_rest], kinds.INSIDE_FREE_TEXT)
    is_whole &= ~is_rest
    reading.warn(lines[is_whole & (types == ord("e"))], kinds.NODES_RELEASED)

    has_message = ends > id_ends + 2
    reading.warn(lines[is_whole & (types == ord("R")) & ~has_message], kinds.RERUN_UNLOGGED)

    rows = np.flatnonzero(is_whole & (np.isin(types, list(b"EzrTSe")) | ((types == ord("R")) & has_message)))
    ids = buffer.cut(marks[rows] + 3, id_ends[rows])
    is_job = ~values.mask(pc.match_substring(ids, "[]"))
    if b" resource_assigned." not in text:  # so no S record tells of whole nodes
        stamps = buffer.cut(starts[rows], marks[rows])
        is_job &= ~starts_that_end_that_day(stamps, ids, types[rows] == ord("S"), types[rows] == ord("E"))
    rows = rows[is_job]
    reading.ignored += int(is_whole.sum()) - len(rows)
    messages = buffer.cut(id_ends[rows], ends[rows])
    return Runs(
        lines[rows],
        buffer.cut(starts[rows], marks[rows]),
        buffer.cut(marks[rows] + 1, marks[rows] + 2),
        ids.filter(from_numpy(is_job)),
        pc.binary_replace_slice(messages, 0, 1, " "),
    )


def _is_rest_of_a_run(buffer: Buffer, lines: Indices, marks: Indices, id_ends: Indices, ends: Indices) -> Mask:
    """Which records count for nothing, yet end as a run does.

    Text with a line break can end its own record early, and leave the true rest under any stamp, type and id.
    """
    is_run = np.isin(buffer.bytes[marks + 1], list(b"ERe"))
    is_parent = values.mask(pc.match_substring(buffer.cut(marks + 3, np.maximum(id_ends, marks + 3)), "[]"))
    is_rest = np.zeros(len(marks), bool)
    for among, pattern in ((~is_run, " Exit_status="), (is_run & is_parent, " exec_host=")):
        is_rest[among] = values.matches(buffer.cut(marks[among], ends[among]), pattern)
    for row in np.flatnonzero(is_rest).tolist():
        since = buffer.line_starts[max(lines[row] - MOST_LINES, 0)]
        is_rest[row] = bool(HAS_FREE_TEXT.search(buffer.text, since, marks[row]))
    return is_rest


def _lines_with_a_stamp_in_free_text(buffer: Buffer, starts: Indices, lines: Indices) -> list[int]:
    found = set()
    for place in (np.flatnonzero(np.diff(lines) == 0) + 1).tolist():
        before = buffer.text[starts[place - 1] : starts[place]]
        if before.count(b'"') % 2 or ENDS_IN_FREE_TEXT.search(before):
            found.add(int(lines[place]))
    return sorted(found)


def _lines_inside_free_text(buffer: Buffer) -> Indices:
    lines = buffer.cut(buffer.line_starts, buffer.line_ends).view(pa.binary())
    has_free_text = values.matches(lines, "^[^;]*;[A-Za-z];[^;]*;user=")
    found: set[int] = set()
    for head in np.flatnonzero(has_free_text & ~values.mask(pc.match_substring(lines, " queue="))).tolist():
        below = lines[head + 1 : head + MOST_LINES].to_pylist()
        tails = [place for place, line in enumerate(below, head + 2) if line and THE_REST.match(line)]
        if tails and BROKEN_OFF.search(lines[head].as_py()):
            found |= set(range(head + 2, tails[-1] + 1))
    return np.array(sorted(found), np.int64)


def _stamp_ends(buffer: Buffer, semicolons: Indices) -> Indices:
    """Which semicolons lie between a stamp and a type letter."""
    places = np.flatnonzero((np.diff(semicolons[:-1]) == 2) & (semicolons[:-2] >= len(STAMP)))
    letters = buffer.bytes[semicolons[places] + 1] | 0x20
    places = places[(letters >= ord("a")) & (letters <= ord("z"))]
    for back, character in enumerate(reversed(STAMP), start=1):
        found = buffer.bytes[semicolons[places] - back]
        places = places[(found >= ord("0")) & (found <= ord("9")) if character == "0" else found == ord(character)]
    return places


def _reject_strays(buffer: Buffer, starts: Indices, lines: Indices, reading: Reading) -> None:
    leads = buffer.line_ends.copy()
    leads[lines[::-1] - 1] = starts[::-1]
    before = buffer.cut(buffer.line_starts, leads)
    is_prefix = values.matches(before, PREFIX) & (leads < buffer.line_ends)
    is_prefix &= ~values.matches(before, r"^\d\d/\d\d/\d{4} [\d:]*$")
    is_stray = values.matches(before, r"\S") & ~is_prefix
    reading.reject(
        np.flatnonzero(is_stray) + 1, "the line does not begin like `03/31/2024 12:00:00;E;ID;`", kinds.STRAY_LINE
    )


class Pairs:
    """The `key=value` pairs of all records' messages.

    A value runs to the next word that begins with `key=`, or if quoted, to the first such word after a quote.
    """

    def __init__(self, messages: pa.Array) -> None:
        self.count = len(messages)
        bounds = np.frombuffer(messages.buffers()[1], np.int32, self.count + 1).astype(np.int64)
        buffer = Buffer(messages.buffers()[2].slice(0, bounds[-1]).to_pybytes())
        marks = np.flatnonzero((buffer.bytes == ord(" ")) | (buffer.bytes == ord("=")))
        is_space = buffer.bytes[marks] == ord(" ")
        words = np.flatnonzero(is_space[:-1] & ~is_space[1:])
        spaces, equals = marks[words], marks[words + 1]
        encoded = buffer.cut(spaces + 1, equals).dictionary_encode(null_encoding="encode")
        self.names, keys = encoded.dictionary, encoded.indices.to_numpy()
        # Torque's `Resource_Request_2.0=-L tasks=1` is one value.
        is_key = (self._named(KEY) & ~self._named("^tasks$"))[keys]
        spaces, equals, keys = spaces[is_key], equals[is_key], keys[is_key]
        rows = np.repeat(np.arange(self.count), np.diff(np.searchsorted(spaces, bounds)))
        starts, ends = equals + 1, np.minimum(np.append(spaces[1:], bounds[-1]), bounds[rows + 1])
        for pair in np.flatnonzero(buffer.bytes[ends - 1] == ord(" ")):
            ends[pair] = starts[pair] + len(buffer.text[starts[pair] : ends[pair]].rstrip(b" "))
        keep = self._unquote(buffer, starts, ends, rows, self._named(QUOTED_KEY)[keys])
        self.quotes_fields = np.zeros(self.count, bool)
        self.quotes_fields[rows[~keep][self._named(SERVERS_OWN)[keys[~keep]]]] = True
        keep &= ~self._is_in_free_text(rows, keys, keep)
        keep &= ~self._is_in_a_resource(rows, keys, keep)
        self.repeats = self._drop_repeats(rows, keys, keep)
        self.rows, self.keys = rows[keep], keys[keep]
        self.values = buffer.cut(starts[keep], ends[keep])
        self.is_taken = np.zeros(len(self.names), bool)

    def _named(self, pattern: str) -> Mask:
        return values.matches(self.names, pattern)

    @staticmethod
    def _unquote(buffer: Buffer, starts: Indices, ends: Indices, rows: Indices, may_be_quoted: Mask) -> Mask:
        """Moves starts and ends inside the quotes. Pairs that prove to be part of a quoted value are not kept."""
        keep = np.ones(len(starts), bool)
        firsts, lasts = buffer.bytes[np.minimum(starts, len(buffer.text) - 1)], buffer.bytes[ends - 1]
        for quote in b"\"'":
            opened = np.flatnonzero(may_be_quoted & keep & (firsts == quote) & (ends > starts))
            closers = np.flatnonzero(lasts == quote)
            following = np.searchsorted(closers, opened + (ends[opened] == starts[opened] + 1))
            opened, closed = opened[following < len(closers)], closers[following[following < len(closers)]]
            opened, closed = opened[rows[opened] == rows[closed]], closed[rows[opened] == rows[closed]]
            for first, last in zip(opened[closed > opened], closed[closed > opened], strict=True):
                keep[first + 1 : last + 1] = False
            starts[opened], ends[opened] = starts[opened] + 1, ends[closed] - 1
        return keep

    def _is_in_free_text(self, rows: Indices, keys: Indices, keep: Mask) -> Mask:
        """Which pairs are really part of an account or a job's name, since those may hold `key=value`.

        The server writes them before `queue`, and the run after it.
        """
        places = np.arange(len(rows))

        def last(name: str) -> Indices:
            found, is_it = np.full(self.count, -1), self._named(f"^{name}$")[keys] & keep
            found[rows[is_it]] = places[is_it]
            return found

        queues = last("queue")
        is_early: Mask = places < np.where(last("end") > queues, queues, -1)[rows]
        return is_early & self._named(AFTER_FREE_TEXT)[keys]

    def _is_in_a_resource(self, rows: Indices, keys: Indices, keep: Mask) -> Mask:
        """Which `exec_vnode` pairs are part of a resource's value in Torque. PBS Pro writes that key before those."""
        is_inside = self._named("^exec_vnode$")[keys] & keep
        late = np.flatnonzero(is_inside)
        late = late[~self._named("^exec_host$")[keys[late - 1]]]
        is_inside[:] = False
        if len(late):
            places = np.where(keep, np.arange(len(rows)), -1)
            hosts, resources = (
                np.maximum.accumulate(np.where(self._named(pattern)[keys], places, -1))[late]
                for pattern in ("^exec_host$", "^Resource_")
            )
            is_inside[late] = (hosts >= 0) & (rows[hosts] == rows[late]) & (resources > hosts)
        return is_inside

    def _drop_repeats(self, rows: Indices, keys: Indices, keep: Mask) -> list[tuple[int, str]]:
        kept = np.flatnonzero(keep)
        cells = rows[kept] * len(self.names) + keys[kept]
        if np.diff(np.sort(cells)).all():
            return []
        order = np.argsort(cells, kind="stable")
        same = np.flatnonzero(np.diff(cells[order]) == 0)
        earlier, later = kept[order[same]], kept[order[same + 1]]
        keep[np.where(self._named(f"^({'|'.join(FIRST_COUNTS)})$")[keys[later]], later, earlier)] = False
        return sorted(set(zip(rows[later].tolist(), self.names.take(from_numpy(keys[later])).to_pylist(), strict=True)))

    def take(self, key: str) -> pa.Array:
        """Each record's value for a key, which `rest` then leaves out."""
        self.is_taken |= values.mask(pc.equal(self.names, key))
        return self.get(key)

    def get(self, key: str) -> pa.Array:
        code = pc.index(self.names, key).as_py()
        if code < 0:
            return pa.nulls(self.count, pa.string())
        found = np.flatnonzero(self.keys == code)
        places = np.full(self.count, -1)
        places[self.rows[found]] = found
        return self.values.take(from_numpy(places, places >= 0))

    def rest(self) -> pa.Array:
        left = np.flatnonzero(~self.is_taken[self.keys])
        keys, items = self.names.take(from_numpy(self.keys[left])), self.values.take(from_numpy(left))
        return as_map(keys, items, np.bincount(self.rows[left], minlength=self.count))


def starts_that_end_that_day(stamps: pa.Array, ids: pa.Array, is_start: Mask, is_end: Mask) -> Mask:
    """Which S records have an E record on the same day, so that their jobs cannot have been lost.

    A day is one file, so it does not matter what is read with it.
    """
    if not is_start.any():
        return is_start
    keys = pc.binary_join_element_wise(
        pc.utf8_slice_codeunits(stamps, 0, len("12/31/2024")), ids, pa.scalar("", ids.type)
    )
    return is_start & values.mask(pc.is_in(keys, keys.filter(from_numpy(is_end))))
