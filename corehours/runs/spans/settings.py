"""The configuration that a format's SQL may read. Each view has a row for every cluster that has the format."""

from collections.abc import Iterator
from functools import partial

from corehours.engine.inputs import Given, Months
from corehours.formats import registry
from corehours.formats.settings import ReaderSettings
from corehours.months import instant
from corehours.parsed.files import parsed_files
from corehours.site.directory import SiteDirectory
from corehours.tables import INSTANT, NUMBER, TEXT, TEXTS

Rows = Iterator[tuple[object, ...]]

READER_SETTINGS = tuple(ReaderSettings.model_fields)


def _clusters(format_name: str, site: SiteDirectory) -> list[str]:
    return sorted({file.cluster for file in parsed_files(site.store, format_name)})


def _reader_settings(format_name: str, site: SiteDirectory, months: Months) -> Rows:
    for name in _clusters(format_name, site):
        yield name, *(getattr(site.config.cluster(name), key) for key in READER_SETTINGS)


def _grouping_settings(format_name: str, site: SiteDirectory, months: Months) -> Rows:
    for name in _clusters(format_name, site):
        yield name, site.config.cluster(name).group_by or registry.load(format_name).group_by


def _capacity_settings(format_name: str, site: SiteDirectory, months: Months) -> Rows:
    for name in _clusters(format_name, site):
        for entry in site.config.cluster(name).sizes:
            yield name, instant(entry.start, site.zone), entry.cores


def settings_view(name: str, format_name: str) -> Given:
    """The view `name`: reader, grouping or capacity settings of each cluster that has records in the format."""
    columns, rows = {
        "reader_settings": (dict.fromkeys(READER_SETTINGS, TEXT), _reader_settings),
        "grouping_settings": ({"group_by": TEXTS}, _grouping_settings),
        "capacity_settings": ({"capacity_from": INSTANT, "cores": NUMBER}, _capacity_settings),
    }[name]
    return Given(name, {"cluster": TEXT} | columns, partial(rows, format_name), (format_name,))
