"""Reduces each format's parsed records to spans. Copies of a record share an anchor, so they meet in one file."""

from collections.abc import Iterator

from corehours.engine.calendar import calendar
from corehours.engine.inputs import Input, no_rows
from corehours.engine.models import Model
from corehours.engine.sql import Script, script
from corehours.formats import registry
from corehours.formats.format import Format
from corehours.ledger.spans.owners import owned, owners, threaded
from corehours.ledger.spans.settings import settings_view
from corehours.ledger.spans.table import SPAN, SPANS_OF
from corehours.parsed.inputs import months_of_records, records_by_month, segments_by_month


def spans_model(format_name: str) -> Model:
    extract_format, table = registry.load(format_name), SPANS_OF[format_name]
    return Model(
        table.name,
        table.stage,
        table.row,
        table.columns,
        is_monthly=True,
        months=months_of_records(format_name),
        reads=tuple(_inputs(extract_format)),
        sql=(*_scripts(extract_format), "ledger/spans/labelled"),
        variables={
            "format": format_name,
            "evidence": extract_format.evidence,
            "has_only_ended_jobs": extract_format.has_only_ended_jobs,
            "when_copies_disagree": extract_format.when_copies_disagree.code,
        },
        digests="ledger/spans/digests",
    )


def _inputs(extract_format: Format) -> Iterator[Input]:
    yield records_by_month(extract_format.name, "parsed" if extract_format.is_log else "records")
    yield from (no_rows("all_span_columns", SPAN), calendar, threaded)
    yield from (settings_view(name, extract_format.name) for name in extract_format.settings)
    if extract_format.cluster_column:
        yield owners
    if extract_format.looks_back:
        yield segments_by_month(extract_format.name)


def _scripts(extract_format: Format) -> Iterator[Script]:
    """Up to the view `reduced`."""
    *first, last = (f"formats/{path}" for path in extract_format.sql)
    if extract_format.looks_back:
        yield script("ledger/spans/snapshots")
    if extract_format.cluster_column:
        yield script("ledger/spans/anchored", anchor=extract_format.anchor)
        yield owned("anchored", extract_format.cluster_column, "records")
    elif extract_format.is_log:
        yield script("ledger/spans/anchored", "records", anchor=extract_format.anchor)
    yield from map(script, first)
    if extract_format.is_log:
        yield script(last, "staged")
        yield script("ledger/spans/each_run_once", "reduced")
    else:
        yield script(last, "reduced")
