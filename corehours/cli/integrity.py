"""Commands that look after what is precious."""

from pathlib import Path
from typing import Annotated

import typer

from corehours.cli.operate import refresh
from corehours.cli.options import Data
from corehours.cli.terminal import progress_bar, show, tell
from corehours.errors import Failure, UsageError
from corehours.site.directory import SiteDirectory


def verify(
    repair: Annotated[
        bool, typer.Option("--repair", help="Mend what can be, from the packs, raw/ and the sources.")
    ] = False,
    accept_loss: Annotated[
        bool, typer.Option("--accept-loss", help="With --repair: give up what cannot be mended.")
    ] = False,
    data: Data = None,
) -> None:
    """Check the whole archive and every closed month against their digests."""
    from corehours.integrity import edits
    from corehours.integrity import repair as repairing
    from corehours.integrity import verify as verifying
    from corehours.monitoring.staleness import thinned_tables

    if accept_loss and not repair:
        raise UsageError("--accept-loss goes with --repair")
    site = SiteDirectory.open(data)
    with site.lock(tell):
        with progress_bar() as progress:
            if repair:
                repairing.repair(site, progress, accepts_loss=accept_loss)
                edits.read_again(site, progress)
            faults = verifying.verify(site, progress)
        if not repair:
            faults += [f"{path} is damaged, and can be built again" for path in verifying.damaged_built_files(site)]
            faults += [f"{folder} lacks files, and can be built again" for folder in thinned_tables(site)]
        elif not faults:
            verifying.discard_damaged_built_files(site)
            refresh(site)
    for fault in faults:
        show(fault)
    if faults and repair:
        cure = "Restore it from a backup, or add the files again and repair. --accept-loss gives it up."
        raise Failure(f"some of the damage could not be mended. {cure}")
    if faults:
        raise Failure("the site is damaged; `corehours verify --repair` mends what it can")
    show("The archive, the closed months and the built files are sound.")


def backup(
    destination: Annotated[Path, typer.Argument(help="A folder, best on another disk. The copy is a site.")],
    data: Data = None,
) -> None:
    """Copy the configuration, the archive and closed months, and verify the copy."""
    from corehours.archive.ingest import ingest
    from corehours.integrity.backup import back_up, check_destination
    from corehours.refresh import prepare

    site, copy = SiteDirectory.open(data), SiteDirectory(destination)
    with site.lock(tell), progress_bar() as progress:
        prepare(site)
        check_destination(site, copy)
        ingest(site, progress)
        copy.root.mkdir(parents=True, exist_ok=True)
        with copy.lock(tell):
            copied = back_up(site, copy, progress)
    show(f"Copied {copied:,} file(s) to {copy.root}, and verified the copy.")


def rename(
    old: Annotated[str, typer.Argument(help="The cluster's name until now.")],
    new: Annotated[str, typer.Argument(help="Its new name. If that is in use, the two become one.")],
    data: Data = None,
) -> None:
    """Rename a cluster in the archive, raw/ and the configuration. Nothing is billed for it."""
    from corehours.integrity.rename import rename as carry_over
    from corehours.refresh import prepare
    from corehours.site.config import folder_name

    try:
        folder_name(old), folder_name(new)
    except ValueError as error:
        raise UsageError(str(error)) from None
    site = SiteDirectory.open(data)
    with site.lock(tell):
        prepare(site)
        carry_over(site, old, new)
        refresh(SiteDirectory.open(data))
    show(f"{old} is now {new}.")
