"""Runs Dagster's webserver and daemon for one site, until told to stop."""

import http.client
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from corehours.assets.location import site_months
from corehours.engine.files import listing
from corehours.errors import Failure
from corehours.graph import public_steps
from corehours.orchestration.instance import instance_home, open_instance, ready_home
from corehours.orchestration.webserver import HOST, TOKEN
from corehours.site.directory import CONFIGURATION, SiteDirectory

START_SECONDS, WATCH_SECONDS = 0.1, 2  # between two looks
STOP_SECONDS = 20
RUNS_DATABASE = "history/runs.db"

# Finds a command of this environment, whether or not that is on the PATH.
RUN_SCRIPT = "import sys, importlib.metadata as m; m.entry_points(group='console_scripts')[sys.argv.pop(1)].load()()"


class Shape(NamedTuple):
    """All that a site's definitions depend on."""

    months: Sequence[str] = ()
    assets: Sequence[str] = ()
    changed_at: Sequence[int] = ()  # of each settings file. One that was broken and restored may have been loaded
    fault: str | None = None  # why the site cannot be loaded


def serve(site: SiteDirectory, port: int, say: Callable[[str], object], *, has_token: bool) -> None:
    _check_port(port)
    # Dagster's code servers listen on Unix sockets in the temporary folder, with no token. Only we can enter this one.
    with site.privately(), tempfile.TemporaryDirectory(prefix="corehours-") as temporary:
        token, stop = secrets.token_urlsafe(32) if has_token else "", threading.Event()
        with site.lock(say) if not instance_home(site.root).exists() else ExitStack():
            ready_home(site.root)
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(each, lambda *_: stop.set())
        _serve(site, port, say, token, temporary, stop)
        while not stop.is_set():
            say("Dagster's history was deleted, so Dagster starts again.")
            with site.lock(say), open_instance(site.root) as instance:
                instance.get_run_records(limit=1)  # makes the databases, before two servers race to
            _serve(site, port, say, token, temporary, stop)


def _serve(
    site: SiteDirectory, port: int, say: Callable[[str], object], token: str, temporary: str, stop: threading.Event
) -> None:
    """Returns when told to stop, or when the servers' databases are deleted under them, as `erase` does."""
    home = instance_home(site.root)
    environment = os.environ | {"DAGSTER_HOME": str(home), "COREHOURS_DATA": str(site.root), "TMPDIR": temporary}
    # The daemon replaces its code server every minute. Each would report its end, and a broken site with a traceback.
    environment["PYTHONWARNINGS"] = "ignore:Error loading repository location"
    quietly = ["--log-level", "warning", "--code-server-log-level", "critical"]
    commands = {
        "webserver": ["-m", "corehours.orchestration.webserver", str(port)],
        "daemon": [
            "-c",
            RUN_SCRIPT,
            "dagster-daemon",
            "run",
            "--module-name",
            "corehours.orchestration.definitions",
            *quietly,
        ],
    }
    shape = _shape(site.root)
    with ExitStack() as running:
        processes = {}
        for name, command in commands.items():
            own = environment | {TOKEN: token} if name == "webserver" else environment
            processes[name] = subprocess.Popen([sys.executable, *command], cwd=home, env=own, start_new_session=True)
            running.callback(_await_end, processes[name])
        for process in processes.values():  # all are told to stop before any is awaited
            running.callback(process.send_signal, signal.SIGINT)
        say(f"Starting Dagster for {site.root}. Ctrl-C stops it.")
        while not _is_listening(port):
            _check_running(processes)
            if stop.wait(START_SECONDS):
                return
        say(f"Dagster is at http://{HOST}:{port}" + (f"/?token={token}" if token else ""))
        _tell_of_fault(shape, say)
        history = running.enter_context((home / RUNS_DATABASE).open("rb"))
        while not stop.wait(WATCH_SECONDS) and os.fstat(history.fileno()).st_nlink:
            _check_running(processes)
            # The daemon reloads by itself. The webserver would go on showing the months that it began with.
            with suppress(OSError, http.client.HTTPException):
                if (current := _shape(site.root)) != shape:
                    _reload(port, token)
                    _tell_of_fault(current, say)
                    if shape.fault and not current.fault:
                        say("The site is loaded again.")
                    shape = current


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _check_running(processes: Mapping[str, subprocess.Popen[bytes]]) -> None:
    for name, process in processes.items():
        if process.poll() is not None:
            raise Failure(f"Dagster's {name} stopped with status {process.returncode}")


def _tell_of_fault(shape: Shape, say: Callable[[str], object]) -> None:
    if shape.fault:
        say(f"Error: {shape.fault}\nNo schedule or sensor runs until that is mended. The site then loads by itself.")


def _check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise Failure(
            f"port {port} cannot be used ({os.strerror(error.errno or 0)}); choose another with --port"
        ) from None


def _shape(root: Path) -> Shape:
    try:
        site = SiteDirectory.open(root)
        changed_at = [path.stat().st_ctime_ns for name in CONFIGURATION for path in listing(root, name)]
        return Shape(site_months(site), [step.name for step in public_steps(site)], changed_at)
    except Failure as fault:
        return Shape(fault=str(fault))


def _reload(port: int, token: str) -> None:
    with closing(http.client.HTTPConnection(HOST, port, timeout=STOP_SECONDS)) as connection:
        query = json.dumps({"query": "mutation { reloadWorkspace { __typename } }"})
        connection.request(
            "POST", "/graphql", query, {"Content-Type": "application/json", "Authorization": f"token {token}"}
        )
        connection.getresponse().read()


def _await_end(process: subprocess.Popen[bytes]) -> None:
    """Then ends what it started: code servers, and runs, which the next run makes up for."""
    with suppress(subprocess.TimeoutExpired):
        process.wait(STOP_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
