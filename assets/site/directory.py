"""A site: one directory that holds configuration, extracts, the archive and everything built from them."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from assets.errors import Failure, UsageError
from assets.storage.builds import EMPTY, Build, Limits, or_empty, update
from assets.storage.database import Files
from assets.storage.files import Footer, footers, writing
from assets.storage.tables import Table
from assets.storage.workers import Workers

if TYPE_CHECKING:
    from assets.site.config import Config

# Of `archive/` and `closed/`. Raise it only together with a migration.
FORMAT_VERSION = 1


class Site:
    """Reads its configuration once, so that one piece of work sees one configuration."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.config_file = self.root / "corehours.toml"
        self.raw = self.root / "raw"
        self.archive = self.root / "archive"
        self.closed = self.root / "closed"
        self.cache = self.root / "cache"
        self._version_file = self.archive / "format_version"

    @classmethod
    def open(cls, directory: Path | None = None) -> "Site":
        site = cls(directory or default_directory())
        if not site.root.is_dir():
            raise UsageError(f"there is no site at {site.root}; make one with `corehours init`, or name it with --data")
        stored = site._version_file.read_text().strip() if site._version_file.exists() else str(FORMAT_VERSION)
        if stored != str(FORMAT_VERSION):
            raise Failure(
                f"{site._version_file}: this site has format version {stored}, from a newer corehours; "
                f"this one reads version {FORMAT_VERSION}. Upgrade corehours."
            )
        return site

    @cached_property
    def config(self) -> "Config":
        from assets.site.config_file import load_config  # late, so that showing a report stays quick

        return load_config(self.config_file)

    @property
    def zone(self) -> str:
        return self.config.timezone

    @property
    def limits(self) -> Limits:
        return Limits(self.config.compute.memory_per_worker, self.cache / "spill")

    def folder(self, table: Table) -> Path:
        return self.root / table.stage / table.name

    def files(self, table: Table, first: str = "", last: str = "~") -> Files:
        paths = sorted(self.folder(table).glob("*.parquet"))
        return Files(table, [path for path in paths if first <= path.stem <= last])

    def month_file(self, table: Table, month: str) -> Files:
        path = self.folder(table) / f"{month}.parquet"
        return Files(table, [path] if path.exists() else [])

    def footers(self, table: Table) -> dict[str, Footer]:
        return {path.stem: footer for path, footer in footers(self.folder(table)).items() if path.stem != EMPTY}

    def update(self, table: Table, builds: Sequence[Build], workers: Workers, force: Collection[str] = ()) -> list[str]:
        return update(self.folder(table), or_empty(table, builds), workers, self.limits, force)

    def record_version(self) -> None:
        if not self._version_file.exists():
            with writing(self._version_file) as draft:
                draft.write_text(f"{FORMAT_VERSION}\n")

    @contextmanager
    def lock(self, on_wait: Callable[[str], object]) -> Iterator[None]:
        """One writer at a time. The system releases the lock of a killed process; a thread may take it twice."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.root / ".lock", is_singleton=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            on_wait(f"Waiting for another corehours run on {self.root} to finish")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


def default_directory() -> Path:
    return Path(os.environ.get("COREHOURS_DATA") or "data")
