"""Files that appear whole or not at all, and the footers that say what a Parquet file was made from."""

import fnmatch
import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from corehours.engine import checksums
from corehours.engine.checksums import signature_of
from corehours.errors import LOG, Failure

FOOTER_KEY = "corehours_made_from"
FOOTER_OPENING = b'{"fingerprint"'  # of a `Footer` in JSON
FOOTER = re.compile(rb"\{[^{}]*(?:\{[^{}]*\}[^{}]*)?\}")
ALWAYS_CHECKED_BYTES = 256 * 1024  # a larger file is checked whole only when its rows are read

path_of = lru_cache(maxsize=16384)(Path)  # a run asks for each path many times, and they are slow to make


class Footer(NamedTuple):
    fingerprint: str  # of all that the file was made from
    digests: Mapping[str, str] | None  # of what it holds for each month, if its model declares any
    rows: int
    content: str = ""  # a digest of its rows. What reads it depends on this, so an unchanged table rebuilds no other


class Draft(NamedTuple):
    path: Path
    target: Path


def fingerprint(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]


def draft_of(target: Path) -> Path:
    """A name beside the target that no reader's pattern matches."""
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f".{uuid.uuid4().hex}.draft")


def commit(draft: Path, target: Path) -> None:
    commit_all([Draft(draft, target)])


def commit_all(drafts: Sequence[Draft], *, is_durable: bool = True) -> None:
    """A cache need not survive a power cut: its checksum shows the damage, and it is built again."""
    for draft in drafts:
        if is_durable:
            sync(draft.path)
        draft.path.replace(draft.target)
    for folder in {draft.target.parent for draft in drafts} if is_durable else ():
        sync(folder)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def writing(target: Path) -> Iterator[Path]:
    draft = draft_of(target)
    try:
        yield draft
        commit(draft, target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def exporting(target: Path) -> Iterator[Path]:
    """For a file that a user names. Last week's stays until this one is whole."""
    if target.exists() and not target.is_file():  # a pipe or a device
        yield target
        return
    try:
        target.resolve().parent.stat()
        with writing(target.resolve()) as draft:
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
    except OSError as error:
        raise Failure(f"{target} was not written: {error.strerror or error}") from None


def listing(folder: Path, pattern: str) -> list[Path]:
    """Unlike `Path.glob`, it does not take a folder that can't be read for an empty one."""
    try:
        return [path_of(folder, name) for name in sorted(fnmatch.filter(os.listdir(folder), pattern))]  # noqa: PTH208
    except FileNotFoundError:
        return []


def remove_drafts(folder: Path) -> None:
    for draft in listing(folder, ".*.draft"):
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def prune(folder: Path, keep: Iterable[Path]) -> None:
    """Removes the folder's other Parquet files, and drafts that a killed run left."""
    remove_drafts(folder)
    for path in set(listing(folder, "*.parquet")) - set(keep):
        path.unlink()


def digest_of_file(path: Path) -> str:
    return _digest_of_file(path, *signature_of(path))


@lru_cache(maxsize=16384)
def _digest_of_file(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_footer(path: Path) -> Footer | None:
    """None for a missing or damaged file, which therefore gets built again."""
    try:
        return _read_footer(path, *signature_of(path))
    except FileNotFoundError:
        return None


def footers(folder: Path) -> dict[Path, Footer]:
    return {path: footer for path in listing(folder, "*.parquet") if (footer := read_footer(path))}


@lru_cache(maxsize=16384)
def _read_footer(path: Path, size: int, *_version: int) -> Footer | None:
    """A run reads thousands, so it finds our own part in the bytes, and leaves Parquet's long one unparsed."""
    if size:
        with checksums.mapped(path) as content:
            if content[-4:] == b"PAR1" and content.rfind(FOOTER_KEY.encode()) < 0:  # whoever wrote it, no model did
                return None
            found = FOOTER.match(content, max(content.rfind(FOOTER_OPENING), 0))
            is_sound = size > ALWAYS_CHECKED_BYTES or checksums.is_intact(path, content)
            if is_sound and found and checksums.has_intact_footer(content, found[0]):
                stated = json.loads(found[0])
                return Footer(**stated) if "rows" in stated else Footer(**stated, rows=_counted_by_parquet(path))
    LOG.warning(f"{path} is damaged, so a run builds it again")
    return None


def _counted_by_parquet(path: Path) -> int:
    """The rows of a file that release 1.2 built."""
    import pyarrow.parquet as pq

    return int(pq.read_metadata(path).num_rows)
