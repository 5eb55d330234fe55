"""What a format's records say of a person. `corehours erase` changes these columns, and no others."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]

AFTER_A_USER_KEY = rb'(?i)(?:user|owner|requestor|group|GlobalJobId)\w*"?(?: *[=:] *"?|>)(?:[\w.-]*\.)?$'
AT_A_CELLS_START = rb'(?:^|[\s"|:;,>\[/])$'
# Keys of free text, in the formats that name their fields.
TEXT_KEYS = (
    r"name|comment|extra|dir|cwd|path|cmd|command|line|args|arguments|script|mail|variable|std(?:in|out|err)|container"
)
STRING = r'"(?P<value>(?:[^"\\\n]|\\.)*)"'
QUOTED = rf'"? *[=:] *{STRING}'


@dataclass(frozen=True)
class Personal:
    names: tuple[str, ...] = ()  # a record is theirs if one of these is their login
    numbers: tuple[str, ...] = ()  # their uid, and then a gid, which is theirs if it is the same
    groups: tuple[str, ...] = ()  # these lose the name only if the group is theirs alone
    texts: tuple[str, ...] = ()  # free text, which is blanked
    mentions: tuple[str, ...] = ()  # these may hold the name or such text among other things
    actors: tuple[str, ...] = ()  # who did something to the job, which may be another's
    remarks: tuple[str, ...] = ()  # an administrator's free text, which loses only the login
    ids: tuple[str, ...] = ()  # job ids that people choose, which lose only the login, in anyone's record
    reservations: tuple[str, ...] = ()  # in anyone's record, these may be named for the person
    since: tuple[str, ...] = ("snapshot_at",)  # the first that has a value tells them from a later owner of the login

    # Free text that has no column of its own, as the group `value`. Any other group is searched for quoted texts.
    keyed_text: str | None = None
    sign: bytes = AFTER_A_USER_KEY  # what comes before a login on a line that gives no row
    derive: Callable[[Record], Record] = dict  # adds columns that the above name
    derived_from: tuple[str, ...] = ()  # what that reads, besides them
    pieces: Callable[[bytes], Iterable[tuple[int, int]]] | None = None  # the records on a line that has several
    can_lose_text: bool = False  # free text that holds the delimiter may be read into no column
    has_records_of_groups: bool = False  # one that names only a group is theirs, if the group is theirs alone
    reaches_the_next: bool = False  # a record's lines are all those up to the next one's

    @property
    def columns(self) -> set[str]:
        own = {*self.names, *self.numbers, *self.groups, *self.texts, *self.mentions}
        return own | {*self.actors, *self.remarks, *self.ids, *self.reservations, *self.derived_from}


def json_objects(key: str) -> Callable[[bytes], Iterable[tuple[int, int]]]:
    """A function that finds where, in a line, the outermost JSON objects that have this key begin and end."""

    def pieces(line: bytes) -> Iterable[tuple[int, int]]:
        text, decoder, end = line.decode("latin-1"), json.JSONDecoder(strict=False), 0
        while (start := text.find("{", end)) >= 0:
            try:
                value, stop = decoder.raw_decode(text, start)
            except ValueError:
                value, stop = {}, start
            end = stop if key in value else start + 1
            if key in value:
                yield start, stop

    return pieces
