"""What `run` and `status` print."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import Path

from assets.billing.advice import billing_warnings
from assets.errors import UsageError
from assets.exports.selection import Frame, frame_of
from assets.formats import registry
from assets.health.advice import advice
from assets.health.findings import Finding, Health
from assets.months import local_time
from assets.page.writing import page_path
from assets.raw.catalog import SeenFile, Source, open_catalog
from assets.reports.tables import GROUP_HOURS, UTILIZATION
from assets.site.directory import Site
from assets.storage import database as db
from assets.usage.feeds import parsed_feeds
from assets.usage.tables import PROBLEMS
from assets.watch.staleness import staleness
from assets.watch.state import all_attempts, failures
from orchestration.cli.options import write
from orchestration.cli.terminal import show, tell

MOST_GROUPS = 20
MOST_FINDINGS = 8
MOST_SOURCES = 5  # for each cluster and format


def show_run(site: Site) -> bool:
    """Whether there are problems."""
    health = Health(site.store, site.config)
    if used := [row["month"] for row in health.months if row["core_hours"]]:
        database = db.opened({each.name: site.store.month_file(each, used[-1]) for each in (GROUP_HOURS, UTILIZATION)})
        groups = f"select month, cluster, group_name, core_hours, share_pct, is_provisional from {GROUP_HOURS.name}"
        rows = db.fetch(database, f"{groups} order by core_hours desc")
        shown = sorted(rows[:MOST_GROUPS], key=lambda row: row["cluster"])
        write(Frame.of(shown))
        if len(rows) > MOST_GROUPS:
            show(f"{len(rows) - MOST_GROUPS} smaller groups: corehours report group-hours --month {used[-1]}")
        show()
        database.execute("select month, cluster, core_hours, available_core_hours, utilization_pct from utilization")
        write(frame_of(database, "", with_totals=False))
        path = page_path(site.store)
        show()
        show(f"The full report is {path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}")
    _list([*health.gaps(), *health.warnings(), *billing_warnings(site)], "Warning", tell, MOST_FINDINGS)
    _list(advice(health, site.memberships), "Note", tell, MOST_FINDINGS)
    _list(map(Finding, failed := list(failures(site))), "Warning", tell, None)
    return _list_problems(health, tell, most=5) or bool(failed)


def _feeds(site: Site, health: Health) -> list[db.Row]:
    of_capacity = [parsed_feeds(site.store, each).values() for each in registry.formats(registry.OF_CAPACITY)]
    return [
        {
            "cluster": feed.cluster,
            "format": feed.format.name,
            "first_data": feed.period and local_time(feed.period[0], site.zone),
            "last_data": feed.period and local_time(feed.period[1], site.zone),
            **{name: getattr(feed, name) for name in ("read", "kept", "duplicate", "ignored", "rejected")},
        }
        for feed in chain(health.survey.feeds, *of_capacity)
    ]


def _attempts(site: Site) -> list[db.Row]:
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


def _warnings(site: Site, health: Health) -> list[Finding]:
    return [*health.silent(), *health.warnings(), *billing_warnings(site)]


def show_status(site: Site, health: Health, *, everything: bool) -> None:
    if warning := staleness(site):
        tell(warning)
    write(replace(Frame.of(rows := _attempts(site)), main=list(rows[0])))
    show()
    if feeds := _feeds(site, health):
        write(
            replace(Frame.of(feeds), note="Records read = kept + duplicate + ignored + rejected.", main=list(feeds[0]))
        )
        show()
    if sources := _sources(site, None if everything else MOST_SOURCES):
        write(Frame("", names := ["cluster", "format", "source_id", "state", "file"], sources, main=names))
        show()
    most = None if everything else 20
    _list(health.gaps(), "Gap", show, most)
    _list(_warnings(site, health), "Warning", show, most)
    _list(advice(health, site.memberships), "Note", show, most)
    if _list_problems(health, show, most=None if everything else 10):
        show("Replace a cut-off file with the whole one. `corehours forget` a wrong one before you add its correction.")
        show("`corehours acknowledge ID --reason TEXT` clears a problem that you have looked at.")
    elif count := sum(footer["rows"] for footer in site.store.footers(PROBLEMS).values()):
        show(f"All {count:,} problem(s) are acknowledged; see `corehours report problems`.")
    else:
        show("No record was rejected or doubted.")


def show_status_as_json(site: Site, health: Health, troubles: list[str]) -> None:
    try:
        warnings = [finding.text for finding in _warnings(site, health)]
        notes = [finding.text for finding in advice(health, site.memberships)]
    except UsageError as error:  # a monitor needs its answer most when a sheet is broken
        warnings, notes, troubles = [], [], [*troubles, str(error)]
    state = {
        "is_ok": not troubles,
        "troubles": troubles,
        "is_stale": staleness(site) is not None,
        "work": _attempts(site),
        "feeds": _feeds(site, health),
        "gaps": [finding.text for finding in health.gaps()],
        "warnings": warnings,
        "notes": notes,
        "problems": [
            {name: value for name, value in row.items() if not name.startswith("all_")} for row in health.problems(None)
        ],
    }
    print(json.dumps(state, indent=2, default=datetime.isoformat))


def _sources(site: Site, most: int | None) -> list[Sequence[object]]:
    present: dict[str | None, list[SeenFile]] = defaultdict(list)
    by_feed: dict[tuple[str, str], list[Source]] = defaultdict(list)
    with open_catalog(site.archive) as catalog:
        for seen in catalog.seen_files("is_present and problem is null"):
            present[seen.source_id].append(seen)
        for source in catalog.sources():
            by_feed[source.cluster, source.format].append(source)
    rows: list[Sequence[object]] = []
    for feed, sources in sorted(by_feed.items()):
        shown = [
            each
            for place, each in enumerate(sources)
            if not most or place >= len(sources) - most or each.forgotten_head
        ]
        for source in shown:
            paths = [seen.path for seen in present[source.id] if (site.root / seen.path).exists()]
            state = ("on disk" if paths else "archived only") + (", forgotten" if source.forgotten_head else "")
            rows.append((*feed, source.id, state, ", ".join(paths) or source.file))
        if len(shown) < len(sources):
            rows.append((*feed, "", "", f"and {len(sources) - len(shown):,} earlier; --all lists them"))
    return rows


def _list(findings: Iterable[Finding], label: str, say: Callable[[str], None], most: int | None) -> None:
    texts = [finding.text.replace("\n", " ") for finding in findings]
    shown = texts[-most:] if most else texts
    for text in shown:
        say(f"{label}: {text}")
    if len(shown) < len(texts):
        say(f"{label}: {len(texts) - len(shown)} more; `corehours status --all` lists them")


def _list_problems(health: Health, say: Callable[[str], None], most: int | None) -> bool:
    worst = health.problems(most)
    if worst:
        say(
            "Problems: {all_rejected:,} rejected, {all_warnings:,} doubted; see `corehours report problems`".format(
                **worst[0]
            )
        )
    for row in worst:
        place = row["source_file"] + (f", line {row['source_line']}" if row["source_line"] else "")
        hours = f", {row['core_hours']:,.1f} core-hours in all" if row["core_hours"] else ""
        alike = f" (and {row['count'] - 1:,} like it{hours})" if row["count"] > 1 else ""
        say(f"  {row['severity']} {row['problem_id']}: {place}: {row['message']}{alike}".replace("\n", " "))
    return bool(worst)
