"""Whether the reports are older than what they are made from."""

from collections.abc import Iterable

from assets.raw.catalog import open_catalog
from assets.raw.extracts import find_extracts
from assets.reports.tables import GROUP_HOURS
from assets.site.directory import CONFIGURATION, Site
from assets.storage.files import fingerprint, listing
from assets.watch.attempts import RUN, read_attempts

EXTRACTS = "the extracts"


def state_of_settings(site: Site) -> dict[str, str]:
    files = {name: site.root / name for name in CONFIGURATION}
    return {name: fingerprint(path.read_bytes()) for name, path in files.items() if path.exists()}


def state_of_inputs(site: Site) -> dict[str, str]:
    files = [(*each.key, each.signature.size, each.signature.mtime_ns) for each in find_extracts(site)]
    return state_of_settings(site) | _state_of(files)


def state_as_read(site: Site) -> dict[str, str]:
    with open_catalog(site.archive) as catalog:
        return _state_of(catalog.present_files())


def _state_of(files: Iterable[tuple[object, ...]]) -> dict[str, str]:
    """Not the inode or the change time, which a copy of the whole site would not keep."""
    return {EXTRACTS: fingerprint(sorted(files))}


def count_files(site: Site) -> dict[str, int]:
    folders = (
        folder for stage in ("ledger", "reports") for folder in listing(site.root / stage, "*") if folder.is_dir()
    )
    return {str(folder.relative_to(site.root)): len(listing(folder, "*.parquet")) for folder in folders}


def thinned_tables(site: Site) -> list[str]:
    """Those that have fewer files than the last run left."""
    left = read_attempts(site, RUN).files
    present = count_files(site) if left else {}
    return [folder for folder, count in left.items() if present.get(folder, 0) < count]


def staleness(site: Site) -> str | None:
    """A sentence for whoever is about to read the figures."""
    if not site.store.files(GROUP_HOURS).paths:
        return f"Nothing has been built in {site.root} yet: `corehours run` does that."
    if site.is_of_earlier_format:
        return "Warning: an earlier release built these tables; `corehours run` brings them up to date."
    run = read_attempts(site, RUN)
    if run.is_failing:
        return "Warning: the last run failed, so these figures may be out of date; see `corehours status`."
    if thinned := thinned_tables(site):
        return f"Warning: files are missing from {', '.join(thinned)}; `corehours run` builds them again."
    if not run.inputs:
        return "Warning: there is no record of the last run, so these figures may be out of date; use `corehours run`."
    current = state_of_inputs(site)
    if changed := sorted(name for name in {*current, *run.inputs} if current.get(name) != run.inputs.get(name)):
        return f"Warning: these figures are older than {', '.join(changed)}; `corehours run` brings them up to date."
    return None
