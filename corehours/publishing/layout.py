"""What lies where in the published folder. `balance` reads by this, so it imports nothing that is slow.

.corehours.json     what holds for all groups; anyone may read it
orchid              a link to the group's current edition. One rename replaces it, on any file system
.corehours-3f…/     an edition, with `index.html` and `balance.json`; only the group's Unix group may read it
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

INDEX, PAGE, BALANCE = ".corehours.json", "index.html", "balance.json"
EDITION = re.compile(r"\.corehours-[0-9a-f]{32}")


class Index(NamedTuple):
    site: str  # the path of the one site that publishes here
    zone: str
    contact: str | None
    records_until: float | None  # not in the editions, so that a new record leaves other groups' alone


def read_index(folder: Path) -> Index:
    stored = json.loads((folder / INDEX).read_bytes())
    return Index(*(stored[name] for name in Index._fields))


def is_group_link(path: Path) -> bool:
    """Whether corehours made this entry of the folder, for a group."""
    try:
        return bool(EDITION.fullmatch(str(path.readlink())))
    except OSError:  # it is no link, or has just gone
        return False
