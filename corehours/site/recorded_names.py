"""The names that a site's records have. Its sheets and settings are read in these spellings."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from corehours.engine import database as db
from corehours.engine.checksums import signature_of
from corehours.engine.store import WHOLE, Store
from corehours.site.spelling import Spellings
from corehours.tables import CLUSTER, Table, texts

NAMES = Table(
    "recorded_names",
    "cache",
    "a name in a cluster's records",
    (CLUSTER, *texts(field="`cluster`, `user_name`, `group_name` or a dimension.", name="As the records spell it.")),
)


class RecordedNames:
    def __init__(self, rows: Iterable[tuple[str, str, str]] = ()) -> None:
        self._names: dict[tuple[str, str | None], set[str]] = defaultdict(set)
        for cluster, field, name in rows:
            self._names[field, cluster].add(name)
            self._names[field, None].add(name)
        self.of = cache(self._of)

    def _of(self, field: str, cluster: str | None = None) -> Spellings:
        """A field's names on one cluster, or on all."""
        return Spellings(self._names.get((field, cluster), ()))


NO_NAMES = RecordedNames()


def recorded_names(store: Store) -> RecordedNames:
    """The same object until the table is built again."""
    path = store.path(NAMES, WHOLE)
    try:
        return _read(path, *signature_of(path))
    except FileNotFoundError:
        return NO_NAMES


@lru_cache(maxsize=8)
def _read(path: Path, *_version: int) -> RecordedNames:
    with db.opened({"names": db.Files(NAMES, [path])}) as database:
        return RecordedNames(database.execute("select cluster, field, name from names").fetchall())
