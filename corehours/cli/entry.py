"""Where the installed command starts.

Users run `balance` at a prompt, and Typer alone would double its time. So it goes without Typer and the other commands,
unless it asks for help or has a mistake in its options.
"""

import sys
from contextlib import suppress

from corehours.errors import Failure


def main() -> None:
    if not (sys.argv[1:2] == ["balance"] and _has_shown_balance(sys.argv[2:])):
        from corehours.cli import app

        app.main()


def _has_shown_balance(arguments: list[str]) -> bool:
    from argparse import ArgumentError, ArgumentParser

    from corehours.cli.balance_lines import show_balances
    from corehours.cli.terminal import escape_what_stdout_lacks, tell

    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--group")
    parser.add_argument("--format", choices=("table", "json"))
    try:
        options, others = parser.parse_known_args(arguments)
        if not others:
            escape_what_stdout_lacks()
            with suppress(BrokenPipeError):  # as with `| head`
                show_balances(options.group, as_json=options.format == "json")
    except ArgumentError:
        return False
    except Failure as failure:
        tell(f"Error: {failure}")
        sys.exit(failure.exit_status)
    return not others
