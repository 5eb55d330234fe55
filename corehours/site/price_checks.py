"""Refuses a rate card that could give a job two prices, or none by a slip. The work grows in line with the entries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, groupby

from corehours.months import instant
from corehours.site.power import Power
from corehours.site.prices import Entry, Rate, day_of

Named = frozenset[tuple[str, str]]
Keys = frozenset[str]
Priced = Rate | Power


def refuse_repeats(key: str, entries: Sequence[Entry]) -> None:
    seen = set()
    for entry in entries:
        if (identity := (entry.start, entry.named)) in seen:
            raise ValueError(f"two `{key}` entries have the same `from` and name the same values: {_quote(entry)}")
        seen.add(identity)


def refuse_lapses_and_ties(key: str, rates: Sequence[Priced]) -> None:
    in_force = InForce()
    for _, beginning in groupby(sorted(rates, key=_start), _start):
        new = {rate.named: rate for rate in beginning}
        for named, rate in new.items():
            _refuse_lapse(key, in_force.rates.get(named), rate)
            in_force.put(named, rate)
        for named in new:
            for rival in in_force.rivals(named):
                _refuse_tie(key, in_force, named, rival)


class InForce:
    """The latest entry for each set of values, found by the keys that it names and by any one of its values."""

    def __init__(self) -> None:
        self.rates: dict[Named, Priced] = {}
        self.by_keys: dict[Keys, list[Named]] = defaultdict(list)
        self.by_value: dict[tuple[Keys, tuple[str, str]], list[Named]] = defaultdict(list)

    def put(self, named: Named, rate: Priced) -> None:
        if named not in self.rates:
            self.by_keys[keys := frozenset(dict(named))].append(named)
            for value in named:
                self.by_value[keys, value].append(named)
        self.rates[named] = rate

    def rivals(self, named: Named) -> Iterator[Named]:
        """The other entries that are as specific as this one, and could match the same job."""
        for keys, entries in self.by_keys.items():
            if len(keys) == len(named) and keys != dict(named).keys():
                shared = {value for value in named if value[0] in keys}
                fewest = min((self.by_value[keys, value] for value in shared), key=len, default=entries)
                yield from (other for other in fewest if shared <= other)


def _refuse_lapse(key: str, earlier: Priced | None, later: Priced) -> None:
    for measure in earlier.prices if earlier else ():
        if measure not in later.prices:
            cure = "repeat it, or set it to 0"
            lapse = f"leaves out `{later.key_of(measure)}`, which the one before had"
            raise ValueError(f"the `{key}` entry {_quote(later)} {lapse}; {cure}")


def _refuse_tie(key: str, in_force: InForce, named: Named, rival: Named) -> None:
    one, other, both = in_force.rates[rival], in_force.rates[named], named | rival
    parts = (frozenset(part) for size in range(len(named) + 1, len(both) + 1) for part in combinations(both, size))
    settled = {measure for part in parts if part in in_force.rates for measure in in_force.rates[part].prices}
    for measure, price in one.prices.items():
        if other.prices.get(measure, price) != price and measure not in settled:
            raise ValueError(
                f"the `{key}` entries {_quote(one)} and {_quote(other)} could match one job, and differ in "
                f"`{one.key_of(measure)}`; add an entry that names the values of both"
            )


def _start(entry: Entry) -> float:
    return instant(entry.start, "UTC")


def _quote(entry: Entry) -> str:
    return f"({day_of(entry.start)}{entry.label and ', '}{entry.label})"
