"""Figures in CSV that may be cut off. A last line without a line end is common, so that alone is no cause for doubt."""

from collections.abc import Iterator

from corehours.archive.catalog import open_catalog
from corehours.coverage.file_systems import READINGS
from corehours.engine.inputs import Months, given
from corehours.engine.models import Model
from corehours.parsed.inputs import all_records
from corehours.parsed.summaries import PARSE_PROBLEMS
from corehours.site.directory import SiteDirectory
from corehours.tables import INTEGER, TEXT


@given(READINGS, source_segment=INTEGER, last_column=TEXT)
def unended(site: SiteDirectory, months: Months) -> Iterator[tuple[int, str | None]]:
    """Each last line of a CSV file that has no line end, and so is an open segment, with its last cell's column."""
    from corehours.formats.storage_quotas.table import last_column  # late: it needs Arrow

    with open_catalog(site.archive) as catalog:
        segments = catalog.live_segments(READINGS)
    return ((each.id, last_column(each.header)) for each in segments if each.is_open and each.header)


CUT_READINGS = Model(
    "cut_readings",
    "cache",
    "a last line of CSV whose last figure may be cut off",
    PARSE_PROBLEMS.columns,
    is_needed=lambda site: any(unended.rows(site, ())),
    reads=(all_records(READINGS, "readings"), unended),
    sql=("ledger/storage/cut_readings",),
)
