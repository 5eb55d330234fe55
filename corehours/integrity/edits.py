"""Finds logs that were edited far above their end while they also grew. A run compares only their last part."""

from corehours.archive.catalog import Catalog, SeenFile, open_catalog
from corehours.archive.ingest import ingest
from corehours.archive.packs import digest_of
from corehours.archive.streams import Stream, Unreadable, open_stream
from corehours.archive.writer import open_archive
from corehours.engine.workers import Progress
from corehours.formats import registry
from corehours.site.directory import SiteDirectory


def edited_logs(site: SiteDirectory) -> dict[SeenFile, int]:
    """The logs that were edited, each with the first line of the part that differs from the archive."""
    found = {}
    with open_catalog(site.archive) as catalog:
        for seen in catalog.seen_files("is_present and problem is null and head is not null"):
            if registry.load(seen.format).is_log and (line := _first_edited_line(site, catalog, seen)):
                found[seen] = line
    return found


def read_again(site: SiteDirectory, progress: Progress) -> None:
    """Archives each edited log again, whole, as a run reads any other file that has changed."""
    if edited := edited_logs(site):
        with open_archive(site) as archive:
            for seen in edited:
                archive.catalog.save(seen._replace(mtime_ns=0, inode=""))
        ingest(site, progress)


def _first_edited_line(site: SiteDirectory, catalog: Catalog, seen: SeenFile) -> int | None:
    chain = catalog.chain(seen.head) if seen.head else []
    if len(chain) < 2:
        return None
    try:
        with open_stream(site.root / seen.path) as stream:
            differing = [each for each in chain if digest_of(_next_bytes(stream, each.size)) != each.digest]
    except Unreadable:
        return None
    is_left_to_a_run = chain[-1] in differing  # it was rotated, or changed in a way that a run notices
    return differing[0].first_line if differing and not is_left_to_a_run else None


def _next_bytes(stream: Stream, size: int) -> bytes:
    stream.peek(size)
    return stream.take(size)
