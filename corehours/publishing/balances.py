"""Works out what a group's `balance.json` holds: its use in the latest month, each user's part, and its allocations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from corehours.billing.budgets.models import BUDGETS
from corehours.engine.database import Row
from corehours.marks import AT_LEAST, AT_MOST, in_order, signs_of
from corehours.measures import CORE_HOURS, GPU_HOURS, MEASURES, SERVICE_UNITS
from corehours.pages.figures import Data
from corehours.publishing.rows import latest_month, rows_of
from corehours.reports.cluster_months.models import CLUSTER_MONTHS
from corehours.reports.hours.models import GROUP_HOURS, USER_HOURS
from corehours.reports.storage.models import STORAGE
from corehours.site.directory import SiteDirectory

ALWAYS_SHOWN = (CORE_HOURS.name, GPU_HOURS.name, SERVICE_UNITS.name)  # others, if an allocation is counted in them
OF_AN_ALLOCATION = (
    *("name", "cluster", "unit", "granted", "used", "remaining"),
    *("starts_on", "ends_on", "runs_out_on", "covers", "marks"),
)


@dataclass
class Balances:
    site: SiteDirectory

    @cached_property
    def _hours(self) -> Mapping[str, list[Row]]:
        return _by_group(rows_of(self.site, GROUP_HOURS))

    @cached_property
    def _user_hours(self) -> Mapping[str, list[Row]]:
        return _by_group(rows_of(self.site, USER_HOURS))

    @cached_property
    def _storage(self) -> Mapping[str, list[Row]]:
        return _by_group(rows_of(self.site, STORAGE))

    @cached_property
    def _budgets(self) -> Mapping[str, list[Row]]:
        """A group that has left those who share an allocation can no longer draw on it."""
        found = _by_group(row for row in rows_of(self.site, BUDGETS) if not row["has_ended"])
        return {group: [row for row in own if group in row["members"]] for group, own in found.items()}

    @cached_property
    def _month(self) -> str:
        return latest_month(self.site)

    @cached_property
    def _missing(self) -> dict[str, str]:
        """What each cluster's records lack in the month, in words."""
        rows = self.site.store.rows(CLUSTER_MONTHS)
        return {row["cluster"]: row["missing"] for row in rows if row["month"] == self._month and row["missing"]}

    def of(self, group: str, page: Data | None) -> dict[str, Any]:
        """A group's balance, which tells nothing of other groups. One that has no hours or budgets has no page."""
        budgets = self._budgets.get(group, [])
        units = [each.name for each in MEASURES if each.name in (*ALWAYS_SHOWN, *(row["unit"] for row in budgets))]
        return {
            "group": group,
            "month": self._month,
            "currency": self.site.config.currency,
            "use": [
                _use(row, unit, [each for each in self._user_hours[group] if each["cluster"] == row["cluster"]])
                for row in self._hours[group]
                for unit in units
                if row[unit] or unit == CORE_HOURS.name
            ]
            + [_use(row, "tib_months", []) for row in self._storage[group]],
            "allocations": [
                {name: row[name] for name in OF_AN_ALLOCATION} | {"is_shared": bool(row["shared_by"])}
                for row in budgets
            ],
            "notes": list(dict.fromkeys(self._notes(budgets, page))),
        }

    def _notes(self, budgets: Sequence[Row], page: Data | None) -> Iterator[str]:
        if page:
            yield from (each["text"] for each in page["caveats"] if self._month in each["months"])
            clusters = sorted({each["cluster"] for each in page["states"]} & self._missing.keys())
            yield from (f"{self._missing[name]}." for name in clusters)
        yield from (f"{row['missing_records']}." for row in budgets if row["missing_records"])


def _by_group(rows: Iterable[Row]) -> Mapping[str, list[Row]]:
    found = defaultdict(list)
    for row in rows:
        for group in row.get("shared_by") or [row["group_name"]]:
            found[group].append(row)
    return found


def _use(hours: Row, unit: str, of_users: Sequence[Row]) -> dict[str, Any]:
    """A group's use of one measure on one cluster. Use whose records name no user may be anyone's."""
    named = [row for row in of_users if row["user_name"] is not None]
    doubt = AT_LEAST if any(row[unit] for row in of_users if row["user_name"] is None) else ""
    signs = signs_of(unit, hours)
    return {
        "cluster": hours["cluster"],
        "unit": unit,
        "of_group": {"amount": hours[unit], "signs": signs},
        "of_users": {
            row["user_name"]: {"amount": row[unit], "signs": in_order(signs_of(unit, row) + doubt)}
            for row in named
            if row[unit] is not None or unit != GPU_HOURS.name  # a job with no GPU-hours had no GPUs
        },
        "of_others": {"amount": 0.0 if named else None, "signs": in_order(signs.replace(AT_MOST, "") + doubt)},
    }
