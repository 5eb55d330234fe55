"""Compares the hours of evidence that was not counted with those that were counted for the same time."""

from collections.abc import Iterator

from corehours.coverage.evidence import covered_by, windows_in
from corehours.coverage.models import COVERAGE
from corehours.coverage.of_clusters import coverage
from corehours.engine.inputs import Months, given
from corehours.engine.models import Model, months_with_rows
from corehours.ledger.usage.models import DISPLACED_HOURS
from corehours.months import clip
from corehours.runs.columns import EVIDENCE
from corehours.runs.inputs import REACHING_SPANS
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, INSTANT, MONTH, TEXT, numbers


@given(COVERAGE.name, month=TEXT, cluster=TEXT, displaced=TEXT, format=TEXT, since=INSTANT, until=INSTANT)
def overlapping(site: SiteDirectory, months: Months) -> Iterator[tuple[str, str, str, str, float, float]]:
    """The stretches in which a format counts, though another kind of evidence covers them too."""
    clusters = coverage(site)
    for month, window in windows_in(site, months):
        for scheduler in clusters[window.cluster].schedulers if window.is_counted else ():
            kinds = {each.format.name: each.format.evidence for each in scheduler.feeds}
            for kind in sorted({*kinds.values()} - {kinds[window.format]}) if window.format in kinds else ():
                stretches = clip(covered_by(scheduler, kind), (window.window_from, window.window_to))
                yield from ((month, window.cluster, kind, window.format, *each) for each in stretches)


SOURCE_OVERLAPS = Model(
    "source_overlaps",
    "cache",
    "a kind of evidence that was displaced on a cluster in a month",
    (
        *(MONTH, CLUSTER, EVIDENCE),
        *numbers(
            displaced_core_hours="The core-hours that the displaced kind gives.",
            counted_core_hours="The core-hours that the kinds that count give for the same time.",
        ),
    ),
    is_monthly=True,
    months=months_with_rows(DISPLACED_HOURS),
    reads=(DISPLACED_HOURS, REACHING_SPANS, overlapping),
    sql=("ledger/source_overlaps/source_overlaps",),
)
