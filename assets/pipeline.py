"""Every step in order, without Dagster: for commands that must act on current figures."""

from assets.formats import registry
from assets.parsed.batches import update_parsed
from assets.raw.ingest import ingest
from assets.reports.monthly import Reports
from assets.reports.tables import REPORTS
from assets.site.directory import Site
from assets.storage.workers import Workers
from assets.usage.ledger import Ledger
from assets.usage.problems import problem_builds
from assets.usage.tables import JOBS, PROBLEMS, USAGE


def refresh(site: Site, workers: Workers) -> None:
    """The caller holds the site's lock."""
    ingest(site, workers.progress)
    for extract_format in registry.formats():
        update_parsed(site, extract_format, workers)
    ledger = Ledger.prepare(site, workers)
    site.update(JOBS, ledger.job_builds(), workers)
    site.update(USAGE, ledger.usage_builds(), workers)
    site.update(PROBLEMS, problem_builds(site), workers)
    reports = Reports(ledger)
    for table in REPORTS:
        if table.name != "htcondor_lifetime_hours" or "htcondor_userprio" in registry.NAMES:
            site.update(table, reports.builds(table), workers)
