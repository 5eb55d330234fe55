"""The table of spans, which every format is reduced to: who held what, between which two instants.

Each format has a folder of spans. A span is filed by the month of its dedupe time, which all copies of a record share.
"""

from corehours.formats import registry
from corehours.measures import MEASURES
from corehours.parsed.summaries import FOUND_PROBLEM
from corehours.runs.columns import (
    IS_ESTIMATE,
    IS_UNEVEN,
    JOB,
    RUN,
)
from corehours.runs.kinds.table import KIND, SHARED
from corehours.tables import MONTH, SOURCE, Table, instants, integers

SPAN = Table(
    "spans",
    "cache",
    "a run, or a stretch of usage, after de-duplication",
    (
        MONTH.meaning("The month of its dedupe time, which all copies of a record share."),
        *(KIND, *SHARED, JOB, *(each for each in RUN if each not in SHARED)),
        *instants(
            held_from="Start of the span.",
            held_to="Its end.",
            filed_at="Gives a job or a problem its month.",
        ),
        *(each.in_usage for each in MEASURES if each.held),
        *(IS_ESTIMATE, IS_UNEVEN),
        *integers(duplicates="Other copies that were dropped.", digest="Changes with what the ledger reads of it."),
        *FOUND_PROBLEM,
        *SOURCE,
    ),
)

SPANS_OF = {
    name: Table(f"{name}_spans", "cache/spans", SPAN.row, SPAN.columns, is_monthly=True) for name in registry.OF_USAGE
}
