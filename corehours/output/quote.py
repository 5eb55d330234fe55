"""What past use would cost under another rate card. It changes nothing."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from corehours.billing.allocation_credits.balances import Balances
from corehours.billing.allocation_credits.draws import charged_in, draws_of
from corehours.billing.daily_group_costs.models import from_jobs
from corehours.billing.daily_group_costs.uses import uses_in
from corehours.billing.inputs import BillingInputs
from corehours.billing.owner_shares.models import Entitlements
from corehours.billing.prices.models import PRICED, refunds
from corehours.billing.prices.pieces import PIECES, months_of_pieces
from corehours.coverage.file_systems import file_systems
from corehours.coverage.of_clusters import coverage
from corehours.engine import plans
from corehours.engine.models import Recipe
from corehours.errors import UsageError
from corehours.ledger.rate_cards.rating import rating
from corehours.months import EARLIEST, FOREVER, bounds, instant, local_time
from corehours.output.frame import Frame
from corehours.output.selection import Filter
from corehours.site.config import Cluster
from corehours.site.config_file import load_config
from corehours.site.directory import SiteDirectory
from corehours.site.prices import day_of, in_force
from corehours.site.rate_cards import KINDS, RateCard, rate_card_of
from corehours.site.spelling import nearest

MONTHS_AT_ONCE = 12  # fewer are planned too often, and more need more memory
BY_GROUP = """
select group_name, money(in_cents(sum(cost))), sum(quantity) filter (cost is null)
from priced
where month in $months and cluster = coalesce($cluster, cluster) and group_name = coalesce($group_name, group_name)
group by month, group_name, cluster
"""
NAMES = [
    "group_name",
    "amount",
    "quoted_amount",
    "difference",
    "difference_pct",
    "unpriced_hours",
    "quoted_unpriced_hours",
    "owed",
    "quoted_owed",
]


@dataclass
class Cost:
    amount: Decimal = Decimal(0)
    owed: Decimal = Decimal(0)
    unpriced: float = 0


def quote(site: SiteDirectory, proposal: Path, wanted: Filter) -> Frame:
    """Each group's charges for usage, and what credits leave of them, at today's rates and at the proposed ones.

    A cluster that the proposal lacks keeps its rates.
    """
    months = wanted.months_among(months_of_pieces(site))
    proposed, clusters = (
        load_config(proposal, currency=site.config.currency or "any"),
        {*coverage(site), *file_systems(site)},
    )
    if not (named := {name: each for name, each in proposed.clusters.items() if each.model_fields_set & {*KINDS}}):
        raise UsageError(f"{proposal} has no `rates`; write them under [clusters.NAME], as in corehours.toml")
    for name in named.keys() - {*clusters, *site.config.clusters}:
        raise UsageError(f"{proposal}: there is no cluster {name!r}{nearest(name, clusters)}")
    if site.config.currency not in (None, proposed.currency):
        raise UsageError(f"{proposal}: its currency is {proposed.currency}, but the site's is {site.config.currency}")
    end = bounds(months[-1], site.zone)[1] if months else FOREVER
    named = {name: _over(site.config.cluster(name), each) for name, each in named.items()}
    ahead = {name: _brought_forward(each, site.zone) for name, each in named.items() if _begins(each, site.zone) >= end}
    named |= ahead
    rate_card = rate_card_of(
        site.respelled.settings(site.config.model_copy(update={"clusters": site.config.clusters | named})), site.groups
    )
    now, quoted = (_costs(site, each, months, wanted) for each in (site.rate_card, rate_card))
    rows, has_credits = (
        [],
        not wanted.cluster and any(cost.owed != cost.amount for cost in (*now.values(), *quoted.values())),
    )
    for group in sorted({*now, *quoted}, key=lambda group: (-quoted[group].amount, group)):
        before, after = now[group], quoted[group]
        change = after.amount - before.amount
        percent = float(100 * change / before.amount) if before.amount else None
        unpriced = (each.unpriced or None for each in (before, after))
        owed = (round(each.owed, 2) if has_credits else None for each in (before, after))
        rows.append((group, before.amount, after.amount, change, percent, *unpriced, *owed))
    notes = [f"{name}: the rates begin after these months, and are applied as they will then stand." for name in ahead]
    for name in named:
        late = set()
        for entries in rate_card.entries(name).values():
            late |= {day_of(entry.start) for entry in entries if instant(entry.start, site.zone) >= end}
        notes += [f"{name}: entries {day} begin after these months, and are not used." for day in sorted(late)]
    return Frame(
        "quote", NAMES, rows, [name for name in NAMES[1:] if name != "difference_pct"], "\n".join(notes), NAMES
    )


def _over(today: Cluster, proposed: Cluster) -> Cluster:
    return today.model_copy(update={kind: getattr(proposed, kind) for kind in proposed.model_fields_set & {*KINDS}})


def _begins(cluster: Cluster, zone: str) -> float:
    return min((instant(entry.start, zone) for entry in cluster.rates), default=0)


def _brought_forward(cluster: Cluster, zone: str) -> Cluster:
    """The cluster with its rate card as it will stand once all its entries have begun, in force for all time."""
    always = {"start": local_time(EARLIEST, "UTC")}
    latest = {kind: in_force(getattr(cluster, kind), FOREVER, zone) for kind in KINDS}
    return cluster.model_copy(
        update={kind: [each.model_copy(update=always) for each in latest[kind]] for kind in KINDS}
    )


def _costs(site: SiteDirectory, rate_card: RateCard, months: list[str], wanted: Filter) -> dict[str, Cost]:
    rate_cards, billing = rating(lambda site, months: {each: [rate_card] for each in months}), BillingInputs(site)
    terms = {each: billing.todays_snapshot(each) for each in months_of_pieces(site) if months and each <= months[-1]}
    covered = {month for month, each in terms.items() if (each.allocations or each.allowances) and not wanted.cluster}
    needed = sorted({*months, *covered})  # earlier ones too, since they draw on the same allocations
    recipe = (
        from_jobs(*rate_cards).then(PRICED.sql[-1])
        if covered
        else Recipe(reads=(PIECES, refunds, *rate_cards), sql=PRICED.sql)
    )
    narrowed = {"cluster": wanted.cluster, "group_name": wanted.group_name, "months": months}
    costs: dict[str, Cost] = defaultdict(Cost)
    balances = Balances(Entitlements(site))
    for first in range(0, len(needed), MONTHS_AT_ONCE):
        with plans.opened(recipe, site, needed[first : first + MONTHS_AT_ONCE]) as database:
            for group, amount, unpriced in database.execute(BY_GROUP, narrowed).fetchall():
                costs[group].amount += amount or 0
                costs[group].unpriced += unpriced or 0
            charged = {} if wanted.cluster else charged_in(database)
            for month in charged.keys() & months:
                for group in charged[month].keys() & costs.keys():
                    costs[group].owed += Decimal(charged[month][group]) / 100
            for month, draws in draws_of(
                balances, uses_in(database) if covered else (), (), terms.__getitem__, charged
            ):
                for draw in (draw for draw in draws if month in months and draw.use.stream.group_name in costs):
                    costs[draw.use.stream.group_name].owed -= Decimal(draw.cents) / 100
    return costs
