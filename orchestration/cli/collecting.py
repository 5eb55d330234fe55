"""The command that runs the schedulers' own commands."""

from datetime import datetime
from typing import Annotated

import typer

from assets.errors import Failure, UsageError
from assets.months import EARLIEST, instant, now
from assets.site.directory import SiteDirectory
from orchestration.cli.options import Data, OneCluster
from orchestration.cli.terminal import show, tell

Since = Annotated[
    datetime | None,
    typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Also fetch what is missing from this day on."),
]


def collect(cluster: OneCluster = None, since: Since = None, data: Data = None) -> None:
    """Run the configured scheduler commands, and file their output."""
    from assets.archive.sources import collected_sources
    from orchestration.collecting import collect_source

    site = SiteDirectory.open(data)
    sources = [(name, source) for name, source in collected_sources(site.config) if cluster in (None, name)]
    if not sources:
        example = 'sources = [{ format = "gridengine_qstat" }]'
        raise UsageError(
            f"{site.config_file}: nothing to collect; give a cluster a source with no path, such as {example}"
        )
    start = instant(since, site.zone) if since else None
    if start is not None and not EARLIEST <= start <= now():
        raise UsageError("--since must be a day between 1990 and today")
    failures = []
    for name, source in sources:
        try:
            for path in collect_source(site, name, source, lambda message: tell(f"Warning: {message}"), start):
                show(str(path.relative_to(site.root)))
        except Failure as failure:
            failures.append(str(failure))
    if failures:
        raise Failure("\n".join(failures))
