"""Warnings about billing: names in rates and sheets that match nothing, and budgets that run out.

Such names would change a bill without anyone noticing.
"""

from collections.abc import Iterator
from datetime import timedelta
from itertools import count

from corehours.archive.catalog import open_catalog
from corehours.archive.closed import Closing, has_billing
from corehours.billing.budgets.models import BUDGETS, latest_evidence
from corehours.billing.charges.models import CHARGES
from corehours.billing.inputs import BillingInputs
from corehours.billing.prices.models import PRICED, SHARED_NODES
from corehours.billing.sheets import Credit
from corehours.engine import database as db
from corehours.engine import sql
from corehours.engine.files import fingerprint
from corehours.health.allocations import idle_allocations, renamed_allocations
from corehours.health.findings import Finding, Health
from corehours.ledger.usage.models import USAGE
from corehours.measures import MEASURES
from corehours.months import FOREVER, month_range, shift
from corehours.reports.hours.models import GROUP_HOURS
from corehours.reports.models import SPLITS
from corehours.site.allocations import UNITS
from corehours.site.directory import SiteDirectory
from corehours.site.prices import Entry
from corehours.site.rate_cards import RateCard, members
from corehours.site.sheets import heading, read_sheet
from corehours.site.spelling import nearest

WARNING_DAYS = 30
MOST_HINTS = 20  # each looks at every name that was seen


def billing_warnings(health: Health) -> Iterator[Finding]:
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
    groups = {row["group_name"] for row in health.fetch("select distinct group_name from group_hours", GROUP_HOURS)}
    # A row that only lists a group is harmless, but a misspelt one loses its group's factor or allowance.
    priced_by_row = {
        *site.rate_card.group_history,
        *(group for group, each in billing.allowances.items() if any(each.values())),
    }
    for row in read_sheet(site.root / "groups.csv", ["group_name"]) if priced_by_row - groups else ():
        group, unlisted = site.group_of(row), groups - site.groups.timelines.keys()
        if group in priced_by_row - groups and "did you mean" in (meant := nearest(group, unlisted)):
            yield Finding(f"{row.place}: the group {group!r} has no hours{meant}")
    groups |= site.groups.timelines.keys()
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
    yield from unseen_values(health)
    for cluster, kind, entry in _card_entries(health):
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
            yield Finding(f"{each.place}: {text}", (each.month,))
        elif not each.ran_at and _names_several_jobs(health.site, each):
            text = (
                f"different jobs had the number {each.job_id}; name the run by a moment within it, in the column ran_at"
            )
            yield Finding(f"{each.place}: {text}", (each.month,))


def _names_several_jobs(site: SiteDirectory, refund: Credit) -> bool:
    with db.opened({USAGE.name: site.store.month_file(USAGE, refund.month)}) as database:
        return bool(db.fetch(database, sql.text("health/reused_number"), cluster=refund.cluster, job_id=refund.job_id))


def _card_entries(health: Health) -> Iterator[tuple[str, str, Entry]]:
    for cluster in health.config.clusters:
        for kind, entries in health.site.rate_card.entries(cluster).items():
            yield from ((cluster, kind, entry) for entry in {each.named: each for each in entries}.values())


def unseen_values(health: Health) -> Iterator[Finding]:
    """A finding for each rate card entry for a queue, an account or the like that no billed usage has.

    A misspelt one gives a wrong price.
    """
    values_seen = health.fetch(sql.text("health/billed_values"), SPLITS, PRICED)
    seen = {(row["cluster"], row["dimension"]): set(row["seen"] or ()) for row in values_seen}
    with open_catalog(health.site.archive) as catalog:
        told = set(catalog.acknowledged())
    hints = count()
    for cluster, kind, entry in _card_entries(health):
        for name, value in sorted(entry.named):
            finding_id = fingerprint(cluster, name, value)[:10]
            if (cluster, name) in seen and value not in seen[cluster, name] and finding_id not in told:
                told.add(finding_id)
                hint = nearest(value, seen[cluster, name]) if next(hints) < MOST_HINTS else ""
                text = f"{cluster} has `{kind}` for the {name} {value!r}, which has no hours{hint}"
                cure = f"if that is meant: corehours acknowledge {finding_id} --reason TEXT"
                yield Finding(f"{text} ({cure})", cluster=cluster, problem_id=finding_id)


def _unmatched_groups(rate_card: RateCard, cluster: str, kind: str, entry: Entry) -> Iterator[Finding]:
    if not entry.groups:
        return
    changes = {FOREVER}
    rows: list[dict[str, str]] = []
    for timeline in rate_card.group_history.values():
        changes |= timeline.keys()
        rows += timeline.values()
    if not any(members(rate_card, entry, at) for at in changes):
        yield Finding(f"{cluster} has `{kind}` for {entry.label}, which no row of groups.csv matches")
    for column, value in entry.groups.items():
        for cell in sorted({row.get(heading(column), "") for row in rows}):
            if cell != value and cell.casefold() == value.casefold():
                yield Finding(f"{cluster}: {column} {value!r} in `{kind}` does not match {cell!r} in groups.csv")


def running_out(health: Health) -> Iterator[Finding]:
    if not health.store.footers(BUDGETS):
        return
    today = latest_evidence(health.site).date()
    is_news = "ends_on >= $today and runs_out_on <= $soon and not (covers and renews is not null)"  # a free tier does
    query = f"from budgets where {is_news} order by runs_out_on, group_name"
    rows = health.fetch(query, BUDGETS, today=today, soon=today + timedelta(WARNING_DAYS))
    for row in rows:
        when = f"{'ran' if row['used'] >= row['granted'] else 'will run'} out on {row['runs_out_on']}"
        used = f"{row['used']:,.0f} of {row['granted']:,.0f} used ({UNITS[row['unit']]})"
        yield Finding(f"{row['group_name']}: the allocation {row['name']!r} {when}; {used}")


def overstated_budgets(health: Health) -> Iterator[Finding]:
    query = "select missing_records, count(*) as count from budgets where is_partial group by all order by all"
    for row in health.fetch(query, BUDGETS):
        yield Finding("{count:,} allocation(s) may have less left than is shown: {missing_records}".format(**row))
