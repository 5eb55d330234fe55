"""Commands that run the pipeline and watch over it."""

from typing import Annotated

import typer

from assets.site.directory import Site
from orchestration.cli.options import Data
from orchestration.cli.terminal import progress_bar, tell

PROBLEMS_FOUND = 3


def run(
    strict: Annotated[bool, typer.Option("--strict", help="Exit with status 3 if there are problems.")] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Parse and build on this Dask cluster.")
    ] = None,
    data: Data = None,
) -> None:
    """Bring everything up to date, and show the latest month."""
    site = Site.open(data)
    site.config  # noqa: B018 - a fault in it should show before any waiting
    with site.lock(tell):
        with progress_bar() as progress:
            from assets.pipeline import site_workers, work_begun

            with site_workers(site, progress, scheduler) as workers, work_begun(site, workers) as work:
                from orchestration.refresh import run_refresh

                run_refresh(work)
        from orchestration.cli.summaries import show_run

        has_problems = show_run(site)
    if strict and has_problems:
        raise typer.Exit(PROBLEMS_FOUND)


def status(
    everything: Annotated[bool, typer.Option("--all", help="List every source, not only the latest ones.")] = False,
    data: Data = None,
) -> None:
    """Show what has been read, what is missing and what is wrong."""
    from orchestration.cli.summaries import show_status

    show_status(Site.open(data), everything=everything)


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 3000,
    data: Data = None,
) -> None:
    """Start Dagster's web interface, sensor and schedules."""
    from orchestration.ui import serve

    serve(Site.open(data), port, tell)
