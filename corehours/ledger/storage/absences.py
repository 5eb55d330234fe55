"""Owners that a file system's readings lack for a while, as when a listing was cut off."""

from datetime import date
from typing import NamedTuple

from corehours.engine.files import fingerprint
from corehours.engine.models import Model
from corehours.engine.store import Store
from corehours.ledger.storage.models import SQL, STORAGE_USAGE, in_the_pass
from corehours.tables import CLUSTER, DATE, MONTH, TEXTS, Column, integers, texts

OF_AN_OWNER = ("month", "cluster", "file_system", "account", "user_name", "group_name")

OWNER_DAYS = in_the_pass(
    "owner_days",
    "cache",
    "one of an owner's quotas on a file system in a month",
    (
        *(each for each in STORAGE_USAGE.columns if each.name in OF_AN_OWNER),
        *texts(part="As read."),
        *integers(days="Bit N is set if it has a row for day N.", days_in_use="Those on which it held something."),
    ),
    sql=(*SQL, "ledger/storage/owner_days"),
)

ABSENCES = Model(
    "absences",
    "cache",
    "a file system and month in which some readings lack owners that come back",
    (
        *(MONTH, CLUSTER, Column("groups", TEXTS, "Of those owners.")),
        Column("first_day", DATE, "The first that lacks one of them."),
        Column("last_day", DATE, "The last."),
    ),
    is_needed=STORAGE_USAGE.is_needed,
    reads=(OWNER_DAYS,),
    sql=("ledger/storage/absences",),
)


class Absence(NamedTuple):
    """A row of `absences`."""

    month: str
    cluster: str
    groups: list[str]
    first_day: date
    last_day: date

    @property
    def id(self) -> str:
        """One absence that reaches two months is acknowledged once."""
        return fingerprint(self.cluster, self.groups, str(self.first_day), str(self.last_day))[:10]

    @property
    def in_words(self) -> str:
        """It names no group, since every group's page may show it."""
        return f"some readings of {self.cluster} from {self.first_day} to {self.last_day} lack owners"


def stored_absences(store: Store) -> list[Absence]:
    return [Absence(**row) for row in store.rows(ABSENCES)]
