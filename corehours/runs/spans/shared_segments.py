"""The segments that a file shares with an earlier one that begins alike. Their records name only the earlier file."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from corehours.archive.catalog import START, open_catalog
from corehours.engine.inputs import Given, Months
from corehours.parsed.files import parsed_files
from corehours.parsed.inputs import months_of
from corehours.site.directory import SiteDirectory
from corehours.tables import INTEGER, TEXT


def shared_segments(format_name: str) -> Given:
    """One row for each source, segment of it that is credited to another, and month in which both have records."""
    columns = {"month": TEXT, "source_id": TEXT, "source_segment": INTEGER}
    return Given("shared_segments", columns, partial(_rows, format_name), (format_name,))


def _rows(format_name: str, site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, int]]:
    summaries = {each.source_segment: each for file in parsed_files(site.store, format_name) for each in file.segments}
    if not summaries:
        return
    of_segment = {number: months_of(each, site.zone) for number, each in summaries.items()}
    of_source: dict[str, set[str]] = defaultdict(set)
    for number, each in summaries.items():
        of_source[each.source_id] |= of_segment[number]
    with open_catalog(site.archive) as catalog:
        parents = {segment.id: segment.parent for segment in catalog.segments("format = ?", format_name)}
        heads = sorted((source.id, source.head) for source in catalog.sources("format = ?", format_name))
    for source_id, at in heads:
        while at != START:
            if at in summaries and summaries[at].source_id != source_id:
                yield from ((month, source_id, at) for month in sorted(of_segment[at] & of_source[source_id]))
            at = parents[at]
