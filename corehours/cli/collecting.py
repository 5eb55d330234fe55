"""The command that runs the schedulers' own commands."""

from datetime import datetime
from typing import Annotated

import typer

from corehours.cli.options import Data, OneCluster
from corehours.cli.terminal import show, tell
from corehours.errors import Failure, UsageError
from corehours.months import EARLIEST, instant, now
from corehours.site.directory import SiteDirectory

Since = Annotated[
    datetime | None,
    typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Also fetch what is missing from this day on."),
]


def collect(cluster: OneCluster = None, since: Since = None, data: Data = None) -> None:
    """Run the configured scheduler commands, and file their output."""
    from corehours.archive.sources import collected_sources
    from corehours.monitoring.collecting import collect_source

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
