"""Puts groups' files into the published folder, and takes them out. It deletes nothing that it did not write."""

import errno
import json
import os
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from corehours.engine.checksums import signature_of
from corehours.engine.files import fingerprint, listing, writing
from corehours.errors import Failure
from corehours.publishing.access import open_only_to
from corehours.publishing.layout import BALANCE, EDITION, INDEX, PAGE, Index, is_group_link, read_index

FILES = (PAGE, BALANCE)


def put(link: Path, files: Mapping[str, str], gid: int) -> None:
    """Writes a new edition, and points the group's link at it. `keep_only` removes what that leaves behind."""
    if os.path.lexists(link) and not is_group_link(link):
        raise Failure(f"{link} is in the way, and corehours did not make it")
    edition = link.with_name(f".corehours-{uuid.uuid4().hex}")
    edition.mkdir(0o700)
    # By descriptor, so that whoever else may write in the published folder can't put another in its place.
    inside = os.open(edition, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        open_only_to(inside, gid)
        for name, text in files.items():
            with open(name, "xb", opener=partial(os.open, mode=0o600, dir_fd=inside)) as file:
                open_only_to(file.fileno(), gid)
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
    finally:
        os.close(inside)
    (draft := edition.with_name(f"{edition.name}.link")).symlink_to(edition.name)
    draft.replace(link)


def group_links(folder: Path) -> list[Path]:
    return list(filter(is_group_link, listing(folder, "[!.]*")))


def keep_only(folder: Path, kept: Collection[Path]) -> Iterator[str]:
    """Removes the other groups' links, and every edition that no link names. Yields what could not be removed."""
    named = {folder / link.readlink() for link in kept}
    entries = [path for path in listing(folder, "*") if path not in kept and path not in named]
    for path in sorted(entries, key=lambda path: not path.is_symlink()):  # the links first
        try:
            if is_group_link(path):
                path.unlink()
            elif EDITION.fullmatch(path.name) and not path.is_symlink():
                _remove(path)
        except OSError as error:
            yield f"{path} could not be removed: {error.strerror}"


def _remove(edition: Path) -> None:
    inside = os.open(edition, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        for name in FILES:
            with suppress(FileNotFoundError):
                os.unlink(name, dir_fd=inside)
        edition.rmdir()
    except OSError as error:
        if error.errno != errno.ENOTEMPTY:  # someone else's file stays; so does, on NFS, one that is being read
            raise
    finally:
        os.close(inside)


def signature(link: Path) -> str:
    """Changes when a group's files, or who may read them, are touched."""
    found = []
    for path in (link, *(link / name for name in FILES)):
        with suppress(OSError):
            found.append(signature_of(path))
    return fingerprint(found)


def signature_of_folder(folder: Path) -> str:
    """Changes when anything that was published is touched."""
    index = [signature_of(path) for path in listing(folder, INDEX)]
    return fingerprint(index, [(link.name, signature(link)) for link in group_links(folder)])


def other_publisher(folder: Path, site: Path) -> str | None:
    """Another site that publishes in this folder, as may the original of a copy. One that was moved is none."""
    try:
        other = read_index(folder).site
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    try:
        return None if Path(other).samefile(site) else other
    except FileNotFoundError:
        return None
    except PermissionError:
        return other


def write_index(folder: Path, index: Index) -> None:
    content = json.dumps(index._asdict()).encode()
    if not (folder / INDEX).exists() or (folder / INDEX).read_bytes() != content:
        write_for_all(folder / INDEX, content)


def write_for_all(path: Path, content: bytes) -> None:
    """Replaces a file by one that every account may read, though a run's umask is strict."""
    path.parent.stat()  # it is not made here, since it may be a file system that is not mounted
    with writing(path) as draft:
        draft.write_bytes(content)
        draft.chmod(0o644)


def withdraw(folder: Path, site: Path, but: Collection[Path] = ()) -> None:
    """Takes the groups out of a folder in which this site has published."""
    if not other_publisher(folder, site) and (faults := list(keep_only(folder, but))):
        raise Failure("; ".join(faults))
