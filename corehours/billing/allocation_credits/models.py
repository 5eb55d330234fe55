"""Which use each allocation took, for which user and when; and so what is not charged."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from corehours.archive.closed import BillingSnapshot, has_billing
from corehours.billing.allocation_credits.balances import Balances, Draw
from corehours.billing.daily_group_costs.models import DAILY_GROUP_COSTS, DAY_COLUMN, STREAM
from corehours.billing.daily_group_costs.uses import AMOUNTS, COSTS, Use, in_unit, uses_in
from corehours.billing.inputs import BillingInputs
from corehours.billing.owner_shares.models import Entitlements
from corehours.billing.prices.models import PRICED
from corehours.capacity.models import AVAILABILITY
from corehours.engine import database as db
from corehours.engine import sql
from corehours.engine.inputs import Months, given
from corehours.engine.models import Model, months_with_rows
from corehours.marks import MARKS
from corehours.reports.hours.models import USER_HOURS
from corehours.reports.rollup.recipe import marked, unmarked
from corehours.reports.storage.models import STORAGE
from corehours.runs.columns import GROUP, USER
from corehours.site.allocations import MONEY_UNIT, OWNED_UNITS, Allocation
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, DATE, MONEY, MONTH, Column, flags, integers, numbers, texts

Charged = Mapping[str, Mapping[str, int]]  # cents, by month and group

NAMED = texts(
    name="The allocation's name.",
    holder="As in `allocations.csv`; null for the monthly allowance.",
    unit="A measure, or `money`.",
)
PERIOD = (
    Column("starts_on", DATE, "The first day of the allocation, or of its renewal."),
    *flags(covers="What is drawn on it is not charged."),
)
(REMAINING,) = numbers(remaining="What is left of it after the month, for all who share it.")
(BALANCE,) = texts(balance="Names the allocation, and for `*` the group.")
OF_DRAWS = (
    *(MONTH, Column("first_day", DATE, "Of the use."), Column("last_day", DATE, "Likewise."), *STREAM),
    *(*NAMED, *PERIOD, BALANCE),
    *integers(turn="The allocation's place in the month's order.", cents="What comes off the bill."),
    *(*numbers(wanted="What earlier allocations left of the use.", drawn="What this one took."), REMAINING),
    *numbers(cost="What that cost.", share="Its part of the whole use."),
    *numbers(
        **{f"share_of_{name}": "The part that it took of the use's cost for a measure." for name in COSTS.values()}
    ),
)


def charged_in(database: db.Connection) -> Charged:
    """What the database's view `priced` charges for usage."""
    charged: dict[str, dict[str, int]] = defaultdict(dict)
    for row in db.fetch(database, sql.text("billing/allocation_credits/charged")):
        charged[row["month"]][row["group_name"]] = row["cents"]
    return charged


def draws_of(
    balances: Balances,
    uses: Iterable[tuple[str, list[Use]]],
    budgets: Sequence[Allocation],
    terms_of: Callable[[str], BillingSnapshot],
    charged: Charged | None,
) -> Iterator[tuple[str, list[Draw]]]:
    """Each month of `uses` with its draws."""
    for month, own in uses:
        covered = balances.cover(month, own, terms_of(month), None if charged is None else charged.get(month, {}))
        yield month, [*covered, *balances.draw_on_budgets(month, own, budgets)]


def rows_of_draws(site: SiteDirectory, database: db.Connection) -> Iterator[tuple[object, ...]]:
    """The rows of `draws`, from the database's views `daily_group_costs` and `priced`.

    A closed month is drawn on the allocations that it kept. So late records give what one close at the end would have.
    """
    billing, charged = BillingInputs(site), charged_in(database)
    kept = (each for closing in billing.closed.values() for each in closing.snapshot.allocations)
    units = {OWNED_UNITS.get(each.unit, each.unit) for each in (*billing.allocations, *kept)}
    uses = uses_in(database, tuple(name for name in AMOUNTS if name in units or name in COSTS.values()))
    for month, draws in draws_of(Balances(Entitlements(site)), uses, billing.budgets, billing.snapshot, charged):
        for turn, (account, own) in enumerate(groupby(draws, key=lambda draw: draw.account)):
            period, unit = account.period, account.period.unit
            named = period.name, period.holder or None, unit, str(period.starts_on), period.covers, account.balance
            for draw in own:
                use, costs = draw.use, draw.costs
                yield (
                    *(month, str(use.days[0]), str(use.days[-1]), *use.stream, *named, turn, draw.cents),
                    *(in_unit(draw.wanted, unit), in_unit(draw.drawn, unit), in_unit(draw.remaining, unit)),
                    *(in_unit(sum(costs.values()), MONEY_UNIT), draw.drawn / use.whole[unit]),
                    *[costs[name] / use.whole[name] if costs.get(name) else 0 for name in COSTS.values()],
                )


@given(DAILY_GROUP_COSTS.name, PRICED.name, AVAILABILITY.name, **{each.name: each.type for each in OF_DRAWS})
def draw_rows(site: SiteDirectory, months: Months) -> Iterator[tuple[object, ...]]:
    with db.opened(site.store.views(DAILY_GROUP_COSTS, PRICED)) as database:
        yield from rows_of_draws(site, database)


DRAWS = Model(
    "draws",
    "cache",
    "what one allocation took of a group's use on some days, with one type of GPU and under one top account",
    OF_DRAWS,
    is_monthly=True,
    months=months_with_rows(DAILY_GROUP_COSTS),
    reads=(draw_rows,),
    sql=("billing/allocation_credits/draws",),
)


def has_draws(site: SiteDirectory) -> bool:
    return bool(has_billing(site) or site.allocations)


def inexact_use(hours: Model) -> tuple[sql.Script, ...]:
    """The scripts that give the view `unmarked`: the rows of `hours` and `storage` that have marks, as bits."""
    return sql.script("billing/allocation_credits/marked_use", hours=hours.name), unmarked("marked_use")


BY_USER = "billing/allocation_credits/by_user"

ALLOCATION_USE = Model(
    "allocation_use",
    "reports",
    "what one user drew on one allocation, or on the monthly allowance, on one day and cluster, as now known",
    (
        *(MONTH, DAY_COLUMN, GROUP, USER, CLUSTER, *NAMED, *PERIOD),
        *numbers(drawn="In its unit. On the day on which it runs out, every user has the same part covered."),
        Column("amount", MONEY, "What is taken off the bill, so 0 or negative. Null for a plain budget."),
        MARKS,
    ),
    is_monthly=True,
    is_needed=has_draws,
    reads=(DRAWS, DAILY_GROUP_COSTS, USER_HOURS, STORAGE),
    sql=(
        BY_USER,
        *inexact_use(USER_HOURS),
        "billing/allocation_credits/doubted_draws",
        marked(("drawn",), "doubted_draws"),
        sql.script("engine/in_order", rows="marked", order="day, group_name, user_name, cluster, name, balance"),
    ),
)

DAILY_DRAWS = Model(
    "daily_draws",
    "cache",
    "what a group drew on one allocation on one day",
    (MONTH, DAY_COLUMN, GROUP, BALANCE, *numbers(drawn="In its unit.", covered_cost="Unrounded.")),
    is_monthly=True,
    reads=(DRAWS, DAILY_GROUP_COSTS),
    sql=(BY_USER, "billing/allocation_credits/daily_draws"),
)
