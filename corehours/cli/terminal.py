"""Messages and progress, on stderr. Only results go to stdout."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from corehours.output.writers import printable

if TYPE_CHECKING:
    from corehours.engine.workers import Progress


def escape_what_stdout_lacks() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # cron's locale may not hold every name


def tell(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def show(line: str = "") -> None:
    print(printable(line))


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    from corehours.engine.workers import no_progress  # late: `balance` does without the engine

    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.SpinnerColumn(), "{task.description:<32}", progress.BarColumn(), progress.TaskProgressColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda work, done, total: bar.update(task, description=work, completed=done, total=max(total, done))
