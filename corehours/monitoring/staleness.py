"""Whether the reports are older than what they are made from."""

from corehours.archive.catalog import open_catalog
from corehours.archive.extracts import find_extracts
from corehours.engine.files import listing
from corehours.engine.workers import no_progress
from corehours.integrity.checks import check_store
from corehours.monitoring import last_build
from corehours.monitoring.attempts import RUN, read_attempts
from corehours.site.directory import CONFIGURATION, SiteDirectory
from corehours.site.sheets import refuse_misnamed_sheets


def is_up_to_date(site: SiteDirectory) -> bool:
    """Whether a refresh would find nothing to do. It checks the store, so the caller holds the site's lock."""
    last = last_build.read_last_build(site)
    if last.state is None:
        return False
    refuse_misnamed_sheets(site.root, CONFIGURATION)
    check_store(site)
    return _has_read_every_extract(site) and last.state == last_build.state_now(site, last_build.circumstances(site))


def _has_read_every_extract(site: SiteDirectory) -> bool:
    extracts = {each.key: each for each in find_extracts(site)}
    with open_catalog(site.archive) as catalog:
        seen = {each.key: each for each in catalog.seen_files("is_present")}
    if {key: each.signature for key, each in extracts.items()} != {key: each.signature for key, each in seen.items()}:
        return False
    if any(each.problem != seen[key].problem for key, each in extracts.items()):
        from corehours.archive.ingest import ingest  # late: it brings NumPy

        ingest(site, no_progress)  # the cause may lie outside the file. If it is gone, this changes the state
    return True


def thinned_tables(site: SiteDirectory) -> list[str]:
    """Those that have fewer files than the last build left."""
    left = last_build.read_last_build(site).files
    present = last_build.count_files(site) if left else {}
    return [folder for folder, count in left.items() if present.get(folder, 0) < count]


def staleness(site: SiteDirectory) -> str | None:
    """A sentence for whoever is about to read the figures."""
    if not listing(site.root / "reports" / "group_hours", "*.parquet"):
        return f"Nothing has been built in {site.root} yet: `corehours run` does that."
    if read_attempts(site, RUN).is_failing:
        return "Warning: the last run failed, so these figures may be out of date; see `corehours status`."
    if thinned := thinned_tables(site):
        return f"Warning: files are missing from {', '.join(thinned)}; `corehours run` builds them again."
    last = last_build.read_last_build(site)
    if not last.inputs:
        return "Warning: this release has no record of a run, so these figures may be out of date; use `corehours run`."
    if changed := last_build.changed_inputs(last, last_build.inputs_now(site)):
        return f"Warning: these figures are older than {', '.join(changed)}; `corehours run` brings them up to date."
    return None
