"""What `status` prints."""

import json
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from itertools import chain

from corehours.archive.catalog import SeenFile, Source, open_catalog
from corehours.cli.finding_lines import finding_lines, problem_lines
from corehours.cli.options import write
from corehours.cli.terminal import show, tell
from corehours.coverage.models import COVERAGE
from corehours.engine import database as db
from corehours.errors import UsageError
from corehours.formats import registry
from corehours.health import verdicts
from corehours.health.advice import advice
from corehours.health.billing import billing_warnings
from corehours.health.feeds import gaps, holes, silent
from corehours.health.findings import Finding, Health
from corehours.health.problems import worst_problems
from corehours.ledger.problems.models import PROBLEMS
from corehours.monitoring.attempts import all_attempts
from corehours.monitoring.staleness import staleness
from corehours.months import local_time
from corehours.output.frame import Frame
from corehours.runs.feed_stats.stats import parsed_feeds
from corehours.site.directory import SiteDirectory

MOST_SOURCES = 5  # for each cluster and format
MOST_STRETCHES = 10  # likewise


def _feeds(site: SiteDirectory, health: Health) -> list[db.Row]:
    without_spans = [parsed_feeds(site.store, name, {}) for name in registry.OF_CAPACITY + registry.OF_STORAGE]
    return [
        {
            "cluster": feed.cluster,
            "format": feed.format.name,
            "first_data": feed.period and local_time(feed.period[0], site.zone),
            "last_data": feed.period and local_time(feed.period[1], site.zone),
            **{name: getattr(feed, name) for name in ("read", "kept", "duplicate", "ignored", "rejected")},
        }
        for feed in chain(health.feed_stats, *without_spans)
    ]


def _coverage(site: SiteDirectory, most: int | None) -> list[db.Row]:
    """The latest stretches of each feed."""
    by_feed = defaultdict(list)
    for row in site.store.rows(COVERAGE):
        since, until = (local_time(int(row[name]), site.zone) for name in ("started_at", "ended_at"))
        feed = {"cluster": row["cluster"], "format": row["format"]}
        by_feed[row["cluster"], row["format"]].append(feed | {"covered_from": since, "covered_to": until})
    return [row for rows in by_feed.values() for row in rows[-(most or len(rows)) :]]


def _attempts(site: SiteDirectory) -> list[db.Row]:
    return [
        {
            "work": name,
            "state": "failing" if each.is_failing else "good" if each.succeeded_at else "never run",
            "succeeded_at": each.succeeded_at and local_time(int(each.succeeded_at), site.zone),
            "failed_at": each.failed_at and local_time(int(each.failed_at), site.zone),
            "failure": each.failure,
        }
        for name, each in all_attempts(site).items()
    ]


def _warnings(health: Health) -> list[Finding]:
    return [*silent(health), *verdicts.warnings(health), *billing_warnings(health)]


def show_status(health: Health, *, everything: bool) -> None:
    site = health.site
    if warning := staleness(site):
        tell(warning)
    tables = (
        (_attempts(site), ""),
        (_feeds(site, health), "Records read = kept + duplicate + ignored + rejected."),
        (_coverage(site, None if everything else MOST_STRETCHES), ""),
        (_sources(site, None if everything else MOST_SOURCES), ""),
    )
    for rows, note in (table for table in tables if table[0]):
        write(replace(Frame.of(rows), note=note, main=list(rows[0])))
        show()
    most = None if everything else 20
    problems = problem_lines(health, None if everything else 10)
    for line in finding_lines(holes(health), "Missing", None):
        show(line)
    for findings, label in ((gaps(health), "Missing"), (_warnings(health), "Warning"), (advice(health), "Note")):
        for line in finding_lines(findings, label, most):
            show(line)
    for line in problems:
        show(line)
    if problems:
        show("Replace a cut-off file with the whole one. `corehours forget` a wrong one before you add its correction.")
        show("`corehours acknowledge ID --reason TEXT` clears a problem that you have looked at.")
    elif count := sum(footer.rows for footer in site.store.footers(PROBLEMS).values()):
        show(f"All {count:,} problem(s) are acknowledged; see `corehours report problems`.")
    else:
        show("No record was rejected or doubted.")


def show_status_as_json(health: Health, troubles: list[str]) -> None:
    site = health.site
    try:
        warnings = [finding.text for finding in _warnings(health)]
        notes = [finding.text for finding in advice(health)]
    except UsageError as error:  # a monitor needs its answer most when a sheet is broken
        warnings, notes, troubles = [], [], [*troubles, str(error)]
    state = {
        "is_ok": not troubles,
        "troubles": troubles,
        "is_stale": staleness(site) is not None,
        "work": _attempts(site),
        "feeds": _feeds(site, health),
        "coverage": _coverage(site, None),
        "gaps": [finding.text for finding in (*holes(health), *gaps(health))],
        "warnings": warnings,
        "notes": notes,
        "problems": [
            {name: value for name, value in row.items() if not name.startswith("all_")}
            for row in worst_problems(health, None)
        ],
    }
    print(json.dumps(state, indent=2, default=datetime.isoformat))


def _sources(site: SiteDirectory, most: int | None) -> list[db.Row]:
    present: dict[str | None, list[SeenFile]] = defaultdict(list)
    by_feed: dict[tuple[str, str], list[Source]] = defaultdict(list)
    with open_catalog(site.archive) as catalog:
        for seen in catalog.seen_files("is_present and problem is null"):
            present[seen.source_id].append(seen)
        for source in catalog.sources():
            by_feed[source.cluster, source.format].append(source)
    rows = []
    for feed, sources in sorted(by_feed.items()):
        latest = sources[-(most or len(sources)) :]
        shown = [each for each in sources[: -len(latest)] if each.forgotten_head] + latest
        for source in shown:
            paths = [seen.path for seen in present[source.id] if (site.root / seen.path).exists()]
            state = ("on disk" if paths else "archived only") + (", forgotten" if source.forgotten_head else "")
            rows.append((*feed, source.id, state, ", ".join(paths) or source.file))
        if len(shown) < len(sources):
            rows.append((*feed, "", "", f"and {len(sources) - len(shown):,} earlier; --all lists them"))
    return [dict(zip(("cluster", "format", "source_id", "state", "file"), row, strict=True)) for row in rows]
