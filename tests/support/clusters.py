"""One site for a module's cases, for rules in which the archive, coverage, capacity and reports meet."""

import atexit
import re
import shutil
import tempfile
import tomllib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import pytest

from corehours.archive import segments
from corehours.archive.ingest import ingest
from corehours.engine import database as db
from corehours.engine.workers import no_progress
from corehours.health.findings import Health
from corehours.health.readiness import objections
from corehours.output.tables import all_tables
from corehours.runs.feed_stats.stats import feed_stats
from corehours.site.config import Config
from tests.support.sharing import Case, configuration, offer_by_cluster
from tests.support.sites import TrialSite


@dataclass(frozen=True)
class Cluster(Case):
    later: dict = field(default_factory=dict, repr=False)  # files that arrive when the others have been parsed

    def hours(self):
        """Core-hours by month and group."""
        rows = self.rows("select month, group_name, core_hours from group_hours where core_hours <> 0")
        return {(month, group): hours for month, group, hours in rows}

    def counts(self):
        (feed,) = (each for each in feed_stats(self.shared.site.site) if each.cluster == self.name)
        return {name: getattr(feed, name) for name in ("read", "kept", "duplicate", "ignored", "rejected")}

    def findings(self, check, settings=""):
        """What one of the checks in `corehours.health` says of this cluster, perhaps with more settings of the site."""
        site = self.shared.site.site
        site.config = Config.model_validate(tomllib.loads(f"{site.config_file.read_text()}\n{settings}"))
        found = check(Health(site))
        return [each for each in found if each.cluster == self.name or each.text.startswith(f"{self.name}:")]

    def objections(self, month):
        """The reasons not to close the month that name this cluster."""
        return [each for each in objections(self.shared.site.site, month) if re.search(rf"\b{self.name}\b", each)]

    def command(self, *arguments, status=0):
        return self.shared.site.command(*arguments, "--cluster", self.name, status=status)

    def records(self, *arguments):
        return self.shared.site.records(*arguments, "--cluster", self.name)


class SharedSite:
    """A module's cases. Tests only read it: one that changes a site, or asks about all of one, needs its own."""

    def __init__(self, zone="UTC", settings="", sheets=None):
        self.zone, self.settings, self.sheets = zone, settings, sheets or {}
        self.cases, self._offered = [], set()

    def of(self, *files, settings="", name=None, **options):
        """A cluster with these files, each given as `{"FORMAT/NAME": content}`."""
        joined = {path: content for each in files for path, content in each.items()}
        self.cases.append(Cluster(self, name or f"c{len(self.cases)}", joined, settings, **options))
        return self.cases[-1]

    def given(self, *files, **options):
        """Gives a test the `cluster` that has these files."""
        return pytest.mark.parametrize("cluster", [self.of(*files, **options)])

    @cached_property
    def site(self):
        self.cases = tuple(self.cases)  # one that is declared later would have no rows
        site = TrialSite(Path(tempfile.mkdtemp(prefix="corehours-test-")))
        atexit.register(shutil.rmtree, site.root)
        site.write("corehours.toml", configuration(self.zone, self.cases, self.settings))
        for name, text in self.sheets.items():
            site.write(name, text)
        for size in {each.segment_bytes for each in self.cases}:
            for each in (each for each in self.cases if each.segment_bytes == size):
                write_cluster(site, each.name, each.files)
            with patch.object(segments, "SEGMENT_BYTES", size):
                ingest(site.site, no_progress)
        site.read()
        for each in self.cases:
            write_cluster(site, each.name, each.later)
        return site.read()

    def database(self, sql):
        for table in all_tables():
            if table.name in sql and table.name not in self._offered:
                db.offer(self._database, {f"all_{table.name}": self.site.site.store.files(table)})
                offer_by_cluster(self._database, table.name, f"all_{table.name}")
                self._offered.add(table.name)
        return self._database

    @cached_property
    def _database(self):
        return db.connect(self.zone)


def write_cluster(site, cluster, files):
    for path, content in files.items():
        site.write(f"raw/{cluster}/{path}", content)
