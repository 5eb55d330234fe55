"""Commands that show what has been built."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from textwrap import fill
from typing import Annotated

import typer

from corehours.cli.options import (
    Columns,
    Data,
    Format,
    OneCluster,
    OneGroup,
    OneUser,
    Output,
    Style,
    month_option,
    with_columns,
    write,
)
from corehours.cli.terminal import show, tell
from corehours.engine.files import exporting
from corehours.errors import UsageError
from corehours.monitoring.staleness import staleness
from corehours.output import explain as explaining
from corehours.output.capacity import explain_capacity
from corehours.output.frame import frame_of
from corehours.output.reports import REPORT_NAMES, make_report
from corehours.output.rollups import RollupRequest
from corehours.output.selection import Filter
from corehours.output.tables import answering
from corehours.output.writers import printable, readable
from corehours.reports.rollup.breakdowns import OF_THE_LEDGER, OF_THE_TREE, short_name
from corehours.site.directory import SiteDirectory


class Period(StrEnum):
    day = "day"
    week = "week"
    month = "month"
    quarter = "quarter"
    year = "year"
    fiscal_year = "fiscal-year"


BREAKDOWNS = ", ".join([*map(short_name, OF_THE_LEDGER), *OF_THE_TREE])


def open_built(data: Data) -> SiteDirectory:
    site = SiteDirectory.open(data)
    if warning := staleness(site):
        tell(warning)
    return site


MOST_ASKED = {
    "group-hours": "How many hours did each group use?",
    "user-hours": "And each user?",
    "utilization": "How full was each machine?",
    "queue-waits": "How long did jobs wait?",
    "efficiency": "Who leaves the cores that they hold idle?",
    "storage": "How much space did each group hold?",
    "emissions": "How much energy and carbon did the jobs take?",
    "budgets": "What is left of each allocation?",
    "charges": "What does each group owe?",
}


def report(
    table: Annotated[str, typer.Argument(help="The report's name.")],
    month: Annotated[str | None, month_option("--month", "Only this month.")] = None,
    first: Annotated[str | None, month_option("--from", "The first month.")] = None,
    last: Annotated[str | None, month_option("--to", "The last month.")] = None,
    cluster: OneCluster = None,
    group: OneGroup = None,
    user: OneUser = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=f"Add up by {BREAKDOWNS} or a column of groups.csv. Repeatable."),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Only the rows in which a NAME of --by has this value. Repeatable."),
    ] = None,
    period: Annotated[Period | None, typer.Option(help="Add up over this period.")] = None,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The N largest in each period, and one row for the rest.")
    ] = None,
    measure: Annotated[
        str | None, typer.Option(metavar="NAME", help="The figure to rank by, and to show wide. Default: core_hours.")
    ] = None,
    wide: Annotated[bool, typer.Option("--wide", help="One figure, with a column for each period.")] = False,
    columns: Columns = None,
    style: Format = None,
    output: Output = None,
    data: Data = None,
) -> None:
    wanted = replace(Filter.of_months(month, first, last, cluster, group), user_name=user)
    breakdowns = tuple(name for each in by or () for name in each.split(","))
    request = RollupRequest(breakdowns, tuple(map(_condition, where or ())), period, top, measure, wide)
    frame = make_report(open_built(data), table, wanted, request)
    write(with_columns(frame, columns), style, output)


report.__doc__ = "\n".join(
    [
        "Show a report, as stored or cut another way.\n\n\b",
        *(f"{name:<13}{answer}" for name, answer in MOST_ASKED.items()),
        "\n\b",
        fill(
            f"Others: {', '.join(name for name in REPORT_NAMES if name not in MOST_ASKED)}.", 76, break_on_hyphens=False
        ),
    ]
)


def _condition(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise UsageError(f"--where {text}: write it like qos=high")
    return name, value


def explain(
    month: Annotated[str | None, month_option("--month", "The figure's month.")] = None,
    group: Annotated[str | None, typer.Option(metavar="NAME", help="The figure's group.")] = None,
    job: Annotated[str | None, typer.Option(metavar="ID", help="Instead: every run of this job.")] = None,
    cluster: OneCluster = None,
    user: OneUser = None,
    since_close: Annotated[
        bool, typer.Option("--since-close", help="Only what was read after the month closed.")
    ] = False,
    capacity: Annotated[
        bool, typer.Option("--capacity", help="Instead: what was installed, down and reserved in the month.")
    ] = False,
    raw: Annotated[bool, typer.Option("--raw", help="Print the original records, from the archive.")] = False,
    columns: Columns = None,
    style: Format = None,
    output: Output = None,
    data: Data = None,
) -> None:
    """List the jobs or intervals behind a figure, largest first, or tell all about one job."""
    from corehours.archive.closed import closings

    if not job and not (month and (group or capacity)):
        raise UsageError("give --month with --group or --capacity, or give --job")
    if raw and style:
        raise UsageError("--raw prints records as they were logged, so it takes no --format")
    site, wanted = open_built(data), Filter(month, month, cluster, group, user, job)
    wanted = explaining.by_shown_id(site, wanted)
    if since_close and month not in closings(site):
        raise UsageError(f"--since-close: {month or 'the --month'} is not closed")
    after = closings(site)[month].last_segment if month and since_close else 0
    if capacity and raw:
        records = explain_capacity(site, wanted).only(["record"]).rows
        _write_records(dict.fromkeys(record.encode() for (record,) in records if record), output)
    elif capacity:
        write(with_columns(explain_capacity(site, wanted), columns), style, output)
    elif raw:
        _write_records(explaining.original_records(site, wanted, after), output)
    elif job and style in (None, Style.table) and not output and not columns:
        for run in explaining.runs_of_job(site, wanted):
            show_run_of_job(run)
    else:
        write(with_columns(explaining.explain(site, wanted, after), columns), style, output)


def show_run_of_job(run: explaining.Run) -> None:
    width = max(map(len, run.facts))
    for name, value in run.facts.items():
        show(f"{name:<{width}}  {readable(value, name)}")
    for frame in run.tables:
        show()
        write(frame)
    show()
    _write_records(run.records, None)
    show()


def _write_records(records: Iterable[bytes], output: Path | None) -> None:
    text = b"".join(record + b"\n" for record in records)
    if output:
        with exporting(output) as draft:
            draft.write_bytes(text)
    elif sys.stdout.isatty():
        print(*map(printable, text.decode(errors="backslashreplace").split("\n")), sep="\n", end="")
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(text)


def query(
    sql: Annotated[str, typer.Argument(help="A DuckDB query. Every public table is there by its name.")],
    style: Format = None,
    output: Output = None,
    data: Data = None,
) -> None:
    """Run SQL over the site's tables."""
    with answering(open_built(data), sql) as database:
        write(frame_of(database, "query"), style, output, is_exact=True)
