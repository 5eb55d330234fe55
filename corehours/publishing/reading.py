"""Reads a user's balances from the published folder. The system's permissions decide which groups are theirs."""

import json
import os
import pwd
from contextlib import suppress
from pathlib import Path
from typing import Any

from corehours.errors import Failure, UsageError
from corehours.marks import MARKS
from corehours.months import local_time, month_of, now
from corehours.publishing.layout import BALANCE, PAGE, Index, is_group_link, read_index
from corehours.site.spelling import Spellings

VARIABLE = "COREHOURS_PUBLISHED"
SUPPORT = "those who run the cluster"
TRIES = 5  # an edition may be removed between the reading of its link and that of its file

Balance = dict[str, Any]


def own_balances(group: str | None) -> list[Balance]:
    """The balance of each of the caller's groups, or of one, as `balance --format json` gives them."""
    if not os.environ.get(VARIABLE):
        raise UsageError(f"{VARIABLE} does not name the published folder; ask {SUPPORT} where it is")
    folder, login = Path(os.environ[VARIABLE]), _login()
    try:
        index = read_index(folder)
        links = filter(is_group_link, sorted(folder.glob("[!.]*")))
        found = [_as_seen_by(login, stored, link, index) for link in links if (stored := _read(link))]
    except OSError as error:
        raise Failure(f"nothing can be read in {folder} ({error.strerror}); ask {SUPPORT}") from None
    except (ValueError, KeyError, TypeError):
        raise Failure(f"what is in {folder} is damaged, or of another release; ask {SUPPORT}") from None
    names, ask = [each["group"] for each in found], f"To have that changed, ask {index.contact or SUPPORT}"
    if not found:
        raise Failure(f"{login} is in no group whose balance is published. {ask}")
    if group is not None and (group := Spellings(names).of(group)) not in names:
        raise Failure(f"{login} is in no published group {group!r}, only in {', '.join(names)}. {ask}")
    return [each for each in found if group in (None, each["group"])]


def _login() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())  # as schedulers log an account that has no name


def _read(link: Path) -> Balance | None:
    """None for another group's."""
    for _ in range(TRIES):
        try:
            return dict(json.loads((link / BALANCE).read_bytes()))
        except PermissionError:
            return None
        except FileNotFoundError:
            continue
    return None


def _as_seen_by(login: str, stored: Balance, link: Path, index: Index) -> Balance:
    until, page = index.records_until, None
    with suppress(OSError):
        page = str(link / PAGE) if (link / PAGE).exists() else None
    return {
        "group": stored["group"],
        "user": login,
        "month": stored["month"],
        "is_this_month": stored["month"] == month_of(now(), index.zone),
        "records_until": local_time(int(until), index.zone).isoformat() if until else None,
        "use": [_use(row, login) for row in stored["use"]],
        **{name: stored[name] for name in ("allocations", "currency", "notes")},
        "page": page,
    }


def _use(row: dict[str, Any], login: str) -> dict[str, Any]:
    figures = {"used": row["of_group"], "yours": row["of_users"].get(login, row["of_others"])}
    marks = [name + each["signs"] for name, each in figures.items() if each["signs"] and each["amount"] is not None]
    amounts = {name: each["amount"] for name, each in figures.items()}
    return {"cluster": row["cluster"], "unit": row["unit"], **amounts, MARKS.name: " ".join(marks) or None}
