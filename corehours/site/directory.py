"""A site: one directory that holds configuration, extracts, the archive and everything built from them."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from corehours.engine.files import writing
from corehours.engine.store import Store
from corehours.engine.workers import Limits, Progress, Workers, dask_workers, local_workers, no_progress
from corehours.errors import LOG, Failure, UsageError
from corehours.site import erased, file_system, privacy, replacement
from corehours.site.organisation import Groups, Memberships
from corehours.site.recorded_names import NO_NAMES, recorded_names
from corehours.site.respelled import Respelled
from corehours.site.sheets import SheetRow

if TYPE_CHECKING:
    from corehours.site.allocations import Allocation
    from corehours.site.config import Config
    from corehours.site.rate_cards import RateCard

# Of `archive/` and `closed/`. Raise it only together with a migration.
FORMAT_VERSION = 2
VERSION_WITH_ERASURES = 3  # only a site that has erased someone has it

BUILT_FOLDERS = ("parsed", "cache", "ledger", "reports")

CONFIGURATION = (
    "corehours.toml",
    "users.csv",
    "groups.csv",
    "credits.csv",
    "extras.csv",
    "allocations.csv",
    "funding.csv",
)


class SiteDirectory:
    """A site's folders, settings and lock.

    It reads its configuration once, so that one piece of work sees one configuration.
    """

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.config_file = self.root / "corehours.toml"
        self.raw = self.root / "raw"
        self.archive = self.root / "archive"
        self.closed = self.root / "closed"
        self.cache = self.root / "cache"
        self.page = self.root / "reports" / "index.html"
        self.store = Store(self.root)
        self.tried_repricings: dict[str, str] = {}  # by month, as the archive would note them; for a dry run
        self._version_file = self.archive / "format_version"
        self._respelled = Respelled(self, NO_NAMES)

    @classmethod
    def open(cls, directory: Path | None = None) -> "SiteDirectory":
        site = cls(directory or default_directory())
        if not site.root.is_dir():
            raise UsageError(f"there is no site at {site.root}; make one with `corehours init`, or name it with --data")
        if replacement.is_under_way(site.root):
            with site.lock(LOG.warning):
                pass  # which finishes it
        if (stored := site._stored_version()) > VERSION_WITH_ERASURES:
            raise Failure(
                f"{site._version_file}: this site has format version {stored}, from a newer corehours; "
                f"this one reads version {VERSION_WITH_ERASURES}. Upgrade corehours."
            )
        return site

    def privately(self) -> AbstractContextManager[None]:
        """A context in which new files are closed to other accounts, for writing in the site without its lock."""
        return privacy.writing_privately(self.root)

    def _stored_version(self) -> int:
        try:
            return int(self._version_file.read_bytes())
        except FileNotFoundError:
            return 0
        except ValueError:
            raise Failure(f"{self._version_file} is damaged; delete it, and the next run writes it again") from None

    @cached_property
    def config(self) -> "Config":
        from corehours.site.config_file import load_config  # late, so that showing a report stays quick

        return erased.with_settings_of(self.erased_people, load_config(self.config_file))

    @cached_property
    def erased_people(self) -> list[erased.Person]:
        if self._stored_version() == FORMAT_VERSION:
            return []
        from corehours.archive.catalog import ERASURE, catalog_path, open_catalog

        if not catalog_path(self.archive).exists():
            return []
        with open_catalog(self.archive) as catalog:
            return erased.people_in(note.content for note in catalog.notes(ERASURE))

    def group_of(self, row: SheetRow) -> str:
        return self.respelled.group_of(row)

    @property
    def zone(self) -> str:
        return self.config.timezone

    @property
    def limits(self) -> Limits:
        return Limits(self.config.compute.memory_per_worker, self.cache / "spill")

    @property
    def respelled(self) -> Respelled:
        """The sheets and settings. They are read again when the records gain a name, which a run finds out early."""
        if (names := recorded_names(self.store)) is not self._respelled.names:
            self._respelled = Respelled(self, names)
        return self._respelled

    @property
    def memberships(self) -> Memberships:
        return self.respelled.memberships

    @property
    def groups(self) -> Groups:
        return self.respelled.groups

    @property
    def allocations(self) -> list["Allocation"]:
        return self.respelled.allocations

    @property
    def rate_card(self) -> "RateCard":
        return self.respelled.rate_card

    def workers(
        self, progress: Progress = no_progress, scheduler: str | None = None
    ) -> AbstractContextManager[Workers]:
        address = scheduler or self.config.compute.scheduler
        return dask_workers(address, progress) if address else local_workers(self.config.compute.workers, progress)

    def record_version(self, *, has_erased: bool = False) -> None:
        version = VERSION_WITH_ERASURES if has_erased or self.erased_people else FORMAT_VERSION
        if self._stored_version() < version:
            with writing(self._version_file) as draft:
                draft.write_text(f"{version}\n")

    @contextmanager
    def lock(self, on_wait: Callable[[str], object]) -> Iterator[None]:
        """Holds the site's lock, so that there is one writer at a time.

        The system releases the lock of a killed process; a thread may take it twice.
        """
        from filelock import FileLock, Timeout

        with self.privately():
            file_system.require_locks(self.root)
            lock = FileLock(self.root / ".lock", is_singleton=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                on_wait(f"Waiting for another corehours run on {self.root} to finish")
                lock.acquire()
            try:
                if lock.lock_counter == 1:
                    replacement.finish(self.root)
                privacy.close_what_is_open(self.root)
                yield
            finally:
                lock.release()


def default_directory() -> Path:
    return Path(os.environ.get("COREHOURS_DATA") or "data")
