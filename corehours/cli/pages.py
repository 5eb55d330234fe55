"""The command that writes pages for others to read."""

from pathlib import Path
from typing import Annotated

import typer

from corehours.cli.options import Data
from corehours.cli.reading import open_built
from corehours.cli.terminal import show
from corehours.errors import UsageError


def page(
    output: Annotated[Path, typer.Option(metavar="PATH", help="The file; with --each-group, a folder.")],
    group: Annotated[str | None, typer.Option(metavar="NAME", help="This group's own page.")] = None,
    each_group: Annotated[bool, typer.Option("--each-group", help="A page for each group.")] = False,
    no_names: Annotated[bool, typer.Option("--no-names", help="Name no user, as for a public site.")] = False,
    data: Data = None,
) -> None:
    """Write the report page, or a group's. What it leaves out is not in the file."""
    from corehours.pages import writing

    if each_group and group is not None:
        raise UsageError("give either --group or --each-group")
    if output.is_dir() and not each_group:
        raise UsageError(f"{output} is a folder; name a file, such as {output / 'usage.html'}")
    site = open_built(data)
    if each_group:
        for path in writing.write_group_pages(site, output, has_names=not no_names):
            show(str(path))
        return
    if group is None:
        writing.write_site_page(site, output, has_names=not no_names)
    else:
        writing.write_group_page(site, site.respelled.group(group), output, has_names=not no_names)
    show(str(output))
