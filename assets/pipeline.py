"""Every step in order, without Dagster: for commands that must act on current figures."""

import shutil
from contextlib import AbstractContextManager

from assets.billing.charges import prepare_billing, update_billing
from assets.billing.closed import has_billing
from assets.billing.tables import BILLING
from assets.formats import registry
from assets.parsed.batches import update_parsed
from assets.raw.ingest import ingest
from assets.reports.monthly import Reports, lifetime_builds
from assets.reports.page import update_page
from assets.reports.tables import LIFETIME_HOURS, MONTHLY
from assets.site.directory import Site
from assets.site.organisation import read_groups, read_memberships
from assets.storage.workers import Progress, Workers, dask_workers, local_workers, no_progress
from assets.usage.ledger import Ledger
from assets.usage.problems import problem_builds
from assets.usage.tables import JOBS, PROBLEMS, USAGE


def prepare(site: Site) -> None:
    """Finds faults in the site's own files before any work is done, and clears what an earlier run left behind."""
    read_memberships(site)
    read_groups(site)
    prepare_billing(site)
    shutil.rmtree(site.limits.spill_folder, ignore_errors=True)


def refresh(site: Site, workers: Workers) -> None:
    """The caller holds the site's lock."""
    prepare(site)
    ingest(site, workers.progress)
    rebuild(site, workers)


def rebuild(site: Site, workers: Workers) -> None:
    """Everything that follows from the archive."""
    for extract_format in registry.formats():
        update_parsed(site, extract_format, workers)
    ledger = Ledger.prepare(site, workers)
    site.update(JOBS, ledger.job_builds(), workers)
    site.update(USAGE, ledger.usage_builds(), workers)
    site.update(PROBLEMS, problem_builds(site), workers)
    reports = Reports(ledger)
    for table in MONTHLY:
        site.update(table, reports.builds(table), workers)
    site.update(LIFETIME_HOURS, lifetime_builds(site), workers)
    update_page(site)
    for table in BILLING if has_billing(site) else ():
        update_billing(site, table, workers)


def site_workers(
    site: Site, progress: Progress = no_progress, scheduler: str | None = None
) -> AbstractContextManager[Workers]:
    address = scheduler or site.config.compute.scheduler
    return dask_workers(address, progress) if address else local_workers(site.config.compute.workers, progress)
