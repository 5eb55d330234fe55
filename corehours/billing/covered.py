"""What is not charged, because an allocation or the monthly allowance covers it."""

from collections.abc import Callable, Iterator

from corehours.archive.closed import Terms, has_billing
from corehours.billing.covering import Drawing
from corehours.billing.daily_use import DAILY_USE, Use, stored_uses
from corehours.billing.owners import Machines
from corehours.billing.priced import PRICED
from corehours.billing.terms import Book
from corehours.engine.inputs import Given, Months
from corehours.engine.models import Model
from corehours.ledger.capacity.models import AVAILABILITY
from corehours.ledger.columns import GROUP
from corehours.site.allocations import MONEY_UNIT
from corehours.site.directory import SiteDirectory
from corehours.tables import INTEGER, MONEY, MONTH, NUMBER, TEXT, Column, integers, numbers, texts

MONTHLY_ALLOWANCE = "Monthly allowance"
COVER = {
    **dict.fromkeys(("month", "group_name", "name", "holder", "unit"), TEXT),
    **dict.fromkeys(("used", "covered", "remaining", "unit_price"), NUMBER),
    "worth": TEXT,
    "draw_order": INTEGER,
}


def cover_rows(
    site: SiteDirectory, months: Months, uses: list[Use], terms_of: Callable[[str], Terms]
) -> Iterator[tuple[object, ...]]:
    """The monthly allowance comes last, and has no holder. Its figures follow from what the others leave."""
    places: dict[tuple[str, str], int] = {}
    for cover in Drawing(Machines(site)).cover(uses, lambda month: terms_of(month).allocations):
        places[cover.month, cover.group_name] = place = places.get((cover.month, cover.group_name), 0) + 1
        if cover.month in months:
            yield *cover[:-1], str(cover.worth), place
    for month in months:
        for group, amount in terms_of(month).allowances.items():
            place = places.get((month, group), 0) + 1
            yield month, group, MONTHLY_ALLOWANCE, None, MONEY_UNIT, None, None, None, 1, str(amount), place


def _covers(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    book = Book(site)
    is_drawn = any(book.terms(month).allocations for month in months)
    return cover_rows(site, months, stored_uses(site) if is_drawn else [], book.terms)


def _covered_months(site: SiteDirectory) -> Iterator[str]:
    book = Book(site)
    for month in site.store.months(PRICED):
        if (terms := book.terms(month)).allocations or terms.allowances:
            yield month


COVERED_USE = Model(
    "covered_use",
    "reports",
    "what one allocation, or the monthly allowance, covers of a group's use in a month, as now known",
    (
        *(MONTH, GROUP),
        *texts(
            name="The allocation's name.",
            holder="As in `allocations.csv`; null for the monthly allowance.",
            unit="A measure, or `money`.",
        ),
        *numbers(
            used="What the group used that it could cover, less refunds and what earlier ones covered.",
            covered="The part of that which it covered.",
            remaining="What is left of it afterwards, for all who share it.",
            unit_price="The average price of what it covered.",
        ),
        Column("amount", MONEY, "What is taken off the bill, so 0 or negative."),
        *integers(draw_order="Its place among those of the group and month."),
    ),
    key=("month", "group_name", "draw_order"),
    is_monthly=True,
    is_frozen=True,
    is_needed=has_billing,
    months=_covered_months,
    reads=(PRICED, Given("covers", COVER, _covers, (DAILY_USE.name, AVAILABILITY.name))),
    sql=("billing/covered_use",),
)
