"""The report of energy and carbon: what was measured, and for the rest what `power` estimates."""

from collections.abc import Iterator

from corehours.coverage.feeds import FEEDS
from corehours.coverage.of_clusters import coverage
from corehours.engine.inputs import Months, given
from corehours.ledger.daily_usage.models import DAILY_USAGE
from corehours.ledger.rate_cards.rating import RATED, RateCards, rating
from corehours.months import FOREVER, UNDATED, bounds, instant
from corehours.reports.columns import COMPLETENESS
from corehours.reports.rollup.breakdowns import OF_THE_LEDGER
from corehours.reports.rollup.recipe import Source
from corehours.reports.rollup.report import report
from corehours.runs.columns import GROUP
from corehours.site.directory import SiteDirectory
from corehours.site.organisation import stretches
from corehours.site.power import Carbon
from corehours.site.rate_cards import power_card_of
from corehours.tables import CLUSTER, INSTANT, MONTH, NUMBER, TEXT, numbers


def _power_cards(site: SiteDirectory, months: Months) -> RateCards:
    return dict.fromkeys(sorted(set(months) - {UNDATED}), (power_card_of(site.respelled.config, site.groups),))


@given(FEEDS.name, month=TEXT, cluster=TEXT, carbon_from=INSTANT, carbon_to=INSTANT, pue=NUMBER, grams_per_kwh=NUMBER)
def carbon(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    """The entries of `carbon` in force. The site's hold for a cluster until its own begin."""

    def timeline(entries: list[Carbon]) -> dict[float, Carbon]:
        return {instant(each.start, site.zone): each for each in entries}

    for cluster in sorted(coverage(site)):
        own = timeline(site.config.cluster(cluster).carbon)
        earlier = {at: each for at, each in timeline(site.config.carbon).items() if at < min(own, default=FOREVER)}
        for month in sorted(set(months) - {UNDATED}):
            for entry, since, until in stretches(earlier | own, bounds(month, site.zone)):
                if entry:
                    yield month, cluster, since, until, entry.pue, entry.grams_per_kwh


EMISSIONS = report(
    "emissions",
    "the energy and carbon of a group on a cluster in a month",
    key=(MONTH, CLUSTER, GROUP),
    figures=(
        *numbers(
            measured_kwh="Energy that the scheduler measured.",
            estimated_kwh="For the other runs, the watts in `power` × what they held × time.",
            facility_kwh="Both of those × `pue`.",
            kg_co2e="That × `grams_per_kwh`, in kilograms of CO₂ equivalent.",
            core_hours_without_energy="Hours with no measured energy and no watts for cores: left out.",
        ),
        *COMPLETENESS,
    ),
    source=Source(
        ("reports/emissions/to_rate", *RATED, "reports/emissions/energy"),
        (DAILY_USAGE, *rating(_power_cards), carbon),
        OF_THE_LEDGER,
    ),
    sql=("reports/emissions/emissions",),
    order="cluster, kg_co2e desc, group_name",
    measure="kg_co2e",
    is_needed=lambda site: site.config.has_emissions,
    is_frozen=True,
)
