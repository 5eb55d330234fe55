"""Why a month is not ready to close."""

from collections.abc import Iterator
from decimal import Decimal

from corehours.archive.closed import closings
from corehours.billing.charges.models import CHARGES, JOURNAL
from corehours.billing.closing.close import preview
from corehours.engine import database as db
from corehours.health import storage
from corehours.health.accounts import unassigned
from corehours.health.billing import shared_nodes, unknown_names
from corehours.health.feeds import holes
from corehours.health.findings import Health
from corehours.health.names import doubted_names, made_up_groups
from corehours.health.problems import doubts
from corehours.health.verdicts import unreadiness
from corehours.ledger.storage.models import months_with_storage
from corehours.months import shift
from corehours.site.directory import SiteDirectory

MOST_ADJUSTED = Decimal("0.1")


def objections(site: SiteDirectory, month: str) -> Iterator[str]:
    health = Health(site)
    if not any(each <= month for each in (*(row["month"] for row in health.months), *months_with_storage(site))):
        yield "there is no usage in or before this month"
    of_hours = unreadiness(health, [month]), unassigned(health, above_pct=0), shared_nodes(health)
    for findings in (*of_hours, storage.unreadiness(health, month)):
        yield from (finding.text for finding in findings if month in finding.months and not finding.is_acknowledged)
    for findings in (doubts(health, month), doubted_names(health), made_up_groups(health, month)):
        yield from (finding.text for finding in findings)
    yield from _billing_objections(site, month)


def acknowledgeable(health: Health) -> set[str]:
    """The ids of findings that hold up a close, and are not in the table of problems."""
    found = (
        *holes(health),
        *doubted_names(health),
        *storage.silent(health),
        *storage.mixed(health),
        *storage.shared(health),
    )
    return {finding.problem_id for finding in found}


def _billing_objections(site: SiteDirectory, month: str) -> Iterator[str]:
    closed = closings(site)
    yield from (each.text for each in unknown_names(Health(site)) if {month, *closed}.intersection(each.months))
    with db.opened({"charges": site.store.files(CHARGES, last=shift(month, -1))}) as database:
        whole = "select distinct month from charges where kind = 'usage' and is_partial is not true"
        only_partial = f"select month from charges where is_partial and month not in ({whole})"
        query = f"select distinct month from charges where amount <> 0 and month not in ({only_partial}) order by 1"
        earlier = database.execute(query).fetchall()
    if earlier and not closed:
        yield f"the charges of {len(earlier)} earlier month(s) could then never be billed; close {earlier[0][0]} first"
    with db.opened({table.name: site.store.month_file(table, month) for table in (CHARGES, JOURNAL)}) as database:
        # A row that moves an earlier month's charge from no fund to its funds leaves nothing uncovered.
        query = """
            select group_name, sum(unfunded) from (
                select group_name, sum(amount) filter (fund is null) as unfunded
                from journal group by group_name, for_month
                having unfunded > 0 or (unfunded < 0 and count(fund) = 0)
            ) group by all order by all
        """
        for group, amount in database.execute(query).fetchall() if (site.root / "funding.csv").exists() else ():
            yield f"{group}: {amount:,.2f} is covered by no share in funding.csv"
        query = """
            select cluster, sum(core_hours), coalesce(sum(gpu_hours), 0), sum(tib_months)
            from charges where kind = 'usage' and amount is null group by all order by all
        """
        for cluster, core, gpu, tib in database.execute(query).fetchall():
            if core is not None:
                yield f"{cluster}: {core:,.1f} core-hours and {gpu:,.1f} GPU-hours are unpriced; add `rates` for them"
            if tib is not None:
                yield f"{cluster}: {tib:,.2f} TiB-months are unpriced; add a `tib_month` to its `rates`, even if 0"
    bill = preview(site.store, month)
    if bill.adjusted > MOST_ADJUSTED * bill.for_usage:
        yield f"adjustments move {bill.adjusted:,.2f}, over a tenth of the {bill.for_usage:,.2f} billed for usage"
