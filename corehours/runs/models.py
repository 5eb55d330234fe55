"""The runs pass. It reduces each format's parsed records to spans: who held what, between which two instants.

A span is stored under the month of its dedupe time: one that every copy of its record has, such as LSF's start time.
So all copies meet in one file, even if they end in different months.
"""

from collections.abc import Iterator
from functools import cache

from corehours.engine.calendar import calendar
from corehours.engine.inputs import Given, Input, Months, no_rows, stored
from corehours.engine.models import Model, Pass
from corehours.engine.sql import Script, script
from corehours.formats import registry
from corehours.formats.format import Format
from corehours.parsed.files import parsed_files
from corehours.parsed.inputs import months_of_records, records_by_month, segments_by_month
from corehours.problems.kinds import REJECTIONS
from corehours.runs.feed_stats.tables import FEED_DAYS_OF, FEED_HOLDERS_OF, FEED_MONTHS_OF, LEAST_SETTLE_DAYS
from corehours.runs.kinds.table import KINDS_OF, SHARED_NAMES, SHARED_TEXTS
from corehours.runs.spans.cluster_names import in_named_cluster, scheduler_names, threaded
from corehours.runs.spans.node_sizes import SIZES
from corehours.runs.spans.settings import settings_view
from corehours.runs.spans.shared_segments import shared_segments
from corehours.runs.spans.table import SPAN, SPANS_OF
from corehours.site.directory import SiteDirectory
from corehours.tables import FLAG, Table


def runs_pass(format_name: str) -> Pass:
    """The models that build one format's spans from its parsed records, and sum them up."""
    extract_format = registry.load(format_name)
    reads, months = tuple(_inputs(extract_format)), months_of_records(format_name)
    variables = {
        "format": format_name,
        "evidence": extract_format.evidence,
        "has_only_ended_jobs": extract_format.has_only_ended_jobs,
        "when_copies_disagree": extract_format.when_copies_disagree.code,
        "least_days": LEAST_SETTLE_DAYS,
        "rejections": REJECTIONS,
    }
    spans = (*_scripts(extract_format), script("runs/spans/labelled", shared=SHARED_NAMES, texts=SHARED_TEXTS))
    placed = (*spans, script("runs/spans/placed"))
    sql: dict[Table, tuple[str | Script, ...]] = {
        SPANS_OF[format_name]: spans,
        KINDS_OF[format_name]: (*placed, script("runs/kinds/kinds", shared=SHARED_NAMES)),
        FEED_DAYS_OF[format_name]: (*placed, "runs/feed_stats/bundled", "runs/feed_stats/feed_days"),
        FEED_MONTHS_OF[format_name]: (*placed, "runs/feed_stats/bundled", "runs/feed_stats/feed_months"),
        FEED_HOLDERS_OF[format_name]: (*placed, "runs/feed_stats/bundled", "runs/feed_stats/feed_holders"),
    }
    return tuple(
        Model(
            *(table.name, table.folder, table.row, table.columns),
            is_monthly=True,
            months=months,
            reads=(*reads, *([_has_several_extracts(format_name)] if "runs/feed_stats/bundled" in scripts else [])),
            sql=scripts,
            variables=variables,
        )
        for table, scripts in sql.items()
    )


@cache
def _has_several_extracts(format_name: str) -> Given:
    """One row. Only where a job log has several can one of them lack what the others hold."""

    def rows(site: SiteDirectory, months: Months) -> list[tuple[bool]]:
        sources = {each.source_id for file in parsed_files(site.store, format_name) for each in file.segments}
        return [(len(sources) > 1 and registry.load(format_name).is_log,)]

    return Given("extracts", {"are_several": FLAG}, rows, (format_name,))


def _inputs(extract_format: Format) -> Iterator[Input]:
    yield records_by_month(extract_format.name, "parsed" if extract_format.is_log else "records")
    yield from (no_rows("all_span_columns", SPAN), calendar, threaded)
    yield from (settings_view(name, extract_format.name) for name in extract_format.settings)
    if extract_format.reads_node_sizes:
        yield stored(SIZES)
    if extract_format.cluster_column:
        yield scheduler_names
    if extract_format.counts_equal_rows:
        yield shared_segments(extract_format.name)
    if extract_format.looks_back:
        yield segments_by_month(extract_format.name)


def _scripts(extract_format: Format) -> Iterator[Script]:
    """The scripts that turn a format's parsed records into spans. The last gives the view `reduced`."""
    *first, last = (f"formats/{path}" for path in extract_format.sql)
    if extract_format.looks_back:
        yield script("runs/spans/snapshots")
    if extract_format.cluster_column:
        yield script("runs/spans/in_dedupe_month", dedupe_time=extract_format.dedupe_time)
        yield in_named_cluster("in_dedupe_month", extract_format.cluster_column, "records")
    elif extract_format.is_log:
        yield script("runs/spans/in_dedupe_month", "records", dedupe_time=extract_format.dedupe_time)
    yield from map(script, first)
    if extract_format.is_log:
        yield script(last, "staged")
        yield script("runs/spans/each_run_once", "reduced")
    else:
        yield script(last, "reduced")
