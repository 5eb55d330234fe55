"""The command that erases people."""

import sys
from contextlib import ExitStack
from typing import Annotated

import typer

from corehours.cli.operate import refresh
from corehours.cli.options import Data
from corehours.cli.terminal import progress_bar, show, tell
from corehours.errors import Failure, UsageError
from corehours.monitoring.attempts import FOLDER, read_attempts
from corehours.monitoring.publishing import withdraw_folder
from corehours.site.directory import SiteDirectory


def erase(
    users: Annotated[list[str], typer.Argument(metavar="USER...", help="Logins, as `report user-hours` shows them.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. The archive keeps it.")] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what it would do, and erase nothing.")] = False,
    data: Data = None,
) -> None:
    """Replace people by pseudonyms, and blank their records' free text. Every total stays. It cannot be undone."""
    from corehours.monitoring.erasing import prepared

    if not reason.strip() and not dry_run:
        raise UsageError("--reason needs some text")
    if not all(user.strip() for user in users):
        raise UsageError("a login cannot be empty")
    site = SiteDirectory.open(data)
    with site.lock(tell), ExitStack() as stack:
        refresh(site)
        with progress_bar() as progress:
            erasure = stack.enter_context(prepared(site, list(dict.fromkeys(users)), reason, progress))
        for each in erasure.subjects:
            pseudonym = "a pseudonym" if dry_run else each.person.pseudonym
            show(f"{each.login} becomes {pseudonym} in {each.records:,} record(s), whose free text is blanked.")
            if each.reworded:
                show(f"These texts lose the word {each.login}, or that person's details:")
            for text in sorted(each.reworded):
                show(f"  - {' '.join(text.split())}")
        show(f"{erasure.packs:,} pack(s) of the archive and all tables are written again.")
        show("Dagster's history is deleted, so a schedule or sensor that was stopped in its UI starts again.")
        show("Checked: every group's hours, jobs and users, and every charge, stay as they are.")
        show("It does not change:")
        for line in erasure.left:
            show(f"  - {line}")
        if dry_run:
            return
        if sys.stdin.isatty() and not typer.confirm("This cannot be undone. Erase?"):
            raise Failure("nothing was erased")
        withdraw_folder(site)  # first, so that a kill can't leave them there. The refresh below fills it again
        erasure.commit()
        show("Erased.")
        refresh(site := SiteDirectory.open(data), reads_extracts=False)
        if (published := read_attempts(site, FOLDER)).is_failing:
            tell(f"Warning: `{FOLDER}` failed: {published.failure}")
