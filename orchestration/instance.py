"""The site's own Dagster instance, in which the command line and `corehours ui` keep their records."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
import yaml

from corehours.assets import internals
from corehours.engine.files import commit, draft_of, remove_drafts, writing
from corehours.errors import LOG
from corehours.site.file_system import require_write_ahead_log

SETTINGS = Path(__file__).with_name("dagster.yaml")
LOG_LEVEL = b"\npython_logs:\n  python_log_level: INFO\n"


def instance_home(root: Path) -> Path:
    """Only their maker can write SQLite's files, so a second account of a shared site keeps records of its own."""
    home = root / "dagster"
    is_anothers = home.exists() and os.geteuid() not in (0, home.stat().st_uid)
    return root / f"dagster-{os.geteuid()}" if is_anothers else home


def ready_home(root: Path) -> Path:
    """The caller holds the site's lock. The folder appears with its databases made, or not at all."""
    home = instance_home(root)
    require_write_ahead_log(home)
    if not home.exists():
        remove_drafts(root)
        draft = draft_of(home)
        draft.mkdir()
        shutil.copyfile(SETTINGS, draft / SETTINGS.name)
        with internals.sparing_repeats(), internals.open_instance(draft) as instance:
            instance.get_run_records(limit=1)
        commit(draft, home)
    _mend_settings(home / SETTINGS.name)
    return home


def _mend_settings(path: Path) -> None:
    """Keeps telemetry off. Without a log level, Dagster would also print every event of a run."""
    try:
        settings = yaml.safe_load(path.read_bytes())
        is_sound = settings["telemetry"]["enabled"] is False
    except (FileNotFoundError, yaml.YAMLError, TypeError, KeyError):
        is_sound = False
    if not is_sound:
        if path.exists():  # else `dagster dev` made the folder, or `erase` emptied it
            LOG.warning(f"{path} was damaged, and is written again")
        with writing(path) as draft:
            shutil.copyfile(SETTINGS, draft)
    elif "python_logs" not in settings:
        with writing(path) as draft:
            draft.write_bytes(path.read_bytes().rstrip() + LOG_LEVEL)


def open_instance(root: Path) -> dg.DagsterInstance:
    return internals.open_instance(ready_home(root))


@contextmanager
def fresh_instance(root: Path, cause: Exception) -> Iterator[None]:
    """The old one comes back if the work fails all the same, since the fault then lay elsewhere."""
    home = instance_home(root)
    aside = home.with_name(f"{home.name}.damaged")
    shutil.rmtree(aside, ignore_errors=True)
    home.rename(aside)
    try:
        yield
    except BaseException:
        shutil.rmtree(home, ignore_errors=True)
        aside.rename(home)
        raise
    reason = str(cause).partition("\n")[0]
    LOG.warning(f"Dagster's records in {home} were damaged ({reason}), and are built again. The old are in {aside}")
