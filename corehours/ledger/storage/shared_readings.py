"""Readings that two clusters both count."""

from collections.abc import Iterator
from typing import NamedTuple

from corehours.archive.catalog import acknowledged_in
from corehours.engine.files import fingerprint
from corehours.engine.inputs import Months, given
from corehours.ledger.storage.models import SQL, in_the_pass
from corehours.site.directory import SiteDirectory
from corehours.tables import MONTH, TEXT, texts

SHARED_READINGS = in_the_pass(
    "shared_readings",
    "cache",
    "two clusters with the same readings in a month",
    (MONTH, *texts(one="A cluster.", other="The other.")),
    sql=(*SQL, "ledger/storage/shared_readings"),
)


class Shared(NamedTuple):
    """A row of `shared_readings`."""

    month: str
    one: str
    other: str

    @property
    def id(self) -> str:
        return fingerprint(SHARED_READINGS.name, self.one, self.other)[:10]


def stored_shared(site: SiteDirectory) -> list[Shared]:
    """Without those that someone has acknowledged: a file system may mirror another."""
    acknowledged = acknowledged_in(site.archive)
    found = (Shared(**row) for row in site.store.rows(SHARED_READINGS))
    return [each for each in found if each.id not in acknowledged]


@given(SHARED_READINGS.name, month=TEXT, cluster=TEXT)
def counted_twice(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str]]:
    yield from sorted({(each.month, name) for each in stored_shared(site) for name in (each.one, each.other)})
