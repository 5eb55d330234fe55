"""A site to try things on, and a way to read bytes without one."""

import shutil
from pathlib import Path

from assets.formats import registry
from assets.parsed.segments import parse
from assets.pipeline import refresh
from assets.query import open_tables
from assets.raw.catalog import Segment
from assets.site.directory import Site
from assets.storage.workers import local_workers

TESTS = Path(__file__).parents[1]
CASES = TESTS / "cases"
REAL = TESTS / "real"

READ_AT = 1_800_000_000


def parse_bytes(format_name, data, zone="UTC", stamp="", header=b"", is_open=False):
    """What parsing makes of these bytes as a file's first segment: `.records`, `.problems` and `.summary`."""
    registry.load(format_name)
    segment = Segment(1, "c", format_name, stamp, 0, "", len(data), is_open, 1, 0, b"", READ_AT, "id", "file", "", 0, 0)
    return parse(segment, data, header, zone, "key")


class TrialSite:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    @property
    def site(self):
        return Site.open(self.root)

    def copy_case(self, name):
        shutil.copytree(CASES / name, self.root, dirs_exist_ok=True)
        return self

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def append(self, name, content):
        with (self.root / name).open("ab") as file:
            file.write(content.encode() if isinstance(content, str) else content)

    def run(self):
        with local_workers(2) as workers:
            refresh(self.site, workers)
        return self

    def rows(self, sql):
        with open_tables(self.site, sql) as database:
            return database.execute(sql).fetchall()

    def value(self, sql):
        ((value,),) = self.rows(sql)
        return value

    def hours(self):
        """Core-hours by month, cluster and group."""
        rows = self.rows("select month, cluster, group_name, core_hours from group_hours where core_hours <> 0")
        return {row[:3]: row[3] for row in rows}

    def problems(self):
        return self.rows("select severity, source_line, message from problems order by source_file, source_line")
