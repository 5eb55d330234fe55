"""Commands that make a site, and bring extracts into it or take them back."""

from pathlib import Path
from typing import Annotated

import typer

from corehours.cli.operate import refresh
from corehours.cli.options import Data, write
from corehours.cli.terminal import show, tell
from corehours.errors import Failure, UsageError
from corehours.output.frame import Frame
from corehours.site.directory import SiteDirectory, default_directory


def init(
    directory: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Where. Default: as for --data.")] = None,
    data: Data = None,
) -> None:
    """Make a new site, with a commented configuration."""
    import tzlocal

    site = SiteDirectory(directory or data or default_directory())
    if site.config_file.exists():
        raise UsageError(f"{site.config_file} exists already; it was left as it is")
    zone = tzlocal.get_localzone_name() or "UTC"
    with site.privately():
        site.raw.mkdir(parents=True, exist_ok=True)
        site.config_file.write_text(Path(__file__).with_name("new_site.toml").read_text().replace("ZONE", zone))
    show(f"Made {site.config_file}. Months will be cut in {zone}, this machine's zone; change `timezone` if need be.")
    show(f"Then: corehours add FILE --cluster NAME --data {site.root}")


def add(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Extracts, or folders of them.")],
    cluster: Annotated[str, typer.Option(metavar="NAME", help="The cluster that they come from.")],
    format_name: Annotated[
        str | None, typer.Option("--format", metavar="NAME", help="Default: told from the content.")
    ] = None,
    data: Data = None,
) -> None:
    """Copy extracts into the site."""
    from corehours.archive.extracts import walk
    from corehours.formats import registry
    from corehours.parsed import add as adding
    from corehours.site.config import folder_name, known_format

    try:
        folder_name(cluster)
        stated = registry.load(known_format(format_name)) if format_name else None
    except ValueError as error:
        raise UsageError(str(error)) from None
    (data or default_directory()).mkdir(0o700, parents=True, exist_ok=True)
    site = SiteDirectory.open(data)
    found = [(Path(location), status, problem) for path in paths for location, status, problem in walk(str(path))]
    formats: set[str] = set()
    failures = 0
    # Empty files last: only the others can tell that they are snapshots of an idle cluster.
    for path, status, problem in sorted(found, key=lambda each: not (each[1] and each[1].st_size)):
        try:
            if problem or not status:
                raise Failure(f"{path}: {problem}")
            alike = registry.load(*formats) if len(formats) == 1 and not status.st_size else None
            extract_format = stated or alike or adding.detect(path, site.config.cluster(cluster).columns)
            added = adding.add(site, path, cluster, extract_format)
        except Failure as failure:
            if isinstance(failure, UsageError):
                raise
            tell(f"Not added: {failure}")
            if status and not problem and (lines := adding.columns_to_fill_in(site, path, cluster)):
                tell(lines)
            failures += 1
            continue
        formats.add(extract_format.name)
        show(f"{path} {'->' if added.is_new else 'is already'} {added.target.relative_to(site.root)}")
        if added.is_dated_by_modification:
            tell(f"Warning: {path} has no time in it or in its name, so its modification time is taken for it.")
    if failures or not found:
        raise Failure(f"{failures} of {len(found)} file(s) were not added" if found else "no files were found there")


def forget(
    targets: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH|ID]...", help="Files that were read, or sources' ids.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="NAME", help="Alone: everything read for this cluster.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Bring it back.")] = False,
    data: Data = None,
) -> None:
    """Withdraw a mistaken file's records, and update the reports."""
    from corehours.archive.forget import forget as withdraw
    from corehours.output.changes import changed_hours, figures_now
    from corehours.refresh import prepare

    if not targets and not cluster:
        raise UsageError("name a file, a source's id, or a whole cluster with --cluster")
    site = SiteDirectory.open(data)
    with site.lock(tell):
        prepare(site)
        before = figures_now(site.store)
        touched = withdraw(site, targets or [], cluster, undo=undo)
        for each in touched:
            show(f"{'Restored' if undo else 'Forgot'} {each}")
        if not touched:
            show(f"Nothing changed: that is {'not' if undo else 'already'} forgotten.")
            return
        refresh(site, reads_extracts=False)
        after = figures_now(site.store)
    show(f"Problems: {before.problems:,} before, {after.problems:,} now.")
    if hours := changed_hours(before, after):
        write(Frame("changes", ["month", "cluster", "group_name", "core_hours_before", "core_hours_now"], hours))
    else:
        show("No group's hours changed.")
