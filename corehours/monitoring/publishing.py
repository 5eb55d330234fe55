"""Does what `[publish]` asks for, after each run. A failure is recorded for `status`, and does not fail the run.

This is no step of the graph: it also follows a run that failed, or that found nothing new. The package `publishing/`
is imported late, so that a site which publishes nothing does without it.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from corehours.engine.files import fingerprint, writing
from corehours.errors import Failure
from corehours.monitoring.attempts import FOLDER, METRICS, RUN, attempt, read_attempts, record_failure
from corehours.monitoring.last_build import read_last_build
from corehours.site.directory import SiteDirectory


@dataclass
class Published:
    """What a site last published, and where."""

    site: str  # a copy of the site must not withdraw what the original published
    folder: str | None = None
    folder_state: str | None = None  # of the build and the folder. None: the next run must look at every group
    group_versions: list[str] = field(default_factory=list)
    metrics: str | None = None
    metrics_state: str | None = None  # of the build that `gauges` are from
    gauges: list[Any] = field(default_factory=list)


def _path(site: SiteDirectory) -> Path:
    return site.root / "status" / "last-published.json"  # `erase` keeps the names that have a hyphen


def _read(site: SiteDirectory) -> Published:
    with suppress(OSError, ValueError, TypeError):
        if (last := Published(**json.loads(_path(site).read_bytes()))).site == str(site.root):
            return last
    return Published(str(site.root))


@contextmanager
def publishing(site: SiteDirectory) -> Iterator[None]:
    """Publishes after the block, which either brings every table up to date or raises."""
    try:
        yield
    except Exception:
        publish(site, is_built=False)
        raise
    publish(site, is_built=True)


def publish(site: SiteDirectory, *, is_built: bool) -> None:
    """Figures are taken from the tables only if all of them are built. The caller holds the site's lock."""
    last = _read(site)
    try:
        folder, metrics = site.config.publish.folder, site.config.publish.metrics
    except Exception:  # the run has failed for this too, which the metrics must tell
        folder, metrics = last.folder, last.metrics
    if not (folder or metrics or last.folder or last.metrics):
        return
    build = read_last_build(site).state
    if (folder or last.folder) and is_built:
        with suppress(Exception), attempt(site, FOLDER):
            _update_folder(site, last, folder, build)
    elif last.folder:
        _withdraw_outdated(site, Path(last.folder))
    if metrics or last.metrics:
        with suppress(Exception), attempt(site, METRICS):
            _update_metrics(site, last, metrics, build, is_built=is_built)
    with suppress(OSError), writing(_path(site)) as draft:  # without it, the next run only does more work
        draft.write_text(json.dumps(vars(last)))


def _update_folder(site: SiteDirectory, last: Published, folder: str | None, build: str | None) -> None:
    from corehours.publishing.editions import signature_of_folder, withdraw

    if last.folder and last.folder != folder:
        withdraw(Path(last.folder), site.root)  # or it would keep old figures, and erased people, for ever
    last.folder = folder
    if folder and not (build and last.folder_state == fingerprint(build, signature_of_folder(Path(folder)))):
        from corehours.publishing.folder import update_folder

        last.folder_state = None
        update_folder(site, Path(folder), last.group_versions)
        last.folder_state = fingerprint(build, signature_of_folder(Path(folder)))


def _withdraw_outdated(site: SiteDirectory, folder: Path) -> None:
    from corehours.publishing.folder import withdraw_outdated

    try:
        withdraw_outdated(site, folder)
    except Exception as error:
        record_failure(site, FOLDER, error)


def _update_metrics(
    site: SiteDirectory, last: Published, path: str | None, build: str | None, *, is_built: bool
) -> None:
    from corehours.publishing.textfile import Gauge, write_metrics

    if last.metrics and last.metrics != path:
        Path(last.metrics).unlink(missing_ok=True)  # or its figures would be scraped for ever
        last.metrics = None
    if not path:
        return
    if is_built and not (build and last.metrics_state == build):
        from corehours.publishing.metrics import gauges_of

        last.gauges, last.metrics_state = gauges_of(site), build
    run, figures = read_attempts(site, RUN), [Gauge(*each) for each in last.gauges]
    write_metrics(Path(path), figures, has_run_failed=run.is_failing, good_run_at=run.succeeded_at)
    last.metrics = path


def withdraw_folder(site: SiteDirectory) -> None:
    """Takes every group out of the published folder, until the next run."""
    for folder in filter(None, {site.config.publish.folder, _read(site).folder}):
        from corehours.publishing.editions import withdraw

        try:
            withdraw(Path(folder), site.root)
        except (Failure, OSError) as error:
            raise Failure(f"nothing was erased, since {folder} would still name them: {error}") from None
