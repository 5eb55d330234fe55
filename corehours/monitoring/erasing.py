"""Erases people. A whole copy of the site is built without them, is checked against it, and then takes its place."""

import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from corehours.archive.catalog import open_catalog
from corehours.billing.charges.models import CHARGES, ISSUED_GROUP_HOURS, JOURNAL
from corehours.engine import database as db
from corehours.engine.files import listing
from corehours.engine.workers import Progress, local_workers
from corehours.errors import Failure, UsageError
from corehours.graph import BY_NAME, RAW
from corehours.integrity.erasure.closed_months import copy_closed_months
from corehours.integrity.erasure.packs import copy_archive
from corehours.integrity.erasure.people import Subject, subjects
from corehours.integrity.erasure.wording import hidden, hidden_in_json
from corehours.integrity.verify import verify
from corehours.ledger.jobs.models import JOBS
from corehours.monitoring import notices
from corehours.months import local_time, now
from corehours.refresh import Refresh, prepare
from corehours.reports.hours.models import GROUP_HOURS
from corehours.reports.storage.models import STORAGE
from corehours.site import replacement
from corehours.site.directory import BUILT_FOLDERS, CONFIGURATION, SiteDirectory
from corehours.site.emptied_sheets import notes_path
from corehours.site.spelling import nearest, shortened
from corehours.tables import TEXT, Table

MUST_STAY = (GROUP_HOURS, ISSUED_GROUP_HOURS, STORAGE, CHARGES, JOURNAL)


@dataclass
class Erasure:
    site: SiteDirectory
    subjects: list[Subject]
    packs: int  # that are written again
    left: list[str]  # what it does not change, and what to do about that

    def commit(self) -> None:
        records = [path.name for path in listing(self.site.root, "dagster*") if path.is_dir()]
        replacement.commit(self.site.root, ["archive", "closed", "status", *BUILT_FOLDERS, *records])


@contextmanager
def prepared(site: SiteDirectory, logins: Collection[str], reason: str, progress: Progress) -> Iterator[Erasure]:
    """Unless it is committed, nothing changes. The caller holds the site's lock, and has brought it up to date."""
    people, copy = subjects(site, logins), SiteDirectory(site.root / replacement.DRAFT)
    try:
        copy.root.mkdir()
        copy_closed_months(site.closed, copy.closed, people)
        with local_workers(site.config.compute.workers, progress) as workers:
            packs = copy_archive(site, copy, people, f"{local_time(int(now()), site.zone)}: {reason}", workers)
        for each in people:
            is_known = any(former.mark(each.login) == former.login for former in site.erased_people)
            if not each.records and not is_known:
                raise UsageError(f"the site has no record of {each.login!r}{nearest(each.login, each.others)}")
        copy = SiteDirectory(copy.root)  # which now knows of them
        _build(site, copy, progress)
        notices.carry_over(site, copy, lambda column, value: hidden(column, value, people))
        _check(site, copy, people)
        _copy_status(site, copy, people)
        yield Erasure(site, people, packs, list(_left(site, people)))
    finally:
        shutil.rmtree(copy.root, ignore_errors=True)


def _build(site: SiteDirectory, copy: SiteDirectory, progress: Progress) -> None:
    for path in (site.root / name for name in CONFIGURATION if (site.root / name).exists()):
        shutil.copyfile(path, copy.root / path.name)
    prepare(copy)
    with local_workers(site.config.compute.workers, progress) as workers:
        Refresh(copy, workers, done={RAW.name}).build(*BY_NAME)


def _check(site: SiteDirectory, copy: SiteDirectory, people: Sequence[Subject]) -> None:
    if faults := verify(copy):
        raise Failure("\n".join(["nothing was changed, since the archive would not be sound:", *faults]))
    ids = "select count(distinct (cluster, job_id)) as ids from jobs where format = 'job_table'"
    if copy.store.fetch(ids, JOBS)[0]["ids"] < site.store.fetch(ids, JOBS)[0]["ids"]:
        raise Failure("the pseudonym would give two jobs one id, so nothing was changed. Erase again, for another")
    for table in MUST_STAY:
        before, after = _figures(site, table, people), _figures(copy, table, ())
        if before != after:
            month, group, *_ = min(set(before) ^ set(after) or before)
            cure = (
                "If corehours.toml names the person in a rate or a factor, match it to a column of groups.csv instead"
            )
            raise Failure(f"{table.name} of {group} in {month} would change, so nothing was changed. {cure}")


def _figures(site: SiteDirectory, table: Table, renamed: Sequence[Subject]) -> list[tuple[str, ...]]:
    """All but the words that explain a row."""
    others = [
        each.name for each in table.columns if each.type != TEXT or each.name not in ("note", "cause", "group_name")
    ]
    with db.opened({"shown": site.store.files(table)}) as database:
        rows = database.execute(f"select group_name, {', '.join(others)} from shown").fetchall()
    return sorted((month, hidden("group_name", group, renamed), *map(str, rest)) for group, month, *rest in rows)


def _copy_status(site: SiteDirectory, copy: SiteDirectory, people: Sequence[Subject]) -> None:
    """How runs and collections went, and which sheets have had rows. The record of the last build is made anew."""
    (copy.root / "status").mkdir(exist_ok=True)
    if notes_path(site).exists():
        shutil.copyfile(notes_path(site), notes_path(copy))
    for path in listing(site.root / "status", "*-*.json"):
        with suppress(ValueError):  # a damaged record is as good as none
            (copy.root / "status" / path.name).write_text(hidden_in_json(path.read_text(), people))


def _left(site: SiteDirectory, people: Sequence[Subject]) -> Iterator[str]:
    with open_catalog(site.archive) as catalog:
        paths = [seen.path for seen in catalog.seen_files("is_present")]
    if elsewhere := [path for path in paths if not path.startswith("raw/")]:
        yield f"Logs that are read in place, such as {elsewhere[0]}: have their owner remove or rotate them."
    if len(elsewhere) < len(paths):
        yield f"{site.raw}: delete the files in it. The archive has all that was read."
    for each in people:
        if named := [path for path in paths if each.hide_within(path) != path]:
            yield f"Files that are named for {each.login}, such as {named[0]}: remove them before the next run."
        for name in (name for name in CONFIGURATION if (site.root / name).exists()):
            text = (site.root / name).read_text(encoding="utf-8", errors="replace")
            if re.search(each.pattern, text) or any(word in text for word in each.id_words):
                yield f"{site.root / name}: where it means {each.login}, write the pseudonym."
        if each.mentioned_in:
            files = shortened(sorted(each.mentioned_in))
            where = "in records not known to be theirs, or in a group, an account, a queue, a state or the like"
            yield f"The word {each.login} stays, alone or within a longer one, {where}: {files}."
    if listing(site.root / "statements", "*"):
        yield f"{site.root / 'statements'}: delete them, or write them again with `corehours statement`."
    yield "In their records, the groups, accounts, projects, queues and resources that they asked for."
    yield "Jobs that are still queued or running may bring the name back: erase again once they have ended."
    yield "Statements, pages and exports that were sent or saved elsewhere: recall or delete them."
    yield "Backups: the next `corehours backup` to a folder removes the name there. Delete any others."
