"""Finds the files that a site offers: those under `raw/`, and its configured sources."""

import glob
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from corehours.archive.catalog import Signature
from corehours.formats import registry
from corehours.site.directory import SiteDirectory
from corehours.site.spelling import nearest

LEFTOVER = re.compile(
    r"^\.|^~\$|^#.*#$|~$|\.(swp|swo|tmp|part|crdownload)$|^(Thumbs\.db|desktop\.ini|__MACOSX)$|:Zone\.Identifier$"
)


class Extract(NamedTuple):
    cluster: str
    format: str
    name: str  # relative to the site if inside it
    location: str
    status: os.stat_result | None = None
    problem: str | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.cluster, self.format, self.name

    @property
    def signature(self) -> Signature:
        status = self.status
        if status is None:
            return Signature()
        return Signature(status.st_size, status.st_mtime_ns, status.st_ctime_ns, str(status.st_ino))


def find_extracts(site: SiteDirectory) -> list[Extract]:
    found = [*_under_raw(site), *_configured(site)]
    return list({extract.key: extract for extract in found}.values())


def name_in(root: Path, location: str) -> str:
    """A path as text, relative to the site if it is inside. Any bytes can be in a path, but only text in a table."""
    name = location.removeprefix(f"{root}/")
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "backslashreplace")


def _under_raw(site: SiteDirectory) -> Iterator[Extract]:
    for location, status, problem in walk(str(site.raw)) if os.path.lexists(site.raw) else ():
        name = name_in(site.root, location)
        cluster, format_name = [*name.split("/")[1:-1], "", ""][:2]
        if not format_name:
            problem = problem or "extracts belong in raw/<cluster>/<format>/; `corehours add` files them there"
        elif format_name not in registry.NAMES:
            problem = f"the folder {format_name!r} is not named after a format{nearest(format_name, registry.NAMES)}"
        yield Extract(cluster, format_name, name, location, status, problem)


def _configured(site: SiteDirectory) -> Iterator[Extract]:
    for cluster, settings in site.config.clusters.items():
        for source in settings.sources:
            if source.path is None:
                continue
            path = os.path.expanduser(source.path)  # noqa: PTH111 - this one leaves an unknown user as it is
            literal = os.path.normpath(site.root / path)
            pattern = os.path.normpath(Path(glob.escape(str(site.root)), path))
            matches = [literal] if os.path.lexists(literal) else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
            if not matches:
                yield Extract(
                    cluster, source.format, source.path, literal, problem="no file matches this source's path"
                )
            for match in matches:
                if match == literal or not LEFTOVER.search(Path(match).name):
                    for location, status, problem in walk(match):
                        yield Extract(cluster, source.format, name_in(site.root, location), location, status, problem)


def walk(
    location: str, above: frozenset[tuple[int, int]] = frozenset()
) -> Iterator[tuple[str, os.stat_result | None, str | None]]:
    """Each file at or below a location, or why it can't be read. Paths are strings, as there may be very many."""
    try:
        status = os.stat(location)  # noqa: PTH116
        names = sorted(os.listdir(location)) if stat.S_ISDIR(status.st_mode) else None  # noqa: PTH208
    except OSError as error:
        is_broken_link = isinstance(error, FileNotFoundError) and Path(location).is_symlink()
        yield location, None, "the link is broken" if is_broken_link else f"this cannot be read: {error.strerror}"
        return
    if names is None:
        yield location, status, None if stat.S_ISREG(status.st_mode) else "this is not a regular file"
    elif (folder := (status.st_dev, status.st_ino)) not in above:
        above |= {folder}
        for name in names:
            if not LEFTOVER.search(name):
                yield from walk(f"{location}{os.sep}{name}", above)
