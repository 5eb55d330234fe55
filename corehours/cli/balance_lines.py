"""What `balance` prints. It imports nothing that is slow."""

import json
import sys
from datetime import datetime
from typing import Any

from corehours.cli.terminal import show
from corehours.marks import ABOUT, AT_LEAST, AT_MOST, MARKS, read_marks
from corehours.measures import ALL_MEASURES
from corehours.output.frame import Frame
from corehours.output.terminal_table import write_table
from corehours.publishing.reading import own_balances

LABELS = {each.name: each.label for each in ALL_MEASURES}
MEANINGS = {AT_LEAST: "at least", AT_MOST: "at most", ABOUT: "estimated"}


def show_balances(group: str | None, *, as_json: bool) -> None:
    balances = own_balances(group)
    if as_json:
        print(json.dumps(balances, indent=2))
        return
    for place, each in enumerate(balances):
        if place:
            show()
        _show(each)


def _show(balance: dict[str, Any]) -> None:
    month, until = f"{datetime.strptime(balance['month'], '%Y-%m'):%B %Y}", balance["records_until"]
    records = (
        f"from records up to {datetime.fromisoformat(until):%Y-%m-%d %H:%M %z}" if until else "with no records yet"
    )
    show(f"{balance['group']} in {month}, for {balance['user']}, {records}")
    if not balance["is_this_month"]:
        show("Warning: nothing of this month is published yet, so less may be left than is shown.")
    use = [row | {"unit": LABELS.get(row["unit"], row["unit"])} for row in balance["use"]]
    allocations = [_allocation(row, balance["currency"]) for row in balance["allocations"]]
    for rows, if_none in ((use, f"No use is recorded in {month}."), (allocations, "It has no running allocation.")):
        show()
        if rows:
            write_table(Frame.of(rows), sys.stdout, has_legend=False)
        else:
            show(if_none)
    signs = "".join(each for row in (*use, *allocations) for each in read_marks(row[MARKS.name]).values())
    notes = [
        ", ".join(f"{sign} {meaning}" for sign, meaning in MEANINGS.items() if sign in signs),
        "Where `yours` is blank, the records do not tell." if any(row["yours"] is None for row in use) else "",
        *balance["notes"],
        f"Charts and earlier months: {balance['page']}" if balance["page"] else "",
    ]
    show()
    for note in filter(None, notes):
        show(note)


def _allocation(row: dict[str, Any], currency: str | None) -> dict[str, Any]:
    return {
        "allocation": row["name"] + (" (shared)" if row["is_shared"] else ""),
        "cluster": row["cluster"],
        "unit": LABELS.get(row["unit"]) or currency or row["unit"],
        **{name: row[name] for name in ("granted", "remaining", "starts_on", "ends_on", "runs_out_on", MARKS.name)},
    }
