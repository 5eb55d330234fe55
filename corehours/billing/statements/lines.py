"""A bill's lines as a statement shows them: in plain words, with each amount equal to quantity × price × factor."""

import re
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal
from itertools import groupby
from typing import NamedTuple

from corehours.engine.database import Row
from corehours.marks import signs_of

ROUNDING = "Rounding"
CENT = Decimal("0.01")
PHRASES = {
    "gpu_type": "on {} GPUs",
    "queue": "in the queue {}",
    "qos": "at the service level {}",
    "reservation": "in the reservation {}",
    "state": "for jobs that ended as {}",
    "account": "on the account {}",
    "project": "for the project {}",
    "group": "for {}",
    "group_name": "for {}",
}


class Line(NamedTuple):
    month: str
    description: str
    amount: Decimal | None
    kind: str = ""
    for_month: str = ""
    cluster: str | None = None
    quantity: Decimal | None = None
    unit_price: Decimal | None = None
    factor: Decimal | None = None
    signs: str = ""  # of the quantity


def as_read(rows: list[Row]) -> Iterator[Line]:
    """The lines of a statement, from rows of `charge_lines`.

    Each amount is the product of the figures shown. What those leave of a month's bill is a line `Rounding`.
    """
    decimals = max(map(_decimals, rows), default=2)
    for month, own in groupby(rows, key=lambda row: row["month"]):
        rounding = Decimal(0)
        for row in own:
            if row["description"] == ROUNDING:
                rounding += row["amount"]
                continue
            line = _line(row, decimals)
            rounding += (row["amount"] or 0) - (line.amount or 0)
            yield line
        if rounding:
            yield Line(month, ROUNDING, rounding)


def rounded(figure: float | Decimal, decimals: int = 2) -> Decimal:
    """Half up. Two sums of the same hours may differ in a float's last digits, and must not round apart."""
    return Decimal(f"{figure:.6f}").quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)


def _decimals(row: Row) -> int:
    """The fewest decimals with which a line's quantity gives its amount to the cent."""
    each = abs((row["unit_price"] or 0) * (row["factor"] or 1))
    errors = ((decimals, abs(float(rounded(row["quantity"], decimals)) - row["quantity"])) for decimals in (2, 3, 4))
    return next((decimals for decimals, error in errors if error * each < 0.00501), 5)


def _line(row: Row, decimals: int) -> Line:
    price, factor = (None if row[name] is None else Decimal(f"{row[name]:.10f}") for name in ("unit_price", "factor"))
    quantity = rounded(row["quantity"], decimals)
    amount = None if row["amount"] is None or price is None else quantity * price * (1 if factor is None else factor)
    return Line(
        month=row["month"],
        description=in_words(row["description"]) if row["measure"] else row["description"] or "",
        amount=None if amount is None else amount.quantize(CENT, ROUND_HALF_UP),
        kind=row["kind"],
        for_month=row["for_month"],
        cluster=row["cluster"],
        quantity=quantity,
        unit_price=price,
        factor=factor,
        signs=signs_of("quantity", row),
    )


def in_words(description: str) -> str:
    """Puts a line's description, such as `GPU-hours, gpu_type h100; qos high × 2`, into plain words.

    The description names a rate's values and then the factors'.
    """
    priced, _, factors = description.partition("; ")
    measure, *named = priced.split(", ")
    words = " ".join([measure, *map(_phrase, named)])
    if factors == "no rate":
        return f"{words}, not yet priced"
    reasons = [_phrase(each) for each in re.sub(r" ?× [\d.e+-]+(?=, |$)", "", factors).split(", ") if each]
    return f"{words}, {' and '.join(reasons)}" if reasons else words


def _phrase(named: str) -> str:
    name, _, value = named.partition(" ")
    if name in PHRASES:
        return PHRASES[name].format(value.upper() if name == "gpu_type" else value)
    return f"for the {name.replace('_', ' ')} {value}" if value else name
