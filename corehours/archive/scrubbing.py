"""Overwrites what a segment says of a person, with text of the same length.

It looks for the values of the format's personal columns in the person's records. A job's name may equal its queue,
and a uid a count, so each change is kept only if the reader still finds all else as it was.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from corehours.archive import stamps
from corehours.archive.logins_in_ids import LoginInIds
from corehours.archive.overwriting import Edit, Text, blanked, spellings
from corehours.archive.packs import compress, erased_frame
from corehours.archive.segments import Root
from corehours.archive.streams import Unreadable
from corehours.formats import registry
from corehours.formats.format import Chunk, Format
from corehours.formats.personal import AT_A_CELLS_START, STRING, Record
from corehours.formats.tokens import Buffer
from corehours.formats.values import times_of
from corehours.site.directory import SiteDirectory
from corehours.site.erased import PART_END, PART_START, Person, as_a_part
from corehours.tables import TEXT

SEEN_AT = ("submitted_at", "started_at", "ended_at", "logged_at", "snapshot_at", "last_usage_at")
WORD_START, WORD_END = rb"(?<![A-Za-z0-9_])", rb"(?![A-Za-z0-9_])"
CELL_START, CELL_END = re.compile(rb"(?<![\w./-])"), re.compile(rb"(?![\w./-])")
IN_A_LOGIN = r'[^\s"|:;<>=,/]'
ACTOR = re.compile(r"(?P<name>[^@(]*)(?:\((?P<uid>[1-9]\d*)\))?")  # `jdoe`, `jdoe@host` or `jdoe(1234)`
WORDS = re.compile(WORD_START + rb"(?!\d\dT\d\d:)\d*[A-Za-z_\x80-\xff][\w\x80-\xff.-]*")  # not within a time


class Unerasable(Exception):
    """Raised when a record keeps something that should be erased.

    It gives the line within the segment, and the cause.
    """


@dataclass
class Scrubbed:
    data: bytes
    records: int = 0  # that are the person's
    latest: float = 0  # time in them
    remarks: Collection[str] = ()  # by others, that lose the login


def words_of(person: Person, data: bytes) -> tuple[str | None, set[str]]:
    """The person's login and uids, as far as they are in the text."""
    words = {
        word.decode(errors="surrogateescape")
        for length in {len(person.pseudonym), *person.uids.values()}
        for word in set(re.findall(f"{PART_START}(?=({IN_A_LOGIN}{{{length}}}){PART_END})".encode(), data))
    }
    login = next(filter(None, map(person.login_from, words)), None)
    return login, {word for word in words if word.isdigit() and person.mark(word) in person.uids}


def without_people(extract_format: Format, context: Chunk, data: bytes, people: Iterable[Person]) -> bytes:
    """A segment's bytes with the erased people overwritten, for what is read after they were erased."""
    segment = Text(extract_format, context, data)
    for person in people:
        # A reservation may outlast the person, and must keep one name.
        is_booked = extract_format.personal.reservations and any(each.encode() in data for each in person.reservations)
        if is_booked or min(segment.times, default=0) <= person.until:
            scrubbed = Scrubber(segment, person, *words_of(person, segment.data)).scrub()
            segment = segment if scrubbed.data == segment.data else replace(segment, data=scrubbed.data)
    return segment.data


@dataclass
class Block:
    """Some lines that belong together: a record with its steps, or one that gives no row."""

    first: int
    last: int
    rows: range
    records: list[Record] = field(default_factory=list)
    own: dict[int, dict[str, str]] = field(default_factory=dict)  # by their places: the values that theirs must get
    edits: list[Edit] = field(default_factory=list)


class Scrubber:
    def __init__(self, segment: Text, person: Person, login: str | None, uids: Collection[str]) -> None:
        self.segment, self.person, self.login, self.uids = segment, person, login, uids
        self.personal, self.data = segment.format.personal, segment.data
        self.blocks: list[Block] = []
        self._reservations = {login + each: person.pseudonym + each for each in person.reservations} if login else {}
        self._free = {*self.personal.texts, *self.personal.mentions}  # to change in any way, in their own records
        self._in_ids = LoginInIds(person, login or "", self.personal)
        self._found: dict[str, list[int]] = {}
        # Python is given the other columns only if an edit changes them. Every row has its line.
        self._columns = {"source_line", *self.personal.columns}
        if self.personal.can_lose_text:
            self._columns |= {column.name for column in segment.format.columns if TEXT in column.type}

    @cached_property
    def _starts(self) -> list[int]:
        """The offset at which each line starts, and that at which the last ends."""
        return [0, *(Buffer(self.data).line_ends + 1).tolist(), len(self.data)]

    @cached_property
    def _lines(self) -> list[str]:
        return self.data.decode("latin-1").replace("\r\n", "\n").split("\n")

    def _extent(self, block: Block) -> tuple[int, int]:
        return self._starts[block.first - 1], self._starts[min(block.last, len(self._starts) - 1)]

    def scrub(self) -> Scrubbed:
        words = [each for each in (self.login, *self.uids, *self._reservations) if each]
        places = [at for word in words for at in self._places(word, 0, len(self.data))]
        places += self._in_ids.places(self.data)
        if not places:
            return Scrubbed(self.data)
        self.blocks = blocks = list(self._blocks(sorted(places)))
        self._fill()
        with_rows = [block for block in blocks if block.records and self._plan(block)]
        scrubbed = self._with_harmless_edits(with_rows)
        loose = [edit for block in blocks if not block.own for edit in self._loose_edits(block)]
        if loose and self._reads_the_same(tried := scrubbed.edited(loose), scrubbed):
            scrubbed = tried
        # Copies of a record that is read again must get the same id, so those that lose the login count as theirs.
        own = [
            row
            for block in with_rows
            for place, (row, record) in enumerate(zip(block.rows, block.records, strict=True))
            if place in block.own or self._ids(record)
        ]
        times = [times_of(self.segment.rows, [name])[own] for name in SEEN_AT]
        remarks = [each[name] for block in with_rows for each in block.records for name in self._remarks(each)]
        return Scrubbed(scrubbed.data, len(own), float(np.nan_to_num(times).max(initial=0)), remarks)

    def _fill(self) -> None:
        found = self.segment.records([block.rows for block in self.blocks], self._columns)
        for block, records in zip(self.blocks, found, strict=True):
            block.records = records

    def _places(self, word: str, start: int, end: int) -> list[int]:
        if (places := self._found.get(word)) is None:
            spelled = re.escape(word.encode(errors="surrogateescape"))
            pattern = rb"%b(?<!\w%b)%b" % (spelled, spelled, WORD_END)  # which is quicker than looking back first
            if self.personal.ids and word == self.login:
                pattern = as_a_part(re.escape(word)).encode(errors="surrogateescape")
            places = self._found[word] = [found.start() for found in re.finditer(pattern, self.data)]
        return places[bisect_left(places, start) : bisect_left(places, end)]

    def _blocks(self, places: list[int]) -> Iterator[Block]:
        """The blocks of lines that hold these offsets."""
        segment, done = self.segment, 0
        rejected = {each.line for each in segment.reading.problems}.union(*segment.reading.unlisted.values())
        firsts = sorted(rejected.union(segment.row_lines))
        for line in (bisect_right(self._starts, at) for at in places):
            if line <= done:
                continue
            above = bisect_right(firsts, line)
            first = firsts[above - 1] if above else line
            last = self._last_line(first, firsts)
            first, last = (first, last) if line <= last else (line, line)
            rows = segment.rows_on(first, last)
            while rows and rows.stop in segment.steps:
                last, rows = self._last_line(segment.row_lines[rows.stop], firsts), range(rows.start, rows.stop + 1)
            yield Block(first, done := last, rows)

    def _last_line(self, first: int, firsts: list[int]) -> int:
        place = bisect_right(firsts, first)
        following = firsts[place] if place < len(firsts) else len(self._lines) + 1
        if self.personal.reaches_the_next or following == first + 1:
            return following - 1
        return min(first + len(self.segment.format.excerpt(self._lines, first - 1)), following) - 1

    def _is_theirs(self, record: Record) -> bool:
        """Whether a record is the person's own.

        Where an account has been deleted, a scheduler gives its uid for a name, or none.
        """
        names = {str(record[name]) for name in self.personal.names if record[name] not in (None, "")}
        if not names and self.personal.has_records_of_groups and not self.person.is_ordinary:
            names = {str(record[name]) for name in self.personal.groups}
            if self.personal.ids:  # such a table may have the login in any cell
                cells = [cell for name in (*self.personal.ids, *self.personal.texts) for cell in _listed(record[name])]
                if any(map(self._in_ids.is_part_of, cells)):
                    return True
        numbers = {str(record[name]) for name in self.personal.numbers[:1]}
        return self.login in names or (names <= numbers and not numbers.isdisjoint(self.uids))

    def _plan(self, block: Block) -> bool:
        """Notes whose each record is, and every edit that may be needed."""
        rows, steps = block.rows, self.segment.steps
        is_old = [time <= self.person.until for time in self.segment.times[rows.start : rows.stop]]
        for place, record in enumerate(block.records):
            if place and rows[place] in steps:
                is_own = place - 1 in block.own
            else:  # unless the line has several records, one name stands for all its rows
                is_own = self._is_theirs(record) and (is_old[place] if self.personal.pieces else any(is_old))
            if is_own:
                block.own[place] = self._wanted(record)
        heads = [place for place, row in enumerate(rows) if not (place and row in steps)]
        start, end = self._extent(block)
        pieces = list(self.personal.pieces(self.data[start:end])) if self.personal.pieces and len(heads) > 1 else []
        if len(pieces) != len(heads):
            heads, pieces = [0], [(0, end - start)]
        for head, following, (left, right) in zip(heads, [*heads[1:], len(rows)], pieces, strict=True):
            own = [block.records[place] for place in range(head, following) if place in block.own]
            record = block.records[head]
            if own or (is_old[head] and (self._actors(record) or self._remarks(record) or self._ids(record))):
                uids = filter(None, self._actors(record).values())
                block.edits += self._edits(own, start + left, start + right, uids)
                block.edits += self._id_edits(record, start + left, start + right)
            for name in self._booked(record):
                places, hidden = (
                    self._places(record[name], start + left, start + right),
                    self._reservations[record[name]],
                )
                block.edits += [Edit(at, hidden.encode(), (name, count)) for count, at in enumerate(places)]
        return bool(block.edits)

    def _actors(self, record: Record) -> dict[str, str | None]:
        """The columns that say that the person did something, each with the uid that it gives beside the name."""
        found = {name: ACTOR.match(str(record[name])) for name in self.personal.actors}
        return {name: each["uid"] for name, each in found.items() if each and each["name"] in (self.login, *self.uids)}

    def _remarks(self, record: Record) -> list[str]:
        if not self.login or self.person.is_ordinary:
            return []
        word = rf"\b{re.escape(self.login)}\b"
        return [name for name in self.personal.remarks if re.search(word, record[name] or "")]

    def _ids(self, record: Record) -> dict[str, str]:
        """The ids that hold the login, each with its new value."""
        return self._in_ids.hidden(record, self._is_theirs(record)) if self.personal.ids else {}

    def _id_edits(self, record: Record, start: int, end: int) -> Iterator[Edit]:
        for name in self._ids(record):
            for count, (at, written) in enumerate(self._cells(spellings(record[name]), start, end)):
                text = written.decode(errors="surrogateescape")
                hidden = self._in_ids.hide(text, record, self._is_theirs(record))
                yield Edit(at, hidden.encode(errors="surrogateescape"), (name, count))

    def _booked(self, record: Record) -> list[str]:
        return [name for name in self.personal.reservations if record[name] in self._reservations]

    def _edits(self, own: list[Record], start: int, end: int, other_uids: Iterable[str] = ()) -> Iterator[Edit]:
        uids = {str(each[name]) for each in own for name in self.personal.numbers[:1] if each[name]}
        for word in sorted({*filter(None, [self.login]), *self.uids, *uids, *other_uids}):
            places, hidden = self._places(word, start, end), self._hidden(word).encode()
            yield from (Edit(at, hidden, (word, count)) for count, at in enumerate(places))
        spelled: dict[str, set[bytes]] = defaultdict(set)
        for record in own:
            for name in filter(record.get, self.personal.texts):
                spelled[name].update(*map(spellings, _listed(record[name])))
        for name, values in spelled.items():
            for count, (at, written) in enumerate(self._cells(values, start, end)):
                yield Edit(at, blanked(written), (name, count))
        yield from self._keyed_edits(start, end) if own else ()
        if self.personal.can_lose_text:
            textless = [each for each in own if not any(map(each.get, self.personal.texts))]
            yield from self._unread_words(textless, start, end) if textless else ()

    def _unread_words(self, records: list[Record], start: int, end: int) -> Iterator[Edit]:
        read = {word for each in records for word in WORDS.findall(repr(list(each.values())).encode())}
        unread = (found for found in WORDS.finditer(self.data, start, end) if found[0] not in read)
        yield from (Edit(found.start(), blanked(found[0]), ("unread", count)) for count, found in enumerate(unread))

    def _hidden(self, word: str) -> str:
        return self.person.pseudonym if word == self.login else self.person.digits[: len(word)]

    def _cells(self, values: Iterable[bytes], start: int, end: int) -> list[tuple[int, bytes]]:
        """Where the values stand by themselves, as they are written there. Any line may end as on Windows."""
        data, cells = self.data, []
        for value in values:
            first_line, at = value.partition(b"\n")[0], start - 1
            while (at := data.find(first_line, at + 1, end)) >= 0:
                written = value if first_line == value else _as_written(value, data, at)
                is_whole = written and at + len(written) <= end and CELL_END.match(data, at + len(written), end)
                if is_whole and CELL_START.match(data, at):
                    cells.append((at, written))
        return sorted(cells)

    def _keyed_edits(self, start: int, end: int) -> Iterator[Edit]:
        counts: dict[bytes, int] = defaultdict(int)
        pattern = self.personal.keyed_text
        for found in re.compile(pattern.encode()).finditer(self.data, start, end) if pattern else ():
            start_of_text, end_of_text = found.span(found.lastgroup or 0)
            quoted = re.compile(STRING.encode()).finditer(self.data, start_of_text, end_of_text)
            for each in [found] if found.lastgroup == "value" else quoted:
                counts[key := self.data[found.start() : start_of_text]] += 1
                yield Edit(each.start("value"), blanked(each["value"]), (key, counts[key]))

    def _with_harmless_edits(self, blocks: list[Block]) -> Text:
        """The segment with those of the blocks' edits that change nothing else that is read.

        Nearly always, that is all of them. Where not, each kind is tried by itself, in all such blocks at once.
        """
        if not blocks:
            return self.segment
        tried = self.segment.edited(edit for block in blocks for edit in block.edits)
        after = self._read_again(blocks, tried)
        if doubted := [block for block, records in after if not self._is_sound(block, records)]:
            self._drop_harmful_edits(doubted)
            tried = self.segment.edited(edit for block in blocks for edit in block.edits)
            after = self._read_again(blocks, tried)
            doubted = [block for block, records in after if not self._is_sound(block, records)]
        if doubted or len(tried.rows) != len(self.segment.rows):
            raise Unerasable((doubted or blocks)[0].first, "it would be read differently")
        for block, records in after:
            self._require_erased(block, records)
        return tried

    def _read_again(self, blocks: list[Block], edited: Text) -> list[tuple[Block, list[Record]]]:
        """Each block, with the records that its lines give in the edited text."""
        if changed := self.segment.differences(edited) - self._columns:
            self._columns |= changed
            self._fill()
        ranges = [edited.rows_on(block.first, block.last) for block in blocks]
        return list(zip(blocks, edited.records(ranges, self._columns), strict=True))

    def _drop_harmful_edits(self, doubted: list[Block]) -> None:
        kinds = [list(dict.fromkeys(edit.kind for edit in block.edits)) for block in doubted]
        for turn in range(max(map(len, kinds))):
            trials = [(block, own[turn]) for block, own in zip(doubted, kinds, strict=True) if turn < len(own)]
            tried = self.segment.edited(edit for block, kind in trials for edit in block.edits if edit.kind == kind)
            after = self._read_again([block for block, _ in trials], tried)
            for (block, records), (_, kind) in zip(after, trials, strict=True):
                if not self._is_sound(block, records):
                    block.edits = [edit for edit in block.edits if edit.kind != kind]

    def _is_sound(self, block: Block, after: list[Record]) -> bool:
        if len(after) != len(block.records):
            return False
        for place, (old, new) in enumerate(zip(block.records, after, strict=True)):
            wanted, free = (block.own[place], self._free) if place in block.own else (self._ids(old), set())
            changed = {name for name, value in old.items() if new[name] != value} - free
            changed -= {*self._actors(old), *self._remarks(old), *self._booked(old)} if changed else set()
            if any(str(new[name]) != wanted.get(name) for name in changed):
                return False
        return True

    def _wanted(self, record: Record) -> dict[str, str]:
        """The columns of their own record that must change, each with its new value."""
        personal, wanted = self.personal, self._ids(record)
        for name in (*personal.names, *(() if self.person.is_ordinary else personal.groups)):
            if self.login in (parts := str(record[name]).split("/")):
                wanted[name] = "/".join(self.person.pseudonym if part == self.login else part for part in parts)
        for name in (*personal.numbers, *personal.names) if personal.numbers else ():
            if record[name] and str(record[name]) == str(record[personal.numbers[0]]):
                wanted[name] = self._hidden(str(record[name]))
        return wanted

    def _require_erased(self, block: Block, after: list[Record]) -> None:
        for place, wanted in block.own.items():
            new = after[place]
            left = [name for name, value in wanted.items() if str(new[name]) != value]
            left += [name for name in filter(new.get, self.personal.texts) if "".join(new[name]).strip("x\r\n ")]
            if left:
                raise Unerasable(block.first, f"its {left[0]} cannot be overwritten")

    def _loose_edits(self, block: Block) -> Iterator[Edit]:
        """The edits for lines that were rejected or ignored, or are in a format that has no users.

        Only their wording tells whose they are.
        """
        if not self.login or self.login.isdigit() or (block.records and self.personal.names):
            return
        start, end = self._extent(block)
        places = self._places(self.login, start, end)
        is_refused = not len(self.segment.rows)  # so its layout is unknown
        sign = b"|".join([self.personal.sign, AT_A_CELLS_START]) if is_refused else self.personal.sign
        signed = [at for at in places if re.search(sign, self.data[max(at - 60, start) : at])]
        if not (self.personal.texts or self.personal.keyed_text):
            yield from (Edit(at, self.person.pseudonym.encode(), ("", 0)) for at in signed)
        elif signed:
            yield from self._edits([], start, end)
            keyed = list(self._keyed_edits(start, end))
            first = start if is_refused or self.segment.format.takes_columns else signed[0]
            words = (found for found in WORDS.finditer(self.data, first, end) if found.start() not in places)
            yield from keyed or (Edit(found.start(), blanked(found[0]), ("", 0)) for found in words)

    def _reads_the_same(self, one: Text, other: Text) -> bool:
        read = [each.name for each in other.rows.schema if not pa.types.is_map(each.type)]
        return one.rows.schema == other.rows.schema and bool(one.rows.select(read) == other.rows.select(read))


def _as_written(value: bytes, data: bytes, at: int) -> bytes:
    """The value as the data has it there, given that its first line is there; nothing if it goes on otherwise."""
    found = re.compile(rb"\r?\n".join(map(re.escape, value.split(b"\n")))).match(data, at)
    return found[0] if found else b""


def _listed(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def frame_of(site: SiteDirectory, root: Root, header: bytes, data: bytes, digest: str) -> bytes:
    """The compressed frame in which the archive stores what was read, with any erased people overwritten."""
    zone = site.config.zone_of(root.cluster)
    context = Chunk(b"", zone, header, stamps.time_of(root.stamp, zone), site.config.cluster(root.cluster).columns)
    try:
        scrubbed = without_people(registry.load(root.format), context, data, site.erased_people)
    except Unerasable as error:
        raise Unreadable(f"it has a record of a person who was erased, and {error.args[1]}") from None
    return compress(data) if scrubbed == data else erased_frame(scrubbed, digest)
