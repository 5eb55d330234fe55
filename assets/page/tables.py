"""The page's own monthly figures, kept so that a new day does not mean reading all of the ledger."""

from dataclasses import replace

from assets import sql
from assets.measures import MEASURES
from assets.reports.monthly import plan_fullness
from assets.reports.tables import UTILIZATION
from assets.site.directory import Site
from assets.storage.builds import Build
from assets.storage.tables import CLUSTER, MONTH, Table, numbers, texts
from assets.usage.tables import GROUP, USAGE

SPLITS = Table(
    "splits",
    "cache",
    "a group's use of one value of a dimension in a month",
    (
        *(MONTH, CLUSTER, GROUP, *texts(dimension="Its name.", value="Its value.")),
        *(*(each.in_reports for each in MEASURES), *numbers(estimated_core_hours="Part of `core_hours`.")),
    ),
)

DAYS = Table(
    "days", "cache", "a cluster on a day, as in `utilization`", (*texts(period="The day."), *UTILIZATION.columns)
)


def plan_splits(site: Site) -> list[Build]:
    return [
        Build(
            SPLITS,
            month,
            sql.views("page/splits"),
            {"usage": site.store.month_file(USAGE, month)},
            inputs=footer["fingerprint"],
            is_by_month=True,
        )
        for month, footer in site.store.footers(USAGE).items()
    ]


def plan_days(site: Site) -> list[Build]:
    dated = ("dated", "select left(period, 7) as month, * from fullness")
    monthly = plan_fullness("cluster", "day", site)
    return [replace(build, table=DAYS, scripts=[*build.scripts, dated], notes={}) for build in monthly]
