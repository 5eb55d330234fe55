"""What a site keeps of a person whom it has erased: enough to know their records again, and not their name."""

import hmac
import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from corehours.site.sheets import SheetRow
from corehours.site.spelling import folded

if TYPE_CHECKING:
    from corehours.site.config import Config

PART_START, PART_END = r"(?<![A-Za-z0-9])", r"(?![A-Za-z0-9])"  # of a reservation's name, or a job's id


@dataclass
class Person:
    pseudonym: str  # random, and as long as the login
    digits: str  # random; the first of them stand in for a uid
    salt: str
    login: str = ""  # as a mark
    capitals: list[int] = field(default_factory=list)  # their places in the login, to know it in any letter case
    uids: dict[str, int] = field(default_factory=dict)  # as marks, each with its length. Only those that nobody shares
    until: float = 0  # the latest time in their records. What is later is a new owner's
    is_ordinary: bool = False  # the login also names a queue, a group that others are in, or the like
    reservations: list[str] = field(default_factory=list)  # what follows the login in those named for them, as `_12`

    # What the site's own files said of them, under the pseudonym.
    memberships: list[dict[str, str]] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    internal: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    group_rows: list[str] = field(default_factory=list)  # marks of the sheets' rows for a group of their own

    def mark(self, text: str) -> str:
        return hmac.digest(self.salt.encode(), text.encode(errors="surrogateescape"), "sha256").hex()[:24]

    def login_from(self, word: str) -> str | None:
        """The login, if the word is that in some letter case."""
        recased = "".join(each.upper() if at in self.capitals else each.lower() for at, each in enumerate(word))
        return next((each for each in {word, recased} if self.mark(each) == self.login), None)

    def hide_in_id(self, job_id: str, login: str, pattern: str) -> str:
        """The pseudonym has a capital where the login was in another case, so that different ids stay different."""

        def hidden(found: re.Match[str]) -> str:
            letters = zip(self.pseudonym, found[0].encode(), login.encode(), strict=True)
            return "".join(letter if written == own else letter.upper() for letter, written, own in letters)

        return re.sub(pattern, hidden, job_id)

    def mark_of_row(self, row: SheetRow) -> str:
        return self.mark(json.dumps([row.path.name, row.text("from"), row.text("month")]))

    def rename_cluster(self, old: str, new: str) -> None:
        self.memberships = [row | {"cluster": new} if row["cluster"] == old else row for row in self.memberships]
        if old in self.internal:
            self.internal[new] = self.internal.get(new, []) + self.internal.pop(old)


def people_in(notes: Iterable[str]) -> list[Person]:
    return [Person(**each) for note in notes for each in json.loads(note)["people"]]


def logins_in(text: str, people: Iterable[Person]) -> set[str]:
    """The erased logins with which a word of the text begins. A login has as many bytes as its pseudonym."""
    starts = [text[found.start() :].encode(errors="surrogateescape") for found in re.finditer(r"[^\W_]+", text)]
    words = ((person, start[: len(person.pseudonym)].decode(errors="ignore")) for person in people for start in starts)
    return {word for person, word in words if person.login in map(person.mark, {word, folded(word)})}


def in_any_case(login: str) -> str:
    """A pattern, for text or bytes, for the spellings that are as long as the login."""
    forms = (
        {
            form
            for form in (each, each.lower(), each.upper())
            if (len(form), len(form.encode())) == (1, len(each.encode()))
        }
        for each in login
    )
    return "".join(f"(?:{'|'.join(map(re.escape, sorted(each)))})" for each in forms)


def as_a_part(pattern: str) -> str:
    """The pattern as a part of a name, as in `jdoe_train-3`."""
    return f"{PART_START}{pattern}{PART_END}"


def later_ids(job_id: str, ran_from: float, people: Iterable[Person]) -> list[str]:
    """The ids that a job may have after erasures, the most changed first. Which it has depends on whose it is."""
    ids = [job_id]
    for person in (each for each in people if ran_from <= each.until):
        length = len(person.pseudonym)
        words = {job_id[at:].encode()[:length].decode(errors="ignore") for at in range(len(job_id))}
        if (login := next(filter(None, map(person.login_from, words)), None)) and not login.isdigit():
            patterns = (in_any_case(login), as_a_part(in_any_case(login)))
            ids = [person.hide_in_id(each, login, pattern) for pattern in patterns for each in ids] + ids
    return list(dict.fromkeys(ids))


def with_cluster_renamed(note: str, old: str, new: str) -> str:
    people = people_in([note])
    for person in people:
        person.rename_cluster(old, new)
    return json.dumps(json.loads(note) | {"people": [asdict(each) for each in people]})


def group_of(row: SheetRow, group: str, people: Iterable[Person]) -> str:
    """The group that a sheet's row is for after erasures, given the one that it names.

    A row that named an erased person's own group goes on to hold for it, until the sheet has the pseudonym.
    """
    for person in people:
        was_theirs = (
            person.login in map(person.mark, (group, folded(group))) and person.mark_of_row(row) in person.group_rows
        )
        if was_theirs and person.pseudonym.encode() not in row.path.read_bytes():
            return person.pseudonym
    return group


def with_settings_of(people: Iterable[Person], config: "Config") -> "Config":
    from corehours.site.config import Internal

    for person in people:
        clusters: dict[str, Any] = dict(config.clusters)
        for name in person.internal.keys() & clusters.keys():
            rules = [*clusters[name].internal, *(Internal(**each) for each in person.internal[name])]
            clusters[name] = clusters[name].model_copy(update={"internal": rules})
        config = config.model_copy(update={"aliases": config.aliases | person.aliases, "clusters": clusters})
    return config
