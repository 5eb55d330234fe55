"""What a site needs of its file system. Some network file systems lack it, and SQLite would then report damage."""

import errno
import fcntl
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from corehours.errors import Failure

UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)
LOCKS_CURE = (
    "Mount it with locks (Lustre: `-o flock`; NFS: without `nolock`, and with its lock service running), or keep the "
    "site on a local disk and back it up to this one. Nothing is damaged"
)


def require_locks(folder: Path) -> None:
    """Fails unless the folder's file system has both `flock` and `lockf`.

    Runs are kept apart by the first, and SQLite uses the second.
    """
    with tempfile.TemporaryFile(dir=folder) as trial:
        try:
            fcntl.flock(trial, fcntl.LOCK_EX | fcntl.LOCK_NB)
            fcntl.flock(trial, fcntl.LOCK_UN)
            fcntl.lockf(trial, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno not in UNSUPPORTED:
                raise
            raise Failure(f"{folder} is on a file system without locks ({error.strerror}). {LOCKS_CURE}") from None


def require_write_ahead_log(home: Path) -> None:
    """Fails if SQLite's write-ahead log does not work in Dagster's folder.

    Dagster keeps its records in that mode, which needs a file that processes can share as memory.
    """
    with tempfile.TemporaryDirectory(dir=home if home.exists() else home.parent, prefix=".trial-") as folder:
        try:
            with closing(sqlite3.connect(Path(folder, "trial.db"))) as trial:
                trial.executescript("pragma synchronous = off; pragma journal_mode = wal; create table trial (x)")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith(("SQLITE_IOERR_SHM", "SQLITE_IOERR_LOCK", "SQLITE_PROTOCOL")):
                return  # such as a full disk, which Dagster will meet and report
            raise Failure(
                f"SQLite's write-ahead log does not work on the file system of {home} ({error}). Make that a symbolic "
                "link to an empty folder on a local disk; it holds only Dagster's history. Nothing is damaged"
            ) from None
