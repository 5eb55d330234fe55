"""Runs one of a scheduler's commands, without a shell and within a time."""

import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path


def execute(arguments: Sequence[str], environment: dict[str, str], output: Path, timeout: float) -> str | None:
    """Runs a command with its output going to a file. Returns what went wrong, if anything."""
    with output.open("wb") as file:
        try:
            process = subprocess.Popen(
                arguments,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.PIPE,
                env=os.environ | environment,
                start_new_session=True,
            )
        except OSError as error:
            return f"could not be started ({error.strerror})"
    with process:
        try:
            errors = process.communicate(timeout=timeout)[1].decode(errors="replace").strip()[-500:]
        except subprocess.TimeoutExpired:
            return f"did not finish within {timeout:g} seconds"
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        return f"exited with status {process.returncode}" + (f" ({errors})" if errors else "")
    return f"printed only an error ({errors})" if errors and not output.stat().st_size else None
