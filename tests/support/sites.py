"""A site to try things on, and a way to read bytes without one."""

import io
import json
import shutil
import subprocess
import sys
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from corehours.archive.catalog import Segment
from corehours.billing.closing.close import close
from corehours.cli.app import invoke
from corehours.engine.store import Store
from corehours.engine.workers import Workers
from corehours.formats import registry
from corehours.graph import BY_NAME, PAGE, STAGES
from corehours.health.findings import Health
from corehours.health.readiness import objections
from corehours.monitoring.attempts import RUN, attempt
from corehours.monitoring.recording import recorded
from corehours.output.tables import open_tables
from corehours.parsed.segments import parse
from corehours.refresh import Refresh, prepare
from corehours.reports.models import REPORTS
from corehours.runs.feed_stats.stats import feed_stats
from corehours.site.directory import SiteDirectory
from scripts.invented import Job, at, log

TESTS = Path(__file__).parents[1]
CASES = TESTS / "cases"
REAL = TESTS / "real"

READ_AT = 1_800_000_000
LSF_LOG = "raw/hydra/lsf_acct/lsb.acct"
COMPARABLE = [table.name for table in REPORTS]
FOR_THE_PAGE = {PAGE.name, "daily_utilization"}
READING_COMMANDS = ("report", "explain", "query", "status", "statement", "quote", "page")
ONE_WORKER = Workers(ThreadPoolExecutor(1), 1)

Printed = namedtuple("Printed", "out err")


def parse_bytes(format_name, data, zone="UTC", stamp="", header=b"", is_open=False, columns=()):
    """What parsing makes of these bytes as a file's first segment: `.records`, `.problems` and `.summary`."""
    registry.load(format_name)
    segment = Segment(1, "c", format_name, stamp, 0, "", len(data), is_open, 1, 0, b"", READ_AT, "id", "file", "", 0, 0)
    return parse(segment, data, header, zone, "key", dict(columns))


@dataclass(frozen=True)
class BuiltOnDemand(Store):
    """A store that brings a table up to date when it is first asked for."""

    refresh: Refresh = field(compare=False)

    def folder(self, table):
        if table.name in BY_NAME and table.name not in self.refresh.done:
            self.refresh.build(table.name)
        return super().folder(table)


class TrialSite:
    """A site on disk. There are three ways to build one, the cheapest first.

    `read` archives and parses the extracts. A question then builds the tables that it reads, and no others.
    `run` builds every stage, by the functions that Dagster's steps call.
    `command("run")` is the command itself, with Dagster, as is every command that changes a site.
    """

    def __init__(self, root):
        self.root, self._refresh = root, None
        root.mkdir(parents=True, exist_ok=True)

    @property
    def site(self):
        site = SiteDirectory.open(self.root)
        if self._refresh:
            site.store = BuiltOnDemand(site.root, self._refresh)
        return site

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

    @property
    def health(self):
        return Health(self.site)

    def read(self, workers=ONE_WORKER):
        site = SiteDirectory.open(self.root)
        prepare(site)
        self._refresh = Refresh(site, workers)
        return self.build(*registry.NAMES)

    def build(self, *names):
        """Only after `read`. Otherwise a question is answered from what is stored."""
        if self._refresh:
            self._refresh.build(*BY_NAME.keys() & {*names})
        return self

    def run(self, workers=ONE_WORKER):
        """Leaves the site up to date, so that `command("run")` only prints its summary, and starts no Dagster."""
        self._refresh = None
        site = self.site
        with site.lock(print), attempt(site, RUN):
            prepare(site)
            (self.root / "dagster").mkdir(exist_ok=True)
            refresh = Refresh(site, workers)
            with recorded(refresh, "none"):
                for stage in STAGES:
                    list(refresh.build_stage(stage))
        return self

    def objections(self, month):
        """Why the month is not ready to close."""
        return list(objections(self.read().site, month))

    def close(self, month):
        """Freezes the month, ready or not."""
        close(self.read().site, month, "a trial", reasons=[])
        return self.read()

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

    def tables(self, names=COMPARABLE):
        """Every row of every report, to compare one site or one moment with another."""
        with open_tables(self.site, " ".join(names)) as database:
            return {name: database.execute(f"from {name} order by all").fetchall() for name in names}

    def versions(self, *folders):
        """Changes for a file when it is written again."""
        self.build(*(Path(folder).name for folder in folders))
        files = [path for folder in folders for path in (self.root / folder).rglob("*") if path.is_file()]
        return {str(path.relative_to(self.root)): (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}

    def counts(self):
        (feed,) = feed_stats(self.site)
        return {name: getattr(feed, name) for name in ("read", "kept", "duplicate", "ignored", "rejected")}

    def command(self, *arguments, status=0):
        """Runs `corehours` in this process, and returns what it printed."""
        if arguments[0] == "report" and (name := arguments[1].replace("-", "_")) in BY_NAME:
            self.build(name, "group_hours", "utilization", "accounts")
        elif arguments[0] in READING_COMMANDS:
            self.build(*BY_NAME.keys() - FOR_THE_PAGE)
        else:
            self._refresh = None
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", newline=""), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as exited:
            invoke([*map(str, arguments), "--data", str(self.root)])
        out.flush()
        printed = Printed(out.buffer.getvalue().decode(errors="backslashreplace"), err.getvalue())
        assert (exited.value.code or 0) == status, printed
        return printed

    def records(self, *arguments):
        return json.loads(self.command(*arguments, "--format", "json").out)

    def start(self, *arguments, before=""):
        """Starts `corehours` as a process of its own, after some Python that sets a scene."""
        code = f"{before}\nfrom corehours.cli.app import main\nmain()"
        command = [sys.executable, "-c", code, *arguments, "--data", str(self.root)]
        return subprocess.Popen(command, cwd=TESTS.parent, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def job(number, started, hours=1, **details):
    """An invented job, on one core for `orchid` unless told otherwise. Times are in UTC."""
    begins = at(started)
    return Job(number, "wren", "orchid", begins - 60, begins, begins + round(hours * 3600))._replace(**details)


def random_jobs(rng, count, first="2024-01-20", days=60):
    jobs = []
    for number in range(1, count + 1):
        started, cores = at(first) + rng.randrange(days * 86400), rng.choice([1, 2, 8, 40, 128])
        wall = rng.choice([0, 59, 3600, rng.randrange(20 * 86400)])
        names = (f"user{rng.randrange(5)}", f"group{rng.randrange(3)}")
        times = (started - rng.randrange(9000), started * (rng.random() > 0.1), started + wall)
        jobs.append(
            Job(number, *names, *times, cores, rng.choice(["short", "long"]), wall * cores // 2, rng.random() < 0.2)
        )
    return sorted(jobs, key=lambda each: each.ended)


def lsf(*jobs):
    return log("lsf_acct", jobs)
