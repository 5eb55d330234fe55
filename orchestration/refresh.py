"""What `run` does. It starts building at once, and meanwhile loads Dagster, which records the work."""

import uuid

from corehours.engine.checksums import Damaged
from corehours.engine.workers import Workers
from corehours.graph import PAGE, RAW, STEPS, public_steps
from corehours.integrity.verify import discard_damaged_built_files
from corehours.monitoring.recording import recorded
from corehours.refresh import Refresh, prepare
from corehours.site.directory import SiteDirectory


def run_refresh(site: SiteDirectory, workers: Workers, *, reads_extracts: bool = True) -> None:
    """The caller holds the site's lock."""
    prepare(site)
    try:
        _refresh(site, workers, reads_extracts)
    except Damaged:
        discard_damaged_built_files(site)
        _refresh(site, workers, reads_extracts)


def _refresh(site: SiteDirectory, workers: Workers, reads_extracts: bool) -> None:
    refresh, run_id = Refresh(site, workers, [step.name for step in public_steps(site)]), str(uuid.uuid4())
    # The page waits for the checks.
    ahead = [step for step in STEPS if step is not PAGE and (reads_extracts or step is not RAW)]
    with recorded(refresh, run_id), refresh.running_ahead(ahead):
        from corehours.orchestration.refresh_job import execute  # late: it brings Dagster

        execute(refresh, run_id, reads_extracts=reads_extracts)
