"""A finding, which says that something is wrong or missing, and the site's tables that all checks look at."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from corehours.coverage.file_systems import FileSystem, file_systems
from corehours.coverage.of_clusters import ClusterCoverage, coverage
from corehours.engine import database as db
from corehours.engine import sql
from corehours.engine.store import Store
from corehours.months import local_time
from corehours.reports.hours.models import GROUP_HOURS
from corehours.reports.models import RECONCILIATION
from corehours.reports.utilization.models import UTILIZATION
from corehours.runs.feed_stats.stats import Feed, feed_stats
from corehours.site.config import Config
from corehours.site.directory import SiteDirectory
from corehours.tables import Table


class Finding(NamedTuple):
    text: str
    months: tuple[str, ...] = ()
    cluster: str | None = None
    plainly: str = ""  # for the report page, with the way in which the figure errs. Empty if it is not for the page
    is_missing_hours: bool = False  # so a comparison with this period would mislead
    is_acknowledged: bool = False  # it no longer blocks anything, but still bears on the figures
    cause: str = ""  # of the first problem behind it
    problem_id: str = ""


@dataclass(frozen=True)
class Health:
    """A site's built tables at one moment."""

    site: SiteDirectory

    @property
    def store(self) -> Store:
        return self.site.store

    @property
    def config(self) -> Config:
        return self.site.config

    @cached_property
    def feed_stats(self) -> list[Feed]:
        return feed_stats(self.site)

    @cached_property
    def coverage(self) -> dict[str, ClusterCoverage]:
        return coverage(self.site)

    @cached_property
    def file_systems(self) -> dict[str, FileSystem]:
        return file_systems(self.site)

    @cached_property
    def months(self) -> list[db.Row]:
        """For each cluster and month, its utilization and what else the findings look at."""
        return self.fetch(sql.text("health/months"), GROUP_HOURS, UTILIZATION, RECONCILIATION)

    def fetch(self, query: str, *tables: Table, **parameters: object) -> list[db.Row]:
        return self.store.fetch(query, *tables, **parameters)

    def day(self, at: float) -> str:
        local = local_time(at, self.site.zone)
        return f"{local.day} {local:%B %Y}"
