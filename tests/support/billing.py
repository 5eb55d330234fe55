"""Settings for billing, and the bills that they give for a few rows of `usage`, in memory."""

import re
from dataclasses import replace
from datetime import date
from decimal import Decimal

from corehours.billing.allocation_credits.balances import Balances
from corehours.billing.allocation_credits.draws import DRAWS, rows_of_draws
from corehours.billing.allocation_credits.models import ALLOCATION_USE, DAILY_DRAWS
from corehours.billing.charges.models import CHARGE_LINES, CHARGES, JOURNAL
from corehours.billing.covered_use.models import COVERED_USE
from corehours.billing.daily_group_costs.models import DAILY_GROUP_COSTS
from corehours.billing.inputs import BillingInputs
from corehours.billing.owner_shares.models import Entitlements
from corehours.billing.prices.models import PRICED
from corehours.billing.prices.pieces import PIECE
from corehours.engine import database as db
from corehours.engine import plans
from corehours.engine.inputs import Given
from corehours.health.billing import billing_warnings
from corehours.ledger.usage.models import USAGE
from corehours.months import HOUR
from corehours.reports.hours.models import GROUP_HOURS
from scripts.invented import at

YEAR = "2024-01-01,2024-12-31"
ALLOCATIONS = "group,name,from,to,amount,unit,cluster,covers,renews,gpu_type\n"
TABLES = {
    each.name: each
    for each in (
        PIECE,
        PRICED,
        DAILY_GROUP_COSTS,
        DRAWS,
        DAILY_DRAWS,
        ALLOCATION_USE,
        COVERED_USE,
        GROUP_HOURS,
        CHARGES,
        CHARGE_LINES,
        JOURNAL,
    )
}


def card(*rates, factors=(), more=""):
    """The settings of the cluster `birch`. An entry holds from the start of 2024, unless it says otherwise."""

    def listed(entries):
        return ", ".join(f"{{ {'' if 'from' in each else 'from = 2024-01-01, '}{each} }}" for each in entries)

    return f'currency = "EUR"\n[clusters.birch]\nrates = [{listed(rates)}]\nfactors = [{listed(factors)}]\n{more}'


def granted(site, *rows, rates=("core_hour = 1, gpu_hour = 10",), **settings):
    site.write("corehours.toml", card(*rates, **settings))
    site.write("allocations.csv", ALLOCATIONS + "\n".join(rows))
    return site


def warnings(site):
    return "\n".join(finding.text for finding in billing_warnings(site.health))


def totals(site, table, keys):
    return site.rows(f"select {keys}, sum(amount) from {table} group by all having sum(amount) <> 0 order by all")


def cells_of(page):
    """The text of each row of a page's tables."""
    return [re.sub(r"\s+", " ", re.sub("<[^>]+>", " ", row)).strip() for row in re.findall(r"(?s)<tr.*?</tr>", page)]


def used(start="2024-03-01", hours=10, cores=2, gpus=0, group="orchid", **columns):
    """A row of `usage` on `birch`, which must lie within one month. Times are in UTC."""
    whose = {"cluster": "birch", "group_name": group, "queue": "main", "qos": "normal"}
    when = {"month": start[:7], "started_at": at(start), "ended_at": at(start) + hours * HOUR}
    return whose | when | {"core_seconds": cores * hours * HOUR, "gpu_seconds": gpus * hours * HOUR} | columns


class Bills:
    """Runs billing's models on rows of `usage`, as far as a query needs them. The site has only its settings."""

    def __init__(self, site, *usage, group_hours=()):
        self.site, self.months = site.site, sorted({row["month"] for row in usage})
        numbered = [
            {"job_id": str(number), "source_segment": 1, "source_line": number} | row
            for number, row in enumerate(usage, start=1)
        ]
        self._found = {USAGE.name: numbered, GROUP_HOURS.name: group_hours}

    def rows(self, sql):
        with self._opened(*TABLES.keys() & re.findall(r"\w+", sql)) as database:
            return database.execute(sql).fetchall()

    def _opened(self, *names):
        return db.opened({name: db.Rows(TABLES[name].types, self._values(name)) for name in names})

    def _values(self, name):
        model = TABLES[name]
        if name not in self._found and model is DRAWS:
            self._found[name] = self._draws()
        elif name not in self._found:
            recipe = model.variants[0] if model is DAILY_GROUP_COSTS else model  # the one that knows costs
            recipe = replace(recipe, reads=tuple(map(self._in_memory, recipe.inputs)))
            with plans.opened(recipe, self.site, self.months, model) as database:
                self._found[name] = db.fetch(database, f"from {recipe.scripts[-1].view}")
        return [[_as_given(row.get(column)) for column in model.names] for row in self._found[name]]

    def _in_memory(self, view):
        if view.name not in TABLES:
            return view
        return Given(view.name, TABLES[view.name].types, lambda site, months: self._values(view.name))

    def _draws(self):
        with self._opened(DAILY_GROUP_COSTS.name, PRICED.name) as database:
            by_month = rows_of_draws(BillingInputs(self.site), Balances(Entitlements(self.site)), database)
            return [row for _, rows in by_month for row in rows]


def _as_given(value):
    return str(value) if isinstance(value, Decimal | date) or (isinstance(value, int) and abs(value) > 2**53) else value
