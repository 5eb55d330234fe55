"""Commands that run the pipeline and watch over it."""

from contextlib import nullcontext
from enum import StrEnum
from typing import Annotated

import typer

from corehours.cli.options import Data
from corehours.cli.terminal import progress_bar, show, tell
from corehours.engine.workers import start_arrow_without_pandas
from corehours.errors import UsageError
from corehours.monitoring.attempts import RUN, attempt
from corehours.monitoring.publishing import publishing
from corehours.site.directory import SiteDirectory

PROBLEMS_FOUND = 3


class StatusStyle(StrEnum):
    table = "table"
    json = "json"


def refresh(site: SiteDirectory, *, scheduler: str | None = None, reads_extracts: bool = True) -> None:
    """Has Dagster run `refresh`, unless nothing is stale. Only one that reads extracts is a sign that runs work."""
    from corehours.monitoring.staleness import is_up_to_date

    with site.lock(tell), publishing(site), attempt(site, RUN) if reads_extracts else nullcontext():
        if is_up_to_date(site) and (site.root / "dagster").exists():
            return
        start_arrow_without_pandas()
        with progress_bar() as progress, site.workers(progress, scheduler) as workers:
            from corehours.orchestration.command_line import run_refresh  # late: it brings Dagster

            run_refresh(site, workers, reads_extracts=reads_extracts)


def run(
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with status 3 if there are problems, or collecting has failed.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Parse and build on this Dask cluster.")
    ] = None,
    data: Data = None,
) -> None:
    """Bring everything up to date, and show the latest month."""
    from corehours.cli.run_summary import show_run

    site = SiteDirectory.open(data)
    with site.lock(tell):
        refresh(site, scheduler=scheduler)
        has_problems = show_run(site)
    if strict and has_problems:
        raise typer.Exit(PROBLEMS_FOUND)


def status(
    everything: Annotated[bool, typer.Option("--all", help="List every source, not only the latest ones.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="For monitoring: exit with status 3 if anything needs attention.")
    ] = False,
    style: Annotated[StatusStyle, typer.Option("--format")] = StatusStyle.table,
    data: Data = None,
) -> None:
    """Show what has run, what has been read, what is missing and what is wrong."""
    from corehours.cli.status import show_status, show_status_as_json
    from corehours.health.findings import Health
    from corehours.monitoring.troubles import troubles

    site = SiteDirectory.open(data)
    health = Health(site)
    found = list(troubles(health))
    if style == StatusStyle.json:
        show_status_as_json(health, found)
    elif check:
        for line in found or ["OK"]:
            show(line)
    else:
        show_status(health, everything=everything)
    if check and found:
        raise typer.Exit(PROBLEMS_FOUND)


def acknowledge(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="From `status` or `report problems`.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What you found. It is kept with the problem.")],
    alike: Annotated[
        bool, typer.Option("--alike", help="Also those now listed for the cluster with the same cause.")
    ] = False,
    data: Data = None,
) -> None:
    """Record that a problem was looked at. It stays listed, and stops failing --strict, checks and close."""
    from corehours.health.findings import Health
    from corehours.health.readiness import acknowledgeable
    from corehours.ledger.problems.acknowledge import acknowledge as record
    from corehours.refresh import prepare

    if not reason.strip():
        raise UsageError("--reason needs some text")
    site = SiteDirectory.open(data)
    with site.lock(tell):
        prepare(site)
        count = record(site, ids, reason, acknowledgeable(Health(site)), with_alike=alike)
        refresh(site, reads_extracts=False)
    show(f"Acknowledged {count:,} problem(s).")


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 3000,
    no_token: Annotated[
        bool, typer.Option("--no-token", help="Answer every account on this machine, as behind your own proxy.")
    ] = False,
    data: Data = None,
) -> None:
    """Start Dagster's web interface, sensor and schedules."""
    from corehours.orchestration.ui import serve

    serve(SiteDirectory.open(data), port, tell, has_token=not no_token)
