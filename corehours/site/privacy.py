"""What corehours writes in a site is closed to other accounts, and to its Unix group unless the site is setgid."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

WRITTEN = (
    *("archive", "closed", "parsed", "cache", "ledger", "reports", "statements", "status", "dagster*", ".lock"),
    "raw/*/*/collected",
)


def closed_bits(root: Path) -> int:
    """The permissions that the site's files must not have, as a umask."""
    mode = root.stat().st_mode if root.exists() else 0
    if not mode & stat.S_ISGID:
        return stat.S_IRWXG | stat.S_IRWXO
    return stat.S_IRWXO if mode & stat.S_IWGRP else stat.S_IWGRP | stat.S_IRWXO


@contextmanager
def writing_privately(root: Path) -> Iterator[None]:
    users_own = os.umask(closed_bits(root))
    try:
        yield
    finally:
        os.umask(users_own)


def close_what_is_open(root: Path) -> None:
    """Takes from what corehours has written the permissions that the site does not allow.

    Each folder is closed last, so one that is closed needs no look inside.
    """
    bits = closed_bits(root)
    for pattern in WRITTEN:
        for top in (each for each in root.glob(pattern) if each.exists() and each.stat().st_mode & bits):
            inside = [path for path in top.rglob("*") if not path.is_symlink()] if top.is_dir() else []
            for path in (*inside, top):
                with suppress(PermissionError, FileNotFoundError):  # another account's, which closes it on its run
                    path.chmod(stat.S_IMODE(path.stat().st_mode) & ~bits)


def make_read_only(path: Path) -> None:
    path.chmod(stat.S_IMODE(path.stat().st_mode) & ~0o222)
