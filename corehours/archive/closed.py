"""Months as issued: `closed/YYYY-MM/`, written once. The archive keeps a copy, and every use is checked against it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path

from pydantic import Field, ValidationError

from corehours.archive.catalog import REPAIR, REPRICING, Catalog, open_catalog
from corehours.archive.migrations import format_1
from corehours.engine.database import Files
from corehours.engine.files import digest_of_file, listing
from corehours.errors import Failure
from corehours.months import month_range
from corehours.site.allocations import Allocation
from corehours.site.config import Statement
from corehours.site.directory import SiteDirectory
from corehours.site.rate_cards import KINDS, RateCard
from corehours.tables import Table

RECORD = "closing.json"


class BillingSnapshot(RateCard):
    """All that decides what a month costs a group, and who pays."""

    is_billed: bool = Field(default_factory=lambda fields: bool(fields.get("rates")))  # if not, it has no charges
    allowances: dict[str, Decimal] = {}  # by group
    funding: dict[str, dict[str, Decimal]] = {}  # per cent, by group and fund, on the month's last day
    funding_by_day: dict[str, dict[date, dict[str, Decimal]]] = {}  # of the groups whose shares change in the month
    allocations: list[Allocation] = []  # those that cover charges
    # A month that 1.2 or earlier closed keeps its method: allocations pay the month's average price, those that end
    # on one day go by their rows' order, and extras are for whole months.
    is_by_day: bool = False

    def rename(self, old: str, new: str) -> None:
        for by_cluster in (getattr(self, kind) for kind in KINDS):
            if old in by_cluster:
                by_cluster[new] = by_cluster.pop(old)
        self.allocations = [replace(each, cluster=new) if each.cluster == old else each for each in self.allocations]


class Repricing(BillingSnapshot):
    reason: str
    repriced_at: datetime
    renames_before: int
    adjusted_in: str | None = None  # the month after the latest that was closed then


class Closing(BillingSnapshot):
    month: str
    closed_at: datetime
    forced_reason: str | None
    overridden: list[str]
    last_segment: int  # whatever has a higher number was read after the close
    timezone: str
    currency: str | None
    groups: dict[str, dict[str, str]]  # each group's row of groups.csv at the month's end
    statement: Statement | None = None
    digests: dict[str, str] = {}  # of the month's other files
    release: str | None = None  # of corehours, which closed it

    # What has happened since, which the archive holds.
    renamed: dict[str, str] = Field({}, exclude=True)  # today's name for each cluster that has had a new one
    repricing: Repricing | None = Field(None, exclude=True)

    @property
    def snapshot(self) -> BillingSnapshot:
        return self.repricing or self

    def rename(self, old: str, new: str) -> None:
        self.renamed = {old: new} | {issued: new if name == old else name for issued, name in self.renamed.items()}
        super().rename(old, new)


def closings(site: SiteDirectory) -> dict[str, Closing]:
    """The record of each closed month, checked against the archive, with its rates under today's cluster names."""
    with open_catalog(site.archive) as catalog:
        if faults := list(closed_faults(site.closed, catalog)):
            raise Failure("\n".join([*faults, REPAIR]))
        renames, repricings = catalog.renames(), catalog.notes(REPRICING)
    found = {folder.name: read_closing(folder) for folder in closed_folders(site.closed)}
    for note in repricings:
        found[note.subject].repricing = Repricing.model_validate_json(note.content)
    for month, tried in site.tried_repricings.items():
        found[month].repricing = Repricing.model_validate_json(tried)
    for index, rename in enumerate(renames):
        for month in found.keys() & rename.closed_months.split(","):
            found[month].rename(rename.old, rename.new)
            if (repricing := found[month].repricing) and index >= repricing.renames_before:
                repricing.rename(rename.old, rename.new)
    return found


def this_release() -> str:
    return version("corehours")


def closed_folders(closed: Path) -> list[Path]:
    return listing(closed, "[0-9][0-9][0-9][0-9]-[0-9][0-9]")


def read_closing(folder: Path) -> Closing:
    try:
        closing = Closing.model_validate_json((folder / RECORD).read_bytes())
    except (FileNotFoundError, ValidationError):
        closing = None
    if closing is None or closing.month != folder.name:
        raise Failure(f"{folder / RECORD} is missing or damaged; restore this month from a backup")
    return closing


def closed_faults(closed: Path, catalog: Catalog) -> Iterator[str]:
    digests: dict[str, dict[str, str]] = defaultdict(dict)
    for segment in catalog.closed_files():
        digests[segment.stamp][segment.file] = segment.digest
    folders = {folder.name: folder for folder in closed_folders(closed)}
    for month in folders.keys() - digests.keys():  # the next run archives it
        digests[month] = read_closing(folders[month]).digests
        if not digests[month]:
            yield from format_1.closed_month_faults(folders[month])
    for month in month_range(min(digests), max(digests)) if digests else ():
        if month not in folders:
            yield f"{closed / month} is missing, though that month was closed"
            continue
        present = listing(folders[month], "*")
        for name, digest in digests[month].items():
            if (path := folders[month] / name) not in present:
                yield f"{path} is missing"
            elif digest_of_file(path) != digest:
                yield f"{path} has changed since the month was closed"


def issued(closed: Path, table: Table, months: Sequence[str]) -> Files:
    """A table's files in these closed months, as issued. A month that an earlier release closed may lack the table."""
    paths = [path for month in months for path in listing(closed / month, f"{table.name}.parquet")]
    return Files(table, paths, may_be_older=True)


def has_billing(site: SiteDirectory) -> bool:
    return bool(site.config.rates or closed_folders(site.closed) or listing(site.root, "extras.csv"))


def is_billing(site: SiteDirectory, closed: Mapping[str, Closing]) -> bool:
    """Whether the site has rates, or has closed a month that was billed.

    Once a site has billed, hours without a rate are unpriced, and not free.
    """
    return bool(site.config.rates) or any(closing.snapshot.is_billed for closing in closed.values())
