"""Freezes a month. The caller holds the site's lock, and has brought the reports up to date."""

import shutil
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from assets import sql
from assets.billing.advice import unknown_names
from assets.billing.closed import RECORD, REPRICING, Closing, Repricing, closings
from assets.billing.statement import FROZEN, HISTORY, group_details, statement_views
from assets.billing.tables import BUDGET_HISTORY, CHARGES, JOURNAL
from assets.billing.terms import Book
from assets.errors import Failure
from assets.health.findings import Health
from assets.months import local_time, now, shift
from assets.raw.archive import open_archive
from assets.raw.catalog import open_catalog
from assets.reports.tables import GROUP_HOURS
from assets.site.directory import CONFIGURATION, Site
from assets.storage import database as db
from assets.storage.files import commit, digest_of_file, draft_of, remove_drafts, sync
from assets.storage.store import Store

MOST_ADJUSTED = Decimal("0.1")


def check_order(closed: dict[str, Closing], month: str) -> None:
    if month in closed:
        raise Failure(f"{month} was closed on {closed[month].closed_at:%Y-%m-%d}, and a closed month never changes")
    if closed and month != shift(max(closed), 1):
        raise Failure(f"months close in order, and the next one is {shift(max(closed), 1)}")


def objections(site: Site, month: str) -> Iterator[str]:
    health = Health(site.store, site.config)
    if not any(row["month"] <= month for row in health.months):
        yield "there is no usage in or before this month"
    for findings in (health.unreadiness([month]), health.rejected(), health.unassigned(above_pct=0)):
        yield from (finding.text for finding in findings if month in finding.months and not finding.is_acknowledged)
    yield from _billing_objections(site, month)


def _billing_objections(site: Site, month: str) -> Iterator[str]:
    closed = closings(site)
    yield from (each.text for each in unknown_names(site) if {month, *closed}.intersection(each.months))
    with db.opened({"charges": site.store.files(CHARGES, last=shift(month, -1))}) as database:
        earlier = database.execute("select distinct month from charges where amount <> 0 order by 1").fetchall()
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
        query = "select cluster, sum(core_hours), coalesce(sum(gpu_hours), 0) from charges where kind = 'usage'"
        for cluster, core, gpu in database.execute(f"{query} and amount is null group by all order by all").fetchall():
            yield f"{cluster}: {core:,.1f} core-hours and {gpu:,.1f} GPU-hours are unpriced; add `rates` for them"
    bill = preview(site.store, month)
    if bill.adjusted > MOST_ADJUSTED * bill.for_usage:
        yield f"adjustments move {bill.adjusted:,.2f}, over a tenth of the {bill.for_usage:,.2f} billed for usage"


class Preview(NamedTuple):
    totals: list[db.Row]  # of the month before, and of this one
    adjustments: list[db.Row]

    @property
    def for_usage(self) -> Decimal:
        return Decimal(self.totals[-1]["for_usage"] or 0)

    @property
    def adjusted(self) -> Decimal:
        """A refund to one group does not cancel a charge to another."""
        return Decimal(sum(abs(row["amount"] or 0) for row in self.adjustments))


def preview(store: Store, month: str) -> Preview:
    months = [shift(month, -1), month]
    with db.opened({table.name: store.files(table, *months) for table in (GROUP_HOURS, CHARGES)}) as database:
        columns = "for_month, cluster, group_name, core_hours, gpu_hours, amount, note"
        adjustments = f"select {columns} from charges where month = $month and kind = 'adjustment' order by all"
        return Preview(
            db.fetch(database, sql.script("billing/month_totals"), months=months),
            db.fetch(database, adjustments, month=month),
        )


def close(site: Site, month: str, force: str | None) -> Closing:
    check_order(closings(site), month)
    reasons = list(objections(site, month))
    if reasons and not force:
        listed = "".join(f"\n  - {reason}" for reason in reasons)
        raise Failure(f"{month} is not ready to close:{listed}\nMend these, or close it anyway with --force REASON.")
    with open_catalog(site.archive) as catalog:
        last_segment = catalog.last_segment_id()
    closing = Closing(
        month=month,
        closed_at=local_time(int(now()), site.zone),
        forced_reason=force,
        overridden=reasons,
        last_segment=last_segment,
        timezone=site.zone,
        currency=site.config.currency,
        statement=site.config.statement if site.config.statement.model_fields_set else None,
        **dict(Book(site).todays_terms(month)),
        groups=group_details(site.groups, month, site.zone),
    )
    remove_drafts(site.closed)
    draft = draft_of(site.closed / month)
    draft.mkdir()
    _freeze(site, closing, draft)
    commit(draft, site.closed / month)
    return closing


def reprice(site: Site, month: str, reason: str) -> None:
    """Gives a closed month today's terms. It stays as issued, and the difference is an adjustment."""
    book = Book(site)
    if month not in book.closed:
        raise Failure(f"{month} is not closed, so it has today's rates already")
    terms, when = book.todays_terms(month), local_time(int(now()), site.zone)
    with open_archive(site) as archive:
        repricing = Repricing(
            **dict(terms), reason=reason, repriced_at=when, renames_before=len(archive.catalog.renames())
        )
        archive.catalog.note(REPRICING, month, repricing.model_dump_json(by_alias=True))


def _freeze(site: Site, closing: Closing, folder: Path) -> None:
    with db.opened(statement_views(site, closing.month)) as database:
        for table in (*FROZEN, HISTORY, BUDGET_HISTORY):
            columns = "* replace (false as is_provisional)" if table == CHARGES else "*"
            rows = f"where day <= last_day('{closing.month}-01'::date)" if table == BUDGET_HISTORY else ""
            copy = f"copy (select {columns} from {table.name} {rows}) to $path (format parquet)"
            database.execute(copy, {"path": str(folder / f"{table.name}.parquet")})
    for name in CONFIGURATION:
        if (site.root / name).exists():
            shutil.copyfile(site.root / name, folder / name)
    closing.digests = {path.name: digest_of_file(path) for path in sorted(folder.iterdir())}
    (folder / RECORD).write_text(closing.model_dump_json(indent=2, by_alias=True), encoding="utf-8")
    for path in folder.iterdir():
        sync(path)
        path.chmod(0o444)
