"""Runs Dagster's webserver and daemon for one site, until told to stop."""

import http.client
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from corehours.assets.location import site_months
from corehours.engine.files import listing
from corehours.errors import Failure
from corehours.graph import public_steps
from corehours.orchestration.instance import instance_home, ready_home
from corehours.orchestration.webserver import HOST, TOKEN
from corehours.site.directory import CONFIGURATION, SiteDirectory

WATCH_SECONDS = 2
STOP_SECONDS = 20

# Finds a command of this environment, whether or not that is on the PATH.
RUN_SCRIPT = "import sys, importlib.metadata as m; m.entry_points(group='console_scripts')[sys.argv.pop(1)].load()()"


def serve(site: SiteDirectory, port: int, say: Callable[[str], object], *, has_token: bool) -> None:
    _check_port(port)
    with site.privately():
        _serve(site, port, say, secrets.token_urlsafe(32) if has_token else "")


def _serve(site: SiteDirectory, port: int, say: Callable[[str], object], token: str) -> None:
    with site.lock(say) if not instance_home(site.root).exists() else ExitStack():
        home = ready_home(site.root)
    stop = threading.Event()
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, lambda *_: stop.set())
    environment = os.environ | {"DAGSTER_HOME": str(home), "COREHOURS_DATA": str(site.root)}
    # At `warning`, each code server that the daemon replaces, as it does every minute, reports its own end.
    quietly = ["--log-level", "warning", "--code-server-log-level", "error"]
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
        address = f"http://{HOST}:{port}" + (f"/?token={token}" if token else "")
        say(f"Dagster is starting at {address} for {site.root}. Ctrl-C stops it.")
        while not stop.wait(WATCH_SECONDS):
            for name, process in processes.items():
                if process.poll() is not None:
                    raise Failure(f"Dagster's {name} stopped with status {process.returncode}")
            # The daemon reloads by itself. The webserver would go on showing the months that it began with.
            with suppress(OSError, http.client.HTTPException):
                if (current := _shape(site.root)) != shape:
                    _reload(port, token)
                    shape = current


def _check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise Failure(
            f"port {port} cannot be used ({os.strerror(error.errno or 0)}); choose another with --port"
        ) from None


def _shape(root: Path) -> object:
    """All that the definitions depend on. A file that was broken and restored has a new time, since Reload saw it."""
    try:
        site = SiteDirectory.open(root)
        changed_at = [path.stat().st_ctime_ns for name in CONFIGURATION for path in listing(root, name)]
        return site_months(site), [step.name for step in public_steps(site)], changed_at
    except Failure as fault:
        return str(fault)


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
