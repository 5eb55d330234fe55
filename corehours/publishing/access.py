"""Opens a file or a folder to one Unix group, and to no other account but its owner.

The account of corehours is seldom a member of that group, and so may not `chgrp`. It may set a POSIX ACL. Python has no
call for that, and `setfacl` is often not installed, so the ACL is written as the attribute that Linux keeps it in.
"""

import errno
import grp
import os
import re
import stat
import struct
from contextlib import suppress
from pathlib import Path

from corehours.errors import Failure

ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
ACL_VERSION, NO_ID = 2, 2**32 - 1
OWNER, OWNING_GROUP, NAMED_GROUP, MASK, OTHERS = 0x01, 0x04, 0x08, 0x10, 0x20  # as in <linux/posix_acl.h>


def gid_of(unix_group: str) -> int:
    with suppress(KeyError, ValueError):
        return grp.getgrnam(unix_group).gr_gid
    if re.fullmatch(r"[0-9]{1,10}", unix_group) and int(unix_group) < NO_ID:
        return int(unix_group)
    raise Failure(f"this machine has no Unix group {unix_group!r}")


def open_only_to(descriptor: int, gid: int) -> None:
    """Replaces whatever access was inherited, and then checks, since some file systems ignore what they are told."""
    mode = _mode_for(os.fstat(descriptor))
    try:
        if DEFAULT_ACL in _acls_of(descriptor):
            os.removexattr(descriptor, DEFAULT_ACL)
        os.setxattr(descriptor, ACL, _acl(mode, gid))
    except OSError as error:
        if error.errno != errno.EOPNOTSUPP:
            raise
        try:
            os.fchown(descriptor, -1, gid)
        except PermissionError:
            raise Failure("the file system has no POSIX ACLs, and this account is not in the Unix group") from None
        os.fchmod(descriptor, mode)
    if os.fstat(descriptor).st_uid != os.geteuid() or not is_only_for(descriptor, gid):
        raise Failure("the file system does not keep the permissions that are set, or has ACLs of another kind")


def is_only_for(file: int | Path, gid: int) -> bool:
    """Whether the group may read the file or folder, and nobody else but its owner."""
    status = os.stat(file)  # noqa: PTH116 - it may be a descriptor
    if status.st_mode & 0o777 != (mode := _mode_for(status)):
        return False
    if acls := _acls_of(file):
        return acls == [ACL] and os.getxattr(file, ACL) == _acl(mode, gid)
    return status.st_gid == gid


def _acls_of(file: int | Path) -> list[str]:
    """The ACLs of any kind, such as NFS 4's, which may let others in whatever the mode says."""
    try:
        return [name for name in os.listxattr(file) if "acl" in name.lower()]
    except OSError as error:
        if error.errno != errno.EOPNOTSUPP:
            raise
        return []


def _mode_for(status: os.stat_result) -> int:
    return 0o750 if stat.S_ISDIR(status.st_mode) else 0o640


def _acl(mode: int, gid: int) -> bytes:
    """The owning group gets nothing: it is that of corehours, or of a setgid parent."""
    own, read = mode >> 6, mode >> 3 & 7
    entries = (
        (OWNER, own, NO_ID),
        (OWNING_GROUP, 0, NO_ID),
        (NAMED_GROUP, read, gid),
        (MASK, read, NO_ID),
        (OTHERS, 0, NO_ID),
    )
    return struct.pack("<I", ACL_VERSION) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
