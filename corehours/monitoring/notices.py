"""Mails a group once when one of its allocations passes a share of `budget_notices`."""

import json
import smtplib
from collections import defaultdict
from collections.abc import Callable, Iterator
from email.message import EmailMessage
from typing import NamedTuple

from corehours.archive.catalog import NOTICED, NOTICING, open_catalog
from corehours.archive.writer import open_archive
from corehours.billing.budgets.models import BUDGETS
from corehours.billing.statements.statement import file_name
from corehours.engine.database import Row
from corehours.engine.files import fingerprint
from corehours.errors import Failure
from corehours.marks import signs_of
from corehours.monitoring.attempts import NOTICES, attempt
from corehours.months import local_time, now
from corehours.pages.writing import group_pages
from corehours.publishing.rows import rows_of
from corehours.site.allocations import MONEY_UNIT, UNITS
from corehours.site.config import Mail, one_address
from corehours.site.directory import SiteDirectory
from corehours.site.mail import compose, connected

TOLERANCE = 1e-9


class Notice(NamedTuple):
    budget: Row
    share: float
    key: str


def send_notices(site: SiteDirectory) -> bool:
    """Whether none is left to send. A failure is recorded, and does not fail the run."""
    if not ((mail := site.config.mail) and mail.budget_notices):
        return True
    try:
        with attempt(site, NOTICES):
            _send(site, mail)
    except Failure:  # `run` and `status` show it from the record
        return False
    return True


def carry_over(site: SiteDirectory, copy: SiteDirectory, rename: Callable[[str, str], str]) -> None:
    """Records in an erased copy, under the new names, the notices that were sent.

    `rename` takes a column and its value. An allocation's own name changes only when its sheet does, so both count.
    """
    sent, carried = _sent(site), {}
    for budget in site.store.rows(BUDGETS) if sent else ():
        for group in (each for each in _told_of(budget) if _key(each, budget) in sent):
            for name in (budget["name"], rename("name", budget["name"])):
                renamed = budget | {"name": name, "group_name": rename("group_name", budget["group_name"])}
                carried[_key(rename("group_name", group), renamed)] = sent[_key(group, budget)]
    if keys := sorted(carried.keys() - sent.keys()):
        with open_archive(copy) as archive:
            for key in keys:
                archive.catalog.note(NOTICED, key, json.dumps(carried[key]))


def _sent(site: SiteDirectory) -> dict[str, dict[str, float]]:
    with open_catalog(site.archive) as catalog:
        return {note.subject: json.loads(note.content) for note in catalog.notes(NOTICED)}


def _told_of(budget: Row) -> list[str]:
    return list(budget["shared_by"] or [budget["group_name"]])


def _key(group: str, budget: Row) -> str:
    return fingerprint(group, *(str(budget[name]) for name in ("group_name", "name", "unit", "starts_on")))


def _passed(shares: list[float], used: float, granted: float) -> float:
    """The highest."""
    return max((each for each in shares if used > 0 and 100 * used >= each * granted * (1 - TOLERANCE)), default=0)


def _due(site: SiteDirectory, shares: list[float]) -> Iterator[tuple[str, Notice]]:
    """An allocation that was topped up passes its shares anew."""
    sent = _sent(site)
    today = local_time(now(), site.zone).date()
    for budget in (row for row in rows_of(site, BUDGETS) if row["ends_on"] >= today):
        share = _passed(shares, budget["used"], budget["granted"])
        for group in budget["members"]:
            key = _key(group, budget)
            last = sent.get(key, {"share": 0, "used": 0, "granted": 0})
            is_topped_up = budget["granted"] > last["granted"]
            if share > (_passed(shares, last["used"], budget["granted"]) if is_topped_up else last["share"]):
                yield group, Notice(budget, share, key)


def _send(site: SiteDirectory, mail: Mail) -> None:
    due, addresses = defaultdict(list), {}
    for group, notice in _due(site, mail.budget_notices):
        if address := site.groups.row(group, now()).get("email"):
            addresses[group] = address
            due[group].append(notice)
    if not due:
        return
    faults = []
    with open_archive(site) as archive, connected(mail) as server:
        for group, page in group_pages(site, list(due)):
            for notice in due[group]:
                archive.catalog.note(NOTICING, notice.key, "")
                archive.commit()  # on a full disk this fails, so no run sends what it cannot record
                try:
                    server.send_message(_message(site, mail, group, one_address(addresses[group]), notice, page))
                except (ValueError, smtplib.SMTPRecipientsRefused, smtplib.SMTPDataError) as error:
                    faults.append(f"{group}: {error}")
                    continue
                told = {"share": notice.share, "used": notice.budget["used"], "granted": notice.budget["granted"]}
                archive.catalog.note(NOTICED, notice.key, json.dumps(told))
                archive.commit()
    if faults:
        raise Failure(f"the next run tries again: {'; '.join(faults)}")


def _message(site: SiteDirectory, mail: Mail, group: str, address: str, notice: Notice, page: str) -> EmailMessage:
    budget = notice.budget
    unit = site.config.currency if budget["unit"] == MONEY_UNIT else UNITS[budget["unit"]]
    used = f"{signs_of('used', budget)}{budget['used']:,.2f}"
    lines = [f"{used} of the {budget['granted']:,.2f} ({unit}) of {budget['name']} have been used."]
    lines += ["Other groups share it."] if budget["shared_by"] else []
    if budget["runs_out_on"]:
        lines.append(f"It {'will run' if budget['remaining'] > 0 else 'ran'} out on {budget['runs_out_on']}.")
    lines += [f"It ends on {budget['ends_on']}.", "", "The attached page shows your group's use."]
    subject = f"{group}: {notice.share:g}% of {budget['name']} is used"
    message = compose(mail, [address], subject, "\n".join(lines) + "\n")
    message.add_attachment(page, subtype="html", cte="base64", filename=f"{file_name(group)}.html")
    return message
