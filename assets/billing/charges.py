"""Plans `charges`, `issued_group_hours` and `restatements`."""

import shutil
from collections.abc import Collection

from assets.billing.closed import Closing, closings, has_billing, issued
from assets.billing.tables import BILLING, CHARGES, ISSUED_GROUP_HOURS, PRICED, RESTATEMENTS
from assets.billing.tariffs import tariffs
from assets.errors import UsageError
from assets.months import bounds, shift
from assets.reports.tables import GROUP_HOURS
from assets.site.directory import Site
from assets.site.sheets import read_sheet
from assets.storage.builds import Build
from assets.storage.database import Files, Rows, script
from assets.storage.tables import INTEGER, TEXT, Table
from assets.storage.workers import Workers
from assets.usage.tables import USAGE

CREDIT = {"month": TEXT, "group_name": TEXT, "cents": INTEGER, "reason": TEXT}


def update_billing(site: Site, table: Table, workers: Workers, force: Collection[str] = ()) -> list[str]:
    closed = closings(site)
    if table == CHARGES:
        site.update(PRICED, _priced_builds(site, closed), workers)
    plan = {CHARGES: _charge_builds, ISSUED_GROUP_HOURS: _issued_builds, RESTATEMENTS: _restatement_builds}[table]
    return site.update(table, plan(site, closed), workers, force)


def prepare_billing(site: Site) -> None:
    for closing in closings(site).values():
        if closing.rates and closing.currency != site.config.currency:
            raise UsageError(
                f"{site.config_file}: currency: {closing.month} was closed in {closing.currency}; keep to it"
            )
    if has_billing(site):
        read_credits(site)
    else:  # charges must not outlive the rates that made them
        for table in (PRICED, *BILLING):
            shutil.rmtree(site.folder(table), ignore_errors=True)


def read_credits(site: Site) -> list[tuple[str, str, int, str | None]]:
    credits = []
    for row in read_sheet(site.root / "credits.csv", ["month", "group_name", "amount"]):
        group = row.required("group_name")
        cents = int(100 * row.amount("amount", site.config.currency or ""))
        credits.append((row.month("month"), site.config.aliases.get(group, group), cents, row.text("reason")))
    return credits


def _priced_builds(site: Site, closed: dict[str, Closing]) -> list[Build]:
    current = {name: cluster.rates for name, cluster in site.config.clusters.items() if cluster.rates}
    builds = []
    for month, footer in site.footers(USAGE).items():
        # Hours that had no rate at their close keep the first one that they are billed at.
        books = [*(each.rates for each in closed.values() if month in closed and each.month >= month), current]
        if books[0]:  # a month that was closed without rates is never billed
            views: dict[str, Files | Rows] = {
                "usage": site.month_file(USAGE, month),
                "tariffs": tariffs(books, bounds(month, site.zone), site.zone),
            }
            scripts = [("priced", script(__file__, "priced"))]
            builds.append(Build(PRICED, month, scripts, views, {"month": month}, footer["fingerprint"]))
    return builds


def _charge_builds(site: Site, closed: dict[str, Closing]) -> list[Build]:
    priced, credits = site.footers(PRICED), read_credits(site)
    settling = shift(max(closed), 1) if closed else None
    builds = [_copy(site, CHARGES, CHARGES, closing) for closing in closed.values()]
    for month in sorted({*priced, *(credit[0] for credit in credits), *filter(None, [settling])} - set(closed)):
        earlier = list(closed) if month == settling else []
        months = [each for each in (*earlier, month) if each in priced]
        views: dict[str, Files | Rows] = {
            "priced": Files(PRICED, [site.folder(PRICED) / f"{each}.parquet" for each in months]),
            "credits": Rows(CREDIT, [credit for credit in credits if credit[0] in (*earlier, month)]),
            "billed": issued(site, CHARGES, earlier),
        }
        inputs = [priced[each]["fingerprint"] for each in months], [closed[each].model_dump_json() for each in earlier]
        builds.append(
            Build(CHARGES, month, [("charges", script(__file__, "charges"))], views, {"month": month}, inputs)
        )
    return builds


def _issued_builds(site: Site, closed: dict[str, Closing]) -> list[Build]:
    return [_copy(site, GROUP_HOURS, ISSUED_GROUP_HOURS, closing) for closing in closed.values()]


def _copy(site: Site, frozen: Table, table: Table, closing: Closing) -> Build:
    views = {"frozen": issued(site, frozen, [closing.month])}
    return Build(table, closing.month, [("copied", "from frozen")], views, inputs=closing.model_dump_json())


def _restatement_builds(site: Site, closed: dict[str, Closing]) -> list[Build]:
    known = site.footers(GROUP_HOURS)
    return [
        Build(
            RESTATEMENTS,
            month,
            [("restatements", script(__file__, "restatements"))],
            {"issued": issued(site, GROUP_HOURS, [month]), "known": site.month_file(GROUP_HOURS, month)},
            inputs=(closing.model_dump_json(), known.get(month, {}).get("fingerprint")),
        )
        for month, closing in closed.items()
    ]
