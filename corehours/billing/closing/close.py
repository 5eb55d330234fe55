"""Freezes a month. The caller holds the site's lock, and has brought the reports up to date."""

import shutil
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from corehours.archive.catalog import REPRICING, open_catalog
from corehours.archive.closed import RECORD, Closing, Repricing, closings, this_release
from corehours.archive.writer import open_archive
from corehours.billing.budgets.models import BUDGET_HISTORY
from corehours.billing.charges.issued import settling_month
from corehours.billing.charges.models import CHARGES
from corehours.billing.inputs import BillingInputs
from corehours.billing.rollups.models import CHARGE_PARTS, PARTS
from corehours.billing.rollups.moves import CREDIT_DAYS, CREDITS
from corehours.billing.statements.statement import FROZEN, HISTORY, group_details, statement_views
from corehours.engine import database as db
from corehours.engine import plans, sql
from corehours.engine.files import commit, digest_of_file, draft_of, remove_drafts, sync
from corehours.engine.store import Store
from corehours.errors import Failure
from corehours.months import local_time, now, shift
from corehours.reports.hours.models import GROUP_HOURS
from corehours.reports.rollup.recipe import marked, unmarked
from corehours.site.directory import CONFIGURATION, SiteDirectory
from corehours.site.privacy import make_read_only


def check_order(closed: dict[str, Closing], month: str) -> None:
    if month in closed:
        raise Failure(f"{month} was closed on {closed[month].closed_at:%Y-%m-%d}, and a closed month never changes")
    if closed and month != shift(max(closed), 1):
        raise Failure(f"months close in order, and the next one is {shift(max(closed), 1)}")


class Preview(NamedTuple):
    totals: list[db.Row]  # of the month before, and of this one
    adjustments: list[db.Row]

    @property
    def for_usage(self) -> Decimal:
        return Decimal(self.totals[-1]["for_usage"] or 0)

    @property
    def adjusted(self) -> Decimal:
        """The sum of the adjustments without their signs. A refund to one group does not cancel a charge to another."""
        return Decimal(sum(abs(row["amount"] or 0) for row in self.adjustments))


def preview(store: Store, month: str) -> Preview:
    """What closing the month would issue: its totals beside those of the month before, and its adjustments."""
    months = [shift(month, -1), month]
    with db.opened({table.name: store.files(table, *months) for table in (GROUP_HOURS, CHARGES)}) as database:
        columns = "for_month, cluster, group_name, core_hours, gpu_hours, tib_months, amount, note, marks"
        chosen = "month = $month and kind = 'adjustment'"
        adjustments = f"select {columns} from charges where {chosen} order by cause nulls last, {columns}"
        db.define(database, [("unmarked", unmarked(GROUP_HOURS.name).text)])
        totals = marked(("core_hours",), f"({sql.text('billing/closing/month_totals')})").text
        shown = "month, core_hours, for_usage, amount, marks"
        return Preview(
            db.fetch(database, f"select {shown} from ({totals}) order by month", months=months),
            db.fetch(database, adjustments, month=month),
        )


def check_ready(month: str, force: str | None, reasons: list[str]) -> None:
    if reasons and not force:
        listed = "".join(f"\n  - {reason}" for reason in reasons)
        raise Failure(f"{month} is not ready to close:{listed}\nMend these, or close it anyway with --force REASON.")


def close(site: SiteDirectory, month: str, force: str | None, reasons: list[str]) -> Closing:
    """Closes a month, by freezing its tables and terms under `closed/`.

    `reasons` say why it is not ready, and only `force` overrides them.
    """
    check_order(closings(site), month)
    check_ready(month, force, reasons)
    with open_catalog(site.archive) as catalog:
        last_segment = catalog.last_segment_id()
    closing = Closing(
        month=month,
        closed_at=local_time(int(now()), site.zone),
        forced_reason=force,
        overridden=reasons,
        last_segment=last_segment,
        release=this_release(),
        timezone=site.zone,
        currency=site.config.currency,
        statement=site.config.statement if site.config.statement.model_fields_set else None,
        **dict(BillingInputs(site).todays_snapshot(month)),
        groups=group_details(site.groups, month, site.zone),
    )
    remove_drafts(site.closed)
    draft = draft_of(site.closed / month)
    draft.mkdir()
    _freeze(site, closing, draft)
    commit(draft, site.closed / month)
    return closing


def reprice(site: SiteDirectory, month: str, reason: str) -> None:
    """Gives a closed month today's rates and sheets. It stays as issued, and the difference is an adjustment."""
    noted = repricing(site, month, reason)
    with open_archive(site) as archive:
        archive.catalog.note(REPRICING, month, noted)


def repricing(site: SiteDirectory, month: str, reason: str) -> str:
    """The JSON note by which the archive records that a closed month now has today's rates and sheets."""
    billing = BillingInputs(site)
    if month not in billing.closed:
        raise Failure(f"{month} is not closed, so it has today's rates already")
    with open_catalog(site.archive) as catalog:
        renames = len(catalog.renames())
    return Repricing(
        **dict(billing.todays_snapshot(month)),
        reason=reason,
        repriced_at=local_time(int(now()), site.zone),
        renames_before=renames,
        adjusted_in=settling_month(billing.closed),
    ).model_dump_json(by_alias=True)


def _freeze(site: SiteDirectory, closing: Closing, folder: Path) -> None:
    with db.opened(statement_views(site, closing.month)) as database:
        for table in (*FROZEN, HISTORY, BUDGET_HISTORY):
            columns = "* replace (false as is_provisional)" if table == CHARGES else "*"
            rows = f"where day <= last_day('{closing.month}-01'::date)" if table == BUDGET_HISTORY else ""
            copy = f"copy (select {columns} from {table.name} {rows}) to $path (format parquet)"
            database.execute(copy, {"path": str(folder / f"{table.name}.parquet")})
    with plans.opened(PARTS, site, [closing.month]) as database:
        copy = "copy (from charge_parts order by all) to $path (format parquet)"
        database.execute(copy, {"path": str(folder / f"{CHARGE_PARTS.name}.parquet")})
    _freeze_credit_days(site, closing.month, folder)
    for name in CONFIGURATION:
        if (site.root / name).exists():
            shutil.copyfile(site.root / name, folder / name)
    closing.digests = {path.name: digest_of_file(path) for path in sorted(folder.iterdir())}
    (folder / RECORD).write_text(closing.model_dump_json(indent=2, by_alias=True), encoding="utf-8")
    for path in folder.iterdir():
        sync(path)
        make_read_only(path)


def _freeze_credit_days(site: SiteDirectory, month: str, folder: Path) -> None:
    """Late records move what is covered, so the days that the month's credits are for can't be worked out later."""
    is_credit = "for_kind <> 'usage' and follows_use(for_kind, cluster)"
    query = f"select for_month from charges group by all having bool_or(month = $month) and bool_or({is_credit})"
    if credited := sorted(row["for_month"] for row in site.store.fetch(query, CHARGES, month=month)):
        with plans.opened(CREDITS, site, credited) as database:
            copy = "copy (select $month as issued_in, * from credit_days order by all) to $path (format parquet)"
            database.execute(copy, {"month": month, "path": str(folder / f"{CREDIT_DAYS.name}.parquet")})
