"""The terms on which each month is billed: today's, or those that it keeps from its close."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property

from corehours.archive.closed import BillingSnapshot, Closing, closings, has_billing, is_billing
from corehours.billing import sheets
from corehours.errors import UsageError
from corehours.ledger.usage.models import USAGE
from corehours.months import bounds, days_of, first_and_last_day
from corehours.site.allocations import Allocation
from corehours.site.directory import SiteDirectory
from corehours.site.erased import later_ids
from corehours.site.rate_cards import RateCard


@dataclass(frozen=True)
class BillingInputs:
    """All that bills are made from besides usage: a site's closed months, and its sheets, each read once."""

    site: SiteDirectory

    @cached_property
    def closed(self) -> dict[str, Closing]:
        return closings(self.site)

    @cached_property
    def credits(self) -> list[sheets.Credit]:
        return [each._replace(job_id=self._id_after_erasures(each)) for each in sheets.read_credits(self.site)]

    def _id_after_erasures(self, credit: sheets.Credit) -> str | None:
        """An erased login leaves the person's `jdoe7` but not another's `jdoes`, so the ledger decides."""
        if not credit.job_id:
            return None
        ids = later_ids(credit.job_id, bounds(credit.month, self.site.zone)[0], self.site.erased_people)
        query = "select 1 from usage where month = $month and cluster = $cluster and is_of_job(job_id, $job) limit 1"
        for each in ids if len(ids) > 1 else ():
            if self.site.store.fetch(query, USAGE, month=credit.month, cluster=credit.cluster, job=each):
                return each
        return ids[0]

    @cached_property
    def extras(self) -> list[sheets.Extra]:
        return sheets.read_extras(self.site)

    @cached_property
    def shares(self) -> list[sheets.Share]:
        return sheets.read_funding(self.site)

    @cached_property
    def allowances(self) -> dict[str, dict[float, Decimal | None]]:
        return sheets.read_allowances(self.site)

    @property
    def allocations(self) -> list[Allocation]:
        return self.site.allocations

    @property
    def budgets(self) -> list[Allocation]:
        """The allocations that only track use."""
        return [each for each in self.allocations if not (each.covers or each.is_owned)]

    def todays_snapshot(self, month: str) -> BillingSnapshot:
        """The rates, allowances, funding and covering allocations that today's settings give for a month."""
        first, last = first_and_last_day(month)
        days = [day for day, _, _ in days_of(month, self.site.zone)]
        by_group = defaultdict(list)
        for share in self.shares:
            if share.starts_on <= last and first <= share.ends_on:
                by_group[share.group_name].append(share)
        changing = {
            group: shares
            for group, shares in by_group.items()
            if any(each.starts_on > first or each.ends_on < last for each in shares)
        }
        return BillingSnapshot(
            **dict(self.site.rate_card),
            is_billed=is_billing(self.site, self.closed),
            allowances=sheets.allowances_in(month, self.allowances, self.site.zone),
            funding={group: funds for group, shares in by_group.items() if (funds := _funds_on(last, shares))},
            funding_by_day={group: {day: _funds_on(day, shares) for day in days} for group, shares in changing.items()},
            allocations=[each for each in self.allocations if each.covers and each.overlaps(first, last)],
            is_by_day=True,
        )

    def snapshot(self, month: str) -> BillingSnapshot:
        """The terms on which a month is billed: those that it kept if it is closed, else today's."""
        return self.closed[month].snapshot if month in self.closed else self.todays_snapshot(month)

    def funding(self, month: str) -> dict[str, dict[str, Decimal]]:
        """Each group's funds for a month, with their percentages.

        A group that had no funds when the month closed pays its adjustments from today's.
        """
        return self.todays_snapshot(month).funding | self.snapshot(month).funding

    def is_billed(self, month: str) -> bool:
        return self.closed[month].snapshot.is_billed if month in self.closed else is_billing(self.site, self.closed)

    def rate_cards(self, month: str) -> list[RateCard]:
        """The rate cards that price a month, in order: its own, those of later closed months, then today's.

        So hours that had no rate at their close keep the first one that they are billed at.
        """
        since = [each.snapshot for each in self.closed.values() if month in self.closed and each.month >= month]
        rate_cards = [
            RateCard(**{name: getattr(each, name) for name in RateCard.model_fields})
            for each in (*since, self.site.rate_card)
        ]
        distinct = [rate_card for index, rate_card in enumerate(rate_cards) if rate_card not in rate_cards[:index]]
        return distinct if self.is_billed(month) else []

    def refunds(self, month: str) -> list[sheets.Credit]:
        """The month's refunds in credits.csv, each job or run once."""
        own = [each for each in self.credits if each.job_id and each.month == month]
        return list({(each.cluster, each.refunded_job): each for each in own}.values())


def _funds_on(day: date, shares: list[sheets.Share]) -> dict[str, Decimal]:
    funds: dict[str, Decimal] = defaultdict(Decimal)
    for share in shares:
        if share.starts_on <= day <= share.ends_on:
            funds[share.fund] += share.share_pct
    return funds


def check_sheets(site: SiteDirectory) -> None:
    """Reads billing's sheets and checks the currency, so that a fault shows before any work is done."""
    billing = BillingInputs(site)
    for closing in billing.closed.values():
        if closing.is_billed and closing.currency and closing.currency != site.config.currency:
            cause = f"{closing.month} was closed in {closing.currency}; keep to it"
            raise UsageError(f"{site.config_file}: currency: {cause}")
    if has_billing(site):
        for read in (sheets.read_credits, sheets.read_extras, sheets.read_funding, sheets.read_allowances):
            read(site)
    site.allocations  # noqa: B018 - reading them checks them
