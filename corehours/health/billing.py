"""Warnings about billing: names in rates and sheets that match nothing, and budgets that run out.

Such names would change a bill without anyone noticing.
"""

from collections.abc import Iterator
from datetime import timedelta

from corehours.archive.closed import Closing, has_billing
from corehours.billing.budgets.models import BUDGETS, latest_evidence
from corehours.billing.charges.models import CHARGES
from corehours.billing.inputs import BillingInputs
from corehours.billing.prices.models import PRICED, SHARED_NODES
from corehours.billing.sheets import Credit
from corehours.engine import database as db
from corehours.engine import sql
from corehours.health.allocations import idle_allocations, renamed_allocations
from corehours.health.findings import Finding, Health
from corehours.health.names import card_entries, doubted_names, groups_with_hours
from corehours.ledger.usage.models import USAGE
from corehours.marks import signs_of
from corehours.measures import MEASURES
from corehours.months import FOREVER, month_range, shift
from corehours.reports.rollup.recipe import marked
from corehours.site.allocations import UNITS
from corehours.site.directory import SiteDirectory
from corehours.site.prices import Entry
from corehours.site.rate_cards import RateCard, members
from corehours.site.spelling import nearest

WARNING_DAYS = 30


def billing_warnings(health: Health) -> Iterator[Finding]:
    yield from doubted_names(health)
    yield from unknown_names(health)
    yield from shared_nodes(health)
    yield from running_out(health)
    yield from overstated_budgets(health)
    if closed := BillingInputs(health.site).closed:
        yield from _from_upgrade(health)
        yield from _never_billed(health.site, closed)
        yield from _late_for_unbilled_months(health.site, closed[min(closed)])
    prices = {each.name: each.price for each in MEASURES}
    for row in health.fetch("from priced where unmeasured_core_hours > 0 order by all", PRICED):
        hours, price = row["unmeasured_core_hours"], prices[row["measure"]]
        text = f"{hours:,.1f} core-hours pay nothing for `{price}`, which their records do not give"
        yield Finding(f"{row['cluster']} {row['month']}: {text}")


def shared_nodes(health: Health) -> Iterator[Finding]:
    for row in health.store.rows(SHARED_NODES):
        text = (
            "{cluster} {month}: {runs:,} run(s) shared nodes of unknown size, such as {machine}, "
            "and each would pay for whole nodes or all their energy; "
            "add a snapshot of the nodes, which `corehours collect` takes"
        )
        yield Finding(text.format(**row), (row["month"],), row["cluster"])


def _from_upgrade(health: Health) -> Iterator[Finding]:
    query = """
        select month, for_month, coalesce(sum(amount), 0) as amount
        from charges where cause = 'upgrade' and is_provisional group by all
    """
    for row in health.fetch(f"{query} order by all", CHARGES):
        text = "{for_month}: this release reads some records differently, which adjusts {month} by {amount:+,.2f}"
        yield Finding(text.format(**row))


def _never_billed(site: SiteDirectory, closed: dict[str, Closing]) -> Iterator[Finding]:
    """A finding for each credit or extra that is never billed, as months before the first closed one never close."""
    first, billing = min(closed), BillingInputs(site)
    dated = [(each.place, each.month) for each in billing.credits] + [
        (each.place, each.last) for each in billing.extras
    ]
    for place, month in dated:
        if month and month < first:
            yield Finding(f"{place}: {month} is before the first closed month, {first}, so this is never billed")


def _late_for_unbilled_months(site: SiteDirectory, first: Closing) -> Iterator[Finding]:
    with db.opened({USAGE.name: site.store.files(USAGE, last=shift(first.month, -1))}) as database:
        rows = db.fetch(database, sql.text("health/late_hours"), last_segment=first.last_segment)
    for row in rows:
        late = "{month}: {core_hours:,.1f} core-hours of {group_name} arrived after the first close".format(**row)
        yield Finding(f"{late}, and are not billed; to bill them, add a row to extras.csv")


def unknown_names(health: Health) -> Iterator[Finding]:
    """A finding for each name in the sheets or the rate card that matches nothing.

    Those with months would bill the wrong party in them.
    """
    site = health.site
    billing, is_billed = BillingInputs(site), has_billing(site)
    if not (is_billed or billing.allocations):
        return
    groups = groups_with_hours(health) | site.groups.timelines.keys()
    latest = f"{latest_evidence(site):%Y-%m}"
    named: list[tuple[str, str, list[str]]] = [
        (each.place, each.holder, []) for each in billing.allocations if each.groups == [each.holder]
    ]
    named += [(each.place, each.group_name, []) for each in billing.shares]
    if is_billed:
        named += [(each.place, each.group_name, [each.month]) for each in billing.credits]
        named += [
            (each.place, each.group_name, month_range(each.first, each.last or latest)) for each in billing.extras
        ]
    for place, group, months in named:
        if group not in groups:
            text = f"{place}: the group {group!r} has no hours, and is not in groups.csv{nearest(group, groups)}"
            yield Finding(text, tuple(months))
    yield from idle_allocations(health, billing)
    yield from renamed_allocations(billing)
    yield from _unmatched_refunds(health, billing)
    for cluster, kind, entry in card_entries(health):
        yield from _unmatched_groups(site.rate_card, cluster, kind, entry)


def _unmatched_refunds(health: Health, billing: BillingInputs) -> Iterator[Finding]:
    refunds = [each for each in billing.credits if each.job_id]
    query = "select month, cluster, refunded_job, list(distinct group_name) as groups from priced group by all"
    charged = {
        (row["month"], row["cluster"], row["refunded_job"]): row["groups"] for row in health.fetch(query, PRICED)
    }
    for each in refunds:
        if each.group_name not in charged.get((each.month, each.cluster, each.refunded_job), ()):
            text = f"{each.group_name} was not charged for job {each.refunded_job} on {each.cluster} in {each.month}"
            yield Finding(f"{each.place}: {text}{_where_it_ran(health, each)}", (each.month,))
        elif not each.ran_at and _names_several_jobs(health.site, each):
            text = (
                f"different jobs had the number {each.job_id}; name the run by a moment within it, in the column ran_at"
            )
            yield Finding(f"{each.place}: {text}", (each.month,))


def _where_it_ran(health: Health, refund: Credit) -> str:
    query = (
        "select distinct month, group_name from usage where cluster = $cluster and is_of_job(job_id, $job) order by all"
    )
    rows = health.fetch(query, USAGE, cluster=refund.cluster, job=refund.job_id)
    elsewhere = [row for row in rows if (row["month"], row["group_name"]) != (refund.month, refund.group_name)]
    if not elsewhere:
        return ""
    found = " and ".join("{group_name} in {month}".format(**row) for row in elsewhere)
    return f"; it was charged to {found}. Enter it so, even if that month is closed"


def _names_several_jobs(site: SiteDirectory, refund: Credit) -> bool:
    with db.opened({USAGE.name: site.store.month_file(USAGE, refund.month)}) as database:
        return bool(db.fetch(database, sql.text("health/reused_number"), cluster=refund.cluster, job_id=refund.job_id))


def _unmatched_groups(rate_card: RateCard, cluster: str, kind: str, entry: Entry) -> Iterator[Finding]:
    if not entry.groups:
        return
    changes = {FOREVER}.union(*rate_card.group_history.values())
    if not any(members(rate_card, entry, at) for at in changes):
        yield Finding(f"{cluster} has `{kind}` for {entry.label}, which no row of groups.csv matches")


def running_out(health: Health) -> Iterator[Finding]:
    if not health.store.footers(BUDGETS):
        return
    today = latest_evidence(health.site).date()
    is_news = "ends_on >= $today and runs_out_on <= $soon and not (covers and renews is not null)"  # a free tier does
    query = f"{marked(BUDGETS.names, BUDGETS.name).text} where {is_news} order by runs_out_on, group_name"
    rows = health.fetch(query, BUDGETS, today=today, soon=today + timedelta(WARNING_DAYS))
    for row in rows:
        when = f"{'ran' if row['used'] >= row['granted'] else 'will run'} out on {row['runs_out_on']}"
        used = f"{signs_of('used', row)}{row['used']:,.0f} of {row['granted']:,.0f} used ({UNITS[row['unit']]})"
        yield Finding(f"{row['group_name']}: the allocation {row['name']!r} {when}; {used}", cluster=row["cluster"])


def overstated_budgets(health: Health) -> Iterator[Finding]:
    query = "select missing_records, count(*) as count from budgets where is_partial group by all order by all"
    for row in health.fetch(query, BUDGETS):
        yield Finding("{count:,} allocation(s) may have less left than is shown: {missing_records}".format(**row))
