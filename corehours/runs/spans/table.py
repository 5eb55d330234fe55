"""The table of spans, which every format is reduced to: who held what, between which two instants.

Each format has a folder of spans. A span is filed by the month of its dedupe time, which all copies of a record share.
"""

from corehours.engine.inputs import Months, Part, Parts, Stored, reaching
from corehours.engine.store import WHOLE
from corehours.formats import registry
from corehours.measures import DIMENSIONS, MEASURES
from corehours.parsed.summaries import FOUND_PROBLEM
from corehours.runs.columns import (
    EVIDENCE,
    FORMAT,
    HAS_CAPACITY,
    IS_ESTIMATE,
    IS_RESERVED_IDLE,
    IS_UNEVEN,
    JOB,
    RUN,
    USER,
)
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONTH, SOURCE, Table, instants, integers, texts

SPAN = Table(
    "spans",
    "cache",
    "a run, or a stretch of usage, after de-duplication",
    (
        MONTH.meaning("The month of its dedupe time, which all copies of a record share."),
        *texts(
            role="`run`, `subtask` (CPU of a part of a run), `usage`, `wait`, `capacity`, or `note` (only a problem)."
        ),
        *(CLUSTER, FORMAT, EVIDENCE, JOB, USER, *DIMENSIONS, *RUN),
        *texts(**dict.fromkeys(("unix_group", "department", "user_group"), "For `group_by`.")),
        *texts(typed_gpus="GPUs by type, as `a100=1,v100=3`, unless `gpu_type` names the type of them all."),
        *instants(
            held_from="Start of the span.",
            held_to="Its end.",
            filed_at="Gives a job or a problem its month.",
        ),
        *(each.in_usage for each in MEASURES if each.held),
        *(IS_ESTIMATE, HAS_CAPACITY, IS_RESERVED_IDLE, IS_UNEVEN),
        *integers(duplicates="Other copies that were dropped.", digest="Changes with what the ledger reads of it."),
        *FOUND_PROBLEM,
        *SOURCE,
    ),
)

SPANS_OF = {
    name: Table(f"{name}_spans", "cache/spans", SPAN.row, SPAN.columns, is_monthly=True) for name in registry.OF_USAGE
}

# For each month, the spans that bear on it, whichever month's file holds them.
REACHING_SPANS = reaching("spans", *SPANS_OF.values())


def _by_dedupe_month(site: SiteDirectory, months: Months) -> Parts:
    paths = [path for table in SPANS_OF.values() for path in site.store.files(table).paths]
    parts: dict[str, list[Part]] = {WHOLE: [Part(path) for path in paths]}
    for path in paths:
        parts.setdefault(path.stem, []).append(Part(path))
    return parts


# For each month, the spans whose dedupe time lies in it.
SPANS_BY_DEDUPE_MONTH = Stored("spans", lambda: SPAN, _by_dedupe_month, REACHING_SPANS.upstream)
