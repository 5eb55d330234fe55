"""Whether each file system's readings lack days, name a group, and count every byte once."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeVar

from corehours.archive.catalog import acknowledged_in
from corehours.coverage.file_systems import Unread, unread_days
from corehours.engine import sql
from corehours.engine.files import fingerprint
from corehours.health.accounts import COUNTED_TWICE
from corehours.health.findings import Finding, Health
from corehours.ledger.storage.absences import OWNER_DAYS, Absence, stored_absences
from corehours.ledger.storage.shared_readings import Shared, stored_shared
from corehours.months import first_and_last_day
from corehours.reports.storage.models import STORAGE
from corehours.site.spelling import shortened

Doubt = TypeVar("Doubt", Absence, Shared)


def holes(health: Health) -> Iterator[Finding]:
    """A finding for each time before or between a file system's readings for which none stands."""
    return _unacknowledged(health, (_of_hole(each) for each in unread_days(health.site) if not each.is_growing))


def silent(health: Health) -> Iterator[Finding]:
    """A finding for each file system whose latest reading no longer stands."""
    return _unacknowledged(health, (_of_hole(each) for each in unread_days(health.site) if each.is_growing))


def _of_hole(hole: Unread) -> Finding:
    adding = f"If you kept some: corehours add FILE --cluster {shlex.quote(hole.cluster)}"
    accept = "If it is retired" if hole.is_growing else "To leave those days unbilled"
    text = f"{hole.in_words}. {adding}. {accept}: corehours acknowledge {hole.id} --reason TEXT"
    return Finding(text, hole.months, hole.cluster, f"{hole.in_words}.", problem_id=hole.id)


def unfinished(health: Health, month: str) -> Iterator[Finding]:
    for name, each in health.file_systems.items():
        if month in each.months and first_and_last_day(month)[1] >= each.today:
            yield Finding(f"{name} is provisional: the month is not over", (month,), name)


def unassigned(health: Health) -> Iterator[Finding]:
    query = "from storage where group_name = 'unassigned' and (tib_months > 0 or quota_tib_months > 0) order by all"
    for row in health.fetch(query, STORAGE) if health.file_systems else ():
        fact = "{cluster} {month}: {tib_months:,.2f} TiB-months are unassigned".format(**row)
        yield Finding(f"{fact}; list their users in users.csv", (row["month"],), row["cluster"])


def mixed(health: Health) -> Iterator[Finding]:
    """A finding for each cluster that adds up several file systems. They may be one that has two names."""
    found = []
    for row in health.fetch(sql.text("health/mixed_file_systems"), OWNER_DAYS) if health.file_systems else ():
        problem_id = fingerprint(row["cluster"], row["names"])[:10]
        fact = f"{row['cluster']} adds up the file systems {', '.join(row['names'])}"
        cure = f"give each a cluster of its own, or if that is meant: corehours acknowledge {problem_id} --reason TEXT"
        found.append(Finding(f"{fact}; {cure}", tuple(row["months"]), row["cluster"], problem_id=problem_id))
    return _unacknowledged(health, found)


def assumptions(health: Health) -> Iterator[Finding]:
    """A finding for each name, or lack of one, that is taken to stand for another."""
    found = []
    for name, file_system in health.file_systems.items():
        for each, months in file_system.assumed.items():
            cure = (
                f"if they are two, give each a cluster of its own; else: corehours acknowledge {each.id} --reason TEXT"
            )
            found.append(
                Finding(f"{each.in_words}; {cure}", tuple(months), name, f"{each.in_words}.", problem_id=each.id)
            )
    return _unacknowledged(health, found)


def absences(health: Health) -> Iterator[Finding]:
    """A finding for each time in which a file system's readings lack owners."""
    found = []
    for each, months in _with_months(stored_absences(health.store)):
        cure = f"add their readings, or if they held nothing: corehours acknowledge {each.id} --reason TEXT"
        text, plainly = f"{each.in_words} of {shortened(each.groups)}; {cure}", f"S{each.in_words[1:]}."
        found.append(Finding(text, months, each.cluster, plainly, problem_id=each.id))
    return _unacknowledged(health, found)


def shared(health: Health) -> Iterator[Finding]:
    for each, months in _with_months(stored_shared(health.site) if health.file_systems else ()):
        fact = f"{each.one} and {each.other} count the same readings"
        text = f"{fact}; {COUNTED_TWICE}; if one is a mirror: corehours acknowledge {each.id} --reason TEXT"
        yield Finding(text, months, None, f"{fact}, so storage is too high.", problem_id=each.id)


def _with_months(rows: Iterable[Doubt]) -> Iterator[tuple[Doubt, tuple[str, ...]]]:
    """One row for each id, with the months of all that have it."""
    by_id = defaultdict(list)
    for row in rows:
        by_id[row.id].append(row)
    return ((own[0], tuple(row.month for row in own)) for own in by_id.values())


def unreadiness(health: Health, month: str) -> Iterator[Finding]:
    """The findings that hold up the close of their months, besides those that the page shows too."""
    return chain(unfinished(health, month), silent(health), unassigned(health), mixed(health))


def _unacknowledged(health: Health, findings: Iterable[Finding]) -> Iterator[Finding]:
    if findings := list(findings):
        acknowledged = acknowledged_in(health.site.archive)
        yield from (each for each in findings if each.problem_id not in acknowledged)
