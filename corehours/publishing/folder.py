"""Brings the published folder up to date: a page and a balance for each group that has a `unix_group`."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from corehours.billing.statements.statement import file_name
from corehours.coverage.file_systems import records_until
from corehours.engine.files import fingerprint
from corehours.errors import Failure, UsageError
from corehours.months import now
from corehours.pages.facts import facts_of
from corehours.pages.figures import Data, of_groups
from corehours.pages.writing import design, render
from corehours.publishing import editions
from corehours.publishing.access import gid_of, is_only_for
from corehours.publishing.balances import Balances
from corehours.publishing.layout import BALANCE, INDEX, PAGE, Index
from corehours.site.directory import SiteDirectory

MOST_NAMED = 5  # groups, for each cause of failure


def unix_groups(site: SiteDirectory) -> dict[str, str]:
    """The Unix group that may read each group today. An erased person's own group would tell whose the pseudonym is."""
    erased, today = {person.pseudonym for person in site.erased_people}, now()
    found = {group: site.groups.row(group, today).get("unix_group") for group in site.groups.timelines.keys() - erased}
    return {group: unix_group for group, unix_group in sorted(found.items()) if unix_group}


def update_folder(site: SiteDirectory, folder: Path, versions: list[str]) -> None:
    """Writes the groups whose version is not among `versions`, and leaves the present ones in that list.

    A group that can't be written is withdrawn, since its former readers may no longer be its members.
    """
    wanted, known, kept, failed = unix_groups(site), set(versions), set[Path](), defaultdict(list)
    index = Index(str(site.root), site.zone, site.config.statement.contact, records_until(site))
    _claim(folder, site, index)
    versions.clear()
    try:
        balances, look = Balances(site), design()
        for group, page in _pages(site, list(wanted)):
            link, balance = folder / file_name(group), json.dumps(balances.of(group, page), default=str)
            try:
                gid = gid_of(wanted[group])
                content = fingerprint(gid, balance, page, look)
                if fingerprint(content, editions.signature(link)) not in known:
                    editions.put(link, {BALANCE: balance} | ({PAGE: render(page)} if page else {}), gid)
            except (Failure, OSError) as error:
                failed[getattr(error, "strerror", None) or str(error)].append(group)
            else:
                kept.add(link)
                versions.append(fingerprint(content, editions.signature(link)))
    finally:
        faults = list(editions.keep_only(folder, kept))
    editions.write_index(folder, index)  # last, so that no balance is older than the time that it is shown with
    faults += [f"nothing is published for {_listed(groups)}: {cause}" for cause, groups in failed.items()]
    if faults or not wanted:
        raise Failure("; ".join(faults) or "no group has a `unix_group` in groups.csv")


def _pages(site: SiteDirectory, groups: list[str]) -> Iterator[tuple[str, Data | None]]:
    """Each group with the data of its page, if it has one."""
    without = dict.fromkeys(groups)
    for page in of_groups(site, facts_of(site), groups) if groups else ():
        del without[page["group"]]
        yield page["group"], page
    yield from without.items()


def withdraw_outdated(site: SiteDirectory, folder: Path) -> None:
    """For a run that failed. It has no new figures, but whoever has lost the right to read the old ones does so now."""
    with suppress(UsageError):  # groups.csv may be what is broken; then nobody's right is known to have ended
        editions.withdraw(folder, site.root, but=set(_rightful_links(site, folder)))


def _rightful_links(site: SiteDirectory, folder: Path) -> Iterator[Path]:
    present = set(editions.group_links(folder))
    for group, unix_group in unix_groups(site).items():
        with suppress(Failure, OSError):
            if (link := folder / file_name(group)) in present and is_only_for(link, gid_of(unix_group)):
                yield link


def _claim(folder: Path, site: SiteDirectory, index: Index) -> None:
    if other := editions.other_publisher(folder, site.root):
        raise Failure(f"the site {other} publishes in {folder}; choose another, or delete {folder / INDEX}")
    if not folder.exists():
        folder.mkdir()
        folder.chmod(0o755)
    if not (folder / INDEX).exists():
        editions.write_index(folder, index)


def _listed(groups: Collection[str]) -> str:
    more = f" and {len(groups) - MOST_NAMED:,} more" if len(groups) > MOST_NAMED else ""
    return ", ".join(sorted(groups)[:MOST_NAMED]) + more
