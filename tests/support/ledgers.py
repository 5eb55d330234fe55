"""From a format's bytes to the tables `jobs`, `usage` and `problems`, in memory and with no site.

Only this module knows the models and views that lie between. It has no archive and no choice of evidence, so every span
counts. It builds all months from all records, so what is built again after a change needs a site.
"""

import tempfile
import tomllib
from functools import cached_property
from types import SimpleNamespace
from unittest.mock import patch

import pyarrow as pa
import pytest

from corehours.archive import segments, stamps
from corehours.archive.catalog import Segment
from corehours.archive.streams import Stream
from corehours.engine import database as db
from corehours.engine.database import Rows
from corehours.engine.inputs import Given
from corehours.engine.parquet import conformed
from corehours.engine.plans import MONTHS, Query
from corehours.formats import registry
from corehours.ledger.groups.grouping import ATTRIBUTES
from corehours.ledger.groups.models import GROUPED_KINDS
from corehours.ledger.jobs.models import JOBS
from corehours.ledger.problems.models import PROBLEMS
from corehours.ledger.usage.models import USAGE
from corehours.months import DAY, UNDATED, bounds, instant, month_of, month_range
from corehours.parsed.batches import _problem_rows
from corehours.parsed.segments import parse
from corehours.parsed.summaries import SEGMENTS
from corehours.runs.models import runs_pass
from corehours.runs.runaways import RUNAWAYS, SACCT
from corehours.runs.spans.settings import READER_SETTINGS
from corehours.site.config import Config
from tests.support.sharing import Case, configuration, offer_by_cluster
from tests.support.sites import READ_AT

FROM_THE_CONFIGURATION = ("calendar", "threaded", "scheduler_names", "aliases", "horizons", "problem_kinds")


class Ledger(Case):
    def hours(self):
        """Core-hours by month and group."""
        rows = self.rows("select month, group_name, sum_hours(core_seconds) as hours from usage group by all")
        return {(month, group): hours for month, group, hours in rows if hours}


class Ledgers:
    """A module's cases in one format."""

    def __init__(self, format_name, zone="UTC"):
        self.format, self.zone, self.cases = registry.load(format_name), zone, []

    def of(self, *extracts, settings="", **options):
        """The ledger of these files. Each is its content, or `{name: content}` where the name tells a time."""
        files = {}
        for number, each in enumerate(extracts):
            files |= each if isinstance(each, dict) else {f"extract{number}": each}
        self.cases.append(Ledger(self, f"c{len(self.cases)}", files, settings, **options))
        return self.cases[-1]

    def given(self, *extracts, **options):
        """Gives a test the `ledger` of these files."""
        return pytest.mark.parametrize("ledger", [self.of(*extracts, **options)])

    def database(self, sql):
        return self._database

    @cached_property
    def _database(self):
        self.cases = tuple(self.cases)  # one that is declared later would have no rows
        config = Config.model_validate(tomllib.loads(configuration(self.zone, self.cases)))
        database = db.connect(self.zone)
        for name, rows in _tables(self.format, config, list(_parsed(self.format, config, self.cases))).items():
            _store(database, f"all_{name}", rows)
            offer_by_cluster(database, name, f"all_{name}")
        return database


def _parsed(extract_format, config, cases):
    """Each file is cut as the archive would cut it. Gives every segment, with what parsing makes of it."""
    number = 0
    for case in cases:
        for name, content in case.files.items():
            data, line = content.encode() if isinstance(content, str) else content, 1
            stamp = stamps.stamp_of(name, READ_AT) if extract_format.needs_stamp(data) else ""
            for cut in _cuts(extract_format, data, case.segment_bytes):
                number, lines = number + 1, cut.data.count(b"\n")
                place = number, case.name, extract_format.name, stamp, 0, "", len(cut.data), cut.is_open, line, lines
                segment = Segment(*place, cut.header, READ_AT, f"{case.name}/{name}", name, "", 0, 0)
                zone, columns = config.zone_of(case.name), config.cluster(case.name).columns
                yield segment, parse(segment, cut.data, cut.header_above, zone, str(number), columns)
                line += lines


def _cuts(extract_format, data, size):
    with tempfile.TemporaryFile() as file, patch.object(segments, "SEGMENT_BYTES", size):
        file.write(data)
        file.seek(0)
        return list(segments.cut_up(Stream(file), extract_format, b"")) or [segments.Cut(b"", b"", b"", is_open=True)]


def _tables(extract_format, config, parsed):
    records, summaries = pa.concat_tables(each.records for _, each in parsed), [each.summary for _, each in parsed]
    inputs = dict.fromkeys(("parsed", "later") if extract_format.is_log else ("records",), records)
    inputs["segments"] = pa.table(list(zip(*summaries, strict=True)), schema=SEGMENTS.schema)
    inputs["of_lines"] = pa.concat_tables(_problem_rows(segment, each.problems) for segment, each in parsed)
    inputs["coverage"] = [
        {"cluster": each.cluster, "format": extract_format.name, "ended_at": each.last_at} for each in summaries
    ]
    inputs |= _settings(extract_format, config)
    months = _months([at for each in summaries for stretch in each.covers for at in stretch], config.timezone)
    spans, inputs["kinds"] = _results(runs_pass(extract_format.name)[:2], config, months, inputs)
    inputs["spans"] = inputs["subtasks"] = spans
    if extract_format.name == SACCT:
        (inputs["runaways"],) = _results([RUNAWAYS], config, months, inputs)
    reached = [at.timestamp() for name in ("held_from", "held_to", "filed_at") for at in spans[name].to_pylist() if at]
    months = _months(reached, config.timezone)
    inputs |= _all_counting(extract_format, config, months)
    (inputs["grouped_kinds"],) = _results([GROUPED_KINDS], config, months, inputs)
    jobs, usage = _results([JOBS, USAGE], config, months, inputs)
    (problems,) = _results([PROBLEMS], config, months, inputs)
    return {"jobs": jobs, "usage": usage, "problems": problems, extract_format.name: records}


def _months(times, zone):
    """The bounds of each month that these times may reach."""
    names = month_range(month_of(min(times), zone), month_of(max(times) + DAY, zone)) if times else []
    return {month: bounds(month, zone) for month in names} | {UNDATED: (None, None)}


def _settings(extract_format, config):
    clusters = config.clusters.items()
    return {
        "reader_settings": [
            {"cluster": name} | {key: getattr(each, key) for key in READER_SETTINGS} for name, each in clusters
        ],
        "grouping_settings": [
            {"cluster": name, "group_by": each.group_by or extract_format.group_by} for name, each in clusters
        ],
        "capacity_settings": [
            {"cluster": name, "capacity_from": instant(size.start, config.timezone), "cores": size.cores}
            for name, each in clusters
            for size in each.sizes
        ],
    }


def _all_counting(extract_format, config, months):
    """The format counts in all of every month, and names groups in its usual way."""
    windows, group_by = [], []
    for name, cluster in config.clusters.items():
        order = cluster.group_by or extract_format.group_by
        ranks = {f"{each}_rank": order.index(each) for each in ATTRIBUTES if each in order}
        for month, (start, end) in months.items():
            feed = {"month": month, "cluster": name, "format": extract_format.name}
            windows.append(feed | {"window_from": start, "window_to": end, "is_counted": True})
            group_by.append(feed | ranks)
    return {"windows": windows, "group_by": group_by}


def _results(models, config, months, inputs):
    """The rows of each model of a pass. An input is a table or a list of dictionaries, or is left out."""
    views = {"months": Rows(MONTHS, [(month, *stretch) for month, stretch in months.items()])}
    with db.connect() as database:
        for each in {each.name: each for model in models for each in model.inputs}.values():
            types, rows = each.columns if isinstance(each, Given) else each.table().types, inputs.get(each.name, [])
            if each.name in FROM_THE_CONFIGURATION:
                site = SimpleNamespace(config=config, zone=config.timezone, respelled=config)
                views[each.name] = Rows(types, list(each.rows(site, list(months))))
            elif isinstance(rows, pa.Table):
                _store(database, each.name, rows)
            else:
                views[each.name] = Rows(types, [[row.get(name) for name in types] for row in rows])
        db.offer(database, views)
        defined, results = set(), []
        for model in models:
            scripts = [(each.view, each.text) for each in model.scripts if each not in defined]
            defined.update(model.scripts)
            Query(scripts, {}, {"declared_columns": model.names, **model.variables}).define_in(database)
            results.append(conformed(database.sql(f"from {scripts[-1][0]}").to_arrow_reader().read_all(), model.schema))
        return results


def _store(database, name, rows):
    database.from_arrow(rows).create(name)
