"""The `corehours` command. Commands import what they need as they run, so that the quick ones start quickly."""

import gc
import os
import sys
from importlib.metadata import version
from typing import Annotated

import duckdb
import typer

from corehours.cli import balance, billing, collecting, erasing, extracts, integrity, operate, pages, reading, tuning
from corehours.cli.terminal import escape_what_stdout_lacks, show, tell
from corehours.errors import Failure, UsageError

app = typer.Typer(
    help="Monthly processor hours by group, and utilization, from cluster schedulers' logs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS = (
    extracts.init,
    extracts.add,
    operate.run,
    reading.report,
    pages.page,
    balance.balance,
    reading.explain,
    reading.query,
    operate.status,
    operate.acknowledge,
    collecting.collect,
    extracts.forget,
    operate.ui,
    billing.close,
    billing.statement,
    billing.reprice,
    billing.quote,
    integrity.verify,
    integrity.backup,
    integrity.rename,
    erasing.erase,
)
for command in COMMANDS:
    app.command()(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        show(f"corehours {version('corehours')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    tuning.tune()
    escape_what_stdout_lacks()
    try:
        invoke(sys.argv[1:])
    finally:
        gc.freeze()  # spares a last search for garbage on the way out


def invoke(arguments: list[str]) -> None:
    try:
        if sum(each.partition("=")[0] == "--data" for each in arguments) > 1:
            raise UsageError("--data is given twice, and a command works on one site")
        app(arguments, prog_name="corehours")
    except Failure as failure:
        tell(f"Error: {failure}")
        sys.exit(failure.exit_status)
    except (OSError, duckdb.OperationalError, duckdb.InvalidInputException) as error:
        tell(f"Error: {error}")
        sys.exit(1)
    except (duckdb.BinderException, duckdb.DataError) as error:
        tell(f"Error: {error}\nAfter an upgrade, `corehours run` must first build the tables again.")
        sys.exit(1)
