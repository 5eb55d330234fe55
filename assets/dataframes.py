"""Gives a team's own asset one of the site's tables as a pandas DataFrame, through `AssetIn`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import dagster as dg

from corehours.assets.location import Location
from corehours.engine import database as db
from corehours.engine.database import Files
from corehours.site.directory import SiteDirectory

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class TableLoader(dg.IOManager):
    location: Location

    def load_input(self, context: dg.InputContext) -> "pd.DataFrame":
        """The rows of the months that the asset depends on. An unpartitioned asset gets every row."""
        site, table = SiteDirectory.open(self.location.root), self.location.assets[context.asset_key.path[-1]].table
        assert table
        paths = site.store.files(table).paths
        if not paths:  # even a table with no rows has a file
            raise dg.Failure(f"{table.name} has not been built in {site.root}; materialize it first")
        if table.is_monthly and not _wants_every_month(context):
            paths = [path for path in paths if path.stem in context.asset_partition_keys]
        with db.opened({table.name: Files(table, paths)}, site.zone) as database:
            return database.table(table.name).df()

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        raise dg.Failure("only corehours writes a site's tables")


def _wants_every_month(context: dg.InputContext) -> bool:
    """Whether the asset is unpartitioned. It then gets months that Dagster has no partition for yet, too."""
    return len(context.asset_partition_keys) == context.asset_partitions_def.get_num_partitions()
