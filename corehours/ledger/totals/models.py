"""What the checks need to know of the ledger, which is too large to read on every run."""

from corehours.coverage.evidence import windows
from corehours.coverage.feeds import months_reached
from corehours.coverage.of_clusters import coverage
from corehours.engine.models import Model
from corehours.ledger.jobs.models import JOBS, months_with_runs
from corehours.ledger.usage.models import PLAIN, USAGE, WITH_UNITS, months_with_spans
from corehours.months import UNDATED
from corehours.runs.inputs import REACHING_SPANS
from corehours.tables import CLUSTER, MONTH, integers, numbers, texts

SQL = (*JOBS.sql, "ledger/totals/ledger_totals")

LEDGER_TOTALS = Model(
    "ledger_totals",
    "cache",
    "a cluster's hours in a month, its repeated keys, or its runs that are left out for one reason",
    (
        *(
            MONTH,
            CLUSTER,
            *numbers(
                core_hours="All core-hours in `usage`.",
                reserved_idle_core_hours="The part of them that is reservations' unused time.",
            ),
        ),
        *integers(
            repeated_keys="Keys that `jobs` has more than once.", jobs_left_out="Runs whose hours are not counted."
        ),
        *texts(left_out="Why their hours are not counted."),
    ),
    is_monthly=True,
    follows=(USAGE, JOBS),
    months=lambda site: {*months_with_spans(site), *months_with_runs(site)},
    reads=(*PLAIN.reads, *JOBS.reads),
    sql=(*PLAIN.sql, *SQL),
    variants=(WITH_UNITS.then(*SQL, reads=JOBS.reads),),
)

# It comes before the ledger's pass, which marks the hours of these clusters as upper bounds.
SHARED_RUNS = Model(
    "shared_runs",
    "cache",
    "two clusters that count the same runs in a month",
    (
        MONTH,
        *texts(one="A cluster.", other="Another."),
        *integers(runs="How many runs both count."),
        *numbers(core_hours="The core-hours of those runs."),
    ),
    is_monthly=True,
    is_needed=lambda site: len(coverage(site)) > 1,
    months=lambda site: {*months_reached(site)} - {UNDATED},
    reads=(REACHING_SPANS, windows),
    sql=("ledger/totals/shared_runs",),
)
