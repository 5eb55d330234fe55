"""The command for a cluster's users. `entry.py` has a quicker way to its usual forms."""

from typing import Annotated

import typer

from corehours.cli.operate import StatusStyle


def balance(
    group: Annotated[str | None, typer.Option(metavar="NAME", help="Only this group.")] = None,
    style: Annotated[StatusStyle, typer.Option("--format")] = StatusStyle.table,
) -> None:
    """Show your groups' use this month, your part, and what is left. It reads $COREHOURS_PUBLISHED, and no site."""
    from corehours.cli.balance_lines import show_balances

    show_balances(group, as_json=style == StatusStyle.json)
