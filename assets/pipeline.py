"""Every step in order, without Dagster."""

import os
import shutil
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from assets.billing.charges import prepare_billing, update_billing
from assets.billing.closed import has_billing
from assets.billing.tables import BILLING
from assets.raw.ingest import find_changes, ingest
from assets.reports.monthly import update_lifetime_hours, update_report
from assets.reports.page import update_page
from assets.reports.tables import MONTHLY
from assets.site.directory import Site
from assets.site.organisation import read_groups, read_memberships
from assets.storage.workers import Progress, Workers, dask_workers, local_workers, no_progress
from assets.usage.ledger import update_ledger
from assets.usage.problems import update_problems
from assets.usage.tables import JOBS, USAGE
from assets.work import Work


def prepare(site: Site) -> None:
    """Finds faults in the site's own files before any work is done, and clears what an earlier run left behind."""
    read_memberships(site)
    read_groups(site)
    prepare_billing(site)
    shutil.rmtree(site.limits.spill_folder, ignore_errors=True)


def refresh(site: Site, workers: Workers) -> None:
    """The caller holds the site's lock."""
    prepare(site)
    ingest(Work(site, workers))
    rebuild(site, workers)


def rebuild(site: Site, workers: Workers) -> None:
    """Everything that follows from the archive."""
    _update_tables(Work(site, workers))
    update_page(site)
    for table in BILLING if has_billing(site) else ():
        update_billing(site, table, workers)


@contextmanager
def work_begun(site: Site, workers: Workers) -> Iterator[Work]:
    """Does the steps up to the checks in the background, so that no core waits while Dagster starts or keeps records.

    Only for a catch-up run, whose assets ask for these very steps: one that forced a month would build it alongside.
    """
    has_ended = threading.Event()

    def go_on_or_stop(task: str, done: float, total: float) -> None:
        if has_ended.is_set():
            raise CancelledError
        workers.progress(task, done, total)

    def steps() -> None:
        ingest(work)
        _update_tables(work)

    prepare(site)
    work = Work(site, replace(workers, progress=go_on_or_stop))
    background = ThreadPoolExecutor(1)
    if find_changes(work).changed:  # else there is only Python to run, which two threads would fight over
        background.submit(steps)  # a step keeps its error for the asset that asks for it
    try:
        yield work
    finally:
        has_ended.set()
        try:
            background.shutdown()
        except KeyboardInterrupt:
            os._exit(128 + signal.SIGINT)  # the thread must not outlive the site's lock


def _update_tables(work: Work) -> None:
    for table in (JOBS, USAGE):
        update_ledger(work, table, ())
    update_problems(work)
    update_lifetime_hours(work)
    for table in MONTHLY:
        update_report(work, table, ())


def site_workers(
    site: Site, progress: Progress = no_progress, scheduler: str | None = None
) -> AbstractContextManager[Workers]:
    address = scheduler or site.config.compute.scheduler
    return dask_workers(address, progress) if address else local_workers(site.config.compute.workers, progress)
