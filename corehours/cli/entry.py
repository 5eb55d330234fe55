"""Where the installed command starts. Users run `balance` at a prompt, so it goes without the others' imports."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["balance"]:
        from corehours.cli import balance

        balance.main()
    else:
        from corehours.cli import app

        app.main()
