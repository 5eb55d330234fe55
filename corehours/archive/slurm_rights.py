"""Whether Slurm shows this account everything. Under `PrivateData` it gives others a short answer, and exits with 0."""

import re
from collections.abc import Callable, Collection, Iterator
from datetime import datetime

from corehours.months import DAY, now

Ask = Callable[..., str]  # what a program prints; nothing if it fails

PRIVILEGED = ("operator", "administrator")
FIRST_UNRELIABLE = (26, 5)  # from this version, sacctmgr prints its own PrivateData as the database's
DAYS_SEARCHED = (1, 7, 40)  # for another user's job
# For each kind of data but jobs, a list that is empty, or has only the account itself, if that kind is hidden.
LISTS = {
    "events": ("events", "event=cluster", "format=Cluster"),
    "reservations": ("reservations", "start=2000-01-01", "format=Name"),
    **dict.fromkeys(("accounts", "users"), ("associations", "format=User")),
}


def lack_of_rights(ask: Ask, kinds: Collection[str], account: Callable[[], str]) -> str | None:
    """A message with the cause and its cure, unless Slurm is known to show the account these kinds of data."""
    programs = ("scontrol",) if "nodes" in kinds else ("sacctmgr", "scontrol")
    settings = next((told for each in programs if "PrivateData" in (told := ask(each, "show", "config"))), "")
    # sacctmgr lists the database's own settings last, and those decide.
    private = re.findall(r"(?m)^\s*PrivateData\s*=\s*(.*)$", settings)[-1:]
    hidden = sorted(set(kinds).intersection(re.findall(r"\w+", "".join(private).lower())))
    if not hidden and ("nodes" in kinds or _are_the_databases(settings)):
        return None
    name = account()
    if _is_privileged(ask, settings, name) or (not hidden and all(_sees_others(ask, kind, name) for kind in kinds)):
        return None
    cause = (
        f"would list only a part, since Slurm's PrivateData hides {' and '.join(hidden)} from {name}"
        if hidden
        else f"may list only a part: nothing shows that Slurm's PrivateData lets {name} see all {' and '.join(kinds)}"
    )
    return (
        f"{cause}. Collect as root, or have an administrator run: sacctmgr modify user {name} set AdminLevel=Operator"
    )


def _are_the_databases(settings: str) -> bool:
    """Whether the last of these settings are surely slurmdbd's own."""
    versions = [
        tuple(map(int, each)) for each in re.findall(r"(?m)^\s*SLURM(?:DBD)?_VERSION\s*=\s*(\d+)\.(\d+)", settings)
    ]
    return "SlurmDBD configuration" in settings and bool(versions) and max(versions) < FIRST_UNRELIABLE


def _is_privileged(ask: Ask, settings: str, name: str) -> bool:
    if name in re.findall(r"(?m)^\s*SlurmUser(?:Id)?\s*=\s*([^\s(]+)", settings):
        return True
    levels = ask("sacctmgr", "-P", "--noheader", "show", "user", name, "format=AdminLevel")
    return any(level in PRIVILEGED for level in re.findall(r"\w+", levels.lower()))


def _sees_others(ask: Ask, kind: str, name: str) -> bool:
    """Whether Slurm lists anything that is not the account's own. That proves nothing of a coordinator."""
    if (
        not name
        or ask("sacctmgr", "-P", "--noheader", "show", "user", name, "withcoord", "format=Coordinators").strip()
    ):
        return False
    if kind == "jobs":
        return any(_column(told, "User") - {name} for told in _recent_jobs(ask))
    title = LISTS[kind][-1].removeprefix("format=")
    return bool(_column(ask("sacctmgr", "-P", "show", *LISTS[kind]), title) - {name})


def _recent_jobs(ask: Ask) -> Iterator[str]:
    for days in DAYS_SEARCHED:
        start, end = (f"{datetime.fromtimestamp(at):%Y-%m-%dT%H:%M:%S}" for at in (now() - days * DAY, now()))
        yield ask(
            "sacct", "--allusers", "--parsable2", "-X", "--starttime", start, "--endtime", end, "--format", "User"
        )


def _column(listed: str, title: str) -> set[str]:
    """The values in one column of parsable output. What lies above its header, such as a login's banner, is none."""
    rows = (line.split("|") for line in listed.splitlines())
    place = next((row.index(title) for row in rows if title in row), 0)
    return {row[place] for row in rows if len(row) > place} - {""}
