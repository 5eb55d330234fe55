"""Which figures are not exact, and why. Reports work their marks out in SQL from this list, and every view shows those.

A row's `marks` name each such figure with its signs, as in `core_hours≥≈ share_pct≈`.
"""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from corehours.measures import BITS, BITS_OF_MARKS, MAY_BE_UNKNOWN, STORAGE_MEASURES, TIB_MONTHS
from corehours.tables import TEXT, Column

AT_LEAST, AT_MOST, ABOUT = SIGNS = "≥", "≤", "≈"
MARKS = Column("marks", TEXT, "Figures that are at least (≥), at most (≤) or about (≈) so much, as in `core_hours≈`.")

Marks = Mapping[str, str]  # signs, by figure


class Mark(NamedTuple):
    sign: str
    figures: str  # a pattern
    condition: str  # a flag of the row; or SQL on the bits `too_low`, `too_high` and `estimated`
    note: str
    beside: str | None = None  # it holds only in a report that has this figure too
    unless: str | None = None  # a flag that lifts it: a row of charges may add up hours and storage

    @property
    def test(self) -> str:
        return f"({self.condition} and {self.unless} is not true)" if self.unless else self.condition


PARTIAL = "Partial: records are missing, so these figures are bounds."
TOO_LOW = "Some records do not give all of this, so it is a lower bound."
TOO_HIGH = "Some use may be counted twice, or jobs have held less, such as a part of a node whose size is unknown."
INEXACT_USE = "It depends on use that is not exact."
DRAWN_TOO_LOW = "More may have been used than the records give."
DRAWN_TOO_HIGH = "Less may have been used than is counted."
UNPOWERED = "Some use is missing from the records, or has no watts in `power` or no entry in `carbon`."
ESTIMATED = "Some of it is estimated."
ROUGH_ENERGY = "Some energy is estimated from watts, or was measured for nodes that jobs may have shared."
DOUBTS = (AT_LEAST, "too_low", TOO_LOW), (AT_MOST, "too_high", TOO_HIGH), (ABOUT, "estimated", ESTIMATED)
OWN_NOTES = {
    (TIB_MONTHS.name, AT_LEAST): PARTIAL,
    (TIB_MONTHS.name, AT_MOST): "Two clusters count the same readings.",
    (TIB_MONTHS.name, ABOUT): "An owner has several figures for one time.",
}
WAITING = r"(idle_while_)?waiting_.*(hours|pct)|(cores|gpus)_waiting"
OF_STORAGE = (*(each.name for each in STORAGE_MEASURES), "peak_tib")
OF_ALL_ENERGY = ("facility_kwh", "kg_co2e")
EMITTED = "|".join(OF_ALL_ENERGY)
# Figures that rise with a measure.
FOLLOWING = {
    "core_hours": r"|utilization_pct|capacity_pct|(measured|failed)_core_hours|core_hours_(\d|over).*",
    "gpu_hours": "|gpu_utilization_pct",
    "quantity": "|weighted_quantity",
    TIB_MONTHS.name: "|quota_tib_months|peak_tib|files",
}

# Where a row has no flags, the legend gives the first reason that fits, so the more general comes first.
DECLARED = (
    Mark(AT_LEAST, "used|used_pct", "is_undercounted", DRAWN_TOO_LOW, beside="remaining", unless="is_partial"),
    Mark(AT_MOST, "remaining", "is_undercounted", DRAWN_TOO_LOW, unless="is_partial"),
    Mark(
        AT_LEAST,
        "|".join([*BITS, "used", "used_hours", "active_users"]),
        "is_partial",
        PARTIAL,
        unless="has_whole_hours",
    ),
    Mark(AT_LEAST, "|".join([*OF_STORAGE, "files"]), "is_partial", PARTIAL, unless="has_whole_storage"),
    Mark(AT_LEAST, "quota_tib_months", "has_no_limit", "Some owners have no limit, and add nothing to the quota."),
    Mark(AT_LEAST, "used_pct", "is_partial", PARTIAL, beside="remaining"),
    Mark(AT_LEAST, WAITING, "is_partial", PARTIAL),
    Mark(ABOUT, "used|used_pct|remaining", "is_estimate", ESTIMATED, beside="remaining"),
    Mark(AT_MOST, "remaining", "is_partial", PARTIAL),
    Mark(AT_MOST, "used|used_pct", "is_overcounted", DRAWN_TOO_HIGH, beside="remaining"),
    Mark(AT_LEAST, "remaining", "is_overcounted", DRAWN_TOO_HIGH),
    Mark(AT_LEAST, "drawn", "is_undercounted", DRAWN_TOO_LOW),
    Mark(AT_MOST, "drawn", "is_overcounted", DRAWN_TOO_HIGH),
    Mark(ABOUT, "drawn", "is_estimate", INEXACT_USE),
    *(
        Mark(ABOUT, "covered", flag, INEXACT_USE)
        for flag in ("is_partial", "is_estimate", "is_undercounted", "is_overcounted")
    ),
    Mark(ABOUT, "share_pct", "is_partial", "Shares are of a total that is not exact."),
    Mark(ABOUT, "share_pct", "is_whole_inexact", "Shares are of a total that is not exact."),
    Mark(AT_LEAST, "new_users|new_groups", "has_new_records", "Those of a cluster's first month can't be told new."),
    *(
        Mark(sign, name + FOLLOWING.get(name, ""), f"{bits} & {bit} > 0", OWN_NOTES.get((name, sign), note))
        for sign, bits, note in DOUBTS
        for name, bit in BITS_OF_MARKS.items()
    ),
    *(
        Mark(sign, f"{name}_year_before", f"{bits}_before & {BITS[name]} > 0", note)
        for sign, bits, note in DOUBTS
        for name in ("core_hours", "gpu_hours", "jobs")
    ),
    Mark(ABOUT, "idle_core_hours", "(too_low | too_high | estimated) & 1 > 0", ESTIMATED),
    *(
        Mark(ABOUT, WAITING, flag, "Waits are estimated from snapshots.")
        for flag in ("is_estimate", "is_waiting_estimate")
    ),
    *(
        Mark(AT_MOST, WAITING, flag, "Waits include holds, dependencies and arrays' limits.")
        for flag in ("is_upper_bound", "is_waiting_upper_bound")
    ),
    Mark(AT_MOST, "entitled_hours", "is_upper_bound", "Capacity is unknown, so no downtime is taken off."),
    Mark(AT_LEAST, "used_pct", "is_upper_bound", "Capacity is unknown, so no downtime is taken off.", beside="owned"),
    Mark(AT_LEAST, f"measured_kwh|estimated_kwh|{EMITTED}", "is_partial", PARTIAL),
    Mark(AT_LEAST, EMITTED, "leaves_out_use", UNPOWERED),
    Mark(AT_LEAST, "estimated_kwh", "has_no_watts", UNPOWERED),
    Mark(AT_MOST, "measured_kwh", "has_excess_energy", TOO_HIGH),
    Mark(ABOUT, EMITTED, "has_excess_energy", ROUGH_ENERGY),
    Mark(ABOUT, f"estimated_kwh|{EMITTED}", "has_estimated_energy", ROUGH_ENERGY),
    Mark(ABOUT, f"measured_kwh|{EMITTED}", "has_shared_energy", ROUGH_ENERGY),
)
FLAGS = tuple(
    sorted({flag for each in DECLARED for flag in (each.condition, each.unless) if flag and flag.isidentifier()})
)


@lru_cache
def marks_of(figure: str, figures: tuple[str, ...]) -> tuple[Mark, ...]:
    """The marks that a figure can get in a report with these figures."""
    return tuple(each for each in DECLARED if re.fullmatch(each.figures, figure) and each.beside in (None, *figures))


@lru_cache
def is_bounded_if_partial(figure: str) -> bool:
    return any((each.sign, each.condition) == (AT_LEAST, "is_partial") for each in marks_of(figure, ()))


def conditions(figures: tuple[str, ...]) -> tuple[tuple[str, tuple[tuple[str, str], ...]], ...]:
    """For reports/rollup/marked.sql: each figure that can be marked, with its signs and when it gets each."""
    found = []
    for figure in figures:
        own = marks_of(figure, figures)
        tests = ((sign, " or ".join(each.test for each in own if each.sign == sign)) for sign in SIGNS)
        found += [(figure, tuple((sign, test) for sign, test in tests if test))] if own else []
    return tuple(found)


@lru_cache(maxsize=4096)
def read_marks(text: str | None) -> Marks:
    return dict(re.findall(rf"(\S+?)([{''.join(SIGNS)}]+)", text or ""))


def signs_of(figure: str, row: Mapping[str, Any]) -> str:
    return read_marks(row.get(MARKS.name)).get(figure, "")


def mark_of_sum(figure: str, rows: Collection[Mapping[str, Any]]) -> str:
    """A sum has the signs of all its parts. A part that lacks the figure, or records, makes it a lower bound."""
    signs = "".join(read_marks(text).get(figure, "") for text in {row.get(MARKS.name) for row in rows})
    is_low = is_bounded_if_partial(figure) and any(_may_have_some(figure, row) for row in rows if row[figure] is None)
    return in_order(signs + AT_LEAST * is_low)


def _may_have_some(figure: str, row: Mapping[str, Any]) -> bool:
    """Whether a row's empty figure is unknown, and not nothing."""
    is_unknown = figure in OF_ALL_ENERGY or (figure in MAY_BE_UNKNOWN and row.get("core_hours"))
    is_of_its_kind = (figure in OF_STORAGE) == (row.get(TIB_MONTHS.name) is not None)
    return bool(is_unknown or (row.get("is_partial") and is_of_its_kind))


def in_order(signs: Collection[str]) -> str:
    return "".join(sign for sign in SIGNS if sign in signs)
