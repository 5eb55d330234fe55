"""Gives a person a pseudonym, and takes over what the site's settings say of them."""

import re
import secrets
import string
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field

from corehours.archive.closed import closed_folders
from corehours.engine import database as db
from corehours.engine import sql
from corehours.errors import Failure
from corehours.formats import registry
from corehours.ledger.jobs.models import JOBS
from corehours.ledger.storage.models import STORAGE_USAGE
from corehours.ledger.usage.models import USAGE
from corehours.months import FOREVER
from corehours.site.directory import CONFIGURATION, SiteDirectory
from corehours.site.erased import Person, in_any_case
from corehours.site.sheets import read_sheet
from corehours.site.spelling import folded

LETTERS = "bcdfghjklmnpqrstvwz"  # they spell no word, and are no blanks
MOST_TRIES = 1000
WORD_OR_ADDRESS = r"[\w\u0300-\u036f]+(?:[.@-][\w\u0300-\u036f]+)*"  # an accent may be a character of its own
RAW_FOLDER = re.compile(rf"(\braw/[^/\s]+/(?:{'|'.join(registry.NAMES)})/)")  # the site's layout, and nobody's name


@dataclass
class Subject:
    """A person who is being erased. Unlike `person`, this is never stored."""

    login: str
    person: Person
    uids: set[str]
    others: Collection[str]  # logins, which may hold this one
    details: list[str] = field(default_factory=list)  # such as their full name, from groups.csv
    id_words: set[str] = field(default_factory=set)  # of their own job ids, such as `jdoe7`, which refunds quote
    records: int = 0
    latest: float = 0
    mentioned_in: set[str] = field(default_factory=set)  # archived files that still hold the word
    reworded: set[str] = field(default_factory=set)  # free text that loses the login or a detail, as it was

    def add(self, found: "Subject") -> None:
        """Takes over what was found of them in one extract."""
        self.records += found.records
        self.latest = max(self.latest, found.latest)
        self.mentioned_in |= found.mentioned_in
        self.reworded |= found.reworded

    @property
    def pattern(self) -> str:
        """Matches the login as a word, in any letter case and Unicode form, as sheets may have it."""
        forms = {re.escape(unicodedata.normalize(form, self.login)) for form in ("NFC", "NFD")} | {
            re.escape(self.login)
        }
        return rf"(?<![^\W_])(?i:{'|'.join(sorted(forms))})(?![^\W_])"

    def is_named_by(self, typed: str) -> bool:
        return typed == self.login or (folded(typed) == folded(self.login) and typed not in self.others)

    def hide(self, value: str) -> str:
        """A group's name, or the pseudonym if that name is the login and has no other meaning."""
        return self.person.pseudonym if value == self.login and not self.person.is_ordinary else value

    def hide_reservation(self, name: str) -> str:
        ending = name.removeprefix(self.login)
        return self.person.pseudonym + ending if ending != name and ending in self.person.reservations else name

    def hide_within(self, text: str) -> str:
        """Free text with the person's login and details hidden. A word that has another meaning too stays."""
        pieces = RAW_FOLDER.split(text)
        pieces[::2] = map(self._hide_words, pieces[::2])
        return "".join(pieces)

    def _hide_words(self, text: str) -> str:
        word = self.pattern

        def hidden_in_id(found: re.Match[str]) -> str:
            is_theirs = found[0] in self.id_words
            return self.person.hide_in_id(found[0], self.login, in_any_case(self.login)) if is_theirs else found[0]

        def hidden(found: re.Match[str]) -> str:
            if found[0] in self.others or found[0].rpartition(".")[0] in self.others:
                return found[0]
            after = re.sub(_word_around(self.login), hidden_in_id, found[0]) if self.id_words else found[0]
            after = after if self.person.is_ordinary else re.sub(word, self.person.pseudonym, after)
            return "x" * len(found[0]) if "@" in found[0] and after != found[0] else after

        for detail in self.details:
            text = re.sub(rf"(?<!\w){re.escape(detail)}(?!\w)", "x" * len(detail), text)
        return re.sub(WORD_OR_ADDRESS, hidden, text) if self.id_words or re.search(word, text) else text


def subjects(site: SiteDirectory, logins: Collection[str]) -> list[Subject]:
    with db.opened(site.store.views(JOBS, USAGE, STORAGE_USAGE)) as database:
        names = db.fetch(database, sql.text("integrity/erasure/names"))
    users = {row["name"] for row in names if row["kind"] == "user"}
    uids = _uids(site)
    taken = {row["name"] for row in names} | {uid for _, uid in uids} | {*logins}
    found = []
    for login in logins:
        pseudonym, digits = _unused(len(login.encode()), string.digits if login.isdigit() else LETTERS, taken), ""
        own = {uid for name, uid in uids if name == login} - {uid for name, uid in uids if name not in (login, None)}
        while not digits or any(digits[: len(uid)] in taken for uid in own if len(uid) > 2):
            digits = _unused(20, string.digits, taken)
        taken |= {pseudonym, *(digits[: len(uid)] for uid in own)}
        person = Person(pseudonym, digits, secrets.token_hex(16), until=FOREVER)
        person.login, person.uids = person.mark(login), {person.mark(uid): len(uid) for uid in own}
        person.capitals = [at for at, letter in enumerate(login) if letter != letter.lower()]
        person.is_ordinary = login.isdigit() or any(_is_shared(row, login) for row in names if row["name"] == login)
        person.reservations = _reservations(site, login, [row["name"] for row in names if row["kind"] == "resource"])
        found.append(subject := Subject(login, person, own, users - {login}))
        _take_over_settings(site, subject)
        subject.details = [] if person.is_ordinary else _details(site, login)
        subject.id_words = set() if login.isdigit() else _id_words(site, login) - users
    return found


def _word_around(login: str) -> str:
    return rf"(?<![^\W_])[^\W_]*{in_any_case(login)}[^\W_]*"


def _id_words(site: SiteDirectory, login: str) -> set[str]:
    query = "select distinct job_id from jobs where coalesce(user_name, group_name) = $login and job_id ilike $held"
    rows = site.store.fetch(query, JOBS, login=login, held=f"%{login}%")
    return {word for row in rows for word in re.findall(_word_around(login), row["job_id"])} - {login}


def _reservations(site: SiteDirectory, login: str, names: Collection[str]) -> list[str]:
    """The endings of the reservations that Slurm named for this user, as `jdoe_12`. One that sets a price stays."""
    booked = {row["name"] for row in site.store.rows(registry.load("slurm_reservations").table)}
    paths = (folder / "corehours.toml" for folder in (site.root, *closed_folders(site.closed)))
    settings = folded("".join(path.read_text(errors="replace") for path in paths if path.exists()))
    named = [name for name in {*names, *booked} if re.fullmatch(rf"{re.escape(login)}_\d+", name)]
    return sorted(
        name.removeprefix(login) for name in named if not re.search(rf"{re.escape(folded(name))}\b", settings)
    )


def _details(site: SiteDirectory, login: str) -> list[str]:
    """What groups.csv says, or said, of their own group and of no other; longest first. What sets a price stays."""
    own: set[str] = set()
    others: set[str] = set()
    settings = ""
    for folder in (site.root, *closed_folders(site.closed)):
        for row in read_sheet(folder / "groups.csv", ["group_name"]):
            texts = {
                text for name, text in row.cells.items() if name not in ("group_name", "from", "monthly_allowance")
            }
            (own if folded(row.cells["group_name"]) == folded(login) else others).update(texts)
        for path in (folder / name for name in ("corehours.toml", "allocations.csv") if (folder / name).exists()):
            settings += path.read_text(errors="replace")
    details = {text for text in own - others - {login} if re.search(r"[^\W\d]{3}", text) and text not in settings}
    return sorted(details, key=len, reverse=True)


def _is_shared(row: db.Row, login: str) -> bool:
    return bool(row["kind"] == "resource" or (row["kind"] == "group" and row["users"] != [login]))


def _uids(site: SiteDirectory) -> set[tuple[str | None, str]]:
    """Every uid in the parsed records, with its login where a record has both."""
    found = set()
    for each in registry.formats(registry.OF_USAGE + registry.OF_STORAGE):
        for number in each.personal.numbers[:1]:
            with db.opened({"records": site.store.files(each.table)}) as database:
                query = f"select distinct {each.personal.names[0]}, {number}::varchar from records where {number} > 0"
                found |= set(database.execute(query).fetchall())
    return found


def _unused(length: int, alphabet: str, taken: Collection[str]) -> str:
    for _ in range(MOST_TRIES):
        if (word := "".join(secrets.choice(alphabet) for _ in range(length))) not in taken and word[0] != "0":
            return word
    raise Failure(f"every pseudonym of {length} character(s) is in use; nothing was changed")


def _take_over_settings(site: SiteDirectory, subject: Subject) -> None:
    person, login = subject.person, subject.login
    for row in site.respelled.membership_rows:
        if row.text("user_name") == login:
            hidden = {"user_name": person.pseudonym, "group_name": subject.hide(row.cells["group_name"])}
            person.memberships.append(
                {name: row.text(name) or "" for name in ("cluster", "from", "applies_to")} | hidden
            )
    for spelling, group in site.respelled.aliases.items():
        if subject.hide(spelling) != spelling or subject.hide(group) != group:
            person.aliases[subject.hide(spelling)] = subject.hide(group)
    for name, cluster in site.respelled.config.clusters.items():
        for rule in (each.model_dump(exclude_none=True) for each in cluster.internal):
            hidden = {
                key: person.pseudonym if (key, value) == ("user_name", login) else subject.hide(value)
                for key, value in rule.items()
            }
            if hidden != rule:
                person.internal.setdefault(name, []).append(hidden)
    for sheet in (each for each in CONFIGURATION if each.endswith(".csv")) if not person.is_ordinary else ():
        rows = read_sheet(site.root / sheet, ["group_name"])
        person.group_rows += [person.mark_of_row(row) for row in rows if site.group_of(row) == login]
