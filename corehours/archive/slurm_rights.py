"""Whether Slurm shows this account everything. Under `PrivateData` it gives others a short answer, and exits with 0."""

import re
from collections.abc import Callable, Collection

Ask = Callable[..., str]  # what a program prints; nothing if it fails

PRIVILEGED = ("operator", "administrator")


def lack_of_rights(ask: Ask, kinds: Collection[str], account: Callable[[], str]) -> str | None:
    """A message with the cause and its cure, if Slurm hides any of these kinds of data from the account."""
    programs = ("scontrol",) if "nodes" in kinds else ("sacctmgr", "scontrol")
    settings = next((told for each in programs if "PrivateData" in (told := ask(each, "show", "config"))), "")
    # sacctmgr lists the database's own settings last, and those decide.
    private = re.findall(r"(?m)^\s*PrivateData\s*=\s*(.*)$", settings)[-1:]
    hidden = sorted(set(kinds).intersection(re.findall(r"\w+", "".join(private).lower())))
    if not hidden:
        return None
    name = account()
    if name in re.findall(r"(?m)^\s*SlurmUser(?:Id)?\s*=\s*([^\s(]+)", settings):
        return None
    levels = ask("sacctmgr", "-P", "--noheader", "show", "user", name, "format=AdminLevel")
    if any(level in PRIVILEGED for level in re.findall(r"\w+", levels.lower())):
        return None
    return (
        f"would list only a part, since Slurm's PrivateData hides {' and '.join(hidden)} from {name}. Collect as root, "
        f"or have an administrator run: sacctmgr modify user {name} set AdminLevel=Operator"
    )
