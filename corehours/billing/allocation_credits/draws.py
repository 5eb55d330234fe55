"""The table `draws`: which use each allocation took, and so what is not charged."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import groupby

from corehours.archive.closed import BillingSnapshot
from corehours.billing.allocation_credits.balances import Balances, Draw
from corehours.billing.daily_group_costs.models import DAILY_GROUP_COSTS, STREAM
from corehours.billing.daily_group_costs.uses import AMOUNTS, COSTS, Use, in_unit, uses_in
from corehours.billing.inputs import BillingInputs
from corehours.billing.owner_shares.models import Entitlements
from corehours.billing.prices.models import PRICED
from corehours.capacity.models import AVAILABILITY
from corehours.engine import database as db
from corehours.engine import sql
from corehours.engine.files import fingerprint, prune, writing
from corehours.engine.models import months_with_rows
from corehours.months import first_and_last_day
from corehours.site.allocations import MONEY_UNIT, OWNED_UNITS, Allocation
from corehours.site.directory import SiteDirectory
from corehours.tables import DATE, HUGE_INTEGER, MONTH, Column, Table, flags, integers, numbers, texts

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
    Column("drawn_exactly", HUGE_INTEGER, "`drawn` in the units of `in_cents`, from which later months go on."),
    *numbers(cost="What that cost.", share="Its part of the whole use."),
    *numbers(
        **{f"share_of_{name}": "The part that it took of the use's cost for a measure." for name in COSTS.values()}
    ),
)
DRAWS = Table(
    "draws",
    "cache",
    "what one allocation took of a group's use on some days, with one type of GPU and under one top account",
    OF_DRAWS,
    is_monthly=True,
)
DRAWN_FROM = (DAILY_GROUP_COSTS, PRICED, AVAILABILITY)


def update_draws(site: SiteDirectory) -> None:
    """A month is drawn on what the months before it left. So the first that is stale is built, and all after it."""
    import pyarrow as pa  # late: commands that only read reports never need Arrow

    from corehours.engine.parquet import write_rows

    billing, store = BillingInputs(site), site.store
    wanted = dict(_fingerprints(billing))
    stored = {month: footer.fingerprint for month, footer in store.footers(DRAWS).items()}
    if stale := [month for month in wanted if stored.get(month) != wanted[month]]:
        balances = stored_balances(site, [month for month in wanted if month < stale[0]])
        with db.opened({each.name: store.files(each, stale[0]) for each in (DAILY_GROUP_COSTS, PRICED)}) as database:
            for month, rows in rows_of_draws(billing, balances, database):
                with writing(store.path(DRAWS, month)) as draft:
                    write_rows(draft, DRAWS, [pa.Table.from_pylist(rows, DRAWS.schema)], wanted[month])
    store.folder(DRAWS).mkdir(parents=True, exist_ok=True)
    prune(store.folder(DRAWS), [store.path(DRAWS, month) for month in wanted])


def _fingerprints(billing: BillingInputs) -> Iterator[tuple[str, str]]:
    """Each month with use, and a fingerprint of all that its draws and those before it are made from."""
    footers = [billing.site.store.footers(table) for table in DRAWN_FROM]
    if not (months := sorted(months_with_rows(DAILY_GROUP_COSTS)(billing.site))):
        return
    code = [path.read_bytes() for pattern in ("*.py", "*.sql") for path in sorted(sql.PACKAGE.rglob(pattern))]
    so_far = fingerprint(code, billing.site.zone)
    for month in months:
        budgets = [each for each in billing.budgets if each.overlaps(*first_and_last_day(month))]
        contents = [own[month].content if month in own else None for own in footers]
        so_far = fingerprint(so_far, month, contents, budgets, billing.snapshot(month).model_dump_json())
        yield month, so_far


def stored_balances(site: SiteDirectory, months: Iterable[str]) -> Balances:
    """The balances as these months' draws leave them."""
    balances = Balances(Entitlements(site))
    with db.opened({"draws": db.Files(DRAWS, [site.store.path(DRAWS, month) for month in months])}) as database:
        query = "select balance, last_day, sum(drawn_exactly::hugeint) from draws group by all"
        for balance, day, drawn in database.execute(query).fetchall():
            balances.drawn[balance][day] = drawn
    return balances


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


def rows_of_draws(
    billing: BillingInputs, balances: Balances, database: db.Connection
) -> Iterator[tuple[str, list[db.Row]]]:
    """Each month of the database's views `daily_group_costs` and `priced`, with its rows of `draws`.

    A closed month is drawn on the allocations that it kept. So late records give what one close at the end would have.
    """
    charged = charged_in(database)
    kept = (each for closing in billing.closed.values() for each in closing.snapshot.allocations)
    units = {OWNED_UNITS.get(each.unit, each.unit) for each in (*billing.allocations, *kept)}
    uses = uses_in(database, tuple(name for name in AMOUNTS if name in units or name in COSTS.values()))
    for month, draws in draws_of(balances, uses, billing.budgets, billing.snapshot, charged):
        yield month, [dict(zip(DRAWS.names, row, strict=True)) for row in _rows(month, draws)]


def _rows(month: str, draws: list[Draw]) -> Iterator[tuple[object, ...]]:
    for turn, (account, own) in enumerate(groupby(draws, key=lambda draw: draw.account)):
        period, unit = account.period, account.period.unit
        named = period.name, period.holder or None, unit, period.starts_on, period.covers, account.balance
        for draw in own:
            use, costs = draw.use, draw.costs
            yield (
                *(month, use.days[0], use.days[-1], *use.stream, *named, turn, draw.cents),
                *(in_unit(draw.wanted, unit), in_unit(draw.drawn, unit), in_unit(draw.remaining, unit)),
                *(Decimal(draw.drawn), in_unit(sum(costs.values()), MONEY_UNIT), draw.drawn / use.whole[unit]),
                *[costs[name] / use.whole[name] if costs.get(name) else 0 for name in COSTS.values()],
            )
