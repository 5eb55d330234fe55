"""Backs up what cannot be built again: the archive, closed months and settings.

The copy is a site. The caller holds the site's lock, and has checked the site.
"""

import filecmp
import json
import shutil
import stat
from pathlib import Path

from corehours.archive.catalog import ERASURE, REPAIR, catalog_path, open_catalog
from corehours.archive.closed import closed_folders
from corehours.archive.packs import is_whole, packs_on_disk
from corehours.engine.files import listing, writing
from corehours.engine.workers import Progress
from corehours.errors import Failure, UsageError
from corehours.integrity.verify import verify
from corehours.site.directory import BUILT_FOLDERS, CONFIGURATION, SiteDirectory
from corehours.site.privacy import make_read_only


def check_destination(site: SiteDirectory, copy: SiteDirectory) -> None:
    if copy.root == site.root or any(copy.root.is_relative_to(each) for each in (site.raw, site.archive, site.closed)):
        raise UsageError(f"{copy.root} is part of the site itself; name another folder")
    with open_catalog(site.archive) as catalog:
        foreign = packs_on_disk(copy.archive).keys() - {pack.name for pack in catalog.packs()}
    if not copy.archive.exists() and {path.name for path in listing(copy.root, "*")} & {*CONFIGURATION, "closed"}:
        raise Failure(f"{copy.root} has files that a backup would replace; name an empty folder")
    if foreign:
        raise Failure(f"{copy.root} holds another site, or one that has been run since; back up to another folder")


def back_up(site: SiteDirectory, copy: SiteDirectory, progress: Progress) -> int:
    """Brings the backup up to date and verifies it. Returns how many files it had to copy."""
    with open_catalog(site.archive) as catalog:
        packs = [pack for pack in catalog.packs() if not pack.is_retired]
        erased = [name for note in catalog.notes(ERASURE) for name in json.loads(note.content)["packs"]]
    copy.record_version(has_erased=bool(erased))
    copied = 0
    for done, pack in enumerate(packs, start=1):
        if not is_whole(copy.archive, pack):
            if not is_whole(site.archive, pack):
                raise Failure(f"{site.archive / pack.name} is damaged, so the backup is not complete; {REPAIR}")
            _copy(site.archive / pack.name, copy.archive / pack.name)
            copied += 1
        progress("Copying the archive", done, len(packs))
    closed = [path for folder in closed_folders(site.closed) for path in listing(folder, "[!.]*") if path.is_file()]
    for path in (catalog_path(site.archive), *closed, *(site.root / name for name in CONFIGURATION)):
        target = copy.root / path.relative_to(site.root)
        if not path.exists():
            target.unlink(missing_ok=True)
        elif not (target.exists() and filecmp.cmp(path, target, shallow=False)):
            _copy(path, target)
            copied += 1
    _remove_erased(copy, erased)
    if faults := verify(copy, progress):
        raise Failure("\n".join(["the copy is not sound:", *faults]))
    return copied


def _remove_erased(copy: SiteDirectory, packs: list[str]) -> None:
    """Removes from a backup the packs that an erasure replaced, and all that was built from them.

    The packs go last, so that after a kill they still show that there is more to remove.
    """
    if held := [copy.archive / name for name in packs if (copy.archive / name).exists()]:
        for folder in (
            *BUILT_FOLDERS,
            "status",
            "archive/damaged",
            *(path.name for path in copy.root.glob("dagster*")),
        ):
            shutil.rmtree(copy.root / folder, ignore_errors=True)
        for path in held:
            path.unlink()


def _copy(path: Path, target: Path) -> None:
    with writing(target) as draft:
        shutil.copyfile(path, draft)  # not its mode: the backup is as private as a site
        if not path.stat().st_mode & stat.S_IWUSR:
            make_read_only(draft)
